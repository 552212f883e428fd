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

func TestTheNextRangeIsReservedAtATenth(t *testing.T) {
	story(t, func(w *world) {
		a := w.start("a")
		a.create("order", biz.Fields{MaxID: new(int64(11000))})
		is(w, "max_id before any request", w.row("order").MaxID, 11000)
		is(w, "the first ID", a.get("order", 1), 11001)
		a.get("order", 98)
		is(w, "max_id after 99 IDs", w.row("order").MaxID, 12000)
		a.get("order", 1)
		is(w, "max_id after 100 IDs", w.row("order").MaxID, 12000+16*100)

		a.db.set(hung)
		is(w, "the last ID in memory", a.get("order", 2500), 13600)
	})
}

func TestTheStepFollowsDemandWithinItsLimits(t *testing.T) {
	story(t, func(w *world) {
		a := w.start("a")
		a.create("x", biz.Fields{Step: new(int64(11)), MaxStep: new(int64(50))})
		steps := func(reservations int, pause time.Duration) (sizes []int64) {
			for before := w.row("x").MaxID; len(sizes) < reservations; time.Sleep(pause) {
				a.get("x", 1)
				if after := w.row("x").MaxID; after != before {
					sizes, before = append(sizes, after-before), after
				}
			}
			return sizes
		}
		is(w, "steps when busy", fmt.Sprint(steps(5, 0)), "[11 32 48 50 50]")
		is(w, "steps when idle", fmt.Sprint(steps(4, 5*time.Minute)), "[16 16 16 16]")
	})
}

func TestOneReservationServesAllWhoWait(t *testing.T) {
	story(t, func(w *world) {
		a := w.start("a")
		a.create("x", fixed(10))
		var callers sync.WaitGroup
		for range 500 {
			callers.Go(func() {
				if _, err := a.draw("x", 3); err != nil {
					w.t.Error(err)
				}
			})
		}
		callers.Wait()
		if writes := w.row("x").Version - 1; writes > 4 {
			w.t.Errorf("500 callers took %d writes", writes)
		}
	})
}

func TestCompetingNodesNeitherFailNorStarve(t *testing.T) {
	story(t, func(w *world) {
		w.latency.Store(int64(5 * time.Millisecond))
		w.start("admin").create("x", fixed(1))
		var nodes sync.WaitGroup
		for i := range 8 {
			n := w.start(fmt.Sprint(i))
			nodes.Go(func() {
				for range 300 {
					if _, err := n.draw("x", 1); err != nil {
						w.t.Error(err)
						return
					}
				}
			})
		}
		nodes.Wait()
	})
}

func TestABatchIsAllOrNothingAtTheCeiling(t *testing.T) {
	for _, ceiling := range []int64{1005, math.MaxInt64} {
		story(t, func(w *world) {
			a := w.start("a")
			a.create("x", biz.Fields{MaxID: new(ceiling - 5), Ceiling: &ceiling, Step: new(int64(math.MaxInt64))})
			a.refuses("x", 6, service.ErrExhausted)
			is(w, "the last ID", a.get("x", 5), ceiling)
			a.refuses("x", 1, service.ErrExhausted)
			is(w, "max_id", w.row("x").MaxID, ceiling)
			is(w, "the alarm", a.alarmed(alarm.Exhausted), true)
		})
	}
}

func TestAnOutageIsRiddenOutThenRefusedThenForgotten(t *testing.T) {
	for _, outage := range []fault{refused, hung} {
		story(t, func(w *world) {
			a := w.start("a")
			a.create("x", fixed(100))
			a.get("x", 1)
			a.db.set(outage)
			a.refuses("x", 100, service.ErrStoreUnavailable)
			is(w, "the last ID in memory", a.get("x", 99), 100)
			is(w, "the wait", a.refuses("x", 1, service.ErrStoreUnavailable), requestTimeout)
			time.Sleep(time.Minute)
			is(w, "the alarm", a.alarmed(alarm.DatabaseDown), true)

			a.db.set(healthy)
			time.Sleep(15 * time.Second)
			is(w, "max_id, refilled with no request", w.row("x").MaxID, 200)
			is(w, "alarms", len(a.Alarms.Active()), 0)
		})
	}
}

