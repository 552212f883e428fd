package admin

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/census"
	"github.com/idmint/idmint/service/deployment"
	"github.com/idmint/idmint/service/witness"
)

// Loss describes a restore of the database.
type Loss struct {
	Span        time.Duration // how far back it went
	Nodes       int64
	By          int64  // unless 0, the margin for every biz
	Code        string // unless empty, the only biz to lift
	LostStripes bool   // go on without the stripes that cannot be read
}

// Lift is the margin for one biz.
type Lift struct {
	Code   string `json:"biz_code"`
	MaxID  int64  `json:"max_id,string"`
	Margin int64  `json:"margin,string"`
	// Covers is the rate, in IDs a second over all nodes, up to which the margin is safe.
	Covers int64 `json:"covers_per_second,string"`
	// Fits is false if the margin would take too much of what is left below the ceiling. Then the biz is not
	// lifted, and a lift of all halts it.
	Fits bool `json:"fits"`
	// Estimate is true if the margin rests on Span alone, and so is not safe against a second restore.
	Estimate bool `json:"estimate,omitempty"`
}

// LiftAll lifts every biz, or the one that loss names, past all that it may have reserved in the time that was
// lost (rule R2). Tombstones are lifted too, and not listed.
func (a *Admin) LiftAll(ctx context.Context, loss Loss, dryRun bool) ([]Lift, error) {
	entries, err := a.reached(ctx, loss)
	if err != nil {
		return nil, err
	}
	in := a.inputs()
	if err := deployment.CheckClock(in.Now, in.StoreNow); err != nil && loss.By == 0 {
		return nil, err
	}
	lifts, changes := []Lift{}, map[string]biz.Change{}
	var periods []dao.Counter
	for _, e := range entries {
		if !e.Found && a.cfg.Table.Foreign() {
			continue
		}
		if e.Row.Parent != "" && loss.Code == "" { // a series follows the lift of its parent
			if e.Lags() {
				changes[e.Row.Code], periods = e.Raise(), append(periods, e.Behind...)
			}
			continue
		}
		lift, remedy := a.suggest(e, loss, in.StoreNow)
		if !e.Row.Deleted {
			lifts = append(lifts, lift)
		}
		switch {
		case loss.Code == "":
			changes[lift.Code], periods = biz.Recover{Remedy: remedy}, append(periods, e.Behind...)
		case lift.Fits:
			changes[lift.Code] = biz.AtLeast{N: remedy.To}
		}
	}
	if dryRun {
		return lifts, nil
	}
	err = a.changeAll(ctx, changes, periods, func(int) {})
	if refused, ok := errors.AsType[*refusedChange](err); ok {
		return nil, service.Invalid("nothing was lifted: %s", refused.detail)
	}
	if err == nil {
		a.log.Info("bizs lifted", zap.String("biz", cmp.Or(loss.Code, "*")), zap.Int("changed", len(changes)), zap.Int64("by", loss.By))
	}
	return lifts, err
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

// reached reads all bizs, or one. For one, only the present period counts.
func (a *Admin) reached(ctx context.Context, loss Loss) ([]*census.Entry, error) {
	if _, err := a.cfg.Guard.Fence(ctx); err != nil {
		return nil, err
	}
	stripes, err := a.otherStripes(ctx, loss.LostStripes)
	if err != nil {
		return nil, err
	}
	if loss.Code == "" {
		from := census.Sources{Main: a.store, Others: stripes}
		if a.cfg.Witness != nil {
			from.Witnesses = []*witness.Witness{a.cfg.Witness}
		}
		return census.Take(ctx, from)
	}
	row, err := a.catalog.Get(ctx, loss.Code)
	if err != nil {
		return nil, err
	}
	if biz.HasSeries(row) {
		return nil, service.Invalid("each series of biz %q has a count of its own; lift them all with `%s`", row.Code, biz.ResumeCommand(row.Code))
	}
	period, err := a.PresentPeriod(ctx, row)
	if err != nil {
		return nil, err
	}
	top := []dao.Biz{row}
	err = service.Do(ctx, func(ctx context.Context) error { return raiseToTops(ctx, top, stripes) })
	return []*census.Entry{{Row: row, Found: true, Top: max(top[0].MaxID, period.MaxID)}}, service.Unavailable("the database", err)
}

func (a *Admin) suggest(e *census.Entry, given Loss, now int64) (Lift, biz.Remedy) {
	loss := biz.Loss{
		Now: now, Stride: a.cfg.Stride, Foreign: a.cfg.Table.Foreign(),
		Span: given.Span.Seconds(), Cover: a.cfg.Cover.Seconds(), Nodes: given.Nodes,
	}
	reach := e.Reach()
	reach.Rate = a.catalog.Usage(e.Row).Rate
	remedy := loss.Remedy(e.Row, reach)
	if given.By != 0 {
		remedy = loss.Margin(e.Row, reach, given.By)
	}
	// Only a lift that names a biz, and a number, ends a recovery's halt (rule R3).
	if biz.Unrecovered(e.Row) && (given.Code == "" || given.By == 0) {
		remedy.Basis = biz.Halt
	}
	lift := Lift{Code: e.Row.Code, MaxID: reach.Known, Margin: remedy.To - reach.Known, Fits: remedy.Basis != biz.Halt}
	if !lift.Fits {
		lift.Margin = cmp.Or(given.By, int64(min(loss.Estimate(e.Row, reach), 1<<62)))
	}
	stride := float64(max(a.cfg.Stride, e.Row.Stride, 1))
	lift.Covers = max(int64(min(float64(lift.Margin)/stride/loss.Span, 1<<62)), int64(float64(remedy.Rate)/stride))
	lift.Estimate = remedy.Basis == biz.ByEstimate && given.By == 0
	return lift, remedy
}
