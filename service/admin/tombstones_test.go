package admin_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/handler/sheet"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/admin"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/memnode"
)

// startOn starts a node with a witness.
func startOn(t *testing.T, store *memstore.Store) (n testNode, stop func()) {
	cfg := memnode.Config(store)
	cfg.Witness = true
	started, stop := memnode.Start(t, cfg)
	synctest.Wait()
	return testNode{started, t, store}, stop
}

// file is an export with its secrets.
func (n testNode) file(asJSON bool) string {
	n.t.Helper()
	var out bytes.Buffer
	w := sheet.NewWriter(&out, n.Guard.Deployment(), asJSON, true)
	check.OK(n.t, n.Admin.Export(n.t.Context(), "", false, w.Biz, w.Period))
	check.OK(n.t, w.End())
	return out.String()
}

func (n testNode) importFile(file string) (admin.Report, error) {
	n.t.Helper()
	rows, _, err := sheet.Read([]byte(file), "")
	check.OK(n.t, err)
	return n.Admin.Import(n.t.Context(), rows, false, func(string, int, int) {})
}

// copied is a fresh deployment that has imported this one's export.
func (n testNode) copied() testNode {
	n.t.Helper()
	fresh, _ := startOn(n.t, memstore.New())
	_, err := fresh.importFile(n.file(false))
	check.OK(n.t, err)
	return fresh
}

// importExported makes a biz in another deployment, and imports its export.
func (n testNode) importExported(code string, fields biz.Fields) {
	n.t.Helper()
	other, _ := startOn(n.t, memstore.New())
	other.create(code, fields)
	_, err := n.importFile(other.file(false))
	check.OK(n.t, err)
}

func (n testNode) retire(code, name string) {
	n.t.Helper()
	_, err := n.Admin.Retire(n.t.Context(), code, name, "", false)
	check.OK(n.t, err)
}

// keepsItsOutput tries to make the code of a series a biz of its own.
func (n testNode) keepsItsOutput(code string) {
	n.t.Helper()
	_, err := n.Admin.Create(n.t.Context(), code, biz.Fields{Series: new(false), Pattern: new("{seq:1}")})
	check.Has(n.t, fmt.Sprint(err), "been a series")
	_, err = n.importFile("biz_code,series,pattern\n" + code + ",false,{seq:1}\n")
	check.Has(n.t, fmt.Sprint(err), "been a series")
}

func strictSeries(pattern string) biz.Fields {
	fields := biz.Fields{Series: new(true), Mode: new("strict")}
	if pattern != "" {
		fields.Pattern = &pattern
	}
	return fields
}

func TestARetiredSeriesStaysASeriesOfItsBiz(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		n.create("e", strictSeries("{series}-{seq:1}"))
		n.nextID("e:a:b")
		n.retire("e", "a:b")
		n.keepsItsOutput("e:a:b")
		check.OK(t, n.Admin.Delete(t.Context(), "e"))
		n.keepsItsOutput("e:a:b")

		n.importExported("e:a", strictSeries(""))
		n.create("e", strictSeries("{series}-{seq:1}"))
		check.Is(t, "the ID beside a nearer biz with series", n.copied().nextID("e:a:b"), "a:b-2")
	})
}

func TestNoNewBizTakesACodeForASeries(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		n.create("e:older", biz.Fields{Pattern: new("O{seq:1}")})
		n.create("e", strictSeries(""))
		for range 2 { // with "e" live, and then deleted
			for _, series := range []bool{false, true} {
				_, err := n.Admin.Create(t.Context(), "e:own", biz.Fields{Series: &series})
				check.Has(t, fmt.Sprint(err), `a code for a series of biz "e"`)
				_, err = n.importFile(fmt.Sprintf("biz_code,series,auto_step\ne:own:x,%t,true\n", series))
				check.Has(t, fmt.Sprint(err), `a code for a series of biz "e"`)
			}
			_ = n.Admin.Delete(t.Context(), "e")
		}
		check.Is(t, "an older biz, after an export", n.copied().nextID("e:older"), "O1")
		check.OK(t, n.Admin.Delete(t.Context(), "e:older"))
		n.create("e:older", biz.Fields{Pattern: new("O{seq:1}")})
	})
}

