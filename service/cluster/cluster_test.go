package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/access"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/cluster"
	"github.com/idmint/idmint/service/node"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/memnode"
)

// news is long enough, on the bubble's clock, for a node to report a change.
const news = 3 * time.Second

// reportStore implements dao.Reports.
type reportStore struct {
	mu      sync.Mutex
	texts   map[string]string
	readErr error
}

func (s *reportStore) failReads(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readErr = err
}

func (s *reportStore) Reports(context.Context) (map[string]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	texts := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(s.texts))[:min(len(s.texts), dao.MaxReports)] {
		texts[key] = s.texts[key]
	}
	return texts, s.readErr
}

func (s *reportStore) PutReport(_ context.Context, key, text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.texts[key] = text
	return nil
}

func (s *reportStore) DeleteReport(_ context.Context, key string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.texts, key)
	return nil
}

// brokenTable fails reservations while it is down.
type brokenTable struct {
	dao.Sequences
	down atomic.Bool
}

func (b *brokenTable) SwapMaxID(ctx context.Context, fence string, old dao.Counter, maxID int64, hint dao.Hint) error {
	if b.down.Load() {
		return errors.New("connection refused")
	}
	return b.Sequences.SwapMaxID(ctx, fence, old, maxID, hint)
}

// member is a node that reports.
type member struct {
	*cluster.Cluster
	node    *node.Node
	reports *reportStore
	table   *brokenTable
	skewMS  *atomic.Int64 // moves its wall clock
	vanish  func()        // stops it with no last report
}

func join(t *testing.T, name string, store *memstore.Store, reports *reportStore) member {
	cfg := memnode.Config(store)
	cfg.Name = name
	table, skewMS, system := &brokenTable{Sequences: store}, new(atomic.Int64), cfg.Clock
	cfg.Stores.Databases[0].Sequences = table
	cfg.Clock = func() (int64, time.Duration) {
		wall, monotonic := system()
		return wall + skewMS.Load(), monotonic
	}
	n, stop := memnode.Start(t, cfg)
	c := cluster.New(cluster.Config{
		Name: name, Version: "test", Heartbeat: cfg.Worker.Heartbeat, LeaseTTL: cfg.Worker.LeaseTTL, Database: "mysql", Registry: "etcd",
		Store: reports, Snowflakes: func() int64 { return 0 }, Clock: cfg.Clock, Random: cfg.Random, Log: cfg.Log,
	}, n)
	ctx, cancel := context.WithCancel(t.Context())
	go c.Run(ctx)
	vanish := func() {
		cancel()
		stop()
		synctest.Wait()
	}
	return member{c, n, reports, table, skewMS, vanish}
}

func onTwoNodes(t *testing.T, test func(t *testing.T, a, b member)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(30 * 365 * 24 * time.Hour) // a bubble begins in 2000, before the snowflake epoch
		store := memstore.New()
		reports := &reportStore{texts: map[string]string{}}
		a := join(t, "a", store, reports)
		b := join(t, "b", store, reports)
		time.Sleep(news)
		test(t, a, b)
	})
}

// summary is the view's nodes, findings and verdict.
func (m member) summary(t *testing.T) string {
	view := m.View(t.Context(), access.Principal{})
	var parts []string
	for _, n := range view.Nodes {
		parts = append(parts, fmt.Sprint(n.Name, "=", n.State))
	}
	for _, f := range view.Findings {
		parts = append(parts, fmt.Sprint(f.Cause, f.Nodes))
	}
	return fmt.Sprint(parts, " ", view.Callers)
}

func TestEachNodeSeesAll(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, b member) {
		check.Is(t, "a's view", a.summary(t), "[a=serving b=serving] served")
		check.Is(t, "b's view", b.summary(t), "[a=serving b=serving] served")
	})
}

func TestASilentNodeIsDownUntilItIsForgotten(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, b member) {
		check.Fails(t, "forgetting a running node", a.Forget(t.Context(), "b"), service.ErrInvalid)
		check.Fails(t, "forgetting a stranger", a.Forget(t.Context(), "c"), service.ErrNotFound)
		b.vanish()
		time.Sleep(20 * time.Second)
		check.Is(t, "the view while b is late", a.summary(t), "[a=serving b=unknown node_unknown[b]] unknown")
		time.Sleep(20 * time.Second)
		check.Is(t, "the view after its lease", a.summary(t), "[a=serving b=down node_down[b]] served")
		check.OK(t, a.Forget(t.Context(), "b"))
		check.Is(t, "the view without it", a.summary(t), "[a=serving] served")
	})
}

func TestAStoppedNodeIsNoFindingAndLeavesAfterAnHour(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, b member) {
		b.vanish()
		b.Stop(t.Context())
		check.Is(t, "the view", a.summary(t), "[a=serving b=stopped] served")
		time.Sleep(61 * time.Minute)
		check.Is(t, "the view after an hour", a.summary(t), "[a=serving] served")
		check.Fails(t, "forgetting it", a.Forget(t.Context(), "b"), service.ErrNotFound)
	})
}

func TestAnAlarmOnManyNodesIsOneFindingAndTheGravestIsFirst(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, b member) {
		a.node.Alarms.Set(alarm.EtcdFilling, "", errors.New("filling"))
		b.node.Alarms.Set(alarm.EtcdFilling, "", errors.New("filling"))
		b.node.Alarms.Set(alarm.StripeDown, "", errors.New("down"))
		time.Sleep(news)
		check.Has(t, a.summary(t), "b=degraded stripe_down[b] etcd_filling[a b]]")
		findings := a.View(t.Context(), access.Principal{}).Findings
		check.Is(t, "a stripe's urgency", findings[0].Urgent, true)
		check.Is(t, "a warning's urgency", findings[1].Urgent, false)
	})
}

