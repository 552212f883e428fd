package etcdstore

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/idmint/idmint/dao"
)

func (s *Store) compactedKey() string { return s.prefix + "compacted" }

// Space implements dao.History.
func (s *Store) Space(ctx context.Context) (dao.Space, error) {
	counted, err := s.get(ctx, "count the keys", s.prefix, clientv3.WithPrefix(), clientv3.WithCountOnly())
	if err != nil {
		return dao.Space{}, err
	}
	space := dao.Space{Keys: counted.Count, Revision: counted.Header.Revision}
	space.Compacted, err = s.compactedByOthers(ctx)
	if err != nil {
		return space, err
	}
	err = s.call(ctx, "ask for the size", true, func(ctx context.Context, client *clientv3.Client) error {
		status, err := client.Status(ctx, client.Endpoints()[0])
		if err == nil {
			space.Used, space.Quota = status.DbSizeInUse, cmp.Or(status.DbSizeQuota, defaultQuota)
		}
		return err
	})
	if errors.Is(err, rpctypes.ErrPermissionDenied) { // some versions tell only root
		return space, nil
	}
	return space, err
}

// compactedByOthers reports whether the revision up to which nodes last compacted is gone too.
func (s *Store) compactedByOthers(ctx context.Context) (bool, error) {
	noted, err := s.get(ctx, "read the last compaction", s.compactedKey())
	if err != nil {
		return false, err
	}
	revision := int64(1)
	for _, kv := range noted.Kvs {
		revision, err = strconv.ParseInt(string(kv.Value), 10, 64)
		if err != nil {
			return false, malformed(kv, err)
		}
	}
	_, err = s.get(ctx, "read an old revision", s.fenceKey(), clientv3.WithRev(revision))
	if errors.Is(err, rpctypes.ErrCompacted) {
		return true, nil
	}
	return false, err
}

// Compact implements dao.History.
func (s *Store) Compact(ctx context.Context, revision int64) error {
	err := s.call(ctx, "compact", true, func(ctx context.Context, client *clientv3.Client) error {
		_, err := client.Compact(ctx, revision)
		return err
	})
	if errors.Is(err, rpctypes.ErrCompacted) { // another node came first
		return nil
	}
	if err != nil {
		return err
	}
	_, err = s.txn(ctx, "note the compaction", nil, put(s.compactedKey(), strconv.FormatInt(revision, 10)))
	return err
}
