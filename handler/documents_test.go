//go:build linux

package handler_test

import (
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testbed"
	"github.com/idmint/idmint/test/testnode"
)

func daysAgo(n int) string { return time.Now().UTC().AddDate(0, 0, -n).Format(time.DateOnly) }

func TestACodeIsReadAsPeopleTypeIt(t *testing.T) {
	n := testnode.Start(t, testnode.Gin)
	created := n.Expect(201, "POST", "/admin/biz", `{"biz_code":"cus","opaque":{"length":7,"check":true,"prefix":"cus_"},"ceiling":1000000,"mode":"strict"}`)
	check.Has(t, created.Body, "1 in 34360 codes")
	check.Is(t, "the usual alphabet", created.Field("opaque", "alphabet"), "base32")
	id := n.Get("/segment/get/cus").Field("id")
	decode := func(text string) testbed.Answer { return n.Get("/admin/biz/cus/decode/" + url.PathEscape(text)) }
	check.Is(t, "what was typed", decode(strings.ToLower(id[4:8]+"- "+id[8:])).Body, `{"id":"`+id+`","count":"1","reserved":true}`)

	var wrong, unreserved int
	for _, symbol := range "0123456789ABCDEFGHJKMNPQRSTVWXYZ" {
		if answer := decode("ZZZZZZZ" + string(symbol)); answer.Status == 400 && strings.Contains(answer.Body, "check character") {
			wrong++
		} else if strings.Contains(answer.Body, `"reserved":false`) {
			unreserved++
		}
	}
	check.Is(t, "wrong checks, and codes that were never reserved", [2]int{wrong, unreserved}, [2]int{31, 1})
	check.Refused(t, n.Do("PATCH", "/admin/biz/cus", `{"opaque":{"length":7,"check":true,"prefix":"c_"}}`), 400, "invalid", "fixed for life")
	check.Refused(t, n.Do("POST", "/admin/biz", `{"biz_code":"x","opaque":{"length":7},"stride":2}`), 400, "invalid", "must have digits")
	check.Refused(t, n.Do("POST", "/admin/biz", `{"biz_code":"x","opaque":{"digits":7,"prefix":"a,b"}}`), 400, "invalid", "prefix")
}

func TestNewFieldsSurviveAnExport(t *testing.T) {
	from, to := testnode.Start(t, testnode.Gin), testnode.Start(t, testnode.Gin)
	from.Create(`{"biz_code":"a","opaque":{"length":9,"alphabet":"base62","check":true,"prefix":"-1"},"ledger":true}`)
	from.Create(`{"biz_code":"b","pattern":"{fiscal_end}{seq:3}{check}","year_starts":"04-01","backdate_days":9,"series":false}`)
	file := from.Get("/admin/export?secrets=true").Body
	to.Expect(200, "POST", "/admin/import", file)
	check.Is(t, "the export of the import", testnode.WithoutCountChecks(to.Get("/admin/export?secrets=true").Body), testnode.WithoutCountChecks(file))
	again := to.Expect(200, "POST", "/admin/import?dry_run=true", to.Get("/admin/biz").Body)
	check.Is(t, "what an import of the list would change", again.Field("updated"), "0")
	check.Is(t, "the first code", to.Get("/segment/get/a?key=k").Field("id"), from.Get("/segment/get/a?key=k").Field("id"))
}

func TestTheFloorOfEarlierPeriodsSurvivesAnExport(t *testing.T) {
	from, to := testnode.Start(t, testnode.Gin), testnode.Start(t, testnode.Gin)
	const header = "biz_code,max_id,pattern,series,earlier_floor\n"
	floor := "1254@" + daysAgo(3) + "T12:00:00Z"
	from.Expect(200, "POST", "/admin/import", header+"shop,0,{series}{yyyy-MM-dd}/{seq:5},true,"+floor+"\nlifted,0,{yyyy-MM-dd}/{seq:5},false,"+floor)
	from.Expect(200, "PATCH", "/admin/biz/lifted", `{"max_id":7}`)
	file := from.Get("/admin/export").Body
	check.Is(t, "what its own export would change", from.Expect(200, "POST", "/admin/import?dry_run=true", file).Field("updated"), "0")

	to.Expect(200, "POST", "/admin/import", file)
	for _, code := range []string{"shop", "lifted"} {
		to.Expect(200, "PATCH", "/admin/biz/"+code, `{"backdate_days":9}`)
	}
	check.Is(t, "a new series, backdated", to.Get("/segment/get/shop:a?date="+daysAgo(5)).Field("id"), "a"+daysAgo(5)+"/01255")
	check.Is(t, "a day after the floor", to.Get("/segment/get/shop:a?date="+daysAgo(2)).Field("id"), "a"+daysAgo(2)+"/00001")
	check.Is(t, "a day before a later lift", to.Get("/segment/get/lifted?date="+daysAgo(5)).Field("id"), daysAgo(5)+"/01255")
	check.Has(t, to.Get("/segment/get/lifted").Field("id"), "/0000")

	check.Refused(t, to.Do("POST", "/admin/import", header+"x,0,,false,"+floor), 400, "invalid", "no earlier periods")
	check.Refused(t, to.Do("POST", "/admin/import", header+"x,0,{yyyy}{seq:5},false,1254"), 400, "invalid", "as an export writes it")
}

