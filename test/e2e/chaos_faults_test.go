//go:build linux

package e2e

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

// fault does harm, looks for proof that it took effect, and undoes it.
type fault func(*rand.Rand) (tookEffect bool)

// soon reports whether something is seen within a few seconds.
func soon(seen func() bool) bool {
	for end := time.Now().Add(6 * time.Second); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		if seen() {
			return true
		}
	}
	return false
}

func linger(r *rand.Rand, most time.Duration) { time.Sleep(time.Duration(r.Int64N(int64(most)))) }

func (v victim) shows(text string) bool {
	return soon(func() bool { return strings.Contains(v.Get("/admin/status").Body, text) })
}

// faults are two groups, which play at once. With no etcd, a loss of writes is an act of its own, since
// a roll call needs a node that saw the roll until then.
func (c *chaos) faults() []map[string]fault {
	groups := []map[string]fault{c.nodeFaults(), c.storeFaults()}
	if c.etcd == nil {
		for _, group := range groups {
			maps.DeleteFunc(group, func(name string, _ fault) bool { return needsEtcd.MatchString(name) })
		}
	}
	return groups
}

var needsEtcd = regexp.MustCompile(`etcd|dump restored|ahead a year`)

// nodeFaults harm one node at a time. They never restart the first node, so that a leak would show.
func (c *chaos) nodeFaults() map[string]fault {
	anyNode := func(r *rand.Rand) victim { return c.victims[r.IntN(3)] }
	restart := func(signal syscall.Signal, status int, offset time.Duration) fault {
		return func(r *rand.Rand) bool {
			v := c.victims[1+r.IntN(2)]
			v.Signal(signal)
			ended := v.Wait() == status
			linger(r, 500*time.Millisecond)
			v.setClock(offset)
			defer v.setClock(0)
			c.schema.RLock()
			defer c.schema.RUnlock()
			v.listen()
			_, _, _ = v.try("/segment/get/tiny", 1) // waits until the node has looked at the tables
			return ended && (offset == 0 || v.shows("clock_offline"))
		}
	}
	clock := func(offset time.Duration, tier string) fault {
		return func(r *rand.Rand) bool {
			v := anyNode(r)
			defer v.setClock(0)
			defer linger(r, time.Second)
			return soon(func() bool {
				v.setClock(0)
				v.Get("/admin/status") // raises the highest reading
				v.setClock(offset)
				return v.Get("/admin/status").Field("snowflake", "clock", "tier") == tier
			})
		}
	}
	cut := func(proxy func(victim) *testbed.Proxy, alarm string, harm func(*testbed.Proxy)) fault {
		return func(r *rand.Rand) bool {
			v := anyNode(r)
			harm(proxy(v))
			defer proxy(v).Heal()
			defer linger(r, 2*time.Second)
			return v.shows(alarm)
		}
	}
	mysql, etcd := func(v victim) *testbed.Proxy { return v.mysql }, func(v victim) *testbed.Proxy { return v.etcd }
	return map[string]fault{
		"node: kill -9":                   restart(syscall.SIGKILL, -1, 0),
		"node: clean restart":             restart(syscall.SIGTERM, 0, 0),
		"node: clock set back while down": restart(syscall.SIGKILL, -1, -time.Hour),
		"node: paused, up to 8 s": func(r *rand.Rand) bool {
			v := anyNode(r)
			v.Signal(syscall.SIGSTOP)
			defer v.Signal(syscall.SIGCONT)
			linger(r, 8*time.Second)
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", v.PID()))
			return strings.Contains(string(stat), ") T ")
		},
		"node: log blocked":     func(*rand.Rand) bool { return blockLog(c.victims[logging]) },
		"node: refill herd":     func(r *rand.Rand) bool { return c.stampede(anyNode(r)) },
		"clock: back 80 ms":     clock(-80*time.Millisecond, "wait"),
		"clock: back 500 ms":    clock(-500*time.Millisecond, "continue"),
		"clock: back 3 s":       clock(-3*time.Second, "refuse"),
		"clock: back 1 min":     clock(-time.Minute, "offline"),
		"clock: ahead a year":   c.jumpAhead,
		"link to MySQL: down":   cut(mysql, "database_down", (*testbed.Proxy).Refuse),
		"link to MySQL: hangs":  cut(mysql, "database_down", (*testbed.Proxy).Hang),
		"link to etcd: down":    cut(etcd, "registry_down", (*testbed.Proxy).Refuse),
		"link to etcd: one-way": cut(etcd, "registry_down", (*testbed.Proxy).LoseReplies),
		"write: reply lost":     func(r *rand.Rand) bool { return c.catchWrite(anyNode(r), 0) },
		"write: arrives late": func(r *rand.Rand) bool {
			return c.catchWrite(anyNode(r), time.Duration(1+r.IntN(500))*time.Millisecond)
		},
	}
}

// blockLog stops reading a node's log, and has it log more than a pipe and its buffer hold.
func blockLog(v victim) bool {
	const dropped = "idmint_log_lines_dropped_total"
	v.Valve.Lock()
	defer v.Valve.Unlock()
	before, long := v.metric(dropped), strings.Repeat("x", 12_000)
	for range 200 {
		v.Do("GET", "/healthz", "", "X-Forwarded-For", long)
	}
	return v.metric(dropped) > before
}

