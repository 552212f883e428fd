package sheet

import (
	"encoding/csv"
	"io"
)

// Report writes CSV that is for people, and that a spreadsheet leaves as it is.
type Report struct{ csv *csv.Writer }

// NewReport begins one.
func NewReport(out io.Writer, header ...string) Report {
	_, _ = io.WriteString(out, "\ufeff") // Flush reports a failure
	r := Report{csv.NewWriter(out)}
	r.Row(header...)
	return r
}

// Row writes one.
func (r Report) Row(cells ...string) {
	for i, cell := range cells {
		cells[i] = guarded(cell)
	}
	_ = r.csv.Write(cells) // likewise
}

// Flush says whether every row so far has been written.
func (r Report) Flush() error {
	r.csv.Flush()
	return r.csv.Error()
}
