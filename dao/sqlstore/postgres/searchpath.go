package postgres

import (
	"cmp"
	"context"
	"database/sql/driver"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/idmint/idmint/dao"
)

// A DSN's search path travels as a startup parameter, which a pooler may refuse, or silently drop. A node that then
// worked in another schema would begin a second deployment there, so each new connection is checked.

var (
	// In options, a backslash escapes the next character.
	pathOption = regexp.MustCompile(`(?i)(?:^|\s)(?:-c\s*|--)search[_-]path=((?:\\.|[^\s\\])*)`)
	escaped    = regexp.MustCompile(`\\(.)`)
	schemaName = regexp.MustCompile(`"(?:[^"]|"")*"|[^,\s]+`)
)

// pathConnector gives only connections that are in the schema that the DSN names.
type pathConnector struct {
	driver.Connector
	withoutPath driver.Connector
	path        string
}

func newConnector(dsn string, cfg *pgx.ConnConfig) driver.Connector {
	bare := cfg.Copy()
	path := cmp.Or(takePath(bare.RuntimeParams), unsentPath(dsn))
	if path == "" {
		return connectorFor(cfg)
	}
	return pathConnector{connectorFor(cfg), connectorFor(bare), path}
}

// takePath removes the search path from startup parameters, and returns the one that the server would use.
func takePath(parameters map[string]string) (path string) {
	for _, match := range pathOption.FindAllStringSubmatch(parameters["options"], -1) {
		path = escaped.ReplaceAllString(match[1], "$1")
	}
	parameters["options"] = pathOption.ReplaceAllString(parameters["options"], "")
	if strings.TrimSpace(parameters["options"]) == "" {
		delete(parameters, "options")
	}
	for name, value := range parameters {
		if strings.EqualFold(name, "search_path") {
			path = value
			delete(parameters, name)
		}
	}
	return path
}

// unsentPath is a search path that a JDBC URL gives under a name that JDBC ignores. It is checked, and never sent:
// the deployment's tables may be in the account's default schema.
func unsentPath(dsn string) string {
	_, query, _ := strings.Cut(dsn, "?")
	given, _ := url.ParseQuery(strings.ReplaceAll(query, "&amp;", "&"))
	for name := range given {
		if strings.HasPrefix(dsn, "jdbc:") && namesPath(name) {
			return given.Get(name)
		}
	}
	return ""
}

func namesPath(option string) bool {
	return strings.EqualFold(option, "search_path") || strings.EqualFold(option, "currentSchema")
}

// isUnsupportedParameter knows PgBouncer's refusal by its words, since it has one SQLSTATE for all its errors.
func isUnsupportedParameter(err error) bool {
	return err != nil && strings.Contains(err.Error(), "unsupported startup parameter")
}

// Connect implements driver.Connector.
func (c pathConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if isUnsupportedParameter(err) {
		conn, err = c.withoutPath.Connect(ctx)
	}
	if err != nil {
		return nil, err
	}
	err = pgx.BeginFunc(ctx, conn.(*stdlib.Conn).Conn(), func(tx pgx.Tx) error { return checkPath(ctx, tx, c.path) })
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// session is where a search path leads. Its names are quoted for SQL, and a schema is empty if there is none.
type session struct {
	Role, Database string
	Current        string // the schema that new tables go to
	Tables         string // the schema in which idmint's tables are found
}

func readSession(ctx context.Context, tx pgx.Tx) (s session, err error) {
	const query = `SELECT quote_ident(session_user), quote_ident(current_database()), COALESCE(quote_ident(current_schema()), ''),
		COALESCE((SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = to_regclass('idmint_store')), '')`
	err = tx.QueryRow(ctx, query).Scan(&s.Role, &s.Database, &s.Current, &s.Tables)
	return s, err
}

// checkPath fails with dao.ErrRefused if setting a search path, for one transaction, changes where the session works.
func checkPath(ctx context.Context, tx pgx.Tx, path string) error {
	actual, err := readSession(ctx, tx)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, "SELECT set_config('search_path', $1, true)", path)
	if err != nil {
		return err
	}
	wanted, err := readSession(ctx, tx)
	if err != nil || actual == wanted {
		return err
	}
	other := cmp.Or(actual.Tables, actual.Current, "no schema")
	alter := fmt.Sprintf("run `ALTER ROLE %s IN DATABASE %s SET search_path = %s`, and restart any pooler, whose open sessions keep the old path",
		actual.Role, actual.Database, quotePath(path))
	remedy := fmt.Sprintf("%s. If this deployment's tables are already in %s, remove the option from the DSN instead", alter, other)
	if actual.Tables != "" {
		remedy = fmt.Sprintf("idmint's tables are already in %s: if they are this deployment's, remove the option from the DSN, "+
			"or its IDs would start again. If they are another's, which must not share this account, %s", other, alter)
	}
	return fmt.Errorf("%w: the DSN names the schema %s, but the session is in %s, since the option does not reach the server, as behind PgBouncer; %s",
		dao.ErrRefused, path, other, remedy)
}

// quotePath writes a search path as SET takes it. Outside SQL, names such as $user and my-ids need no quotes.
func quotePath(path string) string {
	names := schemaName.FindAllString(path, -1)
	for i, name := range names {
		if !strings.HasPrefix(name, `"`) {
			names[i] = pgx.Identifier{strings.ToLower(name)}.Sanitize()
		}
	}
	return strings.Join(names, ", ")
}
