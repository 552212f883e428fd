//go:build linux

package e2e

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

// In this file the database has no etcd beside it, and no key is set but a short lease. The ledger finds any repeat.

var (
	shortLease = []string{"snowflake.heartbeat=500ms", "snowflake.lease_ttl=4s"}
	aloneBizs  = map[string]string{
		"order": `"step":50,"max_step":50`, "held": `"step":1000000`, "strict": `"mode":"strict"`, "narrow": `"step":50,"ceiling":999999`,
		"short": `"mode":"strict","pattern":"{yyMMdd}{seq:4}"`,
		"daily": `"pattern":"{yyMMdd}{seq:12}","step":50,"max_step":50`, "shop": `"series":true,"step":50,"max_step":50`,
	}
	wideRoutes   = []string{order, bizRoute("strict"), bizRoute("daily"), flakes}
	narrowRoutes = []string{bizRoute("narrow"), bizRoute("short"), bizRoute("shop:1")}
)

// alone is two nodes, which reach their database through one address.
type alone struct {
	*cluster
	a, b *node
}

func newAlone(t *testing.T, server *testbed.SQL, address string) *alone {
	d := &alone{cluster: clusterOn(t, server, nil, shortLease...)}
	d.env = append(d.env, "mysql.dsn="+d.db.Via(address))
	d.a, d.b = d.node(), d.node()
	d.a.restart()
	d.b.Start()
	for code, fields := range aloneBizs {
		d.a.Create(bizBody(code, fields))
	}
	d.b.awaitReady()
	return d
}

func drawEach(routes []string, nodes ...*node) {
	for _, n := range nodes {
		for _, route := range routes {
			n.until(route, 200, 200, "")
		}
	}
}

func (d *alone) drawAll() {
	drawEach(wideRoutes, d.a, d.b)
	drawEach(narrowRoutes, d.a, d.b)
}

// checkExact needs the last ID of the strict biz.
func (d *alone) checkExact(last int64) {
	d.t.Helper()
	d.a.until(order, 200, 200, "")
	d.b.until(order, 200, 200, "")
	is(d.t, "the next strict ID", d.b.draw(bizRoute("strict"), 1), last+1)
	d.drawAll()
	is(d.t, "whether there was an estimate", strings.Contains(d.a.Log()+d.b.Log(), "counters_estimated"), false)
}

func eachSQL(t *testing.T, test func(t *testing.T, server *testbed.SQL)) {
	testbed.SkipIfShort(t)
	t.Parallel()
	t.Run("mysql", func(t *testing.T) { test(t, sharedMySQL()) })
	t.Run("postgres", func(t *testing.T) { test(t, sharedPostgres()) })
}

func TestAloneAFailoverHealsOrIsEstimated(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	for section, options := range map[string][]string{"mysql": nil, "postgres": {"synchronous_commit=local"}} {
		t.Run(section, func(t *testing.T) {
			pair := testbed.StartReplicated(t, section, options...)
			wire, keeper := testbed.StartTripwire(t, pair.Primary.Address), testbed.StartKeeper(t, pair.Primary)
			direct, proxied := newAlone(t, pair.Primary, wire.Address), newAlone(t, pair.Primary, keeper.Address)
			bereaved := newAlone(t, pair.Primary, wire.Address)
			pair.Lag()

			last := map[*alone]int64{}
			late := direct.start() // whose worker ID the replica never hears of
			late.draw(flakes, 1000)
			for _, d := range []*alone{direct, proxied, bereaved} {
				d.drawAll()
				d.a.draw(bizRoute("held"), 1)
				last[d] = d.a.draw(bizRoute("strict"), 1)
			}
			l := direct.newLoad(time.Minute)
			l.call(direct.a.Client, bizRoute("held"), 1, 5*time.Millisecond)
			bereaved.b.Kill()
			pair.Promote()
			wire.Redirect(pair.Replica.Address)
			keeper.Redirect(pair.Replica)
			promoted := time.Now()

			direct.a.until(order, 200, 200, "")
			t.Logf("ranges were reserved again after %s", time.Since(promoted).Round(100*time.Millisecond))
			direct.checkExact(last[direct])
			l.flawless()
			is(t, "whether a new node shares a worker ID", workerOf(direct.start().draw(flakes, 1)) == workerOf(late.draw(flakes, 1)), false)
			proxied.checkExact(last[proxied])

			a := bereaved.a
			a.awaitAlarm("counters_estimated")
			drawEach(wideRoutes, a)
			for _, route := range narrowRoutes {
				a.until(route, 200, 409, "halted")
			}
			says(t, a.remote("biz", "lift", "narrow", "--at-least", "200000"), "narrow")
			a.until(bizRoute("narrow"), 200, 200, "")
		})
	}
}

