package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/deployment"
	"github.com/idmint/idmint/service/format/opaque"
)

// later is a story that is set after the earliest date that a store can have, since a recovery counts on that.
func later(t *testing.T, test func(w *world)) {
	story(t, func(w *world) {
		w.sleepUntil(afterRelease)
		test(w)
	})
}

const afterRelease = "2027-03-01T12:00:00Z"

// serve starts a node, draws from some bizs, and stops it.
func (w *world) serve(codes ...string) {
	w.t.Helper()
	n := w.start("a")
	for _, code := range codes {
		n.get(code, 50)
	}
	n.stop()
}

// define creates a biz, and returns a backup that has it.
func (w *world) define(code string, fields biz.Fields) *memstore.Store {
	n := w.start("a")
	n.create(code, fields)
	n.stop()
	w.unordered[code] = true
	return w.db.Clone()
}

func outcome(plan deployment.RecoveryPlan, code string) deployment.Outcome {
	return plan.Items[slices.IndexFunc(plan.Items, func(o deployment.Outcome) bool { return o.Code == code })]
}

var daily = biz.Fields{Pattern: new("{yyMMdd}{seq:6}")}

func TestASecondRecoveryLandsAboveTheFirst(t *testing.T) {
	unwitnessed(t, func(w *world) {
		older := w.define("x", fixed(100_000))
		w.serve("x")
		killed := w.start("a")
		killed.get("x", 1)
		killed.kill()
		time.Sleep(time.Hour)
		newer := w.db.Clone()
		var last int64
		for _, backup := range []*memstore.Store{newer, newer, older} {
			w.db.Become(backup)
			got := outcome(w.recover("database"), "x")
			is(w, "the basis", got.Basis, biz.ByRate)
			is(w, "it is above the last by the rate", got.After-last >= biz.DefaultRate, true)
			is(w, "it is lifted by the rate", got.After-got.Before >= 3600*biz.DefaultRate, true)
			last = got.After
			w.serve("x")
			time.Sleep(time.Second)
		}
	})
}

func TestALiftBetweenARestoreAndItsRecoveryHidesNothing(t *testing.T) {
	unwitnessed(t, func(w *world) {
		backup := w.define("x", fixed(1000))
		time.Sleep(time.Hour)
		a := w.start("a")
		a.get("x", 1)
		w.must(a.update("x", biz.Fields{MaxID: new(int64(1e9))})) // stands for an hour at a rate that the plan allows
		a.stop()
		w.db.Reload(backup)
		a = w.start("a")
		w.must(a.update("x", biz.Fields{MaxID: new(int64(5))}))
		a.stop()
		is(w, "it is above all that was issued", outcome(w.recover("database"), "x").After > 1e9, true)
	})
}

func TestARestoredWitnessVouchesForNothing(t *testing.T) {
	later(t, func(w *world) {
		dump, snapshot := w.define("x", fixed(10)), w.etcd.Clone()
		w.serve("x")
		w.db.Become(dump)
		is(w, "the basis with the witness", outcome(w.recover("database"), "x").Basis, biz.Exact)
		w.serve("x")
		w.db.Become(dump)
		is(w, "the basis the second time", outcome(w.recover("database"), "x").Basis, biz.Exact)
		w.serve("x")
		w.db.Become(dump)
		w.etcd.Become(snapshot)
		is(w, "the basis without it", outcome(w.recover("database", "etcd"), "x").Basis, biz.ByRate)
		w.serve("x")
	})
}

func TestTwoRecoveriesCannotRelyOnEachOther(t *testing.T) {
	for _, order := range [][]string{{"database", "etcd"}, {"etcd", "database"}} {
		later(t, func(w *world) {
			dump, snapshot := w.define("x", fixed(10)), w.etcd.Clone()
			w.serve("x")
			w.db.Become(dump)
			w.etcd.Become(snapshot)
			w.recover(order[0])
			w.refusesRecovery("fail afterwards?", order[1])
			w.recover(order...)
			w.serve("x")
		})
	}
}

func TestTheDatabaseDoesNotStayBehindTheWitness(t *testing.T) {
	for _, restart := range []bool{false, true} {
		later(t, func(w *world) {
			w.define("idle", fixed(10))
			w.define("daily", daily)
			dump := w.define("busy", fixed(10))
			w.define("lost", fixed(10))
			a := w.start("a")
			for _, code := range []string{"idle", "daily", "lost", "busy"} {
				a.get(code, 50)
			}
			if restart {
				a.stop()
			}
			w.db.Become(dump)
			if restart {
				a = w.start("a")
			}
			time.Sleep(5 * time.Second)
			a.stop()
			w.etcd.Become(memstore.New())
			w.recover("etcd")
			w.define("lost", fixed(10))
			w.serve("idle", "daily", "lost")
		})
	}
}

