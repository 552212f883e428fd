package sqlstore

import (
	"context"
	"crypto/rand"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idmint/idmint/dao"
)

// keptChanges bounds idmint_change. A node that is further behind reloads all that it holds.
const keptChanges = 1000

// change is a row of idmint_change: one past value of the change counter (rule S7).
type change struct {
	Number  int64
	Token   string
	BizCode string
}

// TableName tells GORM the table.
func (change) TableName() string { return "idmint_change" }

func (c change) mark() dao.Mark { return dao.Mark{Number: c.Number, Token: c.Token} }

// Change implements dao.Sequences.
func (s *Store) Change(ctx context.Context, code string, edit dao.Edit) (dao.Biz, error) {
	var row sequence
	var refusal error
	err := s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		if err := logChange(tx, code); err != nil {
			return err
		}
		read := tx.Clauses(clause.Locking{Strength: clause.LockingStrengthUpdate}).Where("biz_code = ?", code).Find(&row)
		if read.Error != nil {
			return read.Error
		}
		row.BizCode = code
		var next dao.Biz
		if next, refusal = edit(row.biz(), read.RowsAffected > 0); refusal != nil {
			return refusal
		}
		next.Code, next.Version, next.Generation = code, row.Version+1, row.Generation+1
		row = toSequence(next)
		if err := tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&row).Error; err != nil {
			return err
		}
		if err := tx.Exec("UPDATE idmint_sequence SET update_time = "+s.engine.now+" WHERE biz_code = ?", code).Error; err != nil {
			return err
		}
		return tx.Take(&row).Error
	})
	if refusal != nil {
		return dao.Biz{}, refusal
	}
	return row.biz(), s.fail("change a biz", err)
}

// logChange raises the change counter. The lock on it makes changes commit in the counter's order.
func logChange(tx *gorm.DB, code string) error {
	if err := tx.Exec("UPDATE idmint_store SET changes = changes + 1 WHERE id = 1").Error; err != nil {
		return err
	}
	entry := change{Token: rand.Text(), BizCode: code}
	if err := tx.Raw("SELECT changes FROM idmint_store WHERE id = 1").Scan(&entry.Number).Error; err != nil {
		return err
	}
	// Entries from this number up are left by a restore of the counter without its log.
	err := tx.Exec("DELETE FROM idmint_change WHERE number <= ? OR number >= ?", entry.Number-keptChanges, entry.Number).Error
	if err != nil {
		return err
	}
	return tx.Create(&entry).Error
}

// Changes implements dao.Sequences. While nothing changes, it reads one row.
func (s *Store) Changes(ctx context.Context, since dao.Mark) (dao.Changes, error) {
	var log []change
	db := s.db.WithContext(ctx)
	if err := db.Where("number >= ?", since.Number).Order("number").Find(&log).Error; err != nil {
		return dao.Changes{}, s.fail("read the change counter", err)
	}
	if since.Number == 0 && (len(log) == 0 || log[0].Number == 1) {
		log = append([]change{{}}, log...) // the counter's first value has no entry
	}
	if len(log) == 0 || log[0].mark() != since {
		var last change
		err := db.Order("number DESC").Limit(1).Find(&last).Error
		return dao.Changes{Mark: last.mark(), All: true}, s.fail("read the change counter", err)
	}
	changes := dao.Changes{Mark: log[len(log)-1].mark()}
	for _, entry := range log[1:] {
		changes.Codes = append(changes.Codes, entry.BizCode)
	}
	return changes, nil
}
