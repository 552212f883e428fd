package biz

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/format/pattern"
)

// This file has what a request may say of the document that it numbers: a key for the ledger, and a date.

const maxKeyBytes = 255

func admitKey(r Request, row *dao.Biz) error {
	switch {
	case !row.Ledger && r.Key != "" && !r.KeyIsOptional:
		return service.Invalid("biz %q keeps no ledger, so a key would not give the same number again; leave out key", row.Code)
	case !row.Ledger:
		return nil
	case r.Key == "":
		return service.Invalid("biz %q keeps a ledger, so each request needs a key: use /segment/get with key= or the header Idempotency-Key", row.Code)
	case len(r.Key) > maxKeyBytes || !utf8.ValidString(r.Key) || strings.ContainsFunc(r.Key, unicode.IsControl):
		return service.Invalid("a key must be up to %d bytes of UTF-8, with no control character", maxKeyBytes)
	}
	return nil
}

// PeriodOn is the period of a request's date, at a time in Unix milliseconds. If the date is only too long ago, it gives both the
// period and the error.
func (v *View) PeriodOn(date string, now int64) (*pattern.Period, error) {
	dated := v.Output.Pattern
	if dated == nil || dated.MostBackdateDays() < 0 {
		return nil, service.Invalid("biz %q has no pattern with a date, or has a time of day too; leave out date", v.Row.Code)
	}
	period, daysAgo, err := dated.On(date, now)
	if err != nil {
		return nil, service.Invalid("%v", err)
	}
	if daysAgo < 0 {
		return nil, service.Invalid("date %s has not begun in %s", date, v.Row.Timezone)
	}
	if daysAgo > v.Row.BackdateDays {
		err = service.Invalid("date %s is %d days ago, and biz %q allows %d (its backdate_days)", date, daysAgo, v.Row.Code, v.Row.BackdateDays)
	}
	return period.Of(SeriesName(v.Row)), err
}

// FormatOf writes the IDs of one of a row's counters. It is nil for plain numbers.
func (o *Output) FormatOf(row dao.Biz, period string) service.Format {
	if o.Pattern == nil {
		return o.Format
	}
	return o.Pattern.Period(period).Of(SeriesName(row))
}

func checkDocuments(row dao.Biz) error {
	dated := NewOutput(row.Output).Pattern
	switch {
	case row.Ledger && row.Parent == "" && row.Mode != dao.ModeStrict:
		return service.Invalid("a biz with a ledger must be in strict mode")
	case dated != nil && dated.Splits() != nil:
		return service.Invalid("%v", dated.Splits())
	case row.BackdateDays == 0:
		return nil
	case dated == nil || dated.MostBackdateDays() < 0:
		return service.Invalid("backdate_days is only for a pattern with a date, and no time of day")
	case row.BackdateDays < 0 || row.BackdateDays > int64(dated.MostBackdateDays()):
		return service.Invalid("backdate_days must be from 0 to %d, since older periods of this pattern are closed", dated.MostBackdateDays())
	}
	return nil
}
