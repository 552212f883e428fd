// Package sqlite is the embedded store: sqlstore on a SQLite file, and its witness in a second one.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	gormsqlite "github.com/libtnb/sqlite"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/idmint/idmint/dao/sqlstore"
)

// File is the store's name in its directory.
const File = "idmint.db"

// With synchronous=FULL, an acknowledged write survives a power cut (rules S2 and W3).
const options = "?_pragma=busy_timeout(1000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)" +
	"&_pragma=fullfsync(1)&_txlock=immediate"

// A checkpoint after each commit keeps idmint.db whole by itself, so that a copy without its log lacks nothing.
const alwaysWhole = "&_pragma=wal_autocheckpoint(1)"

// Exists reports whether a directory has an embedded store.
func Exists(dir string) bool { return !isMissing(filepath.Join(dir, File)) }

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// Open opens the embedded store in a directory, and creates both if they are missing.
// Several processes may share it.
func Open(dir string) (*sqlstore.Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, File)
	pool, err := openFile(path, alwaysWhole)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return sqlstore.New(gormsqlite.New(gormsqlite.Config{Conn: pool}), pool, Engine())
}

func openFile(path, moreOptions string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	escaped := strings.NewReplacer("%", "%25", "?", "%3f", "#", "%23").Replace(filepath.ToSlash(path))
	pool, err := sql.Open(gormsqlite.DriverName, "file:"+escaped+options+moreOptions)
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		err := pool.PingContext(context.Background())
		if err == nil {
			return pool, nil
		}
		// Switching a new file to WAL fails at once, with no busy wait, if another process is doing so.
		if !hasCode(err, codes.SQLITE_BUSY) || attempt == 10 {
			return nil, errors.Join(err, pool.Close())
		}
		time.Sleep(time.Duration(attempt) * 20 * time.Millisecond)
	}
}

// Engine describes SQLite.
func Engine() sqlstore.Engine {
	noLock, never := func() string { return "" }, func(error) bool { return false }
	return sqlstore.Engine{
		Name:        "sqlite",
		Local:       true,
		Connections: 1, // SQLite has one writer, and the pool's queue is fairer than its busy wait

		Now:       "strftime('%Y-%m-%d %H:%M:%f', 'now')",
		NowMS:     "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
		FenceLock: noLock,
		BizLock:   noLock,
		Server:    "''",
		ReadOnly:  "FALSE",
		Raise:     "max_id = (MAX(max_id, ?) / ? + ?) * ?",
		Strides:   "MAX(max_id, ?) / ?",
		Returning: " RETURNING max_id",
		CodeText:  "biz_code",
		Like:      "LIKE",
		// It has one life. Its witness is what shows a restore (rule V6).
		Life: func(context.Context) (sqlstore.LifeMarks, error) { return sqlstore.LifeMarks{Durable: "TRUE"}, nil },

		RaisePeriod: "ON CONFLICT (biz_code, period) DO UPDATE SET max_id = MAX(idmint_period.max_id, excluded.max_id)",
		Schema: map[string]string{
			"{code}":   "TEXT",
			"{name}":   "TEXT",
			"{time}":   "DATETIME",
			"{ignore}": "OR IGNORE",
		},
		IsDuplicate: func(err error) bool { return hasCode(err, codes.SQLITE_CONSTRAINT) },
		IsAdded:     func(err error) bool { return says(err, "duplicate column name") || says(err, "already exists") },
		IsLostRace:  never,
		IsUnfit:     never,
		IsLocked:    never, // it has no lock on less than the whole file
		IsNoTable:   func(err error) bool { return says(err, "no such table") },
		IsRefusal: func(err error) bool {
			return hasCode(err, codes.SQLITE_READONLY) || isDamaged(err)
		},
	}
}

func isDamaged(err error) bool { return hasCode(err, codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB) }

func hasCode(err error, primary ...int) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && slices.Contains(primary, e.Code()&0xff)
}

// says tells apart the errors that SQLite has one code for.
func says(err error, text string) bool {
	return hasCode(err, codes.SQLITE_ERROR) && strings.Contains(err.Error(), text)
}
