//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"strconv"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/idmint/idmint/test/testbed"
)

func TestCompatTheReleasesStoreOpensWhole(t *testing.T) {
	eachOf(t, releases(t), func(t *testing.T, release testbed.Release) {
		eachDeployment(t, func(t *testing.T, d deployment) {
			s := writeStore(d, release)
			must(t, s.opensWhole(s.startBuild(faultBinary())))
		})
	})
}

// Each harm is to another part of the store, and stands for a build that loses or misreads that part.
func TestCompatFindsWhatAStoreHasLost(t *testing.T) {
	release := formatOneRelease(t) // whose nodes leave a row behind the witness until it is used
	s := writeStore(onAllServers(t), release)
	testbed.Exec(t, s.sql, `
		DELETE FROM idmint_sequence WHERE biz_code IN ('deleted', 'invoice');
		DELETE FROM idmint_period WHERE biz_code = 'pattern' AND period = '2020';
		UPDATE idmint_sequence SET max_id = 0 WHERE biz_code = 'strict';
		UPDATE idmint_sequence SET tokens = '', max_count = 0 WHERE biz_code = 'guarded';
		UPDATE idmint_sequence SET halted = FALSE WHERE biz_code = 'halted';
		UPDATE idmint_sequence SET ceiling = 1000 WHERE biz_code = 'exhausted';
		UPDATE idmint_sequence SET opaque_key = REVERSE(opaque_key) WHERE biz_code = 'opaque';
		UPDATE idmint_settings SET body = JSON_REPLACE(body, '$.store', 'another');
		ALTER TABLE idmint_sequence MODIFY step INT NOT NULL DEFAULT 1000;
		ALTER TABLE idmint_worker DROP COLUMN lease_from`)
	for _, keys := range []string{"/witness/", "/registry/worker/"} {
		_, err := s.etcd.Client.Delete(t.Context(), s.prefix+keys, clientv3.WithPrefix())
		must(t, err)
	}
	inRedis, err := s.redis.Master.Client.Keys(t.Context(), "idmint:"+s.prefix+":*").Result()
	must(t, err)
	must(t, s.redis.Master.Client.Del(t.Context(), inRedis...).Err())

	finds(t, s.opensWhole(s.startBuild(release.Binary())),
		"biz invoice.pattern is gone",
		"export of pattern in 2020.max_id is gone",
		"export of guarded.token",
		"export of opaque.opaque_key changed",
		"worker 1.reserved_until is gone",
		"the database's identity changed",
		"column idmint_sequence.step changed",
		"column idmint_worker.lease_from is gone",
		"strict went back",
		"an ID of opaque stands for",
		"deleted went back",
		"pattern in 2020 went back",
		"guarded without a token: got 200",
		"guarded above max_count: got 200",
		"halted: got 200",
		"exhausted: got 200",
		"the killed node's worker ID: got 200",
		"restored went back",
		"restored-pattern went back",
		"the range in Redis")
	repeats, _ := s.ledger.repeats()
	is(t, "whether the ledger has repeats", repeats > 0, true)
}

func TestCompatAllowsNewColumnsAndTables(t *testing.T) {
	release := oldestVersion(t)
	s := writeStore(onSQLite(t), release)
	testbed.Exec(t, s.sql, "ALTER TABLE idmint_sequence ADD COLUMN another INT NOT NULL DEFAULT 0; CREATE TABLE idmint_another (id INT)")
	must(t, s.opensWhole(s.startBuild(release.Binary())))
}

// opensWhole checks that a node shows all that the release showed, and then that it acts on it.
func (s *releasedStore) opensWhole(n *node) error {
	return errors.Join(
		s.shown.keptIn(s.show(n)),
		s.countersContinue(n),
		s.tombstoneHolds(n),
		s.periodsContinue(n.Path),
		s.refusalsHold(n),
		s.workerRecordsHold(n.Path),
		s.witnessHolds(n),
		s.redisRangeContinues(n),
	)
}

// follows reports whether a number may come after another. Each stripe counts by itself.
func (d deployment) follows(next, last int64) bool {
	const stride = 16
	otherStripe := d.stripes != nil && next%stride != last%stride
	return next > last || otherStripe
}

// drawsAbove judges the first ID that it draws, and leaves the others to the ledger.
func (d deployment) drawsAbove(n *node, name, code string, last int64) error {
	ids, _, err := n.try(bizRoute(code), 300)
	if err != nil {
		return err
	}
	return expect(d.follows(ids[0], last), "%s went back to %d, after the release had issued %d", name, ids[0], last)
}

