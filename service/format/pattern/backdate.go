package pattern

import (
	"fmt"
	"time"
)

const mostBackdateDays = 3660

// MostBackdateDays is how far back a date may go and still be in an open period (rule V5), with a day to spare for clocks. It is
// negative if a date does not name one period.
func (p *Pattern) MostBackdateDays() int {
	if p.layout == "" {
		return -1
	}
	return min((oldAfterPeriods-1)*p.shortestDays()-1, mostBackdateDays)
}

// On is the period of a date, and how many days that is before the day of a time in Unix milliseconds.
func (p *Pattern) On(text string, ms int64) (period *Period, daysAgo int64, err error) {
	date, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return nil, 0, fmt.Errorf("date must be a day such as 2026-12-24, not %.40q", text)
	}
	today := dayOf(time.UnixMilli(ms).In(p.zone))
	return p.Period(p.keyOf(date)), (today.Unix() - date.Unix()) / (24 * 60 * 60), nil
}
