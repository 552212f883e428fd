//go:build linux

package e2e

import (
	"database/sql"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/idmint/idmint/testbed"
)

// pin makes a server run on the first core. wrk gets the second.
func pin(b *testing.B, p *testbed.Process) {
	p.Path, p.Args = testbed.Find(b, "taskset"), append([]string{"-c", "0", p.Path}, p.Args...)
}

func requestsPerSecond(b *testing.B, url string) float64 {
	output := testbed.Run(b, testbed.Find(b, "taskset"), "-c", "1", testbed.Find(b, "wrk"), "-t1", "-c64", "-d2s", url)
	if strings.Contains(output, "Non-2xx") || strings.Contains(output, "Socket errors") {
		b.Fatalf("requests failed:\n%s", output)
	}
	rate, err := strconv.ParseFloat(regexp.MustCompile(`Requests/sec:\s*(\S+)`).FindStringSubmatch(output)[1], 64)
	must(b, err)
	return rate
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// BenchmarkAgainstBareGin runs b.N interleaved rounds, and reports the median of each round's ratio.
func BenchmarkAgainstBareGin(b *testing.B) {
	c := newCluster(b)
	c.binary = binary()
	a := c.node()
	pin(b, a.Process)
	a.restart()
	a.Create(`{"biz_code":"order"}`)
	gin := testbed.NewClient(b, testbed.FreeAddress(b))
	bare := testbed.NewProcess(b, build("./baregin"), gin.Address)
	pin(b, bare)
	bare.Start()
	gin.Until(order, 200, "")

	var rates, segments, snowflakes []float64
	for b.Loop() {
		segment := requestsPerSecond(b, "http://"+a.Address+order)
		rate := requestsPerSecond(b, "http://"+gin.Address+order)
		snowflake := requestsPerSecond(b, "http://"+a.Address+flakes)
		rates, segments, snowflakes = append(rates, rate), append(segments, segment/rate), append(snowflakes, snowflake/rate)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(rates), "gin-req/s")
	b.ReportMetric(median(segments), "segment/gin")
	b.ReportMetric(median(snowflakes), "snowflake/gin")
	b.ReportMetric(rss(b, a.Process, "VmHWM"), "peak-MB")
}

// replaceInto is the usual ticket server: 64 callers, and one write for each ID. It counts only the
// writes that succeed, since some deadlock.
func replaceInto(b *testing.B, db *testbed.Database) (perSecond float64) {
	pool, err := sql.Open("mysql", db.DSN()+"?autocommit=1")
	must(b, err)
	defer pool.Close()
	pool.SetMaxIdleConns(64)
	var tickets atomic.Int64
	began := time.Now()
	together(64, func(int) {
		for time.Since(began) < 2*time.Second {
			if _, err := pool.Exec("REPLACE INTO tickets (stub) VALUES ('a')"); err == nil {
				tickets.Add(1)
			}
		}
	})
	return float64(tickets.Load()) / time.Since(began).Seconds()
}

// BenchmarkStrictAgainstReplaceInto compares both on one MariaDB, with only wrk pinned to a core.
func BenchmarkStrictAgainstReplaceInto(b *testing.B) {
	c := newCluster(b)
	c.binary = binary()
	a := c.start()
	a.Create(`{"biz_code":"order","mode":"strict"}`)
	testbed.Exec(b, c.db.Root, "CREATE TABLE tickets (id BIGINT AUTO_INCREMENT PRIMARY KEY, stub CHAR(1) NOT NULL UNIQUE) ENGINE=InnoDB")
	var rates, ratios []float64
	for b.Loop() {
		rate := replaceInto(b, c.db)
		rates, ratios = append(rates, rate), append(ratios, requestsPerSecond(b, "http://"+a.Address+order)/rate)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(rates), "replace-IDs/s")
	b.ReportMetric(median(ratios), "strict/replace")
}
