//go:build linux

package dashboard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/idmint/idmint/test/browser"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testnode"
)

func previewedImport(t *testing.T, c browser.Chromium) {
	n := testnode.Start(t, testnode.Gin)
	n.Create(`{"biz_code":"order","description":"old"}`)
	n.Create(`{"biz_code":"user"}`)
	n.Create(`{"biz_code":"daily","pattern":"D{seq:6}"}`)
	n.Expect(200, "GET", "/segment/get/order", "")
	p := c.Open(t, n.Address).SignIn()
	p.Click("#import")
	p.Choose(strings.Replace(n.Get("/admin/export").Body, ",old,", ",new,", 1))
	p.Sees("#outcome", "description old → new")
	n.Expect(200, "PATCH", "/admin/biz/user", `{"halted":true}`)
	p.Click(confirm)
	p.Sees(dialogError, "a biz has changed after the check")
	p.Sees("#outcome", "halted true → false")
	check.Is(t, "the halt", n.Get("/admin/biz/user").Field("halted"), "true")
	p.Click(confirm)
	p.Sees("#outcome", "The file is imported")
	check.Is(t, "the next ID", n.Get("/segment/get/order").Field("id"), "2")

	p.Choose("biz_code,max_id,halted,period\norder,500,,\nuser,,true,\ndaily,,,\ndaily,70,,all\n")
	p.Sees(".changes [data-key=order]", "Skips the numbers that nodes hold")
	p.Sees(".changes [data-key=daily]", "period all: 0 → 70")
	p.Sees(".changes tbody tr:first-child", "Halts the biz")
	p.Shoot("import")
	p.Click(confirm)
	p.Sees("#question", "callers of these are refused: user")
	check.Is(t, "halted before the answer", n.Get("/admin/biz/user").Field("halted"), "false")
	p.Click(agree)
	p.Sees("#outcome", "The file is imported")
	check.Is(t, "halted", n.Get("/admin/biz/user").Field("halted"), "true")
}

func series(t *testing.T, c browser.Chromium) {
	n := testnode.Start(t, testnode.Gin)
	n.Create(`{"biz_code":"shop","series":true,"step":100,"max_step":100}`)
	for i := range 60 {
		n.Expect(200, "GET", fmt.Sprintf("/segment/get/shop:s%02d", i), "")
	}
	p := c.Open(t, n.Address).SignIn()
	p.Sees(bizRow("shop"), "5,940 in memory")
	check.Is(t, "a busy biz is idle", strings.Contains(p.Eval(fmt.Sprintf("document.querySelector(%q).innerText", bizRow("shop"))), "Idle"), false)
	manage(p, "shop", "lift")
	p.Sees("dialog", "This lifts every series, and those that callers name in future")
	p.Press(kb.Escape)

	manage(p, "shop", "series")
	p.Sees(".series tbody tr:first-child", "s00")
	p.Shoot("series")
	p.Click("dialog [name=next]")
	p.Sees(".series tbody tr:first-child", "s50")
	p.Fill("dialog [name=search]", "s07")
	p.Sees(".series tbody tr:first-child", "s07")
	p.Sees(".series tbody tr:first-child", "100")
	p.Click(".series [name=lift]")
	p.Fill("[name=max_id]", "5000")
	p.Click(confirm)
	p.Sees("dialog", "cannot be undone")
	p.Click(confirm)
	p.Sees("#toast", "Lifted “shop:s07”")
	check.Is(t, "the lifted series", n.Get("/segment/get/shop:s07").Field("id"), "5001")
	check.Is(t, "its neighbour", n.Get("/segment/get/shop:s08").Field("id"), "2")

	manage(p, "shop", "series")
	p.Click(".series [name=retire]")
	p.Click(agree)
	p.Sees(".series tbody tr:first-child", "s01")
	check.Is(t, "the series", n.Get("/admin/biz/shop").Field("series_count"), "59")
}

