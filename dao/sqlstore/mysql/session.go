package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"strings"
	"sync/atomic"
)

// kind is what a server needs beyond what all do.
type kind struct {
	settings []string // for each session
	oracle   bool     // it is no MariaDB
	// Clusters that commit on a quorum: TiDB, Galera and Group Replication.
	tidb, galera, group bool
}

// sessions makes connections, and suits each to the kind of server. That is asked once.
type sessions struct {
	driver.Connector
	kind atomic.Pointer[kind]
}

// session is the part of the driver's connection that runs statements.
type session interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
}

func (s *sessions) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := s.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.suit(ctx, conn.(session)); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func (s *sessions) suit(ctx context.Context, conn session) error {
	if s.kind.Load() == nil {
		k, err := askKind(ctx, conn)
		if err != nil {
			return err
		}
		s.kind.Store(&k)
	}
	settings := s.kind.Load().settings
	if len(settings) == 0 {
		return nil
	}
	_, err := conn.ExecContext(ctx, "SET "+strings.Join(settings, ", "), nil)
	return err
}

func askKind(ctx context.Context, conn session) (k kind, err error) {
	const telling = "'wsrep_on', 'innodb_snapshot_isolation', 'tidb_txn_mode', 'server_uuid', 'group_replication_group_name'"
	rows, err := conn.QueryContext(ctx, "SHOW VARIABLES WHERE Variable_name IN ("+telling+")", nil)
	if err != nil {
		return k, err
	}
	defer func() { _ = rows.Close() }()
	for row := make([]driver.Value, 2); ; {
		if err := rows.Next(row); errors.Is(err, io.EOF) {
			return k, nil
		} else if err != nil {
			return k, err
		}
		name, _ := row[0].([]byte)
		value, _ := row[1].([]byte)
		switch string(name) + "=" + string(value) {
		case "wsrep_on=ON": // a Galera member otherwise answers without the writes that others have acknowledged
			k.settings, k.galera = append(k.settings, "wsrep_sync_wait = 1"), true
		case "innodb_snapshot_isolation=ON": // it refuses to lock a row that has changed since the transaction began
			k.settings = append(k.settings, "innodb_snapshot_isolation = OFF")
		}
		k.tidb = k.tidb || string(name) == "tidb_txn_mode"
		k.oracle = k.oracle || string(name) == "server_uuid"
		k.group = k.group || (string(name) == "group_replication_group_name" && len(value) > 0)
	}
}

// shareLock is stronger on TiDB, which refuses a shared lock.
func (s *sessions) shareLock() string {
	if k := s.kind.Load(); k != nil && k.tidb {
		return " FOR UPDATE"
	}
	return shareLock
}
