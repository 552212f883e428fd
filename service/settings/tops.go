package settings

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

const topsPage = 1000

// liftToTops brings the table up to a witness that is about to be left. After a restore, only the
// witness knows the top of a biz that no one has asked for since.
func (a *Adoption) liftToTops(ctx context.Context, old dao.Registry) error {
	witness, answered := old.(dao.Witness)
	if !answered {
		a.Say("The old witness could not be read. If the database has been restored lately, lift every biz above all that it issued.")
		return nil
	}
	for after := ""; ; {
		tops, err := service.Bounded(ctx, func(ctx context.Context) ([]dao.Counter, error) { return witness.Tops(ctx, after, topsPage) })
		if err != nil || len(tops) == 0 {
			return err
		}
		for _, top := range tops {
			if err := service.Do(ctx, func(ctx context.Context) error { return a.lift(ctx, top) }); err != nil {
				return err
			}
			after = top.Code
		}
	}
}

// lift raises a row to a top. A biz that the table has lost gets a tombstone.
func (a *Adoption) lift(ctx context.Context, top dao.Counter) error {
	rows, err := a.Sequences.Bizs(ctx, top.Code)
	if err != nil || (len(rows) > 0 && rows[0].MaxID >= top.MaxID) {
		return err
	}
	_, err = a.Sequences.Change(ctx, top.Code, func(row dao.Biz, found bool) (dao.Biz, error) {
		if !found {
			row.Deleted, row.Mode = true, dao.ModeSegment
		}
		row.MaxID = max(row.MaxID, top.MaxID)
		return row, nil
	})
	return err
}

// recordTops shows the witness every counter, tombstones too (rule S6).
func (a *Adoption) recordTops(ctx context.Context, identity string) error {
	page, total := dao.Page{Limit: topsPage, Tombstones: true}, 0
	for {
		rows, err := service.Bounded(ctx, func(ctx context.Context) ([]dao.Biz, error) { return a.Sequences.List(ctx, page) })
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			a.Say("The witness has the top of all %d bizs.", total)
			return nil
		}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(32)
		for _, row := range rows {
			top := max(row.MaxID, row.RewoundFrom, 0)
			group.Go(func() error {
				err := service.Do(ctx, func(ctx context.Context) error {
					return a.Tops.RaiseTop(ctx, identity, row.Code, dao.Range{First: top, Last: top, Stride: 1})
				})
				if errors.Is(err, dao.ErrConflict) { // it is at least that high already
					return nil
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		page.After, total = rows[len(rows)-1].Code, total+len(rows)
	}
}
