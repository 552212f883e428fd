// Package memnode starts nodes on stores in memory, for the tests beside the code. It is not part of
// the binary.
package memnode

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/deployment"
	"github.com/idmint/idmint/service/node"
	"github.com/idmint/idmint/service/snowflake"
	"github.com/idmint/idmint/service/worker"
)

// Stores makes one store the database, the registry and the witness.
func Stores(store *memstore.Store) deployment.Stores {
	database := deployment.Database{SettingsStore: store, Sequences: store, Prepare: func(context.Context) error { return nil }}
	return deployment.Stores{Databases: []deployment.Database{database}, Registry: store, Tops: store}
}

// Config is the default configuration, on one store.
func Config(store *memstore.Store) node.Config {
	layout, _ := snowflake.Preset("leaf")
	return node.Config{
		Wanted: deployment.Wanted{Snowflake: true, Layout: layout}, Name: "a", Segments: true, Cover: 10 * time.Minute, Warm: 1000, KeptSeries: 1000, KeptTops: 1000, RequestTimeout: 2 * time.Second,
		Worker: worker.Limits{
			Workers: dao.Range{Last: 1023, Stride: 1}, Heartbeat: 10 * time.Second, LeaseTTL: 30 * time.Second, Horizon: 10 * time.Minute, MaxLead: time.Second,
		},
		Stores: Stores(store), Clock: clock.System(), Random: rand.Int64N, Notify: func(alarm.Alarm) {}, Log: zap.NewNop(),
	}
}

// Start runs a node until stop is called, or the test ends.
func Start(tb testing.TB, cfg node.Config) (n *node.Node, stop func()) {
	n = node.New(cfg)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- n.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			tb.Errorf("the node refused to start: %v", err)
		}
		n.Stop(context.Background())
	})
	tb.Cleanup(stop)
	return n, stop
}
