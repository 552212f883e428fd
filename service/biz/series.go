package biz

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// A series is a counter that callers name. Its row has the code parent:name, and keeps only what is its own: the
// count, a floor and the output. The rest is its parent's, which Follow fills in.

const defaultMaxSeries, mostSeries = 1_000_000, 1_000_000_000

// HasSeries reports whether a row is a biz whose counters are its series.
func HasSeries(row dao.Biz) bool { return row.Series && row.Parent == "" }

// SeriesName is what follows the parent's code in that of a series.
func SeriesName(row dao.Biz) string { return strings.TrimPrefix(row.Code, row.Parent+":") }

// SeriesCode checks the code of a biz and the name of a series, and returns both codes in NFC.
func SeriesCode(bizText, nameText string) (parent, code string, err error) {
	parent, err = ParseCode(bizText)
	if err != nil {
		return "", "", err
	}
	name, err := parseName("the name of a series", nameText, maxCodeLength-1-utf8.RuneCountInString(parent))
	return parent, parent + ":" + name, err
}

// WithPrefixes adds to some codes all that they could be series of.
func WithPrefixes(codes ...string) (all []string) {
	for _, code := range codes {
		for end := len(code); end > 0; end = strings.LastIndexByte(code[:end], ':') {
			all = append(all, code[:end])
		}
	}
	return all
}

// ParentOf finds the biz that a new code would be a series of: the one with series whose code is the longest prefix.
// A retired series keeps the one that it had. rows has what is stored for WithPrefixes.
func ParentOf(code string, rows map[string]dao.Biz) (parent dao.Biz, found bool) {
	if from := RetiredFrom(rows[code]); from != "" {
		return rows[from], HasSeries(rows[from])
	}
	for end := strings.LastIndexByte(code, ':'); end > 0; end = strings.LastIndexByte(code[:end], ':') {
		if row := rows[code[:end]]; HasSeries(row) {
			return row, true
		}
	}
	return dao.Biz{}, false
}

// Within names the biz with series, live or deleted, that a code with no definition lies under. It is empty if there is none.
func Within(code string, rows map[string]dao.Biz) string {
	row, found := rows[code]
	if found && (!UnknownOutput(row) || RetiredFrom(row) != "") {
		return ""
	}
	parent, _ := ParentOf(code, rows)
	return parent.Code
}

// Missing is how a code with no row reads: as a tombstone at 0.
func Missing(code string) dao.Biz {
	return dao.Biz{Counter: dao.Counter{Code: code, Version: dao.Absent}, Deleted: true}
}

// IsVacated reports whether a row is the tombstone of a plain biz, whose count a series can go on from.
func IsVacated(row dao.Biz) bool {
	plain := row.Output == dao.Output{} && row.Stride <= 1 && row.Parent == ""
	return row.Deleted && plain && row.RewoundFrom == 0 && !UnknownOutput(row) && Unsupported(row) == nil
}

// Resolve is the live biz or series that a code stands for. rows is as for ParentOf.
func Resolve(code string, rows map[string]dao.Biz) (dao.Biz, error) {
	row, found := rows[code]
	if !found {
		row = Missing(code)
	}
	parent, isSeries := rows[row.Parent]
	if UnknownOutput(row) || IsVacated(row) {
		parent, isSeries = ParentOf(code, rows)
	}
	if isSeries {
		if _, _, err := SeriesCode(parent.Code, code[len(parent.Code)+1:]); err != nil {
			return row, err
		}
		row = Follow(parent, row)
	}
	if awaitsCount(row) {
		return row, Refusal(row)
	}
	if row.Deleted || (row.Parent != "" && !isSeries) {
		return row, Unknown(code)
	}
	return row, nil
}

// Follow gives a series its parent's definition, tokens, halt and floor. A code is an unborn series if it has no
// row, if a restore has lost that, or if it is retired or vacated. The row may have followed the parent before.
func Follow(parent, row dao.Biz) dao.Biz {
	stored := row.ParentGeneration == 0
	vacated := IsVacated(row) && parent.Pattern == "" // a pattern's IDs could be numbers that the old biz has issued
	unborn := row.Unborn || (stored && (mayFollow(row, parent) || vacated))
	if stored && !vacated && (row.Halted || (row.Version != dao.Absent && Unsupported(row) != nil)) {
		return row // which refuses by itself
	}
	if !unborn && row.Parent != parent.Code {
		row.Deleted = true
		return row
	}
	if has(row.Features, featureUnlifted) && parent.Floor > row.MaxID {
		row.Floor = 0 // a recovery did not know that this lost row was a series, and an operator has since given a number for them all
	}
	next := parent
	next.Counter, next.Hint, next.UpdateTime, next.Unborn = row.Counter, row.Hint, row.UpdateTime, unborn
	next.Parent, next.ParentGeneration, next.Deleted = parent.Code, parent.Generation, parent.Deleted || !HasSeries(parent)
	// A change of either row drops what nodes hold.
	next.DropGeneration, next.ParentDrop = row.DropGeneration^row.ParentDrop^parent.DropGeneration, parent.DropGeneration
	if !unborn {
		next.Output = row.Output
	}
	next.Floor, next.FloorTime = row.Floor, row.FloorTime
	lifted := withFloor(next, FloorOf(parent))
	if next.Pattern == "" { // whose max_id is a count, which a write compares
		lifted.MaxID = next.MaxID
	}
	return lifted
}

