package admin

import (
	"context"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// checkSpelling refuses a new series that is another spelling of one in the table, or of one earlier in the file. One that
// has been in use elsewhere is only noted, since without its count it could start again.
func (im *importer) checkSpelling(ctx context.Context, e effect, parent *dao.Biz) error {
	if e.found || parent == nil {
		return nil
	}
	series := dao.Biz{Counter: dao.Counter{Code: e.old.Code, Parent: parent.Code}, Output: parent.Output}
	if !biz.HasSpellings(series) {
		return nil
	}
	known, err := im.spellingsOf(ctx, parent.Code)
	if err != nil {
		return err
	}
	err = known.Add(series)
	switch {
	case err == nil:
	case im.wasInUse(series):
		im.respelt = append(im.respelt, series.Code)
	default:
		im.errs.Add(im.rows[series.Code].Line, service.Detail(err))
	}
	return nil
}

// wasInUse reports whether a series comes from an export. One of 1.0.0 has no count_check, but it has the periods, and the parent.
func (im *importer) wasInUse(series dao.Biz) bool {
	row, parent := im.rows[series.Code], im.rows[series.Parent]
	withParent := row.Parent != "" && parent != nil && parent.IsExported()
	return row.CountCheck != "" || withParent || len(im.periods[series.Code]) > 0
}

// spellingsOf reads the names under a biz once, since a search for each line of a large file would take too long.
func (im *importer) spellingsOf(ctx context.Context, parent string) (biz.Spellings, error) {
	if known, read := im.spellings[parent]; read {
		return known, nil
	}
	known := biz.Spellings{}
	im.spellings[parent] = known
	err := service.Walk(ctx, im.rowsUnder(parent), func(row dao.Biz) error {
		row.Parent = parent
		_ = known.Add(row) // the table may have both spellings already
		return nil
	})
	return known, err
}
