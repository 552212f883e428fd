//go:build linux

package e2e

import (
	"database/sql"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

// releaseBinary is compiled as scripts/release.sh does it.
var releaseBinary = sync.OnceValue(func() string { return build("-tags=nomsgpack", "-pgo=../../scripts/cpu.pgo", "../..") })

func benchCluster(b *testing.B, mysql *testbed.SQL) *cluster {
	c := clusterOn(b, mysql, sharedEtcd())
	c.binary = releaseBinary()
	return c
}

// pinned starts a node on the first core, and scrapes it once, so that its memory includes that.
func (c *cluster) pinned(b *testing.B, keys ...string) *node {
	n := c.node(keys...)
	pin(b, n.Process)
	n.restart()
	n.Expect(200, "GET", "/metrics", "")
	return n
}

func overHTTP(b *testing.B, name string, server *testbed.Process, client *testbed.Client, path string, against *contender) *contender {
	c := &contender{name: name, server: server, ids: 1, against: against, load: wrk(b, client, path, 64, "")}
	if _, count, many := strings.Cut(path, "count="); many {
		c.ids = number(b, count)
	}
	return c
}

func baseline(b *testing.B, name, address string, server *testbed.Process) *contender {
	client := testbed.NewClient(b, address)
	pin(b, server).Start()
	client.Until(order, 200, "")
	return overHTTP(b, name, server, client, order, nil)
}

func bareGin(b *testing.B) *contender {
	address := testbed.FreeAddress(b)
	return baseline(b, "bare Gin", address, testbed.NewProcess(b, build("./baregin"), address))
}

func bareNginx(b *testing.B, address string) *contender {
	dir := b.TempDir()
	must(b, os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, `daemon off; master_process off; pid pid; events {} http {
		access_log off; keepalive_requests 100000000;
		client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
		server { listen %s; return 200 "11001"; } }`, address), 0o600))
	return baseline(b, "nginx return 200", address, testbed.NewProcess(b, testbed.Find(b, "nginx"), "-p", dir, "-e", "stderr", "-c", "nginx.conf"))
}

// BenchmarkThroughNginx has the shipped nginx on the same core as the server behind it, so both count.
func BenchmarkThroughNginx(b *testing.B) {
	through := func(name string, server *testbed.Process, address string, against *contender) *contender {
		thrice := [3]string{address, address, address}
		nginx, client := testbed.NewNginx(b, thrice, thrice)
		pin(b, nginx).Start()
		client.Until(order, 200, "")
		c := overHTTP(b, name, server, client, order, against)
		c.front = nginx
		return c
	}
	onGin, onFast := twoNodes(b)
	address := testbed.FreeAddress(b)
	bare := through("nginx return 200", bareNginx(b, address).server, address, nil)
	race(b, through("fast.listen", onFast.Process, onFast.fast.Address, bare), bare, through("Gin", onGin.Process, onGin.Address, bare))
}

// twoNodes has one for each listener, so that each shows its own memory.
func twoNodes(b *testing.B) (onGin, onFast *node) {
	c := benchCluster(b, sharedMySQL())
	onGin, onFast = c.pinned(b), c.pinned(b)
	onGin.Create(`{"biz_code":"order"}`)
	return onGin, onFast
}

func BenchmarkOneID(b *testing.B) {
	g, f := twoNodes(b)
	address := testbed.FreeAddress(b)
	gin, fast := bareGin(b), baseline(b, "bare fasthttp", address, testbed.NewProcess(b, build("./barefast"), address))
	race(b,
		overHTTP(b, "segment on Gin", g.Process, g.Client, order, gin), gin, overHTTP(b, "snowflake on Gin", g.Process, g.Client, flakes, gin),
		overHTTP(b, "segment on fast.listen", f.Process, f.fast, order, fast), fast, overHTTP(b, "snowflake on fast.listen", f.Process, f.fast, flakes, fast))
}

func BenchmarkBatches(b *testing.B) {
	a := benchCluster(b, sharedMySQL()).pinned(b, "snowflake.max_lead=20ms") // or a short round would be mostly borrowed time
	a.Create(`{"biz_code":"order","max_id":10000000000}`)
	one := overHTTP(b, "one on Gin", a.Process, a.Client, order, nil)
	race(b,
		overHTTP(b, "1,000 on Gin", a.Process, a.Client, order+"?count=1000", one), one,
		overHTTP(b, "1,000 on fast.listen", a.Process, a.fast, order+"?count=1000", one),
		overHTTP(b, "1,000 snowflake IDs on Gin", a.Process, a.Client, flakes+"?count=1000", one))
}

