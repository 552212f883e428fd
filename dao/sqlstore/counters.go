package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"gorm.io/gorm"

	"github.com/idmint/idmint/dao"
)

// Statement is SQL and its arguments, which GORM wants untyped.
type Statement struct {
	Text string
	Args []any
}

// And adds a condition to the WHERE that ends the statement.
func (q Statement) And(condition string, args ...any) Statement {
	return Statement{q.Text + " AND " + condition, append(q.Args, args...)}
}

// update begins a write of a counter, which holds only while the settings carry fence.
func (s *Store) update(c dao.Counter, fence string, hint dao.Hint, set string, args ...any) Statement {
	if takesHint(c, hint) {
		set, args = set+", hint_size = ?, hint_time = ?", append(args, hint.HintSize, hint.HintTime)
	}
	set = " SET " + set + ", version = version + 1, update_time = " + s.engine.Now + " WHERE biz_code = ?"
	q := Statement{"UPDATE idmint_sequence" + set, append(args, c.Code)}
	if c.Period != "" {
		q.Text = "UPDATE idmint_period" + set
		q = q.And("period = ?", c.Period)
	}
	return s.fenced(q, deploymentRow, fence)
}

func takesHint(c dao.Counter, hint dao.Hint) bool {
	return hint != dao.Hint{} && c.Period == ""
}

// SwapFenced runs a guarded write of a counter in another table, if the settings still carry fence.
func (s *Store) SwapFenced(ctx context.Context, fence string, q Statement) error {
	q = s.fenced(q, deploymentRow, fence)
	return s.swapped("write max_id", s.DB(ctx).Exec(q.Text, q.Args...))
}

// bizIs is a condition on the biz of a period. Its first argument is the code.
func (s *Store) bizIs(condition string) string {
	return "EXISTS (SELECT 1 FROM idmint_sequence WHERE biz_code = ? AND " + condition + s.engine.BizLock() + ")"
}

// Counter implements dao.Sequences.
func (s *Store) Counter(ctx context.Context, code, period string) (dao.Counter, error) {
	c := dao.Counter{Code: code, Period: period, Version: dao.Absent}
	err := s.Read(ctx, func(db *gorm.DB) error {
		query := db.Table("idmint_sequence").Select("max_id, version").Where("biz_code = ?", code)
		if period != "" {
			query = query.Table("idmint_period").Where("period = ?", period)
		}
		return query.Row().Scan(&c.MaxID, &c.Version)
	})
	if !errors.Is(err, sql.ErrNoRows) {
		return c, s.Fail("read a counter", err)
	}
	return c, nil
}

// Periods implements dao.Sequences.
func (s *Store) Periods(ctx context.Context, after dao.Counter, limit int) ([]dao.Counter, error) {
	var periods []dao.Counter
	err := s.Read(ctx, func(db *gorm.DB) error {
		// Two ranges of the key, since not every database finds them in one condition.
		page := func(condition string, args ...any) error {
			var found []dao.Counter
			err := periodRows(db).Where(condition, args...).
				Order("biz_code, period").Limit(limit - len(periods)).Scan(&found).Error
			periods = append(periods, found...)
			return err
		}
		if err := page("biz_code = ? AND period > ?", after.Code, after.Period); err != nil || len(periods) == limit {
			return err
		}
		return page("biz_code > ?", after.Code)
	})
	return periods, s.Fail("list the periods", err)
}

// PeriodsOf implements dao.Sequences.
func (s *Store) PeriodsOf(ctx context.Context, codes, periods []string) (found []dao.Counter, err error) {
	err = s.Read(ctx, func(db *gorm.DB) error {
		return periodRows(db).Where("biz_code IN ? AND period IN ?", codes, periods).Scan(&found).Error
	})
	return found, s.Fail("read the periods", err)
}

func periodRows(db *gorm.DB) *gorm.DB {
	return db.Table("idmint_period").Select("biz_code AS code, period, max_id, version")
}

