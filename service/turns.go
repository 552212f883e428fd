package service

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Turns shares some slots fairly between bizs. A slot that comes free goes to the biz that has waited longest for its
// turn, however many requests the others have waiting.
type Turns struct {
	mu      sync.Mutex
	free    int
	order   []string // the bizs that have waiters
	waiters map[string][]*turn
}

type turn struct {
	granted   chan struct{}
	abandoned bool
}

// NewTurns makes so many slots.
func NewTurns(slots int) *Turns { return &Turns{free: slots, waiters: map[string][]*turn{}} }

// Enter reports whether it got a slot, which the caller must then Leave.
func (t *Turns) Enter(ctx context.Context, biz string, patience time.Duration) bool {
	t.mu.Lock()
	if t.free > 0 || patience == 0 {
		defer t.mu.Unlock()
		entered := t.free > 0
		t.free = max(t.free-1, 0)
		return entered
	}
	mine := &turn{granted: make(chan struct{})}
	if len(t.waiters[biz]) == 0 {
		t.order = append(t.order, biz)
	}
	t.waiters[biz] = append(t.waiters[biz], mine)
	t.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case <-mine.granted:
		return true
	case <-ctx.Done():
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	select {
	case <-mine.granted:
		return true
	default:
		mine.abandoned = true
		return false
	}
}

// Leave frees a slot.
func (t *Turns) Leave() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.order) > 0 {
		biz := t.order[0]
		queue := t.waiters[biz]
		next := slices.IndexFunc(queue, func(w *turn) bool { return !w.abandoned })
		t.order = t.order[1:]
		delete(t.waiters, biz)
		if next < 0 {
			continue
		}
		if rest := queue[next+1:]; len(rest) > 0 {
			t.order, t.waiters[biz] = append(t.order, biz), rest
		}
		close(queue[next].granted)
		return
	}
	t.free++
}
