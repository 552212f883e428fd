package deployment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/heal/roll"
)

// NothingLost takes an operator's word that some databases are whole, as after a faithful move (rule V9). It lifts
// nothing, and nodes may be running.
type NothingLost struct {
	Adoption
	Named []string // from ParseStores
}

// wholeStripe is a named database, and the tokens of the guesses whose halts are to end.
type wholeStripe struct {
	Database
	guesses []int64
}

// Plan says what Run would do, or why it would refuse. It writes nothing.
func (n *NothingLost) Plan(ctx context.Context) (RecoveryPlan, error) {
	_, _, plan, err := n.prepare(ctx)
	return plan, err
}

// Run records that the databases are whole, and ends the halts that nodes had set for fear of a loss.
func (n *NothingLost) Run(ctx context.Context) (RecoveryPlan, error) {
	s, named, plan, err := n.prepare(ctx)
	if err != nil {
		return plan, err
	}
	if n.claimsWitnessFile(s) {
		err = n.rewrite(ctx, s, rewrite{counters: n.carryCounters})
		plan.Done = err == nil
		return plan, err
	}
	for _, db := range named {
		for _, token := range db.guesses {
			if err := roll.EndHalts(ctx, n.Databases[0], token, n.Random); err != nil {
				return plan, err
			}
		}
		if err := roll.Vouch(ctx, db, n.Random); err != nil {
			return plan, err
		}
	}
	plan.Done = true
	return plan, nil
}

// claimsWitnessFile is true for an embedded store whose witness must begin again, or has begun to.
func (n *NothingLost) claimsWitnessFile(s survey) bool {
	return n.witnessFileFails(s.stored, s.target.Header) || (s.stored.Adopting && n.Witness && !n.Location.InEtcd())
}

func (n *NothingLost) prepare(ctx context.Context) (s survey, named []wholeStripe, plan RecoveryPlan, err error) {
	plan = RecoveryPlan{Stores: n.Named, Items: []Outcome{}, Warnings: []string{}, Assumptions: []string{
		"The database has every write that its nodes ever made. A backup does not, unless they had stopped before it was taken.",
		"No node goes on with the database that this one came from.",
	}}
	if slices.Contains(n.Named, etcdStore) {
		return s, nil, plan, errors.New("--nothing-lost is for a database, since an etcd that has lost nothing needs no command")
	}
	s, err = n.survey(ctx)
	if err == nil {
		err = n.check(s)
	}
	if err != nil {
		return s, nil, plan, err
	}
	named, err = n.readRolls(ctx)
	if err != nil {
		return s, nil, plan, err
	}
	return s, named, plan, service.EachBiz(ctx, n.Databases[0], func(row dao.Biz) error {
		for _, db := range named {
			if slices.ContainsFunc(db.guesses, func(token int64) bool { return biz.EndGuess{Token: token}.Ends(row) }) {
				plan.Items = append(plan.Items, Outcome{Code: row.Code, Deleted: row.Deleted, Basis: biz.Exact, Before: row.MaxID, After: row.MaxID})
			}
		}
		return nil
	})
}

func (n *NothingLost) check(s survey) error {
	stored := s.stored
	if stored.Revision == 0 {
		return errors.New("the database is empty, so it has lost everything or is not the deployment's; check the configuration, or leave out --nothing-lost")
	}
	if predatesWitness(stored, s.target.Header) && !stored.Adopting {
		return fromDifferentTimes()
	}
	if !n.claimsWitnessFile(s) {
		return cmp.Or(n.compare(stored), n.checkPlaces(s))
	}
	stored.Adopting = false
	return cmp.Or(n.compare(stored), n.refusal(s))
}

func (n *NothingLost) readRolls(ctx context.Context) (named []wholeStripe, err error) {
	for k, db := range n.Databases {
		if !slices.Contains(n.Named, roll.StoreName(k)) {
			continue
		}
		seen, err := service.Bounded(ctx, db.Roll)
		if err != nil {
			return nil, err
		}
		if err := roll.CheckWhole(seen); err != nil {
			return nil, err
		}
		named = append(named, wholeStripe{db, roll.Guesses(seen)})
	}
	if len(named) < len(n.Named) {
		return nil, fmt.Errorf("the configuration has %d further stripes, so --stores names one that it lacks", len(n.Databases)-1)
	}
	return named, nil
}
