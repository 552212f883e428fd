package counter

import (
	"context"
	"errors"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

const (
	// farAway is a try so slow that a request has no time to lose two.
	farAway = 100 * time.Millisecond
	// After so many losses in a row, the cause is no rival, but a fence that has changed, or the like.
	manyLosses  = 32
	longestSpan = 25 * time.Millisecond
)

// Reserve takes a range, by a write that is sent after the call. For an increment, the row is read only if the one
// in memory does not lead to a range.
func (c *Counter) Reserve(ctx context.Context, req Request) (Reservation, error) {
	for {
		got, err := c.reserveInLane(ctx, req)
		todo, isUnborn := errors.AsType[*unprepared](err)
		if !isUnborn {
			return got, err
		}
		// With no slot, so that any number of new series can wait for one transaction.
		err = c.addSeries(ctx, req, todo)
		if errors.Is(err, dao.ErrConflict) {
			err = c.pause(ctx, time.Millisecond, 0)
		}
		if err != nil {
			return Reservation{}, err
		}
	}
}

func (c *Counter) reserveInLane(ctx context.Context, req Request) (Reservation, error) {
	return c.inLane(ctx, req.Stripe, req.Ahead, func() (Reservation, error) {
		if req.Exactly > 0 && !dao.NeedsPrimary(ctx) {
			if got, settled, err := c.tryFromMemory(ctx, req); settled {
				return got, err
			}
			c.contended.Store(0) // a reason to read the row is no reason to wait
		}
		return c.race(ctx, req)
	})
}

// Check reads the counter, and says if it is Behind, or why the biz would not issue in the request's mode. With no mode, it
// looks only for the first.
func (c *Counter) Check(ctx context.Context, req Request) error {
	f, err := c.read(ctx, req)
	if err != nil {
		return err
	}
	return obstacle(f, req)
}

// race retries lost races until ctx ends. The jitter is widest before a first try, and narrows with
// each loss. So a node that has just won yields to those that have waited longest. A node that is far
// from the database would lose every time, so it falls back on an atomic increment (rule S1).
func (c *Counter) race(ctx context.Context, req Request) (Reservation, error) {
	span := time.Duration(c.contended.Swap(0))
	for losses := 0; ; losses++ {
		if err := c.pause(ctx, span, losses); err != nil {
			return Reservation{}, err
		}
		got, took, err := c.tryPrepared(ctx, req)
		c.db.count(err)
		if !errors.Is(err, dao.ErrConflict) {
			return got, err
		}
		span = min(max(took, 100*time.Microsecond), longestSpan)
		c.contended.Store(int64(span))
		lost := got.planned
		if req.Exactly == 0 && (losses > 0 || took >= farAway) && size(lost.take) > 0 && c.canIncrement() {
			if got, settled, err := c.fallBack(ctx, Request{Mode: req.Mode, Exactly: size(lost.take), hint: lost.hint}, took); settled {
				return got, err
			}
		}
	}
}

func (c *Counter) pause(ctx context.Context, span time.Duration, losses int) error {
	if span == 0 {
		return nil
	}
	longest := 4 * span / time.Duration(losses+1)
	if losses >= manyLosses {
		longest = longestSpan
	}
	return service.Unavailable(theDatabase, service.Sleep(ctx, c.db.cfg.Random.Within(longest)))
}

// tryPrepared is try, once any rows that it needs are there. It also says how long the last try took.
func (c *Counter) tryPrepared(ctx context.Context, req Request) (Reservation, time.Duration, error) {
	for {
		began := time.Now()
		got, err := c.try(ctx, req)
		todo, isUnprepared := errors.AsType[*unprepared](err)
		if !isUnprepared || todo.isUnborn {
			return got, time.Since(began), err
		}
		if err := c.prepare(ctx, todo); err != nil {
			return Reservation{}, time.Since(began), err
		}
	}
}

// fallBack increments. The witness takes the ranges of two nodes only in order, so with it they spread out
// over the time that a try takes, and go again if they still meet.
func (c *Counter) fallBack(ctx context.Context, req Request, took time.Duration) (got Reservation, settled bool, err error) {
	if c.db.cfg.Witness == nil {
		return c.tryFromMemory(ctx, req)
	}
	for tries := 0; tries < 3 && !settled; tries++ {
		_ = service.Sleep(ctx, c.db.cfg.Random.Within(took/2)) // once ctx has ended, the write fails
		got, settled, err = c.tryFromMemory(ctx, req)
	}
	return got, settled, err
}

// canIncrement is false where numbers have a residue, or the table is another service's.
func (c *Counter) canIncrement() bool {
	return c.stride() == 1 && c.biz.View().Row.Stride <= 1 && !c.db.cfg.Table.Foreign()
}

// tryFromMemory increments without reading. Unless that has settled the matter, the row must be read.
func (c *Counter) tryFromMemory(ctx context.Context, req Request) (got Reservation, settled bool, err error) {
	req.fromMemory = true
	got, err = c.try(ctx, req)
	c.db.count(err)
	_, behind := errors.AsType[*Behind](err)
	outage := errors.Is(err, service.ErrStoreUnavailable) && !errors.Is(err, dao.ErrConflict)
	return got, err == nil || outage || behind, err
}
