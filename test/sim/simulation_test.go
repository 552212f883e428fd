package sim

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/snowflake"
)

var (
	seeds       = flag.Uint64("seeds", 0, "how many seeds TestSimulation, TestOperators and TestCover play, if not the few that a quick run has")
	firstSeed   = flag.Uint64("seed", 1, "its first seed")
	untilRepeat = flag.Bool("until-repeat", false, "play on after a failure that is not a repeated ID")
)

const (
	faultsLast  = 40 * time.Second
	recoverWait = 45 * time.Second
)

// play is one run. Its world is cramped on purpose: four sequences in a tick, hardly more worker IDs
// than nodes, and tiny steps. A broken rule then soon repeats an ID.
type play struct {
	*world
	codes  []string
	slots  [3]atomic.Pointer[node]
	dumps  []memstore.Dump
	copies []*memstore.Store // of each whole database

	guardian atomic.Pointer[guardian]
}

func (p *play) allStripes() []*memstore.Store { return append([]*memstore.Store{p.db}, p.stripes...) }

func (p *play) backUp() {
	p.dumps, p.copies = nil, nil
	for _, stripe := range p.allStripes() {
		p.dumps, p.copies = append(p.dumps, stripe.Dump()), append(p.copies, stripe.Clone())
	}
}

func (p *play) random(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(p.seed, stream)) }

func upTo(r *rand.Rand, d time.Duration) time.Duration { return time.Duration(r.Int64N(int64(d))) }

// kind is the definition of a biz, by its code.
func kind(r *rand.Rand, code string) biz.Fields {
	fields := fixed(1 + r.Int64N(20))
	switch code {
	case "growing":
		fields.MaxStep = new(int64(64))
	case "aging":
		fields.MaxStep, fields.MaxAgeMS = nil, new(1+r.Int64N(2000))
	case "strict", "redis":
		fields.Mode = &code
	case "strict-pattern":
		fields.Mode = new(dao.ModeStrict)
		fallthrough
	case "pattern": // a new period every second, which the clocks keep straddling
		fields.Pattern = new("{mmss}{seq:5}")
	case "strict-series":
		fields.Mode, fields.Series = new(dao.ModeStrict), new(true)
	case "pattern-series":
		fields.Pattern = new("{series}{mmss}{seq:5}")
		fallthrough
	case "series":
		fields.Series = new(true)
	case "opaque":
		fields.OpaqueDigits = new(6)
	}
	return fields
}

func (p *play) setUp() {
	r := p.random(0)
	p.latency.Store(int64([]time.Duration{time.Millisecond, 10 * time.Millisecond, 40 * time.Millisecond}[r.IntN(3)]))
	p.warm = 1000
	switch r.IntN(7) {
	case 0:
		p.wanted.Witness = false
	case 1:
		p.use(p.embeddedSite())
	case 2, 3:
		p.use(p.newSite(false, false, 0))
		p.db.SetDurable(r.IntN(3) > 0)
	}
	p.wanted.Layout = snowflake.Layout{TickMS: 50, TimeBits: 41, WorkerBits: 3, SequenceBits: 2}
	p.worker.Workers.Last = 2 + r.Int64N(2)
	p.worker.Heartbeat, p.worker.LeaseTTL, p.worker.Horizon = 500*time.Millisecond, 1500*time.Millisecond, 2*time.Second+upTo(r, 3*time.Second)
	if r.IntN(3) == 0 && p.file == nil {
		p.stripes, p.wanted.Stride = []*memstore.Store{memstore.New(), memstore.New()}, 4
	}
	first := p.launch("first")
	time.Sleep(3 * time.Second)
	kinds := []string{"growing", "strict", "redis", "moving", "pattern", "strict-pattern", "opaque", "aging", "series", "strict-series", "pattern-series"}
	p.codes = []string{"small", kinds[p.seed%uint64(len(kinds))]}
	p.unordered = map[string]bool{"moving": true, "pattern": true, "strict-pattern": true, "opaque": true, "series": true, "pattern-series": true}
	p.strictLast["strict"], p.strictLast["strict-series:1"] = 0, 0
	for _, code := range p.codes {
		first.create(code, kind(r, code))
	}
	first.stop()
	p.backUp()
	for i := range p.slots {
		p.slots[i].Store(p.launch(fmt.Sprint("node", i)))
	}
}

