package pattern

import (
	"slices"
	"strings"
	"time"
)

// A period is old once it ended this long ago, and this many periods ago (rule V5). The hours outlast any
// change of a zone's offset.
const (
	oldAfter        = 3 * time.Hour
	oldAfterPeriods = 40
)

// units are the layouts of the date fields, from the largest down.
func units() []string { return []string{"2006", "01", "02", "15", "04", "05"} }

// fields cuts a period's key into the text of each unit. Those that the pattern lacks are empty.
func (p *Pattern) fields(key string) (texts [6]string) {
	for _, part := range p.parts {
		width := min(len(part.layout), len(key))
		text, layout := key[:width], part.layout
		key = key[width:]
		if layout == "06" {
			text, layout = "20"+text, "2006"
		}
		if i := slices.Index(units(), layout); i >= 0 && (texts[i] == "" || part.layout == "2006") {
			texts[i] = text
		}
	}
	return texts
}

// depth is how many units the pattern has, if it has the year and skips none. Otherwise it is 0.
func (p *Pattern) depth() (n int) {
	texts := p.fields(p.At(0).Key)
	for n < len(texts) && texts[n] != "" {
		n++
	}
	if slices.ContainsFunc(texts[n:], func(text string) bool { return text != "" }) {
		return 0
	}
	return n
}

// Recurs reports whether old date texts come round again, as they do if a larger field is missing.
func (p *Pattern) Recurs() bool {
	if p.calendar {
		return p.calendarRecurs()
	}
	return p.depth() == 0
}

// Order writes a period's key so that an earlier period sorts first, such as 20261225 for 25122026.
func (p *Pattern) Order(key string) string {
	if p.calendar && !p.Recurs() {
		return p.firstDayOf(key)
	}
	texts := p.fields(key)
	return strings.Join(texts[:], "")
}

// OldBefore is the Order below which periods are old at a time in Unix milliseconds. It is empty if they recur.
func (p *Pattern) OldBefore(ms int64) string {
	if p.Recurs() {
		return ""
	}
	now := time.UnixMilli(ms).In(p.zone)
	if p.calendar {
		return dayOf(now).AddDate(0, 0, -(oldAfterPeriods+2)*p.shortestDays()).Format(dayOrder) // Order is a period's first day
	}
	depth := p.depth()
	date := [6]int{now.Year(), int(now.Month()), now.Day(), now.Hour(), now.Minute(), now.Second()}
	if depth <= 2 {
		date[2] = 1 // which every month has
	}
	date[depth-1] -= oldAfterPeriods
	periodsAgo := time.Date(date[0], time.Month(date[1]), date[2], date[3], date[4], date[5], 0, p.zone)
	layout := strings.Join(units()[:depth], "")
	return min(periodsAgo.Format(layout), now.Add(-oldAfter).Format(layout))
}
