package sheet_test

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"flag"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/handler/sheet"
	"github.com/idmint/idmint/test/check"
)

// TestMain fixes the seed, unless -rapid.seed gives another.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1000")
	m.Run()
}

func drawBiz(t *rapid.T) dao.Biz {
	pieces := rapid.SampledFrom([]string{
		"=", "+", "-", "@", "＝", "'", `"`, ",", ";", "|", "#", " ", "\u3000", "\t", "\n", "\r", `\`, `\N`, "NULL", "0", "1e5", "订单", "x", "[", "{", "\ufeff", "update_time",
		"2026-12", "TRUE", "mar", "%",
	})
	text := strings.Join(rapid.SliceOfN(pieces, 0, 6).Draw(t, "description"), "")
	number := rapid.OneOf(rapid.Int64Min(1), rapid.Just[int64](123456789012345000), rapid.Just[int64](math.MaxInt64))
	b := dao.Biz{
		Counter: dao.Counter{
			Code:  rapid.OneOf(rapid.StringMatching(`[#='a-c0-9订][a-c0-9.e]{0,5}`), rapid.SampledFrom([]string{"NULL", "Total", "biz_code"})).Draw(t, "code"),
			MaxID: number.Draw(t, "max_id") - 1,
		},
		Step: number.Draw(t, "step"), MaxStep: number.Draw(t, "max_step"), Ceiling: number.Draw(t, "ceiling"), MaxCount: number.Draw(t, "max_count") - 1,
		Description: regexp.MustCompile("\r+\n").ReplaceAllString(text, "\n"), Mode: dao.ModeStrict,
		Halted: rapid.Bool().Draw(t, "halted"), Preload: rapid.Bool().Draw(t, "preload"),
	}
	switch rapid.IntRange(0, 3).Draw(t, "kind") {
	case 1:
		b.Pattern, b.Timezone = rapid.StringMatching(`[-=+@';A]{0,3}`).Draw(t, "prefix")+"{seq:3}", "Asia/Shanghai"
	case 2:
		b.OpaqueDigits, b.OpaqueKey = 12, rapid.StringMatching(`[01e]{32}`).Draw(t, "key")
	case 3:
		b.Stride, b.Residue, b.Tokens = 3, rapid.Int64Range(0, 2).Draw(t, "residue"), dao.HashToken("a")+","+dao.HashToken("b")
	}
	return b
}

func export(t *rapid.T, asJSON bool, b dao.Biz, period dao.Counter) []byte {
	var out bytes.Buffer
	w := sheet.NewWriter(&out, "here", asJSON, true)
	if err := errors.Join(w.Biz(b), w.Period(period), w.End()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestAnExportReadsBackTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := drawBiz(t)
		period := dao.Counter{Code: want.Code, Period: rapid.StringMatching(`all|[0-2]{2,14}`).Draw(t, "period"), MaxID: want.MaxID}
		file := export(t, rapid.Bool().Draw(t, "JSON"), want, period)
		rows, notes, err := sheet.Read(file, "")
		if err != nil || len(rows) != 2 || len(notes) > 0 {
			t.Fatalf("%q gives %d rows, %q, %v", file, len(rows), notes, err)
		}
		r := rows[0]
		got := dao.Biz{
			Counter: dao.Counter{Code: r.Code, MaxID: *r.MaxID}, Step: *r.Step, MaxStep: *r.MaxStep, Ceiling: cmp.Or(value(r.Ceiling), math.MaxInt64),
			Output:      dao.Output{Pattern: value(r.Pattern), Timezone: value(r.Timezone), OpaqueDigits: value(r.OpaqueDigits), OpaqueKey: value(r.OpaqueKey)},
			Description: value(r.Description), Mode: *r.Mode, Halted: *r.Halted, Preload: *r.Preload, MaxCount: *r.MaxCount,
			Stride: value(r.Stride), Residue: value(r.Residue), Tokens: strings.Join(value(r.TokenHashes), ","),
		}
		if gotPeriod := (dao.Counter{Code: rows[1].Code, Period: rows[1].Period, MaxID: *rows[1].MaxID}); got != want || gotPeriod != period {
			t.Fatalf("%q gives\n%+v %+v, want\n%+v %+v", file, got, gotPeriod, want, period)
		}
	})
}

func TestOnlyAnExportsTombstonesAreRead(t *testing.T) {
	for file, want := range map[string]int{
		"biz_code,max_id,deleted,count_check\nx,5,true,c1\n":      1,
		"biz_code,max_id,deleted,parent\nx:a,5,true,x\n":          1,
		"biz_code,max_id,deleted,auto_step\nx,5,true,true\n":      1,
		"biz_code,max_id,deleted\nx,5,true\n":                     0,
		"biz_code,max_id,deleted,auto_step,version\nx,5,1,1,12\n": 0,
	} {
		rows, _, err := sheet.Read([]byte(file), "")
		check.OK(t, err)
		check.Is(t, "the rows of "+file, len(rows), want)
	}
}

// A spreadsheet splits at the list separator of its user's locale, which need not be the file's.
func TestNoExportedCellIsAFormulaOrALongNumber(t *testing.T) {
	unsafe := regexp.MustCompile(`^([=+@＝\t\r-]|\d{12,}$|0\d+$)`)
	rapid.Check(t, func(t *rapid.T) {
		b := drawBiz(t)
		file := export(t, false, b, dao.Counter{Code: b.Code, Period: "0101"})
		for _, separator := range ",;\t" {
			reader := csv.NewReader(bytes.NewReader(file))
			reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator, -1, true
			records, _ := reader.ReadAll()
			for _, record := range records {
				for _, cell := range record {
					if unsafe.MatchString(cell) && (separator == ',' || strings.IndexAny(cell, "=+-@＝") == 0) {
						t.Fatalf("%q, split at %q, has the cell %q", file, separator, cell)
					}
				}
			}
		}
	})
}

func TestAnExportGuardsWhatASpreadsheetWouldAlter(t *testing.T) {
	cell := func(description string) string {
		var out bytes.Buffer
		w := sheet.NewWriter(&out, "here", false, false)
		check.OK(t, errors.Join(w.Biz(dao.Biz{Counter: dao.Counter{Code: "x"}, Description: description}), w.End()))
		rows, _, err := sheet.Read(out.Bytes(), "")
		check.OK(t, err)
		check.Is(t, "what is read back", *rows[0].Description, description)
		records, err := csv.NewReader(&out).ReadAll()
		check.OK(t, err)
		return records[1][slices.Index(records[0], "description")]
	}
	for _, text := range []string{
		"2026-12", "2026-12-25", "1-2", "12/25", "25.12.2026", "2026年12月", "2026-12-25T10:00:00Z", "10:30", "9 am", "1 1/2",
		"MARCH1", "sept2", "1-Dec", "Dec 25, 2026", "1.10", "1.5", ".5", "1,000", "50%", "$5", "5 €", "(5)", "1e5", "1E+5", "１２", "007", "TRUE", "false",
	} {
		check.Is(t, "the cell", cell(text), "'"+text)
	}
	for _, text := range []string{"order", "11000", "0", "shop.2026-12", "market1", "may", "2fa", "订单"} {
		check.Is(t, "the cell", cell(text), text)
	}
}
