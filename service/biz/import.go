package biz

import (
	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// Row is one line of an import: a biz, or with a Period, only the MaxID of that period.
type Row struct {
	Line         int
	Code, Period string
	Parent       string // the file says that it is a series of this biz
	Fields
	EarlierFloor dao.Floor // its N holds for the periods up to its Time
	RewoundFrom  *int64    // above 0, a loss has halted the biz where it comes from, so its count is too low
	HasTokens    bool      // the biz has tokens where it comes from, whether or not Fields has them
	KeyCheck     string    // stands for the opaque key that it has there
	CountCheck   string    // stands for the MaxID, and the deployment that has exported it
	EmptyCeiling bool      // the file has a cell for the ceiling, with nothing in it
	NullMaxID    bool      // the file says NULL, which is not the same as leaving it out
	Deleted      bool      // it is an export's line for a deleted biz, or a retired series
	Lost         bool      // it is Deleted, and a restore had lost its definition
	LacksPeriods bool      // the file is a listing of bizs alone, and not an export
}

// IsExported reports whether a line is from an export, even one that has lost its count_check.
func (row *Row) IsExported() bool {
	return row.CountCheck != "" || (!row.LacksPeriods && (row.Parent != "" || row.AutoStep != nil))
}

// Import creates or changes a biz from a line of a file.
//
//  1. No number up to the file's max_id is issued afterwards, not even from a range that a node holds.
//  2. A count is taken over only with what gives it its meaning: its opaque key, its periods, or its series.
type Import struct {
	*Row
	Pinned     string   // as in Create
	LostFrom   string   // likewise
	Within     string   // likewise
	Under      *dao.Biz // Create's Parent
	HasPeriods bool     // the file raises periods of this biz too
	IsCure     bool     // it is a series whose parent AwaitsLifts
}

func (im Import) edit(old dao.Biz, found bool, in Inputs) (proposal, error) {
	if im.Deleted {
		return im.editDeleted(old, found, in)
	}
	return im.editLive(old, found, in)
}

func (im Import) editLive(old dao.Biz, found bool, in Inputs) (proposal, error) {
	fields, exists := im.Fields, found && !old.Deleted
	switch {
	case found && Unsupported(old) != nil:
		return proposal{}, Unsupported(old)
	case !exists && im.NullMaxID:
		return proposal{}, service.Invalid("max_id is NULL, so new biz %q would count from 1; give the highest number that it has issued", old.Code)
	case im.Parent != "" && im.Parent != im.parentOf(old, found):
		return proposal{}, service.Invalid("%q cannot be a series of %.140q: that needs such a biz with series, and no other biz with this code", old.Code, im.Parent)
	case (!found || UnknownOutput(old)) && fields.Series != nil && *fields.Series && im.LacksPeriods && im.Parent == "":
		return proposal{}, service.Invalid("biz %q counts by series, and this file does not have those counts; use `idmint biz export`", old.Code)
	case !exists && im.HasTokens && im.Parent == "" && fields.Tokens == nil && fields.TokenHashes == nil:
		return proposal{}, service.Invalid("biz %q has tokens, and the file does not; export it with its secrets, or clear token_count to leave it open", old.Code)
	case (!found || UnknownOutput(old)) && fields.Pattern != nil && im.LacksPeriods:
		return proposal{}, service.Invalid("biz %q counts by period, and this file does not have those counts; use `idmint biz export`", old.Code)
	}
	if im.Parent != "" { // a listing shows the parent's fields too
		fields = Fields{MaxID: fields.MaxID}
	}
	if exists && old.Pattern != "" && !im.IsCure && fields.MaxID != nil && (*fields.MaxID == old.MaxID || *fields.MaxID == old.Floor) {
		fields.MaxID = nil // the file repeats a start that the biz has taken, perhaps for an earlier period
	}
	// A ceiling may have been lowered below max_id, which the rules allow only as a later change.
	lowered := fields.Ceiling != nil && fields.MaxID != nil && *fields.MaxID > *fields.Ceiling
	if lowered {
		fields.Ceiling = fields.MaxID
	}
	var change Change = Create{Fields: fields, Pinned: im.Pinned, LostFrom: im.LostFrom, Within: im.Within, Parent: im.Under, fromFile: true}
	if exists {
		change = Merge{fields}
	}
	next, err := change.edit(old, found, in)
	if err == nil && lowered {
		next.Biz, err = Fields{Ceiling: im.Ceiling}.set(next.Biz)
	}
	if err == nil {
		err = im.checkKey(old, next.Biz)
	}
	if err == nil {
		next.Biz, err = im.withEarlierFloor(next.Biz)
	}
	if im.Parent != "" && !im.LacksPeriods && im.Halted != nil && *im.Halted && !old.Halted { // a resume has left it halted, so its count is too low
		next.Biz = haltSeries(next.Biz)
	}
	if err == nil && im.bringsHalt(old, exists) {
		next.Biz = haltUnrecovered(next.Biz, *im.RewoundFrom)
	}
	next.drop = next.drop || im.HasPeriods
	return next, err
}

// bringsHalt reports whether a line has the halt after a loss, and no lift here has dealt with that (rule R3).
func (row *Row) bringsHalt(old dao.Biz, exists bool) bool {
	if row.RewoundFrom == nil || *row.RewoundFrom <= 0 || row.Deleted || row.Parent != "" {
		return false
	}
	return !exists || (old.RewoundFrom == 0 && FloorOf(old).Highest() < *row.RewoundFrom)
}

// withEarlierFloor keeps a backdated request off the numbers of a period that has no row.
func (row *Row) withEarlierFloor(next dao.Biz) (dao.Biz, error) {
	earlier := dao.Biz{Output: next.Output, Floor: row.EarlierFloor.N, FloorTime: row.EarlierFloor.Time}
	floor := FloorOf(earlier)
	if floor.N > 0 && floor.Through == "" {
		return next, service.Invalid("biz %q has no earlier periods, so leave earlier_floor empty", next.Code)
	}
	if own := FloorOf(next); own.Highest() >= floor.N && own.Time >= floor.Time { // as where the file comes from
		return next, nil
	}
	return withFloor(next, floor), nil
}

// parentOf is the biz that a row is a series of, or would become one of.
func (im Import) parentOf(old dao.Biz, found bool) string {
	if im.Under != nil && (!found || UnknownOutput(old)) {
		return im.Under.Code
	}
	return old.Parent
}

// checkKey refuses the count of an opaque biz, unless it goes on under the key that it was counted under.
func (row *Row) checkKey(old, next dao.Biz) error {
	differs := row.KeyCheck != "" && row.KeyCheck != KeyCheck(next.Output)
	switch {
	case row.OpaqueDigits == nil:
	case row.OpaqueKey != nil && differs:
		return service.Invalid("the opaque_key of biz %q does not match its key_check; export it again", old.Code)
	case row.OpaqueKey != nil && row.MaxID == nil && old.OpaqueKey == "":
		return service.Invalid("opaque biz %q has a key and no max_id, so its IDs would start again; give its max_id", old.Code)
	case row.OpaqueKey != nil || row.MaxID == nil || *row.MaxID == 0:
	case differs && old.OpaqueKey != "":
		return service.Invalid("opaque biz %q has another key here than where the file comes from, so their IDs could collide; use another biz_code", old.Code)
	case differs || (row.KeyCheck == "" && *row.MaxID > old.MaxID):
		return service.Invalid("opaque biz %q has been used, and under another key its IDs could repeat; export it with its secrets", old.Code)
	}
	return nil
}
