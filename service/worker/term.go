package worker

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// term is one claim of one worker ID.
//
//  1. Every write is a compare-and-set on the record as last seen, and on the registry (W2).
//  2. Only release lowers reserved_until, after issuing has stopped, and never below the floor or
//     the last stamp (W3, W4). So the next term's floor covers all that any earlier term stamped.
//  3. The generator learns of a higher reserved_until only once the registry has shown it (W3).
type term struct {
	identity string
	record   dao.Worker // as last acknowledged or read back
	floor    int64      // reserved_until before the claim
	lost     bool       // the record has another owner. The window reserved so far is still ours
}

var errLost = errors.New("the worker ID has another owner")

// write changes the term's record. After a conflict it reads back: an earlier write of ours may have
// been applied without a reply. The record is ours only if its owner is.
func (k *Keeper) write(ctx context.Context, t *term, edit func(dao.Worker) dao.Worker) error {
	for {
		next := edit(t.record)
		revision, err := k.cfg.Registry.SwapWorker(ctx, t.identity, t.record, next)
		if err == nil {
			t.record, t.record.Revision = next, revision
			return nil
		}
		if !errors.Is(err, dao.ErrConflict) {
			return err
		}
		stored, err := k.cfg.Registry.Worker(ctx, t.record.ID)
		if err != nil {
			return err
		}
		if stored.Owner != t.record.Owner {
			t.lost = true
			return errLost
		}
		t.record = stored
	}
}

// reach is the end of the window to reserve now. It is a horizon away, unless this node's clock is ahead
// of the database's and the database cannot be told so.
func (k *Keeper) reach(ctx context.Context, worker, now int64) (int64, error) {
	until, err := k.cfg.Vouch(ctx, worker, now+k.window().Milliseconds())
	if until <= now {
		return 0, err
	}
	return until, nil
}

func (k *Keeper) renew(ctx context.Context, now int64) error {
	until, err := k.reach(ctx, k.term.record.ID, now)
	if err != nil {
		return err
	}
	err = k.write(ctx, k.term, func(w dao.Worker) dao.Worker {
		w.LastSeen, w.ReservedUntil = now, max(w.ReservedUntil, until)
		return w
	})
	if err == nil {
		k.extend(k.term.record.ReservedUntil)
	}
	return err
}

// claim takes a worker ID, and begins a term on it.
func (k *Keeper) claim(ctx context.Context, identity string) error {
	for conflicts := 0; ; conflicts++ {
		began := time.Now()
		roster, err := k.roster(ctx, identity)
		if err != nil {
			return err
		}
		if k.cfg.MayBeEmptied && len(roster.Workers) == 0 && k.mayClaim.IsZero() {
			k.mayClaim = time.Now().Add(noticeWithin)
		}
		if time.Now().Before(k.mayClaim) {
			return errFirstClaim
		}
		t, err := k.readBackAttempt(ctx, roster)
		if t == nil {
			t, err = k.tryClaim(ctx, roster, conflicts)
		}
		if errors.Is(err, dao.ErrConflict) {
			continue
		}
		if err != nil {
			return err
		}
		k.term, k.attempt, k.beatAt = t, nil, time.Time{}
		k.beginTerm(t)
		k.cfg.Log.Info("claimed a worker ID", zap.Int64("worker", t.record.ID), zap.String("node", k.cfg.Node))
		return k.holdLease(ctx, began)
	}
}

func (k *Keeper) tryClaim(ctx context.Context, roster dao.Roster, conflicts int) (*term, error) {
	now := k.cfg.Clock.Read().Highest
	old, err := k.choose(roster, now, conflicts)
	if err != nil {
		return nil, err
	}
	k.scarce = k.isScarce(roster, now)
	until, err := k.reach(ctx, old.ID, now)
	if err != nil {
		return nil, err
	}
	t := &term{identity: roster.Header.Identity, floor: max(old.ReservedUntil, roster.Header.Floor)}
	t.record = dao.Worker{
		ID: old.ID, Owner: k.cfg.Random.Token(), Node: k.cfg.Node, ClaimOrder: nextClaimOrder(roster),
		LastSeen: now, ReservedUntil: max(t.floor, until),
	}
	t.record.Revision, err = k.cfg.Registry.SwapWorker(ctx, t.identity, old, t.record)
	if err != nil {
		k.attempt = t
	}
	return t, err
}

// readBackAttempt returns the claim whose reply was lost, if the roster shows that it won.
func (k *Keeper) readBackAttempt(ctx context.Context, roster dao.Roster) (_ *term, err error) {
	for _, w := range roster.Workers {
		if t := k.attempt; t != nil && w.ID == t.record.ID && w.Owner == t.record.Owner {
			t.record = w
			if k.cfg.ChecksWrites {
				t.record.Revision, err = k.cfg.Registry.SwapWorker(ctx, t.identity, w, w)
			}
			return t, err
		}
	}
	return nil, nil
}

// release stops issuing, then hands back the unused part of the window, then drops the lease.
func (k *Keeper) release(ctx context.Context) error {
	lastStamp := k.endTerm()
	t := k.term
	if t == nil {
		return nil
	}
	defer func() { k.term = nil }()
	highest := k.cfg.Clock.Read().Highest
	err := k.write(ctx, t, func(w dao.Worker) dao.Worker {
		w.LastSeen, w.ReservedUntil = highest, max(t.floor, lastStamp)
		return w
	})
	if err != nil && !t.lost {
		return err
	}
	return k.dropLease(ctx)
}

// roster reads the registry, unless it has changed under this node.
func (k *Keeper) roster(ctx context.Context, identity string) (dao.Roster, error) {
	roster, err := k.cfg.Registry.Roster(ctx)
	if err == nil && roster.Header.Fence() != identity {
		err = dao.ErrRegistryChanged
	}
	return roster, err
}

// Workers lists the registry's records.
func (k *Keeper) Workers(ctx context.Context) ([]dao.Worker, error) {
	ctx, cancel := context.WithTimeout(ctx, k.cfg.RequestTimeout)
	defer cancel()
	roster, err := k.cfg.Registry.Roster(ctx)
	return roster.Workers, service.Unavailable("the registry", err)
}
