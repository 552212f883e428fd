// Package ledger gives each key of a biz one number for good (rule L1). It holds the keys in the ledger, reserves in strict mode, and
// commits the entries. So no caller sees a number before the witness has it, and two callers with one key cannot both reserve.
package ledger

import (
	"cmp"
	"context"
	"errors"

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
)

var errNoEntry = errors.New("the ledger has made no entry for a new key")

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
		l := &ledger{Source: strict.New(c), cfg: &cfg, counter: c, turns: turns}
		l.queue = source.NewQueue(source.Calls{Call: l.enter, MaxGroup: maxGroup, Splits: isRefusal}, c, cfg.Tasks, cfg.Random)
		return l
	}}
}

// isRefusal is true of an error that need not hold for a whole group: some may have entries already, or need fewer numbers.
func isRefusal(err error) bool { return !errors.Is(err, service.ErrStoreUnavailable) }

type ledger struct {
	source.Source // for a biz with no ledger
	queue         *source.Queue
	cfg           *Config
	counter       *source.Counter
	turns         *service.Turns
}

// Draw implements source.Source.
func (l *ledger) Draw(ctx context.Context, r biz.Request, batch *service.Batch) error {
	if !l.counter.Biz().View().Row.Ledger {
		return l.Source.Draw(ctx, r, batch)
	}
	if err := l.cfg.Outage(); err != nil {
		return err
	}
	return l.queue.Draw(ctx, r, batch)
}

// enter makes one transaction for a group.
func (l *ledger) enter(ctx context.Context, group []*biz.Request) ([]source.Answer, error) {
	view := l.counter.Biz().View()
	if !l.turns.Enter(ctx, cmp.Or(view.Row.Parent, view.Row.Code), service.StoreTimeout/2) {
		return nil, service.Unavailable("the database", errors.New("too many ledgers wait for it"))
	}
	defer l.turns.Leave()

	keys := make([]string, len(group))
	for i, r := range group {
		keys[i] = r.Key
	}
	entries, err := l.cfg.Store.Enter(ctx, view.Row.Code, keys, func(fresh []string) ([]dao.LedgerEntry, error) {
		return l.issue(ctx, firstOfEach(fresh, group))
	})
	if errors.Is(err, counter.ErrOtherMode) {
		return nil, err
	}
	if err != nil {
		return nil, service.Unavailable("the database", err)
	}
	answers := make([]source.Answer, len(group))
	for i, r := range group {
		answers[i] = answer(r, entries, view)
	}
	return answers, nil
}

// firstOfEach is the request that each of some keys gets its numbers for: the first that is not too late. They stay in order.
func firstOfEach(keys []string, group []*biz.Request) (first []*biz.Request) {
	wanted := map[string]bool{}
	for _, key := range keys {
		wanted[key] = true
	}
	for _, r := range group {
		if wanted[r.Key] && r.TooLate == nil {
			first = append(first, r)
			wanted[r.Key] = false
		}
	}
	return first
}

// issue reserves the numbers of some new keys.
func (l *ledger) issue(ctx context.Context, fresh []*biz.Request) ([]dao.LedgerEntry, error) {
	if len(fresh) == 0 {
		return nil, nil
	}
	got, err := l.counter.Reserve(ctx, counter.Request{Mode: dao.ModeStrict, Exactly: source.Total(fresh)})
	if err != nil {
		return nil, err
	}
	left, period := got.Range, l.counter.Period()
	floor, now := got.View.Limit(period).Floor, l.cfg.Now()
	entries := make([]dao.LedgerEntry, len(fresh))
	for i, r := range fresh {
		entries[i] = dao.LedgerEntry{Key: r.Key, Date: r.Date, Period: period, Range: left.Head(r.Count), Floor: floor, Time: now}
		left = left.Skip(r.Count)
	}
	return entries, nil
}

// answer gives a request the entry of its key. Only a request that was too late can have none.
func answer(r *biz.Request, entries map[string]dao.LedgerEntry, view *biz.View) source.Answer {
	e, entered := entries[r.Key]
	if !entered {
		return source.Answer{Err: cmp.Or(r.TooLate, errNoEntry)}
	}
	if e.Len() != r.Count || e.Date != r.Date {
		const reused = "key %q has been used with count %d and %s; repeat that request, or use another key"
		return source.Answer{Err: service.Invalid(reused, r.Key, e.Len(), describeDate(e.Date))}
	}
	return source.Answer{Numbers: e.Range, Format: view.Output.FormatOf(view.Row, e.Period)}
}

func describeDate(date string) string {
	if date == "" {
		return "no date"
	}
	return "date " + date
}
