package sim

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/biz"
)

func withSeries(mode string) biz.Fields {
	fields := fixed(10)
	fields.Series, fields.Mode = new(true), &mode
	return fields
}

func eachSeriesMode(t *testing.T, test func(w *world, a, b *node)) { eachSeriesModeIn(t, later, test) }

func eachSeriesModeIn(t *testing.T, story func(*testing.T, func(*world)), test func(w *world, a, b *node)) {
	for _, mode := range []string{dao.ModeSegment, dao.ModeStrict} {
		story(t, func(w *world) {
			a, b := w.start("a"), w.start("b")
			a.create("x", withSeries(mode))
			test(w, a, b)
		})
	}
}

func (n *node) endFloor(code string) error {
	_, err := n.Admin.EndFloor(n.world.t.Context(), code, false)
	return err
}

func TestEverySeriesFollowsItsParentOnEveryNode(t *testing.T) {
	eachSeriesMode(t, func(w *world, a, b *node) {
		is(w, "the first of one name", b.get("x:1", 1), 1)
		is(w, "the first of another", b.get("x:2", 1), 1)
		for _, step := range []struct {
			change biz.Fields
			want   error
		}{
			{biz.Fields{Tokens: &[]string{"secret"}}, service.ErrUnauthorized},
			{biz.Fields{Tokens: &[]string{}, Halted: new(true)}, service.ErrHalted},
		} {
			w.must(a.update("x", step.change))
			time.Sleep(1100 * time.Millisecond)
			b.refuses("x:1", 1, step.want)
			b.refuses("x:new", 1, step.want)
		}
		w.must(a.update("x", biz.Fields{Halted: new(false)}))
		time.Sleep(1100 * time.Millisecond)
		b.get("x:1", 1)
		w.must(a.update("x", biz.Fields{MaxID: new(int64(500))}))
		time.Sleep(1100 * time.Millisecond)
		is(w, "an old name after a lift", b.get("x:1", 1), 501)
		is(w, "a new one", b.get("x:3", 1), 501)

		w.must(a.endFloor("x"))
		time.Sleep(1100 * time.Millisecond)
		is(w, "a new name, once the floor has ended", b.get("x:4", 1), 1)
		is(w, "an old one that was idle", a.get("x:2", 1), 501)

		w.must(a.Admin.Delete(w.t.Context(), "x"))
		time.Sleep(1100 * time.Millisecond)
		b.refuses("x:4", 1, service.ErrUnknownBiz)
	})
}

func TestAStrictSeriesObeysALiftAtOnce(t *testing.T) {
	story(t, func(w *world) {
		a, b := w.start("a"), w.start("b")
		a.create("x", withSeries(dao.ModeStrict))
		b.get("x:1", 1)
		b.get("x:1", 1)
		w.must(a.update("x", biz.Fields{MaxID: new(int64(500))}))
		is(w, "the next ID", b.get("x:1", 1), 501)
	})
}

func TestABlindRecoveryHaltsABizWithSeries(t *testing.T) {
	eachSeriesModeIn(t, unwitnessed, func(w *world, a, b *node) {
		a.get("x:old", 5)
		backup := w.db.Dump()
		a.get("x:lost", 30)
		a.stop()
		b.stop()
		w.db.Restore(backup)
		plan := w.recover("database")
		is(w, "the plan", fmt.Sprint(len(plan.Items), plan.Items[0].Basis), "1halt")
		a = w.start("a")
		a.refuses("x:lost", 1, service.ErrHalted)
		w.must(a.update("x", biz.Fields{MaxID: new(int64(100))}))
		is(w, "the lost name", a.get("x:lost", 1), 101)
	})
}

