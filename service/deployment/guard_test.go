package deployment_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/deployment"
	"github.com/idmint/idmint/service/node"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/memnode"
)

// notice is long enough, on the bubble's clock, for a guard to poll the settings.
const notice = 3 * time.Second

func inBubble(t *testing.T, test func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(30 * 365 * 24 * time.Hour) // a bubble begins in 2000, before the snowflake epoch
		test(t)
	})
}

func draw(t *testing.T, n *node.Node, count int64) (last int64, err error) {
	var batch service.Batch
	err = n.Catalog.Draw(t.Context(), biz.Request{Code: "order", Count: count}, &batch)
	if err != nil {
		return 0, err
	}
	return batch.Ranges[len(batch.Ranges)-1].Last, nil
}

// serve starts a node, and creates the biz order.
func serve(t *testing.T, cfg node.Config) (*node.Node, func()) {
	t.Helper()
	n, stop := memnode.Start(t, cfg)
	_, err := n.Admin.Create(t.Context(), "order", biz.Fields{})
	check.OK(t, err)
	synctest.Wait()
	return n, stop
}

func issuesAbove(t *testing.T, n *node.Node, issued int64) int64 {
	t.Helper()
	id, err := draw(t, n, 1)
	check.OK(t, err)
	if id <= issued {
		t.Errorf("the node issued %d after %d", id, issued)
	}
	return id
}

func refusesToStart(t *testing.T, cfg node.Config) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), notice)
	defer cancel()
	check.Fails(t, "a start", node.New(cfg).Run(ctx), deployment.ErrDisagrees)
}

func rings(n *node.Node, kind alarm.Kind) bool {
	return slices.ContainsFunc(n.Alarms.Active(), func(a alarm.Alarm) bool { return a.Kind == kind })
}

func adoption(t *testing.T, cfg node.Config) *deployment.Adoption {
	return &deployment.Adoption{
		Wanted: cfg.Wanted, Stores: cfg.Stores, Horizon: cfg.Worker.Horizon, Clock: cfg.Clock, Random: cfg.Random, Say: t.Logf,
		Open: func(dao.Location) dao.Registry { return cfg.Stores.Registry },
	}
}

func TestANodeJoinsOnlyADeploymentThatItAgreesWith(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		cfg := memnode.Config(memstore.New())
		first, _ := serve(t, cfg)
		cfg.Name = "b"
		second, _ := memnode.Start(t, cfg)
		synctest.Wait()
		check.Is(t, "serving", second.Guard.Status().Serving, true)
		check.Is(t, "the second node's status", second.Guard.Status(), first.Guard.Status())

		cfg.Stride = 4
		refusesToStart(t, cfg)
	})
}

// brokenSettings cannot be read while it is down.
type brokenSettings struct {
	dao.SettingsStore
	down atomic.Bool
}

func (b *brokenSettings) Settings(ctx context.Context) (dao.Settings, error) {
	if b.down.Load() {
		return dao.Settings{}, errors.New("connection refused")
	}
	return b.SettingsStore.Settings(ctx)
}

func breakable() (node.Config, *brokenSettings) {
	store := memstore.New()
	settings := &brokenSettings{SettingsStore: store}
	cfg := memnode.Config(store)
	cfg.Stores.Databases[0].SettingsStore = settings
	return cfg, settings
}

func TestANodeWaitsForADatabaseThatIsDownAtItsStart(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		cfg, settings := breakable()
		settings.down.Store(true)
		n, _ := memnode.Start(t, cfg)
		_, err := n.Guard.Fence(t.Context())
		check.Fails(t, "the fence", err, service.ErrStoreUnavailable)

		settings.down.Store(false)
		time.Sleep(notice)
		check.Is(t, "serving", n.Guard.Status().Serving, true)
		check.Is(t, "the alarm", rings(n, alarm.DatabaseDown), false)
	})
}

