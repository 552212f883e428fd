// Package counter takes ranges from the counters in the database, for every mode. It keeps rules S1, S2, S6 and V2.
// Read try, in try.go: every ID comes from there.
//
// It repairs nothing. A counter that went back in time is an error, Behind, for package heal.
package counter

import (
	"context"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/pace"
)

// Request is what a range is for.
type Request struct {
	Mode   string // that the biz must be in
	Stripe int
	// Exactly is a number of IDs to take by one atomic increment. If it is 0, Want gives the size, and the write is a compare-and-set.
	Exactly int64
	Want    pace.Want
	Ahead   bool // no request waits, and the caller bounds how many such calls it makes at once
	// AboveWitness goes on though the counter is Behind, if the witness vouches. The one write then lifts it too.
	AboveWitness bool

	fromMemory bool     // read nothing, since an increment compares the row's generation
	hint       dao.Hint // with Exactly
}

// Reservation is an acknowledged range. After an error, only Room and View can be known.
type Reservation struct {
	Receipt
	View *biz.View // that it was reserved, or refused, under
	Sent time.Time // no later than the write
	Room int64     // how many numbers were free before it

	planned plan
}

// try is one attempt at a range. No number is in two ranges, because:
//
//  1. A range lies between the max_id that the write found and the one that it wrote, so two ranges
//     of one database never overlap (S1). Ranges of two stripes differ modulo the stride.
//  2. Only an acknowledged write yields a range. Any error forgets the attempt (S2).
//  3. max_id is never raised past the ceiling, so it cannot wrap (S3).
//  4. The node remembers its highest range, which exposes a database that went back in time (S5).
//  5. The witness takes a range only if it lies above all that it has taken before (S6).
//
// A lost race is dao.ErrConflict.
func (c *Counter) try(ctx context.Context, req Request) (Reservation, error) {
	facts, err := c.read(ctx, req)
	if err != nil {
		return Reservation{}, err
	}
	plan, err := decide(facts, req)
	failed := Reservation{View: facts.view, Room: plan.room, planned: plan}
	if err != nil {
		return failed, err
	}
	c.rememberFacts(facts)

	sent := time.Now()
	got, err := c.write(ctx, facts, plan)
	if err != nil {
		return failed, service.Unavailable(theDatabase, err)
	}
	if got.First <= facts.reserved && !facts.vouched { // a witness that vouches refuses it below
		return failed, facts.repeated(got.Range)
	}
	got.revision, err = c.witness(ctx, facts, req, got.Range)
	if err != nil {
		return failed, err
	}
	c.rememberRange(got)
	return Reservation{Receipt: got, View: facts.view, Sent: sent, Room: plan.room}, nil
}

// write is the one guarded write to the database.
func (c *Counter) write(ctx context.Context, f facts, p plan) (Receipt, error) {
	store := c.db.cfg.Stripes[f.key.Stripe]
	got := Receipt{Range: p.take, stripe: f.key.Stripe}
	if !p.increments {
		got.swapped, got.version, got.generation = true, f.counter.Version+1, f.counter.Generation
		return got, store.SwapMaxID(ctx, f.fence, f.counter, got.Last, p.hint)
	}
	n := p.take.Len()
	last, err := store.Increment(ctx, f.fence, dao.Increment{Counter: f.counter, N: n, Stride: got.Stride, Above: f.floor(), Ceiling: f.row.Ceiling, Hint: p.hint})
	got.First, got.Last = last-(n-1)*got.Stride, last
	return got, err
}
