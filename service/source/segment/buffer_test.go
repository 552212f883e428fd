package segment_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/source"
	"github.com/idmint/idmint/service/source/refill"
	"github.com/idmint/idmint/service/source/segment"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/memnode"
)

type fixture struct {
	memnode.Biz
	source.Source
	view  *biz.Current
	t     *testing.T
	tasks *service.Tasks
}

func withBuffer(t *testing.T, test func(*testing.T, fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := fixture{Biz: memnode.NewBiz(t, dao.ModeSegment, 100), t: t, tasks: service.NewTasks()}
		defer f.tasks.Stop(t.Context())
		counter := f.NewCounter()
		f.view, f.Source = counter.Biz(), segment.Mode(segment.Config{
			Cover: time.Minute, StoreNow: func() int64 { return time.Now().UnixMilli() }, Pool: refill.NewPool(f.tasks, rand.Int64N), Tasks: f.tasks, Random: rand.Int64N,
		}).New(counter)
		test(t, f)
	})
}

// draws checks a request's ranges, and lets any refill end.
func (f fixture) draws(n int64, unbroken bool, want string) {
	f.t.Helper()
	var batch service.Batch
	r := biz.Request{Count: n, Needs: map[bool]biz.Needs{true: biz.Unbroken}[unbroken]}
	if !f.TryDraw(r, &batch) {
		check.OK(f.t, f.Draw(f.t.Context(), r, &batch))
	}
	check.Is(f.t, "the ranges", fmt.Sprint(batch.Ranges), want)
	synctest.Wait()
}

// rivalTakes reserves numbers as another node would.
func (f fixture) rivalTakes(n int64) { f.Edit(func(row *dao.Biz) { row.MaxID += n }) }

func TestARefillBeginsAtATenth(t *testing.T) {
	withBuffer(t, func(t *testing.T, f fixture) {
		f.draws(9, false, "[{1 9 1}]")
		check.Is(t, "max_id", f.Row().MaxID, 100)
		f.draws(1, false, "[{10 10 1}]")
		check.Is(t, "max_id", f.Row().MaxID, 200)
	})
}

func TestABatchSpansRangesUnlessItMustBeOneRun(t *testing.T) {
	for unbroken, want := range map[bool]string{false: "[{11 100 1} {151 160 1}]", true: "[{151 250 1}]"} {
		withBuffer(t, func(_ *testing.T, f fixture) {
			f.draws(1, false, "[{1 1 1}]")
			f.rivalTakes(50)
			f.draws(9, false, "[{2 10 1}]")
			f.draws(100, unbroken, want)
		})
	}
}

func TestAFreshRowDropsWhatItOutdates(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*dao.Biz)
		want string
	}{
		"a new step":      {func(row *dao.Biz) { row.Step = 5 }, "[{2 100 1}]"},
		"a lower ceiling": {func(row *dao.Biz) { row.Ceiling = 7 }, "[{2 7 1}]"},
		"a drop":          {func(row *dao.Biz) { row.DropGeneration++ }, "[]"},
		"a halt":          {func(row *dao.Biz) { row.Halted = true }, "[]"},
		"another mode":    {func(row *dao.Biz) { row.Mode = dao.ModeStrict }, "[]"},
	} {
		withBuffer(t, func(t *testing.T, f fixture) {
			f.draws(1, false, "[{1 1 1}]")
			f.view.Observe(f.Edit(c.edit))
			check.Is(t, "what is held after "+name, fmt.Sprint(f.Held()), c.want)
		})
	}
}

func TestAStopGivesBackDownToTheFirstBreak(t *testing.T) {
	for between, want := range map[int64]int64{0: 10, 50: 150} {
		withBuffer(t, func(t *testing.T, f fixture) {
			f.draws(1, false, "[{1 1 1}]")
			f.rivalTakes(between)
			f.draws(9, false, "[{2 10 1}]")
			f.tasks.Stop(t.Context())
			check.OK(t, f.Stop(t.Context()))
			check.Is(t, "max_id", f.Row().MaxID, want)
			check.Fails(t, "a later request", f.Draw(t.Context(), biz.Request{Count: 1}, new(service.Batch)), service.ErrStoreUnavailable)
		})
	}
}

func TestARangeStaysDroppedThoughARestoreUndoesTheChange(t *testing.T) {
	withBuffer(t, func(t *testing.T, f fixture) {
		f.draws(1, false, "[{1 1 1}]")
		before := f.Row()
		f.view.Observe(f.Edit(func(row *dao.Biz) { row.DropGeneration++ }))
		f.view.Observe(before)
		check.Is(t, "the ranges that are held", len(f.Held()), 0)
	})
}
