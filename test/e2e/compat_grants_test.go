//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/idmint/idmint/test/testbed"
)

func TestCompatANodeServesOnTheReleasesTablesAndGrants(t *testing.T) {
	eachVersion(t, func(t *testing.T, release testbed.Release) {
		for name, deploy := range map[string]func(*testing.T) deployment{"MariaDB": onMariaDB, "MariaDB, etcd and Redis": onAllServers} {
			t.Run(name, func(t *testing.T) {
				d := deploy(t)
				d.applySchema(release)
				s := writeStore(d, release)
				before := s.tables()
				n := s.startBuild(faultBinary())
				must(t, s.opensWhole(n))
				must(t, s.takesAdminChanges(n))
				n.stop()
				must(t, sameFacts(before, s.tables()))
			})
		}
	})
}

// formatOneRelease is the only one that wrote SQL format 1.
func formatOneRelease(t *testing.T) testbed.Release {
	t.Parallel()
	return releases(t)[0]
}

func TestCompatWhatMayNotMigrateOldTablesSaysWhatToRun(t *testing.T) {
	release, d := formatOneRelease(t), onMariaDB(t)
	account := d.applySchema(release)
	old := d.startBuild(release.Binary())
	old.Create(`{"biz_code":"order"}`)
	old.draw(order, 5000)
	old.stop()
	before := d.tables()

	d.refusesToStart("idmint migrate")
	d.refusesToStart("idmint migrate", "mysql.migrate=true") // the account has no DDL rights
	owner := []string{"mysql.dsn=" + d.db.DSN(), "mysql.migrate=true"}
	target := filepath.Join(t.TempDir(), "new.yaml")
	must(t, os.WriteFile(target, []byte(newCluster(t).yaml()), 0o600))
	for _, command := range []string{"doctor", "adopt", "recover --stores database", "recover --stores database --yes", "move --yes --to " + target} {
		output, status := d.command(strings.Fields(command), owner...)
		must(t, expect(status == 1 && strings.Contains(output, "idmint migrate"), "%s: %s", command, output))
	}
	must(t, sameFacts(before, d.tables()))

	output, status := d.command([]string{"migrate"}, owner...)
	must(t, expect(status == 0 && strings.Contains(output, "from format 1"), "migrate: %s", output))
	testbed.Exec(t, d.sql, testbed.Run(t, faultBinary(), "schema", "--account", account))
	d.start().draw(order, 5000)
}

func TestCompatNodesWaitForAMigrationAfterAnOldBackupIsRestored(t *testing.T) {
	release, c := formatOneRelease(t), mysqlCluster(t, brisk...)
	old := c.startBuild(release.Binary(), "segment.witness=true")
	old.Create(`{"biz_code":"order","mode":"strict"}`)
	old.draw(order, 1)
	old.stop()
	restore := c.backUp()
	n := c.start()
	n.draw(order, 100)

	restore()
	testbed.Eventually(t, "a refusal that says what to run", func() error {
		answer := n.Get(order)
		return expect(answer.Status == 503 && strings.Contains(answer.Body, "idmint migrate"), "%s", answer)
	})
	c.terminal().run("idmint migrate")
	n.until(order, 1, 200, "")
	is(t, "whether it goes on above what the backup lacks", n.draw(order, 1) > 101, true)
}

// A right that is taken away stands for one that a build needs, and that the release did not list.
func TestCompatFindsANeedForMoreRightsOrOtherTables(t *testing.T) {
	release := oldestVersion(t)
	d := onMariaDB(t)
	account := d.applySchema(release)
	s := writeStore(d, release)
	before := s.tables()

	testbed.Exec(t, s.sql, "REVOKE INSERT ON idmint_change FROM "+account)
	n := s.startBuild(release.Binary())
	finds(t, s.takesAdminChanges(n), "POST /admin/biz")
	n.stop()

	testbed.Exec(t, s.sql, "ALTER TABLE idmint_sequence ADD COLUMN another INT; UPDATE idmint_store SET format = format + 1")
	finds(t, sameFacts(before, s.tables()), "idmint_sequence.another", "the format changed")
}

// applySchema has the administrator create a release's tables and grants, as its manual says. From
// then on, nodes use the account that it returns.
func (d deployment) applySchema(release testbed.Release) (account string) {
	user := "limited_" + d.db.Name
	account = fmt.Sprintf("'%s'@'%%'", user)
	testbed.Exec(d.t, d.sql, "CREATE USER "+account+" IDENTIFIED BY 'db-secret'")
	testbed.Exec(d.t, d.sql, testbed.Run(d.t, release.Binary(), "schema", "--account", account))
	dsn := fmt.Sprintf("%s:db-secret@tcp(%s)/%s", user, d.db.Server.Address, d.db.Name)
	d.env = append(d.env, "mysql.dsn="+dsn, "mysql.migrate=false")
	return account
}

// tables has the columns, and the format that the database says that it has.
func (d deployment) tables() facts {
	f := d.columns()
	f["the format"] = fmt.Sprint(testbed.Number(d.t, d.sql, "SELECT format FROM idmint_store"))
	f["the oldest reader"] = fmt.Sprint(testbed.Number(d.t, d.sql, "SELECT min_reader FROM idmint_store"))
	return f
}

func sameFacts(before, after facts) error {
	problems := []error{before.keptIn(after)}
	for name := range after {
		_, found := before[name]
		problems = append(problems, expect(found, "%s is new", name))
	}
	return errors.Join(problems...)
}

// takesAdminChanges uses every admin route that writes to the database.
func (s *releasedStore) takesAdminChanges(n *node) error {
	type request struct {
		method, path, body string
		status             int
	}
	var requests []request
	for code, fields := range s.countingBizs() {
		code = "later-" + code
		requests = append(requests,
			request{"POST", "/admin/biz", bizBody(code, fields), 201},
			request{"GET", bizRoute(code), "", 200},
			request{"PATCH", "/admin/biz/" + code, `{"description":"changed","tokens":["a-caller"]}`, 200},
			request{"GET", bizRoute(code), "", 401},
			request{"DELETE", "/admin/biz/" + code, "", 204},
			request{"GET", bizRoute(code), "", 404})
	}
	requests = append(requests,
		request{"POST", "/admin/import", "biz_code,max_id\nimported,5000\norder,1000000\n", 200},
		request{"GET", bizRoute("imported"), "", 200},
		request{"POST", "/admin/lift?biz=pattern&by=1000", "", 200},
		request{"GET", bizRoute("pattern"), "", 200})
	for _, r := range requests {
		answer := n.Do(r.method, r.path, r.body)
		if err := answers(r.method+" "+r.path, answer, r.status, ""); err != nil {
			return err
		}
	}
	return s.drawsAbove(n, "order", "order", 1000000)
}
