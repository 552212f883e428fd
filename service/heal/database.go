package heal

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/counter"
	"github.com/idmint/idmint/service/witness"
)

const (
	liftsAtOnce = 4
	// bulkTimeout bounds the change of one page of rows.
	bulkTimeout = 30 * time.Second
)

// lifting is one pass that lifts the database to the witness (rule R1). It is safe beside any other writer.
type lifting struct {
	Records
	gate   counter.Gate
	random service.Random

	behind int      // how many counters and floors were
	closed bool     // periods were closed, so the next pass has keys to delete
	lost   []string // up to maxLost bizs that the database has no definition of
}

func (l *lifting) run(ctx context.Context) error {
	if err := l.liftFloors(ctx); err != nil {
		return err
	}
	if err := l.liftCounters(ctx); err != nil {
		return err
	}
	return l.findLost(ctx)
}

func codeOf(known witness.Biz) string { return known.Code }

// liftFloors repeats each lift that the database has lost (rule V3). Like the first time, that outdates held ranges.
func (l *lifting) liftFloors(ctx context.Context) error {
	lacking := func(page []witness.Biz) ([]witness.Biz, error) {
		rows, err := service.ReadBizs(ctx, l.Stripes[0], each(page, codeOf))
		return slices.DeleteFunc(slices.Clone(page), func(known witness.Biz) bool {
			return !biz.LacksFloor(rows[known.Code], known.Floor)
		}), err
	}
	return mend(ctx, l.Live, l.Witness.Marks, lacking, func(_, found []witness.Biz) error {
		raises := map[string]biz.Raise{}
		for _, known := range found {
			raises[known.Code] = biz.Raise{Floor: known.Floor}
		}
		return l.raise(ctx, raises)
	})
}

// raise changes some rows, and gives a missing one a tombstone.
func (l *lifting) raise(ctx context.Context, raises map[string]biz.Raise) error {
	if len(raises) == 0 {
		return nil
	}
	l.behind += len(raises)
	ctx, cancel := context.WithTimeout(ctx, bulkTimeout)
	defer cancel()
	if _, err := l.gate.StripeFence(ctx, 0); err != nil {
		return err
	}
	in := biz.Inputs{DropToken: l.random.Number()}
	return l.Stripes[0].ChangeAll(ctx, slices.Sorted(maps.Keys(raises)), func(old dao.Biz, found bool) (dao.Biz, error) {
		return biz.Apply(old, found, raises[old.Code], in)
	}, nil)
}

// lag is a top that the database lacks, and the row of its biz or series, if there is one.
type lag struct {
	witness.Top
	row   dao.Biz
	found bool
}

// liftCounters also closes old periods, and deletes the keys of those that were closed before.
func (l *lifting) liftCounters(ctx context.Context) error {
	periods, err := l.readPeriods(ctx)
	if err != nil {
		return err
	}
	lags := func(page []witness.Top) (lags []lag, _ error) {
		rows, counts, err := l.read(ctx, page)
		if err != nil {
			return nil, err
		}
		var closed []dao.Key
		for _, top := range page {
			row, found := rows[top.Code]
			periods.see(row, top.Period)
			if counts[top.Key] < top.MaxID {
				lags = append(lags, lag{top, row, found})
			} else if periods.isClosed(row, top.Period) {
				closed = append(closed, top.Key)
			}
		}
		return lags, l.Witness.Forget(ctx, l.Identity, closed, nil)
	}
	if err := mend(ctx, l.Live, l.Witness.Tops, lags, func(_, found []lag) error { return l.lift(ctx, found) }); err != nil {
		return err
	}
	l.closed, err = periods.closeOld(ctx)
	return err
}

