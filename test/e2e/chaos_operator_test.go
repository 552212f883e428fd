//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/idmint/idmint/test/testbed"
)

// What an operator does between the faults of a chaos run. The load goes on meanwhile.

// progress waits for more IDs of every route.
func (c *chaos) progress() {
	for route := range c.loads {
		c.front.until(route, 10, 200, "")
	}
	c.loads[order].progress()
	c.loads[flakes].progress()
}

// upgrade replaces the nodes one at a time. They were the last release, if that can be built.
// Then a biz with a ledger joins the load, which that release may not know.
func (c *chaos) upgrade() {
	for _, v := range c.victims {
		c.progress()
		v.stop()
		v.Path = c.binary
		v.restart()
	}
	if c.etcd != nil {
		c.awaitWitness()
	}
	c.create(map[string]string{"bill": `,"ledger":true`})
	c.call(bizRoute("bill") + testbed.Keyed)
}

func (c *chaos) promote() {
	c.pair.Promote()
	c.db = c.db.On(c.pair.Replica)
	c.env = append(c.env, "mysql.dsn="+c.db.DSN())
	for _, v := range c.victims {
		v.wire.Redirect(c.pair.Replica.Address)
	}
}

func (c *chaos) loadDumps() {
	for _, db := range []*testbed.Database{c.db, c.stripes[0]} {
		dump := db.Dump(c.t)
		c.progress()
		db.Restore(c.t, dump)
		c.awaitService()
	}
}

func (c *chaos) loseNodeAndPrimary() {
	c.pair.Lag()
	c.progress()
	c.victims[1].Kill()
	c.promote()
	c.victims[0].awaitAlarm("counters_estimated")
	c.victims[1].listen()
}

// liftHalted is an operator who follows the alarm counters_estimated.
func (c *chaos) liftHalted(v victim, route string) {
	const aboveAll = 10_000_000 // no biz that gets halted reserves so many between two faults
	code, _, _ := strings.Cut(path.Base(strings.TrimSuffix(route, testbed.Keyed)), ":")
	if from, err := strconv.ParseInt(v.Get("/admin/biz/"+code).Field("rewound_from"), 10, 64); err == nil {
		v.Do("PATCH", "/admin/biz/"+code, fmt.Sprintf(`{"max_id":%d}`, from+aboveAll))
	}
}

// forget needs no operator.
func (c *chaos) forget() {
	c.pair.Lag()
	c.progress()
	c.promote()
	c.awaitService()

	restore := c.backUp()
	c.progress()
	for _, v := range c.victims {
		v.stop()
	}
	restore()
	for _, v := range c.victims {
		v.restart()
	}
}

type outcome struct {
	Code   string `json:"biz_code"`
	After  int64  `json:"new_max_id,string"`
	Resume string
}

func (c *chaos) recoveryPlan(args string) []outcome {
	var plan struct{ Items []outcome }
	output := c.terminal().run("idmint recover --json " + args + " 2>errors || (cat errors; false)")
	must(c.t, json.Unmarshal([]byte(output), &plan))
	return plan.Items
}

// recover takes backups, loses what is issued after them, and follows the runbook.
func (c *chaos) recover(stores string) {
	stripe := c.stripes[0].Dump(c.t)
	restores := map[string]func(){"database": c.backUp(), "stripe1": func() { c.stripes[0].Restore(c.t, stripe) }}
	if c.etcd != nil {
		restores["etcd"] = c.backUpEtcd()
	}
	c.progress()
	for _, v := range c.victims {
		v.stop()
	}
	reached := map[string]int64{} // an operator would find these in the application's data
	for _, item := range c.recoveryPlan("--stores database") {
		reached[item.Code] = item.After
	}
	for store := range strings.SplitSeq(stores, ",") {
		restores[store]()
	}
	plan := c.recoveryPlan("--yes --stores " + stores)
	for _, v := range c.victims {
		v.listen()
	}
	c.front.until(order, 1, 200, "")
	for _, item := range plan {
		if item.Resume != "" {
			count := max(reached[item.Code], item.After) // the backup has numbers that the stop gave back
			c.onCall(c.victims[0].node).run(fmt.Sprintf("idmint biz lift %s --at-least %d", item.Code, count))
		}
	}
}

// move takes the deployment to new databases and a new prefix, on the same servers.
func (c *chaos) move() {
	from := *c.cluster
	c.db, c.prefix, c.stripes = from.db.Server.NewDatabase(c.t), c.etcd.NewPrefix(), nil
	c.env = slices.Concat(from.env, []string{"mysql.dsn=" + c.db.DSN(), "etcd.prefix=" + c.prefix})
	c.addStripe(from.stripes[0].Server)
	term := from.terminal()
	term.write("new.yaml", c.yaml())
	says(c.t, term.run("idmint move --to new.yaml --yes"), "Moved.")
	for _, v := range c.victims {
		v.stop()
		keys := slices.Concat(c.env[len(from.env):], []string{"mysql.dsn=" + c.db.Via(v.mysql.Address)})
		v.Env = append(v.Env, environment(c.ownSection(keys)...)...)
		v.restart()
	}
}
