//go:build linux

package e2e

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/idmint/idmint/test/testbed"
)

// procedures has a test for each heading that has commands, in the runbook and on the page about recoveries. It is given those.
var procedures = map[string]func(t *testing.T, blocks []string){
	"Runbook": func(t *testing.T, _ []string) {
		c := newCluster(t)
		says(t, c.onCall(c.start()).run("idmint nodes"), "NODE STATE")
	},
	"A biz nears its ceiling": func(t *testing.T, blocks []string) {
		c := newCluster(t)
		a := c.start()
		a.Create(`{"biz_code":"order","ceiling":10}`)
		a.draw(order, 10)
		a.refuses(order, 1, 409, "exhausted")
		c.onCall(a).run(blocks...)
		a.draw(order, 10)
	},
	"A biz would not last an outage": func(t *testing.T, blocks []string) {
		c := newCluster(t, "segment.cover=10s")
		a := c.start()
		a.Create(`{"biz_code":"order","max_step":1000}`)
		a.draw(order, 10_000)
		testbed.Eventually(t, "the warning", func() error {
			output, _ := c.command([]string{"doctor"})
			return expect(strings.Contains(output, "--auto-step"), "doctor says %s", output)
		})
		c.onCall(a).run(blocks...)
		is(t, "auto_step", a.Get("/admin/biz/order").Field("auto_step"), "true")
	},
	"A clock alarm": func(t *testing.T, blocks []string) {
		c := newCluster(t, brisk...)
		a := c.start()
		a.setClock(8 * time.Hour)
		a.until(flakes, 1000, 200, "")
		a.setClock(0)
		a.until(flakes, 1, 503, "clock_offline")
		c.onCall(a).run(blocks...)
		a.draw(flakes, 1000)
	},
	"A store is restored or lost": func(t *testing.T, blocks []string) {
		c := newCluster(t, brisk...)
		c.lose(func() func() {
			database, etcd := c.backUp(), c.backUpEtcd()
			return func() { database(); etcd() }
		}, func(term *terminal) {
			says(t, term.run(blocks...), "rests on a rate", "Snowflake IDs resume at")
		})
	},
	"MySQL is restored": func(t *testing.T, blocks []string) {
		for result, c := range map[string]*cluster{
			"5 exact": mysqlCluster(t, brisk...), "2 halted": clusterOn(t, sharedMySQL(), nil, brisk...),
		} {
			var dump string
			c.lose(func() func() {
				dump = c.db.Dump(t)
				return func() {}
			}, func(term *terminal) {
				term.write("backup.sql", dump)
				term.setUp += fmt.Sprintf("mysql() { %s %s; }\n", c.db.Server.Client(t), c.db.Name)
				says(t, term.run(blocks...), result, "Nothing has changed", "Recovered")
			})
		}
	},
	"The embedded store is restored": func(t *testing.T, blocks []string) {
		c := clusterOn(t, nil, nil, brisk...)
		term := c.terminal()
		c.env = append(c.env, "data_dir="+filepath.Join(term.dir, "data"))
		c.lose(func() func() {
			term.run(blocks[0])
			return func() {}
		}, func(*terminal) { term.run(blocks[1]) })
	},
	"A copy, such as for staging": func(*testing.T, []string) {}, // checkClone runs it
	"What a recovery does": func(t *testing.T, blocks []string) {
		c := clusterOn(t, nil, nil)
		a := c.start()
		a.Create(`{"biz_code":"invoice"}`)
		c.onCall(a).run(blocks...)
		is(t, "the next ID", a.draw(bizRoute("invoice"), 1), 250_001)
	},
	// Here an embedded store loses its witness. TestAloneWithNoSurvivorItIsUnverified and checkClone run the other blocks.
	"When nodes say `unverified`": func(t *testing.T, blocks []string) {
		c := clusterOn(t, nil, nil, brisk...)
		data := t.TempDir()
		c.env = append(c.env, "data_dir="+data)
		c.lose(func() func() {
			return func() { testbed.Run(t, "sh", "-c", `rm "$0"/witness*`, data) }
		}, func(term *terminal) { says(t, term.run(blocks[0]), "rests on a rate", "Snowflake IDs resume at") })
	},
	"etcd is lost, or restored from a snapshot": func(t *testing.T, blocks []string) {
		for _, lost := range []bool{true, false} {
			c := newCluster(t, brisk...)
			wipe := c.backUpEtcd()
			c.lose(func() func() {
				if lost {
					return wipe
				}
				return c.backUpEtcd()
			}, func(term *terminal) { says(t, term.run(blocks...), "5 exact", "Snowflake IDs resume at") })
		}
	},
	"A stripe is lost, or restored": func(t *testing.T, blocks []string) {
		for stripe, commands := range []string{strings.ReplaceAll(blocks[0], "stripe1", "database"), blocks[0]} {
			c := newCluster(t, append(brisk, noWitness)...)
			lost := []*testbed.Database{c.db, c.addStripe(sharedSQL())}[stripe]
			c.lose(func() func() {
				dump := lost.Dump(t)
				if stripe == 0 {
					return func() { lost.Restore(t, dump) }
				}
				return func() { lost.Empty(t) }
			}, func(term *terminal) { says(t, term.run(commands), "rests on a rate of 160000000", "resume as soon as") })
		}
	},
	"etcd is full": func(t *testing.T, blocks []string) {
		etcd := testbed.StartEtcd(t, 1, nil, "--quota-backend-bytes=2000000")
		c := clusterOn(t, sharedMySQL(), etcd)
		testbed.Eventually(t, "etcd to fill up", func() error {
			_, err := etcd.Client.Put(t.Context(), "/filler", strings.Repeat("x", 200_000))
			return expect(err != nil, "it has room")
		})
		a := c.node()
		a.listen()
		a.awaitAlarm("registry_down")
		term := c.terminal()
		term.setUp = "export ETCDCTL_ENDPOINTS=" + etcd.Endpoints[0]
		term.run(blocks...)
		a.until(flakes, 1, 200, "")
	},
}

