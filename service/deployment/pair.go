package deployment

import (
	"cmp"
	"context"
	"fmt"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/witness"
)

// This file keeps a witness and its database together (rules V4 and V6).

func belongsToAnother(stored dao.Settings, header dao.Header) bool {
	return header.Store != "" && header.Store != stored.Store
}

// predatesWitness reports whether a database may be from before a recovery that was not exact. The witness knows
// neither the halts of that, nor the bizs that it could not see (rule R1).
func predatesWitness(stored dao.Settings, header dao.Header) bool {
	return header.Witness && header.ExactFor != "" && header.ExactFor != stored.Registry
}

func fromDifferentTimes() error {
	return fmt.Errorf("%w: the database and its witness are from different times. After a restore, leave out any --nothing-lost, "+
		"and run `idmint recover --stores database`; name etcd if that was restored", ErrDisagrees)
}

// witnessFileFails reports whether the embedded store has had a witness, and the file cannot vouch for it.
func (w Wanted) witnessFileFails(stored dao.Settings, header dao.Header) bool {
	hadOne := w.Witness && !w.Location.InEtcd() && stored.Witness && stored.Registry != ""
	return hadOne && (header.Store == "" || predatesWitness(stored, header))
}

func (w Wanted) anothersWitness(stored dao.Settings, header dao.Header) error {
	place, own := "in witness.db", "a data_dir"
	if w.Location.InEtcd() {
		place, own = describe(w.Location), "an etcd.prefix"
	}
	found := "is another one"
	if stored.Registry == "" {
		found = "is new or empty"
	}
	return fmt.Errorf("%w: the witness %s belongs to the database %s, and this database %s. "+
		"If that one was lost, restore it, or run `idmint recover --stores database`. If this is a second deployment, give it %s of its own",
		ErrDisagrees, place, cmp.Or(header.Store, "that wrote it"), found, own)
}

// checkEmptyDatabase refuses before the first node has written anything. If the witness does not answer now,
// joining it will refuse.
func checkEmptyDatabase(ctx context.Context, cfg Config) error {
	if !cfg.Witness {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, service.StoreTimeout/3)
	defer cancel()
	roster, err := cfg.Registry.Roster(ctx)
	if err != nil || roster.Header.Store == "" || roster.Header.Retired {
		return nil
	}
	stored, err := cfg.Databases[0].Settings(ctx) // another first node may have written both by now
	if err != nil || stored.Revision != 0 {
		return err
	}
	return cfg.anothersWitness(stored, roster.Header)
}

// checkUnclaimedWitness covers a witness that does not say whose it is: it has tops, and this database has never used it.
func checkUnclaimedWitness(ctx context.Context, cfg Config, stored dao.Settings, header dao.Header) error {
	if !cfg.Witness || stored.Registry != "" || header.Store != "" {
		return nil
	}
	empty, err := witness.New(cfg.Tops).IsEmpty(ctx)
	if err != nil || empty {
		return err
	}
	if latest, err := cfg.Databases[0].Settings(ctx); err != nil || latest.Registry != "" { // likewise
		return err
	}
	return cfg.anothersWitness(stored, header)
}

// claimWitness is the header once it names the database, and says whether the witness has every top.
func (w Wanted) claimWitness(stored dao.Settings, header dao.Header) dao.Header {
	switch {
	case !w.Witness:
	case header.Store == "":
		header.Store, header.Witness = stored.Store, stored.Witness
	case !stored.Witness && header.GainedAt != stored.Fence: // it was turned off, and this is no backup from before it was gained
		header.Witness = false
	}
	return header
}
