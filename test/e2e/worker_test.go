//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/idmint/idmint/test/testbed"
)

func TestThirtyTwoNodesStartAtOnceOnEmptyStores(t *testing.T) {
	testbed.SkipIfShort(t)
	for name, etcd := range map[string]*testbed.Etcd{"etcd": sharedEtcd(), "MySQL": nil} {
		t.Run(name, func(t *testing.T) {
			c := clusterOn(t, sharedSQL(), etcd)
			nodes := make([]*node, 32)
			for i := range nodes {
				nodes[i] = c.node()
			}
			for _, n := range nodes {
				n.Start()
			}
			workers, stores := map[int64]bool{}, map[string]bool{}
			for _, n := range nodes {
				n.awaitReady()
				workers[workerOf(n.draw(flakes, 1))], stores[n.Get("/admin/status").Field("database", "identity")] = true, true
			}
			is(t, "different worker IDs", len(workers), 32)
			is(t, "different database identities", len(stores), 1)
		})
	}
}

func TestAHundredHostNamesShareEightWorkerIDs(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := newCluster(t, "snowflake.workers=8-15")
	var running []*node
	for i := range 100 {
		running = append(running, c.start(fmt.Sprint("node=host", i)))
		is(t, "the worker ID is in range", workerOf(running[len(running)-1].draw(flakes, 100))/8, 1)
		if len(running) == 8 {
			running[0].stop()
			running = running[1:]
		}
	}
}

func TestWithNoFreeWorkerIDSegmentsStillWork(t *testing.T) {
	testbed.SkipIfShort(t)
	eachRegistry(t, func(t *testing.T, c *cluster) {
		a, b := c.start(), c.node()
		a.Create(`{"biz_code":"order"}`)
		is(t, "the worker ID", workerOf(a.draw(flakes, 1000)), 3<<5+1)
		b.listen()
		is(t, "Retry-After", b.until(flakes, 1, 503, "no_worker").Header.Get("Retry-After"), "1")
		b.draw(order, 1)
		must(t, b.Get("/readyz").Is(503, "not_ready")) // it has never served snowflake IDs
		must(t, b.Get("/readyz/snowflake").Is(503, "not_ready"))
		b.Until("/readyz/segment", 200, "")
		a.Kill()
		b.until(flakes, 1000, 200, "")
	}, append([]string{"snowflake.datacenter=3", "snowflake.workers=97"}, brisk...)...)
}

func TestSlowCallersGetEvenShards(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	a := clusterOn(t, nil, nil).start()
	for _, count := range []int{1, 2} {
		shards := make([][16]int, count)
		for range 800 {
			ids, _, err := a.try(flakes, count)
			must(t, err)
			for place, id := range ids {
				shards[place][id%16]++
			}
			time.Sleep(2 * time.Millisecond) // the caller's pace
		}
		for _, hits := range shards {
			for _, n := range hits {
				if n < 12 || n > 100 { // 50 expected; an even spread fails less than once in 10^7 runs
					t.Fatalf("drawing %d at a time, the shards got %v", count, hits)
				}
			}
		}
	}
}

func TestAPausedNodeResumesAfterAnotherTookItsWorkerID(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := newCluster(t, append([]string{"snowflake.workers=0"}, brisk...)...)
	a, b := c.start(), c.node()
	l := c.newLoad(5 * time.Minute)
	l.call(a.Client, flakes, 5000, time.Millisecond)
	l.call(b.Client, flakes, 5000, time.Millisecond)
	l.progress()
	a.Signal(syscall.SIGSTOP)
	b.Start()
	b.until(flakes, 1, 200, "")
	a.Signal(syscall.SIGCONT)
	a.until(flakes, 5000, 503, "no_worker")
	l.progress()
	b.stop()
	a.until(flakes, 1, 200, "")
}

func TestEtcdTroubleCostsNoRequest(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	etcd := testbed.StartEtcd(t, 3, nil)
	c := clusterOn(t, sharedSQL(), etcd, "snowflake.heartbeat=200ms", "snowflake.lease_ttl=2s")
	a := c.start()
	a.Create(`{"biz_code":"order"}`)
	l := c.load(a)
	beats := func() {
		before := a.Get("/admin/status").Field("snowflake", "reserved_until")
		testbed.Eventually(t, "a heartbeat", func() error {
			after := a.Get("/admin/status").Field("snowflake", "reserved_until")
			return expect(after > before && strings.Contains(a.Get("/admin/workers").Body, `"live":true`), "none")
		})
	}

	leases, err := etcd.Client.Leases(t.Context())
	must(t, err)
	is(t, "leases", len(leases.Leases), 1)
	_, err = etcd.Client.Revoke(t.Context(), leases.Leases[0].ID)
	must(t, err)
	beats()

	for _, member := range etcd.Members { // one of them is the leader
		member.Kill()
		beats()
		member.Start()
		etcd.Await()
	}
	for _, member := range etcd.Members {
		member.Kill()
	}
	a.awaitAlarm("registry_down")
	for _, member := range etcd.Members {
		member.Start()
	}
	beats()
	l.flawless()
}

func TestEtcdIsWipedUnderRunningNodes(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := newCluster(t, brisk...)
	a := c.start()
	a.Create(`{"biz_code":"order"}`)
	l := c.load(a)
	_, err := c.etcd.Client.Delete(t.Context(), c.prefix+"/", clientv3.WithPrefix())
	must(t, err)
	a.awaitAlarm("registry_changed")
	c.refusesToStart("is empty or was wiped")

	c.adopt()
	b := c.node()
	b.listen()
	l.call(b.Client, flakes, 5000, time.Millisecond)
	b.until(flakes, 1, 200, "")
	a.until(flakes, 1, 503, "")
	a.awaitAlarm("settings_changed")
}
