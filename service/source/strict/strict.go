// Package strict is strict mode: every request is counted in the database, by a write that is sent after it arrived.
// So the IDs of all nodes are in order.
package strict

import (
	"context"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/counter"
	"github.com/idmint/idmint/service/source"
)

// Mode needs to know of an outage of the database, in which a request fails at once (rule B3).
func Mode(tasks *service.Tasks, random service.Random, outage func() error) source.Mode {
	return source.Mode{New: func(c *source.Counter) source.Source {
		take := func(ctx context.Context, n int64) (dao.Range, error) {
			got, err := c.Reserve(ctx, counter.Request{Mode: dao.ModeStrict, Exactly: n})
			return got.Range, err
		}
		return strict{source.NewQueue(source.Dividing(take), c, tasks, random), outage}
	}}
}

type strict struct {
	*source.Queue
	outage func() error
}

// Draw implements source.Source.
func (s strict) Draw(ctx context.Context, r biz.Request, batch *service.Batch) error {
	if err := s.outage(); err != nil {
		return err
	}
	return s.Queue.Draw(ctx, r, batch)
}
