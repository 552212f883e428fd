//go:build linux

package dashboard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/idmint/idmint/service/cluster"
	"github.com/idmint/idmint/test/browser"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testbed"
	"github.com/idmint/idmint/test/testnode"
)

func TestMain(m *testing.M) { testnode.Main(m) }

const confirm, agree, dialogError = "dialog [name=confirm]", "#question [name=agree]", "dialog .error"

func bizRow(code string) string { return fmt.Sprintf(".bizs [data-key=%q]", code) }

func manage(p *browser.Tab, code, action string) {
	p.Click(bizRow(code) + " button")
	p.Click("dialog[open] [name=" + action + "]")
}

// TestDashboard shares one browser. Each part has a node of its own.
func TestDashboard(t *testing.T) {
	c := browser.Start(t)
	for _, part := range []struct {
		name string
		test func(*testing.T, browser.Chromium)
	}{
		{"only the admin token signs in", signingIn},
		{"a biz shows its usage, and an alarm its advice", usageAndAlarms},
		{"search and paging", searchAndPaging},
		{"a change that cannot be undone is confirmed", changes},
		{"an import is checked first, and an export holds it", importAndExport},
		{"a form guards against slips", slips},
		{"a double click or a double Enter confirms nothing", doubleClicks},
		{"a refusal is in the form's words, in both languages", refusals},
		{"an import does only what was previewed", previewedImport},
		{"series are listed, lifted and retired", series},
		{"a ledger is read and saved", ledger},
		{"team tokens are made and revoked", teamTokens},
		{"the trail has pages, and deleted bizs", auditTrail},
		{"a list that is cut says so", cutLists},
		{"a slow save leaves the next dialog alone", slowSave},
		{"a team sees its own bizs, and their history", asATeam},
		{"any ID is decoded", decoding},
		{"hostile text stays text", hostileText},
		{"languages and themes", languagesAndThemes},
		{"the keyboard is enough", keyboardOnly},
		{"a phone does not scroll sideways", onAPhone},
		{"an outage shows what is left", duringAnOutage},
	} {
		t.Run(part.name, func(t *testing.T) { part.test(t, c) })
	}
}

func signingIn(t *testing.T, c browser.Chromium) {
	p := c.Open(t, testnode.Start(t, testnode.Gin, "--node=id-1:8080").Address)
	p.Fill("#token", "wrong 令牌")
	p.Press(kb.Enter)
	p.Sees("#sign-in-error", "not this node's admin.token")
	p.Lacks("#board")

	p.SignIn().Sees("#nodes", "id-1:8080")
	p.Sees("#verdict", "Nothing needs you")
	p.Awaits(`document.querySelector(".workers tbody").innerText.replace(/\d+ s ago/, "lately")`, "id-1:8080\tlive\tlately")
	check.Is(t, "what outlives the tab", p.Eval("document.cookie + location.search + Object.values(localStorage)"), "")
	p.Do(chromedp.Reload())
	p.Sees("#nodes", "id-1:8080")

	p.Click("#sign-out")
	p.Until("sessionStorage.length === 0")
	p.Sees("#sign-in", "Token")
}

func usageAndAlarms(t *testing.T, c browser.Chromium) {
	n := testnode.Start(t, testnode.Gin)
	n.Create(`{"biz_code":"order","step":1000,"ceiling":4000}`)
	n.Create(`{"biz_code":"ledger","mode":"strict"}`)
	n.Create(`{"biz_code":"full","max_id":5,"ceiling":5}`)
	n.Expect(200, "GET", "/segment/get/order?count=10", "")
	n.Until("/segment/get/full", 409, "exhausted")

	p := c.Open(t, n.Address).SignIn()
	p.Sees(bizRow("order"), "990 in memory")
	p.Sees(bizRow("order"), "75%")
	p.Sees(bizRow("ledger"), "Stops at once")
	bars := fmt.Sprintf(`[...document.querySelectorAll(%q)].map((bar) => bar.getAttribute("width"))`, bizRow("order")+" .bar rect")
	check.Is(t, "the bars", p.Eval(bars), "99.0%,0.0%")
	p.Until(fmt.Sprintf("document.querySelector(%q)", bizRow("order")+" .chart polyline"))
	p.Sees("#verdict", "“order” would run dry first")
	p.Sees("#verdict", "No IDs left: full. Callers are failing.")
	p.Sees("#alarms [data-key=exhausted]", "raise the biz's ceiling")

	n.Stop()
	p.Sees("#verdict", "The cluster cannot be seen from here")
}

