package worker

import (
	"context"
	"errors"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/snowflake"
)

// beginTerm replaces the generator. The new one starts above this process's last stamp too (rule W5).
func (k *Keeper) beginTerm(t *term) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.retireGenerator()
	k.generator = snowflake.NewGenerator(k.cfg.Layout, t.record.ID, max(t.floor, k.previous), t.record.ReservedUntil, k.cfg.Random)
}

// endTerm stops issuing, and returns the term's last stamp.
func (k *Keeper) endTerm() int64 {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.retireGenerator()
}

func (k *Keeper) retireGenerator() (lastStamp int64) {
	if k.generator != nil {
		lastStamp = k.generator.LastStamp()
	}
	k.generator, k.previous = nil, max(k.previous, lastStamp)
	return lastStamp
}

func (k *Keeper) extend(until int64) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.generator.Extend(until)
}

// Layout is that of the IDs.
func (k *Keeper) Layout() snowflake.Layout { return k.cfg.Layout }

// Check says why a request could never be met.
func (k *Keeper) Check(n, tag int64) error {
	if supply := k.cfg.Layout.Supply(k.cfg.MaxLead + k.cfg.RequestTimeout); n > supply {
		return service.Invalid("this snowflake layout can supply at most %d IDs within the request timeout; ask for fewer", supply)
	}
	return k.cfg.Layout.CheckTag(tag)
}

// Draw adds n IDs to an empty batch, or fails. It allocates only if it must wait.
func (k *Keeper) Draw(ctx context.Context, n, tag int64, batch *service.Batch) error {
	if err := k.Check(n, tag); err != nil {
		return err
	}
	r := request{left: n, tag: tag, patience: k.cfg.RequestTimeout}
	obstacle := k.stamp(&r, batch)
	if r.left == 0 {
		return nil
	}
	defer k.endFilling(&r)
	ctx, cancel := context.WithTimeout(ctx, k.cfg.RequestTimeout)
	defer cancel()
	deadline, _ := ctx.Deadline()
	for asked := false; r.left > 0; obstacle = k.stamp(&r, batch) {
		passes := false
		switch {
		case obstacle.sleep > 0:
			passes = service.Sleep(ctx, obstacle.sleep) == nil
		case obstacle.pass != nil && !asked:
			service.Nudge(k.wake)
			asked, passes = true, service.Await(ctx, obstacle.pass) == nil
		}
		if !passes {
			batch.Reset()
			return obstacle.err
		}
		r.patience = time.Until(deadline)
	}
	return nil
}

// obstacle is why stamping stopped. It may clear after a sleep, or after the keeper's next pass.
type obstacle struct {
	err   error
	sleep time.Duration
	pass  <-chan struct{}
}

// stamp adds what it can of a request without waiting. If some is left, the obstacle says why.
func (k *Keeper) stamp(r *request, batch *service.Batch) obstacle {
	k.mu.Lock()
	defer k.mu.Unlock()
	reading := k.cfg.Clock.Read()
	if o := k.obstacle(reading); o.err != nil {
		return o
	}
	n, rest := k.share(r, reading)
	lead := k.cfg.MaxLead.Milliseconds()
	for n > 0 {
		got, err := k.generator.Stamp(reading.Highest, lead, n, r.tag)
		switch {
		case err == nil:
			batch.Add(got)
			n, r.left = n-got.Len(), r.left-got.Len()
		case errors.Is(err, snowflake.ErrTooEarly):
			return k.awaitTicks(1, reading)
		case errors.Is(err, snowflake.ErrWindowEnded):
			return k.needsPass(noWindow())
		default:
			return obstacle{err: k.layoutEnded()}
		}
	}
	return rest
}

// obstacle says why nothing can be stamped at a reading. The caller holds mu.
func (k *Keeper) obstacle(r clock.Reading) obstacle {
	switch {
	case k.stopped:
		return obstacle{err: service.Stopping()}
	case errors.Is(k.problem, dao.ErrReplaced): // the window is no longer this node's alone
		return obstacle{err: k.problem}
	case r.Tier == clock.Unaccepted && k.generator != nil && !errors.Is(k.problem, service.ErrClockOffline):
		return obstacle{err: refusal(r), pass: k.nextPass}
	case r.Tier == clock.Refuse || r.Tier == clock.Offline:
		if k.problem == nil && r.Tier == clock.Offline {
			service.Nudge(k.wake)
		}
		return obstacle{err: refusal(r)}
	case r.Tier == clock.Unaccepted || k.generator == nil || r.Highest >= k.generator.Until()+k.cfg.Layout.TickMS:
		return k.needsPass(noWindow())
	case r.Highest >= k.cfg.Layout.End():
		return obstacle{err: k.layoutEnded()}
	case r.Tier == clock.Wait:
		return obstacle{err: refusal(r), sleep: r.Behind()}
	}
	return obstacle{}
}

// needsPass lets a request wait for the keeper, unless the keeper is known to be failing.
func (k *Keeper) needsPass(otherwise error) obstacle {
	if k.problem != nil {
		return obstacle{err: k.problem}
	}
	return obstacle{err: otherwise, pass: k.nextPass}
}

func tooEarly() error {
	return service.Fail(service.ErrClockBehind, "this node has issued every ID that its clock allows so far; try again or try another node")
}

func noWindow() error {
	return service.Fail(service.ErrNoWorker, "this node holds no worker ID for the present time; try again or try another node")
}

func (k *Keeper) layoutEnded() error {
	return service.Fail(service.ErrExhausted, "the snowflake layout ran out at %s; move to another with `idmint adopt`", clock.Format(k.cfg.Layout.End()))
}

// Status is the keeper's state at one moment.
type Status struct {
	service.Health
	Reading       clock.Reading
	Events        clock.Events
	Worker        int64 // -1 without a term
	ReservedUntil int64
}

// Status reports without waiting.
func (k *Keeper) Status() Status {
	k.mu.Lock()
	defer k.mu.Unlock()
	s := Status{Reading: k.cfg.Clock.Read(), Events: k.cfg.Clock.Events(), Worker: -1}
	o := k.obstacle(s.Reading)
	s.Starting, s.Serving, s.Problem = !k.tried, o.err == nil || o.sleep > 0, k.problem
	s.HasServed, s.Held = k.hasServed, errors.Is(k.problem, errHeld)
	if !s.Serving {
		s.Problem = o.err
	}
	if k.generator != nil {
		s.Worker, s.ReservedUntil = k.generator.Worker(), k.generator.Until()
	}
	return s
}
