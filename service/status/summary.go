package status

import (
	"math"
	"slices"
	"time"

	"github.com/idmint/idmint/service/source"
)

// Summary is the part of a Usage that a node tells the others.
type Summary struct {
	Code     string    `json:"biz_code"`
	Mode     string    `json:"mode"`
	State    State     `json:"state"`
	Refused  int64     `json:"refused,omitempty"`
	Issued   int64     `json:"issued,omitempty"`
	Rate     float64   `json:"rate,omitempty"`
	History  []float32 `json:"history,omitempty"`
	Current  [2]int64  `json:"current,omitzero"` // left, and size
	Next     [2]int64  `json:"next,omitzero"`
	Seconds  *float64  `json:"seconds_left,omitempty"`
	Headroom int64     `json:"headroom,omitempty"`
	Ceiling  int64     `json:"ceiling,omitempty"`
}

// InUse is false of a biz that adds nothing to the cluster's figures.
func (u Usage) InUse() bool { return u.Left() > 0 || u.Rate > 0 || u.Refused > 0 }

// Summary shortens the usage.
func (u Usage) Summary() Summary {
	s := Summary{
		Code: u.Code, Mode: u.Mode, State: u.State, Refused: u.Refused, Issued: u.Issued, Rate: math.Round(u.Rate*1000) / 1000,
		Current: [2]int64{u.Current.Left, u.Current.Size}, Next: [2]int64{u.Next.Left, u.Next.Size}, Headroom: u.Headroom, Ceiling: u.Ceiling,
	}
	if slices.Max(u.History[:]) > 0 {
		s.History = u.History[:]
	}
	if seconds := u.SecondsLeft(); !math.IsInf(seconds, 1) {
		s.Seconds = new(math.Round(seconds))
	}
	return s
}

// With adds what another node said of the same biz, some time ago. The state and the time left are the worse of the two.
func (u Usage) With(s Summary, age time.Duration) Usage {
	u.lasts = u.SecondsLeft()
	switch {
	case s.Seconds == nil:
	case s.State == Buffered:
		u.lasts = min(u.lasts, max(*s.Seconds-age.Seconds(), 0))
	default:
		u.lasts = min(u.lasts, *s.Seconds)
	}
	// A halt is in the row, of which this node may have a later reading.
	isWorse := u.State != Halted && s.State != Halted && s.State.Rank() < u.State.Rank()
	if isWorse || u.State == "" {
		u.State = s.State
	}
	u.Refused = u.State.AddRefusals(u.Refused, s.Refused)
	u.Issued += s.Issued
	u.Rate += s.Rate
	u.Current = source.Level{Left: u.Current.Left + s.Current[0], Size: u.Current.Size + s.Current[1]}
	u.Next = source.Level{Left: u.Next.Left + s.Next[0], Size: u.Next.Size + s.Next[1]}
	if u.Ceiling == 0 || (u.Ceiling == s.Ceiling && s.Headroom < u.Headroom) {
		u.Headroom, u.Ceiling = s.Headroom, s.Ceiling
	}
	if len(s.History) == keptSamples {
		passed := int(max(age, 0) / sampleEvery)
		for i := range u.History {
			u.History[i] += s.History[min(i+passed, keptSamples-1)]
		}
	}
	return u
}