func searchAndPaging(t *testing.T, c browser.Chromium) {
	n, file := testnode.Start(t, testnode.Gin), []string{"biz_code,description"}
	for i := range 60 {
		file = append(file, fmt.Sprintf("b%02d,shop %d & co", i, i))
	}
	n.Expect(200, "POST", "/admin/import", strings.Join(file, "\n"))
	p := c.Open(t, n.Address).SignIn()
	shows := func(want string) {
		t.Helper()
		p.Awaits(`((rows) => rows.length + " from " + rows[0]?.dataset.key)(document.querySelectorAll(".bizs tbody tr"))`, want)
	}
	shows("25 from b00")
	p.Click("[name=next]")
	shows("25 from b25")
	p.Click("[name=next]")
	shows("from b50")
	p.Sees(".pager", "Page 3")
	p.Lacks("[name=next][aria-disabled=false]")
	p.Click("[name=previous]")
	shows("25 from b25")

	p.Fill("#search", "shop 7 &")
	shows("1 from b07")
	n.Create(`{"biz_code":"shop"}`) // which every description holds, and which sorts last
	p.Fill("#search", "shop")
	shows("from shop")
	p.Fill("#search", "%")
	p.Sees("#biz-list", "No biz matches")
}

func changes(t *testing.T, c browser.Chromium) {
	n := testnode.Start(t, testnode.Gin)
	stored := func(field string) string { return n.Get("/admin/biz/订单").Field(field) }
	p := c.Open(t, n.Address).SignIn()
	p.Click("#add")
	p.Fill("[name=biz_code]", "no spaces")
	p.Fill("[name=max_id]", "11,000")
	p.Click(confirm)
	p.Sees(dialogError, "“Code” may hold only")
	p.Fill("[name=biz_code]", "订单")
	p.Click(confirm)
	p.Sees(bizRow("订单"), "Idle")
	check.Is(t, "max_id", stored("max_id"), "11000")

	manage(p, "订单", "edit")
	n.Expect(200, "PATCH", "/admin/biz/订单", `{"step":7}`)
	p.Fill("[name=description]", "Orders")
	p.Click(confirm)
	p.Sees(bizRow("订单"), "Orders")
	check.Is(t, "the step that another admin set meanwhile", stored("step"), "7")

	manage(p, "订单", "lift")
	p.Fill("[name=max_id]", "10")
	p.Click(confirm)
	p.Sees(dialogError, "above 11,000")
	p.Fill("[name=max_id]", "9007199254740993") // no float holds it
	p.Click(confirm)
	p.Sees("dialog", "cannot be undone")
	check.Is(t, "max_id before the confirmation", stored("max_id"), "11000")
	p.Click(confirm)
	p.Sees("#toast", "Lifted")
	check.Is(t, "max_id", stored("max_id"), "9007199254740993")

	manage(p, "订单", "halt")
	p.Sees("dialog", "Halt “订单”?")
	check.Is(t, "halted before the confirmation", stored("halted"), "false")
	p.Click(confirm)
	p.Sees(bizRow("订单"), "halted")
	manage(p, "订单", "resume")
	p.Sees("#toast", "Resumed")
	check.Is(t, "halted", stored("halted"), "false")

	manage(p, "订单", "delete")
	p.Fill("[name=code]", "yes")
	p.Click(confirm)
	p.Sees(dialogError, "Type “订单”")
	check.Is(t, "the code before the confirmation", stored("biz_code"), "订单")
	p.Fill("[name=code]", "订单")
	p.Click(confirm)
	p.Lacks(bizRow("订单"))
	check.Is(t, "the answer", stored("code"), "unknown_biz")
}

func importAndExport(t *testing.T, c browser.Chromium) {
	n := testnode.Start(t, testnode.Gin)
	p := c.Open(t, n.Address).SignIn()
	p.Click("#import")
	p.Choose("biz_code,max_id\norder,1\nuser,many\n")
	p.Sees("#outcome", "3\tmax_id is \"many\"")
	p.Sees(dialogError, "Nothing was imported")

	p.Choose("biz_code,max_id\norder,11000\nuser,5\n")
	p.Sees("#outcome", "2\torder\tcreate")
	p.Sees("#outcome", "max_id 11000")
	n.Expect(404, "GET", "/admin/biz/order", "")
	p.Eval(`(window.told = [], new MutationObserver((changes) => told.push(...changes.map((change) => change.oldValue)))
		.observe(outcome, {subtree: true, characterDataOldValue: true}))`)
	p.Click(confirm)
	p.Sees("#outcome", "The file is imported")
	check.Has(t, p.Eval("told"), "Wrote 2 of 2 rows")
	p.Click("dialog [name=cancel]")
	p.Sees(bizRow("user"), "user")

	p.Click("#import")
	p.Choose("biz_code,max_id,step\norder,20000,50\n")
	p.Sees("#outcome", "max_id 11000 → 20000")
	p.Sees("#outcome", "step 1000 → 50")
	p.Click("dialog [name=cancel]")

	p.Click("#import")
	p.Choose("biz_code,description\norder,\xb6\xa9\xb5\xa5\n")
	p.Sees(dialogError, "name its encoding")
	p.TabTo("[name=encoding]")
	p.Press(kb.ArrowDown)
	p.Sees("#outcome", "订单")
	p.Click(confirm)
	p.Sees("#outcome", "The file is imported")
	p.Click("dialog [name=cancel]")

	p.Click("#export")
	file := p.Download(confirm, "idmint-bizs.csv")
	check.Has(t, file, "订单")
	check.Has(t, file, "order,11000")
	check.Is(t, "the file", file, n.Get("/admin/export").Body)
}

