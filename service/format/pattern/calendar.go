package pattern

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file has the fields that package time cannot write: fiscal years, quarters and ISO weeks. A pattern with one has
// periods of whole days, and each is ordered by its first day.

// Their layouts, each as long as its digits.
const (
	fiscalStart, fiscalEnd           = "SSSS", "EEEE"
	shortFiscalStart, shortFiscalEnd = "SS", "EE"
	quarter, weekYear, week          = "Q", "GGGG", "WW"
)

const dayOrder = "20060102"

func calendarFields() map[string][]part {
	return map[string][]part{
		"fiscal_start": {{layout: fiscalStart}}, "fiscal_start:2": {{layout: shortFiscalStart}},
		"fiscal_end": {{layout: fiscalEnd}}, "fiscal_end:2": {{layout: shortFiscalEnd}},
		"quarter": {{text: "Q"}, {layout: quarter}}, "week": {{layout: weekYear}, {text: "W"}, {layout: week}},
	}
}

func (p *Pattern) has(layouts ...string) bool {
	return slices.ContainsFunc(p.parts, func(part part) bool { return slices.Contains(layouts, part.layout) })
}

func (p *Pattern) hasFiscalYear() bool {
	return p.has(fiscalStart, fiscalEnd, shortFiscalStart, shortFiscalEnd)
}

// setYear takes the first day of the fiscal year, such as 04-01, or nothing.
func (p *Pattern) setYear(starts string) error {
	first, err := time.Parse("01-02", cmp.Or(starts, "01-01"))
	switch {
	case err != nil || first.Day() > 28:
		return fmt.Errorf("year_starts must be a month and a day up to 28, such as 04-01, not %.20q", starts)
	case starts == "" && p.hasFiscalYear():
		return errors.New("pattern has a fiscal year, so the biz needs year_starts, such as 04-01")
	case starts != "" && !p.hasFiscalYear() && !p.has(quarter):
		return errors.New("year_starts is only for a pattern with {fiscal_start}, {fiscal_end} or {quarter}")
	case p.calendar && p.has("15", "04", "05"):
		return errors.New("pattern cannot have a time of day beside a fiscal year, a quarter or a week")
	}
	p.firstMonth, p.firstDay = first.Month(), first.Day()
	return nil
}

// dayOf is the date of a time, in UTC, where all days are alike.
func dayOf(t time.Time) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC)
}

// fiscal is the year in which a day's fiscal year starts, and how many whole months of it have passed.
func (p *Pattern) fiscal(day time.Time) (year, months int) {
	months = day.Year()*12 + int(day.Month()-p.firstMonth)
	if day.Day() < p.firstDay {
		months--
	}
	return months / 12, months % 12
}

// yearsToEnd is 1, unless the fiscal year is the calendar's.
func (p *Pattern) yearsToEnd() int {
	if p.firstMonth == time.January && p.firstDay == 1 {
		return 0
	}
	return 1
}

// write is the text of one date field.
func (p *Pattern) write(layout string, t time.Time) string {
	var n int
	switch layout {
	case fiscalStart, shortFiscalStart:
		n, _ = p.fiscal(t)
	case fiscalEnd, shortFiscalEnd:
		n, _ = p.fiscal(t)
		n += p.yearsToEnd()
	case quarter:
		_, n = p.fiscal(t)
		n = n/3 + 1
	case weekYear:
		n, _ = t.ISOWeek()
	case week:
		_, n = t.ISOWeek()
	default:
		return t.Format(layout)
	}
	padded := strconv.Itoa(10000 + n)
	return padded[len(padded)-len(layout):]
}

// nextDay is the first day after this one on which the key changes.
func (p *Pattern) nextDay(day time.Time) time.Time {
	year, months := p.fiscal(day)
	next := day.AddDate(1, 0, 0)
	for _, part := range p.parts {
		changes := next
		switch part.layout {
		case "2006", "06":
			changes = time.Date(day.Year()+1, 1, 1, 0, 0, 0, 0, time.UTC)
		case "01":
			changes = time.Date(day.Year(), day.Month()+1, 1, 0, 0, 0, 0, time.UTC)
		case "02":
			changes = day.AddDate(0, 0, 1)
		case fiscalStart, shortFiscalStart, fiscalEnd, shortFiscalEnd:
			changes = time.Date(year+1, p.firstMonth, p.firstDay, 0, 0, 0, 0, time.UTC)
		case quarter:
			changes = time.Date(year, p.firstMonth+time.Month(months/3*3+3), p.firstDay, 0, 0, 0, 0, time.UTC)
		case week:
			changes = day.AddDate(0, 0, 7-(int(day.Weekday())+6)%7)
		}
		if changes.Before(next) {
			next = changes
		}
	}
	return next
}

// earliest is a day no later than the first of a key's period, and less than a year before it.
func (p *Pattern) earliest(key string) (day time.Time) {
	var year int
	for _, part := range p.parts {
		text := key[:min(len(part.layout), len(key))]
		key = key[len(text):]
		n, _ := strconv.Atoi(text) // a key has only digits
		if len(text) == 2 && part.layout != week {
			n += 2000
		}
		var begins time.Time
		switch part.layout {
		case "2006", "06":
			begins = time.Date(n, 1, 1, 0, 0, 0, 0, time.UTC)
		case fiscalStart, shortFiscalStart:
			begins = time.Date(n, p.firstMonth, p.firstDay, 0, 0, 0, 0, time.UTC)
		case fiscalEnd, shortFiscalEnd:
			begins = time.Date(n-p.yearsToEnd(), p.firstMonth, p.firstDay, 0, 0, 0, 0, time.UTC)
		case weekYear:
			year = n
		case week: // the first has the 4th of January
			begins = time.Date(year, 1, 4+7*(n-1)-6, 0, 0, 0, 0, time.UTC)
		}
		if begins.After(day) {
			day = begins
		}
	}
	return day
}

// firstDayOf is the Order of a key.
func (p *Pattern) firstDayOf(key string) string {
	day := p.earliest(key)
	for last := day.AddDate(1, 0, 0); day.Before(last) && p.keyOf(day) != key; {
		day = p.nextDay(day)
	}
	return day.Format(dayOrder)
}

func (p *Pattern) calendarRecurs() bool {
	hasYear := p.hasFiscalYear() || p.has("2006", "06", week)
	return !hasYear || (p.has("02") && !p.has("01", week))
}

// shortestDays is the usual length of a period, or a little less. It is 0 for less than a day.
func (p *Pattern) shortestDays() int {
	switch {
	case p.has("15", "04", "05"):
		return 0
	case p.has("02"):
		return 1
	case p.has(week):
		return 7
	case p.has("01"):
		return 28
	case p.has(quarter):
		return 89
	}
	return 365
}

// Splits says if some period comes back after the next has begun, such as the fourth quarter of a fiscal year that spans
// the calendar's. A lift could not tell such periods' order.
func (p *Pattern) Splits() error {
	if !p.calendar || p.Recurs() {
		return nil
	}
	var keys []string
	for day := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() < 2028; day = p.nextDay(day) {
		key := p.keyOf(day)
		if slices.Contains(keys, key) {
			return fmt.Errorf("pattern would return to one period twice in a year, as on %s; use the fiscal year with {quarter}, and yyyy with MM", day.Format(time.DateOnly))
		}
		keys = append(keys, key)
	}
	return nil
}

// IsExtended reports whether a pattern has a field of this file, or a check digit.
func IsExtended(text string) bool {
	return strings.Contains(text, "{fiscal_") || strings.Contains(text, "{quarter}") || strings.Contains(text, "{week}") || strings.Contains(text, checkField)
}
