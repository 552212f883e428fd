package deployment

import (
	"context"
	"fmt"
	"slices"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/snowflake"
)

// survey is what an adoption or a recovery starts from.
type survey struct {
	stored  dao.Settings
	notes   dao.Notes
	stripes []stripe
	unsound []error // for stripe 0, and each of those
	target  dao.Roster
	old     dao.Registry // nil unless the recorded registry answered with its recorded identity
	past    dao.Roster   // what old holds
	// restored is set by a recovery whose registry came back from a backup, so that its records cannot be trusted.
	restored bool
	// The time by this host's clock, and by the database's.
	hostNow, storeNow int64
}

// now errs on the late side, which is the safe one for a floor.
func (s survey) now() int64 { return max(s.hostNow, s.storeNow) }

// stripe is a database other than stripe 0, as a survey found it.
type stripe struct {
	Database
	own dao.Settings
}

// survey reads all but the counters.
func (a *Adoption) survey(ctx context.Context) (s survey, err error) {
	main := a.Databases[0]
	s.stored, err = service.Bounded(ctx, main.Settings)
	if err != nil {
		return s, err
	}
	if s.stored.Stripe != 0 || s.stored.Moved != "" || s.stored.Arriving != "" || s.stored.Cloning != "" {
		return s, a.compare(s.stored)
	}
	s.notes, err = service.Bounded(ctx, main.Notes)
	if err != nil {
		return s, err
	}
	s.stripes, err = readStripes(ctx, slices.Concat(a.Databases[1:], a.Leaving))
	if err != nil {
		return s, err
	}
	s.unsound, err = unsound(ctx, s.stored, main, s.stripes)
	if err != nil {
		return s, err
	}
	if s.stored.Revision == 0 && s.unsound[0] == nil {
		s.unsound[0] = a.checkPartial(ctx, main)
	}
	if !a.Snowflake && s.stored.Registry != "" { // such a configuration has no say in the layout
		a.Layout = snowflake.Layout(s.stored.Layout)
	}
	if a.needsRegistry() {
		s.target, err = service.Bounded(ctx, a.Registry.Roster)
		if err != nil {
			return s, err
		}
	}
	if a.witnessFileFails(s.stored, s.target.Header) && !s.stored.Adopting && !s.stored.Location.InEtcd() {
		s.unsound[0] = witnessFileFailure()
	}
	s.old, s.past = findRegistry(ctx, s.stored, a.Registry, s.target, a.Open)
	return a.readClocks(ctx, s)
}

func (a *Adoption) readClocks(ctx context.Context, s survey) (_ survey, err error) {
	s.storeNow, err = service.Bounded(ctx, a.Databases[0].Now)
	s.hostNow, _ = a.Clock()
	return s, err
}

// findRegistry looks for the recorded registry: first in the configured one, whose roster is given, and
// then at the recorded location. It is nil if neither answers with the recorded identity.
func findRegistry(ctx context.Context, stored dao.Settings, configured dao.Registry, roster dao.Roster, open func(dao.Location) dao.Registry) (dao.Registry, dao.Roster) {
	if stored.Registry == "" {
		return nil, dao.Roster{}
	}
	if stored.Registry == roster.Header.Identity {
		return configured, roster
	}
	recorded := open(stored.Location)
	roster, err := service.Bounded(ctx, recorded.Roster)
	if err != nil || roster.Header.Identity != stored.Registry {
		return nil, dao.Roster{}
	}
	return recorded, roster
}

func readStripes(ctx context.Context, databases []Database) ([]stripe, error) {
	stripes := make([]stripe, len(databases))
	for i, db := range databases {
		err := db.Prepare(ctx)
		if err == nil {
			stripes[i].own, err = service.Bounded(ctx, db.Settings)
		}
		if err != nil {
			return nil, fmt.Errorf("stripe %d: %w", i+1, err)
		}
		stripes[i].Database = db
	}
	return stripes, nil
}

// checkPlaces refuses a stripe that belongs elsewhere. Those that are being left may come in any order.
func (a *Adoption) checkPlaces(s survey) error {
	for i, stripe := range s.stripes {
		k := i + 1
		if k >= len(a.Databases) {
			k = stripe.own.Stripe
		}
		if err := misplaced(s.stored, stripe.own, k); err != nil {
			return fmt.Errorf("stripe %d: %w", i+1, err)
		}
	}
	return nil
}

// missingStripes lists the recorded stripes that are not among some databases.
func missingStripes(stored dao.Settings, stripes []stripe) (missing []int) {
	for i, identity := range stored.Stripes {
		if !slices.ContainsFunc(stripes, func(s stripe) bool { return s.own.Store == identity }) {
			missing = append(missing, i+1)
		}
	}
	return missing
}

// liveNode refuses to go on while a node holds a lease.
func (s survey) liveNode() error {
	for _, w := range slices.Concat(s.past.Workers, s.target.Workers) {
		if w.Live {
			return fmt.Errorf("node %q is live, with worker ID %d; stop every node first (the lease of a killed node, or one in a backup, lapses after snowflake.lease_ttl)",
				w.Node, w.ID)
		}
	}
	return nil
}
