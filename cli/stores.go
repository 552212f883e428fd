package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/idmint/idmint/conf"
	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/etcdstore"
	"github.com/idmint/idmint/dao/redisstore"
	"github.com/idmint/idmint/dao/sqlstore"
	"github.com/idmint/idmint/dao/sqlstore/mysql"
	"github.com/idmint/idmint/dao/sqlstore/sqlite"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/deployment"
	"github.com/idmint/idmint/service/witness"
)

// stores is the stores that a configuration names. Opening them makes no connection.
type stores struct {
	deployment.Stores
	cfg     *conf.Config
	engine  database
	sql     *sqlstore.Store
	masters []*sqlstore.Store // sql, and any further stripes
	etcd    *etcdstore.Store  // nil if the registry is in SQL
	file    *sqlite.Witness   // nil unless the database is the embedded store
	redis   *redisstore.Store // nil without Redis
	opened  []io.Closer
	serving bool         // old tables are upgraded, and a new embedded store gets an example biz
	warn    func(string) // hears of what may lose IDs, and is not refused
}

func openStores(cfg *conf.Config) (*stores, error) {
	db := databaseOf(cfg)
	first, err := db.open(db.DSN)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", db.key, err)
	}
	s := &stores{cfg: cfg, engine: db, sql: first, warn: func(string) {}}
	s.opened = append(s.opened, s.sql)
	s.sql.KeepTrail()
	stripes, err := s.openStripes(db.Section+".stripes", db.Stripes)
	if err != nil {
		s.close()
		return nil, err
	}
	s.masters = append([]*sqlstore.Store{s.sql}, stripes...)
	s.Databases = s.asDatabases(s.masters)
	if table := cfg.Segment.Table; table.Foreign() {
		foreign, own := mysql.NewForeign(s.sql, table), s.Databases[0].Prepare
		s.Databases[0].Sequences, s.Databases[0].Prepare = foreign, func(ctx context.Context) error {
			if err := own(ctx); err != nil {
				return err
			}
			return service.Do(ctx, foreign.Check)
		}
	}
	if db.Local {
		s.file = sqlite.NewWitness(cfg.DataDir)
		s.opened = append(s.opened, s.file)
	}
	s.useRegistry()
	if len(cfg.Redis.Addresses) > 0 {
		s.redis = redisstore.Open(redisConfig(cfg))
		s.opened = append(s.opened, s.redis)
	}
	return s, nil
}

func (s *stores) useRegistry() {
	s.Registry = s.openRegistry(s.cfg.Etcd.Location)
	s.etcd, _ = s.Registry.(*etcdstore.Store)
	s.Tops, _ = s.Registry.(dao.Witness)
}

// reports is where this node leaves its report, and with etcd, where a node that lacks etcd would.
func (s *stores) reports() (own, inDatabase dao.Reports) {
	if s.etcd == nil {
		return s.sql, nil
	}
	return s.etcd, s.sql
}

// history is nil without etcd.
func (s *stores) history() dao.History {
	if s.etcd == nil {
		return nil
	}
	return s.etcd
}

func etcdConfig(cfg *conf.Config, at dao.Location) etcdstore.Config {
	return etcdstore.Config{Location: at, User: cfg.Etcd.User, Password: cfg.Etcd.Password, TLS: cfg.Etcd.TLS.Config}
}

func redisConfig(cfg *conf.Config) redisstore.Config {
	r := cfg.Redis
	return redisstore.Config{
		Addresses: r.Addresses, Prefix: r.Prefix, MasterName: r.MasterName,
		User: r.User, Password: r.Password, SentinelPassword: r.SentinelPassword, TLS: r.TLS.Config,
	}
}

func (s *stores) openStripes(key string, dsns []string) (stripes []*sqlstore.Store, err error) {
	for i, dsn := range dsns {
		store, err := s.engine.open(dsn)
		if err != nil {
			return nil, fmt.Errorf("%s, number %d: %w", key, i+1, err)
		}
		stripes, s.opened = append(stripes, store), append(s.opened, store)
	}
	return stripes, nil
}

// asDatabases says how to make the tables of each store ready, or check that they are.
func (s *stores) asDatabases(masters []*sqlstore.Store) (databases []deployment.Database) {
	for _, store := range masters {
		databases = append(databases, deployment.Database{SettingsStore: store, Sequences: store, Prepare: func(ctx context.Context) error {
			if err := s.prepare(ctx, store); err != nil {
				return err
			}
			return service.Do(ctx, func(ctx context.Context) error { return s.checkStorage(ctx, store) })
		}})
	}
	return databases
}

