package sim

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/daotest"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/deployment"
	assembly "github.com/idmint/idmint/service/node"
	"github.com/idmint/idmint/service/snowflake"
	"github.com/idmint/idmint/service/witness"
	"github.com/idmint/idmint/service/worker"
)

const (
	requestTimeout = 2 * time.Second
	cover          = 10 * time.Minute
	year           = 365 * 24 * time.Hour
	flakes         = "" // stands for the snowflake route where a biz code would
)

// world is a deployment. Whatever a test does, it fails if an ID repeats, or if a process's IDs do
// not increase.
type world struct {
	t          *testing.T
	seed       uint64
	db, etcd   *memstore.Store
	file       *memstore.Store            // the embedded store's witness; nil for any other
	stripes    []*memstore.Store          // 1 and up
	etcds      map[string]*memstore.Store // those that newEtcd has made, by address
	redis      *memstore.Shared
	unordered  map[string]bool // bizs whose IDs need not increase
	repeated   bool
	latency    atomic.Int64
	wanted     deployment.Wanted // for nodes that start from now on
	worker     worker.Limits
	warm       int
	goroutines sync.WaitGroup

	mu     sync.Mutex
	nodes  []*node
	issued map[string]map[int64]*node
	taken  map[string][]dao.Range // by requests that are too large to list
	counts map[string]int64       // the highest count that each biz has issued
	events map[string]int
	// strictLast has the bizs whose IDs must increase across all nodes, in real time.
	strictLast map[string]int64
	diary      []string // every call to a store and every ID, if it is not nil
}

// story runs a test in virtual time, with the default configuration.
func story(t *testing.T, test func(w *world)) { seeded(t, 1, test) }

func seeded(t *testing.T, seed uint64, test func(w *world)) {
	synctest.Test(t, func(t *testing.T) {
		layout, _ := snowflake.Preset("leaf")
		w := &world{
			t: t, seed: seed, db: memstore.New(), etcd: memstore.New(), etcds: map[string]*memstore.Store{},
			redis: memstore.NewShared(), unordered: map[string]bool{}, taken: map[string][]dao.Range{},
			issued: map[string]map[int64]*node{}, counts: map[string]int64{}, events: map[string]int{}, strictLast: map[string]int64{},
			wanted: deployment.Wanted{Snowflake: true, Witness: true, Layout: layout, Location: dao.Location{Endpoints: []string{"etcd:1"}}},
			worker: worker.Limits{
				Workers:   dao.Range{Last: 1023, Stride: 1},
				Heartbeat: 10 * time.Second, LeaseTTL: 30 * time.Second, Horizon: 10 * time.Minute, MaxLead: time.Second,
			},
		}
		w.latency.Store(int64(time.Millisecond))
		time.Sleep(26 * year) // virtual time begins in 2000, before the layout's epoch
		defer func() {
			for _, n := range w.nodes {
				n.kill()
			}
			w.goroutines.Wait()
		}()
		test(w)
		w.checkTaken()
	})
}

// hash is a random number that depends on the seed, the virtual time and some names, and not on the
// order in which goroutines ask. That is what lets a seed replay.
func (w *world) hash(limit int64, names ...string) int64 {
	h := mix(mix(w.seed) ^ uint64(time.Now().UnixNano()))
	for _, name := range names {
		for i := range len(name) {
			h = (h ^ uint64(name[i])) * 0x100000001b3
		}
		h = mix(h)
	}
	return int64(h % uint64(limit))
}

func mix(h uint64) uint64 {
	h = (h ^ h>>32) * 0xd6e8feb86659fd93
	h = (h ^ h>>32) * 0xd6e8feb86659fd93
	return h ^ h>>32
}

func (w *world) count(event string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.events[event]++
	w.trace(event)
}

func (w *world) note(words ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.noteLocked(words...)
}

func (w *world) noteLocked(words ...any) {
	if w.diary != nil {
		w.diary = append(w.diary, time.Now().UTC().Format("15:04:05.000000000 ")+fmt.Sprintln(words...))
	}
}

// trace tells the story of a seed that is replayed by itself.
func (w *world) trace(words ...any) {
	if *seeds == 1 {
		w.t.Log(append([]any{time.Now().UTC().Format("15:04:05.000")}, words...)...)
	}
}

// keptSeries is fewer than the games draw from, so that series keep leaving a node's memory.
const keptSeries = 3

// anyName is the code to draw from: the biz's, or that of one of its series.
func anyName(r *rand.Rand, code string) string {
	if strings.HasSuffix(code, "series") {
		return fmt.Sprint(code, ":", 1+r.IntN(1+r.IntN(6)))
	}
	return code
}

func bizOf(code string) string { return strings.Split(code, ":")[0] }

