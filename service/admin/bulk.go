package admin

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/heal"
)

// BulkTimeout bounds a change of many bizs, and so the time for which it locks rows.
const BulkTimeout = 5 * time.Minute

// refusedChange is the one change that stopped all the others.
type refusedChange struct{ code, detail string }

func (r *refusedChange) Error() string { return r.detail }

// rowGuard may refuse a row as it is locked. Its error is the whole change's.
type rowGuard func(old dao.Biz, found bool) error

// changeAll changes many bizs and raises some periods, all or none. It tells the witness of new bizs and of lifts.
func (a *Admin) changeAll(ctx context.Context, changes map[string]biz.Change, periods []dao.Counter, progress func(done int)) error {
	return a.changeAllIf(ctx, nil, changes, periods, progress)
}

func (a *Admin) changeAllIf(ctx context.Context, guard rowGuard, changes map[string]biz.Change, periods []dao.Counter, progress func(done int)) error {
	if len(changes) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, BulkTimeout)
	defer cancel()
	if _, err := a.cfg.Guard.Fence(ctx); err != nil {
		return err
	}
	codes := slices.Sorted(maps.Keys(changes)) // the order of the index, which is the quickest to write
	in, done := a.inputs(ctx), 0
	var news witnessNews
	err := a.store.ChangeAll(ctx, codes, func(old dao.Biz, found bool) (dao.Biz, error) {
		done, _ = slices.BinarySearch(codes, old.Code) // a store may begin again
		if done == 0 {
			news = witnessNews{}
		}
		done++
		if done%service.PageSize == 0 || done == len(codes) {
			progress(done)
		}
		if guard != nil {
			if err := guard(old, found); err != nil {
				return old, err
			}
		}
		next, err := biz.Apply(old, found, changes[old.Code], in)
		if err != nil {
			return next, &refusedChange{old.Code, service.Detail(err)}
		}
		if heal.Known(next) != heal.Known(old) || !found || next.MaxID > old.MaxID {
			news.add(a.cfg.Table, next)
		}
		return next, nil
	}, periods)
	if errors.Is(err, dao.ErrNoColumn) { // such a table is written a row at a time
		return &refusedChange{codes[max(done-1, 0)], err.Error()}
	}
	if err == nil {
		_ = a.catalog.Reload(ctx, codes) // this node follows at once, or else at its next poll
		news.addPeriods(periods)
		return a.tellWitness(ctx, news)
	}
	if _, refused := errors.AsType[*refusedChange](err); refused {
		return err
	}
	return a.writeFailure(err)
}
