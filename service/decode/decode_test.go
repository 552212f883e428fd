package decode_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/idmint/idmint/service/decode"
	"github.com/idmint/idmint/service/snowflake"
	"github.com/idmint/idmint/test/check"
)

func TestEachIDInATextIsFoundAndNothingElse(t *testing.T) {
	const a, b = "2137766556598272927", "2137766556598272928"
	const uuid, ulid, objectID = "017f22e2-79b0-7cc3-98c4-dc0c0c07398f", "01ARZ3NDEKTSV4RRFFQ69G5FAV", "507f1f77bcf86cd799439011"
	layout, _ := snowflake.Preset("leaf")
	for text, want := range map[string]string{
		"order_id=" + a + " status=500":                    "snowflake " + a,
		`{"ids":["` + a + `","` + b + `","` + a + `"]}`:    "snowflake " + a + ", snowflake " + b,
		"GET /orders/order_" + a + "L. from 10.0.0.1:8080": "snowflake " + a,
		`{"ts":1798581600000,"took":0.21377665565982729,"trace":"4bf92f3577b34da6a3ce929d0e0e4736","id":` + a + `}`: "snowflake " + a,
		"2026-12-29T10:00:00Z req-" + strings.ToUpper(uuid) + " 订单" + a:                                             "uuid " + uuid + ", snowflake " + a,
		`ObjectId("` + objectID + `") ` + ulid:                                                                      "objectid " + objectID + ", ulid " + ulid,
		"customer=cus_01h455vb4pex5vsknk084sn02q;":                                                                  "typeid cus_01h455vb4pex5vsknk084sn02q",
		strings.ReplaceAll(uuid, "-", ""):                                                                           "uuid " + uuid,
		"2,137,766,556,598,272,927":                                                                                 "snowflake " + a,
		`{"ids":["11001","11002"]}`:                                                                                 "number 11001, number 11002",
		"2.13646E+18":                                                                                               "rounded 2.13646E+18",
		"no ID here, nor in x" + a + " or " + a + "x":                                                               "",
	} {
		found, _ := decode.Find(text, &layout)
		var got []string
		for _, one := range found {
			got = append(got, one.Kind+" "+one.ID)
		}
		check.Is(t, text, strings.Join(got, ", "), want)
	}
}

func TestALongListSaysHowManyAreLeftOut(t *testing.T) {
	layout, _ := snowflake.Preset("leaf")
	var text string
	for i := range 130 {
		text += fmt.Sprintln(2137766556598272000+i, "status=200")
	}
	found, more := decode.Find(text, &layout)
	check.Is(t, "those found, and the rest", [2]int{len(found), more}, [2]int{100, 30})
}

func TestAnIDThatTouchesAnEscapeIsFound(t *testing.T) {
	layout, _ := snowflake.Preset("leaf")
	ids := func(text string) (all []string) {
		found, _ := decode.Find(text, &layout)
		for _, one := range found {
			all = append(all, one.ID)
		}
		return all
	}
	const uuid, code = "017f22e2-79b0-7cc3-98c4-dc0c0c07398f", "SALE-7K3M9QXA"
	for _, escape := range []string{
		`\n`, `\r\n`, `\t`, `\\n`, `\u003d`, `\x22`, `\042`, "#012", "&quot;", "%3D", "%3d", "%20", "%22", "%253D", "%E5%8D%95",
		"\x1b[32m", `\u001b[1;31m`, `\033[0m`,
	} {
		for _, id := range []string{"2137766556598272927", "11001", uuid, "01ARZ3NDEKTSV4RRFFQ69G5FAV", "cus_01h455vb4pex5vsknk084sn02q", "507f1f77bcf86cd799439011"} {
			text := "failed" + escape + id + escape
			check.Is(t, text, strings.Join(ids(text), " "), id)
		}
		codes, _ := decode.Codes("failed"+escape+code+escape, func(word string) bool { return word == code })
		check.Is(t, "the code after "+escape, strings.Join(codes, " "), code)
	}
	for text, want := range map[string]string{
		strings.ReplaceAll(uuid, "-", "%2D"): uuid,
		"LIKE '%2137766556598272927%'":       "2137766556598272927",
		`C:\orders\2137766556598272927.pdf`:  "2137766556598272927",
		`C:\orders\f07f1f77bcf86cd799439011`: "f07f1f77bcf86cd799439011",
	} {
		check.Is(t, text, strings.Join(ids(text), " "), want)
	}
}
