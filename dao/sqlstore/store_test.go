//go:build linux

package sqlstore_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/daotest"
	"github.com/idmint/idmint/dao/sqlstore"
	"github.com/idmint/idmint/dao/sqlstore/mysql"
	"github.com/idmint/idmint/dao/sqlstore/postgres"
	"github.com/idmint/idmint/dao/sqlstore/sqlite"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testbed"
)

var (
	suite  testbed.Suite
	server = sync.OnceValue(func() *testbed.SQL { return testbed.StartMySQL(&suite) })
	direct = sync.OnceValue(func() *testbed.SQL { return testbed.StartPostgres(&suite, false) })
	pooled = sync.OnceValue(func() *testbed.SQL { return testbed.StartPostgres(&suite, true) })
	must   = testbed.Must
)

func TestMain(m *testing.M) {
	defer suite.Close()
	m.Run()
}

func newDatabase(t *testing.T) *testbed.Database {
	t.Helper()
	testbed.SkipIfShort(t)
	return server().NewDatabase(t)
}

// place is somewhere that any number of stores can open.
type place func() (*sqlstore.Store, error)

func (p place) open(t *testing.T) *sqlstore.Store {
	t.Helper()
	store, err := p()
	must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func (p place) migrated(t *testing.T) *sqlstore.Store {
	t.Helper()
	store := p.open(t)
	_, err := store.Migrate(t.Context())
	must(t, err)
	return store
}

func atDSN(dsn string) place {
	if postgres.IsDSN(dsn) {
		return func() (*sqlstore.Store, error) { return postgres.Open(dsn, nil) }
	}
	return func() (*sqlstore.Store, error) { return mysql.Open(dsn, nil) }
}

func eachEngine(t *testing.T, test func(t *testing.T, newPlace func(*testing.T) place)) {
	t.Run("SQLite", func(t *testing.T) {
		test(t, func(t *testing.T) place {
			dir := filepath.Join(t.TempDir(), "a dir?#%41")
			return func() (*sqlstore.Store, error) { return sqlite.Open(dir) }
		})
	})
	t.Run("MySQL", func(t *testing.T) {
		test(t, func(t *testing.T) place { return atDSN(newDatabase(t).DSN()) })
	})
	for name, server := range map[string]func() *testbed.SQL{"PostgreSQL": direct, "PgBouncer": pooled} {
		t.Run(name, func(t *testing.T) {
			testbed.SkipIfShort(t)
			test(t, func(t *testing.T) place { return atDSN(server().NewDatabase(t).DSN()) })
		})
	}
}

func conforms(t *testing.T, open func(*testing.T) *sqlstore.Store) {
	daotest.CheckDatabase(t, func(t *testing.T) daotest.Database { return open(t) })
	daotest.CheckRegistry(t, func(t *testing.T) dao.Registry { return open(t) })
	daotest.CheckReports(t, open(t))
}

func TestConformance(t *testing.T) {
	eachEngine(t, func(t *testing.T, newPlace func(*testing.T) place) {
		conforms(t, func(t *testing.T) *sqlstore.Store { return newPlace(t).migrated(t) })
	})
}

func TestThePrintedSchemaAndGrantsAreEnough(t *testing.T) {
	schema := sqlstore.Schema(mysql.Engine(), 0)
	conforms(t, func(t *testing.T) *sqlstore.Store {
		db := newDatabase(t)
		testbed.Exec(t, db.Root, schema+schema+"CREATE USER "+db.Name+" IDENTIFIED BY 'x';"+strings.Join(sqlstore.Grants(db.Name), ";"))
		store := atDSN(fmt.Sprintf("%s:x@tcp(%s)/%[1]s", db.Name, db.Server.Address)).migrated(t)
		must(t, store.CheckFormat(t.Context()))
		if err := store.DB(t.Context()).Exec("CREATE TABLE x (x INT)").Error; err == nil {
			t.Fatal("the account has DDL rights")
		}
		return store
	})
}

func TestThePrintedSchemaAndGrantsAreEnoughOnPostgres(t *testing.T) {
	testbed.SkipIfShort(t)
	schema := sqlstore.Schema(postgres.Engine(), 0)
	conforms(t, func(t *testing.T) *sqlstore.Store {
		db := direct().NewDatabase(t)
		testbed.Exec(t, db.Root, schema+schema+"CREATE USER "+db.Name+" PASSWORD 'x';"+strings.Join(sqlstore.Grants(db.Name), ";"))
		store := atDSN(fmt.Sprintf("postgres://%s:x@%s/%[1]s", db.Name, db.Server.Address)).migrated(t)
		missing, err := store.MissingRights(t.Context())
		if must(t, err); len(missing) > 0 || store.DB(t.Context()).Exec("CREATE TABLE x (x INT)").Error == nil {
			t.Fatalf("the account lacks %v, or has DDL rights", missing)
		}
		return store
	})
}

// A move or an adoption must get its turn, and nothing may be reserved under the old fence afterwards.
func TestAFenceChangesUnderWrites(t *testing.T) {
	eachEngine(t, func(t *testing.T, newPlace func(*testing.T) place) {
		store, ctx := newPlace(t).migrated(t), t.Context()
		must(t, store.SwapSettings(ctx, dao.Settings{Fence: "old"}))
		var writers sync.WaitGroup
		var codes []string
		for i := range 12 {
			codes = append(codes, fmt.Sprint(i))
			row, err := store.Change(ctx, codes[i], func(dao.Biz, bool) (dao.Biz, error) { return dao.Biz{Ceiling: 1e9}, nil })
			must(t, err)
			writers.Go(func() {
				for err == nil {
					_, err = store.Increment(ctx, "old", dao.Increment{Counter: row.Counter, N: 1, Stride: 1, Ceiling: 1e9})
				}
			})
		}
		must(t, store.SwapSettings(ctx, dao.Settings{Revision: 1, Fence: "new"}))
		fenced, err := store.Bizs(ctx, codes...)
		must(t, err)
		writers.Wait()
		for _, row := range fenced {
			later, err := store.Counter(ctx, row.Code, "")
			must(t, err)
			check.Is(t, "a max_id after the fence", later.MaxID, row.MaxID)
		}
	})
}

func TestManyNodesMigrateAtOnce(t *testing.T) {
	eachEngine(t, func(t *testing.T, newPlace func(*testing.T) place) {
		p := newPlace(t)
		var nodes sync.WaitGroup
		for range 8 {
			nodes.Go(func() {
				store, err := p()
				if err == nil {
					_, err = store.Migrate(t.Context(), dao.Biz{Counter: dao.Counter{Code: "seed"}})
					_ = store.Close()
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		nodes.Wait()
		rows, err := p.open(t).Bizs(t.Context(), "seed")
		if must(t, err); len(rows) != 1 || rows[0].Step != 1000 {
			t.Fatalf("seeded rows: %+v", rows)
		}
	})
}

func TestAMigrationCutShortIsFinishedByTheNextNode(t *testing.T) {
	eachEngine(t, func(t *testing.T, newPlace func(*testing.T) place) {
		for done := 0; ; done++ {
			store := newPlace(t).open(t)
			script := store.Script()
			if done == len(script) {
				return
			}
			for _, statement := range script[:done] {
				must(t, store.DB(t.Context()).Exec(statement).Error)
			}
			if err := store.CheckFormat(t.Context()); !errors.Is(err, dao.ErrOldFormat) {
				t.Fatalf("after %d statements, CheckFormat gives %v", done, err)
			}
			_, err := store.Migrate(t.Context())
			must(t, errors.Join(err, store.CheckFormat(t.Context())))
			must(t, store.DB(t.Context()).Exec("SELECT auto_step, max_age_ms, hint_size, hint_time FROM idmint_sequence").Error)
			_, err = store.Change(t.Context(), "a", func(row dao.Biz, _ bool) (dao.Biz, error) { return row, nil })
			must(t, err)
		}
	})
}

func TestTheFirstFormatIsRefusedUntilItIsMigrated(t *testing.T) {
	eachEngine(t, func(t *testing.T, newPlace func(*testing.T) place) {
		p, ctx := newPlace(t), t.Context()
		store := p.open(t)
		for _, statement := range store.FirstFormat() {
			must(t, store.DB(ctx).Exec(statement).Error)
		}
		must(t, store.DB(ctx).Exec("INSERT INTO idmint_sequence (biz_code, max_id) VALUES ('a', 7)").Error)
		_, err := store.Settings(ctx)
		check.Fails(t, "a read of the settings", err, dao.ErrOldFormat)

		_, err = p.open(t).Migrate(ctx) // as `idmint migrate` does, beside a node that runs
		must(t, err)
		_, err = store.Settings(ctx)
		must(t, err)
		must(t, store.DB(ctx).Exec("UPDATE idmint_sequence SET auto_step = TRUE, max_step = 5000").Error)
		rows, err := store.Bizs(ctx, "a")
		must(t, err)
		check.Is(t, "max_id", rows[0].MaxID, 7)
		check.Is(t, "auto_step in a row that has its own max_step", rows[0].AutoStep, false)
	})
}

func TestTheServerGivesUpOnALockedRow(t *testing.T) {
	db, ctx := newDatabase(t), t.Context()
	store := atDSN(db.DSN()).migrated(t)
	must(t, store.SwapSettings(ctx, dao.Settings{Fence: "f"}))
	row, err := store.Change(ctx, "a", func(row dao.Biz, _ bool) (dao.Biz, error) { return row, nil })
	must(t, err)
	for _, lock := range []string{"BEGIN; SELECT * FROM idmint_sequence FOR UPDATE", "LOCK TABLES idmint_sequence READ"} {
		session, err := db.Root.Conn(ctx)
		must(t, err)
		_, err = session.ExecContext(ctx, lock)
		must(t, err)
		bounded, cancel := context.WithTimeout(ctx, 30*time.Second) // less than the server would wait by itself
		check.Fails(t, lock, store.SwapMaxID(bounded, "f", row.Counter, 5, dao.Hint{}), dao.ErrLocked)
		cancel()
		must(t, session.Close())
	}
}

func TestAChangeThatKeepsLosingIsRetriedUntilItsContextEnds(t *testing.T) {
	store := atDSN(newDatabase(t).DSN()).migrated(t)
	const lose = "SIGNAL SQLSTATE '40001' SET MYSQL_ERRNO = 1213" // as Galera reports a lost race
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	tries := 0
	err := store.Transact(ctx, nil, func(tx *gorm.DB, _ dao.Edit) error {
		if tries++; tries == 200 {
			cancel()
		}
		return tx.Exec(lose).Error
	})
	if err == nil || tries != 200 {
		t.Errorf("it ended after %d tries, with %v", tries, err)
	}
}

func TestAChangeThatAlwaysMeetsADuplicateGivesUp(t *testing.T) {
	db := newDatabase(t)
	store, tries := atDSN(db.DSN()).migrated(t), 0
	testbed.Exec(t, db.Root, "CREATE TRIGGER taken BEFORE INSERT ON idmint_sequence FOR EACH ROW SIGNAL SQLSTATE '23000' SET MYSQL_ERRNO = 1062")
	_, err := store.Change(t.Context(), "a", func(row dao.Biz, _ bool) (dao.Biz, error) {
		tries++
		return row, nil
	})
	if err == nil || tries != 30 {
		t.Errorf("it ended after %d tries, with %v", tries, err)
	}
}

// A change of most rows of a table tempts MySQL to scan it, and to lock the rest too.
func TestABulkChangeLocksOnlyItsOwnRows(t *testing.T) {
	store, ctx := atDSN(newDatabase(t).DSN()).migrated(t), t.Context()
	must(t, store.SwapSettings(ctx, dao.Settings{Fence: "f"}))
	same := func(row dao.Biz, _ bool) (dao.Biz, error) { return row, nil }
	other, err := store.Change(ctx, "b0250-other", same)
	must(t, err)
	var codes []string
	for i := range 1200 {
		codes = append(codes, fmt.Sprintf("b%04d", i))
	}
	for range 2 { // new rows, and then rows that exist
		must(t, store.ChangeAll(ctx, codes, func(row dao.Biz, _ bool) (dao.Biz, error) {
			if row.Code != codes[len(codes)-1] {
				return row, nil
			}
			period := dao.Counter{Code: other.Code, Period: fmt.Sprint(other.Version), Version: dao.Absent, Generation: other.Generation}
			err := errors.Join(store.SwapMaxID(ctx, "f", other.Counter, 0, dao.Hint{}), store.SwapMaxID(ctx, "f", period, 5, dao.Hint{}))
			other.Version++
			return row, err
		}, nil))
	}
}

func TestANewerFormatIsUsedOnlyIfItAllowsThisReader(t *testing.T) {
	eachEngine(t, func(t *testing.T, newPlace func(*testing.T) place) {
		store, ctx := newPlace(t).migrated(t), t.Context()
		must(t, store.DB(t.Context()).Exec("ALTER TABLE idmint_sequence ADD COLUMN future INT NOT NULL DEFAULT 7").Error)
		must(t, store.DB(t.Context()).Exec("UPDATE idmint_store SET format = 99").Error)
		from, err := store.Migrate(ctx)
		if must(t, err); from != 99 {
			t.Fatalf("found format %d", from)
		}
		_, err = store.Change(ctx, "a", func(row dao.Biz, _ bool) (dao.Biz, error) { return row, nil })
		must(t, err)

		must(t, store.WriteSettings(ctx, `{"future":1}`))
		if _, err := store.Settings(ctx); !errors.Is(err, dao.ErrFormat) {
			t.Fatalf("an unknown setting gives %v", err)
		}
		must(t, store.DB(t.Context()).Exec("UPDATE idmint_store SET min_reader = 99").Error)
		_, migrateErr := store.Migrate(ctx)
		_, rosterErr := store.Roster(ctx)
		for _, err := range []error{migrateErr, rosterErr, store.CheckFormat(ctx)} {
			if !errors.Is(err, dao.ErrFormat) || !strings.Contains(err.Error(), "99") {
				t.Fatalf("got %v", err)
			}
		}
	})
}

func TestTheChangeLogIsBounded(t *testing.T) {
	dir := t.TempDir()
	store := place(func() (*sqlstore.Store, error) { return sqlite.Open(dir) }).migrated(t)
	must(t, store.DB(t.Context()).Exec("PRAGMA synchronous = OFF").Error)
	for range sqlstore.KeptChanges + 5 {
		_, err := store.Change(t.Context(), "a", func(row dao.Biz, _ bool) (dao.Biz, error) { return row, nil })
		must(t, err)
	}
	changes, err := store.Changes(t.Context(), dao.Mark{})
	must(t, err)
	if kept := testbed.Number(t, store.Pool(), "SELECT COUNT(*) FROM idmint_change"); kept != sqlstore.KeptChanges || !changes.All {
		t.Fatalf("%d entries kept, and a node that missed some is told %+v", kept, changes)
	}
}

func TestSQLiteIsDurableAndInItsDirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a dir?#%41")
	store := place(func() (*sqlstore.Store, error) { return sqlite.Open(dir) }).migrated(t)
	if level := testbed.Number(t, store.Pool(), "PRAGMA synchronous"); level != 2 {
		t.Errorf("synchronous is %d, want 2 (FULL)", level)
	}
	_, err := os.Stat(filepath.Join(dir, "idmint.db-wal"))
	must(t, err)
}

func TestAutocommitIsForcedOn(t *testing.T) {
	store := atDSN(newDatabase(t).DSN() + "?AutoCommit=0&autocommit=0").open(t)
	if testbed.Number(t, store.Pool(), "SELECT @@autocommit") != 1 {
		t.Fatal("autocommit is off")
	}
}

func TestAWrongAccountOrDatabaseIsARefusal(t *testing.T) {
	dsn := newDatabase(t).DSN()
	for _, wrong := range []string{strings.Replace(dsn, "secret", "wrong", 1), dsn + "x", dsn + "?no_such_variable=1"} {
		if _, err := atDSN(wrong).open(t).Migrate(t.Context()); !errors.Is(err, dao.ErrRefused) {
			t.Errorf("%s gives %v", wrong, err)
		}
	}
}
