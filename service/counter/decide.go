package counter

import (
	"errors"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/pace"
)

// ErrOtherMode means that the biz is in another mode now, whose source must take the request.
var ErrOtherMode = errors.New("the biz has another mode now")

// plan is the write that some facts call for.
type plan struct {
	room       int64     // how many numbers are free
	take       dao.Range // for an increment, only its length and stride hold
	increments bool
	hint       dao.Hint
}

// decide is a pure function of what was read.
func decide(f facts, req Request) (plan, error) {
	if err := obstacle(f, req); err != nil {
		return plan{}, err
	}
	p := plan{increments: req.Exactly > 0 && f.counter.Version != dao.Absent, hint: req.hint} // only a compare-and-set makes a row
	free := f.free(p.increments)
	p.room = size(free)
	n := req.Exactly
	if n == 0 {
		n = min(req.Want.Size(f.row, p.room), p.room)
		p.hint = f.hint(req.Want, p.room)
	}
	if n < 1 || n > p.room {
		return p, biz.Exhausted(f.row)
	}
	if err := f.preparation(); err != nil {
		return p, err
	}
	if f.needsKey && f.noRoom != nil { // rule V5
		return p, f.noRoom
	}
	p.take = free.Head(n)
	return p, nil
}

// obstacle says why a counter may not issue in the request's mode, however many numbers it has.
func obstacle(f facts, req Request) error {
	if behind := f.behind(); behind != nil && !f.remembered && (!req.AboveWitness || !behind.Vouched) {
		return behind
	}
	if req.Mode == "" {
		return nil
	}
	return refusal(f, req.Mode)
}

// hint leaves out a period that no node would warm, since its hint takes a write of its own (rule B2).
func (f facts) hint(want pace.Want, room int64) dao.Hint {
	if f.key.Period != "" && !pace.LimitsOf(f.row).Spares(room) {
		return dao.Hint{}
	}
	return want.Hint(f.row)
}

// floor is what any range starts above. Starting above the witness lifts max_id and reserves in one write.
func (f facts) floor() int64 { return max(f.row.Floor, f.known.MaxID, f.lifted(), 0) }

// free is all the numbers that a write may take, or the zero Range.
func (f facts) free(increments bool) dao.Range {
	if biz.TooManySeries(f.row) && !f.remembered {
		return dao.Range{}
	}
	from := max(f.counter.MaxID, f.floor())
	if !increments {
		// Starting above this node's other ranges keeps its IDs in order from one stripe to the next.
		from = max(from, f.highest)
	}
	if !increments && f.counter.Period == "" {
		from = max(from, f.row.MaxID) // every stripe reserves above stripe 0
	}
	residue, stride := int64(f.key.Stripe), f.stride
	if f.row.Stride > 1 {
		residue, stride = f.row.Residue, f.row.Stride
	}
	return above(from, f.row.Ceiling, residue, stride)
}

func size(r dao.Range) int64 {
	if r == (dao.Range{}) {
		return 0
	}
	return r.Len()
}

// refusal says why the biz may not issue in a mode.
func refusal(f facts, mode string) error {
	if err := biz.Refusal(f.row); err != nil {
		return err
	}
	switch {
	case f.row.Series && f.row.ParentGeneration == 0: // its code was another biz's when this node first saw it
		return biz.OtherOutput(service.ErrHalted, f.row.Code)
	case f.row.Stride > 1 && (f.stride > 1 || f.row.Mode != dao.ModeSegment):
		return service.Fail(service.ErrUnsupported, "biz %q has a stride of its own, which works only in segment mode and without striping", f.row.Code)
	case f.succeeds && f.striped:
		return service.Invalid("a deleted biz had the code %q, and counted on every stripe, so it cannot be a series; use another name", f.row.Code)
	case f.row.Mode != mode:
		return ErrOtherMode
	case f.known.Closes(f.order):
		return service.Fail(service.ErrClockBehind, "by this node's clock biz %q is in period %s, which ended long ago and is closed; try another node",
			f.row.Code, f.counter.Period)
	case f.hadOtherOutput():
		return biz.OtherOutput(service.ErrHalted, f.row.Code)
	}
	return nil
}

// hadOtherOutput is true of a biz that a restore lost, and that was made again with another output. Without the
// witness, only a node that has served it can tell.
func (f facts) hadOtherOutput() bool {
	switch {
	case f.outputIsKnown():
		return false
	case f.witnessed:
		return f.pinned() != "" && f.pinned() != biz.Hash(f.row.Output)
	}
	return f.highest > 0
}

// above is all the numbers in (from, ceiling] that leave a residue, or the zero Range.
func above(from, ceiling, residue, stride int64) dao.Range {
	skipped := (residue + 2*stride - from%stride - 1) % stride
	if from >= ceiling || skipped >= ceiling-from {
		return dao.Range{}
	}
	first := from + 1 + skipped
	return dao.Range{First: first, Last: ceiling - (ceiling-first)%stride, Stride: stride}
}
