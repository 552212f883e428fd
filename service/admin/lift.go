package admin

import (
	"context"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// Lift is the margin for one biz.
type Lift struct {
	Code   string `json:"biz_code"`
	MaxID  int64  `json:"max_id,string"`
	Margin int64  `json:"margin,string"`
	// Fits is false if the margin would pass the ceiling. Then the biz is not lifted.
	Fits bool `json:"fits"`
}

// LiftBy lifts a biz by a margin above its highest count. With lostStripes, it goes on without the stripes that cannot be read.
func (a *Admin) LiftBy(ctx context.Context, code string, by int64, lostStripes, dryRun bool) (Lift, error) {
	row, count, err := a.reached(ctx, code, lostStripes)
	if err != nil {
		return Lift{}, err
	}
	lift := Lift{Code: row.Code, MaxID: count, Margin: by, Fits: by <= biz.Room(row, count)}
	if lift.Fits {
		_, err = a.LiftAtLeast(ctx, row.Code, count+by, dryRun)
	}
	return lift, err
}

// LiftAtLeast sees to it that nothing at or below n is issued from now on. It needs only stripe 0.
func (a *Admin) LiftAtLeast(ctx context.Context, code string, n int64, dryRun bool) (Lift, error) {
	old, err := a.catalog.Get(ctx, code)
	if err != nil {
		return Lift{}, err
	}
	if dryRun {
		err = a.try(ctx, old.Code, biz.AtLeast{N: n})
	} else {
		_, err = a.raise(ctx, "biz lifted", code, biz.AtLeast{N: n})
	}
	return Lift{Code: old.Code, MaxID: old.MaxID, Margin: max(n-old.MaxID, 0), Fits: true}, err
}

// reached reads a biz, and its highest count on any stripe or before a rewind. Only the present period counts.
func (a *Admin) reached(ctx context.Context, code string, lostStripes bool) (dao.Biz, int64, error) {
	if _, err := a.cfg.Guard.Fence(ctx); err != nil {
		return dao.Biz{}, 0, err
	}
	stripes, err := a.otherStripes(ctx, lostStripes)
	if err != nil {
		return dao.Biz{}, 0, err
	}
	row, err := a.catalog.Get(ctx, code)
	if err != nil {
		return row, 0, err
	}
	if biz.HasSeries(row) {
		return row, 0, service.Invalid("each series of biz %q has a count of its own; lift them all with `%s`", row.Code, biz.ResumeCommand(row.Code))
	}
	period, err := a.PresentPeriod(ctx, row)
	if err != nil {
		return row, 0, err
	}
	top := []dao.Biz{row}
	err = service.Do(ctx, func(ctx context.Context) error { return raiseToTops(ctx, top, stripes) })
	return row, max(top[0].MaxID, period.MaxID, row.RewoundFrom, 0), service.Unavailable("the database", err)
}
