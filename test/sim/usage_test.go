package sim

import (
	"math"
	"testing"
	"time"

	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/biz"
)

func TestAnAlarmComesAtFourFifthsOfTheCeiling(t *testing.T) {
	story(t, func(w *world) {
		a := w.start("a")
		a.create("x", biz.Fields{MaxID: new(int64(699)), Step: new(int64(100)), MaxStep: new(int64(100)), Ceiling: new(int64(1000))})
		for i, want := range []bool{false, true} { // 799 reserved, then 899
			a.get("x", int64(1+20*i))
			time.Sleep(6 * time.Second)
			is(w, "the alarm", a.alarmed(alarm.NearCeiling), want)
		}
		w.must(a.update("x", biz.Fields{Ceiling: new(int64(2000))}))
		time.Sleep(6 * time.Second)
		is(w, "the alarm under a higher ceiling", a.alarmed(alarm.NearCeiling), false)
	})
}

func TestUsageSaysHowLongTheIDsWouldLast(t *testing.T) {
	story(t, func(w *world) {
		a := w.start("a")
		a.create("x", fixed(100_000))
		for range 90 {
			a.get("x", 10)
			time.Sleep(time.Second)
		}
		u := a.Catalog.Usage(w.row("x"))
		is(w, "the rate", math.Round(u.Rate), 10)
		is(w, "what is left", u.Left(), 99_100)
		is(w, "the thousands of seconds that it lasts", math.Round(u.SecondsLeft()/1000), 10)
		time.Sleep(70 * time.Second)
		is(w, "how long an idle biz lasts", a.Catalog.Usage(w.row("x")).SecondsLeft(), math.Inf(1))
		a.get("x", 10)
		w.must(a.update("x", biz.Fields{Halted: new(true)}))
		is(w, "how long a halted biz lasts", a.Catalog.Usage(w.row("x")).SecondsLeft(), math.Inf(1))
	})
}

func TestANewNodeWarmsUpBeforeItIsReadyAndAfterALift(t *testing.T) {
	story(t, func(w *world) {
		w.start("a").create("x", biz.Fields{Preload: new(true)})
		w.latency.Store(int64(100 * time.Millisecond))
		b := w.launch("b")
		for b.SegmentHealth().Starting {
			time.Sleep(time.Millisecond)
		}
		is(w, "the ranges once it is ready", len(b.Catalog.Held("x")), 1)
		w.must(b.update("x", biz.Fields{MaxID: new(int64(1e6))}))
		time.Sleep(5 * time.Second)
		is(w, "a range above the lift", b.Catalog.Held("x")[0].First > 1e6, true)
	})
}
