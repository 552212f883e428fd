package admin

import (
	"context"
	"errors"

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
	// After a resume: how many series stay halted, since no one has lifted them, and the first of those.
	HaltedSeries int64    `json:"halted_series,omitempty"`
	Halted       []string `json:"halted,omitempty"`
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
	if errors.Is(err, service.ErrUnknownBiz) && a.isLostSeries(ctx, code) {
		if dryRun {
			return Lift{Code: code, Margin: n, Fits: true}, nil
		}
		old, err = a.Create(ctx, code, biz.Fields{})
	}
	if err != nil {
		return Lift{}, err
	}
	count, err := a.presentCount(ctx, old)
	switch {
	case err != nil:
	case dryRun:
		err = a.try(ctx, old.Code, biz.AtLeast{N: n})
	default:
		_, err = a.lift(ctx, "biz lifted", old.Code, n, biz.AtLeast{N: n})
	}
	return Lift{Code: old.Code, MaxID: count.MaxID, Margin: max(n-count.MaxID, 0), Fits: true}, err
}

// isLostSeries reports whether a code with no row may be a series that a backup lacks.
func (a *Admin) isLostSeries(ctx context.Context, code string) bool {
	rows, err := a.withPrefixes(ctx, code)
	return err == nil && haltedParent(code, rows) != nil
}

// lift writes a change that lifts one biz or series to n.
func (a *Admin) lift(ctx context.Context, event, text string, n int64, change biz.Change) (dao.Biz, error) {
	code, err := biz.ParseCodeIn(a.cfg.Table, text)
	if err != nil {
		return dao.Biz{}, err
	}
	rows, err := a.withPrefixes(ctx, code)
	if err != nil {
		return dao.Biz{}, err
	}
	if rows[code].Pattern != "" {
		ctx = a.describeLift(ctx, code, n)
	}
	return a.raise(ctx, event, code, beforeResume(change, haltedParent(code, rows)))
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
	count, err := a.presentCount(ctx, row)
	if err != nil {
		return row, 0, err
	}
	top := []dao.Biz{row}
	top[0].MaxID = count.MaxID
	err = service.Do(ctx, func(ctx context.Context) error { return raiseToTops(ctx, top, stripes) })
	return row, top[0].MaxID, service.Unavailable("the database", err)
}