func TestAFailoverThatLosesOnlyAnIdleCounterIsHealed(t *testing.T) {
	later(t, func(w *world) {
		w.define("idle", fixed(10))
		w.define("busy", fixed(10))
		a := w.start("a")
		a.get("idle", 1)
		a.get("busy", 1)
		time.Sleep(5500 * time.Millisecond)
		replica := w.db.Clone()
		a.get("idle", 50)
		time.Sleep(50 * time.Millisecond)
		w.db.FailOver(replica)
		a.get("busy", 50)
		time.Sleep(5 * time.Second)
		a.kill()
		w.etcd.Become(memstore.New())
		w.recover("etcd")
		w.start("b").get("idle", 100)
	})
}

func TestOnlyALiftByNameEndsARecoverysHalt(t *testing.T) {
	unwitnessed(t, func(w *world) {
		ctx, backup := context.Background(), w.define("x", daily)
		a := w.start("a")
		export, err := a.export()
		w.must(err)
		a.get("x", 50)
		a.stop()
		w.db.Become(backup)
		is(w, "how to resume", outcome(w.recover("database"), "x").Resume, "idmint biz lift x --at-least N")

		a = w.start("a")
		w.must(a.importRows(export...))
		a.refuses("x", 1, service.ErrHalted)
		w.says(a.update("x", biz.Fields{Halted: new(false)}), "--at-least")
		w.must(a.Admin.Delete(ctx, "x"))
		a.create("x", daily)
		a.refuses("x", 1, service.ErrHalted)

		lift, err := a.Admin.LiftBy(ctx, "x", 1, false, true)
		w.must(err)
		is(w, "where a margin counts from", lift.MaxID, w.row("x").RewoundFrom)
		_, err = a.Admin.LiftAtLeast(ctx, "x", 5000, false)
		w.must(err)
		is(w, "the count after the lift", a.get("x", 1)%1e6, 5001)
	})
}

func TestALiftAfterARestoreEndsTheRangeInRedis(t *testing.T) {
	unwitnessed(t, func(w *world) {
		backup := w.define("x", biz.Fields{Mode: new(dao.ModeRedis)})
		for _, lifted := range []int64{100, 500} {
			w.db.Reload(backup)
			a := w.start("a")
			w.must(a.update("x", biz.Fields{MaxID: &lifted}))
			is(w, "the first ID", a.get("x", 1), lifted+1)
			a.stop()
		}
	})
}

func TestAWindowThatWasAheadOutlivesTheRegistry(t *testing.T) {
	later(t, func(w *world) {
		w.unordered[flakes] = true
		a := w.start("a", offBy(8*time.Hour))
		ahead := a.flake()
		a.shift(-8 * time.Hour)
		w.must(a.acceptClock())
		a.stop()
		w.etcd.Become(memstore.New())
		w.recover("etcd")
		time.Sleep(time.Hour)
		is(w, "the worker ID is another", w.start("a").flake().Worker != ahead.Worker, true)
		record, _ := w.etcd.Worker(context.Background(), ahead.Worker)
		is(w, "its window is kept", record.ReservedUntil >= ahead.UnixMS, true)
	})
}

func TestAClockThatIsAheadReservesNoMoreThanTheDatabaseKnows(t *testing.T) {
	later(t, func(w *world) {
		a, b := w.start("a", offBy(3*time.Second)), w.start("b")
		time.Sleep(time.Minute)
		a.db.set(refused)
		b.db.set(refused)
		time.Sleep(time.Hour)
		a.flake()
		b.flake()
		is(w, "the window is within the horizon", a.Keeper.Status().ReservedUntil <= time.Now().Add(w.worker.Horizon+time.Second).UnixMilli(), true)
	})
}

func TestAHostWithABadClockSetsNoFloor(t *testing.T) {
	later(t, func(w *world) {
		w.serve()
		host := w.host("operator")
		host.shift(year)
		_, err := host.recovery("database").Run(context.Background())
		w.says(err, "this host's clock")
		a := w.start("a")
		a.flake()
		a.stop()

		w.etcd.Become(memstore.New())
		adoption := host.adoption()
		w.says(adoption.Run(context.Background()), "this host's clock")
	})
}

