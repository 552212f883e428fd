package deployment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/heal"
	"github.com/idmint/idmint/service/heal/roll"
)

// The names of the stores, beside stripe1, stripe2 and so on.
const (
	databaseStore = "database"
	etcdStore     = "etcd"
)

// ParseStores reads the names of stores as people type them, and sorts them.
func ParseStores(texts ...string) ([]string, error) {
	var names []string
	for _, name := range strings.FieldsFunc(strings.ToLower(strings.Join(texts, ",")), func(r rune) bool { return strings.ContainsRune(", ;，、", r) }) {
		k, err := strconv.Atoi(strings.TrimLeft(strings.TrimPrefix(name, "stripe"), "-_"))
		switch isStripe := err == nil && strings.HasPrefix(name, "stripe") && k >= 0 && k < 1024; {
		case name == databaseStore || name == etcdStore:
			names = append(names, name)
		case isStripe:
			names = append(names, roll.StoreName(k))
		case name == "redis":
			return nil, errors.New("nothing in Redis needs a recovery, since its ranges were reserved in the database; leave redis out of --stores")
		default:
			return nil, fmt.Errorf("there is no store %.40q; the stores are database (the embedded store, MySQL, or stripe 0), etcd, stripe1, stripe2 and so on", name)
		}
	}
	if len(names) == 0 {
		return nil, errors.New("say which stores were restored or lost, such as --stores database,etcd")
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Recovery makes stores that were restored or lost safe to serve from (rules R1 to R7). It is an adoption
// that also lifts or halts every biz. One that is cut short leaves nodes unable to start, and is safe to run again.
type Recovery struct {
	Adoption
	Named []string // the stores that were restored or lost, from ParseStores
	Loss  biz.Loss // what the operator knows of that: the rate, and all for the estimate
	// Afterwards says that the named stores failed after the last recovery, which relied on one of them.
	Afterwards bool
}

// diagnosis is what a recovery makes of a survey.
type diagnosis struct {
	survey
	named     []string // with those of a recovery that was cut short
	empty     bool     // the database has no deployment, or only one that a node began and could not join to the witness
	witnessed bool     // an intact witness has every range that was issued
}

func (d diagnosis) names(store string) bool { return slices.Contains(d.named, store) }

// countersLost reports whether any of the SQL databases is named.
func (d diagnosis) countersLost() bool { return !slices.Equal(d.named, []string{etcdStore}) }

// Plan says what Run would do, or why it would refuse. It writes nothing.
func (r *Recovery) Plan(ctx context.Context) (RecoveryPlan, error) {
	d, entries, err := r.prepare(ctx)
	if err != nil {
		return RecoveryPlan{}, err
	}
	plan, _, err := r.plan(d, entries)
	return plan, err
}

// Run recovers, and returns the plan that it followed.
func (r *Recovery) Run(ctx context.Context) (RecoveryPlan, error) {
	d, entries, err := r.prepare(ctx)
	if err != nil {
		return RecoveryPlan{}, err
	}
	plan, _, err := r.plan(d, entries)
	if err != nil {
		return plan, err
	}
	work := rewrite{recovering: d.named, witnessed: d.witnessed, blind: d.countersLost() && !d.witnessed}
	switch {
	case d.witnessed && d.countersLost() && r.Location.InEtcd():
		work.trust = dao.Trust{Store: etcdStore, At: d.storeNow}
	case d.names(etcdStore) && !d.names(databaseStore):
		work.trust = dao.Trust{Store: databaseStore, At: d.storeNow}
	}
	// Count again once no node can write: one that could not be seen may have reserved until then.
	work.counters = func(ctx context.Context, _ survey) ([]*heal.Entry, error) {
		d.survey, err = r.readClocks(ctx, d.survey)
		if err != nil {
			return nil, err
		}
		entries, err := heal.TakeCensus(ctx, r.sources(d))
		if err != nil {
			return nil, err
		}
		var changes map[string]biz.Change
		plan, changes, err = r.plan(d, entries)
		if err != nil {
			return nil, err
		}
		return entries, r.write(ctx, entries, changes)
	}
	if err := r.rewrite(ctx, d.survey, work); err != nil {
		return plan, fmt.Errorf("%w. The recovery did not finish; run it again", err)
	}
	plan.Done = true
	return plan, nil
}

// prepare reads everything, and refuses if the stores contradict what the operator has said.
func (r *Recovery) prepare(ctx context.Context) (d diagnosis, entries []*heal.Entry, err error) {
	d.survey, err = r.survey(ctx)
	if err != nil {
		return d, nil, err
	}
	d = r.diagnose(d)
	if err := cmp.Or(r.refusal(d.survey), checkClock(d.hostNow, d.storeNow), r.checkPlaces(d.survey), r.checkNames(d)); err != nil {
		return d, nil, err
	}
	entries, err = heal.TakeCensus(ctx, r.sources(d))
	if err != nil {
		return d, nil, err
	}
	// An empty database has no record of the witness, so take the configuration's word only if etcd bears it out.
	if d.stored.Revision == 0 && d.target.Header.Store == "" {
		d.witnessed = d.witnessed && slices.ContainsFunc(entries, func(e *heal.Entry) bool { return e.Pinned != "" })
	}
	// A snapshot of the disk takes the embedded store's witness back too, and leaves no mark. One that is ahead has escaped that.
	if !r.Location.InEtcd() && d.names(databaseStore) {
		d.witnessed = d.witnessed && slices.ContainsFunc(entries, func(e *heal.Entry) bool { return e.AheadOfTables })
	}
	return d, entries, r.checkOrder(d, entries)
}

func (r *Recovery) diagnose(d diagnosis) diagnosis {
	d.named = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Named, d.stored.Recovering))))
	d.restored = d.names(etcdStore) || (d.names(databaseStore) && !r.Location.InEtcd())
	header := d.target.Header

	d.empty = d.stored.Revision == 0 || (d.stored.Registry == "" && r.Witness && belongsToAnother(d.stored, header))
	if d.empty && d.names(databaseStore) && len(d.stored.Stripes) == 0 && header.Store != "" {
		d.stored.Store = header.Store
	}

	// A database that has lost its identity gets it back, so that clients carry on. A node that a
	// supervisor started on the empty one may have given it another.
	if d.names(databaseStore) && len(d.stored.Stripes) == 0 {
		for _, stripe := range d.stripes {
			d.stored.Store = cmp.Or(stripe.own.StripeOf, d.stored.Store)
		}
	}
	// A backup may be older than the registry's identity, which every recovery replaces.
	ours := header.Store != "" && header.Store == d.stored.Store
	if ours && (d.names(databaseStore) || d.stored.Adopting) && !header.Retired {
		d.old, d.past = r.Registry, d.target
	}

	wasOn := r.Location.InEtcd() && (d.stored.Revision == 0 || (d.stored.Witness && d.stored.Registry == header.Identity))
	if header.Store != "" {
		wasOn = header.Witness && (ours || d.stored.Registry == header.Identity)
	}
	intact := !d.names(etcdStore) && (header.Identity != "" || header.Store != "") && !header.Retired
	d.witnessed = r.Witness && wasOn && intact && !predatesWitness(d.stored, header) && !r.Table.Foreign() && !d.stored.Table.Foreign()
	return d
}

