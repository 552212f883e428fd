package biz

import (
	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// A rewind or a recovery halts a biz with all its series. One floor for them all ends that, but puts a gap into each.
// Instead an operator may lift them one by one, and then resume the biz (rule R3).
//
// Such a lift gives the series the DropGeneration of its halted parent. That is random, and each new halt replaces it.
// So it shows which series have been lifted since.

// AwaitsLifts reports whether a row is a biz whose series must be lifted before it can resume.
func AwaitsLifts(row dao.Biz) bool { return HasSeries(row) && !row.Deleted && row.RewoundFrom > 0 }

// BeforeResume is a lift of a series whose parent AwaitsLifts.
type BeforeResume struct {
	Lift   Change
	Parent dao.Biz
}

func (b BeforeResume) edit(old dao.Biz, found bool, in Inputs) (proposal, error) {
	in.cure = true
	next, err := b.Lift.edit(old, found, in)
	next.drop, next.dropToken = true, &b.Parent.DropGeneration
	return next, err
}

// WasLifted reports whether a series has been lifted since its parent was halted. Apply may have flipped the last bit.
func WasLifted(series, parent dao.Biz) bool {
	return series.DropGeneration|1 == parent.DropGeneration|1
}

// Resume ends the halt of a biz with series, and sets no floor. Each series must have been lifted, or halted, first.
type Resume struct{ Seen dao.Biz }

func (r Resume) edit(row dao.Biz, found bool, _ Inputs) (proposal, error) {
	if err := editable(row, found); err != nil {
		return proposal{}, err
	}
	switch {
	case !HasSeries(row):
		return proposal{}, service.Invalid("biz %q has no series, so the lift that ends its halt is `%s`", row.Code, ResumeCommand(row.Code))
	case row.RewoundFrom == 0:
		return proposal{}, service.Invalid("no recovery or rewind has halted biz %q, so there is nothing to resume", row.Code)
	case row.DropGeneration != r.Seen.DropGeneration:
		return proposal{}, service.Invalid("biz %q was halted again meanwhile; lift its series once more", row.Code)
	}
	row.Halted, row.RewoundFrom, row.Features = false, 0, features(row)
	return proposal{Biz: row, resumes: true}, nil
}

// HaltSeries halts one series until a lift names it.
type HaltSeries struct{}

func (HaltSeries) edit(row dao.Biz, _ bool, _ Inputs) (proposal, error) {
	return proposal{Biz: haltSeries(row)}, nil
}

func haltSeries(row dao.Biz) dao.Biz {
	if row.Pattern != "" { // whose row has no count
		return haltUnrecovered(row, 0)
	}
	return haltUnrecovered(row, row.MaxID)
}