// node is one process.
type node struct {
	world           *world
	name, id        string
	db, etcd, redis *link
	file            *link        // nil unless the store is embedded
	witness         bool         // it writes one
	stripes         []*link      // 0 and up
	offset          atomic.Int64 // of its wall clock, as a duration
	frozenAt        atomic.Int64 // unless 0, what its wall clock reads
	paused          atomic.Int64 // until this Unix time in nanoseconds
	dead            atomic.Bool
	harmed          atomic.Bool      // the game is stopping it, or the like
	callsLeft       atomic.Int64     // if above 0, it dies at that call to a store
	needs           biz.Needs        // of its callers
	last            map[string]int64 // guarded by the world's lock

	*assembly.Node
	cancel  context.CancelFunc
	loops   sync.WaitGroup
	refusal chan error // from the guard
}

func (n *node) pausedUntil() time.Time { return time.Unix(0, n.paused.Load()) }
func (n *node) shift(d time.Duration)  { n.offset.Add(int64(d)) }

// start starts a process, and gives it time to settle. Each of before can change it first.
func (w *world) start(name string, before ...func(*node)) *node {
	n := w.launch(name, before...)
	time.Sleep(200 * time.Millisecond)
	n.awaitRoll()
	return n
}

// awaitRoll gives a process with no witness the time to join the roll, as a load balancer would.
func (n *node) awaitRoll() {
	waits := func(h service.Health) bool { return h.Starting || errors.Is(h.Problem, service.ErrRollCall) }
	for range 50 {
		joining := waits(n.Roll.Health()) || (n.Keeper != nil && waits(n.Keeper.Status().Health))
		if !joining || n.Guard.Vouches() || !n.Guard.Status().Serving {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func offBy(d time.Duration) func(*node) { return func(n *node) { n.shift(d) } }

// host is a machine with links to the stores.
func (w *world) host(name string) *node {
	n := &node{world: w, name: name, id: fmt.Sprint(name, "@", time.Now().UnixNano()), last: map[string]int64{}, refusal: make(chan error, 1)}
	n.db, n.etcd, n.redis = &link{node: n, store: w.db}, &link{node: n, store: w.etcd}, &link{node: n}
	n.stripes = append([]*link{n.db}, n.linksTo(w.stripes...)...)
	if w.file != nil {
		n.file = &link{node: n, name: "file", store: w.file}
	}
	return n
}

func (n *node) linksTo(stores ...*memstore.Store) (links []*link) {
	for i, store := range stores {
		links = append(links, &link{node: n, name: fmt.Sprint(i), store: store})
	}
	return links
}

func (n *node) stores() deployment.Stores { return storesOn(n.stripes, n.etcd, n.file) }

func storesOn(stripes []*link, registry, file *link) deployment.Stores {
	if file != nil {
		embedded := witness.Embedded{Registry: registry, WitnessFile: file}
		return deployment.Stores{Databases: databases(stripes...), Registry: embedded, Tops: embedded}
	}
	return deployment.Stores{Databases: databases(stripes...), Registry: registry, Tops: registry}
}

// anyUnwitnessed stands for the nodes' reports, which one that is paused or cut off does not write.
func (w *world) anyUnwitnessed(context.Context) (bool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.nodes, func(n *node) bool { return !n.witness && !n.dead.Load() && time.Now().After(n.pausedUntil()) }), nil
}

func (w *world) launch(name string, before ...func(*node)) *node {
	n := w.host(name)
	n.witness = w.wanted.Witness
	w.mu.Lock()
	w.nodes = append(w.nodes, n)
	w.mu.Unlock()
	for _, change := range before {
		change(n)
	}
	born := time.Now()
	source := clock.Source(func() (int64, time.Duration) {
		if frozen := n.frozenAt.Load(); frozen != 0 {
			return frozen, time.Since(born)
		}
		return time.Now().Add(time.Duration(n.offset.Load())).UnixMilli(), time.Since(born)
	})
	random := func(limit int64) int64 { return w.hash(limit, n.id) }
	n.Node = assembly.New(assembly.Config{
		Wanted: w.wanted, Name: name, Segments: true, Cover: cover, Warm: w.warm, KeptSeries: keptSeries, KeptTops: 2 * keptSeries, RequestTimeout: requestTimeout, Worker: w.worker,
		Stores: n.stores(), Shared: n.redis, AnyUnwitnessed: w.anyUnwitnessed,
		Clock: source, Random: random, Notify: func(alarm.Alarm) {}, Log: zap.NewNop(),
	})

	var ctx context.Context
	ctx, n.cancel = context.WithCancel(context.Background())
	n.loops.Go(func() { n.refusal <- n.Run(ctx) })
	return n
}

func databases[S daotest.Database](stores ...S) (all []deployment.Database) {
	for _, store := range stores {
		all = append(all, deployment.Database{SettingsStore: store, Sequences: store, Prepare: func(context.Context) error { return nil }})
	}
	return all
}

// refused is why the node did not start, or nil if it runs.
func (n *node) refused() error {
	select {
	case err := <-n.refusal:
		return err
	case <-time.After(time.Minute):
		return nil
	}
}

// stop is a clean stop. Callers may still be drawing.
func (n *node) stop() {
	n.cancel()
	n.loops.Wait()
	time.Sleep(time.Microsecond) // or a request that a last claim has woken would race with the stop
	n.Stop(context.Background())
	time.Sleep(time.Microsecond) // answers that are ready reach their callers
	n.dead.Store(true)
}

// kill cuts the process off at once. What it still does reaches no store and no caller.
func (n *node) kill() {
	if !n.dead.Swap(true) {
		n.world.goroutines.Go(n.stop)
	}
}

// draw is one request, for a biz or for flakes.
func (n *node) draw(code string, count int64) (ids []int64, err error) {
	w, began := n.world, time.Now()
	w.mu.Lock()
	last := max(n.last[code], w.strictLast[code])
	w.mu.Unlock()
	var batch service.Batch
	if code == flakes {
		err = n.Keeper.Draw(context.Background(), count, 0, &batch)
	} else {
		err = n.Catalog.Draw(context.Background(), biz.Request{Code: code, Count: count, Needs: n.needs}, &batch)
	}
	if n.dead.Load() {
		return nil, errNetwork
	}
	for number := range batch.Numbers() { // a test's patterns hold only digits
		id, _ := strconv.ParseInt(string(batch.Append(nil, number)), 10, 64)
		ids = append(ids, id)
		w.mu.Lock()
		w.counts[bizOf(code)] = max(w.counts[bizOf(code)], number)
		w.mu.Unlock()
	}
	if took := time.Since(began); took > requestTimeout {
		w.t.Errorf("%s: a request took %s", n.name, took)
	}
	if want := map[bool]int64{true: count}[err == nil]; int64(len(ids)) != want {
		w.t.Errorf("%s: %d IDs of %d, with error %v", n.name, len(ids), count, err)
	}
	if n.needs&biz.Unbroken != 0 && code != flakes && len(ids) > 1 && ids[count-1]-ids[0] != (count-1)*batch.Ranges[0].Stride {
		w.t.Errorf("%s: %v is not one run", n.name, ids)
	}
	w.record(n, code, last, ids)
	return ids, err
}

func (w *world) record(n *node, code string, last int64, ids []int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.issued[code] == nil {
		w.issued[code] = map[int64]*node{}
	}
	for _, id := range ids {
		if first := w.issued[code][id]; first != nil && !w.repeated {
			w.repeated = true
			w.t.Errorf("REPEAT: ID %d of %q was issued by %s and again by %s", id, code, first.id, n.id)
		} else if id <= last && !w.unordered[bizOf(code)] && !w.t.Failed() {
			w.t.Errorf("DISORDER: %s issued ID %d of %q after %d", n.id, id, code, last)
		}
		w.issued[code][id], last = n, id
		if code == "opaque" { // its key is not from the seed
			id = 0
		}
		w.noteLocked(n.id, "issues", code, id)
		n.last[code] = max(n.last[code], id)
		if highest, isStrict := w.strictLast[code]; isStrict {
			w.strictLast[code] = max(highest, id)
		}
	}
}

// get is a request that must succeed. It returns the last ID.
func (n *node) get(code string, count int64) int64 {
	n.world.t.Helper()
	ids, err := n.draw(code, count)
	if err != nil {
		n.world.t.Fatalf("%s: drawing %d of %q: %v", n.name, count, code, err)
	}
	return ids[len(ids)-1]
}

// refuses is a request that must fail. It returns how long that took.
func (n *node) refuses(code string, count int64, want error) time.Duration {
	n.world.t.Helper()
	began := time.Now()
	if _, err := n.draw(code, count); !errors.Is(err, want) {
		n.world.t.Fatalf("%s: drawing %d of %q gave %v, want %v", n.name, count, code, err, want)
	}
	return time.Since(began)
}

// flake draws and decodes a snowflake ID.
func (n *node) flake() snowflake.Parts {
	n.world.t.Helper()
	parts, err := n.Keeper.Layout().Decode(fmt.Sprint(n.get(flakes, 1)))
	n.world.must(err)
	return parts
}

// acceptClock may cost order, so the world forgets the node's last ID.
func (n *node) acceptClock() error {
	err := n.Keeper.AcceptClock(context.Background())
	n.world.mu.Lock()
	defer n.world.mu.Unlock()
	delete(n.last, flakes)
	return err
}

func (n *node) alarmed(kind alarm.Kind) bool {
	return slices.ContainsFunc(n.Alarms.Active(), func(a alarm.Alarm) bool { return a.Kind == kind })
}

func (n *node) create(code string, fields biz.Fields) {
	n.world.t.Helper()
	_, err := n.Admin.Create(context.Background(), code, fields)
	n.world.must(err)
}

func (n *node) update(code string, fields biz.Fields) error {
	_, err := n.Admin.Update(context.Background(), code, fields)
	return err
}

// fixed is a biz whose step does not adapt.
func fixed(step int64) biz.Fields { return biz.Fields{Step: &step, MaxStep: &step} }

// row reads a biz once background work has settled.
func (w *world) row(code string) dao.Biz {
	time.Sleep(50 * time.Millisecond)
	rows, _ := w.db.Bizs(context.Background(), code)
	return rows[0]
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func is[T comparable](w *world, what string, got, want T) {
	w.t.Helper()
	if got != want {
		w.t.Fatalf("%s is %v, want %v", what, got, want)
	}
}
