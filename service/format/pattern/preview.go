package pattern

import (
	"errors"
	"slices"
	"strings"
	"time"
)

// Slip says if the pattern seems to take minutes for months, or months for minutes.
func (p *Pattern) Slip() error {
	fields := []string{""} // as layouts of package time, with nothing at each end
	for _, part := range p.parts {
		if part.layout != "" {
			fields = append(fields, part.layout)
		}
	}
	fields = append(fields, "")
	isDate := func(field string) bool { return field == "2006" || field == "06" || field == "02" }
	for i, field := range fields {
		switch {
		case field == "04" && fields[i-1] != "15" && slices.ContainsFunc(fields, isDate):
			return errors.New("pattern has mm, which is minutes, in a date; write MM for the month, as in {yyyyMMdd}")
		case field == "01" && fields[i-1] == "15" && !isDate(fields[i+1]):
			return errors.New("pattern has MM, which is the month, after the hour; write mm for minutes, as in {HHmm}")
		}
	}
	return nil
}

// Renews is when the period after that of a time begins, in Unix milliseconds. A pattern with no date has only one.
func (p *Pattern) Renews(ms int64) (next int64, ever bool) {
	t := time.UnixMilli(ms).In(p.zone)
	if p.calendar {
		year, month, day := p.nextDay(dayOf(t)).Date()
		return p.midnight(year, month, day).UnixMilli(), true
	}
	year, month, day := t.Date()
	intoHour := time.Duration(t.Minute()) * time.Minute
	for _, unit := range []struct {
		field string
		next  time.Time
	}{
		{"ss", t.Truncate(time.Second).Add(time.Second)},
		{"mm", t.Truncate(time.Minute).Add(time.Minute)},
		{"HH", t.Truncate(time.Minute).Add(time.Hour - intoHour)},
		{"dd", p.midnight(year, month, day+1)},
		{"MM", p.midnight(year, month+1, 1)},
		{"yy", time.Date(year+1, 1, 1, 0, 0, 0, 0, p.zone)},
	} {
		if strings.Contains(p.layout, unit.field) {
			return unit.next.UnixMilli(), true
		}
	}
	return 0, false
}

// midnight is when a day begins, also where daylight saving skips its first hour.
func (p *Pattern) midnight(year int, month time.Month, day int) time.Time {
	t := time.Date(year, month, day, 0, 0, 0, 0, p.zone)
	if t.Hour() == 23 {
		return t.Add(time.Hour)
	}
	return t
}
