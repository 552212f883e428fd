package deployment

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/heal"
	"github.com/idmint/idmint/service/snowflake"
)

// noticeWithin is how long a node that cannot be seen may go on renewing before it polls the settings.
const noticeWithin = poll + service.StoreTimeout

// Adoption records a node's configuration as the deployment's (rule A2). One that is cut short
// leaves nodes unable to start, and is safe to run again.
type Adoption struct {
	Wanted
	Horizon time.Duration

	Stores
	Leaving []Database // stripes that the configuration no longer has
	// Open reaches the registry that the deployment has used so far.
	Open func(dao.Location) dao.Registry
	// OpenTable reaches the table that it has used so far.
	OpenTable func(dao.Table) dao.Sequences
	Clock     clock.Source
	Random    service.Random
	Say       func(format string, args ...any)
}

// Run refuses, with nothing changed, if it sees a live node or the new layout could repeat an ID.
func (a *Adoption) Run(ctx context.Context) error {
	s, err := a.survey(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(unavailable(s.stored), a.checkPlaces(s), errors.Join(s.unsound...)); err != nil {
		return err
	}
	if a.Witness && s.target.Header.Witness && !s.target.Header.Retired && belongsToAnother(s.stored, s.target.Header) {
		return a.anothersWitness(s.stored, s.target.Header)
	}
	if header := s.target.Header; s.old == nil && header.Store == s.stored.Store && !s.stored.Adopting && predatesWitness(s.stored, header) {
		return fromDifferentTimes()
	}
	if a.agrees(s) {
		a.Say("The deployment already agrees with this configuration. Nothing changed.")
		return nil
	}
	if err := a.refusal(s); err != nil {
		return err
	}
	if missing := missingStripes(s.stored, s.stripes); len(missing) > 0 {
		return fmt.Errorf("stripe %d is not among the configured databases, so what it issued is unknown. Name it with --leaving; "+
			"or, if it is gone for good, run `idmint recover --stores stripe%[1]d`", missing[0])
	}
	work := rewrite{counters: a.carryCounters}
	if a.blindFloor(s) > 0 {
		resumed := s.stored.Adopting && s.target.Header.Store == s.stored.Store
		if trustedEtcd(s) && !resumed && s.notes.Trust == s.target.Header.Trust {
			return askOrder(s.notes.Trust)
		}
		work.trust = dao.Trust{Store: databaseStore, At: s.storeNow}
	}
	a.sayWhatIsTrusted(s)
	if err := a.rewrite(ctx, s, work); err != nil {
		return err
	}
	a.Say("Adopted. Start the nodes with this configuration.")
	return nil
}

func (a *Adoption) agrees(s survey) bool {
	if len(a.Leaving) > 0 || a.compare(s.stored) != nil || s.stored.Witness != a.Witness {
		return false
	}
	for i, stripe := range s.stripes {
		if compareStripe(s.stored, stripe.own, i+1) != nil {
			return false
		}
	}
	return !a.needsRegistry() || a.compareRegistry(s.stored, s.target.Header) == nil
}

func (a *Adoption) sayWhatIsTrusted(s survey) {
	stores := databaseStore
	if a.Location.InEtcd() {
		stores += "," + etcdStore
	}
	if a.blindFloor(s) > 0 {
		a.Say("adopt trusts the counters in the database. If that was restored or lost too, run `idmint recover --stores %s` before any node starts.", stores)
	}
}

// refusal has the reasons that hold for a recovery too.
func (a *Adoption) refusal(s survey) error {
	if err := s.liveNode(); err != nil {
		return err
	}
	if s.past.Header.Moved || s.target.Header.Moved {
		return errors.New("the deployment has moved out of this registry, and the database is from before that; use the deployment's new configuration")
	}
	if !a.needsRegistry() {
		return nil
	}
	floor := a.layoutFloor(s)
	if floor > 0 || a.blindFloor(s) > 0 {
		if err := checkClock(s.hostNow, s.storeNow); err != nil {
			return err
		}
	}
	if floor > max(s.now(), a.blindFloor(s)) {
		return fmt.Errorf("the layout [%s] would not exceed the IDs that [%s] may have issued until %s; choose an earlier epoch or wider low fields",
			a.Layout, snowflake.Layout(s.stored.Layout), clock.Format(floor))
	}
	if a.Layout.End() <= s.now() {
		return fmt.Errorf("the layout ran out at %s", clock.Format(a.Layout.End()))
	}
	return nil
}

// rewrite is what differs between an adoption and a recovery.
type rewrite struct {
	recovering []string
	witnessed  bool // the configured registry is known to have every top already
	blind      bool // counters were lost, and no witness knows how far they had got
	trust      dao.Trust
	// counters runs once no node can write, and leaves in stripe 0 all that any store knows.
	counters func(context.Context, survey) ([]*heal.Entry, error)
}

// rewrite closes the deployment, makes its stores agree with the configuration, and opens it again.
func (a *Adoption) rewrite(ctx context.Context, s survey, work rewrite) error {
	// A new fence stops the nodes that cannot be seen, and Adopting keeps new ones out.
	next := s.stored
	if next.Store == "" {
		next.Store = a.Random.Token()
	}
	next.Adopting, next.Recovering, next.Fence = true, work.recovering, a.Random.Token()
	next, err := recordSettings(ctx, a.Databases[0], next)
	if err != nil {
		return err
	}
	if _, err := fenceStripes(ctx, s.stripes, len(a.Databases), next, a.Random); err != nil {
		return err
	}
	if a.needsRegistry() {
		next.Registry, err = a.takeOver(ctx, s, next.Store, work)
		if err != nil {
			return err
		}
		next.Location, next.Layout = a.Location, dao.Layout(a.Layout)
		a.Say("Registry: %s, with identity %s.\nLayout: %s.", describe(a.Location), next.Registry, a.Layout)
	}
	entries, err := work.counters(ctx, s)
	if err != nil {
		return err
	}
	if a.Witness {
		if err := recordTops(ctx, a.Stores, next.Registry, entries, min(s.hostNow, s.storeNow)); err != nil {
			return err
		}
		a.Say("The witness has the top of every biz.")
	}
	if a.needsRegistry() {
		err = a.sealRegistry(ctx, s, next.Registry, next.Store, work)
	} else if s.past.Header.Witness {
		s.past.Header.Witness = false // since it will miss every range from now on
		err = service.Do(ctx, func(ctx context.Context) error { return s.old.SwapHeader(ctx, s.past.Header) })
	}
	if err != nil {
		return err
	}
	if err := recordLives(ctx, a.Databases, a.Random); err != nil {
		return err
	}

	next.Adopting, next.Recovering, next.Fence = false, nil, a.Random.Token()
	next.Witness, next.Stride, next.Table = a.Witness, a.Stride, a.Table
	next.Stripes, err = fenceStripes(ctx, s.stripes, len(a.Databases), next, a.Random)
	if err != nil {
		return err
	}
	_, err = recordSettings(ctx, a.Databases[0], next)
	return err
}

func recordSettings(ctx context.Context, db dao.SettingsStore, next dao.Settings) (dao.Settings, error) {
	err := service.Do(ctx, func(ctx context.Context) error { return db.SwapSettings(ctx, next) })
	if errors.Is(err, dao.ErrConflict) {
		err = errors.New("a node or another command changed the settings meanwhile; run this again")
	}
	next.Revision++
	return next, err
}

// fenceStripes writes each stripe's settings to go with stripe 0's, and returns the identities of those
// among the configured databases. A stripe that is being left gets a fence that no node has.
func fenceStripes(ctx context.Context, stripes []stripe, configured int, main dao.Settings, random service.Random) (identities []string, err error) {
	for i, stripe := range stripes {
		own, k := stripe.own, i+1
		own.Fence = random.Token()
		if k < configured {
			if own.Revision == 0 {
				own.Store, own.Stripe, own.StripeOf = random.Token(), k, main.Store
			}
			own.Fence, identities = dao.StripeFence(main.Fence, k), append(identities, own.Store)
		}
		stripes[i].own, err = recordSettings(ctx, stripe, own)
		if err != nil {
			return nil, fmt.Errorf("stripe %d: %w", k, err)
		}
	}
	return identities, nil
}
