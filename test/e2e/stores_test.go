//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

var withGalera = flag.Bool("galera", false, "run the test on a Galera cluster too")

// hasNoAlarm allows cover_short, which a biz with a small max_step earns if the test lasts a minute.
func (n *node) hasNoAlarm() {
	n.cluster.t.Helper()
	for line := range strings.Lines(n.Log()) {
		if strings.Contains(line, `"msg":"alarm"`) && !strings.Contains(line, `"kind":"cover_short"`) {
			n.cluster.t.Fatalf("an alarm was raised: %s", line)
		}
	}
}

// changeUnderLoad has nodes compete for a biz of each mode, while an admin changes them.
func changeUnderLoad(c *cluster, nodes ...*node) {
	c.t.Helper()
	bizs := map[string]string{"order": `"step":10,"max_step":10`, "strict": `"mode":"strict"`, "dated": `"mode":"strict","pattern":"{yyyy}{seq:9}"`}
	l := c.newLoad(5 * time.Minute)
	for code, fields := range bizs {
		nodes[0].Create(bizBody(code, fields))
		for _, n := range nodes {
			l.call(n.Client, bizRoute(code), 10, time.Millisecond)
		}
	}
	l.call(nodes[0].Client, flakes, 10, 10*time.Millisecond)
	for i := range 20 {
		for code := range bizs {
			nodes[i%len(nodes)].Expect(200, "PATCH", "/admin/biz/"+code, fmt.Sprintf(`{"description":"%d"}`, i))
		}
		time.Sleep(100 * time.Millisecond) // so that the nodes poll meanwhile
	}
	nodes[0].Expect(200, "POST", "/admin/import", "biz_code,description\norder,a\nstrict,b\ndated,c\n")
	l.flawless()
	for _, n := range nodes {
		n.hasNoAlarm()
	}
}

func TestBusyBizsTakeChanges(t *testing.T) {
	testbed.SkipIfShort(t)
	c := clusterOn(t, sharedSQL(), nil, "request_timeout=20s")
	changeUnderLoad(c, c.start(), c.start(), c.start())
}

func TestMariaDBWithSnapshotIsolation(t *testing.T) {
	testbed.SkipIfShort(t)
	c := clusterOn(t, testbed.StartMySQL(t, "--innodb-snapshot-isolation=ON"), nil, "request_timeout=20s")
	changeUnderLoad(c, c.start(), c.start())
}

func TestGaleraWithWritesOnEveryMember(t *testing.T) {
	if !*withGalera {
		t.Skip("scripts/test.sh --stores runs it")
	}
	members := testbed.StartGalera(t, 3)
	c := clusterOn(t, members[0], nil, "request_timeout=20s")
	var nodes []*node
	for _, member := range members {
		nodes = append(nodes, c.start("mysql.dsn="+c.db.Via(member.Address)))
	}
	changeUnderLoad(c, nodes...)
	var lost int64
	for _, member := range members {
		lost += testbed.Number(t, member.Root, "SELECT SUM(variable_value) FROM information_schema.global_status WHERE variable_name IN ('WSREP_LOCAL_CERT_FAILURES', 'WSREP_LOCAL_BF_ABORTS')")
	}
	is(t, "whether members undid writes", lost > 0, true)

	// The cluster is one server, so the loss of a member, and of its node, is no new life.
	a := nodes[0]
	a.Create(`{"biz_code":"invoice","mode":"strict","ceiling":9999}`)
	a.draw(bizRoute("invoice"), 1)
	nodes[2].Kill()
	members[2].Kill()
	a.until(order, 1, 200, "")
	a.until(bizRoute("invoice"), 1, 200, "")
	is(t, "whether there was a roll call", strings.Contains(a.Log(), "answering a roll call"), false)
}

func TestAProxySendsPlainReadsToALaggingReplica(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	for _, keys := range [][]string{{"etcd.endpoints="}, {}} {
		c := mysqlCluster(t, append(keys, "request_timeout=20s")...)
		first := c.start()
		first.Create(`{"biz_code":"old","step":10,"max_step":10}`)
		replica := c.db.Server.NewDatabase(t)
		replica.Restore(t, c.db.Dump(t)) // and there it stays
		first.draw(bizRoute("old"), 100)
		first.stop()

		proxy := testbed.StartSplitter(t, c.db, replica)
		c.env = append(c.env, "mysql.dsn="+c.db.Via(proxy.Address))
		a, b := c.start(), c.start()
		for range 10 {
			a.draw(bizRoute("old"), 30)
			b.draw(bizRoute("old"), 30)
		}
		changeUnderLoad(c, a, b)
		is(t, "whether the proxy split any read", proxy.Split.Load() > 0, true)
	}
}

func TestOneEtcdFollowerFailsWithoutSayingSo(t *testing.T) {
	testbed.SkipIfShort(t)
	for name, harm := range map[string]func(*testbed.Etcd, int){
		"it hangs":           func(e *testbed.Etcd, i int) { e.Members[i].Signal(syscall.SIGSTOP) },
		"it loses its peers": (*testbed.Etcd).Isolate,
	} {
		t.Run(name, func(t *testing.T) {
			etcd := testbed.StartEtcd(t, 3, nil)
			follower := etcd.Follower()
			endpoints := append([]string{etcd.Endpoints[follower]}, etcd.Endpoints[(follower+1)%3], etcd.Endpoints[(follower+2)%3])
			c := clusterOn(t, sharedSQL(), etcd, append(brisk, "etcd.endpoints="+strings.Join(endpoints, ","))...)
			a := c.start()
			a.Create(`{"biz_code":"order","step":20,"max_step":20}`)
			l := c.load(a)
			l.progress()
			harm(etcd, follower)
			for end := time.Now().Add(5 * time.Second); time.Now().Before(end); { // longer than the horizon
				l.progress()
			}
			c.start().draw(order, 1)
			l.flawless()
		})
	}
}