// TooManySeries reports whether a series is unborn, and its parent takes no more.
func TooManySeries(row dao.Biz) bool { return row.Unborn && row.SeriesCount >= row.MaxSeries }

// FirstRow is what is stored for an unborn series. It keeps the floor, since its parent's may be ended.
func FirstRow(unborn dao.Biz) dao.Biz {
	row := dao.Biz{
		Counter: unborn.Counter, Output: unborn.Output, Floor: unborn.Floor, FloorTime: unborn.FloorTime,
		DropGeneration: unborn.DropGeneration ^ unborn.ParentDrop,
		Step:           defaultStep, MaxStep: dao.DefaultMaxStep, Ceiling: math.MaxInt64, Mode: dao.ModeSegment,
	}
	row.MaxID, row.Features = max(row.MaxID, row.Floor), features(row)
	return row
}

// series is Create for a series, which an admin may start above a number.
func (c Create) series(tombstone dao.Biz, found bool, in Inputs) (proposal, error) {
	if !c.onlyMaxID() {
		return proposal{}, followsParent(tombstone.Code, c.Parent.Code)
	}
	if _, _, err := SeriesCode(c.Parent.Code, tombstone.Code[len(c.Parent.Code)+1:]); err != nil {
		return proposal{}, err
	}
	if from := RetiredFrom(tombstone); from != "" && from != c.Parent.Code {
		return proposal{}, wasSeries(tombstone.Code, from)
	}
	if c.Pinned != "" && c.Pinned != Hash(c.Parent.Output) && RetiredFrom(tombstone) == "" {
		return proposal{}, OtherOutput(service.ErrInvalid, tombstone.Code)
	}
	if !found {
		tombstone = LostRow(tombstone.Code)
	}
	if AwaitsLifts(*c.Parent) && has(tombstone.Features, featureUnlifted) {
		tombstone.Floor = 0 // the recovery did not know that this was a series, which now awaits an operator's number
	}
	tombstone.Halted = false // Apply puts a recovery's halt back
	row := FirstRow(Follow(*c.Parent, tombstone))
	row.ParentGeneration = 0
	switch {
	case c.MaxID == nil || *c.MaxID <= 0:
	case row.Pattern != "":
		row = in.liftPeriod(row, *c.MaxID, false)
	default:
		row.MaxID = max(row.MaxID, *c.MaxID)
		row.Floor = row.MaxID
	}
	return proposal{Biz: row}, c.check(row)
}

func (f Fields) onlyMaxID() bool {
	if f.Description != nil && *f.Description == "" { // an empty cell
		f.Description = nil
	}
	return f == Fields{MaxID: f.MaxID}
}

func followsParent(code, parent string) error {
	return service.Invalid("%q is a series of biz %q, and has only a max_id of its own; set the other fields on that biz", code, parent)
}

func checkSeries(row dao.Biz) error {
	switch {
	case !HasSeries(row) && row.MaxSeries != 0:
		return service.Invalid(`max_series is only for a biz with "series":true`)
	case !HasSeries(row):
		return nil
	case row.MaxSeries < 1 || row.MaxSeries > mostSeries:
		return service.Invalid("max_series must be from 1 to %d, not %d", mostSeries, row.MaxSeries)
	case row.Mode == dao.ModeRedis:
		return service.Invalid("a biz with series must be in segment or strict mode, not redis")
	case row.Preload:
		return service.Invalid("a biz with series cannot have preload, since callers name its counters")
	case utf8.RuneCountInString(row.Code) > maxCodeLength-2:
		return service.Invalid("biz_code leaves no room for the name of a series; together they may have %d characters", maxCodeLength)
	}
	return nil
}

// KeepFloor writes the floor of a parent into one of its series, or a tombstone that may become one.
type KeepFloor struct{ Of dao.Biz }

// IsFor reports whether a row under the parent's code is one of those.
func (k KeepFloor) IsFor(row dao.Biz) bool {
	return row.Parent == k.Of.Code || mayFollow(row, k.Of) || (IsVacated(row) && k.Of.Pattern == "")
}

// Changes reports whether such a row lacks the floor.
func (k KeepFloor) Changes(row dao.Biz) bool {
	row.Output = k.Of.Output
	return LacksFloor(row, FloorOf(k.Of))
}

func (k KeepFloor) edit(row dao.Biz, found bool, _ Inputs) (proposal, error) {
	if !found || !k.IsFor(row) {
		return proposal{}, Unknown(row.Code)
	}
	own := row.Output
	row.Output = k.Of.Output // which a tombstone lacks, and a floor's periods depend on
	row = withFloor(row, FloorOf(k.Of))
	row.Output = own
	return proposal{Biz: row}, nil
}

// EndFloor lets new series start from 1 again. Every series that has a row must have taken KeepFloor first.
type EndFloor struct{ Kept dao.Biz }

func (e EndFloor) edit(row dao.Biz, found bool, _ Inputs) (proposal, error) {
	if err := editable(row, found); err != nil {
		return proposal{}, err
	}
	switch {
	case !HasSeries(row):
		return proposal{}, service.Invalid("biz %q has no series, so its floor cannot end", row.Code)
	case row.RewoundFrom > 0:
		return proposal{}, Refusal(row)
	case row.Floor != e.Kept.Floor || row.FloorTime != e.Kept.FloorTime:
		return proposal{}, service.Invalid("biz %q was lifted meanwhile, so its floor stays", row.Code)
	}
	row.MaxID, row.Floor = 0, 0
	return proposal{Biz: row, endsFloor: true}, nil
}
