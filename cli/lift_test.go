//go:build linux

package cli_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testbed"
)

func TestLiftRaisesOneBiz(t *testing.T) {
	n := serve(t)
	n.Create(`{"biz_code":"order","ceiling":1000000,"max_step":1000}`)
	n.Create(`{"biz_code":"daily","pattern":"D{seq:6}"}`)
	n.nextID("order")
	n.nextID("daily")
	check.Has(t, n.bizCommand(t, 0, "lift", "order", "--to", "11,000"), "11000")
	check.Is(t, "the ID after --to", n.nextID("order"), "11001")
	check.Has(t, n.bizCommand(t, 0, "lift", "order", "--by", "500"), "12500")
	check.Is(t, "the ID after --by", n.nextID("order"), "12501")
	n.bizCommand(t, 0, "lift", "daily", "--by", "500")
	check.Is(t, "the ID of a period", n.nextID("daily"), "D001501")

	n.bizCommand(t, 0, "lift", "order", "--at-least", "12600")
	check.Is(t, "the ID after --at-least, inside the held range", n.nextID("order"), "13501")
	n.bizCommand(t, 0, "lift", "order", "--at-least", "20000")
	check.Is(t, "the ID after --at-least, above max_id", n.nextID("order"), "20001")

	check.Has(t, n.bizCommand(t, 1, "lift", "order", "--to", "5"), "only be raised")
	check.Has(t, n.bizCommand(t, 1, "lift", "order", "--by", "1000000"), "ceiling")
	check.Has(t, n.bizCommand(t, 1, "lift", "none", "--by", "1"), `no biz "none"`)
	check.Has(t, n.bizCommand(t, 1, "lift", "", "--by", "1"), "empty")
	check.Has(t, n.bizCommand(t, 1, "lift", "order"), "--to or --by")
	check.Has(t, n.bizCommand(t, 1, "lift", "order", "--all"), "--to or --by")
	check.Is(t, "another biz's ID", n.nextID("demo"), "1")
}

func TestLiftAllClearsWhatARestoreLost(t *testing.T) {
	dir, backup := t.TempDir(), t.TempDir()
	n := serve(t, "--data-dir", dir, "--segment-witness=false")
	n.Create(`{"biz_code":"daily","pattern":"D{seq:18}"}`)
	n.Create(`{"biz_code":"small","ceiling":5000}`)
	n.Create(`{"biz_code":"paused","halted":true}`)
	n.Stop()
	testbed.Must(t, os.CopyFS(backup, os.DirFS(dir)))
	n = serve(t, "--data-dir", dir, "--segment-witness=false")
	check.Is(t, "a lost ID", n.nextID("demo"), "1")
	check.Is(t, "a lost period's ID", n.nextID("daily"), "D000000000000000001")
	n.Stop()

	n = serve(t, "--data-dir", backup, "--segment-witness=false")
	check.Has(t, n.bizCommand(t, 0, "lift", "--all"), "does not fit: halt")
	check.Is(t, "max_id after a suggestion", n.Get("/admin/biz/demo").Field("max_id"), "0")
	said := n.bizCommand(t, 1, "lift", "--all", "--yes")
	check.Has(t, said, "does not fit")
	check.Has(t, said, "Lifted 3 of 4")
	const estimate = 3 * (2 + 24*6) * 1_000_000
	for code, prefix := range map[string]string{"demo": "", "daily": "D"} {
		next, _ := strconv.ParseInt(strings.TrimPrefix(n.nextID(code), prefix), 10, 64)
		check.Is(t, "the next ID of "+code+" is above the estimate", next > estimate, true)
	}
	check.Is(t, "a halt", n.Get("/admin/biz/paused").Field("halted"), "true")
	check.Is(t, "max_id with no room", n.Get("/admin/biz/small").Field("max_id"), "0")
	check.Refused(t, n.Get("/segment/get/small"), 409, "halted", "resume")

	check.Has(t, n.bizCommand(t, 1, "lift", "--all", "--by=100", "--yes", "--json"), `"biz_code":"small","max_id":"1","margin":"100"`)
	check.Has(t, n.bizCommand(t, 1, "set", "small", "--halted=false"), "--at-least")
	n.bizCommand(t, 0, "lift", "small", "--to", "100")
	check.Is(t, "the ID after a lift by name", n.nextID("small"), "101")
}
