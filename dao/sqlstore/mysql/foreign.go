package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"gorm.io/gorm"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/sqlstore"
)

// Foreign implements dao.Sequences on Leaf's or Tinyid's table, beside that service's own
// servers. It never alters the table. It has plain bizs in segment mode, and converts max_id to our
// inclusive one. idmint's own tables, in the same database, keep the settings and the log of lifts.
type Foreign struct {
	store *sqlstore.Store
	table dao.Table
	name  string // quoted
	dialect
	shape atomic.Pointer[shape]
}

// dialect is all that differs between the two tables.
type dialect struct {
	code      string   // the column
	needed    []string // the columns that it cannot do without
	offset    int64    // their max_id, less ours
	versioned bool
	tokens    string // the table of tokens, if any
}

type foreignRow struct {
	Code, Description                  string
	MaxID                              *int64
	Step, Version, Stride, Residue, At int64
}

// NewForeign serves another service's table. Its name must need no escaping.
func NewForeign(store *sqlstore.Store, table dao.Table) *Foreign {
	quote := func(name string) string { return "`" + strings.ReplaceAll(name, ".", "`.`") + "`" }
	// Leaf's max_id is the first number that it has not reserved. It has no version, which is safe
	// since max_id never goes down.
	d := dialect{code: "biz_tag", needed: []string{"biz_tag", "max_id", "step"}, offset: 1}
	if table.Dialect == dao.DialectTinyid {
		d = dialect{
			code: "biz_type", needed: []string{"biz_type", "max_id", "step", "version"}, versioned: true,
			tokens: quote(table.Name[:strings.Index(table.Name, ".")+1] + "tiny_id_token"),
		}
	}
	return &Foreign{store: store, table: table, name: quote(table.Name), dialect: d}
}

// Check fails with dao.ErrRefused if the table is missing, or is not of its dialect.
func (f *Foreign) Check(ctx context.Context) error {
	_, err := f.currentShape(ctx)
	if err == nil && f.tokens != "" {
		err = f.store.Fail("read the tokens", f.store.DB(ctx).Exec("SELECT biz_type, token FROM "+f.tokens+" WHERE FALSE").Error)
	}
	if hasNumber(err, errNoSuchTable, errUnknownColumn) {
		return fmt.Errorf("%w: %s cannot be served: %w", dao.ErrRefused, f.table, err)
	}
	return err
}

// MissingRights is that of the Store, for the other service's table.
func (f *Foreign) MissingRights(ctx context.Context) ([]string, error) {
	return f.store.Missing(ctx, sqlstore.Right{Table: f.name, Column: "max_id", Verbs: "SELECT, UPDATE"})
}

// utf8 makes a column comparable with any text, at the cost of its index. Comparing a latin1 or utf8mb3
// column with text that it cannot hold is an error.
func utf8(column string) string { return "CONVERT(" + column + " USING utf8mb4)" }

func in(column string, codes []string) func(*gorm.DB) *gorm.DB {
	if strings.ContainsFunc(strings.Join(codes, ""), func(r rune) bool { return r > unicode.MaxASCII }) {
		column = utf8(column)
	}
	return func(q *gorm.DB) *gorm.DB { return q.Where(column+" IN ?", codes) }
}

// read reads the rows that a scope selects.
func (f *Foreign) read(ctx context.Context, scope func(*shape, *gorm.DB) *gorm.DB) (bizs []dao.Biz, err error) {
	s, err := f.currentShape(ctx)
	if err != nil {
		return nil, err
	}
	err = f.store.Read(ctx, func(db *gorm.DB) (err error) {
		bizs, err = f.find(db, s, func(q *gorm.DB) *gorm.DB { return scope(s, q) })
		return err
	})
	return bizs, f.store.Fail("read "+f.table.Name, err)
}

// description is empty in Tinyid's table.
func (f *Foreign) description(s *shape) string {
	if f.versioned {
		return "''"
	}
	return s.or("description", "''")
}

func (f *Foreign) find(db *gorm.DB, s *shape, scope func(*gorm.DB) *gorm.DB) ([]dao.Biz, error) {
	whole := func(value string) string { return "CAST(" + value + " AS SIGNED)" }
	columns := f.code + " AS code, " + f.description(s) + " AS description, " + whole("LEAST(CAST(max_id AS DECIMAL(65)), 9223372036854775807)") + " AS max_id, " + whole("step") + " AS step"
	if f.versioned {
		columns += ", version, " + s.or("delta", "1") + " AS stride, " + s.or("remainder", "0") + " AS residue"
	}
	if s.isTime("update_time") {
		columns += ", FLOOR(UNIX_TIMESTAMP(update_time)) AS at"
	}
	var rows []foreignRow
	if err := db.Table(f.name).Select(columns).Scopes(scope).Scan(&rows).Error; err != nil || len(rows) == 0 {
		return nil, err
	}
	bizs, codes := make([]dao.Biz, len(rows)), make([]string, len(rows))
	for i, row := range rows {
		bizs[i], codes[i] = f.biz(s, row), row.Code
	}
	return bizs, errors.Join(f.addLifts(db, bizs, codes), f.addTokens(db, bizs, codes))
}

