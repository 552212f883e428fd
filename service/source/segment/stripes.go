package segment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/counter"
)

const (
	// shunFor is how long a stripe that failed is tried last.
	shunFor = 5 * time.Second
	// failureLife is how long a failure counts if nothing tries again, though its stripe never seemed to be down.
	failureLife = time.Minute
)

// stripeHealth is what this node has seen of the stripes.
type stripeHealth struct {
	alarms *alarm.Board

	mu       sync.Mutex
	failures []error
	failedAt []time.Time
}

// order lists the stripes from one on, with those that have just failed last, the latest at the end.
func (s *stripeHealth) order(from int) (stripes []int, healthy int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var shunned []int
	for i := range s.failures {
		k := (from + i) % len(s.failures)
		if s.failures[k] != nil && time.Since(s.failedAt[k]) < shunFor {
			shunned = append(shunned, k)
		} else {
			stripes = append(stripes, k)
		}
	}
	slices.SortStableFunc(shunned, func(a, b int) int { return s.failedAt[a].Compare(s.failedAt[b]) })
	return append(stripes, shunned...), len(stripes)
}

func (s *stripeHealth) note(stripe int, failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if failure != nil {
		failure = fmt.Errorf("stripe %d: %w", stripe, failure)
	}
	s.failures[stripe], s.failedAt[stripe] = failure, time.Now()
	s.alarms.Set(alarm.StripeDown, "", cmp.Or(s.failures...))
}

// failedFor is how long ago the last reservation on a stripe failed, if it did.
func (s *stripeHealth) failedFor(stripe int) (time.Duration, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.failedAt[stripe]), s.failures[stripe] != nil
}

// probeStripes ends the alarm of a stripe that has returned, though nothing is reserved.
func (cfg *Config) probeStripes(ctx context.Context) {
	var probes sync.WaitGroup
	for k := range cfg.Stripes {
		if len(cfg.Stripes) > 1 {
			probes.Go(func() { cfg.probeStripe(ctx, k) })
		}
	}
	probes.Wait()
}

func (cfg *Config) probeStripe(ctx context.Context, k int) {
	for wasDown := false; service.Sleep(ctx, time.Second) == nil; {
		age, failed := cfg.health.failedFor(k)
		if !failed {
			wasDown = false
			continue
		}
		_, err := service.ReadBizs(ctx, cfg.Stripes[k], []string{"probe"})
		if err == nil && (wasDown || age >= failureLife) {
			cfg.health.note(k, nil)
		}
		wasDown = err != nil
	}
}

// reserve takes the stripes in turn, which keeps their counters close, and passes over one that fails
// or has no numbers left. Once all have failed, each gets the whole of ctx, in case all are slow.
func (b *buffer) reserve(ctx context.Context, req counter.Request) (counter.Reservation, error) {
	if !b.counter.Striped() {
		return b.counter.Reserve(ctx, req)
	}
	turn := b.turn
	if row := b.counter.Biz().View().Row; biz.Refusal(row) != nil || row.Mode != dao.ModeSegment || row.MaxAgeMS > 0 {
		turn = 0 // only stripe 0 can say that a refusal is over, or put the ranges of all nodes in order
	}
	stripes, healthy := b.cfg.health.order(turn)
	var none counter.Reservation // with the room of the stripe that has most
	var outage, exhausted error
	for _, req.Stripe = range stripes {
		if ctx.Err() != nil {
			return none, cmp.Or(outage, service.Unavailable("the database", ctx.Err()))
		}
		bounded, cancel := ctx, func() {}
		if healthy > 0 {
			bounded, cancel = context.WithTimeout(ctx, min(b.cfg.RequestTimeout, service.StoreTimeout)/4)
		}
		got, err := b.counter.Reserve(bounded, req)
		cancel()
		none.Room = max(none.Room, got.Room)
		if errors.Is(err, service.ErrStoreUnavailable) {
			if !errors.Is(err, dao.ErrLocked) {
				b.cfg.health.note(req.Stripe, err)
			}
			outage = err
			continue
		}
		b.cfg.health.note(req.Stripe, nil)
		b.turn = req.Stripe + 1
		if !errors.Is(err, service.ErrExhausted) {
			return got, err
		}
		exhausted = err
	}
	return none, cmp.Or(outage, exhausted)
}
