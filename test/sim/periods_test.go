package sim

import (
	"context"
	"testing"
	"time"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

func dailyOf(digits string) biz.Fields {
	return biz.Fields{Pattern: new("{yyMMdd}{seq:" + digits + "}")}
}

func (n *node) secondsLeft(code string) time.Duration {
	usage, _ := n.Catalog.Served(code)
	return time.Duration(min(usage.SecondsLeft(), 1e6)) * time.Second
}

// lasts draws ten IDs a second, and returns for how long it was served, up to a limit.
func (n *node) lasts(code string, limit time.Duration) time.Duration {
	for served := time.Duration(0); served < limit; served += time.Second {
		if _, err := n.draw(code, 10); err != nil {
			return served
		}
		time.Sleep(time.Second)
	}
	return limit
}

func TestTheCoverHoldsAcrossMidnight(t *testing.T) {
	ofShops := biz.Fields{Series: new(true), Pattern: new("{series}{yyMMdd}{seq:9}")}
	for code, fields := range map[string]biz.Fields{"x": dailyOf("9"), "x:7": ofShops} {
		story(t, func(w *world) {
			w.sleepUntil("2026-12-25T23:55:00Z")
			a := w.start("a")
			a.create("x", fields)
			a.lasts(code, 5*time.Minute-5*time.Second)
			a.db.set(refused)
			promised := a.secondsLeft("x")
			is(w, "a promise of the cover", promised >= cover, true)
			served := a.lasts(code, time.Hour)
			is(w, "served for about what was promised", served > promised*9/10 && served < promised*11/10, true)
		})
	}
}

func TestTheTimeLeftEndsWithAPeriodThatHasNoSuccessor(t *testing.T) {
	story(t, func(w *world) {
		w.sleepUntil("2026-12-25T23:48:00Z")
		a := w.start("a")
		a.create("x", biz.Fields{Pattern: new("{yyMMdd}{seq:9}"), Step: new(int64(1e6))})
		a.lasts("x", time.Minute)
		a.db.set(refused)
		a.lasts("x", 10*time.Minute)
		is(w, "a minute at most", a.secondsLeft("x") <= time.Minute, true)
	})
}

func TestAQuietPeriodReservesOnlyForTheNext(t *testing.T) {
	story(t, func(w *world) {
		w.sleepUntil("2026-12-25T12:30:00Z")
		a := w.start("a")
		a.create("x", biz.Fields{Pattern: new("{yyMMddHH}{seq:6}")})
		a.get("x", 1)
		w.sleepUntil("2026-12-25T13:00:01Z")
		a.db.set(refused)
		is(w, "the hour's first ID", a.get("x", 1), 26122513_000001)
		a.db.set(healthy)
		w.sleepUntil("2026-12-25T16:30:00Z")
		is(w, "the periods", w.keys("witness/x/period/"), 3)
	})
}

func TestARecoveryCoversWhatWasReservedAhead(t *testing.T) {
	for _, digits := range []string{"6", "12"} { // one is halted, and the other lifted by an estimate
		unwitnessed(t, func(w *world) {
			w.unordered["x"] = true
			w.sleepUntil("2028-12-25T23:54:00Z")
			unseen := w.start("unseen")
			unseen.create("x", dailyOf(digits))
			backup := w.db.Dump()
			unseen.lasts("x", 3*time.Second)
			unseen.setLinks(refused)
			time.Sleep(time.Minute)
			w.db.Restore(backup)
			recovery := w.host("operator").recovery("database")
			recovery.Loss = biz.Loss{Span: 600, Nodes: 1, Cover: cover.Seconds()}
			if digits == "6" {
				recovery.Loss.Span = 0
			}
			_, err := recovery.Run(context.Background())
			w.must(err)
			a := w.start("a")
			if digits == "6" {
				a.refuses("x", 1, service.ErrHalted)
				_, err = a.Admin.LiftAtLeast(context.Background(), "x", 10_000, false)
				w.must(err)
			}
			w.sleepUntil("2028-12-26T00:00:01Z")
			is(w, "the unseen node's count", unseen.get("x", 1)%1e6, 1)
			a.get("x", 1)
		})
	}
}

func TestSeriesThatAreLiftedOneByOneCoverWhatWasReservedAhead(t *testing.T) {
	for _, byFile := range []bool{false, true} {
		unwitnessed(t, func(w *world) {
			ctx := context.Background()
			w.sleepUntil("2028-12-25T23:54:00Z")
			unseen := w.start("unseen")
			unseen.create("x", biz.Fields{Series: new(true), Pattern: new("{series}{yyMMdd}{seq:6}")})
			unseen.create("x:7", biz.Fields{MaxID: new(int64(10_000))})
			backup := w.db.Dump()
			unseen.lasts("x:7", 3*time.Second)
			unseen.setLinks(refused)
			time.Sleep(time.Minute)
			w.db.Restore(backup)
			w.recover("database")
			a := w.start("a")
			if byFile {
				w.must(a.importRows(biz.Row{Code: "x:7", Fields: biz.Fields{MaxID: new(int64(10_000))}}))
			} else {
				_, err := a.Admin.LiftAtLeast(ctx, "x:7", 20_000, false)
				w.must(err)
			}
			_, err := a.Admin.Resume(ctx, "x", false)
			w.must(err)
			rows, err := a.export()
			w.must(err)
			is(w, "tomorrow in an export", rows[len(rows)-1].Period, "281226")
			w.sleepUntil("2028-12-26T00:00:01Z")
			is(w, "the unseen node's count", unseen.get("x:7", 1)%1e6, 1)
			a.get("x:7", 1)
		})
	}
}
