package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/deployment"
	"github.com/idmint/idmint/service/snowflake"
)

var operators = game{"TestOperators", func(w *world) { newOperator(w).run() }}

func TestOperators(t *testing.T) {
	operators.playSeeds(t, cmp.Or(*seeds, 150), 300,
		"recovery", "exact biz", "rate biz", "estimate biz", "halt biz", "store restored", "store lost", "interruption", "half-done refusal", "series retired", "bad clock refused",
		"recovery in parts", "order refused", "unseen node", "restore under nodes", "move", "second target refused", "adoption", "import", "clock ahead", "witness file lost",
		"failover", "node lost with it", "nothing lost", "unverified", "second disaster")
}

// operator is a tired person with a deployment. Whatever the commands allow, the operator does, twice and
// half-way, and keeps only to what a recovery's plan says that it assumes.
type operator struct {
	*world
	r        *rand.Rand
	codes    []string
	running  []*node
	backups  map[*memstore.Store][]*backup
	floors   map[string]int64 // the numbers that the operator gave after a recovery
	export   []biz.Row        // from some time ago
	blind    bool             // the last disaster took the witness file, as the first plan said
	refilled bool             // a recovery has written the database's counters
	// aheadUntil is when the last window of a clock that was ahead ends. Only the database knows of it.
	aheadUntil time.Time
}

type backup struct {
	*memstore.Store
	recovered bool // a recovery or an adoption has come after it, so an estimate would not do
}

// above is how far beyond the highest issued count an operator's number goes: past what a node may hold.
const above = 2000

func newOperator(w *world) *operator {
	o := &operator{world: w, r: rand.New(rand.NewPCG(w.seed, 0)), backups: map[*memstore.Store][]*backup{}, floors: map[string]int64{}}
	w.sleepUntil(afterRelease)
	w.wanted.Layout = snowflake.Layout{TickMS: 100, TimeBits: 41, WorkerBits: 5, SequenceBits: 2}
	w.worker.Workers.Last = 31
	w.worker.Heartbeat, w.worker.LeaseTTL, w.worker.Horizon = 2*time.Second, 3*time.Second, 4*time.Second
	w.use(o.anySite())
	kinds := []string{"strict", "redis", "daily", "recurring", "wide", "opaque", "narrow", "series", "daily-series"}
	o.codes = []string{"plain", kinds[w.seed%uint64(len(kinds))], "late-" + kinds[o.r.IntN(len(kinds))]}
	for _, code := range append(o.codes, flakes) {
		w.unordered[code] = true
	}
	return o
}

func (o *operator) chance(in int) bool { return o.r.IntN(in) == 0 }

func (o *operator) anySite() site {
	if o.chance(5) {
		return o.embeddedSite()
	}
	return o.newSite(!o.chance(4), !o.chance(3), []int{0, 0, 1, 2}[o.r.IntN(4)])
}

// define makes a biz as an operator would, with its key if it is opaque.
func (o *operator) define(n *node, code string, maxID int64) error {
	fields := fixed(20)
	switch kind := strings.TrimPrefix(code, "late-"); kind {
	case "strict", "redis":
		fields.Mode = &kind
	case "daily":
		fields.Pattern = new("{yyMMdd}{seq:5}")
	case "recurring":
		fields.Pattern = new("{ss}{seq:5}")
	case "wide":
		fields.Pattern = new("{seq:18}")
	case "opaque":
		fields.OpaqueDigits, fields.OpaqueKey = new(7), new(strings.Repeat("ab", 16))
	case "daily-series":
		fields.Pattern = new("{series}{yyMMdd}{seq:5}")
		fallthrough
	case "series":
		fields.Series = new(true)
	case "narrow":
		fields.Ceiling = new(int64(100_000_000))
	}
	fields.MaxID = &maxID
	return n.importRows(biz.Row{Code: code, Fields: fields})
}

