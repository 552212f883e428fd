package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/biz"
)

type kind int

const (
	textual kind = iota
	numeric
	logical
)

// column is one field of a file.
type column struct {
	name      string
	asWritten string   // its name in the file that is being read
	also      []string // its names in the tables of Leaf and Tinyid
	kind      kind
	read      func(*biz.Row, string) error
	write     func(dao.Biz) string // nil unless it is exported; an empty text is left out
	secret    bool
}

func number(name string, field func(*biz.Row) **int64, write func(dao.Biz) int64, unless int64, also ...string) column {
	return column{
		name: name, also: also, kind: numeric,
		read: func(d *biz.Row, text string) (err error) {
			*field(d), err = parseNumber(text)
			return err
		},
		write: func(b dao.Biz) string {
			if write(b) == unless {
				return ""
			}
			return strconv.FormatInt(write(b), 10)
		},
	}
}

func word(name string, set func(*biz.Row, string), write func(dao.Biz) string, also ...string) column {
	return column{name: name, also: also, write: write, read: func(d *biz.Row, text string) error {
		text = strings.TrimSpace(text)
		if text != "" {
			set(d, text)
		}
		return nil
	}}
}

func truth(name string, set func(*biz.Row, bool), write func(dao.Biz) bool) column {
	c := column{name: name, kind: logical, read: func(d *biz.Row, text string) error {
		value, err := parseTruth(text)
		if value != nil {
			set(d, *value)
		}
		return err
	}}
	if write != nil {
		c.write = func(b dao.Biz) string { return strconv.FormatBool(write(b)) }
	}
	return c
}

// count is a small number, for which 0 means none.
func count(name string, set func(*biz.Row, int), write func(dao.Biz) int) column {
	c := number(name, nil, func(b dao.Biz) int64 { return int64(write(b)) }, 0)
	c.read = func(d *biz.Row, text string) error {
		n, err := parseNumber(text)
		if n != nil && *n != 0 {
			set(d, int(min(*n, math.MaxInt32)))
		}
		return err
	}
	return c
}

// ceiling is empty in an export for a biz that has none. Any file may say none.
func ceiling() column {
	c := number("ceiling", nil, func(b dao.Biz) int64 { return b.Ceiling }, math.MaxInt64)
	c.read = func(d *biz.Row, text string) (err error) {
		if strings.EqualFold(strings.TrimSpace(text), "none") {
			d.Ceiling = new(int64(math.MaxInt64))
			return nil
		}
		d.Ceiling, err = parseNumber(text)
		d.EmptyCeiling = d.Ceiling == nil && err == nil
		return err
	}
	return c
}

// earlierFloor is a number and a time, as in 1254@2026-12-24T09:30:00Z.
func earlierFloor() column {
	write := func(b dao.Biz) string {
		if b.Pattern == "" || b.Floor <= max(b.MaxID, 0) {
			return ""
		}
		return fmt.Sprintf("%d@%s", b.Floor, time.UnixMilli(b.FloorTime).UTC().Format(time.RFC3339Nano))
	}
	return column{name: "earlier_floor", write: write, read: func(d *biz.Row, text string) error {
		if strings.TrimSpace(text) == "" {
			return nil
		}
		count, when, _ := strings.Cut(strings.TrimSpace(text), "@")
		n, countErr := strconv.ParseInt(count, 10, 64)
		at, timeErr := time.Parse(time.RFC3339, when)
		if countErr != nil || timeErr != nil || n < 0 || at.Unix() <= 0 {
			return errors.New("must be as an export writes it, such as 1254@2026-12-24T09:30:00Z")
		}
		d.EarlierFloor = dao.Floor{N: n, Time: at.UnixMilli()}
		return nil
	}}
}

// deleted is empty for a live row.
func deleted() column {
	c := truth("deleted", func(d *biz.Row, v bool) { d.Deleted = v }, nil)
	c.write = func(b dao.Biz) string {
		if !b.Deleted {
			return ""
		}
		return "true"
	}
	return c
}

// tokenHashes refuses a cell of separators alone, which would open the biz.
func tokenHashes() column {
	write := func(b dao.Biz) string { return strings.Join(b.TokenHashes(), " ") }
	return column{name: "token_hashes", secret: true, write: write, read: func(d *biz.Row, text string) error {
		hashes := strings.Fields(strings.ReplaceAll(text, ",", " "))
		switch {
		case len(hashes) > 0:
			d.TokenHashes = &hashes
		case strings.TrimSpace(text) != "":
			return errors.New("has only commas; leave it empty to keep the present tokens")
		}
		return nil
	}}
}

