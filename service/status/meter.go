package status

import (
	"cmp"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/source"
)

const (
	sampleEvery = 5 * time.Second
	keptSamples = 24
	rateSamples = 12 // the rate is that of about a minute
)

// Subject is a biz or a series that this node serves.
type Subject interface{ Standing() Standing }

// Standing is how the counter stands that a subject counts on now. That of a biz with series holds nothing.
type Standing struct {
	View     *biz.View
	Period   string
	Renews   time.Duration // until the next period; 0 for never
	Reserved int64         // the top of all that this node has reserved of it
	source.Stock
	Ahead    int64         // the numbers that it holds of the next period
	AheadFor time.Duration // how long that period is
}

// Meter follows one subject. Its times are from when the tracker began.
type Meter struct {
	tracker *Tracker
	subject Subject
	biz     *biz.Current
	parent  *Meter // nil unless it is a series
	issued  atomic.Int64
	touched atomic.Bool // it is in the list for the next pass
	gone    atomic.Bool

	// Guarded by the tracker's lock.
	opaque  bool
	rank    int64         // 0 until its first pass
	held    source.Level  // what it last added to the totals, or to its parent
	began   time.Duration // when its present spell of use did
	sampled int64         // how much of issued is in history
	history history
	series  *seriesSum // for a biz with series, its own; for a series, the one that has its held
}

// Init readies the meter of a subject. parent is nil unless that is a series.
func (m *Meter) Init(t *Tracker, subject Subject, of *biz.Current, parent *Meter) {
	m.tracker, m.subject, m.biz, m.parent, m.began = t, subject, of, parent, time.Since(t.began)
}

// Count notes IDs that were issued. Those of a series are its parent's too.
func (m *Meter) Count(n int64) {
	m.issued.Add(n)
	if m.parent != nil {
		m.parent.issued.Add(n)
	}
	m.Touch()
}

// Touch has the next pass look at the subject.
func (m *Meter) Touch() {
	if !m.touched.Load() && !m.touched.Swap(true) {
		m.tracker.touchedMu.Lock()
		m.tracker.touched = append(m.tracker.touched, m)
		m.tracker.touchedMu.Unlock()
	}
	if m.parent != nil {
		m.parent.Touch()
	}
}

// Leave is for a series that the node no longer keeps.
func (m *Meter) Leave() {
	m.gone.Store(true)
	m.Touch()
}

// whole is the meter of the biz, which alarms and metrics go by.
func (m *Meter) whole() *Meter { return cmp.Or(m.parent, m) }

// Report implements source.Reporter.
func (m *Meter) Report(o source.Outcome) {
	// One series says nothing of the room that the others have. The alarm is on for as long as callers are refused.
	if m.parent == nil || !errors.Is(o.Err, service.ErrExhausted) {
		m.tracker.troubles.noteOutcome(m.whole(), o)
	}
	m.Touch()
}

// Ended notes how a request ended, and returns that.
func (m *Meter) Ended(err error) error {
	if stateOf(err) != Serving {
		m.tracker.troubles.noteRefusal(m.whole(), err)
		m.Touch()
	}
	return err
}

// history is how many IDs were issued in each sample. The last is being filled.
type history struct {
	sample int32 // the number of the last
	counts [keptSamples + 1]float32
}

// at is the history as it stands at a later time.
func (h history) at(now time.Duration) history {
	later := history{sample: int32(now / sampleEvery)} // it overflows after 340 years
	if passed := int(later.sample - h.sample); passed <= keptSamples {
		copy(later.counts[:], h.counts[max(passed, 0):])
	}
	return later
}

// sample enters in the history what was issued since a time, and returns how much that is.
func (m *Meter) sample(since time.Duration) int64 {
	issued := m.issued.Load() - m.sampled
	m.sampled, m.history = m.sampled+issued, m.history.at(since)
	if issued > 0 && slices.Max(m.history.counts[keptSamples-rateSamples:]) == 0 { // an idle minute does not thin out the rate
		m.began = max(m.began, since)
	}
	m.history.counts[keptSamples] += float32(issued)
	return issued
}

// measure fills in the rates.
func (m *Meter) measure(u *Usage, now time.Duration) {
	counts := m.history.at(now).counts
	for i := range u.History {
		u.History[i] = counts[i] / float32(sampleEvery.Seconds())
	}
	rateOver := func(samples int) float64 {
		issued := float64(u.Issued - m.sampled)
		for _, n := range counts[keptSamples-samples:] {
			issued += float64(n)
		}
		return issued / max(min(now-m.began, now%sampleEvery+time.Duration(samples)*sampleEvery), time.Second).Seconds()
	}
	u.Rate, u.Lately = rateOver(rateSamples), rateOver(1)

	counts[keptSamples] += float32(u.Issued - m.sampled)
	for _, n := range counts[keptSamples-rateSamples:] {
		if n > 0 {
			u.Sample.IDs += float64(n)
			u.Sample.Intervals++
		}
	}
}
