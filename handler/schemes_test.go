//go:build linux

package handler_test

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testbed"
	"github.com/idmint/idmint/test/testnode"
)

func TestEverySchemeHasBatchesAndText(t *testing.T) {
	testnode.OnEachListener(t, func(t *testing.T, on testnode.Listener) {
		n := testnode.Start(t, on)
		n.Create(`{"biz_code":"strict","mode":"strict"}`)
		n.Create(`{"biz_code":"pattern","pattern":"订单<{yyyyMMdd}>-{seq:6}","timezone":"Asia/Shanghai","max_id":41}`)
		n.Create(`{"biz_code":"opaque","opaque":{"digits":6},"mode":"strict"}`)
		check.Has(t, n.Get("/segment/get/pattern").Field("id"), ">-000042")
		const hex = "[0-9a-f]"
		for path, shape := range map[string]string{
			"/segment/get/strict?":               `\d+`,
			"/segment/get/pattern?":              `订单<20\d{6}>-\d{6}`,
			"/segment/get/opaque?":               `\d{6}`,
			"/uuid/get?":                         hex + "{8}-" + hex + "{4}-7" + hex + "{3}-[89ab]" + hex + "{3}-" + hex + "{12}",
			"/uuid/get?version=4&hyphens=false&": hex + "{12}4" + hex + "{3}[89ab]" + hex + "{15}",
			"/ulid/get?":                         "[0-9A-HJKMNP-TV-Z]{26}",
			"/typeid/get?prefix=my_cus&":         "my_cus_[0-9a-hjkmnp-tv-z]{26}",
			"/objectid/get?":                     hex + "{24}",
		} {
			answer := n.Get(path + "count=3000")
			var batch struct{ IDs []string }
			testbed.Must(t, json.Unmarshal([]byte(answer.Body), &batch))
			check.Is(t, "Content-Length", answer.Header.Get("Content-Length"), strconv.Itoa(len(answer.Body)))
			seen, whole := map[string]bool{}, regexp.MustCompile("^"+shape+"$")
			for _, id := range append(append(batch.IDs, n.Get(path).Field("id")), strings.Fields(n.Get(path+"format=text&count=2").Body)...) {
				seen[id] = true
				check.Is(t, id+" has its shape", whole.MatchString(id), true)
			}
			check.Is(t, "different IDs from "+path, len(seen), 3003)
		}
		check.Refused(t, n.Get("/uuid/get?version=1"), 400, "invalid", "7 or 4")
		check.Refused(t, n.Get("/uuid/get?version="), 400, "invalid", "7 or 4")
		check.Refused(t, n.Get("/uuid/get?hyphens=no"), 400, "invalid", "true or false")
	})
}

func TestEachPresetServesAndDecodes(t *testing.T) {
	testnode.OnEachListener(t, func(t *testing.T, on testnode.Listener) {
		for _, layout := range []string{"js53", "yitter", "uid-generator --snowflake-epoch=" + daysAgo(2)} {
			args := strings.Fields("--snowflake-layout=" + layout)
			n := testnode.Start(t, on, append(args, "--snowflake-workers=21")...)
			id := n.Get("/snowflake/get").Field("id")
			check.Is(t, "the worker", n.Get("/snowflake/decode/"+id).Field("worker"), "21")
			check.Has(t, testnode.Run(t, 0, append(args, "decode", id)...), "worker      21\n")
			check.Has(t, n.Stderr.String(), `"lasts_until":"`)
		}
	})
}