// sources adds the configured registry's witness. One that is not intact still gives lower bounds.
func (r *Recovery) sources(d diagnosis) heal.Sources {
	from := r.Adoption.sources(d.survey)
	if r.needsRegistry() && (d.old == nil || d.past.Header.Identity != d.target.Header.Identity) {
		from.Witnesses = append(from.Witnesses, witnessIn(r.Registry)...)
	}
	return from
}

// checkNames refuses a name that means nothing here, and a store that shows signs of a loss and is not named.
func (r *Recovery) checkNames(d diagnosis) error {
	unnamed := func(store, sign string) error {
		if d.names(store) {
			return nil
		}
		return fmt.Errorf("%s. If it was restored or lost, add %s to --stores; if not, check the configuration", sign, store)
	}
	var problems []error
	for _, name := range r.Named {
		k, err := strconv.Atoi(strings.TrimPrefix(name, "stripe"))
		if err == nil && k >= len(r.Databases) && k > len(d.stored.Stripes) && !d.names(databaseStore) {
			problems = append(problems, fmt.Errorf("this deployment has no stripe %d", k))
		}
	}
	if d.names(etcdStore) && !r.Location.InEtcd() && !d.stored.Location.InEtcd() {
		problems = append(problems, errors.New("this deployment has no etcd, and its worker IDs are in the database; give the nodes' configuration, or leave etcd out of --stores"))
	}
	if d.empty {
		problems = append(problems, unnamed(databaseStore, "the database is empty"))
	}
	for k, problem := range d.unsound {
		if problem != nil && (k == 0 || !d.countersLost()) { // a lift covers every stripe, but only stripe 0 has periods and series
			problems = append(problems, unnamed(roll.StoreName(k), "nothing vouches for the counters in "+roll.StoreName(k)))
		}
	}
	if r.needsRegistry() && r.Location.InEtcd() && d.stored.Registry != "" {
		switch {
		case d.target.Header.Identity == "":
			problems = append(problems, unnamed(etcdStore, "etcd is empty"))
		case d.old == nil && !d.names(databaseStore):
			problems = append(problems, unnamed(etcdStore, "etcd does not have the registry that the database records"))
		}
	}
	for _, k := range missingStripes(d.stored, d.stripes) {
		problems = append(problems, unnamed(roll.StoreName(k), fmt.Sprintf("stripe %d is empty, or not among the configured databases", k)))
	}
	for i, stripe := range d.stripes {
		if stripe.own.Revision != 0 && !sameTime(d.stored, stripe.own, i+1) && !d.names(databaseStore) && !d.stored.Adopting {
			problems = append(problems, unnamed(roll.StoreName(i+1), fmt.Sprintf("stripe %d is from another time than stripe 0", i+1)))
		}
	}
	if err := errors.Join(problems...); err != nil || d.names(databaseStore) {
		return err
	}
	return r.difference(d)
}

