package heal

import (
	"context"
	"slices"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/witness"
)

// Records is the two records of a deployment's counters.
type Records struct {
	Stripes  []dao.Sequences
	Witness  *witness.Witness
	Identity string // of the registry
	Now      int64  // by the earlier of this machine's clock and the database's
	Live     bool   // nodes may be reserving
}

// mend walks through a list, with one page in memory. The two stores cannot be read at one instant, so while
// nodes run, a page that seems to differ is read again after a pause. fix gets what both looks found.
func mend[T, D any](ctx context.Context, live bool,
	list func(ctx context.Context, after T) ([]T, error),
	differences func(page []T) ([]D, error),
	fix func(earlier, latest []D) error,
) error {
	var after T
	look := func() (page []T, found []D, err error) {
		page, err = service.Bounded(ctx, func(ctx context.Context) ([]T, error) { return list(ctx, after) })
		if err == nil && len(page) > 0 {
			found, err = differences(page)
		}
		return page, found, err
	}
	for {
		page, latest, err := look()
		earlier := latest
		if err == nil && live && len(latest) > 0 {
			_ = service.Sleep(ctx, settle) // once ctx has ended, the look fails
			page, latest, err = look()
		}
		if err == nil && len(latest) > 0 {
			err = fix(earlier, latest)
		}
		if err != nil || len(page) < service.PageSize {
			return err
		}
		after = page[len(page)-1]
	}
}

// periodsOf reads the max_id of some periods. One that has no row is left out.
func (r Records) periodsOf(ctx context.Context, wanted []dao.Key) (map[dao.Key]int64, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	var codes, periods []string
	for _, c := range wanted {
		codes, periods = append(codes, c.Code), append(periods, c.Period)
	}
	rows, err := service.Bounded(ctx, func(ctx context.Context) ([]dao.Counter, error) {
		return r.Stripes[0].PeriodsOf(ctx, distinct(codes), distinct(periods))
	})
	counts := make(map[dao.Key]int64, len(rows))
	for _, row := range rows {
		counts[row.Key()] = row.MaxID
	}
	return counts, err
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

func each[T, U any](items []T, of func(T) U) []U {
	mapped := make([]U, len(items))
	for i, item := range items {
		mapped[i] = of(item)
	}
	return mapped
}
