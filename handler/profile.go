package handler

import (
	"net/http/pprof"

	"github.com/gin-gonic/gin"

	"github.com/idmint/idmint/service"
)

// profile serves Go's profiles. The command line is not among them, since it may hold secrets.
func profile(c *gin.Context) error {
	if seconds, given := c.GetQuery("seconds"); given {
		if _, err := parseBetween("seconds", seconds, 1, 300); err != nil {
			return err
		}
	}
	allowTime(c.Request)
	switch name := c.Param("profile"); name {
	case "profile":
		pprof.Profile(c.Writer, c.Request)
	case "trace":
		pprof.Trace(c.Writer, c.Request)
	case "heap", "allocs", "goroutine":
		pprof.Handler(name).ServeHTTP(c.Writer, c.Request)
	default:
		return service.Fail(errNoRoute, "the profiles are profile (CPU), trace, heap, allocs and goroutine, not %.40q", name)
	}
	return nil
}
