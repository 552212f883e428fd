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

// periodLifts is what the file says of a biz's periods, without the counts that they have passed, if no node holds a number that is said to be taken.
// old is the effect's, with the output that a retired series had.
func (im *importer) periodLifts(ctx context.Context, e effect, old dao.Biz) (lifts []dao.PeriodLift, err error) {
	rows := im.periods[old.Code]
	if len(rows) == 0 {
		return nil, nil
	}
	var counts map[string]int64
	if e.found {
		counts, err = im.storedPeriods(ctx, old.Code, rows)
		if err != nil {
			return nil, service.Unavailable("the database", err)
		}
	}
	output := biz.NewOutput(old.Output)
	floor := output.FloorOf(old)
	for _, row := range rows {
		if row.MaxID == nil || *row.MaxID < 0 {
			im.errs.Add(row.Line, "a period needs a max_id of 0 or more")
			continue
		}
		count := counts[row.Period]
		if output.Pattern != nil && output.Pattern.IsKey(row.Period) {
			count = max(count, floor.In(output.Order(row.Period)))
		}
		isPassed := e.isSound && *row.MaxID <= count
		switch {
		case isPassed && im.isOwn(old.Code, row):
		case isPassed && e.strict:
			im.repeated.addPeriods([]dao.Counter{{Code: old.Code, Period: row.Period, MaxID: min(*row.MaxID, counts[row.Period])}})
		default:
			lifts = append(lifts, dao.PeriodLift{Period: row.Period, From: count, To: *row.MaxID})
		}
	}
	return lifts, nil
}

// takePeriods checks a biz's periods against its pattern, and adds them to the write.
func (im *importer) takePeriods(e effect, parent *dao.Biz) {
	code := e.next.Code
	if len(im.periods[code]) == 0 {
		return
	}
	isKey := keysOf(e.next, parent)
	for _, row := range im.periods[code] {
		if !isKey(row.Period) {
			im.errs.Add(row.Line, fmt.Sprintf("%.40q is not a period of biz %q; has a spreadsheet dropped a leading zero?", row.Period, code))
		}
	}
	for _, lift := range e.periods {
		// A period that is high enough is written too, since a node may be about to give numbers back (rule S4).
		im.raised = append(im.raised, dao.Counter{Code: code, Period: lift.Period, MaxID: lift.To})
		if shown := im.lifts[code]; lift.To > lift.From || shown.To <= shown.From {
			im.lifts[code] = lift
		}
	}
}

// keysOf says which texts can name a period of a row. For one whose definition is lost, those of any pattern can.
func keysOf(row dao.Biz, parent *dao.Biz) func(string) bool {
	output := row.Output
	switch {
	case parent != nil && biz.RetiredFrom(row) == parent.Code:
		output = parent.Output
	case biz.UnknownOutput(row):
		return func(text string) bool { return text == "all" || strings.Trim(text, "0123456789") == "" }
	}
	pattern := biz.NewOutput(output).Pattern
	return func(text string) bool { return pattern != nil && pattern.IsKey(text) }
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
