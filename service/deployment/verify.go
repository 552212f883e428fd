package deployment

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/heal/roll"
)

// This file keeps rule V9: nodes and commands take a database as it is only if a second record, or an operator, vouches for it.

func witnessFileLost() error {
	return roll.Cures(0, "the embedded store's witness, witness.db, is missing or is a copy")
}

// Verify fails with service.ErrUnverified if nothing vouches for stripe 0, which has these settings.
func (w Wanted) Verify(ctx context.Context, stores Stores, stored dao.Settings) error {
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
	case w.witnessFileIsLost(stored, header):
		return witnessFileLost()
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
