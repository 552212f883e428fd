package catalog

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/coalesce"
	"github.com/idmint/idmint/service/format/pattern"
	"github.com/idmint/idmint/service/redismode"
	"github.com/idmint/idmint/service/reserve"
	"github.com/idmint/idmint/service/segment"
	"github.com/idmint/idmint/service/witness"
)

// keptPeriods is how many periods of a biz a node keeps ranges, and rule S5's memory, for. Series are many, and keep fewer.
const keptPeriods, keptPeriodsOfSeries = 8, 2

// entry is this node's view of one biz. It is the one place that picks a source for a request.
type entry struct {
	catalog *Catalog
	view    atomic.Pointer[view]
	own     *counter // of the biz's own row
	parent  *entry   // nil unless it is a series
	meter   meter

	mu      sync.Mutex // orders fresh rows, and guards periods
	periods []*counter // the latest last
	present atomic.Pointer[present]
}

// view is a row, and its output made ready for use.
type view struct {
	row    dao.Biz
	output *biz.Output
	// dismissed means that an admin deleted the biz while it was halted for a rewind. Its tombstone remembers that.
	dismissed bool
}

// present is the period of one second.
type present struct {
	second  int64
	output  *biz.Output
	format  *pattern.Period
	counter *counter
}

// counter is one counter of a biz, and its source for each mode.
type counter struct {
	entry    *entry
	period   string
	at       int64 // a time in the period
	reserver *reserve.Counter
	buffer   *segment.Buffer
	strict   atomic.Pointer[coalesce.Queue]
	redis    atomic.Pointer[coalesce.Queue]
}

func (c *Catalog) newEntry(row dao.Biz, rank int64, parent *entry) *entry {
	e := &entry{catalog: c, parent: parent}
	e.meter.rank, e.meter.began = rank, time.Since(c.began)
	row.Description = ""
	e.view.Store(&view{row: row, output: e.outputOf(row)})
	e.own = e.newCounter("", 0)
	return e
}

// outputOf shares one output among all plain bizs, and one among the series of a biz.
func (e *entry) outputOf(row dao.Biz) *biz.Output {
	shared := e.catalog.plain
	if e.parent != nil {
		shared = e.parent.view.Load().output
	}
	if row.Output == shared.Stored {
		return shared
	}
	return biz.NewOutput(row.Output)
}

func (e *entry) newCounter(period string, at int64) *counter {
	c := &counter{entry: e, period: period, at: at}
	c.reserver = e.catalog.database.NewCounter(e.view.Load().row.Code, period, c)
	c.buffer = segment.New(&e.catalog.segments, c.reserver, e)
	c.buffer.Observe(c.Row())
	return c
}

// pick finds the counter that a request counts on now, and how to write its numbers.
func (e *entry) pick(v *view) (*counter, service.Format) {
	if v.output.Pattern == nil {
		return e.own, v.output.Format
	}
	now, _ := e.catalog.cfg.Clock()
	p := e.present.Load()
	if p == nil || p.second != now/1000 || p.output != v.output {
		p = &present{second: now / 1000, output: v.output, format: v.output.Pattern.At(now).Of(biz.SeriesName(v.row))}
		p.counter = e.period(p.format.Key, now)
		e.present.Store(p)
	}
	return p.counter, p.format
}

func (e *entry) period(key string, now int64) *counter {
	e.mu.Lock()
	defer e.mu.Unlock()
	if i := slices.IndexFunc(e.periods, func(c *counter) bool { return c.period == key }); i >= 0 {
		return e.periods[i]
	}
	if len(e.periods) == keptPeriods || (e.parent != nil && len(e.periods) == keptPeriodsOfSeries) {
		e.periods[0].buffer.Retire()
		e.periods[0].Rewound(nil) // nothing will look at it again
		e.periods = slices.Delete(e.periods, 0, 1)
	}
	e.catalog.troubles.forget(e.own.reserver.Code()) // they were the last period's
	e.periods = append(e.periods, e.newCounter(key, now))
	return e.periods[len(e.periods)-1]
}

// tryDraw draws from memory. Only segment mode holds any numbers there.
func (e *entry) tryDraw(r biz.Request, batch *service.Batch) bool {
	v := e.view.Load()
	if v.row.Deleted || e.catalog.admit(r, &v.row) != nil {
		return false
	}
	var c *counter
	c, batch.Format = e.pick(v)
	if !suits(r, batch.Format) || !c.buffer.TryDraw(r.Count, r.Needs&biz.Unbroken != 0, batch) {
		return false
	}
	e.count(r.Count)
	return true
}

// suits is false if a request needs numbers, and the IDs of a pattern's present period are none.
func suits(r biz.Request, format service.Format) bool {
	if r.Needs&biz.Numeric == 0 {
		return true
	}
	period, patterned := format.(*pattern.Period)
	return !patterned || period.Numeric()
}

