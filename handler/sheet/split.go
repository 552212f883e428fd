package sheet

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// How an export begins, in each format.
const (
	csvStart  = "\ufeffbiz_code,max_id,step,max_step,"
	jsonStart = "{\"items\":[\n{\"biz_code\":"
)

// IsExport reports whether a file begins as a Writer's does.
func IsExport(content []byte) bool {
	return bytes.HasPrefix(content, []byte(csvStart)) || bytes.HasPrefix(content, []byte(jsonStart))
}

// exported is one row of an export, and its text.
type exported struct {
	Code    string `json:"biz_code"`
	Period  string `json:"period"`
	Series  bool   `json:"series"`
	Deleted bool   `json:"deleted"`
	text    []byte
	halted  []byte // for a biz with series, its text with a halt
}

// Split cuts an export that is too large for one import into files that are not. Any other file is its own one part.
func Split(content []byte) ([][]byte, error) { return split(content, MaxBytes, maxBizs) }

// split gives a part with periods their biz too. A biz's latest periods come in the part that makes it, since
// it may issue from then on. For the same reason, a biz with series is halted until the last part.
func split(content []byte, mostBytes, mostRows int) (parts [][]byte, err error) {
	switch {
	case !IsExport(content) && len(content) > mostBytes:
		return nil, fmt.Errorf("a file may have %d MiB; split it", MaxBytes>>20)
	case !IsExport(content) || (len(content) <= mostBytes && bytes.Count(content, []byte("\n")) <= mostRows):
		return [][]byte{content}, nil
	}
	header, rows, err := exportedRows(content)
	if err != nil {
		return nil, fmt.Errorf("the export is too large for one import, and cannot be split: %w", err)
	}
	periods := map[string][][]byte{}
	for _, row := range rows {
		if row.Period != "" {
			periods[row.Code] = append(periods[row.Code], row.text)
		}
	}
	count := mostRows // of the last part
	// makeRoom begins a new part, unless the last has room for a biz and its first period, or for one more period.
	makeRoom := func(texts ...[]byte) (began bool) {
		began = count+len(texts) > mostRows || len(parts[len(parts)-1])+len(slices.Concat(texts...)) > mostBytes
		if began {
			parts, count = append(parts, slices.Clone(header)), 0
		}
		return began
	}
	add := func(text []byte) { parts[len(parts)-1], count = append(parts[len(parts)-1], text...), count+1 }
	var resumed [][]byte
	for _, row := range rows {
		if row.Period != "" {
			continue
		}
		if row.Series {
			resumed, row.text = append(resumed, row.text), row.halted
		}
		own := periods[row.Code]
		delete(periods, row.Code)
		makeRoom(append([][]byte{row.text}, own[max(len(own)-latestPeriods(mostRows), 0):]...)...)
		add(row.text)
		for _, period := range slices.Backward(own) {
			if makeRoom(period) {
				add(row.text)
			}
			add(period)
		}
	}
	count = mostRows // no part may name a biz twice
	for _, text := range resumed {
		makeRoom(text)
		add(text)
	}
	if len(periods) > 0 {
		return nil, errors.New("the export has periods of a biz that has no row in it")
	}
	return parts, nil
}

// latestPeriods is how many periods are never parted from their biz.
func latestPeriods(mostRows int) int { return mostRows / 5 }

// exportedRows gives JSON as one row after another, which needs no header.
func exportedRows(content []byte) (header []byte, rows []exported, err error) {
	if content[0] == '{' {
		var file struct{ Items []json.RawMessage }
		if err := json.Unmarshal(content, &file); err != nil {
			return nil, nil, err
		}
		for _, item := range file.Items {
			row := exported{text: append(item, '\n')}
			if err := json.Unmarshal(item, &row); err != nil {
				return nil, nil, err
			}
			row.Series = row.Series && !row.Deleted // which needs no halt
			if row.Series {
				row.halted = bytes.Replace(row.text, []byte(`"halted":false`), []byte(`"halted":true`), 1)
			}
			rows = append(rows, row)
		}
		return nil, rows, nil
	}
	reader := csv.NewReader(bytes.NewReader(content))
	names, err := reader.Read()
	header, period := content[:reader.InputOffset()], slices.Index(names, "period")
	for err == nil && period > 0 {
		began := reader.InputOffset()
		var record []string
		record, err = reader.Read()
		if err == nil {
			text := bytes.TrimSuffix(content[began:reader.InputOffset()], []byte("\n"))
			rows = append(rows, exportedRecord(names, record, slices.Concat(text, []byte("\n"))))
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, nil, errors.Join(err, errors.New("it is not as idmint wrote it"))
	}
	return header, rows, nil
}

func exportedRecord(names, record []string, text []byte) exported {
	row := exported{Code: record[0], Period: record[slices.Index(names, "period")], text: text}
	series, halted := slices.Index(names, "series"), slices.Index(names, "halted")
	deleted := slices.Index(names, "deleted")
	row.Deleted = deleted > 0 && record[deleted] == "true"
	row.Series = series > 0 && halted > 0 && record[series] == "true" && !row.Deleted
	if row.Series {
		record[halted] = "true"
		var out bytes.Buffer
		_ = csv.NewWriter(&out).WriteAll([][]string{record}) // a buffer takes it
		row.halted = out.Bytes()
	}
	return row
}
