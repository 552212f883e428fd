package roll

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

const (
	// nobody is the owner of a worker record that only keeps a window reserved. No process renews or releases it.
	nobody = "nobody"
	// clockSlack is how far, in milliseconds, a node's clock may be from the database's.
	clockSlack = 60_000
	// maxWindows bounds the worker IDs that a member shows. It has more than one only after it has lost a record.
	maxWindows = 4
)

// claim is a worker record that this process wrote, in a write that counted.
type claim struct {
	dao.Worker
	shown time.Time // unless zero, when the others have had time to see it on the roll
}

// registry is the worker records in stripe 0, with every claim and renewal shown to the gate. One Keeper uses it.
type registry struct {
	dao.Registry
	roll *Roll
	gate *gate

	// The latest claim, which may not have been acknowledged, and the term in which it was first sent.
	owner, term string
}

// Registry is for the process's Keeper.
func (r *Roll) Registry() dao.Registry {
	return &registry{Registry: r.cfg.Registry, roll: r, gate: r.members[0].gate}
}

// SwapWorker implements dao.Registry.
func (r *registry) SwapWorker(ctx context.Context, identity string, old, next dao.Worker) (revision int64, err error) {
	swap := func(ctx context.Context) (err error) {
		revision, err = r.Registry.SwapWorker(ctx, identity, old, next)
		return err
	}
	known, isOurs := r.gate.claimOf(next)
	isClaim := next.Owner != old.Owner || next.Owner == r.owner
	switch {
	case !r.roll.needed() || (!isOurs && !isClaim):
		err = swap(ctx)
		return revision, err
	case isOurs && next.ReservedUntil < known.ReservedUntil && next.ReservedUntil <= old.ReservedUntil: // a release
		r.gate.release(next)
		err = swap(ctx)
		return revision, err
	}

	a, err := r.gate.await(ctx)
	if err != nil {
		return 0, err
	}
	if next.Owner != old.Owner {
		r.owner, r.term = next.Owner, a.term
	}
	if next.Owner == r.owner && a.term != r.term { // it may have been made over a record that had gone back in time
		next.Owner = nobody
		return 0, cmp.Or(swap(ctx), dao.ErrConflict)
	}
	err = r.gate.guard(ctx, a, swap, func(int64) error {
		r.gate.keepClaim(next)
		return nil
	})
	if err == nil && next.Owner == r.owner {
		err = r.gate.showClaim(ctx, a, next.ID)
	}
	if errors.Is(err, dao.ErrConflict) && r.gate.admission() != a { // the record may be behind, so it is not worth reading yet
		return 0, errCalling
	}
	if err == nil && next.Owner == r.owner {
		r.owner = ""
	}
	return revision, err
}

func (g *gate) claimOf(w dao.Worker) (claim, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	known, found := g.workers[w.ID]
	return known, found && known.Owner == w.Owner
}

// keepClaim needs mu.
func (g *gate) keepClaim(w dao.Worker) {
	known := g.workers[w.ID]
	if known.Owner != w.Owner {
		known.shown = time.Time{}
	}
	known.Worker = w
	g.workers[w.ID] = known
}

// release comes before the write, as giveBack does.
func (g *gate) release(w dao.Worker) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.keepClaim(w)
}

// showClaim waits until the others know the worker ID, so that they can keep it reserved if the database loses the claim.
func (g *gate) showClaim(ctx context.Context, a *admission, id int64) error {
	service.Nudge(g.wake)
	for {
		g.mu.Lock()
		shown, changed := g.workers[id].shown, g.changed
		g.mu.Unlock()
		if shown.IsZero() {
			if service.Await(ctx, changed) != nil {
				return errCalling
			}
			continue
		}
		if err := cmp.Or(sleepUntil(ctx, shown), sleepUntil(ctx, a.from)); err != nil {
			return err
		}
		_, err := g.check(ctx, a)
		return err
	}
}

// claims lists those whose windows may still matter, the latest first.
func (g *gate) claims(now int64) []claim {
	g.mu.Lock()
	defer g.mu.Unlock()
	all := slices.SortedFunc(maps.Values(g.workers), func(a, b claim) int {
		return cmp.Or(cmp.Compare(b.ReservedUntil, a.ReservedUntil), cmp.Compare(a.ID, b.ID))
	})
	return slices.DeleteFunc(all, func(c claim) bool { return !c.shown.IsZero() && c.ReservedUntil+clockSlack < now })
}

// noteShown says when the others will have seen some claims, which are on the roll now.
func (g *gate) noteShown(claims []claim, shown time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range claims {
		if known := g.workers[c.ID]; known.Owner == c.Owner && known.shown.IsZero() {
			known.shown = shown
			g.workers[c.ID] = known
			g.broadcast()
		}
	}
}

func windowsOf(claims []claim) (windows []dao.Window) {
	for _, c := range claims[:min(len(claims), maxWindows)] {
		windows = append(windows, dao.Window{ID: c.ID, ClaimOrder: c.ClaimOrder, Until: c.ReservedUntil})
	}
	return windows
}

// restoreWorker makes a record cover a window. It reports whether the record ended before that.
func (m *member) restoreWorker(ctx context.Context, known dao.Worker) (behind bool, err error) {
	identity, err := m.cfg.Gate.Identity(ctx)
	if err != nil {
		return false, err
	}
	err = service.Do(ctx, func(ctx context.Context) error {
		stored, err := m.cfg.Registry.Worker(dao.FromPrimary(ctx), known.ID)
		if err != nil {
			return err
		}
		if known.Owner == nobody && stored.ClaimOrder > known.ClaimOrder { // a later claim began above the window
			return nil
		}
		next := known
		behind = stored.ReservedUntil < known.ReservedUntil
		if known.Owner == nobody || !behind {
			// An earlier owner, which the database has brought back, could release the record, and with it the window.
			mayRelease := stored.Owner != known.Owner && stored.Owner != nobody && stored.ClaimOrder <= known.ClaimOrder
			if !behind && !mayRelease {
				return nil
			}
			next = stored
			next.Owner, next.ReservedUntil = nobody, max(stored.ReservedUntil, known.ReservedUntil)
		}
		_, err = m.cfg.Registry.SwapWorker(ctx, identity, stored, next)
		return err
	})
	return behind, err
}
