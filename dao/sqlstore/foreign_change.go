package sqlstore

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idmint/idmint/dao"
)

// Change implements dao.Sequences, for the fields that the table has. Any other is dao.ErrNoColumn.
func (f *Foreign) Change(ctx context.Context, code string, edit dao.Edit) (row dao.Biz, err error) {
	var refusal error
	read := func(tx *gorm.DB) (dao.Biz, bool, error) {
		rows, err := f.find(tx, func(q *gorm.DB) *gorm.DB {
			return in(f.code, []string{code})(q).Clauses(clause.Locking{Strength: clause.LockingStrengthUpdate})
		})
		if i := slices.IndexFunc(rows, func(b dao.Biz) bool { return b.Code == code }); i >= 0 {
			return rows[i], true, err
		}
		return dao.Biz{Counter: dao.Counter{Code: code}}, false, err
	}
	err = f.store.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		// Changes queue on the change counter first, as in the native table, so they cannot deadlock.
		if err := tx.Exec("UPDATE idmint_store SET changes = changes WHERE id = 1").Error; err != nil {
			return err
		}
		old, found, err := read(tx)
		if err != nil {
			return err
		}
		if row, refusal = edit(old, found); refusal == nil {
			refusal = f.fits(old, row)
		}
		if refusal != nil {
			return refusal
		}
		if err := f.write(tx, code, old, row, found); err != nil {
			return err
		}
		row, _, err = read(tx)
		return err
	})
	if hasNumber(err, errDuplicateEntry, errUnfitText, errTooLong) {
		refusal = fmt.Errorf("%w: %s cannot hold that text, or has a code that differs only in case: %w", dao.ErrNoColumn, f.table, err)
	}
	if refusal != nil {
		return dao.Biz{}, refusal
	}
	return row, f.store.fail("change a biz", err)
}

func (f *Foreign) fits(old, row dao.Biz) error {
	for _, field := range []struct {
		name string
		used bool
	}{
		{"a delete", row.Deleted}, {"a halt", row.Halted}, {"a mode", row.Mode != dao.ModeSegment},
		{"a pattern or an opaque key", row.Output != dao.Output{}}, {"a ceiling", row.Ceiling < math.MaxInt64-f.offset},
		{"max_step", row.MaxStep != max(row.Step, 1_000_000) && row.MaxStep != old.MaxStep}, {"max_count", row.MaxCount != 0},
		{"preload", row.Preload}, {"tokens", row.Tokens != old.Tokens}, {"a stride", row.Stride > 1 && !f.versioned},
		{"a description", row.Description != "" && f.versioned}, {"so large a step", row.Step > math.MaxInt32/max(row.Stride, 1)},
		{"so large a max_id", row.MaxID > math.MaxInt64-f.offset},
	} {
		if field.used {
			return fmt.Errorf("%w: %s is served in place, and cannot take %s; move to the native table with `idmint copy`", dao.ErrNoColumn, f.table, field.name)
		}
	}
	return nil
}

func (f *Foreign) write(tx *gorm.DB, code string, old, row dao.Biz, found bool) error {
	stride := max(row.Stride, 1)
	switch {
	case !found && f.versioned:
		return tx.Exec("INSERT INTO "+f.name+" (biz_type, begin_id, max_id, step, delta, remainder, create_time, update_time, version)"+
			" VALUES (?, ?, ?, ?, ?, ?, NOW(), NOW(), 1)", code, row.MaxID, row.MaxID, row.Step*stride, stride, row.Residue).Error
	case !found:
		return tx.Exec("INSERT INTO "+f.name+" (biz_tag, max_id, step, description, update_time) VALUES (?, ?, ?, ?, NOW())",
			code, row.MaxID+f.offset, row.Step, row.Description).Error
	}
	set, args := "max_id = ?", []any{row.MaxID + f.offset}
	if row.Step != old.Step {
		set, args = set+", step = ?", append(args, row.Step*stride)
	}
	if row.Description != old.Description {
		set, args = set+", description = ?", append(args, row.Description)
	}
	q := f.update(code, set, args...)
	if err := tx.Exec(q.text, q.args...).Error; err != nil || row.MaxID == old.MaxID {
		return err
	}
	return logChange(tx, code)
}
