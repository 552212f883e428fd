package sim

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/deployment"
)

// shortLoss is a --lost for which the estimate fits a narrow biz, and still covers all that a seed draws.
const shortLoss = time.Minute

var advice = regexp.MustCompile(`add (\w+) to --stores`)

// disaster restores or loses some of the stores, and recovers.
func (o *operator) disaster() {
	if o.etcd == o.db { // then nothing else knows of a clock that was ahead
		time.Sleep(time.Until(o.aheadUntil))
	}
	var unseen *node
	if o.chance(5) {
		unseen, o.running = o.running[0], o.running[1:]
		unseen.paused.Store(time.Now().Add(3 * time.Second).UnixNano())
		o.count("unseen node")
	}
	o.stopNodes()
	names, fresh := o.harm()
	if unseen == nil && o.chance(3) {
		o.startUnverified()
	}
	seen, exact := o.recoverFrom(names, fresh)
	if o.chance(4) { // before anyone has lifted what that halted
		o.count("second disaster")
		o.spoilEstimates()
		var exactToo bool
		seen, exactToo = o.recoverFrom(o.harm())
		exact = exact && exactToo
	}
	o.startNodes()
	o.spoilEstimates()
	o.resume(seen, exact)
	if unseen != nil {
		time.Sleep(time.Until(unseen.pausedUntil()) + 10*time.Millisecond)
		_, _ = unseen.draw("plain", 5)
		_, _ = unseen.draw(flakes, 40)
		unseen.kill()
	}
}

// startUnverified is a supervisor that starts a node on a backup which nothing vouches for.
func (o *operator) startUnverified() {
	stored, _ := o.db.Settings(context.Background())
	err := o.wanted.Verify(context.Background(), o.host("operator").stores(), stored)
	if !errors.Is(err, service.ErrUnverified) || o.wanted.Check(stored, dao.Header{Identity: stored.Registry, Layout: stored.Layout, Store: stored.Store}) != nil {
		return
	}
	n := o.start("supervised")
	n.refuses("plain", 1, service.ErrUnverified)
	n.refuses(flakes, 1, service.ErrUnverified)
	n.stop()
	o.count("unverified")
}

// harm returns the names of the stores that it harmed, and whether an estimate would cover the loss.
func (o *operator) harm() (names []string, fresh bool) {
	fresh, o.blind = true, false
	for _, store := range o.stores() {
		name := "etcd"
		if store == o.db {
			name = "database"
		} else if k := slices.Index(o.stripes, store); k >= 0 {
			name = fmt.Sprint("stripe", k+1)
		}
		// A plan assumes that no clock was ahead after the backup, if etcd is gone too.
		if o.chance(2) || (store == o.db && len(names) > 0 && time.Now().Before(o.aheadUntil)) {
			continue
		}
		from, event := &backup{Store: memstore.New(), recovered: true}, "store lost"
		if backups := o.backups[store]; len(backups) > 0 && !o.chance(4) {
			from, event = backups[o.r.IntN(len(backups))], "store restored"
		}
		store.Become(from.Store)
		if store == o.db && o.file != nil && o.chance(2) {
			o.count("witness file lost")
			o.file.Become(memstore.NewFile())
			o.blind = true
		}
		o.count(event)
		o.trace(name, o.wanted.Location, "witness", o.wanted.Witness)
		names, fresh = append(names, name), fresh && !from.recovered
		// A biz that is created again gets a max_id, which is a lift that the other backups lack.
		if rows, _ := store.Bizs(context.Background(), o.codes...); store == o.db && len(rows) < len(o.codes) {
			o.backups[store] = nil
		}
	}
	if stored, _ := o.db.Settings(context.Background()); stored.Revision == 0 { // it may get another identity than the backups have
		clear(o.backups)
	}
	if len(names) == 0 {
		return o.harm()
	}
	return names, fresh
}