func TestASeriesThatTookOverFromAPlainBizCanBeRetired(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		n.create("e:a", from(7))
		check.OK(t, n.Admin.Delete(t.Context(), "e:a"))
		n.create("e", strictSeries(""))
		check.Is(t, "the first ID", n.nextID("e:a"), "8")
		n.retire("e", "a")
		other, _ := startOn(t, n.store)
		check.Is(t, "the next, on another node", other.nextID("e:a"), "9")
	})
}

func TestASeriesThatARestoreLostKeepsItsOutput(t *testing.T) {
	for _, pattern := range []string{"", "{series}-{seq:1}"} {
		for _, wait := range []time.Duration{0, time.Hour} { // before and after healing has left tombstones
			onNode(t, func(t *testing.T, n testNode) {
				n.create("kept", strictSeries(pattern))
				backup := n.store.Dump()
				n.create("lost", strictSeries(pattern))
				first := n.nextID("kept:a")
				n.nextID("lost:a")
				n.nextID("kept:x:y")
				n.store.Restore(backup)
				time.Sleep(wait)
				n.keepsItsOutput("kept:a")
				n.keepsItsOutput("lost:a")
				if wait > 0 {
					_, err := n.Admin.Create(t.Context(), "kept:x", strictSeries("x:{series}-{yyyy}{seq:1}"))
					check.Has(t, fmt.Sprint(err), "been a series")
					check.Is(t, "the ID after an export", n.copied().nextID("kept:a"), strings.Replace(first, "1", "2", 1))
				}
			})
		}
	}
}

func TestAnExportCarriesRetiredSeriesAndDeletedBizs(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		n.create("bill", strictSeries("{series}-{seq:4}"))
		n.create("day", strictSeries(""))
		n.create("old", strictSeries(""))
		for _, code := range []string{"bill:gone", "day:gone", "old:a"} {
			n.nextID(code)
		}
		n.retire("bill", "gone")
		n.retire("day", "gone")
		check.OK(t, n.Admin.Delete(t.Context(), "old"))

		fresh := n.copied()
		bill, err := fresh.Catalog.Get(t.Context(), "bill")
		check.OK(t, err)
		check.Is(t, "the series that count", bill.SeriesCount, 0)
		check.Is(t, "a retired series with a pattern", fresh.nextID("bill:gone"), "gone-0002")
		check.Is(t, "a plain one", fresh.nextID("day:gone"), "2")
		fresh.refuses("old:a", service.ErrUnknownBiz)
		fresh.create("old", strictSeries(""))
		check.Is(t, "a series of a deleted biz", fresh.nextID("old:a"), "2")

		_, err = fresh.importFile(n.file(true))
		check.OK(t, err)
		check.Is(t, "a biz that the file has as deleted", fresh.nextID("old:a"), "3")
	})
}

func TestAnExportCarriesTheHaltAndTheEarlierFloorOfASeries(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		_, err := n.importFile("biz_code,series,pattern,parent,halted,earlier_floor\n" +
			"e,true,{series}{yyyy}{seq:4},,,\ne:a,,,e,true,\ne:b,,,e,,50@1998-06-01T00:00:00Z\n")
		check.OK(t, err)
		fresh := n.copied()
		fresh.refuses("e:a", service.ErrHalted)
		check.Has(t, fresh.file(false), "50@1998-06-01")
	})
}

func TestAnExportCarriesTheHaltOfARecovery(t *testing.T) {
	for code, fields := range map[string]biz.Fields{"e": {Pattern: new("{yyyy}{seq:4}")}, "e:a": strictSeries("")} {
		onNode(t, func(t *testing.T, n testNode) {
			n.create("e", fields)
			n.nextID(code)
			halt := biz.Recover{Remedy: biz.Remedy{Basis: biz.Halt, From: 1, To: 1}}
			check.OK(t, n.store.ChangeAll(t.Context(), []string{"e"}, biz.Edit(halt, biz.Inputs{DropToken: 4}), nil))
			file, fresh := n.file(false), n.copied()
			_, _ = fresh.Admin.Update(t.Context(), "e", biz.Fields{Halted: new(false)})
			fresh.refuses(code, service.ErrHalted)
			_, err := fresh.Admin.LiftAtLeast(t.Context(), "e", 5000, false)
			check.OK(t, err)
			_, err = fresh.importFile(file)
			check.OK(t, err)
			fresh.update("e", biz.Fields{Halted: new(false)})
			check.Has(t, fresh.nextID(code), "5001")

			if fields.Series != nil { // whose resume leaves no floor
				_, err = n.Admin.Resume(t.Context(), "e", false)
				check.OK(t, err)
				_, err = n.importFile(file)
				check.OK(t, err)
				n.update("e", biz.Fields{Halted: new(false)})
			}
		})
	}
}

