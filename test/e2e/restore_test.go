//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/idmint/idmint/test/testbed"
)

func TestWithTheWitnessRestoringADumpRepeatsNothing(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := newCluster(t)
	a, b := c.start(), c.start()
	a.Create(`{"biz_code":"order","step":50,"max_step":50}`)
	dump := c.db.Dump(t)
	l := c.load(a, b)
	for range 3 {
		l.progress()
		c.db.Restore(t, dump)
		a.until(order, 1000, 200, "")
	}
	l.stop()
	is(t, "a node raised the alarm", strings.Contains(a.Log()+b.Log(), "database_rewound"), true)

	a.Kill() // now no node remembers anything
	b.Kill()
	c.db.Restore(t, dump)
	is(t, "the restored max_id", c.maxID("order"), 0)
	a.restart()
	a.draw(order, 1000)
}

func TestMySQLFailsOverBehindOneAddress(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	primary, replica := testbed.StartMySQL(t), testbed.StartMySQL(t)
	for name, lagging := range map[string]bool{"to a replica that has caught up": false, "to a lagging replica, with the witness": true} {
		t.Run(name, func(t *testing.T) {
			c, next := clusterOn(t, primary, sharedEtcd(), fmt.Sprint("segment.witness=", lagging)), replica.NewDatabase(t)
			address := testbed.StartTripwire(t, primary.Address) // it leaves open connections on the old server
			busy, idle := c.start("mysql.dsn="+c.db.Via(address.Address)), c.start("mysql.dsn="+c.db.Via(address.Address))
			busy.Create(`{"biz_code":"order","step":50,"max_step":50}`)
			busy.Create(`{"biz_code":"quiet"}`)
			idle.draw("/segment/get/quiet", 1)
			dump := c.db.Dump(t)
			l := c.load(busy, busy, busy)
			l.progress()

			testbed.Exec(t, primary.Root, "SET GLOBAL read_only = 1")
			defer testbed.Exec(t, primary.Root, "SET GLOBAL read_only = 0")
			busy.awaitAlarm("reserve_failing")
			if !lagging {
				dump = c.db.Dump(t)
			}
			next.Restore(t, dump)
			address.Redirect(replica.Address)
			busy.until(order, 1000, 200, "")
			l.progress()

			// The pool may still hold connections to the old server, each of which fails one write.
			testbed.Eventually(t, "the biz", func() error {
				answer := busy.Do("PATCH", "/admin/biz/order", `{}`)
				return expect(answer.Status == 200 && answer.Field("halted") == "false", "%s", answer.Body)
			})
			testbed.Eventually(t, "a change", func() error { return busy.Do("PATCH", "/admin/biz/quiet", `{"halted":true}`).Is(200, "") })
			testbed.Eventually(t, "a node that only reads to follow", func() error { return idle.Do("HEAD", "/segment/get/quiet", "").Is(409, "") })
		})
	}
}

func TestTwoProcessesShareADataDirectory(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := clusterOn(t, nil, nil)
	a, b := c.node(), c.node()
	a.Start()
	b.restart()
	a.awaitReady()
	a.Create(`{"biz_code":"order","step":20,"max_step":20}`)
	l := c.load(a, b)
	for range 5 {
		l.progress()
	}
	l.flawless()
}

func TestTheEmbeddedStoreCannotBeWritten(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	a := clusterOn(t, nil, nil, "request_timeout=500ms").start()
	a.Create(`{"biz_code":"order"}`)
	a.draw(order, 1)
	fileSize := func(limit uint64) { // fails every write, as a full disk does, and needs no root
		must(t, unix.Prlimit(a.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: limit, Max: unix.RLIM_INFINITY}, nil))
	}
	for _, recovery := range []func(){func() { fileSize(unix.RLIM_INFINITY) }, func() { a.Kill(); a.restart() }} {
		fileSize(0)
		a.until(order, 5000, 503, "store_unavailable")
		a.draw(flakes, 1)
		recovery()
		a.until(order, 5000, 200, "")
	}
}
