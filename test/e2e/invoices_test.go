//go:build linux

package e2e

import (
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

const invoiceBiz = `{"biz_code":"invoice","ledger":true}`

// invoices has callers that ask several nodes for each key at once, as after a lost answer, and retry until one answers.
func invoices(t *testing.T, nodes []*node, from, to int, meanwhile func(done int64)) map[string]string {
	var mu sync.Mutex
	var done atomic.Int64
	numbers := map[string]string{}
	const callers = 12
	together(callers, func(caller int) {
		for i := from + caller/2; i < to; i += callers / 2 {
			key, try := fmt.Sprint("draft-", i), caller
			answer := nodes[try%len(nodes)].Get("/segment/get/invoice?key=" + key)
			for ; answer.Status != 200; answer = nodes[try%len(nodes)].Get("/segment/get/invoice?key=" + key) {
				if try++; try > 1000 || answer.Status/100 == 4 {
					t.Errorf("%s: %s", key, answer)
					return
				}
				time.Sleep(20 * time.Millisecond)
			}
			mu.Lock()
			if earlier := numbers[key]; earlier != "" && earlier != answer.Field("id") {
				t.Errorf("%s got %s and %s", key, earlier, answer.Field("id"))
			}
			numbers[key] = answer.Field("id")
			mu.Unlock()
			meanwhile(done.Add(1))
		}
	})
	return numbers
}

// audit checks that the export has every number up to the top, and the one of each key. It returns how many were skipped.
func (n *node) audit(numbers map[string]string) (skipped int64) {
	t := n.cluster.t
	rows, err := csv.NewReader(strings.NewReader(strings.ReplaceAll(n.remote("biz", "ledger", "invoice", "--csv"), "'", ""))).ReadAll()
	must(t, err)
	var top int64
	listed := map[string]string{}
	for _, row := range rows[1:] {
		is(t, "the next number in the ledger", row[2], fmt.Sprint(top+1))
		count, _ := strconv.ParseInt(row[4], 10, 64)
		top, listed[row[5]] = top+count, row[2]
		if row[8] != "" {
			skipped += count
		}
	}
	is(t, "the last number in the ledger", fmt.Sprint(top), n.Get("/admin/biz/invoice").Field("max_id"))
	for key, number := range numbers {
		is(t, "the number of "+key, listed[key], number)
	}
	return skipped
}

func TestEveryKeyHasOneNumberThroughRetriesAndKills(t *testing.T) {
	eachSQL(t, func(t *testing.T, server *testbed.SQL) {
		c := clusterOn(t, server, sharedEtcd())
		nodes := []*node{c.start(), c.start(), c.start()}
		nodes[0].Create(invoiceBiz)
		is(t, "the gap from retries alone", nodes[0].audit(invoices(t, nodes, 0, 600, func(int64) {})), 0)

		numbers := invoices(t, nodes, 300, 1800, func(done int64) {
			if done == 900 || done == 1800 {
				nodes[done/900].Kill()
			}
		})
		is(t, "the keys", len(numbers), 1500)
		t.Logf("two kills skipped %d numbers", nodes[0].audit(numbers))
	})
}

func TestAKeyThatARestoreLostGetsANewNumber(t *testing.T) {
	eachSQL(t, func(t *testing.T, server *testbed.SQL) {
		c := clusterOn(t, server, sharedEtcd())
		n := c.start()
		n.Create(invoiceBiz)
		kept := invoices(t, []*node{n}, 0, 10, func(int64) {})
		dump := c.db.Dump(t)
		invoices(t, []*node{n}, 10, 30, func(int64) {})
		c.db.Restore(t, dump)
		n.Until("/segment/get/invoice?key=draft-20", 200, "")
		is(t, "its number", n.Get("/segment/get/invoice?key=draft-20").Field("id"), "31")
		is(t, "the skipped numbers", n.audit(kept), 20)
	})
}

func TestAKeyKeepsItsNumberWhenItsBizIsCreatedAgain(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a, b := c.start(), c.start()
	const draft = "/segment/get/invoice?key=draft"
	a.Create(invoiceBiz)
	is(t, "the number", b.Get(draft).Field("id"), "1")
	a.Expect(204, "DELETE", "/admin/biz/invoice", "")
	b.Until(draft, 404, "unknown_biz")
	a.Create(invoiceBiz)
	answer := b.Get(draft)
	if answer.Status != 200 { // b has not polled yet
		b.Until(draft, 200, "")
		answer = b.Get(draft)
	}
	is(t, "the number afterwards", answer.Field("id"), "1")
	is(t, "the skipped numbers", a.audit(map[string]string{"draft": "1"}), 0)
}

// ledgerLines is a ledger with no times: the first ID, the last, the count, and the key or the cause.
func (n *node) ledgerLines(code string) (lines string) {
	rows, err := csv.NewReader(strings.NewReader(strings.ReplaceAll(n.remote("biz", "ledger", code, "--csv"), "'", ""))).ReadAll()
	must(n.cluster.t, err)
	for _, row := range rows[1:] {
		cause := strings.Replace(row[8], "pending", "lost", 1) // which it becomes in ten seconds
		lines += strings.Join(strings.Fields(strings.Join([]string{row[2], row[3], row[4], row[5], cause}, " ")), " ") + "\n"
	}
	return lines
}

func TestALedgerOnStripesListsTheNumbersOfStripeZero(t *testing.T) {
	eachSQL(t, func(t *testing.T, server *testbed.SQL) {
		c := clusterOn(t, server, sharedEtcd())
		c.addStripe(server)
		a, b := c.start(), c.start()
		draw := func(rest, want string) {
			t.Helper()
			for _, n := range []*node{a, b} {
				path := "/segment/get/invoice?format=text&key=" + rest
				n.Until(path, 200, "")
				is(t, "the numbers of "+rest, strings.Join(strings.Fields(n.Get(path).Body), " "), want)
			}
		}
		a.Create(invoiceBiz)
		draw("k1", "16")
		draw("k2&count=3", "32 48 64")
		a.Expect(200, "PATCH", "/admin/biz/invoice", `{"max_id":100}`)
		const lifted = "16 1 k1\n32 64 3 k2\n65 100 36 lift\n"
		is(t, "the ledger after a lift", a.ledgerLines("invoice"), lifted)
		draw("k3", "112")
		is(t, "the ledger after the next draw", a.ledgerLines("invoice"), lifted+"112 1 k3\n")

		dump := c.db.Dump(t)
		draw("k4&count=2", "128 144")
		c.db.Restore(t, dump)
		draw("k4", "160")
		is(t, "the ledger after a restore", a.ledgerLines("invoice"), lifted+"112 1 k3\n128 144 2 lost\n160 1 k4\n")

		testbed.Exec(t, c.db.Root, "DELETE FROM idmint_ledger WHERE first_number = 160") // as if its commit had failed
		is(t, "the ledger with a loss at its end", a.ledgerLines("invoice"), lifted+"112 1 k3\n128 160 3 lost\n")

		numbers := map[string]bool{}
		for _, number := range invoices(t, []*node{a, b}, 0, 120, func(int64) {}) {
			numbers[number] = true
		}
		is(t, "the numbers of 120 keys", len(numbers), 120)
		is(t, "the top", c.maxID("invoice"), 160+120*16)
	})
}

func TestDatesAndSeriesAreNotStripedAndOutliveAStripe(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c, master := newCluster(t), startSQL(t)
	c.addStripe(master)
	nodes := []*node{c.start(), c.start()}
	nodes[0].Create(`{"biz_code":"daily","pattern":"{yyyy-MM-dd}/{seq:3}","backdate_days":9,"step":1,"max_step":1}`)
	nodes[0].Create(`{"biz_code":"bill","pattern":"{series}/{yyyy-MM-dd}/{seq:3}","backdate_days":9,"series":true,"ledger":true}`)
	date := time.Now().UTC().AddDate(0, 0, -3).Format(time.DateOnly)
	for i, count := range []string{"/001", "/002"} {
		is(t, "the number of a date", nodes[0].Get("/segment/get/daily?date="+date).Field("id"), date+count)
		for _, n := range nodes {
			is(t, "the number of a key", n.Get(fmt.Sprintf("/segment/get/bill:a?date=%s&key=k%d", date, i)).Field("id"), "a/"+date+count)
		}
		if i == 0 {
			master.Kill()
		}
	}
	is(t, "the ledger", strings.ReplaceAll(nodes[1].ledgerLines("bill"), date, "day"), "a/day/001 1 k0\na/day/002 1 k1\n")
}

func TestClientsGetAKeysNumberAgain(t *testing.T) {
	c, n := clientScenario(t, invoiceBiz)
	c.apps("", n).do(func(p *app) {
		first, failure := p.ask("issue invoice", "für&"+p.language)
		p.check("the failure", failure, "")
		again, _ := p.ask("issue invoice", "für&"+p.language)
		p.check("the number again", fmt.Sprint(again), fmt.Sprint(first))
		p.check("the number by HTTP", fmt.Sprint(first), "["+n.Get("/segment/get/invoice?key=f%C3%BCr%26"+p.language).Field("id")+"]")
	})
}

// BenchmarkLedger draws with a new key each time, against strict mode from as many callers. Then it weighs the table.
func BenchmarkLedger(b *testing.B) {
	c := benchCluster(b, sharedMySQL())
	a := c.start()
	a.Create(`{"biz_code":"order","mode":"strict"}`)
	a.Create(invoiceBiz)
	var keys atomic.Int64
	callers := func(name string, against *contender, path func() string) *contender {
		return &contender{name: name, server: a.Process, ids: 1, against: against, load: func() sample {
			return timed(64, 2*time.Second, 0, func() bool { return a.fast.Get(path()).Status == 200 })
		}}
	}
	strict := callers("strict", nil, func() string { return order })
	race(b, callers("with a ledger", strict, func() string {
		return fmt.Sprintf("/segment/get/invoice?key=%036x", uint64(keys.Add(1))*0x9e3779b97f4a7c15) // as long as a UUID, and as scattered
	}), strict)
	testbed.Exec(b, c.db.Root, "ANALYZE TABLE idmint_ledger")
	var bytes float64
	must(b, c.db.Root.QueryRow("SELECT data_length + index_length FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 'idmint_ledger'").Scan(&bytes))
	b.ReportMetric(bytes/float64(keys.Load()), "bytes/entry")
}
