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

func TestTheTextOfARangeIsThatOfItsNumbers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		last := rapid.SampledFrom([]int64{0, 900, 9900, 1e18 - 100, math.MaxInt64 - 500}).Draw(t, "near") + rapid.Int64Range(0, 500).Draw(t, "beyond")
		stride := rapid.SampledFrom([]int64{1, 1, 2, 7, 16, 99, 100, 1024}).Draw(t, "stride")
		r := dao.Range{First: last - stride*rapid.Int64Range(0, min(last/stride, 400)).Draw(t, "steps"), Last: last, Stride: stride}
		between, size := rapid.SampledFrom([]string{"\n", `","`}).Draw(t, "between"), rapid.IntRange(0, 10_000).Draw(t, "size")
		batch := Batch{Ranges: []dao.Range{r}}
		want, wanted := "[", int64(0)
		for n := range batch.Numbers() {
			if wanted > 0 {
				want += between
			}
			if want, wanted = want+strconv.FormatInt(n, 10), wanted+1; len(want) >= size {
				break
			}
		}
		if got, n := batch.AppendRange([]byte("["), r, between, size); string(got) != want || n != wanted {
			t.Fatalf("got %d: %s\nwant %d: %s", n, got, wanted, want)
		}
	})
}
