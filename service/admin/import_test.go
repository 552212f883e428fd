package admin_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/admin"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/test/check"
)

// importRows numbers the lines from 1.
func (n testNode) importRows(dryRun bool, rows ...biz.Row) (admin.Report, error) {
	for i := range rows {
		rows[i].Line = i + 1
	}
	return n.Admin.Import(n.t.Context(), rows, dryRun, func(string, int, int) {})
}

func (n testNode) export(prefix string) string {
	n.t.Helper()
	var lines []string
	visitBiz := func(row dao.Biz) error {
		lines = append(lines, fmt.Sprintf("%s=%d", row.Code, row.MaxID))
		return nil
	}
	visitPeriod := func(period dao.Counter) error {
		lines = append(lines, fmt.Sprintf("%s/%s=%d", period.Code, period.Period, period.MaxID))
		return nil
	}
	check.OK(n.t, n.Admin.Export(n.t.Context(), prefix, false, visitBiz, visitPeriod))
	return fmt.Sprint(lines)
}

func TestAnImportCreatesAndLiftsButNeverLowers(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		n.create("lifted", from(10))
		n.create("kept", from(900))
		rows := []biz.Row{{Code: "new", Fields: from(5)}, {Code: "lifted", Fields: from(70)}, {Code: "kept", Fields: from(3)}}
		for _, dryRun := range []bool{true, false} {
			check.Is(t, "the bizs before", n.export(""), "[kept=900 lifted=10]")
			report, err := n.importRows(dryRun, rows...)
			check.OK(t, err)
			counts := [4]int{report.Created, report.Updated, report.Unchanged, report.Kept}
			check.Is(t, "created, updated, unchanged and kept", counts, [4]int{1, 1, 1, 1})
		}
		check.Is(t, "the new biz's ID", n.nextID("new"), "6")
		check.Is(t, "the lifted biz's ID", n.nextID("lifted"), "71")
		check.Is(t, "the kept biz's ID", n.nextID("kept"), "901")
	})
}

func TestAnImportWithErrorsListsThemAndChangesNothing(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		_, err := n.importRows(false,
			biz.Row{Code: "good"},
			biz.Row{Code: "a space"},
			biz.Row{Code: "good"},
			biz.Row{Code: "orphan", Period: "20000101", Fields: from(1)},
			biz.Row{Code: "null", NullMaxID: true},
		)
		check.Fails(t, "the import", err, service.ErrInvalid)
		listed, _ := errors.AsType[biz.LineErrors](err)
		var lines []int
		for _, e := range listed {
			lines = append(lines, e.Line)
		}
		check.Is(t, "the lines with errors", fmt.Sprint(lines), "[2 3 4 5]")
		n.refuses("good", service.ErrUnknownBiz)
	})
}

func TestNoHeldIDUpToAnImportedMaxIDIsIssued(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		n.create("order", from(0))
		n.nextID("order")
		_, err := n.importRows(false, biz.Row{Code: "order", Fields: from(800)})
		check.OK(t, err)
		batch, err := n.draw("order")
		check.OK(t, err)
		if id := batch.Ranges[0].First; id <= 800 {
			t.Errorf("the ID after the import is %d", id)
		}
	})
}

func TestAPeriodIsImportedAndExportedWithItsBiz(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		n.create("other", from(3))
		_, err := n.importRows(false,
			biz.Row{Code: "daily", Fields: biz.Fields{Pattern: new("D{seq:6}")}},
			biz.Row{Code: "daily", Period: "all", Fields: from(800)},
		)
		check.OK(t, err)
		check.Is(t, "the export under a prefix", n.export("da"), "[daily=0 daily/all=800]")
		check.Is(t, "the first ID", n.nextID("daily"), "D000801")
	})
}

func TestAnExportOfARestoredDatabaseHasTheWitnessesTop(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		n.create("order", from(0))
		backup := n.store.Dump()
		n.update("order", from(50000))
		n.store.Restore(backup)
		check.Is(t, "the export", n.export(""), "[order=50000]")
	})
}

func TestAPreviewHoldsUntilTheRowsAreLocked(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		n.create("order", from(0))
		rows := []biz.Row{{Code: "order", Fields: biz.Fields{Step: new(int64(7))}}}
		shown, err := n.importRows(true, rows...)
		check.OK(t, err)
		_, err = n.Admin.ImportAsPreviewed(t.Context(), rows, shown.Preview, func(phase string, _, _ int) {
			if phase == "check" {
				check.OK(t, n.Admin.Delete(t.Context(), "order"))
			}
		})
		check.Fails(t, "the import", err, service.ErrChanged)
		n.refuses("order", service.ErrUnknownBiz)
	})
}

func TestAnImportChecksTheSpellingOfNewSeries(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		n.create("r", strictSeries("{series}-{seq:4}"))
		n.nextID("r:Lyon")
		n.retire("r", "Lyon")
		for lines, other := range map[string]string{"r:Rome,r,1\nr:ROME,r,1": "Rome", "r:Köln,,\nr:koln,,": "Köln", "r:LYON,r,1": "Lyon"} {
			_, err := n.importFile("biz_code,parent,max_id\n" + lines)
			check.Has(t, fmt.Sprint(err), fmt.Sprintf("has the series %q", other))
		}

		const withNoCountCheck = "biz_code,max_id,auto_step,series,pattern,parent\nold,0,true,true,{series}-{seq:4},\nold:ROME,0,,,,old\nold:Rome,0,,,,old\n"
		report, err := n.importFile(withNoCountCheck)
		check.OK(t, err)
		check.Has(t, fmt.Sprint(report.Notes), `the same: 1, such as "old:Rome"`)
		report, err = n.importFile(n.file(false))
		check.OK(t, err)
		check.Is(t, "the notes on its own export", len(report.Notes), 0)
		check.Is(t, "an ID where that is imported", n.copied().nextID("old:Rome"), "Rome-0001")
	})
}
