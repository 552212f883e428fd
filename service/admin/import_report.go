package admin

import (
	"encoding/json"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/biz"
)

// Report is what an import did, or would do.
type Report struct {
	Created, Updated, Unchanged int
	Kept                        int      // rows whose max_id was lower than the table's, and so was ignored
	Changes                     []Change // all but the creations after the first biz.MaxListed
	Notes                       []string
}

// Change is one row that an import writes.
type Change struct {
	Line   int    `json:"line"`
	Code   string `json:"biz_code"`
	Action string `json:"action"` // create, lift or update
	MaxID  int64  `json:"max_id,string"`
	// Before and After are the dao.Values that differ, kept as JSON, since there can be a million changes.
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}

func (im *importer) count(old, next dao.Biz, exists, periodLifted bool) {
	row, report := im.rows[old.Code], &im.report
	if row.MaxID != nil && *row.MaxID < im.MaxID(old) {
		report.Kept++
	}
	maxID := im.MaxID(next)
	// To an admin, a biz whose held ranges are dropped is still the same.
	old.Floor, old.FloorTime, old.DropGeneration, old.Features = next.Floor, next.FloorTime, next.DropGeneration, next.Features
	change := Change{Line: row.Line, Code: old.Code, Action: "update", MaxID: maxID}
	switch {
	case !exists:
		change.Action, report.Created = "create", report.Created+1
	case next.MaxID > old.MaxID || periodLifted:
		change.Action, report.Updated = "lift", report.Updated+1
	case next != old:
		report.Updated++
	default:
		report.Unchanged++
		return
	}
	if exists {
		before, after := dao.Difference(old, next)
		if periodLifted {
			im.lifts[old.Code].Describe(before, after)
		}
		change.Before, _ = json.Marshal(before) // which holds valid JSON
		change.After, _ = json.Marshal(after)
	}
	if exists || report.Created <= biz.MaxListed {
		report.Changes = append(report.Changes, change)
	}
}
