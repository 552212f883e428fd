package biz

import (
	"sync/atomic"

	"github.com/idmint/idmint/dao"
)

// View is a row at one time, with its output made ready for use. It never changes.
type View struct {
	Row    dao.Biz
	Output *Output
	// Epoch rises with each change that outdates the ranges which this node holds (rule S7).
	Epoch int32
	// Dismissed means that an admin deleted the biz while it was halted for a rewind. Its tombstone remembers that.
	Dismissed bool

	followed *View // for a series, the view of its parent that it was made under
}

// Limit is the row with the limits that hold for one of its counters.
func (v *View) Limit(period string) dao.Biz { return v.Output.Limit(v.Row, period) }

// IsLaterThan reports whether an admin has changed the biz, or its parent, since another view.
func (v *View) IsLaterThan(other *View) bool {
	return v.Row.Generation > other.Row.Generation || v.Row.ParentGeneration > other.Row.ParentGeneration
}

// Current is the latest that one node has seen of a biz or a series. It is safe for concurrent use, and takes no lock.
type Current struct {
	view   atomic.Pointer[View]
	parent *Current
}

// NewCurrent starts from a row. It shares the output like, if that is the row's, so that a million bizs need only one.
func NewCurrent(row dao.Biz, like *Output) *Current {
	c := new(Current)
	c.view.Store((&View{Row: row, Output: like}).after(row, nil))
	return c
}

// NewSeries starts from the row of one of this biz's series, as Resolve gives it.
func (c *Current) NewSeries(row dao.Biz) *Current {
	parent, series := c.View(), &Current{parent: c}
	series.view.Store((&View{Row: row, Output: parent.Output}).after(row, parent))
	return series
}

// Parent is nil unless this is a series.
func (c *Current) Parent() *Current { return c.parent }

// Code is the row's.
func (c *Current) Code() string { return c.view.Load().Row.Code }

// View is the latest. That of a series has every admin change which this node has seen of its parent.
func (c *Current) View() *View {
	for {
		v := c.view.Load()
		if c.parent == nil {
			return v
		}
		parent := c.parent.View()
		if parent.Epoch == v.followed.Epoch && parent.Row.Generation == v.followed.Row.Generation {
			return v
		}
		c.view.CompareAndSwap(v, v.after(Follow(parent.Row, v.Row), parent))
	}
}

// Observe takes in a row as it is stored.
func (c *Current) Observe(stored dao.Biz) *View {
	for {
		old := c.view.Load()
		row, parent := stored, (*View)(nil)
		if c.parent != nil {
			parent = c.parent.View()
			row = Follow(parent.Row, stored)
		}
		if next := old.after(row, parent); c.view.CompareAndSwap(old, next) {
			return next
		}
	}
}

// after is the view that follows this one.
func (v *View) after(row dao.Biz, parent *View) *View {
	old := &v.Row
	row.Code, row.Description = old.Code, "" // a million bizs keep no text twice
	next := &View{Row: row, Output: v.Output, Epoch: v.Epoch, followed: parent}
	if row.Output != v.Output.Stored && (row.Version != dao.Absent || row.Unborn) {
		next.Output = NewOutput(row.Output)
	}
	parentDropped := parent != nil && v.followed != nil && parent.Epoch != v.followed.Epoch
	stopped := Refusal(row) != nil && Refusal(*old) == nil
	if row.DropGeneration != old.DropGeneration || row.Mode != old.Mode || stopped || parentDropped {
		next.Epoch++
	}
	wasHalted := !old.Deleted && old.RewoundFrom > 0
	next.Dismissed = row.Deleted && row.RewoundFrom > 0 && (v.Dismissed || wasHalted)
	return next
}
