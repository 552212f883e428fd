package deployment

import (
	"context"
	"errors"
	"fmt"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/heal"
	"github.com/idmint/idmint/service/snowflake"
)

// ends is the source and the target, as a move found them.
type ends struct {
	source, target               dao.Settings
	sourceStripes, targetStripes []stripe
	registry                     dao.Registry // the source's; nil if it has never used one
	roster                       dao.Roster
	targetHeader                 dao.Header
}

func (s ends) sources(from Stores) heal.Sources {
	return heal.Sources{Main: from.Databases[0], Others: from.Sequences()[1:], Witnesses: witnessIn(s.registry)}
}

// prepare reads both ends, and refuses whatever would stop the move half-way.
func (m *Move) prepare(ctx context.Context) (s ends, plan MovePlan, err error) {
	s, err = m.readSource(ctx)
	if err != nil {
		return s, plan, err
	}
	plan = MovePlan{To: m.Where, Store: s.source.Store, Workers: len(s.roster.Workers), Warnings: []string{}}
	s, plan.Done, err = m.readTarget(ctx, s)
	if err != nil {
		return s, plan, err
	}
	if m.Wanted.Snowflake && s.registry != nil && m.Wanted.Layout != snowflake.Layout(s.source.Layout) && !plan.Done {
		return s, plan, fmt.Errorf("the snowflake layout is [%s] in the target, and [%s] here; move with the same one, and change it later with `idmint adopt`",
			m.Wanted.Layout, snowflake.Layout(s.source.Layout))
	}
	entries, err := heal.TakeCensus(ctx, s.sources(m.From))
	if err != nil {
		return s, plan, err
	}
	for _, e := range entries {
		plan.Periods += len(e.Periods)
		if e.Row.Deleted {
			plan.Tombstones++
			continue
		}
		plan.Bizs++
		if err := m.fits(e.Row); err != nil && s.source.Moved == "" {
			return s, plan, err
		}
	}
	if s.source.Witness && !m.Wanted.Witness {
		plan.Warnings = append(plan.Warnings, "The witness is on here, and off in the target, which needs etcd for one.")
	}
	return s, plan, nil
}

// fits refuses a biz that the target's nodes could not serve.
func (m *Move) fits(row dao.Biz) error {
	switch {
	case row.Stride > 1 && m.Wanted.Stride > 1:
		return fmt.Errorf("biz %q has a stride of its own, so it cannot move to a target with stripes", row.Code)
	case row.Mode == dao.ModeRedis && !m.Redis:
		return fmt.Errorf("biz %q is in redis mode, and the target has no redis.addrs; add that, or change the mode first", row.Code)
	}
	return biz.Unsupported(row)
}

func (m *Move) readSource(ctx context.Context) (s ends, err error) {
	s.source, err = service.Bounded(ctx, m.From.Databases[0].Settings)
	if err != nil {
		return s, err
	}
	switch {
	case s.source.Revision == 0:
		return s, errors.New("there is nothing to move: no node has run on this database. Give the configuration of the present nodes, and the new one with --to")
	case s.source.Table.Foreign() || m.Wanted.Table.Foreign():
		return s, errors.New("a table that Leaf or Tinyid writes cannot be moved, since nothing would stop their servers; change to the native table with `idmint copy` first")
	case s.source.Moved == "":
		same := Wanted{Witness: s.source.Witness, Location: s.source.Location, Stride: s.source.Stride}
		err = same.compare(s.source) // which leaves only unfinished work to find
	}
	if err != nil {
		return s, err
	}
	s.sourceStripes, err = readStripes(ctx, m.From.Databases[1:])
	if err != nil {
		return s, err
	}
	if missing := missingStripes(s.source, s.sourceStripes); len(missing) > 0 {
		return s, fmt.Errorf("stripe %d is not among the configured databases. Add it; or, if it is lost, run `idmint recover --stores stripe%[1]d` first", missing[0])
	}
	for i, stripe := range s.sourceStripes {
		err := compareStripe(s.source, stripe.own, i+1)
		if s.source.Moved != "" { // the fences have been replaced, or some of them
			err = misplaced(s.source, stripe.own, i+1)
		}
		if err != nil {
			return s, fmt.Errorf("stripe %d: %w", i+1, err)
		}
	}
	roster, _ := service.Bounded(ctx, m.From.Registry.Roster) // if that fails, the recorded location is tried
	s.registry, s.roster = findRegistry(ctx, s.source, m.From.Registry, roster, m.Open)
	if s.source.Registry != "" && (s.registry == nil || (s.roster.Header.Retired && s.source.Moved == "")) {
		return s, fmt.Errorf("the registry %s does not answer, or is not the one in use; if it is lost, run `idmint recover --stores etcd` first", describe(s.source.Location))
	}
	source := Wanted{Witness: s.source.Witness, Location: s.source.Location}
	if s.source.Moved == "" && source.witnessFileFails(s.source, s.roster.Header) {
		return s, witnessFileFailure()
	}
	return s, m.checkSource(ctx, s)
}