// difference is how the configuration differs from the record, apart from what a recovery is there to change.
func (r *Recovery) difference(d diagnosis) error {
	stored := d.stored
	stored.Adopting, stored.Recovering = false, nil
	if len(missingStripes(stored, d.stripes)) > 0 {
		stored.Stride = r.Stride
	}
	if d.names(etcdStore) {
		stored.Location = r.Location
	}
	if stored.Revision == 0 {
		return nil
	}
	return r.compare(stored)
}

func trustedEtcd(s survey) bool { return s.notes.Trust.Store == etcdStore }

// checkOrder catches two recoveries that each rely on the store which the other names (rule R1). That is sound
// only if the second store failed after the first recovery. It did, if it no longer has that recovery's record.
func (r *Recovery) checkOrder(d diagnosis, entries []*heal.Entry) error {
	behind := slices.IndexFunc(entries, func(e *heal.Entry) bool { return e.AheadOfTables })
	forgot := slices.IndexFunc(entries, func(e *heal.Entry) bool {
		return (e.AheadOfTables && !e.MayHaveGivenBack) || (!e.Found && e.Pinned != "" && !r.Table.Foreign())
	})
	if forgot >= 0 && !d.countersLost() {
		return fmt.Errorf("the database is behind the witness, for biz %q, so it was restored too; add database to --stores", entries[forgot].Row.Code)
	}
	trust := r.reliedOn(d)
	shown := d.notes.Trust != d.target.Header.Trust || (trust.Store == databaseStore && behind >= 0)
	if trust.Store == "" || shown || r.Afterwards || slices.Equal(d.named, d.stored.Recovering) {
		return nil
	}
	return askOrder(trust)
}

// reliedOn is the record of the last recovery, if that relied on a store which is named now, and this one relies on its work.
func (r *Recovery) reliedOn(d diagnosis) dao.Trust {
	switch {
	case trustedEtcd(d.survey) && d.names(etcdStore) && !d.names(databaseStore):
		return d.notes.Trust
	case d.target.Header.Trust.Store == databaseStore && d.witnessed && d.countersLost():
		return d.target.Header.Trust
	}
	return dao.Trust{}
}

func question(trust dao.Trust) string {
	return fmt.Sprintf("The recovery of %s relied on %s. Did %[2]s fail afterwards? If it had failed before, run `idmint recover --stores database,etcd`.",
		clock.Format(trust.At), map[string]string{databaseStore: "the database", etcdStore: "etcd"}[trust.Store])
}

func askOrder(trust dao.Trust) error {
	return errors.New("nothing was changed. " + question(trust) + " If it failed afterwards, give `idmint recover` the flag --failed-afterwards")
}
