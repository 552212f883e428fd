package sqlstore

import (
	"context"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/idmint/idmint/dao"
)

// codesPerQuery keeps an IN list within what both engines plan well.
const codesPerQuery = 500

// sequence is a row of idmint_sequence.
type sequence struct {
	BizCode        string `gorm:"primaryKey"`
	MaxID          int64
	Version        int64
	Step           int64
	MaxStep        int64
	Ceiling        int64
	Description    string
	Mode           string
	Features       string
	dao.Output     `gorm:"embedded"`
	Tokens         string
	MaxCount       int64
	Preload        bool
	Stride         int64
	Residue        int64
	Floor          int64
	FloorTime      int64
	Halted         bool
	Deleted        bool
	RewoundFrom    int64
	Generation     int64
	DropGeneration int64
	UpdateTime     time.Time `gorm:"->"` // written by the database's clock
}

// TableName tells GORM the table.
func (sequence) TableName() string { return "idmint_sequence" }

func toSequence(b dao.Biz) sequence {
	return sequence{
		BizCode: b.Code, MaxID: b.MaxID, Version: b.Version, Step: b.Step, MaxStep: b.MaxStep, Ceiling: b.Ceiling,
		Description: b.Description, Mode: b.Mode, Features: b.Features, Halted: b.Halted, Deleted: b.Deleted,
		RewoundFrom: b.RewoundFrom, Generation: b.Generation, DropGeneration: b.DropGeneration,
		Output: b.Output, Floor: b.Floor, FloorTime: b.FloorTime,
		Tokens: b.Tokens, MaxCount: b.MaxCount, Preload: b.Preload, Stride: b.Stride, Residue: b.Residue,
	}
}

func (r sequence) biz() dao.Biz {
	return dao.Biz{
		Counter: dao.Counter{Code: r.BizCode, MaxID: r.MaxID, Version: r.Version, Generation: r.Generation},
		Output:  r.Output, Floor: r.Floor, FloorTime: r.FloorTime,
		Tokens: r.Tokens, MaxCount: r.MaxCount, Preload: r.Preload, Stride: r.Stride, Residue: r.Residue,
		Step: r.Step, MaxStep: r.MaxStep, Ceiling: r.Ceiling,
		Description: r.Description, Mode: r.Mode, Features: r.Features, Halted: r.Halted, Deleted: r.Deleted,
		RewoundFrom: r.RewoundFrom, DropGeneration: r.DropGeneration, UpdateTime: r.UpdateTime.UTC(),
	}
}

func (s *Store) find(query *gorm.DB) ([]dao.Biz, error) {
	var rows []sequence
	if err := query.Find(&rows).Error; err != nil {
		return nil, s.fail("read the sequence table", err)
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
	for chunk := range slices.Chunk(codes, codesPerQuery) {
		bizs, err := s.find(s.db.WithContext(ctx).Where("biz_code IN ?", chunk))
		if err != nil {
			return nil, err
		}
		all = append(all, bizs...)
	}
	return all, nil
}

// List implements dao.Sequences.
func (s *Store) List(ctx context.Context, page dao.Page) ([]dao.Biz, error) {
	query := s.db.WithContext(ctx).Where("biz_code > ?", page.After).Order("biz_code").Limit(page.Limit)
	if !page.Tombstones {
		query = query.Where("NOT deleted")
	}
	if page.Preloaded {
		query = query.Where("preload")
	}
	if page.Search != "" {
		query = containing(query, page.Search, s.engine.codeText, "description")
	}
	return s.find(query)
}

// containing keeps the rows in which either of two columns holds a text.
func containing(query *gorm.DB, text, column, other string) *gorm.DB {
	like := "%" + strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(text) + "%"
	return query.Where(column+" LIKE ? ESCAPE '!' OR "+other+" LIKE ? ESCAPE '!'", like, like)
}