func (o *operator) run() {
	o.startNodes()
	for _, code := range o.codes[:2] {
		o.must(o.define(o.running[0], code, 0))
	}
	o.backUp()
	o.draw()
	o.must(o.define(o.running[0], o.codes[2], 0))
	for range 4 {
		for range 1 + o.r.IntN(3) {
			o.draw()
			o.work()
		}
		o.draw()
		switch o.r.IntN(11) {
		case 0:
			o.move()
		case 1:
			o.adopt()
		case 2:
			o.restoreUnderNodes()
		case 3, 4:
			o.failOver()
		case 5:
			o.moveFaithfully()
		default:
			o.disaster()
		}
		o.checkServing()
	}
}

func (o *operator) startNodes() {
	o.running = nil
	for range 1 + o.r.IntN(2) {
		o.running = append(o.running, o.launch(fmt.Sprint("node", len(o.nodes))))
	}
	time.Sleep(100 * time.Millisecond)
	for _, n := range o.running {
		n.awaitRoll()
	}
}

func (o *operator) stopNodes() {
	for _, n := range o.running {
		if o.chance(2) {
			n.stop()
		}
		n.kill()
	}
	o.running = nil
	time.Sleep(10 * time.Millisecond)
	o.etcd.RevokeLeases()
}

func (o *operator) drawFrom(n *node) {
	for _, code := range o.codes {
		n.needs = 0
		if code == "plain" && o.chance(2) { // a range for a client, which is beyond any recovery's reach
			n.needs = biz.Held | biz.Plain
		}
		_, _ = n.draw(anyName(o.r, code), 1+o.r.Int64N(30))
	}
	_, _ = n.draw(flakes, 40)
}

func (o *operator) draw() {
	for _, n := range o.running {
		o.drawFrom(n)
	}
	time.Sleep(upTo(o.r, 500*time.Millisecond))
}

func (o *operator) stores() []*memstore.Store {
	return slices.Compact(append([]*memstore.Store{o.etcd, o.db}, o.stripes...))
}

func (o *operator) backUp() {
	for _, store := range o.stores() {
		if len(o.backups[store]) == 0 || o.chance(2) {
			o.backups[store] = append(o.backups[store], &backup{Store: store.Clone()})
		}
	}
}

// work is an ordinary day's admin work. None of it may let an ID repeat, whatever state the biz is in.
func (o *operator) work() {
	ctx, n, code := context.Background(), o.running[0], o.codes[o.r.IntN(len(o.codes))]
	switch o.r.IntN(9) {
	case 0, 1:
		o.backUp()
	case 2:
		o.export, _ = n.export()
	case 3:
		if o.export != nil && n.importRows(o.export...) == nil {
			o.count("import")
		}
	case 4:
		_ = n.Admin.Delete(ctx, code)
		if o.chance(2) {
			o.backUp()
		}
		o.must(o.define(n, code, 0))
	case 5:
		_ = n.update(code, biz.Fields{Halted: new(true)})
		_ = n.update(code, biz.Fields{Halted: new(false)})
	case 6:
		_ = n.update(code, biz.Fields{Halted: new(false)})
		if retired, err := n.Admin.Retire(ctx, code, "", "[12]", false); err == nil && retired.Count > 0 {
			o.count("series retired")
		}
	case 7:
		if !biz.Unrecovered(o.row(code)) {
			_, _ = n.Admin.LiftAtLeast(ctx, code, o.r.Int64N(1000), false)
		}
	case 8:
		o.runAhead()
	}
}

// runAhead has a lone node stamp IDs from some seconds ahead, until its clock is corrected and accepted.
func (o *operator) runAhead() {
	n := o.running[0]
	if len(o.running) > 1 || !o.wanted.Location.InEtcd() {
		return
	}
	lead := 12*time.Second + upTo(o.r, 6*time.Second)
	n.shift(lead)
	for range 3 {
		time.Sleep(time.Second)
		if _, err := n.draw(flakes, 40); err == nil {
			o.count("clock ahead")
		}
	}
	n.shift(-lead)
	_ = n.acceptClock()
	o.aheadUntil = time.Now().Add(lead + o.worker.Horizon)
}

