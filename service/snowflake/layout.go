// Package snowflake turns a worker ID and a window of time into IDs, and decodes them. It reads no
// clock and does no I/O. The generator keeps rules W1 and W5.
package snowflake

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/clock"
)

// Layout is how an ID divides into time, worker, sequence and tag, from the high bits to the low.
// Its methods expect one that has passed Validate.
type Layout dao.Layout

// DatacenterBits is how many of the upper worker bits name a datacenter.
const DatacenterBits = 5

// lastMS is the end of the year 9999, after which a time has no RFC 3339 form.
const lastMS = 253402300799999

// Preset is a layout by its name.
func Preset(name string) (Layout, error) {
	switch name {
	case "leaf":
		return Layout{EpochMS: 1288834974657, TickMS: 1, TimeBits: 41, WorkerBits: 10, SequenceBits: 12}, nil
	case "js53": // from 2026 to 2095
		return Layout{EpochMS: 1767225600000, TickMS: 1, TimeBits: 41, WorkerBits: 5, SequenceBits: 7}, nil
	case "uid-generator": // this epoch ran out in 2024, and is good only for decoding
		return Layout{EpochMS: 1463673600000, TickMS: 1000, TimeBits: 28, WorkerBits: 22, SequenceBits: 13}, nil
	case "yitter": // which stamps past ticks with sequences 0 to 4 when its clock steps back
		return Layout{EpochMS: 1582136402000, TickMS: 1, TimeBits: 51, WorkerBits: 6, SequenceBits: 6, MinSequence: 5}, nil
	}
	return Layout{}, fmt.Errorf("%q is not a known layout; use leaf, js53, uid-generator or yitter", name)
}

// Bits is the width of an ID.
func (l Layout) Bits() int { return l.TimeBits + l.lowBits() }

// Validate says why a layout is impossible.
func (l Layout) Validate() error {
	switch sum := l.Bits(); {
	case l.TimeBits < 1 || l.WorkerBits < 1 || l.SequenceBits < 1 || l.TagBits < 0:
		return errors.New("the time, worker and sequence fields each need at least 1 bit")
	case sum > 63 || max(l.TimeBits, l.WorkerBits, l.SequenceBits, l.TagBits) > 63:
		return fmt.Errorf("its fields take %d bits (%s), and a positive 64-bit ID has 63", sum, l.widths())
	case l.PerTick() < 1:
		return fmt.Errorf("%d sequence bits leave nothing above the %d sequences that are reserved", l.SequenceBits, l.MinSequence)
	case l.TickMS < 1 || l.TickMS > 1000:
		return fmt.Errorf("a tick of %d ms is not from 1 ms to 1 s", l.TickMS)
	case l.EpochMS < 0 || l.EpochMS > lastMS:
		return fmt.Errorf("the epoch, %d ms, is not from 1970 to 9999", l.EpochMS)
	}
	return nil
}

func (l Layout) widths() string {
	return fmt.Sprintf("%d time + %d worker + %d sequence + %d tag", l.TimeBits, l.WorkerBits, l.SequenceBits, l.TagBits)
}

func (l Layout) String() string {
	text := fmt.Sprintf("%s bits, tick %d ms, epoch %d (%s)", l.widths(), l.TickMS, l.EpochMS, clock.Format(l.EpochMS))
	if l.MinSequence > 0 {
		text += fmt.Sprintf(", sequences from %d", l.MinSequence)
	}
	return text
}

func (l Layout) lowBits() int { return l.WorkerBits + l.SequenceBits + l.TagBits }

// Workers is how many worker IDs there are.
func (l Layout) Workers() int64 { return 1 << l.WorkerBits }

// PerTick is how many IDs one worker can stamp in a tick.
func (l Layout) PerTick() int64 { return l.sequences() - l.MinSequence }

func (l Layout) sequences() int64 { return 1 << l.SequenceBits }

// Supply is the most IDs that one worker can stamp over a span of time.
func (l Layout) Supply(span time.Duration) int64 {
	ticks := span.Milliseconds()/l.TickMS + 1
	return min(ticks, math.MaxInt64/l.PerTick()) * l.PerTick()
}

// tickAt is the tick that contains a time. It is negative before the epoch.
func (l Layout) tickAt(ms int64) int64 {
	if ms < l.EpochMS {
		return -1
	}
	return (ms - l.EpochMS) / l.TickMS
}

func (l Layout) startOf(tick int64) int64 { return l.EpochMS + tick*l.TickMS }

func (l Layout) lastTick() int64 { return min(1<<l.TimeBits-1, l.tickAt(lastMS)) }

// End is the first time at which the time field has run out.
func (l Layout) End() int64 { return l.startOf(l.lastTick() + 1) }

func (l Layout) id(tick, worker, sequence, tag int64) int64 {
	return ((tick<<l.WorkerBits|worker)<<l.SequenceBits|sequence)<<l.TagBits | tag
}

// Highest bounds the IDs whose ticks start no later than a time. It is -1 if there are none.
func (l Layout) Highest(ms int64) int64 {
	return min(l.tickAt(ms), l.lastTick())<<l.lowBits() | (1<<l.lowBits() - 1)
}

// FloorAbove is the earliest floor (rule W1) after which every ID exceeds id.
func (l Layout) FloorAbove(id int64) int64 {
	return l.startOf(min(id>>l.lowBits(), l.lastTick()))
}

// First is the lowest ID of the tick that has a time.
func (l Layout) First(ms int64) (int64, error) {
	if ms < l.EpochMS || ms >= l.End() {
		return 0, service.Invalid("time must be from %s to before %s, which is what this layout spans", clock.Format(l.EpochMS), clock.Format(l.End()))
	}
	return l.id(l.tickAt(ms), 0, 0, 0), nil
}

// CheckTag says why a tag does not fit.
func (l Layout) CheckTag(tag int64) error {
	switch {
	case tag != 0 && l.TagBits == 0:
		return service.Invalid("this snowflake layout has no tag field; leave out tag")
	case tag < 0 || tag >= 1<<l.TagBits:
		return service.Invalid("tag must be from 0 to %d", int64(1)<<l.TagBits-1)
	}
	return nil
}
