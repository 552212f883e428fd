package heal

import (
	"context"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/witness"
)

// Known is what the witness must know of a row, apart from its tops. A series has its parent's output, and
// the tombstone of a lost biz has neither an output nor a floor that is settled.
func Known(row dao.Biz) witness.Biz {
	known := witness.Biz{Code: row.Code}
	if biz.UnknownOutput(row) {
		return known
	}
	if row.Parent == "" {
		known.Output = biz.Hash(row.Output)
	}
	known.Floor = biz.FloorOf(row)
	return known
}

// FillWitness gives the witness all that the database has. It closes old periods first, so that they need no keys.
func (r Records) FillWitness(ctx context.Context) error {
	if err := r.recordRows(ctx); err != nil {
		return err
	}
	periods, err := r.readPeriods(ctx)
	if err != nil {
		return err
	}
	list := func(ctx context.Context, after dao.Counter) ([]dao.Counter, error) {
		return r.Stripes[0].Periods(ctx, after, service.PageSize)
	}
	rowsOf := func(page []dao.Counter) (map[string]dao.Biz, error) {
		return service.ReadBizs(ctx, r.Stripes[0], distinct(each(page, func(c dao.Counter) string { return c.Code })))
	}
	err = service.Pages(ctx, list, func(page []dao.Counter) error {
		rows, err := rowsOf(page)
		for _, c := range page {
			periods.see(rows[c.Code], c.Period)
		}
		return err
	})
	if err == nil {
		_, err = periods.closeOld(ctx)
	}
	if err != nil {
		return err
	}
	return mend(ctx, r.Live, list, func(page []dao.Counter) ([]witness.Top, error) {
		rows, err := rowsOf(page)
		if err != nil {
			return nil, err
		}
		var tops []witness.Top
		for _, c := range page {
			if !periods.isClosed(rows[c.Code], c.Period) {
				tops = append(tops, witness.Top{Key: c.Key(), MaxID: c.MaxID})
			}
		}
		return r.Witness.Behind(ctx, tops)
	}, r.recordTops(ctx))
}

// recordRows gives the witness every output and floor, and the top of every row and present period. It reads no past period.
func (r Records) recordRows(ctx context.Context) error {
	parsed := patterns{}
	for k, stripe := range r.Stripes {
		list := func(ctx context.Context, after dao.Biz) ([]dao.Biz, error) {
			return stripe.List(ctx, dao.Page{After: after.Code, Limit: service.PageSize, Tombstones: true, WithSeries: true})
		}
		behind := func(page []dao.Biz) ([]witness.Top, error) {
			if k == 0 {
				if err := r.recordBizs(ctx, page); err != nil {
					return nil, err
				}
			}
			tops, err := r.topsOf(ctx, page, k, parsed)
			if err != nil {
				return nil, err
			}
			return r.Witness.Behind(ctx, tops)
		}
		if err := mend(ctx, r.Live, list, behind, r.recordTops(ctx)); err != nil {
			return err
		}
	}
	return nil
}

// recordBizs leaves out a series that has only its parent's floor.
func (r Records) recordBizs(ctx context.Context, rows []dao.Biz) error {
	var codes []string
	for _, row := range rows {
		if row.Parent != "" && row.Floor > 0 {
			codes = append(codes, row.Parent)
		}
	}
	parents, err := service.ReadBizs(ctx, r.Stripes[0], distinct(codes))
	if err != nil {
		return err
	}
	var bizs []witness.Biz
	for _, row := range rows {
		if row.Parent == "" || biz.LacksFloor(parents[row.Parent], biz.FloorOf(row)) {
			bizs = append(bizs, Known(row))
		}
	}
	return r.Witness.Record(ctx, r.Identity, bizs, nil)
}

// topsOf leaves out the rows whose max_id is only a floor.
func (r Records) topsOf(ctx context.Context, rows []dao.Biz, stripe int, parsed patterns) (tops []witness.Top, _ error) {
	var present []dao.Key
	for _, row := range rows {
		if p := parsed.patternOf(row); p != nil {
			present = append(present, dao.Key{Code: row.Code, Period: p.At(r.Now).Key})
		} else if row.MaxID > Known(row).N && !biz.HasSeries(row) {
			tops = append(tops, witness.Top{Key: dao.Key{Code: row.Code, Stripe: stripe}, MaxID: row.MaxID})
		}
	}
	counts, err := r.periodsOf(ctx, present)
	for _, c := range present {
		tops = append(tops, witness.Top{Key: c, MaxID: counts[c]})
	}
	return tops, err
}

// recordTops takes the lower of what two looks found. A range that came between them is still on its way to
// the witness, and would be refused; and one that was given back must stay so (rule V2).
func (r Records) recordTops(ctx context.Context) func(earlier, latest []witness.Top) error {
	return func(earlier, latest []witness.Top) error {
		before := make(map[dao.Key]int64, len(earlier))
		for _, top := range earlier {
			before[top.Key] = top.MaxID
		}
		var tops []witness.Top
		for _, top := range latest {
			top.MaxID = min(top.MaxID, before[top.Key])
			if top.MaxID > 0 {
				tops = append(tops, top)
			}
		}
		tops, err := r.Witness.Behind(ctx, tops)
		if err != nil {
			return err
		}
		return r.Witness.Record(ctx, r.Identity, nil, tops)
	}
}
