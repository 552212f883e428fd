//go:build linux

package testbed

import (
	"context"
	"database/sql"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/go-sql-driver/mysql"
)

// OracleEnv names the directory of Oracle's mysqld and mysqldump, to test on them instead of MariaDB.
const OracleEnv = "TEST_MYSQL_BIN"

// SQL is a MariaDB, MySQL or PostgreSQL server.
type SQL struct {
	*Process
	Address string
	Root    *sql.DB
	Section string // of the configuration: mysql or postgres

	port      string
	socket    string
	dump      []string
	databases atomic.Int64
}

// StartMySQL starts a new, empty server. Its time zone is not UTC, and autocommit is off, since
// idmint must not depend on either.
func StartMySQL(t T, options ...string) *SQL {
	t.Helper()
	m := startMySQL(t, false, options...)
	Exec(t, m.Root, createUser)
	return m
}

const createUser = "CREATE USER idmint IDENTIFIED BY 'db-secret'; GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, INDEX ON *.* TO idmint"

// StartGalera starts a cluster, all of whose members take writes.
func StartGalera(t T, size int) (members []*SQL) {
	t.Helper()
	var peers []string
	for i := range size {
		group := FreeAddress(t)
		options := []string{
			"--wsrep-on=ON", "--wsrep-provider=/usr/lib/galera/libgalera_smm.so", "--binlog-format=ROW", "--innodb-autoinc-lock-mode=2",
			"--wsrep-cluster-address=gcomm://" + strings.Join(peers, ","), "--wsrep-node-address=" + group, "--wsrep-sst-method=rsync", "--wsrep-sst-receive-address=" + FreeAddress(t),
			"--wsrep-provider-options=gcache.size=16M;gmcast.listen_addr=tcp://" + group + ";ist.recv_addr=" + FreeAddress(t),
		}
		peers = append(peers, group)
		members = append(members, startMySQL(t, true, options...))
		members[i].Await(func() error {
			_, err := members[i].Root.ExecContext(context.Background(), "SELECT 1 FROM mysql.user") // which fails until it has joined
			return err
		})
	}
	Exec(t, members[0].Root, createUser)
	return members
}

// startMySQL runs a member of Galera without root, which rsync would give up when it copies the data.
func startMySQL(t T, galera bool, options ...string) *SQL {
	t.Helper()
	dir, as := unprivileged(t)
	m := &SQL{Address: FreeAddress(t), Section: "mysql", socket: filepath.Join(dir, "socket")}
	_, port, _ := net.SplitHostPort(m.Address)
	common := []string{"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--tmpdir=" + dir, "--innodb-buffer-pool-size=64M"}
	if as != nil {
		common = append(common, "--user="+map[bool]string{false: "root", true: "nobody"}[galera])
	}
	var server string
	if oracle := os.Getenv(OracleEnv); oracle != "" {
		server, m.dump = Find(t, filepath.Join(oracle, "mysqld")), []string{filepath.Join(oracle, "mysqldump"), "--no-defaults", "--set-gtid-purged=OFF"}
		Run(t, server, append(common, "--initialize-insecure")...)
		common = append(common, "--mysqlx=OFF")
	} else {
		server, m.dump = Find(t, "mariadbd"), []string{Find(t, "mariadb-dump"), "--no-defaults"}
		common = append(common, "--innodb-log-file-size=16M")
		Run(t, Find(t, "mariadb-install-db"), append(common, "--auth-root-authentication-method=normal", "--skip-test-db")...)
	}
	common = append(common, "--bind-address=127.0.0.1", "--port="+port, "--socket="+m.socket, "--skip-name-resolve",
		"--max-connections=2000", "--max-connect-errors=1000000", "--default-time-zone=+08:00", "--autocommit=0")
	m.Process = NewProcess(t, server, append(common, options...)...)
	m.Root = m.open(t, "")
	m.Start()
	return m
}

// Start starts the server, and waits until it answers.
func (m *SQL) Start() {
	m.Process.Start()
	m.Await(func() error { return m.Root.PingContext(context.Background()) })
}

