//go:build linux

package admin_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testbed"
	"github.com/idmint/idmint/test/testnode"
)

// rights has, for each admin operation, the least role that may call it, and requests aimed at the bizs under @.
var rights = map[string]struct {
	role     string
	requests []string // a path, and perhaps a body
}{
	"status":         {"viewer", []string{"/admin/status"}},
	"cluster":        {"viewer", []string{"/admin/cluster"}},
	"listWorkers":    {"viewer", []string{"/admin/workers"}},
	"audit":          {"viewer", []string{"/admin/audit", "/admin/audit?biz=@order"}},
	"listBizs":       {"viewer", []string{"/admin/biz?usage=true", "/admin/biz?search=@", "/admin/biz?search=@order", "/admin/biz?search=classified", "/admin/biz?after=a&limit=1"}},
	"getBiz":         {"viewer", []string{"/admin/biz/@order?usage=true"}},
	"outlook":        {"viewer", []string{"/admin/biz/@order/outlook"}},
	"ledger":         {"viewer", []string{"/admin/biz/@coupon/ledger", "/admin/biz/@coupon/ledger?format=csv"}},
	"decodeOpaque":   {"viewer", []string{"/admin/biz/@coupon/decode/123456"}},
	"decodeText":     {"viewer", []string{"/admin/decode 1169786042799259000", "/admin/decode?biz=@coupon code=123456"}},
	"previewPattern": {"viewer", []string{"/admin/pattern?pattern=%7Bseq:4%7D"}},
	"exportBizs":     {"viewer", []string{"/admin/export", "/admin/export?format=json"}},
	"createBiz":      {"editor", []string{`/admin/biz {"biz_code":"@new"}`}},
	"updateBiz":      {"editor", []string{`/admin/biz/@order {"max_id":900000}`}},
	"deleteBiz":      {"editor", []string{"/admin/biz/@doomed"}},
	"importBizs":     {"editor", []string{"/admin/import biz_code,step\n@order,7", "/admin/import?dry_run=true biz_code,step\npay.order,7\n@order,8"}},
	"liftAll":        {"editor", []string{"/admin/lift?biz=@order&by=1"}},
	"retireSeries":   {"admin", []string{"/admin/biz/@order/retire?match=*"}},
	"acceptClock":    {"admin", []string{"/admin/clock/accept"}},
	"forgetNode":     {"admin", []string{"/admin/cluster?node=gone"}},
	"profile":        {"admin", []string{"/admin/pprof/heap"}},
	"listTokens":     {"admin", []string{"/admin/tokens"}},
	"addToken":       {"admin", []string{`/admin/tokens {"name":"more","role":"admin"}`}},
	"deleteToken":    {"admin", []string{"/admin/tokens/viewer"}},
}

type team struct {
	*testnode.Node
	tokens map[string]string
}

func (n team) as(role, method, request, prefix string) testbed.Answer {
	path, body, _ := strings.Cut(strings.ReplaceAll(request, "@", prefix), " ")
	return n.Do(method, path, body, "Authorization", "Bearer "+n.tokens[role])
}

// twoTeams has a viewer and an editor for pay., beside the bizs of another team, with alarms and history.
func twoTeams(t *testing.T) team {
	n := team{testnode.Start(t, testnode.Gin), map[string]string{"nobody": "idm_wrong"}}
	for prefix, description := range map[string]string{"pay.": "ours", "rival.": "classified"} {
		for _, fields := range []string{`order"`, `doomed"`, `coupon","opaque":{"digits":6},"ledger":true`, `full","max_id":5,"ceiling":5`} {
			n.Create(fmt.Sprintf(`{"description":%q,"biz_code":"%s%s}`, description, prefix, fields))
		}
		n.Expect(200, "GET", "/segment/get/"+prefix+"order", "")
		n.Until("/segment/get/"+prefix+"full", 409, "exhausted")
	}
	for _, role := range []string{"viewer", "editor"} {
		n.tokens[role] = n.Expect(201, "POST", "/admin/tokens", fmt.Sprintf(`{"name":%q,"role":%[1]q,"prefix":"pay."}`, role)).Field("token")
	}
	n.Expect(201, "POST", "/admin/tokens", `{"name":"rival.team","role":"editor","prefix":"rival."}`)
	return n
}

