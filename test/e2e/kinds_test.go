//go:build linux

package e2e

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

// kinds are the further fields of each kind of biz. The patterns hold only digits, for the ledger.
var kinds = map[string]string{
	"strict":         `,"mode":"strict"`,
	"redis":          `,"mode":"redis"`,
	"opaque":         `,"opaque":{"digits":12}`,
	"pattern":        `,"pattern":"{yyyy}{seq:12}"`,
	"strict-pattern": `,"pattern":"{yyyy}{seq:12}","mode":"strict"`,
	"striped":        ``,
}

// eachKind runs a test with a way to create the biz order, of each kind.
func eachKind(t *testing.T, test func(t *testing.T, c *cluster, create func(n *node, fields string))) {
	t.Parallel()
	for name, kind := range kinds {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t).useRedis(sharedRedis())
			if name == "striped" {
				c.addStripe(sharedSQL())
			}
			test(t, c, func(n *node, fields string) { n.Create(`{"biz_code":"order"` + kind + fields + `}`) })
		})
	}
}

// backUp returns a way to restore every database.
func (c *cluster) backUp() (restore func()) {
	if c.db == nil {
		file, backup := filepath.Join(c.dataDir, "idmint.db"), filepath.Join(c.t.TempDir(), "backup.db")
		sqlite := func(command string) {
			testbed.Run(c.t, testbed.Find(c.t, "sqlite3"), file, ".timeout 10000", command+" "+backup)
		}
		sqlite(".backup")
		return func() { sqlite(".restore") }
	}
	dumps := map[*testbed.Database]string{}
	for _, db := range append(c.stripes, c.db) {
		dumps[db] = db.Dump(c.t)
	}
	return func() {
		for db, dump := range dumps {
			db.Restore(c.t, dump)
		}
	}
}

func TestEachKindOfBizIsRestoredWithTheWitness(t *testing.T) {
	testbed.SkipIfShort(t)
	eachKind(t, func(_ *testing.T, c *cluster, create func(*node, string)) {
		a, b := c.start(), c.start()
		create(a, `,"step":50,"max_step":50`)
		restore, l := c.backUp(), c.load(a, b)
		l.progress()
		restore()
		a.until(order, 1000, 200, "")
		l.stop()
		a.Kill()
		b.Kill()
		restore()
		a.restart()
		a.draw(order, 5000)
	})
}

func TestEachKindOfBizIsRestoredWithoutTheWitness(t *testing.T) {
	testbed.SkipIfShort(t)
	eachKind(t, func(_ *testing.T, c *cluster, create func(*node, string)) {
		c.env = append(c.env, noWitness)
		a := c.start()
		create(a, "")
		restore := c.backUp()
		a.draw(order, 1)
		restore()
		a.awaitAlarm("database_rewound")
		a.until(order, 5000, 200, "")
	})
}

func TestEachKindOfBizIsDeletedAndCreatedAgain(t *testing.T) {
	testbed.SkipIfShort(t)
	eachKind(t, func(_ *testing.T, c *cluster, create func(*node, string)) {
		a, b := c.start(), c.start()
		create(a, `,"step":1000000`)
		b.draw(order, 1000)
		c.load(a, b).progress()
		a.Expect(204, "DELETE", "/admin/biz/order", "")
		b.until(order, 1, 404, "unknown_biz")
		create(a, "")
		b.until(order, 5000, 200, "")
	})
}

func TestEachKindOfBizIssuesItsLastIDs(t *testing.T) {
	testbed.SkipIfShort(t)
	eachKind(t, func(t *testing.T, c *cluster, create func(*node, string)) {
		top, left := int64(math.MaxInt64), 40
		if strings.Contains(t.Name(), "pattern") || strings.Contains(t.Name(), "opaque") {
			top = 1e12 - 1
		} else if c.stripes != nil {
			left = 3 // two numbers of stripe 0, and one of stripe 1 above them
		}
		a := c.start()
		create(a, fmt.Sprintf(`,"max_id":%d`, top-40))
		a.refuses(order, 41, 409, "exhausted")
		a.draw(order, left-1)
		a.draw(order, 1)
		a.refuses(order, 1, 409, "exhausted")
		a.Kill()
		a.restart()
		a.refuses(order, 1, 409, "exhausted")
	})
}

func TestAModeChangesUnderLoad(t *testing.T) {
	testbed.SkipIfShort(t)
	for name, striped := range map[string]bool{"one database": false, "striped": true} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t).useRedis(sharedRedis())
			if striped {
				c.addStripe(sharedSQL())
			}
			a, b := c.start(), c.start()
			a.Create(`{"biz_code":"order","step":100,"max_step":100}`)
			l := c.load(a, b)
			for mode := range strings.FieldsSeq("strict redis segment redis strict segment") { // every pair, both ways
				a.Expect(200, "PATCH", "/admin/biz/order", `{"mode":"`+mode+`"}`)
				is(t, "a number of stripe 0", !striped || mode == "segment" || a.draw(order, 3)%16 == 0, true)
				l.progress()
				l.progress()
			}
			l.flawless()
		})
	}
}

func TestAPatternOnNodesWhoseClocksStraddleMidnight(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := newCluster(t, "snowflake.enabled=false")
	a, b := c.start(), c.start()
	a.Create(`{"biz_code":"order","pattern":"ORD{yyyyMMdd}-{seq:6}","timezone":"Asia/Shanghai"}`)
	midnight := time.Date(2030, 12, 25, 16, 0, 0, 0, time.UTC)
	for _, step := range []struct {
		n    *node
		at   time.Duration
		want string
	}{
		{a, -time.Hour, "ORD20301225-000001"}, {b, time.Second, "ORD20301226-000001"},
		{a, time.Second, "ORD20301226-001001"}, {b, -time.Hour, "ORD20301225-001001"}, {a, -time.Hour, "ORD20301225-000002"},
	} {
		step.n.setClock(time.Until(midnight.Add(step.at)))
		is(t, "the ID", step.n.Get(order).Field("id"), step.want)
	}
}

func TestStatelessIDsIncreaseWhenTheClockStepsBack(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	a := clusterOn(t, nil, nil).start()
	for _, path := range []string{"/objectid/get", "/uuid/get"} {
		last := ""
		for _, offset := range []time.Duration{0, -3 * time.Second, 0, -time.Second} {
			a.setClock(offset)
			for id := range strings.Lines(a.Expect(200, "GET", path+"?format=text&count=5000", "").Body) {
				is(t, id+" comes after "+last, id > last, true)
				last = id
			}
		}
	}
}
