package segment

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/counter"
	"github.com/idmint/idmint/service/pace"
	"github.com/idmint/idmint/service/source"
)

// refusalLife is how long a refusal is repeated from memory before the row is read again.
const refusalLife = 250 * time.Millisecond

// buffer holds this node's ranges of one counter. Its lock is its own, and is never held across I/O.
// Its times are by the pool's clock.
type buffer struct {
	cfg     *Config
	counter *source.Counter
	turn    int // the stripe to try next; only the refill uses it

	mu      sync.Mutex
	held    []dao.Range  // the unused numbers, ascending
	place   [2]dao.Range // for held. Apart, it would share a cache line with another biz's, and halve the speed of two cores
	left    int64        // how many that is
	dueAt   int64        // the next range is due once left has fallen to this
	waiters []*waiter    // in order of arrival
	meter   pace.Meter
	age

	// The biz as it was when the lock was last taken.
	view    *biz.View
	ceiling int64
	limits  pace.Limits

	last     counter.Receipt // of the last reservation
	before   int64           // the size of the reservation before that
	expected int64           // until the first draw, the size of range that it should hold
	refusal  *refusal        // the database's last word, if that was no
	failure  error           // why the refill is being retried

	failures  int8 // in a row
	refilling bool // a try is under way, or requests wait for the next
	queued    bool // the pool has a job for it
	retired   bool
	closed    bool
}

// waiter is a request that found too few numbers.
type waiter struct {
	n        int64
	unbroken bool
	batch    *service.Batch // nil to leave the numbers in the buffer
	since    time.Duration
	done     chan error
}

type refusal struct {
	err  error
	at   time.Duration
	room int64 // a request for no more than this is not refused
}

// TryDraw implements source.Source.
func (b *buffer) TryDraw(r biz.Request, batch *service.Batch) bool {
	b.lock()
	defer b.mu.Unlock()
	if !b.fresh() || !b.take(r.Count, r.Needs&biz.Unbroken != 0, batch) {
		return false
	}
	if b.needsRefill() {
		b.refillIfDue()
	}
	return true
}

// Draw implements source.Source.
func (b *buffer) Draw(ctx context.Context, r biz.Request, batch *service.Batch) error {
	w := &waiter{r.Count, r.Needs&biz.Unbroken != 0, batch, b.cfg.Pool.Now(), make(chan error, 1)}
	if ages := b.enqueue(w); ages {
		defer time.AfterFunc(b.cfg.RequestTimeout/2, b.giveUpWaiting).Stop() // an aged range is better than none
	}
	select {
	case err := <-w.done:
		return err
	case <-ctx.Done():
	}
	b.lock()
	defer b.mu.Unlock()
	i := slices.Index(b.waiters, w)
	if i < 0 {
		return <-w.done
	}
	b.waiters = slices.Delete(b.waiters, i, i+1)
	if b.failure != nil {
		return b.failure
	}
	return service.Unavailable("the database, or its witness,", ctx.Err())
}

// Warm implements source.Source.
func (b *buffer) Warm(ctx context.Context, least int64) error {
	b.lock()
	holds := b.left > 0
	if b.last == (counter.Receipt{}) && b.maxAge == 0 {
		b.expected = least
	}
	b.mu.Unlock()
	if holds {
		return nil
	}
	return b.Draw(ctx, biz.Request{Count: 1}, nil)
}

// Expect implements source.Source.
func (b *buffer) Expect(least int64) {
	b.lock()
	defer b.mu.Unlock()
	b.expected = least
	b.refillIfDue()
}

// enqueue reports whether the buffer has a max_age.
func (b *buffer) enqueue(w *waiter) (ages bool) {
	b.lock()
	defer b.mu.Unlock()
	switch {
	case b.closed:
		w.done <- service.Stopping()
	case b.fresh() && b.take(w.n, w.unbroken, w.batch):
		w.done <- nil
		b.refillIfDue()
	case b.standingRefusal(w.n-b.left) != nil:
		w.done <- b.refusal.err
	default:
		b.waiters = append(b.waiters, w)
		if !b.refilling {
			b.refillForWaiters()
		}
	}
	return b.maxAge > 0
}

