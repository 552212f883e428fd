package sim

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/biz"
)

// alone is a story of a database with no etcd, and two nodes.
func alone(t *testing.T, test func(w *world, a, b *node)) {
	later(t, func(w *world) {
		w.use(w.newSite(false, false, 0))
		test(w, w.start("a"), w.start("b"))
	})
}

const (
	called = 4 * time.Second  // by then a call that everyone answers has closed
	waited = 35 * time.Second // and by then, one with an absent node
)

func TestNodesHealEveryKindOfCounterExactly(t *testing.T) {
	daily := "{yyyyMMdd}{seq:6}"
	kinds := map[string]biz.Fields{
		"plain": fixed(100), "strict": inMode(dao.ModeStrict), "redis": inMode(dao.ModeRedis), "opaque": {OpaqueDigits: new(6)},
		"pattern": {Pattern: &daily}, "strict pattern": {Pattern: &daily, Mode: new(dao.ModeStrict)}, "series": {Series: new(true)},
	}
	losses := map[string]func(db, earlier *memstore.Store){
		"failover": (*memstore.Store).FailOver, "dump": (*memstore.Store).Become, "no mark": (*memstore.Store).Reload, "files put back": (*memstore.Store).Crash,
	}
	for kind, fields := range kinds {
		for loss, lose := range losses {
			t.Run(kind+"/"+loss, func(t *testing.T) {
				alone(t, func(w *world, a, b *node) {
					code := map[bool]string{true: "x:new", false: "x"}[kind == "series"]
					w.unordered["x"] = true
					a.create("x", fields)
					if loss == "failover" { // or else the counter has no row in it
						a.get(code, 1)
					}
					earlier := w.db.Clone()
					a.get(code, 3000)
					time.Sleep(time.Second)
					before := counters(w.db)
					lose(w.db, earlier)
					time.Sleep(called)
					is(w, "the counters", counters(w.db), before)
					is(w, "the alarms", a.alarmed(alarm.Rewound) || a.alarmed(alarm.Estimated) || a.alarmed(alarm.BizLost), false)
					b.get(code, 5000)
					a.get(code, 5000)
				})
			})
		}
	}
}

func counters(db *memstore.Store) (text string) {
	_ = service.EachBiz(context.Background(), db, func(row dao.Biz) error {
		text += fmt.Sprintln(row.Code, row.MaxID)
		return nil
	})
	_ = service.EachPeriod(context.Background(), db, func(c dao.Counter) error {
		text += fmt.Sprintln(c.Code, c.Period, c.MaxID)
		return nil
	})
	return text
}

func TestNobodyReservesUntilEveryoneHasAnswered(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		a.create("x", inMode(dao.ModeStrict))
		a.create("held", fixed(1000))
		b.get("held", 1)
		replica := w.db.Clone()
		a.get("x", 50)
		a.db.set(hung)
		w.db.FailOver(replica)
		for range 5 {
			_, _ = b.draw("x", 1)
			b.get("held", 1)
		}
		a.db.set(healthy)
		time.Sleep(2 * called)
		is(w, "the next ID", b.get("x", 1), 51)
	})
}

func TestANodeAnswersOnlyOnceItHasRaised(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		a.create("x", inMode(dao.ModeStrict))
		replica := w.db.Clone()
		a.get("x", 50)
		a.db.beforeWrite.Store(new(func() { time.Sleep(2900 * time.Millisecond) }))
		w.db.FailOver(replica)
		for range 3 {
			_, _ = b.draw("x", 1)
		}
		time.Sleep(called)
		b.get("x", 1)
	})
}

// The node sees the old life just before its write, which lands in the new one.
func TestAWriteThatLandsInTheNextLifeDoesNotCount(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		a.create("x", inMode(dao.ModeStrict))
		b.get("x", 1)
		replica := w.db.Clone()
		a.get("x", 1)
		b.db.beforeWrite.Store(new(func() { w.db.FailOver(replica) }))
		_, _ = b.draw("x", 1)
		time.Sleep(called)
		is(w, "the next ID is above the lost one", b.get("x", 1) > 2, true)
	})
}

