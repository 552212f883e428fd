//go:build linux

package handler_test

import (
	"strings"
	"testing"
	"time"

	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testnode"
)

func TestCallersNameTheirSeries(t *testing.T) {
	testnode.OnEachListener(t, func(t *testing.T, on testnode.Listener) {
		n := testnode.Start(t, on)
		n.Create(`{"biz_code":"app:order:vip"}`)
		n.Create(`{"biz_code":"app:order","series":true,"max_series":3}`)
		for _, c := range [][2]string{
			{"app:order?series=20261225", "1"}, {"app:order:20261225", "2"}, {"app:order?series=a:b", "1"},
			{"app:order?series=caf%C3%A9", "1"}, {"app:order?series=+cafe%CC%81", "2"},
		} {
			check.Is(t, c[0], n.Get("/segment/get/"+c[0]).Field("id"), c[1])
		}
		for path, cause := range map[string]string{
			"app:order": "counts by series", "app:order?series=": "1 to 118 characters", "app:order?series=a/b": "only letters", "app:order:-1": "must begin",
			"app:order?series=" + strings.Repeat("x", 119): "1 to 118 characters", "app:order?series=vip": "taken by another biz", "demo?series=a": "has no series",
		} {
			check.Refused(t, n.Get("/segment/get/"+path), 400, "invalid", cause)
		}
		check.Refused(t, n.Get("/segment/get/none?series=a"), 404, "unknown_biz", `"none"`)
		check.Refused(t, n.Get("/segment/get/app:order?series=fourth"), 409, "exhausted", "max_series is 3")
		check.Is(t, "the count", n.Get("/admin/biz/app:order").Field("series_count"), "3")
		check.Is(t, "a series in the list", strings.Contains(n.Get("/admin/biz").Body, "20261225"), false)
		check.Has(t, n.Get("/admin/biz?parent=app:order").Body, `"biz_code":"app:order:20261225"`)
	})
}

func TestAnAdminStartsAndLiftsASeries(t *testing.T) {
	n := testnode.Start(t, testnode.Gin)
	n.Create(`{"biz_code":"day","series":true,"mode":"strict"}`)
	n.Expect(200, "HEAD", "/segment/get/day?series=a", "")
	n.Expect(404, "GET", "/admin/biz/day:a", "")
	check.Is(t, "its mode", n.Expect(201, "POST", "/admin/biz", `{"biz_code":"day:a","max_id":50}`).Field("mode"), "strict")
	check.Is(t, "its first ID", n.Get("/segment/get/day:a").Field("id"), "51")
	n.Expect(200, "POST", "/admin/lift?biz=day:a&at_least=70", "")
	check.Is(t, "after a lift", n.Get("/segment/get/day:a").Field("id"), "71")
	n.Expect(200, "POST", "/admin/lift?biz=day&at_least=90", "")
	n.Expect(200, "POST", "/admin/lift?biz=day&end_floor=true", "")
	check.Is(t, "after one of all", n.Get("/segment/get/day:a").Field("id")+" "+n.Get("/segment/get/day:b").Field("id"), "91 1")

	for _, c := range [][4]string{
		{"PATCH", "/admin/biz/day:a", `{"step":5}`, "only a max_id"}, {"DELETE", "/admin/biz/day:a", "", "kept for ever"},
		{"PATCH", "/admin/biz/day", `{"series":false}`, "fixed for life"}, {"PATCH", "/admin/biz/demo", `{"series":true}`, "fixed for life"},
		{"PATCH", "/admin/biz/demo", `{"max_series":5}`, "only for a biz with"}, {"POST", "/admin/lift?biz=demo&end_floor=true", "", "has no series"},
		{"POST", "/admin/lift?biz=day&by=5", "", "--at-least"}, {"POST", "/admin/lift?by=5", "", "idmint recover"},
		{"POST", "/admin/lift?biz=demo", "", "exactly one"}, {"POST", "/admin/lift?biz=demo&by=5&at_least=5", "", "exactly one"},
		{"POST", "/admin/biz", `{"biz_code":"x","series":true,"pattern":"{seq:4}"}`, "must hold {series}"},
		{"POST", "/admin/biz", `{"biz_code":"x","series":true,"pattern":"{series}{series}{seq:4}"}`, "twice"},
		{"POST", "/admin/biz", `{"biz_code":"x","pattern":"{series}{seq:4}"}`, `needs "series":true`},
		{"POST", "/admin/biz", `{"biz_code":"x","series":true,"opaque":{"digits":8}}`, "not both"},
	} {
		check.Refused(t, n.Do(c[0], c[1], c[2]), 400, "invalid", c[3])
	}
}

