//go:build linux

package e2e

import (
	"database/sql"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite" // to look into the embedded store

	"github.com/idmint/idmint/test/testbed"
)

// deployment is a set of stores that the gate runs on.
type deployment struct {
	*cluster
	sql     *sql.DB // of stripe 0, with all rights
	witness bool
}

func onSQLite(t *testing.T) deployment {
	dir := t.TempDir()
	db, err := sql.Open("sqlite", filepath.Join(dir, "idmint.db")+"?_pragma=busy_timeout(60000)")
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return deployment{cluster: clusterOn(t, nil, nil, "data_dir="+dir), sql: db}
}

func onMariaDB(t *testing.T) deployment {
	c := clusterOn(t, sharedMySQL(), nil)
	return deployment{cluster: c, sql: c.db.Root}
}

func onAllServers(t *testing.T) deployment {
	c := newCluster(t, "segment.witness=true").useRedis(sharedRedis())
	return deployment{cluster: c, sql: c.db.Root, witness: true}
}

func onTwoStripes(t *testing.T) deployment {
	d := onAllServers(t)
	d.addStripe(sharedMySQL())
	return d
}

func eachDeployment(t *testing.T, test func(*testing.T, deployment)) {
	t.Run("SQLite", func(t *testing.T) { test(t, onSQLite(t)) })
	t.Run("MariaDB, etcd and Redis", func(t *testing.T) { test(t, onAllServers(t)) })
	t.Run("two stripes", func(t *testing.T) { test(t, onTwoStripes(t)) })
}

// countingBizs has the fields of each kind of biz that a deployment can serve. The IDs of all are
// numbers, for the ledger.
func (d deployment) countingBizs() map[string]string {
	bizs := map[string]string{
		"order":          `"step":50,"max_step":200,"description":"订单, \"quoted\""`,
		"订单:A.b-c":       `"max_id":9007199254740993,"ceiling":9007199354740993`,
		"preloaded":      `"preload":true`,
		"strict":         `"mode":"strict"`,
		"opaque":         `"opaque":{"digits":12},"step":50,"max_step":200`,
		"strict-opaque":  `"opaque":{"digits":18},"mode":"strict"`,
		"pattern":        `"pattern":"{yyyy}{seq:12}","timezone":"Asia/Shanghai","step":50,"max_step":200`,
		"strict-pattern": `"pattern":"{yyyy}{seq:12}","mode":"strict"`,
	}
	if d.stripes == nil {
		bizs["stride"] = `"stride":4,"residue":3,"step":50,"max_step":200`
	}
	if d.redis != nil {
		bizs["redis"] = `"mode":"redis","step":50,"max_step":200`
		bizs["redis-opaque"] = `"mode":"redis","opaque":{"digits":12}`
	}
	return bizs
}

func bizRoute(code string) string { return "/segment/get/" + code }

func bizBody(code, fields string) string { return fmt.Sprintf(`{"biz_code":%q,%s}`, code, fields) }

// The worker IDs that the release leaves behind, and those of every other node.
const (
	killedWorker  = "snowflake.workers=0-0"
	stoppedWorker = "snowflake.workers=1-1"
	otherWorkers  = "snowflake.workers=2-99"
)

var (
	pastYears    = []int{2020, 2021}
	periodBizs   = []string{"pattern", "strict-pattern"}
	callerTokens = []string{"first-caller", "second-caller"}
)

// releasedStore is a deployment that a release has written, and on which no node runs any more.
type releasedStore struct {
	deployment
	shown  facts            // what the release shows of it
	last   map[string]int64 // the last ID of each biz
	lastIn map[string]int64 // the same in past periods, by periodName
	counts map[string]int64 // what is behind the last ID of each opaque biz
}

func periodName(code string, year int) string { return fmt.Sprint(code, " in ", year) }

