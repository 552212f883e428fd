//go:build go1.26

package client

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheNextFetchStartsAtATenthAndOnlyOnce(t *testing.T) {
	for _, piece := range []int64{1000, 10, 3, 1} {
		with(t, Config{}, func(t *testing.T, f *fake) {
			f.piece = piece
			is(t, f.draw(10), 10)
			is(t, f.seen(byCount), "100")
			f.draw(1)
			is(t, f.seen(byCount), "160")
		})
	}
}

// held is what the buffer of "order" has left.
func (f *fake) held() int64 {
	synctest.Wait()
	f.Client.mu.Lock()
	defer f.Client.mu.Unlock()
	b := f.buffers[key{biz: "order"}]
	if !b.open {
		return b.left
	}
	return b.left - min(b.current.Load().taken.Load(), b.current.Load().count)
}

func TestTheCoverIsHeldAtAnySteadyRate(t *testing.T) {
	for _, rate := range []int{3, 500, 8000} {
		with(t, Config{}, func(t *testing.T, f *fake) {
			for second := range 900 {
				f.draw(rate)
				if lasts := f.held() / int64(rate); second >= 60 && (lasts < 600 || lasts > 1500) {
					t.Fatalf("at %d a second, after %d s, it lasts %d s", rate, second, lasts)
				}
				time.Sleep(time.Second)
			}
		})
	}
}

func TestAFetchTakesAThousandthOfTheRoom(t *testing.T) {
	with(t, Config{}, func(t *testing.T, f *fake) {
		f.ceiling = 1_000_000
		f.draw(20_000)
		is(t, f.held() <= 2000, true)
	})
}

func TestAnAgedRangeGivesWayToANewerOne(t *testing.T) {
	with(t, Config{}, func(t *testing.T, f *fake) {
		f.life = `,"life_ms":2000`
		is(t, f.draw(1), 1)
		time.Sleep(1600 * time.Millisecond)
		is(t, f.draw(1), 2) // which asks for the next
		time.Sleep(time.Second)
		is(t, f.draw(1), 101)
		time.Sleep(time.Hour)
		is(t, f.seen(byCount), "100 100")
		is(t, f.draw(1), 201)

		for _, fault := range []behaviour{hangs, down, refuses(503, "store_unavailable")} {
			last := f.draw(1)
			f.set("a", fault)
			time.Sleep(time.Minute)
			began := time.Now()
			is(t, f.draw(2), last+2)
			is(t, time.Since(began) <= promptly, true)
			f.set("a", nil)
			time.Sleep(time.Minute)
			f.draw(20)
			synctest.Wait()
		}
	})
}

func TestASnowflakeIsNeverOlderThanItsAge(t *testing.T) {
	with(t, Config{SnowflakeAge: time.Minute}, func(t *testing.T, f *fake) {
		next := func() int64 {
			id, err := f.NextSnowflake(t.Context())
			fails(t, err, nil)
			return id
		}
		is(t, next()+next(), 1+2)
		time.Sleep(time.Minute + 1)
		is(t, next(), 101)
		f.set("a", down)
		time.Sleep(time.Minute + 1)
		fails(t, failure(f.NextSnowflake(t.Context())), ErrUnavailable)
	})
}

func TestSeriesAreBoundedAndTheirHandlesOutliveTheirRanges(t *testing.T) {
	with(t, Config{Tokens: map[string]string{"order": "secret"}}, func(t *testing.T, f *fake) {
		first := f.Series("order", "a&b")
		fails(t, failure(first.Next(t.Context())), nil)
		is(t, f.seen(func(r *http.Request) string { return r.URL.RawQuery + r.Header.Get("Authorization") }), "count=100&series=a%26bBearer secret")
		for i := range keptSeries {
			fails(t, failure(f.Series("order", fmt.Sprint(i)).Next(t.Context())), nil)
		}
		is(t, len(f.buffers), keptSeries)
		id, _ := first.Next(t.Context())
		is(t, id, 100*(keptSeries+1)+1)
		fails(t, f.Close(), nil)
		fails(t, failure(first.Next(t.Context())), ErrClosed)
	})
}

func TestMaxCountIsRemembered(t *testing.T) {
	with(t, Config{}, func(t *testing.T, f *fake) {
		f.maxCount = 30
		is(t, f.draw(70), 70)
		is(t, f.seen(byCount), "100 30 30 30 30")
	})
}

func TestTheLastNumbersOfInt64AreIssued(t *testing.T) {
	for _, stride := range []int64{1, 16} {
		with(t, Config{}, func(t *testing.T, f *fake) {
			f.stride, f.top = stride, math.MaxInt64-777*stride
			for left := int64(776); left >= 0; left-- {
				is(t, f.draw(1), math.MaxInt64-left*stride)
			}
			for range 3 {
				fails(t, failure(f.Next(t.Context(), "order")), ErrExhausted)
			}
		})
	}
}

