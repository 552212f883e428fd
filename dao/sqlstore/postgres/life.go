package postgres

import (
	"context"
	"strings"

	"github.com/idmint/idmint/dao/sqlstore"
)

// The timeline is the start of the name of the log's file. A standby has no such name. Nor has Aurora, whose
// instances share their storage.
const timeline = "CASE WHEN NOT pg_is_in_recovery() AND to_regproc('aurora_version') IS NULL THEN left(pg_walfile_name(pg_current_wal_lsn()), 8) END"

// CREATE DATABASE with a TEMPLATE copies every oid but the database's own.
const database = "(SELECT oid FROM pg_database WHERE datname = current_database())"

func life(context.Context) (sqlstore.LifeMarks, error) {
	return sqlstore.LifeMarks{
		Server:  "concat((SELECT system_identifier FROM pg_control_system()), '/', " + timeline + ")",
		Schema:  "concat(" + database + ", '/', " + oids("idmint_store") + ")",
		Tables:  oids("idmint_settings", "idmint_sequence", "idmint_period", "idmint_worker"),
		Run:     "EXTRACT(EPOCH FROM pg_postmaster_start_time())::text",
		Durable: "current_setting('fsync') = 'on'",
	}, nil
}

// oids names the primary keys of some tables. A dump makes those last, so the mark changes again once all rows are
// loaded. VACUUM FULL and REINDEX keep them.
func oids(tables ...string) string {
	list := "to_regclass('" + strings.Join(tables, "'), to_regclass('") + "')"
	return "(SELECT string_agg(oid::text, ',' ORDER BY oid) FROM pg_constraint WHERE contype = 'p' AND conrelid IN (" + list + "))"
}
