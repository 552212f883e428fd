package dao

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

// Periods are single digits. A lift is for its own, and now and then for the next too.
func TestJoinedFloorsKeepEveryLiftAndCarryNoneForward(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 10_000 {
		var lifts []Floor
		var joined Floor
		for range 1 + r.IntN(4) {
			at, n := r.Int64N(80), 1+r.Int64N(100)
			lift := Floor{N: n, Earlier: n, Time: at, From: strconv.FormatInt(at/10, 10), Through: strconv.FormatInt((at+1)/10, 10)}
			lifts, joined = append(lifts, lift), joined.Join(lift)
		}
		for period := range 10 {
			key, want, exact := strconv.Itoa(period), int64(0), true
			for _, lift := range lifts {
				want, exact = max(want, lift.In(key)), exact && lift.From == lift.Through
			}
			if got := joined.In(key); got < want || (exact && key >= joined.From && got != want) {
				t.Fatalf("%+v gives %d in period %s, and should give %d", lifts, got, key, want)
			}
		}
	}
}
