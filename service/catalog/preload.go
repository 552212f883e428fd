package catalog

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/pace"
	"github.com/idmint/idmint/service/source/refill"
)

// anyCode among the changed codes says that any biz may have changed.
const anyCode = ""

// noteChanged has preload look at some bizs. Too many stand for all, which bounds the list.
func (c *Catalog) noteChanged(codes ...string) {
	if c.changed.add(codes...) > service.PageSize {
		c.changed.take()
		c.changed.add(anyCode)
	}
	service.Nudge(c.rewarm)
}

// Warmed reports whether the bizs with preload have had their first try.
func (c *Catalog) Warmed() bool { return c.warmed.Load() }

// preload reserves before any request. At start, that is for the bizs with preload, and then for the bizs
// and series that were in use lately (rule B2). An admin change may add a biz with preload, or drop its ranges.
func (c *Catalog) preload(ctx context.Context) {
	c.changed.add(anyCode)
	for started := false; ctx.Err() == nil; {
		codes := c.changed.take()
		err := c.warmPreloaded(ctx, codes)
		c.warmed.Store(true)
		if err != nil {
			c.changed.add(codes...)
		} else if !started {
			err = c.warmRecent(ctx)
			started = err == nil
		}
		var retry <-chan time.Time
		if err != nil {
			retry = time.After(poll)
		}
		select {
		case <-c.rewarm:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

func (c *Catalog) warmPreloaded(ctx context.Context, codes []string) error {
	if err := c.cfg.Guard.Readable(ctx); err != nil || len(codes) == 0 {
		return err
	}
	if !slices.Contains(codes, anyCode) {
		rows, err := c.Read(ctx, codes...)
		if err != nil {
			return err
		}
		return c.warmAll(ctx, slices.DeleteFunc(rows, func(row dao.Biz) bool { return !row.Preload || row.Deleted }))
	}
	list := func(ctx context.Context, after dao.Biz) ([]dao.Biz, error) {
		return c.store.List(ctx, dao.Page{After: after.Code, Limit: service.PageSize, Preloaded: true})
	}
	return service.Pages(ctx, list, func(rows []dao.Biz) error { return c.warmAll(ctx, rows) })
}

func (c *Catalog) warmRecent(ctx context.Context) error {
	if c.cfg.Warm == 0 {
		return nil
	}
	rows, err := service.Bounded(ctx, func(ctx context.Context) ([]dao.Biz, error) { return c.store.Recent(ctx, c.cfg.Warm) })
	if err != nil {
		return err
	}
	rows, err = c.withParents(ctx, rows)
	if err != nil {
		return err
	}
	now, _ := c.cfg.Clock()
	return c.warmAll(ctx, slices.DeleteFunc(rows, func(row dao.Biz) bool { return biz.Refusal(row) != nil || !c.spares(row, now) }))
}

// withParents gives each series among some rows its definition, and leaves out those that would not stay in memory.
func (c *Catalog) withParents(ctx context.Context, rows []dao.Biz) (followed []dao.Biz, _ error) {
	var codes []string
	for _, row := range rows {
		if row.Parent != "" && !slices.Contains(codes, row.Parent) {
			codes = append(codes, row.Parent)
		}
	}
	parents, err := service.ReadBizs(ctx, c.store, codes)
	room := c.cfg.KeptSeries
	for _, row := range rows {
		parent, isSeries := parents[row.Parent]
		switch {
		case row.Parent == "":
			followed = append(followed, row)
		case isSeries && room > 0:
			c.enterBiz(parent)
			followed, room = append(followed, biz.Follow(parent, row)), room-1
		}
	}
	return followed, err
}

// spares reports whether a node may take a step that no caller has asked for.
func (c *Catalog) spares(row dao.Biz, now int64) bool {
	output := biz.NewOutput(row.Output)
	limited := output.Limit(row, output.PeriodAt(now))
	room := (limited.Ceiling - biz.AsOf(row, now).MaxID) / max(c.cfg.Stride, row.Stride)
	return !biz.HasSeries(row) && pace.LimitsOf(limited).Spares(room)
}

func (c *Catalog) warmAll(ctx context.Context, rows []dao.Biz) error {
	rows = slices.DeleteFunc(rows, func(row dao.Biz) bool { return row.Mode != dao.ModeSegment })
	hinted := c.hintsOnStripes(ctx, rows)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(refill.Workers)
	for _, row := range rows {
		if ctx.Err() == nil {
			e := c.enter(row) // here, so that their order is not left to chance
			group.Go(func() error { return e.warm(ctx, hinted[row.Code]) })
		}
	}
	return group.Wait()
}

// hintsOnStripes finds each biz's largest hint beyond stripe 0. A stripe that is down has none.
func (c *Catalog) hintsOnStripes(ctx context.Context, rows []dao.Biz) map[string]int64 {
	var codes []string
	for _, row := range rows {
		if row.HintTime != 0 && row.Parent == "" { // or a recovery has said to forget them
			codes = append(codes, row.Code)
		}
	}
	hinted := map[string]int64{}
	if len(codes) == 0 {
		return hinted
	}
	for _, stripe := range c.cfg.Stripes[1:] {
		found, _ := service.ReadBizs(ctx, stripe, codes)
		for code, row := range found {
			hinted[code] = max(hinted[code], pace.Hinted(row.Hint, c.cfg.Guard.StoreNow(), c.cfg.Cover))
		}
	}
	return hinted
}

// enter takes a series only if its parent has entered.
func (c *Catalog) enter(row dao.Biz) *entry {
	if row.Parent == "" {
		return c.enterBiz(row)
	}
	return c.enterSeries(c.known(row.Parent), row)
}

// warm fails only if the database does. A biz that is halted, exhausted or locked must not hold up the rest.
func (e *entry) warm(ctx context.Context, hinted int64) error {
	p := e.pick(e.biz.View())
	e.announce(p)
	err := service.Do(ctx, func(ctx context.Context) error {
		return p.counter.Source(dao.ModeSegment, e.catalog.cfg.Modes).Warm(ctx, hinted)
	})
	if errors.Is(err, service.ErrStoreUnavailable) && !errors.Is(err, dao.ErrLocked) {
		return err
	}
	return nil
}
