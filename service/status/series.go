package status

import (
	"math"
	"time"

	"github.com/idmint/idmint/service/source"
)

// seriesSum is what the series of a biz add up to. An admin change that drops their ranges, or a new period, starts another.
type seriesSum struct {
	epoch  int32
	period string
	held   source.Level
	// Of the series that were used lately: the one that would run dry first, and the one nearest to its ceiling.
	shortest, fullest *Meter
}

// sumOfSeries is for the meter of a biz with series.
func (m *Meter) sumOfSeries(now Standing) *seriesSum {
	if m.series == nil || m.series.epoch != now.View.Epoch || m.series.period != now.Period {
		m.series = &seriesSum{epoch: now.View.Epoch, period: now.Period}
	}
	return m.series
}

// addToParent replaces what a series last added.
func (m *Meter) addToParent(now time.Duration) {
	sum, u := m.parent.sumOfSeries(m.parent.subject.Standing()), m.usage(now)
	if m.series == sum {
		sum.held.Left, sum.held.Size = sum.held.Left-m.held.Left, sum.held.Size-m.held.Size
	}
	m.series, m.held = sum, source.Level{}
	if m.gone.Load() {
		return
	}
	m.held = source.Level{Left: u.Left(), Size: u.Current.Size + u.Next.Size}
	sum.held.Left, sum.held.Size = sum.held.Left+m.held.Left, sum.held.Size+m.held.Size
	if secondsOfSeries(u) < sum.seconds(now) {
		sum.shortest = m
	}
	if sum.fullest == nil || u.HeadroomRatio() < sum.fullest.usage(now).HeadroomRatio() {
		sum.fullest = m
	}
}

// secondsOfSeries leaves out one that has reached its ceiling, which no outage could make worse.
func secondsOfSeries(u Usage) float64 {
	if u.Rate == 0 || (u.Headroom == 0 && u.Left() == 0) {
		return math.Inf(1)
	}
	return u.lasts
}

func (s *seriesSum) seconds(now time.Duration) float64 {
	if s.shortest == nil || s.shortest.gone.Load() {
		return math.Inf(1)
	}
	return secondsOfSeries(s.shortest.usage(now))
}

// describe fills in the usage of the biz.
func (s *seriesSum) describe(u *Usage, now time.Duration) {
	u.Current, u.lasts = s.held, s.seconds(now)
	if s.fullest != nil {
		fullest := s.fullest.usage(now)
		u.Fullest, u.Headroom, u.Ceiling = fullest.Code, fullest.Headroom, fullest.Ceiling
	}
}
