package catalog

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/source"
	"github.com/idmint/idmint/service/status"
)

// keptPeriods is how many periods of a biz a node keeps ranges, and rule S5's memory, for. Series are many, and keep fewer.
const keptPeriods, keptPeriodsOfSeries = 8, 3

// keptBackdated is the most further periods that backdate_days adds, and no more are open (rule V5).
const keptBackdated = 40

// present is the counter that requests count on now, and how to write its numbers. With a pattern, it holds for one second.
type present struct {
	output  *biz.Output
	format  service.Format
	counter *source.Counter
	second  int64
	ends    int64 // the period does, in Unix milliseconds; 0 for never
}

func (e *entry) pick(v *biz.View) *present {
	p := e.present.Load()
	var now int64
	if v.Output.Pattern != nil {
		now, _ = e.catalog.cfg.Clock()
	}
	if p != nil && p.output == v.Output && p.second == now/1000 {
		return p
	}
	p = &present{output: v.Output, format: v.Output.Format, second: now / 1000}
	var key string
	if dated := v.Output.Pattern; dated != nil {
		period := dated.At(now).Of(biz.SeriesName(v.Row))
		p.format, key = period, period.Key
		p.ends, _ = dated.Renews(now)
	}
	p.counter = e.counterOf(key)
	e.present.Store(p)
	return p
}

// pickFor follows a request's date. One that is too long ago may still have its number in the ledger.
func (e *entry) pickFor(r *biz.Request, v *biz.View) (*present, error) {
	// A source might find the biz created again, and give a number with no regard to the date or the key (rule L1).
	if v.Row.Deleted && (r.Date != "" || v.Row.Ledger) {
		return nil, biz.Unknown(v.Row.Code)
	}
	today := e.pick(v)
	if r.Date == "" {
		return today, nil
	}
	period, err := v.PeriodOn(r.Date, today.second*1000)
	if period != nil && err != nil && v.Row.Ledger {
		r.TooLate = err
		return today, nil
	}
	// The request is admitted later. Until then it must neither learn the biz's limits nor displace a counter.
	if err != nil || !e.keeps(period.Key) {
		if err := cmp.Or(e.catalog.admit(*r, &v.Row), err); err != nil {
			return nil, err
		}
	}
	if period.Key == today.counter.Period() {
		return today, nil
	}
	return &present{output: v.Output, format: period, counter: e.counterOf(period.Key)}, nil
}

func (e *entry) keeps(period string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return among(e.counters, period) != nil
}

// counterOf makes one on first use.
func (e *entry) counterOf(period string) *source.Counter {
	e.mu.Lock()
	defer e.mu.Unlock()
	if c := among(e.counters, period); c != nil {
		return c
	}
	kept := keptPeriods
	if e.biz.Parent() != nil {
		kept = keptPeriodsOfSeries
	}
	if len(e.counters) >= kept+int(min(e.biz.View().Row.BackdateDays, keptBackdated)) {
		oldest := 0
		if p := e.present.Load(); p != nil && p.counter == e.counters[0] {
			oldest = 1
		}
		e.counters[oldest].Retire()
		e.counters = slices.Delete(e.counters, oldest, oldest+1)
	}
	c := &source.Counter{Counter: e.catalog.cfg.Healer.NewCounter(e.biz, period), Reporter: &e.meter}
	e.counters = append(e.counters, c)
	return c
}

func among(counters []*source.Counter, period string) *source.Counter {
	if i := slices.IndexFunc(counters, func(c *source.Counter) bool { return c.Period() == period }); i >= 0 {
		return counters[i]
	}
	return nil
}

func (e *entry) allCounters() []*source.Counter {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.counters)
}

// Standing implements status.Subject.
func (e *entry) Standing() status.Standing {
	s := status.Standing{View: e.biz.View()}
	p := e.pick(s.View)
	s.Period, s.Reserved, s.Stock = p.counter.Period(), p.counter.High(), stockOf(p.counter, s.View)
	if p.ends != 0 {
		now, _ := e.catalog.cfg.Clock()
		s.Renews = time.Duration(max(p.ends-now, 1)) * time.Millisecond
		s.Ahead = stockOf(among(e.allCounters(), s.View.Output.PeriodAt(p.ends)), s.View).Left()
		after, _ := s.View.Output.Pattern.Renews(p.ends)
		s.AheadFor = time.Duration(after-p.ends) * time.Millisecond
	}
	return s
}

func stockOf(c *source.Counter, v *biz.View) source.Stock {
	if c == nil || c.Find(v.Row.Mode) == nil {
		return source.Stock{}
	}
	return c.Find(v.Row.Mode).Stock()
}

// ending is the period that an entry was last used in.
type ending struct {
	at     atomic.Int64 // in Unix milliseconds
	listed bool         // guarded by the lock of endings
}

// endings is the entries that were used in a period which has not ended yet.
type endings struct {
	mu      sync.Mutex
	entries []*entry
}

// announce has the node reserve for the period after this one, in good time.
func (e *entry) announce(p *present) {
	if p.ends == 0 || e.ending.at.Load() == p.ends {
		return
	}
	all := &e.catalog.endings
	all.mu.Lock()
	defer all.mu.Unlock()
	e.ending.at.Store(p.ends)
	if !e.ending.listed {
		e.ending.listed, all.entries = true, append(all.entries, e)
	}
}

// due lists the entries whose period ends before a time, and forgets those whose period has ended.
func (all *endings) due(now, before int64) (due, ended []*entry) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.entries = slices.DeleteFunc(all.entries, func(e *entry) bool {
		switch at := e.ending.at.Load(); {
		case at <= now || e.left.Load():
			e.ending.at.Store(0)
			e.ending.listed, ended = false, append(ended, e)
		case at <= before:
			due = append(due, e)
		}
		return !e.ending.listed
	})
	return due, ended
}

// reserveAhead keeps rule B7: within a cover of a period's end, a node that has used it holds numbers of the next one too.
func (c *Catalog) reserveAhead(ctx context.Context) {
	for service.Sleep(ctx, c.cfg.Random.About(poll)) == nil {
		now, _ := c.cfg.Clock()
		due, ended := c.endings.due(now, now+c.cfg.Cover.Milliseconds())
		for _, e := range due {
			e.expectNextPeriod()
		}
		for _, e := range ended {
			e.meter.Touch()
			if v := e.biz.View(); v.Row.Preload && !e.left.Load() {
				e.announce(e.pick(v))
			}
		}
	}
}

func (e *entry) expectNextPeriod() {
	v, modes := e.biz.View(), e.catalog.cfg.Modes
	p := e.pick(v)
	if p.ends != e.ending.at.Load() || biz.Refusal(v.Row) != nil || modes.Refusal(v.Row) != nil {
		return
	}
	e.counterOf(v.Output.PeriodAt(p.ends)).Source(v.Row.Mode, modes).Expect(stockOf(p.counter, v).Pace)
}
