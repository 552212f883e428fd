package admin

import (
	"context"
	"maps"
	"slices"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// MaxID is a row's max_id as people are shown it. With a pattern, that is the floor of the present period.
func (a *Admin) MaxID(row dao.Biz) int64 {
	now, _ := a.cfg.Clock()
	return biz.AsOf(row, now).MaxID
}

// PresentPeriods reads, by code, the counters that some bizs or series count on now. Only those with a pattern have one.
func (a *Admin) PresentPeriods(ctx context.Context, rows ...dao.Biz) (map[string]dao.Counter, error) {
	now, _ := a.cfg.Clock()
	present, keys := map[string]dao.Counter{}, map[dao.Output]string{}
	for _, row := range rows {
		if row.Pattern == "" || biz.HasSeries(row) {
			continue
		}
		if keys[row.Output] == "" {
			keys[row.Output] = biz.NewOutput(row.Output).PeriodAt(now)
		}
		present[row.Code] = dao.Counter{Code: row.Code, Period: keys[row.Output]}
	}
	if len(present) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, a.cfg.RequestTimeout)
	defer cancel()
	stored, err := a.store.PeriodsOf(ctx, slices.Sorted(maps.Keys(present)), slices.Compact(slices.Sorted(maps.Values(keys))))
	for _, counter := range stored {
		if counter.Period == present[counter.Code].Period {
			present[counter.Code] = counter
		}
	}
	return present, service.Unavailable("the database", err)
}

// presentCount is how far a row has counted on stripe 0, in its present period if it has a pattern.
func (a *Admin) presentCount(ctx context.Context, row dao.Biz) (dao.Counter, error) {
	periods, err := a.PresentPeriods(ctx, row)
	counter := periods[row.Code]
	counter.MaxID = max(counter.MaxID, a.MaxID(row))
	return counter, err
}

// describeLift lets the audit trail say what a lift to n does to a period. A biz that cannot be read fails at its write.
func (a *Admin) describeLift(ctx context.Context, code string, n int64) context.Context {
	row, err := a.catalog.Get(ctx, code)
	if err != nil {
		return ctx
	}
	count, err := a.presentCount(ctx, row)
	if err != nil || count.Period == "" {
		return ctx
	}
	return dao.WithPeriodLifts(ctx, map[string]dao.PeriodLift{row.Code: {Period: count.Period, From: count.MaxID, To: n}})
}
