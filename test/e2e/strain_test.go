//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

// metric is 0 for one that the node lacks.
func (n *node) metric(name string) float64 {
	_, rest, _ := strings.Cut(n.Get("/metrics").Body, "\n"+name+" ")
	var value float64
	_, _ = fmt.Sscan(rest, &value)
	return value
}

// lock holds rows in an open transaction, as a DBA might.
func lock(t testing.TB, db *testbed.Database, codes ...string) (unlock func(), err error) {
	tx, err := db.Root.Begin()
	if err != nil {
		return func() {}, err
	}
	unlock = func() { _ = tx.Rollback() }
	t.Cleanup(unlock)
	_, err = tx.Exec("UPDATE idmint_sequence SET step = step WHERE biz_code = '" + strings.Join(codes, "'; UPDATE idmint_sequence SET step = step WHERE biz_code = '") + "'")
	return unlock, err
}

// importMany adds bizs named b0, b1 and so on, and returns their routes.
func (n *node) importMany(count int, columns, values string) (routes []string) {
	for len(routes) < count {
		var file strings.Builder
		for end := min(len(routes)+100_000, count); len(routes) < end; {
			fmt.Fprintf(&file, "b%d,%s\n", len(routes), values)
			routes = append(routes, fmt.Sprint("/segment/get/b", len(routes)))
		}
		n.Expect(200, "POST", "/admin/import", "biz_code,"+columns+"\n"+file.String())
	}
	return routes
}

func TestLockedRowsStallOnlyTheirOwnBizs(t *testing.T) {
	testbed.SkipIfShort(t)
	c := newCluster(t, "request_timeout=10s") // so that a slow machine fails no request
	nodes := []*node{c.start(), c.start(), c.start()}
	nodes[0].Create(`{"biz_code":"order","step":20,"max_step":20}`)
	nodes[0].Create(`{"biz_code":"strict","mode":"strict"}`)
	stalled := c.newLoad(time.Minute)
	var codes []string
	for i := range 8 {
		codes = append(codes, fmt.Sprint("locked", i))
		nodes[0].Create(bizBody(codes[i], `"step":5,"max_step":5,"mode":"`+[]string{"segment", "strict"}[i%2]+`"`))
	}
	unlock, err := lock(t, c.db, codes...)
	must(t, err)
	others := c.newLoad(time.Minute)
	for _, n := range nodes {
		for _, code := range codes {
			stalled.call(n.Client, bizRoute(code), 5, 10*time.Millisecond)
		}
		others.call(n.Client, order, 20, 10*time.Millisecond)
		others.call(n.Client, bizRoute("strict"), 20, 10*time.Millisecond)
	}
	testbed.Eventually(t, "many tries at the locked rows", func() error {
		if open := testbed.Number(t, c.db.Root, map[string]string{
			"mysql":    "SELECT COUNT(*) FROM information_schema.processlist WHERE user = 'idmint' AND db = DATABASE()",
			"postgres": "SELECT COUNT(*) FROM pg_stat_activity WHERE usename = 'idmint' AND datname = current_database()",
		}[c.db.Server.Section]); open > 3*16 {
			t.Fatalf("three nodes have %d connections", open)
		}
		return expect(nodes[0].metric("idmint_reservation_failures_total") >= 20, "too few")
	})
	others.flawless()
	is(t, "the answers for locked bizs", stalled.answered.Load(), 0)
	unlock()
	for _, code := range codes {
		nodes[0].until(bizRoute(code), 1, 200, "")
	}
}

func TestANodeServesWhateverBecomesOfItsLog(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	for _, readerExits := range []bool{false, true} {
		pipe := filepath.Join(t.TempDir(), "pipe")
		must(t, syscall.Mkfifo(pipe, 0o600))
		reader, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		must(t, err)
		t.Cleanup(func() { _ = reader.Close() })
		n := clusterOn(t, nil, nil).node("log.access=true")
		n.Path, n.Args = "/bin/sh", []string{"-c", `exec "$0" >"$1" 2>&1`, n.Path, pipe}
		n.restart()
		if readerExits {
			must(t, reader.Close())
		}
		for long := strings.Repeat("x", 8000); n.metric("idmint_log_lines_dropped_total") == 0; {
			for range 50 {
				must(t, n.Do("GET", "/segment/get/demo?count=1000", "", "X-Forwarded-For", long).Is(200, ""))
			}
		}
		n.Create(`{"biz_code":"order"}`)
		n.awaitReady()
		n.stop()
	}
}

func TestCallersCannotTakeTheFileDescriptorsOfTheStores(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c, resp := newCluster(t), testbed.FreeAddress(t)
	proxy := testbed.StartProxy(t, c.db.Server.Address)
	n := c.node("mysql.dsn="+c.db.Via(proxy.Address), "resp.listen="+resp)
	n.Path, n.Args = "/bin/sh", []string{"-c", `ulimit -n 300 && exec "$0"`, n.Path}
	n.restart()
	n.Create(`{"biz_code":"order","mode":"strict"}`)
	dial := func(address string) net.Conn {
		conn, err := net.Dial("tcp", address)
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	var held []net.Conn
	for range 400 {
		held = append(held, dial(resp))
		_, _ = io.WriteString(held[len(held)-1], "*2\r\n") // so that it is not idle
	}
	testbed.Eventually(t, "the refusals", func() error { return expect(n.metric("idmint_connections_refused_total") >= 250, "too few") })
	is(t, "the open connections, but for a spare one", n.metric("idmint_connections") <= 151, true)
	refusal, _ := io.ReadAll(held[399])
	is(t, "the refusal for Redis", string(refusal), "-ERR max number of clients reached\r\n")
	n.fast.Until(order, 503, "not_ready")

	proxy.Heal() // so the node must connect anew
	n.until(order, 1, 200, "")
	for _, conn := range held {
		must(t, conn.Close())
	}
	n.fast.Until(order, 200, "")
}

func TestAPipelineSharesItsWritesAndItsTimeout(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c, address := newCluster(t), testbed.FreeAddress(t)
	n := c.start("resp.listen=" + address)
	n.Create(`{"biz_code":"a","mode":"strict"}`)
	n.Create(`{"biz_code":"b","mode":"strict","max_count":60}`)
	conn, err := net.Dial("tcp", address)
	must(t, err)
	defer conn.Close()
	answers := bufio.NewScanner(conn)
	pipeline := func(commands string) (last string) {
		_, err := io.WriteString(conn, commands)
		must(t, err)
		for range strings.Count(commands, "\n") {
			is(t, "whether there is an answer", answers.Scan(), true)
		}
		return answers.Text()
	}
	is(t, "the last answer", pipeline(strings.Repeat("INCR a\nINCR b\n", 50)), ":50")
	is(t, "the writes", n.metric("idmint_reservations_total"), 2)
	is(t, "the last of more than max_count", pipeline(strings.Repeat("INCR b\n", 61)), ":111")
}

func TestTheNumbersOfABurstAreFewOnRealStores(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := newCluster(t)
	a := c.start()
	a.Create(`{"biz_code":"order"}`)
	a.Expect(200, "GET", "/segment/range/order?count=1000000", "")
	testbed.Eventually(t, "the refill", func() error { return expect(c.maxID("order") == 17e6, "max_id is %d", c.maxID("order")) })
	b := c.start()
	testbed.Eventually(t, "the warm-up", func() error { return expect(b.metric(`idmint_biz_buffer_ids{biz="order"}`) == 4e6, "it is cold") })
	is(t, "max_id", c.maxID("order"), 21e6)
}
