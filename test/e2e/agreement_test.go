//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/idmint/idmint/test/testbed"
)

func TestANodeThatDisagreesNamesTheDifference(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := newCluster(t)
	a := c.start()
	other := newCluster(t)
	other.start()
	c.refusesToStart("epoch 1577836800000", "snowflake.epoch=2020-01-01")
	c.refusesToStart("8 worker", "snowflake.worker_bits=8")
	c.refusesToStart("segment.witness", noWitness)
	c.refusesToStart("in the SQL database here", "etcd.endpoints=")
	c.refusesToStart("is empty", "etcd.prefix="+c.etcd.NewPrefix())
	c.refusesToStart(a.Get("/admin/status").Field("registry", "identity"), "etcd.prefix="+other.prefix)
}

func TestAdoptMovesTheRegistryAndKeepsAKilledNodesWindow(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := newCluster(t, "snowflake.heartbeat=200ms", "snowflake.lease_ttl=1s")
	for _, to := range []string{"etcd.endpoints=", "etcd.endpoints=" + c.etcd.Endpoints[0], "etcd.prefix=" + c.etcd.NewPrefix()} {
		old := c.start()
		used := workerOf(old.draw(flakes, 1))
		old.Kill()
		c.env = append(c.env, to)
		c.adopt()
		moved := c.start()
		is(t, "the worker ID is the next", workerOf(moved.draw(flakes, 1)), used+1)
		moved.stop()
	}
}

func TestStoresOfANewerFormat(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := newCluster(t)
	a := c.start()
	a.Create(`{"biz_code":"order"}`)
	setHeader := func(old, next string) {
		key := c.prefix + "/registry/header"
		header, err := c.etcd.Client.Get(t.Context(), key)
		must(t, err)
		_, err = c.etcd.Client.Put(t.Context(), key, strings.Replace(string(header.Kvs[0].Value), old, next, 1))
		must(t, err)
	}
	setHeader(`"format":1`, `"format":99,"future":true`)
	testbed.Exec(t, c.db.Root, `ALTER TABLE idmint_sequence ADD COLUMN future INT NOT NULL DEFAULT 0; UPDATE idmint_store SET format = 99;
		INSERT INTO idmint_sequence (biz_code, features) VALUES ('new', 'future')`)
	for _, n := range []*node{a, c.start()} {
		n.draw(order, 1)
		n.draw(flakes, 1)
		n.refuses("/segment/get/new", 1, 503, "unsupported")
	}

	setHeader(`"min_reader":1`, `"min_reader":99`)
	c.refusesToStart("the registry has format 99")
	testbed.Exec(t, c.db.Root, "UPDATE idmint_store SET min_reader = 99")
	c.refusesToStart("the database has format 99")
	a.awaitAlarm("settings_changed")
}

func TestStoresWithTLSAndPasswords(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	certificates := testbed.NewCertificates(t)
	mysql := testbed.StartMySQL(t, "--ssl-ca="+certificates.CA, "--ssl-cert="+certificates.Cert, "--ssl-key="+certificates.Key)
	testbed.Exec(t, mysql.Root, "ALTER USER idmint REQUIRE X509")
	etcd := testbed.StartEtcd(t, 3, certificates, "--bcrypt-cost=4", "--trusted-ca-file="+certificates.CA, "--client-cert-auth")
	etcd.RequirePassword("/test", "idmint", "etcd-secret")
	c := clusterOn(t, mysql, etcd, "etcd.user=idmint", "etcd.password=etcd-secret", "snowflake.heartbeat=200ms")
	for _, store := range []string{"mysql", "etcd"} {
		c.env = append(c.env, store+".tls.ca_file="+certificates.CA, store+".tls.cert_file="+certificates.Cert, store+".tls.key_file="+certificates.Key)
	}
	a := c.start()
	a.Create(`{"biz_code":"order","step":10,"max_step":10}`)
	stranger := testbed.NewCertificates(t).CA
	c.refusesToStart("unknown authority", "mysql.tls.ca_file="+stranger)
	c.refusesToStart("unknown authority", "etcd.tls.ca_file="+stranger)
	c.refusesToStart("authentication failed", "etcd.password=wrong")

	etcd.Members[0].Kill()
	a.until(order, 100, 200, "")
	for _, member := range etcd.Members { // a restart forgets the tokens that etcd has given out
		member.Kill()
	}
	for _, member := range etcd.Members {
		member.Start()
	}
	a.until(order, 100, 200, "")
	a.awaitReady()
}
