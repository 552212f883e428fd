// Package admin changes bizs, one at a time or in bulk, and reads them for operators. Which changes
// are legal is for biz.Apply to say. This package gathers what that needs, and writes its result.
package admin

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/catalog"
	"github.com/idmint/idmint/service/counter"
	"github.com/idmint/idmint/service/deployment"
	"github.com/idmint/idmint/service/format/opaque"
)

// Admin is one node's way to manage the bizs.
type Admin struct {
	cfg     catalog.Config
	store   dao.Sequences // stripe 0
	ledger  dao.Ledger
	catalog *catalog.Catalog
	modes   []string
	log     *zap.Logger
}

// New makes the admin of a catalog, which has this configuration.
func New(cfg catalog.Config, view *catalog.Catalog, ledger dao.Ledger, log *zap.Logger) *Admin {
	return &Admin{cfg: cfg, store: cfg.Stripes[0], ledger: ledger, catalog: view, modes: slices.Sorted(maps.Keys(cfg.Modes)), log: log}
}

type teamKey struct{}

// ByTeam marks the changes under a context as not an admin's.
func ByTeam(ctx context.Context) context.Context { return context.WithValue(ctx, teamKey{}, true) }

func (a *Admin) inputs(ctx context.Context) biz.Inputs {
	now, _ := a.cfg.Clock()
	return biz.Inputs{
		Now: now, StoreNow: a.cfg.Guard.StoreNow(), Modes: a.modes, CoverMS: a.cfg.Cover.Milliseconds(), DropToken: a.cfg.Random.Number(), NewKey: opaque.NewKey,
		ByTeam: ctx.Value(teamKey{}) != nil,
	}
}

// Changed is a row after a change.
type Changed struct {
	dao.Biz
	// Unreached lists the stripes that did not take a halt, or its end. Nodes that reach stripe 0 obey it all the same.
	Unreached []int
}

