// Package source is where a request's numbers come from. Each mode is a package under this one, and a line in package node.
package source

import (
	"context"
	"sync/atomic"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/heal"
)

// Source hands out the numbers of one counter, in one mode. Once the biz is in another, Draw fails with counter.ErrOtherMode.
type Source interface {
	// TryDraw is Draw if the numbers are in memory. It neither waits nor allocates.
	TryDraw(r biz.Request, batch *service.Batch) bool
	// Draw adds a request's numbers to batch, or none. It waits until ctx ends.
	Draw(ctx context.Context, r biz.Request, batch *service.Batch) error
	Stock() Stock
	// Held is the numbers in memory.
	Held() []dao.Range
	// Warm reserves before any request, at least so many, and waits for that.
	Warm(ctx context.Context, least int64) error
	// Expect is Warm in the background, for a period that is about to begin (rule B7).
	Expect(least int64)
	// Retire stops reserving ahead of need.
	Retire()
	// Stop ends issuing, and gives back unused numbers (rule S4). Call it after the tasks have stopped.
	Stop(ctx context.Context) error
}

// Stock is what a source could hand out without the database.
type Stock struct {
	Current, Next Level // the two halves of a double buffer
	Share         int64 // of a range that all nodes draw from, the part that this node would get
	Pace          int64 // the size of range that the present rate calls for
}

// Level is how much of a range is unused.
type Level struct{ Left, Size int64 }

// Left is how many numbers are in memory.
func (s Stock) Left() int64 { return s.Current.Left + s.Next.Left }

// Mode is one way to count, as this node has it.
type Mode struct {
	New func(*Counter) Source
	// Lacks, unless empty, is the setting without which this node cannot serve the mode. Then the rest is unused.
	Lacks string
	// Run, unless nil, is the mode's background work.
	Run func(context.Context)
	// SharedStoreIsDown is nil unless all nodes draw from one range, in a store other than the database.
	SharedStoreIsDown func() bool
}

// Modes has them by name.
type Modes map[string]Mode

// Refusal says why this node cannot serve a row's mode.
func (m Modes) Refusal(row dao.Biz) error {
	mode, known := m[row.Mode]
	switch {
	case !known:
		return biz.TooNew(row)
	case mode.Lacks != "":
		return service.Fail(service.ErrUnsupported, "biz %q is in %s mode, and this node has no %s; try another node", row.Code, row.Mode, mode.Lacks)
	}
	return nil
}

// Outcome is how one try at getting numbers from a store went.
type Outcome struct {
	Err          error
	FailedBefore bool   // the try before it found the store unavailable
	Refused      bool   // Err reaches a request, or will reach the next
	Period       string // of the counter
}

// Reporter hears of each.
type Reporter interface{ Report(Outcome) }

// Counter is a counter, and its source for each mode that it has been in.
type Counter struct {
	*heal.Counter
	Reporter Reporter
	latest   atomic.Pointer[made]
}

// made is a list, which only grows.
type made struct {
	mode    string
	source  Source
	earlier *made
}

// Report implements Reporter.
func (c *Counter) Report(o Outcome) {
	o.Period = c.Period()
	c.Reporter.Report(o)
}

// Find is nil if the counter has not been in a mode.
func (c *Counter) Find(mode string) Source {
	for m := c.latest.Load(); m != nil; m = m.earlier {
		if m.mode == mode {
			return m.source
		}
	}
	return nil
}

// Source makes one on first use. There is never a second for a mode, so the IDs of one node stay in order.
func (c *Counter) Source(mode string, modes Modes) Source {
	for {
		latest := c.latest.Load()
		if found := c.Find(mode); found != nil {
			return found
		}
		c.latest.CompareAndSwap(latest, &made{mode, modes[mode].New(c), latest})
	}
}

// Sources lists those that have been made.
func (c *Counter) Sources() (all []Source) {
	for m := c.latest.Load(); m != nil; m = m.earlier {
		all = append(all, m.source)
	}
	return all
}

// Retire is for a counter that the node no longer keeps. It goes on working for the requests that have it already.
func (c *Counter) Retire() {
	for _, s := range c.Sources() {
		s.Retire()
	}
	c.Forget()
}
