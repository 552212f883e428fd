package node

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// trialEvery is how often a node that has never been able to reserve tries again.
const trialEvery = 200 * time.Millisecond

// trial finds out whether a new node could reserve at all. Until then it is not ready, so that a deploy does not replace
// nodes that hold IDs with nodes that can get none.
type trial struct {
	passed  atomic.Bool
	refusal atomic.Pointer[error] // of the last write
}

// run makes a write that matches no row. A database that is read-only, or an account with no right, refuses even that.
func (t *trial) run(ctx context.Context, n *Node, table dao.Sequences) {
	for pause := trialEvery / 20; ; pause = min(2*pause, trialEvery) {
		fence, err := n.Guard.Fence(ctx)
		if err == nil && n.databaseHealth().Serving {
			err = service.Do(ctx, func(ctx context.Context) error { return table.SwapMaxID(ctx, fence, dao.Counter{}, 0, dao.Hint{}) })
			if err == nil || errors.Is(err, dao.ErrConflict) {
				t.passed.Store(true)
				return
			}
			t.refusal.Store(new(error(&service.Failure{Kind: service.ErrStoreUnavailable, Cause: err, Detail: "the database takes no writes; `idmint doctor` says why"})))
		}
		if service.Sleep(ctx, pause) != nil {
			return
		}
	}
}

// SegmentHealth is how segments stand. They must be on.
func (n *Node) SegmentHealth() service.Health {
	health := n.Status.Health()
	health.HasServed = n.trial.passed.Load() || n.Healer.Tally().Reserved > 0
	if refusal := n.trial.refusal.Load(); refusal != nil && !health.HasServed {
		health.Serving, health.Problem = false, cmp.Or(health.Problem, *refusal)
	}
	health.Starting = health.Starting || !n.Catalog.Warmed() || (!health.HasServed && health.Problem == nil)
	return health
}
