//go:build linux

package testbed

import (
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver
)

// PostgresEnv names the directory of PostgreSQL's programs, to test on another version than Debian's.
const PostgresEnv = "TEST_POSTGRES_BIN"

func postgresProgram(t T, name string) string {
	t.Helper()
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name)
	if dir := os.Getenv(PostgresEnv); dir != "" {
		return Find(t, filepath.Join(dir, name))
	}
	return Find(t, append([]string{name}, debian...)...)
}

// unprivileged makes a directory, and says as whom to run in it, since these servers refuse root.
func unprivileged(t T) (dir string, as *syscall.Credential) {
	dir, err := os.MkdirTemp("/tmp", "idmint-sql") // which anyone can reach, and short enough for a socket
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if os.Geteuid() != 0 {
		return dir, nil
	}
	nobody, err := user.Lookup("nobody")
	Must(t, err)
	id, err := strconv.ParseUint(nobody.Uid, 10, 31)
	Must(t, err)
	Must(t, os.Chown(dir, int(id), int(id)))
	return dir, &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}
}

// StartPostgres starts a new, empty server, which with pooled is behind PgBouncer in transaction mode. Its time zone
// is not UTC, its text is not in byte order, and its commits are not synchronous, since idmint must depend on none of that.
func StartPostgres(t T, pooled bool, settings ...string) *SQL {
	t.Helper()
	m := startPostgres(t, settings, func(dir string) *Process {
		return NewProcess(t, postgresProgram(t, "initdb"), "-D", "data", "-U", "root", "--auth-local=trust", "--auth-host=scram-sha-256",
			"--pwfile="+writeFile(t, dir, "password", "root"), "--no-sync", "--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en")
	})
	Exec(t, m.Root, waitForNoStandby+"CREATE USER idmint PASSWORD 'db-secret'")
	if pooled {
		m.Address = m.StartPgBouncer(t)
	}
	return m
}

// waitForNoStandby begins statements that must commit even while a synchronous standby is missing.
const waitForNoStandby = "SET LOCAL synchronous_commit = local; "

// startPostgres starts a server on the directory "data", which the program that fill returns makes in dir.
func startPostgres(t T, settings []string, fill func(dir string) *Process) *SQL {
	t.Helper()
	dir, as := unprivileged(t)
	filler := fill(dir)
	filler.As, filler.Dir = as, dir
	filler.Start()
	if filler.Wait() != 0 {
		t.Fatalf("%s: %s", filler.Path, filler.Log())
	}
	m := &SQL{Address: FreeAddress(t), Section: "postgres", socket: dir}
	_, m.port, _ = net.SplitHostPort(m.Address)
	args := []string{"-D", filepath.Join(dir, "data"), "-p", m.port, "-h", "127.0.0.1", "-k", dir}
	for _, setting := range append([]string{"max_connections=700", "shared_buffers=32MB", "timezone=Asia/Shanghai", "synchronous_commit=off",
		"dynamic_shared_memory_type=mmap", "shared_memory_type=mmap"}, settings...) {
		args = append(args, "-c", setting)
	}
	m.Process = NewProcess(t, postgresProgram(t, "postgres"), args...)
	m.As, m.Dir = as, dir
	m.Ending = syscall.SIGQUIT // its children have process groups of their own. This too is a crash
	m.Root = m.open(t, "postgres")
	m.Start()
	return m
}

// StartPgBouncer puts a pooler in transaction mode before a PostgreSQL server. Settings are lines of its configuration.
func (m *SQL) StartPgBouncer(t T, settings ...string) (address string) {
	t.Helper()
	dir, as := unprivileged(t)
	address = FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	configuration := fmt.Sprintf("[databases]\n* = host=127.0.0.1 port=%s\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %s\nunix_socket_dir =\n"+
		"auth_type = scram-sha-256\nauth_file = %s\npool_mode = transaction\ndefault_pool_size = 20\nmax_client_conn = 900\nserver_login_retry = 1\nserver_idle_timeout = 5\n",
		m.port, port, writeFile(t, dir, "users", `"idmint" "db-secret"`))
	configuration += strings.Join(settings, "\n")
	bouncer := NewProcess(t, Find(t, "pgbouncer"), writeFile(t, dir, "pgbouncer.ini", configuration))
	bouncer.As, bouncer.Dir = as, dir
	bouncer.Start()
	awaitPort(bouncer, address)
	return address
}

func writeFile(t T, dir, name, content string) (path string) {
	path = filepath.Join(dir, name)
	Must(t, os.WriteFile(path, []byte(content+"\n"), 0o644)) // another user reads it
	return path
}

func (m *SQL) openPostgres(t T, database string) *sql.DB {
	db, err := sql.Open("pgx", fmt.Sprintf("host=%s port=%s user=root dbname=%s default_transaction_read_only=off default_query_exec_mode=simple_protocol", m.socket, m.port, database))
	Must(t, err)
	return db
}

// postgresTool runs one of its programs on a database, with all rights.
func (d *Database) postgresTool(t T, name string, args ...string) {
	t.Helper()
	Run(t, postgresProgram(t, name), append(d.asRoot(), args...)...)
}

func (d *Database) asRoot() []string {
	return []string{"-h", d.Server.socket, "-p", d.Server.port, "-U", "root", "-d", d.Name}
}

// restorePostgres locks the tables first, which makes a deadlock with running nodes rare. After one, it tries again.
func (d *Database) restorePostgres(t T, dump string) {
	t.Helper()
	args := append(d.asRoot(), "--single-transaction", "--set=ON_ERROR_STOP=1")
	if d.Tables(t) > 0 {
		args = append(args, "--command=DO 'BEGIN LOCK idmint_ledger; EXCEPTION WHEN undefined_table THEN END'",
			"--command=LOCK idmint_settings, idmint_store, idmint_sequence, idmint_period, idmint_change, idmint_worker")
	}
	args = append(args, "--file="+writeFile(t, t.TempDir(), "dump.sql", dump))
	Eventually(t, "the restore", func() error {
		psql := NewProcess(t, postgresProgram(t, "psql"), args...)
		psql.Start()
		if psql.Wait() == 0 {
			return nil
		}
		if !strings.Contains(psql.Log(), "deadlock detected") {
			t.Fatalf("psql failed:\n%s", psql.Log())
		}
		return errors.New(psql.Log())
	})
}
