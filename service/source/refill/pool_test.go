package refill_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/source/refill"
	"github.com/idmint/idmint/test/check"
)

func withPool(t *testing.T, test func(*testing.T, *refill.Pool)) {
	synctest.Test(t, func(t *testing.T) {
		tasks := service.NewTasks()
		defer tasks.Stop(t.Context())
		test(t, refill.NewPool(tasks, rand.Int64N))
	})
}

func TestTheNearestToDryGoesFirst(t *testing.T) {
	withPool(t, func(t *testing.T, pool *refill.Pool) {
		for i := range refill.Workers { // so that one worker comes free long before the others
			pool.Add(0, func() error { return service.Sleep(t.Context(), time.Duration(1+100*i)*time.Second) })
		}
		synctest.Wait()
		var mu sync.Mutex
		var order []time.Duration
		for _, lasts := range []time.Duration{time.Hour, time.Second, time.Minute} {
			pool.Add(lasts, func() error {
				mu.Lock()
				defer mu.Unlock()
				order = append(order, lasts)
				return nil
			})
		}
		time.Sleep(time.Hour)
		mu.Lock()
		defer mu.Unlock()
		check.Is(t, "the order", fmt.Sprint(order), "[1s 1m0s 1h0m0s]")
	})
}

func TestOneWorkerProbesAStoreThatFails(t *testing.T) {
	for cause, slows := range map[error]bool{dao.ErrRefused: true, dao.ErrLocked: false} {
		withPool(t, func(t *testing.T, pool *refill.Pool) {
			var tries atomic.Int64
			var back atomic.Bool
			for range 1000 {
				pool.Add(0, func() error {
					tries.Add(1)
					if back.Load() {
						return nil
					}
					return service.Unavailable("the database", cause)
				})
			}
			time.Sleep(10 * time.Second)
			check.Is(t, "whether it has slowed down", tries.Load() < 30, slows)
			back.Store(true)
			time.Sleep(2 * time.Second)
			check.Is(t, "the jobs run", tries.Load(), 1000)
		})
	}
}