func TestABizThatTheBackupLacksTakesItsOldDefinition(t *testing.T) {
	later(t, func(w *world) {
		backup := w.define("other", biz.Fields{})
		w.define("daily", daily)
		w.define("opaque", biz.Fields{OpaqueDigits: new(8)})
		w.serve("daily", "opaque")
		a := w.start("a")
		export, _ := a.export()
		a.stop()
		w.db.Become(backup)
		w.recover("database")

		a = w.start("a")
		_, err := a.Admin.Create(context.Background(), "daily", biz.Fields{})
		w.says(err, "another pattern")
		a.create("daily", daily)
		a.get("daily", 50)
		a.stop()

		w.etcd.Become(memstore.New()) // and with it, the hash
		w.recover("etcd")
		a = w.start("a")
		_, err = a.Admin.Create(context.Background(), "opaque", biz.Fields{OpaqueDigits: new(8)})
		w.says(err, "with its secrets")
		w.must(a.importRows(export...))
		a.get("opaque", 50)
	})
}

func TestAMaxIDAtCreationHoldsForThePresentPeriod(t *testing.T) {
	later(t, func(w *world) {
		fields := daily
		fields.MaxID = new(int64(10_000))
		w.define("x", fields)
		a := w.start("a")
		w.must(a.Admin.Delete(context.Background(), "x"))
		a.stop()
		time.Sleep(48 * time.Hour)
		a = w.start("a")
		a.create("x", fields)
		is(w, "today's first count", a.get("x", 1)%1e6, 10_001)
	})
}

func TestAHaltReachesTheStripesBeforeItIsAcknowledged(t *testing.T) {
	later(t, func(w *world) {
		w.use(w.newSite(true, false, 1))
		a, b := w.start("a"), w.start("b")
		a.create("x", fixed(10))
		b.get("x", 1)
		b.db.set(refused) // so b has only stripe 1, and does not hear of the halt
		b.get("x", 50)
		time.Sleep(time.Second)
		changed, err := a.Admin.Update(context.Background(), "x", biz.Fields{Halted: new(true)})
		w.must(err)
		is(w, "the stripes not reached", len(changed.Unreached), 0)
		b.refuses("x", 100, service.ErrStoreUnavailable)

		a.stripes[1].set(refused)
		changed, err = a.Admin.Update(context.Background(), "x", biz.Fields{Halted: new(false)})
		w.must(err)
		is(w, "the stripe not reached", slices.Equal(changed.Unreached, []int{1}), true)
		b.db.set(healthy)
		time.Sleep(6 * time.Second)
		for range 4 {
			b.get("x", 100)
		}
		b.db.set(refused)
		is(w, "the stripe that serves alone again", b.get("x", 100)%4, 1)
	})
}

func TestANodeObeysAHaltWhileItHaltsThousandsOfBizs(t *testing.T) {
	unwitnessed(t, func(w *world) {
		a, b := w.start("a"), w.start("b")
		var rows []biz.Row
		for i := range 3000 {
			rows = append(rows, biz.Row{Code: fmt.Sprint("biz", i)})
		}
		w.must(a.importRows(append(rows, biz.Row{Code: "x"})...))
		b.get("x", 1)
		dump := w.db.Dump()
		for _, row := range rows {
			b.get(row.Code, 1)
		}
		w.db.Restore(dump)
		time.Sleep(3 * time.Second)
		w.must(a.update("x", biz.Fields{Halted: new(true)}))
		time.Sleep(2 * time.Second)
		b.refuses("x", 1, service.ErrHalted)
		is(w, "the last biz is halted yet", w.row("biz999").Halted, false)
	})
}

func TestANodeThatLacksAStripeCountsNothing(t *testing.T) {
	later(t, func(w *world) {
		w.use(w.newSite(true, false, 1))
		old := w.start("old")
		old.create("x", fixed(10))
		w.stripes = append(w.stripes, memstore.New())
		w.start("new")
		_, err := old.export()
		w.says(err, "lacks stripe 2")
		_, err = old.Admin.LiftBy(context.Background(), "x", 1, false, true)
		w.says(err, "lacks stripe 2")
		_, err = old.Admin.LiftBy(context.Background(), "x", 1, true, true)
		w.must(err)
		_, err = old.Admin.LiftAtLeast(context.Background(), "x", 100, false)
		w.must(err)
	})
}