func (m *SQL) open(t T, database string) *sql.DB {
	open := m.openMySQL
	if m.Section == "postgres" {
		open = m.openPostgres
	}
	db := open(t, database)
	db.SetMaxIdleConns(0) // so that no session outlives a restart, or keeps a dump's settings
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func (m *SQL) openMySQL(t T, database string) *sql.DB {
	cfg, err := mysql.ParseDSN(fmt.Sprintf("root@unix(%s)/%s?multiStatements=true&autocommit=1", m.socket, database))
	Must(t, err)
	cfg.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(cfg)
	Must(t, err)
	return sql.OpenDB(connector)
}

// SetReadOnly makes the server refuse writes, or take them again.
func (m *SQL) SetReadOnly(on bool) {
	if m.Section == "mysql" {
		Exec(m.t, m.Root, fmt.Sprint("SET GLOBAL read_only = ", on))
		return
	}
	Exec(m.t, m.Root, fmt.Sprint("ALTER SYSTEM SET default_transaction_read_only = ", on))
	Exec(m.t, m.Root, "SELECT pg_reload_conf()")
}

// Database is one database of a server.
type Database struct {
	Server *SQL
	Name   string
	Root   *sql.DB
}

// NewDatabase creates an empty database.
func (m *SQL) NewDatabase(t T) *Database {
	t.Helper()
	name := fmt.Sprint("test", m.databases.Add(1))
	Exec(t, m.Root, "CREATE DATABASE "+name+map[string]string{"postgres": " OWNER idmint"}[m.Section])
	return &Database{m, name, m.open(t, name)}
}

// DSN reaches the database with an ordinary account.
func (d *Database) DSN() string { return d.Via(d.Server.Address) }

// Via is DSN through a proxy.
func (d *Database) Via(address string) string {
	if d.Server.Section == "postgres" {
		return fmt.Sprintf("postgres://idmint:db-secret@%s/%s?sslmode=disable", address, d.Name)
	}
	return fmt.Sprintf("idmint:db-secret@tcp(%s)/%s", address, d.Name)
}

// Dump takes a backup with the server's own tool.
func (d *Database) Dump(t T) string {
	t.Helper()
	file, tool := filepath.Join(t.TempDir(), "dump.sql"), d.Server.dump
	if d.Server.Section == "postgres" {
		d.postgresTool(t, "pg_dump", "--clean", "--if-exists", "--file="+file)
	} else {
		Run(t, tool[0], append(tool[1:len(tool):len(tool)], "--user=root", "--socket="+d.Server.socket, "--single-transaction", "--result-file="+file, d.Name)...)
		d.awaitNextSecond(t)
	}
	dump, err := os.ReadFile(file)
	Must(t, err)
	return string(dump)
}

// awaitNextSecond sees to it that a restore makes tables of another CREATE_TIME, which counts whole seconds.
func (d *Database) awaitNextSecond(t T) {
	t.Helper()
	Eventually(t, "the tables to be a second old", func() error {
		const young = "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE() AND UNIX_TIMESTAMP(create_time) + 1.1 > UNIX_TIMESTAMP(NOW(3))"
		if n := Number(t, d.Root, young); n > 0 {
			return fmt.Errorf("%d are younger", n)
		}
		return nil
	})
}

// Empty drops every table.
func (d *Database) Empty(t T) {
	t.Helper()
	if d.Server.Section == "postgres" {
		Exec(t, d.Root, "DROP OWNED BY idmint")
		return
	}
	Exec(t, d.Root, "DROP DATABASE "+d.Name+"; CREATE DATABASE "+d.Name)
}

// Tables counts the tables.
func (d *Database) Tables(t T) int64 {
	t.Helper()
	here := map[string]string{"mysql": "DATABASE()", "postgres": "'public'"}[d.Server.Section]
	return Number(t, d.Root, "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = "+here)
}

// Client is the command line of the server's own client, with an account that may do anything.
func (m *SQL) Client(t T) string {
	return Find(t, "mariadb") + " --no-defaults --user=root --socket=" + m.socket
}

// Restore loads a dump. A running node may insert a counter between the creation of its table and the
// loading of its rows, and then the dump must be loaded again.
func (d *Database) Restore(t T, dump string) {
	t.Helper()
	if d.Server.Section == "postgres" {
		d.restorePostgres(t, dump)
		return
	}
	Eventually(t, "the restore", func() error {
		_, err := d.Root.ExecContext(context.Background(), dump)
		if err != nil && !strings.Contains(err.Error(), "Duplicate entry") {
			t.Fatalf("%v", err)
		}
		return err
	})
}

// Exec runs SQL.
func Exec(t T, db *sql.DB, statements string) {
	t.Helper()
	_, err := db.ExecContext(context.Background(), statements)
	Must(t, err)
}

// Number runs a query that gives one number.
func Number(t T, db *sql.DB, query string) (n int64) {
	t.Helper()
	Must(t, db.QueryRowContext(context.Background(), query).Scan(&n))
	return n
}
