package roll

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/heal"
)

// This file keeps rule V8: what a process may have reserved, and cannot tell, is covered by an estimate.
// Any number of members may carry out one guess at once. A row that it has changed carries its token.

const (
	maxNodesNamed = 8
	maxEarlier    = 8
	// alarmLasts is how long the alarm of a guess stays on. A biz that it halted goes on saying so.
	alarmLasts = time.Hour
)

// unheardOf counts the processes that left the roll at a time of which the database may have lost writes.
func unheardOf(roll dao.Roll) int64 {
	count := roll.Departed.Count - roll.Call.Departures
	if !roll.Call.Torn {
		return count
	}
	if roll.Departed.Time >= roll.Call.Time {
		count = max(count, min(roll.Departed.Count, earlierNodes))
	}
	if slices.ContainsFunc(roll.Members, func(member dao.Member) bool { return member.Stopped && member.Beat < roll.Call.Opened }) {
		count++
	}
	return count
}

// decideGuess is nil if the answers have made every counter exact.
func (m *member) decideGuess(roll dao.Roll, now int64) *dao.Guess {
	g := &dao.Guess{Token: m.cfg.Random.Number() &^ 3, Time: now, Since: roll.Call.Since, Departures: roll.Call.Departures}
	for _, member := range roll.Members {
		if !member.Answered && !member.New {
			g.Absent, g.Nodes = append(g.Absent, member.ID), append(g.Nodes, member.Node)
		}
		if member.Joined > g.Since {
			g.Newer = append(g.Newer, member.ID)
		}
	}
	if earlier := roll.Guess; earlier != nil && !earlier.Proved {
		g.Earlier = append([]int64{earlier.Token}, earlier.Earlier[:min(len(earlier.Earlier), maxEarlier-1)]...)
	}
	beyondAnswers := unheardOf(roll) > 0 || len(roll.Call.Forgotten) > 0
	if len(g.Absent) == 0 && !beyondAnswers {
		return nil
	}
	g.Nodes, g.Final = g.Nodes[:min(len(g.Nodes), maxNodesNamed)], beyondAnswers || m.cfg.Stride > 1
	g.Processes, g.Forgotten = int64(len(g.Absent))+unheardOf(roll), roll.Call.Forgotten
	return g
}

// excuse is a guess once this process has answered after all.
func (m *member) excuse(g *dao.Guess) *dao.Guess {
	if g == nil || !slices.Contains(g.Absent, m.id) {
		return g
	}
	next := *g
	next.Absent = slices.DeleteFunc(slices.Clone(g.Absent), func(id string) bool { return id == m.id })
	m.gate.mu.Lock()
	defer m.gate.mu.Unlock()
	next.Final = next.Final || len(m.gate.forgottenSince(g.Since)) > 0 || m.served.Departed.Count > g.Departures || len(m.unknownTo(g)) > 0
	return &next
}

// unknownTo lists the members that this process saw, and a guess was made without.
func (m *member) unknownTo(g *dao.Guess) []dao.Member {
	return slices.DeleteFunc(slices.Clone(m.served.Members), func(member dao.Member) bool {
		return member.Joined <= g.Since || slices.Contains(g.Newer, member.ID)
	})
}

func (m *member) closeByGuess(ctx context.Context, seen dao.Sighting) error {
	g := *seen.Roll.Call.Guess
	gone := func(member dao.Member) bool { return !member.Answered || member.Stopped }
	struck := edited(seen.Roll)
	m.strike(&struck, seen.Now, gone)
	if err := m.holdWorkers(ctx, struck.Departed.Windows); err != nil {
		return err
	}
	lifted, halted, err := m.estimateAll(dao.FromPrimary(ctx), g, seen.Roll.Call.Time)
	if err != nil {
		return err
	}
	before := seen.Roll
	seen, err = m.lookAgain(ctx, seen)
	if err != nil {
		return err
	}
	next := edited(seen.Roll)
	if next.Departed.Count != before.Departed.Count || len(next.Members) != len(before.Members) { // there may be more windows to hold
		return dao.ErrConflict
	}
	next.Guess = new(*next.Call.Guess)
	next.Guess.Lifted, next.Guess.Halted, next.Guess.Proved = lifted, halted, next.Call.Proved
	return m.finish(ctx, seen, next, gone)
}

