package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
)

// titleLines is how far down the header may be.
const titleLines = 50

// table is the lines of a file from its header on.
type table struct {
	text      string
	skipped   int // lines before the header
	separator rune
	header    []string
}

// readTable reads CSV with any common separator, and the output of mysql.
func (r *reader) readTable(content string) {
	if !strings.Contains(content, "\n") {
		content = strings.ReplaceAll(content, "\r", "\n")
	}
	s := newSchema()
	t, found := findHeader(s, content)
	if !found {
		r.errs.Add(1, "there is no header with a column biz_code; begin the file with a line such as biz_code,max_id,step,description")
		return
	}
	columns, err := r.match(s, t.header)
	if err != nil {
		r.errs.Add(t.skipped+1, err.Error())
		return
	}
	records := t.quoted(r)
	// mysql quotes nothing. The tables that it would print all have update_time.
	if t.separator == '|' || (t.separator == '\t' && slices.Contains(t.header, "update_time")) {
		records = t.unquoted()
	}
	for line, record := range records {
		if isBlank(record) || strings.HasPrefix(record[0], "#") || slices.Equal(record, t.header) {
			continue
		}
		var cells []cell
		for i, text := range record {
			switch {
			case i < len(columns) && columns[i] != nil:
				if columns[i].name != "biz_code" && isNull(strings.TrimSpace(text)) {
					text = ""
				}
				cells = append(cells, cell{columns[i], unguard(text)})
			case strings.TrimSpace(text) != "" && (i >= len(columns) || (i > 0 && strings.TrimSpace(t.header[i]) == "")):
				r.errs.Add(line, fmt.Sprintf("cell %d has no header; put quotes around a value that holds %q", i+1, t.separator))
			}
		}
		if !r.add(line, cells) {
			return
		}
	}
}

func isBlank(record []string) bool { return strings.TrimSpace(strings.Join(record, "")) == "" }

// findHeader looks for the first line with a biz_code column, which also settles the separator.
func findHeader(s schema, content string) (table, bool) {
	for skipped := 0; skipped < titleLines && content != ""; skipped++ {
		line, rest, _ := strings.Cut(content, "\n")
		for _, separator := range "|\t;," { // the last wins if there is one column
			t := table{text: line, separator: separator}
			if t.header, _ = t.csv().Read(); separator == '|' {
				t.header = t.split(line)
			}
			named := slices.ContainsFunc(t.header, func(name string) bool { return s[fold(name)] == s["bizcode"] })
			if named && (strings.ContainsRune(line, separator) || separator == ',') {
				t.text, t.skipped = content, skipped
				return t, true
			}
		}
		content = rest
	}
	return table{}, false
}

func (t table) csv() *csv.Reader {
	reader := csv.NewReader(strings.NewReader(t.text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = t.separator, -1, t.separator != '\t'
	return reader
}

// quoted yields the records of CSV, each with its line.
func (t table) quoted(r *reader) iter.Seq2[int, []string] {
	return func(yield func(int, []string) bool) {
		for reader, lines := t.csv(), []string(nil); ; {
			record, err := reader.Read()
			failure, failed := errors.AsType[*csv.ParseError](err)
			var line int
			switch {
			case errors.Is(err, io.EOF):
				return
			case !failed:
				line, _ = reader.FieldPos(0)
			case errors.Is(err, csv.ErrBareQuote) && failure.StartLine == failure.Line: // as in: 5" disks
				if lines == nil {
					lines = strings.Split(t.text, "\n")
				}
				lenient := table{text: lines[failure.Line-1], separator: t.separator}.csv()
				lenient.LazyQuotes = true
				record, _ = lenient.Read()
				line = failure.Line
			default:
				r.errs.Add(t.skipped+failure.StartLine, `a quoted value does not end properly; inside quotes, write a quote twice`)
				return
			}
			if !yield(t.skipped+line, record) {
				return
			}
		}
	}
}

// unquoted yields the records that mysql prints, with tabs or in a frame.
func (t table) unquoted() iter.Seq2[int, []string] {
	return func(yield func(int, []string) bool) {
		number, framed := t.skipped, strings.HasPrefix(t.text, "|")
		for line := range strings.Lines(t.text) {
			number++
			decoration := framed && (strings.Trim(line, "+-|: \r\n") == "" || strings.Contains(line, " in set") && line[0] != '|')
			if !decoration && !yield(number, t.split(line)) {
				return
			}
		}
	}
}

func (t table) split(line string) []string {
	record := strings.Split(strings.TrimRight(line, "\r\n"), string(t.separator))
	for i, text := range record {
		switch {
		case t.separator == '|':
			record[i] = strings.TrimSpace(text)
		case strings.Contains(text, `\`):
			record[i] = strings.NewReplacer(`\\`, `\`, `\t`, "\t", `\n`, "\n").Replace(text)
		}
	}
	return record
}
