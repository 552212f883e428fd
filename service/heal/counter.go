package heal

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/counter"
)

// errLiftLost keeps Redis from serving a range that the lift had outdated, until a sweep has repeated that.
var errLiftLost = service.Fail(service.ErrStoreUnavailable, "the database has lost a lift of this biz, which is being repeated; try again")

// Counter is a counter that is never Behind to its callers: it is healed, or it refuses.
type Counter struct {
	*counter.Counter
	healer    *Healer
	rewoundOn atomic.Int32 // unless 0, the stripe one below this was behind when it was last read
	forgotten atomic.Bool
}

// NewCounter makes the counter of a biz or a series, or with a period, of that period.
func (h *Healer) NewCounter(of *biz.Current, period string) *Counter {
	return &Counter{Counter: h.database.NewCounter(of, period), healer: h}
}

// Reserve takes a range.
func (c *Counter) Reserve(ctx context.Context, req counter.Request) (got counter.Reservation, err error) {
	_, err = c.healing(ctx, req, func(ctx context.Context, req counter.Request) error {
		got, err = c.Counter.Reserve(ctx, req)
		return err
	})
	if err == nil {
		c.healer.latest[req.Stripe].Store(c)
	}
	return got, err
}

// Check reads the counter, and says why the biz would not issue in a mode.
func (c *Counter) Check(ctx context.Context, mode string) error {
	behind, err := c.healing(ctx, counter.Request{Mode: mode}, c.Counter.Check)
	if err == nil && behind != nil && behind.LostLift {
		return errLiftLost
	}
	return err
}

// healing makes a call, and deals with a counter that is behind. It returns that rewind too.
func (c *Counter) healing(ctx context.Context, req counter.Request, call func(context.Context, counter.Request) error) (*counter.Behind, error) {
	for {
		err := call(ctx, req)
		behind, isBehind := errors.AsType[*counter.Behind](err)
		switch {
		case err == nil:
			c.noteSound(req.Stripe)
			return nil, nil
		case !isBehind:
			return nil, err
		case !behind.Written && !dao.NeedsPrimary(ctx): // a replica's answer is no evidence
			ctx = dao.FromPrimary(ctx)
			continue
		}
		err = c.remedy(ctx, behind)
		if err == nil && req.Mode != "" {
			req.AboveWitness = true
			err = call(ctx, req)
		}
		if _, still := errors.AsType[*counter.Behind](err); !still && !errors.Is(err, errReadAgain) {
			return behind, err
		}
		if err := service.Sleep(ctx, c.healer.cfg.Random.Backoff(0, poll)); err != nil {
			return nil, service.Unavailable("the database", err)
		}
	}
}

// Forget ends the alarm of a counter that the node no longer keeps. What rule S5 remembers of it goes with it.
func (c *Counter) Forget() {
	c.forgotten.Store(true)
	c.noteSound(int(c.rewoundOn.Load()) - 1)
}
