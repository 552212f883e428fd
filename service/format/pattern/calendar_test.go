package pattern

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/idmint/idmint/test/check"
)

func TestCalendarFieldsAtTheirEdges(t *testing.T) {
	for _, c := range []struct{ pattern, zone, starts, at, want, renews string }{
		{"{fiscal_start}-{fiscal_end:2}/{seq:3}", "Asia/Kolkata", "04-01", "2027-03-31T18:29:59Z", "2026-27/007", "2027-03-31T18:30:00Z"},
		{"{fiscal_start}-{fiscal_end:2}/{seq:3}", "Asia/Kolkata", "04-01", "2027-03-31T18:30:00Z", "2027-28/007", "2028-03-31T18:30:00Z"},
		{"FY{fiscal_end}{quarter}-{seq:3}", "UTC", "10-01", "2026-12-31T23:59:59Z", "FY2027Q1-007", "2027-01-01T00:00:00Z"},
		{"{fiscal_end}{quarter}-{seq:3}", "Europe/London", "04-06", "2027-04-05T22:59:59Z", "2027Q4-007", "2027-04-05T23:00:00Z"},
		{"{fiscal_end}-{seq:3}", "UTC", "01-01", "2026-06-01T00:00:00Z", "2026-007", "2027-01-01T00:00:00Z"},
		{"{yyyy}{quarter}-{seq:3}", "UTC", "", "2026-12-29T00:00:00Z", "2026Q4-007", "2027-01-01T00:00:00Z"},
		{"{week}-{seq:3}", "UTC", "", "2027-01-03T23:59:59Z", "2026W53-007", "2027-01-04T00:00:00Z"},
		{"{week}-{seq:3}", "UTC", "", "2024-12-30T00:00:00Z", "2025W01-007", "2025-01-06T00:00:00Z"},
		{"{week}-{seq:3}", "Europe/Paris", "", "2026-10-24T12:00:00Z", "2026W43-007", "2026-10-25T23:00:00Z"},
		{"{week}{dd}-{seq:3}", "America/Santiago", "", "2026-09-05T12:00:00Z", "2026W3605-007", "2026-09-06T04:00:00Z"}, // a day with no midnight
		{"A79-{series}7398{seq:2}{check}Z9", "UTC", "", "2026-01-01T00:00:00Z", "A79-927398077Z9", ""},
	} {
		p, err := Parse(c.pattern, c.zone, c.starts)
		check.OK(t, err)
		at, _ := time.Parse(time.RFC3339, c.at)
		period := p.At(at.UnixMilli()).Of("92")
		check.Is(t, c.pattern+" at "+c.at, string(period.Append([]byte("5"), 7)), "5"+c.want)
		check.Is(t, "its width", period.Width(), len(c.want))
		if next, ever := p.Renews(at.UnixMilli()); ever || c.renews != "" {
			check.Is(t, "when it renews", time.UnixMilli(next).UTC().Format(time.RFC3339), c.renews)
		}
	}
}

func TestACalendarThatCannotWorkIsRefused(t *testing.T) {
	for _, c := range []struct{ pattern, starts, cause string }{
		{"{fiscal_start}{seq:3}", "", "needs year_starts"}, {"{yyyy}{seq:3}", "04-01", "only for a pattern with"}, {"{quarter}{seq:3}", "02-30", "up to 28"},
		{"{week}{HH}{seq:3}", "", "time of day"}, {"{check}{seq:3}", "", "after {seq:N}"},
		{"{yyyy}{quarter}{seq:3}", "02-01", "twice in a year"}, {"{fiscal_start}{MM}{seq:3}", "04-06", "twice in a year"},
	} {
		p, err := Parse(c.pattern, "", c.starts)
		if err == nil {
			err = p.Splits()
		}
		check.Is(t, c.pattern+" is refused", err != nil, true)
		check.Has(t, err.Error(), c.cause)
	}
}

// Lifts and closing rest on the order of periods, and backdating on their staying open.
func TestPeriodsSortByTimeAndStayOpenForBackdating(t *testing.T) {
	fields := []string{"{yyyy}", "{yy}", "{MM}", "{dd}", "{fiscal_start}", "{fiscal_end:2}", "{quarter}", "{week}"}
	rapid.Check(t, func(t *rapid.T) {
		text := "{seq:3}"
		for _, field := range rapid.SliceOfNDistinct(rapid.SampledFrom(fields), 1, 3, rapid.ID).Draw(t, "fields") {
			text += field
		}
		zone := rapid.SampledFrom([]string{"UTC", "America/Santiago", "Pacific/Kiritimati"}).Draw(t, "zone")
		p, err := Parse(text, zone, rapid.SampledFrom([]string{"01-01", "02-01", "04-06", "12-28"}).Draw(t, "starts"))
		if err != nil {
			p, err = Parse(text, zone, "")
		}
		if err != nil || p.Recurs() || p.Splits() != nil {
			return
		}
		now := time.Date(2036+rapid.IntRange(0, 20).Draw(t, "year"), 1, 1, rapid.IntRange(0, 9000).Draw(t, "hour"), 0, 0, 0, time.UTC).UnixMilli()
		for range 15 {
			next, _ := p.Renews(now)
			key, later := p.At(now).Key, p.At(next).Key
			if p.At(next-1).Key != key || p.Order(later) <= p.Order(key) || !p.IsKey(key) {
				t.Fatalf("%s (%s) is followed by %s (%s)", key, p.Order(key), later, p.Order(later))
			}
			oldest, _, _ := p.On(dayOf(time.UnixMilli(now).In(p.zone)).AddDate(0, 0, -p.MostBackdateDays()).Format(time.DateOnly), now)
			if closed := p.OldBefore(now + 24*3600_000); p.Order(oldest.Key) < closed {
				t.Fatalf("in %s, %s may be asked for, and periods before %s are closed", key, oldest.Key, closed)
			}
			now = next
		}
	})
}