// The reply to a write in the old life is on its way while the node answers the call.
func TestAWriteThatAnAnswerLacksDoesNotCount(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		a.create("x", fixed(10))
		replica := w.db.Clone()
		a.db.afterWrites.Store(new(func() {
			w.db.FailOver(replica)
			time.Sleep(2900 * time.Millisecond)
		}))
		_, _ = a.draw("x", 1)
		b.get("x", 10)
		a.get("x", 10)
	})
}

// The tables go back once more while the first call waits for b.
func TestAnAnswerIsForOneLife(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		a.create("x", inMode(dao.ModeStrict))
		replica := w.db.Clone()
		a.get("x", 50)
		b.db.set(refused)
		w.db.FailOver(replica)
		time.Sleep(called)
		a.db.set(refused)
		w.db.Restore(withRollOf(w.db, replica))
		b.db.set(healthy)
		time.Sleep(2 * called)
		_, _ = b.draw("x", 1)
		a.db.set(healthy)
		time.Sleep(called)
		is(w, "the next ID", b.get("x", 1), 51)
	})
}

// withRollOf is a backup whose counters are older than its roll.
func withRollOf(latest, counters *memstore.Store) memstore.Dump {
	torn := counters.Clone()
	seen, _ := torn.Roll(context.Background())
	now, _ := latest.Roll(context.Background())
	_ = torn.SwapRoll(context.Background(), seen, now.Roll)
	return torn.Dump()
}

func TestARestartOfTheDatabaseCostsNothing(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		a.create("x", inMode(dao.ModeStrict))
		a.get("x", 1)
		time.Sleep(time.Second)
		w.db.Restart()
		_, _ = a.draw("x", 1)
		time.Sleep(called)
		a.get("x", 1)
		is(w, "the IDs, with no gap", int64(len(w.issued["x"])), w.row("x").MaxID)

		a.kill()
		b.kill()
		w.db.Restart()
		next := w.row("x").MaxID + 1
		c := w.start("c")
		is(w, "the next ID, once the nodes have died with it", c.get("x", 1), next)
		c.flake()
		is(w, "the alarms", len(c.Alarms.Active()), 0)
	})
}

func TestACrashThatMayHaveLostCommitsIsNoRestart(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		w.db.SetDurable(false)
		a.create("x", inMode(dao.ModeStrict))
		time.Sleep(2 * time.Second)
		flushed := w.db.Clone()
		a.get("x", 25)
		a.kill()
		b.kill()
		w.db.SetDurable(true) // the old life is the one that counts
		w.db.Crash(flushed)
		c := w.start("c")
		_, _ = c.draw("x", 1)
		time.Sleep(waited)
		c.get("x", 25)
		is(w, "the alarm", c.alarmed(alarm.Estimated), true)
	})
}

func TestWhatAnAbsentNodeMayHaveReservedIsEstimated(t *testing.T) {
	for _, end := range []string{"late answer", "nothing lost", "lift"} {
		t.Run(end, func(t *testing.T) {
			alone(t, func(w *world, a, b *node) {
				for _, code := range []string{"narrow", "halted"} {
					a.create(code, narrow())
				}
				a.create("wide", fixed(10))
				a.create("short", biz.Fields{Pattern: new("{seq:4}")})
				a.create("shops", biz.Fields{Series: new(true)})
				w.must(a.update("halted", biz.Fields{Halted: new(true)}))
				replica := w.db.Clone()
				if end != "nothing lost" {
					b.get("narrow", 50)
					b.get("wide", 50)
					b.get("shops:1", 50)
				}
				b.setLinks(refused)
				w.db.FailOver(replica)
				time.Sleep(waited)
				is(w, "the wide biz is lifted", a.get("wide", 1) > 1_000_000, true)
				a.refuses("narrow", 1, service.ErrHalted)
				a.refuses("short", 1, service.ErrHalted)
				a.refuses("shops:1", 1, service.ErrHalted)
				is(w, "the alarm", a.alarmed(alarm.Estimated), true)

				switch end {
				case "late answer":
					b.setLinks(healthy)
				case "nothing lost":
					w.must(w.host("operator").nothingLost("database"))
				default:
					for _, code := range []string{"narrow", "shops"} {
						_, err := a.Admin.LiftAtLeast(w.t.Context(), code, 5000, false)
						w.must(err)
					}
					time.Sleep(time.Hour)
				}
				time.Sleep(called)
				a.get("narrow", 50)
				a.get("shops:1", 50)
				a.refuses("halted", 1, service.ErrHalted)
				is(w, "the alarm afterwards", a.alarmed(alarm.Estimated), false)
			})
		})
	}
}

