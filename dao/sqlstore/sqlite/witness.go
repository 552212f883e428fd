package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"unicode"

	"github.com/idmint/idmint/dao"
)

// WitnessFile is the witness's name in the store's directory. A backup of idmint.db* leaves it out (rule V6).
const WitnessFile = "witness.db"

const witnessFormat = 1

const witnessSchema = `
CREATE TABLE IF NOT EXISTS entry (key TEXT NOT NULL PRIMARY KEY, value TEXT NOT NULL, revision INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS file (id INTEGER NOT NULL PRIMARY KEY, min_reader INTEGER NOT NULL, birth TEXT NOT NULL, revision INTEGER NOT NULL);
INSERT OR IGNORE INTO file VALUES (1, 1, '', 0)`

// Witness implements dao.WitnessFile. Several processes may share it. Its first write creates the file.
type Witness struct {
	path string

	mu     sync.Mutex
	pool   *sql.DB // nil until the file exists
	marked int64   // the revision in the marker's name, as this process left it
}

// NewWitness is the witness in a directory.
func NewWitness(dir string) *Witness { return &Witness{path: filepath.Join(dir, WitnessFile)} }

// Close closes the file.
func (w *Witness) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pool == nil {
		return nil
	}
	return w.pool.Close()
}

// Clear empties the file, for a store that is to begin another witness. A node that waits for that may have it open.
func (w *Witness) Clear(ctx context.Context) error {
	return w.transact(ctx, true, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "DELETE FROM entry; UPDATE file SET birth = ''")
		return err
	})
}

// open is nil for a missing file, unless it is to create that.
func (w *Witness) open(ctx context.Context, create bool) (*sql.DB, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pool != nil || (!create && isMissing(w.path)) {
		return w.pool, nil
	}
	pool, err := openFile(w.path, "")
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(1)
	var minReader int
	_, err = pool.ExecContext(ctx, witnessSchema)
	if err == nil {
		err = pool.QueryRowContext(ctx, "SELECT min_reader FROM file").Scan(&minReader)
	}
	if minReader > witnessFormat {
		err = fmt.Errorf("%w: it needs a reader of format %d, so upgrade idmint", dao.ErrFormat, minReader)
	}
	if err == nil {
		err = w.disownIfOverwritten(ctx, pool)
	}
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	w.pool = pool
	return pool, nil
}

// transact does nothing if it only reads, and the file is missing.
func (w *Witness) transact(ctx context.Context, writes bool, run func(*sql.Tx) error) error {
	pool, err := w.open(ctx, writes)
	if err != nil || pool == nil {
		return w.fail(err)
	}
	tx, err := pool.BeginTx(ctx, &sql.TxOptions{ReadOnly: !writes})
	if err != nil {
		return w.fail(err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := run(tx); err != nil {
		return w.fail(err)
	}
	return w.fail(tx.Commit())
}

func (w *Witness) fail(err error) error {
	switch {
	case err == nil || errors.Is(err, dao.ErrConflict):
		return err
	case isDamaged(err):
		return fmt.Errorf("%w: %s: %w; delete it, and run `idmint recover --stores database`", dao.ErrRefused, w.path, err)
	}
	return fmt.Errorf("%s: %w", w.path, err)
}

func readEntry(ctx context.Context, tx *sql.Tx, key string) (dao.Entry, error) {
	e := dao.Entry{Key: key}
	err := tx.QueryRowContext(ctx, "SELECT value, revision FROM entry WHERE key = ?", key).Scan(&e.Value, &e.Revision)
	if errors.Is(err, sql.ErrNoRows) {
		return e, nil
	}
	return e, err
}

// Entries implements dao.Witness.
func (w *Witness) Entries(ctx context.Context, keys ...string) ([]dao.Entry, error) {
	entries := make([]dao.Entry, len(keys))
	for i, key := range keys {
		entries[i].Key = key
	}
	err := w.transact(ctx, false, func(tx *sql.Tx) (err error) {
		for i := 0; i < len(keys) && err == nil; i++ {
			entries[i], err = readEntry(ctx, tx, keys[i])
		}
		return err
	})
	return entries, err
}

// Scan implements dao.Witness.
func (w *Witness) Scan(ctx context.Context, prefix, after string, limit int) (entries []dao.Entry, err error) {
	err = w.transact(ctx, false, func(tx *sql.Tx) error {
		rows, err := tx.QueryContext(ctx, "SELECT key, value, revision FROM entry WHERE key > ? AND key < ? ORDER BY key LIMIT ?",
			prefix+after, prefix+string(unicode.MaxRune), limit)
		if err != nil {
			return err
		}
		defer func() { _ = rows.Close() }()
		for rows.Next() {
			var e dao.Entry
			if err := rows.Scan(&e.Key, &e.Value, &e.Revision); err != nil {
				return err
			}
			entries = append(entries, e)
		}
		return rows.Err()
	})
	return entries, err
}

// Apply implements dao.Witness. The registry is in the other file, so no identity is compared.
func (w *Witness) Apply(ctx context.Context, _ string, write dao.Write) (revision int64, err error) {
	err = w.transact(ctx, true, func(tx *sql.Tx) (err error) {
		revision, err = apply(ctx, tx, write)
		return err
	})
	if err != nil {
		return 0, err
	}
	return revision, w.fail(w.mark(revision))
}

func apply(ctx context.Context, tx *sql.Tx, write dao.Write) (revision int64, err error) {
	for _, c := range write.If {
		e, err := readEntry(ctx, tx, c.Key)
		if err != nil {
			return 0, err
		}
		if !c.Holds(e) {
			return 0, dao.ErrConflict
		}
	}
	if err := tx.QueryRowContext(ctx, "UPDATE file SET revision = revision + 1 RETURNING revision").Scan(&revision); err != nil {
		return 0, err
	}
	for _, e := range write.Put {
		if _, err := tx.ExecContext(ctx, "INSERT OR REPLACE INTO entry VALUES (?, ?, ?)", e.Key, e.Value, revision); err != nil {
			return 0, err
		}
	}
	for _, key := range write.Delete {
		if _, err := tx.ExecContext(ctx, "DELETE FROM entry WHERE key = ?", key); err != nil {
			return 0, err
		}
	}
	return revision, nil
}
