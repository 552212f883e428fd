//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

func TestCompatAnUpgradeAndItsRollbackRepeatNothing(t *testing.T) {
	eachVersion(t, func(t *testing.T, release testbed.Release) {
		eachDeployment(t, func(t *testing.T, d deployment) {
			must(t, upgradeAndRollBack(d, release, faultBinary()))
		})
	})
}

// awaitWitness waits until a deployment that was upgraded has gained its witness.
func (c *cluster) awaitWitness() {
	testbed.Eventually(c.t, "the witness to vouch", func() error {
		output, _ := c.command([]string{"doctor", "--json"})
		return expect(strings.Contains(output, `"check":"witness","status":"ok"`), "%s", output)
	})
}

// The changelog's steps, from a release with default settings.
func TestCompatAnUpgradeGainsTheWitnessWithNoCommand(t *testing.T) {
	t.Parallel()
	release := lastRelease(t)
	for name, deploy := range map[string]func(*testing.T) *cluster{
		"embedded": func(t *testing.T) *cluster { return clusterOn(t, nil, nil) },
		"two stripes and etcd": func(t *testing.T) *cluster {
			c := mysqlCluster(t)
			c.addStripe(sharedMySQL())
			return c
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := deployment{cluster: deploy(t)}
			d.env = append(d.env, "snowflake.heartbeat=500ms", "snowflake.lease_ttl=3s")
			nodes := []*node{d.startBuild(release.Binary()), d.startBuild(release.Binary())}
			for code, fields := range d.countingBizs() {
				nodes[0].Create(bizBody(code, fields))
			}
			restore := d.backUp()
			loads := []*load{d.loadEveryKind(nodes[0]), d.loadEveryKind(nodes[1])}
			for i, n := range nodes {
				loads[i].progress()
				loads[i].flawless()
				n.stop()
				n.Path = faultBinary()
				n.restart()
				loads[i] = d.loadEveryKind(n)
			}
			d.awaitWitness()
			for i, n := range nodes {
				loads[i].progress()
				loads[i].flawless()
				n.stop()
			}

			restore() // a backup from before the upgrade
			nodes[0].restart()
			d.loadEveryKind(nodes[0]).stop()
			d.awaitWitness()
			nodes[0].stop()

			d.binary = release.Binary()
			d.refusesToStart("segment.witness")
			d.binary = faultBinary()
			d.adopt("--segment-witness=false")
			d.loadEveryKind(d.startBuild(release.Binary())).flawless()
		})
	}
}

// Each range of the broken build begins with the last number of the one before.
func TestCompatFindsABuildThatRepeatsIDs(t *testing.T) {
	release := oldestVersion(t)
	finds(t, upgradeAndRollBack(onSQLite(t), release, brokenBinary()), "issued twice")
}

// upgradeAndRollBack replaces a release with a build, and the build with the release, both under load.
// It fails the test if a request fails, and returns an error if an ID repeats.
func upgradeAndRollBack(d deployment, release testbed.Release, binary string) error {
	s := writeStore(d, release)
	old := s.startBuild(release.Binary())
	oldLoad := s.loadEveryKind(old)
	oldLoad.progress()

	built := s.startBuild(binary, "snowflake.lease_ttl=1h") // so that a deployment with no witness does not gain one yet
	builtLoad := s.loadEveryKind(built)
	s.administer(old, built, "by-release")
	s.administer(built, old, "by-build")
	oldLoad.flawless()
	old.stop()

	// With no old node in sight, the build must still write only what the release can read.
	for code, fields := range s.countingBizs() {
		built.Create(bizBody("later-"+code, fields))
		built.draw(bizRoute("later-"+code), 120)
	}
	builtLoad.progress()

	old.restart()
	oldLoad = s.loadEveryKind(old)
	oldLoad.progress()
	builtLoad.flawless()
	built.Kill()
	oldLoad.flawless()
	old.stop()

	// A release that remembers nothing takes over what the build has left.
	old.restart()
	for code := range s.countingBizs() {
		old.draw(bizRoute(code), 500)
		old.draw(bizRoute("later-"+code), 500)
	}
	old.draw(bizRoute("by-build"), 500)
	old.draw(flakes, 500)
	must(d.t, s.refusalsHold(old))
	must(d.t, s.tombstoneHolds(old))
	old.stop()

	repeats, example := s.ledger.repeats()
	return expect(repeats == 0, "%d IDs were issued twice, such as %s", repeats, example)
}

// loadEveryKind has a caller for each kind of biz, and one for snowflake.
func (d deployment) loadEveryKind(n *node) *load {
	l := d.newLoad(5 * testbed.Patience)
	routes := []string{flakes}
	for code := range d.countingBizs() {
		routes = append(routes, bizRoute(code))
	}
	for _, route := range routes {
		n.draw(route, 1) // so that no kind is left out, however the callers are scheduled
		l.call(n.Client, route, 20, 25*time.Millisecond)
	}
	return l
}

// administer makes each kind of admin change on one node, and sees another obey it. Both are asked
// for the biz all the while.
func (d deployment) administer(admin, other *node, code string) {
	route, row := bizRoute(code), "/admin/biz/"+code
	admin.Create(bizBody(code, `"step":50,"max_step":200`))
	other.until(route, 1, 200, "")
	l := d.newLoad(5 * testbed.Patience)
	defer l.stop()
	l.call(admin.Client, route, 20, 10*time.Millisecond)
	l.call(other.Client, route, 20, 10*time.Millisecond)

	modes := []string{"strict", "segment"}
	if d.redis != nil {
		modes = []string{"strict", "redis", "segment"}
	}
	for i, mode := range modes {
		// The lift shows when the other node has seen the change.
		floor := int64(i+1) * 1e9
		admin.Expect(200, "PATCH", row, fmt.Sprintf(`{"mode":%q,"max_id":%d}`, mode, floor))
		testbed.Eventually(d.t, "the lift of "+code, func() error {
			id := other.draw(route, 1)
			return expect(id >= floor, "the other node issues %d", id)
		})
	}

	admin.Expect(200, "PATCH", row, `{"halted":true}`)
	other.until(route, 1, 409, "halted")
	admin.Expect(200, "PATCH", row, `{"halted":false,"tokens":["a-caller"]}`)
	other.until(route, 1, 401, "unauthorized")
	other.Until(route+"?token=a-caller", 200, "")

	admin.Expect(204, "DELETE", row, "")
	other.until(route, 1, 404, "unknown_biz")
	other.Create(bizBody(code, `"step":50`))
	admin.until(route, 500, 200, "")
	other.until(route, 500, 200, "")
}
