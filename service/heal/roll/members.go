package roll

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/idmint/idmint/dao"
)

// These keep the roll within the 64 KB of its column.
const (
	maxMembers         = 250
	maxNodeName        = 32
	maxDepartedWindows = 128
)

func find(roll *dao.Roll, id string) *dao.Member {
	i := slices.IndexFunc(roll.Members, func(member dao.Member) bool { return member.ID == id })
	if i < 0 {
		return nil
	}
	return &roll.Members[i]
}

// edited is a copy of a roll that can be changed.
func edited(roll dao.Roll) dao.Roll {
	roll.Members = slices.Clone(roll.Members)
	if roll.Call != nil {
		roll.Call = new(*roll.Call)
	}
	return roll
}

// enrol puts this process on a roll. In one that is full, as after a crash loop, it replaces the longest silent.
func (m *member) enrol(next *dao.Roll, seen dao.Sighting) {
	if find(next, m.id) != nil {
		return
	}
	if len(next.Members) >= maxMembers {
		oldest := slices.MinFunc(next.Members, func(a, b dao.Member) int { return cmp.Compare(a.Beat, b.Beat) })
		m.strike(next, seen.Now, func(member dao.Member) bool { return member.ID == oldest.ID })
	}
	name := strings.ToValidUTF8(m.cfg.Node[:min(len(m.cfg.Node), maxNodeName)], "")
	next.Members = append(next.Members, dao.Member{ID: m.id, Node: name, Joined: m.nextRevision(seen), New: next.Call != nil && m.served.Revision == 0})
}

// strike takes some members off a roll. No later write of theirs counts, but they may be stamping IDs in their windows.
func (m *member) strike(next *dao.Roll, now int64, gone func(dao.Member) bool) {
	next.Members = slices.DeleteFunc(next.Members, func(member dao.Member) bool {
		if !gone(member) {
			return false
		}
		if !member.New {
			next.Departed = joinDeparted(next.Departed, dao.Departed{Count: next.Departed.Count + 1, Time: now, Windows: m.reach(member, now)}, now)
		}
		return true
	})
}

// reach is how far a member's windows can have been renewed by now.
func (m *member) reach(member dao.Member, now int64) []dao.Window {
	windows := slices.Clone(member.Windows)
	if member.Stopped {
		return windows
	}
	for i, w := range windows {
		windows[i].Until = now + max(w.Until-member.Time, m.cfg.Horizon.Milliseconds()) + m.cfg.Heartbeat.Milliseconds() + clockSlack
	}
	return windows
}

// joinDeparted keeps the longest window of each worker ID, unless that is well past.
func joinDeparted(a, b dao.Departed, now int64) dao.Departed {
	all := slices.Concat(a.Windows, b.Windows)
	slices.SortFunc(all, func(x, y dao.Window) int { return cmp.Or(cmp.Compare(y.Until, x.Until), cmp.Compare(x.ID, y.ID)) })
	joined := dao.Departed{Count: max(a.Count, b.Count), Time: max(a.Time, b.Time)}
	for _, w := range all {
		i := slices.IndexFunc(joined.Windows, func(kept dao.Window) bool { return kept.ID == w.ID })
		if i >= 0 {
			joined.Windows[i].ClaimOrder = max(joined.Windows[i].ClaimOrder, w.ClaimOrder)
		} else if w.Until+clockSlack >= now && len(joined.Windows) < maxDepartedWindows {
			joined.Windows = append(joined.Windows, w)
		}
	}
	return joined
}

// serve is a step with no call open.
func (m *member) serve(ctx context.Context, seen dao.Sighting) (wrote bool, err error) {
	isOn := find(&seen.Roll, m.id) != nil
	switch {
	case m.stopping && isOn && m.answered == seen.Roll.Term:
		return false, m.depart(ctx, seen)
	case !isOn || m.answered != seen.Roll.Term:
		return true, m.join(ctx, seen)
	}
	if m.gate.admission() == nil {
		m.gate.admit(&admission{life: seen.Life, term: seen.Roll.Term, from: m.seenFrom, revision: seen.Roll.Revision})
	}
	m.veteran, m.served, m.findings = true, seen.Roll, findings{}
	if m.stripe == 0 {
		m.lost.Review(ctx)
	}
	return false, m.tend(ctx, seen)
}

