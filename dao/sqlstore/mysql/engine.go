package mysql

import (
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
	"gorm.io/gorm"

	"github.com/idmint/idmint/dao/sqlstore"
)

// Server error numbers, which MySQL and MariaDB share.
const (
	errRecordChanged   = 1020
	errDatabaseDenied  = 1044
	errAccessDenied    = 1045
	errNotNull         = 1048
	errUnknownDatabase = 1049
	errUnknownColumn   = 1054
	errDuplicateColumn = 1060
	errDuplicateIndex  = 1061
	errDuplicateEntry  = 1062
	errHostDenied      = 1130
	errTableDenied     = 1142
	errNoSuchTable     = 1146
	errUnknownVariable = 1193
	errLockWait        = 1205
	errDeadlock        = 1213 // on Galera, any lost race
	errOutOfRange      = 1264
	errTruncated       = 1265
	errWrongValue      = 1292
	errNoDefault       = 1364
	errUnfitText       = 1366
	errTooLong         = 1406
	errSignal          = 1644 // from a trigger
	errNoPassword      = 1698
	errNeedsTLS        = 3159
	errCheck           = 3819
	errMariaDBCheck    = 4025
	errTiDBLocked      = 8002
	errTiDBConflict    = 9007
)

const (
	nowMS = "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)"
	// An Aurora reader has only the second.
	readOnly  = "(CONCAT(@@read_only) NOT IN ('0', 'OFF') OR CONCAT(@@innodb_read_only) NOT IN ('0', 'OFF'))"
	shareLock = " LOCK IN SHARE MODE"
)

// Engine describes MySQL and MariaDB.
func Engine() sqlstore.Engine {
	return sqlstore.Engine{
		Name:        "mysql",
		Connections: 16,

		Now:       "UTC_TIMESTAMP(3)",
		NowMS:     nowMS,
		FenceLock: func() string { return shareLock },
		BizLock:   func() string { return shareLock },
		Server:    "CONCAT_WS(' ', @@server_id, @@hostname, @@port, DATABASE())",
		ByKey:     " FORCE INDEX (PRIMARY)",
		ReadOnly:  readOnly,
		Raise:     "max_id = LAST_INSERT_ID((GREATEST(max_id, ?) DIV ? + ?) * ?)",
		Strides:   "GREATEST(max_id, ?) DIV ?",
		CodeText:  utf8("biz_code"),
		Like:      "LIKE",

		RaisePeriod: "ON DUPLICATE KEY UPDATE max_id = GREATEST(max_id, VALUES(max_id))",
		Schema: map[string]string{
			// Text collations ignore case or trailing spaces, and would make two codes one row.
			"{code}":    "VARBINARY(512)",
			"{name}":    "VARBINARY(64)",
			"{time}":    "DATETIME(3)",
			"{options}": " ENGINE=InnoDB DEFAULT CHARSET=utf8mb4",
			"{ignore}":  "IGNORE",
		},
		IfMissing:   ifMissing,
		IsDuplicate: func(err error) bool { return hasNumber(err, errDuplicateEntry) },
		IsAdded:     func(err error) bool { return hasNumber(err, errDuplicateColumn, errDuplicateIndex) },
		IsLocked:    func(err error) bool { return hasNumber(err, errLockWait) },
		IsLostRace: func(err error) bool {
			return hasNumber(err, errRecordChanged, errDeadlock, errTiDBLocked, errTiDBConflict)
		},
		IsUnfit: func(err error) bool {
			return hasNumber(err, errNotNull, errOutOfRange, errTruncated, errWrongValue, errNoDefault, errUnfitText, errTooLong, errSignal, errCheck, errMariaDBCheck)
		},
		IsNoTable: func(err error) bool { return hasNumber(err, errNoSuchTable) },
		IsRefusal: func(err error) bool {
			_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
			return untrusted || errors.Is(err, mysql.ErrNoTLS) || hasNumber(err, errDatabaseDenied, errAccessDenied,
				errUnknownDatabase, errHostDenied, errTableDenied, errUnknownVariable, errNoPassword, errNeedsTLS)
		},
		Product: "MySQL or MariaDB, with InnoDB",
		Account: "'idmint'@'%'",
		Risks:   risks,
		Inspect: inspect,
		Allowed: allowed,
	}
}

