package segment

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/reserve"
)

// A failed refill backs off up to idleBackoff, but a request that waits cuts that to busyBackoff.
const (
	idleBackoff = 10 * time.Second
	busyBackoff = 100 * time.Millisecond
)

// needsRefill is true once a tenth of the last range is used.
func (b *Buffer) needsRefill() bool { return b.left <= b.refill && !b.retired }

// launch starts the buffer's one refill. The caller holds the lock.
func (b *Buffer) launch() {
	wake := make(chan struct{}, 1)
	if b.cfg.Flights.Go(func() { b.fly(wake) }) {
		b.flight = wake
	} else {
		b.failWaiters(service.Stopping())
	}
}

// fly reserves until the buffer needs nothing more, or the row says no.
func (b *Buffer) fly(wake <-chan struct{}) {
	quit := b.cfg.Flights.Quit
	for failures := 0; ; {
		got, err := service.Bounded(b.cfg.Flights.Abort, func(ctx context.Context) (reserve.Reservation, error) {
			return b.counter.Reserve(ctx, dao.ModeSegment, b.size)
		})
		if b.land(got, err) {
			return
		}
		if err == nil {
			failures = 0
			continue
		}
		failures++
		pause := b.cfg.Random.Backoff(failures, idleBackoff)
		_ = service.Sleep(quit, min(pause, busyBackoff))
		if pause > busyBackoff && !b.hasWaiters() {
			select {
			case <-time.After(pause - busyBackoff):
			case <-wake:
			case <-quit.Done():
			}
		}
		if quit.Err() != nil {
			b.land(reserve.Reservation{}, err)
			return
		}
	}
}

func (b *Buffer) hasWaiters() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.waiters) > 0
}

// size is how much to reserve: the adaptive step, or all that requests wait for.
func (b *Buffer) size(row dao.Biz) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	var wanted int64
	for _, w := range b.waiters {
		wanted += w.n
	}
	return max(b.pace.Plan(row, b.cfg.Cover), wanted)
}

// land takes in the outcome of a reservation, and reports whether the flight is over.
func (b *Buffer) land(got reserve.Reservation, err error) (over bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	stopping := b.cfg.Flights.Quit.Err() != nil
	b.counter.Announce(err, b.failure != nil && !stopping, b.left == 0 || len(b.waiters) > 0)
	b.failure = nil
	switch {
	case errors.Is(err, service.ErrStoreUnavailable):
		b.failure, over = err, b.retired && len(b.waiters) == 0
	case err != nil:
		if !errors.Is(err, reserve.ErrMoved) {
			b.refusal, b.refusedAt = err, time.Now()
		}
		b.failWaiters(err)
		over = true
	default:
		b.install(got)
		over = len(b.waiters) == 0 && !b.needsRefill()
	}
	if stopping {
		b.failWaiters(service.Stopping())
		over = true
	}
	if over {
		b.flight = nil
	}
	return over
}

// install adds a range, unless an admin change has overtaken it, and serves the waiters that now fit.
func (b *Buffer) install(got reserve.Reservation) {
	if b.last != (reserve.Receipt{}) {
		b.before = b.last.Len()
	}
	b.last = got.Receipt
	b.pace.Commit()
	if got.Row.DropGeneration != b.dropGeneration {
		return
	}
	b.held = append(b.held, got.Range)
	b.refill = got.Len() - (got.Len()-1)/10 - 1
	b.trim()
	b.waiters = slices.DeleteFunc(b.waiters, func(w *waiter) bool {
		if !b.take(w.n, w.unbroken, w.batch) {
			return false
		}
		w.done <- nil
		return true
	})
}

func (b *Buffer) failWaiters(err error) {
	for _, w := range b.waiters {
		w.done <- err
	}
	b.waiters = nil
}