func TestADateGetsANumberOfItsPeriod(t *testing.T) {
	testnode.OnEachListener(t, func(t *testing.T, on testnode.Listener) {
		n := testnode.Start(t, on)
		n.Create(`{"biz_code":"daily","pattern":"{yyyy-MM-dd}/{seq:3}","backdate_days":20}`)
		n.Create(`{"biz_code":"hourly","pattern":"{yyyyMMddHH}{seq:3}"}`)
		for _, count := range []string{"/001", "/002"} { // more days than a node keeps without backdating
			for days := range 15 {
				date := daysAgo(days)
				check.Is(t, "the number", n.Get("/segment/get/daily?date="+date).Field("id"), date+count)
			}
		}
		for path, cause := range map[string]string{
			"/segment/get/daily?date=" + daysAgo(22): "backdate_days", "/segment/get/daily?date=" + daysAgo(-2): "has not begun",
			"/segment/get/daily?date=24.12.2026": "such as", "/segment/get/daily?date=": "empty", "/segment/get/hourly?date=" + daysAgo(0): "leave out date",
			"/segment/get/demo?date=" + daysAgo(0): "leave out date", "/segment/range/demo?date=" + daysAgo(0): "leave out date",
			"/segment/get/demo?tag=0": "tag is only", "/segment/get/demo?key=k": "no ledger", "/snowflake/get?key=k": "only for /segment/get",
		} {
			check.Refused(t, n.Get(path), 400, "invalid", cause)
		}
		check.Is(t, "a key in the header alone", n.Do("GET", "/segment/get/demo", "", "Idempotency-Key", "k").Status, 200)
		check.Refused(t, n.Do("PATCH", "/admin/biz/daily", `{"backdate_days":39}`), 400, "invalid", "from 0 to 38")
	})
}

// ledgerOf reads a ledger in small pages, as one line for each item.
func ledgerOf(t *testing.T, n *testnode.Node, path string) (lines string) {
	for after := ""; ; {
		var page struct {
			Items []struct{ ID, Key, First, Last, Skipped string }
			Next  string
		}
		testbed.Must(t, json.Unmarshal([]byte(n.Expect(200, "GET", path+"limit=2&after="+url.QueryEscape(after), "").Body), &page))
		for _, item := range page.Items {
			lines += strings.Join(strings.Fields(item.ID+" "+item.First+" "+item.Last+" "+item.Key+" "+item.Skipped), " ") + "\n"
		}
		if after = page.Next; after == "" {
			return lines
		}
	}
}

func TestTheSameKeyGetsTheSameNumber(t *testing.T) {
	testnode.OnEachListener(t, func(t *testing.T, on testnode.Listener) {
		n := testnode.Start(t, on)
		n.Create(`{"biz_code":"inv","ledger":true,"series":true,"pattern":"{series}/{yyyy-MM-dd}/{seq:3}","backdate_days":9}`)
		old, recent := daysAgo(5), daysAgo(1)
		draw := func(series, date, rest string) testbed.Answer {
			return n.Get("/segment/get/inv:" + series + "?format=text&date=" + date + "&key=" + rest)
		}
		for range 2 {
			check.Is(t, "the first", draw("a", old, "k1").Body, "a/"+old+"/001\n")
			check.Is(t, "a batch", draw("a", recent, "%3D1%2B1&count=2").Body, "a/"+recent+"/001\na/"+recent+"/002\n")
			check.Is(t, "another tenant's", draw("b", recent, "k1").Body, "b/"+recent+"/001\n")
		}
		check.Is(t, "by header", n.Do("POST", "/segment/get/inv?series=a&date="+old, "", "Idempotency-Key", `"k1"`).Field("id"), "a/"+old+"/001")
		n.Expect(200, "PATCH", "/admin/biz/inv:a", `{"max_id":10}`)
		check.Is(t, "after a lift", draw("a", recent, "k3").Body, "a/"+recent+"/011\n")
		n.Expect(200, "PATCH", "/admin/biz/inv", `{"backdate_days":2}`)
		check.Is(t, "a retry that comes late", draw("a", old, "k1").Body, "a/"+old+"/001\n")

		check.Refused(t, draw("a", old, "new"), 400, "invalid", "backdate_days")
		check.Refused(t, draw("a", recent, "k1"), 400, "invalid", "count 1 and date "+old)
		check.Refused(t, draw("a", recent, "k3&count=2"), 400, "invalid", "count 1")
		check.Refused(t, draw("a", recent, strings.Repeat("k", 256)), 400, "invalid", "255 bytes")
		check.Refused(t, n.Get("/segment/get/inv:a"), 400, "invalid", "needs a key")
		check.Refused(t, n.Do("PATCH", "/admin/biz/inv", `{"mode":"segment"}`), 400, "invalid", "strict")
		check.Refused(t, n.Do("PATCH", "/admin/biz/inv", `{"ledger":false}`), 400, "invalid", "fixed for life")
		check.Refused(t, n.Get("/admin/biz/demo/ledger"), 400, "invalid", "keeps no ledger")
		check.Refused(t, n.Get("/admin/biz/inv/ledger?after=-5/"+strings.ReplaceAll(old, "-", "")+"/inv:a"), 400, "invalid", "earlier page")

		short := strings.NewReplacer(old, "old", recent, "new")
		check.Is(t, "the ledger", short.Replace(ledgerOf(t, n, "/admin/biz/inv/ledger?")),
			"a/old/001 k1\na/new/001 a/new/002 =1+1\na/new/003 a/new/010 lift\na/new/011 k3\nb/new/001 k1\n")
		check.Is(t, "one period", short.Replace(ledgerOf(t, n, "/admin/biz/inv/ledger?period="+old+"&")), "a/old/001 k1\n")
		check.Is(t, "one tenant", short.Replace(ledgerOf(t, n, "/admin/biz/inv/ledger?series=b&")), "b/new/001 k1\n")
		check.Has(t, n.Get("/admin/biz/inv/ledger?format=csv").Body, ",'=1+1,")
	})
}

