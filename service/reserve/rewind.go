package reserve

import (
	"fmt"

	"github.com/idmint/idmint/dao"
)

// remedy is what follows from a rewind.
type remedy int

const (
	none remedy = iota
	createAgain
	witnessLifts
	haltHere
	haltEverywhere
	alreadyHalted
)

// rewind is a counter that is below a number which was acknowledged before it was read. The zero
// rewind is none.
type rewind struct {
	found, known int64
	remedy       remedy
}

// findRewind is rule S5.
func findRewind(f facts) rewind {
	r := rewind{found: max(f.counter.MaxID, f.row.Floor, 0), known: max(f.reserved, f.known.MaxID, f.lifted)}
	// Other nodes may have counted on past this node's top by now. A lift above that top ends the matter.
	overtaken := f.row.Floor < f.reserved && versionIsBehind(f.counter, f.version, f.reserved)
	if f.vouched && !f.foreign && f.lifted > f.row.Floor && !f.row.Deleted { // a lift is lost, even if it lay below max_id
		r.found = min(r.found, f.row.Floor)
	}
	switch {
	case r.found >= r.known && !overtaken:
		return rewind{}
	case f.row.Version == dao.Absent && f.row.Deleted: // writing a row here could collide with a restore that is still loading
		r.remedy = createAgain
	case f.foreign: // which has no column for a halt, and has ranges that the witness never saw (rule R1)
		r.remedy = haltHere
	case f.vouched:
		r.remedy = witnessLifts
	case f.row.RewoundFrom >= r.known:
		r.remedy = alreadyHalted
	default:
		r.remedy = haltEverywhere
	}
	return r
}

// versionIsBehind reports whether a counter cannot have come after a write that left a version and a max_id.
func versionIsBehind(c dao.Counter, version, maxID int64) bool {
	return version > 0 && (c.Version < version || (c.Version == version && c.MaxID != maxID))
}

// describe tells an operator of a rewind of the counter with this name.
func (r rewind) describe(name string) error {
	next := "it is halted until max_id is lifted above all that it issued"
	switch r.remedy {
	case createAgain:
		next = "its row is gone, so create it again with a max_id above all that it issued; if it was opaque, that takes its old key"
	case witnessLifts:
		next = "the witness lifts it"
	case haltHere:
		next = "this node refuses it until max_id is lifted above all that it issued"
	}
	if r.found >= r.known {
		return fmt.Errorf("the database went back in time: %q has lost the write that reserved up to %d; %s", name, r.known, next)
	}
	return fmt.Errorf("the database went back in time: %q has max_id %d, but %d was reserved before; %s", name, r.found, r.known, next)
}

// noteRewind tells the view of a rewind on a stripe, or that the one there has ended.
func (c *Counter) noteRewind(stripe int, r rewind) {
	if r.remedy != none {
		c.rewoundOn.Store(int64(stripe) + 1)
		c.view.Rewound(r.describe(c.name(stripe).String()))
	} else if c.rewoundOn.CompareAndSwap(int64(stripe)+1, 0) {
		c.view.Rewound(nil)
	}
}