// read finds how far the database has some counters. Every stripe reserves above stripe 0, so that counts for all.
func (l *lifting) read(ctx context.Context, tops []witness.Top) (rows map[string]dao.Biz, counts map[dao.Key]int64, err error) {
	rows, err = service.ReadBizs(ctx, l.Stripes[0], distinct(each(tops, func(top witness.Top) string { return top.Code })))
	if err != nil {
		return nil, nil, err
	}
	counts = map[dao.Key]int64{}
	var periods []dao.Key
	onStripe := map[int][]string{}
	for _, top := range tops {
		if top.Period != "" {
			periods = append(periods, top.Key)
			continue
		}
		counts[top.Key] = rows[top.Code].MaxID
		if k := l.stripeFor(ctx, top.Key); k > 0 {
			onStripe[k] = append(onStripe[k], top.Code)
		}
	}
	for _, k := range slices.Sorted(maps.Keys(onStripe)) {
		own, err := service.ReadBizs(ctx, l.Stripes[k], onStripe[k])
		if err != nil {
			return nil, nil, err
		}
		for code, row := range own {
			c := dao.Key{Code: code, Stripe: k}
			counts[c] = max(counts[c], row.MaxID)
		}
	}
	ofPeriods, err := l.periodsOf(ctx, periods)
	maps.Copy(counts, ofPeriods)
	return rows, counts, err
}

// stripeFor is the counter's own stripe, or 0 if this node cannot use that.
func (l *lifting) stripeFor(ctx context.Context, c dao.Key) int {
	if c.Stripe >= len(l.Stripes) {
		return 0
	}
	if _, err := l.gate.StripeFence(ctx, c.Stripe); err != nil {
		return 0
	}
	return c.Stripe
}

// lift leaves the ranges that nodes hold as they are. A missing row gets a tombstone, which the next pass lifts.
func (l *lifting) lift(ctx context.Context, lags []lag) error {
	missing := map[string]biz.Raise{}
	var group errgroup.Group
	group.SetLimit(liftsAtOnce)
	for _, lag := range lags {
		if !lag.found {
			missing[lag.Code] = biz.Raise{}
			continue
		}
		l.behind++
		group.Go(func() error { return service.Do(ctx, func(ctx context.Context) error { return l.swap(ctx, lag) }) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return l.raise(ctx, missing)
}

func (l *lifting) swap(ctx context.Context, lag lag) error {
	k := l.stripeFor(ctx, lag.Key)
	fence, err := l.gate.StripeFence(ctx, k)
	if err != nil {
		return err
	}
	stored, err := l.Stripes[k].Counter(ctx, lag.Code, lag.Period)
	if err != nil || stored.MaxID >= lag.MaxID {
		return err
	}
	stored.Generation = lag.row.Generation
	err = l.Stripes[k].SwapMaxID(ctx, fence, stored, lag.MaxID, dao.Hint{})
	if errors.Is(err, dao.ErrConflict) { // the next pass looks again
		return nil
	}
	return err
}

// findLost goes by the outputs, which the witness has of every biz. It forgets those of series, which their parent's stands for.
func (l *lifting) findLost(ctx context.Context) error {
	missing := func(page []witness.Biz) (missing []string, _ error) {
		rows, err := service.ReadBizs(ctx, l.Stripes[0], distinct(biz.WithPrefixes(each(page, codeOf)...)))
		if err != nil {
			return nil, err
		}
		var series []string
		for _, known := range page {
			row, found := rows[known.Code]
			_, maybeSeries := biz.ParentOf(known.Code, rows)
			switch {
			case row.Parent != "" && known.Output == biz.Hash(rows[row.Parent].Output):
				series = append(series, known.Code)
			case maybeSeries:
			case !found:
				missing = append(missing, known.Code)
			case biz.IsLost(row) && len(l.lost) < maxLost && !slices.Contains(l.lost, known.Code):
				l.lost = append(l.lost, known.Code)
			}
		}
		return missing, l.Witness.Forget(ctx, l.Identity, nil, series)
	}
	return mend(ctx, l.Live, l.Witness.Outputs, missing, func(_, found []string) error {
		tombstones := map[string]biz.Raise{}
		for _, code := range found {
			tombstones[code] = biz.Raise{}
		}
		return l.raise(ctx, tombstones)
	})
}
