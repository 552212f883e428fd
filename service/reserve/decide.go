package reserve

import (
	"errors"
	"math"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// ErrMoved means that the biz has changed its mode. The request belongs to another source now.
var ErrMoved = errors.New("the biz has another mode now")

// errLiftLost keeps Redis from serving a range that the lift had outdated, until the healer has repeated that.
var errLiftLost = service.Fail(service.ErrStoreUnavailable, "the database has lost a lift of this biz, which is being repeated; try again")

// aim is how far a try goes.
type aim int

const (
	lookForRewind aim = iota // look for a rewind
	inspect                  // and for any other reason to refuse
	swap                     // and take up to n numbers, by compare-and-set
	increment                // or exactly n, by an atomic increment
)

// plan is what to do about some facts.
type plan struct {
	rewind  rewind
	refusal error
	// Unless 0, a series gets its row, if its parent has fewer than so many.
	addSeries int64
	pin       bool          // the witness does not have the biz's output yet
	take      dao.Range     // for a swap
	add       dao.Increment // for an increment
}

// decide is a pure function of what was read.
func decide(f facts, aim aim, mode string, n int64) plan {
	p := plan{rewind: findRewind(f)}
	if f.firstRow != nil && !f.row.Deleted && f.reserved > 0 && !f.vouched {
		p.addSeries = math.MaxInt64 // a restore has lost it, and only a row keeps the floor of the lift that will follow
	}
	if aim == lookForRewind {
		return p
	}
	p.refusal = refusal(f, mode)
	p.pin = f.witnessed && !f.outputIsKnown() && f.known.Output == ""
	if p.refusal == nil && aim == inspect && f.vouched && f.lifted > f.row.Floor {
		p.refusal = errLiftLost
	}
	if p.refusal != nil || aim == inspect {
		return p
	}

	free := f.free(aim)
	switch {
	case n < 1 || size(free) == 0 || (aim == increment && size(free) < n):
		p.refusal = biz.Exhausted(f.row)
	case aim == swap:
		p.take = free.Head(min(n, size(free)))
	default:
		p.add = dao.Increment{Counter: f.counter, N: n, Stride: free.Stride, Above: f.floor(), Ceiling: f.row.Ceiling}
	}
	if f.firstRow != nil && p.refusal == nil {
		p.addSeries = max(p.addSeries, f.row.MaxSeries)
	}
	return p
}

// floor is what any range starts above. Starting above the witness lifts max_id and reserves in one write.
func (f facts) floor() int64 { return max(f.row.Floor, f.known.MaxID, f.lifted, 0) }

// free is all the numbers that a write may take, or the zero Range.
func (f facts) free(aim aim) dao.Range {
	if f.firstRow != nil && biz.TooManySeries(f.row) {
		return dao.Range{}
	}
	from := max(f.counter.MaxID, f.floor())
	if aim == swap {
		// Starting above this node's other ranges keeps its IDs in order from one stripe to the next.
		from = max(from, f.highest)
	}
	if aim == swap && f.counter.Period == "" {
		from = max(from, f.row.MaxID) // every stripe reserves above stripe 0
	}
	residue, stride := int64(f.stripe), f.stride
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
	// A restore may have lost the biz, which was then made again with another output. Without the
	// witness, only a node that has served it can tell.
	otherOutput := f.highest > 0
	if f.witnessed {
		otherOutput = f.known.Output != "" && f.known.Output != biz.Hash(f.row.Output)
	}
	switch {
	case f.row.Series && f.row.ParentGeneration == 0: // its code was another biz's when this node first saw it
		return biz.OtherOutput(service.ErrHalted, f.row.Code)
	case f.row.Stride > 1 && (f.stride > 1 || f.row.Mode != dao.ModeSegment):
		return service.Fail(service.ErrUnsupported, "biz %q has a stride of its own, which works only in segment mode and without striping", f.row.Code)
	case f.row.Mode != mode:
		return ErrMoved
	case f.closed:
		return service.Fail(service.ErrClockBehind, "by this node's clock biz %q is in period %s, which ended long ago and is closed; try another node",
			f.row.Code, f.counter.Period)
	case otherOutput && !f.outputIsKnown():
		return biz.OtherOutput(service.ErrHalted, f.row.Code)
	}
	return nil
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