func ledger(t *testing.T, c browser.Chromium) {
	n := testnode.Start(t, testnode.Gin)
	p := c.Open(t, n.Address).SignIn()
	p.Click("#add")
	p.Fill("[name=biz_code]", "invoice")
	p.Click("#output summary")
	p.Fill("[name=pattern]", "FY{fiscal_end}-{seq:4}")
	p.Fill("[name=year_starts]", "04-01")
	p.Fill("[name=backdate_days]", "10")
	p.Click("[name=ledger]")
	p.Sees("#preview", "-0001")
	p.Click(confirm)
	p.Sees(bizRow("invoice"), "ledger")
	made := n.Get("/admin/biz/invoice")
	check.Is(t, "the biz", made.Field("year_starts")+" "+made.Field("backdate_days")+" "+made.Field("mode"), "04-01 10 strict")

	id := n.Get("/segment/get/invoice?key=%3Cb%3Edraft-81").Field("id")
	n.Expect(200, "PATCH", "/admin/biz/invoice", `{"max_id":10}`)
	n.Expect(200, "GET", "/segment/get/invoice?key=draft-82", "")
	manage(p, "invoice", "ledger")
	p.Sees(".ledger tbody tr:first-child", id+"\t<b>draft-81")
	p.Sees(".ledger tbody tr:nth-child(2)", "9 skipped")
	p.Shoot("ledger")
	check.Is(t, "the file", p.Download(confirm, "idmint-ledger-invoice.csv"), n.Get("/admin/biz/invoice/ledger?format=csv").Body)
	p.Press(kb.Escape)

	p.Click("#add")
	p.Fill("[name=biz_code]", "customer")
	p.Click("#output summary")
	p.Fill("[name=opaque]", "7")
	p.Eval(`dialog.firstChild.elements.opaque_alphabet.value = "base32"`)
	p.Fill("[name=opaque_prefix]", "cus_")
	p.Click("[name=opaque_check]")
	p.Click(confirm)
	p.Sees("dialog", "one guess in 1,000 hits")
	check.Is(t, "the code", n.Get("/admin/biz/customer").Field("opaque"), `{"digits":7,"length":7,"alphabet":"base32","check":true,"prefix":"cus_"}`)
}

func teamTokens(t *testing.T, c browser.Chromium) {
	n := testnode.Start(t, testnode.Gin)
	p := c.Open(t, n.Address).SignIn()
	p.Click("#tokens")
	p.Sees("dialog", "No team has a token yet")
	p.Click(confirm)
	p.Fill("[name=name]", "payments")
	p.Fill("[name=prefix]", "pay.")
	p.Click(confirm)
	p.Sees("dialog", "cannot be shown again")
	secret := p.Eval(`document.querySelector("[name=secret]").value`)
	status := func() int { return n.Do("GET", "/admin/biz", "", "Authorization", "Bearer "+secret).Status }
	check.Is(t, "the token", status(), 200)
	p.Click("dialog [name=cancel]")
	p.Until(`!document.querySelector("[name=secret]")`)

	viewer := c.Open(t, n.Address).SignInWith(secret)
	viewer.Sees("#audit", "Audit trail")
	viewer.Lacks("#tokens")

	p.Click("#tokens")
	p.Sees(".tokens [data-key=payments]", "pay.…")
	p.Shoot("tokens")
	p.Click(".tokens [name=revoke]")
	p.Click(agree)
	p.Sees("dialog", "No team has a token yet")
	check.Is(t, "the revoked token", status(), 401)
}

func auditTrail(t *testing.T, c browser.Chromium) {
	n := testnode.Start(t, testnode.Gin)
	n.Create(`{"biz_code":"gone"}`)
	n.Expect(204, "DELETE", "/admin/biz/gone", "")
	for step := range 50 {
		n.Expect(200, "PATCH", "/admin/biz/demo", fmt.Sprintf(`{"step":%d}`, step+1))
	}
	p := c.Open(t, n.Address).SignIn()
	p.Click("#audit")
	p.Sees(".events tbody tr:first-child", "step 49 → 50")
	p.Shoot("audit")
	p.Click("dialog [name=next]")
	p.Sees(".events tbody tr:first-child", "delete gone")
	p.Fill("dialog [name=biz]", "gone")
	p.Lacks("dialog .pager")
	p.Sees(".events tbody tr:last-child", "create")
}

func cutLists(t *testing.T, c browser.Chromium) {
	n := testnode.Start(t, testnode.Gin)
	for i := range 23 {
		n.Create(fmt.Sprintf(`{"biz_code":"b%02d","halted":true}`, i))
		n.Expect(409, "GET", fmt.Sprintf("/segment/get/b%02d", i), "")
	}
	p := c.Open(t, n.Address).SignIn()
	p.Sees("#verdict .headline.bad", "Halted, and still called: b00, b01, b02, b03, b04 and 18 more. Callers are failing.")
	p.Sees("#attention", "Not shown: 3 more.")
	p.Sees("#alarms", "Resume is under Manage")
	p.Shoot("cut")
	viewer := c.Open(t, n.Address).SignInWith(n.Expect(201, "POST", "/admin/tokens", `{"name":"on-call","role":"viewer"}`).Field("token"))
	viewer.Sees("#alarms", "An editor or an admin can resume it.")
}
