package sqlstore

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	gormsqlite "github.com/libtnb/sqlite"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// With synchronous=FULL, an acknowledged write survives a power cut (rules S2 and W3).
const sqliteOptions = "?_pragma=busy_timeout(1000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)" +
	"&_pragma=fullfsync(1)&_txlock=immediate"

// OpenSQLite opens the embedded store in a directory, and creates both if they are missing.
// Several processes may share it.
func OpenSQLite(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path, err := filepath.Abs(filepath.Join(dir, "idmint.db"))
	if err != nil {
		return nil, err
	}
	escaped := strings.NewReplacer("%", "%25", "?", "%3f", "#", "%23").Replace(filepath.ToSlash(path))
	for attempt := 1; ; attempt++ {
		pool, err := sql.Open(gormsqlite.DriverName, "file:"+escaped+sqliteOptions)
		if err != nil {
			return nil, err
		}
		pool.SetMaxOpenConns(1) // SQLite has one writer, and the pool's queue is fairer than its busy wait
		store, err := open(gormsqlite.New(gormsqlite.Config{Conn: pool}), pool, sqliteEngine())
		if err == nil {
			return store, nil
		}
		// Switching a new file to WAL fails at once, with no busy wait, if another process is doing so.
		if !hasCode(err, codes.SQLITE_BUSY) || attempt == 10 {
			return nil, fmt.Errorf("open %s: %w", path, err)
		}
		time.Sleep(time.Duration(attempt) * 20 * time.Millisecond)
	}
}

func sqliteEngine() engine {
	return engine{
		now:       "strftime('%Y-%m-%d %H:%M:%f', 'now')",
		nowMS:     "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
		readOnly:  "FALSE",
		raise:     "max_id = (MAX(max_id, ?) / ? + ?) * ?",
		strides:   "MAX(max_id, ?) / ?",
		returning: " RETURNING max_id",
		codeText:  "biz_code",

		orUpdatePeriod: "ON CONFLICT (biz_code, period) DO UPDATE SET",
		schema: map[string]string{
			"{code}":    "TEXT",
			"{name}":    "TEXT",
			"{time}":    "DATETIME",
			"{options}": "",
			"{ignore}":  "OR IGNORE",
		},
		isDuplicate: func(err error) bool { return hasCode(err, codes.SQLITE_CONSTRAINT) },
		isNoTable: func(err error) bool {
			return hasCode(err, codes.SQLITE_ERROR) && strings.Contains(err.Error(), "no such table")
		},
		isRefusal: func(err error) bool {
			return hasCode(err, codes.SQLITE_READONLY, codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB)
		},
	}
}

func hasCode(err error, primary ...int) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && slices.Contains(primary, e.Code()&0xff)
}
