package admin

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/idmint/idmint/service"
)

func (a *routes) retireSeries(c *gin.Context) error {
	var name, pattern string
	var dryRun bool
	if err := parseOptions(c, options{"name": verbatim(&name), "match": verbatim(&pattern), "dry_run": flag(&dryRun)}); err != nil {
		return err
	}
	if (name == "") == (pattern == "") {
		return service.Invalid("give either name, for one series, or match, for a pattern of names such as test-*")
	}
	retired, err := a.Admin.Retire(c.Request.Context(), c.Param("biz"), name, pattern, dryRun)
	if err == nil {
		c.JSON(http.StatusOK, retired)
	}
	return err
}
