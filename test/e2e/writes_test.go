//go:build linux

package e2e

import (
	"hash/crc32"
	"strings"
	"syscall"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/idmint/idmint/test/testbed"
)

// What a tripwire sees of a write.
const (
	maxIDWrite   = "UPDATE idmint_sequence SET max_id"
	periodWrite  = "UPDATE idmint_period SET max_id"
	workerWrite  = `"reserved_until"`
	witnessWrite = "00000000000000"
)

// storeWrite is one kind of write, and how to make a running node send it.
type storeWrite struct {
	name, pattern string
	keys          []string
	via           string // the store that it goes to
	biz           string // further fields of the biz
	provoke       func(n *node, arm func())
}

func storeWrites() []storeWrite {
	drawing := func(n *node, arm func()) {
		arm()
		_, _, _ = n.try(order, 5000)
	}
	stopping := func(n *node, arm func()) {
		arm()
		n.Signal(syscall.SIGTERM)
	}
	starting := func(n *node, arm func()) {
		n.stop()
		arm()
		n.Start()
	}
	beating := func(_ *node, arm func()) { arm() }
	lifting := func(n *node, arm func()) {
		arm()
		n.Do("PATCH", "/admin/biz/order", `{"max_id":1000000}`)
	}
	commit := "COMMIT"
	if *sqlKind != "mysql" {
		commit = "commit\x00" // not the "read committed" that begins the transaction
	}
	rare, often, inSQL := "snowflake.heartbeat=25s", "snowflake.heartbeat=100ms", "etcd.endpoints="
	return []storeWrite{
		{"reserve", maxIDWrite, []string{rare}, "mysql", "", drawing},
		{"give back", maxIDWrite, []string{rare}, "mysql", "", stopping},
		{"admin change", commit, []string{rare}, "mysql", "", lifting},
		{"witness", witnessWrite, []string{rare}, "etcd", "", drawing},
		{"claim in etcd", workerWrite, []string{rare}, "etcd", "", starting},
		{"renew in etcd", workerWrite, []string{often}, "etcd", "", beating},
		{"release in etcd", workerWrite, []string{rare}, "etcd", "", stopping},
		{"claim in SQL", "idmint_worker SET revision", []string{rare, inSQL}, "mysql", "", starting},
		{"renew in SQL", "idmint_worker SET revision", []string{often, inSQL}, "mysql", "", beating},
		{"release in SQL", "idmint_worker SET revision", []string{rare, inSQL}, "mysql", "", stopping},
		{"strict", maxIDWrite, []string{rare}, "mysql", kinds["strict"], drawing},
		{"opaque", maxIDWrite, []string{rare}, "mysql", kinds["opaque"], drawing},
		{"period", periodWrite, []string{rare}, "mysql", kinds["pattern"], drawing},
		{"strict period", periodWrite, []string{rare}, "mysql", kinds["strict-pattern"], drawing},
		{"stripe", "INSERT INTO idmint_sequence", []string{rare}, "stripe", "", drawing},
		{"reserve for Redis", maxIDWrite, []string{rare}, "mysql", kinds["redis"], drawing},
		{"draw in Redis", "evalsha", []string{rare}, "redis", kinds["redis"], drawing},
		{"install in Redis", "*11\r\n$7\r\nevalsha", []string{rare}, "redis", kinds["redis"], drawing},
	}
}

// contents changes whenever a counter, a worker record, a witness's top or a range in Redis is written.
func (c *cluster) contents() int64 {
	var sum int64
	for _, db := range append(c.stripes, c.db) {
		sum += testbed.Number(c.t, db.Root, `SELECT COALESCE(SUM(n), 0) FROM (SELECT version + 1 AS n FROM idmint_sequence
			UNION ALL SELECT version FROM idmint_period UNION ALL SELECT revision FROM idmint_worker) AS writes`)
	}
	if c.redis != nil {
		key := c.redis.Master.Client.Keys(c.t.Context(), "idmint:"+c.prefix+":*").Val()
		for _, value := range c.redis.Master.Client.HGetAll(c.t.Context(), append(key, "none")[0]).Val() {
			sum += int64(crc32.ChecksumIEEE([]byte(value)))
		}
	}
	for _, prefix := range []string{"/registry/worker/", "/witness/"} {
		keys, err := c.etcd.Client.Get(c.t.Context(), c.prefix+prefix, clientv3.WithPrefix())
		must(c.t, err)
		for _, kv := range keys.Kvs {
			sum += kv.Version
		}
	}
	return sum
}

