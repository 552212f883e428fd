package daotest

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/idmint/idmint/dao"
)

// Database is what an SQL store offers beside the registry.
type Database interface {
	dao.Sequences
	dao.SettingsStore
}

const fence = "fence"

// CheckDatabase checks dao.Sequences and dao.SettingsStore.
func CheckDatabase(t *testing.T, open func(*testing.T) Database) {
	t.Run("settings are written by compare-and-set", func(t *testing.T) { settingsSwap(t, open(t)) })
	for name, check := range map[string]func(*testing.T, Database){
		"a row reads back whole":                        rowsReadBack,
		"codes are compared byte by byte":               codesAreBytes,
		"a swap compares version, max_id and the fence": swapCompares,
		"one of many swaps wins":                        swapsRace,
		"changes never lose an update":                  changesSerialize,
		"a refused change writes nothing":               refusedChange,
		"the change counter names what changed":         changeCounter,
		"a missing counter is created by a swap":        countersAreCreated,
		"an increment returns its own result":           incrementsSerialize,
		"an increment is guarded":                       incrementGuards,
		"many rows change at once":                      manyChange,
		"many rows change, or none":                     manyRefused,
		"series are added once and counted":             seriesAreAddedOnceAndCounted,
		"a series is written only under its parent":     aSeriesIsWrittenOnlyUnderItsParent,
		"a change of many only raises periods":          manyRaisePeriods,
		"a list may hold only preloaded rows":           listsPreloaded,
		"notes are written by compare-and-set":          notesSwap,
		"the roll is written by compare-and-set":        rollSwaps,
		"calls may share one connection":                callsShareAConnection,
		"the clock is in Unix milliseconds":             tellsTime,
		"a database that was left takes no change":      movedTakesNoChange,
		"lists are paged and searched":                  lists,
	} {
		t.Run(name, func(t *testing.T) {
			db := open(t)
			ok(t, db.SwapSettings(t.Context(), dao.Settings{Fence: fence, Store: "store"}))
			check(t, db)
		})
	}
}

func put(t *testing.T, db Database, code string, row dao.Biz) dao.Biz {
	t.Helper()
	row, err := db.Change(t.Context(), code, func(dao.Biz, bool) (dao.Biz, error) { return row, nil })
	ok(t, err)
	return row
}

func get(t *testing.T, db Database, code string) dao.Biz {
	t.Helper()
	rows, err := db.Bizs(t.Context(), code)
	ok(t, err)
	same(t, "rows for "+code, len(rows), 1)
	return rows[0]
}

func settingsSwap(t *testing.T, db Database) {
	for range 2 { // the first write, then a later one
		old, err := db.Settings(t.Context())
		ok(t, err)
		next := dao.Settings{
			Revision: old.Revision, Fence: fmt.Sprint("s", old.Revision), Store: "a", Witness: true, Registry: "r",
			Location: dao.Location{Endpoints: []string{"e:1"}, Prefix: "/p"}, Layout: dao.Layout{TickMS: 1, TimeBits: 41},
		}
		oneWins(t, func(int64) error { return db.SwapSettings(t.Context(), next) })
		got, err := db.Settings(t.Context())
		ok(t, err)
		next.Revision++
		same(t, "settings", got, next)
	}
}

func rowsReadBack(t *testing.T, db Database) {
	want := dao.Biz{
		Counter: dao.Counter{Code: "订单", MaxID: math.MaxInt64 - 1, Version: 1, Generation: 1}, Step: 7, MaxStep: 9, Ceiling: math.MaxInt64,
		Description: `订单表 😀 '"; DROP TABLE x; -- \ ? @x`, Mode: "future", Features: "a,b", Halted: true, Deleted: true,
		Output: dao.Output{Pattern: "订{seq:3}", Timezone: "UTC", OpaqueDigits: 6, OpaqueKey: "00"}, Floor: 3, FloorTime: 4,
		Tokens: "a,b", MaxCount: 8, Preload: true, Stride: 3, Residue: 2, RewoundFrom: 5, DropGeneration: 1,
	}
	returned := put(t, db, want.Code, want)
	if age := time.Since(returned.UpdateTime); age.Abs() > 10*time.Minute {
		t.Fatalf("update_time %s is not the present time in UTC", returned.UpdateTime)
	}
	want.UpdateTime = returned.UpdateTime
	same(t, "returned row", returned, want)
	same(t, "stored row", get(t, db, want.Code), want)

	zero := put(t, db, want.Code, dao.Biz{})
	same(t, "zero values", get(t, db, want.Code), dao.Biz{Counter: dao.Counter{Code: want.Code, Version: 2, Generation: 2}, UpdateTime: zero.UpdateTime})
}

func codesAreBytes(t *testing.T, db Database) {
	codes := []string{"order", "Order", "order ", "ordér", "1", "01", "1e0"}
	for i, code := range codes {
		put(t, db, code, dao.Biz{Step: int64(i)})
	}
	for i, code := range codes {
		same(t, "step of "+code, get(t, db, code).Step, int64(i))
	}
	for i := range 1200 {
		codes = append([]string{fmt.Sprint("missing", i)}, codes...)
	}
	rows, err := db.Bizs(t.Context(), codes...)
	ok(t, err)
	same(t, "rows found among many codes", len(rows), 7)
}

