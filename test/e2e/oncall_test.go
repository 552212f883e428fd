//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	view "github.com/idmint/idmint/service/cluster"
	"github.com/idmint/idmint/test/browser"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testbed"
)

// onCall is three nodes, and someone who watches the first, in both languages.
type onCall struct {
	*cluster
	t       *testing.T
	a, b, c *node
	en, zh  *browser.Tab
}

func watch(t *testing.T, chromium browser.Chromium, c *cluster) *onCall {
	o := &onCall{cluster: c, t: t, a: c.start("node=id-a"), b: c.start("node=id-b"), c: c.start("node=id-c")}
	o.en, o.zh = chromium.Open(t, o.a.Address).SignIn(), chromium.Open(t, o.a.Address).SignIn()
	o.zh.Click("#language")
	o.awaitNodes("serving serving serving")
	o.headline("well", "Nothing needs you", "无需处理")
	return o
}

func (n *node) view() (v view.View) {
	n.cluster.t.Helper()
	must(n.cluster.t, json.Unmarshal([]byte(n.Expect(200, "GET", "/admin/cluster", "").Body), &v))
	return v
}

// remote runs a command that talks to a node.
func (n *node) remote(args ...string) string {
	n.cluster.t.Helper()
	output, status := n.cluster.command(append(args, "--server", n.Address))
	must(n.cluster.t, expect(status == 0, "%v: %s", args, output))
	return output
}

func (n *node) awaitNodes(want string) {
	n.cluster.t.Helper()
	testbed.Eventually(n.cluster.t, "the nodes to be "+want, func() error {
		var states []string
		for _, peer := range n.view().Nodes {
			states = append(states, string(peer.State))
		}
		return expect(strings.Join(states, " ") == want, "they are %v", states)
	})
}

func (o *onCall) awaitNodes(want string) { o.a.awaitNodes(want) }

func (o *onCall) headline(picture, english, chinese string) {
	o.t.Helper()
	o.en.Sees("#verdict .headline", english)
	o.zh.Sees("#verdict .headline", chinese)
	o.en.Shoot(picture + "-en")
	o.zh.Shoot(picture + "-zh")
}

func (o *onCall) biz(code string) view.Biz {
	bizs := o.a.view().Bizs
	if i := slices.IndexFunc(bizs, func(b view.Biz) bool { return b.Code == code }); i >= 0 {
		return bizs[i]
	}
	return view.Biz{}
}

func row(table, key string) string { return fmt.Sprintf("%s [data-key=%q]", table, key) }

func TestOnCallLearnsTheCause(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	chromium := browser.Start(t)
	t.Run("nodes", func(t *testing.T) { nodesFail(watch(t, chromium, newCluster(t, patient...))) })
	t.Run("stores", func(t *testing.T) {
		c := newCluster(t, patient...).useRedis(testbed.StartRedis(t, "single"))
		proxy := testbed.StartProxy(t, c.db.Server.Address)
		c.env = append(c.env, "mysql.dsn="+c.db.Via(proxy.Address))
		o := watch(t, chromium, c)
		redisFails(o)
		databaseFails(o, proxy)
		ceilingNears(o)
	})
}

// patient nodes report often, and are not taken for dead because the machine is busy.
var patient = []string{"snowflake.heartbeat=500ms", "snowflake.lease_ttl=6s"}

func nodesFail(o *onCall) {
	o.b.Kill()
	o.awaitNodes("serving down serving")
	o.headline("killed", "Node down: id-b. Callers are served.", "节点宕机：id-b。")
	check.Has(o.t, o.c.remote("nodes"), "node_down: a node is down")
	o.en.Click(row(".nodes", "id-b") + " [name=forget]")
	o.en.Click("dialog [name=confirm]")
	o.awaitNodes("serving serving")
	o.b.restart()

	o.c.setClock(time.Hour)
	o.c.until(flakes, 1, 503, "clock_offline")
	o.awaitNodes("serving serving offline")
	o.headline("clock", "Offline for its clock: id-c.", "因时钟而下线：id-c。")
	o.en.Click(row(".nodes", "id-c") + " [name=accept]")
	o.en.Sees("dialog", "id-c")
	o.en.Shoot("accept")
	o.c.refuses(flakes, 1, 503, "clock_offline")
	o.en.Click("dialog [name=confirm]")
	o.c.until(flakes, 1, 200, "")

	o.headline("accepted", "The clock differs from the database's on id-c.", "id-c 的时钟与数据库不一致。")

	o.b.stop()
	o.c.stop()
	o.awaitNodes("serving stopped stopped")
	o.headline("stopped", "Most nodes are stopped: id-b, id-c. Callers are served.", "多数节点已停止：id-b, id-c。")
}

func redisFails(o *onCall) {
	o.a.Create(`{"biz_code":"cached","mode":"redis"}`)
	o.a.Create(`{"biz_code":"ledger","mode":"strict"}`)
	o.b.draw("/segment/get/cached", 1)
	o.redis.Master.Kill()
	o.b.until("/segment/get/cached", 1, 503, "store_unavailable")
	o.b.draw("/segment/get/ledger", 1)
	o.headline("redis", "Redis is down for", "无法访问 Redis。")
	o.en.Sees("#verdict", "Callers are failing")
	o.en.Sees(row(".attention", "cached"), "failing")
	o.en.Sees(row(".bizs", "cached"), "failing")
	o.en.Lacks(row(".attention", "ledger"))
	o.redis.Master.Start()
	o.headline("well", "Nothing needs you", "无需处理")
}

