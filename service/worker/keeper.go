// Package worker claims, renews and releases this node's worker ID, and draws snowflake IDs under it.
//
// A record's reserved_until is a window of time that belongs to its owner, whatever happens to the
// lease. term.go writes records and keeps rules W2 to W4. draw.go stamps inside the window, and
// keeps W5 and W6. The lease only tells other nodes which IDs are worth claiming.
package worker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/snowflake"
)

// recheck is the longest pause between two looks at the clock, and between two tries that failed.
const recheck = time.Second

const shortestWindow = 4 * recheck

// noticeWithin is how long running nodes need to find that their database holds a new deployment, and to stop stamping (rule W6):
// the pause before a poll of the settings, the slowest answer to it, and the pause before the keeper's next pass.
const noticeWithin = time.Second + service.StoreTimeout + recheck

// errFirstClaim ends a pass that has found no record, in a registry that may have been emptied.
var errFirstClaim = errors.New("the first claim must wait")

// Limits is how a node holds its worker ID.
type Limits struct {
	Workers   dao.Range // the worker IDs that this node may claim
	Heartbeat time.Duration
	LeaseTTL  time.Duration
	Horizon   time.Duration
	MaxLead   time.Duration
	// MayBeEmptied is true if nothing tells a new registry from one that was emptied under running nodes.
	MayBeEmptied bool
}

// Config is all that a Keeper needs.
type Config struct {
	Limits
	Node           string
	Layout         snowflake.Layout
	RequestTimeout time.Duration

	Registry dao.Registry
	// ChecksWrites says that the Registry checks each write against a second record, so reading a claim back does not prove it (rule V7).
	ChecksWrites bool
	// Identity is that of the registry that this node joined. It fails while the node has not
	// joined, or disagrees with the deployment (rules A1 and A2).
	Identity func(context.Context) (string, error)
	// Vouch says how much of a window the node may reserve, given that the registry may be lost one day (rule R5).
	Vouch  func(ctx context.Context, worker, until int64) (int64, error)
	Clock  *clock.Clock
	Random service.Random
	Alarms *alarm.Board
	Log    *zap.Logger
}

// Keeper holds a worker ID for this node.
type Keeper struct {
	cfg  Config
	wake chan struct{}

	// turn is held across registry calls, by a pass or by an operator. It guards the fields below.
	turn     chan struct{}
	term     *term
	attempt  *term // a claim whose outcome is unknown
	beatAt   time.Time
	leased   bool
	accepted bool // the clock has been accepted at least once
	began    time.Time
	scarce   bool      // at its claim, at most half of the worker IDs were free
	mayClaim time.Time // in a registry that had no record
	shunned  int64     // the worker ID to claim last, or -1

	// mu is never held across I/O. It guards what requests touch.
	mu        sync.Mutex
	generator *snowflake.Generator
	previous  int64         // this process's last stamp in earlier terms
	problem   error         // from the last pass
	hasServed bool          // a pass has ended with a worker ID
	tried     bool          // a pass has ended
	nextPass  chan struct{} // closed when the next pass to begin has ended
	filling   bool          // a request is being stamped bit by bit
	stopped   bool
}

// New makes a keeper, which holds nothing until Run runs.
func New(cfg Config) *Keeper {
	return &Keeper{cfg: cfg, wake: make(chan struct{}, 1), turn: make(chan struct{}, 1), shunned: -1, began: time.Now(), nextPass: make(chan struct{})}
}

// Run keeps a worker ID claimed and its window ahead of the clock, until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	_, _ = k.cfg.Identity(ctx) // waits for the node's first try at joining, however that ends
	for failures := 0; ctx.Err() == nil; {
		pause := min(recheck, k.cfg.Heartbeat)
		// A pass that is cut short could leave a claim that Stop does not know to release.
		err := k.pass(context.WithoutCancel(ctx), k.maintain)
		if errors.Is(err, errFirstClaim) {
			_ = service.Sleep(ctx, noticeWithin)
			continue
		}
		if err != nil {
			failures++
			pause = k.cfg.Random.Backoff(failures, pause)
		} else {
			failures = 0
		}
		select {
		case <-time.After(pause):
		case <-k.wake:
		case <-ctx.Done():
		}
	}
}

// pass runs one piece of registry work in its turn, and publishes the outcome.
func (k *Keeper) pass(parent context.Context, work func(context.Context) error) error {
	select {
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
	case <-parent.Done():
		return service.Unavailable("the registry", parent.Err())
	}
	k.mu.Lock()
	ended := k.nextPass
	k.nextPass = make(chan struct{})
	k.mu.Unlock()
	defer close(ended)

	ctx, cancel := context.WithTimeout(parent, service.StoreTimeout)
	defer cancel()
	err := explain(work(ctx))
	if !errors.Is(parent.Err(), context.Canceled) && !errors.Is(err, errFirstClaim) {
		k.publish(err)
	}
	return err
}

