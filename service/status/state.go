package status

import (
	"cmp"
	"errors"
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

// stateOf is Serving for an error that is the caller's own.
func stateOf(err error) State {
	switch {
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

// state goes by the row, the stores that its mode needs, and the latest request that was refused.
func (t *Tracker) state(row dao.Biz, u Usage, has trouble) State {
	if refusal := stateOf(cmp.Or(biz.Refusal(row), t.cfg.Modes.Refusal(row))); refusal != Serving {
		return refusal
	}
	var refused State
	if time.Since(has.last) < stillFresh {
		refused = stateOf(has.cause)
	}
	failing := has.failure != nil
	if row.Mode != dao.ModeSegment || row.Series || t.cfg.Stripes == 1 { // or another stripe takes over
		failing = failing || t.cfg.Database().Problem != nil
	}
	sharedIsDown := t.cfg.Modes[row.Mode].SharedStoreIsDown
	shared := sharedIsDown != nil // so there may be a range that this node cannot see
	switch {
	case refused == Unsupported:
		return Unsupported
	case u.Series && refused == Exhausted:
		return Exhausted
	case u.Series && failing && refused != Failing && u.Buffers:
		return Buffered
	case u.Series && failing:
		return Failing
	case !u.Series && u.Left() == 0 && (has.exhausted != nil || (u.Ceiling > 0 && u.Headroom == 0 && !shared)):
		return Exhausted
	case shared && (sharedIsDown() || (failing && refused == Failing)):
		return Failing
	case failing && (shared || u.Left() > 0):
		return Buffered
	case failing:
		return Failing
	}
	return Serving
}