func secret(c column) column {
	c.secret = true
	return c
}

// columns lists the fields, in the order of an export.
func columns() []column {
	const never = math.MinInt64
	return []column{
		word("biz_code", func(d *biz.Row, s string) { d.Code = s }, func(b dao.Biz) string { return b.Code }, "biz_tag", "biz_type"),
		number("max_id", func(d *biz.Row) **int64 { return &d.MaxID }, func(b dao.Biz) int64 { return max(b.MaxID, 0) }, never),
		number("step", func(d *biz.Row) **int64 { return &d.Step }, func(b dao.Biz) int64 { return b.Step }, never),
		number("max_step", func(d *biz.Row) **int64 { return &d.MaxStep }, func(b dao.Biz) int64 { return b.MaxStep }, never),
		ceiling(),
		{name: "description", write: func(b dao.Biz) string { return b.Description }, read: func(d *biz.Row, text string) error {
			d.Description = &text
			return nil
		}},
		word("mode", func(d *biz.Row, s string) { d.Mode = new(strings.ToLower(s)) }, func(b dao.Biz) string { return b.Mode }),
		truth("halted", func(d *biz.Row, v bool) { d.Halted = &v }, func(b dao.Biz) bool { return b.Halted }),
		truth("preload", func(d *biz.Row, v bool) { d.Preload = &v }, func(b dao.Biz) bool { return b.Preload }),
		number("max_count", func(d *biz.Row) **int64 { return &d.MaxCount }, func(b dao.Biz) int64 { return b.MaxCount }, never),
		word("pattern", func(d *biz.Row, s string) { d.Pattern = &s }, func(b dao.Biz) string { return b.Pattern }),
		word("timezone", func(d *biz.Row, s string) { d.Timezone = &s }, func(b dao.Biz) string { return b.Timezone }),
		word("period", func(d *biz.Row, s string) { d.Period = strings.TrimPrefix(s, guard) }, func(b dao.Biz) string { return b.Period }),
		count("opaque_digits", func(d *biz.Row, n int) { d.OpaqueDigits = &n }, func(b dao.Biz) int { return b.OpaqueDigits }),
		number("stride", func(d *biz.Row) **int64 { return &d.Stride }, func(b dao.Biz) int64 { return b.Stride }, 0, "delta"),
		number("residue", func(d *biz.Row) **int64 { return &d.Residue }, func(b dao.Biz) int64 {
			if b.Stride <= 1 {
				return never
			}
			return b.Residue
		}, never, "remainder"),
		count("token_count", func(d *biz.Row, _ int) { d.HasTokens = true }, func(b dao.Biz) int { return len(b.TokenHashes()) }),
		word("key_check", func(d *biz.Row, s string) { d.KeyCheck = strings.ToLower(s) }, func(b dao.Biz) string { return biz.KeyCheck(b.Output) }),
		secret(word("opaque_key", func(d *biz.Row, s string) { d.OpaqueKey = new(strings.ToLower(s)) }, func(b dao.Biz) string { return b.OpaqueKey })),
		tokenHashes(),
		{name: "tokens", read: func(d *biz.Row, text string) error {
			if strings.Contains(text, ",") {
				return errors.New("has a comma; put spaces between tokens")
			}
			if strings.TrimSpace(text) != "" {
				d.Tokens = new(strings.Fields(text))
			}
			return nil
		}},
		truth("auto_step", func(d *biz.Row, v bool) { d.AutoStep = &v }, func(b dao.Biz) bool { return b.AutoStep }),
		{name: "max_age", write: func(b dao.Biz) string { return FormatAge(b.MaxAgeMS) }, read: func(d *biz.Row, text string) error {
			age, err := ParseAge(text)
			d.MaxAgeMS = cmp.Or(age, d.MaxAgeMS)
			return err
		}},
		truth("series", func(d *biz.Row, v bool) { d.Series = &v }, func(b dao.Biz) bool { return b.Series }),
		count("max_series", func(d *biz.Row, n int) { d.MaxSeries = new(int64(n)) }, func(b dao.Biz) int { return int(b.MaxSeries) }),
		number("max_rate", func(d *biz.Row) **int64 { return &d.MaxRate }, func(b dao.Biz) int64 { return b.MaxRate }, never),
		word("parent", func(d *biz.Row, s string) { d.Parent = norm.NFC.String(s) }, func(b dao.Biz) string { return b.Parent }),
		word("opaque_alphabet", func(d *biz.Row, s string) { d.OpaqueAlphabet = new(strings.ToLower(s)) }, func(b dao.Biz) string { return b.OpaqueAlphabet }),
		truth("opaque_check", func(d *biz.Row, v bool) { d.OpaqueCheck = &v }, func(b dao.Biz) bool { return b.OpaqueCheck }),
		word("opaque_prefix", func(d *biz.Row, s string) { d.OpaquePrefix = &s }, func(b dao.Biz) string { return b.OpaquePrefix }),
		word("year_starts", func(d *biz.Row, s string) { d.YearStarts = &s }, func(b dao.Biz) string { return b.YearStarts }),
		number("backdate_days", func(d *biz.Row) **int64 { return &d.BackdateDays }, func(b dao.Biz) int64 { return b.BackdateDays }, never),
		truth("ledger", func(d *biz.Row, v bool) { d.Ledger = &v }, func(b dao.Biz) bool { return b.Ledger }),
		number("rewound_from", func(d *biz.Row) **int64 { return &d.RewoundFrom }, func(b dao.Biz) int64 { return b.RewoundFrom }, 0),
		earlierFloor(),
		deleted(),
		word(countCheck, func(d *biz.Row, s string) { d.CountCheck = strings.ToLower(s) }, nil),
		// These are in idmint's own table, and in the admin API's list.
		{name: "max_age_ms", kind: numeric, read: func(d *biz.Row, text string) error {
			age, err := parseNumber(text)
			d.MaxAgeMS = cmp.Or(age, d.MaxAgeMS)
			return err
		}},
		word("version", func(d *biz.Row, _ string) { d.LacksPeriods = true }, nil),
	}
}