// join is for a process that is new, or that the last call has closed without.
func (m *member) join(ctx context.Context, seen dao.Sighting) error {
	if m.veteran {
		m.gate.pause(errCalling)
	} else {
		m.gate.pause(nil)
	}
	if err := m.checkSettings(ctx); err != nil {
		return err
	}
	if err := m.raiseAll(ctx, seen); err != nil {
		return err
	}
	seen, err := m.lookAgain(ctx, seen)
	if err != nil {
		return err
	}
	next := edited(seen.Roll)
	wasAbsent := next.Guess != nil && slices.Contains(next.Guess.Absent, m.id)
	if m.findings.behind && !wasAbsent { // the call took it that nothing was lost
		m.known = m.served
		return m.open(ctx, seen, true)
	}
	if wasAbsent {
		unseen := dao.Roll{Members: m.unknownTo(next.Guess), Departed: m.served.Departed}
		m.strike(&unseen, seen.Now, func(dao.Member) bool { return true })
		if err := m.holdWorkers(ctx, unseen.Departed.Windows); err != nil {
			return err
		}
	}
	next.Guess = m.excuse(next.Guess)
	wasOn := find(&next, m.id) != nil
	m.enrol(&next, seen)
	if err := m.write(ctx, seen, next); err != nil {
		return err
	}
	m.answered = next.Term
	if !wasOn || !m.veteran {
		m.seenFrom = m.seenBy(seen)
	}
	return nil
}

// lookAgain follows work that took a while. It is a conflict if the roll has had a call since, or has lost a write.
func (m *member) lookAgain(ctx context.Context, before dao.Sighting) (dao.Sighting, error) {
	seen, err := m.look(ctx)
	same := seen.Life.Is(before.Life) && seen.Roll.Term == before.Roll.Term && (seen.Roll.Call == nil) == (before.Roll.Call == nil)
	if err == nil && (!same || m.lacksKnown(seen.Roll)) {
		err = dao.ErrConflict
	}
	return seen, err
}

// tend writes the heartbeat, and takes off the roll whoever has had none for the lease's time.
func (m *member) tend(ctx context.Context, seen dao.Sighting) error {
	next := edited(seen.Roll)
	if g := next.Guess; g != nil && len(g.Absent) == 0 && !g.Final {
		if err := EndHalts(ctx, m.cfg.Stripes[0], g.Token, m.cfg.Random); err != nil {
			return err
		}
		next.Guess = nil
	}
	next.Life.Durable = seen.Life.Durable
	m.strike(&next, seen.Now, m.isSilent)

	unshown := slices.ContainsFunc(m.gate.claims(seen.Now), func(c claim) bool { return c.shown.IsZero() })
	changed := next.Guess != seen.Roll.Guess || next.Life != seen.Roll.Life || len(next.Members) != len(seen.Roll.Members)
	if !changed && !unshown && time.Since(m.beatAt) < m.cfg.Heartbeat {
		return nil
	}
	return m.write(ctx, seen, next)
}

func (m *member) isSilent(member dao.Member) bool {
	return member.ID != m.id && m.silence.of(member.ID) >= m.cfg.LeaseTTL
}

// depart is a clean stop. A database that has this write has all the process's others.
func (m *member) depart(ctx context.Context, seen dao.Sighting) error {
	next := edited(seen.Roll)
	me := find(&next, m.id)
	me.Stopped, me.Windows = true, windowsOf(m.gate.claims(seen.Now))
	m.strike(&next, seen.Now, func(member dao.Member) bool { return member.ID == m.id })
	return m.write(ctx, seen, next)
}

// silence times how long each member has written nothing, while this process was watching. A member is not to blame
// for the time in which the database was down, or this process paused.
type silence struct {
	term     string
	open     bool
	lookedAt time.Time
	beats    map[string]beatSeen
}

type beatSeen struct {
	beat  int64
	since time.Time
}

func (s *silence) see(roll dao.Roll) {
	earlier, now := s.beats, time.Now()
	if roll.Term != s.term || (roll.Call != nil) != s.open || now.Sub(s.lookedAt) > 5*poll {
		earlier = nil
	}
	*s = silence{term: roll.Term, open: roll.Call != nil, lookedAt: now, beats: make(map[string]beatSeen, len(roll.Members))}
	for _, member := range roll.Members {
		seen, found := earlier[member.ID]
		if !found || seen.beat != member.Beat {
			seen = beatSeen{member.Beat, now}
		}
		s.beats[member.ID] = seen
	}
}

func (s *silence) of(id string) time.Duration { return s.lookedAt.Sub(s.beats[id].since) }
