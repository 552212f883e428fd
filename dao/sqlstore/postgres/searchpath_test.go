//go:build linux

package postgres

import (
	"fmt"
	"strings"
	"testing"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testbed"
)

func TestANodeUsesOnlyTheSchemaThatItsDSNNames(t *testing.T) {
	server := testbed.StartPostgres(t, false)
	refusing := server.StartPgBouncer(t)
	ignoring := server.StartPgBouncer(t, "ignore_startup_parameters = search_path, options")

	newDatabase := func(t *testing.T) *testbed.Database {
		db := server.NewDatabase(t)
		testbed.Exec(t, db.Root, `CREATE SCHEMA ids AUTHORIZATION idmint; CREATE SCHEMA "My Ids" AUTHORIZATION idmint`)
		return db
	}
	migrate := func(t *testing.T, dsn string) error {
		store := open(t, dsn)
		defer store.Close()
		_, err := store.Migrate(t.Context())
		return err
	}
	schemasWithTables := func(t *testing.T, db *testbed.Database) (names string) {
		const query = "SELECT COALESCE(string_agg(DISTINCT schemaname, ' '), '') FROM pg_tables WHERE tablename LIKE 'idmint%'"
		check.OK(t, db.Root.QueryRowContext(t.Context(), query).Scan(&names))
		return names
	}
	// refusedUntilAltered runs the statement that the refusal gives, and ends the pooler's sessions as its restart would.
	refusedUntilAltered := func(t *testing.T, db *testbed.Database, dsn string) {
		err := migrate(t, dsn)
		check.Fails(t, "the first start", err, dao.ErrRefused)
		check.Has(t, fmt.Sprint(err), "already in public, remove the option")
		check.Is(t, "the schemas with tables after the refusal", schemasWithTables(t, db), "")
		_, statement, _ := strings.Cut(fmt.Sprint(err), "`")
		statement, _, _ = strings.Cut(statement, "`")
		testbed.Exec(t, db.Root, statement)
		testbed.Exec(t, db.Root, "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'idmint'")
	}

	for option, schema := range map[string]string{
		"jdbc:currentSchema=ids":                          "ids",
		"jdbc:search_path=ids":                            "ids",
		"currentSchema=ids":                               "ids",
		"search_path=$user,IDS,public":                    "ids",
		"options=-c%20search_path%3Dids":                  "ids",
		"options=--search-path%3D%22My%5C%20Ids%22%2Cids": "My Ids",
	} {
		for route, address := range map[string]string{"direct": server.Address, "refusing": refusing, "ignoring": ignoring} {
			t.Run(route+" "+option, func(t *testing.T) {
				db := newDatabase(t)
				query, isJDBC := strings.CutPrefix(option, "jdbc:")
				dsn := db.Via(address) + "&" + query
				if isJDBC {
					dsn = "jdbc:" + dsn
				}
				if route != "direct" || option == "jdbc:search_path=ids" {
					refusedUntilAltered(t, db, dsn)
				}
				check.OK(t, migrate(t, dsn))
				check.Is(t, "the schemas with tables", schemasWithTables(t, db), schema)
			})
		}
	}

	t.Run("tables in public", func(t *testing.T) {
		for _, rolePath := range []string{"public", "ids, public"} {
			db := newDatabase(t)
			check.OK(t, migrate(t, db.DSN()))
			testbed.Exec(t, db.Root, "ALTER ROLE idmint IN DATABASE "+db.Name+" SET search_path = "+rolePath)
			err := migrate(t, db.Via(ignoring)+"&search_path=ids")
			check.Fails(t, "a start with the role's path "+rolePath, err, dao.ErrRefused)
			check.Has(t, fmt.Sprint(err), "tables are already in public: if they are this deployment's, remove the option")
			check.OK(t, migrate(t, db.Via(ignoring)))
			check.Is(t, "the schemas with tables", schemasWithTables(t, db), "public")
		}
	})

	t.Run("another option is not dropped", func(t *testing.T) {
		err := migrate(t, newDatabase(t).Via(refusing)+"&options=-c%20search_path%3Dpublic%20-c%20work_mem%3D8MB")
		check.Fails(t, "the start", err, dao.ErrRefused)
		check.Has(t, fmt.Sprint(err), "unsupported startup parameter")
	})
}
