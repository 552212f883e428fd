// Package postgres is sqlstore on PostgreSQL. It keeps nothing in a session, neither a setting nor a
// prepared statement, so it works behind PgBouncer in transaction mode.
package postgres

import (
	"cmp"
	"crypto/tls"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	gormpostgres "gorm.io/driver/postgres"

	"github.com/idmint/idmint/dao/sqlstore"
)

const dsnExample = "postgres://user:password@host:5432/database" //nolint:gosec // an example

var dsnForms = regexp.MustCompile(`^(?i:(jdbc:)?postgres(ql)?:)|^(\w+ *= *\S+ +)*(host|dbname|service) *=`)

// IsDSN reports whether a DSN is written as PostgreSQL's are.
func IsDSN(dsn string) bool { return dsnForms.MatchString(dsn) }

// Open prepares a pool without connecting. tlsConfig, unless nil, overrides the DSN's.
func Open(dsn string, tlsConfig *tls.Config) (*sqlstore.Store, error) {
	cfg, _, err := parseDSN(dsn)
	if err != nil {
		return nil, err
	}
	if tlsConfig != nil {
		requireTLS(&cfg.Config, tlsConfig)
	}
	engine := Engine()
	engine.Login = sqlstore.NewLogin(newConnector(dsn, cfg))
	pool := sql.OpenDB(engine.Login)
	pool.SetConnMaxLifetime(5 * time.Minute)
	return sqlstore.New(gormpostgres.New(gormpostgres.Config{Conn: pool}), pool, engine)
}

// requireTLS leaves no way to connect without it. pgx lists a host again for each way.
func requireTLS(cfg *pgconn.Config, tlsConfig *tls.Config) {
	forHost := func(host string) *tls.Config {
		named := tlsConfig.Clone()
		named.ServerName = host
		return named
	}
	cfg.TLSConfig = forHost(cfg.Host)
	for _, fallback := range cfg.Fallbacks {
		fallback.TLSConfig = forHost(fallback.Host)
	}
}

// Describe says where a DSN leads, and leaves out the account.
func Describe(dsn string) string {
	cfg, _, err := parseDSN(dsn)
	if err != nil {
		return "PostgreSQL"
	}
	return fmt.Sprintf("PostgreSQL at %s:%d/%s", cfg.Host, cfg.Port, cfg.Database)
}

// Notes says what a DSN has that is ignored.
func Notes(dsn string) []string {
	if _, ignored, _ := parseDSN(dsn); len(ignored) > 0 {
		return []string{"these options of the DSN mean nothing here, and are ignored: " + strings.Join(ignored, ", ")}
	}
	return nil
}

// parseDSN takes a URL, JDBC's form of one, or keywords. Its errors never quote the password.
func parseDSN(dsn string) (cfg *pgx.ConnConfig, ignored []string, err error) {
	if rest, isJDBC := strings.CutPrefix(dsn, "jdbc:"); isJDBC {
		dsn, ignored, err = fromJDBC(rest)
		if err != nil {
			return nil, nil, err
		}
	}
	cfg, err = pgx.ParseConfig(dsn)
	if err != nil {
		cause := ""
		if option := regexp.MustCompile(`(sslmode|target_session_attrs|connect_timeout|port) is invalid|invalid (port|connect_timeout)|unable to read [\w ]+`).FindString(err.Error()); option != "" {
			cause = " (" + option + ")"
		}
		return nil, nil, errors.New("malformed DSN" + cause + "; write it as " + dsnExample + ", with any / ? # or % in the password escaped")
	}
	schema := cfg.RuntimeParams["currentSchema"] // of a JDBC URL that has lost its jdbc:
	if schema != "" {
		cfg.RuntimeParams["search_path"] = schema
		delete(cfg.RuntimeParams, "currentSchema")
	}
	cfg.DefaultQueryExecMode = pgx.QueryExecModeExec
	cfg.ConnectTimeout = cmp.Or(cfg.ConnectTimeout, 3*time.Second)
	cfg.RuntimeParams["client_encoding"] = "UTF8"
	cfg.RuntimeParams["application_name"] = cmp.Or(cfg.RuntimeParams["application_name"], "idmint")
	severalHosts := slices.ContainsFunc(cfg.Fallbacks, func(f *pgconn.FallbackConfig) bool { return f.Host != cfg.Host || f.Port != cfg.Port })
	if severalHosts && cfg.ValidateConnect == nil {
		cfg.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	return cfg, ignored, nil
}

// fromJDBC keeps the options that libpq knows too, and never weakens TLS.
func fromJDBC(dsn string) (plain string, ignored []string, err error) {
	address, query, _ := strings.Cut(dsn, "?")
	given, err := url.ParseQuery(strings.ReplaceAll(query, "&amp;", "&"))
	if err != nil {
		return "", nil, errors.New("malformed options in the DSN; write it as " + dsnExample)
	}
	kept := url.Values{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch value := given.Get(name); {
		case slices.Contains([]string{"user", "password", "options", "sslmode", "sslcert", "sslkey", "sslrootcert", "sslpassword"}, name):
			kept.Set(name, value)
		case name == "currentSchema":
			kept.Set("search_path", value)
		case namesPath(name): // unsentPath reads it
		case name == "ssl":
			if value != "false" && !given.Has("sslmode") {
				kept.Set("sslmode", "verify-full")
			}
		case strings.HasPrefix(strings.ToLower(name), "ssl"):
			return "", nil, fmt.Errorf("the DSN's option %.40q cannot be used here, and ignoring it could weaken TLS; give PEM files in postgres.tls", name)
		case value != "":
			ignored = append(ignored, name)
		}
	}
	return address + "?" + strings.ReplaceAll(kept.Encode(), "+", "%20"), ignored, nil
}
