package catalog

import (
	"slices"
	"strings"
	"sync"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/source"
)

// keptSeries is the series that are in memory. Callers choose the names, so they have a bound. One that leaves
// takes its ranges with it, which become gaps, and what rule S5 remembers of it.
type keptSeries struct {
	mu    sync.Mutex
	queue []*entry // the next to leave first
}

// admitSeries keeps out a name that its caller may not use, so that it cannot displace others.
func (c *Catalog) admitSeries(r biz.Request, f found) (*entry, error) {
	parent := c.enterBiz(f.parent)
	if err := c.admit(r, &f.row); err != nil {
		return nil, err
	}
	if biz.TooManySeries(f.row) {
		return nil, parent.meter.Ended(biz.Exhausted(f.row))
	}
	return c.enterSeries(parent, f.row), nil
}

func (c *Catalog) enterSeries(parent *entry, row dao.Biz) *entry {
	s := &c.series
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := c.known(row.Code); e != nil {
		return e
	}
	if len(s.queue) >= max(c.cfg.KeptSeries, 1) {
		c.remove(s.takeIdle())
	}
	e := c.newEntry(parent.biz.NewSeries(row), &parent.meter)
	s.queue = append(s.queue, e)
	c.entries.Store(row.Code, e)
	c.newcomers.add(row.Parent, row.Code)
	return e
}

// takeIdle removes the first series that has not been used since its last turn, or after a whole round, any.
func (s *keptSeries) takeIdle() *entry {
	for turns := len(s.queue); ; turns-- {
		e := s.queue[0]
		s.queue[0], s.queue = nil, s.queue[1:]
		if !e.used.Swap(false) || turns == 0 {
			return e
		}
		s.queue = append(s.queue, e)
	}
}

func (c *Catalog) remove(e *entry) {
	c.entries.CompareAndDelete(e.biz.Code(), e)
	e.leave()
}

// mayHaveChangedKind is true of a deleted biz whose code may now be a series, and the other way round.
func (e *entry) mayHaveChangedKind() bool {
	row := &e.biz.View().Row
	isSeries := e.biz.Parent() != nil
	return (row.Deleted && strings.Contains(row.Code, ":")) || (!isSeries && row.Parent != "")
}

// isOutdatedBy reports whether a fresh row is of the other kind, and lies above all that the entry has issued.
func (e *entry) isOutdatedBy(row dao.Biz) bool {
	behind := slices.ContainsFunc(e.allCounters(), func(c *source.Counter) bool { return c.High() > row.MaxID })
	return (e.biz.Parent() != nil) != (row.Parent != "") && !behind
}
