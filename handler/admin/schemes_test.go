//go:build linux

package admin_test

import (
	"regexp"
	"testing"

	"github.com/idmint/idmint/service/format/opaque"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testbed"
	"github.com/idmint/idmint/test/testnode"
)

func TestAStrideIsSetAtCreationForLife(t *testing.T) {
	testnode.OnEachListener(t, func(t *testing.T, on testnode.Listener) {
		n := testnode.Start(t, on)
		n.Create(`{"biz_code":"odd","stride":2,"residue":1}`)
		check.Is(t, "the IDs", n.Get("/segment/get/odd?count=3&format=text").Body, "1\n3\n5\n")
		check.Refused(t, n.Do("PATCH", "/admin/biz/odd", `{"residue":0}`), 400, "invalid", "fixed for life")
		n.Expect(204, "DELETE", "/admin/biz/odd", "")
		check.Refused(t, n.Do("POST", "/admin/biz", `{"biz_code":"odd","stride":1}`), 400, "invalid", "fixed for life")
	})
}

func TestAnAdminMapsAnOpaqueIDBackAndNeverSeesTheKey(t *testing.T) {
	testnode.OnEachListener(t, func(t *testing.T, on testnode.Listener) {
		n := testnode.Start(t, on)
		n.Create(`{"biz_code":"x","opaque":{"digits":18},"max_id":11000}`)
		id := n.Get("/segment/get/x").Field("id")
		check.Is(t, "the count", n.Get("/admin/biz/x/decode/"+id).Body, `{"id":"`+id+`","count":"11001","reserved":true}`)
		check.Refused(t, n.Get("/admin/biz/x/decode/"+id+"00000"), 400, "invalid", "18 digits")
		check.Refused(t, n.Get("/admin/biz/demo/decode/1"), 400, "invalid", "not opaque")
		check.Refused(t, n.Do("GET", "/admin/biz/x/decode/1", "", "Authorization", ""), 401, "unauthorized", "")
		check.Is(t, "opaque", n.Get("/admin/biz/x").Field("opaque"), `{"digits":18}`)
		check.Is(t, "a key in the list or the log", regexp.MustCompile("[0-9a-f]{64}").MatchString(n.Get("/admin/biz").Body+n.Stderr.String()), false)
	})
}

func TestAnIllegalSchemeIsRefusedWithItsReason(t *testing.T) {
	testnode.OnEachListener(t, func(t *testing.T, on testnode.Listener) {
		n := testnode.Start(t, on, "--redis-addrs="+testbed.FreeAddress(t))
		for fields, cause := range map[string]string{
			`"pattern":"A{seq:6}","opaque":{"digits":9}`: "not both", `"pattern":"A{seq:6}","mode":"redis"`: "segment or strict",
			`"timezone":"UTC"`: "only for a biz with a pattern", `"pattern":"A{seq:6}","timezone":"Beijing"`: "Asia/Shanghai",
			`"pattern":"A"`: "{seq:N}", `"pattern":""`: "empty", `"pattern":"{seq:2}","max_id":100`: "ceiling, 99",
			`"opaque":{"digits":5}`: "6 to 18", `"opaque":{"digits":19}`: "6 to 18", `"opaque":{"digits":0}`: "6 to 18",
			`"opaque":true`: "digits", `"opaque":{}`: "digits", `"opaque":{"digits":9,"key":"00"}`: "digits",
		} {
			check.Refused(t, n.Do("POST", "/admin/biz", `{"biz_code":"a",`+fields+`}`), 400, "invalid", cause)
		}
		n.Create(`{"biz_code":"a","pattern":"A{seq:6}"}`)
		n.Get("/segment/get/a")
		check.Is(t, "the period", n.Get("/admin/biz/a").Field("period"), `{"date":"all","max_id":"1000"}`)
		n.Expect(200, "PATCH", "/admin/biz/a", `{"pattern":"A{seq:6}","timezone":"UTC","mode":"strict"}`)
		check.Refused(t, n.Do("PATCH", "/admin/biz/a", `{"timezone":"Asia/Tokyo"}`), 400, "invalid", "fixed for life")
		check.Refused(t, n.Do("PATCH", "/admin/biz/a", `{"mode":"redis"}`), 400, "invalid", "segment or strict")
		check.Refused(t, testnode.Start(t, on).Do("PATCH", "/admin/biz/demo", `{"mode":"redis"}`), 400, "invalid", "redis.addrs")
	})
}

func TestAnOpaqueBizCannotGainAStride(t *testing.T) {
	n := testnode.Start(t, testnode.Gin)
	n.Create(`{"biz_code":"coupon","opaque":{"digits":8}}`)
	n.Expect(204, "DELETE", "/admin/biz/coupon", "")
	for _, body := range []string{
		`{"biz_code":"coupon","opaque":{"digits":8},"stride":2,"residue":0}`,                 // in the first data centre
		`{"biz_code":"voucher","opaque":{"digits":8},"stride":2,"residue":1,"max_id":50000}`, // in the second
	} {
		check.Refused(t, n.Do("POST", "/admin/biz", body), 400, "invalid", "use another biz_code")
	}
	for _, line := range []string{"coupon,0,2,0,8", "voucher,50000,2,1,8"} {
		answer := n.Do("POST", "/admin/import", "biz_code,max_id,stride,residue,opaque_digits\n"+line)
		check.Refused(t, answer, 400, "invalid", "use another biz_code")
	}
	n.Create(`{"biz_code":"coupon","opaque":{"digits":8},"max_id":50000}`)
}

func TestAnOpaqueBizWithAStrideGoesOnUnderItsOwnKey(t *testing.T) {
	n := testnode.Start(t, testnode.Gin)
	n.Create(`{"biz_code":"coupon","opaque":{"digits":8},"stride":2,"residue":1}`)
	n.Expect(204, "DELETE", "/admin/biz/coupon", "")
	n.Create(`{"biz_code":"coupon","opaque":{"digits":8},"stride":2,"residue":1,"max_id":50000}`)

	const header = "biz_code,max_id,stride,residue,opaque_digits,opaque_key\n"
	n.Expect(200, "POST", "/admin/import", header+"moved,50000,2,1,8,"+opaque.NewKey(2, 1)+"\nolder,50000,2,1,8,"+opaque.NewKey(1, 0))
	for _, code := range []string{"coupon", "moved", "older"} {
		id := n.Get("/segment/get/" + code).Field("id")
		check.Is(t, "the first count of "+code, n.Get("/admin/biz/"+code+"/decode/"+id).Field("count"), "50001")
	}
}
