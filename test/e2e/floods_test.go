//go:build linux

package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

// In this file one caller, or one deploy, must not harm the others.

func TestANewNodeIsNotReadyUntilEachGeneratorHasServed(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	server := startSQL(t)
	c := clusterOn(t, server, sharedEtcd(), noWitness)
	etcd := testbed.StartProxy(t, c.etcd.Addresses[0])
	c.env = append(c.env, "etcd.endpoints="+etcd.Address, "snowflake.heartbeat=200ms")
	old := c.start()
	old.Create(`{"biz_code":"order"}`)

	etcd.Refuse()
	fresh := c.node()
	fresh.listen()
	fresh.Until("/readyz/segment", 200, "")
	testbed.Eventually(t, "the cause", func() error {
		answer := fresh.Expect(503, "GET", "/readyz", "")
		return expect(strings.Contains(answer.Body, "snowflake: "), "%s", answer)
	})
	old.awaitAlarm("registry_down")
	is(t, "the node that has served", old.Get("/readyz").Field("status"), "degraded")
	etcd.Heal()
	fresh.awaitReady()

	witnessed := clusterOn(t, server, sharedEtcd())
	witnessed.start()
	server.SetReadOnly(true)
	for _, c := range []*cluster{c, witnessed} {
		fresh := c.node()
		fresh.listen()
		fresh.Until("/readyz/snowflake", 200, "")
		testbed.Eventually(t, "the cause", func() error {
			answer := fresh.Expect(503, "GET", "/readyz", "")
			return expect(strings.Contains(answer.Body, "segment: "), "%s", answer)
		})
		defer fresh.awaitReady()
	}
	server.SetReadOnly(false)
}

func TestASilentHostOfAPostgresDSNIsPassedOver(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := clusterOn(t, sharedPostgres(), nil)
	silent := testbed.StartProxy(t, c.db.Server.Address)
	silent.Hang()
	a := c.start("mysql.dsn=" + c.db.Via(silent.Address+","+c.db.Server.Address))
	a.Create(`{"biz_code":"order","mode":"strict"}`)
	together(8, func(int) { a.draw(order, 1) })
}

func TestADeleteThatReachedNoNodeGoesToTheNext(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	_, front, nodes := behindNginx(t)
	for _, down := range nodes[:2] {
		down.Kill()
		together(12, func(int) { front.Expect(404, "DELETE", "/admin/biz/none", "") })
	}
	nodes[2].Kill()
	front.Expect(502, "DELETE", "/admin/biz/none", "")
}

// flood keeps some callers busy until it is stopped, and returns how many requests they had answered.
func flood(n *node, callers int, route func(sent int64) string, count int) (stop func() int64) {
	var sent, served atomic.Int64
	var stopped atomic.Bool
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		together(callers, func(int) {
			for !stopped.Load() && sent.Load() < 1_000_000 {
				if answer := n.fast.Get(fmt.Sprintf("%s?format=text&count=%d", route(sent.Add(1)), count)); answer.Status == 200 {
					served.Add(1)
				}
			}
		})
	}()
	return func() int64 {
		stopped.Store(true)
		<-ended
		return served.Load()
	}
}

// median draws some times, with a pause between, and fails if a request does.
func (n *node) median(route string, times int) time.Duration {
	var took []time.Duration
	for range times {
		time.Sleep(50 * time.Millisecond)
		began := time.Now()
		n.draw(route, 1)
		took = append(took, time.Since(began))
	}
	slices.Sort(took)
	return took[len(took)/2]
}

func floodOfSeries(t testing.TB) (median time.Duration, series int64) {
	a := newCluster(t).start()
	a.Create(`{"biz_code":"shop","series":true}`)
	a.Create(`{"biz_code":"invoice","mode":"strict"}`)
	a.draw(bizRoute("invoice"), 1)
	stop := flood(a, 1000, func(sent int64) string { return bizRoute(fmt.Sprint("shop:", sent)) }, 1)
	median = a.median(bizRoute("invoice"), 40)
	return median, stop()
}

func TestAFloodOfNewSeriesFailsNoRequestOfAnotherBiz(t *testing.T) {
	testbed.SkipIfShort(t)
	_, series := floodOfSeries(t)
	is(t, "whether the flood made any series", series > 0, true)
}

func BenchmarkFloods(b *testing.B) {
	b.Run("NewSeries", func(b *testing.B) {
		began := time.Now()
		median, series := floodOfSeries(b)
		b.ReportMetric(float64(median.Microseconds())/1000, "other-median-ms")
		b.ReportMetric(float64(series)/time.Since(began).Seconds(), "series/s")
	})
	b.Run("OpaqueBatches", func(b *testing.B) {
		a := newCluster(b).start()
		a.Create(`{"biz_code":"order"}`)
		a.Create(`{"biz_code":"coupon","opaque":{"digits":18}}`)
		calm := a.median(order, 20)
		defer flood(a, 64, func(int64) string { return bizRoute("coupon") }, 100_000)()
		b.ReportMetric(float64(calm.Microseconds())/1000, "calm-median-ms")
		b.ReportMetric(float64(a.median(order, 40).Microseconds())/1000, "other-median-ms")
	})
}

