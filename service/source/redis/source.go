// Package redis is redis mode: all nodes draw from one range in Redis. The range was reserved in SQL
// first, so nothing that Redis forgets can repeat.
//
//  1. Redis draws only from a range that was installed in its present life, so it never counts from
//     a state that it has been in before.
//  2. A range is reserved after a nonce was planted, and its install consumes the nonce. So it is
//     installed at most once, however often the call is repeated, and lies above the range before it.
package redis

import (
	"context"
	"errors"
	"strconv"
	"sync"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/counter"
	"github.com/idmint/idmint/service/pace"
	"github.com/idmint/idmint/service/source"
)

// maxSize keeps offsets far below 2^53, above which Lua rounds.
const maxSize = 1 << 40

// shared draws one biz's numbers.
type shared struct {
	*source.Queue
	cfg     *Config
	counter *source.Counter
	checked int32 // one more than the Epoch that the stores were last asked about; only take uses it

	mu       sync.Mutex
	own, all pace.Meter    // what this node has drawn, and what all have
	left     int64         // in Redis, after this node's last draw
	nonce    string        // for the refill ahead of need that waits in the pool, if any
	refilled chan struct{} // closed when the one that has begun has ended; nil if there was none
	queued   bool
}

func newShared(cfg *Config, c *source.Counter) *shared {
	s := &shared{cfg: cfg, counter: c}
	s.Queue = source.NewQueue(source.Dividing(s.take), c, cfg.Tasks, cfg.Random)
	return s
}

func (s *shared) key() string { return s.cfg.Deployment() + ":" + s.counter.Biz().Code() }

func generation(row dao.Biz) string { return strconv.FormatInt(row.DropGeneration, 10) }

// take gets exactly n numbers. Calls must not overlap.
func (s *shared) take(ctx context.Context, n int64) (dao.Range, error) {
	for {
		view := s.counter.Biz().View()
		row := view.Limit("")
		// After a restore the row may have an earlier generation again, whose range Redis still holds (rule V3).
		if biz.Refusal(row) != nil || row.Mode != dao.ModeRedis || s.checked != view.Epoch+1 {
			if err := s.counter.Check(ctx, dao.ModeRedis); err != nil {
				return dao.Range{}, err
			}
			s.checked = view.Epoch + 1
			continue
		}
		drawn, err := s.cfg.Store.Draw(ctx, s.key(), generation(row), n, s.cfg.Random.Token())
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
			s.drew(n, drawn)
			return drawn.Range, nil
		}
	}
}

// drew measures, and queues a refill ahead of need if this was the draw that Redis chose for that.
func (s *shared) drew(n int64, drawn dao.Drawn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	byAll := max(s.left-drawn.Left, n) // since this node's last draw, unless a refill came between
	s.left = drawn.Left
	if s.own.Count(n) {
		s.own.Review(s.cfg.Pool.Now(), s.cfg.Cover, n)
	}
	if s.all.Count(byAll) {
		s.all.Review(s.cfg.Pool.Now(), s.cfg.Cover, byAll)
	}
	if drawn.Nonce == "" {
		return
	}
	if !s.queued {
		s.cfg.Pool.Add(0, s.refillAhead)
	}
	s.nonce, s.queued = drawn.Nonce, true
}

// Stock implements source.Source.
func (s *shared) Stock() source.Stock {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.cfg.Pool.Now()
	own, all := s.own.Review(now, s.cfg.Cover, 0).Size(0), s.all.Review(now, s.cfg.Cover, 0).Size(0)
	if all <= own {
		return source.Stock{Share: s.left}
	}
	return source.Stock{Share: int64(float64(s.left) * float64(max(own, 1)) / float64(all))}
}

// refillAhead is the pool's job. If it fails, the draw that finds the range empty tries again.
func (s *shared) refillAhead() error {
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
func (s *shared) refillNow(ctx context.Context, nonce string, n int64) error {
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
func (s *shared) refill(ctx context.Context, nonce string, wanted int64) error {
	s.mu.Lock()
	want := pace.Want{Demand: s.own.Review(s.cfg.Pool.Now(), s.cfg.Cover, 0), Most: maxSize}
	s.mu.Unlock()
	if wanted > 0 {
		want.Waiting = []pace.Wait{{N: wanted}}
	}
	got, err := s.counter.Reserve(ctx, counter.Request{Mode: dao.ModeRedis, Ahead: wanted == 0, Want: want})
	if err != nil {
		return err
	}
	if err := s.cfg.Store.Install(ctx, s.key(), generation(got.View.Row), nonce, got.Range); !errors.Is(err, dao.ErrConflict) {
		return service.Unavailable("Redis", err)
	}
	return nil
}
