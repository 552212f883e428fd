// Package node assembles one idmint from its stores. The program and the simulation both start here,
// so what is simulated is what ships.
package node

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/admin"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/catalog"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/counter"
	"github.com/idmint/idmint/service/deployment"
	"github.com/idmint/idmint/service/heal"
	"github.com/idmint/idmint/service/heal/roll"
	"github.com/idmint/idmint/service/source"
	"github.com/idmint/idmint/service/source/ledger"
	"github.com/idmint/idmint/service/source/redis"
	"github.com/idmint/idmint/service/source/refill"
	"github.com/idmint/idmint/service/source/segment"
	"github.com/idmint/idmint/service/source/strict"
	"github.com/idmint/idmint/service/status"
	"github.com/idmint/idmint/service/witness"
	"github.com/idmint/idmint/service/worker"
)

// Config is all that a node needs.
type Config struct {
	deployment.Wanted
	Name           string
	Segments       bool
	Cover          time.Duration
	Warm           int
	KeptSeries     int
	KeptTops       int // how many series and periods a roll call can have from memory
	RequestTimeout time.Duration
	Worker         worker.Limits

	Stores deployment.Stores
	Ledger dao.Ledger  // in stripe 0
	Etcd   dao.History // nil without etcd
	// AnyUnwitnessed reports whether a node that does not write the witness has been heard of within the lease's time.
	AnyUnwitnessed func(context.Context) (bool, error)
	Shared         dao.Shared                  // nil without Redis
	CheckShared    func(context.Context) error // tries Redis; may be nil
	Clock          clock.Source
	Random         service.Random
	Notify         func(alarm.Alarm) // must not block
	Log            *zap.Logger
}

// Node is the parts of one idmint.
type Node struct {
	Alarms  *alarm.Board
	Guard   *deployment.Guard
	Roll    *roll.Roll
	Catalog *catalog.Catalog // nil if segments are off
	Admin   *admin.Admin     // likewise
	Status  *status.Tracker  // likewise
	Healer  *heal.Healer     // likewise
	Keeper  *worker.Keeper   // nil if snowflake is off
	trial   trial
	log     *zap.Logger
	tasks   *service.Tasks // of the sources
	loops   []func(context.Context)
}

// New makes a node, which issues nothing until Run runs.
func New(cfg Config) *Node {
	n := &Node{Alarms: alarm.NewBoard(cfg.Name, cfg.Log, cfg.Clock.Now, cfg.Notify), log: cfg.Log}
	n.Guard = deployment.NewGuard(deployment.Config{
		Wanted: cfg.Wanted, Stores: cfg.Stores, Horizon: cfg.Worker.Horizon, Random: cfg.Random, Clock: cfg.Clock, Alarms: n.Alarms, Log: cfg.Log,
		Peers: deployment.Peers{AnyUnwitnessed: n.anyUnwitnessed(cfg), Quiet: cfg.Worker.LeaseTTL},
	})
	registry := n.addRoll(cfg)
	second := witness.New(cfg.Stores.Tops)
	if cfg.Etcd != nil {
		n.loops = append(n.loops, func(ctx context.Context) { second.Tend(ctx, cfg.Etcd, n.Alarms) })
	}
	if cfg.Segments {
		n.addSegments(cfg, second)
	}
	if cfg.Snowflake {
		n.Keeper = worker.New(worker.Config{
			Limits: cfg.Worker, Node: cfg.Name, Layout: cfg.Layout, RequestTimeout: cfg.RequestTimeout,
			Registry: registry, ChecksWrites: !cfg.Location.InEtcd(), Identity: n.Guard.Identity, Vouch: n.Guard.VouchForWindow,
			Clock: clock.New(cfg.Clock), Random: cfg.Random, Alarms: n.Alarms, Log: cfg.Log,
		})
		n.loops = append(n.loops, n.Keeper.Run)
	}
	return n
}

// addRoll returns the registry as the Keeper must use it.
func (n *Node) addRoll(cfg Config) dao.Registry {
	workersInDatabase := cfg.Snowflake && !cfg.Location.InEtcd()
	rolls := roll.Config{
		Node: cfg.Name, Gate: n.Guard, Witness: cfg.Witness, Foreign: cfg.Table.Foreign(), Stride: max(cfg.Stride, 1), Kept: cfg.KeptTops,
		Cover: cfg.Cover, Heartbeat: cfg.Worker.Heartbeat, LeaseTTL: cfg.Worker.LeaseTTL, Horizon: cfg.Worker.Horizon,
		Random: cfg.Random, Alarms: n.Alarms, Log: cfg.Log,
	}
	for _, db := range cfg.Stores.Databases {
		rolls.Stripes = append(rolls.Stripes, roll.Stripe{SettingsStore: db.SettingsStore, Sequences: db.Sequences})
	}
	if !cfg.Location.InEtcd() {
		rolls.Registry = cfg.Stores.Registry
	}
	n.Roll = roll.New(rolls)
	if cfg.Segments || workersInDatabase {
		n.loops = append(n.loops, n.Roll.Run)
	}
	if workersInDatabase {
		return n.Roll.Registry()
	}
	return cfg.Stores.Registry
}