// TestNoRouteLeaksOrChangesAnotherTeamsBizs goes by the described routes, which another test holds to those served.
func TestNoRouteLeaksOrChangesAnotherTeamsBizs(t *testing.T) {
	n := twoTeams(t)
	theirs := func() string { return n.Get("/admin/biz?search=rival.").Body }
	before, roles := theirs(), []string{"nobody", "viewer", "editor", "admin"}
	for _, route := range testnode.Described() {
		right, listed := rights[route.Operation.OperationID]
		if listed != strings.HasPrefix(route.Path, "/admin/") {
			t.Errorf("say in rights who may call %s", route.Operation.OperationID)
		}
		for _, request := range right.requests {
			for rank, role := range roles[:3] {
				what := fmt.Sprint(role, ": ", route.Method, " ", request)
				other := n.as(role, route.Method, request, "rival.")
				if other.Status != 403 && (strings.Contains(other.Body, "rival") || strings.Contains(other.Body, "classified")) {
					t.Errorf("%s leaks: %s", what, other.Body)
				}
				absent := n.as(role, route.Method, request, "never.")
				check.Is(t, what+", for a biz that does not exist", absent.Status, other.Status)
				if other.Status == 403 {
					check.Is(t, what+", in words", strings.ReplaceAll(absent.Body, "never.", "rival."), other.Body)
				}
				own := n.as(role, route.Method, strings.Replace(request, "pay.order,7\n", "", 1), "pay.")
				switch {
				case role == "nobody":
					check.Is(t, what, own.Status, 401)
				case rank < slices.Index(roles, right.role):
					check.Refused(t, own, 403, "forbidden", "needs the role")
				case own.Status/100 != 2:
					t.Errorf("%s: %s", what, own)
				}
			}
		}
	}
	check.Is(t, "the other team's bizs", theirs(), before)
	for _, path := range []string{"/admin/status", "/admin/cluster", "/admin/audit", "/admin/export"} {
		check.Has(t, n.Get(path).Body, "rival.full")
		check.Has(t, n.as("viewer", "GET", path, "").Body, "pay.full")
	}
	check.Refused(t, n.as("viewer", "GET", "/admin/export?secrets=true", ""), 403, "forbidden", "secrets")
	check.Is(t, "an editor's export with secrets leaks", strings.Contains(n.as("editor", "GET", "/admin/export?secrets=true", "").Body, "rival"), false)
	check.Is(t, "a team's scrape leaks", strings.Contains(n.as("viewer", "GET", "/metrics", "").Body, "rival.coupon"), false)
}

func TestATokenIsRefusedWithTheCause(t *testing.T) {
	n := twoTeams(t)
	for body, cause := range map[string]string{
		`{"name":"a"}`:                               "role are required",
		`{"name":"a b","role":"viewer"}`:             "name may hold only",
		`{"name":"a","role":"root"}`:                 "viewer, editor or admin",
		`{"name":"admin.token","role":"viewer"}`:     "audit trail",
		`{"name":"a","role":"admin","prefix":"p"}`:   "use the role editor",
		`{"name":"a","role":"editor","prefix":"p*"}`: "takes no *",
	} {
		check.Refused(t, n.Do("POST", "/admin/tokens", body), 400, "invalid", cause)
	}
	check.Is(t, "a name that is taken", n.Do("POST", "/admin/tokens", `{"name":"viewer","role":"admin"}`).Status, 409)
	check.Is(t, "revoking an unknown name", n.Do("DELETE", "/admin/tokens/nobody", "").Status, 404)
}

func TestEveryChangeIsInTheTrailWithoutSecrets(t *testing.T) {
	n := testnode.Start(t, testnode.Gin)
	team := team{n, map[string]string{"ann": n.Expect(201, "POST", "/admin/tokens", `{"name":"ann","role":"admin"}`).Field("token")}}
	for _, request := range []string{
		`POST /admin/biz {"biz_code":"a","tokens":["hunter2"],"opaque":{"digits":12}}`,
		`PATCH /admin/biz/a {"tokens":["hunter3"]}`, `PATCH /admin/biz/a {"halted":true}`, `PATCH /admin/biz/a {"halted":false}`,
		`PATCH /admin/biz/a {"max_id":500}`, "POST /admin/import?dry_run=true biz_code,step\na,6", "POST /admin/import biz_code,step\na,7",
		"POST /admin/lift?biz=a&by=1", "GET /segment/get/demo", "DELETE /admin/biz/a", "DELETE /admin/tokens/ann",
	} {
		method, rest, _ := strings.Cut(request, " ")
		check.Is(t, request, team.as("ann", method, rest, "").Status/100, 2)
	}
	var got []string
	for next := "?limit=3"; next != "?limit=3&after="; {
		page := n.Get("/admin/audit" + next)
		var events []struct{ Actor, Action, Biz, Token string }
		testbed.Must(t, json.Unmarshal([]byte(page.Field("items")), &events))
		for _, e := range events {
			got = append(got, e.Actor+" "+e.Action+" "+e.Biz+e.Token)
		}
		next = "?limit=3&after=" + page.Field("next")
	}
	slices.Reverse(got)
	check.Is(t, "the trail", strings.Join(got, ", "), "admin.token token_create ann, ann create a, ann update a, ann halt a, "+
		"ann resume a, ann lift a, ann update a, ann lift a, ann delete a, ann token_delete ann")
	whole := n.Get("/admin/audit").Body
	check.Has(t, whole, `"before":{"step":"1000"},"after":{"step":"7"}`)
	check.Is(t, "a secret in "+whole, regexp.MustCompile(`hunter|idm_|[0-9a-f]{32}`).MatchString(whole+n.Get("/admin/tokens").Body), false)
}

