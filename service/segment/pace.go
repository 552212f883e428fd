package segment

import (
	"time"

	"github.com/idmint/idmint/dao"
)

// pace is the adaptive step.
type pace struct {
	step    int64 // of the last reservation; 0 before the first
	planned int64
	since   time.Time // the last reservation
	drawn   int64     // since then
}

// plan doubles or halves the step toward what the present rate of use would draw in cover. The
// first step is the row's.
func (p *pace) plan(row dao.Biz, cover time.Duration) int64 {
	least := max(row.Step, 1)
	most := max(row.MaxStep, least)
	step := p.step
	switch need := float64(p.drawn) * float64(cover) / float64(max(time.Since(p.since), 1)); {
	case step == 0:
	case need > 1.5*float64(step):
		step += min(step, most-step)
	case need < 0.5*float64(step):
		step /= 2
	}
	p.planned = min(max(step, least), most)
	return p.planned
}

// commit notes that the planned reservation was made.
func (p *pace) commit() {
	p.step, p.since, p.drawn = p.planned, time.Now(), 0
}
