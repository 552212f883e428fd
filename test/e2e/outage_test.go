//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/idmint/idmint/test/testbed"
)

func eachOutage(t *testing.T, test func(t *testing.T, harm func(*testbed.Proxy))) {
	t.Parallel()
	t.Run("down", func(t *testing.T) { test(t, (*testbed.Proxy).Refuse) })
	t.Run("hanging", func(t *testing.T) { test(t, (*testbed.Proxy).Hang) })
}

func TestMySQLGoesAway(t *testing.T) {
	testbed.SkipIfShort(t)
	eachOutage(t, func(t *testing.T, harm func(*testbed.Proxy)) {
		c := newCluster(t)
		proxy := testbed.StartProxy(t, c.db.Server.Address)
		a := c.start("mysql.dsn=" + c.db.Via(proxy.Address))
		a.Create(`{"biz_code":"order"}`)
		a.draw(order, 1)
		harm(proxy)
		a.awaitAlarm("database_down")
		is(t, "the segments' state", a.Get("/readyz/segment").Field("status"), "degraded")
		is(t, "the last ID in memory", a.draw(order, 999), 1000)
		a.refuses(order, 1, 503, "store_unavailable")
		a.refuses("/segment/get/unseen", 1, 503, "store_unavailable")
		must(t, a.Do("POST", "/admin/biz", `{"biz_code":"x"}`).Is(503, "store_unavailable"))
		must(t, a.Get("/readyz/segment").Is(503, "not_ready"))
		is(t, "the node's state", a.Get("/readyz").Field("status"), "degraded")
		a.draw(flakes, 1)

		proxy.Heal()
		a.until(order, 1, 200, "")
		a.awaitReady()
		harm(proxy)
		a.stop()
	})
}

func TestEtcdGoesAway(t *testing.T) {
	testbed.SkipIfShort(t)
	eachOutage(t, func(t *testing.T, harm func(*testbed.Proxy)) {
		c := newCluster(t, "snowflake.heartbeat=200ms", "snowflake.horizon=1h")
		proxy := testbed.StartProxy(t, c.etcd.Addresses[0])
		patient, hasty := c.start("etcd.endpoints="+proxy.Address), c.start("etcd.endpoints="+proxy.Address, "snowflake.horizon=2s")
		patient.Create(`{"biz_code":"order","step":1000000000}`)
		patient.Create(`{"biz_code":"cold"}`)
		hasty.draw(order, 1)
		l := c.load(patient)
		l.progress()
		harm(proxy)
		hasty.until(flakes, 1, 503, "store_unavailable")
		hasty.draw(order, 1)
		hasty.refuses(bizRoute("cold"), 1, 503, "store_unavailable")
		must(t, hasty.Get("/admin/workers").Is(503, "store_unavailable"))
		patient.awaitAlarm("registry_down")

		proxy.Heal()
		hasty.until(flakes, 1, 200, "")
		hasty.until(bizRoute("cold"), 1, 200, "")
		l.flawless()
		harm(proxy)
		patient.stop()
	})
}

func TestAStoreIsDownWhenTheNodeStarts(t *testing.T) {
	testbed.SkipIfShort(t)
	eachOutage(t, func(t *testing.T, harm func(*testbed.Proxy)) {
		c := newCluster(t)
		mysql, etcd := testbed.StartProxy(t, c.db.Server.Address), testbed.StartProxy(t, c.etcd.Addresses[0])
		harm(mysql)
		harm(etcd)
		a := c.node("mysql.dsn="+c.db.Via(mysql.Address), "etcd.endpoints="+etcd.Address)
		a.listen()
		a.awaitAlarm("database_down")
		a.refuses(order, 1, 503, "store_unavailable")
		a.refuses(flakes, 1, 503, "store_unavailable")
		a.Until("/readyz", 503, "not_ready")

		mysql.Heal()
		testbed.Eventually(t, "the cause in the log", func() error { return expect(strings.Contains(a.Log(), "etcd at "+etcd.Address), "no") })
		a.Until("/readyz/segment", 503, "not_ready")
		etcd.Heal()
		a.awaitReady()
		a.Create(`{"biz_code":"order"}`)
		a.draw(order, 1)
		a.draw(flakes, 1)
	})
}
