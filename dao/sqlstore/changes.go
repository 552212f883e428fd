package sqlstore

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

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

// A change of more than namedChanges rows is logged as one of anyBiz, for which nodes read all that they hold.
const (
	anyBiz       = ""
	namedChanges = 200
)

// rowsPerWrite saves round trips, and keeps a statement well within max_allowed_packet.
const rowsPerWrite = 100

// A change that another writer got ahead of has transactTries. On Galera it can lose to other members'
// reservations far more often than that, so a lost race is also retried for transactPatience.
const (
	transactTries    = 30
	transactPatience = time.Minute
)

// Transact runs a change of bizs as an admin change. An error from edit is returned as it is.
func (s *Store) Transact(ctx context.Context, edit dao.Edit, run func(*gorm.DB, dao.Edit) error) error {
	var refusal error
	err := s.adminChange(ctx, func(tx *gorm.DB) error {
		return run(tx, func(row dao.Biz, found bool) (dao.Biz, error) {
			row, refusal = edit(row, found)
			return row, refusal
		})
	})
	return cmp.Or(refusal, s.Fail("change a biz", err))
}

// adminChange runs writes in a transaction, again if the server undoes it.
func (s *Store) adminChange(ctx context.Context, run func(*gorm.DB) error) error {
	change := func(tx *gorm.DB) error {
		if err := s.refuseIfMoved(tx); err != nil {
			return err
		}
		return run(tx)
	}
	began := time.Now()
	err := s.transaction(ctx, change)
	for try := 1; s.engine.IsLostRace(err) || errors.Is(err, errMadeMeanwhile); try++ {
		patient := s.engine.IsLostRace(err) && time.Since(began) < transactPatience
		if try >= transactTries && !patient {
			break
		}
		err = s.transaction(ctx, change)
	}
	if s.engine.IsUnfit(err) {
		return fmt.Errorf("%w: %w", dao.ErrNoColumn, err)
	}
	return err
}

// refuseIfMoved takes a lock that makes a move wait for this transaction, and so copy what it writes (rule R8).
func (s *Store) refuseIfMoved(tx *gorm.DB) error {
	var fence string
	err := tx.Raw("SELECT stamp FROM idmint_settings WHERE name = ?"+s.engine.FenceLock(), deploymentRow).Scan(&fence).Error
	if err == nil && fence == dao.MovedFence {
		return dao.ErrMoved
	}
	return err
}

var errMadeMeanwhile = errors.New("another writer made the row first")

// Change implements dao.Sequences.
func (s *Store) Change(ctx context.Context, code string, edit dao.Edit) (dao.Biz, error) {
	row := sequence{BizCode: code}
	err := s.Transact(ctx, edit, func(tx *gorm.DB, edit dao.Edit) error {
		if err := LogChange(tx, code); err != nil {
			return err
		}
		if err := s.editRows(tx, []string{code}, edit); err != nil {
			return err
		}
		return tx.Where("biz_code = ?", code).Take(&row).Error
	})
	return row.biz(), err
}

// ChangeAll implements dao.Sequences.
func (s *Store) ChangeAll(ctx context.Context, codes []string, edit dao.Edit, periods []dao.Counter) error {
	return s.Transact(ctx, edit, func(tx *gorm.DB, edit dao.Edit) error {
		logged := codes
		if len(codes) == 0 || len(codes) > namedChanges {
			logged = []string{anyBiz}
		}
		if err := LogChange(tx, logged...); err != nil {
			return err
		}
		for chunk := range slices.Chunk(codes, CodesPerQuery) {
			if err := s.editRows(tx, chunk, edit); err != nil {
				return err
			}
		}
		for chunk := range slices.Chunk(periods, CodesPerQuery) {
			if err := s.raisePeriods(tx, chunk); err != nil {
				return err
			}
		}
		return nil
	})
}

// raisePeriods takes each period at most once.
func (s *Store) raisePeriods(tx *gorm.DB, periods []dao.Counter) error {
	values, args := make([]string, len(periods)), make([]any, 0, 3*len(periods))
	for i, p := range periods {
		values[i], args = "(?, ?, ?, 0, "+s.engine.Now+")", append(args, p.Code, p.Period, p.MaxID)
	}
	return tx.Exec("INSERT INTO idmint_period (biz_code, period, max_id, version, update_time) VALUES "+strings.Join(values, ", ")+" "+
		s.engine.RaisePeriod+", version = idmint_period.version + 1", args...).Error
}

