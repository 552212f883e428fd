//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

// In this file the database forgets, and nobody sets a key or runs a command. The ledger finds any repeat.

// What the nodes do while it forgets.
const (
	running   = "running"
	restarted = "killed with it, and restarted"
	stopped   = "stopped before, and started after"
)

var forgetfulBizs = map[string]string{
	"order": `"step":50,"max_step":50`, "strict": `"mode":"strict"`, "daily": `"pattern":"{yyyyMMdd}{seq:7}","step":50,"max_step":50`,
	"shop": `"series":true,"step":50,"max_step":50`, "lifted": `"step":50`,
}

var forgetfulRoutes = []string{order, bizRoute("strict"), bizRoute("daily"), bizRoute("shop:1"), flakes}

// forgetful is two nodes with default settings, which reach the database through one address.
type forgetful struct {
	*cluster
	how   string
	wire  *testbed.Tripwire
	nodes []*node
}

func newForgetful(t *testing.T, server *testbed.SQL, how string) *forgetful {
	f := &forgetful{cluster: clusterOn(t, server, sharedEtcd()), how: how, wire: testbed.StartTripwire(t, server.Address)}
	f.env = append(f.env, "mysql.dsn="+f.db.Via(f.wire.Address))
	f.nodes = []*node{f.start(), f.start()}
	for code, fields := range forgetfulBizs {
		f.nodes[0].Create(bizBody(code, fields))
	}
	return f
}

func (f *forgetful) drawAll() {
	for _, n := range f.nodes {
		for _, route := range forgetfulRoutes {
			n.until(route, 500, 200, "")
		}
	}
}

// work is all that the database will forget.
func (f *forgetful) work() {
	f.drawAll()
	f.nodes[0].Expect(200, "PATCH", "/admin/biz/lifted", `{"max_id":1000000}`)
	f.nodes[0].Create(`{"biz_code":"late"}`)
	f.nodes[0].draw(bizRoute("late"), 10)
	for _, n := range f.nodes {
		switch f.how {
		case restarted:
			n.Kill()
		case stopped:
			n.stop()
		}
	}
}

func (f *forgetful) check() {
	for _, n := range f.nodes {
		if f.how != running {
			n.restart()
		}
	}
	f.drawAll()
	a := f.nodes[0]
	is(f.t, f.how+": the lift holds", f.nodes[1].draw(bizRoute("lifted"), 1) > 1000000, true)
	testbed.Eventually(f.t, f.how+": only the lost biz to need an operator", func() error {
		alarms := a.Get("/admin/status").Field("alarms")
		return expect(strings.Contains(alarms, `"kind":"biz_lost","biz":"late"`) && !strings.Contains(alarms, "database_"), "%s", alarms)
	})
	is(f.t, f.how+": the alarm came, which shows that it forgot", strings.Contains(a.Log()+f.nodes[1].Log(), "database_rewound"), true)
	a.Create(`{"biz_code":"late"}`)
	a.until(bizRoute("late"), 10, 200, "")
}

// forget plays one fault for each thing that the nodes may do meanwhile. prepare comes before the work that is lost.
func forget(t *testing.T, server *testbed.SQL, prepare, fault func(all []*forgetful)) {
	var all []*forgetful
	for _, how := range []string{running, restarted, stopped} {
		all = append(all, newForgetful(t, server, how))
	}
	prepare(all)
	for _, f := range all {
		f.work()
	}
	fault(all)
	for _, f := range all {
		f.check()
	}
}

func TestByDefaultAFailoverToALaggingReplicaRepeatsNothing(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	for section, options := range map[string][]string{"mysql": nil, "postgres": {"synchronous_commit=local"}} {
		t.Run(section, func(t *testing.T) {
			pair := testbed.StartReplicated(t, section, options...)
			forget(t, pair.Primary, func([]*forgetful) { pair.Lag() }, func(all []*forgetful) {
				pair.Promote()
				for _, f := range all {
					f.wire.Redirect(pair.Replica.Address)
				}
			})
		})
	}
}

func TestByDefaultARestoreRepeatsNothing(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	for section, server := range map[string]func() *testbed.SQL{"mysql": sharedMySQL, "postgres": sharedPostgres} {
		t.Run(section, func(t *testing.T) {
			dumps := map[*forgetful]string{}
			forget(t, server(), func(all []*forgetful) {
				for _, f := range all {
					dumps[f] = f.db.Dump(t)
				}
			}, func(all []*forgetful) {
				for _, f := range all {
					f.db.Restore(t, dumps[f])
				}
			})
		})
	}
}

