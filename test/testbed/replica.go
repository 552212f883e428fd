//go:build linux

package testbed

import (
	"context"
	"database/sql"
	"fmt"
	"net"
	"os"
	"slices"
)

// SynchronousStandby is an option of StartReplicated for PostgreSQL. With it, a commit with synchronous_commit=on
// waits for the replica.
const SynchronousStandby = "synchronous_standby_names=*"

// Pair is a server and a read-only replica of it, with all its databases and accounts.
type Pair struct {
	Primary, Replica *SQL

	t     T
	marks int64 // how many rows CatchUp has written
}

// StartReplicated starts a new, empty server of a section, mysql or postgres, and an asynchronous replica.
// Both get the options, which are those of StartMySQL or StartPostgres.
func StartReplicated(t T, section string, options ...string) *Pair {
	t.Helper()
	p := &Pair{t: t}
	switch section {
	case "mysql":
		p.startMySQL(options)
	case "postgres":
		p.startPostgres(options)
	default:
		t.Fatalf("the section %q is neither mysql nor postgres", section)
	}
	p.CatchUp()
	return p
}

func (p *Pair) startMySQL(options []string) {
	p.Primary = StartMySQL(p.t, append([]string{"--server-id=1", "--log-bin=binlog"}, options...)...)
	Exec(p.t, p.Primary.Root, "CREATE USER replica IDENTIFIED BY 'replica'; GRANT REPLICATION SLAVE ON *.* TO replica; "+
		"CREATE DATABASE testbed; CREATE TABLE testbed.mark (n BIGINT PRIMARY KEY)")

	// It starts with no account, and reads the binary log from its beginning.
	p.Replica = startMySQL(p.t, false, append([]string{"--server-id=2", "--relay-log=relay", "--read-only"}, options...)...)
	follow := "CHANGE MASTER TO MASTER_HOST = '%s', MASTER_PORT = %s, MASTER_USER = 'replica', MASTER_PASSWORD = 'replica', MASTER_CONNECT_RETRY = 1"
	if os.Getenv(OracleEnv) != "" {
		follow = "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %s, SOURCE_USER = 'replica', SOURCE_PASSWORD = 'replica', " +
			"SOURCE_CONNECT_RETRY = 1, GET_SOURCE_PUBLIC_KEY = 1"
	}
	host, port, _ := net.SplitHostPort(p.Primary.Address)
	Exec(p.t, p.Replica.Root, fmt.Sprintf(follow, host, port)+"; START REPLICA")
}

func (p *Pair) startPostgres(options []string) {
	p.Primary = StartPostgres(p.t, false, options...)
	Exec(p.t, p.Primary.Root, waitForNoStandby+"CREATE SCHEMA testbed; CREATE TABLE testbed.mark (n BIGINT PRIMARY KEY)")

	// Once it is promoted, the replica has no standby to wait for.
	settings := append(slices.Clone(options), "synchronous_standby_names=")
	p.Replica = startPostgres(p.t, settings, func(string) *Process {
		return NewProcess(p.t, postgresProgram(p.t, "pg_basebackup"), "-D", "data", "-h", p.Primary.socket, "-p", p.Primary.port, "-U", "root",
			"--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest")
	})
	p.await("the standby to stream", p.Primary.Root, "SELECT COUNT(*) FROM pg_stat_replication WHERE state = 'streaming'", 1)
}

// CatchUp waits until the replica has all that the primary has committed. It cannot follow Lag.
func (p *Pair) CatchUp() {
	p.t.Helper()
	p.marks++
	mark := fmt.Sprintf("INSERT INTO testbed.mark VALUES (%d)", p.marks)
	if p.Primary.Section == "postgres" {
		mark = waitForNoStandby + mark
	}
	Exec(p.t, p.Primary.Root, mark)
	p.await("the replica to catch up", p.Replica.Root, "SELECT COUNT(*) FROM testbed.mark", p.marks)
}

// Lag stops replication for good. The replica has every commit from before the call, and gets none from after it.
func (p *Pair) Lag() {
	p.t.Helper()
	p.CatchUp()
	if p.Replica.Section == "mysql" {
		Exec(p.t, p.Replica.Root, "STOP REPLICA; RESET REPLICA ALL")
		return
	}
	Exec(p.t, p.Replica.Root, "ALTER SYSTEM SET primary_conninfo = ''")
	Exec(p.t, p.Replica.Root, "SELECT pg_reload_conf()")
	p.await("the standby to stop streaming", p.Replica.Root, "SELECT COUNT(*) FROM pg_stat_wal_receiver", 0)
}

// Promote kills the primary, and makes the replica take writes. Commits since the last CatchUp may be lost.
func (p *Pair) Promote() {
	p.t.Helper()
	p.Primary.Kill()
	p.Replica.databases.Store(p.Primary.databases.Load())
	if p.Replica.Section == "mysql" {
		Exec(p.t, p.Replica.Root, "STOP REPLICA; RESET REPLICA ALL")
		p.Replica.SetReadOnly(false)
		p.Replica.Args = append(p.Replica.Args, "--read-only=OFF") // for a restart
		return
	}
	p.await("the promotion", p.Replica.Root, "SELECT pg_promote()::int", 1)
}

// await waits until a query gives a number.
func (p *Pair) await(what string, db *sql.DB, query string, want int64) {
	p.t.Helper()
	Eventually(p.t, what, func() error {
		var got int64
		err := db.QueryRowContext(context.Background(), query).Scan(&got)
		if err == nil && got != want {
			return fmt.Errorf("%s gives %d, not %d", query, got, want)
		}
		return err
	})
}

// On is the same database on another server, such as a replica.
func (d *Database) On(server *SQL) *Database {
	return &Database{server, d.Name, server.open(server.t, d.Name)}
}
