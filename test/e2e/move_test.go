//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

// yaml is the cluster's configuration as a file.
func (c *cluster) yaml() string {
	keys := map[string]string{}
	for _, pair := range c.ownSection(c.env) {
		key, value, _ := strings.Cut(pair, "=")
		keys[key] = value
	}
	var file strings.Builder
	for key, value := range keys {
		fmt.Fprintf(&file, "%s: %q\n", key, value)
	}
	return file.String()
}

func TestAMoveUnderLoadTakesEverythingAlong(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	embedded, striped, plain := clusterOn(t, nil, nil), newCluster(t), clusterOn(t, sharedSQL(), nil)
	striped.addStripe(sharedSQL())
	kinds := map[string]string{"order": `"step":200,"max_step":200`, "strict": `"mode":"strict"`, "pattern": `"pattern":"{yy}{seq:9}"`, "opaque": `"opaque":{"digits":12}`}

	from, old := embedded, embedded.start()
	for code, fields := range kinds {
		old.Create(bizBody(code, fields))
	}
	old.Create(`{"biz_code":"gone"}`)
	old.Create(invoiceBiz)
	numbers := invoices(t, []*node{old}, 0, 1100, func(int64) {}) // more than a page
	for _, to := range []*cluster{striped, plain} {
		to.ledger = from.ledger
		old.draw(bizRoute("gone"), 100)
		old.Expect(204, "DELETE", "/admin/biz/gone", "")
		l := from.load(old)
		for code := range kinds {
			l.call(old.Client, bizRoute(code), 20, 5*time.Millisecond)
		}
		next := to.node()
		program := from.app("go", "", old, next)
		program.gets("order", 10)
		l.progress()

		term := from.terminal()
		term.write("new.yaml", to.yaml())
		says(t, term.run("idmint move --to new.yaml"), "Deleted bizs 1", "Nothing has changed")
		is(t, "the target's tables", to.db.Tables(t), 0)
		says(t, term.run(blocksOf(t, "guides/move.md")["Moving to other stores"]...), "Moved.")
		says(t, term.run("idmint move --to new.yaml --yes --json"), `"done":true`)

		says(t, old.until(order, 1000, 503, "store_unavailable").Body, "has moved")
		says(t, old.Expect(503, "PATCH", "/admin/biz/order", `{"step":5}`).Body, "has moved")
		old.Expect(200, "GET", "/admin/biz/order", "")
		old.draw(flakes, 5000)
		from.refusesToStart("has moved to " + map[string]string{"mysql": "MySQL", "postgres": "PostgreSQL"}[to.db.Server.Section] + " at")
		term.write("other.yaml", newCluster(t).yaml())
		term.refuses("idmint move --to other.yaml --yes", "already moved")

		next.restart()
		next.Create(`{"biz_code":"gone"}`)
		for code := range kinds {
			next.draw(bizRoute(code), 2000)
		}
		is(t, "the gap in the ledger", next.audit(numbers), 0)
		next.draw(flakes, 5000)
		l.stop()
		old.stop()
		program.gets("order", 50_000)
		from, old = to, next
	}

	used := newCluster(t)
	used.start().stop()
	term := from.terminal()
	term.write("used.yaml", used.yaml())
	term.refuses("idmint move --to used.yaml --yes", "not empty")
	old.draw(order, 5000)
}

func TestTwoDataCentresShareNoID(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	page, shared := blocksOf(t, "guides/two-data-centres.md"), newLedger(t)
	for centre := range int64(2) {
		c := newCluster(t)
		c.ledger = shared
		term := c.terminal()
		term.setUp = fmt.Sprintf("CENTRE=%d\n%s", centre, page["Snowflake IDs"][0])
		c.env = append(c.env, "snowflake.datacenter="+strings.TrimSpace(term.run("echo $IDMINT_SNOWFLAKE_DATACENTER")))
		a := c.start()
		term.talkTo(a)
		term.run(page["Segments"]...)
		is(t, "the data centre of a snowflake ID", workerOf(a.draw(flakes, 20_000))>>5, centre)
		a.draw(bizRoute("invoice"), 5000)
		a.Create(fmt.Sprintf(`{"biz_code":"short","stride":2,"residue":%d,"opaque":{"digits":6}}`, centre))
		for _, code := range []string{"order", "coupon", "short"} {
			is(t, "the residue of "+code, a.draw(bizRoute(code), 20_000)%2, centre)
		}

		a.Expect(200, "POST", "/admin/import", "biz_code,max_id,stride,residue,opaque_digits,opaque_key\nolder,0,2,0,8,"+strings.Repeat("ab", 32))
		output, _ := term.try("idmint doctor")
		says(t, output, `warn opaque strides biz "older": its IDs do not keep to its residue, so they can collide with those of another data centre that has another key Fix`)
	}
}
