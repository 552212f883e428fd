package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/deployment"
	"github.com/idmint/idmint/service/witness"
)

// unwitnessed is a story of a deployment with segment.witness: false.
func unwitnessed(t *testing.T, test func(w *world)) {
	later(t, func(w *world) {
		w.wanted.Witness = false
		test(w)
	})
}

// eachWitness is a story with etcd, and then on the embedded store.
func eachWitness(t *testing.T, test func(w *world)) {
	later(t, test)
	later(t, func(w *world) {
		w.use(w.embeddedSite())
		test(w)
	})
}

func (w *world) witnessStore() *memstore.Store { return cmp.Or(w.file, w.etcd) }

func (w *world) top(code string) int64 {
	known, err := witness.New(w.witnessStore()).Read(context.Background(), dao.Key{Code: code}, "")
	w.must(err)
	return known.MaxID
}

func (w *world) keys(prefix string) int {
	entries, _ := w.witnessStore().Scan(context.Background(), prefix, "", 1e6)
	return len(entries)
}

var strict = biz.Fields{Mode: new(dao.ModeStrict)}

func TestWithTheWitnessARestoreNeedsNoOperator(t *testing.T) {
	eachWitness(t, func(w *world) {
		a := w.start("a")
		empty := w.db.Clone()
		a.create("x", fixed(100))
		dump := w.db.Clone()
		a.get("x", 1)
		a.kill()

		w.db.Become(dump)
		b := w.start("b")
		is(w, "the first ID after the restore", b.get("x", 1), 101)
		is(w, "the alarm", b.alarmed(alarm.Rewound), true)
		b.kill()

		w.db.Become(empty)
		c := w.start("c")
		c.create("x", fixed(100))
		is(w, "the first ID of a biz that the dump lacked", c.get("x", 1), 201)
		cmp.Or(c.file, c.etcd).set(refused)
		c.refuses("x", 100, service.ErrStoreUnavailable)
		c.get("x", 99)
		is(w, "serving, with no witness and no IDs", c.SegmentHealth().Serving, false)
	})
}

func TestAnOutageOfTheWitnessLosesOneRangeAtMost(t *testing.T) {
	for _, outage := range []fault{refused, hung, replyLost} {
		later(t, func(w *world) {
			nodes := []*node{w.start("a"), w.start("b"), w.start("c")}
			nodes[0].create("strict", strict)
			nodes[0].create("x", fixed(100))
			for _, n := range nodes {
				n.get("strict", 1)
				n.etcd.writes.Store(int64(outage)) // as when it is full, it still answers reads
			}
			for range 10 {
				for _, n := range nodes {
					n.refuses("strict", 1, service.ErrStoreUnavailable)
					n.refuses("x", 1, service.ErrStoreUnavailable)
				}
			}
			is(w, "strict numbers lost, of one for each node", w.row("strict").MaxID <= 3+3, true)
			is(w, "numbers lost, of a range for each node", w.row("x").MaxID <= 300, true)
			for _, n := range nodes {
				n.etcd.set(healthy)
			}
			time.Sleep(10 * time.Second)
			for _, n := range nodes {
				n.get("strict", 1)
				n.get("x", 1)
			}
		})
	}
}

func TestStrictModeSkipsNoNumber(t *testing.T) {
	later(t, func(w *world) {
		w.latency.Store(int64(5 * time.Millisecond))
		w.start("admin").create("x", strict)
		var callers sync.WaitGroup
		for i := range 3 {
			n := w.start(fmt.Sprint(i))
			for range 4 {
				callers.Go(func() {
					for range 100 {
						if _, err := n.draw("x", 1); err != nil {
							w.t.Error(err)
						}
					}
				})
			}
		}
		w.start("late") // whose first pass must not overtake a range
		callers.Wait()
		is(w, "max_id", w.row("x").MaxID, 1200)
	})
}

