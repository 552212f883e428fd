package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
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
	rows        map[string]*biz.Row
	periods     map[string][]*biz.Row
	parents     map[string]*dao.Biz // the bizs with series, as the file will leave them
	errs        biz.LineErrors
	report      Report
	changes     map[string]biz.Change
	raised      []dao.Counter
	lifts       map[string]dao.PeriodLift // by code, one of the periods that the file names
	repeated    witnessNews               // the lifts that the table has already, perhaps from an import that the witness missed
	newSeries   int64
	halts       []string // the bizs that the file halts or resumes
	resumable   string   // a halted biz whose series the file lifts
	exported    int      // the series of such bizs that it does not lift
	oldStarts   int      // the lines whose max_id is a start of an earlier period
	stillHalted int      // those that a recovery has halted
}

// Import creates and changes bizs, all or none.
func (a *Admin) Import(ctx context.Context, rows []biz.Row, dryRun bool, progress Progress) (Report, error) {
	ctx, cancel := context.WithTimeout(ctx, BulkTimeout)
	defer cancel()
	im := importer{Admin: a, rows: map[string]*biz.Row{}, periods: map[string][]*biz.Row{}, changes: map[string]biz.Change{}, parents: map[string]*dao.Biz{}}
	im.lifts = map[string]dao.PeriodLift{}
	codes, done := im.index(rows), 0
	slices.SortStableFunc(codes, func(a, b string) int { return cmp.Compare(im.turn(a), im.turn(b)) })
	for chunk := range slices.Chunk(codes, service.PageSize) {
		if err := im.check(ctx, chunk); err != nil {
			return Report{}, err
		}
		done += len(chunk)
		progress("check", done, len(codes))
	}
	if im.stillHalted > 0 {
		im.note("Bizs that a recovery has halted stay halted: %d. Resume each with `%s`.", im.stillHalted, biz.ResumeCommand("CODE"))
	}
	if im.oldStarts > 0 {
		im.note("Bizs whose max_id is where an earlier period started, and is ignored: %d. To lift the present period, use a period row.", im.oldStarts)
	}
	if im.exported > 0 {
		im.note("Series of a halted biz that do not count as lifted, since an export may be too old: %d. Use a file with no parent column.", im.exported)
	}
	if im.resumable != "" {
		im.note("Once its series are lifted, resume the biz with `idmint biz lift %s --resume`.", im.resumable)
	}
	if err := cmp.Or(im.errs.Err(), a.roomForSeries(im.newSeries)); err != nil || dryRun {
		return im.report, err
	}
	err := a.changeAll(dao.WithPeriodLifts(ctx, im.lifts), im.changes, im.raised, func(done int) { progress("write", done, len(im.changes)) })
	if refused, ok := errors.AsType[*refusedChange](err); ok {
		err = biz.LineErrors{{Line: im.rows[refused.code].Line, Detail: refused.detail}}.Err()
	}
	if err == nil {
		err = a.tellWitness(ctx, im.repeated)
	}
	if err != nil {
		return Report{}, err
	}
	for _, k := range a.spreadHalts(ctx, im.halts) {
		im.note("The halts did not reach stripe %d. Nodes obey them within five seconds if they reach stripe 0.", k)
	}
	a.log.Info("bizs imported", zap.Int("created", im.report.Created), zap.Int("updated", im.report.Updated))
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
func (im *importer) under(code string, stored map[string]dao.Biz) *dao.Biz {
	row := im.rows[code]
	if row.Series != nil && row.Parent == "" {
		return nil
	}
	prefixes := biz.WithPrefixes(code)[1:]
	if row.Parent != "" && slices.Contains(prefixes, row.Parent) {
		prefixes = []string{row.Parent}
	}
	for _, prefix := range prefixes {
		parent := im.parents[prefix]
		if parent == nil && biz.HasSeries(stored[prefix]) {
			parent = new(stored[prefix])
			im.parents[prefix] = parent
		}
		if parent != nil && !parent.Deleted {
			return parent
		}
	}
	return nil
}

// check works out, without locking, what would happen to some bizs.
func (im *importer) check(ctx context.Context, codes []string) error {
	stored, err := im.withPrefixes(ctx, codes...)
	if err != nil {
		return err
	}
	pins, err := im.pins(ctx, codes, stored)
	if err != nil {
		return err
	}
	present, err := im.PresentPeriods(ctx, slices.Collect(maps.Values(stored))...)
	if err != nil {
		return err
	}
	for _, code := range codes {
		old, found := stored[code]
		old.Code = code
		halted := im.lifted(code, stored)
		line := biz.Import{Row: im.rows[code], Pinned: pins[code], Under: im.under(code, stored), HasPeriods: len(im.periods[code]) > 0, IsCure: halted != nil}
		change := beforeResume(line, halted)
		next, err := biz.Apply(old, found, change, im.inputs(ctx))
		if err != nil {
			im.errs.Add(im.rows[code].Line, service.Detail(err))
			continue
		}
		lifted, err := im.checkPeriods(ctx, next, found)
		if err != nil {
			return err
		}
		if count, is := present[code]; is && im.MaxID(next) > im.MaxID(old) {
			im.lifts[code], lifted = dao.PeriodLift{Period: count.Period, From: max(count.MaxID, im.MaxID(old)), To: im.MaxID(next)}, true
		}
		if biz.HasSeries(next) {
			im.parents[code] = new(next)
		}
		if next != old {
			im.changes[code] = change
		}
		if found && im.rows[code].MaxID != nil && next.MaxID == old.MaxID && *im.rows[code].MaxID > 0 {
			im.repeated.add(im.cfg.Table, old)
		}
		if next.Parent != old.Parent {
			im.newSeries++
		}
		if found && next.Halted != old.Halted {
			im.halts = append(im.halts, code)
		}
		if biz.Unrecovered(next) {
			im.stillHalted++
		}
		if given := im.rows[code].MaxID; next.Pattern != "" && given != nil && *given > im.MaxID(next) {
			im.oldStarts++
		}
		im.count(old, next, found && !old.Deleted, lifted)
	}
	return nil
}

// lifted is the halted parent whose resume a line counts towards, or nil. A line that names its parent is from an export or
// a list, which may be older than the loss (rule R3).
func (im *importer) lifted(code string, stored map[string]dao.Biz) *dao.Biz {
	parent := haltedParent(code, stored)
	if parent == nil || im.rows[code].MaxID == nil {
		return nil
	}
	if im.rows[code].Parent != "" {
		im.exported++
		return nil
	}
	im.resumable = parent.Code
	return parent
}

// pins asks the witness for the output of each biz that the table has no definition of.
func (im *importer) pins(ctx context.Context, codes []string, stored map[string]dao.Biz) (map[string]string, error) {
	if im.cfg.Witness == nil {
		return nil, nil
	}
	undefined := slices.DeleteFunc(slices.Clone(codes), func(code string) bool {
		row, found := stored[code]
		return found && !biz.UnknownOutput(row)
	})
	hashes, err := im.cfg.Witness.OutputsOf(ctx, undefined...)
	pins := make(map[string]string, len(hashes))
	for i, hash := range hashes {
		pins[undefined[i]] = hash
	}
	return pins, err
}
