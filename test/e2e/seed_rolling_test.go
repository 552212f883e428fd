//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/idmint/idmint/service/seed"
	"github.com/idmint/idmint/test/testbed"
)

// withOwnCounters has each way in which a table can count, by database. Each has the name t_0 in one shard, and t_1 in the other.
var withOwnCounters = map[string]map[string]string{
	"mysql": {"auto_increment": "CREATE TABLE %s (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY COMMENT 'it''s the AUTO_INCREMENT, 主键', n INT)"},
	"postgres": {
		"serial":         "CREATE TABLE %s (id bigserial PRIMARY KEY, n int)",
		"widened serial": "CREATE TABLE %[1]s (id serial PRIMARY KEY, n int); ALTER TABLE %[1]s ALTER id TYPE bigint",
		"identity":       "CREATE TABLE %s (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n int)",
	},
}

// adopter follows the guide with an account that has only the guide's grants.
type adopter struct {
	*terminal
	node   *node
	shards []*testbed.Database
}

// readerOf makes that account, and returns its DSN.
func readerOf(t *testing.T, db *testbed.Database) string {
	grants := codeOf(t, "guides/from-auto-increment.md")["sql"][map[string]int{"mysql": 0, "postgres": 1}[db.Server.Section]]
	testbed.Exec(t, db.Root, strings.NewReplacer("seeder", db.Name, "shop", db.Name).Replace(grants))
	return strings.Replace(db.DSN(), "idmint:db-secret", db.Name+":password", 1)
}

func (a adopter) seed(flags string) seed.Seed {
	var report struct{ Items []seed.Seed }
	must(a.t, json.Unmarshal([]byte(a.run(`idmint biz seed --from "$SHARD_0" --from "$SHARD_1" --merge 't=t_*' --json --yes `+flags)), &report))
	return report.Items[0]
}

func (a adopter) execute(statements []seed.Statement) {
	for _, statement := range statements {
		testbed.Exec(a.t, a.shards[statement.Shard-1].Root, statement.SQL)
	}
}

// insert has old writers, new writers or both add rows. Any conflict fails the test.
func (a adopter) insert(rows int, old, switched bool) {
	for i := range rows {
		db, table := a.shards[i%2].Root, fmt.Sprint("t_", i%2)
		if old {
			testbed.Exec(a.t, db, "INSERT INTO "+table+" (n) VALUES (1)")
		}
		if switched {
			testbed.Exec(a.t, db, fmt.Sprintf("INSERT INTO %s (id, n) VALUES (%d, 2)", table, a.node.draw(bizRoute("t"), 1)))
		}
	}
}

func TestOldAndNewWritersRunTogetherInARollingAdoption(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	for _, server := range []*testbed.SQL{sharedMySQL(), sharedPostgres()} {
		for name, table := range withOwnCounters[server.Section] {
			t.Run(name, func(t *testing.T) { adoptRolling(t, server, table) })
		}
	}
}

func adoptRolling(t *testing.T, server *testbed.SQL, table string) {
	c := clusterOn(t, nil, nil)
	a := adopter{terminal: c.terminal(), node: c.start()}
	a.talkTo(a.node)
	for i := range 2 {
		db := server.NewDatabase(t)
		testbed.Exec(t, db.Root, fmt.Sprintf(table, fmt.Sprint("t_", i)))
		a.shards, a.setUp = append(a.shards, db), a.setUp+fmt.Sprintf("SHARD_%d='%s'\n", i, readerOf(t, db))
	}
	a.insert(20, true, false)
	a.refuses(`idmint biz seed --from "$SHARD_0" --from "$SHARD_1"`, "add --merge 't=t_*'")

	first := a.seed("--rolling --margin 5")
	is(t, "the ceiling", first.Ceiling, 999_999_999_999)
	a.insert(40, true, false) // which overruns the margin
	a.execute(first.Before)
	checked := a.seed("--rolling")
	is(t, "the statements that are left", len(checked.Before), 0)
	is(t, "the max_id after the check", checked.MaxID, 30)

	a.insert(200, true, true)
	is(t, "the max_id of a check among the old writers' keys", a.seed("--rolling").MaxID, 230)
	a.refuses(`idmint biz seed --from "$SHARD_0" --from "$SHARD_1" --merge 't=t_*' --end-rolling`, "still has its own counter")
	a.refuses(`idmint biz seed --from "$SHARD_0" --from "$SHARD_1" --merge 't=t_*'`, "give --rolling or --end-rolling")

	a.execute(first.After)
	_, err := a.shards[0].Root.ExecContext(t.Context(), "INSERT INTO t_0 (n) VALUES (1)")
	is(t, "whether a writer that was missed fails", err != nil, true)
	ended := a.seed("--end-rolling")
	is(t, "the end of the second band", ended.MaxID, 3e12)
	is(t, "a second end", a.seed("--end-rolling").Action, seed.Skip)
	is(t, "the next ID", a.node.draw(bizRoute("t"), 1), ended.MaxID+1)
	a.insert(10, false, true)
	if server.Section == "mysql" {
		is(t, "the columns that kept their type and comment", testbed.Number(t, a.shards[0].Root, `SELECT COUNT(*) FROM information_schema.columns WHERE table_schema = DATABASE()
			AND column_type LIKE '%unsigned' AND column_comment = 'it''s the AUTO_INCREMENT, 主键' AND extra = ''`), 1)
	}
}

func TestAShardWhoseAccountCannotSeeATableIsRefused(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c, seen, hidden := clusterOn(t, nil, nil), sharedMySQL().NewDatabase(t), sharedMySQL().NewDatabase(t)
	term, a := c.terminal(), c.start()
	term.talkTo(a)
	const tables = "CREATE TABLE users (id INT PRIMARY KEY); CREATE TABLE t_0 (id INT PRIMARY KEY); CREATE TABLE t_1 (id INT PRIMARY KEY);"
	testbed.Exec(t, seen.Root, tables)
	testbed.Exec(t, hidden.Root, tables+fmt.Sprintf("CREATE USER %[1]s; GRANT SELECT ON %[1]s.t_0 TO %[1]s", hidden.Name))
	command := fmt.Sprintf("idmint biz seed --yes --from '%s' --from '%s@tcp(%s)/%[2]s' ", seen.DSN(), hidden.Name, hidden.Server.Address)

	term.refuses(command+"--tables users", "number 2 does not show users")
	term.refuses(command+"--merge 't=t_*' --tables t", "sees only some tables")
	term.refuses(command+"--merge t=t_0,t_1 --tables t", "number 2 does not show t_1")
	term.run(command + "--tables users --lacks 2=users --prefix shop. --margin 7")
	is(t, "the first ID", a.draw(bizRoute("shop.users"), 1), 8)
}

func TestANodeRunsOnTheGrantsThatTheManualGives(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	for i, server := range []*testbed.SQL{sharedMySQL(), sharedPostgres()} {
		name := server.NewDatabase(t).Name + "_manual"
		for statement := range strings.Lines(strings.ReplaceAll(codeOf(t, "operations/deployment.md")["sql"][i], "idmint", name)) {
			testbed.Exec(t, server.Root, statement)
		}
		dsn := strings.Replace((&testbed.Database{Server: server, Name: name}).DSN(), "idmint:db-secret", name+":password", 1)
		a := clusterOn(t, nil, nil).start(server.Section + ".dsn=" + dsn)
		is(t, "the kind of database", a.Get("/admin/status").Field("database", "kind"), server.Section)
		a.Create(`{"biz_code":"order"}`)
		is(t, "the first ID", a.draw(order, 1), 1)
	}
}
