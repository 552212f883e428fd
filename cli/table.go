package cli

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// printable escapes what would let users' text move the cursor, or pass for another line.
func printable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return text
	}
	quoted := strconv.QuoteToGraphic(text)
	return quoted[1 : len(quoted)-1]
}

// table prints rows in aligned columns.
func (p process) table(rows [][]string) {
	widths := map[int]int{}
	for _, row := range rows {
		for i := range row {
			row[i] = printable(row[i])
			widths[i] = max(widths[i], uniseg.StringWidth(row[i]))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell)+2))
		}
		p.say("%s", strings.TrimRight(line.String(), " "))
	}
}

// object is a JSON object of the admin API. Commands pass on the fields that they do not know.
type object map[string]json.RawMessage

// text is a field as people read it, and empty if it is missing.
func (o object) text(name string) string {
	text := string(o[name])
	if text == "null" {
		return ""
	}
	_ = json.Unmarshal(o[name], &text) // anything but a string stays as JSON
	return text
}

// page is a list of objects.
type page struct {
	Items []object `json:"items"`
	Next  string   `json:"next,omitempty"`
}

// list prints objects as JSON, or some of their fields as a table.
func (r *remote) list(items []object, fields ...string) error {
	if r.asJSON {
		return printJSON(r.p, page{Items: append([]object{}, items...)})
	}
	rows := [][]string{strings.Fields(strings.ToUpper(strings.Join(fields, " ")))}
	for _, item := range items {
		row := make([]string, len(fields))
		for i, field := range fields {
			row[i] = item.text(field)
		}
		rows = append(rows, row)
	}
	r.p.table(rows)
	return nil
}

func asJSON[T string | []string | object](value T) json.RawMessage {
	raw, _ := json.Marshal(value) // none of these types can fail
	return raw
}
