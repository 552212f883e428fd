package roll

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
)

var errOtherSettings = service.Fail(service.ErrStoreUnavailable,
	"the deployment's settings changed after this node started, so it reserves nothing; restart it with the new configuration")

// member is one process on the roll of one stripe. Only its loop touches the fields, but for the gate.
type member struct {
	*Roll
	id     string
	stripe int
	db     Stripe
	gate   *gate

	veteran  bool      // it has been admitted, and so can vouch for the database in a later life (rule V9)
	stopping bool      // it is leaving
	known    dao.Roll  // the latest that lacked nothing which this process knew
	served   dao.Roll  // the latest that it was admitted under
	beat     int64     // the revision that it wrote last
	beatAt   time.Time // when that was
	entered  time.Time // when it said that it is present in the open call
	seenFrom time.Time // when the others have had time to see it on the roll
	answered string    // the term in which the database last got all that it remembers
	findings findings  // of its answers, until a call closes
	silence  silence
	guess    int64 // the token of the last guess that it has seen
}

func newMember(r *Roll, id string, stripe int) *member {
	db := r.cfg.Stripes[stripe]
	g := &gate{id: id, db: db, wake: make(chan struct{}, 1), changed: make(chan struct{}), memory: newMemory(r.cfg.Kept)}
	return &member{Roll: r, id: id, stripe: stripe, db: db, gate: g}
}

func (m *member) run(ctx context.Context) {
	for conflicts := 0; ctx.Err() == nil; {
		wrote, err := m.step(ctx)
		pause := poll
		if m.needed() && m.gate.admission() == nil {
			pause = hurry
		}
		conflicts++
		switch {
		case errors.Is(err, dao.ErrConflict):
			pause = m.cfg.Random.Backoff(conflicts-1, pause)
		case err == nil && wrote:
			conflicts = 0
			continue
		default:
			conflicts = 0
			m.noteFailure(ctx, err)
		}
		_ = service.SleepUnless(ctx, m.cfg.Random.About(pause), m.gate.wake)
	}
	if m.gate.admission() == nil {
		m.gate.refuse(service.Stopping())
	}
}

func (m *member) noteFailure(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && m.gate.admission() == nil {
		m.gate.refuse(service.Unavailable("the database", err))
	}
}

// step looks at the database once, and makes at most one write to the roll.
func (m *member) step(ctx context.Context) (wrote bool, err error) {
	if !m.hasJoined(ctx) {
		return false, nil
	}
	if !m.needed() {
		return false, m.handOver(ctx)
	}
	seen, err := m.look(ctx)
	if err != nil {
		return false, err
	}
	if !m.veteran && IsUnverified(seen) {
		unverified := Unverified(m.stripe, seen)
		m.setAlarm(alarm.Unverified, m.stripe, unverified)
		return false, unverified
	}
	m.setAlarm(alarm.Unverified, m.stripe, nil)

	roll, lost := &seen.Roll, m.lacksKnown(seen.Roll)
	if !lost {
		m.known = seen.Roll
	}
	m.report(seen)
	m.noteStripeHalts(seen)
	me := find(roll, m.id)
	switch {
	case roll.Call == nil && roll.Revision != 0 && seen.Life.Is(roll.Life) && !lost && !m.gate.hasProof():
		return m.serve(ctx, seen)
	case roll.Call == nil || !seen.Life.Is(roll.Call.Life) || (me != nil && me.Answered && m.gate.hasProof()):
		return true, m.open(ctx, seen, lost)
	case lost || me == nil || me.Beat < roll.Call.Opened:
		return true, m.enter(ctx, seen, edited(seen.Roll), lost)
	}
	m.gate.pause(errCalling)
	if !me.Answered || m.stopping != me.Stopped {
		return m.answer(ctx, seen)
	}
	return m.close(ctx, seen)
}

// hasJoined is false while the guard itself stops every write. With a witness, the registry says whether that vouches.
func (m *member) hasJoined(ctx context.Context) bool {
	_, err := m.cfg.Gate.StripeFence(ctx, m.stripe)
	if err != nil && ctx.Err() == nil {
		m.standDown()
	}
	if err == nil && m.cfg.Witness {
		_, err = m.cfg.Gate.Identity(ctx)
	}
	return err == nil
}

// standDown is for a process whose deployment has gone on without it. It can no longer say who has served.
func (m *member) standDown() {
	m.veteran, m.known, m.beat = false, dao.Roll{}, 0
	m.gate.pause(nil)
}

