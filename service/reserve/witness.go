package reserve

import (
	"cmp"
	"context"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/witness"
)

// witness has the witness take a range, and returns the revision that this left.
func (c *Counter) witness(ctx context.Context, f facts, want demand, got dao.Range) (revision int64, err error) {
	claim := witness.Claim{Range: got, Unchecked: !f.vouched && !f.foreign, Allowed: func(marks witness.Marks) bool {
		floor, closed := c.view.Under(marks)
		return got.First > floor && !closed
	}}
	// Strict ranges wait their turn, since one that is overtaken is lost (rule V2). None lies just below a floor.
	before := got.First - got.Stride
	if want.mode == dao.ModeStrict && f.vouched && before > f.floor() {
		claim.After = before
	}
	latest, err := c.db.cfg.Witness.Raise(ctx, f.identity, f.known, claim)
	c.witnessed.Store(&latest)
	if want.aim == swap && err == nil { // a million bizs need not keep it, since a swap reads first
		c.witnessed.Store(nil)
	}
	return latest.Revision(), err
}

func (c *Counter) lowerWitness(ctx context.Context, last Receipt, maxID int64) error {
	identity, err := c.db.cfg.Gate.Identity(ctx)
	if err != nil {
		return err
	}
	return c.db.cfg.Witness.Lower(ctx, identity, c.name(last.stripe), last.revision, maxID)
}

// pinOutput records the output, for all series of a biz at once. Another may have been pinned first.
func (c *Counter) pinOutput(ctx context.Context, f facts) error {
	pin := witness.Biz{Code: cmp.Or(c.parent, c.code), Output: biz.Hash(f.row.Output)}
	if err := c.db.cfg.Witness.Record(ctx, f.identity, []witness.Biz{pin}, nil); err != nil {
		return err
	}
	pinned, err := c.db.cfg.Witness.OutputsOf(ctx, pin.Code)
	if err == nil && pinned[0] != pin.Output {
		return biz.OtherOutput(service.ErrHalted, pin.Code)
	}
	return err
}

// roomInWitness refuses a counter that callers have named, if it needs a key and there are too many (rule V5).
func (c *Counter) roomInWitness(f facts, p plan) error {
	switch {
	case !f.vouched || c.parent == "" || f.known.Code == "" || !f.known.IsNew():
		return nil
	case p.addSeries > 0:
		return c.db.cfg.Witness.RoomForSeries(1)
	}
	return c.db.cfg.Witness.RoomForPeriod()
}
