package roll

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/biz"
)

// earlierNodes stands for the nodes that served a database before it had a roll, as --nodes does for a recovery.
const earlierNodes = 3

// open calls the roll, or begins an open call again, since its answers were for another life.
func (m *member) open(ctx context.Context, seen dao.Sighting, lost bool) error {
	next := edited(seen.Roll)
	if next.Revision == 0 && !m.veteran { // a database that has never had a roll is trusted once
		next.Life = seen.Life
		unused, err := m.isUnused(ctx)
		if err != nil {
			return err
		}
		if unused {
			next.Term = m.cfg.Random.Token()
			return m.found(ctx, seen, next)
		}
	}
	reopen(&next, seen.Life, m.nextRevision(seen), m.cfg.Random)
	return m.enter(ctx, seen, next, lost)
}

// reopen gives a roll a call that nobody has answered. revision is that of the write.
func reopen(roll *dao.Roll, life dao.Life, revision int64, random service.Random) {
	if roll.Call == nil {
		roll.Call = &dao.Call{Since: roll.Revision, Time: roll.Time, Departures: roll.Departed.Count}
	}
	roll.Term = random.Token()
	roll.Call.Life, roll.Call.Opened, roll.Call.Guess = life, revision, nil
	for i := range roll.Members {
		roll.Members[i].Answered = roll.Members[i].Stopped // a database that has its stop has what it raised
	}
}

// isUnused reports whether the database has no counter and no worker, as before a deployment's first request.
func (m *member) isUnused(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, service.StoreTimeout)
	defer cancel()
	rows, err := m.db.List(ctx, dao.Page{Limit: service.PageSize, Tombstones: true, WithSeries: true})
	hasCounted := func(row dao.Biz) bool { return biz.HasReserved(row) || row.Pattern != "" || m.cfg.Foreign }
	if err != nil || len(rows) == service.PageSize || slices.ContainsFunc(rows, hasCounted) {
		return false, err
	}
	if m.stripe > 0 || m.cfg.Registry == nil {
		return m.stripe == 0 || len(rows) == 0, nil
	}
	roster, err := m.cfg.Registry.Roster(ctx)
	return len(roster.Workers) == 0, err
}

// found writes the first roll, with nobody on it.
func (m *member) found(ctx context.Context, seen dao.Sighting, first dao.Roll) error {
	if err := m.checkSettings(ctx); err != nil {
		return err
	}
	return m.write(ctx, seen, first)
}

// enter says that the process is present, so that the call waits for its answer, and adds whom the roll has lost.
func (m *member) enter(ctx context.Context, seen dao.Sighting, next dao.Roll, lost bool) error {
	m.gate.pause(errCalling)
	if err := m.checkSettings(ctx); err != nil {
		return err
	}
	if lost {
		m.addKnown(&next, seen.Now)
	}
	next.Call.Vouched = next.Call.Vouched || m.veteran
	next.Call.Proved = next.Call.Proved || lost || m.findings.behind || m.gate.hasProof()
	m.enrol(&next, seen)
	me := find(&next, m.id)
	me.Answered, me.New = false, me.New && m.served.Revision == 0
	if err := m.write(ctx, seen, next); err != nil {
		return err
	}
	m.entered, m.answered = time.Now(), ""
	m.cfg.Log.Info("answering a roll call; until it closes, this node serves from memory", zap.Int("stripe", m.stripe))
	return nil
}

// addKnown brings a roll that has gone back in time up to what this process last knew of it.
func (m *member) addKnown(next *dao.Roll, now int64) {
	next.Departed = joinDeparted(next.Departed, m.known.Departed, now)
	if m.known.Revision > next.Call.Since { // those that have left since are in the count of departures, and cannot answer
		next.Members = slices.DeleteFunc(next.Members, func(member dao.Member) bool {
			return member.Beat <= next.Call.Since && find(&m.known, member.ID) == nil && next.Departed.Count > next.Call.Departures
		})
	}
	for _, known := range m.known.Members {
		known.Answered, known.Stopped = false, false
		switch stored := find(next, known.ID); {
		case stored == nil:
			next.Members = append(next.Members, known)
		case stored.Beat < known.Beat && stored.Beat < next.Call.Opened:
			stored.Time, stored.Windows = known.Time, known.Windows
			stored.New = stored.New && known.New
		}
	}
}

