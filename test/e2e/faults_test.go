//go:build linux

package e2e

import (
	"testing"

	"github.com/idmint/idmint/test/testbed"
)

// This file has the cells of docs/operations/faults.md that no other test shows.

func TestAKilledEmbeddedNodeLeavesAGap(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	a := clusterOn(t, nil, nil).start()
	a.Create(`{"biz_code":"order"}`)
	a.draw(order, 1)
	a.Kill()
	a.restart()
	is(t, "whether it goes on above the range that it held", a.draw(order, 1) > 1000, true)
}

func TestAloneIDsFlowFromMemoryWhileTheDatabaseIsDown(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := clusterOn(t, sharedSQL(), nil, "snowflake.heartbeat=200ms", "snowflake.horizon=8s")
	proxy := testbed.StartProxy(t, c.db.Server.Address)
	a := c.start("mysql.dsn=" + c.db.Via(proxy.Address))
	a.Create(`{"biz_code":"order"}`)
	a.Create(`{"biz_code":"strict","mode":"strict"}`)
	a.draw(order, 1)
	a.draw(bizRoute("strict"), 1)
	proxy.Refuse()
	a.awaitAlarm("database_down")
	a.draw(flakes, 1)
	is(t, "the last ID in memory", a.draw(order, 999), 1000)
	a.refuses(order, 1, 503, "store_unavailable")
	a.refuses(bizRoute("strict"), 1, 503, "store_unavailable")
	a.until(flakes, 1, 503, "store_unavailable")

	proxy.Heal()
	for _, route := range []string{order, bizRoute("strict"), flakes} {
		a.until(route, 1, 200, "")
	}
}

func TestAloneANodeGivesUpItsWorkerIDToADatabaseThatWasEmptied(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := clusterOn(t, sharedSQL(), nil)
	old := c.start()
	worker := workerOf(old.draw(flakes, 1))
	c.db.Empty(t)
	fresh := c.start()
	is(t, "the new node's worker ID", workerOf(fresh.draw(flakes, 1)), worker)
	old.refuses(flakes, 1, 503, "no_worker") // already, or the two would share it
	says(t, old.until(flakes, 1, 503, "no_worker").Body, "the database was emptied")
}

func TestAloneAnEmptyDatabaseLooksNew(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := clusterOn(t, sharedSQL(), nil)
	a := c.start()
	a.Create(`{"biz_code":"order"}`)
	a.draw(order, 5000)
	a.stop()
	c.db.Empty(t)
	a.restart()
	a.refuses(order, 1, 404, "unknown_biz")
	a.Create(`{"biz_code":"order","max_id":5000}`)
	is(t, "the next ID", a.draw(order, 1), 5001)
}
