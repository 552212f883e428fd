package sheet_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/idmint/idmint/handler/sheet"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

func encode(e encoding.Encoding, text string) string {
	encoded, _ := e.NewEncoder().String(text)
	return encoded
}

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// summary is each row's code, max_id and description.
func summary(t *testing.T, file string) string {
	t.Helper()
	rows, _, err := sheet.Read([]byte(file), "")
	if err != nil {
		return err.Error()
	}
	var parts []string
	for _, row := range rows {
		parts = append(parts, fmt.Sprintf("%s=%d(%s)", row.Code, value(row.MaxID), value(row.Description)))
	}
	return strings.Join(parts, " ")
}

const (
	plain = "biz_code,max_id,description\norder,11000,订单表\nuser,5,\n"
	rule  = "+---------+--------+-------------+\n"
	stars = "***************************"
)

// shapes all hold the rows of plain.
func shapes() map[string]string {
	tabs := strings.ReplaceAll(plain, ",", "\t")
	return map[string]string{
		"plain":                 plain,
		"Excel's CSV UTF-8":     "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"Excel's Unicode text":  encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), tabs),
		"big-endian UTF-16":     encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), plain),
		"old Mac line ends":     strings.ReplaceAll(plain, "\n", "\r"),
		"no last line end":      strings.TrimSpace(plain),
		"semicolons":            "sep=;\nbiz_code;max_id;description\norder;11.000,00;订单表\nuser;5;\n",
		"bars":                  strings.ReplaceAll(plain, ",", "|"),
		"a title, blank rows":   "Our bizs,,\n,,\n\nbiz_code,max_id,description\n\norder,11000,订单表\n , ,\n# a remark\nuser,5,\n,,\n",
		"headers in any case":   "Biz Code, MAX_ID ,`Description`\n order ,\"11,000\",订单表\nuser, 5.0\n",
		"an empty first column": ",biz_code,max_id,description,\n,order,１１０００,订单表,\n,user,+5,,\n",
		"numbers kept as text":  "biz_code,max_id,description\norder,'11000,订单表\nuser,\"=\"\"5\"\"\",\n",
		"an unknown column":     "owner,biz_code,max_id,description\n#1,order,11 000,订单表\nme,user,5,\n",
		"two files joined":      "biz_code,max_id,description\norder,11000,订单表\nbiz_code,max_id,description\nuser,5,\n",
		"Leaf's table":          "biz_tag\tmax_id\tdescription\tupdate_time\norder\t11000\t订单表\t2026-12-25 13:48:52\nuser\t5\tNULL\t2026-12-25 13:48:52\n",
		"mysql's frame": "mysql> select max_id, biz_tag, description from leaf_alloc;\n" + rule + "| biz_tag | max_id | description |\n" + rule +
			"| order   |  11000 | 订单表      |\n| user    |      5 | NULL        |\n" + rule + "2 rows in set (0.00 sec)\n\nmysql> ",
		`mysql's \G`: "--------------\nselect max_id, biz_tag, description from leaf_alloc\n--------------\n\n" +
			stars + " 1. row " + stars + "\n    biz_tag: order\n     max_id: 11000\ndescription: 订单表\n" +
			stars + " 2. row " + stars + "\n    biz_tag: user\n     max_id: 5\ndescription: NULL\n2 rows in set (0.000 sec)\n\nBye\n",
		"a JSON array":        `[{"biz_code":"order","max_id":11000,"description":"订单表"},{"bizCode":"user","maxId":"5","description":null}]`,
		"JSON lines":          "{\"biz_code\":\"order\",\"max_id\":\"11,000\",\"description\":\"订单表\"}\r\n\r\n{\"biz_code\":\"user\",\"max_id\":5.0}\r\n",
		"the API's list":      `{"items":[{"biz_code":"order","max_id":"9","rewound_from":"11000","description":"订单表","usage":{}},{"biz_code":"user","max_id":"5"}],"next":""}`,
		"Navicat's JSON":      `{"RECORDS": [{"biz_tag":"order","max_id":11000,"description":"订单表"},{"biz_tag":"user","max_id":5}]}`,
		"DBeaver's JSON":      "{\n\"select * from \\\"a\\\"\": [\n{\"biz_tag\":\"order\",\"max_id\":11000,\"desc\":\"订单表\"},{\"biz_tag\":\"user\",\"max_id\":5}]}",
		"a wrapper with more": `{"total":2,"data":[{"biz_tag":"order","max_id":11000,"description":"订单表"},{"biz_tag":"user","max_id":5}],"ok":true}`,
		"desc, and exponents": "biz_code,max_id,desc\norder,1.1000E+04,订单表\nuser,5.00E+00,\n",
		"tombstones":          "biz_code,max_id,description,deleted\norder,11000,订单表,0\ngone,1,,1\nuser,5,,0\n",
	}
}