// anyUnwitnessed also keeps the witness from being filled from a database that a roll call has yet to raise.
func (n *Node) anyUnwitnessed(cfg Config) func(context.Context) (bool, error) {
	return func(ctx context.Context) (bool, error) {
		if !n.Roll.Settled() {
			return true, nil
		}
		return cfg.AnyUnwitnessed(ctx)
	}
}

// databaseHealth is whether ranges can be reserved.
func (n *Node) databaseHealth() service.Health {
	if health := n.Guard.Status().Health; !health.Serving {
		return health
	}
	return n.Roll.Health()
}

func (n *Node) addSegments(cfg Config, second *witness.Witness) {
	counters := counter.Config{Stripes: n.Roll.Tables(), Table: cfg.Table, Stride: max(cfg.Stride, 1), Gate: n.Guard, Random: cfg.Random}
	if cfg.Witness {
		counters.Witness = second
	}
	modes := n.modes(cfg)
	healing := heal.Config{Config: counters, EarlierNow: n.Guard.EarlierNow, Alarms: n.Alarms, Mend: n.Roll.Mend}
	for _, db := range cfg.Stores.Databases {
		healing.Lives = append(healing.Lives, db.SettingsStore)
	}
	n.Healer = heal.New(healing)
	n.Status = status.New(status.Config{
		Stripes: len(counters.Stripes), Stride: counters.Stride, Cover: cfg.Cover, Modes: modes,
		Database: n.databaseHealth, Clock: cfg.Clock, Alarms: n.Alarms,
	})
	bizs := catalog.Config{
		Config: counters, Guard: n.Guard, Healer: n.Healer, Modes: modes, Status: n.Status,
		Cover: cfg.Cover, Warm: cfg.Warm, KeptSeries: cfg.KeptSeries, RequestTimeout: cfg.RequestTimeout, Clock: cfg.Clock,
	}
	n.Catalog = catalog.New(bizs)
	n.Admin = admin.New(bizs, n.Catalog, cfg.Ledger, cfg.Log)
	n.loops = append(n.loops, n.Catalog.Run, n.Healer.Run, n.Status.Run, func(ctx context.Context) { n.trial.run(ctx, n, cfg.Stores.Databases[0]) })
	for _, mode := range modes {
		if mode.Run != nil {
			n.loops = append(n.loops, mode.Run)
		}
	}
}

// modes are all the ways in which a biz can count.
func (n *Node) modes(cfg Config) source.Modes {
	n.tasks = service.NewTasks()
	pool := refill.NewPool(n.tasks, cfg.Random)
	return source.Modes{
		dao.ModeSegment: segment.Mode(segment.Config{
			Cover: cfg.Cover, RequestTimeout: cfg.RequestTimeout, StoreNow: n.Guard.StoreNow, Stripes: cfg.Stores.Sequences(),
			Pool: pool, Tasks: n.tasks, Random: cfg.Random, Alarms: n.Alarms,
		}),
		dao.ModeStrict: ledger.Over(strict.Mode(n.tasks, cfg.Random, n.Guard.Outage), ledger.Config{
			Store: cfg.Ledger, Outage: n.Guard.Outage, Now: n.Guard.StoreNow, Tasks: n.tasks, Random: cfg.Random,
		}),
		dao.ModeRedis: redis.Mode(redis.Config{
			Store: cfg.Shared, Check: cfg.CheckShared, Deployment: n.Guard.Deployment, Cover: cfg.Cover,
			Pool: pool, Tasks: n.tasks, Random: cfg.Random, Alarms: n.Alarms,
		}),
	}
}

// Run does the node's background work until ctx ends. An error means that the node must not start.
func (n *Node) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return n.Guard.Run(ctx) })
	var loops sync.WaitGroup
	defer loops.Wait()
	for _, loop := range n.loops {
		loops.Go(func() { loop(ctx) })
	}
	return group.Wait()
}

// Stop ends issuing, and returns unused numbers and time. If a store is down they stay reserved, which
// is safe. Call it after Run has returned.
func (n *Node) Stop(ctx context.Context) {
	var both sync.WaitGroup
	try := func(failure string, stop func(context.Context) error) {
		both.Go(func() {
			if err := service.Do(ctx, stop); err != nil {
				n.log.Warn(failure, zap.Error(err))
			}
		})
	}
	if n.Catalog != nil {
		try("unused numbers were not given back, and stay a gap", func(ctx context.Context) error {
			n.tasks.Stop(ctx)
			return n.Catalog.Stop(ctx)
		})
	}
	if n.Keeper != nil {
		try("the worker ID was not released, and stays reserved for the horizon", n.Keeper.Stop)
	}
	both.Wait()
	ctx, cancel := context.WithTimeout(ctx, service.StoreTimeout)
	defer cancel()
	n.Roll.Leave(ctx)
}
