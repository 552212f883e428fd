package reserve_test

import (
	"context"
	"errors"
	"testing"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/reserve"
	"github.com/idmint/idmint/service/witness"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/memnode"
)

func sized(n int64) reserve.Want {
	return reserve.Want{Mode: dao.ModeSegment, Size: func(dao.Biz, int64) reserve.Order { return reserve.Order{Count: n} }}
}

func take(t *testing.T, c *reserve.Counter) (reserve.Reservation, error) {
	return c.Reserve(t.Context(), 0, sized(10))
}

func takes(t *testing.T, c *reserve.Counter, first int64) reserve.Reservation {
	t.Helper()
	got, err := take(t, c)
	check.OK(t, err)
	check.Is(t, "the range", got.Range, dao.Range{First: first, Last: first + 9, Stride: 1})
	return got
}

// meddler lets a test act around the next compare-and-set.
type meddler struct {
	dao.Sequences
	before func()
	reply  error
}

func (m *meddler) SwapMaxID(ctx context.Context, fence string, old dao.Counter, maxID int64, hint dao.Hint) error {
	before, reply := m.before, m.reply
	m.before, m.reply = nil, nil
	if before != nil {
		before()
	}
	return errors.Join(m.Sequences.SwapMaxID(ctx, fence, old, maxID, hint), reply)
}

func (m *meddler) in(cfg *reserve.Config) { m.Sequences, cfg.Stripes[0] = cfg.Stripes[0], m }

func TestALostRaceReadsAgain(t *testing.T) {
	b := memnode.NewBiz(t, dao.ModeSegment, 10)
	rival, _ := b.NewCounter()
	c, _ := b.NewCounter((&meddler{before: func() { takes(t, rival, 1) }}).in)
	takes(t, c, 11)
}

func TestAWriteWithNoReplyYieldsNoRange(t *testing.T) {
	c, _ := memnode.NewBiz(t, dao.ModeSegment, 10).NewCounter((&meddler{reply: errors.New("lost")}).in)
	_, err := take(t, c)
	check.Fails(t, "a lost reply", err, service.ErrStoreUnavailable)
	takes(t, c, 11)
}

func TestARewindHaltsTheRowUntilItIsLifted(t *testing.T) {
	for _, mode := range []string{dao.ModeSegment, dao.ModeStrict} {
		b := memnode.NewBiz(t, mode, 10)
		c, view := b.NewCounter()
		next := func() (err error) {
			if mode == dao.ModeStrict {
				_, err = c.Increment(t.Context(), 10)
			} else {
				_, err = take(t, c)
			}
			return err
		}
		dump := b.Dump()
		check.OK(t, next())
		check.OK(t, next())
		b.Restore(dump)
		check.Fails(t, mode, next(), service.ErrHalted)
		check.Is(t, "rewound_from", b.Row().RewoundFrom, 20)
		check.Is(t, "the view knows", view.Rewind != nil, true)

		b.Edit(func(row *dao.Biz) { row.MaxID, row.Halted, row.RewoundFrom = 20, false, 0 })
		check.OK(t, next())
		check.Is(t, "the rewind after a lift", view.Rewind, nil)
	}
}

func TestARewindIsSeenThoughOthersHaveCountedPastIt(t *testing.T) {
	b := memnode.NewBiz(t, dao.ModeSegment, 10)
	c, _ := b.NewCounter()
	dump := b.Dump()
	takes(t, c, 1)
	takes(t, c, 11)
	b.Restore(dump)
	other, _ := b.NewCounter()
	_, err := other.Reserve(t.Context(), 0, sized(1000))
	check.OK(t, err)
	_, err = take(t, c)
	check.Fails(t, "a reservation", err, service.ErrHalted)
}

func TestTheWitnessVouchesForNothingInAnotherServicesTable(t *testing.T) {
	b, record := memnode.NewBiz(t, dao.ModeSegment, 10), witness.New(memstore.New())
	leaf := func(cfg *reserve.Config) { cfg.Witness, cfg.Table = record, dao.Table{Dialect: dao.DialectLeaf} }
	dump := b.Dump()
	first, _ := b.NewCounter(leaf)
	takes(t, first, 1)
	b.Restore(dump)
	second, _ := b.NewCounter(leaf)
	_, err := take(t, second)
	check.Fails(t, "a reservation", err, service.ErrHalted)
}

func TestTheWitnessLiftsARestoredRowForANewNode(t *testing.T) {
	b, record := memnode.NewBiz(t, dao.ModeSegment, 10), witness.New(memstore.New())
	witnessed := func(cfg *reserve.Config) { cfg.Witness = record }
	dump := b.Dump()
	first, _ := b.NewCounter(witnessed)
	got := takes(t, first, 1)
	check.OK(t, first.GiveBack(t.Context(), got.Receipt, 5))
	check.Is(t, "max_id after the give-back", b.Row().MaxID, 5)
	b.Restore(dump)
	second, _ := b.NewCounter(witnessed)
	takes(t, second, 6)
}

func TestNumbersGoBackOnlyIfNoOneHasWrittenSince(t *testing.T) {
	b := memnode.NewBiz(t, dao.ModeSegment, 10)
	one, _ := b.NewCounter()
	other, _ := b.NewCounter()
	early, late := takes(t, one, 1), takes(t, other, 11)
	check.OK(t, one.GiveBack(t.Context(), early.Receipt, 3))
	check.Is(t, "max_id", b.Row().MaxID, 20)
	check.OK(t, other.GiveBack(t.Context(), late.Receipt, 13))
	check.Is(t, "max_id", b.Row().MaxID, 13)
}
