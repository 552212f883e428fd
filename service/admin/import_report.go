package admin

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/audit"
	"github.com/idmint/idmint/service/biz"
)

// maxPeriodsShown bounds the periods of one Change.
const maxPeriodsShown = 10

// Report is what an import did, or would do.
type Report struct {
	Created, Updated, Unchanged int
	Skipping                    int      // of the updated, those whose only change is that nodes drop their ranges
	Stopping                    int      // the rows whose callers are refused afterwards, and were not before
	Kept                        int      // rows whose max_id was lower than the table's, and so was ignored
	Changes                     []Change // all but the creations after the first biz.MaxListed
	Notes                       []string
	// Preview stands for the changes. Reservations do not alter it, unless they alter what kind of change a line is.
	Preview string
}

// Change is one row that an import writes.
type Change struct {
	Line   int    `json:"line"`
	Code   string `json:"biz_code"`
	Action string `json:"action"` // create, lift or update
	MaxID  int64  `json:"max_id,string"`
	// Before and After are those of its event in the audit trail, kept as JSON, since there can be a million changes.
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
	// Skips means that nodes drop the numbers which they hold.
	Skips bool `json:"skips,omitempty"`
	// Stops is halted or ceiling, if callers are refused for that afterwards.
	Stops       string         `json:"stops,omitempty"`
	Periods     []PeriodChange `json:"periods,omitempty"`
	MorePeriods int            `json:"more_periods,omitempty"`
}

// PeriodChange is a line for one period. If To is not above From, the count stays.
type PeriodChange struct {
	Period string `json:"period"`
	From   int64  `json:"from,string"`
	To     int64  `json:"to,string"`
}

// describe enters a line in the report, in the words that the audit trail will have for it.
func (im *importer) describe(ctx context.Context, e effect) error {
	row, report := im.rows[e.old.Code], &im.report
	if row.MaxID != nil && *row.MaxID < im.MaxID(e.old) {
		report.Kept++
	}
	if !e.changes() {
		report.Unchanged++
		return nil
	}
	stops, err := im.stops(ctx, e)
	if err != nil {
		return err
	}
	event := dao.BizEvent(ctx, e.old, e.found, e.next)
	audit.SpellOut(event)
	mayHold := e.exists() && !e.halted && !e.strict
	change := Change{
		Line: row.Line, Code: e.old.Code, Action: event.Action, MaxID: im.MaxID(e.next), Stops: stops,
		Skips: mayHold && e.next.DropGeneration != e.old.DropGeneration,
	}
	if event.Action != "create" && event.Action != "lift" {
		change.Action = "update"
	}
	for _, lift := range e.periods[max(len(e.periods)-maxPeriodsShown, 0):] { // an export has the latest last
		change.Periods = append(change.Periods, PeriodChange(lift))
	}
	change.MorePeriods = len(e.periods) - len(change.Periods)
	im.promise(change, event, e)

	if stops != "" {
		report.Stopping++
	}
	updates := e.exists() || (e.found && e.next.Deleted)
	if updates {
		report.Updated++
		change.Before, _ = json.Marshal(event.Before) // which holds valid JSON
	} else {
		report.Created++
	}
	if e.exists() && onlySkips(e) {
		report.Skipping++
	}
	if updates || report.Created <= biz.MaxListed {
		change.After, _ = json.Marshal(event.After)
		report.Changes = append(report.Changes, change)
	}
	return nil
}

func onlySkips(e effect) bool {
	old, next := e.old, e.next
	if old.Pattern == "" { // whose floor is no count
		old.Floor = next.Floor
	}
	old.DropGeneration, old.Features = next.DropGeneration, next.Features
	return old == next && !slices.ContainsFunc(e.periods, func(lift dao.PeriodLift) bool { return lift.To > lift.From })
}

// stops says why the callers of a biz that serves would be refused.
func (im *importer) stops(ctx context.Context, e effect) (string, error) {
	if e.next.Deleted {
		return "", nil
	}
	if e.next.Halted {
		if e.exists() && !e.old.Halted {
			return "halted", nil
		}
		return "", nil
	}
	was, is := e.count, max(e.count, im.MaxID(e.next))
	if biz.HasSeries(e.old) && e.next.Ceiling < e.old.Ceiling {
		fullest, err := im.Fullest(ctx, e.old)
		if err != nil {
			return "", err
		}
		is = max(is, fullest.Count)
	}
	if len(e.periods) > 0 {
		now, _ := im.cfg.Clock()
		present := biz.NewOutput(e.next.Output).PeriodAt(now)
		for _, lift := range e.periods {
			if lift.Period == present {
				is = max(is, lift.To)
			}
		}
	}
	if is == 0 {
		return "", nil
	}
	capacity := biz.NewOutput(e.next.Output).Capacity
	limitWas, limit := min(e.old.Ceiling, capacity), min(e.next.Ceiling, capacity)
	if parent := im.parents[e.next.Parent]; parent != nil {
		limitWas, limit = min(parent.Ceiling, capacity), min(parent.Ceiling, capacity)
	}
	if is >= limit && (!e.exists() || was < limitWas) {
		return "ceiling", nil
	}
	return "", nil
}

// promise adds a change to the outcome. In place of the counts, which move on a busy biz, it takes the file's numbers.
func (im *importer) promise(change Change, event dao.Event, e effect) {
	row := im.rows[change.Code]
	_, _ = fmt.Fprintf(im.outcome, "%q %s %t %q %d %q %q", change.Code, change.Action, change.Skips, change.Stops,
		*cmp.Or(row.MaxID, new(int64(-1))), e.next.Tokens, *cmp.Or(row.OpaqueKey, new("")))
	for _, values := range []dao.Values{event.Before, event.After} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if name != "max_id" && name != "at_least" && name != "period" {
				_, _ = fmt.Fprintf(im.outcome, " %s=%s", name, values[name])
			}
		}
	}
	for _, lift := range e.periods {
		_, _ = fmt.Fprintf(im.outcome, " %q=%d", lift.Period, lift.To)
	}
	_, _ = fmt.Fprintln(im.outcome)
}

func (im *importer) finishReport() {
	im.report.Preview = hex.EncodeToString(im.outcome.Sum(nil)[:10])
	if im.stillHalted > 0 {
		im.note("Bizs that a recovery has halted stay halted: %d. Resume each with `%s`.", im.stillHalted, biz.ResumeCommand("CODE"))
	}
	if len(im.respelt) > 0 {
		im.note("Series that differ from another only by case, accents or width, so that a database may take their IDs for the same: %d, such as %q.",
			len(im.respelt), im.respelt[0])
	}
	if len(im.tooNarrow) > 0 {
		im.note("New bizs that cannot reach their ceiling: %d. For one, %s.", len(im.tooNarrow), im.tooNarrow[0])
	}
	if im.tombstones > 0 {
		im.note("Deleted bizs and retired series that stay so, and whose counts are kept: %d.", im.tombstones)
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
	if im.keptCeilings > 0 {
		im.note("Bizs that keep their ceiling, since the cell is empty: %d. To remove a ceiling, write none.", im.keptCeilings)
	}
}