func TestMaxRateHoldsOnEveryRouteAndProtocol(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	resp := testbed.FreeAddress(t)
	c := newCluster(t)
	a := c.start("resp.listen=" + resp)
	a.Create(`{"biz_code":"order","max_rate":1}`)
	a.Create(`{"biz_code":"shop","series":true,"max_rate":1}`)
	is(t, "the count that could pass", a.Expect(400, "GET", order+"?count=11", "").Field("max_count"), "10")
	a.draw(order, 10)
	for _, route := range []string{order + "?count=10", "/segment/range/order?count=10", "/tinyid/id/nextId?bizType=order&batchSize=10", "/tinyid/id/nextSegmentIdSimple?bizType=order"} {
		for _, listener := range []*testbed.Client{a.Client, a.fast} {
			answer := listener.Get(route)
			must(t, answer.Is(429, "rate_limited"))
			is(t, "whether it says when to return", answer.Header.Get("Retry-After") != "", true)
		}
	}
	a.Until("/api/segment/get/order", 429, "rate_limited")
	conn, err := net.Dial("tcp", resp)
	must(t, err)
	defer func() { _ = conn.Close() }()
	_, _ = io.WriteString(conn, "INCRBY order 10\r\n")
	reply, _ := bufio.NewReader(conn).ReadString('\n')
	says(t, reply, "-ERR rate_limited")

	a.draw(bizRoute("shop:1"), 10)
	a.refuses(bizRoute("shop:2"), 10, 429, "rate_limited")
	is(t, "the series, since a refusal makes none", a.Get("/admin/biz/shop").Field("series_count"), "1")
	is(t, "the rate as another node reads it", c.start().Get("/admin/biz/order").Field("max_rate"), "1")
	a.remote("biz", "set", "order", "--max-rate", "0")
	a.draw(order, 1000)
}

func TestRetiredSeriesMakeRoomAndNeverRepeat(t *testing.T) {
	eachRegistry(t, func(t *testing.T, c *cluster) {
		a := c.start()
		for code, fields := range map[string]string{"day": `"step":10`, "bill": `"mode":"strict","pattern":"{series}{yyyy}{seq:4}"`} {
			a.Create(bizBody(code, `"series":true,"max_series":3,`+fields))
			route := func(name string) string { return bizRoute(code + ":" + name) }
			for _, name := range []string{"11", "12", "2"} {
				a.draw(route(name), 5)
			}
			says(t, a.until(route("3"), 1, 409, "exhausted").Body, "idmint biz retire")
			says(t, a.remote("biz", "retire", code, "--match", "1*"), "would retire 11, 12")
			says(t, a.remote("biz", "retire", code, "--match", "1*", "--yes"), "Retired 11, 12.")
			says(t, a.remote("biz", "retire", code, "2"), "Retired 2.")
			is(t, "the count of series", a.Get("/admin/biz/"+code).Field("series_count"), "0")
			a.until(route("3"), 1, 200, "")
			a.draw(route("11"), 50)
			a.Kill()
			a.restart()
			a.draw(route("12"), 50)
			a.until(route("2"), 1, 409, "exhausted")
		}
	})
}

func TestIdleConnectionsMakeRoomAndHealthHasItsOwn(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	resp, admin := testbed.FreeAddress(t), testbed.NewClient(t, testbed.FreeAddress(t))
	a := clusterOn(t, nil, nil).start("max_connections=20", "resp.listen="+resp, "admin.listen="+admin.Address)
	dial := func(sends string) net.Conn {
		conn, err := net.Dial("tcp", resp)
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, _ = io.WriteString(conn, sends)
		return conn
	}
	var idle []net.Conn
	for range 20 {
		idle = append(idle, dial(""))
	}
	a.fast.Until(bizRoute("demo"), 200, "")
	says(t, a.Log(), "max_connections are open")

	testbed.Eventually(t, "callers in the middle of a command to fill it", func() error {
		dial("*2\r\n")
		idle = slices.DeleteFunc(idle, func(conn net.Conn) bool {
			_ = conn.SetReadDeadline(time.Now().Add(time.Millisecond))
			_, err := io.ReadAll(conn)
			return !errors.Is(err, os.ErrDeadlineExceeded)
		})
		if len(idle) > 0 {
			return fmt.Errorf("%d idle connections are still open", len(idle))
		}
		return testbed.NewClient(t, a.fast.Address).Get(bizRoute("demo")).Is(503, "not_ready")
	})
	for _, address := range []string{a.Address, a.fast.Address} {
		testbed.NewClient(t, address).Expect(200, "GET", "/healthz", "")
	}
	admin.Expect(200, "GET", "/admin/status", "")
}

func TestAnImportThatDeclaresTooMuchIsRefusedAtOnce(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	conn, err := net.Dial("tcp", clusterOn(t, nil, nil).start().Address)
	must(t, err)
	defer func() { _ = conn.Close() }()
	fmt.Fprintf(conn, "POST /admin/import HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", testbed.Token, 65<<20)
	must(t, conn.SetDeadline(time.Now().Add(testbed.Patience)))
	status, _ := bufio.NewReader(conn).ReadString('\n')
	says(t, status, " 413 ")
}

func BenchmarkRefusingAnImport(b *testing.B) {
	a := clusterOn(b, nil, nil).start()
	var file strings.Builder
	file.WriteString("biz_code,period,max_id\n")
	for i := range 1_000_001 {
		fmt.Fprintf(&file, "order,%d,5\n", i)
	}
	says(b, a.Expect(400, "POST", "/admin/import", file.String()).Body, "a file may have")
	b.ReportMetric(rss(b, a.Process, "VmHWM"), "peak-MB")
}
