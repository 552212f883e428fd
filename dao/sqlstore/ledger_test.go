//go:build linux

package sqlstore_test

import (
	"sync"
	"testing"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/test/check"
)

func entryOf(key string, number int64) []dao.LedgerEntry {
	return []dao.LedgerEntry{{Key: key, Range: dao.Range{First: number, Last: number, Stride: 1}}}
}

// One node makes such calls too, since each period of a biz has a queue of its own.
func TestTwoCallersWithOneKeyCannotBothReserve(t *testing.T) {
	eachEngine(t, func(t *testing.T, newPlace func(*testing.T) place) {
		store := newPlace(t).migrated(t)
		must(t, store.PrepareLedger(t.Context()))
		var rival sync.WaitGroup
		var rivalGot map[string]dao.LedgerEntry
		var rivalErr error
		rivalReserves := make(chan struct{})
		enterAsRival := func() {
			rivalGot, rivalErr = store.Enter(t.Context(), "x", []string{"k"}, func([]string) ([]dao.LedgerEntry, error) {
				close(rivalReserves)
				return entryOf("k", 2), nil
			})
		}
		got, err := store.Enter(t.Context(), "x", []string{"k", "k"}, func([]string) ([]dao.LedgerEntry, error) {
			rival.Go(enterAsRival)
			select {
			case <-rivalReserves:
				t.Error("both callers reserve")
			case <-time.After(200 * time.Millisecond): // well within the database's wait for a lock
			}
			return entryOf("k", 1), nil
		})
		rival.Wait()
		check.OK(t, err)
		check.OK(t, rivalErr)
		check.Is(t, "the two callers' numbers", [2]int64{got["k"].First, rivalGot["k"].First}, [2]int64{1, 1})
	})
}

// A move copies the ledger once it has retired the database, so the new stores would give the key another number.
func TestNoEntryIsKeptOnceTheDeploymentHasMoved(t *testing.T) {
	eachEngine(t, func(t *testing.T, newPlace func(*testing.T) place) {
		store := newPlace(t).migrated(t)
		must(t, store.PrepareLedger(t.Context()))
		_, err := store.Enter(t.Context(), "x", []string{"k"}, func([]string) ([]dao.LedgerEntry, error) {
			return entryOf("k", 1), store.SwapSettings(t.Context(), dao.Settings{Fence: dao.MovedFence})
		})
		check.Fails(t, "an entry whose number was reserved just before", err, dao.ErrMoved)
		entries, err := store.Entries(t.Context(), dao.LedgerPage{Code: "x", Limit: 1})
		must(t, err)
		check.Is(t, "the entries", len(entries), 0)
	})
}