// holdWorkers keeps others from claiming the worker IDs that absent processes may be using.
func (m *member) holdWorkers(ctx context.Context, windows []dao.Window) error {
	if m.cfg.Registry == nil {
		return nil
	}
	for _, w := range windows {
		_, err := m.restoreWorker(ctx, dao.Worker{ID: w.ID, Owner: nobody, ClaimOrder: w.ClaimOrder, ReservedUntil: w.Until})
		if err != nil {
			return err
		}
	}
	return nil
}

// estimateAll lifts or halts each biz in stripe 0, above which every stripe reserves. since is the time from which
// writes may be lost, or 0 if only each row shows that.
func (m *member) estimateAll(ctx context.Context, g dao.Guess, since int64) (lifted, halted int, err error) {
	if m.cfg.Foreign {
		return 0, 0, nil
	}
	from := heal.Sources{Main: m.cfg.Stripes[0]}
	if m.stripe > 0 {
		from.Others = []dao.Sequences{m.db}
	}
	entries, err := heal.TakeCensus(ctx, from)
	if err != nil {
		return 0, 0, err
	}
	entries = slices.DeleteFunc(entries, func(e *heal.Entry) bool { return !m.covers(g, e.Row) })
	for page := range slices.Chunk(entries, service.PageSize) {
		rows, err := m.estimatePage(ctx, g, since, page)
		if err == nil && m.stripe > 0 {
			err = m.mirror(ctx, rows)
		}
		if err != nil {
			return 0, 0, err
		}
		for _, row := range rows {
			if !row.Deleted && row.RewoundFrom > 0 {
				halted++
			} else if !row.Deleted {
				lifted++
			}
		}
	}
	return lifted, halted, nil
}

// covers leaves out a series, which follows its parent, and what no stripe but 0 counts.
func (m *member) covers(g dao.Guess, row dao.Biz) bool {
	if row.Parent != "" || (m.stripe > 0 && (row.Pattern != "" || row.Series || biz.RetiredFrom(row) != "")) {
		return false
	}
	return g.Processes > 0 || slices.Contains(g.Forgotten, everyBiz) || slices.Contains(g.Forgotten, row.Code)
}

