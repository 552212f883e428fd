package sqlstore

import (
	"cmp"
	"crypto/tls"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	gormmysql "gorm.io/driver/mysql"
)

const (
	mysqlConnections = 16
	// The server closes a connection that is silent for this long. That frees the row locks of a
	// node that was paused or cut off in the middle of an admin change.
	mysqlWaitTimeout = 20 * time.Second
	dsnExample       = "user:password@tcp(host:3306)/database"
)

// OpenMySQL prepares a pool without connecting. tlsConfig, unless nil, overrides the DSN's.
func OpenMySQL(dsn string, tlsConfig *tls.Config) (*Store, error) {
	cfg, err := parseDSN(dsn)
	if err != nil {
		return nil, err
	}
	if tlsConfig != nil {
		cfg.TLS, cfg.AllowFallbackToPlaintext = tlsConfig.Clone(), false
	}
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return nil, fmt.Errorf("unusable DSN: %w", err)
	}
	pool := sql.OpenDB(connector)
	pool.SetMaxOpenConns(mysqlConnections)
	pool.SetMaxIdleConns(mysqlConnections)
	pool.SetConnMaxIdleTime(mysqlWaitTimeout / 2)
	pool.SetConnMaxLifetime(5 * time.Minute)
	return open(gormmysql.New(gormmysql.Config{Conn: pool, SkipInitializeWithVersion: true}), pool, mysqlEngine())
}

// parseDSN adds the parameters that the rules rely on. Its errors never quote the password.
func parseDSN(dsn string) (*mysql.Config, error) {
	if strings.HasPrefix(dsn, "mysql://") || strings.HasPrefix(dsn, "jdbc:") {
		return nil, errors.New("the DSN is a URL; write it as " + dsnExample)
	}
	cfg, err := mysql.ParseDSN(dsn)
	if err != nil {
		// In a malformed DSN, any text that the driver quotes may be a part of the password.
		cause, _, _ := strings.Cut(strings.NewReplacer(`"`, "'", ": ", " - ").Replace(err.Error()), "'")
		return nil, fmt.Errorf("malformed DSN (%s); write it as %s", strings.TrimSpace(cause), dsnExample)
	}
	if !slices.Contains([]string{"tcp", "tcp4", "tcp6", "unix"}, cfg.Net) {
		return nil, errors.New("the DSN's network is neither tcp nor unix; write it as " + dsnExample)
	}
	if cfg.DBName == "" {
		return nil, errors.New("the DSN names no database; write it as " + dsnExample)
	}
	params := map[string]string{"wait_timeout": fmt.Sprint(mysqlWaitTimeout.Seconds())}
	maps.Copy(params, cfg.Params)
	// Without autocommit, an acknowledged reservation could still be rolled back (rule S2).
	maps.DeleteFunc(params, func(name, _ string) bool { return strings.HasSuffix(strings.ToLower(name), "autocommit") })
	params["autocommit"] = "1"
	cfg.Params = params
	cfg.RejectReadOnly = true // after a failover, drop connections to the old primary
	cfg.InterpolateParams = true
	cfg.ParseTime, cfg.Loc = true, time.UTC
	cfg.ColumnsWithAlias = false
	cfg.Timeout = cmp.Or(cfg.Timeout, 3*time.Second)
	cfg.ReadTimeout = cmp.Or(cfg.ReadTimeout, time.Minute)
	cfg.WriteTimeout = cmp.Or(cfg.WriteTimeout, time.Minute)
	cfg.Logger = &mysql.NopLogger{}
	return cfg, cfg.Apply(mysql.Charset("utf8mb4", "utf8mb4_general_ci"))
}

// Server error numbers, which MySQL and MariaDB share.
const (
	errDatabaseDenied  = 1044
	errAccessDenied    = 1045
	errUnknownDatabase = 1049
	errUnknownColumn   = 1054
	errDuplicateEntry  = 1062
	errHostDenied      = 1130
	errTableDenied     = 1142
	errNoSuchTable     = 1146
	errUnknownVariable = 1193
	errNoDefault       = 1364
	errUnfitText       = 1366
	errTooLong         = 1406
	errNoPassword      = 1698
	errNeedsTLS        = 3159
)

func mysqlEngine() engine {
	return engine{
		now:       "UTC_TIMESTAMP(3)",
		nowMS:     "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)",
		shareLock: " LOCK IN SHARE MODE",
		readOnly:  "CONCAT(@@read_only) NOT IN ('0', 'OFF')",
		raise:     "max_id = LAST_INSERT_ID((GREATEST(max_id, ?) DIV ? + ?) * ?)",
		strides:   "GREATEST(max_id, ?) DIV ?",
		codeText:  "CONVERT(biz_code USING utf8mb4)",

		orUpdatePeriod: "ON DUPLICATE KEY UPDATE",
		schema: map[string]string{
			// Text collations ignore case or trailing spaces, and would make two codes one row.
			"{code}":    "VARBINARY(512)",
			"{name}":    "VARBINARY(64)",
			"{time}":    "DATETIME(3)",
			"{options}": " ENGINE=InnoDB DEFAULT CHARSET=utf8mb4",
			"{ignore}":  "IGNORE",
		},
		isDuplicate: func(err error) bool { return hasNumber(err, errDuplicateEntry) },
		isNoTable:   func(err error) bool { return hasNumber(err, errNoSuchTable) },
		isRefusal: func(err error) bool {
			_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
			return untrusted || errors.Is(err, mysql.ErrNoTLS) || hasNumber(err, errDatabaseDenied, errAccessDenied,
				errUnknownDatabase, errHostDenied, errTableDenied, errUnknownVariable, errNoPassword, errNeedsTLS)
		},
	}
}

func hasNumber(err error, numbers ...uint16) bool {
	e, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, e.Number)
}
