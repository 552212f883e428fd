// Package deployment keeps rules A1 and A2: a node joins only a deployment that it agrees with, and
// stops reserving when the deployment changes under it. adopt.go makes such a change.
// recover.go makes restored stores safe (rules R1 to R3), and move.go moves to others (rule R8).
package deployment

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/snowflake"
)

// poll is how often a node checks that the settings are still those that it joined.
const poll = time.Second

// probeEvery is how often it tries a database that is down.
const probeEvery = poll / 2

// Wanted is what a node's configuration says about the things that all nodes must agree on.
type Wanted struct {
	Snowflake bool
	Witness   bool
	Layout    snowflake.Layout
	Location  dao.Location
	Table     dao.Table
	Stride    int64 // 0 without striping
}

func (w Wanted) needsRegistry() bool { return w.Snowflake || w.Witness }

// Database is one SQL database.
type Database struct {
	dao.SettingsStore
	dao.Sequences
	// Prepare makes, upgrades or checks the tables. It bounds its own waits, since an upgrade may take long.
	Prepare func(context.Context) error
}

// Stores is what a configuration names.
type Stores struct {
	Databases []Database // stripe 0, and any others
	Registry  dao.Registry
	Tops      dao.Witness // used if the witness is on
}

// Sequences is the table of each stripe.
func (s Stores) Sequences() (tables []dao.Sequences) {
	for _, db := range s.Databases {
		tables = append(tables, db.Sequences)
	}
	return tables
}

// Config is all that a Guard needs.
type Config struct {
	Wanted
	Stores
	Horizon time.Duration // snowflake.horizon
	Random  service.Random
	Peers   Peers
	Clock   clock.Source
	Alarms  *alarm.Board
	Log     *zap.Logger
}

// Guard joins the deployment, and then watches its settings.
type Guard struct {
	cfg Config
	// Each is closed once its store has been joined, or has failed its first try.
	databaseTried, registryTried chan struct{}

	mu          sync.Mutex
	joined      dao.Settings
	barred      error // why nothing may be reserved or renewed
	outage      error // why the last poll failed
	moved       bool  // barred, because the deployment has left these stores
	replaced    bool  // the database has held another deployment, whose nodes may have this node's worker ID
	clock       storeClock
	identity    string
	registryErr error
	// The witness has every range; and the settings keep out nodes that do not write it (rule V1).
	vouches, othersBarred bool
	stripeErrs            []error // why each stripe may not be used. Stripe 0 has barred instead
}

// NewGuard makes a guard, which allows nothing until Run has joined.
func NewGuard(cfg Config) *Guard {
	g := &Guard{cfg: cfg, databaseTried: make(chan struct{}), registryTried: make(chan struct{}), stripeErrs: []error{nil}}
	for range cfg.Databases[1:] {
		g.stripeErrs = append(g.stripeErrs, service.Unavailable("a stripe", errors.New("this node has not joined it yet")))
	}
	return g
}

// Run works until ctx ends. It waits for a store that is down. It returns an error only to say that
// the node must not start.
func (g *Guard) Run(ctx context.Context) error {
	markDatabase := sync.OnceFunc(func() { close(g.databaseTried) })
	markRegistry := sync.OnceFunc(func() { close(g.registryTried) })

	// A node that is unverified waits for a command, and so for as long as that keeps nodes out.
	for failures, awaitsCommand := 1, false; ; failures++ {
		err := g.joinDatabase(ctx, awaitsCommand)
		if err == nil {
			break
		}
		awaitsCommand = awaitsCommand || errors.Is(err, service.ErrUnverified)
		if isFinal(err) && !awaitsCommand {
			return err
		}
		markDatabase()
		markRegistry()
		if service.Sleep(ctx, g.cfg.Random.Backoff(failures, poll)) != nil {
			return nil
		}
	}
	markDatabase()

	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for k := 1; k < len(g.cfg.Databases); k++ {
		if err := g.joinStripe(ctx, k); isFinal(err) {
			return err
		} else if err != nil {
			helpers.Go(func() { g.awaitStripe(ctx, k) })
		}
	}

	// Once segments may be flowing, a registry that disagrees stops only what depends on it.
	registryJoined := !g.cfg.needsRegistry()
	for first := true; ; first = false {
		if !registryJoined {
			err := g.joinRegistry(ctx)
			if first && isFinal(err) {
				return err
			}
			registryJoined = err == nil
			if registryJoined {
				helpers.Go(func() { g.noteFarWindows(ctx) })
			}
			if registryJoined && g.cfg.Witness {
				helpers.Go(func() { g.keepWitness(ctx) })
			}
		}
		markRegistry()
		if service.Sleep(ctx, poll) != nil {
			return nil
		}
		g.watch(ctx)
		if g.Outage() != nil {
			g.probe(ctx)
		}
	}
}

