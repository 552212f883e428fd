//go:build linux

package admin_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/idmint/idmint/handler/admin"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testbed"
	"github.com/idmint/idmint/test/testnode"
)

// sheet is the cells of a CSV file, with its header.
type sheet [][]string

func exported(t *testing.T, n *testnode.Node, prefix string) sheet {
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(n.Get("/admin/export").Body, "\ufeff"))).ReadAll()
	testbed.Must(t, err)
	return append(rows[:1], slices.DeleteFunc(rows[1:], func(row []string) bool { return !strings.HasPrefix(row[0], prefix) })...)
}

func (s sheet) cell(row int, column string) *string { return &s[row][slices.Index(s[0], column)] }

// set changes the first row of a code.
func (s sheet) set(code, column, value string) sheet {
	*s.cell(slices.IndexFunc(s, func(row []string) bool { return row[0] == code }), column) = value
	return s
}

func (s sheet) String() string {
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll(s)
	return text.String()
}

func report(t *testing.T, answer testbed.Answer) (r admin.ImportReport) {
	t.Helper()
	check.OK(t, answer.Is(200, ""))
	testbed.Must(t, json.Unmarshal([]byte(answer.Body), &r))
	return r
}

func preview(t *testing.T, n *testnode.Node, file any) admin.ImportReport {
	t.Helper()
	return report(t, n.Do("POST", "/admin/import?dry_run=true", fmt.Sprint(file)))
}

// counters are those of createKinds.
var counters = []string{"plain", "strict", "dated", "shop:lyon"}

// createKinds makes a biz of each kind, which has issued the number 1.
func createKinds(n *testnode.Node, prefix string) {
	for _, fields := range []string{`plain"`, `strict","mode":"strict"`, `dated","pattern":"{seq:9}"`, `shop","series":true`} {
		n.Create(`{"max_step":1000,"biz_code":"` + prefix + fields + "}")
	}
	for _, code := range counters {
		n.Expect(200, "GET", "/segment/get/"+prefix+code, "")
	}
}

// next is 0 if the caller is refused.
func next(n *testnode.Node, code string) int64 {
	id, _ := strconv.ParseInt(n.Get("/segment/get/"+code).Field("id"), 10, 64)
	return id
}

func TestADeploymentsOwnExportChangesOnlyWhatWasEdited(t *testing.T) {
	n := testnode.Start(t, testnode.Gin)
	createKinds(n, "")
	n.Create(`{"biz_code":"coupon","opaque":{"length":7},"tokens":["t"],"ceiling":5000}`)
	n.Create(`{"biz_code":"2026-12","pattern":"{yyyyMM}{seq:4}","max_id":40}`)
	n.Create(`{"biz_code":"bill","series":true,"ledger":true,"pattern":"{series}-{fiscal_end}-{seq:4}{check}","year_starts":"04-01","backdate_days":5}`)
	n.Create(`{"biz_code":"even","series":true,"stride":2,"residue":0,"max_id":40,"max_age":"2s","max_rate":100}`)
	for _, request := range []string{"2026-12", "bill:lyon?key=k", "even:lyon", "coupon?token=t"} {
		n.Expect(200, "GET", "/segment/get/"+request, "")
	}
	file, asJSON := exported(t, n, "").set("plain", "description", "Orders"), n.Get("/admin/export?format=json&secrets=true").Body
	n.Expect(200, "GET", "/segment/get/strict", "") // so the file is out of date
	trail := n.Get("/admin/audit").Body

	check.Is(t, "the changes of JSON", len(report(t, n.Do("POST", "/admin/import", asJSON)).Changes), 0)
	check.Is(t, "the trail", n.Get("/admin/audit").Body, trail)
	done := report(t, n.Do("POST", "/admin/import", file.String()))
	check.Is(t, "the changes", fmt.Sprintf("%d %s %t", len(done.Changes), done.Changes[0].After, done.Changes[0].Skips), `1 {"description":"Orders"} false`)
	for code, want := range map[string]int64{"plain": 2, "strict": 3, "dated": 2, "shop:lyon": 2} {
		check.Is(t, "the next ID of "+code, next(n, code), want)
	}
}