func TestARangeWithNoAcknowledgementIsDropped(t *testing.T) {
	story(t, func(w *world) {
		a := w.start("a")
		a.create("x", fixed(10))
		a.db.writes.Store(int64(replyLost))
		a.refuses("x", 1, service.ErrStoreUnavailable)
		a.db.set(healthy)
		lost := w.row("x").MaxID
		if id := a.get("x", 1); lost == 0 || id <= 10 {
			w.t.Fatalf("ID %d is from a range whose reply was lost", id)
		}
	})
}

func TestACleanStopGivesBackOnlyAnUnbrokenTail(t *testing.T) {
	story(t, func(w *world) {
		a := w.start("a")
		a.create("x", fixed(100))
		a.get("x", 1)
		a.get("x", 19)
		is(w, "max_id with two ranges", w.row("x").MaxID, 200)
		a.stop()
		is(w, "max_id after a lone stop", w.row("x").MaxID, 20)

		a, b := w.start("a"), w.start("b")
		a.get("x", 1)
		b.get("x", 1)
		a.get("x", 19)
		is(w, "max_id with b's range between", w.row("x").MaxID, 320)
		a.stop()
		is(w, "max_id after a's stop", w.row("x").MaxID, 220)
		b.stop()
		is(w, "max_id after b's, since a wrote later", w.row("x").MaxID, 220)
	})
}

func TestAdminChangesReachEveryNode(t *testing.T) {
	story(t, func(w *world) {
		a, b := w.start("a"), w.start("b")
		b.refuses("x", 1, service.ErrUnknownBiz)
		a.create("x", fixed(1000))
		is(w, "the first ID on another node", b.get("x", 1), 1)
		change := func(fields biz.Fields) {
			w.must(a.update("x", fields))
			time.Sleep(1100 * time.Millisecond)
		}
		change(biz.Fields{Description: new("harmless"), Step: new(int64(500))})
		is(w, "the ID after a harmless change", b.get("x", 1), 2)
		change(biz.Fields{Ceiling: new(int64(4))})
		is(w, "the last ID under a lower ceiling", b.get("x", 2), 4)
		b.refuses("x", 1, service.ErrExhausted)
		change(biz.Fields{Ceiling: new(int64(1e6)), MaxID: new(int64(5000))})
		is(w, "the ID after a lift", b.get("x", 1), 5001)
		change(biz.Fields{Halted: new(true)})
		b.refuses("x", 1, service.ErrHalted)
		change(biz.Fields{Halted: new(false)})
		b.get("x", 1)

		top := w.row("x").MaxID
		is(w, "lowering max_id is invalid", errors.Is(a.update("x", biz.Fields{MaxID: new(top - 1)}), service.ErrInvalid), true)
		w.must(a.Admin.Delete(w.t.Context(), "x"))
		time.Sleep(1100 * time.Millisecond)
		b.refuses("x", 1, service.ErrUnknownBiz)
		a.create("x", biz.Fields{})
		is(w, "the first ID after re-creation", a.get("x", 1), top+1)
	})
}

func TestARangeThatAHaltOvertakesIsNotUsed(t *testing.T) {
	story(t, func(w *world) {
		a := w.start("a")
		a.create("x", fixed(10))
		a.get("x", 1)
		w.latency.Store(int64(300 * time.Millisecond))
		a.get("x", 9)
		for before := w.row("x").Version; w.row("x").Version == before; { // until a write is applied, and its reply on the way
			_, _ = a.draw("x", 10)
		}
		w.latency.Store(int64(time.Millisecond))
		w.must(a.update("x", biz.Fields{Halted: new(true)}))
		time.Sleep(time.Second)
		a.refuses("x", 1, service.ErrHalted)
	})
}

