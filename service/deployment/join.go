package deployment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/snowflake"
)

// ErrDisagrees means that a node's configuration differs from what the deployment has recorded.
var ErrDisagrees = errors.New("this node disagrees with the deployment")

func disagree(format string, args ...any) error {
	return fmt.Errorf("%w: %s. Correct the configuration, or, if the change is meant, stop all nodes and run `idmint adopt`",
		ErrDisagrees, fmt.Sprintf(format, args...))
}

// joinDatabase compares the recorded settings with the wanted ones. The first node records its own.
func joinDatabase(ctx context.Context, cfg Config) (dao.Settings, error) {
	for {
		stored, err := cfg.Databases[0].Settings(ctx)
		if err != nil {
			return dao.Settings{}, err
		}
		if stored.Revision != 0 {
			if err := cfg.compare(stored); err != nil {
				return dao.Settings{}, err
			}
			return stored, nil
		}
		if err := checkEmptyDatabase(ctx, cfg); err != nil {
			return dao.Settings{}, err
		}
		if err := cfg.checkPartial(ctx, cfg.Databases[0]); err != nil {
			return dao.Settings{}, err
		}
		first := dao.Settings{Fence: cfg.Random.Token(), Store: cfg.Random.Token(), Witness: cfg.Witness, Stride: cfg.Stride, Table: cfg.Table}
		if err := cfg.Databases[0].SwapSettings(ctx, first); err != nil && !errors.Is(err, dao.ErrConflict) {
			return dao.Settings{}, err
		}
	}
}

// Check says why a node would not join a deployment with these settings and this registry.
func (w Wanted) Check(stored dao.Settings, header dao.Header) (err error) {
	if stored.Revision != 0 {
		err = w.compare(stored)
	}
	if err == nil && w.needsRegistry() {
		err = w.compareRegistry(stored, header)
	}
	return err
}

// unavailable refuses a database that a recovery or a move is working on, or has left (rule R8).
func unavailable(stored dao.Settings) error {
	switch {
	case stored.Moved != "":
		return fmt.Errorf("%w: it has moved to %s. Use that configuration; if `idmint move` did not finish, run it again", ErrDisagrees, stored.MovedTo)
	case stored.Arriving != "":
		return fmt.Errorf("%w: `idmint move` has begun to fill this database and not finished; wait for it, or run it again", ErrDisagrees)
	case stored.Cloning != "":
		return fmt.Errorf("%w: `idmint clone` has begun and not finished; wait for it, or run it again", ErrDisagrees)
	case len(stored.Recovering) > 0:
		return fmt.Errorf("%w: a recovery has begun and not finished; wait for it, or run `idmint recover --stores %s --yes` again",
			ErrDisagrees, strings.Join(stored.Recovering, ","))
	}
	return nil
}

// compare checks all that can be checked without the registry.
func (w Wanted) compare(stored dao.Settings) error {
	if err := unavailable(stored); err != nil {
		return err
	}
	sharesRegistry := stored.Registry != "" && w.needsRegistry()
	switch {
	case stored.Adopting:
		return fmt.Errorf("%w: `idmint adopt` has begun and not finished; wait for it, or run it again", ErrDisagrees)
	case stored.Stripe != 0:
		return fmt.Errorf("%w: the DSN must be stripe 0, and leads to stripe %d", ErrDisagrees, stored.Stripe)
	case stored.Table != w.Table:
		return disagree("the bizs are in the table %s here, and in %s in the deployment", w.Table, stored.Table)
	case stored.Stride != w.Stride:
		return disagree("there is %s here, and %s in the deployment", describeStride(w.Stride), describeStride(stored.Stride))
	case sharesRegistry && stored.Location.InEtcd() != w.Location.InEtcd():
		return disagree("the registry is %s here, and %s in the deployment", describe(w.Location), describe(stored.Location))
	case stored.Witness && !w.Witness: // the other way round, the deployment gains it (rule V1)
		return disagree("segment.witness is off here, or there is no etcd for it, and it is on in the deployment")
	case !sharesRegistry:
		return nil
	}
	return w.compareLayout(stored.Layout)
}

func (w Wanted) compareLayout(recorded dao.Layout) error {
	if w.Snowflake && snowflake.Layout(recorded) != w.Layout {
		return disagree("the snowflake layout is [%s] here, and [%s] in the deployment", w.Layout, snowflake.Layout(recorded))
	}
	return nil
}

func describe(l dao.Location) string {
	if !l.InEtcd() {
		return "in the SQL database"
	}
	return fmt.Sprintf("in etcd at %s under %s", strings.Join(l.Endpoints, ","), l.Prefix)
}

// joinRegistry returns the registry's header, if that is the one recorded in the database. The
// first node to use a registry creates it and records it. Each write is followed by a fresh look.
func joinRegistry(ctx context.Context, cfg Config) (dao.Header, error) {
	for {
		// In this order: a registry is created before it is recorded, so a recorded one cannot look empty.
		stored, err := joinDatabase(ctx, cfg)
		if err != nil {
			return dao.Header{}, err
		}
		roster, err := cfg.Registry.Roster(ctx)
		if err != nil {
			return dao.Header{}, err
		}
		header := roster.Header
		if err := cmp.Or(cfg.compareRegistry(stored, header), checkUnclaimedWitness(ctx, cfg, stored, header)); err != nil {
			return dao.Header{}, err
		}
		next := cfg.claimWitness(stored, header)
		if next.Identity == "" {
			next.Identity, next.Layout = cfg.Random.Token(), dao.Layout(cfg.Layout)
		}
		switch {
		case next != header:
			err = cfg.Registry.SwapHeader(ctx, next)
		case stored.Registry != "":
			return header, nil
		default:
			stored.Registry, stored.Location, stored.Layout = header.Identity, cfg.Location, header.Layout
			err = cfg.Databases[0].SwapSettings(ctx, stored)
		}
		if err != nil && !errors.Is(err, dao.ErrConflict) {
			return dao.Header{}, err
		}
	}
}

func (w Wanted) compareRegistry(stored dao.Settings, header dao.Header) error {
	switch here := describe(w.Location); {
	case header.Moved:
		return fmt.Errorf("%w: the deployment has moved out of the registry %s; use its new configuration", ErrDisagrees, here)
	case header.Retired:
		return disagree("the registry %s has been retired", here)
	case stored.Registry != "" && header.Identity == "":
		return fmt.Errorf("%w: the registry %s is empty or was wiped, and the deployment uses registry %s, %s. Correct the configuration; "+
			"or stop all nodes, and run `idmint adopt` to change to this registry, or `idmint recover --stores etcd` if the old one is lost. "+
			"If this database is a copy, such as for staging, run `idmint clone`",
			ErrDisagrees, here, stored.Registry, describe(stored.Location))
	case header.Store == stored.Store && header.Identity != stored.Registry && predatesWitness(stored, header):
		return fromDifferentTimes()
	case stored.Registry != "" && header.Identity != stored.Registry:
		return disagree("the registry %s is %s, and the deployment uses registry %s, %s", here, header.Identity, stored.Registry, describe(stored.Location))
	case w.Witness && belongsToAnother(stored, header):
		return w.anothersWitness(stored, header)
	case w.witnessFileFails(stored, header):
		return witnessFileFailure()
	case header.Identity == "":
		return nil
	}
	return w.compareLayout(header.Layout)
}