func (f *Foreign) biz(s *shape, row foreignRow) dao.Biz {
	b := dao.Biz{
		Counter: dao.Counter{Code: row.Code, Version: row.Version}, Step: max(row.Step, 1),
		Ceiling: s.ceiling, Description: row.Description, Mode: dao.ModeSegment, UpdateTime: time.Unix(row.At, 0).UTC(),
	}
	if row.MaxID == nil { // no one knows how far it has counted
		b.Halted, b.Features = true, dao.FeatureNullMaxID
	} else {
		b.MaxID = *row.MaxID - f.offset
	}
	if row.Stride > 1 { // Tinyid's step is a span of numbers, and ours a count of IDs
		b.Stride, b.Residue, b.Step = row.Stride, (row.Residue%row.Stride+row.Stride)%row.Stride, max(b.Step/row.Stride, 1)
	}
	b.MaxStep, b.AutoStep = max(b.Step, dao.DefaultMaxStep), true
	return b
}

// addLifts gives each row a DropGeneration that changes with a lift, and with its delta or remainder.
func (f *Foreign) addLifts(db *gorm.DB, bizs []dao.Biz, codes []string) error {
	latest, err := sqlstore.LastChanges(db, codes)
	for i, b := range bizs {
		bizs[i].DropGeneration = latest[b.Code] ^ b.Stride<<47 ^ b.Residue<<31
	}
	return err
}

func (f *Foreign) addTokens(db *gorm.DB, bizs []dao.Biz, codes []string) error {
	if f.tokens == "" {
		return nil
	}
	var tokens []struct{ BizType, Token string }
	err := db.Table(f.tokens).Select("biz_type, token").Scopes(in("biz_type", codes)).Order("token").Scan(&tokens).Error
	hashes := map[string][]string{}
	for _, t := range tokens {
		hashes[t.BizType] = append(hashes[t.BizType], dao.HashToken(t.Token))
	}
	for i, b := range bizs {
		bizs[i].Tokens = strings.Join(hashes[b.Code], ",")
	}
	return err
}

// Bizs implements dao.Sequences. The column's collation may ignore case, so codes are compared again here.
func (f *Foreign) Bizs(ctx context.Context, codes ...string) ([]dao.Biz, error) {
	var all []dao.Biz
	for chunk := range slices.Chunk(codes, sqlstore.CodesPerQuery) {
		bizs, err := f.read(ctx, func(_ *shape, q *gorm.DB) *gorm.DB { return in(f.code, chunk)(q) })
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(bizs, func(b dao.Biz) bool { return !slices.Contains(chunk, b.Code) })...)
	}
	return all, nil
}

// List implements dao.Sequences.
func (f *Foreign) List(ctx context.Context, page dao.Page) ([]dao.Biz, error) {
	if page.Preloaded {
		return nil, nil
	}
	bytes := "CAST(" + utf8(f.code) + " AS BINARY)"
	return f.read(ctx, func(s *shape, q *gorm.DB) *gorm.DB {
		q = sqlstore.Beginning(q, bytes, page.Prefix).Where(bytes+" > ?", page.After).Order(bytes).Limit(page.Limit)
		if page.Search != "" {
			q = f.store.Containing(q, page.Search, utf8(f.code), utf8(f.description(s)))
		}
		return q
	})
}

// Recent implements dao.Sequences. There are no hints.
func (f *Foreign) Recent(context.Context, int) ([]dao.Biz, error) { return nil, nil }

// Counter implements dao.Sequences.
func (f *Foreign) Counter(ctx context.Context, code, period string) (dao.Counter, error) {
	rows, err := f.Bizs(ctx, code)
	if len(rows) == 0 || period != "" {
		return dao.Counter{Code: code, Period: period, Version: dao.Absent}, err
	}
	return rows[0].Counter, nil
}

// Periods implements dao.Sequences. There are none.
func (f *Foreign) Periods(context.Context, dao.Counter, int) ([]dao.Counter, error) { return nil, nil }

// PeriodsOf implements dao.Sequences. There are none.
func (f *Foreign) PeriodsOf(context.Context, []string, []string) ([]dao.Counter, error) {
	return nil, nil
}

// AddSeries implements dao.Sequences. No row of this table has series.
func (f *Foreign) AddSeries(context.Context, string, []dao.Biz, int64) error { return dao.ErrNoColumn }

// Increment implements dao.Sequences. There is no strict mode.
func (f *Foreign) Increment(context.Context, string, dao.Increment) (int64, error) {
	return 0, dao.ErrNoColumn
}

// update begins a write of a row, and leaves its time and version as that service would. A time that is
// a number has a unit that no one has stated, and stays as it is.
func (f *Foreign) update(s *shape, code, set string, args ...any) sqlstore.Statement {
	if f.versioned {
		set += ", version = COALESCE(version, 0) + 1"
	}
	if s.isTime("update_time") {
		set += ", update_time = NOW()"
	}
	return sqlstore.Statement{Text: "UPDATE " + f.name + " SET " + set + " WHERE " + f.code + " = ?", Args: append(args, code)}
}

// SwapMaxID implements dao.Sequences.
func (f *Foreign) SwapMaxID(ctx context.Context, fence string, old dao.Counter, maxID int64, _ dao.Hint) error {
	s, err := f.currentShape(ctx)
	if err != nil {
		return err
	}
	if maxID > s.ceiling { // the column has been narrowed since the row was read
		return dao.ErrConflict
	}
	q := f.update(s, old.Code, "max_id = ?", maxID+f.offset).And("max_id = ?", old.MaxID+f.offset)
	if f.versioned {
		q = q.And("COALESCE(version, 0) = ?", old.Version)
	}
	return f.store.SwapFenced(ctx, fence, q)
}

// Changes implements dao.Sequences. People edit these tables with plain SQL, which leaves no trace, so
// any row may have changed.
func (f *Foreign) Changes(context.Context, dao.Mark) (dao.Changes, error) {
	return dao.Changes{All: true}, nil
}
