package sim

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/deployment"
)

// adoption adopts the world's wanted settings. old is what answers at the recorded location.
func (w *world) adoption(old *memstore.Store) *deployment.Adoption {
	return &deployment.Adoption{
		Wanted: w.wanted, Horizon: w.worker.Horizon,
		Stores: deployment.Stores{Databases: append(databases(w.db), databases(w.stripes...)...), Registry: w.etcd, Tops: w.etcd},
		Open:   func(dao.Location) dao.Registry { return old },
		Clock:  func() (int64, time.Duration) { return time.Now().UnixMilli(), 0 },
		Random: rand.Int64N, Say: func(string, ...any) {},
	}
}

func (w *world) adopt(old *memstore.Store) error { return w.adoption(old).Run(w.t.Context()) }

func (w *world) says(err error, text string) {
	w.t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		w.t.Fatalf("got %v, want an error about %q", err, text)
	}
}

func TestANodeThatDisagreesRefusesToStart(t *testing.T) {
	for difference, change := range map[string]func(*world){
		"epoch 1288834974658": func(w *world) { w.wanted.Layout.EpochMS++ },
		"9 worker":            func(w *world) { w.wanted.Layout.WorkerBits = 9 },
		"segment.witness":     func(w *world) { w.wanted.Witness = false },
		"in the SQL database": func(w *world) { w.wanted.Location = dao.Location{} },
		"was wiped":           func(w *world) { w.etcd = memstore.New() },
	} {
		story(t, func(w *world) {
			w.start("a")
			change(w)
			err := w.start("b").refused()
			is(w, "a disagreement", errors.Is(err, deployment.ErrDisagrees), true)
			w.says(err, difference)
		})
	}
}

func TestAStoreThatIsDownAtStartIsWaitedFor(t *testing.T) {
	story(t, func(w *world) {
		w.start("admin").create("x", fixed(10))
		a := w.start("a", func(n *node) { n.etcd.set(refused) })
		a.refuses("x", 1, service.ErrStoreUnavailable)
		a.refuses(flakes, 1, service.ErrStoreUnavailable)
		b := w.start("b", func(n *node) { n.db.set(refused) })
		b.refuses("x", 1, service.ErrStoreUnavailable)
		b.refuses(flakes, 1, service.ErrStoreUnavailable) // it cannot tell yet that this is the right registry
		a.etcd.set(healthy)
		b.db.set(healthy)
		time.Sleep(3 * time.Second)
		a.flake()
		a.get("x", 1)
		b.flake()
		b.get("x", 1)
	})
}

func TestANodeWhoseRegistryIsWipedFinishesItsWindow(t *testing.T) {
	story(t, func(w *world) {
		a := w.start("a")
		header, _ := w.etcd.Roster(w.t.Context())
		w.must(w.etcd.SwapHeader(w.t.Context(), dao.Header{Revision: header.Header.Revision}))
		time.Sleep(time.Minute)
		a.flake()
		is(w, "the alarm", a.alarmed(alarm.RegistryChanged), true)

		w.etcd = memstore.New()
		w.must(w.adopt(w.etcd))
		b := w.start("b")
		b.refuses(flakes, 1, service.ErrNoWorker)
		time.Sleep(w.worker.Horizon + 5*time.Second)
		b.flake()
		a.refuses(flakes, 1, service.ErrStoreUnavailable)
	})
}

func TestAdoptionCopiesReservationsAndFencesUnseenNodes(t *testing.T) {
	story(t, func(w *world) {
		unseen := w.start("unseen")
		unseen.create("x", fixed(10))
		old := w.etcd
		w.etcd = memstore.New()
		w.says(w.adopt(old), `"unseen" is live`)
		old.RevokeLeases()
		w.must(w.adopt(old))

		is(w, "the new node's worker ID", w.start("b").flake().Worker, 1)
		unseen.refuses("x", 1, service.ErrStoreUnavailable)
		is(w, "max_id", w.row("x").MaxID, 0)
		is(w, "the alarm", unseen.alarmed(alarm.SettingsChanged), true)
		w.etcd = old
		w.says(w.start("c").refused(), "retired")
	})
}

func TestAdoptingWhatIsRecordedChangesNothing(t *testing.T) {
	story(t, func(w *world) {
		a := w.start("a")
		w.must(w.adopt(nil))
		a.create("x", fixed(10))
		a.get("x", 1)
	})
}

func TestANewLayoutMustExceedTheOld(t *testing.T) {
	story(t, func(w *world) {
		a := w.start("a")
		last := a.flake().ID
		a.stop()
		w.wanted.Layout.EpochMS += time.Hour.Milliseconds()
		w.says(w.adopt(nil), "would not exceed")
		w.wanted.Layout.EpochMS -= 2 * time.Hour.Milliseconds()
		w.must(w.adopt(nil))
		is(w, "the new ID is higher", w.start("a").flake().ID > last, true)
	})
}

func TestARestoredRegistryIsNotTrustedForAHorizon(t *testing.T) {
	later(t, func(w *world) {
		w.start("a").stop()
		w.recover("etcd")
		a := w.start("a")
		a.refuses(flakes, 1, service.ErrNoWorker)
		time.Sleep(w.worker.Horizon + 5*time.Second)
		a.flake()
	})
}

func TestTurningTheWitnessOnRecordsEveryTopFirst(t *testing.T) {
	story(t, func(w *world) {
		w.wanted.Witness = false
		a := w.start("a")
		a.create("gone", fixed(10))
		a.get("gone", 5)
		w.must(a.Admin.Delete(w.t.Context(), "gone"))
		a.stop()
		w.wanted.Witness = true
		w.must(w.adopt(nil))
		is(w, "the tombstone's top", w.top("gone"), w.row("gone").MaxID)
		w.start("a").flake()
	})
}

func TestLeavingAWitnessLiftsTheTableToItsTops(t *testing.T) {
	for _, stays := range []bool{true, false} {
		story(t, func(w *world) {
			a := w.start("a")
			a.create("restored", fixed(10))
			dump := w.db.Dump()
			a.create("lost", fixed(10))
			a.get("restored", 5)
			a.get("lost", 5)
			a.stop()
			w.db.Restore(dump)
			old := w.etcd
			w.etcd, w.wanted.Witness = memstore.New(), stays
			w.must(w.adopt(old))
			a = w.start("a")
			a.create("lost", fixed(10))
			is(w, "the restored biz's ID", a.get("restored", 1), 6)
			is(w, "the lost biz's ID", a.get("lost", 1), 6)
		})
	}
}

func TestABlindFloorCoversANodeThatRenewsUntilItsNextPoll(t *testing.T) {
	story(t, func(w *world) {
		w.worker.Heartbeat = 50 * time.Millisecond
		unseen := w.start("unseen")
		w.etcd = memstore.New()
		w.must(w.adopt(w.etcd))
		time.Sleep(time.Minute)
		roster, _ := w.etcd.Roster(w.t.Context())
		is(w, "the floor covers its window", roster.Header.Floor >= unseen.Keeper.Status().ReservedUntil, true)
	})
}
