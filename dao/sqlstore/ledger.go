package sqlstore

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idmint/idmint/dao"
)

// The ledger's table belongs to no format. It is made on first use, so a deployment that keeps no ledger needs neither it nor a grant.
const ledgerTable = `CREATE TABLE IF NOT EXISTS idmint_ledger (
  biz_code     {code} NOT NULL,
  request_key  {code} NOT NULL,
  request_date VARCHAR(10) NOT NULL,
  period       {code} NOT NULL,
  first_number BIGINT NOT NULL,
  last_number  BIGINT NOT NULL,
  stride       BIGINT NOT NULL,
  floor        BIGINT NOT NULL,
  time_ms      BIGINT NOT NULL,
  PRIMARY KEY (biz_code, request_key)
){options}`

func ledgerIndex() addition {
	return addition{"idmint_ledger", "idmint_numbers", "CREATE INDEX idmint_numbers ON idmint_ledger (biz_code, period, first_number)"}
}

// entry is a row of idmint_ledger. One whose numbers are 0 only holds its key, and is never committed.
type entry struct {
	BizCode                                        string `gorm:"primaryKey"`
	RequestKey                                     string `gorm:"primaryKey"`
	RequestDate, Period                            string
	FirstNumber, LastNumber, Stride, Floor, TimeMS int64
}

// TableName tells GORM the table.
func (entry) TableName() string { return "idmint_ledger" }

func (e entry) entry() dao.LedgerEntry {
	numbers := dao.Range{First: e.FirstNumber, Last: e.LastNumber, Stride: e.Stride}
	return dao.LedgerEntry{Key: e.RequestKey, Date: e.RequestDate, Period: e.Period, Range: numbers, Floor: e.Floor, Time: e.TimeMS}
}

// PrepareLedger implements dao.Ledger.
func (s *Store) PrepareLedger(ctx context.Context) error {
	db := s.DB(ctx)
	err := s.apply(db, []string{s.engine.fill(ledgerTable)}, []addition{ledgerIndex()})
	if err != nil && db.Exec("UPDATE idmint_ledger SET stride = 1 WHERE biz_code = ''").Error == nil { // another account has made it
		return nil
	}
	return s.Fail("make the table idmint_ledger (if this account has no DDL rights, apply `idmint schema` with its grants)", err)
}

// Enter implements dao.Ledger.
func (s *Store) Enter(ctx context.Context, code string, keys []string, issue func([]string) ([]dao.LedgerEntry, error)) (map[string]dao.LedgerEntry, error) {
	keys = slices.Compact(slices.Sorted(slices.Values(keys))) // in one order, so that two calls cannot deadlock
	var all map[string]dao.LedgerEntry
	var refusal error
	run := func(db *gorm.DB) (err error) {
		all, err = s.enter(db, code, keys, func(fresh []string) (made []dao.LedgerEntry, _ error) {
			made, refusal = issue(fresh)
			return made, refusal
		})
		return err
	}
	var err error
	if s.engine.Local { // its one writer must be free for issue, so a lock in its one node holds the keys
		s.entering.Lock()
		defer s.entering.Unlock()
		err = run(s.DB(ctx))
	} else {
		err = s.transaction(ctx, run)
	}
	if refusal != nil {
		return nil, refusal
	}
	if s.engine.IsNoTable(err) { // the biz came by an import
		if err := s.PrepareLedger(ctx); err != nil {
			return nil, err
		}
		return nil, dao.ErrConflict
	}
	return all, s.failWrite("write the ledger", err)
}