func TestACleanRestartLeavesNoGapAndRaisesNoAlarm(t *testing.T) {
	eachWitness(t, func(w *world) {
		w.define("x", fixed(100))
		for i := range int64(5) {
			a := w.start("a")
			is(w, "the next ID", a.get("x", 30), 30*(i+1))
			time.Sleep(2 * time.Second)
			is(w, "alarms", len(a.Alarms.Active()), 0)
			a.stop()
		}
	})
}

func TestAGiveBackLowersNoOtherNodesTop(t *testing.T) {
	later(t, func(w *world) {
		a, b := w.start("a"), w.start("b")
		a.create("x", fixed(100))
		a.get("x", 1)
		dump := w.db.Dump()
		b.get("x", 1)
		b.kill()
		a.db.set(refused)
		time.Sleep(2 * time.Second)
		w.db.Restore(dump) // so the row is as a left it
		a.stop()
		is(w, "the top", w.top("x"), 200)
	})
}

func TestALiftOutlivesTheDatabase(t *testing.T) {
	series := biz.Fields{Series: new(true)}
	atLeast := func(n *node, code string) error {
		_, err := n.Admin.LiftAtLeast(context.Background(), code, 5000, false)
		return err
	}
	for name, c := range map[string]struct {
		fields biz.Fields
		drawn  string
		lift   func(n *node, code string) error
	}{
		"a lift":          {fixed(100), "x", atLeast},
		"within a range":  {fixed(100_000), "x", atLeast},
		"of a strict biz": {strict, "x", atLeast},
		"in redis mode":   {biz.Fields{Mode: new(dao.ModeRedis)}, "x", atLeast},
		"of a pattern":    {daily, "x", atLeast},
		"of all series":   {series, "x:new", atLeast},
		"of one series":   {series, "x:old", func(n *node, _ string) error { return atLeast(n, "x:old") }},
		"a higher max_id": {fixed(100), "x", func(n *node, code string) error { return n.update(code, biz.Fields{MaxID: new(int64(5000))}) }},
		"an import or seed": {fixed(100), "x", func(n *node, code string) error {
			return n.importRows(biz.Row{Code: code, Fields: biz.Fields{MaxID: new(int64(5000))}})
		}},
		"an imported period": {daily, "x", func(n *node, code string) error {
			return n.importRows(biz.Row{Code: code}, biz.Row{Code: code, Period: time.Now().UTC().Format("060102"), Fields: biz.Fields{MaxID: new(int64(5000))}})
		}},
	} {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", restart ", restart), func(t *testing.T) {
				eachWitness(t, func(w *world) {
					w.define("x", c.fields)
					a := w.start("a")
					a.get(strings.Replace(c.drawn, "new", "old", 1), 1)
					dump := w.db.Dump()
					w.must(c.lift(a, "x"))
					if restart {
						a.kill()
					}
					time.Sleep(50 * time.Millisecond)
					w.db.Restore(dump)
					if restart {
						a = w.launch("a")
					} else {
						time.Sleep(2500 * time.Millisecond) // one poll to notice, and one to obey
					}
					if id := a.get(c.drawn, 1) % 1e6; id <= 5000 {
						w.t.Errorf("the next ID is %d", id)
					}
				})
			})
		}
	}
}

func TestANodeThatMissedALostLiftDropsItsRange(t *testing.T) {
	later(t, func(w *world) {
		a, b := w.start("a"), w.start("b")
		a.create("x", fixed(1000))
		b.get("x", 1)
		dump := w.db.Dump()
		b.paused.Store(time.Now().Add(time.Second).UnixNano())
		_, err := a.Admin.LiftAtLeast(w.t.Context(), "x", 500, false)
		w.must(err)
		time.Sleep(50 * time.Millisecond)
		w.db.Restore(dump)
		time.Sleep(4 * time.Second)
		is(w, "the next ID", b.get("x", 1), 1001)
	})
}