func TestRunbook(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	page := blocksOf(t, "operations/runbook.md")
	maps.Copy(page, blocksOf(t, "operations/recovery.md"))
	is(t, "the headings with commands", len(page), len(procedures))
	for heading, blocks := range page {
		t.Run(heading, func(t *testing.T) {
			t.Parallel()
			must(t, expect(procedures[heading] != nil, "no test runs these commands"))
			procedures[heading](t, blocks)
		})
	}
}

// onCall is a terminal that has begun as the runbook says, with a node's address and token filled in.
func (c *cluster) onCall(n *node) *terminal {
	term := c.terminal()
	term.setUp = strings.NewReplacer("id-1:8080", n.Address, "…", testbed.Token).Replace(blocksOf(c.t, "operations/runbook.md")["Runbook"][0])
	return term
}

// backUpEtcd copies the cluster's keys. Leases do not come back.
func (c *cluster) backUpEtcd() (restore func()) {
	ctx, etcd := c.t.Context(), c.etcd.Client
	keys, err := etcd.Get(ctx, c.prefix+"/", clientv3.WithPrefix())
	must(c.t, err)
	return func() {
		_, err := etcd.Delete(ctx, c.prefix+"/", clientv3.WithPrefix())
		must(c.t, err)
		for _, key := range keys.Kvs {
			if key.Lease == 0 {
				_, err := etcd.Put(ctx, string(key.Key), string(key.Value))
				must(c.t, err)
			}
		}
	}
}

// lose takes a backup, and then twice issues IDs of every kind, loses them, and has an operator recover. The
// operator also resumes each biz that is halted.
func (c *cluster) lose(backUp func() (restore func()), repair func(*terminal)) {
	c.t.Helper()
	kinds := map[string]string{
		"order": ``, "strict": `,"mode":"strict"`, "gone": ``, "pattern": `,"pattern":"{yyMMdd}{seq:6}"`, "opaque": `,"opaque":{"digits":8}`,
	}
	a := c.start()
	for code, fields := range kinds {
		a.Create(fmt.Sprintf(`{"biz_code":%q,"step":50,"max_step":50%s}`, code, fields))
	}
	a.Expect(204, "DELETE", "/admin/biz/gone", "")
	restore := backUp()
	for round := range 3 {
		a.Do("POST", "/admin/biz", `{"biz_code":"gone"}`) // unless its creation has survived
		for code := range kinds {
			if a.Get("/admin/biz/"+code).Field("unrecovered") == "true" {
				a.refuses(bizRoute(code), 1, 409, "halted")
				c.onCall(a).run(fmt.Sprintf("idmint biz lift %s --at-least %d", code, round*100_000))
			}
			for range 4 {
				a.draw(bizRoute(code), 100)
			}
		}
		if round == 2 {
			a.until(flakes, 5000, 200, "")
			return
		}
		_, _, _ = a.try(flakes, 5000)
		a.stop()
		restore()
		repair(c.terminal())
		a.listen()
		a.until(order, 1, 200, "")
	}
}