func TestARetiredSeriesKeepsAFloorThatEnds(t *testing.T) {
	for pattern, want := range map[string]string{"": "1001", "{series}-{seq:4}": "a-1001", "{series}-{yyyy}-{seq:4}": "a-2000-1001"} {
		onNode(t, func(t *testing.T, n testNode) {
			n.create("e", strictSeries(pattern))
			n.nextID("e:a")
			_, err := n.Admin.LiftAtLeast(t.Context(), "e", 1000, false)
			check.OK(t, err)
			n.retire("e", "a")
			_, err = n.Admin.EndFloor(t.Context(), "e", false)
			check.OK(t, err)
			check.Is(t, "its next ID", n.nextID("e:a"), want)
		})
	}
}

func TestRetiringEndsNoHaltOfASeries(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		n.create("e", strictSeries(""))
		n.nextID("e:a")
		halt := biz.Recover{Remedy: biz.Remedy{Basis: biz.Halt, From: 1, To: 1}}
		check.OK(t, n.store.ChangeAll(t.Context(), []string{"e"}, biz.Edit(halt, biz.Inputs{DropToken: 4}), nil))
		_, err := n.Admin.Retire(t.Context(), "e", "a", "", false)
		check.Fails(t, "a retirement before the resume", err, service.ErrHalted)

		_, err = n.Admin.Resume(t.Context(), "e", false)
		check.OK(t, err)
		n.retire("e", "a")
		time.Sleep(2 * time.Second)
		_, err = n.draw("e:a")
		check.Has(t, fmt.Sprint(err), "`idmint biz add e:a`, and then `idmint biz lift e:a --at-least N`")
		n.create("e:a", biz.Fields{})
		n.refuses("e:a", service.ErrHalted)
		_, err = n.Admin.LiftAtLeast(t.Context(), "e:a", 70, false)
		check.OK(t, err)
		check.Is(t, "the ID after those steps", n.nextID("e:a"), "71")
	})
}

func TestWithNoWitnessOnlyAnOwnExportShowsThatALostCodeWasNoSeries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memstore.New()
		started, _ := memnode.Start(t, memnode.Config(store))
		n := testNode{started, t, store}
		time.Sleep(time.Minute)
		n.create("e", strictSeries(""))
		backup := store.Dump()
		n.importExported("e:inv", biz.Fields{Mode: new("strict"), Pattern: new("I{seq:4}")})
		n.nextID("e:inv")
		file := n.file(false)
		store.Restore(backup)
		time.Sleep(time.Minute)
		n.keepsItsOutput("e:inv")
		_, err := n.importFile(file)
		check.OK(t, err)
		time.Sleep(2 * time.Second)
		check.Is(t, "the next ID", n.nextID("e:inv"), "I0002")
	})
}

func TestALiftThatWaitsForADefinitionIsExportedAsAHalt(t *testing.T) {
	onNode(t, func(t *testing.T, n testNode) {
		estimate := biz.Recover{Remedy: biz.Remedy{Basis: biz.ByEstimate, From: 7, To: 2_000_000}}
		check.OK(t, n.store.ChangeAll(t.Context(), []string{"lost"}, biz.Edit(estimate, biz.Inputs{DropToken: 4}), nil))
		report, err := n.importFile(n.file(false))
		check.OK(t, err)
		check.Is(t, "the changes by its own export", len(report.Changes), 0)

		fresh := n.copied()
		fresh.create("lost", biz.Fields{Pattern: new("{seq:4}")})
		fresh.refuses("lost", service.ErrHalted)
		_, err = fresh.Admin.LiftAtLeast(t.Context(), "lost", 500, false)
		check.OK(t, err)
		check.Is(t, "the ID after a lift", fresh.nextID("lost"), "0501")
	})
}

