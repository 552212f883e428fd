package deployment

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/heal"
)

// Move takes a deployment to empty stores, while its nodes run (rule R8). At no time can nodes reserve in both:
//
//  1. The target is closed, under a random token.
//  2. The source is retired, under the same token. From then on it takes no write, and no other target.
//  3. Everything is copied.
//  4. The target is opened.
//
// Each step is safe to repeat, so running a move again finishes it.
type Move struct {
	From Stores
	// Open reaches the registry that the source records.
	Open    func(dao.Location) dao.Registry
	To      Stores
	Wanted  Wanted        // by the target's configuration
	Horizon time.Duration // likewise
	Redis   bool          // likewise
	Where   string        // the target in words, with no secret
	// HandOver copies the named tokens and the audit trail. It may be nil.
	HandOver func(context.Context) error
	Random   service.Random
}

// MovePlan is what a move would do, or has done.
type MovePlan struct {
	Done       bool     `json:"done"`
	To         string   `json:"to"`
	Store      string   `json:"store"` // the identity, which stays
	Bizs       int      `json:"bizs"`
	Tombstones int      `json:"tombstones"`
	Periods    int      `json:"periods"`
	Workers    int      `json:"workers"`
	Warnings   []string `json:"warnings"`
}

// Plan says what Run would do, or why it would refuse. It writes nothing.
func (m *Move) Plan(ctx context.Context) (MovePlan, error) {
	_, plan, err := m.prepare(ctx)
	return plan, err
}

// Run moves the deployment.
func (m *Move) Run(ctx context.Context) (MovePlan, error) {
	s, plan, err := m.prepare(ctx)
	if err != nil || plan.Done {
		return plan, err
	}
	if err := m.run(ctx, s); err != nil {
		return plan, fmt.Errorf("%w. The move did not finish; run it again, with the same target", err)
	}
	plan.Done = true
	return plan, nil
}

func (m *Move) run(ctx context.Context, s ends) (err error) {
	if s.target.Arriving == "" {
		s.target, err = recordSettings(ctx, m.To.Databases[0], dao.Settings{Fence: m.Random.Token(), Store: s.source.Store, Arriving: m.Random.Token()})
		if err != nil {
			return err
		}
	}
	if err := m.checkSource(ctx, s); err != nil { // again, since the census may have taken long
		return err
	}
	s.roster, err = m.retireSource(ctx, s)
	if err != nil {
		return err
	}
	if m.HandOver != nil { // first, so that the move's own events follow the others
		if err := m.HandOver(ctx); err != nil {
			return err
		}
	}
	entries, err := m.copyBizs(ctx, s)
	if err != nil {
		return err
	}
	next := dao.Settings{Revision: s.target.Revision, Fence: m.Random.Token(), Store: s.source.Store, Witness: m.Wanted.Witness, Stride: m.Wanted.Stride}
	if s.registry != nil || m.Wanted.needsRegistry() {
		next.Registry, next.Location, next.Layout = s.target.Arriving, m.Wanted.Location, cmp.Or(s.source.Layout, dao.Layout(m.Wanted.Layout))
		if err := m.copyRegistry(ctx, s, next, entries); err != nil {
			return err
		}
	}
	if err := m.copyNotes(ctx, s); err != nil {
		return err
	}
	if err := recordLives(ctx, m.To.Databases, m.Random); err != nil {
		return err
	}
	next.Stripes, err = fenceStripes(ctx, s.targetStripes, len(m.To.Databases), next, m.Random)
	if err != nil {
		return err
	}
	_, err = recordSettings(ctx, m.To.Databases[0], next)
	return err
}

// retireSource returns the registry's final state. Stripe 0 comes first, since it decides between two moves.
func (m *Move) retireSource(ctx context.Context, s ends) (dao.Roster, error) {
	for _, db := range append([]stripe{{m.From.Databases[0], s.source}}, s.sourceStripes...) {
		if db.own.Moved != "" || db.own.Revision == 0 {
			continue
		}
		db.own.Fence, db.own.Moved, db.own.MovedTo = dao.MovedFence, s.target.Arriving, m.Where
		if _, err := recordSettings(ctx, db, db.own); err != nil {
			return dao.Roster{}, err
		}
	}
	if s.registry == nil {
		return dao.Roster{}, nil
	}
	return retire(ctx, s.registry, true)
}

// copyBizs needs one pass, since a retired source takes no more changes.
func (m *Move) copyBizs(ctx context.Context, s ends) ([]*heal.Entry, error) {
	entries, err := heal.TakeCensus(ctx, s.sources(m.From))
	if err != nil {
		return nil, err
	}
	return entries, m.writeBizs(ctx, entries)
}

// writeBizs gathers all stripes and the witness in the target's stripe 0, above which every stripe reserves.
func (m *Move) writeBizs(ctx context.Context, entries []*heal.Entry) error {
	codes, rows := make([]string, len(entries)), make(map[string]dao.Biz, len(entries))
	var periods []dao.Counter
	for i, e := range entries {
		row := e.Raised()
		codes[i], rows[row.Code], periods = row.Code, row, append(periods, e.Periods...)
	}
	return changeAll(ctx, m.To.Databases[0], codes, periods, func(old dao.Biz, found bool) (dao.Biz, error) {
		row := rows[old.Code]
		// With the same generation, old and new nodes can go on sharing a range in Redis.
		return biz.Apply(old, found, biz.Move{Row: row}, biz.Inputs{DropToken: row.DropGeneration})
	})
}

func (m *Move) copyRegistry(ctx context.Context, s ends, next dao.Settings, entries []*heal.Entry) error {
	header := dao.Header{
		Revision: s.targetHeader.Revision, Identity: next.Registry, Layout: next.Layout, Floor: s.roster.Header.Floor,
		Store: next.Store, Witness: next.Witness,
	}
	var err error
	header.ExactFor, err = exactFor(ctx, header, m.To.Databases[0], s.roster.Header.ExactFor != "")
	if err != nil {
		return err
	}
	if err := service.Do(ctx, func(ctx context.Context) error { return m.To.Registry.SwapHeader(ctx, header) }); err != nil {
		return err
	}
	if err := copyWorkers(ctx, m.To.Registry, header.Identity, s.roster.Workers); err != nil || !next.Witness {
		return err
	}
	now, err := service.Bounded(ctx, m.To.Databases[0].Now)
	if err != nil {
		return err
	}
	return recordTops(ctx, m.To, header.Identity, entries, min(now, time.Now().UnixMilli()))
}

func (m *Move) copyNotes(ctx context.Context, s ends) error {
	now, err := service.Bounded(ctx, m.To.Databases[0].Now)
	if err != nil {
		return err
	}
	return editNotes(ctx, m.To.Databases[0], func(notes *dao.Notes) {
		notes.Arrived = s.target.Arriving
		addWindows(notes, now, farWindows(s.roster.Workers, coveredUntil(now, m.Horizon)))
	})
}
