package catalog

import (
	"context"
	"maps"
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

// watch follows the change counter (rule S7). A restore may leave that alone, so after the first sign of one it reads
// every biz, for the healer to see. A poll that fails is repeated. The settings guard, which polls the same database,
// reports the outage.
func (c *Catalog) watch(ctx context.Context) {
	var mark dao.Mark
	for spellsSeen := 0; service.SleepUnless(ctx, poll, c.pollNow) == nil; {
		if c.cfg.Gate.Outage() != nil {
			continue // the guard's probe is the one that tries (rule B3)
		}
		newcomers, spells := c.newcomers.take(), c.cfg.Healer.Spells()
		if next, err := c.follow(ctx, mark, newcomers, spells != spellsSeen); err == nil {
			mark, spellsSeen = next, spells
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
		codes = slices.AppendSeq(codes, maps.Keys(c.all()))
	}
	if err := c.Reload(ctx, codes); err != nil {
		return since, err
	}
	if changes.Mark != since && changes.All {
		c.noteChanged(anyCode)
		c.cfg.Healer.Wake() // a restore may have undone an admin change
	} else if changes.Mark != since {
		c.noteChanged(changes.Codes...)
	}
	return changes.Mark, nil
}

// Reload reads the rows of those codes that this node has been asked for.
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
	rows, err := service.ReadBizs(ctx, c.store, codes)
	if err != nil {
		return err
	}
	for _, code := range codes { // a parent comes before its series
		row, found := rows[code]
		switch e := c.known(code); {
		case e == nil: // a series that has just left
		case found:
			e.observe(row)
		default:
			e.saw(dao.Counter{Code: code})
		}
	}
	return nil
}

// PollNow follows an admin change that this node has made, so that it will notice if the database loses that.
func (c *Catalog) PollNow() { service.Nudge(c.pollNow) }

// Observe tells this node of a row that has just been read or written.
func (c *Catalog) Observe(row dao.Biz) {
	if e := c.known(row.Code); e != nil {
		e.observe(row)
	}
}
