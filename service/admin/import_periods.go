package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// checkPeriods reports whether the file raises a period of a biz.
func (im *importer) checkPeriods(ctx context.Context, parent dao.Biz, found bool) (lifted bool, err error) {
	rows := im.periods[parent.Code]
	if len(rows) == 0 {
		return false, nil
	}
	output, stored := biz.NewOutput(parent.Output), map[string]int64{}
	if found {
		stored, err = im.storedPeriods(ctx, parent.Code, rows)
		if err != nil {
			return false, service.Unavailable("the database", err)
		}
	}
	for _, row := range rows {
		switch {
		case output.Pattern == nil || !output.Pattern.IsKey(row.Period):
			im.errs.Add(row.Line, fmt.Sprintf("%.40q is not a period of biz %q; has a spreadsheet dropped a leading zero?", row.Period, parent.Code))
			continue
		case row.MaxID == nil || *row.MaxID < 0:
			im.errs.Add(row.Line, "a period needs a max_id of 0 or more")
			continue
		}
		// A period that is high enough is written too, since a node may be about to give numbers back (rule S4).
		im.raised = append(im.raised, dao.Counter{Code: parent.Code, Period: row.Period, MaxID: *row.MaxID})
		if raises := *row.MaxID > stored[row.Period]; raises || !lifted {
			im.lifts[parent.Code], lifted = dao.PeriodLift{Period: row.Period, From: stored[row.Period], To: *row.MaxID}, raises
		}
	}
	return lifted, nil
}

// storedPeriods reads a biz's periods from the first to the last that some rows name.
func (im *importer) storedPeriods(ctx context.Context, code string, rows []*biz.Row) (map[string]int64, error) {
	byPeriod := func(a, b *biz.Row) int { return strings.Compare(a.Period, b.Period) }
	first, last := slices.MinFunc(rows, byPeriod).Period, slices.MaxFunc(rows, byPeriod).Period
	one, err := service.Bounded(ctx, func(ctx context.Context) (dao.Counter, error) { return im.store.Counter(ctx, code, first) })
	stored := map[string]int64{first: one.MaxID}
	for after := (dao.Counter{Code: code, Period: first}); err == nil && after.Code == code && after.Period < last; {
		var page []dao.Counter
		page, err = service.Bounded(ctx, func(ctx context.Context) ([]dao.Counter, error) {
			return im.store.Periods(ctx, after, min(len(rows), service.PageSize))
		})
		after = dao.Counter{}
		for _, after = range page {
			if after.Code == code {
				stored[after.Period] = after.MaxID
			}
		}
	}
	return stored, err
}
