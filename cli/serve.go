package cli

import (
	"context"
	"crypto/tls"
	"math/rand/v2"
	"net"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/idmint/idmint/conf"
	"github.com/idmint/idmint/handler"
	"github.com/idmint/idmint/handler/admin"
	"github.com/idmint/idmint/handler/metrics"
	"github.com/idmint/idmint/handler/transport"
	"github.com/idmint/idmint/handler/webhook"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/access"
	"github.com/idmint/idmint/service/audit"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/cluster"
	"github.com/idmint/idmint/service/format/objectid"
	"github.com/idmint/idmint/service/format/uuid"
	"github.com/idmint/idmint/service/node"
	"github.com/idmint/idmint/service/worker"
)

func (p process) serveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Serve IDs", Args: cobra.NoArgs}
	load := p.configFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, warnings, err := load()
		if err != nil {
			return err
		}
		defer surviveBrokenPipes()()
		stdout, stderr := newOutlet(p.stdout), newOutlet(p.stderr)
		defer stdout.close()
		defer stderr.close()
		log, serving := newLogger(cfg, stderr, isTerminal(p.stderr)), p
		serving.stdout = stdout
		for _, warning := range warnings {
			log.Warn(warning)
		}
		return serving.serve(cmd.Context(), cfg, load, log, stderr.dropped.Load)
	}
	return cmd
}

func (p process) serve(ctx context.Context, cfg *conf.Config, load loader, log *zap.Logger, logDropped func() int64) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	source := clock.System()
	if err := cfg.CheckServing(source.Now().UnixMilli(), databaseOf(cfg).Local); err != nil {
		return err
	}
	listeners, err := listen(ctx, map[string]string{
		"listen": cfg.Listen, "admin.listen": cfg.AdminListen, "fast.listen": cfg.FastListen, "resp.listen": cfg.RESPListen,
	})
	defer listeners.close()
	if err != nil {
		return err
	}
	address := listeners["listen"].Addr().(*net.TCPAddr)
	if cfg.Node == "" {
		host, _ := os.Hostname()
		cfg.Node = host + ":" + strconv.Itoa(address.Port)
	}
	s, err := openStores(cfg)
	if err != nil {
		return err
	}
	defer s.close()
	s.serving = true
	s.warn = func(warning string) { log.Warn(warning) }
	n, err := wire(cfg, s, source, log, logDropped)
	if err != nil {
		return err
	}
	return n.run(ctx, n.servers(listeners),
		func(ctx context.Context) { p.greet(ctx, n, listeners) }, func(ctx context.Context) { n.reloadOn(ctx, hangups, load) })
}

// instance is a node, and the parts that only the program has.
type instance struct {
	*node.Node
	cfg     *conf.Config
	log     *zap.Logger
	stores  *stores
	tls     atomic.Pointer[tls.Config] // of the listeners; nil without TLS
	tokens  *access.Tokens
	trail   audit.Trail
	cluster *cluster.Cluster
	webhook *webhook.Sender
	metrics *metrics.Metrics
	api     *handler.API
}

