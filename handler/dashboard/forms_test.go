//go:build linux

package dashboard_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/idmint/idmint/test/browser"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testnode"
)

func slips(t *testing.T, c browser.Chromium) {
	n := testnode.Start(t, testnode.Gin)
	p := c.Open(t, n.Address).SignIn()
	p.Click("#add")
	p.Fill("[name=biz_code]", "invoice")
	p.Click("#more summary")
	p.Click("#output summary")
	p.Fill("[name=tokens]", "one, two，three")
	p.Fill("[name=pattern]", "{yyyymmdd}{seq:4}")
	p.Sees("#preview", "MM is the month and mm is minutes")
	p.Click(confirm)
	p.Sees(dialogError, "minutes")
	n.Expect(404, "GET", "/admin/biz/invoice", "")
	p.Fill("[name=pattern]", "INV{seq:4}")
	p.Sees("#preview", "The first ID would be INV0001, and the count goes up to 9,999")
	p.Fill("[name=max_id]", "40")
	p.Fill("[name=ceiling]", "500")
	p.Sees("#preview", "The first ID would be INV0041, and the count goes up to 500")
	p.Click(confirm)
	p.Sees(bizRow("invoice"), "tokens")
	check.Is(t, "a caller with the second token", n.Do("GET", "/segment/get/invoice", "", "Authorization", "Bearer two").Status, 200)

	manage(p, "invoice", "edit")
	p.Click("#more summary")
	p.Fill("[name=tokens]", ",")
	p.Click(confirm)
	p.Sees(dialogError, "holds no token")
	check.Is(t, "the tokens after a lone comma", n.Get("/admin/biz/invoice").Field("token_count"), "3")
	p.Press(kb.Escape)

	n.Create(`{"biz_code":"order","max_id":9000}`)
	manage(p, "order", "edit")
	p.Click("dialog summary")
	p.Fill("[name=max_step]", "many")
	p.Click("dialog summary")
	p.Click(confirm)
	p.Until(p.Focused("details[open] [name=max_step]"))
	p.Fill("[name=max_step]", "5000")
	p.Fill("[name=ceiling]", "10,000")
	p.Click(confirm)
	p.Sees("#question", "The ceiling stops the biz soon: 1,000 numbers are left")
	check.Is(t, "max_step before the confirmation", n.Get("/admin/biz/order").Field("max_step"), "1000000")
	p.Click(agree)
	p.Lacks("dialog[open]")
	check.Is(t, "the ceiling", n.Get("/admin/biz/order").Field("ceiling"), "10000")
}

func doubleClicks(t *testing.T, c browser.Chromium) {
	n := testnode.Start(t, testnode.Gin)
	n.Create(`{"biz_code":"order","max_id":9000,"ceiling":50000}`)
	stored := func() string {
		return n.Get("/admin/biz/order").Field("max_id") + " " + n.Get("/admin/biz/order").Field("ceiling")
	}
	p := c.Open(t, n.Address).SignIn()
	p.Eval(`(window.writes = 0, ((real) => window.fetch = (url, options) => (writes += options?.method === "PATCH", real(url, options)))(fetch))`)
	// The second half comes at once, and again as late as the slowest setting of a mouse allows.
	isIgnored := func(button string) {
		t.Helper()
		p.Press(kb.Enter)
		p.ClickAgain(button)
		p.Until(fmt.Sprintf("!document.querySelector(%q).disabled", button))
		p.Press(kb.Enter)
		p.ClickAgain(button)
		check.Is(t, "the writes", p.Eval("writes"), "0")
		check.Is(t, "the step is still shown", p.Eval(fmt.Sprintf("document.querySelector(%q).checkVisibility()", button)), "true")
	}
	manage(p, "order", "lift")
	p.Fill("[name=max_id]", "50000")
	p.Click(confirm)
	p.Sees("dialog", "No number is left to reserve below the ceiling")
	isIgnored(confirm)
	p.Shoot("lift")
	p.Press(kb.Escape)

	manage(p, "order", "edit")
	p.Fill("[name=ceiling]", "9100")
	p.Press(kb.Enter)
	p.Sees("#question", "100 numbers are left")
	isIgnored(agree)
	p.Shoot("ceiling")
	p.Click("#question [name=back]")
	p.Lacks("#question")
	check.Is(t, "the form after Back", p.Eval(`document.querySelector("dialog[open] [name=ceiling]").value`), "9100")
	check.Is(t, "the biz", stored(), "9000 50000")
}

