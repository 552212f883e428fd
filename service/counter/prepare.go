package counter

import (
	"cmp"
	"context"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/witness"
)

// unprepared is the error for a counter that needs other writes before its next range. None of them yields an ID.
type unprepared struct {
	facts
	addSeries int64 // unless 0, a series gets its row, if its parent has fewer than so many
	pin       bool  // the witness does not have the biz's output yet
	clearHalt bool  // this stripe has a halt, and stripe 0 has not (rule R7)
}

func (*unprepared) Error() string { return "the counter is not prepared" }

// preparation is nil if the counter is ready for a range.
func (f facts) preparation() error {
	todo := unprepared{pin: f.witnessed && !f.outputIsKnown() && f.pinned() == "", clearHalt: f.haltedHere}
	if f.row.Unborn && !f.remembered {
		todo.addSeries = f.row.MaxSeries
	}
	if todo.addSeries == 0 && !todo.pin && !todo.clearHalt {
		return nil
	}
	todo.facts = f
	return new(todo)
}

// prepare makes those writes. The counter must then be read again.
func (c *Counter) prepare(ctx context.Context, todo *unprepared) error {
	store := c.db.cfg.Stripes[todo.key.Stripe]
	if todo.addSeries > 0 {
		if err := c.addSeries(ctx, todo); err != nil {
			return err
		}
	}
	if todo.clearHalt {
		_, err := store.Change(ctx, todo.key.Code, biz.Edit(biz.StripeHalt{Version: todo.counter.Version}, biz.Inputs{}))
		if err != nil {
			return service.Unavailable(theDatabase, err)
		}
	}
	if !todo.pin {
		return nil
	}
	pin := witness.Biz{Code: cmp.Or(c.parent(), todo.key.Code), Output: biz.Hash(todo.row.Output)} // for all series of a biz at once
	return c.db.cfg.Witness.Record(ctx, todo.identity, []witness.Biz{pin}, nil)
}

func (c *Counter) addSeries(ctx context.Context, todo *unprepared) error {
	if todo.needsKey {
		if err := c.db.cfg.Witness.RoomForSeries(1); err != nil { // rule V5
			return err
		}
	}
	err := c.db.cfg.Stripes[0].AddSeries(ctx, todo.fence, biz.FirstRow(todo.view.Row), todo.addSeries)
	return service.Unavailable(theDatabase, err)
}
