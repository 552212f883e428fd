package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

const (
	firstSize     = 100
	maxSize       = 1_000_000
	maxRangeBytes = 128 // at worst, each number is a range of its own
)

// pace is how many numbers to ask for.
type pace struct {
	size    int
	limit   int       // the biz's max_count, once a server has named it
	fetched time.Time // of the last success
	due     bool      // the size has not been adapted since then
}

// adapt moves the size toward one that lasts between one cover and two.
func (p *pace) adapt(cover time.Duration) {
	if !p.due {
		return
	}
	p.due = false
	if lasted := time.Since(p.fetched); lasted < cover {
		p.size = min(2*p.size, p.limit)
	} else if lasted/2 > cover {
		p.ease()
	}
}

// ease halves the size, though not below the first.
func (p *pace) ease() { p.size = max(p.size/2, min(p.size, firstSize)) }

// shrink reports whether a smaller request may succeed where this one was refused, and prepares it.
func (p *pace) shrink(refusal *Error) bool {
	switch {
	case refusal.maxCount > 0 && refusal.maxCount < p.size:
		p.size, p.limit = refusal.maxCount, refusal.maxCount
	case errors.Is(refusal, ErrExhausted) && p.size > 1:
		p.size /= 2
	default:
		return false
	}
	return true
}

// launch starts a flight, unless one is under way. It needs c.mu.
func (c *Client) launch(b *buffer) {
	if b.landing == nil && c.life.Err() == nil {
		b.landing = &landing{done: make(chan struct{})}
		c.flights.Go(func() { c.fly(b) })
	}
}

// fly fetches ranges. It goes on through an outage, so that they are there before callers need them.
func (c *Client) fly(b *buffer) {
	b.pace.adapt(c.cover)
	for failures := 1; ; failures++ {
		spans, err := c.fetch(b)
		if c.life.Err() != nil {
			break
		}
		// A biz that has never worked may not exist, so it is not worth an endless flight.
		again := errors.Is(err, ErrUnavailable) && (failures < patience || !b.pace.fetched.IsZero())
		if !again || failures >= patience {
			c.land(b, spans, err, again)
		}
		if !again {
			return
		}
		// A node that has lost its database may still hold enough for a smaller request.
		if problem, ok := errors.AsType[*Error](err); ok && problem.Code == "store_unavailable" {
			b.pace.ease()
		}
		if backOff(c.life, failures) != nil {
			break
		}
	}
	c.land(b, nil, ErrClosed, false)
}

// land tells the callers that wait. With again, the flight goes on.
func (c *Client) land(b *buffer, spans []*span, err error, again bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	b.landing.err = err
	close(b.landing.done)
	b.landing = nil
	switch {
	case again:
		b.landing = &landing{done: make(chan struct{})}
	case err == nil:
		b.fetches++
		for _, s := range spans {
			s.fetch = b.fetches
		}
		b.queue = append(b.queue, spans...)
	case b.fetches == 0:
		delete(c.buffers, b.biz) // or wrong codes would fill the memory
	}
}

// fetch makes a round, and further ones for as long as asking for fewer may help.
func (c *Client) fetch(b *buffer) ([]*span, error) {
	for {
		var spans []*span
		count := int64(b.pace.size)
		r := c.bizRequest("range", b.biz, b.pace.size)
		r.limit = count * maxRangeBytes
		r.parse = func(body []byte) (store string, err error) {
			spans, store, err = parseRanges(body, count)
			return store, err
		}
		err := c.pool.round(c.life, r)
		if err == nil {
			b.pace.fetched, b.pace.due = time.Now(), true
			return spans, nil
		}
		if problem, ok := errors.AsType[*Error](err); !ok || !problem.refusal() || !b.pace.shrink(problem) {
			return nil, err
		}
	}
}

// parseRanges reads exactly count numbers, and marks the one that is a tenth of the way in.
func parseRanges(body []byte, count int64) (spans []*span, store string, err error) {
	var answer struct {
		Ranges []struct {
			First  int64 `json:"first,string"`
			Last   int64 `json:"last,string"`
			Stride int64 `json:"stride"`
		} `json:"ranges"`
		Store string `json:"store"`
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return nil, "", err
	}
	total := int64(0)
	for _, r := range answer.Ranges {
		if r.First < 1 || r.Last < r.First || r.Stride < 1 || (r.Last-r.First)%r.Stride != 0 {
			return nil, "", fmt.Errorf("a range from %d to %d by %d", r.First, r.Last, r.Stride)
		}
		s := &span{first: r.First, stride: r.Stride, count: (r.Last-r.First)/r.Stride + 1, mark: -1}
		if s.count > count-total {
			return nil, "", fmt.Errorf("more than %d numbers", count)
		}
		if mark := count/10 - total; mark >= 0 && mark < s.count {
			s.mark = mark
		}
		spans, total = append(spans, s), total+s.count
	}
	if total != count {
		return nil, "", fmt.Errorf("%d numbers instead of %d", total, count)
	}
	return spans, answer.Store, nil
}
