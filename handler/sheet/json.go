package sheet

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

var wrapper = regexp.MustCompile(`^\s*(\{\s*("(next|node)"\s*:\s*"[^"]*"\s*,\s*)*"items"\s*:\s*)?\[`)

// readJSON reads an array of rows, such an array under "items", or one row after another.
func (r *reader) readJSON(content string) {
	counted, line := 0, 1
	lineAt := func(offset int) int {
		counted, line = offset, line+strings.Count(content[counted:offset], "\n")
		return line
	}
	decoder := json.NewDecoder(strings.NewReader(content))
	opening := len(wrapper.FindString(content))
	if opening > 0 {
		if syntax, broken := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(content), new(json.RawMessage))); broken {
			r.errs.Add(lineAt(max(int(syntax.Offset)-1, 0)), fmt.Sprintf("the file is not valid JSON: %v", syntax))
			return
		}
	}
	for decoder.InputOffset() < int64(opening) {
		_, _ = decoder.Token() // the file is valid
	}
	s := newSchema()
	for opening == 0 && strings.TrimSpace(content[decoder.InputOffset():]) != "" || decoder.More() {
		var raw json.RawMessage
		at := len(content) - len(strings.TrimLeft(content[decoder.InputOffset():], ", \t\r\n"))
		if err := decoder.Decode(&raw); err != nil {
			r.errs.Add(lineAt(at), fmt.Sprintf("the row is not valid JSON: %v", err))
			return
		}
		cells, err := r.jsonCells(s, raw)
		if err != nil {
			r.errs.Add(lineAt(at), err.Error())
		}
		if !r.add(lineAt(at), cells) {
			return
		}
	}
}

func (r *reader) jsonCells(s schema, object json.RawMessage) ([]cell, error) {
	var names, texts []string
	if err := flatten(object, "", &names, &texts); err != nil {
		return nil, err
	}
	columns, err := r.match(s, names)
	var cells []cell
	for i, c := range columns {
		if c != nil && c.kind == numeric && texts[i] != "" {
			texts[i] = guard + texts[i] // no spreadsheet has had it
		}
		if c != nil {
			cells = append(cells, cell{c, texts[i]})
		}
	}
	return cells, err
}

// flatten gives an object's fields as cells would have them: "opaque":{"digits":12} is opaque_digits.
func flatten(object json.RawMessage, prefix string, names, texts *[]string) error {
	decoder := json.NewDecoder(strings.NewReader(string(object)))
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return errors.New(`a row must be an object, such as {"biz_code":"order"}`)
	}
	for decoder.More() {
		var raw json.RawMessage
		var list []string
		token, _ := decoder.Token() // the object is valid
		_ = decoder.Decode(&raw)
		name, text := prefix+token.(string), string(raw)
		switch {
		case raw[0] == '{' && name == "opaque":
			if err := flatten(raw, "opaque_", names, texts); err != nil {
				return err
			}
			continue
		case text == "null" || (raw[0] == '{' && (name == "usage" || name == "period")): // the admin API's own additions
			continue
		case raw[0] == '"':
			_ = json.Unmarshal(raw, &text)
		case strings.HasPrefix(name, "token") && json.Unmarshal(raw, &list) == nil:
			text = strings.Join(list, " ")
		}
		*names, *texts = append(*names, name), append(*texts, text)
	}
	return nil
}