func databaseFails(o *onCall, proxy *testbed.Proxy) {
	o.a.Create(`{"biz_code":"order","step":1000000,"auto_step":false,"description":"Orders"}`)
	o.a.Create(`{"biz_code":"small","step":10,"max_step":10,"auto_step":false}`)
	o.b.draw("/segment/get/small", 1)
	o.en.Sees(row(".bizs", "small"), "9 in memory") // on another node than the one that is asked
	start, drawn := time.Now(), int64(0)
	steady := func() { // 1,000 IDs a second, however late this is called
		due := max(time.Since(start).Milliseconds()-drawn, 1)
		o.b.draw(order, int(due))
		drawn += due
	}
	steady()
	proxy.Refuse()
	testbed.Eventually(o.t, "an estimate within 20%", func() error {
		steady()
		got, want := o.biz("order"), float64(1_000_000-drawn)/1000
		return expect(time.Since(start) > 5*time.Second && got.State == "buffered" && got.Seconds != nil && math.Abs(*got.Seconds/want-1) < 0.2, "%+v, want %v s", got, want)
	})
	o.headline("database", "Callers are served, for now.", "调用方暂时不受影响。")

	o.b.until("/segment/get/small", 9, 503, "store_unavailable")
	o.b.until("/segment/get/small", 1, 503, "store_unavailable")
	o.headline("dry", "Callers are failing.", "调用方正在失败。")
	o.en.Sees("#verdict", "The database is down for id-a, id-b, id-c.")
	o.en.Sees(".attention tbody tr:first-child", "small")
	check.Has(o.t, o.a.remote("nodes"), "Callers are failing.")

	proxy.Heal()
	o.a.Until("/admin/biz/small", 200, "")
	o.a.Expect(204, "DELETE", "/admin/biz/small", "")
	o.headline("well", "Nothing needs you", "无需处理")
}

func ceilingNears(o *onCall) {
	o.a.Create(`{"biz_code":"user","ceiling":100000000}`)
	l := o.newLoad(time.Minute)
	l.call(o.b.Client, "/segment/get/user", 100, 10*time.Millisecond)
	l.call(o.c.Client, "/segment/get/user", 100, 10*time.Millisecond)
	o.headline("ceiling", "Reaching its ceiling within 30 days: user.", "30 天内将达到上限：user。")
	o.en.Sees(row(".attention", "user"), "user")
	testbed.Eventually(o.t, "the time left, on a node that does not serve the biz", func() error {
		return expect(strings.Contains(o.a.Get("/metrics").Body, `idmint_biz_headroom_seconds{biz="user"}`), "no series")
	})
	l.flawless()
	o.a.Expect(204, "DELETE", "/admin/biz/user", "")

	o.a.Create(`{"biz_code":"full","max_id":5,"ceiling":5}`)
	o.c.until("/segment/get/full", 1, 409, "exhausted")
	o.headline("exhausted", "No IDs left: full. Callers are failing.", "ID 已耗尽：full。")
	o.a.Expect(204, "DELETE", "/admin/biz/full", "")
	o.headline("well", "Nothing needs you", "无需处理")
}

func TestWhatCannotBeSeenIsUnknown(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := clusterOn(t, sharedSQL(), nil, patient...)
	proxy := testbed.StartProxy(t, c.db.Server.Address)
	a := c.start("node=a", "mysql.dsn="+c.db.Via(proxy.Address))
	c.start("node=b")
	a.awaitNodes("serving serving")
	token := strings.Fields(a.remote("token", "add", "on-call", "--role", "viewer"))
	secret := token[slices.IndexFunc(token, func(word string) bool { return strings.HasPrefix(word, "idm_") })]
	proxy.Hang()
	a.awaitNodes("degraded unknown")
	is(t, "a named token in the outage", a.Do("GET", "/admin/cluster", "", "Authorization", "Bearer "+secret).Field("callers"), "at_risk")
	proxy.Heal()
	a.awaitNodes("serving serving")
}

func TestANamedTokenComesAndGoesOnEveryNode(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := newCluster(t, noWitness) // so that the recovery lifts
	a, b := c.start(), c.start()
	secret := testbed.Answer{Body: a.remote("token", "add", "payments", "--role", "editor", "--prefix", "pay.", "--json")}.Field("token")
	becomes := func(status int) {
		testbed.Eventually(t, "the peer", func() error { return b.Do("GET", "/admin/biz", "", "Authorization", "Bearer "+secret).Is(status, "") })
	}
	b.remote("biz", "add", "pay.order", "--token", secret)
	for _, token := range []string{"first", "second", "third"} { // a caller's token works on the peer at once too
		a.Expect(200, "PATCH", "/admin/biz/pay.order", `{"tokens":["`+token+`"]}`)
		b.Expect(200, "GET", "/segment/get/pay.order?token="+token, "")
	}
	check.Has(t, b.remote("token", "list"), "payments")
	a.remote("token", "delete", "payments")
	becomes(401)
	is(t, "the token in the database", strings.Contains(c.db.Dump(t), secret), false)

	a.stop()
	b.stop()
	output, status := c.command([]string{"recover", "--stores", "database", "--lost", "1h", "--rate", "10", "--yes"})
	must(t, expect(status == 0, "%s", output))
	a.restart()
	trail := strings.Split(a.remote("audit", "--biz", "pay.order"), "\n")
	check.Has(t, trail[1], "lift")
	check.Has(t, trail[1], "recover")
	check.Has(t, trail[5], "payments")
}
