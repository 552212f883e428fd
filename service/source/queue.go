package source

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

const (
	maxBackoff = 200 * time.Millisecond
	// A store that has failed for downAfter counts as down, until nothing has tried it for downLife. A request
	// then waits for only downPatience, which is enough to find a near store back.
	downAfter    = time.Second
	downLife     = 2 * service.StoreTimeout
	downPatience = 50 * time.Millisecond
)

// Take gets exactly n numbers from a store. Calls do not overlap.
type Take func(ctx context.Context, n int64) (dao.Range, error)

// Queue is a Source that holds no numbers. The requests that wait together share one call to a store. Each is served
// by a call that began after it arrived, so the store's order is the order in real time.
type Queue struct {
	take   Take
	report Reporter
	tasks  *service.Tasks
	random service.Random

	mu                    sync.Mutex
	waiters               []*waiter // in order of arrival
	running               bool
	failure               error     // of the last call
	failingFrom, failedAt time.Time // the beginning of the first call to fail in a row, and the end of the last
	refused               bool      // the last call gave an error of any kind
}

type waiter struct {
	n    int64
	got  dao.Range
	done chan error
}

// NewQueue makes an empty queue. report hears of each call that fails, and of the first to succeed after that.
func NewQueue(take Take, report Reporter, tasks *service.Tasks, random service.Random) *Queue {
	return &Queue{take: take, report: report, tasks: tasks, random: random}
}

// TryDraw implements Source.
func (*Queue) TryDraw(biz.Request, *service.Batch) bool { return false }

// Stock implements Source.
func (*Queue) Stock() Stock { return Stock{} }

// Held implements Source.
func (*Queue) Held() []dao.Range { return nil }

// Warm implements Source.
func (*Queue) Warm(context.Context, int64) error { return nil }

// Expect implements Source.
func (*Queue) Expect(int64) {}

// Retire implements Source.
func (*Queue) Retire() {}

// Stop implements Source.
func (*Queue) Stop(context.Context) error { return nil }

// Draw implements Source. The numbers are one unbroken run.
func (q *Queue) Draw(ctx context.Context, r biz.Request, batch *service.Batch) error {
	w := &waiter{n: r.Count, done: make(chan error, 1)}
	q.mu.Lock()
	if q.failure != nil && q.failedAt.Sub(q.failingFrom) >= downAfter && time.Since(q.failedAt) < downLife {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, downPatience)
		defer cancel()
	}
	q.running = q.running || q.tasks.Go(q.run)
	if q.running {
		q.waiters = append(q.waiters, w)
	} else {
		w.done <- service.Stopping()
	}
	q.mu.Unlock()

	select {
	case err := <-w.done:
		if err == nil {
			batch.Add(w.got)
		}
		return err
	case <-ctx.Done():
		q.mu.Lock()
		defer q.mu.Unlock()
		q.waiters = slices.DeleteFunc(q.waiters, func(other *waiter) bool { return other == w })
		return cmp.Or(q.failure, service.Unavailable("the store that counts this biz", ctx.Err()))
	}
}

// run makes calls until no one waits.
func (q *Queue) run() {
	var group []*waiter
	for failures, alone := 0, 0; ; {
		group = q.next(group[:0], alone > 0)
		if len(group) == 0 {
			return
		}
		var total int64
		for _, w := range group {
			total += w.n
		}
		began := time.Now()
		got, err := service.Bounded(q.tasks.Abort, func(ctx context.Context) (dao.Range, error) { return q.take(ctx, total) })
		switch {
		case errors.Is(err, service.ErrStoreUnavailable) && q.tasks.Quit.Err() == nil:
			failures++
			q.note(began, err)
			_ = service.Sleep(q.tasks.Quit, q.random.Backoff(failures, maxBackoff))
		case errors.Is(err, service.ErrExhausted) && len(group) > 1:
			alone = len(group) // what is left may be enough for some
		default:
			failures, alone = 0, alone-1
			q.note(began, err)
			q.serve(group, got, err)
		}
	}
}

// next lists who the next call is for. If that is no one, the task ends.
func (q *Queue) next(group []*waiter, firstOnly bool) []*waiter {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running = len(q.waiters) > 0
	if q.running && firstOnly {
		return append(group, q.waiters[0])
	}
	return append(group, q.waiters...)
}

func (q *Queue) note(began time.Time, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if err != nil || q.refused {
		q.report.Report(Outcome{Err: err, FailedBefore: q.failure != nil, Refused: true})
	}
	if q.failure == nil || began.Sub(q.failedAt) >= downLife {
		q.failingFrom = began
	}
	q.failure, q.refused = nil, err != nil
	if errors.Is(err, service.ErrStoreUnavailable) {
		q.failure, q.failedAt = err, time.Now()
	}
}

// serve divides a range among a group, which is the head of the queue but for those who have given up.
func (q *Queue) serve(group []*waiter, got dao.Range, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	served := 0
	for _, w := range group {
		if served < len(q.waiters) && q.waiters[served] == w {
			served++
		}
		w.got = got.Head(w.n)
		got.First = w.got.Last + got.Stride // unused after the last request, where it may overflow
		w.done <- err
	}
	q.waiters = slices.Delete(q.waiters, 0, served)
}
