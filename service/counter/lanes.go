package counter

import (
	"cmp"
	"context"
	"errors"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// The slots of one database. With the refill pool's workers, they leave a few of a node's 16 connections for its polls.
const (
	waitedSlots = 8
	lockedSlots = 2
	// slotWait leaves a write the time to outlast the database's wait for a lock, so that it is not abandoned (rule B4).
	slotWait = service.StoreTimeout / 2
)

var errBusy = errors.New("too many bizs wait for it")

// lanes bound the writes that requests wait for. A counter whose row was found locked has a lane apart
// until a write succeeds, so that it stalls only its own biz (rule B4).
type lanes struct{ waited, locked *service.Turns }

func newLanes() lanes {
	return lanes{service.NewTurns(waitedSlots), service.NewTurns(lockedSlots)}
}

// inLane runs a reservation in its turn. While the database is known to be down, it fails at once (rule B3).
func (c *Counter) inLane(ctx context.Context, stripe int, ahead bool, reserve func() (Reservation, error)) (Reservation, error) {
	if err := c.db.cfg.Gate.Outage(); err != nil && stripe == 0 {
		c.db.count(err)
		return Reservation{}, err
	}
	lane, full, patience := c.db.lanes[stripe].waited, errBusy, slotWait
	locked := c.locked.Load()
	if locked {
		lane, full = c.db.lanes[stripe].locked, dao.ErrLocked
	}
	if ahead {
		patience = 0
	}
	if locked || !ahead { // the refill pool bounds the rest
		if !lane.Enter(ctx, cmp.Or(c.parent(), c.biz.Code()), patience) {
			return Reservation{}, service.Unavailable(theDatabase, full)
		}
		defer lane.Leave()
	}
	got, err := reserve()
	c.locked.Store(errors.Is(err, dao.ErrLocked))
	return got, err
}
