package admin

import (
	"context"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/heal"
	"github.com/idmint/idmint/service/witness"
)

// witnessNews is what the witness must know of some changes before they are acknowledged (rule V3).
type witnessNews struct {
	bizs []witness.Biz
	tops []witness.Top
}

// add takes a row as the database has it.
func (n *witnessNews) add(table dao.Table, row dao.Biz) {
	n.bizs = append(n.bizs, heal.Known(row))
	if table.Foreign() && row.MaxID > 0 { // which keeps no floor
		n.tops = append(n.tops, witness.Top{Key: dao.Key{Code: row.Code}, MaxID: row.MaxID})
	}
}

func (n *witnessNews) addPeriods(periods []dao.Counter) {
	for _, p := range periods {
		n.tops = append(n.tops, witness.Top{Key: p.Key(), MaxID: p.MaxID})
	}
}

// tellWitness follows the write to the database, so that a change which is refused there leaves no trace.
func (a *Admin) tellWitness(ctx context.Context, news witnessNews) error {
	if a.cfg.Witness == nil || len(news.bizs)+len(news.tops) == 0 {
		return nil
	}
	a.catalog.PollNow()
	identity, err := a.cfg.Guard.Identity(ctx)
	if err == nil {
		err = a.cfg.Witness.Record(ctx, identity, news.bizs, news.tops)
	}
	if err == nil {
		return nil
	}
	a.cfg.Healer.Wake() // which records it once it can
	a.log.Warn("the witness did not record a change", zap.Error(err))
	return &service.Failure{Kind: service.ErrStoreUnavailable, Cause: err,
		Detail: "the database has taken the change, but the witness is unavailable, so a restore could still undo it; send it again once the witness is back"}
}

func (a *Admin) roomForSeries(n int64) error {
	if a.cfg.Witness == nil {
		return nil
	}
	return a.cfg.Witness.RoomForSeries(n)
}

func (a *Admin) endFloorInWitness(ctx context.Context, parent dao.Biz) error {
	if a.cfg.Witness == nil {
		return nil
	}
	identity, err := a.cfg.Guard.Identity(ctx)
	if err != nil {
		return err
	}
	return a.cfg.Witness.EndFloor(ctx, identity, parent.Code, biz.FloorOf(parent))
}