func TestFilesAreReadAsTheyAreSaved(t *testing.T) {
	for name, file := range shapes() {
		if got, want := summary(t, file), "order=11000(订单表) user=5()"; got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestAwkwardValuesSurvive(t *testing.T) {
	for file, want := range map[string]string{
		"biz_code,description\na,5\" disks\nb,\"x,\n\"\"y\"\"\"\n":                                      "a=0(5\" disks) b=0(x,\n\"y\")",
		"biz_tag\tdescription\na\t\"5\" disks\\\\\\n\\t\nb\tx\n":                                        "a=0(\"5\" disks\\\n\t) b=0(x)",
		"| biz_tag | max_id | description |\n| a | 123456789012345000 | x|y |\n":                        "a=123456789012345000(x|y)",
		stars + " 1. row " + stars + "\ndescription: x\ny: z\n    biz_tag: a\n":                         "a=0(x\ny: z)",
		`{"tokens":["t"],"biz_code":"a"}`:                                                               "a=0()",
		"biz_code,desc,max_id,description\na,x,1,y\n":                                                   "a=1(y)",
		"description,biz_code\n#1,a\n":                                                                  "a=0(#1)",
		"biz_code,max_id,step\nNULL,11,500\n":                                                           "NULL=11()",
		"biz_code,max_id\na,9223372036854775807\nb,1000000000000000000\nc,\"1,23,456\"\n":               "a=9223372036854775807() b=1000000000000000000() c=123456()",
		"biz_code,max_id\na,'123456789012345000\n":                                                      "a=123456789012345000()",
		`[{"biz_code":"a","max_id":123456789012345678},{"biz_code":"b","max_id":"123456789012345680"}]`: "a=123456789012345678() b=123456789012345680()",
	} {
		if got := summary(t, file); got != want {
			t.Errorf("%q: got %q, want %q", file, got, want)
		}
	}
}

func TestWhatWouldBeAGuessIsRefusedByLine(t *testing.T) {
	const header = "biz_code,max_id,step,description\n"
	for file, want := range map[string]string{
		header + "a,1,1,\"x\ny\"\n\nb,1.23457E+17,1,\n":        `line 5: max_id is "1.23457E+17", which a spreadsheet has rounded`,
		"biz_code;max_id\na;1,23457E+17\n":                     "line 2: max_id is \"1,23457E+17\", which a spreadsheet has rounded",
		header + "a,123456789012345000,1,\n":                   "line 2: max_id is \"123456789012345000\", which looks rounded",
		header + "a,123457000000000000,1,\n":                   "looks rounded",
		header + "a,9223372036854775808,1,\n":                  "up to 9223372036854775807",
		header + "a,11.000,1,\n":                               "write a whole number",
		header + "a,-1,1,\n":                                   "write a whole number",
		header + "a,11,500,1000,\n":                            `line 2: max_id may be "11,500"`,
		header + "a,11,000,1000\n":                             `line 2: max_id may be "11,000"`,
		header + "a,1,1,x,y\n":                                 "line 2: cell 5 has no header",
		header + "a,1,1,\nb\n":                                 "line 3: the row has 0 of the header's 3 separators",
		header + "a,1,1,\"x\nb,1,1,\n":                         "line 2: a quoted value does not end",
		header + "a,1,1,\nTotal,1,1,\n":                        "line 3: the row looks like a total",
		"title\nbiz_code,max_ids\na,1\n":                       "line 2: there is no column \"max_ids\"; is it max_id?",
		"biz_code,current\na,1\n":                              "the file has no max_id",
		"id,current_max_id,step,version,biz_type\n1,5,5,1,a\n": "rename it to max_id",
		"biz_code,max_id\na,1.1E+04\n":                         "has rounded",
		"-- MariaDB dump\n/*!40101 SET NAMES utf8 */;\nDROP TABLE IF EXISTS `leaf_alloc`;": "idmint copy",
		"INSERT INTO leaf_alloc (id, biz_tag, max_id) VALUES (1, 'a', 5);":                 "is SQL statements",
		"// ours\n[{\"biz_code\":\"a\"}]":                                                  "JSON with a comment",
		`{"a":[{"biz_code":"a"}],"b":[{"biz_code":"b"}]}`:                                  "under a second key",
		"biz_code,biz_tag\na,b\n":                                                          "two columns for biz_code",
		"biz_code,halted\na,maybe\n":                                                       "write true or false",
		"| biz_code | description | max_id |\n| a | 1 |\n":                                 "line 2: the row has 3",
		"order,11000\n": "no header",
		"":              "no header",
		"PK\x03\x04":    "save the sheet as CSV",
		encode(charmap.Windows1252, header+"a,1,1,cafés"): "save it as CSV UTF-8",
		"[\n{\"biz_code\":\"a\"},\n]":                     "line 3: the file is not valid JSON",
		"[{\"biz_code\":\"a\"},\n7]":                      "line 2: a row must be an object",
		"{\"biz_code\":\"a\"}\n{\"biz_code\":":            "line 2: the row is not valid JSON",
		`[{"biz_code":"a","max_id":123456789012345680}]`:  "looks rounded, as by JavaScript",
		`[{"biz_code":"a","max_id":"n/a"}]`:               `max_id is "n/a"`,
	} {
		if _, _, err := sheet.Read([]byte(file), ""); !errors.Is(err, service.ErrInvalid) || !strings.Contains(service.Detail(err), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

func TestAHugeRowIsRefusedBeforeItIsSplit(t *testing.T) {
	const size = 4 << 20
	for name, file := range map[string]string{
		"commas":       "biz_code\na" + strings.Repeat(",", size),
		"quoted lines": "biz_code\na" + strings.Repeat(",\"\n\"", size/4),
		"keys":         `[{"biz_code":"a"` + strings.Repeat(`,"":1`, size/5) + "}]",
		"fields":       stars + " 1. row " + stars + strings.Repeat("\na:", size/3),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := sheet.Read([]byte(file), "")
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; !strings.Contains(service.Detail(err), " may have ") || used > 15*size {
			t.Errorf("%s: %v, after %d MB", name, err, used>>20)
		}
	}
}

func TestTheListOfErrorsIsBounded(t *testing.T) {
	_, _, err := sheet.Read([]byte("biz_code,max_id\n"+strings.Repeat("a,x\n", 1000)), "")
	if lines, _ := errors.AsType[biz.LineErrors](err); len(lines) != biz.MaxListed {
		t.Fatalf("%d errors", len(lines))
	}
}

func FuzzRead(f *testing.F) {
	for _, file := range shapes() {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		rows, _, err := sheet.Read(file, "")
		if err != nil && !errors.Is(err, service.ErrInvalid) {
			t.Fatal(err)
		}
		for _, row := range rows {
			if row.Line < 1 || row.Line > len(file) || (err == nil && value(row.MaxID) < 0) {
				t.Fatalf("line %d has max_id %d", row.Line, value(row.MaxID))
			}
		}
	})
}
