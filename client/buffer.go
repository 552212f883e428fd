package client

import (
	"container/list"
	"sync/atomic"
	"time"
)

// maxSpans bounds the ranges of one buffer, but for those of one answer.
const maxSpans = 100_000

// span is a range that the client holds. Counting indexes, not IDs, cannot overflow at the end of int64.
type span struct {
	first, stride, count int64
	ages                 bool
	renew, expires       time.Duration // if it ages: when to ask for a newer one, and when it is too old
}

// portion is the front of a buffer's first span, which callers share with no lock. Each addition to taken
// claims one index, and only an index below count is an ID. The buffer looks at its rate between portions.
type portion struct {
	first, stride, count int64
	until                time.Duration // unless 0, callers go to the buffer after this
	_                    [4]int64      // so that the fields above stay in each core's cache
	taken                atomic.Int64
	_                    [7]int64
}

func (p *portion) take(c *Client) (int64, bool) {
	if p.until != 0 && c.now() >= p.until {
		return 0, false
	}
	i := p.taken.Add(1) - 1
	return p.first + i*p.stride, i < p.count
}

// buffer holds the ranges of one biz or series, or a few snowflake IDs.
type buffer struct {
	key      key
	current  atomic.Pointer[portion]
	maxCount int64 // the biz's, once a server has named it; belongs to the flight

	// Guarded by Client.mu.
	spans     []span
	left      int64 // in spans, which include the open portion
	open      bool  // current has been begun and not ended
	pace      pace
	landing   *landing      // nil unless a flight is under way
	place     *list.Element // in Client.series
	worked    bool          // a fetch has succeeded
	late      bool          // no newer range could be had promptly, so aged ones serve
	forgotten bool

	epoch    string        // that the server gave with the spans
	checked  time.Duration // when a node was last asked about them
	checking *landing      // nil unless it is being asked
	watched  bool          // a timer will end the open portion

	quietUntil time.Duration // the end of a wait that a server has asked for
	limited    error         // its answer
}

// beginPortion claims the portion's first number for the caller. The buffer must hold some.
func (b *buffer) beginPortion(now time.Duration) *portion {
	s := b.spans[0]
	p := &portion{first: s.first, stride: s.stride, count: min(s.count, b.pace.portion())}
	switch {
	case !s.ages || b.late:
	case now < s.renew:
		p.until = s.renew
	default:
		p.until = max(s.expires, 1)
	}
	p.taken.Store(1)
	b.current.Store(p)
	b.open = true
	return p
}

// endPortion stops callers from taking any more of it, and returns how many they took.
func (b *buffer) endPortion() int64 {
	if !b.open {
		return 0
	}
	p, s := b.current.Load(), &b.spans[0]
	used := min(p.taken.Swap(p.count), p.count)
	b.open, b.left = false, b.left-used
	if used == s.count {
		b.spans = b.spans[1:]
	} else {
		s.first, s.count = s.first+used*s.stride, s.count-used
	}
	return used
}

func (b *buffer) drop() {
	b.endPortion()
	b.spans, b.left = nil, 0
}

// dropAged drops the spans that were too old when a caller came, and reports whether one can serve it. Those
// of a biz are kept until a newer one arrives.
func (b *buffer) dropAged(since time.Duration) bool {
	if b.left == 0 {
		return false
	}
	aged := func(s span) bool { return s.ages && s.expires < since }
	if aged(b.spans[len(b.spans)-1]) && b.key.kind != ofSnowflakes {
		return b.late
	}
	for len(b.spans) > 0 && aged(b.spans[0]) {
		b.spans, b.left = b.spans[1:], b.left-b.spans[0].count
	}
	return b.left > 0
}

// needsRefill is for a buffer that holds some numbers.
func (b *buffer) needsRefill(now time.Duration) bool {
	newest := b.spans[len(b.spans)-1]
	return (b.left <= b.pace.due() || (newest.ages && now >= newest.renew)) && len(b.spans) < maxSpans
}

// add takes in an answer. No portion may be open.
func (b *buffer) add(a answer, sent time.Duration) {
	if a.ages && (b.late || (b.left > 0 && !b.spans[len(b.spans)-1].ages)) { // what is held is older than the biz allows
		b.spans, b.left = nil, 0
	}
	for _, s := range a.spans {
		s.ages, s.renew, s.expires = a.ages, sent+a.life*3/4, sent+a.life
		b.left += s.count
		if n := len(b.spans) - 1; n >= 0 && b.spans[n].continuesIn(s) {
			b.spans[n].count += s.count
		} else {
			b.spans = append(b.spans, s)
		}
	}
	b.worked, b.late = true, false
}

func (s span) continuesIn(next span) bool {
	sameAge := s.ages == next.ages && (!s.ages || s.expires == next.expires)
	return sameAge && s.stride == next.stride && next.first-s.stride == s.first+(s.count-1)*s.stride
}
