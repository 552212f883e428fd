//go:build linux

package handler_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testbed"
	"github.com/idmint/idmint/test/testnode"
)

func TestEveryDescribedRouteAnswersAsDescribed(t *testing.T) {
	data := "--data-dir=" + t.TempDir()
	testnode.Start(t, testnode.Gin, data, "--node=gone").Stop()
	n := testnode.Start(t, testnode.Gin, data)
	n.Expect(201, "POST", "/admin/tokens", `{"name":"doomed","role":"editor","prefix":"pay."}`)
	n.Create(`{"biz_code":"coupon","opaque":{"digits":6},"max_count":9}`)
	n.Create(`{"biz_code":"dated","pattern":"{yyyy}{seq:4}"}`)
	n.Create(`{"biz_code":"doomed","stride":2,"residue":1,"tokens":["t"]}`)
	n.Create(`{"biz_code":"shop","series":true,"max_rate":5}`)
	n.Create(`{"biz_code":"invoice","ledger":true,"max_id":7}`)
	n.Get("/segment/get/invoice?key=a&count=2")
	n.Get("/segment/get/dated")
	n.Get("/admin/biz/dated?usage=true")
	coupon := n.Get("/segment/get/coupon").Field("id")
	special := map[string][2]string{
		"createBiz": {"/admin/biz", `{"biz_code":"new"}`}, "updateBiz": {"/admin/biz/demo", `{"step":5}`}, "deleteBiz": {"/admin/biz/doomed"},
		"listBizs": {"/admin/biz?usage=true"}, "decodeOpaque": {"/admin/biz/coupon/decode/" + coupon},
		"importBizs": {"/admin/import", "biz_code\nimported\n"}, "liftAll": {"/admin/lift?biz=demo&by=1&dry_run=true"},
		"previewPattern": {"/admin/pattern?pattern=%7Byyyymm%7D%7Bseq:4%7D"}, "addToken": {"/admin/tokens", `{"name":"new","role":"viewer"}`},
		"deleteToken": {"/admin/tokens/doomed"}, "forgetNode": {"/admin/cluster?node=gone"},
		"ledger": {"/admin/biz/invoice/ledger"}, "firstSnowflake": {"/snowflake/first?time=2026-12-24T00:00:00Z"},
		"decodeText":   {"/admin/decode", "id=1169786042799259000 507f1f77bcf86cd799439011"},
		"retireSeries": {"/admin/biz/shop/retire?match=*"},
		"leafCache":    {}, "leafDB": {}, "home": {}, // the client would follow them
	}
	fill := strings.NewReplacer("{biz}", "demo", "{id}", "1169786042799259000", "{key}", "k", "{file}", "main.js", "{profile}", "heap")
	for _, route := range testnode.Described() {
		request, isSpecial := special[route.Operation.OperationID]
		if !isSpecial {
			request[0] = fill.Replace(route.Path)
		}
		if strings.HasPrefix(route.Path, "/tinyid") {
			request[0] += "?bizType=demo"
		}
		if request[0] == "" {
			check.Has(t, n.Get(route.Path).Body, "<html")
		} else if a := n.Do(route.Method, request[0], request[1]); a.Status/100 != 2 {
			t.Errorf("%s %s: %s", route.Method, request[0], a)
		}
	}

	served, err := openapi3.NewLoader().LoadFromData([]byte(n.Get("/openapi.json").Body))
	testbed.Must(t, err)
	testbed.Must(t, served.Validate(t.Context()))
	check.Is(t, "the version", served.Info.Version, n.Get("/admin/status").Field("version"))

	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, demo, nil)
	for _, wrong := range []string{`{"id":1}`, `{"id":"1","extra":true}`} {
		check.Is(t, wrong+" is caught", testnode.Conforms(request, testbed.Answer{Status: 200, Header: http.Header{"Content-Type": {"application/json"}}, Body: wrong}) != nil, true)
	}
}
