package admin

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/clock"
)

// Why numbers have no entry (rule L2).
const (
	skippedByLift = "lift"    // they are at or below a floor
	skippedLost   = "lost"    // a commit failed, or the database has lost it and was healed
	skippedSoFar  = "pending" // their commit may be on its way
)

// pendingMS outlasts any transaction of the ledger.
const pendingMS = 10_000

// LedgerItem is the IDs of one key, or a run of numbers that no key has.
type LedgerItem struct {
	ID      string `json:"id,omitempty"`
	Key     string `json:"key,omitempty"`
	Time    string `json:"time,omitempty"`
	Date    string `json:"date,omitempty"`
	First   string `json:"first,omitempty"`
	Last    string `json:"last,omitempty"` // also of a key with several IDs
	Skipped string `json:"skipped,omitempty"`
	Count   int64  `json:"count,string"`
	Series  string `json:"series,omitempty"`
	Period  string `json:"period,omitempty"`
}

// LedgerQuery selects a page of a ledger.
type LedgerQuery struct {
	Code   string // of a biz, or of one series
	Period string // unless empty, only this one
	After  string // the next of the page before
	Limit  int
}

// place is how far a listing has come.
type place struct {
	code, period string
	number       int64
}

func (p place) String() string { return fmt.Sprintf("%d/%s/%s", p.number, p.period, p.code) }

func parsePlace(text string) (place, error) {
	if text == "" {
		return place{}, nil
	}
	fields := strings.SplitN(text, "/", 3)
	number, err := strconv.ParseInt(fields[0], 10, 64)
	if err != nil || number < 0 || len(fields) < 3 {
		return place{}, service.Invalid("after must be the next of an earlier page, not %.60q", text)
	}
	return place{fields[2], fields[1], number}, nil
}

// listing is one page as it is read.
type listing struct {
	*Admin
	LedgerQuery
	from  place
	items []LedgerItem
	next  string // once the page is full
}

// Ledger lists every number of a biz by series, period and count. A page may have two items more than the limit.
func (a *Admin) Ledger(ctx context.Context, q LedgerQuery) (items []LedgerItem, next string, err error) {
	row, err := a.catalog.Get(ctx, q.Code)
	if err != nil {
		return nil, "", err
	}
	output := biz.NewOutput(row.Output)
	l := &listing{Admin: a, LedgerQuery: q, items: []LedgerItem{}}
	l.Period = strings.NewReplacer("-", "", "/", "", ".", "", "Q", "", "W", "").Replace(q.Period)
	l.from, err = parsePlace(q.After)
	switch {
	case err != nil:
		return nil, "", err
	case !row.Ledger:
		return nil, "", service.Invalid(`biz %q keeps no ledger; only one that was created with "ledger":true does`, row.Code)
	case q.Period != "" && output.Pattern == nil:
		return nil, "", service.Invalid("biz %q has no pattern, and so no periods", row.Code)
	case q.Period != "" && !output.Pattern.IsKey(l.Period):
		return nil, "", service.Invalid("period must be the date as the IDs of biz %q have it, such as %s", row.Code, output.PeriodAt(a.cfg.Guard.StoreNow()))
	}
	ctx, cancel := context.WithTimeout(dao.FromPrimary(ctx), BulkTimeout)
	defer cancel()
	if biz.HasSeries(row) {
		err = l.addSeries(ctx, row)
	} else {
		err = l.addBiz(ctx, row)
	}
	return l.items, l.next, service.Unavailable("the database", err)
}

func (l *listing) addSeries(ctx context.Context, parent dao.Biz) error {
	rows, err := l.store.Bizs(ctx, l.from.code)
	for after := l.from.code; err == nil; {
		for _, row := range rows {
			if row.Parent != parent.Code {
				continue
			}
			if err := l.addBiz(ctx, biz.Follow(parent, row)); err != nil || l.next != "" {
				return err
			}
			after = row.Code
		}
		rows, err = l.store.List(ctx, dao.Page{Parent: parent.Code, After: after, Limit: l.Limit})
		if len(rows) == 0 {
			break
		}
	}
	return err
}

