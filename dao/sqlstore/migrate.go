package sqlstore

import (
	"context"
	"fmt"

	"gorm.io/gorm"

	"github.com/idmint/idmint/dao"
)

// storeFormat is the format columns of idmint_store.
type storeFormat struct {
	Format    int
	MinReader int
}

func (f storeFormat) readable() error {
	if f.MinReader > Format {
		return fmt.Errorf("%w: the database has format %d, which needs a reader of format %d; this build reads format %d, so upgrade idmint",
			dao.ErrFormat, f.Format, f.MinReader, Format)
	}
	return nil
}

// checkMigrated refuses tables that lack what this build reads and writes.
func checkMigrated(format int) error {
	if format >= Format {
		return nil
	}
	return fmt.Errorf("%w: the database has format %d and this build needs %d; run `idmint migrate` with an account that has DDL rights, or apply `idmint schema --from %[2]d`",
		dao.ErrOldFormat, format, Format)
}

// Format is 0 for a database with no tables.
func (s *Store) Format(ctx context.Context) (int, error) {
	var f storeFormat
	err := s.Read(dao.FromPrimary(ctx), func(db *gorm.DB) error {
		return db.Raw("SELECT format, min_reader FROM idmint_store WHERE id = 1").Scan(&f).Error
	})
	if err != nil && !s.engine.IsNoTable(err) {
		return 0, s.Fail("read the database's format", err)
	}
	return f.Format, f.readable()
}

// CheckFormat fails with dao.ErrFormat unless this build can use the tables as they are.
func (s *Store) CheckFormat(ctx context.Context) error {
	have, err := s.Format(ctx)
	if err != nil {
		return err
	}
	return checkMigrated(have)
}

// Migrate brings the tables up to Format, and returns the format that it found. It runs no DDL on
// tables that are current. The seeds become rows of a new store only.
func (s *Store) Migrate(ctx context.Context, seeds ...dao.Biz) (int, error) {
	have, err := s.Format(ctx)
	if err != nil || have >= Format {
		return have, err
	}
	db := s.DB(ctx)
	var record string
	for _, m := range migrations()[have:] {
		var statements []string
		statements, record = m.render(s.engine)
		if err := s.apply(db, statements, m.additions); err != nil {
			return have, s.Fail(fmt.Sprintf("migrate to format %d (if this account has no DDL rights, run `idmint migrate` with one that has, or apply `idmint schema`)", m.format), err)
		}
	}
	// Only the last format is recorded, so that no node takes a new store that is half made for an old one.
	if err := s.seed(db, seeds); err != nil {
		return have, s.Fail("add the first bizs", err)
	}
	if err := db.Exec(record).Error; err != nil {
		return have, s.Fail("record the format", err)
	}
	return have, nil
}

func (s *Store) apply(db *gorm.DB, statements []string, additions []addition) error {
	for _, a := range additions {
		statements = append(statements, s.engine.fill(a.statement))
	}
	for _, statement := range statements {
		if err := db.Exec(statement).Error; err != nil && !s.engine.IsAdded(err) {
			return err
		}
	}
	return nil
}

func (s *Store) seed(db *gorm.DB, seeds []dao.Biz) error {
	for _, seed := range seeds {
		err := db.Exec("INSERT INTO idmint_sequence (biz_code, description, auto_step, floor_time, update_time) SELECT ?, ?, TRUE, "+s.engine.NowMS+", "+s.engine.Now+
			" FROM idmint_store WHERE format = 0", seed.Code, seed.Description).Error
		if err != nil && !s.engine.IsDuplicate(err) {
			return err
		}
	}
	return nil
}