// estimatePage returns the rows as they are afterwards.
func (m *member) estimatePage(ctx context.Context, g dao.Guess, since int64, page []*heal.Entry) (map[string]dao.Biz, error) {
	var all, codes []string
	var periods []dao.Counter
	changes := map[string]biz.Guess{}
	for _, e := range page {
		code, from := e.Row.Code, since
		if from <= 0 {
			from = e.Row.UpdateTime.UnixMilli()
		}
		loss := biz.Loss{Now: g.Time, Stride: m.cfg.Stride, Span: max(float64(g.Time-from)/1000, 1), Cover: m.cfg.Cover.Seconds(), Nodes: max(g.Processes, 1)}
		change := biz.Guess{Remedy: loss.Guess(e.Row, e.Reach()), Token: g.Token, Relifts: e.HasLiftedSeries}
		all = append(all, code)
		if change.IsDone(e.Row) {
			continue
		}
		codes, changes[code] = append(codes, code), change
		if change.Ahead != "" {
			periods = append(periods, dao.Counter{Code: code, Period: change.Ahead, MaxID: change.To})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	if len(codes) > 0 {
		edit := func(old dao.Biz, found bool) (dao.Biz, error) {
			return biz.Apply(old, found, changes[old.Code], biz.Inputs{})
		}
		if err := m.cfg.Stripes[0].ChangeAll(ctx, codes, edit, periods); err != nil {
			return nil, err
		}
	}
	return service.ReadBizs(ctx, m.cfg.Stripes[0], all)
}

// mirror repeats the lifts and halts in this stripe, for a node that has not seen them in stripe 0 (rule R7).
func (m *member) mirror(ctx context.Context, rows map[string]dao.Biz) error {
	var tops []top
	var halted []string
	for code, row := range rows {
		tops = append(tops, top{Key: dao.Key{Code: code}, maxID: max(row.MaxID, 1)})
		if row.Halted {
			halted = append(halted, code)
		}
	}
	slices.SortFunc(tops, byKey)
	slices.Sort(halted)
	found := m.findings // which these are no part of
	err := m.raisePage(ctx, tops)
	m.findings = found
	if err != nil || len(halted) == 0 {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	return m.db.ChangeAll(ctx, halted, biz.Edit(biz.StripeHalt{Halted: true}, biz.Inputs{}), nil)
}

// noteStripeHalts sees to it that a restore of stripe 0 cannot erase the halts of a guess about another stripe. No process
// remembers a halt, so it counts as having forgotten every biz.
func (m *member) noteStripeHalts(seen dao.Sighting) {
	if g := seen.Roll.Guess; m.stripe > 0 && g != nil && g.Halted > 0 && g.Token != m.guess {
		m.guess = g.Token
		m.stripeHalts.Store(true)
	}
	if m.stripe == 0 && m.stripeHalts.Swap(false) {
		m.gate.mu.Lock()
		defer m.gate.mu.Unlock()
		m.gate.forgotten[everyBiz] = m.nextRevision(seen)
	}
}

// EndHalts resumes the bizs that a guess has halted, and that nobody has lifted since.
func EndHalts(ctx context.Context, table dao.Sequences, token int64, random service.Random) error {
	change := biz.EndGuess{Token: token}
	list := func(ctx context.Context, after dao.Biz) ([]dao.Biz, error) {
		return table.List(dao.FromPrimary(ctx), dao.Page{After: after.Code, Limit: service.PageSize, Tombstones: true})
	}
	return service.Pages(ctx, list, func(page []dao.Biz) error {
		var codes []string
		for _, row := range page {
			if change.Ends(row) {
				codes = append(codes, row.Code)
			}
		}
		if len(codes) == 0 {
			return nil
		}
		ctx, cancel := context.WithTimeout(ctx, pageTimeout)
		defer cancel()
		return table.ChangeAll(ctx, codes, biz.Edit(change, biz.Inputs{DropToken: random.Number()}), nil)
	})
}

// describeGuess is nil unless the counters have lately come to rest on one.
func describeGuess(stripe int, seen dao.Sighting) error {
	g := seen.Roll.Guess
	if g == nil || seen.Now > g.Time+alarmLasts.Milliseconds() {
		return nil
	}
	var unknown []string
	if len(g.Nodes) > 0 {
		unknown = append(unknown, fmt.Sprintf("these nodes did not answer: %q", g.Nodes))
	}
	if g.Processes > int64(len(g.Nodes)) {
		unknown = append(unknown, "some nodes had stopped since")
	}
	if len(g.Forgotten) > 0 {
		unknown = append(unknown, "a node no longer remembered every series or period")
	}
	text := fmt.Sprintf("%s may have lost writes, and %s. At %s the nodes lifted %d bizs, assuming that each such node reserved max_step numbers, or a million if that is more, once in segment.cover",
		nameOf(stripe), strings.Join(unknown, ", and "), clock.Format(g.Time), g.Lifted)
	if g.Halted > 0 {
		text += fmt.Sprintf(". They halted %d that have series or too little room: stop any such node that still runs, since it holds numbers, and resume each with `%s`", g.Halted, biz.ResumeCommand("CODE"))
	}
	if g.Halted > 0 && !g.Proved {
		text += fmt.Sprintf(", or, if no write was lost, all with `%s`", nothingLostCommand(stripe))
	}
	return errors.New(text)
}
