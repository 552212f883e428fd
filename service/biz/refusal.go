package biz

import (
	"strings"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// Refusal says why a row issues nothing, if that is so. For a series, it names the biz that the cause lies in.
func Refusal(row dao.Biz) error {
	if row.ParentGeneration != 0 {
		row.Code = row.Parent
	}
	switch {
	case awaitsCount(row):
		return service.Fail(service.ErrUnknownBiz, "there is no biz %q, and what is left of its count may be too low; an admin can run `idmint biz add %[1]s`, and then `%s`",
			row.Code, ResumeCommand(row.Code))
	case row.Deleted:
		return Unknown(row.Code)
	case Unrecovered(row) && (HasSeries(row) || row.ParentGeneration != 0):
		return service.Fail(service.ErrHalted, "biz %q is halted because a recovery could not lift it; an admin can lift each series, and run `idmint biz lift %[1]s --resume`, "+
			"or give them all one floor with `%s`", row.Code, ResumeCommand(row.Code))
	case Unrecovered(row):
		return service.Fail(service.ErrHalted, "biz %q is halted because a recovery could not lift it; an admin can resume it with `%s`", row.Code, ResumeCommand(row.Code))
	case row.Features == dao.FeatureNullMaxID:
		return service.Fail(service.ErrHalted, "biz %q has NULL for its max_id; an admin must set that above all that it has issued", row.Code)
	case row.RewoundFrom > 0:
		return service.Fail(service.ErrHalted, "biz %q is halted because the database went back in time; an admin must lift its max_id", row.Code)
	case row.Halted:
		return service.Fail(service.ErrHalted, `biz %q is halted; an admin can resume it with {"halted":false}`, row.Code)
	}
	return Unsupported(row)
}

// Unsupported refuses a row that uses a feature which this build does not know (rule A3).
func Unsupported(row dao.Biz) error {
	for feature := range strings.SplitSeq(row.Features, ",") {
		if !knownFeature(feature) {
			return TooNew(row)
		}
	}
	return nil
}

// TooNew is the error for a row with a feature or a mode that this build does not know.
func TooNew(row dao.Biz) error {
	return service.Fail(service.ErrUnsupported, "biz %q has mode %q and features %q, which this node does not know; upgrade it, or try another node",
		row.Code, row.Mode, row.Features)
}

// Exhausted is the error for a row that has reached its ceiling, or for a new series that there is no room for.
func Exhausted(row dao.Biz) error {
	if TooManySeries(row) {
		return service.Fail(service.ErrExhausted, "biz %q has %d series, and its max_series is %d, so it takes no new name; an admin can raise that, or retire some with `idmint biz retire`",
			row.Parent, row.SeriesCount, row.MaxSeries)
	}
	return service.Fail(service.ErrExhausted, "biz %q has too few IDs left, since it cannot count past %d; ask for fewer, or raise its ceiling if that is the limit",
		row.Code, row.Ceiling)
}

// awaitsCount reports whether a row is the tombstone of a lost biz, or a lost or retired series, that has a halt.
func awaitsCount(row dao.Biz) bool { return UnknownOutput(row) && row.RewoundFrom > 0 }

// Unknown is the error for a code with no live row.
func Unknown(code string) error {
	return service.Fail(service.ErrUnknownBiz, "there is no biz %q; create it with POST /admin/biz", code)
}