// take moves n numbers into batch, if the buffer has them.
func (b *buffer) take(n int64, unbroken bool, batch *service.Batch) bool {
	if b.left < n || (unbroken && !b.skipToRun(n)) {
		return false
	}
	if batch == nil {
		return true
	}
	if b.maxAge > 0 {
		batch.Ages, batch.Life, b.drawnFrom = true, b.lifeLeft(), true
	}
	b.left, b.expected = b.left-n, 0
	if b.meter.Count(n) {
		b.review(n)
	}
	for n > 0 {
		current := b.held[0]
		if n < current.Len() {
			batch.Add(current.Head(n))
			b.held[0] = current.Skip(n)
			break
		}
		batch.Add(current)
		n -= current.Len()
		b.held = slices.Delete(b.held, 0, 1)
	}
	return true
}

// skipToRun finds the first n numbers with no break between them, and drops those before, which
// could not be issued in order any more.
func (b *buffer) skipToRun(n int64) bool {
	var start int
	var length, skipped int64
	for i, r := range b.held {
		if i > 0 && b.held[i-1].Last != r.First-r.Stride {
			start, length, skipped = i, 0, skipped+length
		}
		length += r.Len()
		if length >= n {
			b.held, b.left = slices.Delete(b.held, 0, start), b.left-skipped
			return true
		}
	}
	return false
}

// standingRefusal is the answer, from memory, to a request for n more numbers than are held.
func (b *buffer) standingRefusal(n int64) error {
	if r := b.refusal; r != nil && max(n, 1) > r.room && b.cfg.Pool.Now()-r.at < refusalLife {
		return r.err
	}
	return nil
}

// lock takes the lock, and then drops whatever a fresher row has outdated (rule S7).
func (b *buffer) lock() {
	b.mu.Lock()
	view := b.counter.Biz().View()
	if view == b.view {
		return
	}
	if b.view != nil && view.Epoch != b.view.Epoch {
		b.held = nil
	}
	row := view.Limit(b.counter.Period())
	b.late = b.late && b.refusal == nil
	b.view, b.refusal = view, nil
	b.ceiling, b.limits, b.maxAge = row.Ceiling, pace.LimitsOf(row), pace.MaxAge(row)
	b.trim()
	b.review(0)
}

// trim drops the numbers above the ceiling.
func (b *buffer) trim() {
	b.held, b.left = slices.DeleteFunc(b.held, func(r dao.Range) bool { return r.First > b.ceiling }), 0
	for i, r := range b.held {
		if r.Last > b.ceiling {
			b.held[i] = r.Head((b.ceiling-r.First)/r.Stride + 1)
		}
		b.left += b.held[i].Len()
	}
}

// Retire implements source.Source.
func (b *buffer) Retire() {
	b.lock()
	defer b.mu.Unlock()
	b.retired = true
}

// Stock implements source.Source.
func (b *buffer) Stock() source.Stock {
	b.lock()
	defer b.mu.Unlock()
	meter := b.meter // a look must not move the next review
	stock := source.Stock{Pace: meter.Review(b.cfg.Pool.Now(), b.cfg.Cover, 0).Size(b.maxAge)}
	switch len(b.held) {
	case 0:
	case 1:
		stock.Current = source.Level{Left: b.left, Size: max(b.last.Len(), b.left)}
	default:
		ahead := b.held[len(b.held)-1].Len()
		stock.Current = source.Level{Left: b.left - ahead, Size: max(b.before, b.left-ahead)}
		stock.Next = source.Level{Left: ahead, Size: ahead}
	}
	return stock
}

// Held implements source.Source.
func (b *buffer) Held() []dao.Range {
	b.lock()
	defer b.mu.Unlock()
	return slices.Clone(b.held)
}

// Stop implements source.Source. It gives back the unused numbers that run unbroken down from the top of the
// last reservation, unless anyone has written the row since (rule S4).
func (b *buffer) Stop(ctx context.Context) error {
	b.lock()
	b.late = false
	aged := !b.fresh()
	held, last := b.held, b.last
	b.closed, b.retired, b.held, b.left = true, true, nil, 0
	b.mu.Unlock()

	if aged || len(held) == 0 || held[len(held)-1].Last != last.Last {
		return nil
	}
	first := held[len(held)-1].First
	for _, r := range slices.Backward(held[:len(held)-1]) {
		if r.Last != first-r.Stride { // another node's range lies between, or it is another stripe's
			break
		}
		first = r.First
	}
	return b.counter.GiveBack(ctx, last, first-1)
}
