package client

import (
	"context"
	"maps"
	"sync/atomic"
)

// span is a range that the client holds. Each addition to taken claims one index, and only an index
// below count is an ID. Counting indexes, not IDs, cannot overflow at the end of int64.
type span struct {
	first, stride, count int64
	mark                 int64 // whoever claims this index starts the next fetch; -1 for none
	fetch                int64 // which of its buffer's fetches brought it
	taken                atomic.Int64
}

// buffer holds the ranges of one biz: what is left of one fetch, and at most one more.
type buffer struct {
	biz     string
	current atomic.Pointer[span]
	pace    pace // belongs to the flight

	// Guarded by Client.mu.
	queue   []*span
	fetches int64
	landing *landing // nil unless a flight is under way
}

// landing is the next news from a flight: ranges in the queue, or an error.
type landing struct {
	done chan struct{}
	err  error
}

// Next issues the next number of a plain biz in segment mode. It waits, and looks at ctx, only if the
// client holds no number of that biz: on first use, when demand outruns the servers, or late in an outage.
// It then fails with [ErrUnavailable] if no server answers, and works again once one does.
//
// Numbers are unique among all callers of the deployment, but have gaps and are not in order across
// clients. Halting, lifting or deleting a biz does not reach the numbers that a client already holds.
func (c *Client) Next(ctx context.Context, biz string) (int64, error) {
	if b := (*c.snapshot.Load())[biz]; b != nil {
		s := b.current.Load()
		if i := s.taken.Add(1) - 1; i < s.count {
			if i == s.mark {
				c.mu.Lock()
				c.prefetch(b, s)
				c.mu.Unlock()
			}
			return s.first + i*s.stride, nil
		}
	}
	return c.await(ctx, biz)
}

func (c *Client) await(ctx context.Context, biz string) (int64, error) {
	if err := checkBiz(biz); err != nil {
		return 0, err
	}
	for {
		id, next, err := c.take(ctx, biz)
		if next == nil {
			return id, err
		}
		select {
		case <-next.done:
			if next.err != nil {
				return 0, next.err
			}
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// take returns an ID, a landing to wait for, or an error.
func (c *Client) take(ctx context.Context, biz string) (int64, *landing, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return 0, nil, ErrClosed
	}
	b := c.buffers[biz]
	if b != nil {
		if id, ok := c.takeHeld(b); ok {
			c.publish(b)
			return id, nil, nil
		}
	}
	if err := ctx.Err(); err != nil {
		return 0, nil, err
	}
	if b == nil {
		b = &buffer{biz: biz, pace: pace{size: firstSize, limit: maxSize}}
		b.current.Store(new(span))
		c.buffers[biz] = b
	}
	c.launch(b)
	return 0, b.landing, nil
}

// takeHeld takes a number, going on to the next range if need be. It needs c.mu.
func (c *Client) takeHeld(b *buffer) (int64, bool) {
	for {
		s := b.current.Load()
		if i := s.taken.Add(1) - 1; i < s.count {
			if i == s.mark {
				c.prefetch(b, s)
			}
			return s.first + i*s.stride, true
		}
		if len(b.queue) == 0 {
			return 0, false
		}
		b.current.Store(b.queue[0])
		b.queue[0], b.queue = nil, b.queue[1:]
	}
}

// publish renews a snapshot that lacks b, but only once the misses have paid for the copy. It needs c.mu.
func (c *Client) publish(b *buffer) {
	if (*c.snapshot.Load())[b.biz] == b {
		return
	}
	if c.misses++; c.misses >= len(c.buffers) {
		snapshot := maps.Clone(c.buffers)
		c.snapshot.Store(&snapshot)
		c.misses = 0
	}
}

// prefetch starts the fetch that follows the one of s, unless that has already landed. It needs c.mu.
func (c *Client) prefetch(b *buffer, s *span) {
	if s.fetch == b.fetches {
		c.launch(b)
	}
}
