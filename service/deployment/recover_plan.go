package deployment

import (
	"fmt"
	"slices"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/heal"
)

// RecoveryPlan is what a recovery would do, or has done.
type RecoveryPlan struct {
	Done   bool      `json:"done"`
	Stores []string  `json:"stores"`
	Items  []Outcome `json:"items"`
	// SnowflakeResumes is a time, or empty if snowflake IDs need not wait.
	SnowflakeResumes string   `json:"snowflake_resumes"`
	Assumptions      []string `json:"assumptions"`
	Warnings         []string `json:"warnings"`
}

// Outcome is what a recovery does to one biz.
type Outcome struct {
	Code    string    `json:"biz_code"`
	Deleted bool      `json:"deleted"`
	Basis   biz.Basis `json:"basis"`
	Before  int64     `json:"max_id,string"`
	After   int64     `json:"new_max_id,string"`
	Rate    int64     `json:"rate,string,omitempty"`
	Passes  string    `json:"passes,omitempty"` // 2^31 or 2^53
	Resume  string    `json:"resume,omitempty"` // the command that ends its halt
}

// plan is a pure function of what was read.
func (r *Recovery) plan(d diagnosis, entries []*heal.Entry) (RecoveryPlan, map[string]biz.Change, error) {
	plan := RecoveryPlan{Stores: d.named, Items: make([]Outcome, 0, len(entries)), Warnings: []string{}}
	loss := r.Loss
	loss.Now, loss.Stride, loss.Foreign = d.storeNow, max(r.Stride, d.stored.Stride), r.Table.Foreign()
	changes := make(map[string]biz.Change, len(entries))
	for _, e := range entries {
		code, reach := e.Row.Code, e.Reach()
		if !e.Found && loss.Foreign {
			plan.Warnings = append(plan.Warnings, lacks(r.Table, e))
			continue
		}
		if e.Row.Parent != "" { // a series follows the outcome of its parent
			if e.Lags() {
				changes[code] = e.Raise()
			}
			continue
		}
		outcome := Outcome{Code: code, Deleted: e.Row.Deleted, Basis: biz.Exact, Before: reach.Own, After: reach.Known}
		changes[code] = e.Raise()
		if !d.isExact(e) {
			remedy := loss.Remedy(e.Row, reach)
			outcome.Basis, outcome.After, outcome.Rate = remedy.Basis, remedy.To, remedy.Rate
			changes[code] = biz.Recover{Remedy: remedy}
		}
		if outcome.Basis == biz.Halt && loss.Foreign {
			return plan, nil, fmt.Errorf("biz %q cannot be lifted, and %s can hold no halt. That table has no record to lift by, so give --lost, "+
				"the time from the backup to the last ID, and --nodes, counting the other service's servers too", code, r.Table)
		}
		if outcome.Basis == biz.Halt || (outcome.Basis == biz.Exact && e.Row.RewoundFrom > 0) {
			outcome.Basis, outcome.Resume = biz.Halt, biz.ResumeCommand(code)
		} else if e.Row.Pattern == "" && e.Row.OpaqueKey == "" {
			outcome.Passes = biz.Passes(outcome.Before, outcome.After)
		}
		plan.Items = append(plan.Items, outcome)
	}
	floor := max(r.blindFloor(d.survey), d.past.Header.Floor, d.target.Header.Floor)
	if r.Snowflake && floor > d.now() {
		plan.SnowflakeResumes = clock.Format(floor)
	}
	plan.Warnings = append(plan.Warnings, seriesWarnings(d, entries)...)
	plan.Assumptions = r.assumptions(d, plan)
	plan.Warnings = append(plan.Warnings, r.warnings(d, plan, floor)...)
	return plan, changes, nil
}

// isExact reports whether the stores know how far a biz has counted. An old backup may show one that an earlier recovery
// could not see, which stripe 0 then lacks, and the witness too.
func (d diagnosis) isExact(e *heal.Entry) bool {
	if d.witnessed {
		return e.Found || e.Pinned != "" || !e.InOthers
	}
	if !e.Found || d.names(databaseStore) {
		return false
	}
	// Only stripe 0 has the periods of a pattern, and series. A row whose definition is lost shows the first by its periods.
	striped := e.Row.Pattern == "" && !e.Row.Series && len(e.Periods) == 0 && biz.RetiredFrom(e.Row) == ""
	return !d.countersLost() || !striped
}