// SwapMaxID implements dao.Sequences.
func (s *Store) SwapMaxID(ctx context.Context, fence string, old dao.Counter, maxID int64, hint dao.Hint) error {
	q := s.update(old, fence, hint, "max_id = ?", maxID).And("version = ? AND max_id = ?", old.Version, old.MaxID)
	if old.Version == dao.Absent {
		q = s.insert(old, fence, maxID, hint)
	}
	if old.Period != "" {
		q = q.And(s.bizIs("generation = ?"), old.Code, old.Generation)
	}
	q = q.underParent(old)
	err := s.swapped("write max_id", s.DB(ctx).Exec(q.Text, q.Args...))
	if err == nil && old.Period != "" && hint != (dao.Hint{}) { // a period's row has no place for it, and a hint may be lost
		s.DB(ctx).Exec("UPDATE idmint_sequence SET hint_size = ?, hint_time = ? WHERE biz_code = ?", hint.HintSize, hint.HintTime, old.Code)
	}
	return err
}

// insert begins the first write of a counter. Selecting from the settings gives it a WHERE.
func (s *Store) insert(c dao.Counter, fence string, maxID int64, hint dao.Hint) Statement {
	table, columns, args := "idmint_sequence", "biz_code, max_id", []any{c.Code, maxID}
	if c.Period != "" {
		table, columns, args = "idmint_period", columns+", period", append(args, c.Period)
	}
	if takesHint(c, hint) {
		columns, args = columns+", hint_size, hint_time", append(args, hint.HintSize, hint.HintTime)
	}
	text := "INSERT INTO " + table + " (" + columns + ", version, update_time) SELECT " + strings.Repeat("?, ", len(args)) + "0, " + s.engine.Now +
		" FROM idmint_settings WHERE name = ?"
	return s.fenced(Statement{text, append(args, deploymentRow)}, deploymentRow, fence)
}

// Increment implements dao.Sequences.
func (s *Store) Increment(ctx context.Context, fence string, by dao.Increment) (int64, error) {
	const live = "generation = ? AND NOT halted AND NOT deleted AND ceiling >= ?"
	// The ceiling is tested in strides, so that nothing overflows.
	q := s.update(by.Counter, fence, by.Hint, s.engine.Raise, by.Above, by.Stride, by.N, by.Stride).
		And(s.engine.Strides+" <= ?", by.Above, by.Stride, by.Ceiling/by.Stride-by.N)
	if by.Period == "" {
		q = q.And(live, by.Generation, by.Ceiling)
	} else {
		q = q.And(s.bizIs(live), by.Code, by.Generation, by.Ceiling)
	}
	maxID, err := s.raise(ctx, q.underParent(by.Counter))
	if err == nil && maxID == 0 {
		return 0, dao.ErrConflict
	}
	return maxID, s.failWrite("increment max_id", err)
}

// raise runs an UPDATE, and returns the max_id that it wrote, or 0 if it matched no row.
func (s *Store) raise(ctx context.Context, q Statement) (maxID int64, err error) {
	returning := func(db *gorm.DB) error {
		var all []int64 // reading to the end finds an error of the commit
		err := db.Raw(q.Text+s.engine.Returning, q.Args...).Scan(&all).Error
		if len(all) > 0 {
			maxID = all[0]
		}
		return err
	}
	switch {
	case s.engine.Local: // it answers before the commit, so only an explicit commit is an acknowledgement (rule S2)
		err = s.DB(ctx).Transaction(returning)
		return maxID, err
	case s.engine.Returning != "":
		err = returning(s.DB(ctx))
		return maxID, err
	}
	result, err := s.connection(ctx).ExecContext(ctx, q.Text, q.Args...) // past GORM, which hides the last insert ID
	if err != nil {
		return 0, err
	}
	if changed, _ := result.RowsAffected(); changed != 1 {
		return 0, nil
	}
	return result.LastInsertId()
}
