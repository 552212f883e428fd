package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
)

// fault is what a link does to a call.
type fault int64

const (
	healthy   fault = iota
	refused         // an error at once
	hung            // no answer, and no effect
	replyLost       // applied, but reported as an error
	late            // reported as an error, and applied some seconds later
	repeated        // applied twice, a moment apart, with the second result reported
	flaky           // any of these, for some of the calls
)

var errNetwork = errors.New("simulated network error")

// link is one process's connection to a store.
type link struct {
	node     *node
	name     string
	store    *memstore.Store
	reads    atomic.Int64 // a fault
	writes   atomic.Int64
	calls    atomic.Int64
	rows     atomic.Int64 // that reads of bizs have looked at
	sawRoll  atomic.Int64 // when it last read the roll, in Unix milliseconds
	births   atomic.Int64 // transactions that add series
	distance atomic.Int64 // added to each way

	staleOnce atomic.Pointer[memstore.Store] // answers the next read of rows
	// Each runs once, around the next write of a counter.
	beforeWrite, afterWrites atomic.Pointer[func()]
}

func (l *link) set(f fault) {
	l.reads.Store(int64(f))
	l.writes.Store(int64(f))
}

// stackDepth tells two kinds of caller apart. If they woke at one instant and made the same call, they would otherwise
// get their answers at one instant too, and the scheduler would decide which goes on first.
func stackDepth() string {
	var frames [64]uintptr
	return strconv.Itoa(runtime.Callers(0, frames[:]))
}

func call[T any](ctx context.Context, l *link, mode *atomic.Int64, name string, do func() (T, error)) (result T, err error) {
	n := l.node
	caller := stackDepth()
	draw := func(purpose string, limit int64) int64 {
		return n.world.hash(limit, n.id, l.name, name, caller, purpose)
	}
	travel := func(leg string) error {
		err := service.Sleep(ctx, 100*time.Microsecond+time.Duration(l.distance.Load()+draw(leg, n.world.latency.Load())))
		if pause := time.Until(n.pausedUntil()); pause > 0 {
			time.Sleep(pause + time.Duration(draw("resume", 1e6))) // not all at one instant, in no set order
		}
		if n.dead.Load() {
			return errNetwork
		}
		return err
	}
	l.calls.Add(1)
	if n.callsLeft.Add(-1) == 0 {
		n.dead.Store(true)
	}
	f := fault(mode.Load())
	if f == flaky {
		if f = fault(draw("fault", 16)); f >= flaky {
			f = healthy
		}
	}
	if f == repeated && draw("repeat", 2) == 0 { // or no write could ever be acknowledged
		f = healthy
	}
	if err := travel("out"); err != nil {
		return result, err
	}
	n.world.note(n.id, "calls", l.name, name)
	if f != healthy {
		n.world.count([]string{"", "refused call", "hung call", "lost reply", "late write", "repeated write"}[f])
	}
	switch f {
	case refused:
		return result, errNetwork
	case hung:
		<-ctx.Done()
		return result, ctx.Err()
	case replyLost:
		_, _ = do()
		return result, errNetwork
	case late:
		delay := time.Duration(draw("delay", int64(6*time.Second)))
		n.world.goroutines.Go(func() {
			time.Sleep(delay)
			_, _ = do()
		})
		return result, errNetwork
	case repeated:
		_, _ = do()
		_ = service.Sleep(ctx, time.Duration(draw("again", int64(300*time.Millisecond))))
	}
	answer, err := do()
	if lost := travel("back"); lost != nil {
		return result, lost
	}
	return answer, err
}

func write(ctx context.Context, l *link, name string, do func() error) error {
	_, err := call(ctx, l, &l.writes, name, func() (int, error) { return 0, do() })
	return err
}

func (l *link) Settings(ctx context.Context) (dao.Settings, error) {
	return call(ctx, l, &l.reads, "settings", func() (dao.Settings, error) { return l.store.Settings(ctx) })
}

