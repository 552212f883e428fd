package counter

import (
	"context"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/witness"
)

// witness is the one write to the witness, if that is on. It returns the revision that this left.
func (c *Counter) witness(ctx context.Context, f facts, req Request, got dao.Range) (revision int64, err error) {
	if !f.witnessed {
		return 0, nil
	}
	claim := witness.Claim{Range: got, Period: f.order, Unchecked: !f.vouched && !f.foreign}
	// Strict ranges wait their turn, since one that is overtaken is lost (rule V2). None lies just below a floor.
	before := got.First - got.Stride
	if req.Mode == dao.ModeStrict && f.vouched && before > f.floor() {
		claim.After = before
	}
	latest, err := c.db.cfg.Witness.Raise(ctx, f.identity, f.known, claim)
	c.witnessed.Store(&latest)
	if req.Exactly == 0 && err == nil { // a million bizs need not keep it, since a compare-and-set reads first
		c.witnessed.Store(nil)
	}
	return latest.Revision(), err
}
