package daotest

import (
	"fmt"
	"math"
	"testing"

	"github.com/idmint/idmint/dao"
)

func seriesOf(parent dao.Biz, name string) dao.Biz {
	return dao.Biz{
		Counter: dao.Counter{Code: parent.Code + ":" + name, Version: dao.Absent, Parent: parent.Code, ParentGeneration: parent.Generation},
		Output:  dao.Output{Series: true}, Features: "series", Ceiling: math.MaxInt64, Mode: dao.ModeSegment,
	}
}

func listed(t *testing.T, db Database, page dao.Page) (all string) {
	page.Limit = 10
	rows, err := db.List(t.Context(), page)
	ok(t, err)
	for _, row := range rows {
		all += fmt.Sprintf("%s=%d ", row.Code, row.SeriesCount)
	}
	return all
}

func seriesAreAddedOnceAndCounted(t *testing.T, db Database) {
	ctx, parent := t.Context(), put(t, db, "p", dao.Biz{Output: dao.Output{Series: true}})
	oneWins(t, func(int64) error { return db.AddSeries(ctx, fence, []dao.Biz{seriesOf(parent, "a")}, 9) })
	oneWins(t, func(i int64) error {
		return db.AddSeries(ctx, fence, []dao.Biz{seriesOf(parent, fmt.Sprint("b", i))}, 2)
	})
	fails(t, "under another fence", db.AddSeries(ctx, "other", []dao.Biz{seriesOf(parent, "c")}, 9), dao.ErrConflict)

	lost, again := put(t, db, "p:lost", dao.Biz{Deleted: true}), seriesOf(parent, "lost")
	fails(t, "over a tombstone that was not read", db.AddSeries(ctx, fence, []dao.Biz{again}, 9), dao.ErrConflict)
	again.Version = lost.Version
	ok(t, db.AddSeries(ctx, fence, []dao.Biz{again}, 9))
	put(t, db, "p:imported", seriesOf(parent, "imported"))
	put(t, db, "p", dao.Biz{Output: dao.Output{Series: true}})
	fails(t, "after a change of the parent", db.AddSeries(ctx, fence, []dao.Biz{seriesOf(parent, "c")}, 9), dao.ErrConflict)

	same(t, "a list", listed(t, db, dao.Page{}), "p=4 ")
	same(t, "a list of series", listed(t, db, dao.Page{Parent: "p", After: "p:c"}), "p:imported=0 p:lost=0 ")
	same(t, "a list of all", listed(t, db, dao.Page{WithSeries: true, Search: "p", Prefix: "p:a"}), "p:a=0 ")
}

func aSeriesIsWrittenOnlyUnderItsParent(t *testing.T, db Database) {
	ctx, parent := t.Context(), put(t, db, "p", dao.Biz{Output: dao.Output{Series: true}})
	row := seriesOf(parent, "a")
	ok(t, db.AddSeries(ctx, fence, []dao.Biz{row}, 9))
	own, period := row.Counter, row.Counter
	own.Version, period.Period = 0, "2026"
	for _, c := range []dao.Counter{own, period} {
		ok(t, db.SwapMaxID(ctx, fence, c, 10, dao.Hint{}))
		last, err := db.Increment(ctx, fence, dao.Increment{Counter: c, N: 5, Stride: 1, Ceiling: 100})
		ok(t, err)
		same(t, "the increment", last, 15)
	}
	put(t, db, "p", dao.Biz{Output: dao.Output{Series: true}})
	for _, c := range []dao.Counter{own, period} {
		c.MaxID, c.Version = 15, c.Version+2
		fails(t, "a swap after a change of the parent", db.SwapMaxID(ctx, fence, c, 20, dao.Hint{}), dao.ErrConflict)
		_, err := db.Increment(ctx, fence, dao.Increment{Counter: c, N: 5, Stride: 1, Ceiling: 100})
		fails(t, "an increment", err, dao.ErrConflict)
		c.ParentGeneration++
		ok(t, db.SwapMaxID(ctx, fence, c, 20, dao.Hint{}))
	}
}
