package admin

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/witness"
)

// stored is what the stores have on some lines of a file, by code.
type stored struct {
	rows    map[string]dao.Biz
	pins    map[string]string
	present map[string]dao.Counter
	tops    map[string]int64 // over all stripes, for the lines of this deployment's own export
}

// effect is what one line, with its periods, does to a row.
type effect struct {
	old, next      dao.Biz
	found          bool
	strict, halted bool // it is, or its biz is, so that no node holds numbers of it
	isSound        bool // it is live, and neither it nor its biz awaits a lift after a loss; or it stays deleted
	periods        []dao.PeriodLift
	count          int64 // how far it had counted, in the present period if it has a pattern
}

func (e effect) exists() bool { return e.found && !e.old.Deleted }

// changes leaves out the features, which follow from the rest, and which Leaf's and Tinyid's tables do not keep.
func (e effect) changes() bool {
	e.old.Features = e.next.Features
	return e.old != e.next
}

// check works out, without locking, what would happen to some bizs.
func (im *importer) check(ctx context.Context, codes []string) (err error) {
	var s stored
	s.rows, err = im.withPrefixes(ctx, codes...)
	if err != nil {
		return err
	}
	s.pins, err = im.pins(ctx, codes, s.rows)
	if err != nil {
		return err
	}
	s.present, err = im.PresentPeriods(ctx, slices.Collect(maps.Values(s.rows))...)
	if err != nil {
		return err
	}
	s.tops, err = im.ownTops(ctx, codes, s.rows)
	if err != nil {
		return err
	}
	for _, code := range codes {
		if err := im.checkLine(ctx, code, s); err != nil {
			return err
		}
	}
	return nil
}

func (im *importer) checkLine(ctx context.Context, code string, s stored) (err error) {
	row, e := im.rows[code], im.before(code, s)
	old := e.old
	if top, isOwn := s.tops[code]; isOwn && e.isSound && *row.MaxID <= top {
		row = new(*row)
		row.MaxID = nil
	}
	if row.RewoundFrom != nil && e.exists() && im.isOwn(code, im.rows[code]) { // the row itself says whether that halt has ended
		row = new(*row)
		row.RewoundFrom = nil
	}
	e.periods, err = im.periodLifts(ctx, e, biz.AsSeries(old, s.rows))
	if err != nil {
		return err
	}
	if row.Deleted && e.found && row.MaxID == nil && len(e.periods) == 0 { // whatever has become of the code since
		im.report.Unchanged++
		return nil
	}
	halted := im.lifted(code, s.rows)
	line := biz.Import{Row: row, Pinned: s.pins[code], Under: im.under(code, s.rows), HasPeriods: len(e.periods) > 0, IsCure: halted != nil}
	if line.Under == nil && !im.isOwn(code, im.rows[code]) { // its own export shows what the code was
		line.LostFrom, err = im.lostFrom(ctx, code, row.Fields, s.rows, s.pins)
		if err != nil {
			return err
		}
	}
	if line.Under == nil && row.CountCheck == "" { // an export may have a biz that is older than the one with series
		line.Within = biz.Within(code, s.rows)
	}
	change := beforeResume(line, halted)
	next, err := biz.Apply(old, e.found, change, im.inputs(ctx))
	if err != nil {
		im.errs.Add(row.Line, inTermsOfAFile(err))
		return nil
	}
	e.next = next
	if err := im.checkSpelling(ctx, e, line.Under); err != nil {
		return err
	}
	im.takePeriods(e, line.Under)
	if present, is := s.present[code]; is && im.MaxID(next) > im.MaxID(old) {
		im.lifts[code] = dao.PeriodLift{Period: present.Period, From: e.count, To: im.MaxID(next)}
	}
	if e.changes() {
		im.changes[code], im.checked[code] = change, state{e.found, old.Generation}
	}
	im.tally(e)
	return im.describe(ctx, e)
}

// inTermsOfAFile words a refusal without the API's JSON.
func inTermsOfAFile(err error) string {
	return strings.ReplaceAll(service.Detail(err), `"series":true`, "true in its series column")
}