// editRows locks, edits and writes some rows.
func (s *Store) editRows(tx *gorm.DB, codes []string, edit dao.Edit) error {
	var rows []sequence
	locking := tx.Table("idmint_sequence" + s.engine.ByKey).Clauses(clause.Locking{Strength: clause.LockingStrengthUpdate})
	if err := locking.Where("biz_code IN ?", codes).Find(&rows).Error; err != nil {
		return err
	}
	stored := make(map[string]dao.Biz, len(rows))
	for _, row := range rows {
		stored[row.BizCode] = row.biz()
	}
	var changed, added []sequence
	var events []dao.Event
	born := map[string]int64{} // by parent
	for _, code := range codes {
		old, found := stored[code]
		old.Code = code
		next, err := edit(old, found)
		if err != nil {
			return err
		}
		next.Code, next.Version, next.Generation = code, old.Version+1, old.Generation+1
		if next.Parent != old.Parent {
			born[next.Parent]++
			born[old.Parent]--
		}
		events = append(events, dao.BizEvent(tx.Statement.Context, old, found, next))
		next.Features = packedFeatures(next)
		if found {
			changed = append(changed, sequence{code, next})
		} else {
			added = append(added, sequence{code, next})
		}
	}
	// Not every database locks a row that is missing, and a reservation on a stripe may add it. So that must not be overwritten.
	if err := s.writeRows(tx, added); s.engine.IsDuplicate(err) {
		return errMadeMeanwhile
	} else if err != nil {
		return err
	}
	if err := s.writeRows(tx, changed, clause.OnConflict{UpdateAll: true}); err != nil {
		return err
	}
	if err := countSeries(tx, born); err != nil {
		return err
	}
	if err := s.Record(tx, events...); err != nil {
		return err
	}
	return tx.Exec("UPDATE idmint_sequence"+s.engine.ByKey+" SET update_time = "+s.engine.Now+" WHERE biz_code IN ?", codes).Error
}

func (s *Store) writeRows(tx *gorm.DB, rows []sequence, clauses ...clause.Expression) error {
	omitted := []string{"code", "period", "update_time", "series_count", "unborn", "parent_generation", "parent_drop"}
	for chunk := range slices.Chunk(rows, rowsPerWrite) {
		if err := tx.Omit(omitted...).Clauses(clauses...).Create(&chunk).Error; err != nil {
			return err
		}
	}
	return nil
}

// AwaitTurn takes the lock on the change counter, and leaves it as it is.
func AwaitTurn(tx *gorm.DB) error {
	return tx.Exec("UPDATE idmint_store SET changes = changes WHERE id = 1").Error
}

// LogChange raises the change counter, once for each code. The lock on it makes changes commit in the
// counter's order. It keeps all of its own entries, even if they are more than keptChanges.
func LogChange(tx *gorm.DB, codes ...string) error {
	if err := tx.Exec("UPDATE idmint_store SET changes = changes + ? WHERE id = 1", len(codes)).Error; err != nil {
		return err
	}
	var last int64
	if err := tx.Raw("SELECT changes FROM idmint_store WHERE id = 1").Scan(&last).Error; err != nil {
		return err
	}
	first, entries := last-int64(len(codes))+1, make([]change, len(codes))
	for i, code := range codes {
		entries[i] = change{Number: first + int64(i), Token: rand.Text(), BizCode: code}
	}
	// Entries from the first number up are left by a restore of the counter without its log.
	if err := tx.Exec("DELETE FROM idmint_change WHERE number <= ? OR number >= ?", first-keptChanges, first).Error; err != nil {
		return err
	}
	return tx.CreateInBatches(entries, CodesPerQuery).Error
}

// LastChanges gives a random number for the latest logged change of each code that has one.
func LastChanges(db *gorm.DB, codes []string) (map[string]int64, error) {
	var log []change
	err := db.Where("biz_code IN ?", codes).Order("number").Find(&log).Error
	latest := map[string]int64{}
	for _, entry := range log {
		hash := fnv.New64a()
		_, _ = hash.Write([]byte(entry.Token)) // it never fails
		latest[entry.BizCode] = int64(hash.Sum64() >> 1)
	}
	return latest, err
}

// Changes implements dao.Sequences. While nothing changes, it reads one row.
func (s *Store) Changes(ctx context.Context, since dao.Mark) (changes dao.Changes, err error) {
	err = s.Read(ctx, func(db *gorm.DB) (err error) {
		changes, err = readChanges(db, since)
		return err
	})
	return changes, s.Fail("read the change counter", err)
}

func readChanges(db *gorm.DB, since dao.Mark) (dao.Changes, error) {
	var log []change
	if err := db.Where("number >= ?", since.Number).Order("number").Find(&log).Error; err != nil {
		return dao.Changes{}, err
	}
	if since.Number == 0 && (len(log) == 0 || log[0].Number == 1) {
		log = append([]change{{}}, log...) // the counter's first value has no entry
	}
	if len(log) == 0 || log[0].mark() != since {
		var last change
		err := db.Order("number DESC").Limit(1).Find(&last).Error
		return dao.Changes{Mark: last.mark(), All: true}, err
	}
	changes := dao.Changes{Mark: log[len(log)-1].mark()}
	for _, entry := range log[1:] {
		if entry.BizCode == anyBiz {
			return dao.Changes{Mark: changes.Mark, All: true}, nil
		}
		changes.Codes = append(changes.Codes, entry.BizCode)
	}
	return changes, nil
}
