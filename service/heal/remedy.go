package heal

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/counter"
)

// errReadAgain means that the roll call has dealt with the counter, or found nothing wrong.
var errReadAgain = errors.New("the counter must be read again")

// remedy decides what follows from a rewind (rule S5). It returns why nothing can be issued, or nil if the witness vouches.
func (c *Counter) remedy(ctx context.Context, b *counter.Behind) error {
	foreign := c.healer.cfg.Table.Foreign() // which has no column for a halt, and has ranges that no second record saw (rule R1)
	switch {
	case !foreign && !b.Vouched:
		err := c.healer.cfg.Mend(ctx, b.Key, b.Known)
		if err == nil || errors.Is(err, dao.ErrConflict) {
			return errReadAgain
		}
		return service.Unavailable("the database", err)

	case b.Row.Version == dao.Absent && b.Row.Deleted: // writing a row here could collide with a restore that is still loading
		c.noteRewind(b, "its row is gone, so create it again with a max_id above all that it issued; if it was opaque, that takes its old key")
		return biz.Refusal(b.Row)

	case foreign:
		c.noteRewind(b, "this node refuses it until max_id is lifted above all that it issued")
		row := c.Biz().View().Row
		row.RewoundFrom = b.Known
		return biz.Refusal(c.Biz().Observe(row).Row)
	}
	c.noteRewind(b, "the witness lifts it")
	return nil
}

// whole is the biz, which for a series is its parent.
func (c *Counter) whole() *biz.Current { return cmp.Or(c.Biz().Parent(), c.Biz()) }

func (c *Counter) noteRewind(b *counter.Behind, whatFollows string) {
	if c.forgotten.Load() || c.Biz().View().Dismissed {
		c.noteSound(b.Key.Stripe)
		return
	}
	c.rewoundOn.Store(int32(b.Key.Stripe) + 1)
	c.healer.rewinds.add(c, rewind{problem: fmt.Errorf("%w; %s", b, whatFollows), heals: b.Vouched})
	c.healer.Wake()
}

// noteSound ends a rewind that was on this stripe.
func (c *Counter) noteSound(stripe int) {
	if on := c.rewoundOn.Load(); on != 0 && int(on) == stripe+1 && c.rewoundOn.CompareAndSwap(on, 0) {
		c.healer.rewinds.remove(c)
	}
}
