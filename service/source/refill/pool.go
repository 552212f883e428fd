// Package refill runs the reservations that no request waits for, a few at a time, and those nearest to
// running dry first (rule B3). A job that waits its turn has no goroutine.
package refill

import (
	"container/heap"
	"errors"
	"sync"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

const (
	// Workers is how many jobs run at once.
	Workers = 4
	// After so many failures in a row, one worker goes on alone, and pauses for up to probePause after each.
	failuresToProbe = 3
	probePause      = time.Second
)

// Job is one try at a reservation. Its error says how the store is.
type Job func() error

// Pool is a node's one queue of refills. Its length is bounded by the counters, as each adds one job at a time.
type Pool struct {
	tasks  *service.Tasks
	random service.Random
	began  time.Time

	mu       sync.Mutex
	queue    queue
	workers  int
	failures int // in a row
}

// NewPool makes a pool, which stops with its tasks.
func NewPool(tasks *service.Tasks, random service.Random) *Pool {
	return &Pool{tasks: tasks, random: random, began: time.Now()}
}

// Now is the time since the pool was made.
func (p *Pool) Now() time.Duration { return time.Since(p.began) }

// Add queues the job of a counter whose numbers will last for so long.
func (p *Pool) Add(lasts time.Duration, job Job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	heap.Push(&p.queue, queued{p.Now() + lasts, job})
	p.hire()
}

func (p *Pool) limit() int {
	if p.failures >= failuresToProbe {
		return 1
	}
	return Workers
}

func (p *Pool) hire() {
	if len(p.queue) > 0 && p.workers < p.limit() && p.tasks.Go(p.work) {
		p.workers++
	}
}

func (p *Pool) work() {
	for job := p.next(); job != nil; job = p.next() {
		if failures := p.note(job()); failures >= failuresToProbe {
			_ = service.Sleep(p.tasks.Quit, p.random.Backoff(failures, probePause))
		}
	}
}

// next is nil for a worker that must end.
func (p *Pool) next() Job {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.queue) == 0 || p.workers > p.limit() || p.tasks.Quit.Err() != nil {
		p.workers--
		return nil
	}
	job := heap.Pop(&p.queue).(queued).job
	p.hire()
	return job
}

func (p *Pool) note(outcome error) (failures int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failures++
	if !errors.Is(outcome, service.ErrStoreUnavailable) || errors.Is(outcome, dao.ErrLocked) {
		p.failures = 0
	}
	return p.failures
}

type queued struct {
	dryAt time.Duration
	job   Job
}

// queue implements heap.Interface.
type queue []queued

func (q *queue) Len() int           { return len(*q) }
func (q *queue) Less(i, j int) bool { return (*q)[i].dryAt < (*q)[j].dryAt }
func (q *queue) Swap(i, j int)      { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *queue) Push(item any)      { *q = append(*q, item.(queued)) }

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
