package cluster

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/node"
)

const (
	reportKey = "node/"
	orderKey  = "accept/"

	look         = 2 * time.Second // how often a node checks whether it has news
	grace        = 5 * time.Second // for a report that is late
	readPatience = time.Second     // so that the view is quick while the registry hangs
	stoppedLife  = time.Hour
	downLife     = 24 * time.Hour
	maxGone      = 50 // reports of nodes that are stopped or down
)

// Config is all that a Cluster needs.
type Config struct {
	Name, Version       string
	Heartbeat, LeaseTTL time.Duration
	Database, Registry  string // the kinds of store
	Redis, Witness      bool
	Store               dao.Reports
	// With etcd, InDatabase has the reports of nodes that serve only segments, and were not given etcd. Otherwise it is nil.
	InDatabase dao.Reports
	Snowflakes func() int64 // how many this node has issued
	Clock      clock.Source
	Random     service.Random
	Log        *zap.Logger
}

// Cluster is one node's view of all.
type Cluster struct {
	cfg  Config
	node *node.Node

	mu       sync.Mutex
	meter    meter
	episode  string
	last     reading // the last that succeeded
	reported bool    // only Run and Stop touch it
}

// reading is what the registry held at one time.
type reading struct {
	reports map[string]report // by node
	workers map[string]bool   // the nodes that hold a worker ID
	order   string            // the episode in which this node is to accept its clock
	at      int64
	cut     bool // there may be more
}

// New makes a view, in which other nodes see this one while Run runs.
func New(cfg Config, n *node.Node) *Cluster { return &Cluster{cfg: cfg, node: n} }

// Now is the database's time, if this node has ever read that.
func (c *Cluster) Now() int64 {
	if c.node.Guard.Deployment() == "" {
		return c.cfg.Clock.Now().UnixMilli()
	}
	return c.node.Guard.StoreNow()
}

// Run reports with each heartbeat, and when there is news, until ctx ends.
func (c *Cluster) Run(ctx context.Context) {
	if !c.node.Guard.Started(ctx) {
		return
	}
	var told string
	var toldAt time.Time
	for pause := min(look, c.cfg.Heartbeat); ; {
		r := c.describe()
		due := time.Since(toldAt) >= c.cfg.Heartbeat-pause/2
		if (due || r.gist() != told) && c.write(ctx, r) == nil {
			told, toldAt = r.gist(), time.Now()
		}
		if due || r.Episode != "" {
			c.follow(ctx, r.Episode)
		}
		if service.Sleep(ctx, pause) != nil {
			return
		}
	}
}