func TestAloneALateAnswerEndsTheHalts(t *testing.T) {
	eachSQL(t, func(t *testing.T, server *testbed.SQL) {
		d := newAlone(t, server, server.Address)
		dump := d.db.Dump(t)
		d.drawAll()
		d.b.Signal(syscall.SIGSTOP)
		d.db.Restore(t, dump)
		d.a.awaitAlarm("counters_estimated")
		d.a.until(bizRoute("narrow"), 200, 409, "halted")
		d.b.Signal(syscall.SIGCONT)
		d.drawAll()
	})
}

func TestAloneADumpUnderRunningNodesHeals(t *testing.T) {
	eachSQL(t, func(t *testing.T, server *testbed.SQL) {
		d := newAlone(t, server, server.Address)
		dump := d.db.Dump(t)
		for range 2 {
			d.drawAll()
			last := d.a.draw(bizRoute("strict"), 1)
			d.db.Restore(t, dump)
			d.a.awaitAlarm("database_rewound")
			d.checkExact(last)
		}
	})
}

func TestAloneRebuildingTheTablesNeedsNothing(t *testing.T) {
	eachSQL(t, func(t *testing.T, server *testbed.SQL) {
		d := newAlone(t, server, server.Address)
		d.drawAll()
		last := d.a.draw(bizRoute("strict"), 1)
		rebuilds := []string{"VACUUM FULL", "REINDEX TABLE idmint_sequence"}
		if server.Section == "mysql" { // the second is how gh-ost ends
			rebuilds = []string{"ALTER TABLE idmint_store ENGINE=InnoDB; ALTER TABLE idmint_period ENGINE=InnoDB",
				"CREATE TABLE ghost LIKE idmint_sequence; INSERT INTO ghost SELECT * FROM idmint_sequence; RENAME TABLE idmint_sequence TO old, ghost TO idmint_sequence"}
		}
		for _, statements := range rebuilds {
			testbed.Exec(t, d.db.Root, statements)
		}
		d.checkExact(last)
		d.a.stop()
		d.b.stop()
		d.a.restart()
	})
}

func TestAloneARestartNeedsNothing(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	for section, start := range map[string]func(*testing.T) *testbed.SQL{
		"mysql": func(t *testing.T) *testbed.SQL {
			return testbed.StartMySQL(t, "--innodb-flush-log-at-trx-commit=1", "--sync-binlog=1")
		},
		"postgres": func(t *testing.T) *testbed.SQL { return testbed.StartPostgres(t, false, "fsync=on") },
	} {
		t.Run(section, func(t *testing.T) {
			server := start(t)
			running, killed := newAlone(t, server, server.Address), newAlone(t, server, server.Address)
			running.drawAll()
			killed.drawAll()
			last := running.a.draw(bizRoute("strict"), 1)
			lastOfKilled := killed.a.draw(bizRoute("strict"), 1)
			killed.a.Kill()
			killed.b.Kill()
			server.Kill()
			server.Start()
			killed.a.Start()
			killed.b.restart()
			running.checkExact(last)
			killed.checkExact(lastOfKilled)
		})
	}
}

func TestAloneACrashThatLosesCommitsRepeatsNothing(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	server := testbed.StartMySQL(t, "--innodb-flush-log-at-trx-commit=0", "--innodb-flush-log-at-timeout=2700")
	running, killed := newAlone(t, server, server.Address), newAlone(t, server, server.Address)
	testbed.Exec(t, server.Root, "SET GLOBAL innodb_flush_log_at_trx_commit = 1; CREATE DATABASE flushes; CREATE TABLE flushes.bizs (n INT); "+
		"INSERT INTO flushes.bizs VALUES (1); SET GLOBAL innodb_flush_log_at_trx_commit = 0")
	killed.drawAll()
	running.drawAll()
	last := running.a.draw(bizRoute("strict"), 1)
	killed.a.Kill()
	killed.b.Kill()
	server.Kill()
	server.Start()
	running.checkExact(last)
	killed.a.listen()
	drawEach(wideRoutes, killed.a)
	killed.a.awaitAlarm("counters_estimated")
}

