package sim

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/biz"
)

// take is a request for more IDs than are worth listing. The world checks its ranges at the end.
func (n *node) take(code string, count int64) (service.Batch, error) {
	var batch service.Batch
	err := n.Catalog.Draw(context.Background(), biz.Request{Code: code, Count: count}, &batch)
	if n.dead.Load() {
		return service.Batch{}, errNetwork
	}
	n.world.mu.Lock()
	defer n.world.mu.Unlock()
	n.world.taken[code] = append(n.world.taken[code], batch.Ranges...)
	return batch, err
}

// checkTaken fails if two ranges share a number.
func (w *world) checkTaken() {
	residue := func(r dao.Range) int64 { return r.First % r.Stride }
	for code, ranges := range w.taken {
		slices.SortFunc(ranges, func(a, b dao.Range) int {
			return cmp.Or(cmp.Compare(residue(a), residue(b)), cmp.Compare(a.First, b.First))
		})
		for i := 1; i < len(ranges); i++ {
			if a, b := ranges[i-1], ranges[i]; residue(a) == residue(b) && b.First <= a.Last {
				w.repeated = true
				w.t.Fatalf("REPEAT: %v and %v of %q overlap", a, b, code)
			}
		}
	}
}

// flow draws at a steady rate, ten times a second. It returns how long it was served, up to a limit.
func (n *node) flow(code string, rate int64, limit time.Duration) time.Duration {
	began := time.Now()
	for due := time.Duration(0); due < limit; due += 100 * time.Millisecond {
		time.Sleep(time.Until(began.Add(due)))
		if _, err := n.take(code, rate/10); err != nil {
			return due
		}
	}
	return limit
}

func (n *node) holds(code string) (ids int64) {
	for _, r := range n.Catalog.Held(code) {
		ids += r.Len()
	}
	return ids
}

// TestANodeLastsTheCoverAtAnyRate cuts the database off at times spread over a refill's cycle. With -v, it prints how long each case lasts.
func TestANodeLastsTheCoverAtAnyRate(t *testing.T) {
	same := func(_ *world, a *node) *node { return a }
	for _, row := range []struct {
		name  string
		rate  int64
		serve func(*world, *node) *node
	}{
		{"20,000 a second", 20_000, same},
		{"200,000 a second", 200_000, same},
		{"2 million a second", 2_000_000, same},
		{"1,000 a second, just restarted", 1000, func(w *world, a *node) *node { a.stop(); return w.start("a") }},
		{"1,000 a second, just killed", 1000, func(w *world, a *node) *node { a.kill(); return w.start("a") }},
		{"1,000 a second, on a new node that was not asked", 1000, func(w *world, _ *node) *node { return w.start("b") }},
	} {
		var lasted []time.Duration
		for _, seconds := range []int{60, 200, 400, 600, 800, 1000} {
			span := time.Duration(seconds) * time.Second
			story(t, func(w *world) {
				w.warm = 1000
				a := w.start("a")
				a.create("x", biz.Fields{})
				is(w, "the time served", a.flow("x", row.rate, span), span)
				n := row.serve(w, a)
				n.db.set(hung)
				lasted = append(lasted, n.flow("x", row.rate, time.Hour).Round(time.Second))
			})
		}
		t.Logf("%-50s lasts %s to %s", row.name, slices.Min(lasted), slices.Max(lasted))
		if slices.Min(lasted) < cover || slices.Max(lasted) > cover*5/2 {
			t.Errorf("%s: %v", row.name, lasted)
		}
	}
}

func TestHintsOnEveryStripeCount(t *testing.T) {
	story(t, func(w *world) {
		w.warm, w.stripes, w.wanted.Stride = 1000, []*memstore.Store{memstore.New(), memstore.New(), memstore.New()}, 4
		a := w.start("a")
		a.create("x", biz.Fields{})
		for range 8 {
			a.flow("x", 1000, 5*time.Minute)
			b := w.start("b")
			is(w, "whether a new node holds the cover", b.holds("x") >= 600_000, true)
			b.kill()
		}
	})
}

func TestABurstWastesFewNumbers(t *testing.T) {
	story(t, func(w *world) {
		w.warm = 1000
		a, b := w.start("a"), w.start("b")
		a.create("x", biz.Fields{})
		_, err := a.take("x", 1_000_000)
		w.must(err)
		for range 3 {
			time.Sleep(5 * time.Second)
			b.kill()
			b = w.start("b")
		}
		t.Logf("max_id is %d", w.row("x").MaxID)
		is(w, "whether max_id is under 40 million", w.row("x").MaxID < 40_000_000, true)
	})
}

