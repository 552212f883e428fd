package admin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// Progress hears how far the phase "check" or "write" has got.
type Progress func(phase string, done, total int)

// importer is one import.
type importer struct {
	*Admin
	rows      map[string]*biz.Row
	periods   map[string][]*biz.Row
	parents   map[string]*dao.Biz      // the bizs with series, as the file will leave them
	spellings map[string]biz.Spellings // by parent
	errs      biz.LineErrors
	report    Report
	outcome   hash.Hash // of all that the report promises
	changes   map[string]biz.Change
	checked   map[string]state // what each of those was checked against
	raised    []dao.Counter
	lifts     map[string]dao.PeriodLift // by code, one of the periods that the file names
	repeated  witnessNews               // the lifts that the table has already, perhaps from an import that the witness missed
	newSeries int64
	newLedger bool
	halts     []string // the bizs that the file halts or resumes

	// These are for the notes.
	tooNarrow    []string // a warning for each new biz that cannot reach its ceiling
	respelt      []string // the new series that are another spelling of one
	resumable    string   // a halted biz whose series the file lifts
	exported     int      // the series of such bizs that it does not lift
	oldStarts    int      // the lines whose max_id is a start of an earlier period
	stillHalted  int      // those that a recovery has halted
	tombstones   int      // those that change a row which is, and stays, deleted
	keptCeilings int      // those with an empty cell for a ceiling that stays
}

// state changes with each admin change of a row, and with no reservation.
type state struct {
	found      bool
	generation int64
}

// Import creates and changes bizs, all or none.
func (a *Admin) Import(ctx context.Context, rows []biz.Row, dryRun bool, progress Progress) (Report, error) {
	ctx, cancel := context.WithTimeout(ctx, BulkTimeout)
	defer cancel()
	im, err := a.plan(ctx, rows, progress)
	if err != nil || dryRun {
		return im.report, err
	}
	return im.apply(ctx, nil, progress)
}

// ImportAsPreviewed is Import, unless that would do anything but what the Report with this Preview showed.
func (a *Admin) ImportAsPreviewed(ctx context.Context, rows []biz.Row, preview string, progress Progress) (Report, error) {
	ctx, cancel := context.WithTimeout(ctx, BulkTimeout)
	defer cancel()
	stale := service.Fail(service.ErrChanged, "nothing was imported: a biz or the file has changed since the preview; make a new dry run")
	im, err := a.plan(ctx, rows, progress)
	if err != nil {
		return Report{}, err
	}
	if im.report.Preview != preview {
		return Report{}, stale
	}
	return im.apply(ctx, func(old dao.Biz, found bool) error {
		if im.checked[old.Code] != (state{found, old.Generation}) {
			return stale
		}
		return nil
	}, progress)
}

// plan works out, without locking, what an import would do.
func (a *Admin) plan(ctx context.Context, rows []biz.Row, progress Progress) (*importer, error) {
	im := &importer{
		Admin: a, outcome: sha256.New(), rows: map[string]*biz.Row{}, periods: map[string][]*biz.Row{}, parents: map[string]*dao.Biz{},
		changes: map[string]biz.Change{}, checked: map[string]state{}, lifts: map[string]dao.PeriodLift{}, spellings: map[string]biz.Spellings{},
	}
	ctx = dao.WithPeriodLifts(ctx, im.lifts)
	codes, done := im.index(rows), 0
	slices.SortStableFunc(codes, func(a, b string) int { return cmp.Compare(im.turn(a), im.turn(b)) })
	for chunk := range slices.Chunk(codes, service.PageSize) {
		if err := im.check(ctx, chunk); err != nil {
			return im, err
		}
		done += len(chunk)
		progress("check", done, len(codes))
	}
	im.finishReport()
	return im, cmp.Or(im.errs.Err(), a.roomForSeries(im.newSeries))
}

// apply writes the plan. guard, unless nil, may refuse each row as it is locked.
func (im *importer) apply(ctx context.Context, guard rowGuard, progress Progress) (Report, error) {
	if err := im.prepareLedger(ctx, biz.Fields{Ledger: &im.newLedger}); err != nil {
		return Report{}, err
	}
	written := func(done int) { progress("write", done, len(im.changes)) }
	err := im.changeAllIf(dao.WithPeriodLifts(ctx, im.lifts), guard, im.changes, im.raised, written)
	if refused, ok := errors.AsType[*refusedChange](err); ok {
		err = biz.LineErrors{{Line: im.rows[refused.code].Line, Detail: refused.detail}}.Err()
	}
	if err == nil {
		err = im.tellWitness(ctx, im.repeated)
	}
	if err != nil {
		return Report{}, err
	}
	for _, k := range im.spreadHalts(ctx, im.halts) {
		im.note("The halts did not reach stripe %d. Nodes obey them within five seconds if they reach stripe 0.", k)
	}
	im.log.Info("bizs imported", zap.Int("created", im.report.Created), zap.Int("updated", im.report.Updated))
	return im.report, nil
}

func (im *importer) note(format string, args ...any) {
	im.report.Notes = append(im.report.Notes, fmt.Sprintf(format, args...))
}

// index files the rows by code, and returns the codes of the bizs in the file's order.
func (im *importer) index(rows []biz.Row) (codes []string) {
	lines := make(map[[2]string]int, len(rows))
	for i := range rows {
		row := &rows[i]
		if row.Deleted { // it serves in no mode, so this deployment need not have the one that it had
			row.Mode = nil
		}
		code, err := biz.ParseCodeIn(im.cfg.Table, row.Code)
		earlier, repeated := lines[[2]string{code, row.Period}]
		err = cmp.Or(err, im.checkMode(row.Fields))
		switch {
		case err != nil:
			im.errs.Add(row.Line, service.Detail(err))
		case repeated:
			im.errs.Add(row.Line, fmt.Sprintf("%s is on line %d too", strings.TrimSpace(fmt.Sprintf("%q %s", code, row.Period)), earlier))
		case row.Period != "":
			im.periods[code] = append(im.periods[code], row)
		default:
			im.rows[code], codes = row, append(codes, code)
		}
		lines[[2]string{code, row.Period}] = row.Line
	}
	for _, row := range rows {
		if code, err := biz.ParseCodeIn(im.cfg.Table, row.Code); row.Period != "" && err == nil && im.rows[code] == nil {
			im.errs.Add(row.Line, fmt.Sprintf("a period of %q needs a row for the biz too", code))
		}
	}
	return codes
}

// turn puts the bizs with series first, since a series is checked against its parent.
func (im *importer) turn(code string) int {
	if row := im.rows[code]; row.Series != nil && *row.Series && row.Parent == "" {
		return 0
	}
	return 1
}

// under is the biz that a new row would be a series of. A row that says whether it has series is a biz of its own.
// Only a row that names its parent can be under a deleted one.
func (im *importer) under(code string, stored map[string]dao.Biz) *dao.Biz {
	row := im.rows[code]
	if row.Series != nil && row.Parent == "" {
		return nil
	}
	prefixes := biz.WithPrefixes(code)[1:]
	if row.Parent != "" && slices.Contains(prefixes, row.Parent) {
		prefixes = []string{row.Parent}
	} else if from := biz.RetiredFrom(stored[code]); from != "" {
		prefixes = []string{from}
	}
	for _, prefix := range prefixes {
		parent := im.parents[prefix]
		if parent == nil && biz.HasSeries(stored[prefix]) {
			parent = new(stored[prefix])
			im.parents[prefix] = parent
		}
		if parent != nil && (!parent.Deleted || prefix == row.Parent) {
			return parent
		}
	}
	return nil
}
