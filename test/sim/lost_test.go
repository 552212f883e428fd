package sim

import (
	"context"
	"testing"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// In these stories a second fault comes before the first is cured, or an operator repeats a lost admin change to the letter.

func TestALostBizThatIsMadeAgainWithItsFirstMaxIDIsHalted(t *testing.T) {
	for _, fields := range []biz.Fields{narrow(), dailyOf("6"), {Series: new(true), Pattern: new("{series}{seq:6}")}} {
		alone(t, func(w *world, a, b *node) {
			fields.Mode, fields.MaxID = new(dao.ModeStrict), new(int64(1000))
			name := "x"
			if fields.Series != nil {
				name = "x:7"
			}
			backup := w.db.Dump()
			a.create("x", fields)
			b.get(name, 100)
			b.stop()
			w.db.Restore(backup)
			time.Sleep(waited)
			a.create("x", fields)
			a.refuses(name, 1, service.ErrHalted)
			_, err := a.Admin.LiftAtLeast(context.Background(), "x", 1100, false)
			w.must(err)
			a.get(name, 100)
		})
	}
}

func TestLiftsFromBeforeAnEstimateDoNotCountTowardsAResume(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		ctx := context.Background()
		a.create("x", biz.Fields{Series: new(true), Mode: new(dao.ModeStrict)})
		a.get("x:7", 10)
		b.kill()
		w.db.FailOver(w.db.Clone())
		time.Sleep(waited)
		c := w.start("c")
		_, err := a.Admin.LiftAtLeast(ctx, "x:7", 10, false)
		w.must(err)
		replica := w.db.Clone()
		resume := func() {
			_, err := a.Admin.Resume(ctx, "x", false)
			w.must(err)
			time.Sleep(called)
		}
		resume()
		c.get("x:7", 100)
		c.kill()
		w.db.FailOver(replica)
		time.Sleep(waited)
		resume()
		a.refuses("x:7", 1, service.ErrHalted)
		_, err = a.Admin.LiftAtLeast(ctx, "x:7", 110, false)
		w.must(err)
		is(w, "the ID after a new lift", a.get("x:7", 1), 111)
	})
}

func TestAnEstimateCoversTheNextPeriodWhateverTheBackupSays(t *testing.T) {
	for _, inBackup := range []bool{true, false} {
		later(t, func(w *world) {
			w.use(w.newSite(false, false, 0))
			w.unordered["x"] = true
			w.sleepUntil("2028-12-25T23:54:00Z")
			a, unseen := w.start("a"), w.start("unseen")
			backup := w.db.Dump()
			fields := dailyOf("12")
			fields.Mode = new(dao.ModeStrict)
			a.create("x", fields)
			a.get("x", 1)
			if inBackup {
				backup = w.db.Dump()
			}
			w.must(a.update("x", inMode(dao.ModeSegment)))
			time.Sleep(called)
			unseen.lasts("x", 3*time.Second)
			unseen.setLinks(refused)
			w.db.Restore(backup)
			time.Sleep(waited)
			if !inBackup {
				a.create("x", fields)
			}
			w.sleepUntil("2028-12-26T00:00:01Z")
			unseen.get("x", 1)
			a.get("x", 5000)
		})
	}
}

// restoredAfter stops the node, and recovers from a backup of now and a snapshot of etcd that is a little newer.
func (n *node) restoredAfter(beforeSnapshot, afterSnapshot func(), stripes ...string) (backup *memstore.Store) {
	backup = n.world.db.Clone()
	beforeSnapshot()
	snapshot := n.world.etcd.Clone()
	afterSnapshot()
	n.stop()
	n.world.db.Become(backup.Clone())
	n.world.etcd.Become(snapshot)
	n.world.etcd.RevokeLeases()
	n.world.recover(append(stripes, "database", "etcd")...)
	return backup
}

