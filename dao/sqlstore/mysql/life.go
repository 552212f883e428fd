package mysql

import (
	"context"

	"github.com/idmint/idmint/dao/sqlstore"
)

// With a binary log that is not flushed, a crash can undo what InnoDB had committed. MariaDB's 3 covers that too.
const durable = "(@@innodb_flush_log_at_trx_commit = 3 OR (@@innodb_flush_log_at_trx_commit = 1 AND (NOT @@log_bin OR @@sync_binlog = 1)))"

// life gives the marks of this kind of server, which the first connection finds out.
func (s *sessions) life(ctx context.Context) (sqlstore.LifeMarks, error) {
	if s.kind.Load() == nil {
		conn, err := s.Connect(ctx)
		if err != nil {
			return sqlstore.LifeMarks{}, err
		}
		_ = conn.Close()
	}
	return s.kind.Load().marks(), nil
}

// marks leaves out what differs between the members of a cluster that commits on a quorum.
func (k *kind) marks() sqlstore.LifeMarks {
	marks := sqlstore.LifeMarks{
		Schema:  createTimes("'idmint_store'"),
		Tables:  createTimes("'idmint_settings', 'idmint_sequence', 'idmint_period', 'idmint_worker'"),
		Durable: "TRUE",
	}
	switch {
	case k.tidb:
		return marks
	case k.galera:
		return sqlstore.LifeMarks{Server: k.status("variable_value", "wsrep_cluster_state_uuid"), Durable: "TRUE"}
	case k.group:
		return sqlstore.LifeMarks{Server: "@@group_replication_group_name", Durable: "TRUE"}
	case k.oracle:
		marks.Server = "@@server_uuid"
	default: // MariaDB's server_uid comes from the network card, and so changes with each container
		marks.Server = "@@server_id"
	}
	// Both terms are as of the statement's start, so they give the same second each time.
	marks.Run, marks.Durable = k.status("CAST(UNIX_TIMESTAMP() - variable_value AS SIGNED)", "Uptime"), durable
	return marks
}

func createTimes(tables string) string {
	return "(SELECT GROUP_CONCAT(UNIX_TIMESTAMP(create_time) ORDER BY table_name) FROM information_schema.tables " +
		"WHERE table_schema = DATABASE() AND table_name IN (" + tables + "))"
}

func (k *kind) status(expression, name string) string {
	schema := "information_schema"
	if k.oracle {
		schema = "performance_schema"
	}
	return "(SELECT " + expression + " FROM " + schema + ".global_status WHERE variable_name = '" + name + "')"
}
