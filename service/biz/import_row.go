package biz

import (
	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/reserve"
)

// Row is one line of an import: a biz, or with a Period, only the MaxID of that period.
type Row struct {
	Line         int
	Code, Period string
	Fields
	HasTokens    bool   // the biz has tokens where it comes from, whether or not Fields has them
	KeyCheck     string // stands for the opaque key that it has there
	LacksPeriods bool   // the file is a listing of bizs alone, and not an export
}

// KeyCheck tells opaque keys apart, and does not reveal them. It is empty for a biz that has none.
func KeyCheck(o dao.Output) string {
	if o.OpaqueKey == "" {
		return ""
	}
	return "k" + reserve.Hash(o)[:16] // the letter keeps a spreadsheet from seeing a number
}

// edit is what the file makes of a row. It runs in the check, and again under the row's lock.
//
//  1. No number up to the file's max_id is issued afterwards, not even from a range that a node holds.
//  2. max_id is never lowered (rule S3).
//  3. A count is taken over only with what gives it its meaning: its opaque key, or its periods.
func (im *importer) edit(old dao.Biz, found bool) (next dao.Biz, err error) {
	row := im.rows[old.Code]
	f, exists := row.Fields, found && !old.Deleted
	switch {
	case found && reserve.Unsupported(old) != nil:
		return old, reserve.Unsupported(old)
	case !exists && im.liftOnly:
		return old, reserve.Unknown(old.Code)
	case !exists && row.HasTokens && f.Tokens == nil && f.TokenHashes == nil:
		return old, invalid("biz %q has tokens, and the file does not; export it with its secrets, or clear token_count to leave it open", old.Code)
	case !found && f.Pattern != nil && row.LacksPeriods:
		return old, invalid("biz %q counts by period, and this file does not have those counts; use `idmint biz export`", old.Code)
	}
	// A ceiling may have been lowered below max_id, which the rules allow only as a later change.
	ceiling := f.Ceiling
	if ceiling != nil && f.MaxID != nil && *f.MaxID > *ceiling {
		f.Ceiling = f.MaxID
	}
	if exists {
		next, err = f.merge(old, im.now)
	} else {
		next, err = f.create(old, found, im.now)
	}
	if next.Code = old.Code; err == nil && ceiling != f.Ceiling {
		next, err = Fields{Ceiling: ceiling}.apply(next)
	}
	if err != nil {
		return old, err
	}
	if len(im.periods[old.Code]) > 0 {
		next.DropGeneration = old.Generation + 1
	}
	return next, row.checkKey(old, next)
}

// merge is update, but takes a max_id that is not above the table's. That still becomes the floor: nodes
// may hold lower numbers, which the file says are taken.
func (f Fields) merge(old dao.Biz, now int64) (dao.Biz, error) {
	if f.MaxID == nil || *f.MaxID < 0 || *f.MaxID > old.MaxID {
		return f.update(old, now)
	}
	floor := *f.MaxID
	f.MaxID = nil
	next, err := f.update(old, now)
	if floor > old.Floor && old.Pattern == "" {
		next.Floor, next.DropGeneration = floor, old.Generation+1
	}
	return next, err
}

// checkKey refuses the count of an opaque biz, unless it goes on under the key that it was counted under.
func (row *Row) checkKey(old, next dao.Biz) error {
	differs := row.KeyCheck != "" && row.KeyCheck != KeyCheck(next.Output)
	switch {
	case row.OpaqueDigits == nil:
	case row.OpaqueKey != nil && differs:
		return invalid("the opaque_key of biz %q does not match its key_check; export it again", old.Code)
	case row.OpaqueKey != nil && row.MaxID == nil && old.OpaqueKey == "":
		return invalid("opaque biz %q has a key and no max_id, so its IDs would start again; give its max_id", old.Code)
	case row.OpaqueKey != nil || row.MaxID == nil || *row.MaxID == 0:
	case differs && old.OpaqueKey != "":
		return invalid("opaque biz %q has another key here than where the file comes from, so their IDs could collide; use another biz_code", old.Code)
	case differs || (row.KeyCheck == "" && *row.MaxID > old.MaxID):
		return invalid("opaque biz %q has been used, and under another key its IDs could repeat; export it with its secrets", old.Code)
	}
	return nil
}