func (p *play) run() {
	p.setUp()
	ctx, cancel := context.WithTimeout(context.Background(), faultsLast)
	defer cancel()
	var actors sync.WaitGroup
	stream := uint64(0)
	repeat := func(pause time.Duration, act func(*rand.Rand)) {
		stream++
		r := p.random(stream)
		actors.Go(func() {
			for service.Sleep(ctx, upTo(r, pause)) == nil {
				act(r)
			}
		})
	}
	for i := range p.slots {
		for _, code := range append(p.codes, flakes) {
			repeat(300*time.Millisecond, func(r *rand.Rand) {
				if n := p.slots[i].Load(); time.Now().After(n.pausedUntil()) && !n.dead.Load() {
					_, _ = n.draw(anyName(r, code), 1+r.Int64N(12))
				}
			})
		}
		repeat(3*time.Second, func(r *rand.Rand) { p.harmNode(r, i) })
	}
	repeat(4*time.Second, p.harmStores)
	actors.Wait()
	p.checkRecovery()
}

func (n *node) links() []*link { return append([]*link{n.db, n.redis}, n.stripes...) }

func (n *node) setLinks(f fault) {
	for _, l := range append(n.links(), n.etcd, cmp.Or(n.file, n.etcd)) {
		l.set(f)
	}
}

func (p *play) harmNode(r *rand.Rand, slot int) {
	n := p.slots[slot].Load()
	if n == p.spared() {
		return
	}
	n.harmed.Store(true)
	defer n.harmed.Store(false)
	restart := func() {
		time.Sleep(upTo(r, 500*time.Millisecond))
		name := n.name
		if r.IntN(2) == 0 {
			name = fmt.Sprint("node", slot, "-", r.Uint32())
		}
		p.slots[slot].Store(p.launch(name, offBy(time.Duration(n.offset.Load())-upTo(r, 3*time.Second)*time.Duration(r.IntN(2)))))
	}
	switch r.IntN(12) {
	case 0:
		p.count("crash")
		n.kill()
		restart()
	case 1, 2, 3:
		p.count("clean stop")
		n.stop()
		restart()
	case 4:
		p.count("pause")
		pause := upTo(r, 7*time.Second)
		n.paused.Store(time.Now().Add(pause).UnixNano())
		time.Sleep(pause + time.Microsecond)
	case 5:
		n.links()[r.IntN(len(n.links()))].set(fault(r.IntN(int(flaky) + 1)))
	case 6:
		n.etcd.set(fault(r.IntN(int(flaky) + 1)))
	case 7:
		n.setLinks(flaky)
	case 8, 9:
		p.count("clock step")
		limit := []time.Duration{100 * time.Millisecond, time.Second, 4 * time.Second, 10 * time.Second}[r.IntN(4)]
		n.offset.Store(int64(upTo(r, 2*limit) - limit))
	case 10:
		p.count("clock jump")
		n.shift(2 * time.Minute)
		time.Sleep(upTo(r, 2*time.Second))
		n.shift(-2 * time.Minute)
	default:
		n.setLinks(healthy)
	}
}

func (p *play) harmStores(r *rand.Rand) {
	ctx, admin, code := context.Background(), p.slots[r.IntN(len(p.slots))].Load().Admin, p.codes[r.IntN(len(p.codes))]
	if slices.Contains(p.codes, "moving") {
		p.count("change of mode")
		_, _ = admin.Update(ctx, "moving", biz.Fields{Mode: &[]string{dao.ModeSegment, dao.ModeStrict, dao.ModeRedis}[r.IntN(3)]})
	}
	if r.IntN(3) == 0 {
		p.count("Redis rewound")
		p.redis.Rewind()
	}
	switch r.IntN(7) {
	case 0:
		p.count("lease loss")
		p.etcd.RevokeLeases()
	case 1:
		p.count("delete and create")
		_ = admin.Delete(ctx, code)
		_, _ = admin.Create(ctx, code, kind(r, code))
	case 2:
		p.count("halt")
		_, _ = admin.Update(ctx, code, biz.Fields{Halted: new(true)})
		_, _ = admin.Update(ctx, code, biz.Fields{Halted: new(false)})
	case 3:
		p.count("lift")
		if row := p.row(code); !biz.Unrecovered(row) { // whose halt only a true number may end
			_, _ = admin.Update(ctx, code, biz.Fields{MaxID: new(row.MaxID + r.Int64N(40) - 20)})
		}
	case 4:
		p.backUp()
	default:
		k := r.IntN(len(p.dumps))
		if !p.wanted.Witness {
			p.beginLife(r, k)
			return
		}
		p.count("restore")
		p.allStripes()[k].Restore(p.dumps[k])
		if p.file != nil { // its registry goes back too
			p.count("embedded restore")
			p.db.Become(p.copies[0])
		}
	}
}