// probe polls until the database answers, on behalf of every biz (rule B3). One poll does not wait for the
// last, whose connection may never answer, though the database is back.
func (g *Guard) probe(ctx context.Context) {
	var polls sync.WaitGroup
	defer polls.Wait()
	ctx, back := context.WithCancel(ctx)
	defer back()
	for pause := probeEvery / 5; service.Sleep(ctx, pause) == nil; pause = probeEvery {
		polls.Go(func() {
			g.watch(ctx)
			if g.Outage() == nil {
				back()
			}
		})
	}
}

// isFinal is true of errors that waiting cannot cure.
func isFinal(err error) bool {
	return errors.Is(err, ErrDisagrees) || errors.Is(err, dao.ErrFormat) || errors.Is(err, dao.ErrRefused)
}

func (g *Guard) joinDatabase(parent context.Context, awaitsCommand bool) error {
	err := g.cfg.Databases[0].Prepare(parent)
	ctx, cancel := context.WithTimeout(parent, service.StoreTimeout)
	defer cancel()
	var joined dao.Settings
	if err == nil {
		err = g.readClock(ctx)
	}
	if err == nil {
		joined, err = joinDatabase(ctx, g.cfg)
	}
	if err == nil {
		err = g.cfg.Verify(ctx, g.cfg.Stores, joined)
	}
	if err != nil {
		joined = dao.Settings{}
	}
	g.mu.Lock()
	g.joined, g.barred = joined, service.Unavailable("the database", err)
	g.outage, g.othersBarred = g.barred, joined.Witness
	g.joined.Fence = g.ownFence(joined)
	g.mu.Unlock()
	switch {
	case errors.Is(err, service.ErrUnverified) || (isFinal(err) && awaitsCommand):
		g.cfg.Alarms.Set(alarm.Unverified, "", err)
		g.cfg.Alarms.Set(alarm.DatabaseDown, "", nil)
	case !isFinal(err) && parent.Err() == nil:
		g.cfg.Alarms.Set(alarm.Unverified, "", nil)
		g.cfg.Alarms.Set(alarm.DatabaseDown, "", err)
	}
	return err
}

// ownFence is what this node's writes compare, under some settings.
func (g *Guard) ownFence(stored dao.Settings) string {
	if g.cfg.Witness {
		return dao.WitnessFence(stored.Fence)
	}
	return stored.Fence
}

func (g *Guard) joinRegistry(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, service.StoreTimeout)
	defer cancel()
	header, err := joinRegistry(ctx, g.cfg)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.vouches = g.cfg.Witness && header.Witness
	g.identity, g.registryErr = header.Identity, service.Unavailable("the registry", err)
	if isFinal(err) {
		g.registryErr = &service.Failure{Kind: service.ErrStoreUnavailable, Cause: err,
			Detail: "this node cannot use the registry as configured; try another node"}
	}
	return err
}

// watch polls once. The node is no longer barred if the settings return, as they do after a restore.
func (g *Guard) watch(parent context.Context) {
	ctx, cancel := context.WithTimeout(parent, service.StoreTimeout)
	defer cancel()
	stored, err := g.cfg.Databases[0].Settings(ctx)
	if err != nil && g.Outage() == nil && ctx.Err() == nil { // one broken connection is no outage
		stored, err = g.cfg.Databases[0].Settings(ctx)
	}
	if err == nil && g.clockIsOld() {
		_ = g.readClock(ctx) // the next poll tries again
	}
	if parent.Err() != nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.outage = nil
	if err == nil && stored.Revision != 0 && stored.Store != g.joined.Store && !g.cfg.Location.InEtcd() {
		g.replaced = true
	}
	switch {
	case err == nil && stored.Revision == 0:
		g.outage = errors.New("the deployment's settings are missing; is a restore under way?")
	case err == nil && g.ownFence(stored) == g.joined.Fence:
		g.barred, g.moved, g.othersBarred = nil, false, stored.Witness
	case err == nil && stored.Moved != "":
		g.barred, g.moved = Moved(stored.MovedTo), true
	case errors.Is(err, dao.ErrOldFormat):
		g.barred = &service.Failure{Kind: service.ErrStoreUnavailable, Cause: err,
			Detail: "the tables have gone back to an earlier format, so this node reserves nothing; once the restore has ended, run `idmint migrate`"}
	case err == nil || errors.Is(err, dao.ErrFormat):
		g.barred = &service.Failure{Kind: service.ErrStoreUnavailable, Cause: err,
			Detail: "the deployment's settings or format changed after this node started, so it reserves nothing; restart it with the new configuration"}
	default:
		g.outage = err
	}
	g.cfg.Alarms.Set(alarm.SettingsChanged, "", g.barred)
	g.cfg.Alarms.Set(alarm.DatabaseDown, "", g.outage)
	g.outage = service.Unavailable("the database", g.outage)
}
