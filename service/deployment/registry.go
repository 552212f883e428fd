package deployment

import (
	"context"
	"maps"
	"slices"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/snowflake"
)

// blindFloor covers whatever a registry that cannot be read, or trusted, may have reserved. The
// database's notes have the windows that go beyond it.
func (a *Adoption) blindFloor(s survey) int64 {
	if s.restored || (s.stored.Registry != "" && s.old == nil) {
		return coveredUntil(s.now(), a.Horizon) + noticeWithin.Milliseconds()
	}
	return 0
}

// pastWorkers is every reservation from before that is known, with the noted ones if the registry is in doubt.
func (a *Adoption) pastWorkers(s survey) []dao.Worker {
	workers := slices.Clone(s.past.Workers)
	if a.blindFloor(s) == 0 {
		return workers
	}
	for _, id := range slices.Sorted(maps.Keys(s.notes.Windows)) {
		workers = append(workers, dao.Worker{ID: id, Owner: "noted", ReservedUntil: s.notes.Windows[id]})
	}
	return workers
}

// layoutFloor is the floor above which the new layout exceeds all that earlier ones could have issued.
func (a *Adoption) layoutFloor(s survey) (floor int64) {
	past := dao.Roster{Workers: a.pastWorkers(s)}
	past.Header.Layout, past.Header.Floor = s.stored.Layout, max(s.past.Header.Floor, a.blindFloor(s))
	for _, roster := range []dao.Roster{past, s.target} {
		layout := snowflake.Layout(roster.Header.Layout)
		if layout == a.Layout || layout == (snowflake.Layout{}) {
			continue
		}
		reserved := roster.Header.Floor
		for _, w := range roster.Workers {
			reserved = max(reserved, w.ReservedUntil)
		}
		floor = max(floor, a.Layout.FloorAbove(layout.Highest(reserved)))
	}
	return floor
}

// takeOver makes the configured registry cover all that the old one reserved, under a new identity. No
// node that cannot be seen writes to either afterwards.
func (a *Adoption) takeOver(ctx context.Context, s survey, store string, work rewrite) (identity string, err error) {
	header := s.target.Header
	sameLayout := header.Layout == dao.Layout(a.Layout)
	if header.Fence() == s.stored.Registry && sameLayout && s.stored.Witness == a.Witness && work.recovering == nil {
		return header.Identity, nil
	}
	// Read again after retiring: such a node may have renewed until then.
	if s.old != nil && (s.past.Header.Identity != header.Identity || !sameLayout) {
		s.past, err = retire(ctx, s.old, false)
		if err != nil {
			return "", err
		}
	}
	if !sameLayout {
		s.target, err = retire(ctx, a.Registry, false)
		if err != nil {
			return "", err
		}
	}
	s.notes, err = service.Bounded(ctx, a.Databases[0].Notes)
	if err != nil {
		return "", err
	}
	s, err = a.readClocks(ctx, s)
	if err != nil {
		return "", err
	}
	header = dao.Header{
		Revision: s.target.Header.Revision, Identity: a.Random.Token(), Layout: dao.Layout(a.Layout),
		Floor: max(s.target.Header.Floor, s.past.Header.Floor, a.blindFloor(s), a.layoutFloor(s)),
		Store: store, Witness: work.witnessed, Trust: header.Trust, ExactFor: header.ExactFor,
	}
	if err := service.Do(ctx, func(ctx context.Context) error { return a.Registry.SwapHeader(ctx, header) }); err != nil {
		return "", err
	}
	if header.Floor > s.now() {
		a.Say("The old registry's reservations are unknown, so no snowflake ID is issued before %s.\n"+
			"That is safe if every old node is stopped, and none had a snowflake.horizon above %s.", clock.Format(header.Floor), a.Horizon)
	}
	return header.Identity, copyWorkers(ctx, a.Registry, header.Identity, a.pastWorkers(s))
}

// sealRegistry records in both stores what later commands may rely on.
func (a *Adoption) sealRegistry(ctx context.Context, s survey, identity, store string, work rewrite) error {
	roster, err := service.Bounded(ctx, a.Registry.Roster)
	if err != nil {
		return err
	}
	if roster.Header.Fence() != identity {
		return dao.ErrRegistryChanged
	}
	changesTrust := work.recovering != nil || work.trust != dao.Trust{}
	err = editNotes(ctx, a.Databases[0], func(notes *dao.Notes) {
		if a.Location.InEtcd() {
			addWindows(notes, s.storeNow, farWindows(roster.Workers, coveredUntil(s.storeNow, a.Horizon)))
		}
		if changesTrust {
			notes.Trust = work.trust
		}
	})
	if err != nil {
		return err
	}
	roster.Header.ExactFor, err = exactFor(ctx, roster.Header, a.Databases[0], work.blind)
	if err != nil {
		return err
	}
	roster.Header.Store, roster.Header.Witness, roster.Header.GainedAt = store, a.Witness, ""
	if changesTrust {
		roster.Header.Trust = work.trust
	}
	return service.Do(ctx, func(ctx context.Context) error { return a.Registry.SwapHeader(ctx, roster.Header) })
}

// retire makes a registry refuse every claim and renewal, and returns its final state.
func retire(ctx context.Context, registry dao.Registry, moved bool) (dao.Roster, error) {
	roster, err := service.Bounded(ctx, registry.Roster)
	if err != nil || roster.Header.Identity == "" {
		return roster, err
	}
	roster.Header.Retired, roster.Header.Moved = true, moved
	if err := service.Do(ctx, func(ctx context.Context) error { return registry.SwapHeader(ctx, roster.Header) }); err != nil {
		return roster, err
	}
	return service.Bounded(ctx, registry.Roster)
}

// copyWorkers only ever raises a reserved_until.
func copyWorkers(ctx context.Context, registry dao.Registry, identity string, workers []dao.Worker) error {
	for _, w := range workers {
		err := service.Do(ctx, func(ctx context.Context) error {
			there, err := registry.Worker(ctx, w.ID)
			if err != nil || there.ReservedUntil >= w.ReservedUntil {
				return err
			}
			_, err = registry.SwapWorker(ctx, identity, there, w)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