// witnessed is a story of a database with etcd, and one node.
func witnessed(t *testing.T, test func(w *world, a *node)) {
	later(t, func(w *world) {
		w.use(w.newSite(true, true, 0))
		test(w, w.start("a"))
	})
}

func TestASecondRestoreErasesNoHaltOfTheFirst(t *testing.T) {
	witnessed(t, func(w *world, a *node) {
		fields := narrow()
		fields.Mode = new(dao.ModeStrict)
		a.create("x", fields)
		backup := a.restoredAfter(func() { a.get("x", 5) }, func() { a.get("x", 50) })
		w.db.Become(backup)
		w.recover("database")
		w.start("b").refuses("x", 1, service.ErrHalted)
	})
}

func TestTheHaltsOfARecoveryOutlastAMoveAndThenALoss(t *testing.T) {
	witnessed(t, func(w *world, a *node) {
		a.create("x", narrow())
		a.restoredAfter(func() {}, func() { a.get("x", 50) })
		target := w.newSite(true, true, 0)
		_, err := w.host("operator").move(target)
		w.must(err)
		w.use(target)
		w.db.Become(memstore.New())
		w.recover("database")
		b := w.start("b")
		b.create("x", narrow())
		b.refuses("x", 1, service.ErrHalted)
	})
}

func TestTheEmbeddedStoreIsUnverifiedIfABackupLacksItsHalts(t *testing.T) {
	later(t, func(w *world) {
		w.use(w.embeddedSite())
		a := w.start("a")
		a.create("x", narrow())
		backup := w.db.Clone()
		a.get("x", 50)
		a.stop()
		w.db.Become(backup.Clone())
		w.file.Become(memstore.NewFile())
		w.recover("database")

		w.db.Become(backup)
		b := w.start("b")
		b.refuses("x", 1, service.ErrUnverified)
		b.stop()
		w.says(w.host("operator").nothingLost("database"), "leave out any --nothing-lost")
		w.recover("database")
		w.start("c").refuses("x", 1, service.ErrHalted)
	})
}

func TestARecoveryCoversABizThatTheWitnessKnowsOnlyByItsOutput(t *testing.T) {
	witnessed(t, func(w *world, a *node) {
		create := func(n *node) {
			n.create("user", biz.Fields{})
			n.create("shop", biz.Fields{Series: new(true)})
		}
		a.restoredAfter(func() { create(a) }, func() {
			a.get("user", 50)
			a.get("shop:7", 50)
		})
		b := w.start("b")
		create(b)
		b.get("user", 50)
		b.refuses("shop:7", 1, service.ErrHalted)
	})
}

func TestASeriesThatIsAddedAgainIsNotLiftedByThat(t *testing.T) {
	witnessed(t, func(w *world, a *node) {
		a.create("shop", biz.Fields{Series: new(true), Mode: new(dao.ModeStrict)})
		start := biz.Fields{MaxID: new(int64(500))}
		a.restoredAfter(func() {
			a.create("shop:7", start)
			a.get("shop:7", 5)
		}, func() { a.get("shop:7", 50) })
		b := w.start("b")
		b.create("shop:7", start)
		_, err := b.Admin.Resume(context.Background(), "shop", false)
		w.must(err)
		b.refuses("shop:7", 1, service.ErrHalted)
	})
}

func TestASecondEstimateCountsFromALiftThatWaits(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		var last int64
		for round := range 2 {
			backup := w.db.Dump()
			b.create("x", inMode(dao.ModeStrict))
			if round == 0 { // so that the biz leaves a tombstone
				a.get("x", 1)
			}
			last = b.get("x", 50)
			b.kill()
			w.db.Restore(backup)
			time.Sleep(waited)
			b = w.start("b")
		}
		a.create("x", inMode(dao.ModeStrict))
		is(w, "a whole estimate above the last ID", a.get("x", 1) > last+dao.DefaultMaxStep, true)
	})
}

