package seed

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/test/check"
)

func wide(name string, highest int64) dao.Keyed {
	counter := &dao.OwnCounter{Next: highest + 1, Move: func(to int64) string { return fmt.Sprint(name, " to ", to) }, Drop: "drop " + name}
	return dao.Keyed{Name: name, Highest: highest, Limit: math.MaxInt64, Counter: counter}
}

func shard(tables ...dao.Keyed) dao.Shard { return dao.Shard{Tables: tables} }

func partial(tables ...dao.Keyed) dao.Shard { return dao.Shard{Tables: tables, Partial: true} }

func plan(r Request, existing map[string]dao.Biz, shards ...dao.Shard) ([]Seed, error) {
	r.FindBiz = func(code string) (dao.Biz, bool, error) {
		row, found := existing[code]
		return row, found, nil
	}
	r.Read = func(query dao.KeyQuery) (shown []dao.Shard, _ error) {
		for _, s := range shards {
			read := dao.Shard{Partial: s.Partial}
			for _, table := range s.Tables {
				if query(table.Name) > 0 {
					read.Tables = append(read.Tables, table)
				}
			}
			shown = append(shown, read)
		}
		return shown, nil
	}
	return r.Plan()
}

func summary(seeds []Seed) string {
	var lines []string
	for _, s := range seeds {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(s.Code, " ", s.Action, " ", s.MaxID, " ", s.Reason)))
	}
	return strings.Join(lines, "; ")
}

func TestSeedsStartAboveTheKeysOfEveryShard(t *testing.T) {
	first := shard(
		dao.Keyed{Name: "sharded", Highest: 900, Limit: 1 << 31}, dao.Keyed{Name: "known", Highest: 5, Limit: 1 << 31},
		dao.Keyed{Name: "opaque", Highest: 5, Limit: 1 << 31}, dao.Keyed{Name: "full", Highest: 127, Limit: 127},
		dao.Keyed{Name: "narrow", Highest: 120, Limit: 127}, dao.Keyed{Name: "keyless", Skip: "it has no key"})
	second := shard(dao.Keyed{Name: "sharded", Highest: 40, Limit: 1 << 40})
	existing := map[string]dao.Biz{"known": {Ceiling: 5000}, "opaque": {Ceiling: 5000, Output: dao.Output{OpaqueDigits: 8}}}
	seeds, err := plan(Request{Margin: 100, Lacks: map[int]Names{2: {"*"}}}, existing, first, second)
	check.OK(t, err)
	var got []string
	for _, s := range seeds {
		got = append(got, s.Code+" "+s.Action)
	}
	check.Is(t, "the actions", strings.Join(got, ", "), "full skip, keyless skip, known lift, narrow refuse, opaque refuse, sharded create")
	check.Is(t, "a table with a biz", [2]int64{seeds[2].MaxID, seeds[2].Ceiling}, [2]int64{105, 5000})
	check.Is(t, "a sharded table", [2]int64{seeds[5].MaxID, seeds[5].Ceiling}, [2]int64{1000, 1 << 31})
}

func TestWhichTablesShareABiz(t *testing.T) {
	t0, t1, users := wide("t_0", 10), wide("t_1", 20), wide("users", 5)
	byPattern, byList := map[string]Names{"t": {"t_*"}}, map[string]Names{"t": {"t_0", "t_1"}}
	for want, c := range map[string]struct {
		request Request
		shards  []dao.Shard
	}{
		"shop.users create 6": {Request{Prefix: "shop."}, []dao.Shard{shard(users)}},
		"does not show users; grant its account SELECT, or if it has no such table, add --lacks 2=users": {Request{}, []dao.Shard{shard(users), partial()}},
		"--lacks 1=users": {Request{}, []dao.Shard{shard(), shard(users)}},
		"users create 6":  {Request{Lacks: map[int]Names{1: {"users"}}}, []dao.Shard{shard(), shard(users)}},
		"t_1 refuse 21 it seems to be a shard of t; add --merge 't=t_*'": {Request{}, []dao.Shard{shard(t0, t1)}},
		"t_0 create 11; t_1 create 21":                                   {Request{Apart: true}, []dao.Shard{shard(t0, t1)}},
		"t create 21":                                                    {Request{Merges: byPattern, Tables: Names{"t"}}, []dao.Shard{shard(t0, users), shard(t1)}},
		"--lacks 2=t":                                                    {Request{Merges: byPattern}, []dao.Shard{shard(t0, t1), shard()}},
		"sees only some tables":                                          {Request{Merges: byPattern}, []dao.Shard{partial(t0)}},
		"--lacks 2=t_1":                                                  {Request{Merges: byList}, []dao.Shard{shard(t0, t1), partial(t0)}},
		"t refuse 0 t_all: it is a view":                                 {Request{Merges: byPattern}, []dao.Shard{shard(t0, dao.Keyed{Name: "t_all", Skip: "it is a view"})}},
	} {
		seeds, err := plan(c.request, nil, c.shards...)
		check.OK(t, err)
		check.Has(t, summary(seeds), want)
	}
}

