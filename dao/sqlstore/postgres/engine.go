package postgres

import (
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"gorm.io/gorm"

	"github.com/idmint/idmint/dao/sqlstore"
)

// The SQLSTATEs, and with two characters their classes.
const (
	dataException     = "22"
	notNullViolation  = "23502"
	uniqueViolation   = "23505"
	checkViolation    = "23514"
	badAuthorization  = "28"
	unknownDatabase   = "3D000"
	unknownSchema     = "3F000"
	serializationLost = "40001"
	deadlock          = "40P01"
	noPrivilege       = "42501"
	duplicateColumn   = "42701"
	duplicateObject   = "42710"
	undefinedTable    = "42P01"
	duplicateTable    = "42P07"
	lockNotAvailable  = "55P03"
)

const (
	// now() is the start of the transaction.
	nowMS    = "FLOOR(EXTRACT(EPOCH FROM clock_timestamp()) * 1000)::bigint"
	readOnly = "current_setting('transaction_read_only') = 'on'"

	// An acknowledged write must last (rule S2). With off, a crash loses it. With local, so does a failover to a synchronous standby.
	lastingCommit = "CASE WHEN current_setting('synchronous_commit') IN ('off', 'local') THEN 'on' ELSE current_setting('synchronous_commit') END"
	// These hold until the transaction ends.
	// The server gives up on a lock before the node does (rule B4), and on a node that is paused while it holds one.
	careful = "set_config('synchronous_commit', " + lastingCommit + ", true) || " +
		"set_config('lock_timeout', '1s', true) || set_config('idle_in_transaction_session_timeout', '20s', true) <> ''"
	// A shared lock on a row passes those who wait to write it, so a busy deployment could never change its
	// fence. An advisory lock has a fair queue. Its key spells idmint.
	fenceKey = "(115879935962740)"
)

// Engine describes PostgreSQL.
func Engine() sqlstore.Engine {
	is := func(states ...string) func(error) bool {
		return func(err error) bool { return hasState(err, states...) }
	}
	return sqlstore.Engine{
		Name:        "postgres",
		Connections: 16,
		Isolation:   sql.LevelReadCommitted,

		Now:   "(clock_timestamp() AT TIME ZONE 'UTC')",
		NowMS: nowMS,
		FenceLock: func() string {
			return " AND CASE WHEN " + careful + " THEN pg_advisory_xact_lock_shared" + fenceKey + "::text = '' END FOR SHARE"
		},
		BizLock:   func() string { return " FOR NO KEY UPDATE" }, // for the same reason; the writes of a period queue in any case
		Careful:   "SELECT " + careful,
		BarFence:  "SELECT pg_advisory_xact_lock" + fenceKey,
		ReadOnly:  readOnly,
		Server:    "pg_is_in_recovery()::text",
		Raise:     "max_id = (GREATEST(max_id, ?) / ? + ?) * ?",
		Strides:   "GREATEST(max_id, ?) / ?",
		Returning: " RETURNING max_id",
		CodeText:  "biz_code",
		Like:      "ILIKE",
		Life:      life,

		RaisePeriod: "ON CONFLICT (biz_code, period) DO UPDATE SET max_id = GREATEST(idmint_period.max_id, excluded.max_id)",
		Schema: map[string]string{
			"{code}":       `TEXT COLLATE "C"`, // in the order of bytes
			"{name}":       "TEXT",
			"{time}":       "TIMESTAMP(3)",
			"{do_nothing}": " ON CONFLICT DO NOTHING",
		},
		IfMissing: func(_, _, statement string) string {
			return strings.NewReplacer("ADD COLUMN", "ADD COLUMN IF NOT EXISTS", "CREATE INDEX", "CREATE INDEX IF NOT EXISTS").Replace(statement)
		},
		IsDuplicate: is(uniqueViolation),
		IsAdded:     is(duplicateColumn, duplicateTable, duplicateObject, uniqueViolation), // the last, in the catalog, if two make a table at once
		IsLocked:    is(lockNotAvailable),
		IsLostRace:  is(serializationLost, deadlock),
		IsUnfit:     is(dataException, notNullViolation, checkViolation),
		IsNoTable:   is(undefinedTable),
		IsRefusal: func(err error) bool {
			_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
			return untrusted || isUnsupportedParameter(err) || hasState(err, badAuthorization, unknownDatabase, unknownSchema, noPrivilege)
		},
		Product: "PostgreSQL",
		Account: "idmint",
		Inspect: inspect,
		Allowed: allowed,
		Risks:   risks,
	}
}

func hasState(err error, states ...string) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.ContainsFunc(states, func(state string) bool { return strings.HasPrefix(e.Code, state) })
}

func inspect(ctx context.Context, pool *sql.DB) (server sqlstore.Server, err error) {
	var fsync, asynchronous bool
	err = pool.QueryRowContext(ctx, "SELECT 'PostgreSQL ' || current_setting('server_version'), "+readOnly+", current_setting('fsync') = 'on', "+
		"current_setting('synchronous_standby_names') = '' AND EXISTS (SELECT 1 FROM pg_stat_replication), "+nowMS).
		Scan(&server.Version, &server.ReadOnly, &fsync, &asynchronous, &server.NowMS)
	switch {
	case !fsync:
		server.Loss, server.Fix = "fsync is off", "set fsync=on"
	case asynchronous:
		server.Loss, server.Fix, server.ReplicaOnly = "no standby is synchronous", "set synchronous_standby_names", true
	}
	return server, err
}

func allowed(ctx context.Context, pool *sql.DB, verb, table, _ string) (allowed bool, err error) {
	err = pool.QueryRowContext(ctx, "SELECT has_table_privilege($1::text, $2::text)", table, verb).Scan(&allowed)
	return allowed, err
}

func risks(db *gorm.DB, tables []string) (found []sqlstore.Risk, err error) {
	var unlogged []string
	err = db.Raw("SELECT relname FROM pg_class WHERE relpersistence <> 'p' AND pg_table_is_visible(oid) AND relname IN ? ORDER BY 1", tables).Scan(&unlogged).Error
	for _, table := range unlogged {
		found = append(found, sqlstore.Risk{Table: table, Loss: "is unlogged, so a crash empties it", Fix: "ALTER TABLE " + table + " SET LOGGED", Total: true})
	}
	return found, err
}
