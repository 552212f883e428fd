// Package biz says what a biz is, which changes to it are legal, and which requests it takes. It does
// no I/O. Apply, in change.go, is the one way to change a row, and keeps rules S3, R3 and R4 and the writer's half of S7.
package biz

import (
	"math"
	"slices"
	"strings"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// Change is one way to change a biz. Its edit proposes the next row, and Apply has the last word.
type Change interface {
	edit(old dao.Biz, found bool, in Inputs) (proposal, error)
}

type proposal struct {
	dao.Biz
	// drop outdates the ranges that nodes hold, for a reason that the row does not show.
	drop bool
	// dropToken, unless nil, stands for that of the Inputs.
	dropToken *int64
	// resumes is true of a lift that an operator gave for this very biz, with a number.
	resumes bool
	// newOutput replaces an opaque key, in a copy that is no longer the same deployment, or retires a series.
	newOutput bool
	// endsFloor lowers the max_id of a biz with series, which issues nothing itself.
	endsFloor bool
}

// Inputs is what a change needs from the world.
type Inputs struct {
	Now, StoreNow int64                              // in Unix milliseconds, by this machine's clock and by the database's
	CoverMS       int64                              // segment.cover
	Modes         []string                           // that this build has. If there are none, the change leaves the mode alone
	DropToken     int64                              // a random number of 63 bits
	NewKey        func(stride, residue int64) string // for a new opaque biz
	ByTeam        bool                               // the change is not an admin's

	cure bool // the change lifts a series whose counts were lost
}

func (in Inputs) knows(mode string) bool {
	return len(in.Modes) == 0 || slices.Contains(in.Modes, mode)
}

// Apply is the row that a change makes of an old one. Whatever the change:
//
//  1. The max_id of a counter is never lowered, and a deleted biz keeps its row (S3).
//  2. The output stays the same for life, as IDs of two outputs could collide. So a retired series stays its biz's.
//  3. If a range that a node holds is no longer fit to issue, DropGeneration gets a random value (S7, R4).
//  4. A biz that went back in time, or that a recovery could not lift, stays halted until an operator lifts it by name (S5, R3).
func Apply(old dao.Biz, found bool, change Change, in Inputs) (dao.Biz, error) {
	if found && !in.knows(old.Mode) {
		return old, TooNew(old)
	}
	proposed, err := change.edit(old, found, in)
	if err != nil {
		return old, err
	}
	if !in.knows(proposed.Mode) {
		return old, service.Invalid("mode must be one of %s, not %.40q", strings.Join(in.Modes, ", "), proposed.Mode)
	}
	next := proposed.Biz
	next.Code, next.DropGeneration = old.Code, old.DropGeneration
	if proposed.endsFloor {
		return next, nil
	}
	if next.MaxID < old.MaxID {
		return old, onlyRaised(old.MaxID)
	}
	if found && !UnknownOutput(old) && next.Output != old.Output && !proposed.newOutput {
		return old, outputIsFixed(old)
	}
	if err := staysSeries(old, next); err != nil {
		return old, err
	}
	next, err = keepLimits(old, next, in)
	if err != nil {
		return old, err
	}
	if old.RewoundFrom > 0 && !proposed.resumes {
		next.Halted, next.RewoundFrom = true, max(next.RewoundFrom, old.RewoundFrom)
	}
	if Unrecovered(old) && !proposed.resumes {
		next = haltUnrecovered(next, old.RewoundFrom)
	}
	stateChanged := next.Deleted != old.Deleted || next.Halted != old.Halted || next.Mode != old.Mode
	if proposed.drop || !found || stateChanged || next.MaxID > old.MaxID {
		next.DropGeneration = in.DropToken
		assign(&next.DropGeneration, proposed.dropToken)
		if found && next.DropGeneration == old.DropGeneration {
			next.DropGeneration ^= 1
		}
	}
	return next, nil
}

// Edit is a change in the form that a store takes.
func Edit(change Change, in Inputs) dao.Edit {
	return func(old dao.Biz, found bool) (dao.Biz, error) { return Apply(old, found, change, in) }
}

func outputIsFixed(old dao.Biz) error {
	const why = "since its new IDs could collide with those already out; use another biz_code"
	if old.Deleted {
		return service.Invalid("a deleted biz had this code, with another pattern, timezone, fiscal year, opaque code, or setting of series or ledger. Those cannot change, %s", why)
	}
	return service.Invalid("a biz's pattern, timezone, fiscal year, opaque code and key, and whether it has series or a ledger, are fixed for life, %s", why)
}

// editable refuses a row that is not live, or that this build does not understand.
func editable(row dao.Biz, found bool) error {
	if !found || row.Deleted {
		return Unknown(row.Code)
	}
	return Unsupported(row)
}

func defaults() dao.Biz {
	return dao.Biz{Step: defaultStep, MaxStep: dao.DefaultMaxStep, AutoStep: true, Ceiling: math.MaxInt64, Mode: dao.ModeSegment}
}

// Delete leaves a tombstone.
type Delete struct{}

func (Delete) edit(row dao.Biz, found bool, _ Inputs) (proposal, error) {
	if row.Parent != "" {
		return proposal{}, service.Invalid("%q is a series, whose count is kept for ever; retire it, or to stop all the series, delete or halt biz %q", row.Code, row.Parent)
	}
	if found && IsLost(row) { // which ends its alarm
		row.Description = "deleted after the database had lost it"
		return proposal{Biz: row}, nil
	}
	err := editable(row, found)
	row.Deleted = true
	return proposal{Biz: row}, err
}

// StripeHalt sets or clears a halt in a biz's row on a stripe other than 0 (rule R7).
type StripeHalt struct {
	Halted  bool
	Version int64 // a halt is cleared only if the row still has this one, since a new halt may have come
}

func (h StripeHalt) edit(row dao.Biz, found bool, _ Inputs) (proposal, error) {
	if !found || (!h.Halted && row.Version != h.Version) {
		return proposal{}, dao.ErrConflict
	}
	row.Halted = h.Halted
	return proposal{Biz: row}, nil
}
