package sheet

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/biz"
)

// Writer writes an export, which Read takes back.
type Writer struct {
	ContentType, Extension string

	deployment string
	out        io.Writer
	csv        *csv.Writer // nil for JSON
	columns    []column
	before     string // the next row of JSON
}

// NewWriter begins a deployment's file. With secrets, it has the opaque keys and the hashes of tokens. out should be
// buffered, and keep its first error.
func NewWriter(out io.Writer, deployment string, asJSON, secrets bool) *Writer {
	w := &Writer{ContentType: "application/json", Extension: "json", deployment: deployment, out: out, before: "\n"}
	w.columns = slices.DeleteFunc(columns(), func(c column) bool { return (c.write == nil && c.name != countCheck) || (c.secret && !secrets) })
	if asJSON {
		_, _ = io.WriteString(out, `{"items":[`)
		return w
	}
	w.ContentType, w.Extension, w.csv = "text/csv; charset=utf-8", "csv", csv.NewWriter(out)
	_, _ = io.WriteString(out, "\ufeff") // without which Excel does not expect UTF-8
	_ = w.row(func(c column) string { return c.name })
	return w
}

// Biz writes a biz. A series has only its counts of its own, as has a biz whose definition is lost.
func (w *Writer) Biz(b dao.Biz) error {
	if b.Parent != "" || biz.UnknownOutput(b) {
		return w.count(b)
	}
	return w.row(func(c column) string { return w.cell(c, b) })
}

// Period writes the counter of one period.
func (w *Writer) Period(period dao.Counter) error { return w.count(dao.Biz{Counter: period}) }

func (w *Writer) count(b dao.Biz) error {
	names := []string{"biz_code", "max_id", "period", "parent", "earlier_floor", "deleted", countCheck}
	if b.Halted {
		names = append(names, "halted")
	}
	return w.row(func(c column) string {
		if !slices.Contains(names, c.name) {
			return ""
		}
		return w.cell(c, b)
	})
}

// countCheck is the one column that the row alone does not give.
const countCheck = "count_check"

func (w *Writer) cell(c column, b dao.Biz) string {
	if c.name == countCheck {
		return biz.CountCheck(w.deployment, dao.Counter{Code: b.Code, Period: b.Period, MaxID: max(b.MaxID, 0)})
	}
	return c.write(b)
}

func (w *Writer) row(text func(column) string) error {
	var cells []string
	for _, c := range w.columns {
		switch cell := text(c); {
		case w.csv != nil && c.kind == logical: // which an import reads in any case
			cells = append(cells, cell)
		case w.csv != nil:
			cells = append(cells, guarded(cell))
		case cell == "":
		case c.kind == logical:
			cells = append(cells, `"`+c.name+`":`+cell)
		default:
			quoted, _ := json.Marshal(cell)
			cells = append(cells, `"`+c.name+`":`+string(quoted))
		}
	}
	if w.csv != nil {
		return w.csv.Write(cells)
	}
	_, err := io.WriteString(w.out, w.before+"{"+strings.Join(cells, ",")+"}")
	w.before = ",\n"
	return err
}

// End finishes the file.
func (w *Writer) End() error {
	if w.csv == nil {
		_, err := io.WriteString(w.out, "\n]}\n")
		return err
	}
	w.csv.Flush()
	return w.csv.Error()
}
