package admin

import (
	"context"
	"path"
	"slices"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

const maxRetiredShown = 20

// Retired is what a retirement does, or would do.
type Retired struct {
	DryRun bool     `json:"dry_run"`
	Count  int      `json:"count"`
	Names  []string `json:"names"` // the first few
}

// Retire takes series out of their biz's series_count: one by its name, or else all whose names match a pattern such as test-*.
// It is safe to interrupt and to repeat.
func (a *Admin) Retire(ctx context.Context, code, name, pattern string, dryRun bool) (Retired, error) {
	retired := Retired{DryRun: dryRun, Names: []string{}}
	if _, err := path.Match(pattern, ""); err != nil {
		return retired, service.Invalid("match must be a pattern of names, with * for any text, ? for one character and [0-9] for one of some, not %.60q", pattern)
	}
	parent, err := a.catalog.Get(ctx, code)
	if err != nil {
		return retired, err
	}
	if !biz.HasSeries(parent) {
		return retired, service.Invalid("biz %q has no series; name the biz that they belong to", parent.Code)
	}
	if parent.Ledger {
		return retired, service.Invalid("biz %q keeps a ledger, which lists every series for good; raise max_series instead", parent.Code)
	}
	if parent.RewoundFrom > 0 { // a resume would pass over the retired ones
		return retired, biz.Refusal(parent)
	}
	retire := func(rows []dao.Biz) error {
		changes := map[string]biz.Change{}
		for _, row := range rows {
			changes[row.Code] = biz.Retire{}
			if len(retired.Names) < maxRetiredShown {
				retired.Names = append(retired.Names, biz.SeriesName(row))
			}
		}
		retired.Count += len(rows)
		if dryRun {
			return nil
		}
		return a.changeAll(ctx, changes, nil, func(int) {})
	}
	if name != "" {
		err = a.withSeries(ctx, parent.Code, name, retire)
		return retired, err
	}
	err = a.eachPageOfSeries(ctx, parent.Code, func(rows []dao.Biz) error {
		return retire(slices.DeleteFunc(rows, func(row dao.Biz) bool {
			matches, _ := path.Match(pattern, biz.SeriesName(row)) // no name holds a slash
			return !matches
		}))
	})
	return retired, err
}

func (a *Admin) withSeries(ctx context.Context, parent, name string, visit func([]dao.Biz) error) error {
	_, code, err := biz.SeriesCode(parent, name)
	if err != nil {
		return err
	}
	rows, err := a.catalog.Read(ctx, code)
	if err != nil {
		return err
	}
	if len(rows) == 0 || rows[0].Parent != parent {
		return service.Fail(service.ErrNotFound, "biz %q has no series %.128q", parent, name)
	}
	return visit(rows)
}
