//go:build linux

package e2e

import (
	"fmt"
	"math"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

// These scenarios run on all four clients. The ledger finds any repeat.

func clientScenario(t *testing.T, bizs ...string) (*cluster, *node) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := clusterOn(t, sharedSQL(), sharedEtcd())
	n := c.start()
	for _, body := range bizs {
		n.Create(body)
	}
	return c, n
}

func failsAs(kind string) func([]int64, string) bool {
	return func(_ []int64, failure string) bool { return failure == kind }
}

func TestClientsFailOverAndOutliveTheirServers(t *testing.T) {
	c, a := clientScenario(t, `{"biz_code":"order"}`)
	b := c.start()
	all := c.apps("", a, b)
	all.do(func(p *app) { p.gets("order", 1000) })
	a.Signal(syscall.SIGSTOP)
	all.do(func(p *app) { p.gets("order", 30_000) })
	a.Kill()
	b.Kill()
	all.do(func(p *app) {
		served, failure := 0, ""
		for failure == "" {
			var ids []int64
			ids, failure = p.next("order", 100_000)
			served += len(ids)
		}
		p.check("the failure with every server dead", failure, "unavailable")
		p.check("whether it served until then", served > 0, true)
	})
	a.restart()
	all.do(func(p *app) { p.comesTo("that a server is back", "order", failsAs("")) })
}

func TestClientsServeOnWhenTheyCannotAsk(t *testing.T) {
	c, n := clientScenario(t, `{"biz_code":"order"}`)
	all := c.apps("", n)
	all.do(func(p *app) { p.gets("order", 1) })
	n.Signal(syscall.SIGSTOP)
	defer n.Signal(syscall.SIGCONT)
	time.Sleep(11 * time.Second) // the pause after which a client asks first
	all.do(func(p *app) { p.gets("order", 50) })
}

func TestClientsDropWhatAnAdminHasOutdated(t *testing.T) {
	for name, change := range map[string]struct {
		method, body string
		noticed      func([]int64, string) bool
	}{
		"halt":    {"PATCH", `{"halted":true}`, failsAs("halted")},
		"delete":  {"DELETE", "", failsAs("unknown_biz")},
		"token":   {"PATCH", `{"tokens":["another"]}`, failsAs("unauthorized")},
		"ceiling": {"PATCH", `{"ceiling":1}`, failsAs("exhausted")},
		"lift":    {"PATCH", `{"max_id":1000000}`, func(ids []int64, _ string) bool { return len(ids) == 1 && ids[0] > 1_000_000 }},
	} {
		t.Run(name, func(t *testing.T) {
			c, n := clientScenario(t, `{"biz_code":"order","tokens":["caller-secret"]}`, `{"biz_code":"idle","tokens":["caller-secret"]}`)
			all := c.apps("caller-secret", n)
			all.do(func(p *app) { p.gets("order", 1); p.gets("idle", 1) })
			began := time.Now()
			for _, code := range []string{"order", "idle"} {
				is(t, "whether the change was made", n.Do(change.method, "/admin/biz/"+code, change.body).Status/100, 2)
			}
			all.do(func(p *app) { p.comesTo("the "+name, "order", change.noticed) })
			time.Sleep(time.Until(began.Add(11 * time.Second)))
			all.do(func(p *app) {
				p.check("whether the first ID after a pause heeds it", change.noticed(p.next("idle", 1)), true)
			})
		})
	}
}

func TestClientsKeepToOneDeployment(t *testing.T) {
	c, home := clientScenario(t, `{"biz_code":"order"}`)
	abroad := clusterOn(t, nil, nil).start()
	abroad.Create(`{"biz_code":"order"}`)
	all := c.apps("", home, abroad)
	all.do(func(p *app) { p.gets("order", 1) })
	home.Kill()
	all.do(func(p *app) {
		for _, request := range []string{"next order 1000", "batch order 1", "snowflakes 1"} {
			_, failure := p.draw(order, request)
			p.check("the failure of "+request, failure, "unavailable")
		}
	})
}