func refusals(t *testing.T, c browser.Chromium) {
	n := testnode.Start(t, testnode.Gin)
	p := c.Open(t, n.Address).SignIn()
	p.Do(chromedp.EmulateViewport(1280, 800))
	p.Click("#add")
	p.Click("#output summary")
	p.Fill("[name=pattern]", "{series}-{seq:4}")
	p.Sees("#preview", "A-0001")
	p.Until(`((box) => document.elementFromPoint(box.x + 9, box.bottom - 4) === preview)(preview.getBoundingClientRect())`)
	p.Shoot("pattern")
	p.Fill("[name=biz_code]", "x")
	p.Click(confirm)
	p.Sees(dialogError, "The pattern names a series, so tick “Series”.")
	p.Press(kb.Escape)

	p.Click("#language")
	english := regexp.MustCompile(`[a-z]{2,} [a-z]{2,}|[a-z]_[a-z]+ |"`)
	for _, fields := range []string{
		"biz_code=demo", "biz_code=-", "biz_code=a/b", "step=0", "step=9&max_step=5", "max_id=9&ceiling=5", "ceiling=0", "max_id=99999999999999999999",
		"max_rate=999999999999", "max_age=soon", "max_age=25h", "mode=redis", "tokens=订单", "description=" + strings.Repeat("长", 257),
		"timezone=UTC", "year_starts=04-01", "backdate_days=3", "pattern=x", "pattern={seq:4", "pattern={seq:99}", "pattern={day}{seq:4}", "pattern=a b{seq:4}",
		"pattern={seq:4}&timezone=Mars", "pattern={seq:4}&series=on", "pattern={series}{seq:4}", "pattern={check}{seq:4}", "pattern={fiscal_end}{seq:4}",
		"pattern={yyyy}{seq:4}&year_starts=04-01", "pattern={seq:4}&opaque=8", "opaque=3", "opaque=1&opaque_alphabet=base32", "opaque=8&opaque_prefix=订",
		"opaque_check=on", "series=on&preload=on", "ledger=on",
	} {
		p.Click("#add")
		p.Eval(fmt.Sprintf(`new URLSearchParams(%q).forEach((value, name) =>
			Object.assign(dialog.firstChild.elements[name], value === "on" ? {checked: true} : {value}))`, "biz_code=x&"+fields))
		p.Click(confirm)
		p.Until(`document.querySelector("dialog .error").textContent`)
		said := p.Eval(`document.querySelector("dialog .error").textContent`)
		check.Is(t, fields+" gives English: "+said, english.MatchString(said), false)
		p.Press(kb.Escape)
	}
}

func slowSave(t *testing.T, c browser.Chromium) {
	n := testnode.Start(t, testnode.Gin)
	p := c.Open(t, n.Address).SignIn()
	p.Eval(`((real, held) => window.fetch = async (url, options) => (options?.method === "PATCH" && await held, real(url, options)))
		(fetch, new Promise((resolve) => window.release = resolve))`)
	manage(p, "demo", "edit")
	p.Fill("[name=description]", "slow")
	p.Click(confirm)
	p.Press(kb.Escape)
	p.Click("#add")
	p.Fill("[name=biz_code]", "next")
	p.Eval("release()")
	p.Sees(bizRow("demo"), "slow")
	check.Is(t, "what the next dialog holds", p.Eval(`document.querySelector("dialog[open] [name=biz_code]")?.value`), "next")
}

func asATeam(t *testing.T, c browser.Chromium) {
	n := testnode.Start(t, testnode.Gin)
	n.Create(`{"biz_code":"pay.order"}`)
	token := func(body string) string { return n.Expect(201, "POST", "/admin/tokens", body).Field("token") }
	p := c.Open(t, n.Address).SignInWith(token(`{"name":"payments","role":"editor","prefix":"pay."}`))
	p.Sees("#who", "payments")
	manage(p, "pay.order", "edit")
	p.Fill("[name=step]", "50")
	p.Click(confirm)
	p.Lacks("dialog[open]")
	p.Lacks(bizRow("demo"))
	p.Click(bizRow("pay.order") + " button")
	p.Sees("#history tbody tr:first-child", "payments")
	p.Sees("#history tbody tr:first-child", "step 1000 → 50")
	p.Sees("#history tbody tr:last-child", "admin.token")
	p.Shoot("history")

	p = c.Open(t, n.Address).SignInWith(token(`{"name":"on-call","role":"viewer"}`))
	p.Sees(bizRow("demo"), "demo")
	p.Lacks("#add")
	n.Expect(204, "DELETE", "/admin/tokens/on-call", "")
	p.Sees("#sign-in", "Token")
}
