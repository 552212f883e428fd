package status

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// State is what the callers of a biz get from this node.
type State string

// The states.
const (
	Serving     State = "serving"
	Buffered    State = "buffered" // they get IDs, until those that are reserved run out
	Failing     State = "failing"  // a store that the biz needs is down
	Exhausted   State = "exhausted"
	Halted      State = "halted"
	Unsupported State = "unsupported"
)

// Refuses reports whether callers get errors that no one chose to give them.
func (s State) Refuses() bool { return s == Failing || s == Exhausted || s == Unsupported }

// Rank is lowest for the worst state.
func (s State) Rank() int {
	return slices.Index([]State{Failing, Exhausted, Unsupported, Buffered, Halted, Serving}, s)
}

// AddRefusals joins the counts of two nodes, of which the worse is in this state. A proxy or a client takes
// a 503 to the next node, so the same request is in both counts.
func (s State) AddRefusals(a, b int64) int64 {
	if s == Exhausted || s == Halted {
		return a + b
	}
	return max(a, b)
}

// stateOf is Serving for an error that is the caller's own, as when it has hung up.
func stateOf(err error) State {
	switch {
	case errors.Is(err, context.Canceled):
		return Serving
	case errors.Is(err, service.ErrStoreUnavailable) || errors.Is(err, dao.ErrNoColumn) || errors.Is(err, service.ErrClockBehind):
		return Failing
	case errors.Is(err, service.ErrExhausted):
		return Exhausted
	case errors.Is(err, service.ErrHalted):
		return Halted
	case errors.Is(err, service.ErrUnsupported):
		return Unsupported
	}
	return Serving
}

// state goes by the row, by what callers were answered, and by the stores that its mode needs.
func (t *Tracker) state(row dao.Biz, u Usage, has trouble) State {
	if refusal := stateOf(cmp.Or(biz.Refusal(row), t.cfg.Modes.Refusal(row))); refusal != Serving {
		return refusal
	}
	failing := has.failure != nil
	if row.Mode != dao.ModeSegment || row.Series || t.cfg.Stripes == 1 { // or another stripe takes over
		failing = failing || t.cfg.Database().Problem != nil
	}
	// The numbers in memory may be too few for the callers' count, so a refusal outweighs them.
	answered := stateOf(has.cause)
	stillHolds := time.Since(has.last) < stillFresh || (failing && answered == Failing)
	if answered.Refuses() && stillHolds {
		return answered
	}
	sharedIsDown := t.cfg.Modes[row.Mode].SharedStoreIsDown
	shared := sharedIsDown != nil // so there may be a range that this node cannot see
	switch {
	case u.Series && failing && u.Buffers:
		return Buffered
	case u.Series && failing:
		return Failing
	case !u.Series && u.Left() == 0 && (has.exhausted != nil || (u.Ceiling > 0 && u.Headroom == 0 && !shared)):
		return Exhausted
	case shared && sharedIsDown():
		return Failing
	case failing && (shared || u.Left() > 0):
		return Buffered
	case failing:
		return Failing
	}
	return Serving
}
