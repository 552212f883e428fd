// Package redismode is redis mode: all nodes draw from one range in Redis. The range was reserved in SQL
// first, so nothing that Redis forgets can repeat.
//
//  1. Redis draws only from a range that was installed in its present life, so it never counts from
//     a state that it has been in before.
//  2. A range is reserved after a nonce was planted, and its install consumes the nonce. So it is
//     installed at most once, however often the call is repeated, and lies above the range before it.
package redismode

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/pace"
	"github.com/idmint/idmint/service/refill"
	"github.com/idmint/idmint/service/reserve"
)

// maxSize keeps offsets far below 2^53, above which Lua rounds.
const maxSize = 1 << 40

// Config is what all shared ranges of a node have in common.
type Config struct {
	Store dao.Shared
	// Deployment is the database's identity, which keeps apart deployments that share a Redis.
	Deployment func() string
	Cover      time.Duration
	Pool       *refill.Pool
	Tasks      *service.Tasks
	Random     service.Random
}

// Source draws one biz's numbers.
type Source struct {
	cfg     *Config
	counter *reserve.Counter
	key     string
	checked *int64 // the DropGeneration that the stores were last asked about; only Take uses it

	mu       sync.Mutex
	meter    pace.Meter
	nonce    string        // for the refill ahead of need that waits in the pool, if any
	refilled chan struct{} // closed when the one that has begun has ended; nil if there was none
	queued   bool
}

// New makes a source.
func New(cfg *Config, counter *reserve.Counter) *Source {
	return &Source{cfg: cfg, counter: counter, key: cfg.Deployment() + ":" + counter.Code()}
}

func generation(row dao.Biz) string { return strconv.FormatInt(row.DropGeneration, 10) }

// Take gets exactly n numbers. Calls must not overlap.
func (s *Source) Take(ctx context.Context, n int64) (dao.Range, error) {
	for {
		row := s.counter.Row()
		// After a restore the row may have an earlier generation again, whose range Redis still holds (rule V3).
		if biz.Refusal(row) != nil || row.Mode != dao.ModeRedis || s.checked == nil || *s.checked != row.DropGeneration {
			if err := s.counter.Check(ctx, dao.ModeRedis); err != nil {
				return dao.Range{}, err
			}
			s.checked = new(row.DropGeneration)
			continue
		}
		drawn, err := s.cfg.Store.Draw(ctx, s.key, generation(row), n, s.cfg.Random.Token())
		switch {
		case errors.Is(err, dao.ErrFormat):
			return dao.Range{}, &service.Failure{Kind: service.ErrUnsupported, Detail: "this biz's key in Redis needs a newer node; try another", Cause: err}
		case err != nil:
			return dao.Range{}, service.Unavailable("Redis", err)
		case drawn.Range.Stride == 0:
			if err := s.refillNow(ctx, drawn.Nonce, n); err != nil {
				return dao.Range{}, err
			}
		case drawn.Range.Last > row.Ceiling: // it was lowered after the range was reserved
			return dao.Range{}, biz.Exhausted(row)
		default:
			s.drew(n, drawn.Nonce)
			return drawn.Range, nil
		}
	}
}

// drew queues a refill ahead of need, if this was the draw that Redis chose for that.
func (s *Source) drew(n int64, nonce string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.meter.Count(n) {
		s.meter.Review(s.cfg.Pool.Now(), s.cfg.Cover, n)
	}
	if nonce == "" {
		return
	}
	if !s.queued {
		s.cfg.Pool.Add(0, s.refillAhead)
	}
	s.nonce, s.queued = nonce, true
}

// refillAhead is the pool's job. If it fails, the draw that finds the range empty tries again.
func (s *Source) refillAhead() error {
	done := make(chan struct{})
	defer close(done)
	s.mu.Lock()
	nonce := s.nonce
	s.nonce, s.queued, s.refilled = "", false, done
	s.mu.Unlock()
	if nonce == "" {
		return nil
	}
	return service.Do(s.cfg.Tasks.Abort, func(ctx context.Context) error { return s.refill(ctx, nonce, 0) })
}

// refillNow waits for this node's refill ahead of need if that has begun, since a rival would waste a range.
func (s *Source) refillNow(ctx context.Context, nonce string, n int64) error {
	s.mu.Lock()
	ahead := s.refilled
	s.nonce, s.refilled = "", nil
	s.mu.Unlock()
	if ahead != nil {
		return service.Unavailable("the database", service.Await(ctx, ahead))
	}
	return s.refill(ctx, nonce, n)
}

// refill reserves and installs a range, for a draw of so many or for none. If another node installs
// first, this range is a gap.
func (s *Source) refill(ctx context.Context, nonce string, wanted int64) error {
	got, err := s.counter.Reserve(ctx, 0, reserve.Want{Mode: dao.ModeRedis, Ahead: wanted == 0, Size: func(row dao.Biz, room int64) reserve.Order {
		if wanted > room { // rule B6
			return reserve.Order{}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		demand := s.meter.Review(s.cfg.Pool.Now(), s.cfg.Cover, 0)
		return reserve.Order{Count: max(min(pace.LimitsOf(row).Fit(demand.Size(0), room), maxSize), wanted)}
	}})
	if err != nil {
		return err
	}
	if err := s.cfg.Store.Install(ctx, s.key, generation(got.Row), nonce, got.Range); !errors.Is(err, dao.ErrConflict) {
		return service.Unavailable("Redis", err)
	}
	return nil
}
