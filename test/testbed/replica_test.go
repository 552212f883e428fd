//go:build linux

package testbed

import (
	"database/sql"
	"testing"
)

func TestAPromotedReplicaLacksJustTheCommitsAfterLag(t *testing.T) {
	for section, driver := range map[string]string{"mysql": "mysql", "postgres": "pgx"} {
		t.Run(section, func(t *testing.T) {
			pair := StartReplicated(t, section)
			connect := func(d *Database) *sql.DB {
				db, err := sql.Open(driver, d.DSN())
				Must(t, err)
				t.Cleanup(func() { _ = db.Close() })
				return db
			}
			database := pair.Primary.NewDatabase(t)
			replica := connect(database.On(pair.Replica))
			Exec(t, connect(database), "CREATE TABLE t (n INT)")
			Exec(t, database.Root, "INSERT INTO t VALUES (1)")

			pair.Lag()
			Exec(t, database.Root, "INSERT INTO t VALUES (10)")
			_, err := replica.ExecContext(t.Context(), "INSERT INTO t VALUES (100)")
			if err == nil {
				t.Fatal("the replica took a write before its promotion")
			}

			pair.Promote()
			Exec(t, replica, "INSERT INTO t VALUES (1000)")
			sum := Number(t, replica, "SELECT SUM(n) FROM t")
			if sum != 1001 || pair.Primary.Running() {
				t.Fatalf("the replica's rows add up to %d, and whether the primary runs is %t", sum, pair.Primary.Running())
			}
		})
	}
}
