package heal

import (
	"context"
	"fmt"
	"slices"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/biz"
)

// maxLost is how many lost bizs have an alarm at a time.
const maxLost = 100

// LostBizs has an alarm for each biz that the second record knows, and the database has no definition of (rule V3).
// It is for one goroutine.
type LostBizs struct {
	table   dao.Sequences
	alarms  *alarm.Board
	codes   []string // that have an alarm
	suspect []string // that Review has yet to look at
}

// NewLostBizs makes one with none.
func NewLostBizs(table dao.Sequences, alarms *alarm.Board) *LostBizs {
	return &LostBizs{table: table, alarms: alarms}
}

// Add takes the codes of rows that were missing, which may be series. Past a page of them, it drops the rest.
func (l *LostBizs) Add(codes []string) {
	l.suspect = distinct(append(l.suspect, codes[:min(len(codes), service.PageSize-len(l.suspect))]...))
}

func (l *LostBizs) set(codes []string) {
	for _, code := range l.codes {
		if !slices.Contains(codes, code) {
			l.alarms.Set(alarm.BizLost, code, nil)
		}
	}
	for _, code := range codes {
		l.alarms.Set(alarm.BizLost, code, fmt.Errorf("the database has lost biz %q, which was made after its backup; "+
			"create or import it again as it was, and it goes on above its old IDs; or delete it", code))
	}
	l.codes = codes
}

// Review keeps the alarms of those that nobody has created again, or deleted. If the database fails, it changes nothing.
func (l *LostBizs) Review(ctx context.Context) {
	codes := distinct(slices.Concat(l.codes, l.suspect))
	if len(codes) == 0 {
		return
	}
	rows, err := service.ReadBizs(ctx, l.table, distinct(biz.WithPrefixes(codes...)))
	if err != nil {
		return
	}
	codes = slices.DeleteFunc(codes, func(code string) bool {
		_, maybeSeries := biz.ParentOf(code, rows)
		return maybeSeries || !biz.IsLost(rows[code])
	})
	l.suspect = nil
	l.set(codes[:min(len(codes), maxLost)])
}
