package biz

import (
	"cmp"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// An export has the tombstones too, or their codes would start again where it is imported. Such a line neither deletes a
// biz nor brings one back. It only gives the code its output and its counts.

// Exported is a row as an export has it. Only the halt after a loss outlasts a delete. A lift that waits for a lost
// definition (rule R6) is no count, and may not fit that, so it becomes a halt.
func Exported(row dao.Biz) dao.Biz {
	if !row.Deleted {
		return row
	}
	row.Halted = row.RewoundFrom > 0
	if has(row.Features, featureUnlifted) {
		row.Halted, row.Floor = true, 0
	}
	return row
}

func (im Import) editDeleted(old dao.Biz, found bool, in Inputs) (next proposal, err error) {
	defined := found && !UnknownOutput(old)
	switch {
	case found && Unsupported(old) != nil:
		return proposal{}, Unsupported(old)
	case defined:
		next, err = im.raiseDefined(old, in)
	case im.Lost:
		next = im.raiseLost(old, found, in)
	default:
		next, err = im.bury(old, found, in)
	}
	if err != nil {
		return next, service.Invalid("%s. The line is of a deleted biz, so remove it if that code will never be used again", service.Detail(err))
	}
	if !defined && im.Halted != nil && *im.Halted && !has(old.Features, featureUnlifted) { // its count is too low
		next.Biz = haltUnrecovered(next.Biz, next.MaxID)
	}
	next.drop = next.drop || im.HasPeriods
	return next, nil
}

// raiseDefined changes only the counts of a row, be it live or not, and refuses another output.
func (im Import) raiseDefined(old dao.Biz, in Inputs) (proposal, error) {
	line := *im.Row
	line.Fields = Fields{MaxID: im.MaxID, OpaqueDigits: im.OpaqueDigits, OpaqueKey: im.OpaqueKey}
	if !im.Lost && im.Parent == "" && im.output(dao.Biz{Output: dao.Output{OpaqueKey: old.OpaqueKey}}, in) != old.Output {
		return proposal{}, outputIsFixed(old)
	}
	if im.MaxID != nil && old.Parent == "" {
		line.Ceiling = &old.Ceiling // which the count may pass
	}
	live := old
	live.Deleted, im.Row = false, &line
	next, err := im.editLive(live, true, in)
	next.Deleted = old.Deleted
	return next, err
}

// raiseLost takes the count of a biz whose definition a restore had lost. As a floor, it holds for a pattern too.
func (im Import) raiseLost(old dao.Biz, found bool, in Inputs) proposal {
	if !found {
		old = LostRow(old.Code)
	}
	count := *cmp.Or(im.MaxID, new(int64))
	if count <= old.MaxID {
		return proposal{Biz: old}
	}
	return proposal{Biz: Raise{To: count, Floor: dao.Floor{N: count, Time: max(in.Now, in.StoreNow)}}.Of(old)}
}

// bury makes the biz or series, and then its tombstone.
func (im Import) bury(old dao.Biz, found bool, in Inputs) (proposal, error) {
	line := *im.Row
	line.Halted, line.HasTokens, im.Row = nil, false, &line
	next, err := im.editLive(old, found, in)
	if next.Parent == "" {
		next.Deleted = true
		return next, err
	}
	next.Biz = retired(next.Biz)
	if RetiredFrom(old) != "" && next.MaxID == old.MaxID && next.Floor == old.Floor && next.FloorTime == old.FloorTime {
		next.Biz = old
	}
	return next, err
}
