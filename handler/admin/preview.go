package admin

import (
	"math"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/format/pattern"
)

// previewPattern shows what a pattern would give, before a biz is tied to it for good.
func previewPattern(c *gin.Context) error {
	var text, zone, yearStarts string
	maxID, ceiling := int64(0), int64(math.MaxInt64)
	err := parseOptions(c, options{
		"pattern": verbatim(&text), "timezone": verbatim(&zone), "year_starts": verbatim(&yearStarts),
		"max_id": between(&maxID, 0, math.MaxInt64), "ceiling": between(&ceiling, 1, math.MaxInt64),
	})
	if err != nil {
		return err
	}
	p, err := pattern.Parse(text, zone, yearStarts)
	if err == nil {
		err = p.Splits()
	}
	if err != nil {
		return service.Invalid("%v", err)
	}
	capacity := min(p.Capacity(), ceiling)
	if maxID >= capacity {
		return service.Invalid("max_id %d leaves no number up to the ceiling, %d", maxID, capacity)
	}
	now := time.Now().UnixMilli()
	preview := struct {
		Example  string `json:"example"`
		Capacity int64  `json:"capacity,string"`
		Renews   string `json:"renews,omitempty"`
		Slip     string `json:"slip,omitempty"`
	}{Example: string(p.At(now).Of("A").Append(nil, maxID+1)), Capacity: capacity, Slip: describe(p.Slip())}
	if next, ever := p.Renews(now); ever {
		preview.Renews = clock.Format(next)
	}
	c.JSON(http.StatusOK, preview)
	return nil
}
