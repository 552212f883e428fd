package counter

import (
	"context"
	"errors"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// CheckSpelling is biz.CheckSpelling against a table, and some codes in order that are about to be added to it.
func CheckSpelling(ctx context.Context, table dao.Sequences, row dao.Biz, adding []string) error {
	const page = 16
	return biz.CheckSpelling(row, func(from string) (codes []string, err error) {
		last, size := utf8.DecodeLastRuneInString(from)
		justBelow := from[:len(from)-size] + string(last-1) + string(utf8.MaxRune)
		rows, err := table.List(ctx, dao.Page{After: justBelow, Prefix: row.Parent + ":", WithSeries: true, Tombstones: true, Limit: page})
		for _, row := range rows {
			codes = append(codes, row.Code)
		}
		first, _ := slices.BinarySearch(adding, from)
		codes = append(codes, adding[first:]...)
		slices.Sort(codes)
		return codes[:min(len(codes), page)], err
	})
}

// wellSpelt is those of some new series, in order, that may be added. It leaves the rest of a long list for another time.
func wellSpelt(ctx context.Context, table dao.Sequences, rows []dao.Biz, refused map[string]error) (kept []dao.Biz, err error) {
	const patience = 300 * time.Millisecond
	var codes []string
	began := time.Now()
	for _, row := range rows {
		if row.Version == dao.Absent {
			err = CheckSpelling(ctx, table, row, codes)
		}
		switch {
		case errors.Is(err, service.ErrInvalid):
			refused[row.Code], err = err, nil
		case err != nil:
			return nil, err
		default:
			kept, codes = append(kept, row), append(codes, row.Code)
		}
		if time.Since(began) > patience {
			break
		}
	}
	return kept, nil
}
