package reserve

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/witness"
)

// View is the node's knowledge of a biz, with the limits that hold for one of its counters.
type View interface {
	Row() dao.Biz
	// Observe tells the node of a fresh row.
	Observe(dao.Biz) dao.Biz
	// Under is what the witness's marks mean for the counter.
	Under(witness.Marks) (floor int64, closed bool)
	// Rewound tells it that the counter went back in time, or with nil, that this is over.
	Rewound(error)
}

// Counter reserves the numbers of a biz, or of one of its periods.
type Counter struct {
	db           *Database
	view         View
	code, period string
	parent       string // unless empty, the code is that of a series of this biz

	high      []atomic.Int64 // for each stripe, the top of the last range that it acknowledged
	version   []atomic.Int64 // and the version that its last swap left
	output    atomic.Pointer[dao.Output]
	witnessed atomic.Pointer[witness.Reading] // the latest, for an increment that reads nothing
	rewoundOn atomic.Int64                    // unless 0, the stripe one below this went back in time
	contended atomic.Int64                    // how long a try took, if the last reservation met a rival
	locked    atomic.Bool                     // the last reservation found the row locked
}

// NewCounter makes the counter of a biz, or with a period, of that period.
func (db *Database) NewCounter(code, period string, view View) *Counter {
	stripes := len(db.cfg.Stripes)
	memory := make([]atomic.Int64, 2*stripes)
	return &Counter{db: db, view: view, code: code, period: period, parent: view.Row().Parent, high: memory[:stripes], version: memory[stripes:]}
}

// Code is the biz's.
func (c *Counter) Code() string { return c.code }

func (c *Counter) name(stripe int) dao.Key {
	return dao.Key{Code: c.code, Period: c.period, Stripe: stripe}
}

// Row is the biz as this node last saw it.
func (c *Counter) Row() dao.Biz { return c.view.Row() }

// Striped reports whether there is more than one stripe to reserve on. Periods and series are not striped.
func (c *Counter) Striped() bool { return len(c.high) > 1 && c.period == "" && c.parent == "" }

func (c *Counter) stride() int64 {
	if c.period != "" || c.parent != "" {
		return 1
	}
	return c.db.cfg.Stride
}

// High is the top of all that this node has reserved.
func (c *Counter) High() (high int64) {
	for k := range c.high {
		high = max(high, c.high[k].Load())
	}
	return high
}

// Reservation is an acknowledged range, and the row that it was reserved under.
type Reservation struct {
	Receipt
	Row  dao.Biz
	Sent time.Time // no later than the write
}

// Receipt is a range, and all that it takes to give its end back.
type Receipt struct {
	dao.Range
	stripe int
	// What a swap left in the row, whose max_id is then Last. After an increment, that is not known.
	swapped             bool
	version, generation int64
	revision            int64 // that it left in the witness
}

// Order is what one write is for.
type Order struct {
	Count int64 // or fewer, if the ceiling is nearer. With 0, the biz counts as exhausted
	Hint  dao.Hint
}

// Want is what a caller asks of Reserve.
type Want struct {
	Mode  string // that the biz must be in
	Ahead bool   // no request waits, and the caller bounds how many such calls it makes at once
	// Size is asked at each try, with the row and how many numbers are left below the ceiling.
	Size func(row dao.Biz, room int64) Order
}

// demand is what a try is for.
type demand struct {
	aim        aim
	mode       string
	size       func(dao.Biz, int64) Order
	fromMemory bool // read nothing, since the write compares the row's generation
}

func exactly(order Order) func(dao.Biz, int64) Order {
	return func(dao.Biz, int64) Order { return order }
}

// Reserve takes a range on a stripe.
func (c *Counter) Reserve(ctx context.Context, stripe int, want Want) (Reservation, error) {
	return c.inLane(ctx, stripe, want.Ahead, func() (Reservation, error) {
		return c.race(ctx, stripe, demand{aim: swap, mode: want.Mode, size: want.Size})
	})
}

// Increment takes exactly n numbers for a biz in strict mode, by one write to stripe 0 that is sent
// after the call. The row is read only if the one in memory does not lead to a range.
func (c *Counter) Increment(ctx context.Context, n int64) (dao.Range, error) {
	got, err := c.inLane(ctx, 0, false, func() (Reservation, error) {
		if got, settled, err := c.incrementFromMemory(ctx, dao.ModeStrict, Order{Count: n}); settled {
			return got, err
		}
		c.contended.Store(0) // a reason to read the row is no reason to wait
		return c.race(ctx, 0, demand{aim: increment, mode: dao.ModeStrict, size: exactly(Order{Count: n})})
	})
	return got.Range, err
}

// Check reads the row, and says why the biz would not issue in a mode.
func (c *Counter) Check(ctx context.Context, mode string) error {
	_, err := c.race(ctx, 0, demand{aim: inspect, mode: mode, size: exactly(Order{})})
	return err
}

// Suspect reports whether there was a rewind, or the counter may be too low. seen is the biz's row, as
// just read for another purpose.
func (c *Counter) Suspect(seen dao.Counter) bool {
	version, high := c.lastVersion(0), c.high[0].Load()
	return c.rewoundOn.Load() != 0 || c.period != "" || seen.MaxID < high || versionIsBehind(seen, version, high)
}

// Rewound reports whether the counter had gone back in time when it was last looked at.
func (c *Counter) Rewound() bool { return c.rewoundOn.Load() != 0 }

// LookForRewind looks for a rewind now: where there was one, or else on stripe 0. It fails only if that is unavailable.
func (c *Counter) LookForRewind(ctx context.Context) error {
	stripe := max(int(c.rewoundOn.Load())-1, 0)
	if err := c.LookForRewindOn(ctx, stripe); stripe == 0 && errors.Is(err, service.ErrStoreUnavailable) {
		return err
	}
	return nil
}

// LookForRewindOn looks for a rewind on one stripe.
func (c *Counter) LookForRewindOn(ctx context.Context, stripe int) error {
	return service.Do(ctx, func(ctx context.Context) error {
		_, err := c.try(ctx, stripe, demand{aim: lookForRewind, size: exactly(Order{})})
		return err
	})
}

// rememberRange keeps the top of an acknowledged range, for as long as the node runs (rule S5). The
// version is written last and read first, so that a version is never paired with an earlier top.
func (c *Counter) rememberRange(got Receipt) {
	c.db.latest[got.stripe].Store(c)
	for high := &c.high[got.stripe]; ; {
		old := high.Load()
		if old >= got.Last || high.CompareAndSwap(old, got.Last) {
			break
		}
	}
	c.version[got.stripe].Store(got.version)
}

// lastVersion is 0 where it proves nothing: a witness lifts a row without its version, and people edit other services' tables.
func (c *Counter) lastVersion(stripe int) int64 {
	if c.db.cfg.Gate.Vouches() || c.db.cfg.Table.Foreign() {
		return 0
	}
	return c.version[stripe].Load()
}

func (c *Counter) rememberOutput(output dao.Output) {
	switch known := c.output.Load(); {
	case known != nil && *known == output:
	case output == c.db.plain:
		c.output.Store(&c.db.plain)
	default:
		c.output.Store(new(output))
	}
}
