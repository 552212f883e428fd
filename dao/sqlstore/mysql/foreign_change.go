package mysql

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/sqlstore"
)

// Change implements dao.Sequences, for the fields that the table has. Any other is dao.ErrNoColumn.
func (f *Foreign) Change(ctx context.Context, code string, edit dao.Edit) (dao.Biz, error) {
	return f.change(ctx, []string{code}, edit)
}

// ChangeAll implements dao.Sequences, a row at a time. There are no periods.
func (f *Foreign) ChangeAll(ctx context.Context, codes []string, edit dao.Edit, _ []dao.Counter) error {
	_, err := f.change(ctx, codes, edit)
	return err
}

func (f *Foreign) change(ctx context.Context, codes []string, edit dao.Edit) (last dao.Biz, err error) {
	s, err := f.currentShape(ctx)
	if err != nil {
		return last, err
	}
	fitting := func(old dao.Biz, found bool) (dao.Biz, error) {
		row, err := edit(old, found)
		return row, cmp.Or(err, f.fits(s, old, row))
	}
	err = f.store.Transact(ctx, fitting, func(tx *gorm.DB, edit dao.Edit) error {
		// Changes queue on the change counter first, as in the native table, so they cannot deadlock.
		if err := sqlstore.AwaitTurn(tx); err != nil || len(codes) == 0 {
			return err
		}
		var lifted []string
		var events []dao.Event
		for _, code := range codes {
			event, outdates, err := f.editRow(tx, s, code, edit)
			if err != nil {
				return err
			}
			events = append(events, event)
			if outdates {
				lifted = append(lifted, code)
			}
		}
		if err := f.store.Record(tx, events...); err != nil {
			return err
		}
		if len(lifted) > 0 {
			if err := sqlstore.LogChange(tx, lifted...); err != nil {
				return err
			}
		}
		last, _, err = f.lock(tx, s, codes[len(codes)-1])
		return err
	})
	if hasNumber(err, errDuplicateEntry) {
		err = fmt.Errorf("%w: %s has a code that differs only in case: %w", dao.ErrNoColumn, f.table, err)
	}
	return last, err
}

// editRow reports whether the ranges that nodes hold are outdated. The table keeps no floor, so any is a new one.
func (f *Foreign) editRow(tx *gorm.DB, s *shape, code string, edit dao.Edit) (event dao.Event, outdates bool, err error) {
	old, found, err := f.lock(tx, s, code)
	if err != nil {
		return event, false, err
	}
	row, err := edit(old, found)
	if err != nil {
		return event, false, err
	}
	lifted := row.MaxID != old.MaxID || (row.Floor > 0 && row.DropGeneration != old.DropGeneration)
	return dao.BizEvent(tx.Statement.Context, old, found, row), found && lifted, f.write(tx, s, code, old, row, found)
}

func (f *Foreign) lock(tx *gorm.DB, s *shape, code string) (row dao.Biz, found bool, err error) {
	rows, err := f.find(tx, s, func(q *gorm.DB) *gorm.DB {
		return in(f.code, []string{code})(q).Clauses(clause.Locking{Strength: clause.LockingStrengthUpdate})
	})
	if i := slices.IndexFunc(rows, func(b dao.Biz) bool { return b.Code == code }); i >= 0 {
		return rows[i], true, err
	}
	return dao.Biz{Counter: dao.Counter{Code: code}}, false, err
}

func (f *Foreign) fits(s *shape, old, row dao.Biz) error {
	for _, field := range []struct {
		name string
		used bool
	}{
		{"a delete", row.Deleted}, {"a halt", row.Halted && (old.Features == "" || row.MaxID == old.MaxID)}, {"a mode", row.Mode != dao.ModeSegment},
		{"series", row.Series}, {"a pattern or an opaque key", row.Output != dao.Output{}}, {"a ceiling", row.Ceiling < s.ceiling},
		{"max_step", row.MaxStep != max(row.Step, dao.DefaultMaxStep) && row.MaxStep != old.MaxStep}, {"max_count", row.MaxCount != 0},
		{"preload", row.Preload}, {"max_age", row.MaxAgeMS != 0}, {"tokens", row.Tokens != old.Tokens}, {"a stride", row.Stride > 1 && (!f.versioned || !s.has("delta") || !s.has("remainder"))},
		{"a description", row.Description != "" && f.description(s) == "''"}, {"so large a step", row.Step > math.MaxInt32/max(row.Stride, 1)},
		{"so large a max_id", row.MaxID > max(s.ceiling, old.MaxID)},
	} {
		if field.used {
			return fmt.Errorf("%w: %s is served in place, and biz %q cannot take %s; move to the native table with `idmint copy`",
				dao.ErrNoColumn, f.table, old.Code, field.name)
		}
	}
	return nil
}

func (f *Foreign) write(tx *gorm.DB, s *shape, code string, old, row dao.Biz, found bool) error {
	stride := max(row.Stride, 1)
	if !found {
		return f.insert(tx, s, code, row)
	}
	set, args := "max_id = ?", []any{row.MaxID + f.offset}
	if row.Step != old.Step {
		set, args = set+", step = ?", append(args, row.Step*stride)
	}
	if row.Description != old.Description {
		set, args = set+", description = ?", append(args, row.Description)
	}
	q := f.update(s, code, set, args...)
	return tx.Exec(q.Text, q.Args...).Error
}

// insert fills those of that service's columns that the table has.
func (f *Foreign) insert(tx *gorm.DB, s *shape, code string, row dao.Biz) error {
	stride := max(row.Stride, 1)
	values := map[string]any{f.code: code, "max_id": row.MaxID + f.offset, "step": row.Step * stride, "description": row.Description}
	if f.versioned {
		values["begin_id"], values["delta"], values["remainder"], values["version"] = row.MaxID, stride, row.Residue, 1
	}
	for _, name := range []string{"create_time", "update_time"} {
		values[name] = gorm.Expr("UNIX_TIMESTAMP()")
		if s.isTime(name) {
			values[name] = gorm.Expr("NOW()")
		}
	}
	var names []string
	var args []any
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if s.has(name) {
			names, args = append(names, name), append(args, values[name])
		}
	}
	return tx.Exec("INSERT INTO "+f.name+" ("+strings.Join(names, ", ")+") VALUES (?"+strings.Repeat(", ?", len(args)-1)+")", args...).Error
}