func explain(err error) error {
	if errors.Is(err, dao.ErrRegistryChanged) {
		return &service.Failure{Kind: service.ErrNoWorker, Cause: err,
			Detail: "the registry was wiped, replaced or retired, so this node claims nothing; see `idmint recover`, then restart it"}
	}
	return service.Unavailable("the registry", err)
}

func (k *Keeper) publish(problem error) {
	k.mu.Lock()
	k.problem, k.tried = problem, true
	k.hasServed = k.hasServed || k.generator != nil
	k.mu.Unlock()

	var on alarm.Kind
	switch {
	case errors.Is(problem, dao.ErrRegistryChanged):
		on = alarm.RegistryChanged
	case errors.Is(problem, service.ErrNoWorker):
		on = alarm.NoWorker
	case errors.Is(problem, service.ErrClockOffline):
		on = alarm.ClockOffline
	case errors.Is(problem, service.ErrUnverified), errors.Is(problem, service.ErrRollCall): // the registry itself answers
	case problem != nil:
		on = alarm.RegistryDown
	}
	for _, kind := range []alarm.Kind{alarm.RegistryChanged, alarm.NoWorker, alarm.ClockOffline, alarm.RegistryDown} {
		if kind == on {
			k.cfg.Alarms.Set(kind, "", problem)
		} else {
			k.cfg.Alarms.Set(kind, "", nil)
		}
	}
}

// maintain is one turn of the loop: judge the clock, then claim or renew as needed.
func (k *Keeper) maintain(ctx context.Context) error {
	identity, err := k.cfg.Identity(ctx)
	if err != nil {
		return err
	}
	now, err := k.trustedTime(ctx, identity)
	if err != nil {
		return err
	}
	k.warnOfLayoutEnd(now)
	if k.term != nil && !k.term.lost {
		if !k.beatDue(now) {
			return nil
		}
		if err := k.beat(ctx, now); !k.term.lost {
			return err
		}
	}
	return k.claim(ctx, identity)
}

// beatDue is true a little early rather than late, and at once if the clock has leapt into the window.
func (k *Keeper) beatDue(now int64) bool {
	left := time.Duration(k.term.record.ReservedUntil-now) * time.Millisecond
	early := min(recheck, k.cfg.Heartbeat) / 2
	window := k.window()
	return !k.leased || time.Since(k.beatAt) >= k.cfg.Heartbeat-early || left <= window-k.cfg.Heartbeat || (window < k.cfg.Horizon && left <= window*3/4)
}

// window is how far ahead to reserve. A process that is killed keeps its worker ID for that long. So where those are scarce,
// it earns the horizon by running for a tenth of it, and a crash loop holds about ten.
func (k *Keeper) window() time.Duration {
	if !k.scarce {
		return k.cfg.Horizon
	}
	return min(max(10*time.Since(k.began), shortestWindow), k.cfg.Horizon)
}

// beat renews the window, and then the lease. Neither depends on the other.
func (k *Keeper) beat(ctx context.Context, now int64) error {
	began := time.Now()
	if err := k.renew(ctx, now); err != nil {
		if k.term.lost {
			k.cfg.Log.Warn("another node has taken this worker ID", zap.Int64("worker", k.term.record.ID))
		}
		return err
	}
	return k.holdLease(ctx, began)
}

func (k *Keeper) holdLease(ctx context.Context, began time.Time) error {
	k.leased = true // even an unanswered call may have taken effect
	if err := k.cfg.Registry.HoldLease(ctx, k.term.record, k.cfg.LeaseTTL); err != nil {
		return err
	}
	k.beatAt = began
	return nil
}

func (k *Keeper) dropLease(ctx context.Context) error {
	if k.term == nil || !k.leased {
		return nil
	}
	err := k.cfg.Registry.DropLease(ctx, k.term.record)
	k.leased = err != nil
	return err
}

func (k *Keeper) warnOfLayoutEnd(now int64) {
	const year = 366 * 24 * time.Hour
	var ending error
	if end := k.cfg.Layout.End(); end-now < year.Milliseconds() {
		ending = fmt.Errorf("the snowflake layout runs out at %s; move to another with `idmint adopt`", clock.Format(end))
	}
	k.cfg.Alarms.Set(alarm.LayoutEnding, "", ending)
}

// Stop ends issuing for good, and frees the worker ID for the next node (rule W4). Call it after
// Run has returned.
func (k *Keeper) Stop(ctx context.Context) error {
	k.mu.Lock()
	k.stopped = true
	k.mu.Unlock()
	k.turn <- struct{}{}
	defer func() { <-k.turn }()
	return k.release(ctx)
}
