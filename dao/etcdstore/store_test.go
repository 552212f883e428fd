//go:build linux

package etcdstore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/daotest"
	"github.com/idmint/idmint/test/testbed"
)

func open(t *testing.T, cfg Config) *Store {
	store := Open(cfg)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func conforms(t *testing.T, etcd *testbed.Etcd, cfg Config) {
	fresh := func(t *testing.T) *Store {
		cfg.Location = dao.Location{Endpoints: etcd.Endpoints, Prefix: etcd.NewPrefix()}
		return open(t, cfg)
	}
	daotest.CheckRegistry(t, func(t *testing.T) dao.Registry { return fresh(t) })
	daotest.CheckWitness(t, fresh(t))
	daotest.CheckReports(t, fresh(t))
}

func TestConformance(t *testing.T) {
	t.Parallel()
	conforms(t, testbed.StartEtcd(t, 1, nil), Config{})
}

func TestThreeMembersWithTLSAndAPassword(t *testing.T) {
	t.Parallel()
	certificates := testbed.NewCertificates(t)
	etcd := testbed.StartEtcd(t, 3, certificates, "--bcrypt-cost=4")
	etcd.RequirePassword("/test", "idmint", "etcd-secret")
	good := Config{Location: dao.Location{Endpoints: etcd.Endpoints, Prefix: "/test"}, User: "idmint", Password: "etcd-secret", TLS: certificates.ClientConfig()}
	conforms(t, etcd, good)

	for name, spoil := range map[string]func(*Config){
		"a wrong password":  func(c *Config) { c.Password = "wrong" },
		"no user":           func(c *Config) { c.User, c.Password = "", "" },
		"another prefix":    func(c *Config) { c.Location.Prefix = "/other" },
		"another authority": func(c *Config) { c.TLS = testbed.NewCertificates(t).ClientConfig() },
	} {
		bad := good
		spoil(&bad)
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		if _, err := open(t, bad).Roster(ctx); !errors.Is(err, dao.ErrRefused) {
			t.Errorf("%s gives %v", name, err)
		}
		cancel()
	}
}

func TestALoginOutlivesARestart(t *testing.T) {
	t.Parallel()
	etcd := testbed.StartEtcd(t, 1, nil, "--bcrypt-cost=4", "--snapshot-count=1") // so that it does not replay the login
	etcd.RequirePassword("/test", "idmint", "etcd-secret")
	store := open(t, Config{Location: dao.Location{Endpoints: etcd.Endpoints, Prefix: "/test"}, User: "idmint", Password: "etcd-secret"})
	testbed.Must(t, store.SwapHeader(t.Context(), dao.Header{Identity: "i"}))
	etcd.Members[0].Signal(syscall.SIGTERM)
	etcd.Members[0].Wait()
	etcd.Members[0].Start()
	testbed.Eventually(t, "a read", func() error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := store.Roster(ctx)
		return err
	})
}

func TestANewerFormatIsUsedOnlyIfItAllowsThisReader(t *testing.T) {
	t.Parallel()
	etcd, ctx := testbed.StartEtcd(t, 1, nil), t.Context()
	store := open(t, Config{Location: dao.Location{Endpoints: etcd.Endpoints, Prefix: "/p"}})
	put := func(key, value string) {
		_, err := etcd.Client.Put(ctx, "/p/registry/"+key, value)
		testbed.Must(t, err)
	}
	put("header", `{"format":9,"min_reader":1,"identity":"i","future":true}`)
	put("fence", "i")
	put("future", "x")
	put("worker/3", `{"future":1,"owner":"a"}`)
	roster, err := store.Roster(ctx)
	testbed.Must(t, err)
	_, err = store.SwapWorker(ctx, "i", roster.Workers[0], dao.Worker{Owner: "b"})
	testbed.Must(t, err)

	put("header", `{"format":9,"min_reader":9,"layout":"of another shape"}`)
	if _, err := store.Roster(ctx); !errors.Is(err, dao.ErrFormat) || !strings.Contains(err.Error(), "upgrade") {
		t.Fatalf("got %v", err)
	}
}

func TestAnErrorSaysWhyEtcdDidNotAnswer(t *testing.T) {
	t.Parallel()
	for _, user := range []string{"", "idmint"} {
		store := open(t, Config{Location: dao.Location{Endpoints: []string{testbed.FreeAddress(t)}}, User: user, Password: user})
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		if _, err := store.Roster(ctx); err == nil || !strings.Contains(err.Error(), "connection refused") || errors.Is(err, dao.ErrRefused) {
			t.Errorf("got %v", err)
		}
		cancel()
	}
}

func TestAFullEtcdTakesNoMoreWrites(t *testing.T) {
	t.Parallel()
	etcd, ctx := testbed.StartEtcd(t, 1, nil, "--quota-backend-bytes=1000000"), t.Context()
	store := open(t, Config{Location: dao.Location{Endpoints: etcd.Endpoints}})
	testbed.Must(t, store.SwapHeader(ctx, dao.Header{Identity: "i"}))
	testbed.Eventually(t, "etcd to fill", func() error {
		if _, err := etcd.Client.Put(ctx, "filler", strings.Repeat("x", 200_000)); err == nil {
			return errors.New("there is room")
		}
		return nil
	})
	if _, err := store.SwapWorker(ctx, "i", dao.Worker{}, dao.Worker{Owner: "a"}); err == nil || !strings.Contains(err.Error(), "space exceeded") {
		t.Fatalf("got %v", err)
	}
}

func TestCompactionFreesSpaceAndAnothersIsSeen(t *testing.T) {
	t.Parallel()
	etcd, ctx := testbed.StartEtcd(t, 1, nil), t.Context()
	store := open(t, Config{Location: dao.Location{Endpoints: etcd.Endpoints, Prefix: etcd.NewPrefix()}})
	space := func() dao.Space {
		space, err := store.Space(ctx)
		testbed.Must(t, err)
		return space
	}
	fill := func() {
		for range 40 {
			testbed.Must(t, store.PutReport(ctx, "key", strings.Repeat("x", 50_000)))
		}
	}
	uses := func(what string, holds func(used int64) bool) {
		testbed.Eventually(t, what, func() error {
			if now := space(); !holds(now.Used) {
				return errors.Join(fmt.Errorf("%+v", now), store.PutReport(ctx, "key", "")) // etcd measures at a commit
			}
			return nil
		})
	}
	fill()
	uses("the history to take space", func(used int64) bool { return used > 2e6 })
	full := space()
	if full.Keys != 1 || full.Quota != defaultQuota || full.Compacted {
		t.Fatalf("before any compaction: %+v", full)
	}

	testbed.Must(t, store.Compact(ctx, full.Revision))
	testbed.Must(t, store.Compact(ctx, full.Revision)) // as by a second node
	uses("the space to be free", func(used int64) bool { return used < 1e6 })
	if space().Compacted {
		t.Error("a node takes its own compaction for another's")
	}
	fill()
	_, err := etcd.Client.Compact(ctx, space().Revision)
	testbed.Must(t, err)
	if !space().Compacted {
		t.Error("another's compaction is not seen")
	}
}