// eachWrite catches each kind of write on its way to the store, and hands it to a fate. apply
// delivers it, and waits until the store shows it.
func eachWrite(t *testing.T, fate func(a *node, write *testbed.Caught, apply func())) {
	for _, w := range storeWrites() {
		t.Run(w.name, func(t *testing.T) {
			c := newCluster(t, w.keys...)
			if strings.Contains(w.biz, "redis") {
				c.useRedis(sharedRedis())
			}
			wire := testbed.StartTripwire(t, c.db.Server.Address)
			key := "mysql.dsn=" + c.db.Via(wire.Address)
			switch w.via {
			case "etcd":
				wire.Redirect(c.etcd.Addresses[0])
				key = "etcd.endpoints=" + wire.Address
			case "redis":
				wire.Redirect(c.redis.Master.Address)
				key = "redis.addrs=" + wire.Address
			case "stripe":
				key = "mysql.stripes=" + c.addStripe(sharedSQL()).Via(wire.Address)
			}
			a := c.start(key)
			a.Create(`{"biz_code":"order"` + w.biz + `}`)
			a.draw(order, 1)
			a.draw(flakes, 100_000)
			provoked := make(chan struct{})
			go func() {
				defer close(provoked)
				w.provoke(a, func() { wire.Arm(w.pattern) })
			}()
			write := wire.Await()
			before := c.contents()
			fate(a, write, func() {
				write.Deliver()
				testbed.Eventually(t, "the write to be applied", func() error { return expect(c.contents() != before, "nothing changed") })
			})
			<-provoked

			// Draw across the write, before and after a restart, and beside a second node.
			for _, n := range []*node{a, c.start()} {
				testbed.Eventually(t, "IDs", func() error {
					if !n.Running() {
						n.restart()
					}
					_, _, err := n.try(flakes, 100_000)
					return err
				})
				n.draw(order, 20_000)
			}
		})
	}
}

func TestAKillAroundEachKindOfWrite(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	servesAtOnce := func(a *node) {
		a.listen()
		a.Until("/readyz", 200, "")
		a.draw(flakes, 1)
		a.draw(order, 1)
	}
	t.Run("before it arrives", func(t *testing.T) {
		eachWrite(t, func(a *node, write *testbed.Caught, _ func()) {
			a.Kill()
			write.Discard()
			servesAtOnce(a)
		})
	})
	t.Run("while it is on its way", func(t *testing.T) {
		eachWrite(t, func(a *node, _ *testbed.Caught, apply func()) {
			a.Kill()
			apply()
			servesAtOnce(a)
		})
	})
	t.Run("after it is applied", func(t *testing.T) {
		eachWrite(t, func(a *node, _ *testbed.Caught, apply func()) {
			apply()
			a.Kill()
			servesAtOnce(a)
		})
	})
}

func TestEachKindOfWriteLosesItsReplyOrComesLate(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	t.Run("the reply is lost", func(t *testing.T) {
		eachWrite(t, func(_ *node, write *testbed.Caught, apply func()) {
			apply()
			write.Cut()
		})
	})
	t.Run("it is applied after the node gave up", func(t *testing.T) {
		eachWrite(t, func(a *node, write *testbed.Caught, apply func()) {
			a.Signal(syscall.SIGSTOP) // so that the late write wins against the retry
			write.Cut()
			apply()
			a.Signal(syscall.SIGCONT)
		})
	})
	t.Run("it arrives after the node moved on", func(t *testing.T) {
		eachWrite(t, func(a *node, write *testbed.Caught, _ func()) {
			write.Cut()
			_, _, _ = a.try(order, 20_000)
			_, _, _ = a.try(flakes, 100_000)
			write.Deliver()
		})
	})
}