// tired runs a command to its end, maybe after some runs that are cut short, and maybe once more.
func (o *operator) tired(command func(host *node) error) error {
	for o.chance(3) {
		host := o.host("operator")
		host.callsLeft.Store(1 + o.r.Int64N(45))
		if command(host) != nil && host.dead.Load() {
			o.count("interruption")
			o.checkHalfDone()
		}
	}
	err := command(o.host("operator"))
	if err == nil && o.chance(5) {
		return command(o.host("operator"))
	}
	return err
}

// checkHalfDone is a supervisor that starts a node on stores that a command has closed.
func (o *operator) checkHalfDone() {
	if stored, _ := o.db.Settings(context.Background()); stored.Adopting || stored.Moved != "" {
		n := o.launch("restarted")
		is(o.world, "a refusal to start", errors.Is(n.refused(), deployment.ErrDisagrees), true)
		o.count("half-done refusal")
	}
}

func (o *operator) spoilEstimates() {
	for _, backups := range o.backups {
		for _, b := range backups {
			b.recovered = true
		}
	}
}

func (o *operator) move() {
	target, old := o.anySite(), o.running
	ctx, moved := context.WithCancel(context.Background())
	o.goroutines.Go(func() {
		for service.Sleep(ctx, 700*time.Millisecond) == nil {
			_, _ = old[0].draw("plain", 15)
		}
	})
	o.must(o.tired(func(host *node) error {
		_, err := host.move(target)
		return err
	}))
	moved()
	o.count("move")
	if o.chance(2) {
		_, err := o.host("operator").move(o.anySite())
		o.says(err, "already moved")
		o.count("second target refused")
	}
	o.use(target)
	o.startNodes()
	o.draw()
	for _, n := range old {
		_, _ = n.draw(anyName(o.r, o.codes[o.r.IntN(len(o.codes))]), 5)
		_, _ = n.draw(flakes, 40)
		n.stop()
	}
	o.backUp()
}

func (o *operator) adopt() {
	o.stopNodes()
	var leaving []*memstore.Store
	switch choice := o.r.IntN(3); {
	case choice == 0 && o.wanted.Location.InEtcd():
		o.wanted.Witness = !o.wanted.Witness
	case choice == 1 && o.wanted.Location.InEtcd():
		o.etcd, o.wanted.Location = o.newEtcd()
	case len(o.stripes) > 0:
		leaving, o.stripes, o.wanted.Stride = o.stripes, nil, 0
	default:
		o.stripes, o.wanted.Stride = []*memstore.Store{memstore.New()}, 4
	}
	o.must(o.tired(func(host *node) error {
		adoption := host.adoption()
		adoption.Leaving = databases(host.linksTo(leaving...)...)
		return adoption.Run(context.Background())
	}))
	o.count("adoption")
	o.spoilEstimates()
	o.startNodes()
}

// restoreUnderNodes needs no recovery.
func (o *operator) restoreUnderNodes() {
	fence := func(store dao.SettingsStore) string {
		stored, _ := store.Settings(context.Background())
		return stored.Fence
	}
	i := slices.IndexFunc(o.backups[o.db], func(b *backup) bool { return fence(b) == fence(o.db) })
	if i < 0 {
		return
	}
	o.count("restore under nodes")
	o.db.Become(o.backups[o.db][i].Store)
	o.drawFrom(o.running[0])
	if !o.wanted.Witness {
		o.awaitRolls()
		o.spoilEstimates()
	}
	o.stopNodes()
	o.startNodes()
	time.Sleep(time.Second)
	o.resume(nil, o.wanted.Witness)
}

// checkServing fails unless every biz, and snowflake, serves again.
func (o *operator) checkServing() {
	n := o.running[0]
	n.needs = 0
	for _, code := range o.codes {
		o.must(n.update(code, biz.Fields{Halted: new(false)})) // an import may have halted it
		name := anyName(o.r, code)
		o.resumeLost(n, name)
		n.get(name, 1)
	}
	for tries := 0; ; tries++ {
		_, err := n.draw(flakes, 40)
		if err == nil {
			return
		}
		if tries == 30 {
			o.t.Fatalf("no snowflake ID: %v", err)
		}
		time.Sleep(3 * time.Second)
	}
}
