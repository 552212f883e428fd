package sim

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/snowflake"
	"github.com/idmint/idmint/service/status"
)

// many makes some bizs in the store, and has a node serve each once.
func (n *node) many(count int, fields biz.Fields) (codes []string) {
	for i := range count {
		code := fmt.Sprintf("b%05d", i)
		_, err := n.world.db.Change(context.Background(), code, biz.Edit(biz.Create{Fields: fields}, biz.Inputs{}))
		n.world.must(err)
		n.get(code, 1)
		codes = append(codes, code)
	}
	time.Sleep(3 * time.Second)
	return codes
}

func TestBizsThatComeDueInAnOutageWaitInOneQueue(t *testing.T) {
	for _, outage := range []fault{refused, hung} {
		story(t, func(w *world) {
			a := w.start("a")
			a.create("strict", inMode(dao.ModeStrict))
			a.get("strict", 1)
			codes := a.many(2000, fixed(100))
			a.db.set(outage)
			goroutines, calls := runtime.NumGoroutine(), a.db.calls.Load()
			for _, code := range codes[1:] {
				a.get(code, 10)
			}
			a.get(codes[0], 98)
			time.Sleep(time.Minute)
			is(w, "whether goroutines have piled up", runtime.NumGoroutine() > goroutines+50, false)
			if calls = a.db.calls.Load() - calls; calls > 150 {
				t.Errorf("%d calls in a minute's outage", calls)
			}
			is(w, "the wait of a strict request", a.refuses("strict", 1, service.ErrStoreUnavailable), 0)
			is(w, "the wait for an unknown code", a.refuses("unseen", 1, service.ErrStoreUnavailable), 0)

			w.latency.Store(int64(10 * time.Millisecond)) // so that the queue takes long
			a.db.set(healthy)
			time.Sleep(time.Second)
			a.get("strict", 1)
			a.get(codes[1999], 200)
			time.Sleep(time.Minute)
			for _, code := range codes {
				is(w, "whether "+code+" is refilled", a.holds(code) > 90, true)
			}
			is(w, "the alarms", len(a.Alarms.Active()), 0)
		})
	}
}

func TestAQueueStopsWaitingForAStoreThatKeepsFailing(t *testing.T) {
	for _, outage := range []fault{refused, hung} {
		story(t, func(w *world) {
			a := w.start("a")
			a.create("x", inMode(dao.ModeRedis))
			a.get("x", 1)
			a.redis.set(outage)
			for range 2 {
				a.refuses("x", 1, service.ErrStoreUnavailable)
			}
			is(w, "the wait", a.refuses("x", 1, service.ErrStoreUnavailable), 50*time.Millisecond)
			a.redis.set(healthy)
			time.Sleep(service.StoreTimeout)
			a.get("x", 1)
		})
	}
}

func TestColdNodesFarFromTheDatabaseAllServe(t *testing.T) {
	for _, witness := range []bool{false, true} {
		story(t, func(w *world) {
			w.wanted.Witness = witness
			w.start("admin").create("x", biz.Fields{})
			var nodes []*node
			for i := range 30 {
				nodes = append(nodes, w.start(fmt.Sprint(i)))
				nodes[i].db.distance.Store(int64(100 * time.Millisecond))
			}
			var callers sync.WaitGroup
			for _, n := range nodes {
				callers.Go(func() {
					for i := range 200 {
						if _, err := n.draw("x", 20); err != nil {
							t.Errorf("with the witness %t, request %d: %v", witness, i, err)
							return
						}
					}
				})
			}
			callers.Wait()
			for _, n := range nodes { // and none gives back what an increment took
				n.stop()
			}
			w.start("next").get("x", 1)
		})
	}
}

func TestARequestThatCannotFitReservesNothing(t *testing.T) {
	for name, fields := range map[string]biz.Fields{
		"segment": {Ceiling: new(int64(9999))}, "pattern": {Pattern: new("{yyyy}{seq:4}")},
		"strict": {Ceiling: new(int64(9999)), Mode: new(dao.ModeStrict)}, "redis": {Ceiling: new(int64(9999)), Mode: new(dao.ModeRedis)},
	} {
		t.Run(name, func(t *testing.T) {
			story(t, func(w *world) {
				a, b := w.start("a"), w.start("b")
				a.create("x", fields)
				a.refuses("x", 10_000, service.ErrExhausted)
				b.get("x", 1)
				is(w, "the first count", w.counts["x"], 1)

				var large sync.WaitGroup
				large.Go(func() { _, _ = a.draw("x", 10_000) })
				a.get("x", 1)
				large.Wait()
				a.refuses("x", 10_000, service.ErrExhausted)
				a.get("x", 3000) // straight after a refusal
			})
		})
	}
}