func TestASizeKeepsToItsLimits(t *testing.T) {
	for name, c := range map[string]struct {
		fields biz.Fields
		most   int64
		warns  bool
	}{
		"max_step":                       {biz.Fields{MaxStep: new(int64(1e6))}, 1e6, true},
		"a thousandth of an INT column":  {biz.Fields{Ceiling: new(int64(1<<31 - 1))}, (1 << 31) / 1000, false},
		"step, with little left":         {biz.Fields{Ceiling: new(int64(1e7)), Step: new(int64(50_000))}, 50_000, false},
		"max_step, where auto is no use": {biz.Fields{Ceiling: new(int64(1e8)), MaxStep: new(int64(1e6))}, 1e5, false},
	} {
		story(t, func(w *world) {
			a := w.start("a")
			a.create("x", c.fields)
			for range 70 {
				a.flow("x", 20_000, time.Second)
				if held := a.holds("x"); held > 2*c.most {
					t.Fatalf("under %s, the node holds %d", name, held)
				}
			}
			is(w, "the warning under "+name, a.alarmed(alarm.CoverShort), c.warns)
			if c.warns {
				w.must(a.update("x", biz.Fields{AutoStep: new(true)}))
				a.flow("x", 20_000, 2*time.Second)
				is(w, "the warning with auto_step", a.alarmed(alarm.CoverShort), false)
				is(w, "whether it holds the cover then", a.holds("x") >= 12e6, true)
			}
		})
	}
}

func TestWhichBizsANewNodeWarms(t *testing.T) {
	story(t, func(w *world) {
		a := w.start("a")
		codes := []string{"oldest", "used", "opaque", "narrow", "halted", "strict", "latest", "unused"}
		fields := map[string]biz.Fields{"opaque": {OpaqueDigits: new(12)}, "narrow": {Ceiling: new(int64(999_999))}, "strict": inMode(dao.ModeStrict)}
		for _, code := range codes {
			a.create(code, fields[code])
			if code != "unused" {
				a.get(code, 1)
			}
			time.Sleep(time.Second)
		}
		w.must(a.update("halted", biz.Fields{Halted: new(true)}))
		warmed := func(limit int) string {
			w.warm = limit
			b := w.start("b")
			defer b.stop()
			return fmt.Sprint(slices.DeleteFunc(slices.Clone(codes), func(code string) bool { return b.holds(code) == 0 }))
		}
		hint := w.row("used").Hint
		is(w, "the bizs with no warm-up", warmed(0), "[]")
		is(w, "the five that reserved last", warmed(5), "[used opaque latest]")
		time.Sleep(24 * time.Hour / 10)
		is(w, "all, hours later", warmed(1000), "[oldest used opaque latest]")
		is(w, "the hint after the warm-ups", w.row("used").Hint, hint)
	})
}

func TestAnIdleNodeFollowsItsBusyPeerWithinMaxAge(t *testing.T) {
	story(t, func(w *world) {
		a, b := w.start("a"), w.start("b")
		a.create("x", biz.Fields{MaxAgeMS: new(int64(2000))})
		is(w, "the standby's first ID", b.get("x", 1), 1)
		a.flow("x", 20_000, time.Minute)
		if held := a.holds("x"); held < 20_000 || held > 5*20_000 {
			t.Errorf("the busy node holds %d, which is not about two max_age", held)
		}
		t.Logf("after a minute: max_id %d, %d reservations", w.row("x").MaxID, w.row("x").Version)
		batch, err := a.take("x", 1)
		w.must(err)
		is(w, "whether a caller inherits the age", batch.Ages && batch.Life <= 2*time.Second, true)
		time.Sleep(2001 * time.Millisecond)
		last := b.get("x", 1)
		is(w, "whether the standby has caught up", last > batch.Ranges[0].Last, true)

		b.db.set(hung)
		time.Sleep(2001 * time.Millisecond)
		for i, wait := range []time.Duration{requestTimeout / 2, 0} {
			began := time.Now()
			is(w, "an ID from an aged range", b.get("x", 1), last+int64(i)+1)
			is(w, "the wait for it", time.Since(began), wait)
		}
		b.db.set(healthy)
		time.Sleep(10 * time.Second)
		top := w.row("x").MaxID
		b.stop()
		is(w, "max_id, with an aged range not given back", w.row("x").MaxID, top)
	})
}

