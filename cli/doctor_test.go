//go:build linux

package cli_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testbed"
	"github.com/idmint/idmint/test/testnode"
)

// doctor gives a line for each finding. It checks that all but those that pass have a fix.
func doctor(t *testing.T, status int, args ...string) (lines string) {
	t.Helper()
	var report struct {
		Items []struct{ Check, Status, Detail, Fix string }
	}
	testbed.Must(t, json.NewDecoder(strings.NewReader(testnode.Run(t, status, append([]string{"doctor", "--json"}, args...)...))).Decode(&report))
	for _, f := range report.Items {
		check.Is(t, "a fix for "+f.Check, f.Fix != "", f.Status != "ok")
		lines += f.Status + " " + f.Check + ": " + f.Detail + "\n"
	}
	check.Is(t, "a secret in the report", strings.Contains(lines, "-secret"), false)
	return lines
}

func TestDoctorOnTheEmbeddedStore(t *testing.T) {
	dir := t.TempDir()
	check.Has(t, doctor(t, 0, "--data-dir", dir), "warn database: there is no embedded store")
	files, _ := os.ReadDir(dir)
	check.Is(t, "the files that it made", len(files), 0)
	check.Has(t, doctor(t, 1, "--request-timeout=soon"), "fail configuration: request_timeout")

	serve(t, "--data-dir", dir)
	check.Has(t, doctor(t, 0, "--data-dir", dir), "ok worker IDs: 1023 of 1024 are free")
	check.Has(t, doctor(t, 1, "--data-dir", dir, "--snowflake-workers=0-0"), "fail worker IDs: 0 of 1")
	check.Has(t, doctor(t, 1, "--data-dir", dir, "--snowflake-layout=js53"), "fail deployment")
	check.Has(t, testnode.Run(t, 1, "doctor", "--data-dir", dir, "--listen=0.0.0.0:1"), "Fix: correct that")
}

func TestDoctorOnMySQLAndEtcd(t *testing.T) {
	db, etcd := testbed.StartMySQL(t).NewDatabase(t), testbed.StartEtcd(t, 1, nil)
	dsn, endpoints := "--mysql-dsn="+db.DSN(), "--etcd-endpoints="+etcd.Endpoints[0]
	testbed.Exec(t, db.Root, "SET GLOBAL innodb_flush_log_at_trx_commit = 1")
	check.Has(t, doctor(t, 1, dsn, endpoints, "--mysql-migrate=false"), "fail database tables")
	check.Has(t, doctor(t, 1, strings.Replace(dsn, "secret", "wrong", 1)), "Access denied")

	serve(t, dsn, endpoints)
	healthy := doctor(t, 0, dsn, endpoints)
	for _, line := range []string{"ok database durability", "ok database rights", "ok etcd size", "ok witness", "ok deployment", "ok clock: agrees"} {
		check.Has(t, healthy, line)
	}

	testbed.Exec(t, db.Root, "CREATE USER reader IDENTIFIED BY 'x'; GRANT SELECT ON "+db.Name+".* TO reader; SET GLOBAL innodb_flush_log_at_trx_commit = 2")
	sick := doctor(t, 1, strings.Replace(dsn, "idmint:db-secret", "reader:x", 1), "--etcd-endpoints="+testbed.FreeAddress(t), "--redis-addrs="+testbed.FreeAddress(t))
	for _, line := range []string{"warn database durability: innodb_flush_log_at_trx_commit is 2", "UPDATE ON idmint_sequence", "fail etcd:", "fail redis:"} {
		check.Has(t, sick, line)
	}
	check.Has(t, doctor(t, 1, dsn, endpoints, "--segment-witness=false"), "fail database durability")
}