// answer gives the database all that the process remembers. It waits a poll first, since a dump may still be loading.
func (m *member) answer(ctx context.Context, seen dao.Sighting) (wrote bool, err error) {
	if time.Since(m.entered) < poll && !m.stopping {
		return false, nil
	}
	if err := m.raiseAll(ctx, seen); err != nil {
		return false, err
	}
	seen, err = m.lookAgain(ctx, seen)
	if err != nil {
		return false, err
	}
	next := edited(seen.Roll)
	me := find(&next, m.id)
	if me == nil {
		return false, dao.ErrConflict
	}
	me.Answered, me.Stopped = true, m.stopping
	m.tell(next.Call)
	next.Guess, next.Call.Guess = m.excuse(next.Guess), m.excuse(next.Call.Guess)
	m.answered, m.seenFrom = next.Term, m.entered.Add(seenWithin)
	return true, m.write(ctx, seen, next)
}

// tell adds what the process found to a call.
func (m *member) tell(call *dao.Call) {
	found, since := m.findings, call.Since
	call.Proved = call.Proved || found.behind
	if found.behind && found.earliest < call.Since {
		call.Torn, call.Time = true, min(call.Time, found.written)
	}
	if call.Since == 0 && call.Time == 0 {
		call.Time = found.written
	}
	if call.Torn {
		since = 0
	}
	m.gate.mu.Lock()
	defer m.gate.mu.Unlock()
	call.Forgotten = joinForgotten(call.Forgotten, m.gate.forgottenSince(since))
}

// close ends a call that this process has answered, once there is nobody left to wait for (rule V8).
func (m *member) close(ctx context.Context, seen dao.Sighting) (wrote bool, err error) {
	next := edited(seen.Roll)
	call := next.Call
	if time.Since(m.entered) < openFor || m.stopping {
		return false, nil
	}
	// A server that flushes every commit, and has only restarted, has lost nothing.
	whole := seen.Life.Continues(next.Life) && !call.Proved && (next.Life.Durable || seen.Life.Is(next.Life))
	awaited := func(member dao.Member) bool {
		return !member.Answered && !member.New && (!whole || member.Beat >= call.Opened) && !m.isSilent(member)
	}
	if call.Guess == nil && slices.ContainsFunc(next.Members, awaited) {
		return false, nil
	}
	if call.Guess == nil && !whole {
		call.Guess = m.decideGuess(next, seen.Now)
		if call.Guess != nil {
			return true, m.write(ctx, seen, next)
		}
	}
	if call.Guess != nil {
		return true, m.closeByGuess(ctx, seen)
	}
	if call.Since == 0 && !call.Vouched {
		next.Departed = dao.Departed{Count: next.Departed.Count + earlierNodes, Time: seen.Now}
	}
	return true, m.finish(ctx, seen, next, func(member dao.Member) bool { return member.Stopped || (member.New && !member.Answered) })
}

// finish records the life, which admits the members that are left.
func (m *member) finish(ctx context.Context, seen dao.Sighting, next dao.Roll, gone func(dao.Member) bool) error {
	m.strike(&next, seen.Now, gone)
	next.Life, next.Call = seen.Life, nil
	for i := range next.Members {
		next.Members[i].Answered, next.Members[i].New = false, false
	}
	return m.write(ctx, seen, next)
}

// report sets the alarms that follow from a roll.
func (m *member) report(seen dao.Sighting) {
	var rewound error
	if call := seen.Roll.Call; call != nil && call.Proved {
		rewound = fmt.Errorf("%s went back in time; the nodes are raising it to what they remember", nameOf(m.stripe))
	}
	m.setAlarm(alarm.Rewound, m.stripe, rewound)
	m.setAlarm(alarm.Estimated, m.stripe, describeGuess(m.stripe, seen))
}

func nameOf(stripe int) string {
	if stripe == 0 {
		return "the database"
	}
	return fmt.Sprintf("stripe %d", stripe)
}