// checkSettings comes before a process puts itself on a roll, since the guard may not have noticed new settings yet.
func (m *member) checkSettings(ctx context.Context) error {
	fence, err := m.cfg.Gate.StripeFence(ctx, m.stripe)
	if err != nil {
		return err
	}
	stored, err := service.Bounded(dao.FromPrimary(ctx), m.db.Settings)
	switch {
	case err != nil:
		return err
	case stored.Revision == 0:
		return errors.New("the deployment's settings are missing; is a restore under way?")
	case dao.PlainFence(stored.Fence) != dao.PlainFence(fence):
		m.standDown()
		return errOtherSettings
	}
	return nil
}

func (m *member) look(ctx context.Context) (dao.Sighting, error) {
	if err := m.cfg.Gate.Outage(); err != nil && m.stripe == 0 && !m.stopping { // the guard's probe is the one that tries (rule B3)
		return dao.Sighting{}, err
	}
	seen, err := service.Bounded(dao.FromPrimary(ctx), m.gate.look)
	if err == nil {
		m.silence.see(seen.Roll)
	}
	return seen, err
}

// lacksKnown reports whether a roll has lost a write that this process made or saw.
func (m *member) lacksKnown(roll dao.Roll) bool {
	me := find(&roll, m.id)
	return roll.Revision < m.known.Revision || closedAt(roll) < closedAt(m.known) ||
		roll.Departed.Count < m.known.Departed.Count || (me != nil && me.Beat < m.beat)
}

// closedAt is the last revision of a roll that had no open call.
func closedAt(roll dao.Roll) int64 {
	if roll.Call != nil {
		return roll.Call.Since
	}
	return roll.Revision
}

// nextRevision is a time, so that a revision from before a restore never comes round again.
func (m *member) nextRevision(seen dao.Sighting) int64 {
	return max(seen.Roll.Revision+1, m.known.Revision+1, seen.Now)
}

// write replaces a roll. If the process is on it, that is its heartbeat too.
func (m *member) write(ctx context.Context, seen dao.Sighting, next dao.Roll) error {
	next.Revision, next.Time = m.nextRevision(seen), seen.Now
	me, claims := find(&next, m.id), m.gate.claims(seen.Now)
	if me != nil {
		me.Beat, me.Time, me.Windows = next.Revision, seen.Now, windowsOf(claims)
	}
	if err := service.Do(ctx, func(ctx context.Context) error { return m.db.SwapRoll(ctx, seen, next) }); err != nil {
		return err
	}
	m.known = next
	if me != nil {
		m.beat, m.beatAt = next.Revision, time.Now()
		m.gate.noteShown(claims, m.seenBy(seen))
	}
	return nil
}

// seenBy is when a write that has just been made is known to the others, and on the server's disk.
func (m *member) seenBy(before dao.Sighting) time.Time {
	alone := len(before.Roll.Members) == 0 || (len(before.Roll.Members) == 1 && before.Roll.Members[0].ID == m.id)
	if alone && before.Life.Durable {
		return time.Now()
	}
	return time.Now().Add(seenWithin)
}

// handOver leaves the roll, once the witness vouches.
func (m *member) handOver(ctx context.Context) error {
	for _, kind := range []alarm.Kind{alarm.Unverified, alarm.Rewound, alarm.Estimated} {
		m.setAlarm(kind, m.stripe, nil)
	}
	if m.beat == 0 {
		return nil
	}
	m.gate.refuse(errCalling)
	seen, err := m.look(ctx)
	if err == nil && find(&seen.Roll, m.id) != nil {
		err = m.depart(ctx, seen)
	}
	if err == nil {
		m.standDown()
	}
	return err
}

// leave answers an open call, or else takes the process off the roll.
func (m *member) leave(ctx context.Context) {
	m.stopping = true
	m.gate.refuse(service.Stopping())
	for m.beat != 0 {
		wrote, err := m.step(ctx)
		if errors.Is(err, dao.ErrConflict) {
			wrote, err = true, service.Sleep(ctx, m.cfg.Random.Backoff(0, hurry))
		}
		if err != nil {
			m.cfg.Log.Warn("this node is still on the database's roll, so a failover in the next minute would wait for it", zap.Error(err))
		}
		if err != nil || !wrote {
			return
		}
	}
}
