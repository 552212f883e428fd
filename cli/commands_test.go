//go:build linux

package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testbed"
	"github.com/idmint/idmint/test/testnode"
)

func TestAFirstRunNeedsNoSetUp(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	n := testnode.StartWithoutToken(t, testnode.Gin, "--data-dir", dir)
	token, err := os.ReadFile(filepath.Join(dir, "admin.token"))
	testbed.Must(t, err)
	info, _ := os.Stat(filepath.Join(dir, "admin.token"))
	check.Is(t, "the token file's mode", info.Mode().Perm(), 0o600)
	bearer := "Bearer " + strings.TrimSpace(string(token))
	check.Is(t, "deleting demo", n.Do("DELETE", "/admin/biz/demo", "", "Authorization", bearer).Status, 204)
	for range 2 {
		n.Do("GET", "/snowflake/get", "", "X-Forwarded-For", "192.0.2.1")
	}
	n.Stop()
	check.Has(t, n.Stdout.String(), "curl http://"+n.Address+demo)
	check.Is(t, "warnings of a proxy", strings.Count(n.Stderr.String(), "through a proxy"), 1)
	check.Is(t, "the token in the log", strings.Contains(n.Stderr.String(), bearer[7:]), false)

	n = testnode.StartWithoutToken(t, testnode.Gin, "--data-dir", dir)
	check.Refused(t, n.Do("GET", "/admin/biz/demo", "", "Authorization", bearer), 404, "unknown_biz", "")
}

func TestCommandsThatNeedNoStore(t *testing.T) {
	check.Has(t, testnode.Run(t, 0, "version"), "SQL format")
	check.Has(t, testnode.Run(t, 0, "version", "--json"), `"etcd_format":1`)
	check.Has(t, testnode.Run(t, 0, "decode", "1169786042799259000"), "worker      39\n")
	check.Has(t, testnode.Run(t, 0, "decode", "--json", "--snowflake-epoch=0", "4194304"), `"unix_ms":1,`)
	inALog := testnode.Run(t, 0, "decode", "--json", "order_id=2137766556598272927 status=500", `{"ids":["1169786042799259000"]}`)
	check.Is(t, "the IDs in "+inALog, strings.Count(inALog, `"id"`), 2)
	check.Has(t, inALog, `"id":"2137766556598272927"`)
	check.Has(t, testnode.Run(t, 1, "decode", "12x"), `"12x"`)
	check.Has(t, testnode.Run(t, 1, "migrat"), "migrate")
	check.Has(t, testnode.Run(t, 1, "--lsten", "x"), "unknown flag")
	for _, flag := range []string{"--listen", "--fast-listen", "--resp-listen"} {
		check.Has(t, testnode.Run(t, 1, flag, "0.0.0.0:0"), "standalone")
	}
	check.Has(t, testnode.Run(t, 1, "--listen", "127.0.0.1:0", "--mysql-dsn", "u:p@tcp(127.0.0.1"), "mysql.dsn")
	check.Has(t, testnode.Run(t, 1, "--listen", "127.0.0.1:0", "--data-dir", "/dev/null/data"), "data_dir")
	check.Has(t, testnode.Run(t, 1, "--listen", serve(t).Address), "address already in use")
}

func TestAdoptMovesALayoutOnTheEmbeddedStore(t *testing.T) {
	dir := "--data-dir=" + t.TempDir()
	const earlier = "--snowflake-epoch=2010-01-01"
	n := serve(t, dir)
	check.Has(t, testnode.Run(t, 1, "adopt", dir, earlier), "is live")
	old := n.Get("/snowflake/get").Field("id")
	n.Stop()
	check.Has(t, testnode.Run(t, 1, "--listen=127.0.0.1:0", dir, earlier), "epoch 1262304000000")
	check.Has(t, testnode.Run(t, 1, "adopt", dir, "--snowflake-epoch=2020-01-01"), "would not exceed")
	check.Has(t, testnode.Run(t, 0, "adopt", dir, earlier), "Adopted")
	check.Has(t, testnode.Run(t, 0, "adopt", dir, earlier, "--json"), "Nothing changed")
	check.Is(t, "the new ID is higher", serve(t, dir, earlier).Get("/snowflake/get").Field("id") > old, true)
}

func TestOnMySQLAndEtcd(t *testing.T) {
	db, etcd := testbed.StartMySQL(t).NewDatabase(t), testbed.StartEtcd(t, 1, nil)
	testbed.Exec(t, db.Root, "CREATE USER dml IDENTIFIED BY 'x'; GRANT SELECT ON "+db.Name+".* TO dml")
	listen, owner, dml := "--listen=127.0.0.1:0", "--mysql-dsn="+db.DSN(), "--mysql-dsn="+strings.Replace(db.DSN(), "idmint:db-secret", "dml:x", 1)
	check.Has(t, testnode.Run(t, 1, listen, strings.Replace(owner, "secret", "wrong", 1)), "Access denied")
	check.Has(t, testnode.Run(t, 1, listen, owner+"x"), "Unknown database")
	check.Has(t, testnode.Run(t, 1, listen, dml), "idmint schema")
	check.Has(t, testnode.Run(t, 1, listen, owner, "--mysql-migrate=false"), "idmint migrate")
	check.Has(t, testnode.Run(t, 0, "migrate", owner), "from format 0")
	check.Has(t, testnode.Run(t, 0, "migrate", owner), "up to date")
	testbed.Exec(t, db.Root, testnode.Run(t, 0, "schema", "--account=dml"))

	dir := filepath.Join(t.TempDir(), "data")
	n := testnode.StartWithoutToken(t, testnode.Gin, dml, "--mysql-migrate=false", "--data-dir", dir)
	check.Refused(t, n.Get("/admin/biz"), 401, "unauthorized", "admin.token")
	check.Refused(t, n.Get(demo), 404, "unknown_biz", "")
	_, err := os.Stat(dir)
	check.Is(t, "nothing is written to disk", os.IsNotExist(err), true)
	n.Stop()

	moved := []string{dml, "--etcd-endpoints", etcd.Endpoints[0], "--segment-witness"}
	check.Has(t, testnode.Run(t, 1, append(moved, listen)...), "idmint adopt")
	testnode.Run(t, 0, append(moved, "adopt")...)
	n = testnode.Start(t, testnode.Gin, moved...)
	n.Create(`{"biz_code":"order"}`)
	check.Is(t, "an ID", n.Get("/segment/get/order").Field("id"), "1")
	check.Is(t, "a snowflake ID", n.Get("/snowflake/get").Status, 200)
	n.Stop()
	testbed.Eventually(t, "the nodes' connections to close", func() error {
		if open := testbed.Number(t, db.Root, "SELECT COUNT(*) FROM information_schema.processlist WHERE user IN ('dml', 'idmint')"); open > 0 {
			return fmt.Errorf("%d are open", open)
		}
		return nil
	})
}
