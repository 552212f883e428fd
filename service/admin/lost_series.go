package admin

import (
	"context"
	"slices"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/witness"
)

// The witness has no hash of a series' output, since its parent's stands for it. So the code of a series that a
// restore has lost needs another guard against a new output (rule R6).

// pins asks the witness for the output of each of some codes, and of their prefixes, that the table has no definition of.
func (a *Admin) pins(ctx context.Context, codes []string, stored map[string]dao.Biz) (map[string]string, error) {
	if a.cfg.Witness == nil {
		return nil, nil
	}
	undefined := slices.Compact(slices.Sorted(slices.Values(biz.WithPrefixes(codes...))))
	undefined = slices.DeleteFunc(undefined, func(code string) bool {
		row, found := stored[code]
		return found && !biz.UnknownOutput(row)
	})
	hashes, err := a.cfg.Witness.OutputsOf(ctx, undefined...)
	pins := make(map[string]string, len(hashes))
	for i, hash := range hashes {
		pins[undefined[i]] = hash
	}
	return pins, err
}

// lostFrom is the biz that a code was a series of before a restore, or empty. That biz may be deleted, or lost too. A
// code that is to have series counts as one if it would take over the lost series of that biz.
func (a *Admin) lostFrom(ctx context.Context, code string, fields biz.Fields, stored map[string]dao.Biz, pins map[string]string) (string, error) {
	row, found := stored[code]
	if pins[code] != "" || (found && !biz.UnknownOutput(row)) {
		return "", nil
	}
	prefixes := biz.WithPrefixes(code)[1:]
	i := slices.IndexFunc(prefixes, func(prefix string) bool { return biz.HasSeries(stored[prefix]) || pins[prefix] != "" })
	if i < 0 {
		return "", nil
	}
	if found {
		return prefixes[i], nil
	}
	taken, err := a.hasCounted(ctx, code) // healing may not have left its tombstone yet
	if err == nil && !taken && fields.Series != nil && *fields.Series {
		taken, err = a.hasLostUnder(ctx, code)
	}
	if err != nil || !taken {
		return "", err
	}
	return prefixes[i], nil
}

// hasLostUnder reports whether a lost row has a code that could be a series of this one.
func (a *Admin) hasLostUnder(ctx context.Context, code string) (lost bool, _ error) {
	list := func(ctx context.Context, after dao.Biz) ([]dao.Biz, error) {
		return a.store.List(ctx, dao.Page{After: after.Code, Prefix: code + ":", Limit: service.PageSize, Tombstones: true})
	}
	err := service.Walk(ctx, list, func(row dao.Biz) error {
		lost = lost || (biz.UnknownOutput(row) && biz.RetiredFrom(row) == "")
		return nil
	})
	return lost, service.Unavailable("the database", err)
}

// hasCounted reports whether the witness has a top of a code, or of one of its periods.
func (a *Admin) hasCounted(ctx context.Context, code string) (bool, error) {
	if a.cfg.Witness == nil {
		return false, nil
	}
	own, err := a.cfg.Witness.Read(ctx, dao.Key{Code: code}, "")
	if err != nil || own.MaxID > 0 {
		return own.MaxID > 0, err
	}
	next, err := a.cfg.Witness.Tops(ctx, witness.Top{Key: dao.Key{Code: code + "/"}}) // as the keys of its periods begin
	return len(next) > 0 && next[0].Code == code, err
}