func TestAloneWithNoSurvivorItIsUnverified(t *testing.T) {
	eachSQL(t, func(t *testing.T, server *testbed.SQL) {
		d := newAlone(t, server, server.Address)
		old := d.db.Dump(t)
		d.drawAll()
		last := d.a.draw(bizRoute("strict"), 1)
		d.a.stop()
		d.b.stop()
		term := d.terminal()

		d.db.Restore(t, d.db.Dump(t))
		d.a.listen()
		d.a.isUnverified()
		term.refuses("idmint adopt", "--nothing-lost")
		says(t, term.run("idmint recover --stores database --nothing-lost"), "Nothing has changed")
		d.a.refuses(order, 1, 503, "unverified")
		term.run(blocksOf(t, "operations/recovery.md")["When nodes say `unverified`"][1])
		d.b.restart()
		d.checkExact(last)

		d.a.Kill()
		d.b.Kill()
		d.db.Restore(t, old)
		d.a.listen()
		d.a.isUnverified()
		term.run(blocksOf(t, "operations/recovery.md")["When nodes say `unverified`"][0])
		drawEach(wideRoutes[:3], d.a)
		d.a.until(flakes, 1, 503, "no_worker")
		d.a.Until("/readyz", 200, "") // or a balancer would hold back the segments too
	})
}

func TestAloneARestoreThatIsCutShortIsUnverified(t *testing.T) {
	eachSQL(t, func(t *testing.T, server *testbed.SQL) {
		d := newAlone(t, server, server.Address)
		d.a.draw(order, 1)
		old := d.db.Dump(t)
		drawEach(wideRoutes[:3], d.a, d.b)
		d.a.stop()
		d.b.stop()
		d.db.Restore(t, old)
		testbed.Exec(t, d.db.Root, "DELETE FROM idmint_settings")
		testbed.Exec(t, d.db.Root, "DELETE FROM idmint_worker")

		d.a.listen()
		says(t, d.a.until(order, 1, 503, "unverified").Body, "a restore is under way or was cut short")
		term := d.terminal()
		term.refuses("idmint doctor", "a restore is under way or was cut short")
		term.refuses("idmint adopt", "a restore is under way or was cut short")
		term.run("idmint recover --stores database --yes")
		drawEach(wideRoutes[:3], d.a)
	})
}

func TestAloneACopyFromAPostgresTemplateIsUnverified(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	server := sharedPostgres()
	d := newAlone(t, server, server.Address)
	d.drawAll()
	d.a.stop()
	d.b.stop()
	copied := *d.db
	copied.Name += "copy"
	testbed.Exec(t, server.Root, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '"+d.db.Name+"'")
	testbed.Exec(t, server.Root, "CREATE DATABASE "+copied.Name+" OWNER idmint TEMPLATE "+d.db.Name)
	d.env = append(d.env, "mysql.dsn="+copied.DSN())
	staging := d.node()
	staging.listen()
	staging.isUnverified()
}

// isUnverified checks that every place where an operator would look names the cures.
func (n *node) isUnverified() {
	t := n.cluster.t
	t.Helper()
	cures := []string{"idmint recover --stores database", "--nothing-lost", "idmint clone"}
	says(t, n.until(order, 1, 503, "unverified").Body, cures...)
	n.until(flakes, 1, 503, "unverified")
	testbed.Eventually(t, "the end of the start", func() error {
		answer := n.Get("/readyz")
		return expect(!strings.Contains(answer.Body, "is starting") && strings.Contains(n.Log(), "idmint clone"), "%s", answer)
	})
	says(t, n.Expect(503, "GET", "/readyz", "").Body, cures...)
	n.awaitAlarm("unverified")
	says(t, n.Log(), cures...)
	says(t, n.Get("/admin/cluster").Body, append(cures, `"cause":"unverified"`)...)
	output, status := n.cluster.command([]string{"doctor"})
	is(t, "the doctor's status", status, 1)
	says(t, output, append(cures, "unverified")...)
}
