package counter

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/witness"
)

const theDatabase = "the database"

// Gate says under which settings this node may write (rules A1 and A2).
type Gate interface {
	StripeFence(ctx context.Context, stripe int) (string, error)
	Identity(context.Context) (string, error)
	// Vouches reports whether the witness has every range that was issued (rule V1).
	Vouches() bool
	// Outage is not nil while stripe 0 is known to be down. It does not wait.
	Outage() error
}

// Config is what all counters of a node share.
type Config struct {
	Stripes []dao.Sequences // stripe 0, which has the definitions, and any others
	Table   dao.Table
	Stride  int64            // 1 without striping
	Witness *witness.Witness // nil when the witness is off
	Gate    Gate
	Random  service.Random
}

// Database makes a node's counters, and counts what they do.
type Database struct {
	cfg    Config
	lanes  []lanes // for each stripe
	births births

	reserved, conflicts, failed atomic.Int64
}

// NewDatabase makes one.
func NewDatabase(cfg Config) *Database {
	db := &Database{cfg: cfg, births: births{byParent: map[string][]*newSeries{}}}
	for range cfg.Stripes {
		db.lanes = append(db.lanes, newLanes())
	}
	return db
}

// Tally counts this node's tries at a reservation or a strict write, by outcome.
type Tally struct{ Reserved, Conflicts, Failures int64 }

// Tally is the counts so far.
func (db *Database) Tally() Tally {
	return Tally{db.reserved.Load(), db.conflicts.Load(), db.failed.Load()}
}

func (db *Database) count(outcome error) {
	switch {
	case outcome == nil:
		db.reserved.Add(1)
	case errors.Is(outcome, dao.ErrConflict):
		db.conflicts.Add(1)
	case errors.Is(outcome, service.ErrStoreUnavailable):
		db.failed.Add(1)
	}
}
