package dao

import (
	"context"
	"time"
)

// Layout is how a snowflake ID divides into fields: time, worker, sequence and tag, high to low.
type Layout struct {
	EpochMS      int64 `json:"epoch_ms"`
	TickMS       int64 `json:"tick_ms"`
	TimeBits     int   `json:"time_bits"`
	WorkerBits   int   `json:"worker_bits"`
	SequenceBits int   `json:"sequence_bits"`
	TagBits      int   `json:"tag_bits"`
	MinSequence  int64 `json:"min_sequence,omitempty"` // lower sequences are never issued
}

// Header is what a registry records about itself. An empty registry has the zero Header.
type Header struct {
	Revision int64  `json:"-"`
	Identity string `json:"identity"`
	Retired  bool   `json:"retired"`
	Layout   Layout `json:"layout"`
	Floor    int64  `json:"floor"` // every worker ID counts as reserved until this time

	Store   string `json:"store,omitempty"`   // the identity of the database that it serves (rule V4)
	Witness bool   `json:"witness,omitempty"` // if Store is set: the witness has every top
	// GainedAt is the fence that the database had before nodes turned the witness on. So a backup with it is ours.
	GainedAt string `json:"gained_at,omitempty"`
	Trust    Trust  `json:"trust,omitzero"`
	Moved    bool   `json:"moved,omitempty"` // it was retired by a move
	// ExactFor is empty unless the witness has missed ranges. Then it is the identity that a database must record to
	// have the lifts and halts that made up for them.
	ExactFor string `json:"exact_for,omitempty"`
}

// Fence is the text that writes compare. It equals the identity only while the registry is in use.
func (h Header) Fence() string {
	if h.Retired {
		return "retired " + h.Identity
	}
	return h.Identity
}

// Worker is the permanent record of one worker ID. Times are Unix milliseconds.
type Worker struct {
	ID            int64  `json:"-"`
	Revision      int64  `json:"-"` // orders writes across the registry; 0 if there is no record
	Live          bool   `json:"-"` // Owner holds a lease. Only Roster fills this in
	Owner         string `json:"owner"`
	Node          string `json:"node"`
	ClaimOrder    int64  `json:"claim_order"` // orders claims across the registry
	LastSeen      int64  `json:"last_seen"`
	ReservedUntil int64  `json:"reserved_until"`
}

// Roster is a whole registry, with its records in the order of their IDs.
type Roster struct {
	Header  Header
	Workers []Worker
}

// Registry keeps the worker records and their leases.
type Registry interface {
	Roster(ctx context.Context) (Roster, error)
	// Worker reads one record. A missing one comes back with only its ID.
	Worker(ctx context.Context, id int64) (Worker, error)
	// SwapHeader writes next if the stored header still has next.Revision.
	SwapHeader(ctx context.Context, next Header) error
	// SwapWorker writes next, and returns its revision, if the record still has old's revision
	// and owner, and the registry still has this identity (rule W2).
	SwapWorker(ctx context.Context, identity string, old, next Worker) (int64, error)
	// HoldLease refreshes the owner's lease, or creates it again.
	HoldLease(ctx context.Context, w Worker, ttl time.Duration) error
	DropLease(ctx context.Context, w Worker) error
}
