package catalog_test

import (
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/node"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/memnode"
)

// stores starts nodes that share a database, a witness and a Redis.
type stores struct {
	t     *testing.T
	db    *memstore.Store
	redis *memstore.Shared
}

type testNode struct {
	*node.Node
	t    *testing.T
	stop func()
}

func onStores(t *testing.T, test func(*testing.T, stores)) {
	synctest.Test(t, func(t *testing.T) { test(t, stores{t, memstore.New(), memstore.NewShared()}) })
}

func (s stores) start() testNode {
	cfg := memnode.Config(s.db)
	cfg.Witness, cfg.Shared = true, s.redis
	n, stop := memnode.Start(s.t, cfg)
	synctest.Wait()
	return testNode{n, s.t, stop}
}

func (n testNode) create(code string, fields biz.Fields) {
	n.t.Helper()
	_, err := n.Admin.Create(n.t.Context(), code, fields)
	check.OK(n.t, err)
}

func (n testNode) try(code string, count int64) (service.Batch, error) {
	var batch service.Batch
	err := n.Catalog.Draw(n.t.Context(), biz.Request{Code: code, Count: count}, &batch)
	synctest.Wait()
	return batch, err
}

// draw returns the first count.
func (n testNode) draw(code string, count int64) int64 {
	n.t.Helper()
	batch, err := n.try(code, count)
	check.OK(n.t, err)
	return batch.Ranges[0].First
}

func (n testNode) alarm(kind alarm.Kind) string {
	time.Sleep(2 * time.Second)
	alarms := n.Alarms.Active()
	if i := slices.IndexFunc(alarms, func(a alarm.Alarm) bool { return a.Kind == kind }); i >= 0 {
		return alarms[i].Message
	}
	return ""
}

func TestARequestFollowsItsBizToAnotherMode(t *testing.T) {
	onStores(t, func(t *testing.T, s stores) {
		a, b := s.start(), s.start()
		a.create("x", biz.Fields{})
		last := b.draw("x", 1)
		for _, mode := range []string{dao.ModeStrict, dao.ModeRedis, dao.ModeSegment} {
			_, err := a.Admin.Update(t.Context(), "x", biz.Fields{Mode: &mode})
			check.OK(t, err)
			time.Sleep(2 * time.Second)
			next := b.draw("x", 1)
			check.Is(t, "a higher ID in "+mode, next > last, true)
			check.Is(t, "whether it holds numbers in "+mode, len(b.Catalog.Held("x")) > 0, mode == dao.ModeSegment)
			last = next
		}
	})
}

func TestAModeThatThisBuildLacksIsNeitherServedNorEdited(t *testing.T) {
	onStores(t, func(t *testing.T, s stores) {
		a := s.start()
		_, err := a.Admin.Create(t.Context(), "x", biz.Fields{Mode: new("future")})
		check.Fails(t, "a create", err, service.ErrInvalid)
		a.create("x", biz.Fields{})
		_, err = s.db.Change(t.Context(), "x", func(row dao.Biz, _ bool) (dao.Biz, error) {
			row.Mode = "future"
			return row, nil
		})
		check.OK(t, err)
		_, err = a.try("x", 1)
		check.Fails(t, "a draw", err, service.ErrUnsupported)
		check.Fails(t, "a delete", a.Admin.Delete(t.Context(), "x"), service.ErrUnsupported)
	})
}

func TestASeriesGoesOnAboveTheDeletedBizWithItsCode(t *testing.T) {
	onStores(t, func(t *testing.T, s stores) {
		a, b, c := s.start(), s.start(), s.start()
		a.create("order:shop7", biz.Fields{Mode: new(dao.ModeStrict), Tokens: new([]string{}), MaxCount: new(int64(5))})
		for _, n := range []testNode{a, b, c} {
			n.draw("order:shop7", 5)
		}
		a.create("order", biz.Fields{Series: new(true), Mode: new(dao.ModeStrict)})
		check.OK(t, a.Admin.Delete(t.Context(), "order:shop7"))
		check.Is(t, "the first count of the series", a.draw("order:shop7", 10), 16)
		time.Sleep(2 * time.Second)
		check.Is(t, "the next, on a node that never saw the tombstone", b.draw("order:shop7", 1), 26)
		check.Is(t, "the next, on a new node", s.start().draw("order:shop7", 1), 27)
	})
}

