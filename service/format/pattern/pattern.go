// Package pattern writes a count as text with date fields, such as ORD20261225-000042.
//
// Every field has a fixed width, but for at most one {series}. So an ID's text gives back its series, its date text
// and its count. Each date text of a series has a counter of its own, which is never reset. So no clock can make an ID repeat.
package pattern

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for a machine with no zone files
	"unicode"
	"unicode/utf8"

	"github.com/idmint/idmint/service"
)

const (
	maxLength   = 128
	maxWidth    = 18
	example     = "ORD{yyyyMMdd}-{seq:6}"
	checkField  = "{check}"
	seriesField = "{series}" // it stays in the text of a period until the name is known
)

// Pattern is a checked pattern in a time zone.
type Pattern struct {
	zone   *time.Location
	parts  []part
	width  int // of the count
	layout string
	series bool

	calendar   bool       // it has a fiscal year, a quarter or a week
	firstMonth time.Month // of the fiscal year
	firstDay   int
}

// part is a literal text, a date field in a layout of package time or of calendar.go, or with neither, the count.
type part struct{ text, layout string }

// Parse says what is wrong with a pattern, a zone or the first day of a fiscal year. An empty zone is UTC.
func Parse(text, zone, yearStarts string) (*Pattern, error) {
	p := new(Pattern)
	var err error
	p.zone, err = time.LoadLocation(zone)
	if err != nil || zone == "Local" || zone == "localtime" {
		return nil, fmt.Errorf("timezone %.70q is not known; use a name such as Asia/Shanghai or UTC", zone)
	}
	if err := p.parse(text); err != nil {
		return nil, fmt.Errorf("pattern %w; an example is %s", err, example)
	}
	if err := p.setYear(yearStarts); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Pattern) parse(text string) error {
	if !utf8.ValidString(text) {
		return errors.New("is not UTF-8 text")
	}
	if utf8.RuneCountInString(text) > maxLength {
		return fmt.Errorf("has over %d characters", maxLength)
	}
	if i := strings.IndexFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == ' ' || r == '"' || r == '\\' || r == ',' }); i >= 0 {
		return fmt.Errorf("may not hold %+q, which would need quoting wherever its IDs go", []rune(text[i:])[0])
	}
	for text != "" {
		literal, rest, opens := strings.Cut(text, "{")
		field, rest, closes := strings.Cut(rest, "}")
		if opens != closes || strings.Contains(literal, "}") || strings.Contains(field, "{") {
			return errors.New("has a brace with no partner")
		}
		if literal != "" {
			p.parts = append(p.parts, part{text: literal})
		}
		if opens {
			if err := p.parseField(field); err != nil {
				return err
			}
		}
		text = rest
	}
	if p.width == 0 {
		return errors.New("needs {seq:N}, the count padded to N digits")
	}
	return nil
}

func (p *Pattern) parseField(field string) error {
	if field == "series" {
		if p.series {
			return errors.New("has {series} twice")
		}
		p.series, p.parts = true, append(p.parts, part{text: seriesField})
		return nil
	}
	if field == "check" {
		if p.width == 0 || slices.Contains(p.parts, part{text: checkField}) {
			return errors.New("may have one {check}, after {seq:N}")
		}
		p.parts = append(p.parts, part{text: checkField})
		return nil
	}
	if parts, known := calendarFields()[field]; known {
		p.parts, p.layout, p.calendar = append(p.parts, parts...), p.layout+"{}", true
		return nil
	}
	if width, isCount := strings.CutPrefix(field, "seq"); isCount {
		n, err := strconv.Atoi(strings.TrimPrefix(width, ":"))
		if p.width != 0 {
			return errors.New("has {seq} twice")
		}
		if err != nil || width[0] != ':' || n < 1 || n > maxWidth {
			return fmt.Errorf("needs a width from 1 to %d in {seq:N}", maxWidth)
		}
		p.width, p.parts = n, append(p.parts, part{})
		return nil
	}
	layouts := map[string]string{"yyyy": "2006", "yy": "06", "MM": "01", "dd": "02", "HH": "15", "mm": "04", "ss": "05"}
	dates := 0
	for rest := field; rest != "" || dates == 0; {
		run := rest[:len(rest)-len(strings.TrimLeft(rest, rest[:min(len(rest), 1)]))]
		switch {
		case layouts[run] != "":
			p.parts, p.layout, dates = append(p.parts, part{layout: layouts[run]}), p.layout+run, dates+1
		case run != "" && strings.ContainsAny(run, "-_.:/"):
			p.parts = append(p.parts, part{text: run})
		default:
			return fmt.Errorf("has {%s}, but a date is made of yyyy, yy, MM, dd, HH, mm and ss, or is {fiscal_start}, {fiscal_end}, {quarter} or {week}", field)
		}
		rest = rest[len(run):]
	}
	return nil
}

// HasSeries reports whether the pattern holds {series}.
func (p *Pattern) HasSeries() bool { return p.series }

// Capacity is the highest count that fits.
func (p *Pattern) Capacity() int64 { return service.Largest(p.width) }

// IsKey reports whether a text has the form of a Period's Key.
func (p *Pattern) IsKey(text string) bool {
	example := p.At(0).Key
	return text == example || (p.layout != "" && len(text) == len(example) && strings.Trim(text, "0123456789") == "")
}

// Reach is the first and the last period that a lift at some time is for, each as its Order. That is the period
// of the time, and any later one that may have had IDs already. The pattern must not recur.
func (p *Pattern) Reach(liftMS int64) (from, through string) {
	slack := time.Minute // another node's clock may have been ahead
	if strings.Contains(p.layout, "mm") {
		slack += time.Hour // daylight saving repeats minutes
	}
	from = p.Order(p.At(liftMS).Key)
	return from, max(from, p.Order(p.At(liftMS+slack.Milliseconds()).Key))
}
