package counter

import (
	"sync/atomic"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/witness"
)

// Counter reserves the numbers of a biz or a series, or of one of their periods, on any stripe.
type Counter struct {
	db     *Database
	biz    *biz.Current
	period string

	stripes   []memory
	output    atomic.Pointer[biz.Output]      // that this node has issued under
	witnessed atomic.Pointer[witness.Reading] // the latest, for an increment that reads nothing
	contended atomic.Int64                    // how long a try took, if the last reservation met a rival
	locked    atomic.Bool                     // the last reservation found the row locked
}

// memory is what a node remembers of one key, for as long as it runs (rule S5).
type memory struct {
	top     atomic.Int64 // of the last range that was acknowledged
	version atomic.Int64 // that its last compare-and-set left
}

// NewCounter makes a counter. period is empty unless the biz has a pattern. Periods and series are not striped.
func (db *Database) NewCounter(of *biz.Current, period string) *Counter {
	stripes := len(db.cfg.Stripes)
	if period != "" || of.Parent() != nil {
		stripes = 1
	}
	return &Counter{db: db, biz: of, period: period, stripes: make([]memory, stripes)}
}

// Key names the counter on a stripe.
func (c *Counter) Key(stripe int) dao.Key {
	return dao.Key{Code: c.biz.Code(), Period: c.period, Stripe: stripe}
}

// Biz is the biz or series that it counts for.
func (c *Counter) Biz() *biz.Current { return c.biz }

// Period is empty unless the biz has a pattern.
func (c *Counter) Period() string { return c.period }

// Striped reports whether there is more than one stripe to reserve on.
func (c *Counter) Striped() bool { return len(c.stripes) > 1 }

// parent is the code of the biz, if this counts for a series.
func (c *Counter) parent() string {
	if c.biz.Parent() == nil {
		return ""
	}
	return c.biz.Parent().Code()
}

func (c *Counter) stride() int64 {
	if c.period != "" || c.biz.Parent() != nil {
		return 1
	}
	return c.db.cfg.Stride
}

// High is the top of all that this node has reserved.
func (c *Counter) High() (high int64) {
	for k := range c.stripes {
		high = max(high, c.stripes[k].top.Load())
	}
	return high
}

// MayBeBehind goes by the row of the biz, as just read for another purpose. That does not show a period's count.
func (c *Counter) MayBeBehind(seen dao.Counter) bool {
	version := c.lastVersion(0)
	top := c.stripes[0].top.Load()
	return top > 0 && (c.period != "" || seen.MaxID < top || versionIsBehind(seen, version, top))
}

// rememberRange writes the version last, and readers read it first. So a version is never paired with an earlier top.
func (c *Counter) rememberRange(got Receipt) {
	m := &c.stripes[got.stripe]
	for {
		old := m.top.Load()
		if old >= got.Last || m.top.CompareAndSwap(old, got.Last) {
			break
		}
	}
	m.version.Store(got.version)
}

// rememberFacts keeps what the next increment needs in order to read nothing.
func (c *Counter) rememberFacts(f facts) {
	c.output.Store(f.view.Output)
	if f.witnessed && !f.remembered {
		c.witnessed.Store(new(f.known))
	}
}

// lastVersion is 0 where it proves nothing: a witness lifts a row without its version, and people edit other services' tables.
func (c *Counter) lastVersion(stripe int) int64 {
	if c.db.cfg.Gate.Vouches() || c.db.cfg.Table.Foreign() {
		return 0
	}
	return c.stripes[stripe].version.Load()
}
