package redis_test

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/source"
	"github.com/idmint/idmint/service/source/redis"
	"github.com/idmint/idmint/service/source/refill"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/memnode"
)

func TestNodesShareOneRangeUntilItIsOutdated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, store := memnode.NewBiz(t, dao.ModeRedis, 100), memstore.NewShared()
		cfg := redis.Config{Store: store, Deployment: func() string { return "d" }, Cover: time.Minute, Tasks: service.NewTasks(), Random: rand.Int64N}
		cfg.Pool = refill.NewPool(cfg.Tasks, cfg.Random)
		defer cfg.Tasks.Stop(t.Context())
		counter, mode := b.NewCounter(), redis.Mode(cfg)
		view, own, peer := counter.Biz(), mode.New(counter), mode.New(b.NewCounter())
		next := func(s source.Source, n int64) int64 {
			var batch service.Batch
			check.OK(t, s.Draw(t.Context(), biz.Request{Count: n}, &batch))
			synctest.Wait()
			return batch.Ranges[0].First
		}
		check.Is(t, "the first ID", next(own, 1), 1)
		check.Is(t, "the peer's", next(peer, 9), 2)
		check.Is(t, "max_id, once a tenth is used", b.Row().MaxID, 200)

		store.Rewind()
		check.Is(t, "the ID in Redis's next life", next(own, 1), 201)
		view.Observe(b.Edit(func(row *dao.Biz) { row.DropGeneration++ }))
		check.Is(t, "the ID after a drop", next(own, 1), 301)
		view.Observe(b.Edit(func(row *dao.Biz) { row.Ceiling = 301 }))
		err := own.Draw(t.Context(), biz.Request{Count: 1}, new(service.Batch))
		check.Fails(t, "a lowered ceiling", err, service.ErrExhausted)
	})
}
