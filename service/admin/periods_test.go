package admin_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/memnode"
)

func invoices(maxID int64) biz.Fields {
	return biz.Fields{Mode: new(dao.ModeStrict), Pattern: new("SI-{yyyy}-{seq:5}"), MaxID: &maxID}
}

// nextYear sets a biz up in 2000, and goes on with a new node in 2001.
func nextYear(t *testing.T, before, after func(n testNode)) {
	synctest.Test(t, func(t *testing.T) {
		store := memstore.New()
		cfg := memnode.Config(store)
		cfg.Witness, cfg.Snowflake = true, false
		for _, step := range []func(testNode){before, after} {
			time.Sleep(200 * 24 * time.Hour)
			n, stop := memnode.Start(t, cfg)
			synctest.Wait()
			step(testNode{n, t, store})
			stop()
		}
	})
}

func (n testNode) atLeast(code string, count int64) {
	n.t.Helper()
	_, err := n.Admin.LiftAtLeast(n.t.Context(), code, count, false)
	check.OK(n.t, err)
}

func TestNoOperationCarriesOnePeriodsStartIntoAnother(t *testing.T) {
	imports := func(maxID int64) func(testNode) {
		return func(n testNode) {
			_, err := n.importRows(false, biz.Row{Code: "x", Fields: invoices(maxID)})
			check.OK(n.t, err)
		}
	}
	for name, c := range map[string]struct {
		act  func(testNode)
		want string
	}{
		"at least": {func(n testNode) { n.atLeast("x", 50) }, "SI-2001-00051"},
		"to":       {func(n testNode) { n.update("x", from(50)) }, "SI-2001-00051"},
		"by": {func(n testNode) {
			_, err := n.Admin.LiftBy(n.t.Context(), "x", 10, false, false)
			check.OK(n.t, err)
		}, "SI-2001-00013"},
		"an import":              {imports(50), "SI-2001-00051"},
		"the first import again": {imports(1254), "SI-2001-00003"},
		"delete and create": {func(n testNode) {
			check.OK(n.t, n.Admin.Delete(n.t.Context(), "x"))
			n.create("x", invoices(7))
		}, "SI-2001-00008"},
		"a restore that loses a lift": {func(n testNode) {
			backup := n.store.Dump()
			n.atLeast("x", 50)
			n.store.Restore(backup)
			time.Sleep(5 * time.Second)
		}, "SI-2001-00051"},
	} {
		t.Run(name, func(t *testing.T) {
			nextYear(t, func(n testNode) { n.create("x", invoices(1254)) }, func(n testNode) {
				check.Is(n.t, "the year's first IDs", n.nextID("x")+" "+n.nextID("x"), "SI-2001-00001 SI-2001-00002")
				c.act(n)
				check.Is(n.t, "the next ID", n.nextID("x"), c.want)
			})
		})
	}
}

func TestAnExportLeavesAStartWithItsPeriod(t *testing.T) {
	nextYear(t, func(n testNode) { n.create("x", invoices(1254)) }, func(n testNode) {
		n.nextID("x")
		check.Is(n.t, "the export", n.export(""), "[x=0 x/2001=1 x/2000=1254]")
	})
}

func TestASeriesDoesNotTakeItsParentsOldStart(t *testing.T) {
	shops := biz.Fields{Mode: new(dao.ModeStrict), Series: new(true), Pattern: new("{series}-{yyyy}-{seq:5}"), MaxID: new(int64(1254))}
	nextYear(t, func(n testNode) {
		n.create("x", shops)
		check.Is(n.t, "the first ID", n.nextID("x:a"), "a-2000-01255")
	}, func(n testNode) {
		n.atLeast("x:a", 50)
		n.create("x:b", from(7))
		check.Is(n.t, "the next IDs", n.nextID("x:a")+" "+n.nextID("x:b")+" "+n.nextID("x:c"), "a-2001-00051 b-2001-00008 c-2001-00001")
	})
}