func wire(cfg *conf.Config, s *stores, source clock.Source, log *zap.Logger, logDropped func() int64) (*instance, error) {
	tokens, err := adminTokens(cfg, log)
	if err != nil {
		return nil, err
	}
	n := &instance{cfg: cfg, log: log, stores: s, webhook: webhook.New(webhook.Target{URL: cfg.Webhook, Format: cfg.AlarmFormat}, log)}
	n.tls.Store(cfg.TLS.Config)
	shared, checkShared := s.shared()
	sf := cfg.Snowflake
	n.Node = node.New(node.Config{
		Wanted: wanted(cfg), Name: cfg.Node, Segments: cfg.Segment.Enabled, Cover: cfg.Segment.Cover, Warm: cfg.Segment.Warm,
		KeptSeries: cfg.Segment.KeptSeries, KeptTops: max(cfg.Segment.KeptSeries, 10_000),
		RequestTimeout: cfg.RequestTimeout,
		Worker: worker.Limits{
			Workers: sf.Workers, Heartbeat: sf.Heartbeat, LeaseTTL: sf.LeaseTTL, Horizon: sf.Horizon, MaxLead: sf.MaxLead,
			MayBeEmptied: !databaseOf(cfg).Local && !wanted(cfg).Location.InEtcd(),
		},
		Etcd: s.history(), AnyUnwitnessed: func(ctx context.Context) (bool, error) { return n.cluster.AnyUnwitnessed(ctx) },
		Stores: s.Stores, Ledger: s.sql, Shared: shared, CheckShared: checkShared, Clock: source, Random: rand.Int64N, Notify: n.webhook.Notify, Log: log,
	})
	if sf.Enabled {
		log.Info("snowflake layout", zap.Stringer("layout", sf.Layout), zap.Int64("workers", sf.Workers.Len()),
			zap.Int64("ids_per_second_per_worker", sf.Layout.PerTick()*1000/sf.Layout.TickMS), zap.String("lasts_until", clock.Format(sf.Layout.End())),
			zap.Int64("even_shards", sf.Layout.EvenShards()))
	}
	database, registry := s.kinds()
	n.tokens, n.trail = access.New(s.sql, n.Guard, cfg.Segment.Table, tokens), audit.Trail{Store: s.sql, Guard: n.Guard}
	reports, inDatabase := s.reports()
	n.cluster = cluster.New(cluster.Config{
		Name: cfg.Node, Version: version(), Heartbeat: sf.Heartbeat, LeaseTTL: sf.LeaseTTL, Database: database, Registry: registry, Redis: shared != nil,
		Witness: cfg.Segment.Witness, Store: reports, InDatabase: inDatabase,
		Snowflakes: func() int64 { return n.metrics.Snowflakes.Load() }, Clock: source, Random: rand.Int64N, Log: log,
	}, n.Node)
	n.metrics = metrics.New(metrics.Config{
		Status: n.Status, Tally: n.Healer.Tally, Keeper: n.Keeper, Alarms: n.Alarms, Cluster: n.cluster.Bizs, Version: version(), LogDropped: logDropped, AlarmsLost: n.webhook.Lost.Load,
	})
	n.api = handler.New(handler.Config{
		Config: admin.Config{
			Node: n.Node, Tokens: n.tokens, Trail: n.trail, Cluster: n.cluster, Log: log, Name: cfg.Node, Version: version(),
			Database: database, Registry: registry, Heartbeat: cfg.Snowflake.Heartbeat,
		},
		Middleware: &transport.Middleware{Metrics: n.metrics, Log: log, AccessLog: cfg.Log.Access, WarnIfProxied: s.engine.Local && !cfg.Standalone},
		ObjectIDs:  objectid.New(source, rand.Int64N), UUIDs: uuid.New(source), RequestTimeout: cfg.RequestTimeout,
	})
	log.Info("starting", zap.String("version", version()), zap.String("node", cfg.Node), zap.String("database", database), zap.String("registry", registry))
	return n, nil
}

// run serves until ctx ends or the node finds that it must not start. Then it drains, and only
// after that gives back and releases.
func (n *instance) run(ctx context.Context, servers map[net.Listener]server, more ...func(context.Context)) error {
	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	var loops sync.WaitGroup
	failed := make(chan error, len(servers)+1)
	for listener, server := range servers {
		loops.Go(func() { failed <- server.Serve(listener) })
	}
	loops.Go(func() { failed <- n.Run(background) })
	loops.Go(func() {
		n.webhook.Run(background, webhook.Node{Active: n.Alarms.Active, Place: n.cluster.Place, Now: n.cluster.Now})
	})
	for _, loop := range append(more, tuneHeap, n.tokens.Run, n.trail.Run, n.cluster.Run) {
		loops.Go(func() { loop(background) })
	}

	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
		n.log.Info("draining", zap.Duration("shutdown_delay", n.cfg.ShutdownDelay))
		n.api.Drain()
		_ = service.Sleep(background, n.cfg.ShutdownDelay)
	}
	draining, cancel := context.WithTimeout(background, n.cfg.RequestTimeout+service.StoreTimeout)
	defer cancel()
	var drained sync.WaitGroup
	for _, server := range servers {
		drained.Go(func() { server.Stop(draining) })
	}
	drained.Wait()
	stopBackground()
	loops.Wait()
	n.Stop(context.WithoutCancel(ctx))
	n.cluster.Stop(context.WithoutCancel(ctx))
	if err == nil {
		n.log.Info("stopped")
	}
	return err
}
