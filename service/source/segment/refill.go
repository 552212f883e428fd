package segment

import (
	"context"
	"errors"
	"hash/crc32"
	"math"
	"slices"
	"time"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/counter"
	"github.com/idmint/idmint/service/source"
)

// A failed refill backs off up to idleBackoff, or up to busyBackoff while a request waits.
const (
	idleBackoff = 10 * time.Second
	busyBackoff = 100 * time.Millisecond
)

// A buffer makes one try at a time. While requests wait, a goroutine of its own makes them, so that they
// never queue behind other buffers. Otherwise the pool does (rule B3).

// refillIfDue hands the buffer to the pool, if it needs a range. The caller holds the lock.
func (b *buffer) refillIfDue() {
	if b.refilling || b.queued || !b.needsRefill() || b.standingRefusal(math.MaxInt64) != nil {
		return
	}
	b.queued = true
	lasts := b.lasts()
	if b.failures == 0 {
		b.cfg.Pool.Add(lasts, b.refillAhead)
		return
	}
	limit := idleBackoff
	if b.maxAge > 0 {
		limit = min(limit, max(b.maxAge/2, busyBackoff))
	}
	// Some nanoseconds keep the retries of two bizs from falling on one instant, where a simulation could not replay their order.
	apart := time.Duration(crc32.ChecksumIEEE([]byte(b.counter.Key(0).String())) % 1000)
	time.AfterFunc(b.cfg.Random.Backoff(int(b.failures), limit)+apart, func() { b.cfg.Pool.Add(lasts, b.refillAhead) })
}

// refillAhead is the pool's job.
func (b *buffer) refillAhead() error {
	b.lock()
	begins := !b.refilling && b.needsRefill()
	b.queued, b.refilling = false, b.refilling || begins
	b.mu.Unlock()
	if !begins {
		return nil
	}
	err := b.refill()
	b.lock()
	defer b.mu.Unlock()
	b.refilling = false
	if len(b.waiters) > 0 {
		b.refillForWaiters()
	}
	b.refillIfDue()
	return err
}

// refillForWaiters reserves until no request waits. The caller holds the lock.
func (b *buffer) refillForWaiters() {
	b.refilling = b.cfg.Tasks.Go(func() {
		for pause := time.Duration(0); b.goesOn(pause); {
			pause = 0
			if errors.Is(b.refill(), service.ErrStoreUnavailable) {
				pause = b.cfg.Random.Backoff(int(b.failures), busyBackoff)
			}
		}
	})
	if !b.refilling {
		b.failWaiters(service.Stopping(), 0)
	}
}

// goesOn pauses, and reports whether a request still waits. If none does, the pool takes over.
func (b *buffer) goesOn(pause time.Duration) bool {
	if pause > 0 {
		_ = service.Sleep(b.cfg.Tasks.Quit, pause)
	}
	b.lock()
	defer b.mu.Unlock()
	if b.cfg.Tasks.Quit.Err() != nil {
		b.failWaiters(service.Stopping(), 0)
	}
	b.refilling = len(b.waiters) > 0
	b.refillIfDue()
	return b.refilling
}

// refill makes one reservation, and takes in its outcome.
func (b *buffer) refill() error {
	req := b.request()
	got, err := service.Bounded(b.cfg.Tasks.Abort, func(ctx context.Context) (counter.Reservation, error) { return b.reserve(ctx, req) })
	b.settle(got, err)
	return err
}

func (b *buffer) settle(got counter.Reservation, err error) {
	b.lock()
	defer b.mu.Unlock()
	b.counter.Report(source.Outcome{
		Err: err, FailedBefore: b.failure != nil && b.cfg.Tasks.Quit.Err() == nil,
		Refused: got.Room == 0 && (b.left == 0 || len(b.waiters) > 0),
	})
	b.late = err != nil
	if errors.Is(err, service.ErrStoreUnavailable) {
		b.failure, b.failures = err, min(b.failures+1, 100)
		b.serveWaiters()
		return
	}
	b.failure, b.failures = nil, 0
	switch {
	case err == nil:
		b.install(got)
		b.serveWaiters()
	case errors.Is(err, counter.ErrOtherMode):
		b.failWaiters(err, 0)
	case got.View != nil && b.view.IsLaterThan(got.View): // the next try sees the change
	case errors.Is(err, service.ErrExhausted):
		b.serveWaiters()
		b.refuse(err, got.Room)
	default:
		b.refuse(err, 0)
	}
}

// refuse turns away the requests that the numbers left below the ceiling cannot serve, now and for a moment.
func (b *buffer) refuse(err error, room int64) {
	b.refusal = &refusal{err, b.cfg.Pool.Now(), room}
	b.failWaiters(err, room)
}

// install adds a range, unless an admin change has overtaken it.
func (b *buffer) install(got counter.Reservation) {
	if b.last != (counter.Receipt{}) {
		b.before = b.last.Len()
	}
	b.last = got.Receipt
	if got.View.Epoch != b.view.Epoch {
		return
	}
	b.held = append(append(b.place[:0], b.held...), got.Range)
	b.noteSent(b.cfg.Pool.Now() - time.Since(got.Sent))
	b.trim()
	b.review(0)
}

func (b *buffer) serveWaiters() {
	b.waiters = slices.DeleteFunc(b.waiters, func(w *waiter) bool {
		if !b.freshAt(w.since) || !b.take(w.n, w.unbroken, w.batch) {
			return false
		}
		w.done <- nil
		return true
	})
	if len(b.waiters) == 0 {
		b.waiters = nil
	}
}

// failWaiters spares those that fit in a room. With none, it spares no one.
func (b *buffer) failWaiters(err error, room int64) {
	b.waiters = slices.DeleteFunc(b.waiters, func(w *waiter) bool {
		if room > 0 && b.wait(w).Fits(0, room) {
			return false
		}
		w.done <- err
		return true
	})
}
