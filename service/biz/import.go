package biz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/reserve"
)

const (
	// MaxListed bounds the changes in a report, and the errors of a file.
	MaxListed = 100
	// ImportTimeout bounds an import, and so the time for which it locks rows.
	ImportTimeout = 5 * time.Minute

	pinsAtOnce = 32
)

// LineError is what is wrong with one line.
type LineError struct {
	Line   int    `json:"line"`
	Detail string `json:"detail"`
}

// LineErrors is the cause of refusing a file.
type LineErrors []LineError

func (e LineErrors) Error() string { return fmt.Sprint([]LineError(e)) }

// Add keeps the first MaxListed errors.
func (e *LineErrors) Add(line int, detail string) {
	if len(*e) < MaxListed {
		*e = append(*e, LineError{line, detail})
	}
}

// Err is nil if there are none.
func (e LineErrors) Err() error {
	if len(e) == 0 {
		return nil
	}
	slices.SortStableFunc(e, func(a, b LineError) int { return a.Line - b.Line })
	return &service.Failure{Kind: service.ErrInvalid, Cause: e, Detail: fmt.Sprintf("nothing was imported; line %d: %s", e[0].Line, e[0].Detail)}
}

// Report is what an import did, or would do.
type Report struct {
	Created, Updated, Unchanged int
	Kept                        int // rows whose max_id was lower than the table's, and so was ignored
	Changes                     []Change
}

// Change is one row that an import writes.
type Change struct {
	Line   int    `json:"line"`
	Code   string `json:"biz_code"`
	Action string `json:"action"` // create, lift or update
	MaxID  int64  `json:"max_id,string"`
}

// Progress hears how far the phase "check" or "write" has got.
type Progress func(phase string, done, total int)

// importer is one import.
type importer struct {
	*Catalog
	now      int64
	liftOnly bool // a biz that has been deleted meanwhile must not come back
	rows     map[string]*Row
	periods  map[string][]*Row
	errs     LineErrors
	report   Report
	changed  []string
	raised   []dao.Counter
	lifted   map[string]bool // the bizs with a period that the file raises
}

// Import creates and changes bizs, all or none. It never lowers a max_id (rule S3).
func (c *Catalog) Import(ctx context.Context, rows []Row, dryRun bool, progress Progress) (Report, error) {
	report, err := (&importer{Catalog: c}).run(ctx, rows, dryRun, progress)
	if err == nil && !dryRun {
		c.cfg.Log.Info("bizs imported", zap.Int("created", report.Created), zap.Int("updated", report.Updated))
	}
	return report, err
}

func (im *importer) run(ctx context.Context, rows []Row, dryRun bool, progress Progress) (Report, error) {
	ctx, cancel := context.WithTimeout(ctx, ImportTimeout)
	defer cancel()
	im.rows, im.periods, im.lifted = map[string]*Row{}, map[string][]*Row{}, map[string]bool{}
	im.now, _ = im.cfg.Clock()
	codes, done := im.index(rows), 0
	for chunk := range slices.Chunk(codes, service.PageSize) {
		if err := im.check(ctx, chunk); err != nil {
			return Report{}, err
		}
		done += len(chunk)
		progress("check", done, len(codes))
	}
	if err := im.errs.Err(); err != nil || dryRun || len(im.changed) == 0 {
		return im.report, err
	}
	if err := im.write(ctx, progress); err != nil {
		return Report{}, err
	}
	return im.report, nil
}

