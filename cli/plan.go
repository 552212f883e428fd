package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/idmint/idmint/conf"
	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/sqlstore"
	"github.com/idmint/idmint/dao/sqlstore/sqlite"
	"github.com/idmint/idmint/service"
)

// openForPlan opens the stores for a command that prints a plan first. Only if it is to act does it make
// missing tables. Otherwise an empty store stands in for a database that has none.
func openForPlan(ctx context.Context, cfg *conf.Config, act bool) (*stores, error) {
	scratch, err := os.MkdirTemp("", "idmint")
	if err != nil {
		return nil, err
	}
	removeScratch := closer(func() error { return os.RemoveAll(scratch) })
	s, err := openForCommand(cfg)
	if err != nil {
		return nil, errors.Join(err, removeScratch())
	}
	err = s.prepareForPlan(ctx, act, scratch)
	s.opened = append(s.opened, removeScratch) // after the stores in it
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *stores) prepareForPlan(ctx context.Context, act bool, scratch string) error {
	for k, store := range s.masters {
		format, err := service.Bounded(ctx, store.Format)
		db := &s.Databases[k]
		switch {
		case err != nil:
		case format > sqlstore.Format: // a row could lose the columns that this build does not know
			err = fmt.Errorf("the database has format %d, and this build knows format %d; use the build that the nodes run", format, sqlstore.Format)
		case act || s.cfg.Segment.Table.Foreign():
			err = db.Prepare(ctx)
		case format == 0:
			store, err = s.openEmpty(ctx, scratch)
			db.SettingsStore, db.Sequences = store, store
		default:
			err = service.Do(ctx, store.CheckFormat)
		}
		if errors.Is(err, dao.ErrOldFormat) && k > 0 {
			return fmt.Errorf("stripe %d: %w", k, err)
		}
		if err != nil && k > 0 {
			return fmt.Errorf("stripe %d: %w. If it is gone, put an empty database in its place in %s.stripes", k, err, s.engine.Section)
		}
		if err != nil {
			return err
		}
		db.Prepare = func(context.Context) error { return nil }
		if k == 0 {
			s.sql = store
		}
	}
	if !s.cfg.Etcd.InEtcd() {
		s.useRegistry()
	}
	return nil
}

type closer func() error

func (c closer) Close() error { return c() }

func (s *stores) openEmpty(ctx context.Context, dir string) (*sqlstore.Store, error) {
	store, err := sqlite.Open(dir)
	if err != nil {
		return nil, err
	}
	s.opened = append(s.opened, store)
	_, err = store.Migrate(ctx)
	return store, err
}

func lacksEmbeddedStore(cfg *conf.Config) bool {
	return databaseOf(cfg).Local && !sqlite.Exists(cfg.DataDir)
}
