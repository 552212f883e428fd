package admin

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/admin"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/cluster"
)

type outlookView struct {
	cluster.Outlook
	Series string `json:"series,omitempty"`        // the one that has least room
	Unread int64  `json:"unread_series,omitempty"` // how many were not compared
}

// outlook says how long a biz lasts, as it is or with another ceiling or max_id.
func (a *routes) outlook(c *gin.Context) error {
	var ceiling, maxID int64
	if err := parseOptions(c, options{"ceiling": between(&ceiling, 1, math.MaxInt64), "max_id": between(&maxID, 0, math.MaxInt64)}); err != nil {
		return err
	}
	row, err := a.Catalog.Get(c.Request.Context(), c.Param("biz"))
	if err != nil {
		return err
	}
	if ceiling != 0 {
		row.Ceiling = ceiling
	}
	view, err := a.viewOutlook(c.Request.Context(), row, maxID, ceiling != 0)
	if err == nil {
		c.JSON(http.StatusOK, view)
	}
	return err
}

// viewOutlook reads the series of a biz only for a new ceiling, since there may be many.
func (a *routes) viewOutlook(ctx context.Context, row dao.Biz, liftedTo int64, newCeiling bool) (view outlookView, err error) {
	fullest := admin.Fullest{Count: a.Admin.MaxID(row)}
	if newCeiling || !biz.HasSeries(row) {
		fullest, err = a.Admin.Fullest(ctx, row)
	}
	return outlookView{a.Cluster.Outlook(row, max(fullest.Count, liftedTo)), fullest.Series, fullest.Unread}, err
}

// ceilingWarnings is for a row whose ceiling has just been set, or that is lifted to a number.
func (a *routes) ceilingWarnings(ctx context.Context, row dao.Biz, liftedTo int64, newCeiling bool) []string {
	o, err := a.viewOutlook(ctx, row, liftedTo, newCeiling)
	subject := fmt.Sprintf("biz %q", row.Code)
	if o.Series != "" {
		subject = fmt.Sprintf("series %q", o.Series)
	}
	switch {
	case err != nil:
		return []string{"the count could not be read, so it is unknown whether the ceiling stops " + subject}
	case !o.Soon && o.Unread > 0:
		return []string{fmt.Sprintf("%d series of biz %q were not compared with the ceiling", o.Unread, row.Code)}
	case !o.Soon:
		return nil
	}
	warning := fmt.Sprintf("the ceiling stops %s soon: %d numbers below it are not yet reserved", subject, o.Left)
	if o.Seconds != nil && o.Left > 0 {
		warning += fmt.Sprintf(", which last %s at %v IDs a second", time.Duration(min(*o.Seconds, 1e9))*time.Second, o.Rate)
	}
	return []string{warning}
}
