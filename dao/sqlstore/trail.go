package sqlstore

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/idmint/idmint/dao"
)

// event is a row of idmint_audit.
type event struct {
	Number                        int64
	TimeMS                        int64
	Actor, Action, BizCode, Token string
	OldValues, NewValues          dao.Values `gorm:"serializer:json;not null"`
}

// TableName tells GORM the table.
func (event) TableName() string { return "idmint_audit" }

// KeepTrail makes this the store, of several stripes, that has the audit trail. Call it before any change.
func (s *Store) KeepTrail() { s.keepsTrail = true }

// Record adds the events of bizs to the trail, in a transaction that has locked the change counter.
func (s *Store) Record(tx *gorm.DB, events ...dao.Event) error {
	if !s.keepsTrail {
		return nil
	}
	return s.record(tx, events...)
}

func (s *Store) record(tx *gorm.DB, events ...dao.Event) error {
	var last event
	if err := tx.Raw("SELECT COALESCE(MAX(number), 0) AS number, " + s.engine.NowMS + " AS time_ms FROM idmint_audit").Scan(&last).Error; err != nil {
		return err
	}
	rows, actor := make([]event, len(events)), dao.ActorOf(tx.Statement.Context)
	for i, e := range events {
		rows[i] = event{last.Number + int64(i) + 1, last.TimeMS, actor, e.Action, e.Biz, e.Token, e.Before, e.After}
	}
	err := insert(tx, rows)
	if s.engine.IsDuplicate(err) { // a lock on one member of a Galera cluster does not hold on another
		return errMadeMeanwhile
	}
	return err
}

// No index gives the events of a prefix in order. So a page of one reads at most this many: all that the prefix has,
// if they are fewer, and otherwise a stretch of the whole trail.
const maxScanned = 5000

// Events implements dao.Trail.
func (s *Store) Events(ctx context.Context, page dao.EventPage) (_ []dao.Event, searchedTo int64, err error) {
	var rows []event
	selected := func(db *gorm.DB) (err error) {
		query := db.Order("number DESC").Limit(page.Limit).Where("number < ?", cmp.Or(page.Before, math.MaxInt64))
		switch {
		case page.Biz != "" && !strings.HasPrefix(page.Biz, page.Prefix):
			return nil
		case page.Biz != "":
			query = query.Where("biz_code = ?", page.Biz)
		case page.Prefix != "":
			query, searchedTo, err = s.ofPrefix(db, query, page)
		}
		if !page.Tokens {
			query = query.Where("token = ''")
		}
		return cmp.Or(err, query.Find(&rows).Error)
	}
	err = s.Fail("read the audit trail", s.Read(ctx, selected))
	events := make([]dao.Event, len(rows))
	for i, r := range rows {
		events[i] = dao.Event{Number: r.Number, Time: r.TimeMS, Actor: r.Actor, Action: r.Action, Biz: r.BizCode, Token: r.Token, Before: r.OldValues, After: r.NewValues}
	}
	return events, searchedTo, err
}

func (s *Store) ofPrefix(db, query *gorm.DB, page dao.EventPage) (_ *gorm.DB, searchedTo int64, err error) {
	var numbers []int64
	err = Beginning(db.Table("idmint_audit"), "biz_code", page.Prefix).Order("biz_code, number").Limit(maxScanned).Pluck("number", &numbers).Error
	if err != nil || len(numbers) < maxScanned {
		before := cmp.Or(page.Before, math.MaxInt64)
		numbers = slices.DeleteFunc(numbers, func(n int64) bool { return n >= before })
		slices.Sort(numbers)
		return query.Where("number IN ?", numbers[max(len(numbers)-page.Limit, 0):]), 0, err
	}
	var first, last int64
	err = db.Raw("SELECT (SELECT MIN(number) FROM idmint_audit), (SELECT MAX(number) FROM idmint_audit)").Row().Scan(&first, &last)
	from := min(cmp.Or(page.Before, math.MaxInt64), last+1) - maxScanned
	if from > first {
		searchedTo = from
	}
	return Beginning(query.Table("idmint_audit"+s.engine.ByKey).Where("number >= ?", from), "biz_code", page.Prefix), searchedTo, err
}

// Prune implements dao.Trail.
func (s *Store) Prune(ctx context.Context, before, keep int64, limit int) (deleted int64, err error) {
	const doing = "prune the audit trail"
	db := s.DB(ctx)
	var last int64
	if err := db.Raw("SELECT COALESCE(MAX(number), 0) FROM idmint_audit").Scan(&last).Error; err != nil {
		return 0, s.Fail(doing, err)
	}
	var oldest []event
	if err := db.Select("number, time_ms").Where("number < ?", last).Order("number").Limit(limit).Find(&oldest).Error; err != nil {
		return 0, s.Fail(doing, err)
	}
	var through int64
	for _, e := range oldest {
		if e.TimeMS >= before && e.Number > last-keep {
			break
		}
		through = e.Number
	}
	if through == 0 {
		return 0, nil
	}
	result := db.Exec("DELETE FROM idmint_audit WHERE number <= ?", through)
	return result.RowsAffected, s.Fail(doing, result.Error)
}
