package roll

import (
	"context"
	"sync"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// fresh is how long a sighting spares the read before a write. No server restarts within it.
const fresh = 100 * time.Millisecond

var errCalling = service.Fail(service.ErrRollCall,
	"the database has restarted, failed over or been restored, and the nodes are checking that it lost nothing; try again")

// admission is a process's leave to write, in one life and between two calls.
type admission struct {
	life dao.Life
	term string
	from time.Time // when the others have had time to see the process on the roll

	revision int64 // the highest that the roll has had since; the gate's mu guards it
}

// gate decides which writes count, and remembers them.
type gate struct {
	id   string
	db   dao.Rolls
	wake chan struct{} // of the member's loop

	mu       sync.Mutex
	admitted *admission    // nil while no write counts
	refusal  error         // why not, if waiting will not help
	problem  error         // why not, otherwise; nil only at the start
	changed  chan struct{} // closed when those change
	last     dao.Sighting
	lastAt   time.Time
	proved   bool // the database has lost a write of this process
	answers  int  // how often the process has begun to tell what it remembers
	memory
}

func (g *gate) broadcast() {
	close(g.changed)
	g.changed = make(chan struct{})
}

func (g *gate) admit(a *admission) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.proved {
		g.admitted, g.refusal, g.problem = a, nil, nil
		g.broadcast()
	}
}

// pause makes writes wait.
func (g *gate) pause(why error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.admitted, g.refusal, g.problem = nil, nil, why
}

// refuse makes writes fail.
func (g *gate) refuse(why error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.admitted, g.refusal, g.problem = nil, why, why
	g.broadcast()
}

// doubt ends an admission, and has the loop look at the database. The caller holds mu.
func (g *gate) doubt(a *admission, proved bool) {
	if g.admitted == a {
		g.admitted, g.problem, g.proved = nil, errCalling, proved
		service.Nudge(g.wake)
	}
}

func (g *gate) admission() *admission {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.admitted
}

func (g *gate) hasProof() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.proved
}

func (g *gate) health() service.Health {
	g.mu.Lock()
	defer g.mu.Unlock()
	serving := g.admitted != nil && !time.Now().Before(g.admitted.from)
	return service.Health{Serving: serving, Starting: !serving && g.problem == nil, Problem: g.problem}
}

// await waits until the process is on a roll that has no open call.
func (g *gate) await(ctx context.Context) (*admission, error) {
	for {
		g.mu.Lock()
		admitted, refusal, starting, changed := g.admitted, g.refusal, g.problem == nil, g.changed
		g.mu.Unlock()
		if admitted != nil {
			return admitted, nil
		}
		if refusal != nil {
			return nil, refusal
		}
		if starting {
			service.Nudge(g.wake)
		}
		if service.Await(ctx, changed) != nil {
			return nil, errCalling
		}
	}
}

func sleepUntil(ctx context.Context, t time.Time) error {
	wait := time.Until(t)
	if wait > 0 && service.Sleep(ctx, wait) != nil {
		return service.Fail(service.ErrRollCall, "this node has only just joined the others; try again")
	}
	return nil
}

// look reads the roll and the life.
func (g *gate) look(ctx context.Context) (dao.Sighting, error) {
	seen, err := g.db.Roll(ctx)
	if err != nil {
		return seen, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.last, g.lastAt = seen, time.Now()
	if a := g.admitted; a != nil && g.holds(a, seen) {
		a.revision = max(a.revision, seen.Roll.Revision)
	}
	return seen, nil
}

func (g *gate) holds(a *admission, seen dao.Sighting) bool {
	return seen.Life.Is(a.life) && seen.Roll.Term == a.term && seen.Roll.Call == nil && find(&seen.Roll, g.id) != nil
}

// check returns the roll's revision if an admission still holds, and otherwise dao.ErrConflict.
func (g *gate) check(ctx context.Context, a *admission) (int64, error) {
	g.mu.Lock()
	before := a.revision
	g.mu.Unlock()
	holds := func(seen dao.Sighting) bool { return g.holds(a, seen) && seen.Roll.Revision >= before }

	seen, err := g.look(ctx)
	if err != nil || !holds(seen) { // a proxy may have sent that read to a replica
		seen, err = g.look(dao.FromPrimary(ctx))
	}
	if err != nil {
		return 0, err
	}
	if holds(seen) {
		return seen.Roll.Revision, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.doubt(a, seen.Roll.Revision < before)
	return 0, dao.ErrConflict
}

// checkBefore only saves numbers: a write that does not count is a gap.
func (g *gate) checkBefore(ctx context.Context, a *admission) error {
	g.mu.Lock()
	sure := time.Since(g.lastAt) < fresh && g.holds(a, g.last)
	g.mu.Unlock()
	if sure {
		return nil
	}
	_, err := g.check(ctx, a)
	return err
}

// guard makes a write, and lets it count only if the admission holds after it (rule V7). A check before it would not do,
// since that may reach the old primary, and the write the new one. remember runs under mu, with the roll's revision.
func (g *gate) guard(ctx context.Context, a *admission, write func(context.Context) error, remember func(at int64) error) error {
	var at int64
	err := g.db.OnOneConnection(ctx, func(ctx context.Context) (err error) {
		if err := g.checkBefore(ctx, a); err != nil {
			return err
		}
		if err := write(ctx); err != nil {
			return err
		}
		at, err = g.check(ctx, a)
		return err
	})
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.admitted != a { // the process may have answered a call without this write
		return dao.ErrConflict
	}
	return remember(at)
}
