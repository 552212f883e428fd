package admin_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/node"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/memnode"
)

// testNode is a node with a witness, on a store of its own.
type testNode struct {
	*node.Node
	t     *testing.T
	store *memstore.Store
}

func onNode(t *testing.T, test func(*testing.T, testNode)) {
	synctest.Test(t, func(t *testing.T) {
		store := memstore.New()
		cfg := memnode.Config(store)
		cfg.Witness = true
		n, _ := memnode.Start(t, cfg)
		synctest.Wait()
		test(t, testNode{n, t, store})
	})
}

func (n testNode) create(code string, fields biz.Fields) {
	n.t.Helper()
	_, err := n.Admin.Create(n.t.Context(), code, fields)
	check.OK(n.t, err)
}

func (n testNode) update(code string, fields biz.Fields) {
	n.t.Helper()
	_, err := n.Admin.Update(n.t.Context(), code, fields)
	check.OK(n.t, err)
}

func (n testNode) draw(code string) (service.Batch, error) {
	var batch service.Batch
	err := n.Catalog.Draw(n.t.Context(), biz.Request{Code: code, Count: 1}, &batch)
	return batch, err
}

func (n testNode) nextID(code string) string {
	n.t.Helper()
	batch, err := n.draw(code)
	check.OK(n.t, err)
	return string(batch.Append(nil, batch.Ranges[0].First))
}

func (n testNode) refuses(code string, want error) {
	n.t.Helper()
	_, err := n.draw(code)
	check.Fails(n.t, "a draw from "+code, err, want)
}

func from(maxID int64) biz.Fields { return biz.Fields{MaxID: &maxID} }

func TestANewBizCountsFromAboveItsMaxID(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		n.refuses("order", service.ErrUnknownBiz)
		n.create("order", from(11000))
		check.Is(t, "the first ID", n.nextID("order"), "11001")

		_, err := n.Admin.Create(t.Context(), "order", from(0))
		check.Fails(t, "a second create", err, service.ErrExists)
		check.Is(t, "the next ID", n.nextID("order"), "11002")
	})
}

func TestABizThatCannotBeServedIsNotCreated(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		for code, fields := range map[string]biz.Fields{
			"a space":       {},
			"no_step":       {Step: new(int64(0))},
			"without_redis": {Mode: new(dao.ModeRedis)},
			"above_ceiling": {MaxID: new(int64(11)), Ceiling: new(int64(10))},
		} {
			_, err := n.Admin.Create(t.Context(), code, fields)
			check.Fails(t, code, err, service.ErrInvalid)
		}
		rows, _, err := n.Admin.List(t.Context(), dao.Page{Limit: 10})
		check.OK(t, err)
		check.Is(t, "the number of bizs", len(rows), 0)
	})
}

func TestALiftDropsHeldRangesAndCannotBeUndone(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		n.create("order", from(0))
		n.nextID("order")
		n.update("order", from(50000))
		check.Is(t, "the ID after the lift", n.nextID("order"), "50001")

		_, err := n.Admin.Update(t.Context(), "order", from(7))
		check.Fails(t, "a lower max_id", err, service.ErrInvalid)
	})
}

func TestAHaltedBizIssuesNothingUntilItIsResumed(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		n.create("order", from(0))
		first := n.nextID("order")
		n.update("order", biz.Fields{Halted: new(true)})
		n.refuses("order", service.ErrHalted)
		n.update("order", biz.Fields{Halted: new(false)})
		check.Is(t, "a repeat of the first ID", n.nextID("order") == first, false)
	})
}

// lateRead delays one read of a period, when told to.
type lateRead struct {
	dao.Sequences
	next atomic.Bool
}

func (s *lateRead) Counter(ctx context.Context, code, period string) (dao.Counter, error) {
	if s.next.Swap(false) {
		time.Sleep(100 * time.Millisecond)
	}
	return s.Sequences.Counter(ctx, code, period)
}

func TestARefusalFromBeforeAChangeDoesNotStand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memstore.New()
		cfg, late := memnode.Config(store), &lateRead{Sequences: store}
		cfg.Witness, cfg.Stores.Databases[0].Sequences = true, late
		started, _ := memnode.Start(t, cfg)
		n := testNode{started, t, store}
		time.Sleep(time.Minute)
		n.create("order", biz.Fields{Pattern: new("{yyyy}{seq:9}")})
		n.nextID("order")
		n.update("order", biz.Fields{Halted: new(true)})
		time.Sleep(time.Minute)

		late.next.Store(true)
		go func() { _, _ = n.draw("order") }()
		synctest.Wait()
		n.update("order", biz.Fields{Halted: new(false)})
		n.nextID("order")
	})
}

func TestABizStopsAtItsCeilingUntilThatIsRaised(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		n.create("order", biz.Fields{Ceiling: new(int64(1))})
		check.Is(t, "the only ID", n.nextID("order"), "1")
		n.refuses("order", service.ErrExhausted)
		n.update("order", biz.Fields{Ceiling: new(int64(2))})
		check.Is(t, "the ID under the new ceiling", n.nextID("order"), "2")
	})
}