func TestConcurrentCallersGetEachNumberOnce(t *testing.T) {
	with(t, Config{}, func(t *testing.T, f *fake) {
		f.piece, f.maxCount = 7, 50
		ids := make([]int64, 64*500)
		var callers sync.WaitGroup
		for part := range slices.Chunk(ids, 500) {
			callers.Go(func() {
				for i := range part {
					part[i], _ = f.Next(t.Context(), "order")
				}
			})
		}
		callers.Wait()
		slices.Sort(ids)
		for i, id := range ids {
			is(t, id, int64(i+1))
		}
		synctest.Wait()
		is(t, f.top <= int64(len(ids))+2*50, true)
	})
}

func TestAnOutageIsRiddenOutAndEndsByItself(t *testing.T) {
	with(t, Config{}, func(t *testing.T, f *fake) {
		f.draw(11)
		f.set("a", down)
		is(t, f.draw(249), 260)
		fails(t, failure(f.Next(t.Context(), "order")), ErrUnavailable)
		f.seen(byHost)
		time.Sleep(time.Minute)
		if tries := strings.Count(f.seen(byHost), "a"); tries < 30 || tries > 63 {
			t.Fatalf("%d tries in a minute", tries)
		}
		f.set("a", nil)
		time.Sleep(maxBackoff)
		is(t, strings.Count(f.seen(byHost), "a"), 1)
		is(t, f.draw(1), 261)
	})
}

func TestANodeWithoutItsDatabaseIsAskedForFewer(t *testing.T) {
	with(t, Config{}, func(t *testing.T, f *fake) {
		f.draw(11)
		f.set("a", refuses(503, "store_unavailable"))
		f.draw(249)
		fails(t, failure(f.Next(t.Context(), "order")), ErrUnavailable)
		is(t, f.seen(byCount), "100 160 336 168 100")
	})
}

func TestAHaltDropsHeldNumbersAndCanBeLifted(t *testing.T) {
	with(t, Config{}, func(t *testing.T, f *fake) {
		f.draw(1)
		f.set("a", refuses(409, "halted"))
		is(t, f.draw(10), 11) // the last one starts the fetch that is refused
		is(t, f.held(), 0)
		fails(t, failure(f.Next(t.Context(), "order")), ErrHalted)
		fails(t, failure(f.Next(t.Context(), "order")), ErrHalted)
		f.seen(byCount)
		f.set("a", nil)
		is(t, f.draw(1), 101)
		is(t, f.seen(byCount), "160") // refusals are not demand
	})
}

func TestCodesThatNeverWorkedAreForgotten(t *testing.T) {
	with(t, Config{}, func(t *testing.T, f *fake) {
		f.set("a", refuses(404, "unknown_biz"))
		fails(t, failure(f.Next(t.Context(), "one")), ErrUnknownBiz)
		f.set("a", down)
		fails(t, failure(f.Next(t.Context(), "two")), ErrUnavailable)
		time.Sleep(time.Hour)
		is(t, f.seen(byHost), "a a a a")
		is(t, len(f.buffers), 0)
	})
}

func TestEveryBizReachesTheFastPath(t *testing.T) {
	with(t, Config{}, func(t *testing.T, f *fake) {
		for i := range 3000 {
			fails(t, failure(f.Next(t.Context(), fmt.Sprint("biz", i%1000))), nil)
		}
		is(t, len(*f.snapshot.Load()), 1000)
	})
}

func TestACallerThatGivesUpLeavesTheFlightToOthers(t *testing.T) {
	with(t, Config{Servers: []string{"http://a", "http://b"}}, func(t *testing.T, f *fake) {
		f.set("a", hangs)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		fails(t, failure(f.Next(ctx, "order")), context.DeadlineExceeded)
		is(t, f.draw(1), 1)
		is(t, f.seen(byHost), "a b")
	})
}

func TestNextAllocatesNothing(t *testing.T) {
	with(t, Config{}, func(t *testing.T, f *fake) {
		f.draw(1_000_000)
		synctest.Wait()
		is(t, testing.AllocsPerRun(20, func() { // but for a new portion now and then
			for range 1000 {
				_, _ = f.Next(context.Background(), "order")
			}
		}), 0)
	})
}

func TestMalformedRangesAreDiscarded(t *testing.T) {
	for _, ranges := range []string{
		``,
		`{"first":"1","last":"99","stride":1}`,
		`{"first":"1","last":"101","stride":1}`,
		`{"first":"1","last":"100","stride":0}`,
		`{"first":"100","last":"1","stride":-1}`,
		`{"first":"1","last":"200","stride":2}`,
		`{"last":"99","stride":1}`,
		`{"first":"-9223372036854775808","last":"9223372036854775807","stride":1}`,
		`{"first":"1","last":"9223372036854775807","stride":1}`,
		`{"first":"9223372036854775709","last":"9223372036854775808","stride":1}`,
		`{"first":"1","last":"100","stride":1}` + strings.Repeat(" ", 1<<20),
	} {
		with(t, Config{}, func(t *testing.T, f *fake) {
			f.set("a", answers(200, `{"store":"home","ranges":[`+ranges+`]}`))
			fails(t, failure(f.Next(t.Context(), "order")), ErrUnavailable)
		})
	}
}