func (s *Store) enter(db *gorm.DB, code string, keys []string, issue func([]string) ([]dao.LedgerEntry, error)) (map[string]dao.LedgerEntry, error) {
	if !s.engine.Local {
		held := make([]entry, len(keys))
		for i, key := range keys {
			held[i] = entry{BizCode: code, RequestKey: key}
		}
		if err := insert(db, held, clause.OnConflict{DoNothing: true}); err != nil {
			return nil, err
		}
	}
	var rows []entry
	if err := db.Where("biz_code = ? AND request_key IN ?", code, keys).Find(&rows).Error; err != nil {
		return nil, err
	}
	all := map[string]dao.LedgerEntry{}
	for _, row := range rows {
		if row.FirstNumber > 0 {
			all[row.RequestKey] = row.entry()
		}
	}
	lacksEntry := func(keys []string) []string {
		return slices.DeleteFunc(keys, func(key string) bool { return all[key].First > 0 })
	}
	fresh := lacksEntry(keys)
	if len(fresh) == 0 {
		return all, nil
	}
	made, err := issue(slices.Clone(fresh))
	if err != nil {
		return nil, err
	}
	rows = rows[:0]
	for _, e := range made {
		all[e.Key], rows = e, append(rows, entry{code, e.Key, e.Date, e.Period, e.First, e.Last, e.Stride, e.Floor, e.Time})
	}
	if s.engine.Local {
		return all, db.Transaction(func(tx *gorm.DB) error {
			if err := insert(tx, rows); err != nil {
				return err
			}
			return s.refuseIfMoved(tx)
		})
	}
	return all, s.fillHeld(db, code, rows, lacksEntry(fresh))
}

// fillHeld writes entries over the rows that hold their keys, and lets other keys go.
func (s *Store) fillHeld(tx *gorm.DB, code string, rows []entry, unused []string) error {
	if err := insert(tx, rows, clause.OnConflict{UpdateAll: true}); err != nil {
		return err
	}
	if len(unused) > 0 {
		if err := tx.Exec("DELETE FROM idmint_ledger WHERE biz_code = ? AND request_key IN ? AND first_number = 0", code, unused).Error; err != nil {
			return err
		}
	}
	return s.refuseIfMoved(tx)
}

// Entries implements dao.Ledger.
func (s *Store) Entries(ctx context.Context, page dao.LedgerPage) ([]dao.LedgerEntry, error) {
	var rows []entry
	err := s.Read(dao.FromPrimary(ctx), func(db *gorm.DB) error {
		return db.Where("biz_code = ? AND period = ? AND first_number > ?", page.Code, page.Period, page.After).Order("first_number").Limit(page.Limit).Find(&rows).Error
	})
	if err != nil && !s.engine.IsNoTable(err) {
		return nil, s.Fail("read the ledger", err)
	}
	entries := make([]dao.LedgerEntry, len(rows))
	for i, row := range rows {
		entries[i] = row.entry()
	}
	return entries, nil
}

// Written implements dao.Ledger.
func (s *Store) Written(ctx context.Context, code, period string) (int64, error) {
	var counter struct{ UpdateTime time.Time }
	err := s.Read(ctx, func(db *gorm.DB) error {
		query := db.Table("idmint_sequence").Select("update_time").Where("biz_code = ?", code)
		if period != "" {
			query = query.Table("idmint_period").Where("period = ?", period)
		}
		return query.Scan(&counter).Error
	})
	return counter.UpdateTime.UnixMilli(), s.Fail("read a counter", err)
}

// copyLedger goes by pages in the order of the key, and on from the target's last row.
func (s *Store) copyLedger(ctx context.Context, target *Store) error {
	var inUse int64
	err := s.Read(ctx, func(db *gorm.DB) error {
		return db.Table("idmint_sequence").Where("features LIKE '%ledger%'").Count(&inUse).Error
	})
	if err != nil || inUse == 0 {
		return err
	}
	if err := target.PrepareLedger(ctx); err != nil {
		return err
	}
	var last entry
	if err := target.DB(ctx).Order("biz_code DESC, request_key DESC").Limit(1).Find(&last).Error; err != nil {
		return err
	}
	for {
		page, err := s.entriesAfter(ctx, last)
		if s.engine.IsNoTable(err) {
			return nil
		}
		if err != nil || len(page) == 0 {
			return err
		}
		if err := target.transaction(ctx, func(tx *gorm.DB) error { return insert(tx, page) }); err != nil {
			return err
		}
		last = page[len(page)-1]
	}
}

func (s *Store) entriesAfter(ctx context.Context, last entry) (page []entry, err error) {
	err = s.Read(dao.FromPrimary(ctx), func(db *gorm.DB) error {
		find := func(condition string, args ...any) error {
			return db.Where(condition, args...).Order("biz_code, request_key").Limit(10 * rowsPerWrite).Find(&page).Error
		}
		if err := find("biz_code = ? AND request_key > ?", last.BizCode, last.RequestKey); err != nil || len(page) > 0 {
			return err
		}
		return find("biz_code > ?", last.BizCode)
	})
	return page, err
}
