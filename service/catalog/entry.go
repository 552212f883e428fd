package catalog

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/counter"
	"github.com/idmint/idmint/service/format/pattern"
	"github.com/idmint/idmint/service/heal"
	"github.com/idmint/idmint/service/source"
	"github.com/idmint/idmint/service/status"
)

// entry is one biz or series on this node. It leads a request to its counter, and to the source for its mode.
type entry struct {
	catalog *Catalog
	biz     *biz.Current
	meter   status.Meter
	present atomic.Pointer[present]
	used    atomic.Bool // since its last turn to leave, if it is a series
	left    atomic.Bool // the catalog no longer has it
	ending  ending

	mu       sync.Mutex
	counters []*source.Counter // one, or with a pattern, one for each period that is kept; the latest last
	rate     *rate.Limiter
}

// newEntry takes a nil parent unless the entry is a series.
func (c *Catalog) newEntry(of *biz.Current, parent *status.Meter) *entry {
	e := &entry{catalog: c, biz: of}
	e.meter.Init(c.cfg.Status, e, of, parent)
	return e
}

// tryDraw draws from memory, unless the biz has a max_rate.
func (e *entry) tryDraw(r biz.Request, batch *service.Batch) bool {
	v := e.biz.View()
	if v.Row.Deleted || v.Row.MaxRate != 0 || r.Date != "" || e.catalog.admit(r, &v.Row) != nil {
		return false
	}
	p := e.pick(v)
	from := p.counter.Find(v.Row.Mode)
	batch.Format = p.format
	if from == nil || !suits(r, p.format) || !from.TryDraw(r, batch) {
		return false
	}
	e.count(p, r.Count)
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
		v := e.biz.View()
		p, err := e.pickFor(&r, v)
		if err != nil {
			return err
		}
		from, err := e.source(r, v, p)
		if err != nil {
			return err
		}
		batch.Format = p.format
		err = from.Draw(ctx, r, batch)
		if errors.Is(err, counter.ErrOtherMode) {
			continue
		}
		if err != nil {
			return err
		}
		// The wait may have brought a row that this request was not checked against.
		if now := e.biz.View(); now.Output == v.Output && e.catalog.admit(r, &now.Row) == nil {
			e.count(p, r.Count)
			return nil
		}
		batch.Reset()
	}
	return service.Unavailable("the database", ctx.Err())
}

// source is the one for a request, or why there is none.
func (e *entry) source(r biz.Request, v *biz.View, p *present) (source.Source, error) {
	if err := e.catalog.admit(r, &v.Row); err != nil {
		return nil, err
	}
	modes := e.catalog.cfg.Modes
	lacking := modes.Refusal(v.Row)
	switch {
	case v.Output.Broken != nil:
		return nil, service.Fail(service.ErrUnsupported, "this node cannot write the IDs of biz %q: %v", v.Row.Code, v.Output.Broken)
	case !suits(r, p.format):
		return nil, service.Invalid("biz %q has a pattern, so its IDs are text, unless they are all digits that fit 63 bits with no leading zero; use /segment/get", v.Row.Code)
	case lacking != nil && v.Row.Deleted: // which will say so, or find it created again
		return p.counter.Source(dao.ModeSegment, modes), nil
	case lacking != nil:
		return nil, lacking
	}
	return p.counter.Source(v.Row.Mode, modes), nil
}

func (e *entry) count(p *present, n int64) {
	e.meter.Count(n)
	e.announce(p)
	if !e.used.Load() {
		e.used.Store(true)
	}
}

// observe takes in a row as it is stored (rule S7).
func (e *entry) observe(row dao.Biz) {
	e.biz.Observe(row)
	e.meter.Touch()
	e.saw(row.Counter)
}

// saw shows the healer how far the row has counted.
func (e *entry) saw(row dao.Counter) {
	var counters []*heal.Counter
	for _, c := range e.allCounters() {
		counters = append(counters, c.Counter)
	}
	e.catalog.cfg.Healer.Saw(row, counters...)
}

// held is the numbers of the present period that are in memory.
func (e *entry) held() []dao.Range {
	v := e.biz.View()
	if from := e.pick(v).counter.Find(v.Row.Mode); from != nil {
		return from.Held()
	}
	return nil
}

// leave lets the entry go on working for the requests that have it already.
func (e *entry) leave() {
	e.left.Store(true)
	e.meter.Leave()
	for _, c := range e.allCounters() {
		c.Retire()
	}
}
