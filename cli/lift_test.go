//go:build linux

package cli_test

import (
	"testing"

	"github.com/idmint/idmint/test/check"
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
	check.Is(t, "another biz's ID", n.nextID("demo"), "1")
}

func TestTheListAndTheTrailShowThePresentPeriod(t *testing.T) {
	n := serve(t)
	n.Create(`{"biz_code":"shop","series":true,"mode":"strict","pattern":"{series}-{seq:5}"}`)
	n.Get("/segment/get/shop:7?count=120")
	check.Has(t, n.words(t, 0, "biz", "list", "--parent", "shop"), "shop:7 strict 120 ")
	n.words(t, 0, "biz", "lift", "shop:7", "--at-least", "5000")
	check.Has(t, n.words(t, 0, "biz", "list", "--parent", "shop"), "shop:7 strict 5000 ")
	n.words(t, 0, "biz", "lift", "shop:7", "--at-least", "40")
	n.importText(t, 0, "biz_code,period,max_id\nshop:7,,\nshop:7,all,6000\n")
	trail := n.words(t, 0, "audit", "--biz", "shop:7")
	check.Has(t, trail, "lift shop:7 max_id 120 -> 5000, period all")
	check.Has(t, trail, "lift shop:7 at_least 40, period all")
	check.Has(t, trail, "-> 6000, period all")
	check.Has(t, n.words(t, 1, "biz", "lift", "shop", "--resume"), "nothing to resume")
}
