package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"gorm.io/gorm"

	"github.com/idmint/idmint/dao"
)

// LifeMarks has an expression for each mark of a dao.Life. An empty one stands for a mark that the database lacks.
type LifeMarks struct{ Server, Schema, Tables, Run, Durable string }

// ownConnection is the key of a context whose calls to one store share a connection.
type ownConnection struct{ store *Store }

// connection is where a context's statements go.
func (s *Store) connection(ctx context.Context) gorm.ConnPool {
	if conn, has := ctx.Value(ownConnection{s}).(*sql.Conn); has {
		return conn
	}
	return s.pool
}

// OnOneConnection implements dao.Rolls.
func (s *Store) OnOneConnection(ctx context.Context, run func(context.Context) error) error {
	conn, err := s.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	return run(context.WithValue(ctx, ownConnection{s}, conn))
}

// storedRoll is the roll, and all that is read with it.
type storedRoll struct {
	Revision, Clock int64
	Body            string
	ReadOnly        bool
	Life            dao.Life
}

func (s *Store) readRoll(db *gorm.DB, marks LifeMarks) (row storedRoll, err error) {
	columns := []string{"COALESCE(revision, 0)", "COALESCE(body, '')", s.engine.NowMS, s.engine.ReadOnly, "format", marks.Durable}
	for _, mark := range []string{marks.Server, marks.Schema, marks.Tables, marks.Run} {
		columns = append(columns, "COALESCE("+cmp.Or(mark, "NULL")+", '')")
	}
	life := &row.Life
	err = db.Raw("SELECT "+strings.Join(columns, ", ")+" FROM idmint_store LEFT JOIN idmint_settings ON name = '"+rollRow+"' WHERE id = 1").Row().
		Scan(&row.Revision, &row.Body, &row.Clock, &row.ReadOnly, &life.Format, &life.Durable, &life.Server, &life.Schema, &life.Tables, &life.Run)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return row, errRestoring
	case err == nil && row.ReadOnly:
		return row, dao.ErrReadOnly
	}
	return row, err
}

// Roll implements dao.Rolls.
func (s *Store) Roll(ctx context.Context) (dao.Sighting, error) {
	var row storedRoll
	marks, err := s.engine.Life(ctx)
	if err == nil {
		err = s.Read(ctx, func(db *gorm.DB) (err error) {
			row, err = s.readRoll(db, marks)
			return err
		})
	}
	if row.ReadOnly {
		s.reconnect()
	}
	if err != nil {
		return dao.Sighting{}, s.Fail("read the roll of nodes", err)
	}
	seen := dao.Sighting{Roll: dao.Roll{Revision: row.Revision}, Life: row.Life, Now: row.Clock}
	if row.Revision == 0 {
		return seen, nil
	}
	if err := json.Unmarshal([]byte(row.Body), &seen.Roll); err != nil {
		return seen, fmt.Errorf("%w: the roll of nodes: %w", dao.ErrFormat, err)
	}
	return seen, nil
}

// SwapRoll implements dao.Rolls. A transaction stays on one server, so the life that it reads is the one that it writes in.
func (s *Store) SwapRoll(ctx context.Context, seen dao.Sighting, next dao.Roll) error {
	const doing = "write the roll of nodes"
	body, err := json.Marshal(next)
	if err != nil {
		return err
	}
	q := Statement{"UPDATE idmint_settings SET revision = ?, body = ? WHERE name = ? AND revision = ?", []any{next.Revision, string(body), rollRow, seen.Roll.Revision}}
	if seen.Roll.Revision == 0 {
		q = Statement{"INSERT INTO idmint_settings (revision, body, name, stamp) VALUES (?, ?, ?, '')", q.Args[:3]}
	}
	marks, err := s.engine.Life(ctx)
	if err != nil {
		return s.Fail(doing, err)
	}
	err = s.transaction(ctx, func(tx *gorm.DB) error {
		if err := oneRow(tx.Exec(q.Text, q.Args...)); err != nil {
			return err
		}
		row, err := s.readRoll(tx, marks)
		if err == nil && !row.Life.Is(seen.Life) {
			return dao.ErrConflict
		}
		return err
	})
	return s.failWrite(doing, err)
}
