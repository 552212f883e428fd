//go:build linux

package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

var (
	chaosFor   = flag.Duration("chaos", 40*time.Second, "how long TestChaos plays faults")
	chaosSeed  = flag.Uint64("seed", 1, "the seed of its schedule")
	chaosBatch = flag.Int("batch", 2500, "the most IDs in one of its requests")
	byDefault  = flag.Bool("defaults", false, "TestChaos keeps the default settings, and runs no command")
)

// victim is a node with its own ways to the stores.
type victim struct {
	*node
	mysql, etcd *testbed.Proxy
	wire        *testbed.Tripwire // between its MySQL proxy and MySQL
}

// chaos is three nodes behind nginx, on two MySQL stripes, a Redis and maybe an etcd of their own. No key makes it safer than the default.
type chaos struct {
	*cluster
	pair    *testbed.Pair // stripe 0, and its replica
	victims []victim
	front   *node
	herd    []string         // routes of bizs that are drawn from only all at once
	loads   map[string]*load // by route
	dumps   map[*testbed.Database]string
	schema  sync.RWMutex // no node starts in the middle of a restore
	leases  sync.Mutex   // no clock jumps while etcd loses its leases

	mu            sync.Mutex
	tried, proven map[string]int
}

// logging is the victim with an access log.
const logging = 2

// chaosBizs are the bizs under load: one as usual, one that reserves all the time, one for the admin,
// one whose mode keeps changing, and one of each other kind.
var chaosBizs = map[string]string{
	"order":   "",
	"tiny":    `,"step":50,"max_step":50`,
	"churn":   `,"max_step":100000`,
	"moving":  `,"max_step":1000`,
	"strict":  kinds["strict"],
	"redis":   kinds["redis"] + `,"max_step":1000`,
	"pattern": `,"pattern":"{yyMMddHHmm}{seq:8}"`,
	"opaque":  kinds["opaque"],
	"aging":   `,"max_age":"500ms"`,
}

// seriesBizs have more series under load than a node keeps.
var seriesBizs = map[string]string{"shop": `,"series":true`, "day": `,"series":true,"mode":"strict"`}

var chaosSeries = []string{"shop:a", "shop:b", "shop:c", "day:1"}

// hurried has ranges, series and worker IDs change hands all the time.
var hurried = []string{"segment.cover=10s", "segment.kept_series=3", "segment.warm=20",
	"snowflake.workers=0-4", "snowflake.heartbeat=250ms", "snowflake.lease_ttl=2s", "snowflake.horizon=5s"}

func newChaos(t *testing.T, etcd *testbed.Etcd, keys ...string) *chaos {
	pair := testbed.StartReplicated(t, strings.Replace(*sqlKind, "pgbouncer", "postgres", 1))
	if *sqlKind == "pgbouncer" {
		pair.Primary.Address, pair.Replica.Address = pair.Primary.StartPgBouncer(t), pair.Replica.StartPgBouncer(t)
	}
	mysql := pair.Primary
	c := &chaos{pair: pair, tried: map[string]int{}, proven: map[string]int{}, loads: map[string]*load{}}
	c.cluster = clusterOn(t, mysql, etcd)
	if !*byDefault {
		c.env = slices.Concat(c.env, hurried, keys)
	}
	c.useRedis(testbed.StartRedis(t, "single")).addStripe(startSQL(t))
	var nodes []*node
	for i := range 3 {
		v := victim{wire: testbed.StartTripwire(t, mysql.Address)}
		v.mysql = testbed.StartProxy(t, v.wire.Address)
		own := []string{"mysql.dsn=" + c.db.Via(v.mysql.Address), fmt.Sprint("log.access=", i == logging)}
		if etcd != nil {
			v.etcd = testbed.StartProxy(t, etcd.Addresses[0])
			own = append(own, "etcd.endpoints="+v.etcd.Address)
		}
		v.node = c.node(own...)
		v.Valve = new(sync.RWMutex)
		if testbed.HasHistory(t) {
			v.Path = lastRelease(t).Binary()
		}
		v.restart()
		c.victims, nodes = append(c.victims, v), append(nodes, v.node)
	}
	c.front = c.cluster.front(nodes)
	c.create(chaosBizs)
	c.create(seriesBizs)
	c.herd = c.front.importMany(300, "step,max_step", "10,10")
	return c
}

func (c *chaos) create(bizs map[string]string) {
	for code, fields := range bizs {
		c.front.Create(fmt.Sprintf(`{"biz_code":%q%s}`, code, fields))
	}
}

// call puts a route under load, on both listeners.
func (c *chaos) call(route string) {
	l := c.newLoad(*chaosFor + 15*time.Minute)
	for _, listener := range []*testbed.Client{c.front.Client, c.front.fast} {
		l.call(listener, route, 10, 30*time.Millisecond)
		if route == order || route == flakes {
			l.call(listener, route, *chaosBatch, 10*time.Millisecond)
		}
	}
	c.loads[route] = l
}

// holdRanges takes ranges of ten more bizs, each within the rate that a blind recovery assumes.
func (c *chaos) holdRanges() {
	for i := range 10 {
		code, l := fmt.Sprint("held", i), c.newLoad(*chaosFor+15*time.Minute)
		c.create(map[string]string{code: ""})
		l.callForRanges(c.front.Client, code, 20**chaosBatch, 100*time.Millisecond)
		c.loads[bizRoute(code)] = l
	}
}

