package admin

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/witness"
)

// Export visits every biz and series under a prefix, and then the periods of those with a pattern. Each max_id is the highest
// that any stripe, the witness or rule S5 knows of, so that an import of it elsewhere starts above all of them.
// For the same reason it has the tombstones. That of a retired series comes with its Parent.
func (a *Admin) Export(ctx context.Context, prefix string, lostStripes bool, visit func(dao.Biz) error, visitPeriod func(dao.Counter) error) error {
	if err := a.cfg.Guard.Readable(ctx); err != nil {
		return err
	}
	stripes, err := a.otherStripes(ctx, lostStripes)
	if err != nil {
		return err
	}
	e := export{Admin: a, tops: map[dao.Key]int64{}, floors: map[string]dao.Floor{}, dated: map[string]*biz.Output{}, outputs: map[dao.Output]*biz.Output{}}
	e.now, _ = a.cfg.Clock()
	if err := e.readWitness(ctx); err != nil {
		return err
	}
	err = service.Walk(ctx, func(ctx context.Context, after dao.Biz) ([]dao.Biz, error) {
		rows, err := a.store.List(ctx, dao.Page{After: after.Code, Prefix: prefix, Limit: service.PageSize, WithSeries: true, Tombstones: true})
		if err != nil {
			return nil, err
		}
		parents, err := e.parentsOfRetired(ctx, rows)
		if err != nil {
			return nil, err
		}
		for i, row := range rows {
			rows[i] = e.counted(biz.AsSeries(biz.Exported(row), parents))
		}
		return rows, raiseToTops(ctx, rows, stripes)
	}, visit)
	if err == nil && len(e.dated) > 0 {
		err = e.periods(ctx, visitPeriod)
	}
	return service.Unavailable("the database", err)
}

// export is one under way.
type export struct {
	*Admin
	now     int64
	tops    map[dao.Key]int64      // of the counters that are still to come, over all stripes
	floors  map[string]dao.Floor   // by code: the witness's, and once a row with a pattern has come, what its max_id leaves out
	dated   map[string]*biz.Output // by code, of the rows that may have periods
	outputs map[dao.Output]*biz.Output
}

// readWitness reads what, after a restore, is ahead of every biz that has not reserved since.
func (e export) readWitness(ctx context.Context) error {
	if e.cfg.Witness == nil {
		return nil
	}
	err := service.Walk(ctx, e.cfg.Witness.Tops, func(top witness.Top) error {
		top.Stripe = 0
		e.tops[top.Key] = max(e.tops[top.Key], top.MaxID)
		return nil
	})
	if err != nil {
		return err
	}
	return service.Walk(ctx, e.cfg.Witness.Marks, func(known witness.Biz) error {
		e.floors[known.Code] = known.Floor
		return nil
	})
}

func (e export) parentsOfRetired(ctx context.Context, rows []dao.Biz) (map[string]dao.Biz, error) {
	codes := map[string]bool{}
	for _, row := range rows {
		if parent := biz.RetiredFrom(row); parent != "" {
			codes[parent] = true
		}
	}
	if len(codes) == 0 {
		return nil, nil
	}
	return service.ReadBizs(ctx, e.store, slices.Sorted(maps.Keys(codes)))
}

// counted gives a row its count as max_id, or with a pattern, the floor of its present period. If earlier periods have
// a higher one, that is the row's Floor, with a FloorTime in one of them.
func (e export) counted(row dao.Biz) dao.Biz {
	if biz.UnknownOutput(row) && row.Pattern == "" { // it may have had a pattern
		row.MaxID, e.dated[row.Code] = max(row.MaxID, row.Floor), biz.NewOutput(dao.Output{})
	}
	if row.Pattern == "" {
		row.MaxID = max(row.MaxID, e.tops[row.Key()], e.floors[row.Code].Highest())
		return row
	}
	if e.outputs[row.Output] == nil {
		e.outputs[row.Output] = biz.NewOutput(row.Output)
	}
	output := e.outputs[row.Output]
	floor, today := output.FloorOf(row).Join(e.floors[row.Code]), output.Order(output.PeriodAt(e.now))
	row.MaxID, row.Floor = floor.In(today), floor.Highest()
	e.dated[row.Code], e.floors[row.Code] = output, floor
	if row.Floor == row.MaxID {
		delete(e.floors, row.Code)
	} else {
		row.FloorTime = before(output, today, floor.Time)
	}
	lifted := dao.Key{Code: row.Code, Period: output.PeriodAt(floor.Time)}
	if isAhead := floor.From > today; (floor.N > row.MaxID || isAhead) && !biz.HasSeries(row) {
		e.tops[lifted] = max(e.tops[lifted], floor.N)
	}
	return row
}

// before goes back from a time, as far as it takes for a floor of then not to reach a period.
func before(output *biz.Output, period string, at int64) int64 {
	for step := int64(1000); ; step *= 2 {
		if _, through := output.Pattern.Reach(at); through < period {
			return at
		}
		at -= step
	}
}

func (e export) periods(ctx context.Context, visit func(dao.Counter) error) error {
	each := func(period dao.Counter) error {
		output := e.dated[period.Code]
		if output == nil || period.Period == "" {
			return nil
		}
		period.MaxID = max(period.MaxID, e.tops[period.Key()], e.floors[period.Code].In(output.Order(period.Period)))
		delete(e.tops, period.Key())
		return visit(period)
	}
	if err := service.EachPeriod(ctx, e.store, each); err != nil {
		return err
	}
	// What is left are the periods that have no row, such as those that a restore has lost.
	inOrder := func(a, b dao.Key) int { return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Period, b.Period)) }
	for _, key := range slices.SortedFunc(maps.Keys(e.tops), inOrder) {
		if err := each(dao.Counter{Code: key.Code, Period: key.Period}); err != nil {
			return err
		}
	}
	return nil
}

// raiseToTops gives each row the highest max_id that a stripe, or rule S5, has for it.
func raiseToTops(ctx context.Context, rows []dao.Biz, stripes []dao.Sequences) error {
	codes, highest := make([]string, len(rows)), map[string]int64{}
	for i, row := range rows {
		codes[i] = row.Code
	}
	for _, stripe := range stripes {
		counters, err := stripe.Bizs(ctx, codes...)
		if err != nil {
			return err
		}
		for _, counter := range counters {
			highest[counter.Code] = max(highest[counter.Code], counter.MaxID)
		}
	}
	for i, row := range rows {
		rows[i].MaxID = max(row.MaxID, row.RewoundFrom, highest[row.Code])
	}
	return nil
}