func TestAnotherDeploymentsCountsSkipAndSaySo(t *testing.T) {
	here, there := testnode.Start(t, testnode.Gin), testnode.Start(t, testnode.Gin)
	createKinds(here, "")
	createKinds(there, "")
	done := report(t, here.Do("POST", "/admin/import", exported(t, there, "plain").String()))
	check.Is(t, "the change", fmt.Sprintln(done.Changes[0].Action, done.Changes[0].Skips, done.Skipping, done.Unchanged), "lift true 1 0\n")
	check.Is(t, "the next ID is above the file's", next(here, "plain") > 1000, true)
}

func TestAnImportIsRefusedIfItsPreviewNoLongerHolds(t *testing.T) {
	n := testnode.Start(t, testnode.Gin)
	for i, meanwhile := range []string{`PATCH {"halted":true}`, "DELETE", `PATCH {"step":5}`} {
		prefix := fmt.Sprint("p", i)
		createKinds(n, prefix)
		file := exported(t, n, prefix).set(prefix+"strict", "description", "new")
		shown := preview(t, n, file)
		method, body, _ := strings.Cut(meanwhile, " ")
		check.Is(t, meanwhile, n.Do(method, "/admin/biz/"+prefix+"plain", body).Status/100, 2)
		before := n.Get("/admin/audit").Body
		check.Refused(t, n.Do("POST", "/admin/import?preview="+shown.Preview, file.String()), 409, "changed", "since the preview")
		check.Is(t, "the trail", n.Get("/admin/audit").Body, before)
	}

	const lift = "biz_code,max_id\np0strict,5000\n"
	shown := preview(t, n, lift)
	n.Expect(200, "GET", "/segment/get/p0strict?count=10", "")
	check.Refused(t, n.Do("POST", "/admin/import?preview="+shown.Preview, strings.Replace(lift, "5000", "6000", 1)), 409, "changed", "")
	check.Refused(t, n.Do("POST", "/admin/import?preview=", lift), 400, "invalid", "dry run")
	n.Expect(200, "POST", "/admin/import?preview="+shown.Preview, lift)
	check.Is(t, "the ID after a lift that callers did not outdate", next(n, "p0strict"), 5001)
}

func TestAPreviewShowsEveryValue(t *testing.T) {
	n := testnode.Start(t, testnode.Gin)
	createKinds(n, "")
	n.Create(`{"biz_code":"private","tokens":["old"],"ceiling":900}`)
	const file = "biz_code,max_id,pattern,mode,ceiling,tokens,period\nnew,,N{seq:4},strict,700,,\nprivate,,,,,fresh,\nstrict,,,,,,\nnew,30,,,,,all\n"
	shown := preview(t, n, file)
	for _, want := range []string{`"pattern":"N{seq:4}"`, `"mode":"strict"`, `"ceiling":"700"`} {
		check.Has(t, string(shown.Changes[0].After), want)
	}
	check.Is(t, "the period", fmt.Sprint(shown.Changes[0].Periods), "[{all 0 30}]")
	check.Is(t, "a replaced token", string(shown.Changes[1].After), `{"tokens":"replaced"}`)
	check.Has(t, fmt.Sprint(shown.Notes), "keep their ceiling, since the cell is empty: 1")

	for _, file := range []any{exported(t, n, "private").set("private", "ceiling", ""), "biz_code,ceiling\nprivate,None\n"} {
		check.Is(t, "a ceiling that is removed", string(preview(t, n, file).Changes[0].After), `{"ceiling":"9223372036854775807"}`)
	}
}

