package biz

import (
	"context"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// Export visits every biz, and then the periods of those with a pattern. Each max_id is the highest
// that any stripe, or rule S5, knows of, so that an import of it elsewhere starts above all of them.
func (c *Catalog) Export(ctx context.Context, visit func(dao.Biz) error, visitPeriod func(dao.Counter) error) error {
	if _, err := c.cfg.Gate.StripeStamp(ctx, 0); err != nil {
		return err
	}
	patterned := map[string]bool{}
	list := func(ctx context.Context, after dao.Biz) ([]dao.Biz, error) { return c.listTops(ctx, after.Code) }
	err := service.Each(ctx, list, 1, func(_ context.Context, row dao.Biz) error {
		if row.Pattern != "" {
			patterned[row.Code] = true
		}
		return visit(row)
	})
	if err == nil && len(patterned) > 0 {
		err = service.Each(ctx, func(ctx context.Context, after dao.Counter) ([]dao.Counter, error) {
			return c.store.Periods(ctx, after, service.PageSize)
		}, 1, func(_ context.Context, period dao.Counter) error {
			if !patterned[period.Code] {
				return nil
			}
			return visitPeriod(period)
		})
	}
	return service.Unavailable("the database", err)
}

func (c *Catalog) listTops(ctx context.Context, after string) ([]dao.Biz, error) {
	rows, err := c.store.List(ctx, dao.Page{After: after, Limit: service.PageSize})
	if err != nil {
		return nil, err
	}
	codes, tops := make([]string, len(rows)), map[string]int64{}
	for i, row := range rows {
		codes[i] = row.Code
	}
	for _, stripe := range c.cfg.Stripes[1:] {
		counters, err := stripe.Bizs(ctx, codes...)
		if err != nil {
			return nil, err
		}
		for _, counter := range counters {
			tops[counter.Code] = max(tops[counter.Code], counter.MaxID)
		}
	}
	for i, row := range rows {
		rows[i].MaxID = max(row.MaxID, row.RewoundFrom, tops[row.Code])
	}
	return rows, nil
}
