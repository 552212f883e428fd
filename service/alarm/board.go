// Package alarm tells the operator about conditions that need a person: in the log, on a webhook,
// and in the node's status. A condition is announced when it begins and when it ends.
package alarm

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
)

// Kind names a condition. The names are part of the webhook's format.
type Kind string

// The conditions.
const (
	DatabaseDown    Kind = "database_down"
	StripeDown      Kind = "stripe_down"
	RegistryDown    Kind = "registry_down"
	RedisDown       Kind = "redis_down"
	SettingsChanged Kind = "settings_changed"
	RegistryChanged Kind = "registry_changed"
	NoWorker        Kind = "no_worker"
	ClockOffline    Kind = "clock_offline"
	LayoutEnding    Kind = "layout_ending"
	Rewound         Kind = "database_rewound"
	Unverified      Kind = "unverified"
	Estimated       Kind = "counters_estimated"
	BizLost         Kind = "biz_lost"
	EtcdFilling     Kind = "etcd_filling"
	Exhausted       Kind = "exhausted"
	NearCeiling     Kind = "near_ceiling"
	ReserveFailing  Kind = "reserve_failing"
	CoverShort      Kind = "cover_short" // a warning: nothing is wrong yet
)

// Kinds lists the conditions.
func Kinds() []Kind {
	return []Kind{
		DatabaseDown, StripeDown, RegistryDown, RedisDown, SettingsChanged, RegistryChanged, NoWorker, ClockOffline, LayoutEnding, Rewound,
		Unverified, Estimated, BizLost, EtcdFilling, Exhausted, NearCeiling, ReserveFailing, CoverShort,
	}
}

// Warns is true of a condition under which nothing fails yet.
func (k Kind) Warns() bool {
	return k == NearCeiling || k == CoverShort || k == LayoutEnding || k == EtcdFilling
}

// maxPerKind bounds the board. One restore can rewind every biz at once.
const maxPerKind = 100

// Alarm is a condition that has begun, or, with Resolved, one that has ended.
type Alarm struct {
	Kind     Kind      `json:"kind"`
	Biz      string    `json:"biz,omitempty"`
	Message  string    `json:"message"`
	Node     string    `json:"node"`
	Time     time.Time `json:"time"`
	Resolved bool      `json:"resolved"`

	logged   string // the last message in the log
	loggedAt time.Time
	quiet    time.Duration // how long after that a new message stays out of the log
}

// Board holds the alarms that are on.
type Board struct {
	node   string
	log    *zap.Logger
	now    func() time.Time
	notify func(Alarm)

	mu     sync.Mutex
	active map[Kind]map[string]Alarm
}

// NewBoard makes an empty board. notify must not block.
func NewBoard(node string, log *zap.Logger, now func() time.Time, notify func(Alarm)) *Board {
	return &Board{node: node, log: log, now: now, notify: notify, active: map[Kind]map[string]Alarm{}}
}

// Set turns an alarm on, with problem as its message, or off if problem is nil. biz is empty for a
// condition of the whole node.
func (b *Board) Set(kind Kind, biz string, problem error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	a, on := b.active[kind][biz]
	switch {
	case problem == nil && on:
		delete(b.active[kind], biz)
		a.Resolved, a.Time = true, b.now().UTC()
		b.log.Info("alarm resolved", a.fields()...)
		b.notify(a)
	case problem != nil && on:
		a.Message = problem.Error()
		if a.Message != a.logged && time.Since(a.loggedAt) >= a.quiet {
			b.write("alarm continues", &a)
		}
		b.active[kind][biz] = a
	case problem != nil && len(b.active[kind]) < maxPerKind:
		a = Alarm{Kind: kind, Biz: biz, Message: problem.Error(), Node: b.node, Time: b.now().UTC()}
		if b.active[kind] == nil {
			b.active[kind] = map[string]Alarm{}
		}
		b.write("alarm", &a)
		b.active[kind][biz] = a
		b.notify(a)
	}
}

// write logs an alarm's message. One whose cause keeps changing is logged ever more rarely.
func (b *Board) write(event string, a *Alarm) {
	level := zap.ErrorLevel
	if a.Kind == CoverShort {
		level = zap.WarnLevel
	}
	b.log.Log(level, event, append(a.fields(), zap.String("problem", a.Message))...)
	a.logged, a.loggedAt, a.quiet = a.Message, time.Now(), min(2*a.quiet+time.Second, time.Hour)
}

func (a Alarm) fields() []zap.Field {
	if a.Biz == "" {
		return []zap.Field{zap.String("kind", string(a.Kind))}
	}
	return []zap.Field{zap.String("kind", string(a.Kind)), zap.String("biz", a.Biz)}
}

// Active lists the alarms that are on, by kind and biz.
func (b *Board) Active() []Alarm {
	b.mu.Lock()
	defer b.mu.Unlock()
	all := []Alarm{}
	for _, alarms := range b.active {
		all = slices.AppendSeq(all, maps.Values(alarms))
	}
	slices.SortFunc(all, func(x, y Alarm) int { return cmp.Or(cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.Biz, y.Biz)) })
	return all
}