// The replica never heard of c.
func TestANodeThatCameAndWentIsNotForgotten(t *testing.T) {
	andIsStruck := func(c *node) {
		c.kill()
		time.Sleep(waited)
	}
	for _, end := range []func(*node){(*node).stop, (*node).kill, andIsStruck} {
		alone(t, func(w *world, a, _ *node) {
			a.create("x", inMode(dao.ModeStrict))
			replica := w.db.Clone()
			c := w.start("c")
			c.get("x", 50)
			end(c)
			w.db.FailOver(replica)
			time.Sleep(waited)
			a.get("x", 50)
			is(w, "the alarm", a.alarmed(alarm.Estimated), true)
		})
	}
}

func TestANewNodeReservesOnlyOnceOthersHaveSeenIt(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		b.stop()
		a.create("x", inMode(dao.ModeStrict))
		replica := w.db.Clone()
		a.db.distance.Store(int64(200 * time.Millisecond))
		c := w.launch("c")
		c.get("x", 50)
		c.kill()
		w.db.FailOver(replica)
		a.db.distance.Store(0)
		time.Sleep(waited)
		a.get("x", 50)
	})
}

func TestACleanStopThatTheDatabaseKeptNeedsNoEstimate(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		a.create("x", inMode(dao.ModeStrict))
		b.get("x", 50)
		b.stop()
		w.db.FailOver(w.db.Clone())
		time.Sleep(called)
		is(w, "the next ID", a.get("x", 1), 51)
	})
}

func TestANodeThatIsStoppingAnswersFirst(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		a.create("x", inMode(dao.ModeStrict))
		replica := w.db.Clone()
		b.get("x", 50)
		w.db.FailOver(replica)
		b.stop()
		time.Sleep(called)
		is(w, "the next ID", a.get("x", 1), 51)
	})
}

func TestALostClaimKeepsItsWorkerID(t *testing.T) {
	for _, answers := range []bool{true, false} {
		alone(t, func(w *world, _, _ *node) {
			replica := w.db.Clone()
			c := w.start("c")
			worker := c.flake().Worker
			if !answers {
				c.setLinks(refused)
			}
			w.db.FailOver(replica)
			d := w.launch("d")
			time.Sleep(waited + called)
			is(w, "the worker ID is shared", d.flake().Worker == worker, false)
			is(w, "the first node's worker ID", c.flake().Worker, worker)
		})
	}
}

func TestALiftOutlivesTheDatabaseAndTheNodeThatMadeIt(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		a.create("made", fixed(10))
		a.create("seen", fixed(10))
		b.get("seen", 1)
		replica := w.db.Clone()
		w.must(b.update("made", biz.Fields{MaxID: new(int64(1e9))}))
		w.must(a.update("seen", biz.Fields{MaxID: new(int64(1e9))}))
		time.Sleep(2 * time.Second)
		a.kill()
		w.db.FailOver(replica)
		time.Sleep(waited)
		is(w, "both are above the lift", min(b.get("made", 1), b.get("seen", 1)) > 1e9, true)
	})
}

