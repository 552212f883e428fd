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

	tops      []atomic.Int64                  // of the last range that each stripe acknowledged (rule S5)
	output    atomic.Pointer[biz.Output]      // that this node has issued under
	witnessed atomic.Pointer[witness.Reading] // the latest, for an increment that reads nothing
	contended atomic.Int64                    // how long a try took, if the last reservation met a rival
	locked    atomic.Bool                     // the last reservation found the row locked
}

// NewCounter makes a counter. period is empty unless the biz has a pattern. Periods and series are not striped.
func (db *Database) NewCounter(of *biz.Current, period string) *Counter {
	stripes := len(db.cfg.Stripes)
	if period != "" || of.Parent() != nil {
		stripes = 1
	}
	return &Counter{db: db, biz: of, period: period, tops: make([]atomic.Int64, stripes)}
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
func (c *Counter) Striped() bool { return len(c.tops) > 1 }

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
	for k := range c.tops {
		high = max(high, c.tops[k].Load())
	}
	return high
}

// MayBeBehind goes by the row of the biz, as just read for another purpose. That does not show a period's count.
func (c *Counter) MayBeBehind(seen dao.Counter) bool {
	top := c.tops[0].Load()
	return top > 0 && (c.period != "" || seen.MaxID < top)
}

func (c *Counter) rememberRange(got Receipt) {
	top := &c.tops[got.stripe]
	for {
		old := top.Load()
		if old >= got.Last || top.CompareAndSwap(old, got.Last) {
			return
		}
	}
}

// rememberFacts keeps what the next increment needs in order to read nothing.
func (c *Counter) rememberFacts(f facts) {
	c.output.Store(f.view.Output)
	if f.witnessed && !f.remembered {
		c.witnessed.Store(new(f.known))
	}
}
