//go:build linux

package cli_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"
)

func TestLeafsRoutesAnswerAsLeafDoes(t *testing.T) {
	n := serve(t)
	for i, method := range []string{"GET", "POST", "PUT"} {
		is(t, method, n.Do(method, "/api/segment/get/demo?count=5", "").Body, fmt.Sprint(i+1))
	}
	is(t, "HEAD", n.Do("HEAD", "/api/segment/get/demo", "").Status, 200)
	is(t, "the ID after HEAD", n.Get("/api/segment/get/demo").Body, "4")
	refused(t, n.Get("/api/segment/get/nope"), 404, "unknown_biz", "nope")

	flake := n.Get("/api/snowflake/get/anything").Body
	is(t, "the snowflake ID", n.Get("/snowflake/decode/"+flake).Field("id"), flake)
	is(t, "the decoding", n.Get("/decodeSnowflakeId?snowflakeId=1169786042799259000").Body,
		`{"sequenceId":"3448","timestamp":"1567733700834(`+time.UnixMilli(1567733700834).Format("2006-01-02 15:04:05")+`.834)","workerId":"39"}`)
	bad := n.Expect(200, "GET", "/decodeSnowflakeId?snowflakeId=x", "")
	has(t, bad.Field("errorMsg"), `"x"`)

	refused(t, serve(t, "--snowflake-enabled=false").Get("/api/snowflake/get/k"), 404, "not_found", "no route")
}

func TestTinyidsRoutesAnswerAsTinyidDoes(t *testing.T) {
	n := serve(t)
	n.Create(`{"biz_code":"order","max_id":1,"step":100,"tokens":["caller-secret"]}`)
	n.Create(`{"biz_code":"invoice","pattern":"INV{seq:4}"}`)
	n.Create(`{"biz_code":"ticket","mode":"strict"}`)
	const order = "bizType=order&token=caller-secret"
	for _, c := range [][4]string{
		{"GET", "nextId?batchSize=2&" + order, "", `{"data":[2,3],"code":200,"message":""}`},
		{"POST", "nextId", order, `{"data":[4],"code":200,"message":""}`},
		{"GET", "nextIdSimple?batchSize=3&" + order, "", "5,6,7"},
		{"GET", "nextSegmentId?" + order, "", `{"data":{"currentId":7,"loadingId":27,"maxId":107,"delta":1,"remainder":0},"code":200,"message":""}`},
		{"POST", "nextSegmentIdSimple?" + order, "", "107,127,207,1,0"},
		{"GET", "nextId?bizType=order&token=wrong", "", `{"data":null,"code":5,"message":"token is error"}`},
		{"GET", "nextIdSimple?bizType=order", "", ""},
		{"GET", "nextSegmentIdSimple?bizType=ticket", "", ""},
		{"GET", "nextIdSimple?bizType=ticket", "", "1"},
	} {
		is(t, c[1], n.Expect(200, c[0], "/tinyid/id/"+c[1], c[2]).Body, c[3])
	}
	for query, cause := range map[string]string{"bizType=nope": "no biz", "bizType=invoice": "pattern", "bizType=demo&batchSize=x": "batchSize", "": "biz_code"} {
		a := n.Expect(200, "GET", "/tinyid/id/nextId?"+query, "")
		is(t, "the code for "+query, a.Field("code"), "6")
		has(t, a.Field("message"), cause)
	}
	is(t, "a clamped batch", strings.Count(n.Get("/tinyid/id/nextIdSimple?bizType=demo&batchSize=999999").Body, ",")+1, 100_000)

	n.Create(`{"biz_code":"coupon","opaque":{"digits":6}}`)
	for id := range strings.SplitSeq(n.Get("/tinyid/id/nextIdSimple?bizType=coupon&batchSize=200").Body, ",") {
		is(t, "a leading zero in "+id, id[0] == '0' && id != "0", false)
	}
}

func TestRangesAreOnlyForPlainSegmentBizs(t *testing.T) {
	n := serve(t)
	n.Create(`{"biz_code":"order","max_id":12000}`)
	store := n.Get("/admin/status").Field("database", "identity")
	is(t, "HEAD", n.Do("HEAD", "/segment/range/order", "").Status, 200)
	is(t, "a range", n.Get("/segment/range/order?count=1000").Body, `{"ranges":[{"first":"12001","last":"13000","stride":1}],"store":"`+store+`"}`)
	has(t, n.Get("/segment/range/order?count=1000000").Body, `[{"first":"13001","last":"1013000","stride":1}]`)
	refused(t, n.Get("/segment/range/order?count=1000001"), 400, "invalid", "count")
	for cause, fields := range map[string]string{"strict": `"mode":"strict"`, "pattern": `"pattern":"A{seq:3}"`, "opaque": `"opaque":{"digits":9}`} {
		n.Create(`{"biz_code":"` + cause + `",` + fields + `}`)
		refused(t, n.Get("/segment/range/"+cause), 400, "invalid", cause)
	}
}

func TestTokensAndMaxCountHoldOnEveryRoute(t *testing.T) {
	n := serve(t)
	const token = "c@ller&secret"
	row := n.Expect(201, "POST", "/admin/biz", `{"biz_code":"order","tokens":["other","`+token+`"],"max_count":5}`)
	is(t, "token_count", row.Field("token_count"), "2")
	is(t, "a token in the row", strings.Contains(row.Body, "secret"), false)
	for _, path := range []string{"/segment/get/order?", "/segment/range/order?", "/api/segment/get/order?"} {
		for _, method := range []string{"GET", "POST"} {
			refused(t, n.Do(method, path, ""), 401, "unauthorized", "token")
			refused(t, n.Do(method, path+"token=admin-secret", ""), 401, "unauthorized", "token")
			is(t, path, n.Do(method, path+"token="+url.QueryEscape(token), "").Status, 200)
			is(t, path, n.Do(method, path, "", "Authorization", "Bearer "+token).Status, 200)
		}
		is(t, "HEAD of "+path, n.Do("HEAD", path, "").Status, 401)
	}
	for _, path := range []string{"/segment/get/order", "/segment/range/order"} {
		is(t, "at max_count", n.Get(path+"?token=other&count=5").Status, 200)
		a := n.Get(path + "?token=other&count=6")
		refused(t, a, 400, "invalid", "max_count")
		is(t, "the limit in the problem", a.Field("max_count"), "5")
	}
	is(t, "Tinyid's batch", n.Get("/tinyid/id/nextId?bizType=order&token=other&batchSize=6").Field("code"), "6")
	var from, loading, to int
	_, err := fmt.Sscanf(n.Get("/tinyid/id/nextSegmentIdSimple?bizType=order&token=other").Body, "%d,%d,%d", &from, &loading, &to)
	must(t, err)
	is(t, "the size of Tinyid's segment", to-from, 5)

	n.Expect(200, "PATCH", "/admin/biz/order", `{"tokens":["new"]}`)
	refused(t, n.Get("/segment/get/order?token=other"), 401, "unauthorized", "token")
	n.Expect(200, "PATCH", "/admin/biz/order", `{"tokens":[],"max_count":0}`)
	is(t, "an open biz", n.Get("/segment/get/order?count=6").Status, 200)
}
