//go:build linux

package cli_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
)

const demo = "/segment/get/demo"

func TestTheShapesOfAnAnswer(t *testing.T) {
	n := serve(t)
	is(t, "HEAD", n.Do("HEAD", demo, "").Status, 200)
	is(t, "HEAD of snowflake", n.Do("HEAD", "/snowflake/get", "").Status, 200)
	is(t, "HEAD of an unknown biz", n.Do("HEAD", "/segment/get/nope", "").Status, 404)
	for _, c := range [][5]string{
		{"GET", "", "", "", `{"id":"1"}`},
		{"GET", "?count=3", "", "", `{"ids":["2","3","4"]}`},
		{"GET", "?count=1&_=123&version=1.2", "", "", `{"ids":["5"]}`},
		{"GET", "?format=text", "", "", "6\n"},
		{"GET", "?count=%204", "", "text/plain", "7\n8\n9\n10\n"},
		{"GET", "?format=json", "", "text/plain", `{"id":"11"}`},
		{"POST", "", "{}", "", `{"id":"12"}`},
		{"POST", "?format=text", "count=2", "", "13\n14\n"},
	} {
		a := n.Do(c[0], demo+c[1], c[2], "Accept", c[3])
		is(t, fmt.Sprint(c[:4]), a.Body, c[4])
		is(t, "Cache-Control", a.Header.Get("Cache-Control"), "no-store")
		is(t, "JSON by its Content-Type", a.Header.Get("Content-Type") == "application/json", c[4][0] == '{')
	}
}

func TestTheLargestBatchComesWholeAndInOrder(t *testing.T) {
	n := serve(t)
	for _, path := range []string{demo, "/snowflake/get"} {
		a := n.Get(path + "?count=100000")
		var body struct{ IDs []json.Number }
		must(t, json.Unmarshal([]byte(a.Body), &body))
		is(t, "Content-Length", a.Header.Get("Content-Length"), strconv.Itoa(len(a.Body)))
		is(t, "IDs", len(body.IDs), 100_000)
		last := int64(0)
		for _, text := range body.IDs {
			id, _ := text.Int64()
			if id <= last {
				t.Fatalf("%d after %d", id, last)
			}
			last = id
		}
	}
}

func TestConcurrentCallersShareNoID(t *testing.T) {
	n := serve(t)
	n.Create(`{"biz_code":"tiny","step":3,"max_step":3}`)
	var seen sync.Map
	var callers sync.WaitGroup
	for i := range 16 {
		path := []string{"/segment/get/tiny", "/snowflake/get"}[i%2]
		callers.Go(func() {
			for range 30 {
				ids, _, err := n.Draw(path, i+1)
				for _, id := range ids {
					if _, twice := seen.LoadOrStore(id, true); twice {
						err = fmt.Errorf("%d twice", id)
					}
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	callers.Wait()
}

func TestABadRequestIsRefusedAndConsumesNothing(t *testing.T) {
	n := serve(t)
	for _, count := range []string{"", "0", "-1", "100001", "1.5", "abc", "1e3", "99999999999999999999", "%zz", "1&count=1"} {
		refused(t, n.Get(demo+"?count="+count), 400, "invalid", "count")
		refused(t, n.Get("/snowflake/get?count="+count), 400, "invalid", "count")
	}
	refused(t, n.Get(demo+"?format=xml"), 400, "invalid", "format")
	refused(t, n.Get("/snowflake/get?tag=1"), 400, "invalid", "no tag field")
	refused(t, n.Get("/snowflake/decode/x"), 400, "invalid", "whole number")
	refused(t, n.Do("POST", demo, `{"count":3}`), 400, "invalid", "?count=3")
	refused(t, n.Do("POST", demo, strings.Repeat("x", 5000)), 413, "too_large", "4 KiB")
	refused(t, n.Get("/segment/get/Demo"), 404, "unknown_biz", `"Demo"`)
	refused(t, n.Get("/segment/get/demo%20"), 400, "invalid", "biz_code")
	refused(t, n.Get("/segment/get/%ff%0d%0a"), 400, "invalid", "biz_code")
	refused(t, n.Get("/segment/get/"), 404, "not_found", "/segment/get/<biz>")
	refused(t, n.Get(demo+"/"), 404, "not_found", "")
	refused(t, n.Get("/segment/get/a%2Fb"), 404, "not_found", "")
	refused(t, n.Get("/segment/get/:"), 400, "invalid", "biz_code")
	refused(t, n.Do("DELETE", demo, ""), 405, "method_not_allowed", "GET")
	is(t, "21 KiB of headers", n.Do("GET", demo, "", "X-Pad", strings.Repeat("x", 21<<10)).Status, 431)
	is(t, "the first ID, with 15 KiB of headers", n.Do("GET", demo, "", "X-Pad", strings.Repeat("x", 15<<10)).Field("id"), "1")
}

func TestSnowflakeIDsDecodeToTheirFields(t *testing.T) {
	n := serve(t, "--snowflake-datacenter=3", "--snowflake.sequence_bits=8", "--snowflake-tag-bits=4")
	parts := n.Get("/snowflake/decode/" + n.Get("/snowflake/get?tag=13").Field("id"))
	is(t, "the fields", fmt.Sprint([]string{parts.Field("worker"), parts.Field("datacenter"), parts.Field("machine"), parts.Field("tag")}), "[96 3 0 13]")
	refused(t, n.Get("/snowflake/get?tag=16"), 400, "invalid", "0 to 15")
}

func TestADisabledGeneratorAnswers404(t *testing.T) {
	for off, paths := range map[string][2]string{"segment": {demo, "/snowflake/get"}, "snowflake": {"/snowflake/get", demo}} {
		n := serve(t, "--"+off+"-enabled=false")
		refused(t, n.Get(paths[0]), 404, "not_found", "")
		refused(t, n.Get("/readyz/"+off), 404, "not_found", "")
		is(t, "the other generator", n.Get(paths[1]).Status, 200)
		is(t, "the status", n.Get("/admin/status").Field("status"), "ready")
	}
}

func TestACallerThatHasClosedItsSendingHalfIsAnswered(t *testing.T) {
	n := serve(t)
	n.Create(`{"biz_code":"order","mode":"strict"}`)
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", cmp.Or(n.Fast, n.Address))
	must(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "GET /segment/get/order HTTP/1.1\r\nHost: x\r\n\r\n")
	must(t, cmp.Or(err, conn.(*net.TCPConn).CloseWrite()))
	answer, _ := io.ReadAll(conn)
	has(t, string(answer), `{"id":"1"}`)
}
