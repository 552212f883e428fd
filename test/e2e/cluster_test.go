//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

const (
	order     = "/segment/get/order"
	flakes    = "/snowflake/get"
	noWitness = "segment.witness=false"
	year      = 365 * 24 * time.Hour
)

var (
	suite          testbed.Suite
	sharedMySQL    = sync.OnceValue(func() *testbed.SQL { return testbed.StartMySQL(&suite) })
	sharedPostgres = sync.OnceValue(func() *testbed.SQL { return testbed.StartPostgres(&suite, false) })
	sharedSQL      = sync.OnceValue(func() *testbed.SQL {
		if *sqlKind == "mysql" {
			return sharedMySQL()
		}
		return startSQL(&suite)
	})
	sharedEtcd  = sync.OnceValue(func() *testbed.Etcd { return testbed.StartEtcd(&suite, 1, nil) })
	sharedRedis = sync.OnceValue(func() *testbed.Redis { return testbed.StartRedis(&suite, "single") })
	binary      = sync.OnceValue(func() string { return build("../..") })
	faultBinary = sync.OnceValue(func() string { return build("-tags=faultclock", "../..") })
	must        = testbed.Must
)

var sqlKind = flag.String("sql", "mysql", "the database of the tests that are not about one: mysql, postgres or pgbouncer")

func startSQL(t testbed.T) *testbed.SQL {
	if *sqlKind == "mysql" {
		return testbed.StartMySQL(t)
	}
	return testbed.StartPostgres(t, *sqlKind == "pgbouncer")
}

func TestMain(m *testing.M) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "IDMINT_") {
			_ = os.Unsetenv(name) // or a developer's own deployment could be tested to destruction
		}
	}
	defer suite.Close()
	m.Run()
}

func build(args ...string) string {
	testbed.SkipIfShort(&suite)
	path := filepath.Join(suite.TempDir(), "idmint")
	cmd := exec.Command("go", append([]string{"build", "-o", path}, args...)...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		suite.Fatalf("go build: %v\n%s", err, output)
	}
	return path
}

// cluster is a deployment. When its test ends, every ID drawn through it is checked for repeats.
type cluster struct {
	t       testing.TB
	db      *testbed.Database // nil on the embedded store
	etcd    *testbed.Etcd     // nil if the registry is in SQL
	stripes []*testbed.Database
	redis   *testbed.Redis
	prefix  string
	dataDir string
	binary  string
	env     []string // for each new node: keys such as "snowflake.horizon=3s"
	ledger  *ledger
}

// newCluster is a deployment on the shared MySQL and etcd.
func newCluster(t testing.TB, keys ...string) *cluster {
	return clusterOn(t, sharedSQL(), sharedEtcd(), keys...)
}

// mysqlCluster is newCluster for what only MySQL has.
func mysqlCluster(t testing.TB, keys ...string) *cluster {
	return clusterOn(t, sharedMySQL(), sharedEtcd(), keys...)
}

func clusterOn(t testing.TB, mysql *testbed.SQL, etcd *testbed.Etcd, keys ...string) *cluster {
	c := &cluster{t: t, etcd: etcd, binary: faultBinary(), ledger: newLedger(t), dataDir: t.TempDir()}
	c.env = []string{"admin.token=" + testbed.Token, "data_dir=" + c.dataDir}
	if mysql != nil {
		c.db = mysql.NewDatabase(t)
		c.env = append(c.env, "mysql.dsn="+c.db.DSN())
	}
	if etcd != nil {
		c.prefix = etcd.NewPrefix()
		c.env = append(c.env, "etcd.endpoints="+strings.Join(etcd.Endpoints, ","), "etcd.prefix="+c.prefix)
	}
	c.env = append(c.env, keys...)
	return c
}