// Stop tells the other nodes that this one has stopped on purpose. Call it after Run has returned.
func (c *Cluster) Stop(ctx context.Context) {
	if !c.reported {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	last := report{Format: format, MinReader: 1, Version: c.cfg.Version, Time: c.Now(), Stopped: true, Witness: c.cfg.Witness}
	reading, cancelReading := context.WithTimeout(ctx, readPatience/4) // the write matters more
	defer cancelReading()
	if _, err := c.read(reading); err == nil {
		_, last.Among = c.Place()
	}
	_ = c.write(ctx, last)
}

// outage spares a database that is down all but its probe (rule B3). A node that is unverified may be on a copy of the
// database, so it leaves no report in any store (rule V9).
func (c *Cluster) outage() error {
	err := c.node.Guard.Outage()
	if c.cfg.Registry != c.cfg.Database && !errors.Is(err, service.ErrUnverified) {
		return nil
	}
	return err
}

func (c *Cluster) write(ctx context.Context, r report) error {
	text, err := r.encode()
	if err := cmp.Or(err, c.outage()); err != nil {
		return err
	}
	c.reported = true // even an unanswered write may have taken effect
	return service.Do(ctx, func(ctx context.Context) error { return c.cfg.Store.PutReport(ctx, reportKey+c.cfg.Name, string(text)) })
}

// follow reads the others' reports, deletes those that are of no more use, and obeys an order to accept the clock.
func (c *Cluster) follow(ctx context.Context, episode string) {
	got, err := service.Bounded(ctx, c.read)
	if err != nil {
		return
	}
	for c.node.Guard.Deployment() != "" && c.prune(ctx, got) > 0 && got.cut { // those that were cut off may be the live ones
		got, err = service.Bounded(ctx, c.read)
		if err != nil {
			return
		}
	}
	if got.order == "" || c.delete(ctx, orderKey+c.cfg.Name) != nil || got.order != episode {
		return
	}
	if err := c.node.Keeper.AcceptClock(ctx); err != nil {
		c.cfg.Log.Warn("an operator accepted the clock, and that failed", zap.Error(err))
	}
}

// prune deletes the reports that are too old, and of the nodes that are gone, all but the newest. It returns how many.
func (c *Cluster) prune(ctx context.Context, got reading) (deleted int) {
	now, gone := c.Now(), 0
	newestFirst := func(a, b string) int {
		return cmp.Or(cmp.Compare(got.reports[b].Time, got.reports[a].Time), cmp.Compare(a, b))
	}
	for _, name := range slices.SortedFunc(maps.Keys(got.reports), newestFirst) {
		r := got.reports[name]
		if !r.Stopped && now <= r.Expires {
			continue
		}
		gone++
		if gone <= maxGone && !r.forgotten(now) {
			continue
		}
		if c.forget(ctx, name) != nil { // another pass will
			return deleted
		}
		deleted++
	}
	return deleted
}

// Place is this node's among those that ran when it last read the reports. One that never could takes a
// place among five by its name.
func (c *Cluster) Place() (index, count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.last.reports == nil {
		return int(crc32.ChecksumIEEE([]byte(c.cfg.Name)) % 5), 5
	}
	count = 1
	for name, r := range c.last.reports {
		if name == c.cfg.Name || r.Stopped || c.last.at > r.Expires {
			continue
		}
		count++
		if name < c.cfg.Name {
			index++
		}
	}
	return index, count
}

func (r report) forgotten(now int64) bool {
	age := time.Duration(now-r.Time) * time.Millisecond
	return (r.Stopped && age > stoppedLife) || (age > downLife && now > r.Expires)
}

func (c *Cluster) read(ctx context.Context) (reading, error) {
	if err := c.outage(); err != nil {
		return reading{}, err
	}
	got := reading{reports: map[string]report{}, workers: map[string]bool{}}
	if keeper := c.node.Keeper; keeper != nil {
		workers, err := keeper.Workers(ctx)
		if err != nil {
			return got, err
		}
		for _, w := range workers {
			if w.Live && w.Node != "" {
				got.workers[w.Node] = true
			}
		}
	}
	texts, err := c.cfg.Store.Reports(ctx)
	if err != nil {
		return got, err
	}
	got.order, got.at, got.cut = texts[orderKey+c.cfg.Name], c.Now(), len(texts) >= dao.MaxReports
	for key, text := range texts {
		name, isReport := strings.CutPrefix(key, reportKey)
		if r, err := parseReport(text); isReport && err == nil {
			got.reports[name] = r
		} else if isReport { // it is there, and its state is unknown
			got.workers[name] = true
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = got
	return got, nil
}

func (c *Cluster) delete(ctx context.Context, key string) error {
	return service.Do(ctx, func(ctx context.Context) error { return c.cfg.Store.DeleteReport(ctx, key) })
}

func (c *Cluster) forget(ctx context.Context, name string) error {
	return cmp.Or(c.delete(ctx, orderKey+name), c.delete(ctx, reportKey+name))
}

// peer reads another node's report.
func (c *Cluster) peer(ctx context.Context, name string) (report, error) {
	got, err := service.Bounded(ctx, c.read)
	if err != nil {
		return report{}, unreadable(err)
	}
	r, found := got.reports[name]
	if !found {
		return r, service.Fail(service.ErrNotFound, "no node has reported under the name %.200q; `idmint nodes` lists them", name)
	}
	return r, nil
}

func unreadable(err error) error { return service.Unavailable("the registry", err) }

// Forget takes a node that is gone for good out of the view.
func (c *Cluster) Forget(ctx context.Context, name string) error {
	r, err := c.peer(ctx, name)
	if err != nil {
		return err
	}
	if !r.Stopped && r.freshAt(c.Now()) {
		return service.Invalid("node %q is running, and would report again; stop it first", name)
	}
	return unreadable(c.forget(ctx, name))
}

// AcceptClock tells another node that its clock is right. It obeys within a few seconds.
func (c *Cluster) AcceptClock(ctx context.Context, name string) error {
	r, err := c.peer(ctx, name)
	if err != nil {
		return err
	}
	if r.Episode == "" || !r.freshAt(c.Now()) {
		return service.Invalid("node %q does not report that it is offline for its clock", name)
	}
	return unreadable(service.Do(ctx, func(ctx context.Context) error { return c.cfg.Store.PutReport(ctx, orderKey+name, r.Episode) }))
}
