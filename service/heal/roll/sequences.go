package roll

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// sequences is a stripe's table, with every reservation and lift shown to the gate.
type sequences struct {
	dao.Sequences
	roll *Roll
	gate *gate
}

// Tables is the table of each stripe, for all that a node does with counters.
func (r *Roll) Tables() (tables []dao.Sequences) {
	for k, stripe := range r.cfg.Stripes {
		if r.cfg.Foreign {
			tables = append(tables, stripe.Sequences)
		} else {
			tables = append(tables, sequences{stripe.Sequences, r, r.members[k].gate})
		}
	}
	return tables
}

// SwapMaxID implements dao.Sequences.
func (s sequences) SwapMaxID(ctx context.Context, fence string, old dao.Counter, maxID int64, hint dao.Hint) error {
	swap := func(ctx context.Context) error { return s.Sequences.SwapMaxID(ctx, fence, old, maxID, hint) }
	if !s.roll.needed() {
		return swap(ctx)
	}
	if maxID <= old.MaxID {
		s.gate.giveBack(old, maxID)
		return swap(ctx)
	}
	return s.gate.reserve(ctx, old, func(ctx context.Context) (found, wrote int64, err error) { return old.MaxID, maxID, swap(ctx) })
}

// Increment implements dao.Sequences.
func (s sequences) Increment(ctx context.Context, fence string, by dao.Increment) (maxID int64, err error) {
	if !s.roll.needed() {
		return s.Sequences.Increment(ctx, fence, by)
	}
	if health := s.gate.health(); health.Problem != nil { // the requests that it is for may give up meanwhile, and leave a gap
		_, err := s.gate.await(ctx)
		return 0, cmp.Or(err, errCalling)
	}
	err = s.gate.reserve(ctx, by.Counter, func(ctx context.Context) (found, wrote int64, err error) {
		maxID, err = s.Sequences.Increment(ctx, fence, by)
		first := maxID - (by.N-1)*by.Stride
		return first - 1, maxID, err
	})
	return maxID, err
}

// reserve guards a write that raises a counter, which it found no higher than some number.
func (g *gate) reserve(ctx context.Context, c dao.Counter, write func(context.Context) (found, wrote int64, err error)) error {
	a, err := g.await(ctx)
	if err == nil {
		err = sleepUntil(ctx, a.from)
	}
	if err != nil {
		return err
	}
	g.mu.Lock()
	known := g.topOf(c.Key()).maxID
	g.mu.Unlock()

	var found, wrote int64
	return g.guard(ctx, a, func(ctx context.Context) (err error) {
		found, wrote, err = write(ctx)
		return err
	}, func(at int64) error {
		if found < known {
			g.doubt(a, true)
			return dao.ErrConflict
		}
		g.raise(c, wrote, at)
		return nil
	})
}

// giveBack comes before the write, so that a counter which was lowered never looks as if it had gone back in time.
func (g *gate) giveBack(old dao.Counter, maxID int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if t := g.topOf(old.Key()); t.maxID == old.MaxID && maxID < t.maxID {
		t.maxID = maxID
		g.keep(t)
	}
}

// Mend returns once a counter that was read below a top of this process is worth reading again. If the primary
// bears that out, the process has proved a loss, and calls the roll.
func (r *Roll) Mend(ctx context.Context, key dao.Key, known int64) error {
	g, table := r.members[key.Stripe].gate, r.cfg.Stripes[key.Stripe]
	a, err := g.await(ctx)
	if err != nil {
		return err
	}
	var stored dao.Counter
	read := func(ctx context.Context) (err error) {
		stored, err = table.Counter(dao.FromPrimary(ctx), key.Code, key.Period)
		return err
	}
	return g.guard(ctx, a, read, func(at int64) error {
		if stored.MaxID < known {
			g.raise(stored, known, at)
			g.doubt(a, true)
		}
		return nil
	})
}

// Change implements dao.Sequences.
func (s sequences) Change(ctx context.Context, code string, edit dao.Edit) (row dao.Biz, err error) {
	err = s.lift(edit, nil, func(edit dao.Edit) (err error) {
		row, err = s.Sequences.Change(ctx, code, edit)
		return err
	})
	return row, err
}

// ChangeAll implements dao.Sequences.
func (s sequences) ChangeAll(ctx context.Context, codes []string, edit dao.Edit, periods []dao.Counter) error {
	return s.lift(edit, periods, func(edit dao.Edit) error { return s.Sequences.ChangeAll(ctx, codes, edit, periods) })
}

// lift remembers the floors that an admin change sets. It does not wait for a call, since raising is safe in any life.
func (s sequences) lift(edit dao.Edit, periods []dao.Counter, change func(dao.Edit) error) error {
	if !s.roll.needed() {
		return change(edit)
	}
	g := s.gate
	g.mu.Lock()
	answers := g.answers
	g.mu.Unlock()

	var lifted []top
	err := change(func(old dao.Biz, found bool) (dao.Biz, error) {
		next, err := edit(old, found)
		if floor := biz.FloorOf(next); err == nil && floor != biz.FloorOf(old) {
			lifted = append(lifted, top{Key: dao.Key{Code: old.Code}, parent: next.Parent, floor: floor, generation: old.Generation + 1})
		}
		return next, err
	})
	if err != nil || len(lifted)+len(periods) == 0 {
		return err
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	at := g.latestRevision()
	for _, t := range lifted {
		t.maxID, t.at = g.topOf(t.Key).maxID, at
		g.keep(t)
	}
	for _, period := range periods {
		g.raise(period, period.MaxID, at)
	}
	if g.answers != answers {
		return service.Fail(service.ErrStoreUnavailable, "the database may have lost this change in a failover; make it again")
	}
	return nil
}

// latestRevision is no lower than the roll's is now, since a revision is a time. It needs mu.
func (g *gate) latestRevision() int64 {
	if g.lastAt.IsZero() {
		return math.MaxInt64
	}
	return max(g.last.Roll.Revision, g.last.Now) + (time.Since(g.lastAt) + poll).Milliseconds()
}

// Bizs implements dao.Sequences. It remembers each floor, so that a lift outlives the node that made it.
func (s sequences) Bizs(ctx context.Context, codes ...string) ([]dao.Biz, error) {
	rows, err := s.Sequences.Bizs(ctx, codes...)
	if !s.roll.needed() {
		return rows, err
	}
	for _, row := range rows {
		if row.Parent == "" && !biz.UnknownOutput(row) && (row.Floor > 0 || row.Series) {
			s.gate.seeFloor(row)
		}
	}
	return rows, err
}

func (g *gate) seeFloor(row dao.Biz) {
	floor := biz.FloorOf(row)
	g.mu.Lock()
	defer g.mu.Unlock()
	t := g.topOf(row.Key())
	if !row.Series || row.Generation <= t.generation { // only the floor of a biz with series can end
		floor = floor.Join(t.floor)
	}
	if floor != t.floor || t.at == 0 { // a biz with series has no top of its own, and its loss must still be seen
		t.floor, t.generation, t.at = floor, row.Generation, g.latestRevision()
		g.keep(t)
	}
}
