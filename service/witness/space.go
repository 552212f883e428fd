package witness

import (
	"context"
	"fmt"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
)

// This file keeps an etcd with default flags from filling (rule V5).
const (
	// MaxKeys is how many keys a deployment may have in etcd before new series are refused. At twice that, so
	// are the new periods of those that exist.
	MaxKeys = 2_000_000
	alarmAt = 0.8 // of that, and of etcd's quota

	tendEvery   = time.Minute
	keptHistory = 5 // of those rounds
)

// RoomForSeries refuses new series that would pass MaxKeys.
func (w *Witness) RoomForSeries(n int64) error { return w.room(n, MaxKeys, "series") }

// RoomForPeriod refuses a new period of a series.
func (w *Witness) RoomForPeriod() error { return w.room(1, 2*MaxKeys, "period of a series") }

func (w *Witness) room(n, bound int64, what string) error {
	keys := w.keys.Load()
	if keys == 0 || n == 0 || keys+n <= bound { // a file's keys are not counted
		return nil
	}
	return service.Fail(service.ErrExhausted, "the witness has %d keys in etcd, and may have %d, so it takes no new %s; "+
		"move some bizs to another deployment", keys, bound, what)
}

// Tend counts the keys, and compacts etcd if nobody else does, until ctx ends.
func (w *Witness) Tend(ctx context.Context, etcd dao.History, alarms *alarm.Board) {
	var revisions []int64 // one of each round, the oldest first
	for {
		space, err := service.Bounded(ctx, etcd.Space)
		if err == nil { // or registry_down says so
			w.keys.Store(space.Keys)
			revisions = append(revisions, space.Revision)
			if len(revisions) > keptHistory {
				err = compactIfNeeded(ctx, etcd, space, revisions[0])
				revisions = revisions[1:]
			}
			alarms.Set(alarm.EtcdFilling, "", filling(space, err))
		}
		if service.Sleep(ctx, tendEvery) != nil {
			return
		}
	}
}

// compactIfNeeded leaves the history to whoever else compacts it, unless that falls far behind.
func compactIfNeeded(ctx context.Context, etcd dao.History, space dao.Space, revision int64) error {
	limit := space.Quota / 4
	if space.Compacted {
		limit = space.Quota / 2
	}
	if space.Used <= limit {
		return nil
	}
	return service.Do(ctx, func(ctx context.Context) error { return etcd.Compact(ctx, revision) })
}

func filling(space dao.Space, compaction error) error {
	switch {
	case compaction != nil:
		return fmt.Errorf("etcd uses %d MiB of %d, and this node cannot compact it; start it with --auto-compaction-retention=5m: %w",
			space.Used>>20, space.Quota>>20, compaction)
	case float64(space.Keys) >= alarmAt*MaxKeys:
		return fmt.Errorf("the witness has over %.0f%% of the %d keys at which new series are refused", 100*alarmAt, MaxKeys)
	case float64(space.Used) > alarmAt*float64(space.Quota):
		return fmt.Errorf("etcd uses over %.0f%% of its quota, %d MiB, and nodes reserve nothing once it is full", 100*alarmAt, space.Quota>>20)
	}
	return nil
}
