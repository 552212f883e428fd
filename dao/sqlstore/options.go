package sqlstore

import (
	"slices"
	"strconv"
	"strings"

	"github.com/idmint/idmint/dao"
)

// Some fields of a biz have no column. Each is stored with the feature that a node must know to serve it, as in
// max_rate=5000. So they need no migration, and a build that lacks one refuses the biz (rule A3).

// option is such a field. An empty value is not stored.
type option struct {
	feature string
	read    func(*dao.Biz, string)
	write   func(dao.Biz) string
}

func numberOption(feature string, field func(*dao.Biz) *int64) option {
	return option{
		feature,
		func(b *dao.Biz, value string) { *field(b), _ = strconv.ParseInt(value, 10, 64) }, // only this package writes it
		func(b dao.Biz) string { return strings.TrimPrefix(strconv.FormatInt(*field(&b), 10), "0") },
	}
}

func textOption(feature string, field func(*dao.Biz) *string) option {
	return option{feature, func(b *dao.Biz, value string) { *field(b) = value }, func(b dao.Biz) string { return *field(&b) }}
}

func truthOption(feature string, field func(*dao.Biz) *bool) option {
	return option{feature, func(b *dao.Biz, _ string) { *field(b) = true }, func(dao.Biz) string { return "1" }}
}

var options = []option{
	numberOption("backdate_days", func(b *dao.Biz) *int64 { return &b.BackdateDays }),
	textOption("year_starts", func(b *dao.Biz) *string { return &b.YearStarts }),
	textOption("opaque_alphabet", func(b *dao.Biz) *string { return &b.OpaqueAlphabet }),
	textOption("opaque_prefix", func(b *dao.Biz) *string { return &b.OpaquePrefix }),
	truthOption("opaque_check", func(b *dao.Biz) *bool { return &b.OpaqueCheck }),
	truthOption("ledger", func(b *dao.Biz) *bool { return &b.Ledger }),
	numberOption("max_rate", func(b *dao.Biz) *int64 { return &b.MaxRate }),
}

// unpackOptions moves the values from a stored row's features into its fields.
func unpackOptions(b dao.Biz) dao.Biz {
	if !strings.Contains(b.Features, "=") {
		return b
	}
	features := strings.Split(b.Features, ",")
	for i, feature := range features {
		name, value, _ := strings.Cut(feature, "=")
		if k := slices.IndexFunc(options, func(o option) bool { return o.feature == name }); k >= 0 {
			options[k].read(&b, value)
			features[i] = name
		}
	}
	b.Features = strings.Join(features, ",")
	return b
}

// packedFeatures is the reverse.
func packedFeatures(b dao.Biz) string {
	features := strings.Split(b.Features, ",")
	for _, o := range options {
		if i := slices.Index(features, o.feature); i >= 0 && o.write(b) != "" {
			features[i] += "=" + o.write(b)
		}
	}
	return strings.Join(features, ",")
}