// coverPlay draws at rates that change, on nodes that restart, pause and lose the database.
type coverPlay struct {
	*world
	maxAge time.Duration

	mu    sync.Mutex
	ended []issue // of the biz with a max_age, in the order of their ends
}

// issue is the highest ID that any request had got by a time.
type issue struct {
	at      time.Time
	highest int64
}

// checkOrder is the promise of max_age: an ID is above all from requests that ended max_age before its own began.
func (p *coverPlay) checkOrder(began time.Time, batch service.Batch, reachable bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i, _ := slices.BinarySearchFunc(p.ended, began.Add(-p.maxAge), func(e issue, t time.Time) int { return e.at.Compare(t) })
	if first := batch.Ranges[0].First; i > 0 && reachable {
		p.count("order checked")
		if first <= p.ended[i-1].highest {
			p.t.Errorf("AGED: %d was issued over %s after %d", first, p.maxAge, p.ended[i-1].highest)
		}
	}
	highest := batch.Ranges[len(batch.Ranges)-1].Last
	if len(p.ended) > 0 {
		highest = max(highest, p.ended[len(p.ended)-1].highest)
	}
	p.ended = append(p.ended, issue{time.Now(), highest})
}

// runNode plays one node, a second at a time, and checks rule B1 after each.
func (p *coverPlay) runNode(slot uint64) {
	r, name := rand.New(rand.NewPCG(p.seed, slot)), fmt.Sprint("node", slot)
	n := p.start(name)
	var rate, busiest int64
	var steadyFrom, healedAt time.Time
	for end, next := time.Now().Add(20*time.Minute), time.Now(); next.Before(end); time.Sleep(time.Until(next)) {
		next = next.Add(time.Second)
		down := n.db.reads.Load() != int64(healthy)
		switch event := r.IntN(400); {
		case rate == 0 || event < 2:
			rate, steadyFrom = 1<<r.IntN(22), time.Now()
			busiest = max(busiest, rate)
		case event < 3:
			p.count("restart")
			[]func(){n.stop, n.kill}[r.IntN(2)]()
			n, steadyFrom, busiest = p.start(name), time.Now(), 1<<22 // a hint may come from any node
		case event < 4:
			p.count("outage")
			n.db.set([]fault{refused, hung}[r.IntN(2)])
		case event < 20 && down:
			n.db.set(healthy)
			healedAt, steadyFrom = time.Now(), time.Now()
		}
		down = n.db.reads.Load() != int64(healthy)
		if _, err := n.take("steady", rate); err != nil && !down && time.Since(healedAt) > 5*time.Second {
			p.t.Errorf("%s: %v", name, err)
		}
		if began := time.Now(); r.IntN(3) > 0 {
			if batch, err := n.take("ordered", 1+r.Int64N(rate)); err == nil {
				p.checkOrder(began, batch, !down && began.Sub(healedAt) > 5*time.Second+p.maxAge)
			}
		}
		if next.Before(time.Now()) { // a request has waited, so the rate was not steady
			next, steadyFrom = time.Now(), time.Now()
		}
		held := n.holds("steady")
		if !down && time.Since(steadyFrom) >= time.Minute {
			p.count("cover checked")
			if held < rate*int64(cover/time.Second) {
				p.t.Errorf("SHORT: %s holds %d at %d a second", name, held, rate)
				return
			}
		}
		if held > 2000+2*16*busiest*50 && slot == 0 {
			p.t.Errorf("GREEDY: %s holds %d, and never drew over %d a second", name, held, busiest)
			return
		}
	}
}

var covers = game{"TestCover", func(w *world) {
	r := rand.New(rand.NewPCG(w.seed, 100))
	w.warm, w.wanted.Snowflake, w.wanted.Witness = 1000, false, r.IntN(3) != 0
	w.latency.Store(int64([]time.Duration{time.Millisecond, 20 * time.Millisecond}[r.IntN(2)]))
	p := &coverPlay{world: w, maxAge: time.Duration(500+r.IntN(10_000)) * time.Millisecond}
	admin := w.start("admin")
	admin.create("steady", biz.Fields{})
	admin.create("ordered", biz.Fields{MaxAgeMS: new(p.maxAge.Milliseconds())})
	admin.stop()
	var nodes sync.WaitGroup
	for slot := range uint64(3) {
		nodes.Go(func() { p.runNode(slot) })
		time.Sleep(time.Second + 300*time.Millisecond)
	}
	nodes.Wait()
}}

func TestCover(t *testing.T) {
	covers.playSeeds(t, cmp.Or(*seeds, 20), 0, "restart", "outage", "cover checked", "order checked")
}
