// Package etcdstore keeps the worker registry and the witness in etcd. Every guarded write is one
// transaction (rules W2 and S6). The keys, under the configured prefix:
//
//	registry/header            JSON: format, min_reader, identity, layout, floor
//	registry/fence             the identity while the registry is in use; writes compare it
//	registry/worker/<id>       JSON: the permanent record
//	registry/lease/<owner>     attached to the owner's lease
//	compacted                  the revision up to which nodes last compacted etcd
//	witness/, output/, marks/  the witness; see service/witness
//	report/<key>               what a node says of itself; see service/cluster
package etcdstore

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/idmint/idmint/dao"
)

// Config says how to reach etcd.
type Config struct {
	Location       dao.Location
	User, Password string
	TLS            *tls.Config
}

// Store implements dao.Registry, dao.Witness, dao.History and dao.Reports.
type Store struct {
	cfg    Config
	prefix string

	account atomic.Pointer[Config] // for the next login
	members []*member
	tenure  atomic.Pointer[tenure]
	open    context.Context // ends at Close
	close   context.CancelFunc
}

// Open prepares a store without connecting.
func Open(cfg Config) *Store {
	s := &Store{cfg: cfg, prefix: strings.TrimRight(cfg.Location.Prefix, "/") + "/"}
	s.account.Store(&cfg)
	s.open, s.close = context.WithCancel(context.Background())
	for _, endpoint := range cfg.Location.Endpoints {
		s.members = append(s.members, &member{store: s, endpoint: endpoint})
	}
	s.tenure.Store(newTenure(s.members[0]))
	return s
}

// TakeLogin logs in anew, with the account and certificates of a configuration, unless etcd refuses those.
func (s *Store) TakeLogin(ctx context.Context, cfg Config) error {
	trial := Open(cfg)
	defer func() { _ = trial.Close() }()
	if _, err := trial.get(ctx, "log in", trial.fenceKey()); errors.Is(err, dao.ErrRefused) {
		return err
	}
	s.account.Store(&cfg)
	for _, m := range s.members {
		m.retire()
	}
	return nil
}

// Close closes the connections.
func (s *Store) Close() error {
	s.close()
	for _, m := range s.members {
		m.close()
	}
	return nil
}

// txn runs one transaction.
func (s *Store) txn(ctx context.Context, doing string, when []clientv3.Cmp, then []clientv3.Op, otherwise ...clientv3.Op) (response *clientv3.TxnResponse, err error) {
	reads := !slices.ContainsFunc(then, func(op clientv3.Op) bool { return !op.IsGet() })
	err = s.call(ctx, doing, reads, func(ctx context.Context, client *clientv3.Client) (err error) {
		response, err = client.Txn(ctx).If(when...).Then(then...).Else(otherwise...).Commit()
		return err
	})
	return response, err
}

// get is a linearizable read.
func (s *Store) get(ctx context.Context, doing, key string, options ...clientv3.OpOption) (response *clientv3.GetResponse, err error) {
	err = s.call(ctx, doing, true, func(ctx context.Context, client *clientv3.Client) (err error) {
		response, err = client.Get(ctx, key, options...)
		return err
	})
	return response, err
}

// fenced runs writes only if their comparisons hold and the registry has this identity. It returns
// their revision.
func (s *Store) fenced(ctx context.Context, doing, identity string, writes []clientv3.Op, when ...clientv3.Cmp) (int64, error) {
	// The transaction is flat, because etcd does not count a nested one against its quota.
	inUse := clientv3.Compare(clientv3.Value(s.fenceKey()), "=", identity)
	response, err := s.txn(ctx, doing, append(when, inUse), writes, clientv3.OpGet(s.fenceKey()))
	if err != nil {
		return 0, err
	}
	if !response.Succeeded {
		if fence := response.Responses[0].GetResponseRange().Kvs; len(fence) == 0 || string(fence[0].Value) != identity {
			return 0, dao.ErrRegistryChanged
		}
		return 0, dao.ErrConflict
	}
	return response.Header.Revision, nil
}

func put(key, value string) []clientv3.Op { return []clientv3.Op{clientv3.OpPut(key, value)} }

func isRefusal(err error) bool {
	return errors.Is(err, rpctypes.ErrAuthFailed) || errors.Is(err, rpctypes.ErrPermissionDenied) || errors.Is(err, rpctypes.ErrUserEmpty)
}

func (s *Store) fail(doing string, err error) error {
	if err == nil {
		return nil
	}
	if isRefusal(err) {
		err = fmt.Errorf("%w: %w", dao.ErrRefused, err)
	}
	return fmt.Errorf("etcd at %s: %s: %w", strings.Join(s.cfg.Location.Endpoints, ","), doing, err)
}
