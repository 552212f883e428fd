package etcdstore

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// defaultQuota is assumed of a server before 3.6, which does not tell its own.
const defaultQuota = 2 << 30

const memberTimeout = 700 * time.Millisecond

// Cluster is what etcd says of itself.
type Cluster struct {
	Version     string
	Size, Quota int64    // of the largest member, in bytes
	Troubles    []string // alarms, and members that did not answer
}

// Inspect asks every member, and checks the right to write. It writes nothing.
func (s *Store) Inspect(ctx context.Context) (c Cluster, err error) {
	// A read comes first, since that finds a member that answers.
	if _, err := s.get(ctx, "read the registry", s.fenceKey()); err != nil {
		return c, err
	}
	// etcd checks the rights for both branches of a transaction, whichever it takes.
	never := clientv3.Compare(clientv3.Version(s.fenceKey()), "<", 0)
	_, err = s.txn(ctx, "try the right to write", []clientv3.Cmp{never}, []clientv3.Op{clientv3.OpDelete(s.prefix + "probe")})
	if err != nil {
		return c, err
	}
	for _, m := range s.members {
		var status *clientv3.StatusResponse
		ctx, cancel := context.WithTimeout(ctx, memberTimeout)
		err := m.call(ctx, func(ctx context.Context, client *clientv3.Client) (err error) {
			status, err = client.Status(ctx, m.endpoint)
			return err
		})
		cancel()
		if errors.Is(err, rpctypes.ErrPermissionDenied) {
			continue // some versions tell only root
		} else if err != nil {
			c.Troubles = append(c.Troubles, m.endpoint+": "+err.Error())
			continue
		}
		c.Version, c.Size, c.Quota = status.Version, max(c.Size, status.DbSize), cmp.Or(status.DbSizeQuota, defaultQuota)
		c.Troubles = append(c.Troubles, status.Errors...)
	}
	return c, nil
}