func TestABizThatTheDumpLacksResumesAboveItsOldIDs(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		dump := w.db.Clone()
		a.create("x", fixed(10))
		a.get("x", 50)
		w.db.Become(dump)
		time.Sleep(called + time.Second)
		is(w, "the alarm", a.alarmed(alarm.BizLost), true)
		b.create("x", fixed(10))
		b.get("x", 50)
		time.Sleep(2 * time.Second)
		is(w, "the alarm afterwards", a.alarmed(alarm.BizLost), false)
	})
}

func TestANodeThatHasForgottenASeriesIsAbsentForItsBiz(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		a.create("x", biz.Fields{Series: new(true)})
		a.create("other", inMode(dao.ModeStrict))
		replica := w.db.Clone()
		a.get("other", 5)
		for name := range 10 * keptSeries {
			a.get(fmt.Sprint("x:", name), 1)
		}
		w.db.FailOver(replica)
		time.Sleep(called)
		b.refuses("x:0", 1, service.ErrHalted)
		is(w, "another biz", b.get("other", 1), 6)
	})
}

func TestALostBizWithSeriesIsEstimatedToo(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		backup := w.db.Dump()
		shops := biz.Fields{Series: new(true), Mode: new(dao.ModeStrict)}
		a.create("shop", shops)
		a.get("shop:a", 1)
		b.get("shop:b", 1)
		b.stop()
		w.db.Restore(backup)
		time.Sleep(waited)
		a.create("shop", shops)
		time.Sleep(called)
		a.refuses("shop:b", 1, service.ErrHalted)
	})
}

// Only the table of counters is restored, so the roll shows no sign of the node that has left.
func TestCountersThatAreOlderThanTheRoll(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		a.create("x", inMode(dao.ModeStrict))
		a.create("y", inMode(dao.ModeStrict))
		backup := w.db.Clone()
		a.get("x", 5)
		b.get("y", 5)
		b.stop()
		w.db.Restore(withRollOf(w.db, backup))
		time.Sleep(called)
		a.get("y", 5)
	})
}

func TestAStripeStallsOnlyItself(t *testing.T) {
	later(t, func(w *world) {
		w.use(w.newSite(false, false, 1))
		a, b := w.start("a"), w.start("b")
		a.create("x", fixed(5))
		replica := w.stripes[0].Clone()
		for range 20 {
			b.get("x", 5)
		}
		b.kill()
		w.stripes[0].FailOver(replica)
		for range 100 {
			a.get("x", 5)
			time.Sleep(waited / 50)
		}
		is(w, "the alarm", a.alarmed(alarm.Estimated), true)
		is(w, "the stripe is back", a.Roll.Settled(), true)
	})
}

func TestWithNoSurvivorADatabaseIsUnverifiedUntilOneCommand(t *testing.T) {
	cures := map[string]func(w *world){
		"recover":      func(w *world) { w.recover("database") },
		"nothing lost": func(w *world) { w.must(w.host("operator").nothingLost("database")) },
	}
	for name, cure := range cures {
		t.Run(name, func(t *testing.T) {
			alone(t, func(w *world, a, b *node) {
				a.create("x", fixed(10))
				dump := w.db.Clone()
				a.get("x", 50)
				a.stop()
				b.stop()
				if name == "nothing lost" {
					dump = w.db.Clone()
				}
				w.db.Become(dump)
				w.db.Restart() // which must not hide it
				c := w.start("c")
				time.Sleep(time.Hour)
				c.refuses("x", 1, service.ErrUnverified)
				c.refuses(flakes, 1, service.ErrUnverified)
				is(w, "the alarms", len(c.Alarms.Active()), 1)
				is(w, "the alarm", c.alarmed(alarm.Unverified), true)
				adoption := w.host("operator").adoption()
				is(w, "adopt refuses", errors.Is(adoption.Run(w.t.Context()), service.ErrUnverified), true)

				cure(w)
				time.Sleep(called)
				c.get("x", 50)
				time.Sleep(w.worker.Horizon + time.Minute)
				c.flake()
				is(w, "the alarm afterwards", c.alarmed(alarm.Unverified), false)
			})
		})
	}
}

