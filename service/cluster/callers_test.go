package cluster_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/access"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/status"
	"github.com/idmint/idmint/test/check"
)

func (m member) create(t *testing.T, code string, fields biz.Fields) {
	t.Helper()
	_, err := m.node.Admin.Create(t.Context(), code, fields)
	check.OK(t, err)
}

func (m member) draw(t *testing.T, code string, count int64) error {
	return m.node.Catalog.Draw(t.Context(), biz.Request{Code: code, Count: count}, new(service.Batch))
}

func TestCallersWhoAskForMoreThanIsHeldAreFailing(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, b member) {
		a.create(t, "order", biz.Fields{Step: new(int64(100)), MaxStep: new(int64(100))})
		for _, m := range []member{a, b} {
			check.OK(t, m.draw(t, "order", 1))
			m.table.down.Store(true)
		}
		for range 7 { // as a proxy would, each request tries both nodes
			check.Fails(t, "a's answer", a.draw(t, "order", 500), service.ErrStoreUnavailable)
			check.Fails(t, "b's answer", b.draw(t, "order", 500), service.ErrStoreUnavailable)
		}
		time.Sleep(15 * time.Second)
		view := a.View(t.Context(), access.Principal{})
		check.Is(t, "the callers", view.Callers, "failing")
		check.Is(t, "the biz", fmt.Sprint(view.Bizs[0].State, view.Bizs[0].Nodes, view.Bizs[0].Refused), "failing[a b] 7")
		check.OK(t, a.draw(t, "order", 1))
	})
}

func TestAHaltedBizIsAFindingWhileItIsCalled(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, b member) {
		a.create(t, "order", biz.Fields{Halted: new(true)})
		check.Is(t, "the view with no caller", a.summary(t), "[a=serving b=serving] served")
		check.Fails(t, "a draw", b.draw(t, "order", 1), service.ErrHalted)
		time.Sleep(news)
		check.Is(t, "the view", a.summary(t), "[a=serving b=serving biz_halted[b]] failing")
		time.Sleep(2 * time.Minute)
		check.Is(t, "the view once the caller has given up", a.summary(t), "[a=serving b=serving] served")
	})
}

func TestWhatRefusesCallersIsTheFirstFinding(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, b member) {
		a.create(t, "soon", biz.Fields{Ceiling: new(int64(5000))})
		a.create(t, "order", biz.Fields{Halted: new(true)})
		check.OK(t, a.draw(t, "soon", 1000))
		b.node.Alarms.Set(alarm.StripeDown, "", errors.New("down"))
		time.Sleep(news)
		check.Has(t, a.summary(t), "degraded stripe_down[b] ceiling_now[]] served")

		check.Fails(t, "a draw", a.draw(t, "order", 1), service.ErrHalted)
		check.Has(t, a.summary(t), "degraded biz_halted[a] stripe_down[b] ceiling_now[]] failing")

		b.node.Alarms.Set(alarm.Estimated, "", errors.New("estimated"))
		time.Sleep(news)
		check.Has(t, a.summary(t), "degraded "+string(alarm.Estimated)+"[b] biz_halted[a] stripe_down[b]")
	})
}

func TestPastRefusalsDoNotHideTheBizThatRunsDryFirst(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, _ member) {
		a.create(t, "calm", biz.Fields{Halted: new(true)})
		a.create(t, "short", biz.Fields{Step: new(int64(100)), MaxStep: new(int64(100))})
		check.Fails(t, "a draw", a.draw(t, "calm", 1), service.ErrHalted)
		_, err := a.node.Admin.Update(t.Context(), "calm", biz.Fields{Halted: new(false)})
		check.OK(t, err)
		check.OK(t, a.draw(t, "calm", 1))
		check.OK(t, a.draw(t, "short", 10))
		time.Sleep(news)
		check.Is(t, "the worst biz", a.View(t.Context(), access.Principal{}).Bizs[0].Code, "short")
	})
}

func TestAClockThatStaysBehindStaysAFinding(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, b member) {
		b.skewMS.Store(-60_000)
		time.Sleep(5 * time.Minute)
		check.Has(t, a.summary(t), "clock_wrong[b]")
		b.skewMS.Store(0)
		time.Sleep(time.Minute)
		check.Is(t, "the view once it is corrected", a.summary(t), "[a=serving b=serving] served")
	})
}

