package pace

import (
	"time"

	"github.com/idmint/idmint/dao"
)

// Want is what a range is for. Its size also depends on the row, so it is worked out once that has been read.
type Want struct {
	Waiting []Wait // in order of arrival
	Demand  Demand
	// First is true of a node's first range of a counter. It knows no rate yet, so the row's hint stands for that (rule B2).
	First bool
	Least int64 // a size that the node expects to need, whatever the demand
	Most  int64 // unless 0, a bound on what is taken ahead of need
	Hints bool  // it leaves a hint
	Now   int64 // by the database's clock
	Cover time.Duration
}

// Wait is a request that found too few numbers.
type Wait struct {
	N    int64
	Held int64 // the numbers in memory that it can use
	// With Unbroken, it can use those only if the range continues them, and so leaves Room numbers below the ceiling.
	Unbroken bool
	Room     int64
}

// Fits reports whether the room below the ceiling can serve a request, after some numbers for others.
func (w Wait) Fits(others, room int64) bool {
	held := w.Held
	if w.Unbroken && room != w.Room {
		held = 0
	}
	return others+w.N-held <= room
}

// Size is what the rate calls for, or all that requests wait for. If none of those fits below the ceiling, it is 0 (rule B6).
func (w Want) Size(row dao.Biz, room int64) int64 {
	var waitedFor int64
	for _, wait := range w.Waiting {
		if wait.Fits(waitedFor, room) {
			waitedFor += wait.N
		}
	}
	if waitedFor == 0 && len(w.Waiting) > 0 {
		return 0
	}
	size := w.Demand.Size(MaxAge(row))
	if w.First && MaxAge(row) == 0 {
		size = Hinted(row.Hint, w.Now, w.Cover)
	}
	size = LimitsOf(row).Fit(max(size, w.Least), room)
	if w.Most > 0 {
		size = min(size, w.Most)
	}
	return max(size, waitedFor)
}

// Hint is what the reservation leaves in the row, or zero to keep what is stored.
func (w Want) Hint(row dao.Biz) dao.Hint {
	var hint dao.Hint
	if w.Hints {
		hint = w.Demand.Hint(row.Hint, w.Now, w.Cover)
	}
	if hinted := Hinted(row.Hint, w.Now, w.Cover); hint == (dao.Hint{}) && w.First && MaxAge(row) == 0 && hinted > row.Step {
		return faded(row.Hint)
	}
	return hint
}

// MaxAge is a row's, or 0 for none. Only segment mode keeps one.
func MaxAge(row dao.Biz) time.Duration {
	if row.Mode != dao.ModeSegment {
		return 0
	}
	return time.Duration(row.MaxAgeMS) * time.Millisecond
}