func TestWhatStopsABizIsWarnedOf(t *testing.T) {
	n := testnode.Start(t, testnode.Gin)
	createKinds(n, "")
	n.Create(`{"biz_code":"capped","ceiling":900}`)
	n.Expect(200, "PATCH", "/admin/biz/shop:lyon", `{"max_id":70000}`)
	for row, want := range map[string]string{
		"plain,,,true": "halted", "plain,,5,": "ceiling", "dated,,5,": "ceiling", "shop,,60000,": "ceiling", "capped,900,,": "ceiling",
		"capped,899,,": "", "shop,,900000,": "",
	} {
		check.Is(t, "what stops "+row, preview(t, n, "biz_code,max_id,ceiling,halted\n"+row).Changes[0].Stops, want)
	}
	outlook := n.Get("/admin/biz/shop/outlook?ceiling=60000")
	check.Is(t, "a ceiling below a series", outlook.Field("soon")+" "+outlook.Field("series")+" "+outlook.Field("left"), "true shop:lyon 0")
	check.Is(t, "a ceiling far above it", n.Get("/admin/biz/shop/outlook?ceiling=900000").Field("soon"), "false")
	check.Is(t, "a lift to the ceiling", n.Get("/admin/biz/capped/outlook?max_id=900").Field("soon"), "true")
	check.Has(t, n.Do("POST", "/admin/lift?biz=capped&at_least=900&dry_run=true", "").Field("warnings"), "0 numbers below it")
	check.Has(t, n.Do("PATCH", "/admin/biz/capped", `{"max_id":900}`).Field("warnings"), "0 numbers below it")
	check.Has(t, n.Do("PATCH", "/admin/biz/shop", `{"ceiling":60000}`).Field("warnings"), `series \"shop:lyon\"`)
}

func TestANewBizIsWarnedOfACeilingBeyondItsDigits(t *testing.T) {
	n := testnode.Start(t, testnode.Gin)
	const warning, file = "cannot count past 9999", "biz_code,pattern,ceiling\ny,y{seq:4},100000\n"
	check.Has(t, n.Do("POST", "/admin/biz", `{"biz_code":"x","pattern":"x{seq:4}","ceiling":100000}`).Field("warnings"), warning)
	check.Is(t, "with no ceiling", strings.Contains(n.Do("POST", "/admin/biz", `{"biz_code":"z","pattern":"z{seq:4}"}`).Body, warning), false)
	check.Has(t, fmt.Sprint(report(t, n.Do("POST", "/admin/import", file)).Notes), warning)
	check.Is(t, "a file that repeats the ceiling", preview(t, n, "biz_code,ceiling\ny,100000\n").Unchanged, 1)
}

func TestTheErrorsOfAFileNameItsColumns(t *testing.T) {
	n := testnode.Start(t, testnode.Gin)
	for file, want := range map[string]string{
		"biz_code,Max ID\nx,many\n":             "line 2: Max ID ",
		"biz_code,pattern\nx,{series}{seq:4}\n": "needs true in its series column",
		"biz_code,max_series\nx,5\n":            "with true in its series column",
	} {
		check.Refused(t, n.Do("POST", "/admin/import", file), 400, "invalid", want)
	}
}

func TestASlipWithACommaOpensNoBiz(t *testing.T) {
	n := testnode.Start(t, testnode.Gin)
	n.Create(`{"biz_code":"private","tokens":["sesame"]}`)
	check.Refused(t, n.Do("PATCH", "/admin/biz/private", `{"tokens":["one,two"]}`), 400, "invalid", "comma")
	for _, column := range []string{"tokens", "token_hashes"} {
		check.Refused(t, n.Do("POST", "/admin/import", "biz_code,"+column+"\nprivate,\",\"\n"), 400, "invalid", "comma")
	}
	check.Is(t, "its tokens", n.Get("/admin/biz/private").Field("token_count"), "1")
}

