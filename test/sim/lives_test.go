package sim

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/deployment"
)

// This file has the moves by which the two games give a database with no witness another life.

// guardian is a node that is left alone for a while. A roll call is promised to be safe only if some node
// was watching the roll until the loss, and lives to tell.
type guardian struct {
	*node
	until time.Time
}

func (p *play) spared() *node {
	if g := p.guardian.Load(); g != nil && time.Now().Before(g.until) {
		return g.node
	}
	return nil
}

func (p *play) findGuardian(stripe int) bool {
	for i := range p.slots {
		n, spared := p.slots[i].Load(), p.spared()
		watches := time.Since(time.UnixMilli(n.stripes[stripe].sawRoll.Load())) < 1200*time.Millisecond
		if watches && (n == spared || (spared == nil && !n.harmed.Load() && !n.dead.Load() && n.Roll.Settled())) {
			n.setLinks(healthy)
			p.guardian.Store(&guardian{n, time.Now().Add(6 * time.Second)})
			return true
		}
	}
	return false
}

func (p *play) beginLife(r *rand.Rand, stripe int) {
	store := p.allStripes()[stripe]
	replica, choice := store.Clone(), r.IntN(8)
	time.Sleep(upTo(r, time.Second))
	seen, _ := store.Roll(context.Background())
	switch {
	case choice == 0 && seen.Life.Durable:
		p.count("database restart")
		store.Restart()
	case choice <= 1 && !seen.Life.Durable: // what is a second old is on its disk
		p.count("crash with no flush")
		store.Crash(replica)
	case !p.findGuardian(stripe):
	case choice == 1:
		p.count("tables rebuilt")
		store.Rebuild()
	case choice <= 3:
		p.count("dump under nodes")
		store.Become(p.copies[stripe])
	default:
		p.count("failover")
		store.FailOver(replica)
	}
	if seen.Roll.Guess != nil {
		p.count("guess")
	}
}

// awaitRolls waits until every call has closed.
func (o *operator) awaitRolls() {
	time.Sleep(1500 * time.Millisecond)
	for tries := 0; slices.ContainsFunc(o.running, func(n *node) bool { return !n.Roll.Settled() }); tries++ {
		if tries == 100 {
			o.t.Fatalf("a roll call does not close: %+v", o.roll())
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// failOver loses the last writes of any one database, and maybe a node with them.
func (o *operator) failOver() {
	stores := append([]*memstore.Store{o.db}, o.stripes...)
	store := stores[o.r.IntN(len(stores))]
	replica := store.Clone()
	o.draw()
	store.FailOver(replica)
	o.count("failover")
	if len(o.running) > 1 && o.chance(2) {
		o.running[1].kill()
		o.running = o.running[:1]
		o.count("node lost with it")
	}
	o.draw()
	o.awaitRolls()
	o.resume(nil, true)
}

// moveFaithfully takes the database to another server by a dump, with no node running.
func (o *operator) moveFaithfully() {
	o.stopNodes()
	o.db.FailOver(o.db.Clone())
	o.startNodes()
	if o.wanted.Witness {
		return
	}
	_, err := o.running[0].draw("plain", 1)
	is(o.world, "an unverified answer", errors.Is(err, service.ErrUnverified), true)
	_, err = o.host("operator").move(o.anySite())
	is(o.world, "a move that is refused", errors.Is(err, service.ErrUnverified), true)
	o.must(o.tired(func(host *node) error { return host.nothingLost("database") }))
	o.count("nothing lost")
	o.awaitRolls()
	o.running[0].awaitRoll()
}

func (n *node) nothingLost(stores ...string) error {
	whole := deployment.NothingLost{Adoption: n.adoption(), Named: stores}
	_, err := whole.Run(context.Background())
	return err
}

func (w *world) roll() dao.Roll {
	seen, err := w.db.Roll(context.Background())
	w.must(err)
	return seen.Roll
}