func TestLargeSnowflakeBatchesWasteNothingAndSpareSingleIDs(t *testing.T) {
	for _, count := range []int64{5000, 100_000, 200_000} {
		story(t, func(w *world) {
			w.wanted.Layout, _ = snowflake.Preset("js53")
			w.worker.Workers.Last = 31
			time.Sleep(year) // past its epoch
			a := w.start("a")
			start := time.Now()
			end := start.Add(20 * time.Second)
			var delivered atomic.Int64
			var callers sync.WaitGroup
			for range 8 {
				callers.Go(func() {
					for ; time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
						if batch := new(service.Batch); a.Keeper.Draw(w.t.Context(), count, 0, batch) == nil {
							ids, _ := batch.Size()
							delivered.Add(ids)
						}
					}
				})
			}
			for ; time.Now().Before(end); time.Sleep(time.Millisecond) {
				began := time.Now()
				for range 10 {
					w.must(a.Keeper.Draw(w.t.Context(), 1, 0, new(service.Batch)))
				}
				delivered.Add(10)
				is(w, "the wait for single IDs", time.Since(began), 0)
			}
			callers.Wait()
			share := float64(delivered.Load()) / ((time.Since(start) + w.worker.MaxLead).Seconds() * 128_000)
			t.Logf("batches of %d: %.2f of the layout's limit", count, share)
			is(w, "whether that is close to the limit", share > 0.9, true)
		})
	}
}

func TestOneChangeAmongManyBizsReadsAFewRows(t *testing.T) {
	story(t, func(w *world) {
		a, b := w.start("a"), w.start("b")
		b.many(300, biz.Fields{})
		before := b.db.rows.Load()
		a.create("new", biz.Fields{Preload: new(true)})
		w.must(a.update("b00007", biz.Fields{Halted: new(true)}))
		time.Sleep(3 * time.Second)
		if rows := b.db.rows.Load() - before; rows > 15 {
			t.Errorf("%d rows were read", rows)
		}
		is(w, "what the peer holds of the new biz", b.holds("new"), 1000)
		b.refuses("b00007", 1, service.ErrHalted)
	})
}

func TestHealingReadsEachCounterAFewTimesHoweverManyThereAre(t *testing.T) {
	readsOfEach := func(counters int) (reads float64) {
		later(t, func(w *world) {
			a := w.start("a")
			codes := a.many(counters, fixed(10))
			time.Sleep(time.Minute)
			dump := w.db.Clone()
			for _, code := range codes {
				a.get(code, 30)
			}
			time.Sleep(time.Minute)
			a.db.distance.Store(int64(2 * time.Millisecond))
			before := a.db.rows.Load()
			w.db.Become(dump)
			for i := range 100 { // each of these finds another counter behind
				a.get(codes[counters-1-i], 30)
				time.Sleep(1300 * time.Millisecond)
			}
			time.Sleep(3 * time.Minute)
			is(w, "the alarm", a.alarmed(alarm.Rewound), false)
			is(w, "whether the last is healed", w.row(codes[counters-1]).MaxID, w.top(codes[counters-1]))
			reads = float64(a.db.rows.Load()-before) / float64(counters)
		})
		return reads
	}
	if few, many := readsOfEach(1000), readsOfEach(8000); many > 1.2*few {
		t.Errorf("each of 1,000 counters was read %.1f times, and each of 8,000 %.1f times", few, many)
	}
}

func TestASurveyHasTheWorstOfAnyNumberOfBizs(t *testing.T) {
	story(t, func(w *world) {
		a := w.start("a")
		codes := a.many(1000, fixed(100))
		w.must(a.update(codes[700], biz.Fields{Ceiling: new(int64(110))}))
		a.db.set(refused)
		a.get(codes[900], 98)
		time.Sleep(2 * time.Second)
		survey := a.Status.Survey()
		is(w, "the bizs", survey.Bizs, 1000)
		is(w, "the sums of the others", survey.Others, status.Sums{Bizs: 800, Issued: 898, Left: 800*100 - 898})
		is(w, "whether the list is bounded", len(survey.Usages) <= 500, true)
		listed := map[string]bool{}
		for _, u := range survey.Usages {
			listed[u.Code] = true
		}
		is(w, "whether it has the driest and the fullest", listed[codes[900]] && listed[codes[700]], true)
		is(w, "the alarm", a.alarmed(alarm.NearCeiling), true)
	})
}
