package catalog

import (
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// limiter is that of a biz with a max_rate, which all its series share. It begins full.
func (e *entry) limiter(maxRate int64) *rate.Limiter {
	if parent := e.biz.Parent(); parent != nil {
		if whole := e.catalog.known(parent.Code()); whole != nil {
			e = whole
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.rate == nil || e.rate.Limit() != rate.Limit(maxRate) {
		e.rate = rate.NewLimiter(rate.Limit(maxRate), int(biz.Burst(maxRate)))
	}
	return e.rate
}

// withinRate makes a draw unless that would pass the biz's max_rate. One that fails does not count.
func (e *entry) withinRate(r biz.Request, draw func() error) error {
	row := &e.biz.View().Row
	if row.MaxRate == 0 || row.Deleted || e.catalog.admit(r, row) != nil { // a caller with no token must not use up the others' share
		return draw()
	}
	now := time.Now()
	taken := e.limiter(row.MaxRate).ReserveN(now, int(r.Count))
	if wait := taken.DelayFrom(now); wait > 0 {
		taken.CancelAt(now)
		return &service.Failure{Kind: service.ErrRateLimited, Cause: service.RetryAfter(wait),
			Detail: fmt.Sprintf("biz %q gives %d IDs a second on each node (its max_rate); slow down", e.wholeCode(), row.MaxRate)}
	}
	err := draw()
	if err != nil {
		taken.CancelAt(now)
	}
	return err
}

func (e *entry) wholeCode() string {
	if parent := e.biz.Parent(); parent != nil {
		return parent.Code()
	}
	return e.biz.Code()
}