func (s *releasedStore) countersContinue(n *node) error {
	var problems []error
	for code := range s.countingBizs() {
		if _, opaque := s.counts[code]; opaque {
			problems = append(problems, s.opaqueContinues(n, code))
		} else {
			problems = append(problems, s.drawsAbove(n, code, code, s.last[code]))
		}
	}
	return errors.Join(problems...)
}

func (s *releasedStore) opaqueContinues(n *node, code string) error {
	last, err := countBehind(n, code, s.last[code])
	if err != nil {
		return err
	}
	if last != s.counts[code] {
		return fmt.Errorf("an ID of %s stands for %d, but stood for %d", code, last, s.counts[code])
	}
	ids, _, err := n.try(bizRoute(code), 300)
	if err != nil {
		return err
	}
	next, err := countBehind(n, code, ids[0])
	if err != nil {
		return err
	}
	return expect(s.follows(next, last), "%s went back to the count %d, after the release had issued %d", code, next, last)
}

func countBehind(n *node, code string, id int64) (int64, error) {
	answer := n.Get(fmt.Sprintf("/admin/biz/%s/decode/%d", code, id))
	if err := answer.Is(200, ""); err != nil {
		return 0, fmt.Errorf("decode an ID of %s: %w", code, err)
	}
	return strconv.ParseInt(answer.Field("count"), 10, 64)
}

// answers is Answer.Is with a name for the failure.
func answers(what string, answer testbed.Answer, status int, code string) error {
	err := answer.Is(status, code)
	return expect(err == nil, "%s: %v", what, err)
}

func (s *releasedStore) tombstoneHolds(n *node) error {
	return errors.Join(
		answers("deleted", n.Get(bizRoute("deleted")), 404, "unknown_biz"),
		answers("create deleted again", n.Do("POST", "/admin/biz", `{"biz_code":"deleted"}`), 201, ""),
		s.drawsAbove(n, "deleted", "deleted", s.last["deleted"]),
	)
}

func (s *releasedStore) periodsContinue(binary string) error {
	n := s.startBuild(binary, "snowflake.enabled=false")
	defer n.stop()
	var problems []error
	for _, year := range pastYears {
		n.setYear(year)
		for _, code := range periodBizs {
			name := periodName(code, year)
			problems = append(problems, s.drawsAbove(n, name, code, s.lastIn[name]))
		}
	}
	return errors.Join(problems...)
}

func (s *releasedStore) refusalsHold(n *node) error {
	guarded := bizRoute("guarded")
	return errors.Join(
		answers("guarded without a token", n.Get(guarded), 401, "unauthorized"),
		answers("guarded with a wrong token", n.Get(guarded+"?token=wrong"), 401, "unauthorized"),
		answers("guarded with its first token", n.Get(guarded+"?token="+callerTokens[0]), 200, ""),
		answers("guarded with its second token", n.Do("GET", guarded, "", "Authorization", "Bearer "+callerTokens[1]), 200, ""),
		answers("guarded above max_count", n.Get(guarded+"?count=11&token="+callerTokens[0]), 400, "invalid"),
		answers("halted", n.Get(bizRoute("halted")), 409, "halted"),
		answers("exhausted", n.Get(bizRoute("exhausted")), 409, "exhausted"),
	)
}

// workerRecordsHold offers a build only the worker ID that is still reserved, and then only the free one.
func (s *releasedStore) workerRecordsHold(binary string) error {
	refused := s.node(killedWorker, "request_timeout=30s")
	refused.Path = binary
	refused.Start()
	refused.Await(func() error { return refused.Get("/readyz/segment").Is(200, "") })
	_, answer, _ := refused.try(flakes, 1)
	refused.stop()

	successor := s.startBuild(binary, stoppedWorker)
	worker := workerOf(successor.draw(flakes, 1))
	successor.stop()
	return errors.Join(
		answers("the killed node's worker ID", answer, 503, "no_worker"),
		expect(worker == 1, "the stopped node's successor has the worker ID %d", worker),
	)
}

// witnessHolds draws from the bizs whose counters only the witness still knows.
func (s *releasedStore) witnessHolds(n *node) error {
	if !s.witness {
		return nil
	}
	return errors.Join(
		s.drawsAbove(n, "restored", "restored", s.last["restored"]),
		s.drawsAbove(n, "restored-pattern", "restored-pattern", s.last["restored-pattern"]),
	)
}

func (s *releasedStore) redisRangeContinues(n *node) error {
	if s.redis == nil {
		return nil
	}
	ids, _, err := n.try(bizRoute("redis-range"), 2)
	if err != nil {
		return err
	}
	stride := ids[1] - ids[0]
	want := s.last["redis-range"] + stride
	return expect(ids[0] == want, "the range in Redis goes on at %d, not at %d", ids[0], want)
}
