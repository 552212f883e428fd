//go:build linux

package e2e

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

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