func TestANameThatMeansNothingIsRefused(t *testing.T) {
	for want, r := range map[string]Request{
		`a table "t_2"`: {Merges: map[string]Names{"t": {"t_0", "t_2"}}},
		`a table "u*"`:  {Tables: Names{"u*"}},
		"two merges":    {Merges: map[string]Names{"a": {"t_*"}, "b": {"t_0"}}},
	} {
		_, err := plan(r, nil, shard(wide("t_0", 1)))
		check.Fails(t, want, err, service.ErrInvalid)
		check.Has(t, err.Error(), want)
	}
	for _, text := range []string{"t", "=t_*", "t=", "t=["} {
		_, err := ParseMerges([]string{text})
		check.Fails(t, text, err, service.ErrInvalid)
	}
	for _, text := range []string{"users", "0=users", "3=users", "1="} {
		_, err := ParseLacks([]string{text}, 2)
		check.Fails(t, text, err, service.ErrInvalid)
	}
}

func TestEachCounterOfARollingAdoptionGetsABandAboveTheCeiling(t *testing.T) {
	for highest, ceiling := range map[int64]int64{7: 1e12 - 1, 5e11: 1e14 - 1} {
		seeds, err := plan(Request{Rolling: true}, nil, shard(wide("t", 1)), shard(wide("t", highest)))
		check.OK(t, err)
		check.Is(t, "the ceiling", seeds[0].Ceiling, ceiling)
		check.Is(t, "the moves", fmt.Sprint(seeds[0].Before), fmt.Sprintf("[{1 t to %d} {2 t to %d}]", ceiling+1, 2*(ceiling+1)))
	}
	narrow, keyless := wide("t", 1), wide("t", 1)
	narrow.Limit, keyless.Counter = math.MaxInt32, nil
	for want, table := range map[string]dao.Keyed{"no room for --rolling": narrow, "column has no room": wide("t", 2e18), "no AUTO_INCREMENT": keyless} {
		seeds, err := plan(Request{Rolling: true}, nil, shard(table))
		check.OK(t, err)
		check.Has(t, summary(seeds), want)
	}
}

func TestAShardThatIsMovedLaterGetsAnUnusedBand(t *testing.T) {
	moved := wide("t", 5)
	moved.Counter.Next = 1e12 + 9
	seeds, err := plan(Request{Rolling: true}, map[string]dao.Biz{"t": {Ceiling: 1e12 - 1}}, shard(wide("t", 7)), shard(moved))
	check.OK(t, err)
	check.Is(t, "the moves", fmt.Sprint(seeds[0].Before), "[{1 t to 2000000000000}]")
}

func TestARollingAdoptionDoesNotBeginAgainInsideItsBands(t *testing.T) {
	seeds, err := plan(Request{Rolling: true}, nil, shard(wide("t", 7)), shard(wide("t", 2e12+9)))
	check.OK(t, err)
	check.Has(t, summary(seeds), "add that with --ceiling 999999999999")

	seeds, err = plan(Request{Rolling: true}, map[string]dao.Biz{"t": {Ceiling: math.MaxInt64}}, shard(wide("t", 2e12+9)))
	check.OK(t, err)
	check.Is(t, "the ceiling, once a biz shows that it is the first", seeds[0].Ceiling, 1e15-1)
}

func TestOnlyARollingAdoptionIsEnded(t *testing.T) {
	for ceiling, want := range map[int64]string{1e12 - 1: "t lift 2000000000000", 1<<53 - 1: "t skip 0 it has no rolling", math.MaxInt64: "t skip"} {
		seeds, err := plan(Request{EndRolling: true}, map[string]dao.Biz{"t": {Ceiling: ceiling}}, shard(dao.Keyed{Name: "t", Highest: 7, Limit: math.MaxInt64}))
		check.OK(t, err)
		check.Has(t, summary(seeds), want)
	}
}
