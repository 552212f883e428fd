package catalog

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

const (
	poll       = time.Second
	reloadSize = 2000 // rows in one step of a reload
)

// codeList is bizs that one loop leaves for another.
type codeList struct {
	mu    sync.Mutex
	codes []string
}

// add returns the new length.
func (l *codeList) add(codes ...string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.codes = append(l.codes, codes...)
	return len(l.codes)
}

func (l *codeList) take() (codes []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	codes, l.codes = l.codes, nil
	return codes
}

// watch follows the change counter (rule S7). A restore may leave that alone, so each poll also checks
// the latest reservation, and the first sign of a rewind has every biz checked (rule S5). A poll that
// fails is repeated. The settings guard, which polls the same database, reports the outage.
func (c *Catalog) watch(ctx context.Context) {
	var mark dao.Mark
	var wasDown bool
	for lookedAtAll := false; service.SleepUnless(ctx, poll, c.pollNow) == nil; {
		if c.cfg.Gate.Outage() != nil {
			wasDown = true
			continue // the guard's probe is the one that tries (rule B3)
		}
		if wasDown { // it may have failed over
			wasDown = false
			c.cfg.Heal()
		}
		newcomers, rewound := c.newcomers.take(), c.troubles.anyRewound()
		also := newcomers
		if latest := c.database.Latest(0); latest != nil {
			also = append(slices.Clip(also), latest.Code())
		}
		if next, err := c.follow(ctx, mark, also, rewound && !lookedAtAll); err == nil {
			mark, lookedAtAll = next, rewound
		} else {
			c.newcomers.add(newcomers...)
		}
	}
}

func (c *Catalog) follow(ctx context.Context, since dao.Mark, also []string, all bool) (dao.Mark, error) {
	changes, err := service.Bounded(ctx, func(ctx context.Context) (dao.Changes, error) { return c.store.Changes(ctx, since) })
	if err != nil {
		return since, err
	}
	codes := append(changes.Codes, also...)
	if all || changes.All {
		for code := range c.all() {
			codes = append(codes, code)
		}
	}
	if err := c.Reload(ctx, codes); err != nil {
		return since, err
	}
	if changes.Mark != since && changes.All {
		c.noteChanged(anyCode)
	} else if changes.Mark != since {
		c.noteChanged(changes.Codes...)
	}
	if changes.Mark != since && changes.All { // a restore may have undone an admin change
		c.cfg.Heal()
	}
	return changes.Mark, nil
}

// Reload reads the rows of those codes that this node has been asked for, and looks for rewinds in them.
func (c *Catalog) Reload(ctx context.Context, codes []string) error {
	codes = slices.DeleteFunc(slices.Clone(codes), func(code string) bool { return c.known(code) == nil })
	slices.Sort(codes)
	for chunk := range slices.Chunk(slices.Compact(codes), reloadSize) {
		if err := c.reload(ctx, chunk); err != nil {
			return err
		}
	}
	return nil
}

func (c *Catalog) reload(ctx context.Context, codes []string) error {
	rows, err := service.Bounded(ctx, func(ctx context.Context) ([]dao.Biz, error) { return c.store.Bizs(ctx, codes...) })
	if err != nil {
		return err
	}
	seen := make(map[string]dao.Counter, len(rows))
	for _, row := range rows {
		seen[row.Code] = row.Counter
		c.Observe(row)
	}
	for _, code := range codes {
		e := c.known(code)
		if e == nil { // a series that has just left
			continue
		}
		for _, counter := range e.counters() {
			if counter.reserver.Suspect(seen[code]) {
				c.suspects.add(counter)
			}
		}
	}
	return nil
}

// PollNow follows an admin change that this node has made, so that it will notice if the database loses that.
func (c *Catalog) PollNow() { service.Nudge(c.pollNow) }

// Observe tells this node of a row that has just been read or written.
func (c *Catalog) Observe(row dao.Biz) {
	switch e := c.known(row.Code); {
	case e == nil:
	case e.parent != nil:
		e.followParent(&row)
	default:
		had := e.view.Load().row.Series
		e.observe(row)
		if had || row.Series {
			c.passOn(e)
		}
	}
}
