package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// Codes that this node has not seen are looked up together, one round at a time, with a pause after
// a round that missed. So a flood of unknown codes costs the database at most 50 rounds a second,
// leaves nothing in memory, and does not keep a real biz out.
const (
	maxRound  = 10_000
	missPause = 20 * time.Millisecond
)

type lookups struct {
	wake    chan struct{}
	mu      sync.Mutex
	next    *round      // nil if no one waits
	doubted atomic.Bool // a token that may be wrong has asked for a round, which then counts as a miss
}

// round is one read of the database. Its results may be read once done is closed.
type round struct {
	codes map[string]bool // true for those that were asked for, and false for those that they may be series of
	done  chan struct{}
	rows  map[string]dao.Biz
	err   error
}

// found is a live biz, or a series and its parent.
type found struct{ row, parent dao.Biz }

// Get reads from the database a biz, or a series that has a row.
func (c *Catalog) Get(ctx context.Context, code string) (dao.Biz, error) {
	ctx, cancel := context.WithTimeout(ctx, c.cfg.RequestTimeout)
	defer cancel()
	found, err := c.lookUp(ctx, biz.Request{Code: code})
	if err == nil && found.row.Unborn {
		return dao.Biz{}, biz.Unknown(found.row.Code)
	}
	return found.row, err
}

// lookUp finds what a request is for, by a read that is sent after the call.
func (c *Catalog) lookUp(ctx context.Context, request biz.Request) (found, error) {
	code, err := biz.ParseCodeIn(c.cfg.Table, request.Code)
	if err := cmp.Or(err, c.cfg.Gate.Outage()); err != nil {
		return found{}, err
	}
	r, joined := c.lookups.join(code)
	if !joined {
		return found{}, service.Fail(service.ErrStoreUnavailable, "this node is looking up too many biz codes at once; try again")
	}
	if err := service.Await(ctx, r.done); err != nil {
		return found{}, service.Unavailable("the database", err)
	}
	if r.err != nil {
		return found{}, r.err
	}
	if request.Parent != "" {
		parent, err := biz.Resolve(request.Parent, r.rows)
		if err == nil && !biz.HasSeries(parent) {
			err = service.Invalid(`biz %q has no series; leave that out, or use a biz that was created with "series":true`, request.Parent)
		}
		if err != nil {
			return found{}, err
		}
	}
	row, err := biz.Resolve(code, r.rows)
	return found{row, r.rows[row.Parent]}, err
}

// missed reports whether a code that was asked for is unknown.
func (r *round) missed() bool {
	for code, asked := range r.codes {
		if _, err := biz.Resolve(code, r.rows); asked && err != nil {
			return true
		}
	}
	return false
}

func (l *lookups) join(code string) (r *round, joined bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.next == nil {
		l.next = &round{codes: map[string]bool{}, done: make(chan struct{}), rows: map[string]dao.Biz{}}
		service.Nudge(l.wake)
	}
	if len(l.next.codes) >= maxRound {
		return l.next, false
	}
	for _, prefix := range biz.WithPrefixes(code) {
		l.next.codes[prefix] = l.next.codes[prefix] || prefix == code
	}
	return l.next, true
}

func (l *lookups) take() *round {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.next
	l.next = nil
	return r
}

func (c *Catalog) serveLookups(ctx context.Context) {
	for {
		select {
		case <-c.lookups.wake:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			r, _ := c.lookups.join("") // stays the next round for ever, and has ended
			r.err = service.Stopping()
			close(r.done)
			return
		}
		r := c.lookups.take()
		rows, err := c.Read(ctx, slices.Sorted(maps.Keys(r.codes))...)
		for _, row := range rows {
			r.rows[row.Code] = row
		}
		r.err = err
		close(r.done)
		if c.lookups.doubted.Swap(false) || r.missed() {
			_ = service.Sleep(ctx, missPause)
		}
	}
}

// Read fetches rows, once this node has joined the deployment.
func (c *Catalog) Read(ctx context.Context, codes ...string) ([]dao.Biz, error) {
	ctx, cancel := context.WithTimeout(ctx, service.StoreTimeout)
	defer cancel()
	if err := c.cfg.Guard.Readable(ctx); err != nil {
		return nil, err
	}
	rows, err := c.store.Bizs(ctx, codes...)
	return rows, service.Unavailable("the database", err)
}