// draw waits for the source of the biz's mode, and follows the biz if that changes meanwhile.
func (e *entry) draw(ctx context.Context, r biz.Request, batch *service.Batch) error {
	for ctx.Err() == nil {
		v := e.view.Load()
		var c *counter
		c, batch.Format = e.pick(v)
		n, err := r.Count, e.catalog.admit(r, &v.row)
		outage := e.catalog.cfg.Gate.Outage()
		switch mode := v.row.Mode; {
		case err != nil:
		case v.output.Broken != nil:
			err = service.Fail(service.ErrUnsupported, "this node cannot write the IDs of biz %q: %v", v.row.Code, v.output.Broken)
		case !suits(r, batch.Format):
			err = service.Invalid("biz %q has a pattern, so its IDs are text, unless they are all digits that fit 63 bits with no leading zero; use /segment/get", v.row.Code)
		case mode == dao.ModeStrict && outage != nil:
			err = outage
		case mode == dao.ModeStrict:
			err = c.queue(&c.strict, func() coalesce.Take { return c.reserver.Increment }).Draw(ctx, n, batch)
		case mode == dao.ModeRedis && e.catalog.shared.Store != nil:
			err = c.queue(&c.redis, func() coalesce.Take { return redismode.New(&e.catalog.shared, c.reserver).Take }).Draw(ctx, n, batch)
		case mode == dao.ModeRedis && !v.row.Deleted:
			err = service.Fail(service.ErrUnsupported, "biz %q is in redis mode, and this node has no redis.addrs; try another node", v.row.Code)
		default: // which also refuses a mode that this build does not know
			err = c.buffer.Draw(ctx, n, r.Needs&biz.Unbroken != 0, batch)
		}
		// The wait may have brought a row that this request was not checked against.
		if now := e.view.Load(); err == nil && (now.output != v.output || e.catalog.admit(r, &now.row) != nil) {
			batch.Reset()
			continue
		}
		if err == nil {
			e.count(n)
		}
		if !errors.Is(err, reserve.ErrMoved) {
			return err
		}
	}
	return service.Unavailable("the database", ctx.Err())
}

// queue is made on first use, since most bizs never need one.
func (c *counter) queue(slot *atomic.Pointer[coalesce.Queue], take func() coalesce.Take) *coalesce.Queue {
	if slot.Load() == nil {
		cfg := &c.entry.catalog.segments
		slot.CompareAndSwap(nil, coalesce.New(take(), c.entry.Report, cfg.Tasks, cfg.Random))
	}
	return slot.Load()
}

// observe takes in a fresh row (rule S7).
func (e *entry) observe(row dao.Biz) *view {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.observeLocked(row)
}

func (e *entry) observeLocked(row dao.Biz) *view {
	row.Code, row.Description = e.own.reserver.Code(), "" // a million bizs keep no text twice
	old := e.view.Load()
	v := &view{row, old.output, row.Deleted && row.RewoundFrom > 0 && (old.dismissed || (!old.row.Deleted && old.row.RewoundFrom > 0))}
	if row.Output != v.output.Stored && row.Version != dao.Absent {
		v.output = e.outputOf(row)
	}
	for _, c := range append([]*counter{e.own}, e.periods...) {
		c.buffer.Observe(c.limit(v))
	}
	e.view.Store(v)
	if row.Ceiling > old.row.Ceiling || row.MaxSeries > old.row.MaxSeries || (row.Deleted && !old.row.Deleted) {
		e.catalog.troubles.forget(row.Code)
		e.catalog.refusals.forget(row.Code)
	}
	if v.dismissed {
		e.own.Rewound(nil)
	}
	e.touch()
	return v
}

func (e *entry) held() []dao.Range {
	c, _ := e.pick(e.view.Load())
	return c.buffer.Held()
}

func (e *entry) counters() []*counter {
	e.mu.Lock()
	defer e.mu.Unlock()
	return append([]*counter{e.own}, e.periods...)
}

// Row implements reserve.View.
func (c *counter) Row() dao.Biz { return c.limit(c.entry.view.Load()) }

// Observe implements reserve.View.
func (c *counter) Observe(row dao.Biz) dao.Biz {
	limited := c.limit(c.entry.observe(row))
	c.buffer.Observe(limited) // a retired period is no longer in the entry's list
	return limited
}

// Under implements reserve.View.
func (c *counter) Under(marks witness.Marks) (floor int64, closed bool) {
	output := c.entry.view.Load().output
	floor = marks.In(output.Order(c.period))
	if marks.OpenFrom != "" && output.Pattern != nil && c.period != "" {
		closed = output.Pattern.Order(c.period) < marks.OpenFrom
	}
	return floor, closed
}

// Rewound implements reserve.View.
func (c *counter) Rewound(problem error) {
	if c.entry.view.Load().dismissed || c.entry.evicted() {
		problem = nil
	}
	c.entry.catalog.troubles.noteRewind(c.entry.bizCode(), dao.Key{Code: c.reserver.Code(), Period: c.period}.String(), problem)
	if problem != nil {
		c.entry.catalog.cfg.Heal()
	}
}

// Report implements segment.Owner.
func (e *entry) Report(o service.Outcome) {
	// One series says nothing of the room that the others have. The survey warns for as long as callers are refused.
	if e.parent == nil || !errors.Is(o.Err, service.ErrExhausted) {
		e.catalog.troubles.noteOutcome(e.bizCode(), o)
	}
	e.touch()
}

func (c *counter) limit(v *view) dao.Biz { return v.output.Limit(v.row, c.period) }