func TestByDefaultACrashThatLosesCommitsRepeatsNothing(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	// Left to themselves, the log and the pages would be written within a second.
	server := testbed.StartMySQL(t, "--innodb-flush-log-at-timeout=2700")
	forget(t, server, func([]*forgetful) { testbed.Exec(t, server.Root, "SET GLOBAL innodb_flush_log_at_trx_commit = 0") }, func([]*forgetful) {
		server.Kill()
		server.Start()
	})
}

// copyFiles writes over any files of the same names, as cp does.
func copyFiles(t *testing.T, from, to, pattern string) {
	names, err := filepath.Glob(filepath.Join(from, pattern))
	must(t, err)
	for _, name := range names {
		content, err := os.ReadFile(name)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(to, filepath.Base(name)), content, 0o600))
	}
}

// embedded is a node with default settings, which has taken a backup of its whole directory, and then issued IDs.
func embedded(t *testing.T) (a *node, data, backup string) {
	data, backup = t.TempDir(), t.TempDir()
	a = clusterOn(t, nil, nil, "data_dir="+data).start()
	a.Create(`{"biz_code":"order"}`)
	a.stop()
	copyFiles(t, data, backup, "*")
	a.restart()
	a.draw(order, 50_000)
	a.draw(flakes, 100_000)
	return a, data, backup
}

func TestByDefaultRestoringTheEmbeddedStoreRepeatsNothing(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	for _, how := range []string{running, restarted, stopped} {
		a, data, backup := embedded(t)
		switch how {
		case running:
			testbed.Run(t, testbed.Find(t, "sqlite3"), filepath.Join(data, "idmint.db"), ".timeout 10000", ".restore "+filepath.Join(backup, "idmint.db"))
		case restarted:
			a.Kill()
		case stopped:
			a.stop()
		}
		if how != running {
			testbed.Run(t, "sh", "-c", `rm "$0"/idmint.db*`, data)
			copyFiles(t, backup, data, "idmint.db*")
			a.restart()
		}
		first := a.draw(order, 1)
		is(t, how+": there is no gap after a clean stop", how != stopped || first == 50_001, true)
		a.draw(order, 50_000)
		a.until(flakes, 100_000, 200, "")
		a.awaitAlarm("database_rewound")
	}
}

func TestAnEmbeddedStoreWhoseWitnessIsMissingOrCopiedNeedsARecovery(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	for name, harm := range map[string]func(data, backup string) (dir string){
		"idmint.db alone goes to a new disk": func(data, _ string) string {
			dir := t.TempDir()
			copyFiles(t, data, dir, "idmint.db")
			return dir
		},
		"the backup takes the directory's place": func(_, backup string) string { return backup },
		"the backup is copied over the files": func(data, backup string) string {
			testbed.Run(t, "sh", "-c", `rm "$0"/*-wal "$0"/*-shm`, data)
			copyFiles(t, backup, data, "*")
			return data
		},
	} {
		t.Run(name, func(t *testing.T) {
			a, data, backup := embedded(t)
			a.stop()
			a.cluster.env = append(a.cluster.env, "snowflake.enabled=false") // whose lease a recovery would wait for
			a = a.cluster.start()
			a.draw(order, 50_000)
			a.Kill()
			c := a.cluster
			c.env = append(c.env, "data_dir="+harm(data, backup))
			a = c.node()
			a.listen()
			says(t, a.until(order, 1, 503, "unverified").Body, "witness.db", "idmint recover --stores database")
			says(t, c.terminal().run("idmint recover --stores database --yes"), "order", "rests on a rate")
			a.until(order, 100_000, 200, "")
		})
	}
}

// The files get their old bytes and names back, and keep their birth times, as when a disk is rolled back.
func TestARecoveryCoversASnapshotOfTheEmbeddedStoresDisk(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	a, data, snapshot := embedded(t)
	a.stop()
	testbed.Run(t, "sh", "-c", `rm "$0"/witness.at-*`, data)
	copyFiles(t, snapshot, data, "*")

	says(t, a.cluster.terminal().run("idmint recover --stores database --yes"), "order", "rests on a rate")
	a.listen()
	a.until(order, 100_000, 200, "")
}

