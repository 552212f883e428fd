package sqlstore

import (
	"context"
	"database/sql"

	"gorm.io/gorm"
)

// Engine is all that differs between databases. Its strings are pieces of SQL, unless they say otherwise.
type Engine struct {
	Name string // as the status and the log show it
	// Local is true of a file on this machine, which has no server or accounts, and which a node on
	// another machine cannot share.
	Local       bool
	Connections int                // the size of the pool
	Isolation   sql.IsolationLevel // of a transaction that writes

	Now   string // the database's clock, as a UTC date and time
	NowMS string // the same in Unix milliseconds
	// Each of these ends the WHERE of a subquery, and makes it see, and hold, the latest committed row: of
	// the settings, and of a period's biz. They may depend on the server.
	FenceLock, BizLock func() string
	Careful            string // unless empty, a statement to begin each transaction that writes; FenceLock must do the same
	BarFence           string // unless empty, a statement that makes later users of FenceLock wait for this transaction
	Server             string // a text that differs between a primary and its replicas
	ByKey              string // follows a table's name, so that a locking statement never scans, and locks, other rows
	ReadOnly           string // whether the server refuses writes
	CodeText           string // biz_code as text that Like can search
	Like               string // the operator that matches a pattern in either ASCII case
	// Raise sets max_id to the multiple of a stride that lies some strides above the greater of max_id
	// and a number. Its arguments are that number, the stride, how many, and the stride again.
	Raise       string
	Strides     string // that greater number, in whole strides
	Returning   string // ends an UPDATE that answers with max_id; if empty, the last insert ID does
	RaisePeriod string // ends an INSERT of periods, and raises the max_id of those that exist
	// Life may connect, to find out what kind of server this is.
	Life func(context.Context) (LifeMarks, error)
	// Schema fills the placeholders of schema.go. One that it leaves out is empty.
	Schema map[string]string

	// IfMissing turns a statement that adds a column or an index into a script that is harmless to repeat.
	// A Local engine has no scripts.
	IfMissing func(table, name, statement string) string

	IsDuplicate func(error) bool // of a key
	IsAdded     func(error) bool // the column or index is there already
	IsLocked    func(error) bool // the wait for a lock timed out
	IsLostRace  func(error) bool // the server undid the write, since another came first
	IsUnfit     func(error) bool // the table can never take the value
	IsNoTable   func(error) bool
	IsRefusal   func(error) bool // no retry can cure it

	Login *Login // of an open store; nil for a Local engine

	// The rest is for checks, such as those of `idmint doctor`, and a Local engine has none of it.
	Product string // what the server must be, in words
	Account string // an example, as GRANT takes it
	// Risks finds those of some tables that are stored in a way that can lose acknowledged writes.
	Risks   func(db *gorm.DB, tables []string) ([]Risk, error)
	Inspect func(context.Context, *sql.DB) (Server, error)
	// Allowed reports whether the account may run a verb, such as UPDATE, on a table. It touches no row.
	Allowed func(ctx context.Context, pool *sql.DB, verb, table, column string) (bool, error)
}
