// Package mysql is sqlstore on MySQL and MariaDB. It also serves Leaf's and Tinyid's tables in place.
package mysql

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

	"github.com/idmint/idmint/dao/sqlstore"
)

const (
	// The server closes a connection that is silent for this long. That frees the row locks of a
	// node that was paused or cut off in the middle of an admin change.
	waitTimeout = 20 * time.Second
	// The server gives up on a lock after so many seconds, the least that MySQL takes. It would otherwise wait
	// on after the node has, and keep the connection (rule B4).
	lockWait   = "1"
	dsnExample = "user:password@tcp(host:3306)/database"
)

// Open prepares a pool without connecting. tlsConfig, unless nil, overrides the DSN's.
func Open(dsn string, tlsConfig *tls.Config) (*sqlstore.Store, error) {
	cfg, err := parseDSN(dsn, tlsConfig != nil)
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
	engine := Engine()
	engine.Login = sqlstore.NewLogin(connector)
	suited := &sessions{Connector: engine.Login}
	engine.FenceLock, engine.BizLock = suited.shareLock, suited.shareLock
	engine.Life = suited.life
	pool := sql.OpenDB(suited)
	pool.SetConnMaxIdleTime(waitTimeout / 2)
	pool.SetConnMaxLifetime(5 * time.Minute)
	return sqlstore.New(gormmysql.New(gormmysql.Config{Conn: pool, SkipInitializeWithVersion: true}), pool, engine)
}

// Describe says where a DSN leads, and leaves out the account.
func Describe(dsn string) string {
	cfg, err := parseDSN(dsn, true)
	if err != nil {
		return "MySQL"
	}
	return "MySQL at " + cfg.Addr + "/" + cfg.DBName
}

// readDSN takes the driver's own form, or a URL. Its errors never quote the password.
func readDSN(dsn string, ownTLS bool) (*mysql.Config, error) {
	if urlScheme.MatchString(dsn) {
		cfg, _, err := parseURL(dsn, ownTLS)
		return cfg, err
	}
	if strings.HasPrefix(dsn, "postgres://") || strings.HasPrefix(dsn, "postgresql://") {
		return nil, errors.New("the DSN is PostgreSQL's; put it in postgres.dsn")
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
	return cfg, nil
}

// parseDSN adds the parameters that the rules rely on.
func parseDSN(dsn string, ownTLS bool) (*mysql.Config, error) {
	cfg, err := readDSN(dsn, ownTLS)
	if err != nil {
		return nil, err
	}
	params := map[string]string{"wait_timeout": fmt.Sprint(waitTimeout.Seconds()), "innodb_lock_wait_timeout": lockWait, "lock_wait_timeout": lockWait}
	maps.Copy(params, cfg.Params)
	// Without autocommit, an acknowledged reservation could still be rolled back (rule S2).
	maps.DeleteFunc(params, func(name, _ string) bool { return strings.HasSuffix(strings.ToLower(name), "autocommit") })
	params["autocommit"] = "1"
	// Without a strict mode, a value that is too large for its column is clamped, and the write is acknowledged.
	mode := "@@sql_mode"
	for name, value := range params {
		if strings.HasSuffix(strings.ToLower(name), "sql_mode") {
			mode = "'" + strings.Trim(value, `'"`) + "'"
			if strings.ContainsAny(value, "(@") {
				mode = value
			}
			delete(params, name)
		}
	}
	params["sql_mode"] = "CONCAT(" + mode + ", ',STRICT_ALL_TABLES')"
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
