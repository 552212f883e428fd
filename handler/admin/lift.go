package admin

import (
	"math"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/admin"
)

// LiftReport is the answer to a lift. It has one item.
type LiftReport struct {
	DryRun   bool         `json:"dry_run"`
	Items    []admin.Lift `json:"items"`
	Warnings []string     `json:"warnings,omitempty"`
}

func (a *routes) lift(c *gin.Context) error {
	var code string
	var by int64
	var dryRun, endFloor, resume, lostStripes bool
	atLeast := int64(-1)
	err := parseOptions(c, options{
		"biz":          verbatim(&code),
		"by":           between(&by, 1, 1<<62),
		"at_least":     between(&atLeast, 0, math.MaxInt64),
		"end_floor":    flag(&endFloor),
		"resume":       flag(&resume),
		"lost_stripes": flag(&lostStripes),
		"dry_run":      flag(&dryRun),
	})
	if err != nil {
		return err
	}
	if code == "" {
		return service.Invalid("biz is missing or empty; to lift every biz after a restore, run `idmint recover`")
	}
	if err := a.reach(c, code); err != nil {
		return err
	}
	ctx := c.Request.Context()
	var lift admin.Lift
	switch asked := []bool{by > 0, atLeast >= 0, endFloor, resume}; {
	case len(slices.DeleteFunc(asked, func(is bool) bool { return !is })) != 1:
		return service.Invalid("give exactly one of by, at_least, end_floor and resume")
	case by > 0:
		lift, err = a.Admin.LiftBy(ctx, code, by, lostStripes, dryRun)
	case endFloor:
		lift, err = a.Admin.EndFloor(ctx, code, dryRun)
	case resume:
		lift, err = a.Admin.Resume(ctx, code, dryRun)
	default:
		lift, err = a.Admin.LiftAtLeast(ctx, code, atLeast, dryRun)
	}
	if err != nil {
		return err
	}
	report := LiftReport{DryRun: dryRun, Items: []admin.Lift{lift}}
	if row, err := a.Catalog.Get(ctx, code); err == nil && lift.Fits && lift.Margin > 0 {
		report.Warnings = a.ceilingWarnings(ctx, row, lift.MaxID+lift.Margin, false)
	}
	c.JSON(http.StatusOK, report)
	return nil
}
