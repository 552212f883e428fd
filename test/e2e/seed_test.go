//go:build linux

package e2e

import (
	"fmt"
	"testing"

	"github.com/idmint/idmint/test/testbed"
)

const shop = `
CREATE TABLE orders (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY);
CREATE TABLE users (id INT AUTO_INCREMENT PRIMARY KEY);
CREATE TABLE shops (id SMALLINT UNSIGNED PRIMARY KEY);
CREATE TABLE order_items (order_id BIGINT, line INT, PRIMARY KEY (order_id, line));
CREATE TABLE sessions (token CHAR(32) PRIMARY KEY);
CREATE TABLE events (at DATETIME);
CREATE TABLE ` + "`odd ``name?`" + ` (id INT PRIMARY KEY);
CREATE VIEW recent AS SELECT id FROM orders;`

func TestSeedingStartsAboveEveryShard(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := newCluster(t)
	a, b := c.start(), c.start()
	term := c.terminal()
	term.talkTo(a)
	for i, rows := range []string{
		"INSERT INTO orders VALUES (5000), (9000); DELETE FROM orders WHERE id = 9000; INSERT INTO shops VALUES (35)",
		"INSERT INTO orders VALUES (7000); INSERT INTO users VALUES (-5), (40)",
	} {
		shard := sharedMySQL().NewDatabase(t)
		testbed.Exec(t, shard.Root, shop+rows)
		testbed.Exec(t, shard.Root, fmt.Sprintf("CREATE USER %[1]s; GRANT SELECT ON %[1]s.* TO %[1]s", shard.Name))
		term.setUp += fmt.Sprintf("SHARD_%d='%s@tcp(%s)/%[2]s'\n", i, shard.Name, shard.Server.Address)
	}
	const seed = `idmint biz seed --from "$SHARD_0" --from "$SHARD_1" `

	a.Create(`{"biz_code":"users","step":5000000,"ceiling":1000000000}`)
	is(t, "an ID from before the seed", b.draw(bizRoute("users"), 1), 1)
	plan := term.run(seed)
	t.Log(plan)
	says(t, plan, "orders 9001 1009001 9223372036854775807 create", "shops 35 690 65535 create", "users 41 1000041 1000000000 lift",
		"order_items skipped: its primary key has several", "sessions skipped: its primary key is of type char", "MODIFY `id` bigint(20) unsigned NOT NULL;", "events skipped: it has no primary key",
		"recent skipped: it is a view", "odd `name? skipped: its name", "switch to idmint together", "Nothing has changed")
	a.refuses(bizRoute("orders"), 1, 404, "unknown_biz")

	term.run(seed + "--yes")
	is(t, "the first order", b.draw(bizRoute("orders"), 1), 1009002)
	is(t, "the first shop", b.draw(bizRoute("shops"), 1), 691)
	testbed.Eventually(t, "the held range to be dropped", func() error { return expect(b.draw(bizRoute("users"), 1) > 5000000, "it still serves") })
	is(t, "the ceiling that was lower", a.Get("/admin/biz/users").Field("ceiling"), "1000000000")

	says(t, term.run(seed+"--tables 'orders, users' --margin 5,000,000 --yes --json"), `"done":true`, `"max_id":"5009001"`)
	term.refuses(seed+"--margin 70000 --yes", "refused: the margin leaves no room")
	term.refuses(seed+"--tables order", `no database has a table "order"`)
	for _, fields := range []string{`"opaque":{"digits":12}`, `"pattern":"A{seq:9}"`, `"series":true`} {
		other := newCluster(t).start()
		other.Create(bizBody("orders", fields))
		term.talkTo(other)
		term.refuses(seed+"--yes", "has a pattern or is opaque, or counts by series")
		other.refuses(bizRoute("users"), 1, 404, "unknown_biz")
	}
}
