package heal

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/witness"
)

// Sources is where a census reads, for the commands that must leave no counter behind.
type Sources struct {
	Main      dao.Sequences   // stripe 0, which has the definitions
	Others    []dao.Sequences // further stripes, and tables that are being left
	Witnesses []*witness.Witness
}

// Entry is all that is known of one code.
type Entry struct {
	Row      dao.Biz // as Main has it; if it has none, the tombstone that it would get
	Found    bool
	InOthers bool          // another table has a row of it
	Top      int64         // the highest max_id in any store
	Pinned   string        // a witness's hash of the output
	Marks    witness.Marks // of all witnesses
	// Periods has the highest count of each period in any store. Behind has those that are lower in Main.
	Periods, Behind []dao.Counter
	// AheadOfTables is true if a witness knows of more than the tables do, so that one was restored.
	AheadOfTables bool
	// MayHaveGivenBack is true if a node can have lowered its count (rule S4). A witness from a backup is then ahead too.
	MayHaveGivenBack bool
	// HasLiftedSeries is true if the biz is halted, and an operator has begun to lift its series one by one.
	HasLiftedSeries bool

	ownPeriod int64 // the highest count of a period in Main
	series    int64 // the highest count of one of its series
}

// Reach is how far the biz has counted.
func (e *Entry) Reach() biz.Reach {
	reach := biz.Reach{Own: max(e.Row.MaxID, e.ownPeriod, e.series, 0)}
	reach.Known = max(reach.Own, e.Top, e.Marks.Highest(), e.Row.RewoundFrom)
	for _, period := range e.Behind {
		reach.Known = max(reach.Known, period.MaxID)
	}
	return reach
}

// tally is a census under way.
type tally struct {
	entries map[string]*Entry
	periods map[string]map[string]int64 // what the witnesses know, by code and period
	tables  map[string]int64            // the highest max_id in Others
}

// TakeCensus lists every code that Main has, or that another store knows of, in byte order. It reads Main last,
// so that a counter which is moving cannot seem to be behind.
func TakeCensus(ctx context.Context, from Sources) ([]*Entry, error) {
	t := tally{entries: map[string]*Entry{}, periods: map[string]map[string]int64{}, tables: map[string]int64{}}
	for _, w := range from.Witnesses {
		if err := t.readWitness(ctx, w); err != nil {
			return nil, err
		}
	}
	if err := t.readTables(ctx, from); err != nil {
		return nil, service.Unavailable("the database", err)
	}
	var all []*Entry
	for _, code := range slices.Sorted(maps.Keys(t.entries)) {
		if e := t.finish(code); e.Found || e.Pinned != "" || e.Top > 0 || e.Marks.Highest() > 0 || len(e.Periods) > 0 {
			all = append(all, e)
			t.addToParent(e)
		}
	}
	return all, nil
}

func (t tally) addToParent(e *Entry) {
	if parent := t.entries[e.Row.Parent]; parent != nil {
		parent.series = max(parent.series, e.Reach().Known)
		parent.HasLiftedSeries = parent.HasLiftedSeries || (biz.AwaitsLifts(parent.Row) && biz.WasLifted(e.Row, parent.Row))
	}
}

// Lags reports whether another store knows of a higher count, or floor, than Main.
func (e *Entry) Lags() bool {
	return e.Top > max(e.Row.MaxID, 0) || len(e.Behind) > 0 || biz.LacksFloor(e.Row, e.Marks.Floor)
}

// Raise is the change that gives Main all that other stores know, but for periods.
func (e *Entry) Raise() biz.Raise {
	return biz.Raise{To: e.Top, Floor: e.Marks.Floor}
}

// Raised is the row with that, and nothing else changed.
func (e *Entry) Raised() dao.Biz { return e.Raise().Of(e.Row) }

func (t tally) entry(code string) *Entry {
	if t.entries[code] == nil {
		t.entries[code] = new(Entry)
	}
	return t.entries[code]
}

func (t tally) readWitness(ctx context.Context, w *witness.Witness) error {
	err := service.Walk(ctx, w.Tops, func(top witness.Top) error {
		e := t.entry(top.Code)
		if top.Period == "" {
			e.Top = max(e.Top, top.MaxID)
			return nil
		}
		if t.periods[top.Code] == nil {
			t.periods[top.Code] = map[string]int64{}
		}
		t.periods[top.Code][top.Period] = max(t.periods[top.Code][top.Period], top.MaxID)
		return nil
	})
	note := func(known witness.Biz) error {
		e := t.entry(known.Code)
		e.Pinned, e.Marks = cmp.Or(e.Pinned, known.Output), e.Marks.Join(known.Marks)
		return nil
	}
	if err == nil {
		err = service.Walk(ctx, w.Outputs, note)
	}
	if err == nil {
		err = service.Walk(ctx, w.Marks, note)
	}
	return service.Unavailable("the witness", err)
}

func (t tally) readTables(ctx context.Context, from Sources) error {
	for _, table := range from.Others {
		err := service.EachBiz(ctx, table, func(row dao.Biz) error {
			e := t.entry(row.Code)
			e.InOthers, e.MayHaveGivenBack = true, true
			t.tables[row.Code] = max(t.tables[row.Code], row.MaxID)
			return nil
		})
		if err != nil {
			return err
		}
	}
	err := service.EachPeriod(ctx, from.Main, func(period dao.Counter) error {
		e, witnessed := t.entry(period.Code), t.periods[period.Code][period.Period]
		e.ownPeriod, e.MayHaveGivenBack = max(e.ownPeriod, period.MaxID), true
		if period.MaxID >= witnessed {
			e.Periods = append(e.Periods, period)
			delete(t.periods[period.Code], period.Period)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return service.EachBiz(ctx, from.Main, func(row dao.Biz) error {
		e := t.entry(row.Code)
		e.Row, e.Found = row, true
		e.MayHaveGivenBack = e.MayHaveGivenBack || biz.HasReserved(row)
		return nil
	})
}

// finish works out what follows from all that was read. The periods that are left are those behind a witness.
func (t tally) finish(code string) *Entry {
	e := t.entries[code]
	if !e.Found {
		e.Row = biz.LostRow(code)
	}
	for _, period := range slices.Sorted(maps.Keys(t.periods[code])) {
		e.Behind = append(e.Behind, dao.Counter{Code: code, Period: period, MaxID: t.periods[code][period]})
	}
	e.Periods = append(e.Periods, e.Behind...)
	inTables := max(e.Row.MaxID, t.tables[code], 0)
	covered := t.covered(code)
	uncovered := func(period dao.Counter) bool { return period.MaxID > covered }
	e.AheadOfTables = e.Top > max(inTables, covered) || slices.ContainsFunc(e.Behind, uncovered)
	e.Top = max(e.Top, inTables)
	return e
}

// covered is the count up to which a recovery has covered periods and series that it never saw: by a floor or a
// halt, of the row itself or of the biz whose series it is.
func (t tally) covered(code string) (count int64) {
	for _, prefix := range biz.WithPrefixes(code) {
		e := t.entries[prefix]
		if e == nil || (prefix != code && !biz.HasSeries(e.Row)) {
			continue
		}
		if biz.Unrecovered(e.Row) {
			return math.MaxInt64
		}
		count = max(count, biz.FloorOf(e.Row).Highest())
	}
	return count
}
