package status

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
)

const (
	// NamedBizs is how many bizs, the first that a node serves, are always in a Survey.
	NamedBizs   = 200
	worstKept   = 100  // of the others, by each measure
	maxRefusing = 1000 // and of those that refuse callers
	alarmAt     = 0.8  // of the ceiling
)

// Survey is how all bizs stand on this node. Its size and cost do not depend on their number.
type Survey struct {
	Bizs, Holding int64 // how many this node has served, and holds numbers of
	Issued        int64
	// Usages has the first NamedBizs, and of the others those that refuse callers, or are nearest to running dry or to their ceiling.
	Usages []Usage
	// Unseen is the codes that callers ask for while this node cannot look them up.
	Unseen []Usage
	// The sums over those others.
	Others, OpaqueOthers Sums
}

// Sums is what some bizs add up to.
type Sums struct{ Bizs, Issued, Left int64 }

// survey is what the passes have found.
type survey struct {
	at      time.Duration // of the last pass
	totals  Survey        // without Usages
	named   []*Meter
	ranking [4][]ranked // the worst first, by each of measures
	alarmed map[string]*Meter
}

type ranked struct {
	meter   *Meter
	measure float64
}

// measures are smaller for a biz that is worse off.
func measures(u Usage) [4]float64 {
	m := [4]float64{math.Inf(1), u.HeadroomRatio(), math.Inf(1), u.SecondsToCeiling()}
	if u.Buffers {
		m[0] = u.SecondsLeft()
	}
	if u.Ceiling > 0 {
		m[2] = float64(u.Headroom)
	}
	return m
}

// Survey is up to date.
func (t *Tracker) Survey() Survey {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pass()
	all, meters := t.totals, slices.Clone(t.named)
	for _, r := range slices.Concat(t.ranking[:]...) {
		meters = append(meters, r.meter)
	}
	refusing, unseen := t.troubles.refusing()
	slices.SortFunc(refusing, func(a, b *Meter) int { return cmp.Compare(a.biz.Code(), b.biz.Code()) })
	listed := map[*Meter]bool{}
	for _, m := range append(meters, refusing...) {
		if !listed[m] && !m.gone.Load() {
			listed[m], all.Usages = true, append(all.Usages, m.usage(t.at))
		}
	}
	for _, code := range slices.Sorted(maps.Keys(unseen)) {
		if t.cfg.Database().Problem != nil {
			all.Unseen = append(all.Unseen, Usage{Code: code, State: Failing, Refused: unseen[code].requests})
		}
	}
	return all
}

// pass looks at the subjects that were touched since the last one: first the series, and then the bizs that they add up to.
func (t *Tracker) pass() {
	touched, now := t.takeTouched(), time.Since(t.began)
	if len(touched) > 0 {
		t.rankAgain(now)
	}
	for _, m := range touched {
		if m.parent != nil {
			m.touched.Store(false)
			m.sample(t.at)
			m.addToParent(now)
		}
		if m.parent != nil && !m.parent.touched.Swap(true) { // the last pass took it just before the series came
			touched = append(touched, m.parent)
		}
	}
	for _, m := range touched {
		if m.parent == nil {
			m.touched.Store(false)
			issued := m.sample(t.at)
			u := m.usage(now)
			t.count(m, u, issued)
			t.warn(m, u)
		}
	}
	t.at = now
}

func (s *survey) rankAgain(now time.Duration) {
	for k, ranking := range s.ranking {
		for i, r := range ranking {
			ranking[i].measure = measures(r.meter.usage(now))[k]
		}
		slices.SortStableFunc(ranking, func(a, b ranked) int { return cmp.Compare(a.measure, b.measure) })
	}
}

// count replaces what a biz last added to the totals.
func (t *Tracker) count(m *Meter, u Usage, issued int64) {
	isNew, left := m.rank == 0, u.Left()
	if isNew {
		t.totals.Bizs++
		m.rank, m.opaque = t.totals.Bizs, u.Opaque
		t.troubles.seen(u.Code)
	}
	t.totals.Issued += issued
	t.totals.Holding += min(left, 1) - min(m.held.Left, 1)
	gained := left - m.held.Left
	m.held.Left = left
	if m.rank <= NamedBizs {
		if isNew {
			t.named = append(t.named, m)
		}
		return
	}
	sums := &t.totals.Others
	if m.opaque {
		sums = &t.totals.OpaqueOthers
	}
	if isNew {
		sums.Bizs++
	}
	sums.Issued, sums.Left = sums.Issued+issued, sums.Left+gained
	for k, measure := range measures(u) {
		t.ranking[k] = rank(t.ranking[k], ranked{m, measure})
	}
}

func rank(ranking []ranked, r ranked) []ranked {
	full := len(ranking) == worstKept
	if (full && r.measure >= ranking[worstKept-1].measure) || slices.ContainsFunc(ranking, func(other ranked) bool { return other.meter == r.meter }) {
		return ranking
	}
	i, _ := slices.BinarySearchFunc(ranking, r.measure, func(other ranked, measure float64) int { return cmp.Compare(other.measure, measure) })
	return slices.Insert(ranking[:min(len(ranking), worstKept-1)], i, r)
}

// warn sets the alarms that follow from a biz's usage.
func (t *Tracker) warn(m *Meter, u Usage) {
	row, has := &m.biz.View().Row, t.troubles.settle(m)
	var near, short, full error
	switch {
	case row.Deleted:
	case u.Series && float64(row.SeriesCount) >= alarmAt*float64(row.MaxSeries):
		near = fmt.Errorf("biz %q has over %.0f%% of its max_series, %d", u.Code, 100*alarmAt, row.MaxSeries)
	case u.Series && u.IsNearCeiling():
		near = fmt.Errorf("series %q has reserved over %.0f%% of its numbers, which end at %d", u.Fullest, 100*alarmAt, u.Ceiling)
	case u.IsNearCeiling():
		near = fmt.Errorf("biz %q has reserved over %.0f%% of its numbers, which end at %d", u.Code, 100*alarmAt, u.Ceiling)
	}
	if t.coverIsShort(row, u) {
		short = fmt.Errorf("max_step keeps biz %q from lasting segment.cover, %s, without the database; run `idmint biz set %s --auto-step`", u.Code, t.cfg.Cover, u.Code)
	}
	if u.Series && errors.Is(has.cause, service.ErrExhausted) {
		full = has.cause
	}
	alarmed := cmp.Or(near, short, full, has.exhausted) != nil
	if !alarmed && t.alarmed[u.Code] == nil {
		return
	}
	t.cfg.Alarms.Set(alarm.NearCeiling, u.Code, near)
	t.cfg.Alarms.Set(alarm.CoverShort, u.Code, short)
	if u.Series {
		t.cfg.Alarms.Set(alarm.Exhausted, u.Code, full)
	}
	delete(t.alarmed, u.Code)
	if alarmed {
		t.alarmed[u.Code] = m
	}
}
