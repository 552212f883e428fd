package counter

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
	key dao.Key

	// The deployment.
	foreign, striped   bool
	witnessed, vouched bool // the witness is written; and it has every range
	stride             int64
	fence, identity    string // what writes to the database, and to the witness, compare

	// What this node knew before it sent the reads.
	reserved    int64       // the top of the last range that this stripe acknowledged
	highest     int64       // the same, over all stripes
	knownOutput *biz.Output // the output that it has issued under, or nil

	// What the witness said.
	known    witness.Reading
	needsKey bool  // callers have named the counter, and the witness has no key for it yet
	noRoom   error // why it takes no more of those

	// What the database said.
	remembered bool // nothing was read
	view       *biz.View
	row        dao.Biz // the view's, with this counter's limits
	order      string  // of the period, as the witness's marks write it
	counter    dao.Counter
	succeeds   bool // it is a series that takes over from a deleted plain biz
	retired    bool // it is a retired series, which may have done so before
	haltedHere bool // the row on this stripe, which is not stripe 0, has a halt (rule R7)
}

// errMustRead means that what the node remembers is not enough for a write.
var errMustRead = errors.New("the row must be read")

func (f facts) outputIsKnown() bool {
	return f.knownOutput != nil && f.knownOutput.Stored == f.row.Output
}

// pinned is the witness's hash of the output. A series that took over from a plain biz goes by its parent's.
func (f facts) pinned() string {
	own, parents := f.known.Outputs()
	tookOver := f.known.Parent != "" && f.row.Pattern == "" && (f.succeeds || f.retired || !f.row.Unborn) && own == biz.Hash(dao.Output{})
	if own == "" || tookOver {
		return parents
	}
	return own
}

// lifted is the floor that the witness has for this counter.
func (f facts) lifted() int64 { return f.known.In(f.order) }

// read gathers the facts, and writes to no counter. A missing row reads as a tombstone at 0. With no mode, it leaves out the witness.
func (c *Counter) read(ctx context.Context, req Request) (f facts, err error) {
	cfg := &c.db.cfg
	f = facts{key: c.Key(req.Stripe), foreign: cfg.Table.Foreign(), striped: cfg.Stride > 1, witnessed: cfg.Witness != nil, stride: c.stride()}
	f.reserved, f.highest, f.knownOutput = c.tops[req.Stripe].Load(), c.High(), c.output.Load()
	f.fence, err = cfg.Gate.StripeFence(ctx, req.Stripe)
	if err != nil {
		return f, err
	}
	asksWitness := f.witnessed && req.Mode != ""
	if asksWitness {
		f.identity, err = c.readyWitness(ctx)
		if err != nil {
			return f, err
		}
	}
	f.vouched = cfg.Gate.Vouches()
	if req.fromMemory {
		return c.recall(f)
	}

	// The witness comes first: only a counter below an earlier top shows a rewind.
	if asksWitness {
		f.known, err = cfg.Witness.Read(ctx, f.key, c.parent())
		if err != nil {
			return f, err
		}
		f.needsKey = f.vouched && c.parent() != "" && f.known.IsNew()
		f.noRoom = cfg.Witness.RoomForPeriod()
	}
	if req.Stripe == 0 {
		f, err = c.readMain(ctx, f)
	} else {
		f, err = c.readStripe(ctx, f)
	}
	return f, service.Unavailable(theDatabase, err)
}

func (c *Counter) readyWitness(ctx context.Context) (identity string, err error) {
	identity, err = c.db.cfg.Gate.Identity(ctx)
	if err != nil {
		return "", err
	}
	return identity, c.db.cfg.Witness.Ready(ctx, identity)
}

// under gives the facts their row.
func (f facts) under(view *biz.View) facts {
	f.view, f.row, f.order = view, view.Limit(f.key.Period), view.Output.Order(f.key.Period)
	return f
}

// recall takes the facts from memory, for an increment.
func (c *Counter) recall(f facts) (facts, error) {
	f = f.under(c.biz.View())
	last := c.witnessed.Load()
	if !f.outputIsKnown() || (f.witnessed && last == nil) {
		return f, errMustRead
	}
	if last != nil {
		f.known = *last
		f.known.MaxID = 0 // starting above it would hide a rewind, which other counters may have had too
	}
	f.remembered = true
	f.counter = f.row.Counter
	f.counter.Period, f.counter.MaxID, f.counter.Version = f.key.Period, f.reserved, 0
	return f, nil
}

func (c *Counter) readMain(ctx context.Context, f facts) (facts, error) {
	view, stored, err := c.readBiz(ctx)
	if err != nil {
		return f, err
	}
	f = f.under(view)
	f.counter, f.succeeds = f.row.Counter, f.row.Unborn && biz.IsVacated(stored)
	f.retired = biz.RetiredFrom(stored) != ""
	if c.period == "" {
		return f, nil
	}
	period, err := c.db.cfg.Stripes[0].Counter(ctx, f.key.Code, c.period)
	f.counter.Period, f.counter.MaxID, f.counter.Version = c.period, period.MaxID, period.Version
	return f, err
}

// readStripe makes do with the biz as last seen, so that a stripe works while stripe 0 is down. But if
// the stripe has a halt, only stripe 0 can say that it is over.
func (c *Counter) readStripe(ctx context.Context, f facts) (facts, error) {
	rows, err := c.db.cfg.Stripes[f.key.Stripe].Bizs(ctx, f.key.Code)
	if err != nil {
		return f, err
	}
	own, view := among(rows, f.key.Code), c.biz.View()
	f.counter, f.haltedHere = own.Counter, own.Halted
	if own.Halted {
		view, _, err = c.readBiz(ctx)
	}
	if err != nil {
		return f, err
	}
	return f.under(view), nil
}

// readBiz reads the row on stripe 0, with its parent's, and shows both to this node (rule S7). A read that
// an admin change has overtaken is a conflict, so that it does not undo what the node knows of that.
func (c *Counter) readBiz(ctx context.Context) (view *biz.View, stored dao.Biz, err error) {
	currents, codes := []*biz.Current{c.biz}, []string{c.biz.Code()}
	if parent := c.biz.Parent(); parent != nil {
		currents, codes = []*biz.Current{parent, c.biz}, []string{parent.Code(), c.biz.Code()}
	}
	var before [2]int64
	for i, current := range currents {
		before[i] = current.View().Row.Generation
	}
	rows, err := c.db.cfg.Stripes[0].Bizs(ctx, codes...)
	if err != nil {
		return nil, stored, err
	}
	for i, current := range currents {
		stored = among(rows, codes[i])
		if stored.Generation == before[i] && current.View().Row.Generation != before[i] {
			return nil, stored, dao.ErrConflict
		}
		view = current.Observe(stored)
	}
	return view, stored, nil
}

func among(rows []dao.Biz, code string) dao.Biz {
	if i := slices.IndexFunc(rows, func(row dao.Biz) bool { return row.Code == code }); i >= 0 {
		return rows[i]
	}
	return biz.Missing(code)
}
