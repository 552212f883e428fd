// Package audit reads the audit trail, and keeps it within its bounds. The store writes each event, in the
// transaction of its change.
package audit

import (
	"context"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/deployment"
)

const (
	keptFor     = 400 * 24 * time.Hour // a yearly review still sees the whole year
	keptEvents  = 10_000_000
	pruneEvery  = time.Hour
	pruneAtOnce = 1000
)

// Trail is the audit trail of a deployment.
type Trail struct {
	Store dao.Trail
	Guard *deployment.Guard
}

// Events reads a page. next is the Before of the following page, or 0 on the last. With a prefix, a page that
// is not the last may be short.
func (t Trail) Events(ctx context.Context, page dao.EventPage) (events []dao.Event, next int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, service.StoreTimeout)
	defer cancel()
	if err := t.Guard.Readable(ctx); err != nil {
		return nil, 0, err
	}
	limit := page.Limit
	page.Limit++
	events, next, err = t.Store.Events(ctx, page)
	if len(events) > limit {
		events, next = events[:limit], events[limit-1].Number
	}
	return events, next, deployment.Explain(err)
}

// Run deletes old events until ctx ends. What fails is left for the next time.
func (t Trail) Run(ctx context.Context) {
	for service.Sleep(ctx, pruneEvery) == nil {
		_, err := t.Guard.Fence(ctx)
		for deleted := int64(pruneAtOnce); err == nil && deleted == pruneAtOnce; {
			deleted, err = service.Bounded(ctx, func(ctx context.Context) (int64, error) {
				return t.Store.Prune(ctx, t.Guard.StoreNow()-keptFor.Milliseconds(), keptEvents, pruneAtOnce)
			})
		}
	}
}