// migrateTimeout leaves time to rebuild a table of millions of bizs.
const migrateTimeout = time.Hour

// prepare makes missing tables, if it may. Only a node upgrades old ones: a command leaves that to `idmint migrate`.
func (s *stores) prepare(ctx context.Context, store *sqlstore.Store) error {
	have, err := service.Bounded(ctx, store.Format)
	if err != nil || have >= sqlstore.Format {
		return err
	}
	allowed := s.engine.Local || s.engine.Migrate
	if !allowed || (have > 0 && !s.serving) {
		return service.Do(ctx, store.CheckFormat)
	}
	if have > 0 {
		s.warn(fmt.Sprintf("upgrading the tables from format %d to %d; the node serves once that is done", have, sqlstore.Format))
	}
	ctx, cancel := context.WithTimeout(ctx, migrateTimeout)
	defer cancel()
	_, err = s.migrate(ctx, store)
	return err
}

// risks includes the table that is served in place.
func (s *stores) risks(ctx context.Context, store *sqlstore.Store) ([]sqlstore.Risk, error) {
	if table := s.cfg.Segment.Table; table.Foreign() {
		return store.Risks(ctx, table.Name)
	}
	return store.Risks(ctx)
}

// checkStorage refuses a table that keeps nothing through a restart (rule S2).
func (s *stores) checkStorage(ctx context.Context, store *sqlstore.Store) error {
	risks, err := s.risks(ctx, store)
	for _, risk := range risks {
		if risk.Total {
			return fmt.Errorf("%w: %w; run %s", dao.ErrRefused, risk, risk.Fix)
		}
		s.warn(risk.Error() + "; run " + risk.Fix)
	}
	return err
}

// openForCommand is openStores for work that is done once, where an old answer could do harm, and speed does not matter.
// It creates no embedded store: one that is missing means that the command was not given the nodes' configuration.
func openForCommand(cfg *conf.Config) (*stores, error) {
	if lacksEmbeddedStore(cfg) {
		return nil, fmt.Errorf("neither mysql.dsn nor postgres.dsn is set, and there is no embedded store in %s. "+
			"Give the nodes' configuration; or, if you mean a new embedded store, create it with `idmint migrate`", cfg.DataDir)
	}
	s, err := openStores(cfg)
	if err != nil {
		return nil, err
	}
	for _, store := range s.masters {
		store.ReadFromPrimary()
	}
	return s, nil
}

// shared is nil and nil without Redis.
func (s *stores) shared() (_ dao.Shared, check func(context.Context) error) {
	if s.redis == nil {
		return nil, nil
	}
	return s.redis, s.redis.Check
}

func (s *stores) openTable(table dao.Table) dao.Sequences {
	if table.Foreign() {
		return mysql.NewForeign(s.sql, table)
	}
	return s.sql
}

func (s *stores) openRegistry(at dao.Location) dao.Registry {
	switch {
	case !at.InEtcd() && s.file != nil:
		return witness.Embedded{Registry: s.sql, WitnessFile: s.file}
	case !at.InEtcd():
		return s.sql
	}
	etcd := etcdstore.Open(etcdConfig(s.cfg, at))
	s.opened = append(s.opened, etcd)
	return etcd
}

func (s *stores) close() {
	for _, store := range s.opened {
		_ = store.Close()
	}
}

// kinds names the database and the registry.
func (s *stores) kinds() (database, registry string) {
	if s.cfg.Etcd.InEtcd() {
		return s.engine.Name, "etcd"
	}
	return s.engine.Name, s.engine.Name
}

// demoBiz is in each embedded store that a node creates, so that a first request works with no set-up.
const demoBiz = "demo"

func (s *stores) migrate(ctx context.Context, store *sqlstore.Store) (from int, err error) {
	if s.engine.Local && s.serving {
		return store.Migrate(ctx, dao.Biz{Counter: dao.Counter{Code: demoBiz}, Description: "an example; delete it if you like"})
	}
	return store.Migrate(ctx)
}

func wanted(cfg *conf.Config) deployment.Wanted {
	return deployment.Wanted{
		Snowflake: cfg.Snowflake.Enabled, Witness: cfg.Segment.Witness, Layout: cfg.Snowflake.Layout, Location: cfg.Etcd.Location, Stride: cfg.Stride(),
		Table: cfg.Segment.Table,
	}
}
