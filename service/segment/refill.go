package segment

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
)

// A failed refill backs off up to idleBackoff, but a request that waits cuts that to busyBackoff.
const (
	idleBackoff = 10 * time.Second
	busyBackoff = 100 * time.Millisecond
)

// Pool makes buffers, and owns their refills.
type Pool struct {
	cfg Config
	// Ending quit stops new tries. Ending abort stops those under way.
	quit, abort         context.Context
	stopQuit, stopAbort context.CancelFunc

	mu      sync.RWMutex // orders the start of a refill with Stop
	flights sync.WaitGroup
}

// NewPool makes a pool.
func NewPool(cfg Config) *Pool {
	p := &Pool{cfg: cfg}
	p.quit, p.stopQuit = context.WithCancel(context.Background())
	p.abort, p.stopAbort = context.WithCancel(context.Background())
	return p
}

// NewBuffer makes an empty buffer. Nothing is reserved before its first request.
func (p *Pool) NewBuffer(code string) *Buffer {
	return &Buffer{pool: p, reserver: reserver{cfg: &p.cfg, code: code}}
}

// Stop ends all refills. It lets a write under way finish until ctx ends, so that its range can be
// given back.
func (p *Pool) Stop(ctx context.Context) {
	p.mu.Lock()
	p.stopQuit()
	p.mu.Unlock()
	defer p.stopAbort()
	defer context.AfterFunc(ctx, p.stopAbort)()
	p.flights.Wait()
}

// needsRefill is true once a tenth of the last range is used.
func (b *Buffer) needsRefill() bool { return b.left <= b.refill }

// launch starts the biz's one refill. The caller holds the lock.
func (b *Buffer) launch() {
	b.pool.mu.RLock()
	defer b.pool.mu.RUnlock()
	if b.pool.quit.Err() != nil {
		b.failWaiters(service.Stopping())
		return
	}
	wake := make(chan struct{}, 1)
	b.flight = wake
	b.pool.flights.Go(func() { b.fly(wake) })
}

// fly reserves until the buffer needs nothing more, or the row says no.
func (b *Buffer) fly(wake <-chan struct{}) {
	for failures := 0; ; {
		ctx, cancel := context.WithTimeout(b.pool.abort, service.StoreTimeout)
		got, err := b.reserver.reserve(ctx, b.size)
		cancel()
		if b.land(got, err) {
			return
		}
		if err == nil {
			failures = 0
			continue
		}
		failures++
		pause := b.pool.cfg.Random.Backoff(failures, idleBackoff)
		_ = service.Sleep(b.pool.quit, min(pause, busyBackoff))
		if pause > busyBackoff && !b.hasWaiters() {
			select {
			case <-time.After(pause - busyBackoff):
			case <-wake:
			case <-b.pool.quit.Done():
			}
		}
		if b.pool.quit.Err() != nil {
			b.land(reservation{}, err)
			return
		}
	}
}

func (b *Buffer) hasWaiters() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.waiters) > 0
}

// size is how much to reserve from a fresh row: the adaptive step, or all that requests wait for.
func (b *Buffer) size(row dao.Biz) int64 {
	b.Observe(row)
	b.mu.Lock()
	defer b.mu.Unlock()
	var wanted int64
	for _, w := range b.waiters {
		wanted += w.n
	}
	return max(b.pace.plan(row, b.pool.cfg.Cover), wanted)
}

// land takes in the outcome of a reservation, and reports whether the flight is over.
func (b *Buffer) land(got reservation, err error) (over bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	failed := errors.Is(err, service.ErrStoreUnavailable)
	b.announce(err, failed)
	b.failure = nil
	switch {
	case failed:
		b.failure = err
	case err != nil:
		b.refusal, b.refusedAt = err, time.Now()
		b.failWaiters(err)
		over = true
	default:
		b.install(got)
		over = len(b.waiters) == 0 && !b.needsRefill()
	}
	if b.pool.quit.Err() != nil {
		b.failWaiters(service.Stopping())
		over = true
	}
	if over {
		b.flight = nil
	}
	return over
}

// install adds a range, unless an admin change has overtaken it, and serves the waiters that now fit.
func (b *Buffer) install(got reservation) {
	b.last = got.row.Counter
	b.pace.commit()
	if got.row.DropGeneration != b.dropGeneration {
		return
	}
	b.held = append(b.held, got.Range)
	b.refill = got.Len() - (got.Len()-1)/10 - 1
	b.trim()
	b.waiters = slices.DeleteFunc(b.waiters, func(w *waiter) bool {
		if w.n > b.left {
			return false
		}
		b.take(w.n, w.batch)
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

// announce raises or clears the biz's alarms after a reservation.
func (b *Buffer) announce(err error, failed bool) {
	alarms, code := b.pool.cfg.Alarms, b.reserver.code
	switch {
	case errors.Is(err, service.ErrExhausted) && (b.left == 0 || len(b.waiters) > 0):
		alarms.Set(alarm.Exhausted, code, err)
		alarms.Set(alarm.ReserveFailing, code, nil)
	case !failed:
		alarms.Set(alarm.Exhausted, code, nil)
		alarms.Set(alarm.ReserveFailing, code, nil)
	case b.failure != nil && b.pool.quit.Err() == nil: // the second failure in a row
		alarms.Set(alarm.ReserveFailing, code, err)
	}
}
