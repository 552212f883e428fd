package admin

import (
	"context"
	"maps"
	"slices"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/witness"
)

// Export visits every biz and series under a prefix, and then the periods of those with a pattern. Each max_id is the highest
// that any stripe, the witness or rule S5 knows of, so that an import of it elsewhere starts above all of them.
func (a *Admin) Export(ctx context.Context, prefix string, lostStripes bool, visit func(dao.Biz) error, visitPeriod func(dao.Counter) error) error {
	if err := a.catalog.Joined(ctx); err != nil {
		return err
	}
	stripes, err := a.otherStripes(ctx, lostStripes)
	if err != nil {
		return err
	}
	witnessed, err := a.witnessed(ctx)
	if err != nil {
		return err
	}
	patterned := map[string]bool{}
	err = service.Walk(ctx, func(ctx context.Context, after dao.Biz) ([]dao.Biz, error) {
		rows, err := a.store.List(ctx, dao.Page{After: after.Code, Prefix: prefix, Limit: service.PageSize, WithSeries: true})
		if err != nil {
			return nil, err
		}
		return rows, raiseToTops(ctx, rows, stripes)
	}, func(row dao.Biz) error {
		if row.Pattern != "" {
			patterned[row.Code] = true
		}
		row.MaxID = max(row.MaxID, witnessed.take(row.Counter))
		return visit(row)
	})
	if err == nil && len(patterned) > 0 {
		err = a.exportPeriods(ctx, witnessed, func(period dao.Counter) error {
			if !patterned[period.Code] {
				return nil
			}
			return visitPeriod(period)
		})
	}
	return service.Unavailable("the database", err)
}

func (a *Admin) exportPeriods(ctx context.Context, witnessed tops, visit func(dao.Counter) error) error {
	err := service.EachPeriod(ctx, a.store, func(period dao.Counter) error {
		period.MaxID = max(period.MaxID, witnessed.take(period))
		return visit(period)
	})
	// What is left are the periods that a restore has lost.
	for _, key := range slices.SortedFunc(maps.Keys(witnessed), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		if err == nil && key[1] != "" {
			err = visit(dao.Counter{Code: key[0], Period: key[1], MaxID: witnessed[key]})
		}
	}
	return err
}

// tops is the highest number of each counter, by code and period.
type tops map[[2]string]int64

func (t tops) take(c dao.Counter) int64 {
	key := [2]string{c.Code, c.Period}
	defer delete(t, key)
	return t[key]
}

// witnessed reads the witness, which after a restore is ahead of every biz that has not reserved since.
func (a *Admin) witnessed(ctx context.Context) (tops, error) {
	all := tops{}
	if a.cfg.Witness == nil {
		return all, nil
	}
	err := service.Walk(ctx, a.cfg.Witness.Tops, func(top witness.Top) error {
		key := [2]string{top.Code, top.Period}
		all[key] = max(all[key], top.MaxID)
		return nil
	})
	if err == nil {
		err = service.Walk(ctx, a.cfg.Witness.Marks, func(known witness.Biz) error {
			key := [2]string{known.Code, ""}
			all[key] = max(all[key], known.Floor)
			return nil
		})
	}
	return all, err
}

// raiseToTops gives each row the highest max_id that a stripe, or rule S5, has for it.
func raiseToTops(ctx context.Context, rows []dao.Biz, stripes []dao.Sequences) error {
	codes, highest := make([]string, len(rows)), map[string]int64{}
	for i, row := range rows {
		codes[i] = row.Code
	}
	for _, stripe := range stripes {
		counters, err := stripe.Bizs(ctx, codes...)
		if err != nil {
			return err
		}
		for _, counter := range counters {
			highest[counter.Code] = max(highest[counter.Code], counter.MaxID)
		}
	}
	for i, row := range rows {
		rows[i].MaxID = max(row.MaxID, row.RewoundFrom, highest[row.Code])
	}
	return nil
}
