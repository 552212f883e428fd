package sqlstore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"gorm.io/gorm"

	"github.com/idmint/idmint/dao"
)

// The rows of idmint_settings.
const (
	deploymentRow = "deployment"
	registryRow   = "registry"
	notesRow      = "notes"
	rollRow       = "roll"
)

var errRestoring = errors.New("idmint_store is empty; is a restore under way?")

// document is a row of idmint_settings. A missing row has revision 0.
type document struct {
	Revision int64
	Fence    string `gorm:"column:stamp"`
	Body     string
}

func (s *Store) document(ctx context.Context, name string) (document, error) {
	var row struct {
		Store    storeFormat `gorm:"embedded"`
		Document document    `gorm:"embedded"`
		ReadOnly bool
		Server   string
	}
	var found bool
	err := s.readWatching(ctx, func(db *gorm.DB) (string, error) {
		row.Document = document{}
		result := db.Raw("SELECT format, min_reader, revision, stamp, body, " + s.engine.ReadOnly + " AS read_only, " + s.engine.Server + " AS server" +
			" FROM idmint_store LEFT JOIN idmint_settings ON name = '" + name + "' WHERE id = 1").Scan(&row)
		found = result.RowsAffected > 0
		return row.Server, result.Error
	})
	if err != nil {
		return document{}, s.Fail("read the "+name+" settings", err)
	}
	if row.ReadOnly {
		s.reconnect()
	}
	if !found {
		return document{}, errRestoring
	}
	if err := checkMigrated(row.Store.Format); err != nil { // an old backup may be restored at any time
		return document{}, err
	}
	return row.Document, row.Store.readable()
}

// reconnect follows an answer from a read-only server. The address may lead to a new primary by now, which a
// connection that only reads would never find out.
func (s *Store) reconnect() {
	s.pool.SetMaxIdleConns(0)
	s.pool.SetMaxIdleConns(s.engine.Connections)
}

func (s *Store) swapDocument(ctx context.Context, name string, d document) error {
	q := Statement{"UPDATE idmint_settings SET revision = revision + 1, stamp = ?, body = ? WHERE name = ? AND revision = ?", []any{d.Fence, d.Body, name, d.Revision}}
	if d.Revision == 0 {
		q = Statement{"INSERT INTO idmint_settings (name, revision, stamp, body) VALUES (?, 1, ?, ?)", []any{name, d.Fence, d.Body}}
	}
	doing := "write the " + name + " settings"
	if s.engine.Careful == "" {
		return s.swapped(doing, s.DB(ctx).Exec(q.Text, q.Args...))
	}
	var result *gorm.DB
	err := s.transaction(ctx, func(tx *gorm.DB) error {
		if name != notesRow {
			if err := tx.Exec(s.engine.BarFence).Error; err != nil {
				return err
			}
		}
		result = tx.Exec(q.Text, q.Args...)
		return result.Error
	})
	if err != nil {
		return s.failWrite(doing, err)
	}
	return s.swapped(doing, result)
}

// Settings implements dao.SettingsStore.
func (s *Store) Settings(ctx context.Context) (dao.Settings, error) {
	d, err := s.document(ctx, deploymentRow)
	if err != nil || d.Revision == 0 {
		return dao.Settings{}, err
	}
	settings := dao.Settings{Revision: d.Revision, Fence: d.Fence}
	decoder := json.NewDecoder(strings.NewReader(d.Body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&settings); err != nil {
		return dao.Settings{}, fmt.Errorf("%w: the deployment uses a setting that this build does not know, so upgrade idmint: %w", dao.ErrFormat, err)
	}
	return settings, nil
}

// SwapSettings implements dao.SettingsStore.
func (s *Store) SwapSettings(ctx context.Context, next dao.Settings) error {
	body, err := json.Marshal(next)
	if err != nil {
		return err
	}
	return s.swapDocument(ctx, deploymentRow, document{next.Revision, next.Fence, string(body)})
}

// Notes implements dao.SettingsStore.
func (s *Store) Notes(ctx context.Context) (dao.Notes, error) {
	d, err := s.document(ctx, notesRow)
	if err != nil || d.Revision == 0 {
		return dao.Notes{}, err
	}
	notes := dao.Notes{Revision: d.Revision}
	if err := json.Unmarshal([]byte(d.Body), &notes); err != nil {
		return dao.Notes{}, fmt.Errorf("%w: the notes: %w", dao.ErrFormat, err)
	}
	return notes, nil
}

// SwapNotes implements dao.SettingsStore.
func (s *Store) SwapNotes(ctx context.Context, next dao.Notes) error {
	body, err := json.Marshal(next)
	if err != nil {
		return err
	}
	return s.swapDocument(ctx, notesRow, document{Revision: next.Revision, Body: string(body)})
}

// Now implements dao.SettingsStore.
func (s *Store) Now(ctx context.Context) (ms int64, err error) {
	err = s.pool.QueryRowContext(ctx, "SELECT "+s.engine.NowMS).Scan(&ms)
	return ms, s.Fail("read the database's clock", err)
}
