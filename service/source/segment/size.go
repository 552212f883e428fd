package segment

import (
	"slices"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/counter"
	"github.com/idmint/idmint/service/pace"
)

// review measures the rate, and moves the level at which the next range is due (rule B1).
func (b *buffer) review(latest int64) pace.Demand {
	demand := b.meter.Review(b.cfg.Pool.Now(), b.cfg.Cover, latest)
	switch {
	case b.last == counter.Receipt{}:
	case b.before == 0 && b.last.Len() <= b.limits.Step: // a tenth of the first step is used before more is reserved
		b.dueAt = pace.DueAt(b.last.Len())
	default:
		b.dueAt = pace.DueAt(b.limits.Fit(demand.Size(b.maxAge), b.roomAboveLast()))
	}
	return demand
}

// roomAboveLast is how many numbers are left below the ceiling, if no other node has reserved since this one.
func (b *buffer) roomAboveLast() int64 { return (b.ceiling - b.last.Last) / b.last.Stride }

func (b *buffer) needsRefill() bool {
	due := b.left <= b.dueAt || b.agesSoon() || (b.expected > 0 && b.left < b.limits.Fit(b.expected, b.ceiling/max(b.last.Stride, 1))/2)
	return due && !b.retired && b.view.Row.Mode == dao.ModeSegment
}

// lasts is about how long the numbers will last. The level at which a range is due stands for a cover.
func (b *buffer) lasts() time.Duration {
	if b.maxAge > 0 {
		return 0
	}
	return time.Duration(float64(b.cfg.Cover) * float64(b.left) / float64(max(b.review(0).Size(0), b.left, 1)))
}

// callerWaits is false if only a warm-up does.
func (b *buffer) callerWaits() bool {
	return slices.ContainsFunc(b.waiters, func(w *waiter) bool { return w.batch != nil })
}

// request says what the next range is for.
func (b *buffer) request() counter.Request {
	b.lock()
	defer b.mu.Unlock()
	want := pace.Want{Demand: b.review(0), First: b.last == counter.Receipt{}, Least: b.expected, Now: b.cfg.StoreNow(), Cover: b.cfg.Cover}
	want.Hints = b.callerWaits() || !want.Demand.Idle() // a warm-up does not renew the hint (rule B2)
	for _, w := range b.waiters {
		want.Waiting = append(want.Waiting, b.wait(w))
	}
	return counter.Request{Mode: dao.ModeSegment, Ahead: !b.callerWaits(), Want: want}
}

// wait is a request, with the held numbers that it can use.
func (b *buffer) wait(w *waiter) pace.Wait {
	switch {
	case b.left == 0 || b.maxAge > 0:
		return pace.Wait{N: w.n}
	case w.unbroken:
		return pace.Wait{N: w.n, Held: b.held[len(b.held)-1].Len(), Unbroken: true, Room: b.roomAboveLast()}
	}
	return pace.Wait{N: w.n, Held: b.left}
}
