package admin

import (
	"context"
	"errors"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/biz"
)

// maxSeriesRead bounds the search for the fullest series, since no index has them by count.
const maxSeriesRead = 50_000

// Fullest is the counter of a biz that has got furthest.
type Fullest struct {
	Count  int64
	Series string // its code, if it is a series
	Unread int64  // how many series were not looked at
}

// Fullest goes by the present period of a pattern.
func (a *Admin) Fullest(ctx context.Context, row dao.Biz) (Fullest, error) {
	own, err := a.presentCount(ctx, row)
	fullest := Fullest{Count: own.MaxID}
	if err != nil || !biz.HasSeries(row) {
		return fullest, err
	}
	var read int64
	errEnough := errors.New("enough series are read")
	err = a.eachPageOfSeries(ctx, row.Code, func(page []dao.Biz) error {
		if read >= maxSeriesRead {
			fullest.Unread = max(row.SeriesCount-read, 1)
			return errEnough
		}
		read += int64(len(page))
		periods, err := a.PresentPeriods(ctx, page...)
		for _, series := range page {
			count := max(a.MaxID(series), periods[series.Code].MaxID)
			if count > fullest.Count {
				fullest.Count, fullest.Series = count, series.Code
			}
		}
		return err
	})
	if errors.Is(err, errEnough) {
		return fullest, nil
	}
	return fullest, err
}
