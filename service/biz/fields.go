package biz

import (
	"cmp"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/format/opaque"
)

const (
	defaultStep    = 1000
	maxDescription = 256
	maxTokens      = 32
	longestMaxAge  = 24 * 60 * 60 * 1000 // in milliseconds
)

// Fields is what an admin may say about a biz. A nil field keeps its default, or its present value.
type Fields struct {
	MaxID        *int64
	Step         *int64
	MaxStep      *int64
	AutoStep     *bool
	MaxAgeMS     *int64 // 0 for none
	Ceiling      *int64
	Description  *string
	Mode         *string
	Halted       *bool
	Preload      *bool
	MaxCount     *int64
	MaxRate      *int64
	MaxSeries    *int64
	BackdateDays *int64
	Tokens       *[]string // as callers will send them; they replace the present ones

	Pattern, Timezone            *string
	YearStarts                   *string
	OpaqueDigits                 *int
	OpaqueAlphabet, OpaquePrefix *string
	OpaqueCheck, Ledger          *bool
	Stride, Residue              *int64
	Series                       *bool

	// Only an import has these.
	OpaqueKey   *string
	TokenHashes *[]string
}

func assign[T any](to, from *T) {
	if from != nil {
		*to = *from
	}
}

// output is what the fields make of a row's output. A new opaque biz gets its key here.
func (f Fields) output(row dao.Biz, in Inputs) dao.Output {
	o := row.Output
	assign(&o.Pattern, f.Pattern)
	assign(&o.Timezone, f.Timezone)
	assign(&o.OpaqueDigits, f.OpaqueDigits)
	assign(&o.OpaqueKey, f.OpaqueKey)
	assign(&o.Series, f.Series)
	assign(&o.YearStarts, f.YearStarts)
	assign(&o.Ledger, f.Ledger)
	assign(&o.OpaqueAlphabet, f.OpaqueAlphabet)
	assign(&o.OpaqueCheck, f.OpaqueCheck)
	assign(&o.OpaquePrefix, f.OpaquePrefix)
	if o.OpaqueAlphabet == opaque.Digits {
		o.OpaqueAlphabet = ""
	}
	if o.Pattern != "" {
		o.Timezone = cmp.Or(o.Timezone, "UTC")
	}
	if f.OpaqueDigits != nil && o.OpaqueKey == "" {
		o.OpaqueKey = in.NewKey(row.Stride, row.Residue)
	}
	return o
}

func (f Fields) stride(row dao.Biz) (stride, residue int64) {
	assign(&row.Stride, f.Stride)
	assign(&row.Residue, f.Residue)
	return row.Stride, row.Residue
}

// setSteps turns auto_step off if a max_step is given. An export has both fields, so auto_step wins over
// a max_step that is only repeated.
func (f Fields) setSteps(row dao.Biz) dao.Biz {
	assign(&row.Step, f.Step)
	unset := max(dao.DefaultMaxStep, row.Step)
	row.MaxStep = max(row.MaxStep, row.Step)
	repeated := f.MaxStep == nil || *f.MaxStep == row.MaxStep || *f.MaxStep == unset
	if f.MaxStep != nil {
		row.MaxStep, row.AutoStep = *f.MaxStep, false
	}
	if repeated {
		assign(&row.AutoStep, f.AutoStep)
	}
	if row.AutoStep {
		row.MaxStep = unset
	}
	return row
}

// set sets and checks every field but max_id, the stride and the output.
func (f Fields) set(row dao.Biz) (dao.Biz, error) {
	row = f.setSteps(row)
	assign(&row.MaxAgeMS, f.MaxAgeMS)
	assign(&row.Ceiling, f.Ceiling)
	assign(&row.Description, f.Description)
	row.Description = strings.ReplaceAll(row.Description, "\r\n", "\n") // as it comes back from a CSV file
	if row.Ledger && row.Parent == "" {                                 // a series takes its biz's mode
		row.Mode = dao.ModeStrict
	}
	assign(&row.Mode, f.Mode)
	assign(&row.BackdateDays, f.BackdateDays)
	assign(&row.Preload, f.Preload)
	assign(&row.Halted, f.Halted)
	assign(&row.MaxCount, f.MaxCount)
	assign(&row.MaxRate, f.MaxRate)
	if HasSeries(row) {
		row.MaxSeries = cmp.Or(row.MaxSeries, defaultMaxSeries)
	}
	assign(&row.MaxSeries, f.MaxSeries)
	var err error
	if f.Tokens != nil {
		row.Tokens, err = joinTokens(*f.Tokens, false)
	} else if f.TokenHashes != nil {
		row.Tokens, err = joinTokens(*f.TokenHashes, true)
	}
	row.Features = features(row)
	return row, cmp.Or(err, f.check(row), checkSeries(row), checkDocuments(row))
}