func decoding(t *testing.T, c browser.Chromium) {
	n := testnode.Start(t, testnode.Gin)
	n.Create(`{"biz_code":"coupon","max_id":4710,"opaque":{"digits":12}}`)
	snowflake := n.Get("/snowflake/get").Field("id")
	p := c.Open(t, n.Address).SignIn()
	decodes := func(id, want string) {
		t.Helper()
		p.Fill("#decode-id", id)
		p.Press(kb.Enter)
		p.Sees("#decoded", want)
	}
	decodes(`"`+snowflake+`",`, n.Get("/snowflake/decode/"+snowflake).Field("time"))
	decodes("017F22E2-79B0-7CC3-98C4-DC0C0C07398F", "2022-02-22T19:22:22.000Z") // the example of RFC 9562
	decodes("507f1f77bcf86cd799439011", "2012-10-17T21:13:27.000Z")
	decodes(`{"id":"`+snowflake+`"}`, n.Get("/snowflake/decode/"+snowflake).Field("time"))
	decodes(`ObjectId("507f1f77bcf86cd799439011")`, "2012-10-17T21:13:27.000Z")
	decodes("id="+snowflake, n.Get("/snowflake/decode/"+snowflake).Field("time"))
	decodes("11,001", "A plain number")
	decodes("2.13646E+18", "A spreadsheet has rounded")
	decodes("order_id="+snowflake+" status=500", snowflake+"\nKind\nSnowflake ID")
	decodes(`{"level":"error","ulid":"01ARZ3NDEKTSV4RRFFQ69G5FAV","who":"cus_01h455vb4pex5vsknk084sn02q"}`, "2016-07-30T23:54:10.259Z")
	p.Sees("#decoded section + section", "TypeID")
	p.Shoot("decode")
	decodes(n.Get("/snowflake/get?count=103").Body, "Not shown: 3 more")
	decodes("nothing here", "Not an ID")
	p.Fill("#decode-biz", "coupon")
	decodes(n.Get("/segment/get/coupon").Field("id"), "4,711")
	decodes("status=500 "+n.Get("/segment/get/coupon").Body, "4,712")
	decodes("no coupon here", "Its IDs have 12 characters")
}

func hostileText(t *testing.T, c browser.Chromium) {
	const markup = `"><img src=x onerror=alert(1)><b>{biz}$&`
	n := testnode.Start(t, testnode.Gin, "--node=<b>node</b>")
	n.Create(fmt.Sprintf(`{"biz_code":"order","description":%q}`, markup))
	p := c.Open(t, n.Address).SignIn()
	shows := func(selector, want string) {
		t.Helper()
		p.Sees(selector, want)
		check.Is(t, "the elements made from text", p.Eval(`document.querySelectorAll("b, img:not(h1 img)").length`), "0")
	}
	shows("#nodes", "<b>node</b>")
	shows("#workers", "<b>node</b>")
	shows(bizRow("order"), markup)
	p.Click(bizRow("order") + " button")
	shows("dialog", markup)
	p.Click("dialog [name=edit]")
	p.Awaits(`document.querySelector("[name=description]").value`, markup)
	p.Press(kb.Escape)
	p.Click("#import")
	p.Choose("biz_code,max_id\norder,<b>1</b>\n")
	shows("#outcome", "<b>1</b>")
}

func languagesAndThemes(t *testing.T, c browser.Chromium) {
	p := c.Open(t, testnode.Start(t, testnode.Gin).Address).SignIn()
	keys := func(language string) string { // each with its placeholders
		return p.Eval(fmt.Sprintf(`Object.entries((await import("/ui/%[1]s.js")).%[1]s)
			.map(([key, text]) => key + " " + (text.match(/{\w+}/g) ?? []).sort()).sort().join("\n")`, language))
	}
	english := keys("en")
	check.Is(t, "the Chinese keys", keys("zh"), english)
	for _, e := range cluster.Explanations() {
		check.Has(t, english, "advice."+string(e.Cause)+" ")
		check.Has(t, english, "cause."+string(e.Cause)+" ")
	}
	check.Is(t, "the page's parts with no text", p.Eval(`document.querySelectorAll("[data-text]:empty, [data-label]:not([aria-label])").length`), "0")

	const background = "getComputedStyle(document.body).backgroundColor"
	p.TabTo("#theme")
	p.Press(kb.ArrowDown)
	light := p.Eval(background)
	p.Press(kb.ArrowDown)
	dark := p.Eval(background)
	check.Is(t, "dark differs from light", dark != light, true)
	p.Click("#language")
	p.Sees("#verdict", "发号正常")

	p.Do(chromedp.Reload())
	p.Sees("#add", "添加业务")
	check.Is(t, "the language", p.Eval("document.documentElement.lang"), "zh-CN")
	check.Is(t, "the background", p.Eval(background), dark)
}

