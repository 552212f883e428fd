// Package reserve takes ranges from the counters in the database, for every mode. It keeps rules S1, S2,
// S5, S6 and V2. Read try, in reserve.go: every write that leads to an ID is there.
package reserve

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// try is one attempt at a range: read, decide, write, witness. No number is in two ranges, because:
//
//  1. A range lies between the max_id that a write found and the one that it wrote, so two ranges
//     of one database never overlap (S1). Ranges of two stripes differ modulo the stride.
//  2. Only an acknowledged write yields a range. Any error forgets the attempt (S2).
//  3. max_id is never raised past the ceiling, so it cannot wrap (S3).
//  4. The node remembers its highest range, which exposes a database that went back in time (S5).
//  5. With the witness, the top of a range is in it before the range is used (S6).
//
// A lost race is dao.ErrConflict.
func (c *Counter) try(ctx context.Context, stripe int, want demand) (Reservation, error) {
	store := c.db.cfg.Stripes[stripe]

	// Read.
	facts, err := c.read(ctx, stripe, want)
	if err == nil && findRewind(facts).remedy != none { // a replica's answer is no evidence of that
		facts, err = c.read(dao.FromPrimary(ctx), stripe, want)
	}
	if err != nil {
		return Reservation{}, err
	}
	if facts.freshRow {
		facts.row = c.view.Observe(facts.row)
	}

	if facts.witnessed && want.aim >= swap && !want.fromMemory {
		c.witnessed.Store(new(facts.known))
	}

	// Decide.
	order := want.size(facts.row, size(facts.free(want.aim)))
	plan := decide(facts, want.aim, want.mode, order.Count)

	// Give a new series its row.
	if err := c.roomInWitness(facts, plan); err != nil {
		return Reservation{}, err
	}
	if plan.addSeries > 0 {
		if err := store.AddSeries(ctx, facts.fence, *facts.firstRow, plan.addSeries); err != nil {
			return Reservation{}, service.Unavailable(theDatabase, err)
		}
		if c.period == "" {
			facts.counter.MaxID, facts.counter.Version = facts.firstRow.MaxID, facts.firstRow.Version+1
		}
	}

	// Stop, if the database went back in time.
	if plan.rewind.remedy == haltEverywhere {
		// After a failover, the read may have come over an old connection, from a server that is no
		// longer the primary. A write that changes nothing confirms it.
		if err := store.SwapMaxID(ctx, facts.fence, facts.counter, facts.counter.MaxID, dao.Hint{}); err != nil {
			return Reservation{}, service.Unavailable(theDatabase, err)
		}
		return Reservation{}, c.halt(ctx, stripe, plan.rewind)
	}
	if !want.fromMemory {
		c.noteRewind(stripe, plan.rewind)
	}
	if plan.rewind.remedy == haltHere {
		facts.row.RewoundFrom = plan.rewind.known
		return Reservation{}, biz.Refusal(c.view.Observe(facts.row))
	}
	if plan.refusal != nil || want.aim == lookForRewind {
		return Reservation{}, plan.refusal
	}

	// Clear a halt that this stripe has and stripe 0 has not. That changes the row, so read it again.
	if facts.haltedHere {
		_, err := store.Change(ctx, c.code, biz.Edit(biz.StripeHalt{Version: facts.counter.Version}, biz.Inputs{}))
		return Reservation{}, service.Unavailable(theDatabase, cmp.Or(err, dao.ErrConflict))
	}

	// Record the output, before the first ID is written in it.
	if plan.pin {
		if err := c.pinOutput(ctx, facts); err != nil {
			return Reservation{}, err
		}
	}
	c.rememberOutput(facts.row.Output)

	// Write.
	got := Reservation{Receipt{stripe: stripe}, facts.row, time.Now()}
	switch want.aim {
	case swap:
		if err := store.SwapMaxID(ctx, facts.fence, facts.counter, plan.take.Last, order.Hint); err != nil {
			return Reservation{}, service.Unavailable(theDatabase, err)
		}
		got.Range, got.swapped = plan.take, true
		got.version, got.generation = facts.counter.Version+1, facts.counter.Generation
	case increment:
		if facts.counter.Version == dao.Absent { // the first use of a period
			if err := store.SwapMaxID(ctx, facts.fence, facts.counter, 0, dao.Hint{}); err != nil {
				return Reservation{}, service.Unavailable(theDatabase, err)
			}
		}
		plan.add.Hint = order.Hint
		last, err := store.Increment(ctx, facts.fence, plan.add)
		if err != nil {
			return Reservation{}, service.Unavailable(theDatabase, err)
		}
		got.Range = dao.Range{First: last - (plan.add.N-1)*plan.add.Stride, Last: last, Stride: plan.add.Stride}
		if got.First <= facts.reserved && !facts.vouched { // a witness refuses it below, and then lifts the row
			return Reservation{}, c.halt(ctx, stripe, rewind{found: got.First - got.Stride, known: facts.reserved})
		}
		if want.fromMemory {
			c.noteRewind(stripe, rewind{})
		}
	default:
		return Reservation{}, nil
	}

	// Witness.
	if facts.witnessed {
		got.revision, err = c.witness(ctx, facts, want, got.Range)
		if err != nil {
			return Reservation{}, err
		}
	}
	c.rememberRange(got.Receipt)
	return got, nil
}

// halt stops the biz on all nodes (rule S5). For a series that is its parent, since other names may be lost
// altogether. It always returns why nothing can be issued.
func (c *Counter) halt(ctx context.Context, stripe int, r rewind) error {
	r.remedy = haltEverywhere
	c.noteRewind(stripe, r)
	row, err := c.db.cfg.Stripes[0].Change(ctx, cmp.Or(c.parent, c.code), biz.Edit(biz.Rewound{From: r.known}, biz.Inputs{DropToken: c.db.cfg.Random.Number()}))
	if err != nil {
		return service.Unavailable(theDatabase, err)
	}
	if c.parent != "" {
		return biz.Refusal(row)
	}
	return biz.Refusal(c.view.Observe(row))
}

// GiveBack lowers max_id, unless anyone has written the counter since a reservation (rule S4). A range from
// an increment has no version to compare, and stays. The witness is lowered first, so that the database
// never seems to have gone back in time (rule V2).
func (c *Counter) GiveBack(ctx context.Context, last Receipt, maxID int64) error {
	if c.db.cfg.Table.Foreign() || !last.swapped {
		return nil
	}
	fence, err := c.db.cfg.Gate.StripeFence(ctx, last.stripe)
	if err == nil && c.db.cfg.Witness != nil {
		err = c.lowerWitness(ctx, last, maxID)
	}
	if err == nil {
		left := dao.Counter{Code: c.code, Period: c.period, MaxID: last.Last, Version: last.version, Generation: last.generation}
		err = c.db.cfg.Stripes[last.stripe].SwapMaxID(ctx, fence, left, maxID, dao.Hint{})
	}
	if errors.Is(err, dao.ErrConflict) {
		return nil
	}
	return err
}
