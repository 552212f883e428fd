package cli

import (
	"context"
	"fmt"

	"github.com/idmint/idmint/conf"
	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/etcdstore"
	"github.com/idmint/idmint/dao/sqlstore"
	"github.com/idmint/idmint/service/settings"
)

// stores is the stores that a configuration names. Opening them makes no connection.
type stores struct {
	cfg      *conf.Config
	sql      *sqlstore.Store
	registry dao.Registry
	witness  dao.Witness // nil when it is off
	etcds    []*etcdstore.Store
}

func openStores(cfg *conf.Config) (*stores, error) {
	s := &stores{cfg: cfg}
	var err error
	if cfg.Embedded() {
		if s.sql, err = sqlstore.OpenSQLite(cfg.DataDir); err != nil {
			return nil, fmt.Errorf("data_dir: %w", err)
		}
	} else if s.sql, err = sqlstore.OpenMySQL(cfg.MySQL.DSN, cfg.MySQL.TLS.Config); err != nil {
		return nil, fmt.Errorf("mysql.dsn: %w", err)
	}
	s.registry = s.openRegistry(cfg.Etcd.Location)
	if cfg.Segment.Witness {
		s.witness = s.etcds[0]
	}
	return s, nil
}

func (s *stores) openRegistry(at dao.Location) dao.Registry {
	if !at.InEtcd() {
		return s.sql
	}
	etcd := etcdstore.Open(etcdstore.Config{Location: at, User: s.cfg.Etcd.User, Password: s.cfg.Etcd.Password, TLS: s.cfg.Etcd.TLS.Config})
	s.etcds = append(s.etcds, etcd)
	return etcd
}

func (s *stores) close() {
	_ = s.sql.Close()
	for _, etcd := range s.etcds {
		_ = etcd.Close()
	}
}

// kinds names the database and the registry.
func (s *stores) kinds() (database, registry string) {
	database = "mysql"
	if s.cfg.Embedded() {
		database = "sqlite"
	}
	if s.cfg.Etcd.InEtcd() {
		return database, "etcd"
	}
	return database, database
}

// demoBiz is in every new embedded store, so that a first request works with no set-up.
const demoBiz = "demo"

func (s *stores) migrate(ctx context.Context) (from int, err error) {
	if s.cfg.Embedded() {
		return s.sql.Migrate(ctx, dao.Biz{Counter: dao.Counter{Code: demoBiz}, Description: "an example; delete it if you like"})
	}
	return s.sql.Migrate(ctx)
}

// prepare makes the tables ready, or checks that they are.
func (s *stores) prepare(ctx context.Context) error {
	if !s.cfg.Embedded() && !s.cfg.MySQL.Migrate {
		return s.sql.CheckFormat(ctx)
	}
	_, err := s.migrate(ctx)
	return err
}

func wanted(cfg *conf.Config) settings.Wanted {
	return settings.Wanted{Snowflake: cfg.Snowflake.Enabled, Witness: cfg.Segment.Witness, Layout: cfg.Snowflake.Layout, Location: cfg.Etcd.Location}
}