// checkSource refuses to carry counters that may be behind into a target that would count as sound.
func (m *Move) checkSource(ctx context.Context, s ends) error {
	if s.source.Moved != "" {
		return nil
	}
	return checkSound(ctx, s.source, m.From.Databases[0], s.sourceStripes)
}

// readTarget takes stores that are empty, or that this source has begun or finished moving to.
func (m *Move) readTarget(ctx context.Context, s ends) (_ ends, done bool, err error) {
	main := m.To.Databases[0]
	s.target, err = service.Bounded(ctx, main.Settings)
	if err != nil {
		return s, false, fmt.Errorf("the target: %w", err)
	}
	notes, err := service.Bounded(ctx, main.Notes)
	if err != nil {
		return s, false, fmt.Errorf("the target: %w", err)
	}
	token := s.target.Arriving
	switch moved := s.source.Moved; {
	case moved != "" && token == "" && notes.Arrived == moved:
		return s, true, nil
	case moved != "" && token != moved:
		return s, false, fmt.Errorf("this deployment has already moved to %s, and cannot have two targets; if that move did not finish, run it again", s.source.MovedTo)
	case s.target.Revision != 0 && (token == "" || s.target.Store != s.source.Store):
		return s, false, notEmpty("its database is another deployment's, or a node has run on it")
	}
	s.targetStripes, err = readStripes(ctx, m.To.Databases[1:])
	if err != nil {
		return s, false, fmt.Errorf("the target: %w", err)
	}
	roster, err := service.Bounded(ctx, m.To.Registry.Roster)
	if err != nil {
		return s, false, fmt.Errorf("the target: %w", err)
	}
	s.targetHeader = roster.Header
	if roster.Header.Identity != "" && roster.Header.Identity != token {
		return s, false, notEmpty("its registry, " + describe(m.Wanted.Location) + ", is in use; one etcd can hold both under another etcd.prefix")
	}
	if belongsToAnother(s.source, roster.Header) {
		return s, false, notEmpty("its witness is another deployment's")
	}
	return s, false, m.checkTables(ctx, s)
}

// checkTables allows rows only once the source is retired, since only then can they be this move's own.
func (m *Move) checkTables(ctx context.Context, s ends) error {
	for i, stripe := range s.targetStripes {
		if stripe.own.Revision != 0 && (s.source.Moved == "" || misplaced(s.target, stripe.own, i+1) != nil) {
			return notEmpty(fmt.Sprintf("its stripe %d is in use", i+1))
		}
	}
	if s.source.Moved != "" {
		return nil
	}
	for _, table := range m.To.Sequences() {
		err := service.EachBiz(ctx, table, func(row dao.Biz) error { return notEmpty(fmt.Sprintf("it has the biz %q", row.Code)) })
		if err != nil {
			return err
		}
	}
	return nil
}

func notEmpty(why string) error {
	return fmt.Errorf("the target is not empty: %s. Nothing was moved", why)
}
