package source

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/test/check"
)

type deaf struct{}

func (deaf) Report(Outcome) {}

// drawInTurn queues requests one after the other, and returns what each got.
func drawInTurn(t *testing.T, take Take, counts ...int64) string {
	tasks := service.NewTasks()
	defer tasks.Stop(t.Context())
	q, results := NewQueue(Dividing(take), deaf{}, tasks, rand.Int64N), make([]any, len(counts))
	for i, n := range counts {
		go func() {
			var batch service.Batch
			results[i] = q.Draw(t.Context(), biz.Request{Count: n}, &batch)
			if results[i] == nil {
				results[i] = batch.Ranges[0]
			}
		}()
		synctest.Wait()
	}
	time.Sleep(time.Minute)
	synctest.Wait()
	return fmt.Sprint(results)
}

// counter is a slow store with some numbers.
func counter(ceiling int64, calls *[]int64) Take {
	var last int64
	return func(_ context.Context, n int64) (dao.Range, error) {
		*calls = append(*calls, n)
		time.Sleep(time.Second)
		if last+n > ceiling {
			return dao.Range{}, service.Fail(service.ErrExhausted, "none")
		}
		last += n
		return dao.Range{First: last - n + 1, Last: last, Stride: 1}, nil
	}
}

func TestRequestsShareOnlyACallThatBeginsAfterTheyArrive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls []int64
		check.Is(t, "the ranges", drawInTurn(t, counter(100, &calls), 1, 2, 3), "[{1 1 1} {2 3 1} {4 6 1}]")
		check.Is(t, "the calls", fmt.Sprint(calls), "[1 5]")
	})
}

func TestALargeRequestDoesNotFailASmallOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		check.Is(t, "the ranges", drawInTurn(t, counter(5, new([]int64)), 1, 9, 3), "[{1 1 1} none {2 4 1}]")
	})
}

func TestAnOutageIsRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		take, failures := counter(5, new([]int64)), 3
		flaky := func(ctx context.Context, n int64) (dao.Range, error) {
			if failures--; failures >= 0 {
				return dao.Range{}, service.Unavailable("it", errors.New("down"))
			}
			return take(ctx, n)
		}
		check.Is(t, "the ranges", drawInTurn(t, flaky, 2), "[{1 2 1}]")
	})
}