func (f Fields) check(row dao.Biz) error {
	output := NewOutput(row.Output)
	stride, residue := f.stride(row)
	switch {
	case row.MaxCount < 0:
		return service.Invalid("max_count must be 1 or more, or 0 for no limit, not %d", row.MaxCount)
	case row.MaxRate < 0 || row.MaxRate > highestRate:
		return service.Invalid("max_rate must be from 1 to %d, or 0 for no limit, not %d", highestRate, row.MaxRate)
	case max(stride, 1) != max(row.Stride, 1) || residue != row.Residue:
		return service.Invalid("stride and residue are fixed for life, since another database may issue the other residues")
	case row.Stride < 0 || row.Stride > math.MaxInt32 || row.Residue < 0 || row.Residue >= max(row.Stride, 1):
		return service.Invalid("stride must be 0 or more, and residue below it, not %d and %d", row.Stride, row.Residue)
	case row.Stride > 1 && row.Pattern != "":
		return service.Invalid("a biz with a pattern cannot have a stride")
	case row.Stride > 1 && row.Mode != dao.ModeSegment:
		return service.Invalid("a biz with a stride of its own must stay in segment mode")
	case output.Broken != nil:
		return service.Invalid("%v", output.Broken)
	case output.Cipher != nil && !output.Cipher.Suits(row.Stride, row.Residue):
		return service.Invalid("this opaque key was made for another stride or residue; for a biz with another residue, leave out the key and max_id")
	case f.Pattern != nil && row.Pattern == "":
		return service.Invalid("pattern is empty; leave it out for plain numbers")
	case f.MaxID != nil && *f.MaxID < 0:
		return service.Invalid("max_id must be 0 or more, not %d", *f.MaxID)
	case f.MaxID != nil && *f.MaxID > min(row.Ceiling, output.Capacity):
		return service.Invalid("max_id %d is above the ceiling, %d", *f.MaxID, min(row.Ceiling, output.Capacity))
	case row.Step < 1:
		return service.Invalid("step must be 1 or more, not %d", row.Step)
	case row.MaxStep < row.Step:
		return service.Invalid("max_step %d is below step %d", row.MaxStep, row.Step)
	case row.MaxAgeMS < 0 || row.MaxAgeMS > longestMaxAge:
		return service.Invalid("max_age must be from 1ms to 24h, or 0s for none")
	case row.Ceiling < 1:
		return service.Invalid("ceiling must be 1 or more, not %d", row.Ceiling)
	case utf8.RuneCountInString(row.Description) > maxDescription:
		return service.Invalid("description has %d characters, and may have %d", utf8.RuneCountInString(row.Description), maxDescription)
	case strings.ContainsRune(row.Description, 0):
		return service.Invalid("description may not hold a NUL character")
	case row.Mode == dao.ModeRedis && row.Pattern != "":
		return service.Invalid("a biz with a pattern must be in segment or strict mode, not redis")
	}
	return nil
}

func joinTokens(tokens []string, hashed bool) (string, error) {
	if len(tokens) > maxTokens {
		return "", service.Invalid("a biz may have at most %d tokens", maxTokens)
	}
	hashes := make([]string, len(tokens))
	for i, token := range tokens {
		if token == "" || len(token) > 255 || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return "", service.Invalid("token number %d must be 1 to 255 printable ASCII characters, with no space", i+1)
		}
		if !hashed && strings.Contains(token, ",") {
			return "", service.Invalid("token number %d has a comma, which separates tokens in a form or a flag; give each token by itself", i+1)
		}
		hashes[i] = token
		if !hashed {
			hashes[i] = dao.HashToken(token)
		} else if len(token) != 64 || strings.Trim(token, "0123456789abcdef") != "" {
			return "", service.Invalid("token hash number %d must be a SHA-256 in small hexadecimal digits", i+1)
		}
	}
	return strings.Join(hashes, ","), nil
}
