package client

import (
	"context"
	"math"
	"sync/atomic"
	"time"
)

const (
	keptSeries = 10_000      // beyond so many, the series that was used longest ago loses its ranges
	promptly   = time.Second // how long a caller waits for a newer range, if an aged one could serve it
)

// Next issues the next number of a plain biz in segment mode. It waits, and looks at ctx, only if the
// client holds no number of that biz: on first use, when demand outruns the servers, or late in an outage.
// It then fails with [ErrUnavailable] if no server answers, and works again once one does.
//
// Numbers are unique among all callers of the deployment, but have gaps, and are in order across clients only
// as far as the biz's max_age says. A halt, a lift or the like reaches the numbers in memory within ten seconds.
func (c *Client) Next(ctx context.Context, biz string) (int64, error) {
	if b := (*c.snapshot.Load())[biz]; b != nil {
		if id, ok := b.current.Load().take(c); ok {
			return id, nil
		}
	}
	id, _, err := c.await(ctx, key{biz: biz})
	return id, err
}

// NextSnowflake issues a snowflake ID from a small batch that was asked for at most SnowflakeAge ago.
func (c *Client) NextSnowflake(ctx context.Context) (int64, error) { return c.snowflakes.Next(ctx) }

// Sequence is one biz or series. Keeping it saves a look-up for each ID. It is safe for concurrent use, and
// shares its ranges with all others for the same biz or series.
type Sequence struct {
	client  *Client
	key     key
	current atomic.Pointer[portion] // its buffer's, or one that is used up
}

// Biz names a biz. It contacts no server, so a wrong code fails only when it is used.
func (c *Client) Biz(biz string) *Sequence { return c.sequence(key{biz: biz}) }

// Series names one series of a biz, such as a day's or a shop's.
func (c *Client) Series(biz, name string) *Sequence { return c.sequence(key{ofSeries, biz, name}) }

func (c *Client) sequence(k key) *Sequence {
	s := &Sequence{client: c, key: k}
	s.current.Store(new(portion))
	return s
}

// Next is [Client.Next] for this biz or series.
func (s *Sequence) Next(ctx context.Context) (int64, error) {
	if id, ok := s.current.Load().take(s.client); ok {
		return id, nil
	}
	id, from, err := s.client.await(ctx, s.key)
	if err == nil {
		s.current.Store(from)
	}
	return id, err
}

// await takes a number under the lock, and waits for a flight if there is none.
func (c *Client) await(ctx context.Context, k key) (int64, *portion, error) {
	if err := k.check(); err != nil {
		return 0, nil, err
	}
	var impatient <-chan time.Time
	for since, late := c.now(), false; ; {
		got, err := c.take(ctx, k, since, late)
		if got.landing == nil {
			return got.id, got.from, err
		}
		if got.hasAged && impatient == nil {
			impatient = time.After(promptly)
		}
		select {
		case <-got.landing.done:
			if got.landing.err != nil && !got.hasAged {
				return 0, nil, got.landing.err
			}
		case <-impatient:
			late = true
		case <-ctx.Done():
			return 0, nil, ctx.Err()
		}
	}
}

// taken is an ID, or else a landing to wait for.
type taken struct {
	id      int64
	from    *portion
	landing *landing
	hasAged bool // there are numbers to fall back on
}

// take serves a caller that came at some time. One that is late has waited long enough for a newer range.
func (c *Client) take(ctx context.Context, k key, since time.Duration, late bool) (taken, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return taken{}, ErrClosed
	}
	b := c.buffers[k]
	if b != nil {
		b.late = b.late || (late && (b.landing != nil || b.checking != nil))
		if late && b.checking != nil { // no node answers, so later callers need not wait either
			b.checked = c.now()
		}
		if checking := c.checkIfDue(b); checking != nil {
			return taken{landing: checking, hasAged: true}, nil
		}
		if id, from := c.takeHeld(b, since); from != nil {
			c.noteUse(b)
			return taken{id: id, from: from}, nil
		}
		if b.left == 0 && b.quietUntil-c.now() > c.pool.timeout {
			return taken{}, b.limited
		}
	}
	if err := ctx.Err(); err != nil {
		return taken{}, err
	}
	if b == nil {
		b = c.newBuffer(k)
	}
	c.launch(b)
	return taken{landing: b.landing, hasAged: b.left > 0}, nil
}

// takeHeld takes a number, from a new portion if need be. It needs c.mu.
func (c *Client) takeHeld(b *buffer, since time.Duration) (int64, *portion) {
	if id, ok := b.current.Load().take(c); ok {
		return id, b.current.Load()
	}
	now := c.now()
	b.pace.count(b.endPortion(), now, c.cover)
	if !b.dropAged(since) {
		return 0, nil
	}
	if b.needsRefill(now) {
		c.launch(b)
	}
	p := b.beginPortion(now)
	c.watch(b)
	return p.first, p
}

// newBuffer needs c.mu.
func (c *Client) newBuffer(k key) *buffer {
	b := &buffer{key: k, maxCount: math.MaxInt64, pace: newPace(c.now())}
	b.current.Store(new(portion))
	c.buffers[k] = b
	if k.kind == ofSeries {
		b.place = c.series.PushBack(b)
	}
	if c.series.Len() > keptSeries {
		oldest, _ := c.series.Front().Value.(*buffer)
		c.forget(oldest)
	}
	return b
}

// forget drops a buffer and its numbers. It needs c.mu.
func (c *Client) forget(b *buffer) {
	b.endPortion()
	if c.buffers[b.key] == b {
		delete(c.buffers, b.key)
	}
	if b.place != nil {
		c.series.Remove(b.place)
	}
	b.forgotten = true
}

// noteUse renews a snapshot that lacks a biz, but only once the misses have paid for the copy. It needs c.mu.
func (c *Client) noteUse(b *buffer) {
	if b.place != nil {
		c.series.MoveToBack(b.place)
	}
	if b.key.kind != ofBiz || (*c.snapshot.Load())[b.key.biz] == b {
		return
	}
	c.misses++
	if c.misses < len(c.buffers) {
		return
	}
	snapshot := map[string]*buffer{}
	for k, b := range c.buffers {
		if k.kind == ofBiz {
			snapshot[k.biz] = b
		}
	}
	c.snapshot.Store(&snapshot)
	c.misses = 0
}