// history is some codes under random admin changes. The deployment is now and then replaced by a copy from its export.
type history struct {
	testNode
	stop   func()
	random *rand.Rand
	issued map[string]bool
	older  string // an earlier export
	steps  []string
}

func oneOf[T any](h *history, all ...T) T { return all[h.random.IntN(len(all))] }

func (h *history) note(err error, format string, args ...any) {
	h.steps = append(h.steps, fmt.Sprintf(format+": %v", append(args, err)...))
}

func (h *history) must(err error, what string) {
	h.t.Helper()
	if err != nil {
		h.t.Fatalf("%s: %v, after\n%s", what, err, strings.Join(h.steps, "\n"))
	}
}

// add gives a code one of some outputs that write the same texts, by the API or by a file.
func (h *history) add(code string) {
	pattern := oneOf(h, "", "", "{seq:1}", "a-{seq:1}", "a-{yyyy}{seq:1}", "{series}-{seq:1}", "{series}-{yyyy}{seq:1}")
	series := oneOf(h, "", "false", "true")
	if strings.Contains(pattern, "{series}") {
		series = "true"
	}
	file := fmt.Sprintf("biz_code,series,pattern\n%s,%s,%s\n", code, series, pattern)
	rows, _, err := sheet.Read([]byte(file), "")
	h.must(err, "the file")
	if oneOf(h, true, false) {
		_, err = h.importFile(file)
	} else {
		_, err = h.Admin.Create(h.t.Context(), code, rows[0].Fields)
	}
	h.note(err, "add %s with series %q and pattern %q", code, series, pattern)
}

func (h *history) drawFrom(code string) {
	batch, err := h.draw(code)
	if err != nil {
		h.note(err, "draw from %s", code)
		return
	}
	id := code + " gives " + string(batch.Append(nil, batch.Ranges[0].First))
	h.note(nil, "%s", id)
	if h.issued[id] {
		h.must(fmt.Errorf("%s again", id), "a duplicate")
	}
	h.issued[id] = true
}

func (h *history) importOwn() {
	h.older = h.file(oneOf(h, true, false))
	report, err := h.importFile(h.older)
	h.must(err, "its own export")
	if len(report.Changes) > 0 {
		h.must(fmt.Errorf("it changes %s: %s", report.Changes[0].Code, report.Changes[0].After), "its own export")
	}
}

func (h *history) restart(fresh bool) {
	file, store := h.file(oneOf(h, true, false)), h.store
	h.stop()
	if fresh {
		store = memstore.New()
	}
	h.testNode, h.stop = startOn(h.t, store)
	h.note(nil, "restart, in a fresh deployment: %t", fresh)
	for i := 0; fresh && i < 2; i++ { // it is safe to repeat
		_, err := h.importFile(file)
		h.must(err, "an import of\n"+file)
	}
}

func (h *history) step() {
	code := oneOf(h, "e", "e:a", "e:a", "e:a:a")
	switch roll := h.random.IntN(20); {
	case roll < 5:
		h.add(code)
	case roll < 11:
		h.drawFrom(code)
	case roll < 14:
		_, err := h.Admin.Retire(h.t.Context(), oneOf(h, "e", "e", "e:a"), "", "*", false)
		h.note(err, "retire")
	case roll < 16:
		h.note(h.Admin.Delete(h.t.Context(), code), "delete %s", code)
	case roll < 17:
		h.importOwn()
	case roll < 18 && h.older != "":
		_, err := h.importFile(h.older)
		h.note(err, "import an older export")
	default:
		h.restart(oneOf(h, true, false))
	}
	synctest.Wait()
}

func TestNoCodeIssuesATextTwiceWhateverAdminsDo(t *testing.T) {
	for seed := range uint64(200) {
		synctest.Test(t, func(t *testing.T) {
			h := history{random: rand.New(rand.NewPCG(seed, 0)), issued: map[string]bool{}, steps: []string{fmt.Sprint("seed ", seed)}}
			h.testNode, h.stop = startOn(t, memstore.New())
			if seed%4 > 0 {
				h.create("e", strictSeries(oneOf(&h, "", "{series}-{seq:1}", "{series}-{yyyy}{seq:1}")))
			}
			for range 50 {
				h.step()
			}
		})
	}
}
