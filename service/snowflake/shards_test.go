package snowflake

import (
	"slices"
	"testing"

	"github.com/idmint/idmint/test/check"
)

func TestEachLayoutIsEvenUpToItsLimitAndNoFurther(t *testing.T) {
	for name, want := range map[string]int64{"leaf": 1024, "js53": 128, "uid-generator": 1024, "yitter": 16} {
		l, _ := Preset(name)
		check.Is(t, name, l.EvenShards(), want)
		for shards, even := range map[int64]bool{want: true, 2 * want: false} {
			var tick int64
			g, counts := NewGenerator(l, 1, 0, l.End(), func(n int64) int64 { return tick % n }), make([]int, shards)
			for tick = 1; tick <= 3*2048; tick++ { // every start equally often
				r, err := g.Stamp(l.startOf(tick), 0, 1, 0)
				check.OK(t, err)
				counts[r.First%shards]++
			}
			check.Is(t, "whether "+name+" is even", slices.Min(counts) == slices.Max(counts), even)
		}
	}
}
