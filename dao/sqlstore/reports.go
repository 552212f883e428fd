package sqlstore

import (
	"context"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idmint/idmint/dao"
)

// report is a row of idmint_node.
type report struct {
	Name string `gorm:"primaryKey"`
	Body string
}

// TableName tells GORM the table.
func (report) TableName() string { return "idmint_node" }

// Reports implements dao.Reports.
func (s *Store) Reports(ctx context.Context) (map[string]string, error) {
	var rows []report
	err := s.Read(ctx, func(db *gorm.DB) error { return db.Order("name").Limit(dao.MaxReports).Find(&rows).Error })
	reports := make(map[string]string, len(rows))
	for _, row := range rows {
		reports[row.Name] = row.Body
	}
	return reports, s.Fail("read the nodes' reports", err)
}

// PutReport implements dao.Reports.
func (s *Store) PutReport(ctx context.Context, key, text string) error {
	err := insert(s.DB(ctx), []report{{key, text}}, clause.OnConflict{UpdateAll: true})
	return s.Fail("write a node's report", err)
}

// DeleteReport implements dao.Reports.
func (s *Store) DeleteReport(ctx context.Context, key string) error {
	err := s.DB(ctx).Exec("DELETE FROM idmint_node WHERE name = ?", storable(key)).Error
	return s.Fail("delete a node's report", err)
}
