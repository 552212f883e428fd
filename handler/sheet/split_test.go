package sheet

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/test/check"
)

func TestALargeExportIsSplitIntoPartsThatStandAlone(t *testing.T) {
	for _, asJSON := range []bool{false, true} {
		var file bytes.Buffer
		w := NewWriter(&file, "here", asJSON, false)
		for i := range 30 {
			check.OK(t, w.Biz(dao.Biz{Counter: dao.Counter{Code: fmt.Sprint("b", i)}, Description: "two\nlines", Output: dao.Output{Pattern: "{ss}{seq:3}"}}))
		}
		for i := range 120 {
			check.OK(t, w.Period(dao.Counter{Code: fmt.Sprint("b", 7*(i/60)), Period: fmt.Sprintf("%02d", i%60), MaxID: 5}))
		}
		check.OK(t, w.End())
		parts, err := split(file.Bytes(), 2500, 25)
		check.OK(t, err)

		seen := map[[2]string]bool{}
		for _, part := range parts {
			rows, _, err := Read(part, "")
			check.OK(t, err)
			check.Is(t, "whether a part is within the limits", len(part) <= 2500 && len(rows) <= 25, true)
			here := map[[2]string]bool{}
			for _, row := range rows {
				here[[2]string{row.Code, row.Period}], seen[[2]string{row.Code, row.Period}] = true, true
				check.Is(t, "whether a period has its biz", here[[2]string{row.Code, ""}], true)
			}
			for _, code := range []string{"b0", "b7"} {
				check.Is(t, "whether a biz has come with its latest period", seen[[2]string{code, ""}], seen[[2]string{code, "59"}])
			}
		}
		check.Is(t, "the rows", len(seen), 150)
	}
}

func TestABizWithSeriesIsHaltedUntilTheLastPart(t *testing.T) {
	for _, asJSON := range []bool{false, true} {
		var file bytes.Buffer
		w := NewWriter(&file, "here", asJSON, false)
		check.OK(t, w.Biz(dao.Biz{Counter: dao.Counter{Code: "p"}, Output: dao.Output{Series: true}, Description: `"halted":false`}))
		for i := range 9 {
			check.OK(t, w.Biz(dao.Biz{Counter: dao.Counter{Code: fmt.Sprint("p:", i), Parent: "p"}}))
		}
		check.OK(t, w.End())
		parts, err := split(file.Bytes(), MaxBytes, 5)
		check.OK(t, err)
		var story string
		for _, part := range parts {
			rows, _, err := Read(part, "")
			check.OK(t, err)
			story += fmt.Sprint(len(rows), rows[0].Halted != nil && *rows[0].Halted, "; ")
		}
		check.Is(t, "the rows of each part, and whether it halts", story, "5 true; 5 false; 1 false; ")
	}
}
