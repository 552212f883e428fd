package deployment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/heal"
	"github.com/idmint/idmint/service/witness"
)

// This file keeps rule V1: a deployment that runs without the witness gains it, with no stop and no command.
// Nodes write it from their start. Once all do, any that is paused is barred, and the witness gets every
// top. Only then does it vouch. Any node may do this, and several at once.

// Peers says what is known of the nodes that do not write the witness.
type Peers struct {
	// AnyUnwitnessed reports whether one has been heard of within Quiet.
	AnyUnwitnessed func(context.Context) (bool, error)
	Quiet          time.Duration // snowflake.lease_ttl
}

// keepWitness gains the witness, and does so again if a backup from before that is restored.
func (g *Guard) keepWitness(ctx context.Context) {
	watchingSince := time.Now()
	for service.Sleep(ctx, poll) == nil {
		if g.hasWitness() {
			watchingSince = time.Now()
			continue
		}
		others, err := g.mustWait(ctx)
		if err != nil { // they may not have been able to report either
			watchingSince = time.Now()
		}
		if err != nil || others || time.Since(watchingSince) < g.cfg.Peers.Quiet {
			continue
		}
		if err := g.gainWitness(ctx); err == nil {
			g.cfg.Log.Info("every node writes the witness, which now vouches for the counters")
		} else if ctx.Err() == nil && !errors.Is(err, dao.ErrConflict) {
			g.cfg.Log.Warn("the witness does not vouch for the counters yet", zap.Error(err))
			watchingSince = time.Now()
		}
	}
}

func (g *Guard) hasWitness() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.vouches && g.othersBarred
}

// mustWait also notices that another node has finished the work.
func (g *Guard) mustWait(ctx context.Context) (bool, error) {
	identity, err := g.Identity(ctx)
	if err := cmp.Or(err, g.Outage()); err != nil {
		return true, err
	}
	roster, err := service.Bounded(ctx, g.cfg.Registry.Roster)
	if err != nil {
		return true, err
	}
	if roster.Header.Fence() != identity {
		return true, dao.ErrRegistryChanged
	}
	g.mu.Lock()
	g.vouches = roster.Header.Witness
	g.mu.Unlock()
	if g.hasWitness() {
		return true, nil
	}
	return service.Bounded(ctx, g.cfg.Peers.AnyUnwitnessed)
}

func (g *Guard) gainWitness(ctx context.Context) error {
	fence, err := g.Fence(ctx)
	if err != nil {
		return err
	}
	identity, err := g.Identity(ctx)
	if err != nil {
		return err
	}
	recorded, err := g.RecordedStripes(ctx)
	if err != nil {
		return err
	}
	if recorded > len(g.cfg.Databases) {
		return fmt.Errorf("this node lacks stripe %d", len(g.cfg.Databases))
	}
	// Stripe 0 is last, since its settings say that this has been done.
	for k, db := range slices.Backward(g.cfg.Databases) {
		if err := barOthers(ctx, db, dao.StripeFence(fence, k)); err != nil {
			return fmt.Errorf("stripe %d: %w", k, err)
		}
	}
	records := heal.Records{Stripes: g.cfg.Sequences(), Witness: witness.New(g.cfg.Tops), Identity: identity, Now: g.EarlierNow(), Live: true}
	if err := records.FillWitness(ctx); err != nil {
		return err
	}
	return g.vouch(ctx, identity, dao.PlainFence(fence))
}

// barOthers replaces a database's fence by the one that only nodes with the witness use.
func barOthers(ctx context.Context, db Database, fence string) error {
	stored, err := service.Bounded(ctx, db.Settings)
	switch {
	case err != nil || stored.Fence == fence:
		return err
	case stored.Fence != dao.PlainFence(fence):
		return errors.New("its settings have changed since this node started")
	}
	stored.Fence, stored.Witness = fence, stored.Stripe == 0
	return service.Do(ctx, func(ctx context.Context) error { return db.SwapSettings(ctx, stored) })
}

func (g *Guard) vouch(ctx context.Context, identity, oldFence string) error {
	roster, err := service.Bounded(ctx, g.cfg.Registry.Roster)
	if err != nil {
		return err
	}
	if roster.Header.Fence() != identity {
		return dao.ErrRegistryChanged
	}
	roster.Header.ExactFor, err = exactFor(ctx, roster.Header, g.cfg.Databases[0], false)
	if err != nil {
		return err
	}
	roster.Header.Witness, roster.Header.GainedAt = true, oldFence
	if err := service.Do(ctx, func(ctx context.Context) error { return g.cfg.Registry.SwapHeader(ctx, roster.Header) }); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.vouches, g.othersBarred = true, true
	return nil
}
