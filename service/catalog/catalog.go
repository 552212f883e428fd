// Package catalog is this node's bizs, and the way from a request to its counter and source. entry.go picks
// those, periods.go follows a pattern's dates, and watch.go follows admin changes (rule S7).
package catalog

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/counter"
	"github.com/idmint/idmint/service/deployment"
	"github.com/idmint/idmint/service/heal"
	"github.com/idmint/idmint/service/source"
	"github.com/idmint/idmint/service/status"
)

// Config is all that a Catalog needs.
type Config struct {
	counter.Config
	Guard          *deployment.Guard
	Healer         *heal.Healer
	Modes          source.Modes
	Status         *status.Tracker
	Cover          time.Duration // how long a node should last without the database
	Warm           int           // how many bizs, and how many series, that were in use lately to reserve for at start
	KeptSeries     int           // how many series this node keeps in memory
	RequestTimeout time.Duration
	Clock          clock.Source
}

// Catalog is this node's view of the bizs.
type Catalog struct {
	cfg   Config
	store dao.Sequences // stripe 0
	plain *biz.Output
	// entries maps a code to its *entry, with no lock for readers. A biz enters once its row has been
	// seen, and stays, since rule S5 needs its memory. So the table's size bounds it. Series leave.
	entries sync.Map
	series  keptSeries
	endings endings
	lookups lookups
	// newcomers entered the catalog since the last poll. A change to one may have been polled between its
	// look-up and its entry, so the next poll reads it once more.
	newcomers codeList
	changed   codeList // for preload
	rewarm    chan struct{}
	pollNow   chan struct{}
	warmed    atomic.Bool // the first preload has ended, well or badly
}

// New makes a catalog, which finds no biz until Run runs.
func New(cfg Config) *Catalog {
	return &Catalog{
		cfg: cfg, store: cfg.Stripes[0], plain: biz.NewOutput(dao.Output{}),
		lookups: lookups{wake: make(chan struct{}, 1)}, rewarm: make(chan struct{}, 1), pollNow: make(chan struct{}, 1),
	}
}

// Run looks up codes, follows admin changes and reserves before any request, until ctx ends.
func (c *Catalog) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { c.serveLookups(ctx) })
	loops.Go(func() { c.watch(ctx) })
	loops.Go(func() { c.preload(ctx) })
	loops.Go(func() { c.reserveAhead(ctx) })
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
		return err
	}
	return e.withinRate(r, func() error { return e.meter.Ended(e.draw(ctx, r, batch)) })
}

// DrawStep is Draw for a protocol in which the biz's step, up to most, says how many.
func (c *Catalog) DrawStep(ctx context.Context, r biz.Request, most int64, batch *service.Batch) error {
	ctx, cancel := context.WithTimeout(ctx, c.cfg.RequestTimeout)
	defer cancel()
	e, err := c.find(ctx, r)
	if err != nil {
		return err
	}
	row := e.biz.View().Row
	r.Count = min(max(row.Step, 1), cmp.Or(biz.MostAtOnce(&row), most), most)
	return e.withinRate(r, func() error { return e.meter.Ended(e.draw(ctx, r, batch)) })
}

// Check says why a request would be refused, and draws nothing.
func (c *Catalog) Check(ctx context.Context, r biz.Request) error {
	if e := c.known(r.Code); e != nil && len(e.held()) > 0 {
		c.followTokens(ctx, e, r)
		return c.admit(r, &e.biz.View().Row)
	}
	row, err := c.Peek(ctx, r)
	if err != nil {
		return err
	}
	// Redis may still hold a range of a row that has reached its ceiling.
	shared := c.cfg.Modes[row.Mode].SharedStoreIsDown != nil
	if err := cmp.Or(biz.Refusal(row), c.cfg.Modes.Refusal(row)); err != nil || shared || (row.MaxID < row.Ceiling && !biz.TooManySeries(row)) {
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
		c.followTokens(ctx, e, r)
		if row := e.biz.View().Row; !row.Deleted {
			return row, c.admit(r, &row)
		}
	}
	return c.Peek(ctx, r)
}

// Room is how many IDs of a biz that this node serves lie between a range and the ceiling.
func (c *Catalog) Room(code string, after dao.Range) (room int64, known bool) {
	if e := c.known(code); e != nil {
		return max(e.biz.View().Row.Ceiling-after.Last, 0) / after.Stride, true
	}
	return 0, false
}

// Table is where the bizs are.
func (c *Catalog) Table() dao.Table { return c.cfg.Table }

func (c *Catalog) admit(r biz.Request, row *dao.Biz) error {
	return biz.Admit(r, row, c.cfg.Table, c.cfg.Stride)
}

// Usage is that of a row that has just been read, whether or not this node has served it.
func (c *Catalog) Usage(row dao.Biz) status.Usage {
	if e := c.known(row.Code); e != nil {
		return c.cfg.Status.Usage(row, &e.meter)
	}
	return c.cfg.Status.Usage(row, nil)
}

// Served is the usage of a biz, if this node has been asked for it.
func (c *Catalog) Served(code string) (status.Usage, bool) {
	if e := c.known(code); e != nil {
		return e.meter.Usage(), true
	}
	return status.Usage{}, false
}

// Held is the numbers of a biz that this node has in memory.
func (c *Catalog) Held(code string) []dao.Range {
	if e := c.known(code); e != nil {
		return e.held()
	}
	return nil
}

func (c *Catalog) known(code string) *entry {
	value, _ := c.entries.Load(code)
	e, _ := value.(*entry)
	return e
}

// find is the entry that a request is for.
func (c *Catalog) find(ctx context.Context, r biz.Request) (*entry, error) {
	code := r.Code
	if c.known(code) == nil {
		parsed, err := biz.ParseCodeIn(c.cfg.Table, code)
		if err != nil {
			return nil, err
		}
		code = parsed
	}
	e := c.known(code)
	if e != nil && !e.mayHaveChangedKind() {
		c.followTokens(ctx, e, r)
		return e, nil
	}
	found, err := c.lookUp(ctx, r)
	switch {
	case e != nil && (err != nil || !e.isOutdatedBy(found.row)):
		return e, nil
	case e != nil:
		c.remove(e)
	case err != nil:
		return nil, c.cfg.Status.Unseen(cmp.Or(r.Parent, code), err)
	}
	if found.row.Parent != "" {
		return c.admitSeries(r, found)
	}
	return c.enterBiz(found.row), nil
}

func (c *Catalog) enterBiz(row dao.Biz) *entry {
	if e := c.known(row.Code); e != nil {
		return e
	}
	e := c.newEntry(biz.NewCurrent(row, c.plain), nil)
	if first, raced := c.entries.LoadOrStore(row.Code, e); raced {
		return first.(*entry)
	}
	c.newcomers.add(row.Code)
	e.meter.Touch()
	return e
}

// all has the bizs and series that are in memory, by code.
func (c *Catalog) all() map[string]*entry {
	entries := map[string]*entry{}
	for code, e := range c.entries.Range {
		entries[code.(string)] = e.(*entry)
	}
	return entries
}

// Stop gives back unused numbers until ctx ends (rule S4). An error only means a gap. Call it after Run
// has returned, and the sources' tasks have stopped.
func (c *Catalog) Stop(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(8)
	entries := c.all()
	for _, code := range slices.Sorted(maps.Keys(entries)) {
		for _, counter := range entries[code].allCounters() {
			for _, from := range counter.Sources() {
				group.Go(func() error { return from.Stop(ctx) })
			}
		}
	}
	if err := group.Wait(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
