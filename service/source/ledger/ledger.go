// Package ledger gives each key of a biz one number for good (rule L1). It holds the keys in the ledger, reserves in strict mode, and
// commits the entries. So no caller sees a number before the witness has it, and two callers with one key cannot both reserve.
package ledger

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/counter"
	"github.com/idmint/idmint/service/source"
)

const (
	// Each transaction keeps a connection while it reserves on another, so a node has few at once.
	transactions = 4
	maxGroup     = 200
	maxBackoff   = 200 * time.Millisecond
)

// Config is all that ledgers need.
type Config struct {
	Store  dao.Ledger
	Outage func() error // of the database
	Now    func() int64 // by the database's clock
	Tasks  *service.Tasks
	Random service.Random
}

// Over is strict mode, in which a biz with a ledger keeps it.
func Over(strict source.Mode, cfg Config) source.Mode {
	turns := service.NewTurns(transactions)
	return source.Mode{New: func(c *source.Counter) source.Source {
		return &ledger{Source: strict.New(c), cfg: &cfg, counter: c, turns: turns}
	}}
}

type ledger struct {
	source.Source // for a biz with no ledger
	cfg           *Config
	counter       *source.Counter
	turns         *service.Turns

	mu      sync.Mutex
	waiters []*waiter // in order of arrival
	running bool
	failure error // of the last transaction
}

type waiter struct {
	biz.Request
	entry dao.LedgerEntry
	done  chan error
}

// Draw implements source.Source.
func (l *ledger) Draw(ctx context.Context, r biz.Request, batch *service.Batch) error {
	view := l.counter.Biz().View()
	if !view.Row.Ledger || view.Row.Deleted {
		return l.Source.Draw(ctx, r, batch)
	}
	if err := l.cfg.Outage(); err != nil {
		return err
	}
	e, err := l.await(ctx, &waiter{Request: r, done: make(chan error, 1)})
	if err != nil {
		return err
	}
	if e.Len() != r.Count || e.Date != r.Date {
		return service.Invalid("key %q has been used with count %d and %s; repeat that request, or use another key", r.Key, e.Len(), describeDate(e.Date))
	}
	batch.Format = view.Output.FormatOf(view.Row, e.Period)
	batch.Add(e.Range)
	return nil
}

func describeDate(date string) string {
	if date == "" {
		return "no date"
	}
	return "date " + date
}

func (l *ledger) await(ctx context.Context, w *waiter) (dao.LedgerEntry, error) {
	l.mu.Lock()
	l.running = l.running || l.cfg.Tasks.Go(l.run)
	if !l.running {
		l.mu.Unlock()
		return dao.LedgerEntry{}, service.Stopping()
	}
	l.waiters = append(l.waiters, w)
	l.mu.Unlock()

	select {
	case err := <-w.done:
		return w.entry, err
	case <-ctx.Done():
		l.mu.Lock()
		defer l.mu.Unlock()
		l.waiters = slices.DeleteFunc(l.waiters, func(other *waiter) bool { return other == w })
		return dao.LedgerEntry{}, cmp.Or(l.failure, service.Unavailable("the database", ctx.Err()))
	}
}

// run makes one transaction for all who wait together, until no one does.
func (l *ledger) run() {
	for failures, alone := 0, 0; ; {
		group := l.next(alone > 0)
		if len(group) == 0 {
			return
		}
		entries, err := service.Bounded(l.cfg.Tasks.Abort, func(ctx context.Context) (map[string]dao.LedgerEntry, error) { return l.enter(ctx, group) })
		if errors.Is(err, service.ErrStoreUnavailable) && l.cfg.Tasks.Quit.Err() == nil {
			failures++
			l.note(err)
			_ = service.Sleep(l.cfg.Tasks.Quit, l.cfg.Random.Backoff(failures, maxBackoff))
			continue
		}
		if err != nil && len(group) > 1 { // some may have entries already, or need fewer numbers
			alone = len(group)
			continue
		}
		failures, alone = 0, alone-1
		l.note(err)
		l.serve(group, entries, err)
	}
}

func (l *ledger) next(firstOnly bool) []*waiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running = len(l.waiters) > 0
	if firstOnly {
		return slices.Clone(l.waiters[:min(len(l.waiters), 1)])
	}
	return slices.Clone(l.waiters[:min(len(l.waiters), maxGroup)])
}

func (l *ledger) enter(ctx context.Context, group []*waiter) (map[string]dao.LedgerEntry, error) {
	row := l.counter.Biz().View().Row
	if !l.turns.Enter(ctx, cmp.Or(row.Parent, row.Code), service.StoreTimeout/2) {
		return nil, service.Unavailable("the database", errors.New("too many ledgers wait for it"))
	}
	defer l.turns.Leave()
	first := map[string]*waiter{}
	for _, w := range slices.Backward(group) {
		first[w.Key] = w
	}
	entries, err := l.cfg.Store.Enter(ctx, row.Code, slices.Collect(maps.Keys(first)), func(fresh []string) ([]dao.LedgerEntry, error) {
		return l.issue(ctx, slices.DeleteFunc(slices.Clone(group), func(w *waiter) bool {
			return first[w.Key] != w || w.TooLate != nil || !slices.Contains(fresh, w.Key)
		}))
	})
	if errors.Is(err, counter.ErrOtherMode) {
		return nil, err
	}
	return entries, service.Unavailable("the database", err)
}

// issue reserves the numbers of some new keys.
func (l *ledger) issue(ctx context.Context, fresh []*waiter) (entries []dao.LedgerEntry, err error) {
	var total int64
	for _, w := range fresh {
		total += w.Count
	}
	if total == 0 {
		return nil, nil
	}
	got, err := l.counter.Reserve(ctx, counter.Request{Mode: dao.ModeStrict, Exactly: total})
	if err != nil {
		return nil, err
	}
	left, period := got.Range, l.counter.Period()
	for _, w := range fresh {
		e := dao.LedgerEntry{Key: w.Key, Date: w.Date, Period: period, Range: left.Head(w.Count), Floor: got.View.Limit(period).Floor, Time: l.cfg.Now()}
		entries, left.First = append(entries, e), e.Last+e.Stride
	}
	return entries, nil
}

func (l *ledger) note(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil || l.failure != nil {
		l.counter.Report(source.Outcome{Err: err, FailedBefore: errors.Is(l.failure, service.ErrStoreUnavailable), Refused: true})
	}
	l.failure = err
}

// serve answers a group. One that only shared its key with a request that was too late goes again.
func (l *ledger) serve(group []*waiter, entries map[string]dao.LedgerEntry, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiters = slices.DeleteFunc(l.waiters, func(w *waiter) bool {
		entry, entered := entries[w.Key]
		switch {
		case !slices.Contains(group, w) || (err == nil && !entered && w.TooLate == nil):
			return false
		case entered:
			w.entry = entry
			w.done <- nil
		default:
			w.done <- cmp.Or(err, w.TooLate)
		}
		return true
	})
}