func TestCallersCreateNoMoreThanMaxSeriesAndNodesKeepFew(t *testing.T) {
	eachSeriesMode(t, func(w *world, a, b *node) {
		w.must(a.update("x", biz.Fields{MaxSeries: new(int64(20))}))
		kept := 0
		for name := range 20 {
			a.get(fmt.Sprint("x:", name), 1)
		}
		for name := range 20 {
			if _, served := a.Catalog.Served(fmt.Sprint("x:", name)); served {
				kept++
			}
		}
		is(w, "the series in memory", kept, keptSeries)
		_, err := b.draw("x:more", 1)
		w.says(err, "its max_series is 20")
		a.get("x:0", 1)
		time.Sleep(2 * time.Second)
		is(w, "the warning", a.alarmed(alarm.NearCeiling), true)
		is(w, "the alarm", b.alarmed(alarm.Exhausted), true)
		usage, _ := a.Catalog.Served("x")
		is(w, "what the biz has issued", usage.Issued, 21)

		w.must(a.update("x", biz.Fields{MaxSeries: new(int64(100))}))
		time.Sleep(3 * time.Second)
		is(w, "either, with room again", a.alarmed(alarm.NearCeiling) || b.alarmed(alarm.Exhausted), false)
		is(w, "the next name", b.get("x:more", 1), 1)
	})
}

func TestAfterABlindRecoverySeriesAreLiftedOneByOne(t *testing.T) {
	eachSeriesModeIn(t, unwitnessed, func(w *world, a, b *node) {
		ctx := context.Background()
		for _, code := range []string{"x:busy", "x:filed", "x:idle", "x:forgotten"} {
			a.get(code, 5)
		}
		a.stop()
		backup := w.db.Dump()
		busy, filed, lost := b.get("x:busy", 200), b.get("x:filed", 30), b.get("x:lost", 30)
		b.get("x:forgotten", 30)
		b.stop()
		w.db.Restore(backup)
		w.recover("database")
		a = w.start("a")
		for code, count := range map[string]int64{"x:busy": busy, "x:lost": lost} {
			_, err := a.Admin.LiftAtLeast(ctx, code, count, false)
			w.must(err)
		}
		idle := w.row("x:idle").MaxID
		w.must(a.importRows(biz.Row{Code: "x:filed", Fields: biz.Fields{MaxID: &filed}}, biz.Row{Code: "x:idle", Fields: biz.Fields{MaxID: &idle}}))
		a.refuses("x:busy", 1, service.ErrHalted)

		resumed, err := a.Admin.Resume(ctx, "x", false)
		w.must(err)
		is(w, "the series that stay halted", fmt.Sprint(resumed.Halted), "[x:forgotten]")
		for code, last := range map[string]int64{"x:busy": busy, "x:lost": lost, "x:filed": filed, "x:idle": idle, "x:new": 0} {
			is(w, "the next ID of "+code, a.get(code, 1), last+1)
		}
		a.refuses("x:forgotten", 1, service.ErrHalted)
		_, err = a.Admin.LiftAtLeast(ctx, "x:forgotten", 70, false)
		w.must(err)
		is(w, "its next ID", a.get("x:forgotten", 1), 71)
		_, err = a.Admin.Resume(ctx, "x", false)
		w.says(err, "nothing to resume")
	})
}

func TestALiftFromBeforeTheLastRecoveryResumesNoSeries(t *testing.T) {
	eachSeriesModeIn(t, unwitnessed, func(w *world, a, b *node) {
		a.get("x:1", 5)
		a.stop()
		b.stop()
		w.recover("database")
		a = w.start("a")
		_, err := a.Admin.LiftAtLeast(context.Background(), "x:1", 50, false)
		w.must(err)
		a.stop()
		w.recover("database")
		resumed, err := w.start("a").Admin.Resume(context.Background(), "x", false)
		w.must(err)
		is(w, "the series that stay halted", resumed.HaltedSeries, 1)
	})
}

func TestAnExportNeitherLiftsASeriesNorLosesItsHalt(t *testing.T) {
	eachSeriesModeIn(t, unwitnessed, func(w *world, a, b *node) {
		a.get("x:7", 5)
		stale, err := a.export()
		w.must(err)
		backup := w.db.Dump()
		a.get("x:7", 3000)
		a.stop()
		b.stop()
		w.db.Restore(backup)
		w.recover("database")
		a = w.start("a")
		w.must(a.importRows(stale...))
		_, err = a.Admin.Resume(context.Background(), "x", false)
		w.must(err)
		a.refuses("x:7", 1, service.ErrHalted)

		halted, err := a.export()
		w.must(err)
		a.stop()
		w.use(w.newSite(true, false, 0))
		elsewhere := w.start("elsewhere")
		w.must(elsewhere.importRows(halted...))
		elsewhere.refuses("x:7", 1, service.ErrHalted)
	})
}
