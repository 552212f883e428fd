//go:build linux

package e2e

import (
	"database/sql"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

// predecessor is Leaf or Tinyid: its tables, and its way of reserving.
type predecessor struct {
	dialect, table, schema string
	reserve                func(db *sql.DB) (ids []int64, err error) // for the biz "order"
}

var leaf = predecessor{
	"leaf", "leaf_alloc",
	`CREATE TABLE leaf_alloc (biz_tag VARCHAR(128) NOT NULL PRIMARY KEY, max_id BIGINT NOT NULL DEFAULT 1, step INT NOT NULL,
		description VARCHAR(256), update_time TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP) CHARSET=utf8mb3;
	INSERT INTO leaf_alloc (biz_tag, step) VALUES ('order', 20)`,
	func(db *sql.DB) (ids []int64, err error) {
		var top, step int64
		err = db.QueryRow(`BEGIN; UPDATE leaf_alloc SET max_id = max_id + step WHERE biz_tag = 'order';
			SELECT max_id, step FROM leaf_alloc WHERE biz_tag = 'order'; COMMIT`).Scan(&top, &step)
		for id := top - step; id < top; id++ {
			ids = append(ids, id)
		}
		return ids, err
	},
}

var tinyid = predecessor{
	"tinyid", "tiny_id_info",
	`CREATE TABLE tiny_id_info (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, biz_type VARCHAR(63) NOT NULL UNIQUE, begin_id BIGINT NOT NULL DEFAULT 0,
		max_id BIGINT NOT NULL DEFAULT 0, step INT DEFAULT 0, delta INT NOT NULL DEFAULT 1, remainder INT NOT NULL DEFAULT 0,
		create_time TIMESTAMP NOT NULL DEFAULT '2010-01-01', update_time TIMESTAMP NOT NULL DEFAULT '2010-01-01', version BIGINT NOT NULL DEFAULT 0) CHARSET=utf8mb3;
	CREATE TABLE tiny_id_token (id INT AUTO_INCREMENT PRIMARY KEY, token VARCHAR(255) NOT NULL, biz_type VARCHAR(63) NOT NULL, remark VARCHAR(255) NOT NULL DEFAULT '',
		create_time TIMESTAMP NOT NULL DEFAULT '2010-01-01', update_time TIMESTAMP NOT NULL DEFAULT '2010-01-01') CHARSET=utf8mb3;
	INSERT INTO tiny_id_info (biz_type, step) VALUES ('order', 20)`,
	func(db *sql.DB) (ids []int64, err error) {
		var top, step, version int64
		if err := db.QueryRow("SELECT max_id, step, version FROM tiny_id_info WHERE biz_type = 'order'").Scan(&top, &step, &version); err != nil {
			return nil, err
		}
		result, err := db.Exec(fmt.Sprintf("UPDATE tiny_id_info SET max_id = %d, update_time = NOW(), version = version + 1 "+
			"WHERE biz_type = 'order' AND max_id = %d AND version = %d", top+step, top, version))
		if err != nil {
			return nil, err
		}
		for won, _ := result.RowsAffected(); won == 1 && len(ids) < int(step); {
			ids = append(ids, top+int64(len(ids))+1)
		}
		return ids, nil
	},
}

// inPlace is the keys that serve the predecessor's table, with reservations that stay small.
func (p predecessor) inPlace() []string {
	return []string{"segment.dialect=" + p.dialect, "snowflake.workers=512-1023", "segment.cover=1ms"}
}

func (p predecessor) cluster(t *testing.T) *cluster {
	c := mysqlCluster(t)
	testbed.Exec(t, c.db.Root, p.schema)
	return c
}

// run plays the old servers, until the load stops.
func (p predecessor) run(l *load) (progress func()) {
	var reserved atomic.Int64
	l.callers.Go(func() {
		for ; l.ctx.Err() == nil; time.Sleep(time.Millisecond) {
			ids, err := p.reserve(l.c.db.Root)
			if err != nil {
				l.c.t.Errorf("%s failed: %v", p.dialect, err)
				return
			}
			l.c.ledger.add(order, ids)
			reserved.Add(int64(len(ids)))
		}
	})
	return func() {
		goal := reserved.Load() + 1000
		testbed.Eventually(l.c.t, p.dialect, func() error { return expect(reserved.Load() >= goal, "it has stalled") })
	}
}

func eachPredecessor(t *testing.T, test func(*testing.T, predecessor, *cluster)) {
	t.Parallel()
	for _, p := range []predecessor{leaf, tinyid} {
		t.Run(p.dialect, func(t *testing.T) { test(t, p, p.cluster(t)) })
	}
}

func definition(t *testing.T, db *sql.DB, table string) (text string) {
	must(t, db.QueryRow("SHOW CREATE TABLE "+table).Scan(&table, &text))
	return text
}

// The steps of docs/guides/from-leaf.md and docs/guides/from-tinyid.md that promise no stop: join, and leave again.
func TestServingInPlaceBesideTheOldServers(t *testing.T) {
	testbed.SkipIfShort(t)
	eachPredecessor(t, func(t *testing.T, p predecessor, c *cluster) {
		before := definition(t, c.db.Root, p.table)
		a := c.start(p.inPlace()...)
		is(t, "the first ID", a.draw(order, 1), 1)
		old := c.newLoad(time.Minute)
		progress := p.run(old)
		progress()
		b := c.start(p.inPlace()...)
		l := c.load(a, b)
		for range 3 {
			progress()
			l.progress()
		}
		l.flawless()
		a.stop()
		b.Kill()
		progress()
		old.stop()
		is(t, "the table's definition", definition(t, c.db.Root, p.table), before)
	})
}

// The steps that move to the native table, and back.
func TestCopyingOverAndBack(t *testing.T) {
	testbed.SkipIfShort(t)
	eachPredecessor(t, func(t *testing.T, p predecessor, c *cluster) {
		run := func(status int, says string, args ...string) {
			t.Helper()
			output, got := c.command(append([]string{"copy", "--watch=500ms"}, args...))
			must(t, expect(got == status && strings.Contains(output, says), "copy %v ended with %d:\n%s", args, got, output))
		}
		a := c.start(p.inPlace()...)
		a.draw(order, 50)
		a.stop()
		old := c.newLoad(time.Minute)
		p.run(old)()
		run(1, "still moves", "--from", p.dialect)
		old.stop()
		last, err := p.reserve(c.db.Root)
		must(t, err)
		c.ledger.add(order, last)
		top := last[len(last)-1]
		run(0, "nothing was copied", "--from", p.dialect, "--dry-run")
		is(t, "the rows so far", testbed.Number(t, c.db.Root, "SELECT COUNT(*) FROM idmint_sequence"), 0)

		run(0, "idmint adopt", "--from", p.dialect, "--gap=100")
		c.refusesToStart(p.table)
		c.adopt()
		a = c.start()
		is(t, "the first native ID", a.draw(order, 1), top+101)
		a.Create(`{"biz_code":"added","max_id":7}`)
		a.Create(`{"biz_code":"invoice","pattern":"A{seq:3}"}`)
		top = a.draw(order, 5000)
		a.stop()
		run(0, "keep", "--from", p.dialect, "--gap=100")
		is(t, "max_id after an outdated copy", c.maxID("order"), top)

		run(0, "skip: it has a pattern", "--to", p.dialect, "--gap=0")
		next, err := p.reserve(c.db.Root)
		must(t, err)
		c.ledger.add(order, next)
		is(t, "the old service's next ID", next[0], top+1)
		run(0, "keep", "--to", p.dialect, "--gap=0")
		c.env = append(c.env, p.inPlace()...)
		c.adopt()
		a = c.start()
		is(t, "the next ID in place", a.draw(order, 1), top+21)
		is(t, "the added biz", a.draw("/segment/get/added", 1), 8)
	})
}

func TestACopyBackClearsWhatOnlyTheWitnessRemembers(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := leaf.cluster(t)
	a := c.start()
	a.Create(`{"biz_code":"order"}`)
	dump := c.db.Dump(t)
	top := a.draw(order, 50_000)
	a.Kill()
	c.db.Restore(t, dump)
	output, status := c.command([]string{"copy", "--to=leaf", "--gap=0", "--watch=100ms"})
	is(t, "the status of "+output, status, 0)
	next, err := leaf.reserve(c.db.Root)
	must(t, err)
	is(t, "Leaf resumes above the lost IDs", next[0] > top, true)
}

func TestLeafsTableFollowsPlainSQL(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := leaf.cluster(t)
	c.refusesToStart("snowflake.workers", "segment.dialect=leaf")
	c.refusesToStart("missing", append(leaf.inPlace(), "segment.table=missing")...)
	a := c.start(leaf.inPlace()...)
	testbed.Exec(t, c.db.Root, "INSERT INTO leaf_alloc (biz_tag, max_id, step) VALUES ('-leaf 订单', 2001, 2000)")
	is(t, "a new row's first ID", a.Get("/api/segment/get/-leaf%20订单").Body, "2001")
	a.refuses("/segment/get/ORDER", 1, 404, "unknown_biz")
	a.refuses("/segment/get/😀", 1, 404, "unknown_biz")
	is(t, "the max_id that the admin API shows", a.Get("/admin/biz/order").Field("max_id"), "0")

	a.draw(order, 1)
	testbed.Exec(t, c.db.Root, "UPDATE leaf_alloc SET max_id = 5001 WHERE biz_tag = 'order'")
	is(t, "the IDs follow a raise", a.draw(order, 100) > 5000, true)
	a.Expect(200, "PATCH", "/admin/biz/order", `{"max_id":9000}`)
	is(t, "the ID after a lift", a.draw(order, 1), 9001)
	a.Create(`{"biz_code":"user","max_id":10,"step":5}`)
	is(t, "Leaf's max_id of a new biz", testbed.Number(t, c.db.Root, "SELECT max_id FROM leaf_alloc WHERE biz_tag = 'user'"), 11)
	for _, body := range []string{`{"halted":true}`, `{"mode":"strict"}`, `{"ceiling":99999}`, `{"tokens":["a"]}`} {
		a.Expect(400, "PATCH", "/admin/biz/order", body)
	}
	a.Expect(400, "DELETE", "/admin/biz/order", "")
	a.Expect(400, "POST", "/admin/biz", `{"biz_code":"USER"}`)

	testbed.Exec(t, c.db.Root, "UPDATE leaf_alloc SET max_id = 1 WHERE biz_tag = 'order'")
	a.awaitAlarm("database_rewound")
	a.until(order, 1, 409, "halted")
	testbed.Exec(t, c.db.Root, "UPDATE leaf_alloc SET max_id = 20001 WHERE biz_tag = 'order'")
	a.until(order, 1, 200, "")
	testbed.Exec(t, c.db.Root, "DELETE FROM leaf_alloc WHERE biz_tag = 'order'")
	a.until(order, 1, 404, "unknown_biz")

	leafsLast := (time.Now().UnixMilli()-1-1288834974657)<<22 | 511<<12 | 4095
	id := a.draw(flakes, 1)
	must(t, expect(id > leafsLast && workerOf(id) >= 512, "%d does not follow Leaf's %d", id, leafsLast))
}

func TestTinyidsDeltaAndTokensAreHonoured(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	c := tinyid.cluster(t)
	testbed.Exec(t, c.db.Root, `INSERT INTO tiny_id_info (biz_type, max_id, step, delta, remainder) VALUES ('odd', 1, 10, 2, 1), ('third', 10, 12, 3, 2);
		INSERT INTO tiny_id_token (token, biz_type) VALUES ('t1', 'odd'), ('t1', 'third'), ('t2', 'third')`)
	a := c.start(append(tinyid.inPlace(), "resp.listen="+testbed.FreeAddress(t))...)
	const next, badToken = "/tinyid/id/nextId?bizType=", `{"data":null,"code":5,"message":"token is error"}`
	is(t, "odd IDs", a.Get("/tinyid/id/nextIdSimple?bizType=odd&token=t1&batchSize=5").Body, "3,5,7,9,11")
	is(t, "a segment", a.Get("/tinyid/id/nextSegmentIdSimple?bizType=third&token=t2").Body, "10,12,20,3,2")
	for _, query := range []string{"odd&token=t2", "odd&token=T1", "order", "order&token=t1", "nope&token=t1"} {
		is(t, query, a.Get(next+query).Body, badToken)
	}
	a.refuses("/segment/get/odd", 1, 401, "unauthorized")
	testbed.Exec(t, c.db.Root, "UPDATE tiny_id_token SET token = 't3' WHERE biz_type = 'odd'")
	a.Until("/segment/get/odd?token=t1", 401, "unauthorized")
	a.stop()

	_, status := c.command([]string{"copy", "--from=tinyid", "--watch=0s", "--gap=1000"})
	is(t, "the copy's status", status, 0)
	c.adopt()
	address := testbed.FreeAddress(t)
	a = c.start("resp.listen=" + address)
	is(t, "the old token on the native table", a.Get(next+"odd&token=t1").Body, badToken)
	var first, second int64
	_, err := fmt.Sscanf(a.Get("/tinyid/id/nextIdSimple?bizType=third&token=t1&batchSize=2").Body, "%d,%d", &first, &second)
	must(t, expect(err == nil && first > 1020 && first%3 == 2 && second == first+3, "got %d and %d: %v", first, second, err))
	client := redisClient(t, address, "t1")
	must(t, client.Incr(t.Context(), "third").Err())
	err = client.IncrBy(t.Context(), "third", 2).Err()
	must(t, expect(err != nil && strings.Contains(err.Error(), "stride"), "INCRBY with a stride gave %v", err))
}
