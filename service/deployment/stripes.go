package deployment

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
)

func describeStride(stride int64) string {
	if stride == 0 {
		return "no striping (mysql.stripes and postgres.stripes are empty)"
	}
	return fmt.Sprintf("striping with stride %d", stride)
}

// StripeFence is what a reservation on a stripe must compare. It fails while this node may not reserve there.
func (g *Guard) StripeFence(ctx context.Context, k int) (string, error) {
	fence, err := g.Fence(ctx)
	if err != nil || k == 0 {
		return fence, err
	}
	return dao.StripeFence(fence, k), g.JoinedStripe(k)
}

// JoinedStripe fails unless this node has found its database for a stripe to be the recorded one.
func (g *Guard) JoinedStripe(k int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.stripeErrs[k]
}

// RecordedStripes is how many stripes the deployment has now, stripe 0 included. This node may have fewer.
func (g *Guard) RecordedStripes(ctx context.Context) (int, error) {
	stored, err := service.Bounded(ctx, g.cfg.Databases[0].Settings)
	return 1 + len(stored.Stripes), service.Unavailable("the database", err)
}

func (g *Guard) awaitStripe(ctx context.Context, k int) {
	for service.Sleep(ctx, poll) == nil {
		if g.joinStripe(ctx, k) == nil {
			return
		}
	}
}

func (g *Guard) joinStripe(ctx context.Context, k int) error {
	err := g.cfg.Databases[k].Prepare(ctx)
	if err == nil {
		err = service.Do(ctx, func(ctx context.Context) error { return joinStripe(ctx, g.cfg, k) })
	}
	if err != nil {
		err = fmt.Errorf("stripe %d: %w", k, err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stripeErrs[k] = service.Unavailable("a stripe", err)
	if !isFinal(err) && ctx.Err() == nil {
		g.cfg.Alarms.Set(alarm.StripeDown, "", err)
	}
	return err
}

// joinStripe succeeds if a database is the one recorded as stripe k. A new k is recorded first in the
// stripe, then in stripe 0, so adding one needs no adoption. Each write is followed by a fresh look.
func joinStripe(ctx context.Context, cfg Config, k int) error {
	stripe := cfg.Databases[k]
	for {
		main, err := joinDatabase(ctx, cfg)
		if err != nil {
			return err
		}
		own, err := stripe.Settings(ctx)
		if err != nil {
			return err
		}
		if err := compareStripe(main, own, k); err != nil || k <= len(main.Stripes) {
			return err
		}
		switch {
		case k > len(main.Stripes)+1:
			return fmt.Errorf("stripe %d must be added first", len(main.Stripes)+1)
		case own.Revision == 0:
			err = stripe.SwapSettings(ctx, dao.Settings{Fence: dao.StripeFence(main.Fence, k), Store: cfg.Random.Token(), Stripe: k, StripeOf: main.Store})
		default:
			main.Stripes = append(slices.Clone(main.Stripes), own.Store)
			err = cfg.Databases[0].SwapSettings(ctx, main)
		}
		if err != nil && !errors.Is(err, dao.ErrConflict) {
			return err
		}
	}
}

// misplaced refuses a database that has another place, which no adoption can change.
func misplaced(main, own dao.Settings, k int) error {
	switch {
	case own.Revision == 0:
		return nil
	case own.Moved != "" && own.Moved != main.Moved:
		return fmt.Errorf("%w: its deployment has moved to %s", ErrDisagrees, own.MovedTo)
	case own.Store == main.Store:
		return fmt.Errorf("%w: it is stripe 0, or a copy of it; each stripe needs a database of its own that is not replicated to the others", ErrDisagrees)
	case own.StripeOf != main.Store:
		return fmt.Errorf("%w: it belongs to another deployment", ErrDisagrees)
	case own.Stripe != k:
		return fmt.Errorf("%w: it is recorded as stripe %d; keep the order of the stripes", ErrDisagrees, own.Stripe)
	}
	return nil
}

func compareStripe(main, own dao.Settings, k int) error {
	switch err := misplaced(main, own, k); {
	case err != nil:
		return err
	case k <= len(main.Stripes) && own.Store != main.Stripes[k-1]:
		return fmt.Errorf("%w: it is empty, or not the database recorded as stripe %d, so it would issue that stripe's numbers again. "+
			"Correct the configuration, or, if that stripe is lost, stop all nodes and run `idmint recover --stores stripe%[2]d`", ErrDisagrees, k)
	case own.Revision != 0 && !sameTime(main, own, k):
		return fmt.Errorf("%w: it and stripe 0 are from different adoptions, so one of them has been restored. "+
			"Stop all nodes, and name that one to `idmint recover`", ErrDisagrees)
	}
	return nil
}

// sameTime reports whether stripe k has had the same adoptions as stripe 0. They gain the witness one after the other.
func sameTime(main, own dao.Settings, k int) bool {
	return dao.PlainFence(own.Fence) == dao.StripeFence(dao.PlainFence(main.Fence), k)
}
