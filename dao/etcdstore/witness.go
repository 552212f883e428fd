package etcdstore

import (
	"context"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/idmint/idmint/dao"
)

func (s *Store) entry(kv *mvccpb.KeyValue) dao.Entry {
	return dao.Entry{Key: string(kv.Key[len(s.prefix):]), Value: string(kv.Value), Revision: kv.ModRevision}
}

// Entries implements dao.Witness.
func (s *Store) Entries(ctx context.Context, keys ...string) ([]dao.Entry, error) {
	reads := make([]clientv3.Op, len(keys))
	for i, key := range keys {
		reads[i] = clientv3.OpGet(s.prefix + key)
	}
	response, err := s.txn(ctx, "read the witness", nil, reads)
	if err != nil {
		return nil, err
	}
	entries := make([]dao.Entry, len(keys))
	for i, key := range keys {
		entries[i].Key = key
		for _, kv := range response.Responses[i].GetResponseRange().Kvs {
			entries[i] = s.entry(kv)
		}
	}
	return entries, nil
}

// Scan implements dao.Witness.
func (s *Store) Scan(ctx context.Context, prefix, after string, limit int) ([]dao.Entry, error) {
	prefix = s.prefix + prefix
	response, err := s.get(ctx, "list the witness", prefix+after+"\x00",
		clientv3.WithRange(clientv3.GetPrefixRangeEnd(prefix)), clientv3.WithLimit(int64(limit)))
	if err != nil {
		return nil, err
	}
	entries := make([]dao.Entry, len(response.Kvs))
	for i, kv := range response.Kvs {
		entries[i] = s.entry(kv)
	}
	return entries, nil
}

// Apply implements dao.Witness.
func (s *Store) Apply(ctx context.Context, identity string, w dao.Write) (int64, error) {
	var when []clientv3.Cmp
	for _, c := range w.If {
		key := s.prefix + c.Key
		if c.Below == "" {
			when = append(when, clientv3.Compare(clientv3.ModRevision(key), "=", c.Revision))
			continue
		}
		when = append(when, clientv3.Compare(clientv3.Value(key), "<", c.Below))
		if c.Above != "" {
			when = append(when, clientv3.Compare(clientv3.Value(key), ">", c.Above))
		}
	}
	var writes []clientv3.Op
	for _, e := range w.Put {
		writes = append(writes, clientv3.OpPut(s.prefix+e.Key, e.Value))
	}
	for _, key := range w.Delete {
		writes = append(writes, clientv3.OpDelete(s.prefix+key))
	}
	return s.fenced(ctx, "write the witness", identity, writes, when...)
}