func (l *link) SwapSettings(ctx context.Context, next dao.Settings) error {
	return write(ctx, l, "swap settings", func() error { return l.store.SwapSettings(ctx, next) })
}

func (l *link) Notes(ctx context.Context) (dao.Notes, error) {
	return call(ctx, l, &l.reads, "notes", func() (dao.Notes, error) { return l.store.Notes(ctx) })
}

func (l *link) SwapNotes(ctx context.Context, next dao.Notes) error {
	return write(ctx, l, "swap notes", func() error { return l.store.SwapNotes(ctx, next) })
}

func (l *link) Roll(ctx context.Context) (dao.Sighting, error) {
	seen, err := call(ctx, l, &l.reads, "roll", func() (dao.Sighting, error) { return l.store.Roll(ctx) })
	if err == nil {
		l.sawRoll.Store(seen.Now)
	}
	return seen, err
}

func (l *link) SwapRoll(ctx context.Context, seen dao.Sighting, next dao.Roll) error {
	return write(ctx, l, "swap roll", func() error { return l.store.SwapRoll(ctx, seen, next) })
}

// OnOneConnection is like a proxy that keeps the connection open across a failover.
func (l *link) OnOneConnection(ctx context.Context, run func(context.Context) error) error {
	err := run(ctx)
	runOnce(&l.afterWrites)
	return err
}

func runOnce(hook *atomic.Pointer[func()]) {
	if run := hook.Swap(nil); run != nil {
		(*run)()
	}
}

func (l *link) Now(ctx context.Context) (int64, error) {
	return call(ctx, l, &l.reads, "now", func() (int64, error) { return l.store.Now(ctx) })
}

func (l *link) Bizs(ctx context.Context, codes ...string) ([]dao.Biz, error) {
	l.rows.Add(int64(len(codes)))
	store := cmp.Or(l.staleOnce.Swap(nil), l.store)
	return call(ctx, l, &l.reads, fmt.Sprint("bizs", codes), func() ([]dao.Biz, error) { return store.Bizs(ctx, codes...) })
}

func (l *link) List(ctx context.Context, page dao.Page) ([]dao.Biz, error) {
	all, _ := l.store.List(ctx, dao.Page{After: page.After, Limit: page.Limit, Tombstones: true})
	l.rows.Add(int64(len(all)))
	return call(ctx, l, &l.reads, "list", func() ([]dao.Biz, error) { return l.store.List(ctx, page) })
}

func (l *link) Recent(ctx context.Context, limit int) ([]dao.Biz, error) {
	return call(ctx, l, &l.reads, "recent", func() ([]dao.Biz, error) { return l.store.Recent(ctx, limit) })
}

func (l *link) SwapMaxID(ctx context.Context, fence string, old dao.Counter, maxID int64, hint dao.Hint) error {
	runOnce(&l.beforeWrite)
	return write(ctx, l, "swap "+old.Code+old.Period, func() error { return l.store.SwapMaxID(ctx, fence, old, maxID, hint) })
}

func (l *link) Change(ctx context.Context, code string, edit dao.Edit) (dao.Biz, error) {
	return call(ctx, l, &l.writes, "change "+code, func() (dao.Biz, error) { return l.store.Change(ctx, code, edit) })
}

func (l *link) ChangeAll(ctx context.Context, codes []string, edit dao.Edit, periods []dao.Counter) error {
	return write(ctx, l, "ChangeAll", func() error { return l.store.ChangeAll(ctx, codes, edit, periods) })
}

func (l *link) Changes(ctx context.Context, since dao.Mark) (dao.Changes, error) {
	return call(ctx, l, &l.reads, "changes", func() (dao.Changes, error) { return l.store.Changes(ctx, since) })
}

func (l *link) Roster(ctx context.Context) (dao.Roster, error) {
	return call(ctx, l, &l.reads, "roster", func() (dao.Roster, error) { return l.store.Roster(ctx) })
}

