//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

func TestARecoveryOfAnotherServicesTableNeedsAnEstimate(t *testing.T) {
	testbed.SkipIfShort(t)
	eachPredecessor(t, func(t *testing.T, p predecessor, c *cluster) {
		c.env = append(c.env, p.inPlace()...)
		a := c.start()
		restore := c.backUp()
		a.draw(order, 100)
		for range 50 { // which the witness never sees
			ids, err := p.reserve(c.db.Root)
			must(t, err)
			c.ledger.add(order, ids)
		}
		a.stop()
		restore()
		a.restart()
		a.refuses(order, 1, 409, "halted")
		a.stop()

		term := c.terminal()
		term.refuses("idmint recover --stores database --yes", "give --lost")
		says(t, term.run("idmint recover --stores database --lost 1m --yes"), "rests on the estimate", "Take a new backup at once")
		c.start().draw(order, 2000)
	})
}

func TestAPlanChangesNothing(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := newCluster(t)
	term := c.terminal()
	says(t, term.run("idmint recover --stores 'Database, etcd' --json"), `"done":false`, "The database is empty")
	term.refuses("idmint recover --stores etcd", "add database to --stores")
	term.refuses("idmint recover --stores mysql", "there is no store")
	term.refuses("idmint recover", "say which stores")
	is(t, "the tables", c.db.Tables(t), 0)
}

func TestAHostThatIsAYearAheadSetsNoFloor(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := newCluster(t)
	c.start().stop()
	term := c.terminal()
	term.write("clock", fmt.Sprint(year.Milliseconds()))
	term.refuses("FAULTCLOCK_FILE=clock idmint recover --stores etcd --yes", "this host's clock")
	c.start().draw(flakes, 1)
}

// A release must keep out of whatever it would get wrong, and take over again once that is finished.
func TestCompatTheReleaseObeysARecoveryAndAMove(t *testing.T) {
	release := oldestVersion(t)
	c := newCluster(t, append(brisk, noWitness)...)
	built := c.binary
	startOld := func() *node {
		c.binary = release.Binary()
		defer func() { c.binary = built }()
		return c.node()
	}
	old := startOld()
	old.restart()
	old.Create(`{"biz_code":"order"}`)
	old.Create(`{"biz_code":"narrow","ceiling":1000000}`)
	restore := c.backUp()
	old.draw(order, 5000)
	old.stop()
	restore()
	term := c.terminal()
	term.run("idmint recover --stores database --yes")

	old.restart()
	old.draw(order, 5000)
	old.refuses(bizRoute("narrow"), 1, 409, "halted")

	target := newCluster(t, append(brisk, noWitness)...)
	term.write("new.yaml", target.yaml())
	term.run("idmint move --to new.yaml --yes")
	old.until(order, 1000, 503, "store_unavailable")
	old.stop()
	old.Start()
	is(t, "the exit status on a retired store", old.Wait(), 1)

	c.env = target.env
	old = startOld()
	old.restart()
	old.draw(order, 5000)
}

// BenchmarkRecover is for 100,000 bizs, with the witness on, and both stores named: all rows and keys are written.
func BenchmarkRecover(b *testing.B) {
	c := newCluster(b)
	a, file := c.start(), new(strings.Builder)
	file.WriteString("biz_code\n")
	for i := range 100_000 {
		fmt.Fprintf(file, "biz%d\n", i)
	}
	a.Expect(200, "POST", "/admin/import", file.String())
	a.stop()
	for b.Loop() {
		c.terminal().run("idmint recover --stores database,etcd --yes >/dev/null")
	}
	b.ReportMetric((b.Elapsed() / time.Duration(b.N)).Seconds(), "s/op")
}
