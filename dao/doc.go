// Package dao holds the storage contracts: the types, interfaces and errors that every store
// shares. Package daotest checks a store against them.
//
// A write has three outcomes. It is acknowledged (nil), it is known not to have happened
// (ErrConflict, ErrRegistryChanged), or its outcome is unknown (any other error). A write whose
// outcome is unknown may still be applied later.
package dao

import (
	"errors"
	"fmt"
)

var (
	// ErrConflict means that a compare-and-set found other values, and wrote nothing.
	ErrConflict = errors.New("another writer came first")
	// ErrLocked means that the database gave up waiting for a lock that another session holds. It is up.
	ErrLocked = errors.New("another session holds a lock")
	// ErrRegistryChanged means that the registry is retired, wiped or replaced. Nothing was written.
	ErrRegistryChanged = errors.New("the registry no longer has the identity that this node joined")
	// ErrFormat means that a store's format is one that this build cannot use (rule A3).
	ErrFormat = errors.New("unusable store format")
	// ErrOldFormat is the ErrFormat of tables that `idmint migrate` must first make or upgrade.
	ErrOldFormat = fmt.Errorf("%w", ErrFormat)
	// ErrNoColumn means that a write needs something that the table cannot hold, as Leaf's cannot hold a halt.
	ErrNoColumn = errors.New("the table has no place for this")
	// ErrMoved means that the deployment has moved out of this database (rule R8). Nothing was written.
	ErrMoved = errors.New("the deployment has moved to other stores")
	// ErrReplaced means that a database which had the worker IDs was emptied, and holds a new deployment.
	ErrReplaced = errors.New("the database has another identity than this node joined")
	// ErrRefused means that a store turned down the account or its rights, so retrying is futile.
	ErrRefused = errors.New("the store refused this configuration")
)