func keyboardOnly(t *testing.T, c browser.Chromium) {
	n := testnode.Start(t, testnode.Gin)
	p := c.Open(t, n.Address)
	p.Press(testbed.Token + kb.Enter)
	p.Sees("#biz-list", "demo")
	p.TabTo("#add")
	p.Press(kb.Enter)
	p.Until(p.Focused("[name=biz_code]"))
	p.Press("order" + kb.Enter)
	p.Sees(bizRow("order"), "Idle")
	p.Until(p.Focused("#add"))

	button := bizRow("order") + " button"
	p.TabTo(button)
	n.Create(`{"biz_code":"above"}`)
	p.Sees(bizRow("above"), "above")
	check.Is(t, "the focus outlives a poll", p.Eval(p.Focused(button)), "true")

	p.Press(kb.Enter)
	p.Until(p.Focused("dialog [name=edit]"))
	p.TabTo("[name=halt]")
	p.Press(kb.Enter)
	p.Sees("dialog", "Halt “order”?")
	p.Press(kb.Enter)
	p.Until(p.Focused(button))
	check.Is(t, "halted by a second Enter", n.Get("/admin/biz/order").Field("halted"), "false")
}

func onAPhone(t *testing.T, c browser.Chromium) {
	long := strings.Repeat("w", 128)
	n := testnode.Start(t, testnode.Gin, "--node="+long[:60])
	n.Create(fmt.Sprintf(`{"biz_code":%q,"description":%q,"max_id":5,"ceiling":5}`, long, long+long))
	n.Until("/segment/get/"+long, 409, "exhausted")
	p := c.Open(t, n.Address)
	fits := func(selector, text string) {
		t.Helper()
		p.Sees(selector, text)
		check.Is(t, "what is too wide with "+selector, p.Eval(`[...document.querySelectorAll("html, dialog, .card")]
			.filter((e) => e.scrollWidth > Math.min(e.clientWidth, 320)).map((e) => e.id || e.tagName)`), "")
	}
	p.Do(chromedp.EmulateViewport(320, 640))
	fits("#sign-in", "Sign in")
	p.SignIn().Sees("#alarms", long)
	p.Sees("#nodes", "Agrees")
	fits("#biz-list", long)
	p.Click(bizRow(long) + " button")
	fits("dialog", long)
	p.Click("dialog [name=edit]")
	fits("dialog", "More settings")
	p.Press(kb.Escape)
	p.Click("#import")
	p.Choose("biz_code,pattern\norder,ORD{yyyyMMdd}-{seq:6}\n")
	fits("#outcome", "order")
	check.Is(t, "the lines of the code", p.Eval(`((range) => (range.selectNodeContents(document.querySelector(".changes td:nth-child(2)")),
		range.getClientRects().length))(new Range())`), "1")
	p.Shoot("phone-import")
	p.Press(kb.Escape)
	p.Click("#language")
	fits("#biz-list", "管理")
}

func duringAnOutage(t *testing.T, c browser.Chromium) {
	db := testbed.StartMySQL(t).NewDatabase(t)
	proxy := testbed.StartProxy(t, db.Server.Address)
	n := testnode.Start(t, testnode.Gin, "--mysql-dsn="+db.Via(proxy.Address), "--node=a")
	n.Create(`{"biz_code":"order","step":100000}`)
	n.Create(`{"biz_code":"small","step":100}`)
	n.Expect(200, "GET", "/segment/get/order", "")
	n.Expect(200, "GET", "/segment/get/small", "")

	proxy.Refuse()
	p := c.Open(t, n.Address).SignIn()
	p.Sees("#verdict", "The database is down for a. Callers are served, for now.")
	p.Sees("#verdict", "“small” would run dry first")
	p.Sees("#alarms", "Don't restart nodes")
	p.Sees(bizRow("small"), "99 in memory")
	p.Sees("#workers", "The registry cannot be read")
	p.Lacks("#add")

	n.Expect(503, "GET", "/segment/get/small?count=100", "")
	p.Sees("#verdict .headline.bad", "Refused: small.")
	p.Sees(".bizs tbody tr:first-child", "small\nfailing")

	proxy.Heal()
	p.Sees("#add", "Add biz")
}
