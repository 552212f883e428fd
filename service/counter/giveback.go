package counter

import (
	"context"
	"errors"

	"github.com/idmint/idmint/dao"
)

// Receipt is a range, and all that it takes to give its end back.
type Receipt struct {
	dao.Range
	stripe int
	// What a compare-and-set left in the row, whose max_id is then Last. After an increment, that is not known.
	swapped             bool
	version, generation int64
	revision            int64 // that it left in the witness
}

// GiveBack lowers max_id, unless anyone has written the counter since a reservation (rule S4). A range from
// an increment has no version to compare, and stays. The witness is lowered first, so that the database
// never seems to have gone back in time (rule V2).
func (c *Counter) GiveBack(ctx context.Context, last Receipt, maxID int64) error {
	if c.db.cfg.Table.Foreign() || !last.swapped {
		return nil
	}
	fence, err := c.db.cfg.Gate.StripeFence(ctx, last.stripe)
	if err == nil && c.db.cfg.Witness != nil {
		err = c.lowerWitness(ctx, last, maxID)
	}
	if err == nil {
		left := dao.Counter{Code: c.biz.Code(), Period: c.period, MaxID: last.Last, Version: last.version, Generation: last.generation}
		err = c.db.cfg.Stripes[last.stripe].SwapMaxID(ctx, fence, left, maxID, dao.Hint{})
	}
	if errors.Is(err, dao.ErrConflict) {
		return nil
	}
	return err
}

func (c *Counter) lowerWitness(ctx context.Context, last Receipt, maxID int64) error {
	identity, err := c.db.cfg.Gate.Identity(ctx)
	if err != nil {
		return err
	}
	return c.db.cfg.Witness.Lower(ctx, identity, c.Key(last.stripe), last.revision, maxID)
}
