package biz

import (
	"context"
	"slices"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

const (
	poll       = time.Second
	reloadSize = 2000 // rows in one step of a reload
)

// watch follows the change counter (rule S7). A poll that fails is repeated from the same mark. The
// settings guard, which polls the same database, reports the outage.
func (c *Catalog) watch(ctx context.Context) {
	var mark dao.Mark
	for service.Sleep(ctx, poll) == nil {
		if next, err := c.catchUp(ctx, mark); err == nil {
			mark = next
		}
	}
}

func (c *Catalog) catchUp(ctx context.Context, since dao.Mark) (dao.Mark, error) {
	changes, err := service.Bounded(ctx, func(ctx context.Context) (dao.Changes, error) { return c.cfg.Store.Changes(ctx, since) })
	if err != nil {
		return since, err
	}
	codes := slices.DeleteFunc(changes.Codes, func(code string) bool { return c.known(code) == nil })
	if changes.All {
		for code := range c.all() {
			codes = append(codes, code)
		}
	}
	slices.Sort(codes)
	for chunk := range slices.Chunk(slices.Compact(codes), reloadSize) {
		if err := c.reload(ctx, chunk); err != nil {
			return since, err
		}
	}
	return changes.Mark, nil
}

// reload shows each buffer its row.
func (c *Catalog) reload(ctx context.Context, codes []string) error {
	rows, err := service.Bounded(ctx, func(ctx context.Context) ([]dao.Biz, error) { return c.cfg.Store.Bizs(ctx, codes...) })
	if err != nil {
		return err
	}
	maxIDs := make(map[string]int64, len(rows))
	for _, row := range rows {
		maxIDs[row.Code] = row.MaxID
		c.observe(row)
	}
	for _, code := range codes {
		if err := c.known(code).Audit(ctx, maxIDs[code]); err != nil {
			return err
		}
	}
	return nil
}

func (c *Catalog) observe(row dao.Biz) {
	if buffer := c.known(row.Code); buffer != nil {
		buffer.Observe(row)
	}
}