func TestAnOutageRaisesAnAlarmWhileHeldIDsFlow(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		cfg, settings := breakable()
		n, _ := serve(t, cfg)
		issued := issuesAbove(t, n, 0)
		settings.down.Store(true)
		time.Sleep(notice)
		check.Fails(t, "the outage", n.Guard.Outage(), service.ErrStoreUnavailable)
		check.Is(t, "the alarm", rings(n, alarm.DatabaseDown), true)
		issuesAbove(t, n, issued)
		check.OK(t, n.Keeper.Draw(t.Context(), 1, 0, new(service.Batch)))

		settings.down.Store(false)
		time.Sleep(notice)
		check.OK(t, n.Guard.Outage())
		check.Is(t, "the alarm afterwards", rings(n, alarm.DatabaseDown), false)
	})
}

func TestANodeReservesNothingOnceTheSettingsChange(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		store := memstore.New()
		n, _ := serve(t, memnode.Config(store))
		settings, err := store.Settings(t.Context())
		check.OK(t, err)
		settings.Fence = "another"
		check.OK(t, store.SwapSettings(t.Context(), settings))

		time.Sleep(notice)
		_, err = draw(t, n, 50000)
		check.Fails(t, "a reservation", err, service.ErrStoreUnavailable)
		check.Is(t, "the alarm", rings(n, alarm.SettingsChanged), true)
		check.Fails(t, "a delete", n.Admin.Delete(t.Context(), "order"), service.ErrStoreUnavailable)
	})
}

func TestAnAdoptionWaitsForNodesToStopAndRepeatsNoID(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		old := memnode.Config(memstore.New())
		n, stop := serve(t, old)
		issued := issuesAbove(t, n, 0)
		next := old
		next.Stride = 4
		check.Has(t, fmt.Sprint(adoption(t, next).Run(t.Context())), "stop")

		stop()
		check.OK(t, adoption(t, next).Run(t.Context()))
		refusesToStart(t, old)
		n, _ = memnode.Start(t, next)
		issuesAbove(t, n, issued)
	})
}

func TestARecoveryLiftsARestoredDatabaseAboveWhatWasIssued(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		store := memstore.New()
		cfg := memnode.Config(store)
		n, stop := serve(t, cfg)
		backup := store.Clone()
		time.Sleep(time.Minute)
		issued, err := draw(t, n, 5000)
		check.OK(t, err)
		stop()

		store.Become(backup)
		recovery := deployment.Recovery{Adoption: *adoption(t, cfg), Named: []string{"database"}, Loss: biz.Loss{Rate: 1000}}
		_, err = recovery.Run(t.Context())
		check.OK(t, err)
		n, _ = memnode.Start(t, cfg)
		issuesAbove(t, n, issued)
	})
}

func TestAMoveClosesTheSourceAndRepeatsNoID(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		from := memnode.Config(memstore.New())
		to := memnode.Config(memstore.New())
		old, _ := serve(t, from)
		issued := issuesAbove(t, old, 0)
		move := deployment.Move{
			From: from.Stores, To: to.Stores, Wanted: to.Wanted, Horizon: to.Worker.Horizon, Where: "the target", Random: to.Random,
			Open: func(dao.Location) dao.Registry { return from.Stores.Registry },
		}
		plan, err := move.Run(t.Context())
		check.OK(t, err)
		check.Is(t, "the bizs moved", plan.Bizs, 1)

		time.Sleep(notice)
		issued = issuesAbove(t, old, issued) // from the range that it holds
		_, err = draw(t, old, 50000)
		check.Fails(t, "a reservation in the source", err, service.ErrStoreUnavailable)
		refusesToStart(t, from)
		moved, _ := memnode.Start(t, to)
		issuesAbove(t, moved, issued)
	})
}

func TestStoresAreNamedAsPeopleTypeThem(t *testing.T) {
	names, err := deployment.ParseStores("Stripe-2, etcd", "stripe0;database")
	check.OK(t, err)
	check.Is(t, "the names", fmt.Sprint(names), "[database etcd stripe2]")
	for typed, cause := range map[string]string{"": "say which", "redis": "leave redis out", "disk": "no store"} {
		_, err := deployment.ParseStores(typed)
		check.Has(t, fmt.Sprint(err), cause)
	}
}