// addBiz is for a biz or a series.
func (l *listing) addBiz(ctx context.Context, row dao.Biz) error {
	var from place
	if l.from.code == row.Code {
		from = l.from
	}
	if row.Pattern == "" {
		return l.addCounter(ctx, row, row.Counter, from.number)
	}
	if period := l.Period; period != "" || from.period != "" {
		if period == "" {
			period = from.period
		}
		c, err := l.store.Counter(ctx, row.Code, period)
		if err == nil {
			err = l.addCounter(ctx, row, c, from.number)
		}
		if err != nil || l.next != "" || l.Period != "" {
			return err
		}
	}
	for after := (dao.Counter{Code: row.Code, Period: from.period}); ; {
		periods, err := l.store.Periods(ctx, after, periodsAtOnce)
		if err != nil || len(periods) == 0 {
			return err
		}
		for _, after = range periods {
			if after.Code != row.Code {
				return nil
			}
			if err := l.addCounter(ctx, row, after, 0); err != nil || l.next != "" {
				return err
			}
		}
	}
}

const periodsAtOnce = 16

// addCounter lists the numbers above one. The counter was read before its entries are, so a number below its top with no entry is skipped.
func (l *listing) addCounter(ctx context.Context, row dao.Biz, c dao.Counter, after int64) error {
	output, now := biz.NewOutput(row.Output), l.cfg.Guard.StoreNow()
	run := runs{format: output.FormatOf(row, c.Period), like: LedgerItem{Period: c.Period}}
	if row.Parent != "" {
		run.like.Series = biz.SeriesName(row)
	}
	stride := l.cfg.Stride
	if row.Parent != "" || c.Period != "" { // which are not striped
		stride = 1
	}
	entries, err := l.ledger.Entries(ctx, dao.LedgerPage{Code: row.Code, Period: c.Period, After: after, Limit: l.Limit})
	if err != nil {
		return err
	}
	for _, e := range entries {
		l.items = append(l.items, run.skipped(after, e.First-1, e.Floor, e.Stride, now-e.Time < pendingMS)...)
		l.items, after = append(l.items, run.issued(e)), e.Last
		if len(l.items) >= l.Limit {
			l.next = place{row.Code, c.Period, after}.String()
			return nil
		}
	}
	written, err := l.ledger.Written(ctx, row.Code, c.Period)
	l.items = append(l.items, run.skipped(after, c.MaxID, output.Limit(row, c.Period).Floor, stride, now-written < pendingMS)...)
	if len(l.items) >= l.Limit {
		l.next = place{row.Code, c.Period, max(after, c.MaxID)}.String()
	}
	return err
}

// runs makes the items of one counter.
type runs struct {
	format service.Format
	like   LedgerItem
}

func (r runs) id(n int64) string { return string((&service.Batch{Format: r.format}).Append(nil, n)) }

func (r runs) issued(e dao.LedgerEntry) LedgerItem {
	item := r.like
	item.ID, item.Key, item.Time, item.Date, item.Count = r.id(e.First), e.Key, clock.Format(e.Time), e.Date, e.Len()
	if e.Len() > 1 {
		item.Last = r.id(e.Last)
	}
	return item
}

// skipped is the items for the numbers in (after, last]. A lift passes over every number. Above it, a biz with stripes
// can have lost only the numbers of stripe 0, which are the multiples of the stride.
func (r runs) skipped(after, last, floor, stride int64, recent bool) (items []LedgerItem) {
	add := func(last, stride int64, cause string) {
		from, to := after/stride, last/stride
		if to > from {
			item := r.like
			item.First, item.Last, item.Skipped, item.Count = r.id((from+1)*stride), r.id(to*stride), cause, to-from
			items, after = append(items, item), last
		}
	}
	add(min(floor, last), 1, skippedByLift)
	if recent {
		add(last, stride, skippedSoFar)
	}
	add(last, stride, skippedLost)
	return items
}

// prepareLedger finds out, before a biz with a ledger is created, whether the database can keep one.
func (a *Admin) prepareLedger(ctx context.Context, fields biz.Fields) error {
	if fields.Ledger == nil || !*fields.Ledger {
		return nil
	}
	if err := a.cfg.Guard.Readable(ctx); err != nil {
		return err
	}
	if err := a.ledger.PrepareLedger(ctx); err != nil {
		a.log.Warn("the ledger's table could not be made", zap.Error(err))
		return service.Fail(service.ErrStoreUnavailable, "the table idmint_ledger could not be made; if the nodes' account has no DDL rights, apply `idmint schema` with its grants")
	}
	return nil
}
