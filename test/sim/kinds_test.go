package sim

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/biz"
)

func inMode(mode string) biz.Fields { return biz.Fields{Mode: &mode} }

func TestStrictRequestsThatWaitTogetherShareAWrite(t *testing.T) {
	story(t, func(w *world) {
		a, b := w.start("a"), w.start("b")
		a.create("x", inMode(dao.ModeStrict))
		w.strictLast["x"] = 0
		var callers sync.WaitGroup
		for i := range 64 {
			callers.Go(func() {
				for range 50 {
					if _, err := []*node{a, b}[i%2].draw("x", 2); err != nil {
						w.t.Error(err)
					}
				}
			})
		}
		callers.Wait()
		row := w.row("x")
		is(w, "max_id, with no gap", row.MaxID, 6400)
		is(w, "at least ten requests for each write", row.Version < 320, true)
	})
}

func TestTheLastIDsGoToTheRequestsThatFit(t *testing.T) {
	for _, mode := range []string{dao.ModeStrict, dao.ModeRedis} {
		story(t, func(w *world) {
			a := w.start("a")
			a.create("x", biz.Fields{Mode: &mode, MaxID: new(int64(math.MaxInt64 - 11))})
			a.get("x", 1)
			var callers sync.WaitGroup
			for _, n := range []int64{11, 3, 11, 3, 4, 11} {
				callers.Go(func() {
					if _, err := a.draw("x", n); errors.Is(err, service.ErrExhausted) != (n == 11) {
						w.t.Errorf("%s: %d IDs gave %v", mode, n, err)
					}
				})
			}
			callers.Wait()
			a.refuses("x", 1, service.ErrExhausted)
		})
	}
}

func TestRedisModeRidesOutTheDatabaseAndNeedsRedisOnlyForItself(t *testing.T) {
	story(t, func(w *world) {
		a, b := w.start("a"), w.start("b")
		a.create("x", inMode(dao.ModeRedis))
		a.create("plain", biz.Fields{})
		for i := range int64(100) {
			is(w, "the ID from either node", []*node{a, b}[i%2].get("x", 1), i+1)
		}
		is(w, "max_id, reserved ahead of need", w.row("x").MaxID, 2000)
		a.db.set(hung)
		is(w, "the last ID in Redis", a.get("x", 1900), 2000)

		b.redis.set(hung)
		b.refuses("x", 1, service.ErrStoreUnavailable)
		b.get("plain", 1)
	})
}

func (w *world) sleepUntil(text string) {
	then, err := time.Parse(time.RFC3339, text)
	w.must(err)
	time.Sleep(time.Until(then))
}

func eachPatternMode(t *testing.T, pattern, zone string, test func(w *world, create func(*node))) {
	for _, mode := range []string{dao.ModeSegment, dao.ModeStrict} {
		story(t, func(w *world) {
			w.unordered["x"] = true
			test(w, func(n *node) { n.create("x", biz.Fields{Mode: &mode, Pattern: &pattern, Timezone: &zone}) })
		})
	}
}

func TestAPatternOverMidnightWithClocksOnBothSides(t *testing.T) {
	eachPatternMode(t, "{yyyyMMdd}{seq:6}", "Asia/Shanghai", func(w *world, create func(*node)) {
		w.sleepUntil("2026-12-25T23:59:58+08:00")
		a, b := w.start("a"), w.start("b", offBy(3*time.Second))
		create(a)
		is(w, "before midnight", a.get("x", 1), 20261225_000001)
		is(w, "on a clock that is past it", b.get("x", 1), 20261226_000001)
		time.Sleep(3 * time.Second)
		is(w, "the date after midnight", a.get("x", 1)/1e6, 20261226)
		a.shift(-time.Minute)
		is(w, "back over midnight", a.get("x", 1), 20261225_000002)
	})
}

func TestAPatternInARepeatedHourAndARepeatedYear(t *testing.T) {
	eachPatternMode(t, "{MMddHH}{seq:4}", "America/New_York", func(w *world, create func(*node)) {
		for i, at := range []string{"2026-11-01T01:30:00-04:00", "2026-11-01T01:30:00-05:00", "2027-11-01T01:30:00-04:00"} {
			w.sleepUntil(at)
			a := w.start("a")
			if i == 0 {
				create(a)
			}
			is(w, "the ID", a.get("x", 1), 110101_0001+int64(i))
			a.stop()
		}
	})
}

func TestAFullPeriodIsExhaustedAndALiftStopsAtItsDay(t *testing.T) {
	eachPatternMode(t, "{yyMMdd}{seq:2}", "", func(w *world, create func(*node)) {
		w.sleepUntil("2026-12-25T12:00:00Z")
		a := w.start("a")
		create(a)
		a.get("x", 1)
		w.must(a.update("x", biz.Fields{MaxID: new(int64(41))}))
		is(w, "the ID after a lift", a.get("x", 1), 261225_42)
		is(w, "the last ID", a.get("x", 57), 261225_99)
		a.refuses("x", 1, service.ErrExhausted)
		a.shift(24 * time.Hour)
		is(w, "the next day's first", a.get("x", 1), 261226_01)
	})
}