func TestTwoKeysNeverShareANumber(t *testing.T) {
	testnode.OnEachListener(t, func(t *testing.T, on testnode.Listener) {
		n := testnode.Start(t, on)
		n.Create(`{"biz_code":"inv","ledger":true}`)
		check.Is(t, "the number of a", n.Get("/segment/get/inv?key=a").Field("id"), "1")
		for _, key := range []string{"a%20", "%20a", "a+", "a%0A", "%09a", "a%C2%A0", "a%E3%80%80", "%20"} {
			check.Refused(t, n.Get("/segment/get/inv?key="+key), 400, "invalid", "white space")
		}
		check.Refused(t, n.Get("/segment/get/inv?key=a%"), 400, "invalid", "broken escape")
		check.Is(t, "a space within", n.Get("/segment/get/inv?key=a+b").Field("id"), "2")
		for i, key := range []string{`a"`, `"a`, `""a""`, `"a "`, `" a"`, "A"} {
			check.Is(t, "the number of "+key, n.Do("GET", "/segment/get/inv", "", "Idempotency-Key", key).Field("id"), strconv.Itoa(i+3))
		}
	})
}

func TestAnExhaustedLedgerStillKnowsItsKeys(t *testing.T) {
	n := testnode.Start(t, testnode.Gin)
	n.Create(`{"biz_code":"inv","ledger":true,"ceiling":1}`)
	for range 2 {
		check.Is(t, "the only number", n.Get("/segment/get/inv?key=a").Field("id"), "1")
		check.Is(t, "another key", n.Get("/segment/get/inv?key=b").Field("code"), "exhausted")
	}
}

func TestANameInAnIDHasOneSpelling(t *testing.T) {
	n := testnode.Start(t, testnode.Gin)
	n.Create(`{"biz_code":"shop","series":true,"pattern":"{series}-{seq:4}"}`)
	n.Create(`{"biz_code":"plain","series":true}`)
	for _, code := range []string{"shop:Orléans", "shop:orleans2", "shop:lyon", "plain:lyon", "plain:LYON"} {
		n.Expect(200, "GET", "/segment/get/"+url.PathEscape(code), "")
	}
	n.Expect(200, "POST", "/admin/biz/shop/retire?match=lyon", "")
	check.Refused(t, n.Get("/segment/get/shop:LYON"), 400, "invalid", "lyon")
	check.Refused(t, n.Get("/segment/get/shop:orleans"), 400, "invalid", "Orléans")
	check.Refused(t, n.Do("POST", "/admin/biz", `{"biz_code":"shop:ORLEANS"}`), 400, "invalid", "Orléans")
	n.Expect(200, "GET", "/segment/get/shop:lyon", "")
}

func TestATagFieldNeedsATag(t *testing.T) {
	n := testnode.Start(t, testnode.Gin, "--snowflake-sequence-bits=8", "--snowflake-tag-bits=4")
	check.Refused(t, n.Get("/snowflake/get"), 400, "invalid", "from 0 to 15")
	check.Is(t, "Leaf's route, which has no tag", n.Get("/api/snowflake/get/k").Status/100 != 2, true)
	check.Is(t, "tag 0", n.Get("/snowflake/decode/"+n.Get("/snowflake/get?tag=0").Field("id")).Field("tag"), "0")
}

func TestTheFirstSnowflakeOfATime(t *testing.T) {
	n := testnode.Start(t, testnode.Gin)
	check.Is(t, "the ID", n.Get("/snowflake/first?time=2019-09-06T09:35:00.834+08:00").Field("id"), "1169786042799095808")
	check.Refused(t, n.Get("/snowflake/first?time=2019-09-06"), 400, "invalid", "zone")
	check.Refused(t, n.Get("/snowflake/first?time=2001-01-01T00:00:00Z"), 400, "invalid", "from 2010")
	check.Has(t, n.Stderr.String(), `"even_shards":1024`)
	check.Has(t, testnode.Run(t, 0, "decode", n.Get("/typeid/get?prefix=cus").Field("id")), "prefix      cus\n")
}
