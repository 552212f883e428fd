package status

import (
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/source"
)

const (
	failureLife = time.Minute     // if nothing tries again, though its store never seemed to be down
	refusalLife = time.Minute     // after the last of a biz
	stillFresh  = 5 * time.Second // for so long, a refusal says what the next caller would get
	maxUnseen   = 100             // callers choose these codes, so they have a bound of their own
)

// troubles is what is wrong with this node's bizs, which bound it. Two of their alarms are derived from it.
type troubles struct {
	alarms *alarm.Board

	mu     sync.Mutex
	byBiz  map[*Meter]trouble
	unseen map[string]refusal // the codes that could not be looked up
}

type trouble struct {
	failure   error // of its reservations
	failedAt  time.Time
	exhausted error
	refusal
	under limits // those that it ran into, if it did
}

// refusal is the callers who were turned away lately, through no fault of their own.
type refusal struct {
	requests int64
	last     time.Time
	cause    error
}

// limits are what exhausts a biz. Once they are others, it may have numbers again.
type limits struct {
	ceiling, maxSeries int64
	period             string
}

func (m *Meter) limits() limits {
	view := m.biz.View()
	now, _ := m.tracker.cfg.Clock()
	return limits{view.Row.Ceiling, view.Row.MaxSeries, view.Output.PeriodAt(now)}
}

// store is called under the lock.
func (t *troubles) store(m *Meter, next trouble) {
	old := t.byBiz[m]
	if old.failure != nil || next.failure != nil {
		t.alarms.Set(alarm.ReserveFailing, m.biz.Code(), next.failure)
	}
	if old.exhausted != nil || next.exhausted != nil {
		t.alarms.Set(alarm.Exhausted, m.biz.Code(), next.exhausted)
	}
	if next.failure == nil && next.exhausted == nil && next.requests == 0 {
		delete(t.byBiz, m)
	} else {
		t.byBiz[m] = next
	}
}

// noteOutcome counts a failure from the second in a row, and exhaustion once a request has been refused.
func (t *troubles) noteOutcome(m *Meter, o source.Outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	next := t.byBiz[m]
	switch {
	case errors.Is(o.Err, service.ErrStoreUnavailable) && !o.FailedBefore:
	case errors.Is(o.Err, service.ErrStoreUnavailable) || errors.Is(o.Err, dao.ErrNoColumn):
		next.failure, next.failedAt = o.Err, time.Now()
	case errors.Is(o.Err, service.ErrExhausted) && o.Refused && o.Period == m.limits().period:
		next.failure, next.exhausted, next.under = nil, o.Err, m.limits()
	case o.Period != next.under.period: // which says nothing of the room in that one
		next.failure = nil
	default:
		next.failure, next.exhausted = nil, nil
	}
	t.store(m, next)
}

func (t *troubles) noteRefusal(m *Meter, cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	next := t.byBiz[m]
	next.refusal = refusal{next.requests + 1, time.Now(), cause}
	if errors.Is(cause, service.ErrExhausted) {
		next.under = m.limits()
	}
	t.byBiz[m] = next
}

// Unseen notes how a request ended whose code was not found, and returns that.
func (t *Tracker) Unseen(code string, err error) error {
	t.troubles.mu.Lock()
	defer t.troubles.mu.Unlock()
	unseen := t.troubles.unseen
	if earlier, found := unseen[code]; errors.Is(err, service.ErrStoreUnavailable) && (found || len(unseen) < maxUnseen) {
		unseen[strings.Clone(code)] = refusal{earlier.requests + 1, time.Now(), err}
	}
	return err
}

// settle forgets the trouble of a biz that is gone, or has numbers again, and returns what is left. m may be nil.
func (t *troubles) settle(m *Meter) trouble {
	t.mu.Lock()
	defer t.mu.Unlock()
	found, has := t.byBiz[m]
	if has && (m.biz.View().Row.Deleted || (found.under != limits{} && found.under != m.limits())) {
		found = trouble{}
		t.store(m, found)
	}
	return found
}

// age forgets old refusals, and the failures that an outage caused: all, if a store has just returned. The next failure
// of a biz brings its alarm back.
func (t *troubles) age(returned, databaseIsUp bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.unseen, func(_ string, r refusal) bool { return time.Since(r.last) > refusalLife })
	for m, next := range t.byBiz {
		isOver := returned || (databaseIsUp && time.Since(next.failedAt) >= failureLife)
		forgetsFailure := isOver && errors.Is(next.failure, service.ErrStoreUnavailable)
		forgetsRefusal := next.requests > 0 && time.Since(next.last) > refusalLife
		refusalIsPast := returned && stateOf(next.cause) == Failing
		if refusalIsPast {
			next.cause = nil
		}
		if forgetsFailure {
			next.failure = nil
		}
		if forgetsRefusal {
			next.refusal = refusal{}
		}
		if forgetsFailure || forgetsRefusal || refusalIsPast {
			t.store(m, next)
		}
	}
}

// refusing lists the bizs whose callers were turned away lately, and the codes that could not be looked up.
func (t *troubles) refusing() (bizs []*Meter, unseen map[string]refusal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for m, found := range t.byBiz {
		if found.requests > 0 && len(bizs) < maxRefusing {
			bizs = append(bizs, m)
		}
	}
	return bizs, maps.Clone(t.unseen)
}

func (t *troubles) anyFailing() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, found := range t.byBiz {
		if found.failure != nil {
			return true
		}
	}
	return false
}

// seen is for a code that has been found.
func (t *troubles) seen(code string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.unseen, code)
}
