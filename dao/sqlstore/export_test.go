package sqlstore

import (
	"context"
	"database/sql"
)

const KeptChanges = keptChanges

func (s *Store) Pool() *sql.DB { return s.pool }

// Script is every statement of every migration, in order.
func (s *Store) Script() (script []string) {
	for _, m := range migrations() {
		statements, record := m.render(s.engine)
		for _, a := range m.additions {
			statements = append(statements, s.engine.fill(a.statement))
		}
		script = append(append(script, statements...), record)
	}
	return script
}

// WriteSettings stores a body that dao.Settings cannot express.
func (s *Store) WriteSettings(ctx context.Context, body string) error {
	return s.swapDocument(ctx, deploymentRow, document{Body: body})
}

// FirstFormat is the statements that make the tables of format 1.
func (s *Store) FirstFormat() []string {
	statements, record := migrations()[0].render(s.engine)
	return append(statements, record)
}