func TestMostNodesStoppedIsAFindingUntilTheyAreReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(30 * 365 * 24 * time.Hour)
		store, reports := memstore.New(), &reportStore{texts: map[string]string{}}
		a, b, c := join(t, "a", store, reports), join(t, "b", store, reports), join(t, "c", store, reports)
		time.Sleep(news)
		for _, m := range []member{b, c} {
			m.vanish()
			m.Stop(t.Context())
		}
		check.Is(t, "the view", a.summary(t), "[a=serving b=stopped c=stopped nodes_stopped[b c]] served")
		join(t, "d", store, reports)
		time.Sleep(news)
		check.Is(t, "the view with a new node", a.summary(t), "[a=serving b=stopped c=stopped d=serving] served")
	})
}

func TestAListOfFailingBizsIsWholeOrSaysWhatItLeavesOut(t *testing.T) {
	for _, c := range []struct {
		bizs   int
		prefix string
	}{{16, "b"}, {130, "b"}, {130, strings.Repeat("订", 120)}} {
		onTwoNodes(t, func(t *testing.T, a, b member) {
			for i := range c.bizs {
				code := fmt.Sprintf("%s%03d", c.prefix, i)
				a.create(t, code, biz.Fields{MaxID: new(int64(1)), Ceiling: new(int64(1))})
				check.Fails(t, "a's answer", a.draw(t, code, 1), service.ErrExhausted)
				for range 1 + i%3 {
					check.Fails(t, "b's answer", b.draw(t, code, 1), service.ErrExhausted)
				}
			}
			time.Sleep(news)
			view := a.View(t.Context(), access.Principal{})
			check.Is(t, "the bizs, listed or counted", len(view.Bizs)+view.MoreBizs, c.bizs)
			check.Is(t, "a cut list", view.MoreBizs > 0, c.bizs > 100)
			for _, listed := range view.Bizs {
				if view.MoreBizs == 0 {
					check.Is(t, "the nodes of "+listed.Code, fmt.Sprint(listed.Nodes), "[a b]")
				}
			}
			texts, _ := a.reports.Reports(t.Context())
			check.Is(t, "a report within its bound", len(texts["node/b"]) <= 50_000, true)
		})
	}
}

func TestAFindingCountsTheBizsThatItDoesNotName(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, b member) {
		for i := range 16 {
			b.node.Alarms.Set(alarm.CoverShort, fmt.Sprint("b", i), errors.New("short"))
		}
		time.Sleep(news)
		finding := a.View(t.Context(), access.Principal{}).Findings[0]
		check.Is(t, "the bizs, named or counted", len(finding.Bizs)+finding.MoreBizs, 16)
	})
}

func TestARegistryThatCannotBeReadBlamesNoNode(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, _ member) {
		a.reports.failReads(errors.New("timeout"))
		a.node.Alarms.Set(alarm.RegistryDown, "", errors.New("timeout"))
		check.Has(t, a.summary(t), "registry_down[] cluster_unknown[]")
	})
}

func TestEveryNodeGivesTheSameUsage(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, b member) {
		a.create(t, "order", biz.Fields{})
		a.create(t, "shop", biz.Fields{Series: new(true)})
		check.OK(t, a.draw(t, "order", 10))
		check.OK(t, b.draw(t, "order", 30))
		check.OK(t, b.draw(t, "shop:lyon", 5))
		time.Sleep(15 * time.Second)
		usage := func(m member, code string) status.Usage {
			row, err := m.node.Catalog.Get(t.Context(), code)
			check.OK(t, err)
			return m.Peers(t.Context()).Add(m.node.Catalog.Usage(row))
		}
		for code, issued := range map[string]int64{"order": 40, "shop": 5} {
			onA, onB := usage(a, code), usage(b, code)
			check.Is(t, "what "+code+" has issued", [2]int64{onA.Issued, onB.Issued}, [2]int64{issued, issued})
			check.Is(t, "what "+code+" holds", onA.Left(), onB.Left())
			check.Is(t, code+" is busy", onA.Left() > 0 && onA.Rate > 0 && onA.SecondsLeft() < 1e9, true)
		}
		check.Is(t, "the nodes that are missing", a.Peers(t.Context()).Missing("order"), 0)

		old := fmt.Sprintf(`{"min_reader":1,"time":%d,"overdue":%d,"expires":%[2]d,"segment":{}}`, time.Now().UnixMilli(), time.Now().Add(time.Minute).UnixMilli())
		check.OK(t, a.reports.PutReport(t.Context(), "node/old", old))
		time.Sleep(news)
		check.Is(t, "the nodes that are missing, with one of 1.0.0", a.Peers(t.Context()).Missing("order"), 1)
	})
}