func TestAnExhaustedBizFailsCallersAndIsHiddenFromOtherTeams(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, b member) {
		_, err := b.node.Admin.Create(t.Context(), "pay.order", biz.Fields{Ceiling: new(int64(1))})
		check.OK(t, err)
		one := biz.Request{Code: "pay.order", Count: 1}
		check.OK(t, b.node.Catalog.Draw(t.Context(), one, new(service.Batch)))
		check.Fails(t, "a second draw", b.node.Catalog.Draw(t.Context(), one, new(service.Batch)), service.ErrExhausted)
		time.Sleep(news)

		check.Has(t, a.summary(t), "exhausted[b]")
		own := a.View(t.Context(), access.Principal{Prefix: "pay."})
		check.Is(t, "its team's callers", own.Callers, "failing")
		check.Is(t, "its team's worst biz", own.Bizs[0].Code, "pay.order")
		other := a.View(t.Context(), access.Principal{Prefix: "shop."})
		check.Is(t, "another team's callers", other.Callers, "served")
		check.Is(t, "another team's bizs and findings", len(other.Bizs)+len(other.Findings), 0)
	})
}

func TestWithoutTheReportsOtherNodesAreUnknown(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, _ member) {
		a.reports.failReads(errors.New("connection refused"))
		check.Is(t, "the view", a.summary(t), "[a=serving b=unknown cluster_unknown[]] unknown")
		check.Fails(t, "forgetting a node", a.Forget(t.Context(), "b"), service.ErrStoreUnavailable)
	})
}

func TestAReportOfALaterFormatIsNotBelieved(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, _ member) {
		later := fmt.Sprintf(`{"min_reader":99,"stopped":true,"time":%d}`, time.Now().UnixMilli())
		check.OK(t, a.reports.PutReport(t.Context(), "node/c", later))
		check.Has(t, a.summary(t), "c=unknown")
	})
}

func TestATrustedClockCannotBeAccepted(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, _ member) {
		check.Fails(t, "accepting b's clock", a.AcceptClock(t.Context(), "b"), service.ErrInvalid)
	})
}

func TestTheReportsOfKilledNodesDoNotHideLiveOnes(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, b member) {
		for i := range int64(2500) {
			at := time.Now().Add(-time.Hour).UnixMilli() + i
			text := fmt.Sprintf(`{"format":1,"min_reader":1,"time":%d,"overdue":%[1]d,"expires":%[1]d}`, at)
			check.OK(t, a.reports.PutReport(t.Context(), fmt.Sprintf("node/0-killed-%04d", i), text))
		}
		time.Sleep(15 * time.Second)
		check.Is(t, "the nodes", len(a.View(t.Context(), access.Principal{}).Nodes), 52)
		check.Has(t, a.summary(t), "0-killed-2499=down")
		check.Has(t, a.summary(t), "b=serving")
		index, count := b.Place()
		check.Is(t, "b's place", fmt.Sprint(index, " of ", count), "1 of 2")
	})
}

func TestABizThatRunsOutWithinAnHourIsUrgent(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, _ member) {
		_, err := a.node.Admin.Create(t.Context(), "x", biz.Fields{Ceiling: new(int64(1_000_000))})
		check.OK(t, err)
		for range 60 {
			check.OK(t, a.node.Catalog.Draw(t.Context(), biz.Request{Code: "x", Count: 1000}, new(service.Batch)))
			time.Sleep(time.Second)
		}
		finding := a.View(t.Context(), access.Principal{}).Findings[0]
		check.Is(t, "the finding", fmt.Sprint(finding.Cause, " ", finding.Urgent), "ceiling_now true")
		check.Has(t, finding.Detail, " minutes more")
	})
}

func TestOnlyEnoughDrawsForetellACeiling(t *testing.T) {
	daily := biz.Fields{Pattern: new("D{yyyyMMdd}{seq:4}")}
	upTo := func(ceiling int64) biz.Fields { return biz.Fields{Ceiling: &ceiling} }
	for _, c := range []struct {
		name         string
		fields       biz.Fields
		draws, count int64
		pause        time.Duration
		want         string
	}{
		{"one draw of a day", daily, 1, 1, 4 * time.Second, ""},
		{"one draw", upTo(2000), 1, 1, time.Second, ""},
		{"one batch", upTo(10_000_000), 1, 1000, time.Second, ""},
		{"a few tries by hand", upTo(100_000), 4, 1, 6 * time.Second, ""},
		{"a flood of two seconds", upTo(10_000), 2, 1000, time.Second, " ceiling_now[]"},
		{"a steady trickle", upTo(100_000), 30, 1, 2 * time.Second, " ceiling_soon[]"},
		{"a steady trickle of a day", daily, 30, 1, 2 * time.Second, " ceiling_in_period[]"},
		{"a trickle that the day outlasts", biz.Fields{Pattern: new("D{yyyyMMdd}{seq:6}")}, 30, 1, 2 * time.Second, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			onTwoNodes(t, func(t *testing.T, a, b member) {
				a.create(t, "x", c.fields)
				for range c.draws {
					check.OK(t, a.draw(t, "x", c.count))
					time.Sleep(c.pause)
				}
				check.Is(t, "the view", a.summary(t), "[a=serving b=serving"+c.want+"] served")
				row, err := a.node.Catalog.Get(t.Context(), "x")
				check.OK(t, err)
				check.Is(t, "a warning before that ceiling is set", a.Outlook(row, 0).Soon, c.want != "")
				time.Sleep(news)
				check.Is(t, "the other node's view", b.summary(t), "[a=serving b=serving"+c.want+"] served")
			})
		})
	}
}