// awaitService waits until every node serves every route.
func (c *chaos) awaitService() {
	for _, v := range c.victims {
		for route := range c.loads {
			testbed.Eventually(c.t, route, func() error {
				_, answer, _ := v.try(route, 1)
				if answer.Status == 409 && c.etcd == nil {
					c.liftHalted(v, route)
				}
				return answer.Is(200, "")
			})
		}
	}
}

// harm plays the faults for a while. With all, it goes on until each has taken effect.
func (c *chaos) harm(act uint64, span time.Duration, all bool) {
	c.dumps = map[*testbed.Database]string{c.db: c.db.Dump(c.t), c.stripes[0]: c.stripes[0].Dump(c.t)}
	faults, end := c.faults(), time.Now().Add(span)
	together(len(faults), func(i int) { c.play(2*act+uint64(i), end, all, faults[i]) })
	c.awaitService()
}

// play deals the faults in shuffled rounds until the time is up, and with all, until each has taken effect.
func (c *chaos) play(stream uint64, end time.Time, all bool, faults map[string]fault) {
	r := rand.New(rand.NewPCG(*chaosSeed, stream))
	names := slices.Sorted(maps.Keys(faults))
	for giveUp := end.Add(2 * time.Minute); time.Now().Before(giveUp); {
		r.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		missing := 0
		for _, name := range names {
			if _, proven := c.tally(name); (proven > 0 || !all) && time.Now().After(end) {
				continue
			}
			time.Sleep(time.Duration(r.IntN(1000)) * time.Millisecond)
			tookEffect := faults[name](r)
			c.mu.Lock()
			if c.tried[name]++; tookEffect {
				c.proven[name]++
			} else if c.proven[name] == 0 {
				missing++
			}
			c.mu.Unlock()
		}
		if (missing == 0 || !all) && time.Now().After(end) {
			return
		}
	}
}

func (c *chaos) tally(name string) (tried, proven int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tried[name], c.proven[name]
}

func (c *chaos) footprint() string {
	survivor := c.victims[0]
	files, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", survivor.PID()))
	must(c.t, err)
	return fmt.Sprintf("%.0f MB, %d open files", rss(c.t, survivor.Process, "VmRSS"), len(files))
}

// act is something that an operator does, or a disaster, between two spells of faults.
type act struct {
	name string
	do   func()
}

func TestChaos(t *testing.T) {
	testbed.SkipIfShort(t)
	c := newChaos(t, testbed.StartEtcd(t, 1, nil))
	c.holdRanges()
	acts := []act{{"an upgrade", c.upgrade}, {"a failover to a lagging replica, and a restore while no node runs", c.forget}}
	if !*byDefault {
		acts = append(acts, act{"a move", c.move}, act{"a recovery of every store", func() { c.recover("database,stripe1,etcd") }})
	}
	c.run(*chaosFor, acts...)
}

func TestChaosWithNoEtcd(t *testing.T) {
	testbed.SkipIfShort(t)
	c := newChaos(t, nil, "snowflake.workers=0-63") // an absent node's stays reserved for over a minute
	c.run(*chaosFor/2,
		act{"an upgrade", c.upgrade},
		act{"a dump under running nodes", c.loadDumps},
		act{"a failover that a node dies with", c.loseNodeAndPrimary},
		act{"a restore while no node runs, and its recovery", func() { c.recover("database,stripe1") }})
}

func (c *chaos) run(span time.Duration, acts ...act) {
	began := time.Now()
	c.call(flakes)
	for _, code := range slices.AppendSeq(chaosSeries, maps.Keys(chaosBizs)) {
		c.call(bizRoute(code))
	}
	for i, act := range acts {
		act.do()
		c.awaitService()
		before := c.footprint()
		c.harm(uint64(i), span/time.Duration(len(acts)), i == len(acts)-1)
		fmt.Printf("%6s  %11d IDs after %s, and faults. The first node went from %s to %s\n",
			time.Since(began).Round(time.Second), c.ledger.count(""), act.name, before, c.footprint())
	}
	for _, l := range c.loads {
		l.stop()
	}
	c.report(time.Since(began))
}

func (c *chaos) report(took time.Duration) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nFault\tTried\tTook effect")
	for _, group := range c.faults() {
		for _, name := range slices.Sorted(maps.Keys(group)) {
			tried, proven := c.tally(name)
			fmt.Fprintf(table, "%s\t%d\t%d\n", name, tried, proven)
			if proven == 0 {
				c.t.Errorf("the fault %q never took effect", name)
			}
		}
	}
	fmt.Fprintln(table, "\nRoute\tIDs\tRequests\tFailed\tLongest stall")
	for _, route := range slices.Sorted(maps.Keys(c.loads)) {
		l := c.loads[route]
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%s\n", route, c.ledger.count(route), l.answered.Load()+l.failed.Load(), l.failed.Load(), l.longestStall.Round(100*time.Millisecond))
		if l.answered.Load() < int64(took.Seconds()) {
			c.t.Errorf("%s answered too rarely to prove anything", route)
		}
	}
	must(c.t, table.Flush())
	repeats, example := c.ledger.repeats()
	fmt.Printf("\nSeed %d, %s: %d IDs, %d repeats\n", *chaosSeed, took.Round(time.Second), c.ledger.count(""), repeats)
	is(c.t, "repeats, such as "+cmp.Or(example, "none")+",", repeats, 0)
}
