//go:build go1.26

package client

import (
	"math"
	"sync/atomic"
	"testing"
	"time"
)

// BenchmarkNext reports the cost of an ID in bare atomic adds. Its fetches go to a server in memory.
func BenchmarkNext(b *testing.B) {
	server := &fake{ceiling: math.MaxInt64, stride: 1, maxCount: maxSize, piece: maxSize}
	// At these rates, filling the default cover would take longer than the run.
	ids, err := New(Config{Servers: []string{"http://a"}, Transport: server, Cover: time.Second})
	if err != nil {
		b.Fatal(err)
	}
	defer ids.Close()
	order, ctx := ids.Biz("order"), b.Context()
	b.Run("Sequence", func(b *testing.B) {
		for range b.N {
			if _, err := order.Next(ctx); err != nil {
				b.Fatal(err)
			}
		}
		reportAdds(b)
	})
	b.Run("ByCode", func(b *testing.B) {
		for range b.N {
			if _, err := ids.Next(ctx, "order"); err != nil {
				b.Fatal(err)
			}
		}
		reportAdds(b)
	})
}

func reportAdds(b *testing.B) {
	b.StopTimer()
	var counter atomic.Int64
	began := time.Now()
	for range b.N {
		counter.Add(1)
	}
	adds := time.Since(began)
	b.ReportMetric(float64(b.Elapsed())/float64(adds), "adds/op")
}
