package service

import (
	"math"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/idmint/idmint/dao"
)

func TestSizeAgreesWithTheNumbers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		near := rapid.SampledFrom([]int64{0, 10, 1000, 1e17, 1e18, math.MaxInt64 - 500}).Draw(t, "near")
		last := near + rapid.Int64Range(0, 500).Draw(t, "beyond")
		stride := rapid.Int64Range(1, 16).Draw(t, "stride")
		batch := Batch{Ranges: []dao.Range{{First: last - stride*rapid.Int64Range(0, min(last/stride, 200)).Draw(t, "steps"), Last: last, Stride: stride}}}
		var ids, bytes int64
		for n := range batch.Numbers() {
			ids, bytes = ids+1, bytes+int64(len(strconv.FormatInt(n, 10)))
		}
		if gotIDs, gotBytes := batch.Size(); gotIDs != ids || gotBytes != bytes {
			t.Fatalf("Size is %d and %d, want %d and %d", gotIDs, gotBytes, ids, bytes)
		}
	})
}
