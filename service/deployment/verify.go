package deployment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/heal/roll"
)

// This file keeps rule V9: nodes and commands take a database as it is only if a second record, or an operator, vouches for it.

func witnessFileFailure() error {
	return roll.Cures(0, "the embedded store's witness, witness.db, is missing or is a copy, or idmint.db is from before a recovery that was not exact")
}

// checkPartial refuses a database that has no settings, if nodes have counted in it. The settings come before a
// deployment's first reservation, and after the counters in a dump.
func (w Wanted) checkPartial(ctx context.Context, db Database) error {
	if w.Table.Foreign() {
		return nil
	}
	used, err := service.Bounded(ctx, func(ctx context.Context) (bool, error) { return hasCounted(ctx, db) })
	if err != nil || !used {
		return err
	}
	stored, err := service.Bounded(ctx, db.Settings) // another first node may have begun by now
	if err != nil || stored.Revision != 0 {
		return err
	}
	return service.Fail(service.ErrUnverified, "the database has counters that were used, and no settings, so a restore is under way or was cut short. "+
		"Restore every table, and run `idmint recover --stores database`")
}

// hasCounted reads one page, so that a first node starts on a table of any size.
func hasCounted(ctx context.Context, table dao.Sequences) (bool, error) {
	periods, err := table.Periods(ctx, dao.Counter{}, 1)
	if err != nil || len(periods) > 0 {
		return err == nil, err
	}
	rows, err := table.List(ctx, dao.Page{Limit: service.PageSize, Tombstones: true, WithSeries: true})
	return slices.ContainsFunc(rows, biz.HasReserved), err
}

// Verify fails with service.ErrUnverified if nothing vouches for stripe 0, which has these settings.
func (w Wanted) Verify(ctx context.Context, stores Stores, stored dao.Settings) error {
	if stored.Revision == 0 {
		if err := w.checkPartial(ctx, stores.Databases[0]); err != nil {
			return err
		}
	}
	if stored.Witness && (stored.Location.InEtcd() || w.Location.InEtcd()) {
		return nil
	}
	var unverified error
	if !stored.Witness {
		seen, err := stores.Databases[0].Roll(dao.FromPrimary(ctx))
		if errors.Is(err, dao.ErrReadOnly) { // the roll call looks again once it takes writes
			return nil
		}
		if err != nil || !roll.IsUnverified(seen) {
			return err
		}
		unverified = roll.Unverified(0, seen)
	}
	if !w.Witness {
		return unverified
	}
	roster, err := stores.Registry.Roster(ctx)
	switch header := roster.Header; {
	case err != nil:
		return err
	case w.witnessFileFails(stored, header):
		return witnessFileFailure()
	case header.Witness && header.Store == stored.Store && header.GainedAt == stored.Fence: // a backup from before the witness
		return nil
	}
	return unverified
}

// unsound says, for each database, why its counters may be behind with no witness to tell. Stripe 0 comes first.
func unsound(ctx context.Context, stored dao.Settings, main Database, stripes []stripe) ([]error, error) {
	problems := make([]error, 1+len(stripes))
	if stored.Witness {
		return problems, nil
	}
	for k, db := range append([]stripe{{Database: main}}, stripes...) {
		seen, err := service.Bounded(ctx, db.Roll)
		if err != nil {
			return nil, err
		}
		problems[k] = roll.Unsound(cmp.Or(db.own.Stripe, k), seen)
	}
	return problems, nil
}

func checkSound(ctx context.Context, stored dao.Settings, main Database, stripes []stripe) error {
	problems, err := unsound(ctx, stored, main, stripes)
	return cmp.Or(err, errors.Join(problems...))
}

// recordLives says that some databases are sound as they are. No node may be able to write to them.
func recordLives(ctx context.Context, databases []Database, random service.Random) error {
	for k, db := range databases {
		if err := roll.RecordLife(ctx, db, random); err != nil {
			return fmt.Errorf("stripe %d: %w", k, err)
		}
	}
	return nil
}