// writeStore has a release leave behind one of everything that it can store.
func writeStore(d deployment, release testbed.Release) *releasedStore {
	s := &releasedStore{deployment: d, last: map[string]int64{}, lastIn: map[string]int64{}, counts: map[string]int64{}}
	d.env = append(d.env, otherWorkers)
	if release.Version != "" {
		d.env = append(d.env, "segment.warm=0") // or each node that starts would move the counters that are compared
	}
	killed := d.startBuild(release.Binary(), "node=killed", killedWorker, "snowflake.heartbeat=500ms", "snowflake.lease_ttl=2s")
	stopped := d.startBuild(release.Binary(), "node=stopped", stoppedWorker)
	s.writeBizs(killed, stopped)
	killed.until(flakes, 100, 200, "")
	stopped.draw(flakes, 100)
	killed.Kill()
	stopped.stop()
	s.writePeriods(release)
	if d.witness {
		s.rewind("restored")
		s.rewind("restored-pattern")
	}

	reader := d.startBuild(release.Binary())
	// From then on, only its record keeps the killed node's worker ID from being taken.
	testbed.Eventually(d.t, "the killed node's lease to lapse", func() error {
		record := reader.items("/admin/workers")[0]
		return expect(record["node"] == "killed" && record["live"] == false, "the first record is %v", record)
	})
	s.shown = s.show(reader)
	reader.stop()
	// A node lifts a row that is behind the witness (rule R1). The export, and witnessHolds, still judge it.
	for _, field := range []string{"max_id", "version", "update_time"} {
		delete(s.shown, "biz restored."+field)
	}
	return s
}

func (s *releasedStore) writeBizs(killed, stopped *node) {
	bizs := s.countingBizs()
	bizs["deleted"] = `"step":1000`
	bizs["halted"] = `"step":1000`
	bizs["exhausted"] = `"mode":"strict","max_id":15,"ceiling":16`
	if s.redis != nil {
		bizs["redis-range"] = `"mode":"redis","step":100000`
	}
	if s.witness {
		bizs["restored"] = `"step":20,"max_step":20`
		bizs["restored-pattern"] = `"pattern":"{yyyy}{seq:12}"`
	}
	for _, code := range slices.Sorted(maps.Keys(bizs)) {
		killed.Create(bizBody(code, bizs[code]))
		if code == "exhausted" {
			killed.draw(bizRoute(code), 1)
			continue
		}
		killed.draw(bizRoute(code), 120)
		s.last[code] = stopped.draw(bizRoute(code), 120)
	}
	for code := range s.countingBizs() {
		if strings.HasSuffix(code, "opaque") {
			count, err := countBehind(stopped, code, s.last[code])
			must(s.t, err)
			s.counts[code] = count
		}
	}
	killed.Expect(204, "DELETE", "/admin/biz/deleted", "")
	killed.Expect(200, "PATCH", "/admin/biz/halted", `{"halted":true}`)
	killed.Create(bizBody("guarded", fmt.Sprintf(`"tokens":[%q,%q],"max_count":10`, callerTokens[0], callerTokens[1])))
	killed.Create(bizBody("invoice", `"pattern":"ORD{yyyyMMdd}-{seq:6}","timezone":"America/New_York"`))
	killed.Expect(200, "GET", bizRoute("invoice"), "")
}

func (s *releasedStore) writePeriods(release testbed.Release) {
	n := s.startBuild(release.Binary(), "snowflake.enabled=false")
	for _, year := range pastYears {
		n.setYear(year)
		for _, code := range periodBizs {
			s.lastIn[periodName(code, year)] = n.draw(bizRoute(code), 120)
		}
	}
	n.stop()
}

func (n *node) setYear(year int) {
	n.setClock(time.Until(time.Date(year, time.July, 1, 0, 0, 0, 0, time.UTC)))
}

// rewind takes a biz's counters back to 0 in every database, as the restore of an early backup would.
func (s *releasedStore) rewind(code string) {
	databases := []*sql.DB{s.sql}
	for _, stripe := range s.stripes {
		databases = append(databases, stripe.Root)
	}
	for _, db := range databases {
		testbed.Exec(s.t, db, "UPDATE idmint_sequence SET max_id = 0 WHERE biz_code = '"+code+"'")
		testbed.Exec(s.t, db, "DELETE FROM idmint_period WHERE biz_code = '"+code+"'")
	}
}
