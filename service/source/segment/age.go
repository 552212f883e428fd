package segment

import (
	"slices"
	"time"
)

// age keeps a biz's max_age: a request is served from no range whose write was sent longer than that before
// it came. Such a range lies above every ID that any node issued before that write.
type age struct {
	maxAge    time.Duration // 0 for none
	sent      time.Duration // the write of the newest range
	olderSent time.Duration // no later than the write of any other
	drawnFrom bool          // since the newest range came; an idle biz is left to age
	late      bool          // no newer range could be had promptly, so aged ones serve
}

// noteSent follows the arrival of a range.
func (b *buffer) noteSent(sent time.Duration) {
	if len(b.held) == 2 {
		b.olderSent = b.sent
	}
	b.sent, b.drawnFrom = sent, false
}

// fresh reports whether the buffer may serve a request that comes now.
func (b *buffer) fresh() bool { return b.maxAge == 0 || b.freshAt(b.cfg.Pool.Now()) }

// freshAt drops the ranges that have aged, unless the newest has too.
func (b *buffer) freshAt(now time.Duration) bool {
	if b.maxAge == 0 {
		return true
	}
	if now-b.sent > b.maxAge {
		return b.late
	}
	if len(b.held) > 1 && now-b.olderSent > b.maxAge {
		b.held = slices.Delete(b.held, 0, len(b.held)-1)
		b.left = b.held[0].Len()
	}
	return true
}

// agesSoon asks for the next range early enough that a busy biz never waits for it.
func (b *buffer) agesSoon() bool {
	return b.maxAge > 0 && b.drawnFrom && b.cfg.Pool.Now()-b.sent > b.maxAge*3/4
}

// lifeLeft is for how long a caller that holds the oldest numbers may hand them out.
func (b *buffer) lifeLeft() time.Duration {
	sent := b.sent
	if len(b.held) > 1 {
		sent = b.olderSent
	}
	return max(b.maxAge-(b.cfg.Pool.Now()-sent), 0)
}

// giveUpWaiting serves aged numbers to those who wait for newer ones.
func (b *buffer) giveUpWaiting() {
	b.lock()
	defer b.mu.Unlock()
	if len(b.waiters) > 0 {
		b.late = true
		b.serveWaiters()
	}
}
