package worker

import (
	"context"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/snowflake"
	"github.com/idmint/idmint/test/check"
)

const start = 1_800_000_000_000

// fixture is a keeper that a test drives pass by pass, on a clock that only the test moves.
type fixture struct {
	*Keeper
	t        *testing.T
	registry *memstore.Store
	now      int64
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, registry: memstore.New(), now: start}
	layout, _ := snowflake.Preset("leaf")
	f.Keeper = New(Config{
		Limits: Limits{Workers: dao.Range{Last: 3, Stride: 1}, Heartbeat: time.Second, LeaseTTL: time.Hour, Horizon: time.Minute, MaxLead: time.Second},
		Node:   "a", Layout: layout, RequestTimeout: time.Second, Registry: f.registry,
		Vouch:    func(_ context.Context, _, until int64) (int64, error) { return until, nil },
		Identity: func(context.Context) (string, error) { return "", nil },
		Clock:    clock.New(func() (int64, time.Duration) { return f.now, time.Duration(f.now) * time.Millisecond }),
		Random:   rand.Int64N, Alarms: alarm.NewBoard("a", zap.NewNop(), time.Now, func(alarm.Alarm) {}), Log: zap.NewNop(),
	})
	return f
}

func (f *fixture) maintain() { check.OK(f.t, f.pass(f.t.Context(), f.Keeper.maintain)) }

func (f *fixture) record(id int64) dao.Worker {
	w, _ := f.registry.Worker(f.t.Context(), id)
	return w
}

// rivalClaims writes a record as another node would.
func (f *fixture) rivalClaims(id, until int64) {
	_, err := f.registry.SwapWorker(f.t.Context(), "", f.record(id), dao.Worker{ID: id, Owner: "rival", Node: "b", ReservedUntil: until})
	check.OK(f.t, err)
}

// lastOf draws, and returns the time of the last ID.
func (f *fixture) lastOf(n int64) int64 {
	var batch service.Batch
	check.OK(f.t, f.Draw(f.t.Context(), n, 0, &batch))
	return batch.Ranges[len(batch.Ranges)-1].Last>>22 + f.cfg.Layout.EpochMS
}

func TestAWindowIsClaimedRenewedAndReleased(t *testing.T) {
	f := newFixture(t)
	f.maintain()
	check.Is(t, "the window claimed", f.record(0).ReservedUntil, start+60_000)
	f.now += 5000
	f.maintain()
	check.Is(t, "the window renewed", f.record(0).ReservedUntil, start+65_000)
	last := f.lastOf(100_000)
	check.OK(t, f.Stop(t.Context()))
	check.Is(t, "the window released", f.record(0).ReservedUntil, last)
}

func TestTheFirstClaimWaitsWhereTheRegistryMayHaveBeenEmptied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second := newFixture(t), newFixture(t)
		first.cfg.MayBeEmptied, second.cfg.MayBeEmptied, second.cfg.Registry = true, true, first.registry
		check.Fails(t, "a pass at once", first.pass(t.Context(), first.Keeper.maintain), errFirstClaim)
		check.Is(t, "whether it is still starting", first.Status().Starting, true)
		time.Sleep(noticeWithin)
		first.maintain()
		second.maintain()
		check.Is(t, "the worker ID of the next node, which need not wait", second.Status().Worker, 1)
	})
}

func TestAWorkerIDThatIsStillReservedIsPassedOver(t *testing.T) {
	f := newFixture(t)
	f.rivalClaims(0, start+1)
	f.rivalClaims(2, start)
	f.maintain()
	check.Is(t, "the worker ID", f.Status().Worker, 2)
	check.Is(t, "a stamp above the floor", f.lastOf(1), start+1)
}

func TestANewTermStartsAboveTheLastStampOfTheOld(t *testing.T) {
	f := newFixture(t)
	f.maintain()
	f.now += 2000
	borrowed := f.lastOf(1_000_000)
	f.rivalClaims(0, start+time.Hour.Milliseconds())
	f.maintain()
	check.Is(t, "the worker ID", f.Status().Worker, 1)
	check.Is(t, "the first stamp", f.lastOf(1), borrowed+1)
}