func hasNumber(err error, numbers ...uint16) bool {
	e, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, e.Number)
}

func ifMissing(table, name, statement string) string {
	here := "table_schema = DATABASE() AND table_name = '" + table + "'"
	return fmt.Sprintf(`SET @ddl = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE %[1]s AND column_name = '%[2]s') OR
  EXISTS (SELECT 1 FROM information_schema.statistics WHERE %[1]s AND index_name = '%[2]s'),
  'DO 0', '%[3]s');
PREPARE ddl FROM @ddl;
EXECUTE ddl`, here, name, strings.ReplaceAll(statement, "'", "''"))
}

func inspect(ctx context.Context, pool *sql.DB) (server sqlstore.Server, err error) {
	var flushLog, syncBinlog int
	var logBin bool
	err = pool.QueryRowContext(ctx, "SELECT VERSION(), "+readOnly+", @@innodb_flush_log_at_trx_commit, @@log_bin, @@sync_binlog, "+nowMS).
		Scan(&server.Version, &server.ReadOnly, &flushLog, &logBin, &syncBinlog, &server.NowMS)
	switch {
	case flushLog != 1 && flushLog != 3: // MariaDB's 3 flushes more
		server.Loss = fmt.Sprint("innodb_flush_log_at_trx_commit is ", flushLog)
		server.Fix = "set innodb_flush_log_at_trx_commit=1"
	case logBin && syncBinlog != 1:
		server.Loss = fmt.Sprint("sync_binlog is ", syncBinlog)
		server.Fix = "set sync_binlog=1"
		server.ReplicaOnly = true
	}
	return server, err
}

func risks(db *gorm.DB, tables []string) (found []sqlstore.Risk, err error) {
	var stored []struct{ Name, Engine string }
	query := db.Table("information_schema.tables").Select("table_name AS name, UPPER(engine) AS engine").Where("table_schema = DATABASE() AND table_name IN ?", tables)
	for _, table := range tables {
		if database, name, elsewhere := strings.Cut(table, "."); elsewhere {
			query = query.Or("table_schema = ? AND table_name = ?", database, name)
		}
	}
	err = query.Scan(&stored).Error
	for _, table := range stored {
		risk := sqlstore.Risk{Table: table.Name, Fix: "ALTER TABLE " + table.Name + " ENGINE=InnoDB"}
		switch table.Engine {
		case "MEMORY", "BLACKHOLE":
			risk.Loss, risk.Total = "is a "+table.Engine+" table, so a restart empties it", true
		case "MYISAM", "ARIA", "MRG_MYISAM", "CSV":
			risk.Loss = "is a " + table.Engine + " table, so a crash of its machine can lose reservations"
		default:
			continue
		}
		found = append(found, risk)
	}
	return found, err
}

func allowed(ctx context.Context, pool *sql.DB, verb, table, column string) (bool, error) {
	probes := map[string]string{
		"SELECT": "SELECT {c} FROM {t} WHERE FALSE",
		"INSERT": "INSERT INTO {t} ({c}) SELECT 0 FROM DUAL WHERE FALSE",
		"UPDATE": "UPDATE {t} SET {c} = 0 WHERE FALSE",
		"DELETE": "DELETE FROM {t} WHERE FALSE",
	}
	_, err := pool.ExecContext(ctx, strings.NewReplacer("{t}", table, "{c}", column).Replace(probes[verb]))
	if hasNumber(err, errTableDenied, errNoDefault) {
		return hasNumber(err, errNoDefault), nil // which is checked after the right
	}
	return true, err
}
