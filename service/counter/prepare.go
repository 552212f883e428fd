package counter

import (
	"cmp"
	"context"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/witness"
)

// unprepared is the error for a counter that needs other writes before its next range. None of them yields an ID.
type unprepared struct {
	facts
	isUnborn  bool // it is a series with no row
	pin       bool // the witness does not have the biz's output yet
	clearHalt bool // this stripe has a halt, and stripe 0 has not (rule R7)
}

func (*unprepared) Error() string { return "the counter is not prepared" }

// preparation is nil if the counter is ready for a range.
func (f facts) preparation() error {
	todo := unprepared{pin: f.witnessed && !f.outputIsKnown() && f.pinned() == "", clearHalt: f.haltedHere}
	todo.isUnborn = f.row.Unborn && !f.remembered
	if !todo.isUnborn && !todo.pin && !todo.clearHalt {
		return nil
	}
	todo.facts = f
	return new(todo)
}

// prepare makes those writes, but for the row of a series. The counter must then be read again.
func (c *Counter) prepare(ctx context.Context, todo *unprepared) error {
	store := c.db.cfg.Stripes[todo.key.Stripe]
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

func (c *Counter) addSeries(ctx context.Context, req Request, todo *unprepared) error {
	if todo.needsKey {
		if err := c.db.cfg.Witness.RoomForSeries(1); err != nil { // rule V5
			return err
		}
	}
	err := c.db.births.add(ctx, biz.FirstRow(todo.view.Row), func(rows []dao.Biz, refused map[string]error) error {
		return service.Do(context.WithoutCancel(ctx), func(ctx context.Context) error { // others wait for it too
			_, err := c.inLane(ctx, 0, req.Ahead, func() (Reservation, error) { return Reservation{}, c.db.writeSeries(ctx, todo.fence, rows, refused) })
			return err
		})
	})
	return service.Unavailable(theDatabase, err)
}
