package sqlstore

import (
	"context"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idmint/idmint/dao"
)

// HandOver copies the ledger, the named tokens and the audit trail from a store that takes no more changes. It is safe to repeat.
func (s *Store) HandOver(ctx context.Context, target *Store) error {
	if err := s.copyLedger(ctx, target); err != nil {
		return target.Fail("take over the ledger", err)
	}
	tokens, err := s.Tokens(ctx)
	if err != nil {
		return err
	}
	events, _, err := s.Events(ctx, dao.EventPage{Tokens: true, Limit: 1})
	if err != nil || len(tokens)+len(events) == 0 {
		return err
	}
	rows := make([]token, len(tokens))
	for i, t := range tokens {
		rows[i] = token(t)
	}
	err = target.transaction(ctx, func(tx *gorm.DB) error {
		if err := tx.Exec("DELETE FROM idmint_token").Error; err != nil {
			return err
		}
		return insert(tx, rows)
	})
	if err != nil {
		return target.Fail("take over named tokens", err)
	}
	return target.Fail("take over the audit trail", s.copyTrail(ctx, target))
}

func (s *Store) copyTrail(ctx context.Context, target *Store) error {
	var copied int64
	err := target.Read(ctx, func(db *gorm.DB) error {
		return db.Raw("SELECT COALESCE(MAX(number), 0) FROM idmint_audit").Scan(&copied).Error
	})
	for err == nil {
		var page []event
		err = s.Read(ctx, func(db *gorm.DB) error {
			return db.Where("number > ?", copied).Order("number").Limit(10 * rowsPerWrite).Find(&page).Error
		})
		if err != nil || len(page) == 0 {
			break
		}
		copied = page[len(page)-1].Number
		err = target.transaction(ctx, func(tx *gorm.DB) error { return insert(tx, page) })
	}
	return err
}

func insert[Row token | event | report | entry](tx *gorm.DB, rows []Row, clauses ...clause.Expression) error {
	for chunk := range slices.Chunk(rows, rowsPerWrite) {
		if err := tx.Clauses(clauses...).Create(&chunk).Error; err != nil {
			return err
		}
	}
	return nil
}

// ForgetDeployment deletes what a copy of the database must not share with the original, apart from its settings and bizs.
func (s *Store) ForgetDeployment(ctx context.Context) error {
	err := s.transaction(ctx, func(tx *gorm.DB) error {
		for _, table := range []string{"idmint_token", "idmint_node", "idmint_worker"} {
			if err := tx.Exec("DELETE FROM " + table).Error; err != nil {
				return err
			}
		}
		return tx.Exec("DELETE FROM idmint_settings WHERE name IN (?, ?)", registryRow, notesRow).Error
	})
	return s.Fail("delete the tokens, reports and worker IDs", err)
}
