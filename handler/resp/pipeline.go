package resp

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

const (
	bizsAtOnce = 8
	// A pipeline may come in many reads. Once it has waited for request_timeout, its other commands wait
	// for only this share of that.
	hurry = 20
)

// increment is an INCR or INCRBY, and later its answer.
type increment struct {
	biz.Request
	last int64
	err  error
}

// settle answers the increments that could not be served from memory, and those that came after them. They
// wait together, and those of one biz share one draw.
func (s *session) settle() {
	if len(s.waiting) == 0 {
		return
	}
	ctx, done := s.wait()
	defer done()

	byCode := map[string][]*increment{}
	for i := range s.waiting {
		byCode[s.waiting[i].Code] = append(byCode[s.waiting[i].Code], &s.waiting[i])
	}
	var draws errgroup.Group
	draws.SetLimit(bizsAtOnce)
	for _, group := range byCode {
		draws.Go(func() error {
			s.server.drawTogether(ctx, group)
			return nil
		})
	}
	_ = draws.Wait()
	for _, i := range s.waiting {
		s.reply(i)
	}
	s.waiting = s.waiting[:0]
}

// wait bounds a wait for the stores.
func (s *session) wait() (ctx context.Context, done func()) {
	patience, hurried := s.server.requestTimeout, time.Now().Before(s.hurryUntil)
	if hurried {
		patience /= hurry
	}
	ctx, cancel := context.WithTimeout(s.server.aborted, patience)
	return ctx, func() {
		if ctx.Err() != nil && !hurried {
			s.hurryUntil = time.Now().Add(s.server.requestTimeout)
		}
		cancel()
	}
}

// drawTogether falls back on one draw for each, if the sum is too much or one of them is invalid.
func (s *Server) drawTogether(ctx context.Context, group []*increment) {
	all := group[0].Request
	for _, i := range group[1:] {
		all.Count, all.Needs = all.Count+i.Count, all.Needs|i.Needs
	}
	var batch service.Batch
	err := service.ErrInvalid
	if all.Count <= maxIncrement {
		err = s.catalog.Draw(ctx, all, &batch)
	}
	apart := len(group) > 1 && (errors.Is(err, service.ErrInvalid) || errors.Is(err, service.ErrExhausted) || errors.Is(err, service.ErrRateLimited))
	for k, i := range group {
		switch {
		case apart:
			s.drawTogether(ctx, group[k:k+1])
		case err != nil:
			i.err = err
		default:
			i.last = takeLast(&batch, i.Count)
		}
	}
}

// takeLast removes n numbers from the front of a batch, and returns the ID of the last.
func takeLast(batch *service.Batch, n int64) int64 {
	for n > batch.Ranges[0].Len() {
		n -= batch.Ranges[0].Len()
		batch.Ranges = batch.Ranges[1:]
	}
	last := batch.Ranges[0].Head(n).Last
	if n < batch.Ranges[0].Len() {
		batch.Ranges[0] = batch.Ranges[0].Skip(n)
	} else {
		batch.Ranges = batch.Ranges[1:]
	}
	return batch.Number(last)
}
