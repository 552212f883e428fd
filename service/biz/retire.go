package biz

import (
	"strings"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// A retired series has no Parent, since the stores count the rows that have one. It is a tombstone like that of a lost
// series, whose description names its biz. The output of that is fixed for life, so the code may only be its series again.

const retiredFrom = "retired from "

// Retire takes a series out of its parent's count. The name goes on above its tombstone if it is used again.
type Retire struct{}

func (Retire) edit(row dao.Biz, found bool, _ Inputs) (proposal, error) {
	if !found || row.Parent == "" { // it has been retired meanwhile
		return proposal{Biz: row}, nil
	}
	return proposal{Biz: retired(row), newOutput: true}, Unsupported(row)
}

func retired(series dao.Biz) dao.Biz {
	row := LostRow(series.Code)
	row.MaxID, row.Floor, row.FloorTime, row.Description = series.MaxID, series.Floor, series.FloorTime, retiredFrom+series.Parent
	return row
}

// RetiredFrom is the code of the biz that a retired series belongs to. For any other row, it is empty.
func RetiredFrom(row dao.Biz) string {
	parent, isRetired := strings.CutPrefix(row.Description, retiredFrom)
	if !isRetired || !UnknownOutput(row) {
		return ""
	}
	return parent
}

// AsSeries shows a retired series with the parent and the output that it had. rows has its parent. Any other row stays as it is.
func AsSeries(row dao.Biz, rows map[string]dao.Biz) dao.Biz {
	if parent := RetiredFrom(row); parent != "" {
		row.Parent, row.Output = parent, rows[parent].Output
	}
	return row
}

// mayFollow reports whether a row is the tombstone of a lost or retired series that could be this biz's.
func mayFollow(row, parent dao.Biz) bool {
	from := RetiredFrom(row)
	return UnknownOutput(row) && (from == "" || from == parent.Code)
}

// staysSeries refuses a change that would give the code of a retired series to another biz.
func staysSeries(old, next dao.Biz) error {
	parent := RetiredFrom(old)
	if parent == "" || next.Parent == parent || RetiredFrom(next) == parent {
		return nil
	}
	return wasSeries(old.Code, parent)
}

func wasSeries(code, parent string) error {
	return service.Invalid("%q, or a code under it, has been a series of biz %q, and as anything else its IDs could repeat; use another biz_code", code, parent)
}
