package biz

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/reserve"
)

// Create adds a biz.
func (c *Catalog) Create(ctx context.Context, code string, fields Fields) (dao.Biz, error) {
	now, _ := c.cfg.Clock()
	code, err := c.parseCode(code)
	if err == nil {
		_, err = fields.create(dao.Biz{}, false, now)
	}
	if err = cmp.Or(err, c.checkMode(fields)); err != nil {
		return dao.Biz{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.cfg.RequestTimeout)
	defer cancel()
	var pinned string
	if c.cfg.Witness != nil {
		if pinned, err = c.cfg.Witness.Output(ctx, code); err != nil {
			return dao.Biz{}, service.Unavailable("the witness in etcd", err)
		}
	}
	return c.change(ctx, "biz created", code, func(old dao.Biz, found bool) (dao.Biz, error) {
		switch {
		case !found:
		case !old.Deleted:
			return old, service.Fail(service.ErrExists, "biz %q already exists; change it with PATCH", old.Code)
		case reserve.Unsupported(old) != nil:
			return old, reserve.Unsupported(old)
		}
		row, err := fields.create(old, found, now)
		if err == nil && pinned != "" && pinned != reserve.Hash(row.Output) {
			err = reserve.OtherOutput(service.ErrInvalid, code)
		}
		return row, err
	})
}

// Update changes a biz.
func (c *Catalog) Update(ctx context.Context, code string, fields Fields) (dao.Biz, error) {
	if err := c.checkMode(fields); err != nil {
		return dao.Biz{}, err
	}
	now, _ := c.cfg.Clock()
	return c.change(ctx, "biz changed", code, existing(func(old dao.Biz) (dao.Biz, error) { return fields.update(old, now) }))
}

// checkMode refuses what this deployment cannot serve.
func (c *Catalog) checkMode(fields Fields) error {
	switch {
	case fields.Mode != nil && *fields.Mode == dao.ModeRedis && c.cfg.Shared == nil:
		return invalid("redis mode needs redis.addrs in the nodes' configuration")
	case fields.Stride != nil && *fields.Stride > 1 && c.cfg.Stride > 1:
		return invalid("a biz cannot have a stride of its own while the deployment is striped")
	}
	return nil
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
			return row, reserve.Unknown(row.Code)
		}
		if err := reserve.Unsupported(row); err != nil {
			return row, err
		}
		return edit(row)
	}
}

func (c *Catalog) change(ctx context.Context, event, code string, edit dao.Edit) (dao.Biz, error) {
	code, err := c.parseCode(code)
	if err != nil {
		return dao.Biz{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.cfg.RequestTimeout)
	defer cancel()
	if err := c.joined(ctx); err != nil {
		return dao.Biz{}, err
	}
	row, err := c.store.Change(ctx, code, edit)
	if err != nil {
		return dao.Biz{}, changeFailure(err)
	}
	c.observe(row)
	c.cfg.Log.Info(event, zap.String("biz", code), zap.Int64("max_id", row.MaxID), zap.Int64("step", row.Step),
		zap.Int64("max_step", row.MaxStep), zap.Int64("ceiling", row.Ceiling), zap.String("mode", row.Mode), zap.Bool("halted", row.Halted),
		zap.String("features", row.Features))
	return row, nil
}

func changeFailure(err error) error {
	if errors.Is(err, dao.ErrNoColumn) {
		return invalid("%v", err)
	}
	return service.Unavailable("the database", err)
}

// Get reads a biz from the database.
func (c *Catalog) Get(ctx context.Context, code string) (dao.Biz, error) {
	code, err := c.parseCode(code)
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
	if err := c.joined(ctx); err != nil {
		return nil, "", err
	}
	limit := page.Limit
	page.Limit++
	if rows, err = c.store.List(ctx, page); len(rows) > limit {
		rows, next = rows[:limit], rows[limit-1].Code
	}
	return rows, next, service.Unavailable("the database", err)
}

// PresentPeriod reads the counter that a biz with a pattern counts on now. For any other, it is empty.
func (c *Catalog) PresentPeriod(ctx context.Context, row dao.Biz) (dao.Counter, error) {
	p := newOutput(row.Output).pattern
	if p == nil {
		return dao.Counter{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.cfg.RequestTimeout)
	defer cancel()
	now, _ := c.cfg.Clock()
	counter, err := c.store.Counter(ctx, row.Code, p.At(now).Key)
	return counter, service.Unavailable("the database", err)
}

// Count maps an ID of an opaque biz back to its count.
func (c *Catalog) Count(ctx context.Context, code, id string) (int64, error) {
	row, err := c.Get(ctx, code)
	if err != nil {
		return 0, err
	}
	cipher := newOutput(row.Output).cipher
	if cipher == nil {
		return 0, invalid("biz %q is not opaque, so its IDs show their count", row.Code)
	}
	n, err := strconv.ParseInt(strings.TrimSpace(id), 10, 64)
	if err != nil || n < 0 || n > cipher.Capacity() {
		return 0, invalid("an ID of biz %q has %d digits, and %.40q is not one", row.Code, cipher.Width(), id)
	}
	return cipher.Count(n), nil
}
