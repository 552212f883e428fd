package sqlstore

import (
	"context"

	"gorm.io/gorm"

	"github.com/idmint/idmint/dao"
)

// token is a row of idmint_token.
type token dao.Token

// TableName tells GORM the table.
func (token) TableName() string { return "idmint_token" }

// Tokens implements dao.Tokens.
func (s *Store) Tokens(ctx context.Context) (tokens []dao.Token, err error) {
	err = s.Read(ctx, func(db *gorm.DB) error { return db.Table("idmint_token").Order("name").Find(&tokens).Error })
	return tokens, s.Fail("read named tokens", err)
}

// changeToken runs a change that returns its event.
func (s *Store) changeToken(ctx context.Context, doing string, change func(*gorm.DB) (dao.Event, error)) error {
	err := s.adminChange(ctx, func(tx *gorm.DB) error {
		if err := AwaitTurn(tx); err != nil {
			return err
		}
		event, err := change(tx)
		if err != nil {
			return err
		}
		return s.record(tx, event)
	})
	return s.Fail(doing, err)
}

// AddToken implements dao.Tokens.
func (s *Store) AddToken(ctx context.Context, t dao.Token) (dao.Token, error) {
	err := s.changeToken(ctx, "add a named token", func(tx *gorm.DB) (dao.Event, error) {
		var table struct{ Tokens, Now int64 }
		if err := tx.Raw("SELECT COUNT(*) AS tokens, " + s.engine.NowMS + " AS now FROM idmint_token").Scan(&table).Error; err != nil {
			return dao.Event{}, err
		}
		if table.Tokens >= dao.MaxTokens {
			return dao.Event{}, dao.ErrFull
		}
		t.Created = table.Now
		err := tx.Create(new(token(t))).Error
		if s.engine.IsDuplicate(err) {
			err = dao.ErrConflict
		}
		return t.Added(), err
	})
	return t, err
}

// DeleteToken implements dao.Tokens.
func (s *Store) DeleteToken(ctx context.Context, name string) error {
	return s.changeToken(ctx, "delete a named token", func(tx *gorm.DB) (dao.Event, error) {
		var found []token
		if err := tx.Where("name = ?", storable(name)).Find(&found).Error; err != nil {
			return dao.Event{}, err
		}
		if len(found) == 0 {
			return dao.Event{}, dao.ErrConflict
		}
		return dao.Token(found[0]).Deleted(), tx.Exec("DELETE FROM idmint_token WHERE name = ?", name).Error
	})
}