func TestARecoveryRefusesWhatContradictsTheOperator(t *testing.T) {
	later(t, func(w *world) {
		w.use(w.newSite(true, true, 1))
		dump, stripeDump := w.define("x", fixed(10)), w.stripes[0].Clone()
		a := w.start("a")
		a.get("x", 100)
		w.refusesRecovery(`"a" is live`, "database")
		a.stop()
		w.refusesRecovery("no stripe 2", "stripe2")
		for name, store := range map[string]*memstore.Store{"etcd": w.etcd, "stripe1": w.stripes[0]} {
			intact := store.Clone()
			store.Become(memstore.New())
			w.refusesRecovery("add "+name+" to --stores", "database")
			store.Become(intact)
		}
		w.db.Become(dump)
		w.stripes[0].Become(stripeDump)
		w.refusesRecovery("behind the witness", "etcd")
	})
}

func TestALostStripeZeroGetsItsIdentityBack(t *testing.T) {
	later(t, func(w *world) {
		w.use(w.newSite(false, false, 1))
		w.define("x", fixed(10))
		w.serve("x", "x", "x")
		before, _ := w.db.Settings(context.Background())
		w.db.Become(memstore.New())
		w.says(w.start("restarted").refused(), "another deployment")
		plan := w.recover("database")
		is(w, "the plan says that it is blind", strings.Contains(strings.Join(plan.Assumptions, ""), "cannot see bizs"), true)
		w.define("x", fixed(10))
		w.serve("x", "x", "x")
		is(w, "the identity", w.start("a").Guard.Deployment(), before.Store)
	})
}

func TestOldNodesServeWhatTheyHoldAfterAMove(t *testing.T) {
	later(t, func(w *world) {
		w.use(w.newSite(false, false, 0))
		old := w.start("old")
		old.create("x", fixed(100))
		old.create("gone", fixed(100))
		old.get("gone", 50)
		w.must(old.Admin.Delete(context.Background(), "gone"))
		old.get("x", 1)
		oldWorker := old.flake().Worker

		target := w.newSite(true, true, 1)
		_, err := w.host("operator").move(target)
		w.must(err)
		old.get("x", 1)
		old.flake()
		_, err = old.draw("x", 1000)
		w.says(err, "has moved")
		w.says(old.update("x", fixed(5)), "has moved")
		_, err = old.Catalog.Get(context.Background(), "x")
		w.must(err)
		w.says(w.start("restarted").refused(), "has moved")
		_, err = w.host("operator").move(w.newSite(true, true, 0))
		w.says(err, "already moved")

		w.use(target)
		a := w.start("a")
		is(w, "the identity", a.Guard.Deployment(), old.Guard.Deployment())
		is(w, "the worker ID is another", a.flake().Worker != oldWorker, true)
		a.get("x", 1000)
		a.create("gone", fixed(100))
		a.get("gone", 50)
		_, err = w.host("operator").move(target)
		w.says(err, "not empty")
	})
}

func TestACloneThatIsCutShortServesNothingAndCanBeRepeated(t *testing.T) {
	for calls := int64(1); calls < 16; calls++ {
		later(t, func(w *world) {
			w.unordered["x"] = true
			w.stripe(4, 1)
			a := w.start("a")
			a.create("x", biz.Fields{OpaqueDigits: new(18)})
			a.get("x", 5)
			stored, _ := w.db.Settings(context.Background())
			w.db, w.stripes = w.db.Clone(), []*memstore.Store{w.stripes[0].Clone()}
			w.etcd, w.wanted.Location = w.newEtcd()
			clone := func(callsLeft int64) error {
				host := w.host("operator")
				host.callsLeft.Store(callsLeft)
				_, err := (&deployment.Clone{
					Wanted: w.wanted, Stores: host.stores(), Identity: stored.Store, NewKey: opaque.NewKey, Random: host.random(),
					LiveNode: func(context.Context) (string, error) { return "", nil }, Forget: func(context.Context) error { return nil },
				}).Run(context.Background())
				return err
			}
			if clone(calls) != nil {
				if now, _ := w.db.Settings(context.Background()); now.Store == stored.Store {
					is(w, "a refusal to start", errors.Is(w.launch("early").refused(), deployment.ErrDisagrees), true)
					w.must(clone(0))
				}
			}
			b := w.start("b")
			for range 5 {
				a.get("x", 1000)
				b.get("x", 1000)
			}
		})
	}
}
