package sqlstore

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"gorm.io/gorm"

	"github.com/idmint/idmint/dao"
)

// CodesPerQuery keeps an IN list within what all engines plan well.
const CodesPerQuery = 500

// sequence is a row of idmint_sequence. Each field of dao.Biz is the column of its name, except Code, Period
// and those that say that they are not stored. The database's clock writes update_time.
type sequence struct {
	BizCode string `gorm:"primaryKey"`
	dao.Biz
}

// TableName tells GORM the table.
func (sequence) TableName() string { return "idmint_sequence" }

func (r sequence) biz() dao.Biz {
	r.Code = r.BizCode
	r.UpdateTime = r.UpdateTime.UTC()
	// A row may have auto_step and a max_step of its own. Then max_step holds.
	r.AutoStep = r.AutoStep && r.MaxStep == max(dao.DefaultMaxStep, r.Step)
	return unpackOptions(r.Biz)
}

func (s *Store) find(ctx context.Context, scope func(*gorm.DB) *gorm.DB) ([]dao.Biz, error) {
	var rows []sequence
	if err := s.Read(ctx, func(db *gorm.DB) error { return scope(db).Find(&rows).Error }); err != nil {
		return nil, s.Fail("read the sequence table", err)
	}
	bizs := make([]dao.Biz, len(rows))
	for i, row := range rows {
		bizs[i] = row.biz()
	}
	return bizs, nil
}

// Bizs implements dao.Sequences.
func (s *Store) Bizs(ctx context.Context, codes ...string) ([]dao.Biz, error) {
	var all []dao.Biz
	for chunk := range slices.Chunk(codes, CodesPerQuery) {
		bizs, err := s.find(ctx, func(db *gorm.DB) *gorm.DB { return db.Where("biz_code IN ?", chunk) })
		if err != nil {
			return nil, err
		}
		all = append(all, bizs...)
	}
	return all, nil
}

// List implements dao.Sequences.
func (s *Store) List(ctx context.Context, page dao.Page) ([]dao.Biz, error) {
	return s.find(ctx, func(db *gorm.DB) *gorm.DB {
		query := db.Where("biz_code > ?", storable(page.After)).Order("biz_code").Limit(page.Limit)
		query = Beginning(query, "biz_code", page.Prefix)
		if !page.Tombstones {
			query = query.Where("NOT deleted")
		}
		query = ofParent(query, page)
		if page.Preloaded {
			query = query.Where("preload")
		}
		if page.Search != "" {
			query = s.Containing(query, page.Search, s.engine.CodeText, "description")
		}
		return query
	})
}

// storable replaces what no code or description holds, and PostgreSQL refuses even in a query.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\x01")
}

// Recent implements dao.Sequences.
func (s *Store) Recent(ctx context.Context, limit int) ([]dao.Biz, error) {
	latest := func(kind string) ([]dao.Biz, error) {
		return s.find(ctx, func(db *gorm.DB) *gorm.DB {
			return db.Where("hint_time > 0 AND NOT deleted AND " + kind).Order("hint_time DESC").Limit(limit)
		})
	}
	bizs, err := latest("parent = ''")
	if err != nil {
		return nil, err
	}
	series, err := latest("parent <> ''")
	return append(bizs, series...), err
}

// Containing keeps the rows in which either of two columns holds a text.
func (s *Store) Containing(query *gorm.DB, text, column, other string) *gorm.DB {
	like := "%" + strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(storable(text)) + "%"
	matches := " " + s.engine.Like + " ? ESCAPE '!'"
	return query.Where(column+matches+" OR "+other+matches, like, like)
}

// Beginning keeps the rows in which a column, that compares as bytes, begins with a text. Unlike LIKE, it minds case everywhere.
func Beginning(query *gorm.DB, column, prefix string) *gorm.DB {
	if prefix == "" {
		return query
	}
	return query.Where(column+" >= ? AND "+column+" < ?", prefix, prefix+string(unicode.MaxRune))
}