// Create adds a biz.
func (a *Admin) Create(ctx context.Context, code string, fields biz.Fields) (dao.Biz, error) {
	create := biz.Create{Fields: fields}
	code, err := biz.ParseCodeIn(a.cfg.Table, code)
	if err == nil { // bad fields are refused without a store
		_, err = biz.Apply(dao.Biz{}, false, biz.Create{Fields: fields, MayBeKnown: true}, a.inputs(ctx))
	}
	if err := cmp.Or(err, a.checkMode(fields)); err != nil {
		return dao.Biz{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, a.cfg.RequestTimeout)
	defer cancel()
	if err := a.prepareLedger(ctx, fields); err != nil {
		return dao.Biz{}, err
	}
	if a.cfg.Witness != nil {
		pinned, err := a.cfg.Witness.OutputsOf(ctx, code)
		if err != nil {
			return dao.Biz{}, err
		}
		create.Pinned = pinned[0]
	}
	if strings.Contains(code, ":") {
		create, err = a.withParent(ctx, code, create)
		if err != nil {
			return dao.Biz{}, err
		}
	}
	if create.Parent == nil {
		return a.raise(ctx, "biz created", code, create)
	}
	if err := a.roomForSeries(1); err != nil {
		return dao.Biz{}, err
	}
	if err := counter.CheckSpelling(ctx, a.store, biz.Follow(*create.Parent, biz.Missing(code)), nil); err != nil {
		return dao.Biz{}, service.Unavailable("the database", err)
	}
	return a.raise(ctx, "biz created", code, create)
}

// Update changes a biz.
func (a *Admin) Update(ctx context.Context, code string, fields biz.Fields) (Changed, error) {
	if err := a.checkMode(fields); err != nil {
		return Changed{}, err
	}
	var row dao.Biz
	var err error
	if fields.MaxID != nil {
		row, err = a.lift(ctx, "biz changed", code, *fields.MaxID, biz.Update{Fields: fields})
	} else {
		row, err = a.change(ctx, "biz changed", code, biz.Update{Fields: fields})
	}
	if err != nil || fields.Halted == nil {
		return Changed{Biz: row}, err
	}
	return Changed{row, a.spreadHalts(ctx, []string{row.Code})}, nil
}

// checkMode refuses what this deployment cannot serve.
func (a *Admin) checkMode(fields biz.Fields) error {
	switch {
	case fields.Mode != nil && a.cfg.Modes[*fields.Mode].Lacks != "":
		return service.Invalid("%s mode needs %s in the nodes' configuration", *fields.Mode, a.cfg.Modes[*fields.Mode].Lacks)
	case fields.Stride != nil && *fields.Stride > 1 && a.cfg.Stride > 1:
		return service.Invalid("a biz cannot have a stride of its own while the deployment is striped")
	}
	return nil
}

// Delete leaves a tombstone.
func (a *Admin) Delete(ctx context.Context, code string) error {
	_, err := a.change(ctx, "biz deleted", code, biz.Delete{})
	return err
}

func (a *Admin) change(ctx context.Context, event, code string, change biz.Change) (dao.Biz, error) {
	row, err := a.write(ctx, event, code, change)
	return a.followed(ctx, row), err
}

// raise is change for a new biz or a lift, which is acknowledged only once the witness has it (rule V3).
func (a *Admin) raise(ctx context.Context, event, code string, change biz.Change) (dao.Biz, error) {
	row, err := a.write(ctx, event, code, change)
	if err != nil {
		return row, err
	}
	var news witnessNews
	news.add(a.cfg.Table, row)
	return a.followed(ctx, row), a.tellWitness(ctx, news)
}

func (a *Admin) write(ctx context.Context, event, code string, change biz.Change) (dao.Biz, error) {
	code, err := biz.ParseCodeIn(a.cfg.Table, code)
	if err != nil {
		return dao.Biz{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, a.cfg.RequestTimeout)
	defer cancel()
	if _, err := a.cfg.Guard.Fence(ctx); err != nil {
		return dao.Biz{}, err
	}
	row, err := a.store.Change(ctx, code, biz.Edit(change, a.inputs(ctx)))
	if err != nil {
		return dao.Biz{}, a.writeFailure(err)
	}
	a.catalog.Observe(row)
	a.log.Info(event, zap.String("biz", code), zap.String("actor", dao.ActorOf(ctx)), zap.Int64("max_id", row.MaxID), zap.Int64("step", row.Step),
		zap.Int64("max_step", row.MaxStep), zap.Int64("ceiling", row.Ceiling), zap.String("mode", row.Mode), zap.Bool("halted", row.Halted),
		zap.String("features", row.Features))
	return row, nil
}

// try says why a change of a row would be refused.
func (a *Admin) try(ctx context.Context, code string, change biz.Change) error {
	rows, err := a.withPrefixes(ctx, code)
	if err != nil {
		return err
	}
	row, found := rows[code]
	_, err = biz.Apply(row, found, change, a.inputs(ctx))
	return err
}

func (a *Admin) writeFailure(err error) error {
	if _, explained := errors.AsType[*service.Failure](err); err != nil && !explained {
		a.log.Warn("a change failed", zap.Error(err)) // the caller may not be told the cause
	}
	return deployment.Explain(err)
}

// List reads a page of bizs. next is the After of the following page, or empty on the last.
func (a *Admin) List(ctx context.Context, page dao.Page) (rows []dao.Biz, next string, err error) {
	ctx, cancel := context.WithTimeout(ctx, a.cfg.RequestTimeout)
	defer cancel()
	if err := a.cfg.Guard.Readable(ctx); err != nil {
		return nil, "", err
	}
	limit := page.Limit
	page.Limit++
	rows, err = a.store.List(ctx, page)
	if len(rows) > limit {
		rows, next = rows[:limit], rows[limit-1].Code
	}
	if err != nil || page.Parent == "" {
		return rows, next, service.Unavailable("the database", err)
	}
	parent, err := a.catalog.Get(ctx, page.Parent)
	for i, row := range rows {
		rows[i] = biz.Follow(parent, row)
	}
	return rows, next, err
}
