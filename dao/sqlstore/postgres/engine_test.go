//go:build linux

package postgres

import (
	"errors"
	"testing"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/sqlstore"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testbed"
)

func open(t *testing.T, dsn string) *sqlstore.Store {
	t.Helper()
	store, err := Open(dsn, nil)
	check.OK(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func TestAReservationWaitsForASynchronousStandby(t *testing.T) {
	pair := testbed.StartReplicated(t, "postgres", testbed.SynchronousStandby, "synchronous_commit=local")
	store := open(t, pair.Primary.NewDatabase(t).DSN())
	ctx := t.Context()
	_, err := store.Migrate(ctx)
	check.OK(t, err)
	check.OK(t, store.SwapSettings(ctx, dao.Settings{Fence: "f"}))
	row, err := store.Change(ctx, "order", func(dao.Biz, bool) (dao.Biz, error) { return dao.Biz{Ceiling: 1e9}, nil })
	check.OK(t, err)

	pair.Replica.Kill()
	answer := make(chan error, 1)
	go func() { answer <- store.SwapMaxID(ctx, "f", row.Counter, 1000, dao.Hint{}) }()
	testbed.Eventually(t, "the commit to wait", func() error {
		if len(answer) > 0 {
			t.Fatalf("with no standby, the reservation ended with the error %v", <-answer)
		}
		if testbed.Number(t, pair.Primary.Root, "SELECT COUNT(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND usename = 'idmint'") == 0 {
			return errors.New("no session waits for the standby")
		}
		return nil
	})
	pair.Replica.Start()
	check.OK(t, <-answer)
}
