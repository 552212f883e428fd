package biz

import (
	"cmp"
	"fmt"
	"math"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// Update changes the fields of a live biz.
type Update struct{ Fields }

func (u Update) edit(old dao.Biz, found bool, in Inputs) (proposal, error) {
	if err := editable(old, found); err != nil {
		return proposal{}, err
	}
	if old.Parent != "" && !u.onlyMaxID() {
		return proposal{}, followsParent(old.Code, old.Parent)
	}
	if u.output(old, in) != old.Output {
		return proposal{}, outputIsFixed(old)
	}
	row, err := u.set(old)
	if err := cmp.Or(err, u.checkCeiling(old)); err != nil {
		return proposal{}, err
	}
	rewound := old.RewoundFrom > 0
	if u.MaxID == nil && rewound && !row.Halted {
		return proposal{}, mustPassRewind(old)
	}
	if u.MaxID == nil {
		return proposal{Biz: row}, nil
	}

	n := *u.MaxID
	switch lowest := in.presentFloor(old); {
	case n < old.RewoundFrom:
		return proposal{}, mustPassRewind(old)
	case n < lowest && old.Pattern != "": // Apply guards a count that the row shows
		return proposal{}, onlyRaised(lowest)
	case rewound: // the lift that a rewind asks for ends its halt
		row.RewoundFrom, row.Halted = 0, u.Halted != nil && *u.Halted
	}
	if row.Pattern != "" { // whose row does not show how far the present period has counted
		return proposal{Biz: in.liftPeriod(row, n, rewound), drop: true, resumes: rewound}, nil
	}
	row.MaxID, row.Floor = n, n
	return proposal{Biz: row, resumes: rewound}, nil
}

// checkCeiling refuses one that the biz's digits keep it from reaching. A form may repeat the stored one.
func (u Update) checkCeiling(old dao.Biz) error {
	if u.Ceiling == nil {
		return nil
	}
	capacity := NewOutput(old.Output).Capacity
	repeated := *u.Ceiling == old.Ceiling && u.Fields != Fields{Ceiling: u.Ceiling}
	removed := *u.Ceiling == math.MaxInt64 && old.Ceiling < capacity
	if *u.Ceiling <= capacity || repeated || removed {
		return nil
	}
	return service.Invalid("%s; move its callers to a new biz with longer IDs", fixedWidth(old.Code, capacity))
}

// CeilingWarning is for a new biz with a ceiling that its digits keep it from reaching, and is otherwise empty. Such a biz is
// not refused, since programs and files may make it so.
func CeilingWarning(row dao.Biz) string {
	if row.Parent != "" || row.Ceiling == math.MaxInt64 {
		return ""
	}
	capacity := NewOutput(row.Output).Capacity
	if row.Ceiling <= capacity {
		return ""
	}
	return fixedWidth(row.Code, capacity)
}

func fixedWidth(code string, capacity int64) string {
	return fmt.Sprintf("the IDs of biz %q have a fixed width, so it cannot count past %d, whatever its ceiling", code, capacity)
}

func mustPassRewind(row dao.Biz) error {
	return service.Invalid("the database went back in time, and this biz had reached at least %d; lift max_id well above that, with `%s`",
		row.RewoundFrom, ResumeCommand(row.Code))
}

// Merge is Update from a file. It takes a max_id that is not above the row's. That still becomes the
// floor, since nodes may hold lower numbers, which are now said to be taken. A file may be older
// than a restore, or hold only one node's top, so it never ends the halt that followed (rules S5 and R3).
type Merge struct{ Fields }

func (m Merge) edit(old dao.Biz, found bool, in Inputs) (proposal, error) {
	old.RewoundFrom = 0 // so that the other fields are taken. Apply puts the halt back
	if m.Ceiling != nil && *m.Ceiling == old.Ceiling {
		m.Ceiling = nil
	}
	if m.MaxID == nil || *m.MaxID < 0 || *m.MaxID > in.presentFloor(old) {
		return Update(m).edit(old, found, in)
	}
	if old.Pattern != "" && in.cure {
		m.MaxID = new(in.presentFloor(old))
		return Update(m).edit(old, found, in)
	}
	floor := *m.MaxID
	m.MaxID = nil
	next, err := Update(m).edit(old, found, in)
	if floor > old.Floor && old.Pattern == "" {
		next.Floor, next.drop = floor, true
	}
	return next, err
}

// AtLeast is a lift after which nothing at or below N is issued, though max_id may be higher already.
type AtLeast struct{ N int64 }

func (a AtLeast) edit(old dao.Biz, found bool, in Inputs) (proposal, error) {
	switch {
	case a.N < old.RewoundFrom:
		return proposal{}, mustPassRewind(old)
	case old.RewoundFrom == 0 && old.Pattern == "":
		return Merge{Fields{MaxID: &a.N}}.edit(old, found, in)
	}
	return Update{Fields{MaxID: new(max(a.N, in.presentFloor(old)))}}.edit(old, found, in)
}
