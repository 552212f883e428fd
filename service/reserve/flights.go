package reserve

import (
	"context"
	"errors"
	"sync"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
)

// Flights owns the goroutines that talk to stores on behalf of waiting requests.
type Flights struct {
	// When Quit ends, no new try begins. When Abort ends, those under way stop.
	Quit, Abort         context.Context
	stopQuit, stopAbort context.CancelFunc

	mu  sync.RWMutex // orders Go with Stop
	all sync.WaitGroup
}

// NewFlights makes an empty set.
func NewFlights() *Flights {
	f := new(Flights)
	f.Quit, f.stopQuit = context.WithCancel(context.Background())
	f.Abort, f.stopAbort = context.WithCancel(context.Background())
	return f
}

// Go starts a flight, unless Stop has been called.
func (f *Flights) Go(fly func()) (started bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.Quit.Err() != nil {
		return false
	}
	f.all.Go(fly)
	return true
}

// Stop ends all flights. It lets a write under way finish until ctx ends, so that its range can be
// given back.
func (f *Flights) Stop(ctx context.Context) {
	f.mu.Lock()
	f.stopQuit()
	f.mu.Unlock()
	defer f.stopAbort()
	defer context.AfterFunc(ctx, f.stopAbort)()
	f.all.Wait()
}

// Announce raises or clears the biz's alarms after a try. A failure counts from the second in a row,
// and exhaustion once a request has been refused.
func (c *Counter) Announce(err error, failedBefore, refused bool) {
	alarms := c.db.cfg.Alarms
	switch {
	case !errors.Is(err, service.ErrStoreUnavailable):
		alarms.Set(alarm.ReserveFailing, c.code, nil)
		if !refused || !errors.Is(err, service.ErrExhausted) {
			err = nil
		}
		alarms.Set(alarm.Exhausted, c.code, err)
	case failedBefore:
		alarms.Set(alarm.ReserveFailing, c.code, err)
	}
}
