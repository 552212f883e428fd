package redis

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/source"
	"github.com/idmint/idmint/service/source/refill"
)

// Config is what all shared ranges of a node have in common.
type Config struct {
	Store dao.Shared                  // nil without Redis
	Check func(context.Context) error // tries Redis; may be nil
	// Deployment is the database's identity, which keeps apart deployments that share a Redis.
	Deployment func() string
	Cover      time.Duration
	Pool       *refill.Pool
	Tasks      *service.Tasks
	Random     service.Random
	Alarms     *alarm.Board
}

// Mode is redis mode on one node.
func Mode(cfg Config) source.Mode {
	if cfg.Store == nil {
		return source.Mode{Lacks: "redis.addrs"}
	}
	var down atomic.Bool
	return source.Mode{
		New:               func(c *source.Counter) source.Source { return newShared(&cfg, c) },
		Run:               func(ctx context.Context) { cfg.probe(ctx, &down) },
		SharedStoreIsDown: down.Load,
	}
}

// probe tries Redis each second, so that its alarm ends with its cause, though no one asks for an ID.
func (cfg *Config) probe(ctx context.Context, down *atomic.Bool) {
	for cfg.Check != nil && service.Sleep(ctx, time.Second) == nil {
		err := service.Do(ctx, func(ctx context.Context) error {
			err := cfg.Check(ctx)
			if err != nil && ctx.Err() == nil { // one broken connection is no outage
				return cfg.Check(ctx)
			}
			return err
		})
		if !errors.Is(ctx.Err(), context.Canceled) {
			down.Store(err != nil)
			cfg.Alarms.Set(alarm.RedisDown, "", err)
		}
	}
}
