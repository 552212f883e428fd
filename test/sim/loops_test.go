package sim

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/biz"
)

func TestAHintThatIsNotUsedFades(t *testing.T) {
	story(t, func(w *world) {
		w.warm = 1000
		busy := w.start("busy")
		busy.create("x", biz.Fields{})
		for range 100 {
			busy.get("x", 500)
			time.Sleep(time.Second)
		}
		busy.kill()
		before := w.row("x")
		for range 30 {
			w.start("crashing").kill()
		}
		taken := w.row("x").MaxID - before.MaxID
		is(w, fmt.Sprint("whether ", taken, " is from one to four hints of ", before.HintSize), taken >= before.HintSize && taken <= 4*before.HintSize+30*before.Step, true)
	})
}

func TestACrashLoopLeavesWorkerIDsForOthers(t *testing.T) {
	for _, life := range []time.Duration{0, time.Second, 10 * time.Second, time.Minute} {
		story(t, func(w *world) {
			w.worker.Workers.Last = 31
			healthy := w.start("healthy")
			for range 100 {
				crashing := w.start("crashing")
				time.Sleep(life)
				crashing.kill()
				time.Sleep(200 * time.Millisecond)
			}
			healthy.kill()
			healthy = w.start("healthy")
			healthy.flake()
			time.Sleep(2 * time.Minute)
			healthy.etcd.set(refused)
			time.Sleep(9 * time.Minute)
			healthy.flake() // it has earned the horizon
		})
	}
}

func TestBizsShareTheDatabaseFairly(t *testing.T) {
	story(t, func(w *world) {
		a := w.start("a")
		a.create("shop", biz.Fields{Series: new(true)})
		a.create("x", inMode(dao.ModeStrict))
		a.db.distance.Store(int64(10 * time.Millisecond))
		var flood sync.WaitGroup
		defer flood.Wait()
		for caller := range 1000 {
			flood.Go(func() {
				for i := range 3 {
					_, _ = a.draw(fmt.Sprint("shop:", caller, "-", i), 1)
				}
			})
		}
		for range 20 {
			time.Sleep(100 * time.Millisecond)
			began := time.Now()
			a.get("x", 1)
			is(w, "whether it waited for more than a turn", time.Since(began) > 150*time.Millisecond, false)
		}
	})
}

func TestNewSeriesShareTheirTransactions(t *testing.T) {
	story(t, func(w *world) {
		a := w.start("a")
		a.create("shop", biz.Fields{Series: new(true), MaxSeries: new(int64(150))})
		a.db.births.Store(0)
		var callers sync.WaitGroup
		for caller := range 200 {
			callers.Go(func() { _, _ = a.draw(fmt.Sprint("shop:", caller), 1) })
		}
		callers.Wait()
		is(w, "the series", w.row("shop").SeriesCount, 150)
		is(w, fmt.Sprint("whether ", a.db.births.Load(), " transactions are few"), a.db.births.Load() <= 30, true)
	})
}
