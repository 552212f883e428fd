// Package heal answers what happens after a restore, or a failover that lost writes.
//
// A node notices in three ways:
//
//   - Each reservation compares the database with the witness, and with the node's own last range (counter.go).
//   - Each second it checks the counter that it reserved for last. At the first sign of a rewind, it checks all (watch.go).
//   - At its start, at any such sign, in each new life of the database, and every hour, it compares all that the witness has
//     with the database (sweep.go).
//
// What follows is in remedy.go. With a witness that vouches, the database is lifted to it, and no request fails
// (rules R1 and V1 to V5). Without one, the nodes raise it to what they remember: see package roll.
//
// census.go reads every counter in every store, for `idmint recover`, `adopt` and `move`.
package heal

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/counter"
)

const poll = time.Second

// Config is all that a Healer needs.
type Config struct {
	counter.Config
	EarlierNow func() int64 // the earlier of this machine's clock and the database's
	Alarms     *alarm.Board
	Lives      []dao.Rolls // of each stripe
	// Mend is for a counter that was read below a top of this node, with no witness. It returns once that is worth reading again.
	Mend func(ctx context.Context, key dao.Key, top int64) error
}

// Healer is one node's part in it. Any number may run at once.
type Healer struct {
	cfg      Config
	database *counter.Database
	latest   []atomic.Pointer[Counter] // that this node reserved for, on each stripe
	suspects suspects
	rewinds  rewinds
	wake     chan struct{}
	sweeping atomic.Bool // a pass is under way
	lost     *LostBizs   // only the sweep touches it
}

// New makes a healer, which looks for nothing by itself until Run runs.
func New(cfg Config) *Healer {
	return &Healer{
		cfg: cfg, database: counter.NewDatabase(cfg.Config), latest: make([]atomic.Pointer[Counter], len(cfg.Stripes)), wake: make(chan struct{}, 1),
		lost: NewLostBizs(cfg.Stripes[0], cfg.Alarms), suspects: suspects{wake: make(chan struct{}, 1)}, rewinds: rewinds{alarms: cfg.Alarms, byBiz: map[string]map[*Counter]rewind{}},
	}
}

// Run watches and sweeps until ctx ends.
func (h *Healer) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { h.checkSuspects(ctx) })
	for stripe := range h.latest {
		loops.Go(func() { h.watch(ctx, stripe) })
	}
	if h.cfg.Witness != nil {
		loops.Go(func() { h.sweep(ctx) })
		for stripe := range h.cfg.Lives {
			loops.Go(func() { h.watchLife(ctx, stripe) })
		}
	}
	loops.Wait()
}

// Wake asks for a sweep, after a sign that a store has forgotten something.
func (h *Healer) Wake() { service.Nudge(h.wake) }

// Tally counts this node's reservations.
func (h *Healer) Tally() counter.Tally { return h.database.Tally() }
