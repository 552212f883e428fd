// Package clock is the only reader of the wall clock. It remembers the highest accepted reading,
// sorts a clock that has stepped back into tiers, and withholds trust from one that has jumped ahead.
//
// None of this protects uniqueness, which rule W1 keeps whatever the clock says. It protects the
// order of IDs.
package clock

import (
	"sync"
	"time"
)

// Source reads the wall clock in Unix milliseconds, and a monotonic clock from any origin. Wall
// time stays an integer, since arithmetic on a time.Time moves its monotonic reading too.
type Source func() (wallMS int64, monotonic time.Duration)

// Now is the wall clock, unjudged, for labelling events.
func (s Source) Now() time.Time {
	wall, _ := s()
	return time.UnixMilli(wall)
}

// Tier is what a reading allows.
type Tier int

// The tiers. Those from Wait to Offline are ever further behind the highest reading.
const (
	Good       Tier = iota
	Wait            // under 100 ms: sleep until the clock catches up
	Continue        // under 1 s: carry on from the last ID
	Refuse          // up to 5 s: send the caller elsewhere
	Offline         // further: alarm, and stop the heartbeat
	Unaccepted      // at start, or after a jump ahead, until Judge or Accept accepts a reading
)

func (t Tier) String() string {
	return [...]string{"good", "wait", "continue", "refuse", "offline", "unaccepted"}[t]
}

// Limits in milliseconds.
const (
	continueFrom = 100
	refuseFrom   = 1000
	offlineAfter = 5000
	jumpAfter    = 60_000
)

// Reading is one look at the clock.
type Reading struct {
	Tier    Tier
	Wall    int64
	Highest int64 // the only time that may be stamped or written, and only in a tier below Offline
}

// Behind is how far the clock must advance to catch up.
func (r Reading) Behind() time.Duration {
	return time.Duration(max(r.Highest-r.Wall, 0)) * time.Millisecond
}

// Clock judges the readings of a Source.
type Clock struct {
	source Source

	mu       sync.Mutex
	accepted bool
	highest  int64
	skew     int64 // the least that wall time has led monotonic time in an accepted reading
	dispute  *dispute
	tier     Tier // of the last reading
	events   Events
}

// New makes a clock that has accepted no reading yet.
func New(source Source) *Clock { return &Clock{source: source, tier: Unaccepted} }

// Events counts, for each tier, how often the clock has entered it.
type Events [Unaccepted + 1]int64

// Events is the counts so far.
func (c *Clock) Events() Events {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.events
}

// Read takes a reading, and raises the highest one if it is acceptable.
func (c *Clock) Read() Reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.read()
	if r.Tier != c.tier {
		c.tier = r.Tier
		c.events[r.Tier]++
	}
	return r
}

func (c *Clock) read() Reading {
	wall, monotonic := c.source() // under the lock, or a delayed reading would look like a step back
	skew := wall - monotonic.Milliseconds()
	r := Reading{Wall: wall, Highest: c.highest}
	if !c.accepted || skew-c.skew > jumpAfter {
		r.Tier = Unaccepted
		return r
	}
	c.dispute = nil
	switch behind := c.highest - wall; {
	case behind <= 0:
		c.highest, c.skew, r.Highest = wall, min(c.skew, skew), wall
	case behind < continueFrom:
		r.Tier = Wait
	case behind < refuseFrom:
		r.Tier = Continue
	case behind <= offlineAfter:
		r.Tier = Refuse
	default:
		r.Tier = Offline
	}
	return r
}

// Accept takes an operator's word that the clock is right, and forgets the highest reading.
func (c *Clock) Accept() {
	c.mu.Lock()
	defer c.mu.Unlock()
	wall, monotonic := c.source()
	c.highest = wall
	c.accept(wall, monotonic)
}

func (c *Clock) accept(wall int64, monotonic time.Duration) {
	c.accepted, c.skew, c.dispute = true, wall-monotonic.Milliseconds(), nil
}