// before is the effect of a line as far as the stores give it.
func (im *importer) before(code string, s stored) effect {
	old, found := s.rows[code]
	old.Code = code
	e := effect{old: old, found: found, count: max(im.MaxID(old), s.present[code].MaxID)}
	definition := s.rows[cmp.Or(old.Parent, code)]
	e.strict, e.halted = definition.Mode == dao.ModeStrict, old.Halted || definition.Halted
	e.isSound = e.exists() && old.RewoundFrom == 0 && haltedParent(code, s.rows) == nil
	if found && old.Deleted && im.rows[code].Deleted {
		e.isSound = true
	}
	return e
}

// tally keeps what the write, the later lines and the notes need to know of a line.
func (im *importer) tally(e effect) {
	row, old, next := im.rows[e.old.Code], e.old, e.next
	if biz.HasSeries(next) {
		im.parents[next.Code] = new(next)
	}
	if e.found && row.MaxID != nil && next.MaxID == old.MaxID && *row.MaxID > 0 {
		im.repeated.add(im.cfg.Table, old)
	}
	if next.Deleted {
		im.tallyDeleted(e)
		return
	}
	if next.Ledger && !e.exists() {
		im.newLedger = true
	}
	if warning := biz.CeilingWarning(next); warning != "" && !e.exists() {
		im.tooNarrow = append(im.tooNarrow, warning)
	}
	if next.Parent != old.Parent {
		im.newSeries++
	}
	if e.found && next.Halted != old.Halted {
		im.halts = append(im.halts, next.Code)
	}
	if biz.Unrecovered(next) {
		im.stillHalted++
	}
	if next.Pattern != "" && row.MaxID != nil && *row.MaxID > im.MaxID(next) {
		im.oldStarts++
	}
	if row.EmptyCeiling && row.Ceiling == nil && next.Ceiling != math.MaxInt64 {
		im.keptCeilings++
	}
}

func (im *importer) tallyDeleted(e effect) {
	if e.changes() {
		im.tombstones++
	}
	if biz.UnknownOutput(e.next) && e.next.MaxID > e.old.MaxID { // the witness keeps no floor for such a row (rule V3)
		im.repeated.tops = append(im.repeated.tops, witness.Top{Key: e.next.Key(), MaxID: e.next.MaxID})
	}
}

// isOwn reports whether a line's max_id is one that this deployment has exported. Such a number says how far its
// own nodes had reserved, and not that anyone else has used numbers, so the ranges that they hold stay good.
func (im *importer) isOwn(code string, row *biz.Row) bool {
	if row.MaxID == nil || row.CountCheck == "" {
		return false
	}
	return row.CountCheck == biz.CountCheck(im.cfg.Guard.Deployment(), dao.Counter{Code: code, Period: row.Period, MaxID: *row.MaxID})
}

// ownTops leaves out a stripe that cannot be read, so that the line becomes a lift.
func (im *importer) ownTops(ctx context.Context, codes []string, stored map[string]dao.Biz) (map[string]int64, error) {
	var rows []dao.Biz
	for _, code := range codes {
		if row, found := stored[code]; found && im.isOwn(code, im.rows[code]) {
			row.MaxID = im.MaxID(biz.AsSeries(row, stored))
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		return nil, nil
	}
	stripes, err := im.otherStripes(ctx, true)
	if err != nil {
		return nil, err
	}
	err = service.Do(ctx, func(ctx context.Context) error { return raiseToTops(ctx, rows, stripes) })
	tops := make(map[string]int64, len(rows))
	for _, row := range rows {
		tops[row.Code] = row.MaxID
	}
	return tops, service.Unavailable("the database", err)
}

// lifted is the halted parent whose resume a line counts towards, or nil. A line that names its parent is from an export or
// a list, which may be older than the loss (rule R3).
func (im *importer) lifted(code string, stored map[string]dao.Biz) *dao.Biz {
	parent := haltedParent(code, stored)
	if parent == nil || im.rows[code].MaxID == nil || im.rows[code].Deleted {
		return nil
	}
	if im.rows[code].Parent != "" {
		im.exported++
		return nil
	}
	im.resumable = parent.Code
	return parent
}
