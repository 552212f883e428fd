package counter

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/test/check"
)

func live(maxID int64) facts {
	counter := dao.Counter{Code: "x", MaxID: maxID}
	return facts{stride: 1, counter: counter, row: dao.Biz{Counter: counter, Mode: dao.ModeSegment, Ceiling: math.MaxInt64}}
}

func TestAPlannedRangeIsTheFirstAboveEveryBound(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		base := []int64{0, math.MaxInt64 - 100}[r.IntN(2)]
		near := func() int64 { return base + r.Int64N(101) }
		f := live(near())
		f.row.MaxID, f.row.Floor, f.row.Ceiling, f.known.MaxID, f.known.N, f.highest = near(), near(), near(), near(), near(), near()
		f.witnessed, f.vouched, f.stride, f.knownOutput = true, true, 1+r.Int64N(5), new(biz.Output)
		f.key.Stripe = r.IntN(int(f.stride))
		n := 1 + r.Int64N(30)

		var want dao.Range
		for id := max(f.counter.MaxID, f.row.MaxID, f.row.Floor, f.known.MaxID, f.known.N, f.highest); id < f.row.Ceiling && (want.Stride == 0 || want.Len() < n); {
			id++
			if id%f.stride != int64(f.key.Stripe) {
				continue
			}
			if want.Stride == 0 {
				want = dao.Range{First: id, Stride: f.stride}
			}
			want.Last = id
		}
		f.row.Step = n
		p, err := decide(f, Request{Mode: dao.ModeSegment, AboveWitness: true})
		if p.take != want || (err != nil) != (want.Stride == 0) {
			t.Fatalf("%d numbers from %+v: got %+v and %v, want %+v", n, f, p.take, err, want)
		}
	}
}

func TestWhatRefusesARange(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*facts)
		want   error
	}{
		"nothing":                {func(*facts) {}, nil},
		"a tombstone":            {func(f *facts) { f.row.Deleted = true }, service.ErrUnknownBiz},
		"a halt":                 {func(f *facts) { f.row.Halted = true }, service.ErrHalted},
		"an unknown feature":     {func(f *facts) { f.row.Features = "future" }, service.ErrUnsupported},
		"two strides":            {func(f *facts) { f.row.Stride, f.stride = 2, 4 }, service.ErrUnsupported},
		"another mode":           {func(f *facts) { f.row.Mode = dao.ModeStrict }, ErrOtherMode},
		"a closed period":        {func(f *facts) { f.order, f.known.OpenFrom = "2025", "2026" }, service.ErrClockBehind},
		"the ceiling":            {func(f *facts) { f.row.Ceiling = 10 }, service.ErrExhausted},
		"another output, served": {func(f *facts) { f.highest, f.knownOutput = 5, biz.NewOutput(dao.Output{Pattern: "{seq:3}"}) }, service.ErrHalted},
	} {
		f := live(10)
		c.change(&f)
		_, err := decide(f, Request{Mode: dao.ModeSegment})
		check.Fails(t, name, err, c.want)
	}
}