func TestALiftThatTheWitnessMissedIsNotAcknowledged(t *testing.T) {
	later(t, func(w *world) {
		dump, a := w.define("x", fixed(10)), w.start("a")
		a.etcd.set(refused)
		w.must(a.update("x", biz.Fields{Description: new("this needs no witness")}))
		w.says(a.update("x", biz.Fields{MaxID: new(int64(5000))}), "a restore could still undo it")
		a.etcd.set(healthy)
		time.Sleep(20 * time.Second)
		a.kill()
		w.db.Become(dump)
		is(w, "the next ID", w.start("a").get("x", 1), 5001)
	})
}

func TestAnEndedFloorStaysEnded(t *testing.T) {
	eachWitness(t, func(w *world) {
		w.define("x", biz.Fields{Series: new(true)})
		a := w.start("a")
		a.get("x:old", 1)
		dump := w.db.Dump()
		_, err := a.Admin.LiftAtLeast(w.t.Context(), "x", 5000, false)
		w.must(err)
		_, err = a.Admin.EndFloor(w.t.Context(), "x", false)
		w.must(err)
		a.kill()
		w.db.Restore(dump)
		a = w.start("a")
		is(w, "an old name", a.get("x:old", 1), 5001)
		is(w, "a new name", a.get("x:new", 1), 1)
	})
}

func TestALostBizRaisesAnAlarmThatNamesIt(t *testing.T) {
	eachWitness(t, func(w *world) {
		dump := w.define("shop", biz.Fields{Series: new(true)})
		w.define("seeded", biz.Fields{MaxID: new(int64(5000))})
		w.define("unused", biz.Fields{})
		w.serve("shop:a")
		w.db.Become(dump)
		a := w.start("a")
		lost := func() (codes []string) {
			time.Sleep(5 * time.Second)
			for _, on := range a.Alarms.Active() {
				codes = append(codes, fmt.Sprint(on.Kind, " ", on.Biz))
			}
			return codes
		}
		is(w, "the alarms", fmt.Sprint(lost()), "[biz_lost seeded biz_lost unused]")
		a.create("seeded", biz.Fields{})
		is(w, "its first ID", a.get("seeded", 1), 5001)
		w.must(a.Admin.Delete(w.t.Context(), "unused"))
		is(w, "the alarms afterwards", fmt.Sprint(lost()), "[]")
	})
}

func TestTheWitnessDoesNotStayBehindTheDatabase(t *testing.T) {
	later(t, func(w *world) {
		w.define("daily", daily)
		dump, snapshot := w.define("x", fixed(10)), w.etcd.Clone()
		w.serve("x", "daily")
		w.etcd.Become(snapshot)
		a := w.start("a")
		time.Sleep(2 * time.Second)
		a.stop()
		w.db.Become(dump)
		w.serve("x", "daily")
	})
}

func TestAWitnessTakesNoOtherDatabase(t *testing.T) {
	eachWitness(t, func(w *world) {
		w.define("x", fixed(10))
		w.serve("x")
		w.db.Become(memstore.New())
		err := w.start("second").refused()
		is(w, "a disagreement", errors.Is(err, deployment.ErrDisagrees), true)
		w.says(err, "idmint recover")
		w.says(err, "of its own")
		adoption := w.host("operator").adoption()
		w.says(adoption.Run(w.t.Context()), "of its own")

		is(w, "the basis", outcome(w.recover("database"), "x").Basis, biz.Exact)
		w.define("x", fixed(10))
		is(w, "the next ID", w.start("a").get("x", 1), 51)
	})
}

func TestAnEmptyDatabaseIsRefusedOnceEtcdIsBack(t *testing.T) {
	later(t, func(w *world) {
		w.define("x", fixed(10))
		w.serve("x")
		w.db.Become(memstore.New())
		a := w.start("a", func(n *node) { n.etcd.set(refused) })
		a.etcd.set(healthy)
		time.Sleep(3 * time.Second)
		_, err := a.Guard.Identity(w.t.Context())
		w.says(err, "of its own")
		a.stop()
		is(w, "the basis", outcome(w.recover("database"), "x").Basis, biz.Exact)
	})
}

