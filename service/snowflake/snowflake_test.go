package snowflake

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/idmint/idmint/service"
)

func leaf() Layout {
	l, _ := Preset("leaf")
	return l
}

func TestDecodesAnIDOfLeafs(t *testing.T) {
	parts, err := leaf().Decode(" 1169786042799259000\r\n")
	got, _ := json.Marshal(parts)
	want := `{"id":"1169786042799259000","time":"2019-09-06T01:35:00.834Z","unix_ms":1567733700834,"worker":39,"datacenter":1,"machine":7,"sequence":3448}`
	if err != nil || string(got) != want {
		t.Fatalf("got %s, %v", got, err)
	}
	for _, bad := range []string{"", "-1", "1.5", "1e18", "abc", "9223372036854775808"} {
		if _, err := leaf().Decode(bad); !errors.Is(err, service.ErrInvalid) {
			t.Errorf("%q gives %v", bad, err)
		}
	}
}

func anyLayout(t *rapid.T) Layout {
	l := Layout{
		EpochMS: rapid.Int64Range(0, 2000).Draw(t, "epoch"), TickMS: rapid.SampledFrom([]int64{1, 7, 1000}).Draw(t, "tick"),
		WorkerBits: rapid.IntRange(1, 12).Draw(t, "worker bits"), SequenceBits: rapid.IntRange(1, 12).Draw(t, "sequence bits"),
		TagBits: rapid.IntRange(0, 5).Draw(t, "tag bits"),
	}
	l.MinSequence = min(rapid.SampledFrom([]int64{0, 5}).Draw(t, "reserved"), l.sequences()-1)
	l.TimeBits = rapid.IntRange(1, 63-l.lowBits()).Draw(t, "time bits")
	if err := l.Validate(); err != nil {
		t.Fatal(err)
	}
	return l
}

// Rule W1, whatever the layout, the clock and the batch.
func TestStampsIncreaseInsideTheWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, times := anyLayout(t), rapid.Int64Range(0, 9000)
		floor, until, lead := times.Draw(t, "floor"), times.Draw(t, "until"), rapid.Int64Range(0, 2000).Draw(t, "lead")
		worker, tag := rapid.Int64Range(0, l.Workers()-1).Draw(t, "worker"), rapid.Int64Range(0, 1<<l.TagBits-1).Draw(t, "tag")
		g := NewGenerator(l, worker, floor, until, rand.New(rand.NewPCG(1, 2)).Int64N)
		last := l.Highest(floor)
		for _, now := range rapid.SliceOfN(times, 1, 50).Draw(t, "readings") {
			n := rapid.Int64Range(1, 5000).Draw(t, "n")
			r, err := g.Stamp(now, lead, n, tag)
			if err != nil {
				continue
			}
			if r.First <= last || r.Len() < 1 || r.Len() > n || r.Last > l.Highest(until) {
				t.Fatalf("%+v after %d, for %d IDs", r, last, n)
			}
			last = r.Last
			for _, id := range []int64{r.First, r.Last} {
				p, err := l.Decode(fmt.Sprint(id))
				if err != nil || p.UnixMS <= floor || p.UnixMS > min(until, now+lead) || p.UnixMS != g.LastStamp() || p.Worker != worker || p.Sequence < l.MinSequence || (p.Tag != nil && *p.Tag != tag) {
					t.Fatalf("%+v, %v", p, err)
				}
			}
		}
	})
}

func TestFloorAboveClearsAnID(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, id := anyLayout(t), rapid.Int64Range(0, 1<<40).Draw(t, "id")
		floor := l.FloorAbove(id)
		r, err := NewGenerator(l, 0, floor, l.End(), func(int64) int64 { return 0 }).Stamp(0, l.End(), 1, 0)
		if !errors.Is(err, ErrLayoutEnded) && (err != nil || r.First <= id) {
			t.Fatalf("%+v, %v", r, err)
		}
	})
}

func TestLowBitsAreEvenAtLowTraffic(t *testing.T) {
	for _, sequenceBits := range []int{4, 12} {
		l := leaf()
		l.SequenceBits = sequenceBits
		shards := min(l.PerTick(), 1024)
		g := NewGenerator(l, 5, 0, l.End(), rand.New(rand.NewPCG(1, 2)).Int64N)
		hits := [2][]int{make([]int, shards), make([]int, shards)}
		for i := range 400 * shards {
			for place := range hits {
				r, _ := g.Stamp(l.EpochMS+5*i, 1000, 1, 0)
				hits[place][r.First%shards]++
			}
		}
		for _, n := range append(hits[0], hits[1]...) {
			if n < 300 || n > 500 {
				t.Fatalf("with %d sequence bits, a shard got %d IDs where 400 are even", sequenceBits, n)
			}
		}
	}
}

func TestPresets(t *testing.T) {
	const now = 1798192800000 // 2026-12-25T10:00:00Z
	for name, want := range map[string]int64{
		"leaf":          (now-1288834974657)<<22 | 3<<12,
		"js53":          (now-1767225600000)<<12 | 3<<7,
		"yitter":        (now-1582136402000)<<12 | 3<<6 | 16,
		"uid-generator": 0,
	} {
		l, _ := Preset(name)
		r, err := NewGenerator(l, 3, 0, now, func(int64) int64 { return 0 }).Stamp(now, 0, 1, 0)
		if l.Validate() != nil || r.First != want || errors.Is(err, ErrLayoutEnded) != (want == 0) {
			t.Errorf("%s gives %d, %v", name, r.First, err)
		}
	}
	if l, _ := Preset("js53"); l.Highest(l.End()) >= 1<<53 || l.End()-now < 50*366*86400_000 {
		t.Errorf("js53 ends at %d, with %d", l.End(), l.Highest(l.End()))
	}
}
