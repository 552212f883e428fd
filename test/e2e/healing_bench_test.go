//go:build linux

package e2e

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

// BenchmarkHealing sets every counter back under a running node, and times their return. A biz that the node holds is drawn from meanwhile.
func BenchmarkHealing(b *testing.B) {
	for _, counters := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("witness/", counters), func(b *testing.B) { healing(b, counters) })
		b.Run(fmt.Sprint("roll call/", counters), func(b *testing.B) { healing(b, counters, noWitness) })
	}
}

func healing(b *testing.B, counters int, keys ...string) {
	c := benchCluster(b, startSQL(b))
	n := c.start(keys...)
	n.Create(`{"biz_code":"order","step":100000000}`)
	routes := n.importMany(counters, "step", "1000")
	var next atomic.Int64
	together(32, func(int) {
		for i := next.Add(1); i <= int64(counters); i = next.Add(1) {
			n.Until(routes[i-1], 200, "")
		}
	})
	l := c.newLoad(20 * time.Minute)
	l.call(n.fast, order, 1, time.Millisecond)
	l.progress()
	l.mu.Lock()
	l.longestStall = 0
	l.mu.Unlock()

	testbed.Exec(b, c.db.Root, "UPDATE idmint_sequence SET max_id = 0, version = 0")
	began := time.Now()
	for first := "!"; first != "" && l.ctx.Err() == nil; time.Sleep(100 * time.Millisecond) { // it reads each healed row once
		const behind = "SELECT COALESCE((SELECT biz_code FROM idmint_sequence WHERE biz_code >= '%s' AND max_id = 0 ORDER BY biz_code LIMIT 1), '')"
		must(b, c.db.Root.QueryRow(fmt.Sprintf(behind, first)).Scan(&first))
	}
	b.ReportMetric(time.Since(began).Seconds(), "s-to-heal")
	l.flawless()
	b.ReportMetric(float64(l.longestStall.Milliseconds()), "ms-longest-stall")
	b.ReportMetric(0, "ns/op")
}
