package snowflake

import (
	"errors"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// Why a generator could not stamp.
var (
	ErrTooEarly    = errors.New("the next tick is too far ahead of the clock")
	ErrWindowEnded = errors.New("the next tick is outside the reserved window")
	ErrLayoutEnded = errors.New("the time field has run out")
)

// randomStarts is the span of a tick's first sequence: enough to make id mod 1024 even, and little
// enough to leave most of a wide sequence field for use.
const randomStarts = 1024

// Generator stamps the IDs of one term: one claim of one worker ID. It is not safe for concurrent
// use, and is never reused for another term.
//
//  1. (tick, next) only moves forward, so no ID repeats within the term.
//  2. It starts with the floor's tick used up, so every tick that it stamps starts above the floor.
//  3. Stamp, the only place that makes IDs, refuses a tick that starts after until.
type Generator struct {
	layout Layout
	worker int64
	random service.Random

	until   int64
	tick    int64
	next    int64 // the first unused sequence of tick
	stamped bool
}

// NewGenerator starts a term that may use the ticks that start in (floor, until].
func NewGenerator(layout Layout, worker, floor, until int64, random service.Random) *Generator {
	return &Generator{layout: layout, worker: worker, random: random, until: until, tick: layout.tickAt(floor), next: layout.sequences()}
}

// Worker is the term's worker ID.
func (g *Generator) Worker() int64 { return g.worker }

// Until is the end of the window.
func (g *Generator) Until() int64 { return g.until }

// Extend moves the end of the window to a time that the registry has acknowledged (rule W3).
func (g *Generator) Extend(until int64) { g.until = max(g.until, until) }

// LastStamp is the start of the last tick that was used, or 0.
func (g *Generator) LastStamp() int64 {
	if !g.stamped {
		return 0
	}
	return g.layout.startOf(g.tick)
}

// NextTickStart is when the tick after the present one starts.
func (g *Generator) NextTickStart() int64 { return g.layout.startOf(g.tick + 1) }

// Supply is how many IDs are left in the ticks from the present one to the one that holds a time. A tick that
// starts at a random sequence has fewer. It is negative if later ticks have been used.
func (g *Generator) Supply(now, until int64) int64 {
	l := g.layout
	if present := l.tickAt(now); present > g.tick {
		return (l.tickAt(until) - present + 1) * l.PerTick()
	}
	return (l.tickAt(until)-g.tick)*l.PerTick() + l.sequences() - g.next
}

// Stamp returns from 1 to n IDs of one tick. It borrows ticks that start up to lead ms after now.
func (g *Generator) Stamp(now, lead, n, tag int64) (dao.Range, error) {
	l := g.layout
	tick, next := g.tick, g.next
	if present := l.tickAt(now); present > tick || (!g.stamped && next == l.sequences()) {
		tick, next = max(present, tick+1), g.randomStart()
	} else if next == l.sequences() {
		// Counting on into the next tick keeps the low bits as even as the random start made them.
		tick, next = tick+1, l.MinSequence
	}
	switch {
	case tick > l.lastTick():
		return dao.Range{}, ErrLayoutEnded
	case l.startOf(tick) > g.until:
		return dao.Range{}, ErrWindowEnded
	case l.startOf(tick) > now+lead:
		return dao.Range{}, ErrTooEarly
	}
	n = min(n, l.sequences()-next)
	g.tick, g.next, g.stamped = tick, next+n, true
	return dao.Range{First: l.id(tick, g.worker, next, tag), Last: l.id(tick, g.worker, next+n-1, tag), Stride: 1 << l.TagBits}, nil
}

func (g *Generator) randomStart() int64 {
	least, span := g.layout.starts()
	return least + g.random(span)
}

// starts are the sequences that a tick may start at. They skip whole blocks of 16 where low sequences are reserved, so that id mod 16 stays even.
func (l Layout) starts() (least, span int64) {
	least = (l.MinSequence + 15) / 16 * 16
	if least >= l.sequences() {
		least = l.MinSequence
	}
	return least, min(l.sequences()-least, randomStarts)
}

// EvenShards is the largest power of two by which the IDs divide evenly at any traffic. With a tag field, callers choose the low bits.
func (l Layout) EvenShards() int64 {
	if l.TagBits > 0 {
		return 1
	}
	_, span := l.starts()
	return span & -span
}