func swapCompares(t *testing.T, db Database) {
	row := put(t, db, "a", dao.Biz{Counter: dao.Counter{MaxID: 11000}}).Counter
	for what, old := range map[string]dao.Counter{
		"another version": {Code: "a", MaxID: row.MaxID, Version: row.Version + 1},
		"another max_id":  {Code: "a", MaxID: row.MaxID - 1, Version: row.Version},
		"a missing row":   {Code: "b", MaxID: row.MaxID, Version: row.Version},
	} {
		fails(t, what, db.SwapMaxID(t.Context(), fence, old, 12000, dao.Hint{}), dao.ErrConflict)
	}
	fails(t, "another fence", db.SwapMaxID(t.Context(), "other", row, 12000, dao.Hint{}), dao.ErrConflict)
	same(t, "after refusals", get(t, db, "a").Counter, row)

	ok(t, db.SwapMaxID(t.Context(), fence, row, math.MaxInt64, dao.Hint{}))
	same(t, "after a swap", get(t, db, "a").Counter, dao.Counter{Code: "a", MaxID: math.MaxInt64, Version: row.Version + 1, Generation: 1})
	fails(t, "the same write again", db.SwapMaxID(t.Context(), fence, row, math.MaxInt64, dao.Hint{}), dao.ErrConflict)
}

func swapsRace(t *testing.T, db Database) {
	put(t, db, "a", dao.Biz{})
	for range 10 {
		row := get(t, db, "a").Counter
		oneWins(t, func(i int64) error { return db.SwapMaxID(t.Context(), fence, row, row.MaxID+i+1, dao.Hint{}) })
	}
}

func changesSerialize(t *testing.T, db Database) {
	var writers sync.WaitGroup
	for range 16 {
		writers.Go(func() {
			_, err := db.Change(t.Context(), "a", func(row dao.Biz, _ bool) (dao.Biz, error) {
				row.MaxID++
				return row, nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	same(t, "row", get(t, db, "a").Counter, dao.Counter{Code: "a", MaxID: 16, Version: 16, Generation: 16})
}

func refusedChange(t *testing.T, db Database) {
	refusal := errors.New("no")
	_, err := db.Change(t.Context(), "a", func(row dao.Biz, found bool) (dao.Biz, error) {
		if found || row.Code != "a" {
			t.Errorf("a missing row arrived as %+v, found %t", row, found)
		}
		return row, refusal
	})
	fails(t, "change", err, refusal)
	rows, err := db.Bizs(t.Context(), "a")
	ok(t, err)
	changes, err := db.Changes(t.Context(), dao.Mark{})
	ok(t, err)
	same(t, "rows", len(rows), 0)
	same(t, "changes", changes, dao.Changes{})
}

func changeCounter(t *testing.T, db Database) {
	since := func(mark dao.Mark) dao.Changes {
		changes, err := db.Changes(t.Context(), mark)
		ok(t, err)
		return changes
	}
	row := put(t, db, "a", dao.Biz{})
	first := since(dao.Mark{})
	same(t, "first changes", first.Codes, []string{"a"})
	ok(t, db.SwapMaxID(t.Context(), fence, row.Counter, 5, dao.Hint{}))
	same(t, "after a reservation", since(first.Mark), dao.Changes{Mark: first.Mark})

	put(t, db, "b", dao.Biz{})
	put(t, db, "a", dao.Biz{})
	second := since(first.Mark)
	same(t, "later changes", second, dao.Changes{Mark: second.Mark, Codes: []string{"b", "a"}})
	for _, unexpected := range []dao.Mark{{Number: first.Mark.Number, Token: "other"}, {Number: 99, Token: first.Mark.Token}} {
		same(t, "an unexpected mark", since(unexpected), dao.Changes{Mark: second.Mark, All: true})
	}
}

func lists(t *testing.T, db Database) {
	for code, row := range map[string]dao.Biz{
		"b": {Description: "100% 订单"}, "a_1": {}, "ax1": {Description: "Wow!"}, "B": {}, "gone": {Deleted: true, Description: "wow"},
	} {
		put(t, db, code, row)
	}
	for page, want := range map[dao.Page]string{
		{Limit: 9}:                               "B a_1 ax1 b ",
		{Limit: 2}:                               "B a_1 ",
		{Limit: 9, After: "a_1"}:                 "ax1 b ",
		{Limit: 9, After: "b", Tombstones: true}: "gone ",
		{Limit: 9, Search: "_"}:                  "a_1 ",
		{Limit: 9, Search: "%"}:                  "b ",
		{Limit: 9, Search: "!"}:                  "ax1 ",
		{Limit: 9, Search: "WOW"}:                "ax1 ",
		{Limit: 9, Search: "订单"}:                 "b ",
		{Limit: 9, Search: "b", After: "B"}:      "b ",
	} {
		rows, err := db.List(t.Context(), page)
		ok(t, err)
		var got []string
		for _, row := range rows {
			got = append(got, row.Code)
		}
		same(t, fmt.Sprintf("%+v", page), got, strings.Fields(want))
	}
}
