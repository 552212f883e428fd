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

// errUnconfirmed means that the primary does not have the counter as it was read, so it must be read again.
var errUnconfirmed = errors.New("the rewind is not confirmed")

// remedy decides what follows from a rewind (rule S5). It returns why nothing can be issued, or nil if the witness vouches.
func (c *Counter) remedy(ctx context.Context, b *counter.Behind) error {
	const halted = "it is halted until max_id is lifted above all that it issued"
	switch {
	case b.Row.Version == dao.Absent && b.Row.Deleted: // writing a row here could collide with a restore that is still loading
		c.noteRewind(b, "its row is gone, so create it again with a max_id above all that it issued; if it was opaque, that takes its old key")
		return biz.Refusal(b.Row)

	case c.healer.cfg.Table.Foreign(): // which has no column for a halt, and has ranges that the witness never saw (rule R1)
		c.noteRewind(b, "this node refuses it until max_id is lifted above all that it issued")
		row := c.Biz().View().Row
		row.RewoundFrom = b.Known
		return biz.Refusal(c.Biz().Observe(row).Row)

	case b.Vouched:
		c.noteRewind(b, "the witness lifts it")
		return nil

	case b.Row.RewoundFrom >= b.Known:
		c.noteRewind(b, halted)
		return biz.Refusal(b.Row)
	}
	if err := c.confirm(ctx, b); err != nil {
		return err
	}
	c.noteRewind(b, halted)
	return c.halt(ctx, b.Known)
}

// confirm makes a write that changes nothing. After a failover, the read may have come over an old connection,
// from a server that is no longer the primary.
func (c *Counter) confirm(ctx context.Context, b *counter.Behind) error {
	if b.Written {
		return nil
	}
	cfg := &c.healer.cfg
	fence, err := cfg.Gate.StripeFence(ctx, b.Key.Stripe)
	if err != nil {
		return err
	}
	err = cfg.Stripes[b.Key.Stripe].SwapMaxID(ctx, fence, b.Read, b.Read.MaxID, dao.Hint{})
	if errors.Is(err, dao.ErrConflict) {
		return errUnconfirmed
	}
	return service.Unavailable("the database", err)
}

// halt stops the biz on all nodes. For a series that is its parent, since other names may be lost altogether.
func (c *Counter) halt(ctx context.Context, known int64) error {
	cfg, halted := &c.healer.cfg, c.whole()
	row, err := cfg.Stripes[0].Change(ctx, halted.Code(), biz.Edit(biz.Rewound{From: known}, biz.Inputs{DropToken: cfg.Random.Number()}))
	if err != nil {
		return service.Unavailable("the database", err)
	}
	return biz.Refusal(halted.Observe(row).Row)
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