// drawFile edits an export: it may lose its checks, rows and cells, and gain a biz.
func drawFile(t *rapid.T, file sheet, prefix string) sheet {
	edits := [][2]string{
		{"description", "new"}, {"step", "50"}, {"halted", "true"}, {"mode", "strict"}, {"mode", "segment"}, {"ceiling", "1"}, {"ceiling", "90000000"},
		{"max_id", ""}, {"max_id", "0"}, {"max_id", "1"}, {"max_id", "500"}, {"max_id", "50000000"}, {"count_check", ""},
	}
	for range rapid.IntRange(0, 5).Draw(t, "edits") {
		edit := rapid.SampledFrom(edits).Draw(t, "edit")
		*file.cell(rapid.IntRange(1, len(file)-1).Draw(t, "row"), edit[0]) = edit[1]
	}
	if rapid.Bool().Draw(t, "loses a row") {
		row := rapid.IntRange(1, len(file)-1).Draw(t, "row")
		file = slices.Delete(file, row, row+1)
	}
	if rapid.Bool().Draw(t, "gains a biz") {
		file = append(file, make([]string, len(file[0])))
		file[len(file)-1][0] = prefix + "new"
	}
	return file
}

func TestThePreviewTheTrailAndTheNextIDsAgree(test *testing.T) {
	n, round := testnode.Start(test, testnode.Gin), 0
	rapid.Check(test, func(t *rapid.T) {
		round++
		prefix := fmt.Sprintf("r%d.", round)
		createKinds(n, prefix)
		file := drawFile(t, exported(test, n, prefix), prefix)
		newest := func() string { return n.Get("/admin/audit?limit=1").Field("next") }
		mark := newest()
		dry := n.Do("POST", "/admin/import?dry_run=true", file.String())
		var shown admin.ImportReport
		_ = json.Unmarshal([]byte(dry.Body), &shown) // a refusal shows no change
		done := n.Do("POST", "/admin/import?preview="+dry.Field("preview")+strings.Repeat("x", dry.Status/400), file.String())
		if done.Status != dry.Status {
			t.Fatalf("the preview was %s, and the import %s", dry, done)
		}

		var want, got []string
		for _, change := range shown.Changes {
			want = append(want, fmt.Sprintf("%s %s %s", change.Code, change.Action, change.After))
		}
		from, _ := strconv.Atoi(mark)
		to, _ := strconv.Atoi(newest())
		var events []struct {
			Biz, Action string
			After       json.RawMessage
		}
		_ = json.Unmarshal([]byte(n.Get("/admin/audit").Field("items")), &events)
		for _, e := range events[:to-from] {
			got = append(got, fmt.Sprintf("%s %s %s", e.Biz, strings.Replace(e.Action, "halt", "update", 1), e.After))
		}
		slices.Sort(want)
		slices.Sort(got)
		if !slices.Equal(got, want) || len(want) != shown.Created+shown.Updated {
			t.Fatalf("the preview was %s, and the trail has %q", dry, got)
		}
		for _, code := range counters {
			checkNextID(t, n, prefix+code, shown)
		}
	})
}

// checkNextID takes a counter that has issued the number 1. A series follows the change of its biz too.
func checkNextID(t *rapid.T, n *testnode.Node, code string, shown admin.ImportReport) {
	var skips bool
	var stops string
	var above int64
	for _, change := range shown.Changes {
		if change.Code != code && !strings.HasPrefix(code, change.Code+":") {
			continue
		}
		var after struct {
			MaxID   int64 `json:"max_id,string"`
			AtLeast int64 `json:"at_least,string"`
		}
		_ = json.Unmarshal(change.After, &after)
		skips, stops, above = skips || change.Skips, max(stops, change.Stops), max(above, after.MaxID, after.AtLeast)
	}
	id := next(n, code)
	var agrees bool
	switch {
	case stops == "halted" || (stops == "ceiling" && skips):
		agrees = id == 0
	case stops == "ceiling": // the numbers that the node holds are still issued
		agrees = id == 0 || id == 2
	case skips:
		agrees = id > max(above, 2)
	default:
		agrees = id == max(above+1, 2)
	}
	if !agrees {
		t.Fatalf("the next ID of %s is %d, after the preview %+v", code, id, shown.Changes)
	}
}