func TestAnEmbeddedStoreMovesToANewDiskWithNoGap(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	a, data, _ := embedded(t)
	a.stop()
	c, moved := a.cluster, t.TempDir()
	copyFiles(t, data, moved, "*")
	c.env = append(c.env, "data_dir="+moved)
	a = c.node()
	a.listen()
	a.isUnverified()
	c.terminal().run("idmint recover --stores database --nothing-lost --yes")
	a.awaitReady()
	is(t, "the next ID", a.draw(order, 1), 50_001)
	a.draw(flakes, 1000)
}

func TestAnEmptyOrAnotherDatabaseIsRefusedBesideTheWitness(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := newCluster(t, brisk...)
	a := c.start()
	a.Create(`{"biz_code":"order"}`)
	a.draw(order, 5000)
	a.stop()

	second := "mysql.dsn=" + c.db.Server.NewDatabase(t).DSN()
	c.refusesToStart("an etcd.prefix of its own", second)
	c.start(second, "etcd.prefix="+c.etcd.NewPrefix())
	c.refusesToStart("this node disagrees", second)

	c.db.Empty(t)
	c.refusesToStart("idmint recover --stores database")
	says(t, c.terminal().run("idmint recover --stores database --yes"), "1 exact")
	a.restart()
	a.Create(`{"biz_code":"order"}`)
	is(t, "the next ID", a.draw(order, 1), 5001)
}

func TestOnlyServeAndMigrateCreateAStore(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	data := filepath.Join(t.TempDir(), "data")
	c := clusterOn(t, nil, nil, "data_dir="+data)
	term := c.terminal()
	term.write("new.yaml", "data_dir: "+data)
	for _, command := range []string{"recover --stores database --yes", "recover --stores database", "adopt", "copy --from leaf", "move --to new.yaml --yes"} {
		term.refuses("idmint "+command, "there is no embedded store")
	}
	source := clusterOn(t, nil, nil)
	source.start()
	other := source.terminal()
	other.write("new.yaml", "data_dir: "+data)
	other.refuses("idmint move --to new.yaml --yes", "idmint migrate")
	_, err := os.Stat(data)
	is(t, "the directory is missing", os.IsNotExist(err), true)

	term.run("idmint migrate")
	says(t, other.run("idmint move --to new.yaml --yes"), "Moved.")
	c.start().draw(bizRoute("demo"), 1)
}

func TestAFullEtcdCostsEachNodeOneRangeAtMost(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	etcd := testbed.StartEtcd(t, 1, nil, "--quota-backend-bytes=2000000")
	c := clusterOn(t, sharedSQL(), etcd, "request_timeout=300ms")
	nodes := []*node{c.start(), c.start(), c.start()}
	nodes[0].Create(`{"biz_code":"order","ceiling":2147483647}`)
	nodes[0].Create(`{"biz_code":"strict","mode":"strict"}`)
	testbed.Eventually(t, "etcd to fill up", func() error {
		_, err := etcd.Client.Put(t.Context(), "/filler", strings.Repeat("x", 200_000))
		return expect(err != nil, "it has room")
	})
	together(len(nodes), func(i int) {
		for range 7 {
			for _, route := range []string{order, bizRoute("strict")} {
				if _, answer, _ := nodes[i].try(route, 1); answer.Status != 503 {
					t.Errorf("%s gives %s", route, answer)
				}
			}
		}
	})
	is(t, fmt.Sprint("order lost at most three steps, of ", c.maxID("order")), c.maxID("order") <= 3000, true)
	is(t, fmt.Sprint("strict lost at most three numbers, of ", c.maxID("strict")), c.maxID("strict") <= 3, true)
}

func TestStrictModeOnThreeNodesSkipsNoNumber(t *testing.T) {
	testbed.SkipIfShort(t)
	c := newCluster(t, "request_timeout=30s")
	nodes := []*node{c.start(), c.start(), c.start()}
	nodes[0].Create(`{"biz_code":"order","mode":"strict"}`)
	l := c.newLoad(time.Minute)
	for i := range 12 {
		l.call(nodes[i%3].Client, order, 1, 0)
	}
	testbed.Eventually(t, "enough IDs", func() error { return expect(l.answered.Load() > 3000, "%d", l.answered.Load()) })
	l.flawless()
	is(t, "max_id", c.maxID("order"), c.ledger.count(order))
}
