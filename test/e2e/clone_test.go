//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/idmint/idmint/test/testbed"
)

// fill gives a deployment all that a copy must not share, and returns a named token.
func fill(a *node) (secret string) {
	a.Create(`{"biz_code":"order"}`)
	a.Create(`{"biz_code":"coupon","opaque":{"digits":18}}`)
	a.Create(`{"biz_code":"guarded","tokens":["theirs"]}`)
	a.draw(order, 10)
	a.draw(bizRoute("coupon"), 10)
	a.draw(flakes, 10)
	return testbed.Answer{Body: a.remote("token", "add", "payments", "--role", "viewer", "--json")}.Field("token")
}

// checkClone starts the clone beside its original. The ledger that they share fails the test if an opaque ID repeats.
func checkClone(t *testing.T, original *node, staging *cluster, secret string) {
	identity := original.Get("/admin/status").Field("database", "identity")
	term, guide, b := staging.terminal(), blocksOf(t, "operations/recovery.md"), staging.node()
	says(t, term.run("idmint clone"), "Opaque bizs, which get a new key 1", "and are then open 1")
	term.refuses("idmint clone --yes --identity other", "this database has the identity "+identity)
	if staging.etcd == nil {
		b.listen()
		b.isUnverified()
		says(t, term.run(guide["When nodes say `unverified`"][2]), "Cloned")
	} else {
		term.refuses("idmint clone --yes", "nothing shows that this is a copy")
		says(t, term.run(strings.ReplaceAll(guide["A copy, such as for staging"][0], "IDENTITY", identity)), "Cloned")
		b.Start()
	}
	b.awaitReady()
	is(t, "whether the clone has the same identity", b.Get("/admin/status").Field("database", "identity") == identity, false)
	must(t, b.Do("GET", "/admin/biz", "", "Authorization", "Bearer "+secret).Is(401, "unauthorized"))
	b.Expect(200, "GET", bizRoute("guarded"), "")
	is(t, "whether it counts on from the copy", b.Get(order).Field("id") != "1", true)
	b.Expect(200, "GET", flakes, "")
	for range 3 {
		b.draw(bizRoute("coupon"), 1000)
		original.draw(bizRoute("coupon"), 1000)
	}
	b.stop()
	staging.start().Expect(200, "GET", order, "")
}

func TestACloneSharesNothingWithItsOriginal(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	const brief = "snowflake.lease_ttl=1s"
	for name, newOne := range map[string]func(*testing.T) *cluster{
		"a database alone": func(t *testing.T) *cluster { return clusterOn(t, sharedSQL(), nil, brief, "snowflake.heartbeat=200ms") },
		"etcd, Redis and stripes": func(t *testing.T) *cluster {
			c := newCluster(t, brief, "snowflake.heartbeat=200ms").useRedis(sharedRedis())
			c.addStripe(sharedSQL())
			return c
		},
	} {
		t.Run(name, func(t *testing.T) {
			production, staging := newOne(t), newOne(t)
			staging.ledger = production.ledger
			a := production.start()
			secret := fill(a)
			output, status := production.command([]string{"clone", "--yes", "--identity", a.Get("/admin/status").Field("database", "identity")})
			must(t, expect(status == 1 && (strings.Contains(output, "is live") || strings.Contains(output, "is in use")), "a clone of the original: %s", output))

			staging.db.Restore(t, production.db.Dump(t))
			for i, stripe := range production.stripes {
				staging.stripes[i].Restore(t, stripe.Dump(t))
			}
			checkClone(t, a, staging, secret)
		})
	}
}

func TestACopyOfTheEmbeddedStoreIsCloned(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	dir, copied := filepath.Join(t.TempDir(), "data"), filepath.Join(t.TempDir(), "data")
	production, staging := clusterOn(t, nil, nil, "data_dir="+dir), clusterOn(t, nil, nil, "data_dir="+copied)
	staging.ledger = production.ledger
	a := production.start()
	secret := fill(a)
	a.stop()
	must(t, os.CopyFS(copied, os.DirFS(dir)))
	a.restart()
	checkClone(t, a, staging, secret)
}