func TestClientsKeepAMaxAge(t *testing.T) {
	c, n := clientScenario(t, `{"biz_code":"order","max_age":"500ms"}`)
	all := c.apps("", n)
	all.do(func(p *app) { p.gets("order", 1) })
	time.Sleep(time.Second)
	later := n.draw(order, 1)
	time.Sleep(time.Second)
	all.do(func(p *app) { p.check("whether its ID is in order", p.gets("order", 1) > later, true) })
}

func TestClientsDrawEveryKind(t *testing.T) {
	c, n := clientScenario(t, `{"biz_code":"shop","series":true}`, `{"biz_code":"invoice","pattern":"INV-{seq:6}"}`, `{"biz_code":"strict","mode":"strict"}`)
	c.apps("", n).do(func(p *app) {
		own, _ := p.draw(bizRoute("shop:"+p.language), "next shop 3", p.language)
		p.check("the IDs of its own series", own, "[1 2 3]")
		_, failure := p.draw(bizRoute("shop:all"), "next shop 500 all")
		p.check("the failure of a shared series", failure, "")
		invoices, _ := p.ask("batch invoice 2")
		p.check("the invoices", len(invoices) == 2 && strings.HasPrefix(invoices[1], "INV-00"), true)
		strict, _ := p.draw(bizRoute("strict"), "batch strict 10")
		p.check("the strict IDs", len(strict), 10)
		snowflakes, _ := p.draw(flakes, "snowflakes 1000")
		p.check("the snowflake IDs", len(snowflakes), 1000)
		for code, kind := range map[string]string{"none": "unknown_biz", "invoice": "invalid"} {
			_, failure := p.next(code, 1)
			p.check("the failure of next for "+code, failure, kind)
		}
	})
}

func TestClientsIssueTheLastIDsWithinMaxCount(t *testing.T) {
	c, n := clientScenario(t)
	c.apps("caller-secret", n).do(func(p *app) {
		n.Create(fmt.Sprintf(`{"biz_code":%q,"max_id":"%d","max_count":70,"tokens":["caller-secret"]}`, p.language, int64(math.MaxInt64-777)))
		ids, failure := p.next(p.language, 1000)
		p.check("the count and the failure", fmt.Sprint(len(ids), " ", failure), "777 exhausted")
		p.check("the last ID", ids[max(len(ids)-1, 0):], []int64{math.MaxInt64})
	})
}

func TestClientsBackOffAfterA429(t *testing.T) {
	c, n := clientScenario(t)
	all := c.apps("", n)
	all.do(func(p *app) {
		n.Create(bizBody(p.language, `"max_rate":100`))
		n.Create(bizBody(p.language+"-slow", `"max_rate":1`))
		n.draw(bizRoute(p.language), 1000)
		p.gets(p.language, 50) // after a short wait

		n.draw(bizRoute(p.language+"-slow"), 10)
		for range 20 {
			_, failure := p.next(p.language+"-slow", 1)
			p.check("the failure, where the wait is long", failure, "rate_limited")
		}
	})
	refused := n.metric(`idmint_requests_total{code="rate_limited",route="/segment/range/:biz"}`)
	is(t, fmt.Sprint("whether ", refused, " refusals are few"), refused >= float64(len(all)) && refused <= float64(8*len(all)), true)
}

func TestAForkedChildHasRangesOfItsOwn(t *testing.T) {
	c, n := clientScenario(t, `{"biz_code":"order"}`)
	c.apps("", n).do(func(p *app) {
		for range 3 {
			p.gets("order", 10)
			ids, failure := p.draw(order, "fork order 10")
			p.check("the child's IDs", fmt.Sprint(len(ids), failure), map[bool]string{true: "10", false: "0unsupported"}[p.language == "python"])
		}
	})
}

func TestTheGORMPluginGivesRowsTheirKeys(t *testing.T) {
	_, n := clientScenario(t, `{"biz_code":"orders","max_id":"9007199254740992"}`, `{"biz_code":"bills","pattern":"B-{seq:3}"}`, `{"biz_code":"strict","mode":"strict"}`)
	shell(t, `cd ../../client/gormids; GOWORK=off TEST_SERVER=http://$1 go test -count=1 .`, n.Address)
}

func TestThePythonAndNodePackagesPassTheirOwnChecks(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	for _, language := range []string{"python", "node"} {
		shell(t, `IDMINT_BINARY=$1 "../../$2/check.sh"`, binary(), language)
	}
}
