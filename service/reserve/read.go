package reserve

import (
	"context"
	"errors"
	"slices"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/witness"
)

// facts is all that a write rests on.
type facts struct {
	// The deployment.
	foreign            bool
	witnessed, vouched bool // the witness is written; and it has every range
	stripe             int
	stride             int64
	fence, identity    string // what writes to the database, and to the witness, compare

	// What this node knew before it sent the reads.
	reserved    int64       // the top of the last range that this stripe acknowledged
	highest     int64       // the same, over all stripes
	version     int64       // the version that the last range left, or 0 if that is not known
	knownOutput *dao.Output // the output that it has issued under, or nil

	// What the stores said.
	known      witness.Reading
	lifted     int64 // the floor that the witness has for this counter
	closed     bool  // it has closed this period
	row        dao.Biz
	freshRow   bool // the row was read, and not remembered
	counter    dao.Counter
	firstRow   *dao.Biz // what to store, if this is a series with no row yet
	haltedHere bool     // the row on this stripe, which is not stripe 0, has a halt (rule R7)
}

// errMustRead means that what the node remembers is not enough for a write.
var errMustRead = errors.New("the row must be read")

// read gathers the facts, and changes nothing. A missing row reads as a tombstone at 0.
func (c *Counter) read(ctx context.Context, stripe int, want demand) (f facts, err error) {
	cfg := &c.db.cfg
	f = facts{
		foreign: cfg.Table.Foreign(), witnessed: cfg.Witness != nil, stripe: stripe, stride: c.stride(),
		version: c.lastVersion(stripe), reserved: c.high[stripe].Load(), highest: c.High(), knownOutput: c.output.Load(),
	}
	f.fence, err = cfg.Gate.StripeFence(ctx, stripe)
	if err != nil {
		return f, err
	}
	asksWitness := f.witnessed && want.aim != lookForRewind
	if asksWitness {
		f.identity, err = cfg.Gate.Identity(ctx)
		if err == nil {
			err = cfg.Witness.Ready(ctx, f.identity)
		}
		if err != nil {
			return f, err
		}
	}
	f.vouched = cfg.Gate.Vouches()
	if want.fromMemory {
		f.row, f.version = c.view.Row(), 0 // there is no stored version to compare with
		f.counter = dao.Counter{Code: c.code, Period: c.period, MaxID: f.reserved, Generation: f.row.Generation}
		f.counter.Parent, f.counter.ParentGeneration = c.parent, f.row.ParentGeneration
		last := c.witnessed.Load()
		if !f.outputIsKnown() || (f.witnessed && last == nil) {
			return f, errMustRead
		}
		if last != nil {
			f.known = *last
			f.known.MaxID = 0 // starting above it would hide a rewind, which other counters may have had too
			f.lifted, f.closed = c.view.Under(last.Marks)
			f.counter.MaxID = max(f.reserved, f.lifted)
		}
		return f, nil
	}

	// The witness comes first: only a counter below an earlier top shows a rewind.
	if asksWitness {
		f.known, err = cfg.Witness.Read(ctx, c.name(stripe), c.parent)
		if err != nil {
			return f, err
		}
		f.lifted, f.closed = c.view.Under(f.known.Marks)
	}
	if stripe == 0 {
		f, err = c.readMain(ctx, f)
	} else {
		f, err = c.readStripe(ctx, f)
	}
	return f, service.Unavailable(theDatabase, err)
}

func (f facts) outputIsKnown() bool { return f.knownOutput != nil && *f.knownOutput == f.row.Output }

func (c *Counter) readMain(ctx context.Context, f facts) (facts, error) {
	row, err := c.readRow(ctx, 0)
	if row.Unborn {
		f.firstRow = new(biz.FirstRow(row))
	}
	f.row, f.freshRow, f.counter = row, true, row.Counter
	if err != nil || c.period == "" {
		return f, err
	}
	f.counter, err = c.db.cfg.Stripes[0].Counter(ctx, c.code, c.period)
	f.counter.Generation, f.counter.Parent, f.counter.ParentGeneration = row.Generation, row.Parent, row.ParentGeneration
	return f, err
}

// readStripe makes do with the biz as last seen, so that a stripe works while stripe 0 is down. But if
// the stripe has a halt, only stripe 0 can say that it is over.
func (c *Counter) readStripe(ctx context.Context, f facts) (facts, error) {
	own, err := c.readRow(ctx, f.stripe)
	f.row, f.counter, f.haltedHere = c.view.Row(), own.Counter, own.Halted
	if err != nil || !own.Halted {
		return f, err
	}
	f.row, err = c.readRow(ctx, 0)
	f.freshRow = true
	return f, err
}

func (c *Counter) readRow(ctx context.Context, stripe int) (dao.Biz, error) {
	if c.parent != "" {
		rows, err := c.db.cfg.Stripes[stripe].Bizs(ctx, c.parent, c.code)
		return biz.Follow(among(rows, c.parent), among(rows, c.code)), err
	}
	rows, err := c.db.cfg.Stripes[stripe].Bizs(ctx, c.code)
	return among(rows, c.code), err
}

func among(rows []dao.Biz, code string) dao.Biz {
	if i := slices.IndexFunc(rows, func(row dao.Biz) bool { return row.Code == code }); i >= 0 {
		return rows[i]
	}
	return biz.Missing(code)
}
