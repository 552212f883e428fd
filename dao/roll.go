package dao

import (
	"context"
	"errors"
)

// ErrReadOnly is from a server that takes no writes, and so has no life of its own.
var ErrReadOnly = errors.New("the server is read-only")

// Life is one run of one server over one set of tables (rule V7). A restart, a failover and a restore each begin
// another. Each mark is a text that only compares, and is empty where a database has none.
type Life struct {
	Server string `json:"server,omitempty"` // changes at a failover. A cluster that commits on a quorum is one server
	Schema string `json:"schema,omitempty"` // changes when a table that no migration alters is made again
	Tables string `json:"tables,omitempty"` // changes when a table of counters, settings or workers is made again
	Run    string `json:"run,omitempty"`    // changes at a restart

	Format  int  `json:"format,omitempty"`  // of the tables
	Durable bool `json:"durable,omitempty"` // the server flushes every commit
}

// Is reports whether two sightings are of one life.
func (l Life) Is(other Life) bool {
	return l.Server == other.Server && l.Schema == other.Schema && l.Tables == other.Tables && l.Run == other.Run
}

// Continues reports whether this is the server of an earlier life, with its tables. A migration may have rebuilt those.
func (l Life) Continues(earlier Life) bool {
	return l.Server == earlier.Server && l.Schema == earlier.Schema && (l.Tables == earlier.Tables || l.Format > earlier.Format)
}

// Roll lists the processes that reserve in a database which has no witness. Times are Unix milliseconds, by the
// database's clock.
type Roll struct {
	// Revision is 0 until there is a roll. Each write raises it to the time at least, so that none comes back after a restore.
	Revision int64 `json:"-"`
	Time     int64 `json:"time"` // of the last write

	Term     string   `json:"term"` // random, and replaced by each call
	Life     Life     `json:"life"` // in which the last call closed
	Members  []Member `json:"members,omitempty"`
	Departed Departed `json:"departed,omitzero"`
	Call     *Call    `json:"call,omitempty"`  // nil unless one is open
	Guess    *Guess   `json:"guess,omitempty"` // of the last call that had to make one
}

// Member is one process on the roll.
type Member struct {
	ID      string   `json:"id"` // random
	Node    string   `json:"node"`
	Joined  int64    `json:"joined"` // the revision that it first wrote
	Beat    int64    `json:"beat"`   // the one that it wrote last
	Time    int64    `json:"time"`   // when that was
	Windows []Window `json:"windows,omitempty"`

	// In a call that is open.
	Answered bool `json:"answered,omitempty"`
	Stopped  bool `json:"stopped,omitempty"`
	New      bool `json:"new,omitempty"` // it has never been admitted, so nothing is lost with it
}

// Window is the part of a Worker that others need, to keep its worker ID from being used twice.
type Window struct {
	ID         int64 `json:"id"`
	ClaimOrder int64 `json:"order"`
	Until      int64 `json:"until"`
}

// Departed is what remains of the processes that have left the roll.
type Departed struct {
	Count   int64    `json:"count"`
	Time    int64    `json:"time"` // when the last one left
	Windows []Window `json:"windows,omitempty"`
}

// Call is a roll call under way.
type Call struct {
	Life   Life  `json:"life"`   // that the answers are in
	Opened int64 `json:"opened"` // the revision that began this term

	// The roll as the database had it before the call. Whatever came later may be lost.
	Since      int64 `json:"since"` // its Revision
	Time       int64 `json:"time"`
	Departures int64 `json:"departures"` // its Departed.Count

	Vouched   bool     `json:"vouched,omitempty"`   // a process from an earlier life has told what it knows
	Proved    bool     `json:"proved,omitempty"`    // one has found that writes were lost
	Torn      bool     `json:"torn,omitempty"`      // some were older than Since, so the counters are older than the roll
	Forgotten []string `json:"forgotten,omitempty"` // bizs of which a process no longer knows every top; "*" for all
	Guess     *Guess   `json:"guess,omitempty"`     // once it is decided not to wait any longer
}

// Guess says that a call did without some answers (rule V8).
type Guess struct {
	Token      int64    `json:"token"` // the DropGeneration of the bizs that it changed
	Time       int64    `json:"time"`
	Since      int64    `json:"since"`             // of its call
	Departures int64    `json:"departures"`        // likewise
	Proved     bool     `json:"proved,omitempty"`  // likewise
	Newer      []string `json:"newer,omitempty"`   // the IDs of the members that it knew to have joined after Since
	Earlier    []int64  `json:"earlier,omitempty"` // the tokens of earlier guesses with no proof of a loss, whose halts may stand
	// Processes is how many it is for, on all bizs. With none, it is for the Forgotten bizs alone.
	Processes int64    `json:"processes"`
	Forgotten []string `json:"forgotten,omitempty"`

	Absent []string `json:"absent,omitempty"` // the IDs of the members that may yet answer
	Nodes  []string `json:"nodes,omitempty"`  // the names of all that were absent
	Final  bool     `json:"final,omitempty"`  // their answers would not make the counters exact
	Lifted int      `json:"lifted"`
	Halted int      `json:"halted"`
}

// Sighting is a roll, and the life and time in which it was read.
type Sighting struct {
	Roll Roll
	Life Life
	Now  int64
}

// Rolls keeps the roll.
type Rolls interface {
	// Roll reads it and the life together. It may fail with ErrReadOnly.
	Roll(ctx context.Context) (Sighting, error)
	// SwapRoll writes next, with its Revision, if the roll and the life are still as seen.
	SwapRoll(ctx context.Context, seen Sighting, next Roll) error
	// OnOneConnection keeps the calls that use run's context from going to different servers, unless one replaces the other.
	OnOneConnection(ctx context.Context, run func(context.Context) error) error
}
