package pace

import (
	"time"

	"github.com/idmint/idmint/dao"
)

// A busy node writes a hint about once in a cover. These are ages in covers.
const (
	hintKept = 2 // until then, a less busy node leaves it alone
	hintLife = 6 // after that, it says only that the biz was in use
)

// burstFactor is how many more bursts of the same size a node that starts is ready for.
const burstFactor = 4

// Hint is what a reservation leaves in the row, or zero to keep what is stored. now is by the database's clock.
//
// It rests on the sustained rate. Every node that starts reserves this much, and one burst must not make
// them all waste numbers.
func (d Demand) Hint(stored dao.Hint, now int64, cover time.Duration) dao.Hint {
	size := whole(max(burstFactor*d.drawn, factor*min(d.sustained, 2*d.drawn)))
	if size < stored.HintSize && younger(stored, now, hintKept*cover) {
		return dao.Hint{}
	}
	return dao.Hint{HintSize: size, HintTime: now}
}

// Hinted is the first reservation that a hint calls for.
func Hinted(hint dao.Hint, now int64, cover time.Duration) int64 {
	if younger(hint, now, hintLife*cover) {
		return hint.HintSize
	}
	return 0
}

// faded is what a node leaves of a hint that it has reserved by. If it gets the traffic, it renews the hint. If not,
// as in a crash loop, all starts together take at most four times the hint.
func faded(hint dao.Hint) dao.Hint {
	hint.HintSize -= hint.HintSize / 4
	return hint
}

// InACover is about how many IDs a node drew in one cover, if a hint came from a steady rate.
func InACover(hinted int64) float64 {
	return float64(hinted) * bucketsPerCover / (factor * windowBuckets)
}

func younger(hint dao.Hint, now int64, age time.Duration) bool {
	return max(now-hint.HintTime, hint.HintTime-now) <= age.Milliseconds()
}