// addStripe gives new nodes one more database.
func (c *cluster) addStripe(server *testbed.SQL) *testbed.Database {
	c.stripes = append(c.stripes, server.NewDatabase(c.t))
	var dsns []string
	for _, stripe := range c.stripes {
		dsns = append(dsns, stripe.DSN())
	}
	c.env = append(c.env, "mysql.stripes="+strings.Join(dsns, ","))
	return c.stripes[len(c.stripes)-1]
}

func (c *cluster) useRedis(redis *testbed.Redis) *cluster {
	c.redis = redis
	c.env = append(c.env, "redis.addrs="+strings.Join(redis.Addresses, ","), "redis.password="+testbed.RedisPassword, "redis.prefix=idmint:"+c.prefix+":")
	return c
}

// brisk makes a worker ID's life short enough to watch.
var brisk = []string{"snowflake.heartbeat=200ms", "snowflake.lease_ttl=2s", "snowflake.horizon=4s"}

// eachRegistry runs a test with the registry in etcd, in MySQL, and in the embedded store.
func eachRegistry(t *testing.T, test func(*testing.T, *cluster), keys ...string) {
	t.Parallel()
	t.Run("etcd", func(t *testing.T) { test(t, newCluster(t, keys...)) })
	t.Run("MySQL", func(t *testing.T) { test(t, clusterOn(t, sharedSQL(), nil, keys...)) })
	t.Run("SQLite", func(t *testing.T) { test(t, clusterOn(t, nil, nil, keys...)) })
}

// ownSection renames keys. Tests write mysql for the section of their database.
func (c *cluster) ownSection(keys []string) (renamed []string) {
	for _, key := range keys {
		if rest, is := strings.CutPrefix(key, "mysql."); is && c.db != nil {
			key = c.db.Server.Section + "." + rest
		}
		renamed = append(renamed, key)
	}
	return renamed
}

func environment(keys ...string) (env []string) {
	for _, key := range keys {
		name, value, _ := strings.Cut(key, "=")
		env = append(env, "IDMINT_"+strings.ToUpper(strings.ReplaceAll(name, ".", "_"))+"="+value)
	}
	return env
}

type node struct {
	*testbed.Process
	*testbed.Client
	fast      *testbed.Client // of fast.listen
	cluster   *cluster
	clockFile string
}

// node prepares a node without starting it.
func (c *cluster) node(keys ...string) *node {
	n := &node{
		Process: testbed.NewProcess(c.t, c.binary), Client: testbed.NewClient(c.t, testbed.FreeAddress(c.t)),
		fast: testbed.NewClient(c.t, testbed.FreeAddress(c.t)), cluster: c, clockFile: filepath.Join(c.t.TempDir(), "clock"),
	}
	keys = slices.Concat(c.env, keys, []string{"listen=" + n.Address, "fast.listen=" + n.fast.Address})
	n.Env = append(environment(c.ownSection(keys)...), "FAULTCLOCK_FILE="+n.clockFile)
	c.t.Cleanup(func() {
		log := n.Log()
		if strings.Contains(log, "panic") || strings.Contains(log, "-secret") {
			c.t.Errorf("a log holds a panic or a secret")
		}
		if c.t.Failed() {
			c.t.Logf("log of %s:\n%s", n.Address, log[max(0, len(log)-3000):])
		}
	})
	return n
}

// start starts a node, and waits until it is wholly ready.
func (c *cluster) start(keys ...string) *node {
	c.t.Helper()
	n := c.node(keys...)
	n.Start()
	n.awaitReady()
	return n
}

// command runs a command with the cluster's configuration.
func (c *cluster) command(args []string, keys ...string) (output string, status int) {
	c.t.Helper()
	n := c.node(keys...)
	n.Args = args
	n.Start()
	status = n.Wait()
	return n.Log(), status
}

// refusesToStart checks that a node ends by itself, and names the cause.
func (c *cluster) refusesToStart(cause string, keys ...string) {
	c.t.Helper()
	if output, status := c.command(nil, keys...); status != 1 || !strings.Contains(output, cause) || strings.Contains(output, "is serving") {
		c.t.Fatalf("with %v, want a refusal about %q; got status %d:\n%s", keys, cause, status, output)
	}
}