func BenchmarkINCR(b *testing.B) {
	ours, theirs := testbed.FreeAddress(b), testbed.FreeAddress(b)
	a := benchCluster(b, sharedMySQL()).pinned(b, "resp.listen="+ours)
	a.Create(`{"biz_code":"order"}`)
	_, port, _ := strings.Cut(theirs, ":")
	redis := pin(b, testbed.NewProcess(b, testbed.Find(b, "redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""))
	redis.Start()
	redis.Await(func() error { return expect(strings.Contains(redis.Log(), "Ready to accept"), "Redis is starting") })
	var contenders []*contender
	for _, run := range [][2]int{{200_000, 1}, {2_400_000, 16}} {
		name := fmt.Sprintf(", %d at a time", run[1])
		base := &contender{name: "Redis" + name, server: redis, ids: 1, load: redisBenchmark(b, theirs, run[0], run[1])}
		contenders = append(contenders, base, &contender{name: "idmint" + name, server: a.Process, ids: 1, against: base, load: redisBenchmark(b, ours, run[0], run[1])})
	}
	race(b, contenders...)
}

// BenchmarkStrict compares with the usual ticket server on the same MariaDB: one write for each ID. Only
// its writes that succeed count, since some deadlock. Both need the database, so neither is pinned.
func BenchmarkStrict(b *testing.B) {
	c := benchCluster(b, sharedMySQL())
	a := c.start()
	a.Create(`{"biz_code":"order","mode":"strict"}`)
	testbed.Exec(b, c.db.Root, "CREATE TABLE tickets (id BIGINT AUTO_INCREMENT PRIMARY KEY, stub CHAR(1) NOT NULL UNIQUE) ENGINE=InnoDB")
	pool, err := sql.Open("mysql", c.db.DSN()+"?autocommit=1")
	must(b, err)
	defer pool.Close()
	pool.SetMaxIdleConns(64)
	replace := func(callers int) *contender {
		return &contender{name: fmt.Sprint("REPLACE INTO from ", callers), server: sharedMySQL().Process, ids: 1, load: func() sample {
			return timed(callers, 2*time.Second, 0, func() bool {
				_, err := pool.Exec("REPLACE INTO tickets (stub) VALUES ('a')")
				return err == nil
			})
		}}
	}
	tickets := replace(64)
	race(b, overHTTP(b, "strict on Gin", a.Process, a.Client, order, tickets), tickets, overHTTP(b, "strict on fast.listen", a.Process, a.fast, order, tickets), replace(1))
}

// BenchmarkWitness is strict mode on three nodes at once, against the same with no witness.
func BenchmarkWitness(b *testing.B) {
	onThree := func(name string, against *contender, keys ...string) *contender {
		c := benchCluster(b, sharedMySQL())
		nodes := []*node{c.start(keys...), c.start(keys...), c.start(keys...)}
		nodes[0].Create(`{"biz_code":"order","mode":"strict"}`)
		var loads []func() sample
		for _, n := range nodes {
			loads = append(loads, wrk(b, n.Client, order, 16, ""))
		}
		return &contender{name: name, server: nodes[0].Process, ids: 1, against: against, load: func() (all sample) {
			samples := make([]sample, len(loads))
			together(len(loads), func(i int) { samples[i] = loads[i]() })
			for _, s := range samples {
				all.requests, all.perSecond = all.requests+s.requests, all.perSecond+s.perSecond
				all.p99, all.p999 = max(all.p99, s.p99), max(all.p999, s.p999)
			}
			return all
		}}
	}
	without := onThree("strict with no witness", nil, noWitness)
	race(b, onThree("strict on three nodes", without), without)
}

// BenchmarkPostgres compares with MariaDB. Strict mode needs the database, so nothing is pinned.
func BenchmarkPostgres(b *testing.B) {
	on := func(server *testbed.SQL) *node {
		n := benchCluster(b, server).start()
		n.Create(`{"biz_code":"order"}`)
		n.Create(`{"biz_code":"strict","mode":"strict"}`)
		return n
	}
	mariadb, direct, pooled := on(sharedMySQL()), on(sharedPostgres()), on(testbed.StartPostgres(b, true))
	var contenders []*contender
	for _, code := range []string{"order", "strict"} {
		base := overHTTP(b, code+" on MariaDB", mariadb.Process, mariadb.Client, bizRoute(code), nil)
		contenders = append(contenders, overHTTP(b, code+" on PostgreSQL", direct.Process, direct.Client, bizRoute(code), base), base,
			overHTTP(b, code+" behind PgBouncer", pooled.Process, pooled.Client, bizRoute(code), base))
	}
	race(b, contenders...)
}

// BenchmarkSlowDatabase asks for 4,000 IDs a second, one at a time, of a biz that must reserve every second.
func BenchmarkSlowDatabase(b *testing.B) {
	behind := func(delay time.Duration, against *contender) *contender {
		c, proxy := benchCluster(b, sharedMySQL()), testbed.StartProxy(b, sharedMySQL().Address)
		a := c.pinned(b, "mysql.dsn="+c.db.Via(proxy.Address))
		a.Create(`{"biz_code":"order","step":4000,"max_step":4000}`)
		proxy.Delay(delay)
		return &contender{name: fmt.Sprint(delay, " added"), server: a.Process, ids: 1, against: against, load: func() sample {
			return timed(8, 4*time.Second, 2*time.Millisecond, func() bool {
				if err := a.Get(order).Is(200, ""); err != nil {
					b.Error(err)
				}
				return true
			})
		}}
	}
	prompt := behind(0, nil)
	race(b, prompt, behind(50*time.Millisecond, prompt))
}

// BenchmarkStart is the time from starting a process to its first ID of each kind.
func BenchmarkStart(b *testing.B) {
	first := func(n *node, paths ...string) (ms float64) {
		began := time.Now()
		n.Start()
		for _, path := range paths {
			for n.Get(path).Status != 200 {
				must(b, expect(time.Since(began) < testbed.Patience, "no ID from %s", path))
				time.Sleep(time.Millisecond)
			}
		}
		defer n.stop()
		return time.Since(began).Seconds() * 1000
	}
	c := benchCluster(b, sharedMySQL())
	a := c.start()
	a.Create(`{"biz_code":"order"}`)
	a.stop()
	var clustered, embedded []float64
	for b.Loop() {
		fresh := clusterOn(b, nil, nil)
		fresh.binary = releaseBinary()
		clustered, embedded = append(clustered, first(c.node(), order, flakes)), append(embedded, first(fresh.node(), "/segment/get/demo", flakes))
	}
	fmt.Printf("\nFrom start to both first IDs: %.0f ms on MariaDB and etcd, %.0f ms on a new embedded store\n", median(clustered), median(embedded))
	b.ReportMetric(0, "ns/op")
}

var manyBizs = flag.Int("bizs", 100_000, "how many bizs BenchmarkManyBizs compares with 10,000")

// BenchmarkManyBizs spreads requests over all bizs, each of which holds a range.
func BenchmarkManyBizs(b *testing.B) {
	var live []float64
	with := func(bizs int, against *contender) *contender {
		mysql := testbed.StartMySQL(b, "--innodb-flush-log-at-trx-commit=2") // only to shorten the set-up
		c := benchCluster(b, mysql)
		importer := c.start()
		routes := importer.importMany(bizs, "step", "1000000")
		importer.stop()
		a := c.pinned(b)
		together(50, func(i int) {
			for ; i < bizs; i += 50 {
				if err := a.fast.Get(routes[i]).Is(200, ""); err != nil {
					b.Error(err)
				}
			}
		})
		time.Sleep(5 * time.Second) // the node reads each new biz once more
		status := func(name string) int64 {
			return testbed.Number(b, mysql.Root, "SELECT CAST(SUM(variable_value) AS SIGNED) FROM information_schema.global_status WHERE variable_name LIKE '"+name+"'")
		}
		statements, rows := status("QUESTIONS"), status("ROWS_READ")
		cpu := cpuSeconds(b, a.Process)
		time.Sleep(10 * time.Second)
		fmt.Printf("\nIdle with %d bizs: %.1f statements and %.1f rows read a second", bizs, float64(status("QUESTIONS")-statements-2)/10, float64(status("ROWS_READ")-rows)/10)
		cpu, began := cpuSeconds(b, a.Process)-cpu, time.Now()
		a.Expect(200, "GET", "/metrics", "")
		fmt.Printf("; %.1f%% of a core; a scrape takes %s", cpu*10, time.Since(began).Round(100*time.Microsecond))
		a.Expect(200, "GET", "/admin/pprof/heap?gc=1", "")
		_, heap, _ := strings.Cut(a.Get("/metrics").Body, "\ngo_memstats_heap_alloc_bytes ")
		live = append(live, number(b, strings.Fields(heap)[0]))
		lua := fmt.Sprintf(`function request() return "GET /segment/get/b" .. math.random(0, %d) .. " HTTP/1.1\r\nHost: a\r\n\r\n" end`, bizs-1)
		return &contender{name: fmt.Sprint(bizs, " bizs"), server: a.Process, ids: 1, against: against, load: wrk(b, a.Client, routes[0], 64, lua)}
	}
	few := with(10_000, nil)
	many := with(*manyBizs, few)
	race(b, few, many)
	further := float64(*manyBizs - 10_000)
	fmt.Printf("For each further biz: %.0f bytes in use, %.0f resident at the peak\n",
		(live[1]-live[0])/further, (rss(b, many.server, "VmHWM")-rss(b, few.server, "VmHWM"))*1e6/further)
}

func BenchmarkManyConnections(b *testing.B) {
	c := benchCluster(b, sharedMySQL())
	c.pinned(b).Create(`{"biz_code":"order"}`)
	var contenders []*contender
	for _, listener := range []string{"Gin", "fast.listen"} {
		var against *contender
		for _, connections := range []int{500, 5000} {
			a := c.pinned(b)
			load := wrk(b, map[string]*testbed.Client{"Gin": a.Client, "fast.listen": a.fast}[listener], order, connections, "")
			against = &contender{name: fmt.Sprint(connections, " on ", listener), server: a.Process, ids: 1, against: against, load: load}
			contenders = append(contenders, against)
		}
	}
	race(b, contenders...)
}
