// Package sheet reads and writes files of biz rows, as CSV and JSON. It takes files as spreadsheets
// and mysql save them, and refuses where it would have to guess at a number.
package sheet

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/text"
)

// The limits of a file.
const (
	MaxBytes    = 64 << 20
	maxRows     = 1_000_000
	maxBizs     = 500_000 // of those rows; the rest may be periods
	maxRowBytes = 128 << 10
	maxColumns  = 200 // that have a name
)

var (
	commentedJSON = regexp.MustCompile(`^\s*(\[\s*)?((//[^\n]*\n|/\*(?s:.*?)\*/)\s*)+[{\[]`)
	sqlStatements = regexp.MustCompile(`(?is)^\s*((--|#)[^\n]*\n\s*|/\*.*?\*/;?\s*)*((insert|replace)\s+(ignore\s+)?into|(create|drop|lock)\s+(table|database)|(set|use|begin)\b[^\n,]*;)`)
)

// reader gathers the rows of one file.
type reader struct {
	rows           []biz.Row
	count, periods int
	// A large file is first only counted, so that refusing it takes no memory for its rows.
	onlyCounts, tooMany bool
	notes               []string
	errs                biz.LineErrors

	names   []string // of the last row, for matchAgain
	columns []*column
}

// Read finds out a file's format. The file is Unicode, or else in the named encoding, such as gbk, which
// a byte order mark overrides. The notes say what Read assumed or left out. With biz.LineErrors,
// it still returns the rows that it could read, so that they can be checked too.
func Read(raw []byte, encoding string) (rows []biz.Row, notes []string, err error) {
	content, err := decode(raw, encoding)
	if err != nil {
		return nil, nil, err
	}
	if strings.Count(content, "\n") > maxBizs || strings.Count(content, "\r") > maxBizs || strings.Count(content, "{") > maxBizs {
		trial := reader{onlyCounts: true}
		trial.read(content)
		if trial.tooMany {
			return nil, nil, trial.errs.Err()
		}
	}
	var r reader
	r.read(content)
	return r.rows, r.notes, r.errs.Err()
}

func (r *reader) read(content string) {
	start, head := strings.TrimLeft(content, " \t\r\n["), content[:min(len(content), maxRowBytes)]
	switch {
	case strings.HasPrefix(start, "{") || strings.HasPrefix(start, "]"):
		r.readJSON(content)
	case commentedJSON.MatchString(head):
		r.errs.Add(1, "the file is JSON with a comment, which JSON does not allow; remove the comments")
	case sqlStatements.MatchString(head):
		r.errs.Add(1, "the file is SQL statements, and not rows; if the table is Leaf's or Tinyid's, load it into MySQL and run `idmint copy`, or else save its rows as CSV")
	default:
		r.readTable(content)
	}
}

// howToName ends each refusal of a file's encoding.
const howToName = "save it as CSV UTF-8, or name its encoding, such as gbk: with --encoding gbk, " +
	"with `Content-Type: text/csv; charset=gbk`, or in the dashboard's import dialog"

func decode(raw []byte, encoding string) (string, error) {
	if bytes.HasPrefix(raw, []byte("PK\x03\x04")) || bytes.HasPrefix(raw, []byte("\xd0\xcf\x11\xe0")) {
		return "", service.Invalid("the file is a workbook or an archive; save the sheet as CSV")
	}
	if encoding == "" {
		content, err := text.Decode(raw)
		if err != nil {
			return "", service.Invalid("the file is not UTF-8, nor UTF-16 with a byte order mark; %s", howToName)
		}
		return content, nil
	}
	named, err := htmlindex.Get(encoding)
	if err != nil {
		return "", service.Invalid("the file's encoding cannot be %.40q, which is unknown; %s", encoding, howToName)
	}
	content, _, err := transform.Bytes(unicode.BOMOverride(named.NewDecoder()), raw)
	// A decoder does not fail at bytes that it cannot read: it writes U+FFFD, which is the RuneError.
	if err != nil || bytes.ContainsRune(content, utf8.RuneError) || bytes.ContainsRune(content, 0) {
		return "", service.Invalid("the file is not valid %s; %s", encoding, howToName)
	}
	return string(bytes.TrimLeft(content, "\ufeff")), nil
}

func (r *reader) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); len(r.notes) < 20 && !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
	}
}

// cell is one value, under the column that it belongs to.
type cell struct {
	column *column
	text   string
	null   bool
}

// add takes in one row, or why its cells could not be told apart, and reports whether to read on.
func (r *reader) add(line int, cells []cell, problem error) bool {
	if problem != nil {
		r.errs.Add(line, problem.Error())
		return len(r.errs) < biz.MaxListed
	}
	row := biz.Row{Line: line}
	for _, c := range cells {
		row.NullMaxID = row.NullMaxID || (c.null && c.column.name == "max_id")
		if err := c.column.read(&row, c.text); err != nil {
			r.errs.Add(line, fmt.Sprintf("%s %v", c.column.asWritten, err))
		}
	}
	if row.RewoundFrom != nil && row.MaxID != nil { // the biz is known to have got that far (rule S5)
		*row.MaxID = max(*row.MaxID, *row.RewoundFrom)
	}
	if row.EmptyCeiling && row.CountCheck != "" && row.Period == "" && row.Parent == "" { // as an export writes no ceiling
		row.Ceiling = new(int64(math.MaxInt64))
	}
	row.Lost = row.Deleted && row.Parent == "" && row.Series == nil // which an export writes for every biz that has a definition
	if row.Deleted && !row.IsExported() {                           // only an export has all that a tombstone needs
		r.note("Rows that are marked as deleted were left out.")
		return len(r.errs) < biz.MaxListed
	}
	r.count++
	if !r.onlyCounts {
		r.rows = append(r.rows, row)
	}
	if row.Period != "" {
		r.periods++
	}
	if r.count > maxRows || r.count-r.periods > maxBizs {
		r.errs.Add(line, fmt.Sprintf("a file may have %d rows, of which %d may be bizs; split it. `idmint biz import` splits an export by itself", maxRows, maxBizs))
		r.rows, r.tooMany = nil, true
		return false
	}
	return len(r.errs) < biz.MaxListed
}
