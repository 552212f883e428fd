package status

import (
	"math"
	"slices"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/pace"
	"github.com/idmint/idmint/service/source"
)

// Usage is how a biz stands on this node.
type Usage struct {
	Code, Mode string
	State      State // empty for a deleted biz
	Refused    int64 // requests, since there was last a minute with none
	Opaque     bool
	Buffers    bool // its mode reserves ahead of need, so it lasts for a while without the database
	// Series means that its counters are its series. Their ranges are added up in Current, and the headroom is that of Fullest.
	Series        bool
	Fullest       string
	Rank          int64 // 1 for the first biz that this node served, and so on; 0 if it has not
	Issued        int64
	Rate          float64              // IDs a second
	Lately        float64              // the same, in the last five to ten seconds
	Sample        Sample               // what Rate rests on
	History       [keptSamples]float32 // rates, the latest last
	Current, Next source.Level
	// Headroom is how many numbers are not yet reserved, of Ceiling. Ceiling is 0 if that is not known.
	Headroom, Ceiling int64
	Density           float64       // the part of all numbers that are IDs, which a stride makes less than 1
	Renews            time.Duration // until its pattern begins a new count; 0 for never

	lasts float64 // in seconds, unless it is idle
}

// Left is how many IDs are in memory.
func (u Usage) Left() int64 { return u.Current.Left + u.Next.Left }

// SecondsLeft is how long this node could serve the biz, or each of its series, without the database. It is infinite for an idle one.
func (u Usage) SecondsLeft() float64 {
	switch {
	case u.State.Refuses():
		return 0
	case u.Rate == 0:
		return math.Inf(1)
	}
	return u.lasts
}

// Unreserved is how many IDs are in the headroom.
func (u Usage) Unreserved() float64 { return float64(u.Headroom) * u.Density }

// SecondsToCeiling is how long the biz would last if no other node served it. It is infinite for one that is idle.
func (u Usage) SecondsToCeiling() float64 {
	switch {
	case u.State == Exhausted:
		return 0
	case u.Rate == 0 || u.Ceiling == 0 || u.Series:
		return math.Inf(1)
	}
	return (u.Unreserved() + float64(u.Left())) / u.Rate
}

// HeadroomRatio is from 0 to 1. It is 1 if the headroom is not known.
func (u Usage) HeadroomRatio() float64 {
	if u.Ceiling == 0 {
		return 1
	}
	return float64(u.Headroom) / float64(u.Ceiling)
}

// IsNearCeiling is true once most of the numbers are reserved.
func (u Usage) IsNearCeiling() bool {
	return u.Ceiling > 0 && float64(u.Ceiling-u.Headroom) >= alarmAt*float64(u.Ceiling)
}

// Usage is that of a row that has just been read. m is nil if this node has not served it.
func (t *Tracker) Usage(row dao.Biz, m *Meter) Usage {
	u := t.blank(row)
	if m != nil {
		u = m.Usage()
	}
	reserved := u.Ceiling - u.Headroom // as far as this node has seen
	if row.Pattern == "" {
		reserved = max(reserved, row.MaxID)
	}
	if !u.Series && (row.Pattern == "" || u.Ceiling > 0) {
		u.Ceiling = min(row.Ceiling, biz.NewOutput(row.Output).Capacity)
		u.Headroom = max(u.Ceiling-reserved, 0)
	}
	u.Density, u.State = t.density(row), t.state(row, u, t.troubles.settle(m))
	return u
}

// blank has what the row alone says.
func (t *Tracker) blank(row dao.Biz) Usage {
	buffers := row.Mode == dao.ModeSegment || t.cfg.Modes[row.Mode].SharedStoreIsDown != nil
	return Usage{Code: row.Code, Mode: row.Mode, Opaque: row.OpaqueDigits != 0, Series: biz.HasSeries(row), Buffers: buffers}
}

func (t *Tracker) density(row dao.Biz) float64 {
	if row.Series {
		return 1 / float64(max(row.Stride, 1))
	}
	if t.cfg.Stride > 1 && row.Mode == dao.ModeSegment && row.MaxAgeMS == 0 {
		return float64(t.cfg.Stripes) / float64(t.cfg.Stride)
	}
	return 1 / float64(max(t.cfg.Stride, row.Stride, 1))
}

// Usage is how the subject stands. Of a deleted one, only Issued is measured.
func (m *Meter) Usage() Usage {
	t := m.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	if biz.HasSeries(m.biz.View().Row) { // which is added up by a pass
		t.pass()
	}
	return m.usage(time.Since(t.began))
}

func (m *Meter) usage(now time.Duration) Usage {
	t, s := m.tracker, m.subject.Standing()
	row, has := s.View.Limit(s.Period), t.troubles.settle(m)
	u := t.blank(row)
	u.Rank, u.Issued = m.rank, m.issued.Load()
	if row.Deleted {
		return u
	}
	m.measure(&u, now)
	if row.Halted { // it has not run dry
		u.Rate, u.Lately = 0, 0
	}
	if s.Period != "" {
		row.MaxID = 0 // a period has its own, and only the floor may reach it
	}
	if u.Series {
		m.sumOfSeries(s).describe(&u, now)
	} else {
		u.Current, u.Next, u.lasts = s.Current, s.Next, s.lasts(max(u.Rate, u.Lately))
		u.Headroom, u.Ceiling = max(row.Ceiling-max(row.MaxID, row.Floor, s.Reserved), 0), row.Ceiling
	}
	u.Density, u.Renews, u.Refused = t.density(row), s.Renews, has.requests
	u.State = t.state(s.View.Row, u, has)
	return u
}

// lasts is for how many seconds the numbers would serve a rate. Those of a period are of no use once it has ended.
func (s Standing) lasts(rate float64) float64 {
	seconds := float64(s.Left()+s.Share) / rate
	if s.Renews > 0 && seconds > s.Renews.Seconds() {
		return s.Renews.Seconds() + min(float64(s.Ahead)/rate, s.AheadFor.Seconds())
	}
	return seconds
}

// coverIsShort reports whether max_step keeps a biz from holding a cover (rule B1). It goes by the
// median of the last minute, which a burst does not move.
func (t *Tracker) coverIsShort(row *dao.Biz, u Usage) bool {
	if row.AutoStep || row.Mode != dao.ModeSegment || row.MaxAgeMS != 0 || u.Rate == 0 || u.Series {
		return false
	}
	rates := u.History[keptSamples-rateSamples:]
	slices.Sort(rates)
	inCover := float64(rates[rateSamples/2-1]) * t.cfg.Cover.Seconds()
	return pace.LimitsOf(*row).Short(inCover, u.Headroom/max(t.cfg.Stride, row.Stride))
}
