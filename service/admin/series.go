package admin

import (
	"context"
	"slices"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// withPrefixes reads the rows of some codes, and of all that they could be series of.
func (a *Admin) withPrefixes(ctx context.Context, codes ...string) (map[string]dao.Biz, error) {
	rows, err := a.catalog.Read(ctx, slices.Compact(slices.Sorted(slices.Values(biz.WithPrefixes(codes...))))...)
	stored := make(map[string]dao.Biz, len(rows))
	for _, row := range rows {
		stored[row.Code] = row
	}
	return stored, err
}

// liveParent is the biz that a new code would be a series of, or nil.
func liveParent(code string, rows map[string]dao.Biz) *dao.Biz {
	if parent, found := biz.ParentOf(code, rows); found && !parent.Deleted {
		return &parent
	}
	return nil
}

// withParent tells a Create which biz its code would be a series of, or has been one of.
func (a *Admin) withParent(ctx context.Context, code string, create biz.Create) (biz.Create, error) {
	rows, err := a.withPrefixes(ctx, code)
	if err != nil {
		return create, err
	}
	if create.Series == nil {
		create.Parent = liveParent(code, rows)
	}
	if create.Parent != nil {
		return create, nil
	}
	create.Within = biz.Within(code, rows)
	pins, err := a.pins(ctx, []string{code}, rows)
	if err != nil {
		return create, err
	}
	create.LostFrom, err = a.lostFrom(ctx, code, create.Fields, rows, pins)
	return create, err
}

// followed shows a series with its parent's fields, if those can be read.
func (a *Admin) followed(ctx context.Context, row dao.Biz) dao.Biz {
	if row.Parent == "" {
		return row
	}
	parent, err := a.catalog.Get(ctx, row.Parent)
	if err != nil {
		return row
	}
	return biz.Follow(parent, row)
}

func (a *Admin) eachPageOfSeries(ctx context.Context, parent string, visit func([]dao.Biz) error) error {
	list := func(ctx context.Context, after dao.Biz) ([]dao.Biz, error) {
		rows, err := a.store.List(ctx, dao.Page{After: after.Code, Parent: parent, Limit: service.PageSize})
		return rows, service.Unavailable("the database", err)
	}
	return service.Pages(ctx, list, visit)
}

// rowsUnder lists every row whose code could be that of a biz's series, tombstones too.
func (a *Admin) rowsUnder(parent string) func(context.Context, dao.Biz) ([]dao.Biz, error) {
	return func(ctx context.Context, after dao.Biz) ([]dao.Biz, error) {
		rows, err := a.store.List(ctx, dao.Page{After: after.Code, Prefix: parent + ":", Limit: service.PageSize, WithSeries: true, Tombstones: true})
		return rows, service.Unavailable("the database", err)
	}
}

// EndFloor lets the new series of a biz start from 1 again. Those that have existed keep the floor, which is written into
// them first. It is safe to interrupt and to repeat.
func (a *Admin) EndFloor(ctx context.Context, code string, dryRun bool) (Lift, error) {
	parent, err := a.catalog.Get(ctx, code)
	if err != nil {
		return Lift{}, err
	}
	lift, end, keep := Lift{Code: parent.Code, MaxID: parent.MaxID, Fits: true}, biz.EndFloor{Kept: parent}, biz.KeepFloor{Of: parent}
	if err := a.try(ctx, parent.Code, end); err != nil || dryRun {
		return lift, err
	}
	err = service.Pages(ctx, a.rowsUnder(parent.Code), func(rows []dao.Biz) error {
		changes := map[string]biz.Change{}
		var kept witnessNews
		for _, row := range rows {
			switch {
			case !keep.IsFor(row):
			case keep.Changes(row):
				changes[row.Code] = keep
			default:
				kept.add(a.cfg.Table, row)
			}
		}
		if err := a.changeAll(ctx, changes, nil, func(int) {}); err != nil {
			return err
		}
		return a.tellWitness(ctx, kept)
	})
	if err == nil { // first, or the database would seem to have lost the floor
		err = a.endFloorInWitness(ctx, parent)
	}
	if err == nil {
		_, err = a.change(ctx, "floor ended", parent.Code, end)
	}
	return lift, err
}