func TestATableThatForgetsIsRefusedOrWarnedOf(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := leaf.cluster(t)
	testbed.Exec(t, c.db.Root, "ALTER TABLE leaf_alloc ENGINE=MyISAM")
	a := c.start(leaf.inPlace()...)
	a.draw(order, 1)
	a.stop()
	says(t, a.Log(), "leaf_alloc is a MYISAM table")
	testbed.Exec(t, c.db.Root, "ALTER TABLE leaf_alloc ENGINE=MEMORY")
	c.refusesToStart("a restart empties it", leaf.inPlace()...)
	output, _ := c.command([]string{"doctor"}, leaf.inPlace()...)
	says(t, output, "fail database storage")

	c = clusterOn(t, sharedPostgres(), nil)
	c.start().stop()
	testbed.Exec(t, c.db.Root, "ALTER TABLE idmint_period SET UNLOGGED")
	c.refusesToStart("idmint_period is unlogged")
}

func TestDoctorTriesWhatANodeWillDo(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	fails := func(c *cluster, cause string, keys ...string) {
		t.Helper()
		output, status := c.command([]string{"doctor"}, keys...)
		must(t, expect(status == 1 && strings.Contains(output, cause), "want a failure about %q:\n%s", cause, output))
	}
	fails(mysqlCluster(t), "it doesn't exist", leaf.inPlace()...)

	redis := testbed.StartRedis(t, "sentinel")
	c := newCluster(t).useRedis(redis)
	output, status := c.command([]string{"doctor"})
	must(t, expect(status == 0 && redis.Master.Do("DBSIZE") == "0", "%s", output))
	fails(c, "READONLY", "redis.addrs="+redis.Replica.Address)
	redis.Master.Do("ACL SETUSER reader on >" + testbed.RedisPassword + " ~* +@all -@write")
	fails(c, "fail  redis", "redis.addrs="+redis.Master.Address, "redis.user=reader")
}

func TestPostgresLosesNoReservationInACrash(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	server := testbed.StartPostgres(t, false, "wal_writer_delay=10s") // until which a commit that is not synchronous is only in memory
	c := clusterOn(t, server, nil)
	a := c.start()
	for code, fields := range map[string]string{"order": `"step":5,"max_step":5`, "strict": `"mode":"strict"`} {
		a.Create(bizBody(code, fields))
		last := a.draw(bizRoute(code), 50)
		server.Kill()
		server.Start()
		is(t, "whether max_id covers the last ID of "+code, c.maxID(code) >= last, true)
		a.until(bizRoute(code), 50, 200, "")
	}
}

func TestAnApplicationOnPostgresIsSeededAndADeploymentMovesThere(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c, app, target := newCluster(t), sharedPostgres().NewDatabase(t), sharedPostgres().NewDatabase(t)
	testbed.Exec(t, app.Root, `SET ROLE idmint;
		CREATE TABLE orders (id serial PRIMARY KEY); INSERT INTO orders VALUES (7000);
		CREATE TABLE "Users" ("the ?id" bigint GENERATED ALWAYS AS IDENTITY (START 90000) PRIMARY KEY);
		CREATE SEQUENCE shared; SELECT setval('shared', 500); CREATE TABLE parts (id smallint DEFAULT nextval('shared') PRIMARY KEY) PARTITION BY RANGE (id);
		CREATE TABLE part1 PARTITION OF parts DEFAULT; CREATE TABLE tags (name text PRIMARY KEY); CREATE VIEW recent AS SELECT 1`)
	a := c.start()
	output, status := c.command([]string{"biz", "seed", "--from", app.DSN(), "--margin=0", "--yes", "--server", a.Address})
	must(t, expect(status == 0 && strings.Contains(output, "of type text") && !strings.Contains(output, "part1"), "%s", output))
	for code, want := range map[string]string{"orders": "7000 2147483647", "Users": "90000 9223372036854775807", "parts": "501 32767"} {
		row := a.Get("/admin/biz/" + code)
		is(t, "the max_id and ceiling of "+code, row.Field("max_id")+" "+row.Field("ceiling"), want)
	}
	a.draw(bizRoute("orders"), 5)

	file := filepath.Join(t.TempDir(), "new.yaml")
	must(t, os.WriteFile(file, []byte("postgres:\n  dsn: "+target.DSN()), 0o600))
	output, status = c.command([]string{"move", "--to", file, "--yes"})
	must(t, expect(status == 0, "%s", output))
	c.env = append(c.env, "mysql.dsn=", "etcd.endpoints=", "postgres.dsn="+target.DSN())
	b := c.start()
	is(t, "whether the count goes on", b.draw(bizRoute("orders"), 1) > 7005, true)
	b.draw(flakes, 1)
	output, status = c.command([]string{"doctor"})
	must(t, expect(status == 0 && strings.Contains(output, "PostgreSQL"), "%s", output))
}