// checkRecovery mends the network, and undoes what the admin left half done. Every clock is set to
// one time, ahead of any that was accepted. Then every node must serve, with no other help.
func (p *play) checkRecovery() {
	for i := range p.slots {
		n := p.slots[i].Load()
		n.setLinks(healthy)
		n.offset.Store(int64(3 * time.Minute))
	}
	time.Sleep(recoverWait / 2)
	admin := p.slots[0].Load()
	for _, code := range p.codes {
		_, _ = admin.Admin.Create(context.Background(), code, kind(p.random(0), code))
		if row := p.row(code); biz.Unrecovered(row) {
			p.count("halt by a guess")
			_, err := admin.Admin.LiftAtLeast(context.Background(), code, max(p.counts[code]+above, row.RewoundFrom), false)
			p.must(err)
		}
		p.must(admin.update(code, biz.Fields{Halted: new(false)}))
	}
	time.Sleep(recoverWait / 2)
	for i := range p.slots {
		for _, code := range append(p.codes, flakes) {
			p.slots[i].Load().get(anyName(p.random(0), code), 1)
		}
	}
}

// game is one way to play a seed, and the name of the test that plays it.
type game struct {
	test string
	play func(*world)
}

var faults = game{"TestSimulation", func(w *world) { (&play{world: w}).run() }}

// playSeed returns what happened.
func (g game) playSeed(t *testing.T, seed uint64) (events map[string]int, diary []string) {
	var w *world
	passed := t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
		seeded(t, seed, func(world *world) {
			w = world
			g.play(w)
		})
	})
	if !passed && (w.repeated || !*untilRepeat) {
		t.Fatalf("replay with: go test ./test/sim -run %s -seed %d -seeds 1", g.test, seed)
	}
	for code, ids := range w.issued {
		w.events[map[bool]string{true: "snowflake IDs", false: "segment IDs"}[code == flakes]] += len(ids)
	}
	slices.Sort(w.diary)
	return w.events, w.diary
}

// playSeeds fails unless each of some events took effect, and enough IDs were issued.
func (g game) playSeeds(t *testing.T, count uint64, idsPerSeed int, wanted ...string) {
	total := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		events, _ := g.playSeed(t, seed)
		for event, n := range events {
			total[event] += n
		}
	}
	for _, event := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%10d %s", total[event], event)
	}
	if count < 20 {
		return // a replay need not meet every fault
	}
	for _, event := range wanted {
		if total[event] == 0 {
			t.Errorf("no %s took effect", event)
		}
	}
	if least := idsPerSeed * int(count); total["snowflake IDs"] < least || total["segment IDs"] < least {
		t.Errorf("too few IDs to prove anything")
	}
}

func TestSimulation(t *testing.T) {
	faults.playSeeds(t, cmp.Or(*seeds, 28), 300,
		"crash", "clean stop", "pause", "clock step", "clock jump", "lease loss", "delete and create", "halt", "lift", "restore", "change of mode", "Redis rewound",
		"failover", "dump under nodes", "database restart", "guess",
		"refused call", "hung call", "lost reply", "late write", "repeated write")
}

// The scheduler orders the goroutines that wake at one instant, and that changes about one play in 300. Anything else that
// a seed does not decide, such as the order of a map, changes most.
func TestASeedReplays(t *testing.T) {
	recorded := game{"TestASeedReplays", func(w *world) {
		w.diary = []string{}
		faults.play(w)
	}}
	count, differing := cmp.Or(*seeds, 10), uint64(0)
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		_, first := recorded.playSeed(t, seed)
		_, second := recorded.playSeed(t, seed)
		same := 0
		for same < min(len(first), len(second)) && first[same] == second[same] {
			same++
		}
		if same < max(len(first), len(second)) {
			differing++
			t.Logf("seed %d does not replay. After\n%s\nthere came\n%s\nand the second time\n%s",
				seed, first[max(same-6, 0):same], first[same:min(same+3, len(first))], second[same:min(same+3, len(second))])
		}
	}
	if differing > count/5 {
		t.Errorf("%d of %d seeds do not replay", differing, count)
	}
}
