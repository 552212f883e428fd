package etcdstore

import (
	"context"
	"errors"
	"strconv"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/idmint/idmint/dao"
)

// lease finds the owner's lease through its key. It is clientv3.NoLease once that has lapsed.
func (s *Store) lease(ctx context.Context, owner string) (*clientv3.Client, clientv3.LeaseID, error) {
	client, err := s.connect(ctx)
	if err != nil {
		return nil, clientv3.NoLease, err
	}
	response, err := s.get(ctx, "read a lease", s.leaseKey(owner))
	if err != nil || len(response.Kvs) == 0 {
		return client, clientv3.NoLease, err
	}
	return client, clientv3.LeaseID(response.Kvs[0].Lease), nil
}

// HoldLease implements dao.Registry.
func (s *Store) HoldLease(ctx context.Context, w dao.Worker, ttl time.Duration) error {
	client, id, err := s.lease(ctx, w.Owner)
	if err != nil {
		return err
	}
	if id != clientv3.NoLease {
		if _, err := client.KeepAliveOnce(ctx, id); !errors.Is(err, rpctypes.ErrLeaseNotFound) {
			return s.fail("refresh a lease", err)
		}
	}
	granted, err := client.Grant(ctx, int64((ttl+time.Second-1)/time.Second))
	if err != nil {
		return s.fail("grant a lease", err)
	}
	_, err = client.Put(ctx, s.leaseKey(w.Owner), strconv.FormatInt(w.ID, 10), clientv3.WithLease(granted.ID))
	return s.fail("attach a lease", err)
}

// DropLease implements dao.Registry.
func (s *Store) DropLease(ctx context.Context, w dao.Worker) error {
	client, id, err := s.lease(ctx, w.Owner)
	if err != nil || id == clientv3.NoLease {
		return err
	}
	if _, err := client.Revoke(ctx, id); !errors.Is(err, rpctypes.ErrLeaseNotFound) {
		return s.fail("drop a lease", err)
	}
	return nil
}