// fold makes "Max ID", "maxId" and "`max_id`" the same.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(name[:min(len(name), 200)]))
}

// schema finds columns by name.
type schema map[string]*column

func newSchema() schema {
	s := schema{}
	for _, c := range columns() {
		for _, name := range append(c.also, c.name) {
			s[fold(name)] = &c
		}
	}
	// The API and the tables show these too, but they cannot be set.
	for name := range strings.FieldsSeq("id update_time create_time begin_id features floor floor_time generation drop_generation hint_size hint_time series_count usage opaque_length") {
		s[fold(name)] = nil
	}
	return s
}

// match finds the column of each name, or nil for one to skip. An unknown name is refused if it may be a
// misspelt one, or the missing max_id: a biz that starts from 0 by mistake repeats IDs.
func (r *reader) match(s schema, names []string) ([]*column, error) {
	named := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.TrimSpace(name) == "" })
	if len(named) > maxColumns {
		return nil, fmt.Errorf("a file may have %d columns", maxColumns)
	}
	has := func(name string) bool {
		return slices.ContainsFunc(named, func(n string) bool { return fold(n) == fold(name) })
	}
	found := make([]*column, len(names))
	for i, name := range names {
		key := fold(name)
		if key == "tokens" && has("drop_generation") { // idmint's own table, where they are hashed
			key = "tokenhashes"
		}
		if (key == "desc" || key == "bizdesc") && !has("description") {
			key = "description"
		}
		c, known := s[key]
		switch {
		case c != nil && slices.ContainsFunc(found, func(earlier *column) bool { return earlier != nil && earlier.name == c.name }):
			return nil, fmt.Errorf("there are two columns for %s", c.name)
		case c != nil:
			found[i] = new(*c)
			found[i].asWritten = fmt.Sprintf("%.40s", strings.TrimSpace(name))
		case known || strings.TrimSpace(name) == "":
		case s.resembles(key) != "":
			return nil, fmt.Errorf("there is no column %.40q; is it %s?", name, s.resembles(key))
		case !has("max_id"):
			return nil, fmt.Errorf("there is no column %.40q, and the file has no max_id; if a column says how far each biz has counted, rename it to max_id. "+
				"Only if none has ever counted, add an empty one", name)
		default:
			r.note("The column %.40q was ignored.", name)
		}
	}
	return found, nil
}

// matchAgain is match for formats that name the fields in every row, nearly always as in the last.
func (r *reader) matchAgain(s schema, names []string) ([]*column, error) {
	if !slices.Equal(names, r.names) {
		columns, err := r.match(s, names)
		if err != nil {
			return nil, err
		}
		r.names, r.columns = names, columns
	}
	return r.columns, nil
}

func (s schema) resembles(key string) (name string) {
	for known, c := range s {
		if c != nil && levenshtein.ComputeDistance(key, known) <= min(len(known)/4, 2) {
			name = max(name, c.name)
		}
	}
	return name
}