// seriesWarnings goes by the witness's hashes too, since the database may have lost the biz.
func seriesWarnings(d diagnosis, entries []*heal.Entry) []string {
	plain := biz.Hash(dao.Output{Series: true})
	some := slices.ContainsFunc(entries, func(e *heal.Entry) bool { return (e.Row.Series && !e.Row.Deleted) || e.Pinned == plain })
	if !some || !d.names(databaseStore) || d.witnessed {
		return nil
	}
	return []string{"A biz with series is halted, since the backup may lack some of them. Lift each series that was used, by name or with an import, " +
		"and run `idmint biz lift CODE --resume`. Or lift the biz above the count of every series. That is a floor for future names too; " +
		"if the names are dates, end it once those days are past, with `idmint biz lift CODE --end-floor`. Then take a new backup."}
}

func (p RecoveryPlan) count(matches func(Outcome) bool) (n int) {
	for _, outcome := range p.Items {
		if matches(outcome) {
			n++
		}
	}
	return n
}

// Count is how many bizs have a basis.
func (p RecoveryPlan) Count(basis biz.Basis) int {
	return p.count(func(o Outcome) bool { return o.Basis == basis })
}

func (r *Recovery) assumptions(d diagnosis, plan RecoveryPlan) []string {
	all := []string{"Every node is stopped, and no store that you did not name was restored or lost."}
	add := func(when bool, format string, args ...any) {
		if when {
			all = append(all, fmt.Sprintf(format, args...))
		}
	}
	mainLost := d.names(databaseStore)
	add(!d.countersLost(), "The database has every reservation. If it was ever restored and not recovered, add it to --stores.")
	add(d.witnessed && d.countersLost(), "The witness has every reservation and every lift.")
	add(plan.Count(biz.ByRate) > 0, "No biz reserved numbers faster than the rate shown for it (--rate). Nodes can reserve up to 33 times what they issue. "+
		"No earlier recovery showed a higher rate, as one with more stripes does; if one did, give that rate.")
	add(plan.Count(biz.ByEstimate) > 0, "For an estimate: %d nodes (--nodes) served for at most %s after the backup (--lost), each reserved max_step numbers, or a million if that is more, once in segment.cover, "+
		"and this backup has not been recovered before.", r.Loss.Nodes, time.Duration(r.Loss.Span*float64(time.Second)))
	add(mainLost && d.witnessed, "You will repeat the other admin changes that came after the backup.")
	add(mainLost && !d.witnessed, "No lift or seed was lost with the backup. If one was, do not repeat its number: lift that biz above the highest count in your own data. "+
		"Repeat any other admin change.")
	add(mainLost && !d.witnessed, "It cannot see bizs that were made since the backup. Create each again with a max_id above all that it issued.")
	add(r.Snowflake && r.blindFloor(d.survey) > 0, "No node had a snowflake.horizon above %s.", r.Horizon)
	add(r.Snowflake && r.blindFloor(d.survey) > 0 && mainLost, "No node's clock was ahead of the database's after the backup.")
	return all
}

func (r *Recovery) warnings(d diagnosis, plan RecoveryPlan, floor int64) (all []string) {
	add := func(when bool, format string, args ...any) {
		if when {
			all = append(all, fmt.Sprintf(format, args...))
		}
	}
	if trust := r.reliedOn(d); trust.Store != "" {
		all = append(all, question(trust))
	}
	add(r.difference(d) != nil && !d.empty, "The backup records other settings than this configuration has, and the configuration wins. Check that it is the one that the nodes had.")
	add(d.empty, "The database is empty. If you have a backup, restore it first. If you have an export, import it afterwards.")
	add(d.empty && !d.witnessed, "The counts of an export are too low, unless the nodes had stopped before it. Lift each biz above your own data before callers return.")
	add(r.Witness && !d.witnessed && d.countersLost() && !d.names(etcdStore), "The witness cannot vouch for these counters, since it is missing, a copy or no newer than the database, or was not on all along, or the backup may be from before a recovery that was not exact, or another service writes the table.")
	for _, power := range []string{"2^31", "2^53"} {
		n := plan.count(func(o Outcome) bool { return o.Passes == power && !o.Deleted })
		add(n > 0, "Bizs whose lift passes %s: %d. Check that their columns, and JavaScript for 2^53, can hold such IDs. If not, give a lower --rate that you are sure of.", power, n)
	}
	add(plan.Count(biz.ByEstimate) > 0, "An estimate is not safe against a second restore of this backup. Take a new backup at once.")
	if r.blindFloor(d.survey) > 0 {
		all = slices.Concat(all, formatWindows(d.notes.Windows, floor))
	}
	return all
}