// adopt retries while the leases of stopped nodes lapse.
func (c *cluster) adopt(args ...string) {
	c.t.Helper()
	testbed.Eventually(c.t, "adopt", func() error {
		output, status := c.command(append([]string{"adopt"}, args...))
		if status != 0 && !strings.Contains(output, "is live") {
			c.t.Fatalf("adopt: %s", output)
		}
		return expect(status == 0, "%s", output)
	})
}

func (c *cluster) maxID(code string) int64 {
	return testbed.Number(c.t, c.db.Root, "SELECT max_id FROM idmint_sequence WHERE biz_code = '"+code+"'")
}

func (n *node) awaitReady() {
	n.cluster.t.Helper()
	n.Await(func() error {
		answer := n.Get("/readyz")
		return expect(answer.Field("status") == "ready", "%s", answer)
	})
}

// listen starts a node that is not expected to be ready.
func (n *node) listen() {
	n.cluster.t.Helper()
	n.Start()
	n.Await(func() error { return n.Get("/healthz").Is(200, "") })
}

func (n *node) stop() {
	n.cluster.t.Helper()
	n.Signal(syscall.SIGTERM)
	if status := n.Wait(); status != 0 {
		n.cluster.t.Fatalf("a clean stop ended with status %d", status)
	}
}

func (n *node) restart() {
	n.cluster.t.Helper()
	n.Start()
	n.awaitReady()
}

// setClock moves the wall clock to an offset from the true time.
func (n *node) setClock(offset time.Duration) {
	must(n.cluster.t, os.WriteFile(n.clockFile+".new", fmt.Appendln(nil, offset.Milliseconds()), 0o600))
	must(n.cluster.t, os.Rename(n.clockFile+".new", n.clockFile))
	time.Sleep(10 * time.Millisecond) // the build's promise: no reading after this misses the change
}

// try draws IDs into the ledger.
func (n *node) try(path string, count int) ([]int64, testbed.Answer, error) {
	ids, answer, err := n.Draw(path, count)
	n.cluster.ledger.add(path, ids)
	return ids, answer, err
}

// draw must succeed, and returns the last ID.
func (n *node) draw(path string, count int) int64 {
	n.cluster.t.Helper()
	ids, _, err := n.try(path, count)
	must(n.cluster.t, err)
	return ids[count-1]
}

// until draws until the answer has a status and code.
func (n *node) until(path string, count, status int, code string) testbed.Answer {
	n.cluster.t.Helper()
	var answer testbed.Answer
	testbed.Eventually(n.cluster.t, path, func() error {
		_, answer, _ = n.try(path, count)
		return answer.Is(status, code)
	})
	return answer
}

// refuses must fail at once.
func (n *node) refuses(path string, count, status int, code string) {
	n.cluster.t.Helper()
	_, answer, _ := n.try(path, count)
	must(n.cluster.t, answer.Is(status, code))
}

func (n *node) awaitAlarm(kind string) {
	n.cluster.t.Helper()
	testbed.Eventually(n.cluster.t, "the alarm "+kind, func() error {
		return expect(strings.Contains(n.Log(), `"msg":"alarm","kind":"`+kind+`"`), "not in the log")
	})
}

// rss is a memory figure of a process in MB: VmRSS for now, VmHWM for its peak, and RssAnon for now
// without the pages of its program file.
func rss(t testing.TB, p *testbed.Process, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	must(t, err)
	_, rest, _ := strings.Cut(string(status), field+":")
	kB, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	must(t, err)
	return kB * 1024 / 1e6
}

func workerOf(id int64) int64   { return id >> 12 & 1023 }
func timeOf(id int64) time.Time { return time.UnixMilli(id>>22 + 1288834974657) }

func expect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func is[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}
