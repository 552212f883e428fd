// Package sqlstore keeps sequences, settings and the worker registry in an SQL database, through
// GORM. Every guarded write is a single statement, so the database itself makes it atomic (rules
// S1, W2 and A2). schema.go and migrate.go keep rule A3.
//
// It knows no database by name. Each has a package below this one, which fills in an Engine and
// opens a Store with it.
package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/idmint/idmint/dao"
)

// Store implements dao.Sequences, dao.SettingsStore, dao.Registry, dao.Tokens, dao.Trail and dao.Reports.
type Store struct {
	db     *gorm.DB
	pool   *sql.DB
	engine Engine

	keepsTrail bool
	entering   sync.Mutex // holds the keys of every ledger, if the engine is Local

	primary atomic.Pointer[string] // the Engine's Server, as a transaction last read it
	split   atomic.Bool            // plain reads may go elsewhere
}

// New makes a store on the pool that the dialector uses. If it fails, it closes the pool.
func New(dialector gorm.Dialector, pool *sql.DB, e Engine) (*Store, error) {
	pool.SetMaxOpenConns(e.Connections)
	pool.SetMaxIdleConns(e.Connections)
	db, err := gorm.Open(dialector, &gorm.Config{
		Logger:                 logger.Discard,
		SkipDefaultTransaction: true,
		DisableAutomaticPing:   true,
	})
	if err != nil {
		_ = pool.Close()
		return nil, err
	}
	return &Store{db: db, pool: pool, engine: e}, nil
}

// Close closes the connections.
func (s *Store) Close() error { return s.pool.Close() }

// DB begins a query, for a package that keeps a table of its own in this database.
func (s *Store) DB(ctx context.Context) *gorm.DB {
	db := s.db.WithContext(ctx)
	db.Statement.ConnPool = s.connection(ctx)
	return db
}

// Conn takes one connection, for work that needs a session. Close it afterwards.
func (s *Store) Conn(ctx context.Context) (*sql.Conn, error) {
	conn, err := s.pool.Conn(ctx)
	return conn, s.Fail("connect to the database", err)
}

// Fail names the operation that an error came from, and marks errors that no retry can cure.
func (s *Store) Fail(doing string, err error) error {
	switch {
	case err == nil:
		return nil
	case s.engine.IsRefusal(err):
		return fmt.Errorf("%s: %w: %w", doing, dao.ErrRefused, err)
	case s.engine.IsLocked(err):
		return fmt.Errorf("%s: %w: %w", doing, dao.ErrLocked, err)
	case errors.Is(err, driver.ErrBadConn): // which is all that the driver keeps of a read-only server's answer
		return fmt.Errorf("%s: %w; is the server read-only?", doing, err)
	default:
		return fmt.Errorf("%s: %w", doing, err)
	}
}

// failWrite gives one of a write's three outcomes.
func (s *Store) failWrite(doing string, err error) error {
	switch {
	case s.engine.IsDuplicate(err) || s.engine.IsLostRace(err):
		return dao.ErrConflict
	case s.engine.IsUnfit(err):
		return fmt.Errorf("%s: %w: %w", doing, dao.ErrNoColumn, err)
	}
	return s.Fail(doing, err)
}

// swapped is failWrite for a guarded INSERT or UPDATE.
func (s *Store) swapped(doing string, result *gorm.DB) error {
	if result.Error == nil && result.RowsAffected == 0 {
		return dao.ErrConflict
	}
	return s.failWrite(doing, result.Error)
}

// transaction runs writes together, after the Engine's Careful.
func (s *Store) transaction(ctx context.Context, run func(*gorm.DB) error) error {
	return s.DB(ctx).Transaction(func(tx *gorm.DB) error {
		if s.engine.Careful != "" {
			if err := tx.Exec(s.engine.Careful).Error; err != nil {
				return err
			}
		}
		return run(tx)
	}, &sql.TxOptions{Isolation: s.engine.Isolation})
}

// fenced adds a condition that holds while a settings row carries a fence, or its dao.PlainFence.
func (s *Store) fenced(q Statement, row, fence string) Statement {
	return q.And("EXISTS (SELECT 1 FROM idmint_settings WHERE name = ? AND stamp IN (?, ?)"+s.engine.FenceLock()+")", row, fence, dao.PlainFence(fence))
}

// Ping connects, if there is no connection yet.
func (s *Store) Ping(ctx context.Context) error {
	return s.Fail("connect to the database", s.pool.PingContext(ctx))
}
