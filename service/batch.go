package service

import (
	"iter"
	"math"

	"github.com/idmint/idmint/dao"
)

// Batch is the IDs of one request. It holds ranges, so its size hardly depends on their number.
// Reusing a Batch makes drawing free of allocation.
type Batch struct {
	Ranges []dao.Range
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() { b.Ranges = b.Ranges[:0] }

// Add appends a range.
func (b *Batch) Add(r dao.Range) { b.Ranges = append(b.Ranges, r) }

// Numbers yields every number, in the order drawn.
func (b *Batch) Numbers() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for _, r := range b.Ranges {
			// A range may end at the largest int64, so test before adding.
			for n := r.First; ; n += r.Stride {
				if !yield(n) {
					return
				}
				if n == r.Last {
					break
				}
			}
		}
	}
}

// Size is how many IDs there are, and how many bytes their text takes.
func (b *Batch) Size() (ids, bytes int64) {
	for _, r := range b.Ranges {
		ids += r.Len()
		bytes += r.Len()
		for power := int64(10); power <= r.Last; power *= 10 { // each number from power up has one more digit
			bytes += (r.Last-max(power, r.First))/r.Stride + 1
			if power > math.MaxInt64/10 {
				break
			}
		}
	}
	return ids, bytes
}
