package handler

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"
)

// leaf is one of Leaf's ID routes: one bare ID, whatever the parameters. Errors keep our statuses
// rather than Leaf's 500, so that nginx fails over.
func (api *API) leaf(draw source) gin.HandlerFunc {
	return api.route(func(c *gin.Context) error {
		q := query{count: 1, token: bearer(c)}
		if c.Request.URL.RawQuery != "" {
			q.token = cmp.Or(c.Query("token"), q.token)
		}
		return api.issue(c, q, &api.shapes.bare, draw)
	})
}

// leafDecode answers as Leaf does: strings, the server's time zone, and 200 for bad input.
func (api *API) leafDecode(c *gin.Context) error {
	form, err := readForm(c)
	parts, decodeErr := api.cfg.Keeper.Layout().Decode(form.Get("snowflakeId"))
	if err = cmp.Or(err, decodeErr); err != nil {
		c.JSON(http.StatusOK, map[string]string{"errorMsg": err.Error()})
		return nil
	}
	c.JSON(http.StatusOK, map[string]string{
		"timestamp":  fmt.Sprintf("%d(%s)", parts.UnixMS, time.UnixMilli(parts.UnixMS).Format("2006-01-02 15:04:05.000")),
		"workerId":   strconv.FormatInt(parts.Worker, 10),
		"sequenceId": strconv.FormatInt(parts.Sequence, 10),
	})
	return nil
}

// toDashboard stands in for Leaf's two pages.
func toDashboard(c *gin.Context) error {
	c.Redirect(http.StatusFound, "/ui")
	return nil
}
