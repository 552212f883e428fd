//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/idmint/idmint/test/testbed"
)

// withoutMigration is what a new node does on a release's tables that it may not migrate. A feature that
// needs a migration adds a case, which asks for the feature and expects a refusal that names `idmint migrate`.
var withoutMigration = []struct {
	name  string
	check func(*releasedStore, *node) error
}{
	{"it opens the store whole", (*releasedStore).opensWhole},
	{"it makes admin changes", (*releasedStore).takesAdminChanges},
	{"auto_step and max_age are off, and say what to run", func(_ *releasedStore, n *node) (err error) {
		for _, body := range []string{`{"auto_step":true}`, `{"max_age":"2s"}`} {
			answer := n.Do("PATCH", "/admin/biz/order", body)
			err = errors.Join(err, expect(answer.Status == 400 && strings.Contains(answer.Body, "idmint migrate"), "%s gives %s", body, answer))
		}
		return errors.Join(err, expect(strings.Contains(n.Log(), "idmint migrate"), "the log does not say so"))
	}},
}

func TestCompatANodeServesOnTheReleasesTablesAndGrants(t *testing.T) {
	eachRelease(t, func(t *testing.T, release testbed.Release) {
		for name, deploy := range map[string]func(*testing.T) deployment{"MariaDB": onMariaDB, "MariaDB, etcd and Redis": onAllServers} {
			t.Run(name, func(t *testing.T) {
				d := deploy(t)
				d.applySchema(release)
				s := writeStore(d, release)
				before := s.tables()
				n := s.startBuild(faultBinary())
				for _, c := range withoutMigration {
					if err := c.check(s, n); err != nil {
						t.Errorf("want that %s: %v", c.name, err)
					}
				}
				n.stop()
				must(t, sameFacts(before, s.tables()))
			})
		}
	})
}

// The release ran no DDL on tables that were current, so its users may have left mysql.migrate on with such an account.
func TestCompatANodeThatMayNotMigrateServesUntilSomeoneDoes(t *testing.T) {
	release, d := firstRelease(t), onMariaDB(t)
	d.applySchema(release)
	old, n := d.startBuild(release.Binary()), d.startBuild(faultBinary(), "mysql.migrate=true")
	old.Create(`{"biz_code":"order"}`)
	n.draw(order, 1)
	n.Expect(400, "PATCH", "/admin/biz/order", `{"auto_step":true}`)

	output, status := d.command([]string{"migrate"}, "mysql.dsn="+d.db.DSN())
	must(t, expect(status == 0 && strings.Contains(output, "from format 1"), "migrate: %s", output))
	testbed.Eventually(t, "auto_step", func() error { return n.Do("PATCH", "/admin/biz/order", `{"auto_step":true}`).Is(200, "") })
	old.draw(order, 5000)
	old.Expect(200, "PATCH", "/admin/biz/order", `{"max_step":5000}`)
	is(t, "auto_step once the release has set max_step", n.Get("/admin/biz/order").Field("auto_step"), "false")
	n.Expect(200, "PATCH", "/admin/biz/order", `{"max_age":"2s"}`)
	old.until(order, 1, 503, "unsupported")
	n.draw(order, 1)
}

// A right that is taken away stands for one that a build needs, and that the release did not list.
func TestCompatFindsANeedForMoreRightsOrOtherTables(t *testing.T) {
	release := firstRelease(t)
	d := onMariaDB(t)
	account := d.applySchema(release)
	s := writeStore(d, release)
	before := s.tables()

	testbed.Exec(t, s.sql, "REVOKE INSERT ON idmint_change FROM "+account)
	n := s.startBuild(release.Binary())
	finds(t, s.takesAdminChanges(n), "POST /admin/biz")
	n.stop()

	testbed.Exec(t, s.sql, "ALTER TABLE idmint_sequence ADD COLUMN another INT; UPDATE idmint_store SET format = 2")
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