func TestANewNodeWarmsSeriesAndPeriods(t *testing.T) {
	onStores(t, func(t *testing.T, s stores) {
		a := s.start()
		a.create("shop", biz.Fields{Series: new(true)})
		a.create("day", biz.Fields{Pattern: new("{yyMMdd}{seq:9}")})
		a.create("receipt", biz.Fields{Series: new(true), Pattern: new("{series}-{yyMMdd}{seq:9}")})
		a.create("narrow", biz.Fields{Series: new(true), Pattern: new("{series}-{yyMMdd}{seq:4}")})
		warms := map[string]bool{"shop:7": true, "day": true, "receipt:7": true, "narrow:7": false}
		for code := range warms {
			a.draw(code, 1)
		}
		a.stop()
		b := s.start()
		for code, want := range warms {
			check.Is(t, "whether it holds numbers of "+code, len(b.Catalog.Held(code)) > 0, want)
		}
	})
}

func TestSeriesAddUpToTheirBiz(t *testing.T) {
	onStores(t, func(t *testing.T, s stores) {
		a := s.start()
		a.create("shop", biz.Fields{Series: new(true), MaxStep: new(int64(1000))})
		for range 10 {
			a.draw("shop:busy", 5)
			a.draw("shop:quiet", 1)
			time.Sleep(time.Second)
		}
		usage, _ := a.Catalog.Served("shop")
		check.Is(t, "the IDs in memory", usage.Left(), 950+990)
		check.Is(t, "the minutes of the busier series", math.Round(usage.SecondsLeft()/60), 3)

		_, err := a.Admin.LiftAtLeast(t.Context(), "shop", 5000, false)
		check.OK(t, err)
		usage, _ = a.Catalog.Served("shop")
		check.Is(t, "the IDs in memory after a lift", usage.Left(), 0)
	})
}

func TestASeriesNearItsCeilingWarnsUntilItsPeriodEnds(t *testing.T) {
	onStores(t, func(t *testing.T, s stores) {
		a := s.start()
		a.create("receipt", biz.Fields{Series: new(true), Mode: new(dao.ModeStrict), Pattern: new("{series}-{yyMMddHH}-{seq:4}")})
		a.draw("receipt:rome", 7000)
		check.Is(t, "the alarm", a.alarm(alarm.NearCeiling), "")
		a.draw("receipt:paris", 9900)
		a.draw("receipt:oslo", 1)
		check.Has(t, a.alarm(alarm.NearCeiling), `series "receipt:paris" has reserved over 80%`)
		time.Sleep(time.Hour)
		check.Is(t, "the alarm in the next period", a.alarm(alarm.NearCeiling), "")
	})
}

func TestTheTimeLeftInRedisModeIsThatOfAllNodes(t *testing.T) {
	onStores(t, func(t *testing.T, s stores) {
		a, b := s.start(), s.start()
		a.create("x", biz.Fields{Mode: new(dao.ModeRedis), Step: new(int64(1e6)), MaxStep: new(int64(1e6))})
		for range 60 {
			a.draw("x", 100)
			b.draw("x", 900)
			time.Sleep(time.Second)
		}
		for _, n := range []testNode{a, b} {
			usage, _ := n.Catalog.Served("x")
			check.Is(t, "the hundreds of seconds", math.Round(usage.SecondsLeft()/100), 9)
		}
	})
}

func TestASeriesWithAPatternTakesOverNoPlainBiz(t *testing.T) {
	onStores(t, func(t *testing.T, s stores) {
		a := s.start()
		a.create("y:7", biz.Fields{})
		a.draw("y:7", 8000)
		a.create("y", biz.Fields{Series: new(true), Pattern: new("{series}{yy}{seq:1}")})
		check.OK(t, a.Admin.Delete(t.Context(), "y:7"))
		for _, n := range []testNode{a, s.start()} {
			_, err := n.try("y:7", 1)
			check.Fails(t, "a draw", err, service.ErrUnknownBiz)
		}
	})
}

func TestReservingForTheNextPeriodEndsNoAlarmOfThisOne(t *testing.T) {
	onStores(t, func(t *testing.T, s stores) {
		a := s.start()
		a.create("x", biz.Fields{Pattern: new("{yyMMddHH}{seq:2}")})
		a.draw("x", 99)
		_, err := a.try("x", 1)
		check.Fails(t, "a draw", err, service.ErrExhausted)
		time.Sleep(55 * time.Minute)
		check.Has(t, a.alarm(alarm.Exhausted), "too few IDs")
		time.Sleep(5 * time.Minute)
		check.Is(t, "the alarm in the next period", a.alarm(alarm.Exhausted), "")
	})
}
