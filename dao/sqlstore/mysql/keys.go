package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/sqlstore"
)

// appTable is a table of an application, as information_schema describes it.
type appTable struct {
	name, kind string
	next       uint64 // the next auto-increment value, or 0
	key        []keyColumn
}

type keyColumn struct{ name, dataType, fullType, extra string }

// ReadKeys says how far the keys of an application's tables have got. It only reads.
func ReadKeys(ctx context.Context, store *sqlstore.Store, query dao.KeyQuery) (shard dao.Shard, _ error) {
	conn, err := store.Conn(ctx)
	if err != nil {
		return shard, err
	}
	defer func() { _ = conn.Close() }()
	// A proxy sends a transaction to the primary. The connection ends with the store.
	for _, statement := range []string{"SET SESSION sql_mode = '', sql_quote_show_create = 1", "BEGIN"} {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return shard, store.Fail("begin to read", err)
		}
	}
	tables, err := describeTables(ctx, conn)
	if err != nil {
		return shard, store.Fail("list the tables", err)
	}
	// Only an account with a right on the whole database is told that a table does not exist.
	_, err = conn.ExecContext(ctx, "SELECT 1 FROM idmint_no_such_table")
	shard.Partial = !hasNumber(err, errNoSuchTable)
	for _, table := range tables {
		upTo := query(table.name)
		if upTo == 0 {
			continue
		}
		keyed, err := readKey(ctx, conn, table, upTo)
		if err != nil {
			return shard, store.Fail(fmt.Sprintf("read the highest key of %q", table.name), err)
		}
		shard.Tables = append(shard.Tables, keyed)
	}
	return shard, nil
}

// describeTables joins in Go, since information_schema ignores the case of names, and two tables may differ only in that.
func describeTables(ctx context.Context, conn *sql.Conn) (tables []appTable, err error) {
	// From 8.0, MySQL otherwise answers with an auto-increment value that may be a day old.
	if _, err := conn.ExecContext(ctx, "SET SESSION information_schema_stats_expiry = 0"); err != nil && !hasNumber(err, errUnknownVariable) {
		return nil, err
	}
	keys := map[string][]keyColumn{}
	const columns = "SELECT table_name, column_name, data_type, column_type, extra FROM information_schema.columns WHERE table_schema = DATABASE() AND column_key = 'PRI'"
	err = eachRow(ctx, conn, columns, func(rows *sql.Rows) error {
		var table string
		var c keyColumn
		err := rows.Scan(&table, &c.name, &c.dataType, &c.fullType, &c.extra)
		keys[table] = append(keys[table], c)
		return err
	})
	if err != nil {
		return nil, err
	}
	const all = "SELECT table_name, table_type, COALESCE(auto_increment, 0) FROM information_schema.tables WHERE table_schema = DATABASE()"
	err = eachRow(ctx, conn, all, func(rows *sql.Rows) error {
		var t appTable
		err := rows.Scan(&t.name, &t.kind, &t.next)
		t.key = keys[t.name]
		tables = append(tables, t)
		return err
	})
	return tables, err
}

func eachRow(ctx context.Context, conn *sql.Conn, query string, scan func(*sql.Rows) error) error {
	rows, err := conn.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func readKey(ctx context.Context, conn *sql.Conn, table appTable, upTo int64) (dao.Keyed, error) {
	keyed := dao.Keyed{Name: table.name}
	var column keyColumn
	if len(table.key) > 0 {
		column = table.key[0]
	}
	limit, isInteger := integerLimit(column.dataType, column.fullType)
	keyed.Skip = sqlstore.WhySkip(table.name, strings.Contains(table.kind, "VIEW"), len(table.key), column.dataType, isInteger)
	if keyed.Skip != "" {
		return keyed, nil
	}
	keyed.Limit = limit

	key, below := quoted(column.name), ""
	if upTo < math.MaxInt64 {
		below = fmt.Sprintf(" WHERE %s <= %d", key, upTo)
	}
	var highest uint64
	err := conn.QueryRowContext(ctx, "SELECT GREATEST(COALESCE(MAX("+key+"), 0), 0) FROM "+quoted(table.name)+below).Scan(&highest)
	keyed.Highest = int64(min(highest, math.MaxInt64))
	if err == nil && strings.Contains(column.extra, "auto_increment") {
		keyed.Counter, err = readCounter(ctx, conn, table)
	}
	return keyed, err
}

// readCounter takes the column's definition from the server, since MODIFY drops whatever it does not repeat.
func readCounter(ctx context.Context, conn *sql.Conn, table appTable) (*dao.OwnCounter, error) {
	var name, definition string
	if err := conn.QueryRowContext(ctx, "SHOW CREATE TABLE "+quoted(table.name)).Scan(&name, &definition); err != nil {
		return nil, err
	}
	alter, key := "ALTER TABLE "+quoted(table.name), quoted(table.key[0].name)
	_, column, found := strings.Cut(definition, "\n  "+key+" ")
	if !found {
		return nil, errors.New("SHOW CREATE TABLE does not show its key column")
	}
	column, _, _ = strings.Cut(column, ",\n")
	return &dao.OwnCounter{
		Next: int64(min(table.next, math.MaxInt64)),
		Move: func(to int64) string { return fmt.Sprintf("%s AUTO_INCREMENT = %d;", alter, to) },
		Drop: fmt.Sprintf("%s MODIFY %s %s;", alter, key, strings.Replace(column, " AUTO_INCREMENT", "", 1)),
	}, nil
}

func quoted(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