func TestAnOperatorsWordDoesNotOverruleAProof(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		a.create("x", fixed(10))
		replica := w.db.Clone()
		a.get("x", 50)
		b.kill()
		w.db.FailOver(replica)
		time.Sleep(called)
		w.says(w.host("operator").nothingLost("database"), "lost writes")
		time.Sleep(waited)
		w.says(w.host("operator").nothingLost("database"), "lost writes")
	})
}

func TestANodeThatStartsInAFailoverWaitsForOneThatLived(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		a.create("x", inMode(dao.ModeStrict))
		b.stop()
		replica := w.db.Clone()
		a.get("x", 50)
		a.db.set(refused)
		w.db.FailOver(replica)
		c := w.start("c")
		c.refuses("x", 1, service.ErrUnverified)
		a.db.set(healthy)
		time.Sleep(2 * called)
		is(w, "the next ID", c.get("x", 1), 51)
	})
}

func TestACrashLoopDoesNotFillTheRoll(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		a.create("x", fixed(10))
		a.stop()
		b.stop()
		w.wanted.Snowflake = false
		for range 300 {
			n := w.launch("crashing")
			time.Sleep(50 * time.Millisecond)
			n.kill()
		}
		c := w.launch("c")
		time.Sleep(called)
		is(w, "the members", len(w.roll().Members), 250)
		c.get("x", 1)
		time.Sleep(waited)
		is(w, "the members later", len(w.roll().Members), 1)
	})
}

func narrow() biz.Fields { return biz.Fields{Ceiling: new(int64(999_999))} }

func TestALateAnswerTellsOfNodesThatOnlyItSaw(t *testing.T) {
	for _, end := range []func(*node){(*node).stop, (*node).kill} {
		alone(t, func(w *world, a, b *node) {
			a.create("x", narrow())
			replica := w.db.Clone()
			a.setLinks(refused)
			c := w.start("c")
			c.get("x", 50)
			end(c)
			time.Sleep(2 * time.Second)
			b.setLinks(refused)
			w.db.FailOver(replica)
			a.setLinks(healthy)
			time.Sleep(waited)
			b.setLinks(healthy)
			time.Sleep(2 * called)
			a.refuses("x", 50, service.ErrHalted)
		})
	}
}

func TestNoCallWaitsForAProcessThatNeverServed(t *testing.T) {
	alone(t, func(w *world, a, _ *node) {
		a.create("x", inMode(dao.ModeStrict))
		a.get("x", 1)
		w.db.FailOver(w.db.Clone())
		time.Sleep(1200 * time.Millisecond)
		crashing := w.launch("crashing")
		time.Sleep(500 * time.Millisecond)
		crashing.kill()
		time.Sleep(called)
		is(w, "the next ID", a.get("x", 1), 2)
	})
}

func TestAStopDuringACallIsCleanToo(t *testing.T) {
	for after := 100 * time.Millisecond; after < called; after += 300 * time.Millisecond {
		for _, pause := range []time.Duration{0, called} {
			alone(t, func(w *world, a, b *node) {
				a.create("x", narrow())
				w.db.Rebuild()
				time.Sleep(after)
				b.stop()
				time.Sleep(pause)
				w.db.Rebuild()
				time.Sleep(called)
				is(w, "the first ID", a.get("x", 1), 1)
			})
		}
	}
}

func TestNothingLostEndsTheHaltsOfEarlierGuessesToo(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		a.create("x", narrow())
		for _, lost := range []*node{b, w.start("c")} {
			lost.kill()
			w.db.FailOver(w.db.Clone())
			time.Sleep(waited)
		}
		a.refuses("x", 1, service.ErrHalted)
		w.must(w.host("operator").nothingLost("database"))
		time.Sleep(called)
		a.get("x", 1)
	})
}
