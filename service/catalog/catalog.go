// Package catalog is this node's view of the bizs, and the way from a code to its IDs. entry.go picks
// the source for a request, and watch.go follows admin changes (rule S7).
package catalog

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/deployment"
	"github.com/idmint/idmint/service/redismode"
	"github.com/idmint/idmint/service/refill"
	"github.com/idmint/idmint/service/reserve"
	"github.com/idmint/idmint/service/segment"
)

// Config is all that a Catalog needs.
type Config struct {
	reserve.Config
	Shared         dao.Shared                  // nil without Redis
	CheckShared    func(context.Context) error // tries Redis; may be nil
	Guard          *deployment.Guard
	Heal           func()        // hears of each sign that a store has forgotten something; must not block
	Cover          time.Duration // how long a node should last without the database
	Warm           int           // how many bizs that were in use lately to reserve for at start
	KeptSeries     int           // how many series this node keeps in memory
	RequestTimeout time.Duration
	Clock          clock.Source
	Alarms         *alarm.Board
}

// Catalog is this node's view of the bizs.
type Catalog struct {
	cfg      Config
	store    dao.Sequences // stripe 0
	database *reserve.Database
	segments segment.Config
	shared   redismode.Config
	plain    *biz.Output
	// entries maps a code to its *entry, with no lock for readers. A code enters once its row has been
	// seen, and never leaves, since rule S5 needs its memory. So the table's size bounds it. Only series leave.
	entries sync.Map
	series  keptSeries
	lookups lookups
	// newcomers entered the catalog since the last poll. A change to one may have been polled between its
	// look-up and its entry, so the next poll reads it once more.
	newcomers codeList
	changed   codeList // for preload
	survey    survey
	suspects  suspects
	troubles  *troubles
	refusals  refusals
	redisDown atomic.Bool
	entering  sync.Mutex // guards entered
	entered   int64
	began     time.Time
	rewarm    chan struct{}
	pollNow   chan struct{}
	warmed    atomic.Bool // the first preload has ended, well or badly
}

// New makes a catalog, which finds no biz until Run runs.
func New(cfg Config) *Catalog {
	tasks := service.NewTasks()
	pool := refill.NewPool(tasks, cfg.Random)
	patience := min(cfg.RequestTimeout, service.StoreTimeout) / 4
	stripes := segment.NewStripes(len(cfg.Stripes), patience, func(down error) { cfg.Alarms.Set(alarm.StripeDown, "", down) })
	return &Catalog{
		cfg: cfg, store: cfg.Stripes[0], database: reserve.NewDatabase(cfg.Config), lookups: lookups{wake: make(chan struct{}, 1)},
		troubles: newTroubles(cfg.Alarms), began: time.Now(), rewarm: make(chan struct{}, 1), pollNow: make(chan struct{}, 1),
		suspects: suspects{wake: make(chan struct{}, 1)}, plain: biz.NewOutput(dao.Output{}),
		segments: segment.Config{
			Cover: cfg.Cover, Promptly: cfg.RequestTimeout / 2, StoreNow: cfg.Guard.StoreNow, Stripes: stripes, Pool: pool, Tasks: tasks, Random: cfg.Random,
		},
		shared: redismode.Config{Store: cfg.Shared, Deployment: cfg.Guard.Deployment, Cover: cfg.Cover, Pool: pool, Tasks: tasks, Random: cfg.Random},
	}
}

// Run looks up codes, follows admin changes, preloads and measures, until ctx ends.
func (c *Catalog) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { c.serveLookups(ctx) })
	loops.Go(func() { c.watch(ctx) })
	loops.Go(func() { c.preload(ctx) })
	loops.Go(func() { c.measure(ctx) })
	loops.Go(func() { c.checkSuspects(ctx) })
	c.probeStores(ctx, &loops)
	for k := 1; k < len(c.cfg.Stripes); k++ {
		loops.Go(func() { c.watchStripe(ctx, k) })
	}
	loops.Wait()
}

// TryDraw is Draw if the IDs are in memory.
func (c *Catalog) TryDraw(r biz.Request, batch *service.Batch) bool {
	e := c.known(r.Code)
	return e != nil && e.tryDraw(r, batch)
}

// Draw adds a request's IDs to an empty batch, or fails. It allocates only if it must wait.
func (c *Catalog) Draw(ctx context.Context, r biz.Request, batch *service.Batch) error {
	if c.TryDraw(r, batch) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.cfg.RequestTimeout)
	defer cancel()
	e, err := c.find(ctx, r)
	if err != nil {
		return c.refusedUnseen(cmp.Or(r.Parent, r.Code), err)
	}
	return e.refused(e.draw(ctx, r, batch))
}

// DrawStep is Draw for a protocol in which the biz's step, up to most, says how many.
func (c *Catalog) DrawStep(ctx context.Context, r biz.Request, most int64, batch *service.Batch) error {
	ctx, cancel := context.WithTimeout(ctx, c.cfg.RequestTimeout)
	defer cancel()
	e, err := c.find(ctx, r)
	if err != nil {
		return c.refusedUnseen(cmp.Or(r.Parent, r.Code), err)
	}
	row := e.view.Load().row
	r.Count = min(max(row.Step, 1), cmp.Or(row.MaxCount, most), most)
	return e.refused(e.draw(ctx, r, batch))
}

