package admin_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/admin"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/memnode"
)

// forgetfulLedger takes each key for a new one, and loses the entries of the key "lost".
type forgetfulLedger struct {
	entries []dao.LedgerEntry
	written int64
}

func (*forgetfulLedger) PrepareLedger(context.Context) error { return nil }

func (l *forgetfulLedger) Written(context.Context, string, string) (int64, error) {
	return l.written, nil
}

func (l *forgetfulLedger) Enter(_ context.Context, _ string, keys []string, issue func([]string) ([]dao.LedgerEntry, error)) (map[string]dao.LedgerEntry, error) {
	made, err := issue(keys)
	if err != nil {
		return nil, err
	}
	l.written = made[0].Time
	if keys[0] != "lost" {
		l.entries = append(l.entries, made[0])
	}
	return map[string]dao.LedgerEntry{keys[0]: made[0]}, nil
}

func (l *forgetfulLedger) Entries(_ context.Context, page dao.LedgerPage) ([]dao.LedgerEntry, error) {
	return slices.DeleteFunc(slices.Clone(l.entries), func(e dao.LedgerEntry) bool { return e.First <= page.After }), nil
}

func TestANumberWithNoEntryIsPendingAndThenLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := memnode.Config(memstore.New())
		cfg.Witness, cfg.Ledger = true, new(forgetfulLedger)
		n, _ := memnode.Start(t, cfg)
		synctest.Wait()
		_, err := n.Admin.Create(t.Context(), "x", biz.Fields{Ledger: new(true), MaxID: new(int64(5))})
		check.OK(t, err)
		for _, key := range []string{"lost", "a", "lost"} {
			check.OK(t, n.Catalog.Draw(t.Context(), biz.Request{Code: "x", Count: 2, Key: key}, new(service.Batch)))
		}
		for _, cause := range []string{"pending", "lost"} {
			items, _, err := n.Admin.Ledger(t.Context(), admin.LedgerQuery{Code: "x", Limit: 10})
			check.OK(t, err)
			var listed string
			for _, item := range items {
				listed += fmt.Sprintf("%s-%s %s; ", item.ID+item.First, item.Last, item.Key+item.Skipped)
			}
			check.Is(t, "the ledger", listed, fmt.Sprintf("1-5 lift; 6-7 %s; 8-9 a; 10-11 %[1]s; ", cause))
			time.Sleep(11 * time.Second)
		}
	})
}
