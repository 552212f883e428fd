package sqlstore

import (
	"context"
	"strings"
)

// Server is what a MySQL server says of itself.
type Server struct {
	Version    string
	ReadOnly   bool
	FlushLog   int // innodb_flush_log_at_trx_commit
	LogBin     bool
	SyncBinlog int
	NowMS      int64
}

// Inspect asks a MySQL server.
func (s *Store) Inspect(ctx context.Context) (server Server, err error) {
	err = s.pool.QueryRowContext(ctx, "SELECT VERSION(), "+s.engine.readOnly+", @@innodb_flush_log_at_trx_commit, @@log_bin, @@sync_binlog, "+s.engine.nowMS).
		Scan(&server.Version, &server.ReadOnly, &server.FlushLog, &server.LogBin, &server.SyncBinlog, &server.NowMS)
	return server, s.fail("read the server's settings", err)
}

// MissingRights tries each right that a node needs, with a statement that touches no row. It names
// those that it lacks as GRANT would.
func (s *Store) MissingRights(ctx context.Context) ([]string, error) {
	return s.missing(ctx, rights())
}

// MissingRights is that of the Store, for the other service's table.
func (f *Foreign) MissingRights(ctx context.Context) ([]string, error) {
	return f.store.missing(ctx, []right{{f.name, "max_id", "SELECT, UPDATE"}})
}

func (s *Store) missing(ctx context.Context, needed []right) (missing []string, err error) {
	probes := map[string]string{
		"SELECT": "SELECT {c} FROM {t} WHERE FALSE",
		"INSERT": "INSERT INTO {t} ({c}) SELECT 0 FROM DUAL WHERE FALSE",
		"UPDATE": "UPDATE {t} SET {c} = 0 WHERE FALSE",
		"DELETE": "DELETE FROM {t} WHERE FALSE",
	}
	for _, r := range needed {
		for verb := range strings.SplitSeq(r.verbs, ", ") {
			_, err := s.pool.ExecContext(ctx, strings.NewReplacer("{t}", r.table, "{c}", r.column).Replace(probes[verb]))
			if hasNumber(err, errTableDenied) {
				missing = append(missing, verb+" ON "+r.table)
			} else if err != nil && !hasNumber(err, errNoDefault) { // which is checked after the right
				return nil, s.fail("try "+verb+" on "+r.table, err)
			}
		}
	}
	return missing, nil
}
