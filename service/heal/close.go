package heal

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/format/pattern"
	"github.com/idmint/idmint/service/witness"
)

// periods knows which periods are closed, and finds those that can be (rule V5). The latest of a biz's old
// periods stays open. So if both clocks jump ahead, as the embedded store's one clock can, today's is not closed.
type periods struct {
	Records
	patterns
	openFrom map[string]string // by biz, as the witness has it
	advanced map[string]string // likewise, where it can move on
}

func (r Records) readPeriods(ctx context.Context) (*periods, error) {
	p := &periods{Records: r, patterns: patterns{}, openFrom: map[string]string{}, advanced: map[string]string{}}
	return p, service.Walk(ctx, r.Witness.Marks, func(known witness.Biz) error {
		if known.OpenFrom != "" {
			p.openFrom[known.Code] = known.OpenFrom
		}
		return nil
	})
}

// patterns parses each pattern once.
type patterns map[dao.Output]*pattern.Pattern

// patternOf is nil for a row that has none, or one that this build does not understand.
func (p patterns) patternOf(row dao.Biz) *pattern.Pattern {
	if row.Pattern == "" {
		return nil
	}
	parsed, seen := p[row.Output]
	if !seen {
		parsed = biz.NewOutput(row.Output).Pattern
		p[row.Output] = parsed
	}
	return parsed
}

func (p *periods) isClosed(row dao.Biz, period string) bool {
	parsed := p.patternOf(row)
	return parsed != nil && period != "" && parsed.Order(period) < p.openFrom[cmp.Or(row.Parent, row.Code)]
}

// see notes a period that has been used.
func (p *periods) see(row dao.Biz, period string) {
	parsed := p.patternOf(row)
	if parsed == nil || period == "" {
		return
	}
	code, order := cmp.Or(row.Parent, row.Code), parsed.Order(period)
	if order > max(p.openFrom[code], p.advanced[code]) && order < parsed.OldBefore(p.Now) {
		p.advanced[code] = order
	}
}

// closeOld writes the marks that what was seen calls for. Only then may the keys of closed periods be deleted.
func (p *periods) closeOld(ctx context.Context) (changed bool, err error) {
	var marks []witness.Biz
	for _, code := range slices.Sorted(maps.Keys(p.advanced)) {
		marks = append(marks, witness.Biz{Code: code, Marks: witness.Marks{OpenFrom: p.advanced[code]}})
	}
	if err := p.Witness.Record(ctx, p.Identity, marks, nil); err != nil {
		return false, err
	}
	maps.Copy(p.openFrom, p.advanced)
	return len(marks) > 0, nil
}
