package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/source"
	"github.com/idmint/idmint/service/source/ledger"
	"github.com/idmint/idmint/service/source/strict"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/memnode"
)

// store is a ledger in memory, for one caller at a time.
type store struct {
	dao.Ledger
	entries map[string]dao.LedgerEntry
	down    atomic.Bool
}

func (s *store) Enter(_ context.Context, _ string, keys []string, issue func([]string) ([]dao.LedgerEntry, error)) (map[string]dao.LedgerEntry, error) {
	time.Sleep(time.Millisecond)
	if s.down.Load() {
		return nil, errors.New("down")
	}
	made, err := issue(slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return s.entries[key].First > 0 }))
	for _, e := range made {
		s.entries[e.Key] = e
	}
	return maps.Clone(s.entries), err
}

// fixture is a biz with a ledger, on a node whose poll has seen no outage.
type fixture struct {
	memnode.Biz
	store  *store
	source source.Source
}

func onLedger(t *testing.T, test func(*testing.T, fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := fixture{Biz: memnode.NewBiz(t, dao.ModeStrict, 1), store: &store{entries: map[string]dao.LedgerEntry{}}}
		f.Edit(func(row *dao.Biz) { row.Ledger = true })
		tasks := service.NewTasks()
		defer tasks.Stop(t.Context())
		cfg := ledger.Config{Store: f.store, Outage: func() error { return nil }, Now: func() int64 { return 0 }, Tasks: tasks, Random: rand.Int64N}
		f.source = ledger.Over(strict.Mode(tasks, cfg.Random, cfg.Outage), cfg).New(f.NewCounter())
		test(t, f)
	})
}

const requestTimeout = 2 * time.Second

// draw returns the request's first number, or its error.
func (f fixture) draw(r biz.Request) any {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	var batch service.Batch
	if err := f.source.Draw(ctx, r, &batch); err != nil {
		return err
	}
	return batch.Ranges[0].First
}

// drawInTurn queues requests one after the other. All but the first wait together.
func (f fixture) drawInTurn(requests ...biz.Request) []any {
	results := make([]any, len(requests))
	for i, r := range requests {
		go func() { results[i] = f.draw(r) }()
		synctest.Wait()
	}
	time.Sleep(requestTimeout)
	synctest.Wait()
	return results
}

func keyed(key string) biz.Request { return biz.Request{Key: key, Count: 1} }

func TestARequestFailsQuicklyWhileTheDatabaseIsDown(t *testing.T) {
	onLedger(t, func(t *testing.T, f fixture) {
		f.store.down.Store(true)
		for _, wait := range []time.Duration{requestTimeout, 50 * time.Millisecond} {
			began := time.Now()
			err, _ := f.draw(keyed("a")).(error)
			check.Fails(t, "a draw", err, service.ErrStoreUnavailable)
			check.Is(t, "its wait", time.Since(began), wait)
		}
		f.store.down.Store(false)
		time.Sleep(time.Second)
		check.Is(t, "the number once it is back", fmt.Sprint(f.draw(keyed("a"))), "1")
	})
}

func TestRequestsThatWaitTogetherShareTheirKeysNumber(t *testing.T) {
	onLedger(t, func(t *testing.T, f fixture) {
		late := func(key string) biz.Request { return biz.Request{Key: key, Count: 1, TooLate: errors.New("late")} }
		got := f.drawInTurn(keyed("a"), keyed("z"), late("b"), keyed("b"), keyed("z"), late("a"), late("c"), keyed("d"))
		check.Is(t, "the numbers", fmt.Sprint(got), "[1 2 3 3 2 1 late 4]")
		check.Is(t, "max_id", f.Row().MaxID, 4)
	})
}

func TestARefusalOfANewKeyDoesNotFailAKnownOne(t *testing.T) {
	onLedger(t, func(t *testing.T, f fixture) {
		f.draw(keyed("a"))
		f.Edit(func(row *dao.Biz) { row.Halted = true })
		got := f.drawInTurn(keyed("a"), keyed("b"), keyed("a"))
		err, _ := got[1].(error)
		check.Fails(t, "the new key", err, service.ErrHalted)
		check.Is(t, "the known one", fmt.Sprint(got[2]), "1")
	})
}

func TestMoreRequestsWaitThanOneTransactionTakes(t *testing.T) {
	onLedger(t, func(t *testing.T, f fixture) {
		var requests []biz.Request
		for i := range 450 {
			requests = append(requests, keyed(fmt.Sprint(i)))
		}
		for i, got := range f.drawInTurn(requests...) {
			check.Is(t, "a number", fmt.Sprint(got), fmt.Sprint(i+1))
		}
	})
}
