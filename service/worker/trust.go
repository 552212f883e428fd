package worker

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/clock"
)

const clockAdvice = "correct the clock, or POST /admin/clock/accept if it is right"

// trustedTime is the time that this node may write. If there is none, the node goes offline.
func (k *Keeper) trustedTime(ctx context.Context, identity string) (int64, error) {
	reading := k.cfg.Clock.Read()
	var err error
	if reading.Tier == clock.Unaccepted {
		err = k.judgeClock(ctx, identity)
		reading = k.cfg.Clock.Read()
	}
	if err == nil && reading.Tier >= clock.Offline {
		err = refusal(reading)
	}
	if err != nil {
		// With no lease this node is no one's peer, so nodes that jumped together don't wait on each
		// other. A failure is retried by the next pass.
		_ = k.dropLease(ctx)
	}
	return reading.Highest, err
}

func (k *Keeper) judgeClock(ctx context.Context, identity string) error {
	roster, err := k.roster(ctx, identity)
	if err != nil && k.accepted {
		return &service.Failure{Kind: service.ErrClockOffline, Cause: err,
			Detail: "this node's clock jumped ahead, and the registry cannot be asked whether other nodes agree"}
	}
	if err != nil {
		return err
	}
	evidence := k.evidence(roster)
	if err := k.cfg.Clock.Judge(evidence); err != nil {
		return &service.Failure{Kind: service.ErrClockOffline, Cause: err,
			Detail: "this node's clock disagrees with the other nodes; " + clockAdvice}
	}
	if k.accepted {
		k.cfg.Log.Warn("the clock jumped ahead by over a minute, and no live node contradicts it", zap.Int("live_peers", len(evidence.Peers)))
	}
	k.accepted = true
	return nil
}

func (k *Keeper) evidence(roster dao.Roster) clock.Evidence {
	e := clock.Evidence{LeaseTTL: k.cfg.LeaseTTL}
	var writtenLast dao.Worker
	for _, w := range roster.Workers {
		if w.Node == "" { // an operator has disowned its times
			continue
		}
		if w.Live && w.Node != k.cfg.Node {
			e.Peers = append(e.Peers, clock.Peer{Node: w.Node, LastSeen: w.LastSeen})
		}
		if w.Revision > writtenLast.Revision {
			writtenLast = w
		}
	}
	if own, ok := lastClaimed(roster, k.cfg.Node); ok {
		e.LastSeen = own.LastSeen
	} else if len(e.Peers) == 0 {
		e.LastSeen = writtenLast.LastSeen
	}
	return e
}

// refusal is the error for a reading in a tier that stamps nothing.
func refusal(r clock.Reading) error {
	switch r.Tier {
	case clock.Unaccepted:
		return service.Fail(service.ErrClockOffline, "this node's clock has not been confirmed by another node; %s", clockAdvice)
	case clock.Offline:
		return service.Fail(service.ErrClockOffline, "this node's clock is %s behind an earlier reading; it returns once that has passed, or %s",
			r.Behind(), clockAdvice)
	default:
		return service.Fail(service.ErrClockBehind, "this node's clock is %s behind an earlier reading; try again or try another node", r.Behind())
	}
}

// AcceptClock takes an operator's word that the clock is right. The node forgets what it knew of
// time, and moves to another worker ID. That can cost order, but W1 still keeps IDs unique.
func (k *Keeper) AcceptClock(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, k.cfg.RequestTimeout)
	defer cancel()
	return k.pass(ctx, func(ctx context.Context) error {
		identity, err := k.cfg.Identity(ctx)
		if err != nil {
			return err
		}
		if _, err := k.roster(ctx, identity); err != nil {
			return err // before giving up a window that could not be replaced
		}
		if err := k.release(ctx); err != nil {
			return err
		}
		if err := k.disown(ctx, identity); err != nil {
			return err
		}
		k.cfg.Clock.Accept()
		k.accepted, k.attempt = true, nil
		k.mu.Lock()
		k.previous = 0
		k.mu.Unlock()
		k.cfg.Log.Warn("an operator accepted the clock")
		return k.claim(ctx, identity)
	})
}

// disown clears this node's name from its records, so that no later start trusts their last_seen.
func (k *Keeper) disown(ctx context.Context, identity string) error {
	roster, err := k.roster(ctx, identity)
	if err != nil {
		return err
	}
	if own, ok := lastClaimed(roster, k.cfg.Node); ok {
		k.shunned = own.ID
	}
	for _, w := range roster.Workers {
		if w.Node != k.cfg.Node {
			continue
		}
		err := k.write(ctx, &term{identity: identity, record: w}, func(w dao.Worker) dao.Worker {
			w.Node = ""
			return w
		})
		if err != nil && !errors.Is(err, errLost) {
			return err
		}
	}
	return nil
}

// ClockDifference is the least by which a live worker's clock must be ahead of a time, or with a minus
// behind it. Its last_seen may be a heartbeat old, so 0 means that they agree within that.
func ClockDifference(w dao.Worker, nowMS int64, heartbeat time.Duration) time.Duration {
	lead := time.Duration(w.LastSeen-nowMS) * time.Millisecond
	return max(lead, 0) + min(lead+heartbeat+recheck, 0)
}
