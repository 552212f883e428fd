//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

// BenchmarkMillionSeries takes a biz with a million series through all that an operator does with one.
func BenchmarkMillionSeries(b *testing.B) {
	for b.Loop() {
		c := benchCluster(b, testbed.StartMySQL(b, "--innodb-buffer-pool-size=1G"))
		c.env = append(c.env, noWitness)
		a := c.start()
		step := func(name string, do func()) {
			began := time.Now()
			do()
			fmt.Printf("%-40s %6.1f s\n", name, time.Since(began).Seconds())
		}
		a.Create(`{"biz_code":"shop","series":true,"max_series":2000000}`)
		step("import a million", func() {
			for part := range 4 {
				var file strings.Builder
				file.WriteString("biz_code,max_id,parent\n")
				for i := range 250_000 {
					fmt.Fprintf(&file, "shop:%d,500,shop\n", part*250_000+i)
				}
				a.Expect(200, "POST", "/admin/import", file.String())
			}
		})
		a.stop()
		a.restart()
		drawFrom := func(prefix string, names int) {
			together(50, func(i int) {
				for ; i < names; i += 50 {
					if _, _, err := a.try(fmt.Sprint("/segment/get/shop:", prefix, i), 1); err != nil {
						b.Error(err)
						return
					}
				}
			})
		}
		step("draw from 120,000 of them", func() { drawFrom("", 120_000) })
		fmt.Printf("the node then has %.0f MB of its own\n", rss(b, a.Process, "RssAnon"))
		step("draw from 5,000 new names", func() { drawFrom("new", 5000) })
		step("export", func() {
			is(b, "the lines", strings.Count(a.Expect(200, "GET", "/admin/export", "").Body, "\n"), 1_005_002)
		})
		a.stop()
		step("recover, with no witness", func() { says(b, c.terminal().run("idmint recover --stores database --yes"), "1 halted") })
	}
}