func TestACopiedWitnessFileVouchesForNothing(t *testing.T) {
	later(t, func(w *world) {
		w.use(w.embeddedSite())
		dump, file := w.define("x", fixed(10)), w.file.Clone()
		w.serve("x")
		w.db.Become(dump)
		w.file.Become(file)
		a := w.start("a")
		a.refuses("x", 1, service.ErrUnverified)
		a.refuses(flakes, 1, service.ErrUnverified)
		_, err := w.host("operator").move(w.newSite(true, true, 0))
		w.says(err, "idmint recover")
		is(w, "the basis", outcome(w.recover("database"), "x").Basis, biz.ByRate)
		time.Sleep(2 * time.Second)
		a.get("x", 1)
	})
}

func TestARecoveryTrustsTheWitnessFileOnlyIfItIsAhead(t *testing.T) {
	for snapshot, want := range map[bool]biz.Basis{false: biz.Exact, true: biz.ByRate} {
		later(t, func(w *world) {
			w.use(w.embeddedSite())
			w.define("x", fixed(10))
			w.serve("x")
			dump, file := w.db.Clone(), w.file.Clone()
			w.serve("x")
			w.db.Reload(dump)
			if snapshot {
				w.file.Reload(file)
			}
			is(w, "the basis", outcome(w.recover("database"), "x").Basis, want)
			w.serve("x")
		})
	}
}

func TestTheWitnessFileKeepsTheWorkersWindows(t *testing.T) {
	later(t, func(w *world) {
		w.use(w.embeddedSite())
		dump := w.define("x", fixed(10))
		a := w.start("a")
		killed := a.flake().Worker
		a.kill()
		w.db.Become(dump)
		is(w, "the worker ID is another", w.start("a", offBy(-500*time.Millisecond)).flake().Worker != killed, true)
	})
}

func TestARestoreGivesNoOwnerItsSuccessorsWindow(t *testing.T) {
	later(t, func(w *world) {
		w.use(w.embeddedSite())
		w.worker.Workers.Last, w.worker.Heartbeat, w.worker.LeaseTTL, w.worker.Horizon = 0, time.Second, 2*time.Second, 10*time.Second
		a := w.start("a")
		a.flake()
		backup := w.db.Clone()
		a.setLinks(refused)
		time.Sleep(15 * time.Second)
		b := w.start("b")
		b.flake()
		b.setLinks(refused)
		w.db.Become(backup)
		a.setLinks(healthy)
		time.Sleep(3 * time.Second)
		b.flake()
		_, err := a.draw(flakes, 1)
		is(w, "whether the earlier owner stamps too", err == nil, false)
	})
}

func TestOldPeriodsAreClosedAndTheirKeysDeleted(t *testing.T) {
	eachWitness(t, func(w *world) {
		w.worker.Heartbeat, w.worker.LeaseTTL, w.worker.Horizon = time.Hour, 2*time.Hour, 3*time.Hour
		dump := w.define("shop", biz.Fields{Series: new(true), Pattern: new("{series}{ddMMyy}{seq:4}")})
		for range 60 {
			w.serve("shop:1", "shop:2")
			time.Sleep(24 * time.Hour)
		}
		a := w.start("a")
		time.Sleep(2 * time.Second)
		is(w, "the tops, of 41 days for each shop", w.keys("witness/"), 2*41)
		is(w, "the outputs", w.keys("output/"), 1)
		is(w, "the queries are fewer than the periods", a.db.calls.Load() < 41, true)
		a.stop()

		w.db.Become(dump)
		behind := w.start("behind", offBy(-50*24*time.Hour))
		behind.refuses("shop:1", 1, service.ErrClockBehind)
		behind.shift(10 * 24 * time.Hour)
		is(w, "the count of an open day", behind.get("shop:1", 1)%1e4, 51)
	})
}

