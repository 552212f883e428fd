// Package roll makes the running nodes the second record of a database that has no witness (rules V7 to V9).
//
// The database keeps a roll of the processes that reserve in it. When it begins another life, by a restart, a failover
// or a restore, they hold a roll call. No range is issued twice, because:
//
//  1. A write counts only if a read after it shows the same life, and no call since the process was admitted (gate.go).
//  2. A process remembers the top of every write that counted (memory.go).
//  3. To answer a call, it stops counting writes, raises the database to all it remembers, and only then says so (call.go, raise.go).
//  4. Nobody is admitted until the call closes. For a process that never answers, the counters are lifted by an estimate (guess.go).
//
// member.go has the loop that drives this, and members.go who is on the roll. Each stripe has a roll of its own.
package roll

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/counter"
	"github.com/idmint/idmint/service/heal"
)

const (
	poll = time.Second
	// hurry replaces poll while a process is waiting to be admitted.
	hurry = poll / 5
	// openFor is the shortest call. In that time every process that can reach the database has seen it.
	openFor = 2 * poll
	// seenWithin is how long others need to read what a process has written, and a lazy server to flush it.
	seenWithin = poll + poll/2
)

// Stripe is one database, as it is without the checks of this package.
type Stripe struct {
	dao.SettingsStore
	dao.Sequences
}

// Config is all that a Roll needs.
type Config struct {
	Node     string
	Stripes  []Stripe
	Registry dao.Registry // nil unless the worker IDs are in stripe 0
	Gate     counter.Gate
	Witness  bool  // the node writes one, which takes over once it vouches
	Foreign  bool  // the bizs are in Leaf's or Tinyid's table, which is never healed from memory
	Stride   int64 // 1 without striping
	Kept     int   // how many series and periods are remembered at least

	Cover, Heartbeat, LeaseTTL, Horizon time.Duration

	Random service.Random
	Alarms *alarm.Board
	Log    *zap.Logger
}

// Roll is one process's part in the roll of each stripe.
type Roll struct {
	cfg     Config
	members []*member
	lost    *heal.LostBizs
	// stripeHalts is set when a guess about another stripe has written halts into stripe 0, until stripe 0's member has noted that.
	stripeHalts atomic.Bool

	mu       sync.Mutex
	problems map[alarm.Kind][]error // by stripe
}

// New makes a Roll, which admits nothing until Run runs.
func New(cfg Config) *Roll {
	r := &Roll{cfg: cfg, lost: heal.NewLostBizs(cfg.Stripes[0], cfg.Alarms), problems: map[alarm.Kind][]error{}}
	id := cfg.Random.Token()[:16]
	for k := range cfg.Stripes {
		r.members = append(r.members, newMember(r, id, k))
	}
	return r
}

// needed is false once a witness is the second record.
func (r *Roll) needed() bool { return !r.cfg.Gate.Vouches() }

// Run keeps the process on each roll, and answers calls, until ctx ends.
func (r *Roll) Run(ctx context.Context) { r.onEach(ctx, (*member).run) }

// Leave takes the process off each roll, so that no later call waits for it. Call it after the process's last write.
func (r *Roll) Leave(ctx context.Context) { r.onEach(ctx, (*member).leave) }

func (r *Roll) onEach(ctx context.Context, work func(*member, context.Context)) {
	var all sync.WaitGroup
	for _, m := range r.members {
		all.Go(func() { work(m, ctx) })
	}
	all.Wait()
}

// Settled reports whether every stripe has all that the processes know.
func (r *Roll) Settled() bool {
	return !r.needed() || !slices.ContainsFunc(r.members, func(m *member) bool { return !m.gate.health().Serving })
}

// Health says whether stripe 0 takes this process's writes.
func (r *Roll) Health() service.Health {
	if !r.needed() {
		return service.Health{Serving: true}
	}
	return r.members[0].gate.health()
}

// setAlarm keeps one alarm of a kind on while any stripe has a problem.
func (r *Roll) setAlarm(kind alarm.Kind, stripe int, problem error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.problems[kind] == nil {
		r.problems[kind] = make([]error, len(r.members))
	}
	if problem == nil && r.problems[kind][stripe] == nil {
		return
	}
	r.problems[kind][stripe] = problem
	r.cfg.Alarms.Set(kind, "", errors.Join(r.problems[kind]...))
}
