package service

import (
	"context"
	"fmt"
	"math"
	"time"
)

// StoreTimeout bounds one step of background work against a store. A request waits for such work
// only until its own timeout.
const StoreTimeout = 3 * time.Second

// FollowsClockBack is how far the clock must step back before IDs that are unique by chance follow it, and so leave their order.
const FollowsClockBack = 5 * time.Second

// Random returns a number from 0 up to, but not including, n. It is safe for concurrent use.
type Random func(n int64) int64

// Token is a random name that no other will share.
func (r Random) Token() string {
	return fmt.Sprintf("%016x%016x", r.Number(), r.Number())
}

// Number has 63 random bits.
func (r Random) Number() int64 { return r(math.MaxInt64) }

// Within is a random duration from 0 to limit.
func (r Random) Within(limit time.Duration) time.Duration {
	return time.Duration(r(int64(limit) + 1))
}

// About is a period, and up to a hundredth more. It keeps two loops from running in step, where their order would be chance.
func (r Random) About(period time.Duration) time.Duration { return period + r.Within(period/100) }

// Backoff is the pause after a number of failures in a row: about 50 ms at first, doubling to limit.
func (r Random) Backoff(failures int, limit time.Duration) time.Duration {
	pause := min(25*time.Millisecond<<min(failures, 16), limit)
	return pause/2 + r.Within(pause/2)
}

// Sleep pauses by the monotonic clock, and returns early with the context's error.
func Sleep(ctx context.Context, d time.Duration) error { return SleepUnless(ctx, d, nil) }

// SleepUnless is Sleep that a Nudge cuts short.
func SleepUnless(ctx context.Context, d time.Duration, wake <-chan struct{}) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-wake:
		return ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Await waits until done is closed. It returns the context's error only if done is still open.
func Await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
	case <-ctx.Done():
	}
	select {
	case <-done:
		return nil
	default:
		return ctx.Err()
	}
}

// Nudge wakes the reader of a channel of capacity one, without blocking.
func Nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// Bounded makes one call to a store, within StoreTimeout.
func Bounded[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, StoreTimeout)
	defer cancel()
	return call(ctx)
}

// Do is Bounded for a call with no result.
func Do(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, StoreTimeout)
	defer cancel()
	return call(ctx)
}