// stampede has hundreds of bizs come due while the database hangs.
func (c *chaos) stampede(v victim) bool {
	drawAll := func(count int) int64 {
		var served atomic.Int64
		together(len(c.herd), func(i int) {
			if _, _, err := v.try(c.herd[i], count); err == nil {
				served.Add(1)
			}
		})
		return served.Load()
	}
	drawAll(1)
	v.mysql.Hang()
	defer v.mysql.Heal()
	return drawAll(5) > 50
}

// jumpAhead needs live peers. A node with none believes a jump, and only an operator can undo that.
func (c *chaos) jumpAhead(r *rand.Rand) bool {
	c.leases.Lock()
	defer c.leases.Unlock()
	v := c.victims[r.IntN(3)]
	if !soon(func() bool { return strings.Count(v.Get("/admin/workers").Body, `"live":true`) >= 3 }) {
		return false
	}
	v.setClock(year)
	defer v.setClock(0)
	return v.shows("disagrees with the other nodes")
}

// catchWrite cuts a node off from a reservation: after it is delivered, or some time before.
func (c *chaos) catchWrite(v victim, delay time.Duration) bool {
	v.wire.Arm(maxIDWrite)
	write := v.wire.Await()
	if delay > 0 {
		write.Cut()
		time.Sleep(delay)
	}
	delivered := write.Deliver()
	write.Cut()
	time.Sleep(100 * time.Millisecond)
	write.Discard()
	return delivered
}

func (c *chaos) storeFaults() map[string]fault {
	mysql := c.db.Server
	alarmed := func(kind string) bool {
		return soon(func() bool { return strings.Contains(c.front.Get("/admin/status").Body, kind) })
	}
	admin := func(method, path, body string, statuses ...int) bool {
		return soon(func() bool { return slices.Contains(statuses, c.front.Do(method, "/admin/biz"+path, body).Status) })
	}
	restore := func(db *testbed.Database) fault {
		return func(*rand.Rand) bool {
			c.schema.Lock()
			defer c.schema.Unlock()
			old := c.dumps[db]
			c.dumps[db] = db.Dump(c.t)
			db.Restore(c.t, old)
			return alarmed("database_rewound")
		}
	}
	const churn = "/segment/get/churn"
	return map[string]fault{
		"MySQL: kill -9": func(r *rand.Rand) bool {
			mysql.Kill()
			defer mysql.Start()
			defer linger(r, 2*time.Second)
			return alarmed("database_down")
		},
		"MySQL: read-only": func(*rand.Rand) bool {
			mysql.SetReadOnly(true)
			defer mysql.SetReadOnly(false)
			return alarmed("reserve_failing")
		},
		"MySQL: a row locked": func(*rand.Rand) bool {
			unlock, err := lock(c.t, c.db, "strict", "tiny")
			defer unlock()
			return err == nil && alarmed("holds a lock")
		},
		"MySQL: old dump restored":  restore(c.db),
		"stripe: old dump restored": restore(c.stripes[0]),
		"stripe: kill -9": func(r *rand.Rand) bool {
			c.stripes[0].Server.Kill()
			defer c.stripes[0].Server.Start()
			defer linger(r, 2*time.Second)
			return alarmed("stripe_down")
		},
		"Redis: old snapshot": func(*rand.Rand) bool {
			rewind, before := c.redis.Freeze(), c.ledger.count("/segment/get/redis")
			defer rewind()
			return soon(func() bool { return c.ledger.count("/segment/get/redis") > before+50 })
		},
		"Redis: flushed": func(*rand.Rand) bool {
			defer c.redis.Master.Do("FLUSHALL")
			return c.redis.Master.Do("DBSIZE") != "0"
		},
		"biz: mode changed": func(r *rand.Rand) bool {
			return admin("PATCH", "/moving", `{"mode":"`+[]string{"segment", "strict", "redis"}[r.IntN(3)]+`"}`, 200)
		},
		"etcd: kill -9": func(r *rand.Rand) bool {
			c.leases.Lock()
			defer c.leases.Unlock()
			etcd := c.etcd.Members[0]
			etcd.Kill()
			defer c.etcd.Await()
			defer etcd.Start()
			defer linger(r, 3*time.Second)
			return alarmed("registry_down")
		},
		"etcd: leases revoked": func(*rand.Rand) (revoked bool) {
			c.leases.Lock()
			defer c.leases.Unlock()
			leases, err := c.etcd.Client.Leases(context.Background())
			must(c.t, err)
			for _, lease := range leases.Leases {
				_, err := c.etcd.Client.Revoke(context.Background(), lease.ID)
				revoked = revoked || err == nil
			}
			return revoked
		},
		"biz: deleted and created again": func(*rand.Rand) bool {
			defer testbed.Eventually(c.t, "the biz", func() error {
				return expect(admin("POST", "", `{"biz_code":"churn"`+chaosBizs["churn"]+`}`, 201, 409), "not created")
			})
			return admin("DELETE", "/churn", "", 204) && soon(func() bool { return c.front.Do("HEAD", churn, "").Status == 404 })
		},
		"biz: halted and resumed": func(*rand.Rand) bool {
			defer testbed.Eventually(c.t, "the biz", func() error { return expect(admin("PATCH", "/churn", `{"halted":false}`, 200), "not resumed") })
			return admin("PATCH", "/churn", `{"halted":true}`, 200) && soon(func() bool { return c.front.Do("HEAD", churn, "").Status == 409 })
		},
		"biz: lifted": func(*rand.Rand) bool {
			return admin("PATCH", "/churn", fmt.Sprintf(`{"max_id":%d}`, c.maxID("churn")+1e6), 200)
		},
	}
}
