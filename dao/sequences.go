package dao

import (
	"context"
	"time"
)

// ModeSegment is the mode in which each node counts from ranges of its own.
const ModeSegment = "segment"

// Counter is the part of a row that a reservation compares.
type Counter struct {
	Code    string
	MaxID   int64 // the highest number already reserved
	Version int64 // raised by every write
}

// Biz is one row of the sequence table.
type Biz struct {
	Counter
	Step        int64
	MaxStep     int64
	Ceiling     int64
	Description string
	Mode        string
	Features    string // comma-separated names that a node must know to serve the row (rule A3)
	Halted      bool
	Deleted     bool  // a tombstone, which keeps MaxID (rule S3)
	RewoundFrom int64 // unless 0, a node saw this number reserved, and later a lower MaxID (rule S5)

	Generation     int64 // raised by every admin change
	DropGeneration int64 // the Generation of the last change that outdated all held ranges (rule S7)
	UpdateTime     time.Time
}

// Page selects rows in the byte order of their codes.
type Page struct {
	After      string // only codes above this one
	Search     string // only rows whose code or description contains this text, in either ASCII case
	Limit      int
	Tombstones bool
}

// Mark is a value of the store-wide change counter. The random token tells apart equal numbers
// from before and after a restore (rule S7).
type Mark struct {
	Number int64
	Token  string
}

// Changes says which rows have had an admin change since a mark.
type Changes struct {
	Mark  Mark
	Codes []string
	All   bool // the mark is unknown here or too old, so any row may have changed
}

// Edit turns a row into its next state. A missing row arrives with found false and only its code.
type Edit func(row Biz, found bool) (Biz, error)

// Sequences is the table of bizs and their counters.
type Sequences interface {
	// Bizs reads the rows that exist, tombstones included, outside any older snapshot.
	Bizs(ctx context.Context, codes ...string) ([]Biz, error)
	// List reads one page of rows.
	List(ctx context.Context, page Page) ([]Biz, error)
	// SwapMaxID sets max_id and raises version by one, if the row still equals old and the
	// settings still carry stamp (rules S1 and A2).
	SwapMaxID(ctx context.Context, stamp string, old Counter, maxID int64) error
	// Change applies edit while no one else can write the row, and raises its version, its
	// generation and the change counter. An error from edit is returned as it is, and writes nothing.
	Change(ctx context.Context, code string, edit Edit) (Biz, error)
	// Changes reports the admin changes after a mark.
	Changes(ctx context.Context, since Mark) (Changes, error)
}
