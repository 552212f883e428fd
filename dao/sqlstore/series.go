package sqlstore

import (
	"context"
	"errors"
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/idmint/idmint/dao"
)

const countInParent = "UPDATE idmint_sequence SET series_count = series_count + ?, version = version + 1 WHERE biz_code = ?"

// underParent lets a write of a series hold only while its parent is as it was read. MySQL reads the table that a
// statement writes only through a derived table, which the LIMIT keeps it from merging.
func (q Statement) underParent(c dao.Counter) Statement {
	if c.Parent == "" {
		return q
	}
	return q.And("EXISTS (SELECT 1 FROM (SELECT generation FROM idmint_sequence WHERE biz_code = ? AND generation = ? AND NOT deleted LIMIT 1) AS unchanged)",
		c.Parent, c.ParentGeneration)
}

// ofParent keeps the rows that a page wants by their parent.
func ofParent(query *gorm.DB, page dao.Page) *gorm.DB {
	if page.WithSeries {
		return query
	}
	return query.Where("parent = ?", storable(page.Parent))
}

// AddSeries implements dao.Sequences. It locks the parent last, since every new series needs that row.
func (s *Store) AddSeries(ctx context.Context, fence string, rows []dao.Biz, most int64) error {
	count := Statement{countInParent, []any{len(rows), rows[0].Parent}}.
		And("generation = ? AND NOT deleted AND series_count <= ?", rows[0].ParentGeneration, most-int64(len(rows)))
	count = s.fenced(count, deploymentRow, fence)
	err := s.transaction(ctx, func(tx *gorm.DB) error {
		var added []map[string]any
		for _, row := range rows {
			if row.Version == dao.Absent {
				added = append(added, s.seriesColumns(row))
				continue
			}
			over := tx.Table("idmint_sequence").Where("biz_code = ? AND version = ?", row.Code, row.Version)
			if err := oneRow(over.Updates(s.seriesColumns(row))); err != nil {
				return err
			}
		}
		if len(added) > 0 {
			if err := tx.Table("idmint_sequence").Create(added).Error; err != nil {
				return err
			}
		}
		return oneRow(tx.Exec(count.Text, count.Args...))
	})
	if errors.Is(err, dao.ErrConflict) || s.engine.IsDuplicate(err) {
		return dao.ErrConflict
	}
	return s.failWrite("add a series", err)
}

func (s *Store) seriesColumns(row dao.Biz) map[string]any {
	return map[string]any{
		"biz_code": row.Code, "parent": row.Parent, "series": true, "features": packedFeatures(row), "pattern": row.Pattern, "timezone": row.Timezone,
		"max_id": row.MaxID, "floor": row.Floor, "floor_time": row.FloorTime, "step": row.Step, "max_step": row.MaxStep, "ceiling": row.Ceiling,
		"description": "", "tokens": "", "max_count": 0, "preload": false, "halted": false, // which the tombstone of a plain biz may have
		"mode": row.Mode, "deleted": false, "version": row.Version + 1, "update_time": gorm.Expr(s.engine.Now),
	}
}

func oneRow(result *gorm.DB) error {
	if result.Error == nil && result.RowsAffected != 1 {
		return dao.ErrConflict
	}
	return result.Error
}

// countSeries adds to the counts of some parents.
func countSeries(tx *gorm.DB, born map[string]int64) error {
	for _, parent := range slices.Sorted(maps.Keys(born)) {
		if parent == "" {
			continue
		}
		if err := tx.Exec(countInParent, born[parent], parent).Error; err != nil {
			return err
		}
	}
	return nil
}