func TestSeriesSurviveAnExport(t *testing.T) {
	from := testnode.Start(t, testnode.Gin)
	from.Create(`{"biz_code":"day:own","max_id":7}`)
	from.Create(`{"biz_code":"day","series":true,"mode":"strict","max_series":9}`)
	from.Create(`{"biz_code":"bill","series":true,"mode":"strict","pattern":"{series}-{yyyy}-{seq:3}"}`)
	from.Get("/segment/get/day:0101?count=5")
	from.Get("/segment/get/bill?series=上海&count=2")
	for _, format := range []string{"csv", "json"} {
		to := testnode.Start(t, testnode.Gin)
		file := from.Get("/admin/export?format=" + format).Body
		to.Expect(200, "POST", "/admin/import", file)
		check.Is(t, "a second import", to.Expect(200, "POST", "/admin/import", file).Field("updated"), "0")
		check.Is(t, "a day", to.Get("/segment/get/day:0101").Field("id"), "6")
		check.Is(t, "a shop", to.Get("/segment/get/bill:上海").Field("id"), time.Now().UTC().Format("上海-2006")+"-003")
		check.Is(t, "a biz under the prefix", to.Get("/admin/biz/day:own").Field("parent"), "")
		check.Has(t, to.Get("/admin/biz/day").Body, `"max_series":"9","series_count":"1"`)
	}

	to := testnode.Start(t, testnode.Gin)
	check.Has(t, to.Do("POST", "/admin/import", from.Get("/admin/biz").Body).Body, "counts by series")
	check.Has(t, to.Do("POST", "/admin/import", "biz_code,max_id,parent\nday:a,5,day\n").Body, "cannot be a series")
	to.Expect(200, "POST", "/admin/import", "biz_code,max_id,series\nday:a,5,\nday,,true\n")
	check.Is(t, "a key of Redis", to.Get("/segment/get/day?series=a").Field("id"), "6")
}

func TestRangesAndErrorsHaveATextForm(t *testing.T) {
	testnode.OnEachListener(t, func(t *testing.T, on testnode.Listener) {
		n := testnode.Start(t, on)
		n.Create(`{"biz_code":"odd","stride":2,"residue":1,"ceiling":1001,"max_age":"1h","max_count":50}`)
		a := n.Get("/segment/range/odd?count=10&format=text")
		check.Is(t, "the ranges", a.Body, "1 19 2\n")
		check.Is(t, "the room", a.Header.Get("Idmint-Room"), "491")
		check.Is(t, "the digits of the life", len(a.Header.Get("Idmint-Life-Ms")), 7)
		asJSON := n.Do("GET", "/segment/range/odd", "", "Accept", "text/plain")
		check.Is(t, "the store", a.Header.Get("Idmint-Store"), asJSON.Field("store"))

		refused := n.Get("/segment/range/odd?count=51&format=text").Header
		check.Is(t, "the code and the limit", refused.Get("Idmint-Code")+refused.Get("Idmint-Max-Count"), "invalid50")
		check.Has(t, refused.Get("Idmint-Detail"), "biz+%22odd%22+gives")
	})
}
