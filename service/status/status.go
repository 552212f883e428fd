// Package status says how each biz stands on this node: what it has issued, how long it would last without the
// database, how near its ceiling it is, and what its callers get. It sets the alarms that follow from that.
// No ID depends on it.
package status

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/source"
)

// Config is all that a Tracker needs.
type Config struct {
	Stripes  int
	Stride   int64 // 1 without striping
	Cover    time.Duration
	Modes    source.Modes
	Database func() service.Health
	Clock    clock.Source
	Alarms   *alarm.Board
}

// Tracker keeps the status of all bizs of a node, by looking only at those that have changed.
type Tracker struct {
	cfg      Config
	began    time.Time
	troubles troubles

	touchedMu sync.Mutex
	touched   []*Meter // each at most once

	mu sync.Mutex // guards what follows, and the figures of every Meter
	survey
}

// New makes a tracker, whose alarms follow once Run runs.
func New(cfg Config) *Tracker {
	return &Tracker{
		cfg: cfg, began: time.Now(), survey: survey{alarmed: map[string]*Meter{}},
		troubles: troubles{alarms: cfg.Alarms, byBiz: map[*Meter]trouble{}, unseen: map[string]refusal{}},
	}
}

// Run makes a pass each second, until ctx ends. An alarm may end with time alone, so its biz is always looked at.
func (t *Tracker) Run(ctx context.Context) {
	wasDown := 0
	for service.Sleep(ctx, time.Second) == nil {
		down := t.storesDown()
		t.troubles.age(down < wasDown, t.cfg.Database().Problem == nil)
		wasDown = down

		t.mu.Lock()
		for _, a := range t.cfg.Alarms.Active() {
			if m := t.alarmed[a.Biz]; m != nil {
				m.Touch()
			}
		}
		t.pass()
		t.mu.Unlock()
	}
}

func (t *Tracker) storesDown() (n int) {
	if t.cfg.Database().Problem != nil {
		n++
	}
	for mode := range maps.Values(t.cfg.Modes) {
		if mode.SharedStoreIsDown != nil && mode.SharedStoreIsDown() {
			n++
		}
	}
	return n
}

// Health extends the database's health: a node that cannot reserve still serves what it holds.
func (t *Tracker) Health() service.Health {
	health := t.cfg.Database()
	if health.Serving && t.troubles.anyFailing() { // it answers polls, yet is read-only, say
		health.Serving, health.Problem = false, service.Fail(service.ErrStoreUnavailable, "reservations are failing; this node's log has the cause")
	}
	if !health.Serving {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.pass()
		health.Serving = t.totals.Holding > 0
	}
	return health
}

func (t *Tracker) takeTouched() []*Meter {
	t.touchedMu.Lock()
	defer t.touchedMu.Unlock()
	touched := t.touched
	t.touched = nil
	return touched
}