// Check says why a request would be refused, and draws nothing.
func (c *Catalog) Check(ctx context.Context, r biz.Request) error {
	if e := c.known(r.Code); e != nil && len(e.held()) > 0 {
		return c.admit(r, &e.view.Load().row)
	}
	row, err := c.Peek(ctx, r)
	if err != nil {
		return err
	}
	// Redis may still hold a range of a row that has reached its ceiling.
	if err := biz.Refusal(row); err != nil || row.Mode == dao.ModeRedis || (row.MaxID < row.Ceiling && !biz.TooManySeries(row)) {
		return err
	}
	return biz.Exhausted(row)
}

// Peek reads the biz or series that a request is for, if that admits it. It creates nothing.
func (c *Catalog) Peek(ctx context.Context, r biz.Request) (dao.Biz, error) {
	ctx, cancel := context.WithTimeout(ctx, c.cfg.RequestTimeout)
	defer cancel()
	found, err := c.lookUp(ctx, r)
	if err != nil {
		return dao.Biz{}, err
	}
	return found.row, c.admit(r, &found.row)
}

// Definition is Peek for a caller that needs no count, so that it can be answered from memory.
func (c *Catalog) Definition(ctx context.Context, r biz.Request) (dao.Biz, error) {
	if e := c.known(r.Code); e != nil {
		if row := e.view.Load().row; !row.Deleted {
			return row, c.admit(r, &row)
		}
	}
	return c.Peek(ctx, r)
}

// Room is how many IDs of a biz that this node serves lie between a range and the ceiling.
func (c *Catalog) Room(code string, after dao.Range) (room int64, known bool) {
	if e := c.known(code); e != nil {
		return max(e.view.Load().row.Ceiling-after.Last, 0) / after.Stride, true
	}
	return 0, false
}

// Table is where the bizs are.
func (c *Catalog) Table() dao.Table { return c.cfg.Table }

func (c *Catalog) admit(r biz.Request, row *dao.Biz) error {
	return biz.Admit(r, row, c.cfg.Table, c.cfg.Stride)
}

// Joined waits until this node may read the deployment's tables (rule A1).
func (c *Catalog) Joined(ctx context.Context) error { return c.cfg.Guard.Readable(ctx) }

func (c *Catalog) known(code string) *entry {
	value, _ := c.entries.Load(code)
	e, _ := value.(*entry)
	return e
}

func (c *Catalog) find(ctx context.Context, r biz.Request) (*entry, error) {
	if e := c.known(r.Code); e != nil {
		return e, nil
	}
	code, err := biz.ParseCodeIn(c.cfg.Table, r.Code)
	if err != nil {
		return nil, err
	}
	if e := c.known(code); e != nil {
		return e, nil
	}
	found, err := c.lookUp(ctx, r)
	if err != nil {
		return nil, err
	}
	if found.row.Parent != "" {
		return c.enterSeries(r, found)
	}
	return c.enter(found.row), nil
}

func (c *Catalog) enter(row dao.Biz) *entry {
	c.entering.Lock()
	defer c.entering.Unlock()
	if e := c.known(row.Code); e != nil {
		return e
	}
	c.entered++
	e := c.newEntry(row, c.entered, nil)
	c.entries.Store(row.Code, e)
	c.newcomers.add(row.Code)
	e.touch()
	return e
}

// all yields the bizs that this node has been asked for.
func (c *Catalog) all() iter.Seq2[string, *entry] {
	return func(yield func(string, *entry) bool) {
		c.entries.Range(func(key, value any) bool { return yield(key.(string), value.(*entry)) })
	}
}

// Tally counts this node's reservations.
func (c *Catalog) Tally() reserve.Tally { return c.database.Tally() }

// Health extends the database's health: a node that cannot reserve still serves what it holds.
func (c *Catalog) Health(database service.Health) service.Health {
	if database.Serving && c.troubles.anyFailing() { // it answers polls, yet is read-only, say
		database.Serving, database.Problem = false, service.Fail(service.ErrStoreUnavailable, "reservations are failing; this node's log has the cause")
	}
	database.Serving = database.Serving || c.totals().Holding > 0 || c.series.anyHolds()
	database.Starting = database.Starting || !c.warmed.Load()
	return database
}

// Stop ends issuing for good, and gives back unused numbers until ctx ends (rule S4). An error only
// means a gap. Call it after Run has returned.
func (c *Catalog) Stop(ctx context.Context) error {
	c.segments.Tasks.Stop(ctx)
	var group errgroup.Group
	group.SetLimit(8)
	entries := maps.Collect(c.all())
	for _, code := range slices.Sorted(maps.Keys(entries)) {
		for _, counter := range entries[code].counters() {
			group.Go(func() error { return counter.buffer.GiveBack(ctx) })
		}
	}
	if err := group.Wait(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
