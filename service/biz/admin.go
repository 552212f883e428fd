package biz

import (
	"context"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/segment"
)

// Create adds a biz.
func (c *Catalog) Create(ctx context.Context, code string, fields Fields) (dao.Biz, error) {
	if _, err := fields.create(dao.Biz{}); err != nil {
		return dao.Biz{}, err
	}
	return c.change(ctx, "biz created", code, func(old dao.Biz, found bool) (dao.Biz, error) {
		switch {
		case !found:
		case !old.Deleted:
			return old, service.Fail(service.ErrExists, "biz %q already exists; change it with PATCH", old.Code)
		case segment.Unsupported(old) != nil:
			return old, segment.Unsupported(old)
		}
		return fields.create(old)
	})
}

// Update changes a biz.
func (c *Catalog) Update(ctx context.Context, code string, fields Fields) (dao.Biz, error) {
	return c.change(ctx, "biz changed", code, existing(fields.update))
}

// Delete leaves a tombstone (rule S3).
func (c *Catalog) Delete(ctx context.Context, code string) error {
	_, err := c.change(ctx, "biz deleted", code, existing(func(row dao.Biz) (dao.Biz, error) {
		row.Deleted, row.DropGeneration = true, row.Generation+1
		return row, nil
	}))
	return err
}

// existing lets an edit see only a live row that this build understands.
func existing(edit func(dao.Biz) (dao.Biz, error)) dao.Edit {
	return func(row dao.Biz, found bool) (dao.Biz, error) {
		if !found || row.Deleted {
			return row, segment.Unknown(row.Code)
		}
		if err := segment.Unsupported(row); err != nil {
			return row, err
		}
		return edit(row)
	}
}

func (c *Catalog) change(ctx context.Context, event, code string, edit dao.Edit) (dao.Biz, error) {
	code, err := ParseCode(code)
	if err != nil {
		return dao.Biz{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.cfg.RequestTimeout)
	defer cancel()
	if _, err := c.cfg.Gate.Stamp(ctx); err != nil {
		return dao.Biz{}, err
	}
	row, err := c.cfg.Store.Change(ctx, code, edit)
	if err != nil {
		return dao.Biz{}, service.Unavailable("the database", err)
	}
	c.observe(row)
	c.cfg.Log.Info(event, zap.String("biz", code), zap.Int64("max_id", row.MaxID), zap.Int64("step", row.Step),
		zap.Int64("max_step", row.MaxStep), zap.Int64("ceiling", row.Ceiling), zap.String("mode", row.Mode), zap.Bool("halted", row.Halted))
	return row, nil
}

// Get reads a biz from the database.
func (c *Catalog) Get(ctx context.Context, code string) (dao.Biz, error) {
	code, err := ParseCode(code)
	if err != nil {
		return dao.Biz{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.cfg.RequestTimeout)
	defer cancel()
	return c.lookUp(ctx, code)
}

// List reads a page of bizs. next is the After of the following page, or empty on the last.
func (c *Catalog) List(ctx context.Context, page dao.Page) (rows []dao.Biz, next string, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.cfg.RequestTimeout)
	defer cancel()
	if _, err := c.cfg.Gate.Stamp(ctx); err != nil {
		return nil, "", err
	}
	limit := page.Limit
	page.Limit++
	if rows, err = c.cfg.Store.List(ctx, page); len(rows) > limit {
		rows, next = rows[:limit], rows[limit-1].Code
	}
	return rows, next, service.Unavailable("the database", err)
}
