package admin

import (
	"context"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/biz"
)

// maxNamed bounds the series that the answer to a resume lists.
const maxNamed = 100

// Resume ends a recovery's halt of a biz with series, with no floor. Each series that has not been lifted since stays
// halted by itself. It is safe to interrupt and to repeat.
func (a *Admin) Resume(ctx context.Context, code string, dryRun bool) (Lift, error) {
	parent, err := a.catalog.Get(ctx, code)
	if err != nil {
		return Lift{}, err
	}
	lift, resume := Lift{Code: parent.Code, MaxID: a.MaxID(parent), Fits: true}, biz.Resume{Seen: parent}
	if err := a.try(ctx, parent.Code, resume); err != nil {
		return lift, err
	}
	err = a.eachPageOfSeries(ctx, parent.Code, func(rows []dao.Biz) error {
		halts := map[string]biz.Change{}
		for _, row := range rows {
			if biz.WasLifted(row, parent) && row.RewoundFrom == 0 {
				continue
			}
			halts[row.Code] = biz.HaltSeries{}
			lift.HaltedSeries++
			if len(lift.Halted) < maxNamed {
				lift.Halted = append(lift.Halted, row.Code)
			}
		}
		if dryRun {
			return nil
		}
		return a.changeAll(ctx, halts, nil, func(int) {})
	})
	if err == nil && !dryRun {
		_, err = a.change(ctx, "biz resumed", parent.Code, resume)
	}
	return lift, err
}

// haltedParent is the biz that a code is a series of, or would be, if that awaits the lifts of its series. Otherwise it is nil.
func haltedParent(code string, rows map[string]dao.Biz) *dao.Biz {
	row, found := rows[code]
	parent := new(rows[row.Parent])
	if !found || biz.UnknownOutput(row) {
		parent = liveParent(code, rows)
	}
	if parent == nil || !biz.AwaitsLifts(*parent) {
		return nil
	}
	return parent
}

// beforeResume makes a lift count towards the resume of a halted parent, if there is one.
func beforeResume(lift biz.Change, parent *dao.Biz) biz.Change {
	if parent == nil {
		return lift
	}
	return biz.BeforeResume{Lift: lift, Parent: *parent}
}