func TestAnOutputIsFixedForLife(t *testing.T) {
	story(t, func(w *world) {
		w.wanted.Witness, w.unordered["x"] = true, true
		a := w.start("a")
		empty, hidden := w.db.Dump(), biz.Fields{OpaqueDigits: new(8)}
		a.create("x", hidden)
		first := a.get("x", 1)
		w.says(a.update("x", biz.Fields{OpaqueDigits: new(9)}), "fixed for life")
		w.must(a.Admin.Delete(w.t.Context(), "x"))
		_, err := a.Admin.Create(w.t.Context(), "x", biz.Fields{})
		w.says(err, "a deleted biz")
		a.create("x", hidden)
		read, _, err := a.Admin.ReadCode(w.t.Context(), "x", fmt.Sprint(first))
		w.must(err)
		is(w, "the count, under the same key", read.Count, 1)

		row := w.row("x")
		w.db.Restore(empty)
		_, err = a.Admin.Create(w.t.Context(), "x", hidden)
		w.says(err, "another pattern, time zone or opaque key")
		_, err = w.db.Change(w.t.Context(), "x", func(dao.Biz, bool) (dao.Biz, error) {
			row.Output, row.Features = dao.Output{}, ""
			return row, nil
		})
		w.must(err)
		w.start("b").refuses("x", 1, service.ErrHalted)
	})
}

func (w *world) stripe(stride int64, more int) {
	w.wanted.Stride = stride
	for range more {
		w.stripes = append(w.stripes, memstore.New())
	}
}

func TestWithoutTheWitnessANodeRefusesAnOutputThatChangedUnderIt(t *testing.T) {
	unwitnessed(t, func(w *world) {
		a, b := w.start("a"), w.start("b")
		empty := w.db.Dump()
		a.create("x", biz.Fields{OpaqueDigits: new(8)})
		a.get("x", 1)
		w.db.Restore(empty)
		b.create("x", biz.Fields{OpaqueDigits: new(8), MaxID: new(int64(1e6))}) // with a new key
		time.Sleep(3 * time.Second)
		a.refuses("x", 5000, service.ErrHalted)
	})
}

func TestStripesTakeTurnsAndCoverForEachOther(t *testing.T) {
	for _, outage := range []fault{refused, hung} {
		story(t, func(w *world) {
			w.stripe(16, 1)
			a := w.start("a")
			fields := fixed(2)
			fields.MaxID = new(int64(11000))
			a.create("x", fields)
			var ids []int64
			for range 6 {
				ids = append(ids, a.get("x", 1))
				time.Sleep(20 * time.Millisecond)
			}
			is(w, "the IDs", fmt.Sprint(ids), "[11008 11024 11025 11041 11056 11072]")
			for down := range int64(2) {
				a.stripes[down].set(outage)
				for range 100 {
					a.get("x", 5)
					time.Sleep(200 * time.Millisecond)
				}
				is(w, "the stripe that serves", a.get("x", 5)%16, 1-down)
				is(w, "the alarm", a.alarmed(alarm.StripeDown), true)
				a.stripes[down].set(healthy)
			}
		})
	}
}

func TestAStripeMustBeTheOneThatIsRecorded(t *testing.T) {
	for cause, change := range map[string]func(w *world){
		"it is empty":            func(w *world) { w.stripes[1] = memstore.New() },
		"keep the order":         func(w *world) { w.stripes[0], w.stripes[1] = w.stripes[1], w.stripes[0] },
		"it is stripe 0":         func(w *world) { w.stripes[1] = w.db },
		"must be stripe 0":       func(w *world) { w.db = w.stripes[0] },
		"striping with stride 8": func(w *world) { w.wanted.Stride = 8 },
		"no striping":            func(w *world) { w.stripes, w.wanted.Stride = nil, 0 },
	} {
		story(t, func(w *world) {
			w.stripe(16, 2)
			w.start("a")
			change(w)
			w.says(w.start("b").refused(), cause)
		})
	}
}

func TestStridesChangeThroughAdoption(t *testing.T) {
	story(t, func(w *world) {
		use := func() {
			a := w.start("a")
			for range 20 {
				w.strictLast["x"] = max(w.strictLast["x"], a.get("x", 7))
			}
			a.db.set(refused) // so that the other stripes run ahead
			_, _ = a.draw("x", 1000)
			a.kill()
			time.Sleep(time.Minute)
		}
		w.start("admin").create("x", fixed(5))
		w.nodes[0].stop()
		use()
		for _, stride := range []int64{4, 3} {
			w.stripe(stride, 1)
			w.says(w.start("early").refused(), "idmint adopt")
			w.must(w.adopt(nil))
			use()
		}
		leaving := databases(w.stripes...)
		w.stripes, w.wanted.Stride = nil, 0
		w.says(w.adopt(nil), "--leaving")
		adoption := w.adoption(nil)
		adoption.Leaving = leaving
		w.must(adoption.Run(w.t.Context()))
		use()
	})
}