func TestOneWrongClockClosesNothing(t *testing.T) {
	later(t, func(w *world) {
		w.define("x", daily)
		for range 3 {
			w.serve("x")
			time.Sleep(24 * time.Hour)
		}
		w.start("ahead", offBy(year))
		time.Sleep(2 * time.Second)
		is(w, "the tops", w.keys("witness/"), 3)
	})
}

func TestAStrictWriteComparesTheMarks(t *testing.T) {
	later(t, func(w *world) {
		w.define("x", biz.Fields{Mode: new(dao.ModeStrict), Pattern: daily.Pattern})
		a := w.start("a")
		a.get("x", 1)
		identity, _ := a.Guard.Identity(w.t.Context())
		closed := []witness.Biz{{Code: "x", Marks: witness.Marks{OpenFrom: "99999999"}}}
		w.must(witness.New(w.etcd).Record(w.t.Context(), identity, closed, nil))
		a.refuses("x", 1, service.ErrClockBehind)
	})
}

func TestADeploymentGainsTheWitnessNodeByNode(t *testing.T) {
	for _, stripes := range []int{0, 1} {
		later(t, func(w *world) {
			w.use(w.newSite(true, false, stripes))
			w.unordered["idle"] = true
			old, paused := w.start("old"), w.start("paused")
			old.create("x", fixed(10))
			old.create("strict", strict)
			old.create("idle", daily)
			dump := w.db.Dump()
			old.get("idle", 50)
			paused.get("x", 1)

			w.wanted.Witness = true
			a := w.start("a")
			serve := func(span time.Duration, nodes ...*node) {
				for end := time.Now().Add(span); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
					for _, n := range nodes {
						n.get("x", 7)
						n.get("strict", 1)
						n.flake()
					}
				}
			}
			serve(2*w.worker.LeaseTTL, old, a)
			is(w, "vouching beside an old node", a.Guard.Vouches(), false)
			old.stop()
			paused.paused.Store(time.Now().Add(2 * w.worker.LeaseTTL).UnixNano())
			b := w.start("b")
			serve(w.worker.LeaseTTL, a, b)
			is(w, "vouching", a.Guard.Vouches() && b.Guard.Vouches(), true)
			is(w, "alarms", a.alarmed(alarm.Rewound) || a.alarmed(alarm.SettingsChanged) || b.alarmed(alarm.SettingsChanged), false)
			is(w, "strict numbers skipped", w.row("strict").MaxID/max(w.wanted.Stride, 1), int64(len(w.issued["strict"])))

			time.Sleep(time.Until(paused.pausedUntil()) + time.Second)
			paused.refuses("strict", 1, service.ErrStoreUnavailable)
			paused.kill()

			w.db.Restore(dump) // which is from before the upgrade
			serve(2*w.worker.LeaseTTL, a, b)
			a.get("idle", 50)
			w.wanted.Witness = false
			w.says(w.start("old").refused(), "segment.witness")
		})
	}
}

func TestAWitnessThatIsGainedHasThePastPeriods(t *testing.T) {
	unwitnessed(t, func(w *world) {
		dump := w.define("x", daily)
		w.serve("x")
		time.Sleep(48 * time.Hour)
		w.wanted.Witness = true
		a := w.start("a")
		time.Sleep(2 * w.worker.LeaseTTL)
		a.stop()
		w.db.Become(dump)
		is(w, "that day's next count", w.start("behind", offBy(-48*time.Hour)).get("x", 1)%1e6, 51)
	})
}

func TestAWitnessThatDoesNotVouchYetVerifiesNothing(t *testing.T) {
	unwitnessed(t, func(w *world) {
		dump, old := w.define("x", fixed(10)), w.start("old")
		w.wanted.Witness = true
		a := w.start("a")
		a.get("x", 1)
		a.stop()
		old.get("x", 50)
		old.kill()
		w.db.Become(dump)
		w.start("a").refuses("x", 1, service.ErrUnverified)
	})
}
