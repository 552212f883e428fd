package heal

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/counter"
)

// watch checks this node's latest reservation on a stripe each second. A restore that loses any of its reservations
// there loses that one, unless it came afterwards.
func (h *Healer) watch(ctx context.Context, stripe int) {
	period := poll + time.Duration(stripe+1)*time.Microsecond // out of step with the other loops
	for wasDown := false; service.Sleep(ctx, period) == nil; {
		if stripe == 0 && h.cfg.Gate.Outage() != nil {
			wasDown = true
			continue // the guard's probe is the one that tries (rule B3)
		}
		if wasDown { // it may have failed over
			wasDown = false
			h.Wake()
		}
		if latest := h.latest[stripe].Load(); latest != nil {
			_ = latest.lookForRewind(ctx, stripe) // the next reservation reports a failure
		}
		if stripe == 0 {
			h.suspects.add(h.rewinds.thatHeal()...)
		}
	}
}

// watchLife asks for a sweep after each restart, failover or restore of a stripe. A brief failover may lose only idle
// counters, or those of a node that has died, and then nothing else would show it.
func (h *Healer) watchLife(ctx context.Context, stripe int) {
	period := poll + time.Duration(stripe+1)*time.Millisecond // out of step with the other loops
	var last *dao.Life
	for ctx.Err() == nil {
		if stripe > 0 || h.cfg.Gate.Outage() == nil { // the guard's probe is the one that tries (rule B3)
			seen, err := service.Bounded(ctx, h.cfg.Lives[stripe].Roll)
			if err == nil && last != nil && !seen.Life.Is(*last) {
				h.Wake()
			}
			if err == nil {
				last = &seen.Life
			}
		}
		_ = service.Sleep(ctx, period)
	}
}

// Saw takes a row that has been read for another purpose, and this node's counters of it. Those that may be behind
// are looked at, and so are those that were, since a lift of the row ends that.
func (h *Healer) Saw(row dao.Counter, counters ...*Counter) {
	for _, c := range counters {
		if c.rewoundOn.Load() != 0 || c.MayBeBehind(row) {
			h.suspects.add(c)
		}
	}
	h.suspects.add(h.rewinds.of(row.Code)...)
}

// lookForRewind fails only if the stripe is unavailable.
func (c *Counter) lookForRewind(ctx context.Context, stripe int) error {
	ctx, cancel := context.WithTimeout(ctx, service.StoreTimeout)
	defer cancel()
	_, err := c.healing(ctx, counter.Request{Stripe: stripe}, c.Counter.Check)
	if errors.Is(err, service.ErrStoreUnavailable) {
		return err
	}
	return nil
}

// suspects are the counters that may be behind. Looking at one takes a read, and a restore can rewind them all.
// So that is done apart from the poll for admin changes, which must go on obeying other nodes' halts.
type suspects struct {
	wake chan struct{}
	mu   sync.Mutex
	set  map[*Counter]struct{} // bounded by the counters
}

func (s *suspects) add(counters ...*Counter) {
	if len(counters) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.set == nil {
		s.set = map[*Counter]struct{}{}
	}
	for _, c := range counters {
		s.set[c] = struct{}{}
	}
	service.Nudge(s.wake)
}

// take empties the set, in an order that does not depend on chance.
func (s *suspects) take() []*Counter {
	s.mu.Lock()
	set := s.set
	s.set = nil
	s.mu.Unlock()
	return slices.SortedFunc(maps.Keys(set), byKey)
}

// checkSuspects looks at each: where it was behind, or else on stripe 0. If that fails, it tries the rest after a pause.
func (h *Healer) checkSuspects(ctx context.Context) {
	for {
		select {
		case <-h.suspects.wake:
		case <-ctx.Done():
			return
		}
		counters := slices.DeleteFunc(h.suspects.take(), func(c *Counter) bool { return c.forgotten.Load() })
		for i, c := range counters {
			stripe := max(int(c.rewoundOn.Load())-1, 0)
			if c.lookForRewind(ctx, stripe) != nil && stripe == 0 {
				h.suspects.add(counters[i:]...)
				_ = service.Sleep(ctx, poll) // once ctx has ended, so does the loop
				break
			}
		}
	}
}
