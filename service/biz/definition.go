package biz

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

const (
	defaultStep    = 1000
	defaultMaxStep = 1_000_000
	maxDescription = 256
)

// Fields is what an admin may say about a biz. A nil field keeps its default, or its present value.
type Fields struct {
	MaxID       *int64
	Step        *int64
	MaxStep     *int64
	Ceiling     *int64
	Description *string
	Mode        *string
	Halted      *bool
}

func assign[T any](to, from *T) {
	if from != nil {
		*to = *from
	}
}

// apply sets and checks every field but max_id.
func (f Fields) apply(row dao.Biz) (dao.Biz, error) {
	assign(&row.Step, f.Step)
	row.MaxStep = max(row.MaxStep, row.Step)
	assign(&row.MaxStep, f.MaxStep)
	assign(&row.Ceiling, f.Ceiling)
	assign(&row.Description, f.Description)
	assign(&row.Mode, f.Mode)
	assign(&row.Halted, f.Halted)
	switch {
	case f.MaxID != nil && *f.MaxID < 0:
		return row, invalid("max_id must be 0 or more, not %d", *f.MaxID)
	case f.MaxID != nil && *f.MaxID > row.Ceiling:
		return row, invalid("max_id %d is above the ceiling, %d", *f.MaxID, row.Ceiling)
	case row.Step < 1:
		return row, invalid("step must be 1 or more, not %d", row.Step)
	case row.MaxStep < row.Step:
		return row, invalid("max_step %d is below step %d", row.MaxStep, row.Step)
	case row.Ceiling < 1:
		return row, invalid("ceiling must be 1 or more, not %d", row.Ceiling)
	case utf8.RuneCountInString(row.Description) > maxDescription:
		return row, invalid("description has %d characters, and may have %d", utf8.RuneCountInString(row.Description), maxDescription)
	case strings.ContainsRune(row.Description, 0):
		return row, invalid("description may not hold a NUL character")
	case row.Mode != dao.ModeSegment:
		return row, invalid("mode must be %q, not %.40q", dao.ModeSegment, row.Mode)
	}
	return row, nil
}

// create defines a biz. Over a tombstone, it resumes above all that the old one issued (rule S3).
func (f Fields) create(tombstone dao.Biz) (dao.Biz, error) {
	row, err := f.apply(dao.Biz{Step: defaultStep, MaxStep: defaultMaxStep, Ceiling: math.MaxInt64, Mode: dao.ModeSegment})
	assign(&row.MaxID, f.MaxID)
	row.MaxID = max(row.MaxID, tombstone.MaxID, tombstone.RewoundFrom)
	row.DropGeneration = tombstone.Generation + 1
	return row, err
}

// update changes a biz. max_id can only be raised (rule S3).
func (f Fields) update(old dao.Biz) (dao.Biz, error) {
	row, err := f.apply(old)
	if err != nil {
		return row, err
	}
	assign(&row.MaxID, f.MaxID)
	switch {
	case row.MaxID < old.MaxID:
		return row, invalid("max_id can only be raised, and is already %d; a lower one would repeat IDs", old.MaxID)
	case old.RewoundFrom == 0:
	case f.MaxID != nil && row.MaxID >= old.RewoundFrom: // the lift that rule S5 asks for ends its halt
		row.RewoundFrom, row.Halted = 0, f.Halted != nil && *f.Halted
	case f.MaxID != nil || !row.Halted:
		return row, invalid("the database went back in time, and this biz had reached at least %d; lift max_id well above that", old.RewoundFrom)
	}
	if row.MaxID > old.MaxID || row.Halted != old.Halted || row.Mode != old.Mode {
		row.DropGeneration = old.Generation + 1
	}
	return row, nil
}

func invalid(format string, args ...any) error {
	return service.Fail(service.ErrInvalid, format, args...)
}