// index files the rows by code, and returns the codes of the bizs in the file's order.
func (im *importer) index(rows []Row) (codes []string) {
	lines := make(map[[2]string]int, len(rows))
	for i := range rows {
		row := &rows[i]
		code, err := im.parseCode(row.Code)
		earlier, repeated := lines[[2]string{code, row.Period}]
		switch err = cmp.Or(err, im.checkMode(row.Fields)); {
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
		if code, err := im.parseCode(row.Code); row.Period != "" && err == nil && im.rows[code] == nil {
			im.errs.Add(row.Line, fmt.Sprintf("a period of %q needs a row for the biz too", code))
		}
	}
	return codes
}

// check works out, without locking, what would happen to some bizs.
func (im *importer) check(ctx context.Context, codes []string) error {
	rows, err := im.read(ctx, codes...)
	if err != nil {
		return err
	}
	stored := make(map[string]dao.Biz, len(rows))
	for _, row := range rows {
		stored[row.Code] = row
	}
	pins, err := im.pins(ctx, codes, stored)
	if err != nil {
		return err
	}
	for i, code := range codes {
		old, found := stored[code]
		old.Code = code
		next, err := im.edit(old, found)
		if err == nil && pins[i] != "" && pins[i] != reserve.Hash(next.Output) {
			err = reserve.OtherOutput(service.ErrInvalid, code)
		}
		if err != nil {
			im.errs.Add(im.rows[code].Line, service.Detail(err))
			continue
		}
		if err := im.checkPeriods(ctx, next, found); err != nil {
			return err
		}
		im.count(old, next, found && !old.Deleted)
	}
	return nil
}

// pins asks the witness for the output of each biz that the table does not have.
func (im *importer) pins(ctx context.Context, codes []string, stored map[string]dao.Biz) ([]string, error) {
	pins := make([]string, len(codes))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(pinsAtOnce)
	for i, code := range codes {
		if _, found := stored[code]; !found && im.cfg.Witness != nil {
			group.Go(func() (err error) {
				pins[i], err = service.Bounded(ctx, func(ctx context.Context) (string, error) { return im.cfg.Witness.Output(ctx, code) })
				return err
			})
		}
	}
	return pins, service.Unavailable("the witness in etcd", group.Wait())
}

func (im *importer) checkPeriods(ctx context.Context, biz dao.Biz, found bool) error {
	if len(im.periods[biz.Code]) == 0 {
		return nil
	}
	output := newOutput(biz.Output)
	for _, row := range im.periods[biz.Code] {
		switch {
		case output.pattern == nil || !output.pattern.IsKey(row.Period):
			im.errs.Add(row.Line, fmt.Sprintf("%.40q is not a period of biz %q; has a spreadsheet dropped a leading zero?", row.Period, biz.Code))
			continue
		case row.MaxID == nil || *row.MaxID < 0:
			im.errs.Add(row.Line, "a period needs a max_id of 0 or more")
			continue
		}
		var stored dao.Counter
		if found {
			var err error
			stored, err = service.Bounded(ctx, func(ctx context.Context) (dao.Counter, error) { return im.store.Counter(ctx, biz.Code, row.Period) })
			if err != nil {
				return service.Unavailable("the database", err)
			}
		}
		// A period that is high enough is written too, since a node may be about to give numbers back (rule S4).
		im.raised = append(im.raised, dao.Counter{Code: biz.Code, Period: row.Period, MaxID: *row.MaxID})
		if *row.MaxID > stored.MaxID {
			im.lifted[biz.Code] = true
		}
	}
	return nil
}

func (im *importer) count(old, next dao.Biz, exists bool) {
	row, report := im.rows[old.Code], &im.report
	if row.MaxID != nil && *row.MaxID < old.MaxID {
		report.Kept++
	}
	if !exists || next != old {
		im.changed = append(im.changed, old.Code)
	}
	// To an admin, a biz whose held ranges are dropped is still the same.
	old.Floor, old.DropGeneration, old.Features = next.Floor, next.DropGeneration, next.Features
	change := Change{Line: row.Line, Code: old.Code, Action: "update", MaxID: next.MaxID}
	switch {
	case !exists:
		change.Action, report.Created = "create", report.Created+1
	case next.MaxID > old.MaxID || im.lifted[old.Code]:
		change.Action, report.Updated = "lift", report.Updated+1
	case next != old:
		report.Updated++
	default:
		report.Unchanged++
		return
	}
	if len(report.Changes) < MaxListed {
		report.Changes = append(report.Changes, change)
	}
}

func (im *importer) write(ctx context.Context, progress Progress) error {
	slices.Sort(im.changed) // the order of the index, which is the quickest to write
	done, line := 0, 0
	err := im.store.ChangeAll(ctx, im.changed, func(old dao.Biz, found bool) (dao.Biz, error) {
		if done++; done%service.PageSize == 0 || done == len(im.changed) {
			progress("write", done, len(im.changed))
		}
		line = im.rows[old.Code].Line
		next, err := im.edit(old, found)
		if err != nil {
			return next, LineErrors{{line, service.Detail(err)}}.Err()
		}
		return next, nil
	}, im.raised)
	if errors.Is(err, dao.ErrNoColumn) { // such a table is written a row at a time
		return LineErrors{{line, err.Error()}}.Err()
	}
	if err != nil {
		return service.Unavailable("the database", err)
	}
	// This node follows at once. If that fails, its next poll does it.
	known := slices.DeleteFunc(im.changed, func(code string) bool { return im.known(code) == nil })
	for chunk := range slices.Chunk(known, reloadSize) {
		if im.reload(ctx, chunk) != nil {
			break
		}
	}
	return nil
}