func TestAChangeIsSeenThoughARestoreHidesItsNumber(t *testing.T) {
	unwitnessed(t, func(w *world) {
		a, b := w.start("a"), w.start("b")
		a.create("x", fixed(100))
		a.create("latest", fixed(100))
		a.get("x", 1)
		a.get("latest", 1)
		dump := w.db.Dump()
		b.create("lost", biz.Fields{})
		time.Sleep(2 * time.Second)
		a.db.set(refused)
		w.db.Restore(dump)
		w.must(b.update("x", biz.Fields{Halted: new(true)})) // it takes the number that the lost change had
		a.db.set(healthy)
		time.Sleep(2 * time.Second)
		a.refuses("x", 1, service.ErrHalted)
	})
}

func TestEveryNodeDropsWhatALiftOutdates(t *testing.T) {
	story(t, func(w *world) {
		a, b := w.start("a"), w.start("b")
		a.create("x", fixed(100))
		b.get("x", 1)
		_, err := a.Admin.LiftAtLeast(w.t.Context(), "x", 50, false)
		w.must(err)
		time.Sleep(2 * time.Second)
		is(w, "the next ID", b.get("x", 1), 101)
	})
}

func TestOnlyTheBizWithAnUnknownFeatureIsRefused(t *testing.T) {
	story(t, func(w *world) {
		a := w.start("a")
		a.create("plain", biz.Fields{})
		for code, future := range map[string]dao.Biz{"mode": {Mode: "future"}, "feature": {Mode: dao.ModeSegment, Features: "future"}} {
			_, err := w.db.Change(w.t.Context(), code, func(dao.Biz, bool) (dao.Biz, error) { return future, nil })
			w.must(err)
			a.refuses(code, 1, service.ErrUnsupported)
			is(w, "editing it is refused", errors.Is(a.update(code, biz.Fields{}), service.ErrUnsupported), true)
		}
		a.get("plain", 1)
	})
}

func TestUnknownCodesCostTheDatabaseLittle(t *testing.T) {
	story(t, func(w *world) {
		a := w.start("a")
		a.create("real", biz.Fields{})
		before, end := a.db.calls.Load(), time.Now().Add(2*time.Second)
		var callers sync.WaitGroup
		for i := range 100 {
			callers.Go(func() {
				for j := 0; time.Now().Before(end); j++ {
					if _, err := a.draw(fmt.Sprint("x", i, "-", j), 1); !errors.Is(err, service.ErrUnknownBiz) {
						w.t.Error(err)
					}
				}
			})
		}
		time.Sleep(time.Second)
		a.get("real", 1)
		callers.Wait()
		if calls := a.db.calls.Load() - before; calls > 2*55 {
			w.t.Errorf("%d calls in two seconds", calls)
		}
	})
}

func TestAStaleReadFromAnOldPrimaryHaltsNothing(t *testing.T) {
	unwitnessed(t, func(w *world) {
		a := w.start("a")
		a.create("x", fixed(100))
		oldPrimary := memstore.New()
		oldPrimary.Restore(w.db.Dump())
		a.get("x", 1)
		a.db.staleOnce.Store(oldPrimary)
		a.get("x", 150)
		is(w, "the stale read happened", a.db.staleOnce.Load(), nil)
		is(w, "alarms", len(a.Alarms.Active()), 0)
	})
}

func TestAnUnbrokenRunSkipsWhatIsTooShort(t *testing.T) {
	story(t, func(w *world) {
		a, b := w.start("a"), w.start("b")
		a.needs = biz.Unbroken
		a.create("x", fixed(100))
		a.get("x", 90)
		is(w, "max_id", w.row("x").MaxID, 200)
		b.get("x", 1)
		is(w, "a run over two ranges that meet", a.get("x", 100), 190)
		is(w, "max_id", w.row("x").MaxID, 400)
		is(w, "a run after b's range", a.get("x", 11), 311)
		is(w, "a run longer than all that is held", a.get("x", 1000) > 1300, true)
	})
}