func TestNoBackupFromBeforeABlindRecoveryPassesForExact(t *testing.T) {
	witnessed(t, func(w *world, a *node) {
		var newer *memstore.Store
		a.restoredAfter(func() {}, func() {
			a.create("x", inMode(dao.ModeStrict))
			newer = w.db.Clone()
			a.get("x", 50)
		})
		w.db.Become(newer)
		w.says(w.launch("refused").refused(), "idmint recover --stores database")
		adoption := w.host("operator").adoption()
		w.says(adoption.Run(context.Background()), "idmint recover --stores database")
		w.recover("database")
		w.start("b").get("x", 50)
	})
}

func TestASnapshotOfEtcdShowsABizThatAnEarlierRecoveryMissed(t *testing.T) {
	witnessed(t, func(w *world, a *node) {
		var snapshot *memstore.Store
		a.restoredAfter(func() {}, func() {
			a.create("x", biz.Fields{})
			snapshot = w.etcd.Clone()
		})
		w.etcd.Become(snapshot)
		w.etcd.RevokeLeases()
		w.refusesRecovery("add database to --stores", "etcd")
	})
}

func TestABizThatAnEarlierRecoveryMissedIsNeverExact(t *testing.T) {
	later(t, func(w *world) {
		w.use(w.newSite(true, true, 1))
		w.unordered["x"] = true
		a := w.start("a")
		var snapshot *memstore.Store
		a.restoredAfter(func() {}, func() {
			a.create("x", dailyOf("6"))
			a.get("x", 1)
			snapshot = w.etcd.Clone()
			a.get("x", 5000)
		})
		w.etcd.Become(snapshot)
		w.etcd.RevokeLeases()
		w.recover("etcd", "stripe1")
		b := w.start("b")
		b.create("x", dailyOf("6"))
		b.refuses("x", 1, service.ErrHalted)
	})
}

func TestABizThatOnlyAStripesBackupKnowsIsNeverExact(t *testing.T) {
	later(t, func(w *world) {
		w.use(w.newSite(true, true, 1))
		a := w.start("a")
		var older *memstore.Store
		a.restoredAfter(func() {}, func() {
			a.create("x", fixed(10))
			for w.stripeLacks("x") {
				a.get("x", 10)
			}
			older = w.stripes[0].Clone()
			a.get("x", 500)
			w.stripes[0].Become(memstore.New())
		}, "stripe1")
		w.stripes[0].Become(older)
		w.recover("stripe1")
		b := w.start("b")
		b.create("x", fixed(10))
		b.get("x", 500)
	})
}

func (w *world) stripeLacks(code string) bool {
	rows, err := w.stripes[0].Bizs(context.Background(), code)
	w.must(err)
	return len(rows) == 0 || rows[0].MaxID == 0
}

func TestTheWordThatAMoveLostNothingEndsNoEarlierHalt(t *testing.T) {
	alone(t, func(w *world, a, b *node) {
		a.create("x", narrow())
		b.kill()
		w.db.FailOver(w.db.Clone())
		time.Sleep(waited)
		a.stop()
		w.db.FailOver(w.db.Clone())
		for range 2 {
			w.must(w.host("operator").nothingLost("database"))
		}
		c := w.start("c")
		time.Sleep(called)
		c.refuses("x", 1, service.ErrHalted)
	})
}

func TestARestoreOfStripeZeroErasesNoHaltForAnotherStripe(t *testing.T) {
	later(t, func(w *world) {
		w.use(w.newSite(false, false, 1))
		a, b := w.start("a"), w.start("b")
		a.create("x", narrow())
		older := w.stripes[0].Clone()
		b.stop()
		time.Sleep(called)
		backup := w.db.Clone()
		w.stripes[0].FailOver(older)
		time.Sleep(waited)
		a.refuses("x", 1, service.ErrHalted)
		w.db.FailOver(backup)
		time.Sleep(waited)
		a.refuses("x", 1, service.ErrHalted)
	})
}