func (l *link) Worker(ctx context.Context, id int64) (dao.Worker, error) {
	return call(ctx, l, &l.reads, "worker", func() (dao.Worker, error) { return l.store.Worker(ctx, id) })
}

func (l *link) SwapHeader(ctx context.Context, next dao.Header) error {
	return write(ctx, l, "swap header", func() error { return l.store.SwapHeader(ctx, next) })
}

func (l *link) SwapWorker(ctx context.Context, identity string, old, next dao.Worker) (int64, error) {
	return call(ctx, l, &l.writes, "swap worker", func() (int64, error) { return l.store.SwapWorker(ctx, identity, old, next) })
}

func (l *link) HoldLease(ctx context.Context, w dao.Worker, ttl time.Duration) error {
	return write(ctx, l, "hold", func() error { return l.store.HoldLease(ctx, w, ttl) })
}

func (l *link) DropLease(ctx context.Context, w dao.Worker) error {
	return write(ctx, l, "drop", func() error { return l.store.DropLease(ctx, w) })
}

func (l *link) Counter(ctx context.Context, code, period string) (dao.Counter, error) {
	return call(ctx, l, &l.reads, "counter "+code+period, func() (dao.Counter, error) { return l.store.Counter(ctx, code, period) })
}

func (l *link) Periods(ctx context.Context, after dao.Counter, limit int) ([]dao.Counter, error) {
	return call(ctx, l, &l.reads, "periods", func() ([]dao.Counter, error) { return l.store.Periods(ctx, after, limit) })
}

func (l *link) Increment(ctx context.Context, fence string, by dao.Increment) (int64, error) {
	runOnce(&l.beforeWrite)
	return call(ctx, l, &l.writes, "increment "+by.Code+by.Period, func() (int64, error) { return l.store.Increment(ctx, fence, by) })
}

func (l *link) AddSeries(ctx context.Context, fence string, rows []dao.Biz, most int64) error {
	l.births.Add(1)
	return write(ctx, l, "add series "+rows[0].Code, func() error { return l.store.AddSeries(ctx, fence, rows, most) })
}

func (l *link) Draw(ctx context.Context, key, generation string, n int64, entropy string) (dao.Drawn, error) {
	return call(ctx, l, &l.writes, "draw "+key, func() (dao.Drawn, error) { return l.node.world.redis.Draw(ctx, key, generation, n, entropy) })
}

func (l *link) Install(ctx context.Context, key, generation, nonce string, r dao.Range) error {
	return write(ctx, l, "install "+key, func() error { return l.node.world.redis.Install(ctx, key, generation, nonce, r) })
}

func (l *link) PeriodsOf(ctx context.Context, codes, periods []string) ([]dao.Counter, error) {
	return call(ctx, l, &l.reads, "periods of", func() ([]dao.Counter, error) { return l.store.PeriodsOf(ctx, codes, periods) })
}

func (l *link) Entries(ctx context.Context, keys ...string) ([]dao.Entry, error) {
	return call(ctx, l, &l.reads, fmt.Sprint("entries", keys), func() ([]dao.Entry, error) { return l.store.Entries(ctx, keys...) })
}

func (l *link) Scan(ctx context.Context, prefix, after string, limit int) ([]dao.Entry, error) {
	return call(ctx, l, &l.reads, "scan "+prefix, func() ([]dao.Entry, error) { return l.store.Scan(ctx, prefix, after, limit) })
}

func (l *link) Apply(ctx context.Context, identity string, w dao.Write) (int64, error) {
	name := fmt.Sprint("apply", w.Delete)
	if len(w.Put) > 0 {
		name += w.Put[0].Key
	}
	return call(ctx, l, &l.writes, name, func() (int64, error) { return l.store.Apply(ctx, identity, w) })
}

func (l *link) IsOriginal(ctx context.Context) (bool, error) { return l.store.IsOriginal(ctx) }

func (l *link) Claim(ctx context.Context) error {
	return write(ctx, l, "claim", func() error { return l.store.Claim(ctx) })
}
