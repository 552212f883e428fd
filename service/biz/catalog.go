// Package biz holds the definitions of bizs, this node's view of them, and the way from a code to
// its IDs. admin.go changes definitions and keeps rule S3. watch.go keeps rule S7.
package biz

import (
	"context"
	"errors"
	"iter"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/segment"
)

// Config is all that a Catalog needs.
type Config struct {
	segment.Config
	RequestTimeout time.Duration
	Log            *zap.Logger
}

// Catalog is this node's view of the bizs.
type Catalog struct {
	cfg  Config
	pool *segment.Pool
	// buffers maps a code to its *segment.Buffer, with no lock for readers. A code enters once its row
	// has been seen, and never leaves, since rule S5 needs its memory. So the table's size bounds it.
	buffers sync.Map
	lookups lookups
}

// New makes a catalog, which finds no biz until Run runs.
func New(cfg Config) *Catalog {
	return &Catalog{cfg: cfg, pool: segment.NewPool(cfg.Config), lookups: lookups{wake: make(chan struct{}, 1)}}
}

// Run looks up codes and follows admin changes, until ctx ends.
func (c *Catalog) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { c.serveLookups(ctx) })
	loops.Go(func() { c.watch(ctx) })
	loops.Wait()
}

// Draw adds n IDs to an empty batch, or fails. It allocates only if it must wait.
func (c *Catalog) Draw(ctx context.Context, code string, n int64, batch *service.Batch) error {
	if buffer := c.known(code); buffer != nil && buffer.TryDraw(n, batch) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.cfg.RequestTimeout)
	defer cancel()
	buffer, err := c.find(ctx, code)
	if err != nil {
		return err
	}
	return buffer.Draw(ctx, n, batch)
}

// Check says why a biz would refuse a request, and draws nothing.
func (c *Catalog) Check(ctx context.Context, code string) error {
	if buffer := c.known(code); buffer != nil && len(buffer.Held()) > 0 {
		return nil
	}
	code, err := ParseCode(code)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, c.cfg.RequestTimeout)
	defer cancel()
	row, err := c.lookUp(ctx, code)
	if err != nil {
		return err
	}
	if err := segment.Refusal(row); err != nil || row.MaxID < row.Ceiling {
		return err
	}
	return segment.Exhausted(row)
}

func (c *Catalog) known(code string) *segment.Buffer {
	value, _ := c.buffers.Load(code)
	buffer, _ := value.(*segment.Buffer)
	return buffer
}

func (c *Catalog) find(ctx context.Context, code string) (*segment.Buffer, error) {
	code, err := ParseCode(code)
	if err != nil {
		return nil, err
	}
	if buffer := c.known(code); buffer != nil {
		return buffer, nil
	}
	code = strings.Clone(code) // or the key would keep its whole request alive
	if _, err := c.lookUp(ctx, code); err != nil {
		return nil, err
	}
	c.buffers.LoadOrStore(code, c.pool.NewBuffer(code))
	return c.known(code), nil
}

// all yields the bizs that this node has been asked for.
func (c *Catalog) all() iter.Seq2[string, *segment.Buffer] {
	return func(yield func(string, *segment.Buffer) bool) {
		c.buffers.Range(func(key, value any) bool { return yield(key.(string), value.(*segment.Buffer)) })
	}
}

// Holdings yields each biz of which this node holds numbers, in no order.
func (c *Catalog) Holdings() iter.Seq2[string, []dao.Range] {
	return func(yield func(string, []dao.Range) bool) {
		for code, buffer := range c.all() {
			if held := buffer.Held(); len(held) > 0 && !yield(code, held) {
				return
			}
		}
	}
}

// Health extends the database's health: a node that cannot reserve still serves what it holds.
func (c *Catalog) Health(database service.Health) service.Health {
	if database.Serving && c.cfg.Alarms.On(alarm.ReserveFailing) { // it answers polls, yet is read-only, say
		database.Serving, database.Problem = false, service.Fail(service.ErrStoreUnavailable, "reservations are failing; this node's log has the cause")
	}
	if !database.Serving {
		for range c.Holdings() {
			database.Serving = true
			break
		}
	}
	return database
}

// Stop ends issuing for good, and gives back unused numbers until ctx ends (rule S4). An error only
// means a gap. Call it after Run has returned.
func (c *Catalog) Stop(ctx context.Context) error {
	c.pool.Stop(ctx)
	var group errgroup.Group
	group.SetLimit(8)
	for _, buffer := range c.all() {
		group.Go(func() error { return buffer.GiveBack(ctx) })
	}
	if err := group.Wait(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
