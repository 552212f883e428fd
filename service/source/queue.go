package source

import (
	"cmp"
	"context"
	"errors"
	"math"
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

// Calls is how a Queue asks its store.
type Calls struct {
	// Call answers each request of a group, or fails for them all. Calls do not overlap.
	Call     func(ctx context.Context, group []*biz.Request) ([]Answer, error)
	MaxGroup int
	// Splits reports whether the requests of a group that failed should be tried one by one.
	Splits func(error) bool
}

// Answer is the numbers of one request, or why it has none.
type Answer struct {
	Numbers dao.Range
	Format  service.Format // unless nil, it replaces the batch's
	Err     error
}

// Take gets exactly n numbers from a store.
type Take func(ctx context.Context, n int64) (dao.Range, error)

// Dividing takes one range for all who wait. If too few numbers are left, they may be enough for some.
func Dividing(take Take) Calls {
	call := func(ctx context.Context, group []*biz.Request) ([]Answer, error) {
		left, err := take(ctx, Total(group))
		if err != nil {
			return nil, err
		}
		answers := make([]Answer, len(group))
		for i, r := range group {
			answers[i].Numbers = left.Head(r.Count)
			left = left.Skip(r.Count) // unused after the last request, where it may overflow
		}
		return answers, nil
	}
	return Calls{Call: call, MaxGroup: math.MaxInt, Splits: func(err error) bool { return errors.Is(err, service.ErrExhausted) }}
}

// Total is how many numbers a group asks for.
func Total(group []*biz.Request) (n int64) {
	for _, r := range group {
		n += r.Count
	}
	return n
}

// Queue is a Source that holds no numbers. The requests that wait together share one call to a store. Each is served
// by a call that began after it arrived, so the store's order is the order in real time.
type Queue struct {
	calls  Calls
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
	request biz.Request
	done    chan Answer
}

// NewQueue makes an empty queue. report hears of each call that fails, and of the first to succeed after that.
func NewQueue(calls Calls, report Reporter, tasks *service.Tasks, random service.Random) *Queue {
	return &Queue{calls: calls, report: report, tasks: tasks, random: random}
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
	w := &waiter{request: r, done: make(chan Answer, 1)}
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
		w.done <- Answer{Err: service.Stopping()}
	}
	q.mu.Unlock()

	select {
	case answer := <-w.done:
		if answer.Err == nil {
			batch.Format = cmp.Or(answer.Format, batch.Format)
			batch.Add(answer.Numbers)
		}
		return answer.Err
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
		began := time.Now()
		answers, err := q.call(group)
		switch {
		case errors.Is(err, service.ErrStoreUnavailable) && q.tasks.Quit.Err() == nil:
			failures++
			q.note(began, err)
			_ = service.Sleep(q.tasks.Quit, q.random.Backoff(failures, maxBackoff))
		case err != nil && len(group) > 1 && q.calls.Splits(err):
			alone = len(group)
		default:
			failures, alone = 0, alone-1
			q.note(began, err)
			q.serve(group, answers, err)
		}
	}
}

// next lists who the next call is for. If that is no one, the task ends.
func (q *Queue) next(group []*waiter, firstOnly bool) []*waiter {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running = len(q.waiters) > 0
	size := min(len(q.waiters), q.calls.MaxGroup)
	if firstOnly {
		size = min(size, 1)
	}
	return append(group, q.waiters[:size]...)
}

func (q *Queue) call(group []*waiter) ([]Answer, error) {
	requests := make([]*biz.Request, len(group))
	for i, w := range group {
		requests[i] = &w.request
	}
	return service.Bounded(q.tasks.Abort, func(ctx context.Context) ([]Answer, error) { return q.calls.Call(ctx, requests) })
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

// serve answers a group, which is the head of the queue but for those who have given up.
func (q *Queue) serve(group []*waiter, answers []Answer, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	served := 0
	for i, w := range group {
		if served < len(q.waiters) && q.waiters[served] == w {
			served++
		}
		if err != nil {
			w.done <- Answer{Err: err}
		} else {
			w.done <- answers[i]
		}
	}
	q.waiters = slices.Delete(q.waiters, 0, served)
}