func TestADeletedBizComesBackAboveAllThatItReserved(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		n.create("order", biz.Fields{})
		n.nextID("order")
		row, err := n.Catalog.Get(t.Context(), "order")
		check.OK(t, err)
		check.OK(t, n.Admin.Delete(t.Context(), "order"))
		n.refuses("order", service.ErrUnknownBiz)
		check.Fails(t, "a second delete", n.Admin.Delete(t.Context(), "order"), service.ErrUnknownBiz)
		_, err = n.Admin.Update(t.Context(), "order", from(5000))
		check.Fails(t, "an update", err, service.ErrUnknownBiz)

		n.create("order", biz.Fields{})
		check.Is(t, "the next ID", n.nextID("order"), fmt.Sprint(row.MaxID+1))
	})
}

func TestAListIsPagedByCode(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		for _, code := range []string{"d", "b", "a", "c"} {
			n.create(code, biz.Fields{})
		}
		rows, next, err := n.Admin.List(t.Context(), dao.Page{Limit: 2})
		check.OK(t, err)
		check.Is(t, "the first page", fmt.Sprint(codes(rows), next), "[a b]b")
		rows, next, err = n.Admin.List(t.Context(), dao.Page{Limit: 2, After: next})
		check.OK(t, err)
		check.Is(t, "the last page", fmt.Sprint(codes(rows), next), "[c d]")
	})
}

func codes(rows []dao.Biz) (all []string) {
	for _, row := range rows {
		all = append(all, row.Code)
	}
	return all
}

func TestOnlyAnOpaqueIDMapsBackToItsCount(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		n.create("coupon", biz.Fields{OpaqueDigits: new(12)})
		n.nextID("coupon")
		read, _, err := n.Admin.ReadCode(t.Context(), "coupon", n.nextID("coupon"))
		check.OK(t, err)
		check.Is(t, "the count", read.Count, 2)

		_, _, err = n.Admin.ReadCode(t.Context(), "coupon", "1234567890123")
		check.Fails(t, "an ID that is too long", err, service.ErrInvalid)
		n.create("plain", biz.Fields{})
		_, _, err = n.Admin.ReadCode(t.Context(), "plain", "1")
		check.Fails(t, "a plain biz", err, service.ErrInvalid)
	})
}

func TestEndingAFloorFreesOnlyNewSeries(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		n.create("invoice", biz.Fields{Series: new(true)})
		n.refuses("invoice", service.ErrInvalid)
		check.Is(t, "the first ID", n.nextID("invoice:old"), "1")
		n.update("invoice", from(50000))
		check.Is(t, "a new series under the floor", n.nextID("invoice:under"), "50001")

		_, err := n.Admin.EndFloor(t.Context(), "invoice", false)
		check.OK(t, err)
		check.Is(t, "a new series", n.nextID("invoice:new"), "1")
		check.Is(t, "the old series", n.nextID("invoice:old"), "50001")
	})
}

func TestALiftOutlivesARestore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memstore.New()
		cfg := memnode.Config(store)
		cfg.Witness = true
		started, stop := memnode.Start(t, cfg)
		n := testNode{started, t, store}
		n.create("order", from(0))
		backup := store.Dump()
		n.update("order", from(50000))
		stop()

		store.Restore(backup)
		n.Node, _ = memnode.Start(t, cfg)
		batch, err := n.draw("order")
		check.OK(t, err)
		if id := batch.Ranges[0].First; id <= 50000 {
			t.Errorf("the ID after the restore is %d", id)
		}
	})
}

// brokenTable fails admin changes while it is down.
type brokenTable struct {
	dao.Sequences
	down atomic.Bool
}

func (b *brokenTable) Change(ctx context.Context, code string, edit dao.Edit) (dao.Biz, error) {
	if b.down.Load() {
		return dao.Biz{}, errors.New("connection refused")
	}
	return b.Sequences.Change(ctx, code, edit)
}

func TestAChangeThatTheDatabaseFailsHasNoEffect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memstore.New()
		table := &brokenTable{Sequences: store}
		cfg := memnode.Config(store)
		cfg.Stores.Databases[0].Sequences = table
		started, _ := memnode.Start(t, cfg)
		n := testNode{started, t, store}
		n.create("order", from(0))

		table.down.Store(true)
		check.Fails(t, "a delete", n.Admin.Delete(t.Context(), "order"), service.ErrStoreUnavailable)
		check.Is(t, "the first ID", n.nextID("order"), "1")
	})
}

func TestANewCallerTokenWorksOnAnotherNodeAtOnce(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		cfg := memnode.Config(n.store)
		cfg.Name, cfg.Witness = "b", true
		other, _ := memnode.Start(t, cfg)
		draw := func(token string) error {
			return other.Catalog.Draw(t.Context(), biz.Request{Code: "order", Count: 1, Token: token}, new(service.Batch))
		}
		n.create("order", biz.Fields{Tokens: &[]string{"old"}})
		check.OK(t, draw("old"))
		n.update("order", biz.Fields{Tokens: &[]string{"new"}})
		check.OK(t, draw("new"))
		check.Fails(t, "the replaced token", draw("old"), service.ErrUnauthorized)
	})
}
