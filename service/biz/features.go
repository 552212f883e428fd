package biz

import (
	"slices"
	"strings"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/format/opaque"
	"github.com/idmint/idmint/service/format/pattern"
)

// The features that a row may name. A node refuses a row with one that it does not know (rule A3).
const (
	featurePattern       = "pattern"
	featureOpaque        = "opaque"
	featureOpaqueResidue = "opaque_residue"
	featureTokens        = "tokens"
	featureMaxCount      = "max_count"
	featureStride        = "stride"
	featureMaxAge        = "max_age"
	featureSeries        = "series"
	featureMaxRate       = "max_rate"
	featureExtended      = "pattern_extended"
	featureYearStarts    = "year_starts"
	featureBackdateDays  = "backdate_days"
	featureLedger        = "ledger"
	featureAlphabet      = "opaque_alphabet"
	featureCheck         = "opaque_check"
	featurePrefix        = "opaque_prefix"

	// No column shows these, so the feature is the only record.
	featureUnrecovered = "unrecovered" // a recovery halted the biz (rule R3)
	featureUnlifted    = "unlifted"    // a tombstone of unknown output, whose Floor waits for a definition (rule R6)
	featureTeams       = "team_"       // and the name of a limit that a team has set
)

func knownFeature(feature string) bool {
	switch feature {
	case "", featurePattern, featureOpaque, featureOpaqueResidue, featureTokens, featureMaxCount, featureStride, featureMaxAge, featureSeries,
		featureMaxRate, featureTeams + "max_count", featureTeams + "max_rate", featureTeams + "max_series",
		featureExtended, featureYearStarts, featureBackdateDays, featureLedger, featureAlphabet, featureCheck, featurePrefix,
		featureUnrecovered, featureUnlifted, dao.FeatureNullMaxID:
		return true
	}
	return false
}

// features is what a node must know to serve a row.
func features(row dao.Biz) (list string) {
	for feature, used := range map[string]bool{
		featurePattern: row.Pattern != "", featureOpaque: row.OpaqueDigits != 0, featureTokens: row.Tokens != "",
		featureMaxCount: row.MaxCount != 0, featureStride: row.Stride > 1, featureMaxAge: row.MaxAgeMS != 0,
		featureOpaqueResidue: row.OpaqueKey != "" && opaque.KeepsResidue(row.OpaqueKey), featureSeries: row.Series,
		featureMaxRate: row.MaxRate != 0, featureExtended: pattern.IsExtended(row.Pattern), featureYearStarts: row.YearStarts != "",
		featureBackdateDays: row.BackdateDays != 0, featureLedger: row.Ledger,
		featureAlphabet: row.OpaqueAlphabet != "", featureCheck: row.OpaqueCheck, featurePrefix: row.OpaquePrefix != "",
	} {
		if used {
			list = with(list, feature)
		}
	}
	return list
}

func has(list, feature string) bool {
	for name := range strings.SplitSeq(list, ",") {
		if name == feature {
			return true
		}
	}
	return false
}

// with adds a feature to a list, which is in the order of the names.
func with(list, feature string) string {
	names := append(strings.FieldsFunc(list, func(r rune) bool { return r == ',' }), feature)
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ",")
}

func joinFeatures(list, more string) string {
	for feature := range strings.FieldsFuncSeq(more, func(r rune) bool { return r == ',' }) {
		list = with(list, feature)
	}
	return list
}

func without(list, feature string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(list, ","), func(name string) bool { return name == feature }), ",")
}

// Unrecovered reports whether a recovery has halted a biz, since it could not lift it.
func Unrecovered(row dao.Biz) bool { return has(row.Features, featureUnrecovered) }

// UnknownOutput reports whether a row is a tombstone for a biz whose definition was lost. Any other
// row has a ceiling.
func UnknownOutput(row dao.Biz) bool { return row.Deleted && row.Ceiling == 0 }

// MayCollide reports whether the IDs of an opaque biz are spread over all residues, though its counts
// are not. Another deployment that issues another residue under another key could issue the same IDs.
func MayCollide(row dao.Biz) bool {
	return row.OpaqueKey != "" && row.Stride > 1 && !opaque.KeepsResidue(row.OpaqueKey)
}