// recoverFrom returns the bizs that the plan has, and whether it could see all that have issued IDs.
func (o *operator) recoverFrom(names []string, fresh bool) (seen []string, exact bool) {
	var plan deployment.RecoveryPlan
	estimates, truthful := fresh && o.chance(2), false
	run := func(names []string) func(*node) error {
		return func(host *node) (err error) {
			recovery := host.recovery(names...)
			recovery.Afterwards = truthful
			if estimates {
				recovery.Loss.Span = shortLoss.Seconds()
			}
			plan, err = recovery.Run(context.Background())
			o.trace("recover", names, err, plan.Items, plan.SnowflakeResumes)
			return err
		}
	}
	if o.chance(10) {
		host := o.host("operator")
		host.shift([]time.Duration{year, -2 * time.Minute}[o.r.IntN(2)])
		o.says(run(names)(host), "clock")
		o.count("bad clock refused")
	}
	// The operator may think of the stores one after the other, and names all only if that is refused.
	err := errors.New("not tried")
	if len(names) > 1 && o.chance(3) {
		o.r.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		cut := 1 + o.r.IntN(len(names)-1)
		if err = o.tired(run(names[:cut])); err == nil {
			err = o.tired(run(names[cut:]))
		}
		if err == nil {
			o.count("recovery in parts")
		} else if strings.Contains(err.Error(), "afterwards") {
			o.count("order refused")
		}
	}
	for truthful = true; err != nil; {
		err = o.tired(run(names))
		if missing := advice.FindStringSubmatch(fmt.Sprint(err)); missing != nil && o.maySeemLost(missing[1]) && !slices.Contains(names, missing[1]) {
			names = append(names, missing[1])
		} else {
			o.must(err)
		}
	}
	o.count("recovery")
	o.refilled = o.refilled || slices.Contains(names, "database")
	for _, item := range plan.Items {
		o.count(string(item.Basis) + " biz")
		seen = append(seen, item.Code)
	}
	return seen, o.wanted.Witness && !o.blind && !slices.Contains(names, "etcd") && !slices.ContainsFunc(plan.Assumptions, func(text string) bool { return strings.Contains(text, "cannot see") })
}

// maySeemLost reports whether a recovery may ask for a store that is whole. The backup may record stripes that have been
// left since. And a row that a recovery has refilled does not show that a node gave numbers back, so an older witness is ahead of it.
func (o *operator) maySeemLost(store string) bool {
	return strings.HasPrefix(store, "stripe") || (store == "database" && o.refilled)
}

// resume does what the plan says: it creates the bizs that are missing, and lifts those that are halted. Before
// the lifts, it tries all that must not end a halt.
func (o *operator) resume(seen []string, exact bool) {
	ctx, n := context.Background(), o.running[0]
	for _, code := range o.codes {
		if _, err := n.Catalog.Get(ctx, code); !errors.Is(err, service.ErrUnknownBiz) {
			continue
		}
		maxID := o.counts[code] + above
		if exact || slices.Contains(seen, code) {
			maxID = 0
		}
		o.must(o.define(n, code, maxID))
		o.floors[code] = max(o.floors[code], maxID)
	}
	for _, code := range o.codes { // without a witness, the plan says to repeat a lift
		if row := o.row(code); !exact && row.Series && row.RewoundFrom == 0 && row.Floor < o.floors[code] {
			_, err := n.Admin.LiftAtLeast(ctx, code, o.floors[code], false)
			o.must(err)
		}
	}
	for range o.r.IntN(3) {
		o.work()
		o.draw()
	}
	for _, code := range o.codes {
		if row := o.row(code); row.RewoundFrom > 0 && row.Series && o.chance(2) {
			o.resumeSeries(n, code, max(o.counts[code]+above, row.RewoundFrom, o.floors[code]))
		} else if row.RewoundFrom > 0 {
			o.floors[code] = max(o.counts[code]+above, row.RewoundFrom)
			_, err := n.Admin.LiftAtLeast(ctx, code, o.floors[code], false)
			o.must(err)
		}
	}
}

// resumeLost follows the advice for a series that an import has halted while it had only a tombstone.
func (o *operator) resumeLost(n *node, series string) {
	ctx := context.Background()
	if _, err := n.Catalog.Get(ctx, series); err == nil || !strings.Contains(err.Error(), "idmint biz add") {
		return
	}
	row, err := n.Admin.Create(ctx, series, biz.Fields{})
	o.must(err)
	code := bizOf(series)
	_, err = n.Admin.LiftAtLeast(ctx, series, max(o.counts[code]+above, row.RewoundFrom, o.floors[code]), false)
	o.must(err)
}

// resumeSeries lifts every name that anyName gives, and then those that the resume says are still halted.
func (o *operator) resumeSeries(n *node, code string, count int64) {
	lift := func(series string) {
		_, err := n.Admin.LiftAtLeast(context.Background(), series, count, false)
		o.must(err)
	}
	halt := o.row(code).DropGeneration
	for name := 1; name <= 6; name++ {
		lift(fmt.Sprint(code, ":", name))
	}
	undisturbed := o.row(code).DropGeneration == halt // a sweep may repeat a lost lift of the biz, which outdates those so far
	resumed, err := n.Admin.Resume(context.Background(), code, false)
	o.must(err)
	if undisturbed {
		is(o.world, "the series that stay halted", resumed.HaltedSeries, 0)
	}
	for _, series := range resumed.Halted {
		lift(series)
	}
	o.count("series resumed")
}