func TestMinutesForMonthsAreRefusedOnlyForANewCode(t *testing.T) {
	n := testnode.Start(t, testnode.Gin)
	for _, pattern := range []string{"{yyyymmdd}{seq:4}", "{yyyy}-{mm}-{dd}-{seq:4}", "{yymm}{seq:4}"} {
		check.Refused(t, n.Do("POST", "/admin/biz", fmt.Sprintf(`{"biz_code":"a","pattern":%q}`, pattern)), 400, "invalid", "minutes")
	}
	n.Create(`{"biz_code":"right","pattern":"{yyyyMMddHHmm}{seq:4}"}`)
	n.Expect(200, "POST", "/admin/import", "biz_code,pattern\nold,{yyyymmdd}{seq:4}\n")
	n.Expect(200, "PATCH", "/admin/biz/old", `{"step":5}`)
	n.Expect(204, "DELETE", "/admin/biz/old", "")
	n.Create(`{"biz_code":"old","pattern":"{yyyymmdd}{seq:4}"}`)
}

func TestOnlyAnAdminLoosensWhatAnAdminHasSet(t *testing.T) {
	n := twoTeams(t)
	for _, limit := range []string{"max_count", "max_rate", "max_series"} {
		code := "pay." + limit
		set := func(role string, value int) int {
			return n.as(role, "PATCH", fmt.Sprintf(`/admin/biz/%s {%q:%d}`, code, limit, value), "").Status
		}
		create := func(fields string) testbed.Answer {
			return n.as("editor", "POST", fmt.Sprintf(`/admin/biz {"biz_code":%q,"series":true%s}`, code, fields), "")
		}
		n.tokens["admin"] = testbed.Token
		check.OK(t, create(fmt.Sprintf(`,%q:10`, limit)).Is(201, ""))
		check.Is(t, "a team loosens its own "+limit, set("editor", 20), 200)
		check.Is(t, "an admin sets it", set("admin", 15), 200)
		check.Is(t, "the team tightens that", set("editor", 12), 200)
		check.Is(t, "the team loosens that", set("editor", 13), 403)
		if limit != "max_series" {
			check.Is(t, "the team removes it", set("editor", 0), 403)
		}
		check.Has(t, n.as("editor", "POST", fmt.Sprintf("/admin/import biz_code,%s\n%s,99", limit, code), "").Body, "only an admin")
		check.OK(t, n.as("editor", "DELETE", "/admin/biz/"+code, "").Is(204, ""))
		check.Is(t, "the limit once it is created again", create("").Field(limit), "12")
		check.Is(t, "an admin loosens it", set("admin", 99), 200)
	}
}

func TestACeilingBeyondTheDigitsIsRefused(t *testing.T) {
	n := testnode.Start(t, testnode.Gin)
	for _, output := range []string{`"pattern":"{seq:6}"`, `"opaque":{"digits":6}`} {
		code := output[1:4]
		n.Create(fmt.Sprintf(`{"biz_code":%q,%s}`, code, output))
		for _, ceiling := range []string{"5000000", "9223372036854775807"} {
			check.Has(t, n.Expect(400, "PATCH", "/admin/biz/"+code, `{"ceiling":`+ceiling+`}`).Body, "fixed width")
		}
		for _, fields := range []string{`"ceiling":9223372036854775807,"step":5`, `"ceiling":500`, `"ceiling":9223372036854775807`} {
			n.Expect(200, "PATCH", "/admin/biz/"+code, "{"+fields+"}")
		}
	}
}
