package memstore

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/idmint/idmint/dao"
)

// Roster implements dao.Registry.
func (s *Store) Roster(context.Context) (dao.Roster, error) {
	defer s.lock()()
	roster := dao.Roster{Header: s.header}
	for _, id := range slices.Sorted(maps.Keys(s.workers)) {
		w := s.workers[id]
		w.Live = time.Now().Before(s.leases[w.Owner])
		roster.Workers = append(roster.Workers, w)
	}
	return roster, nil
}

// Worker implements dao.Registry.
func (s *Store) Worker(_ context.Context, id int64) (dao.Worker, error) {
	defer s.lock()()
	w := s.workers[id]
	w.ID = id
	return w, nil
}

// SwapHeader implements dao.Registry.
func (s *Store) SwapHeader(_ context.Context, next dao.Header) error {
	defer s.lock()()
	if next.Revision != s.header.Revision {
		return dao.ErrConflict
	}
	next.Revision++
	s.header = next
	return nil
}

// SwapWorker implements dao.Registry.
func (s *Store) SwapWorker(_ context.Context, identity string, old, next dao.Worker) (int64, error) {
	defer s.lock()()
	if s.header.Fence() != identity {
		return 0, dao.ErrRegistryChanged
	}
	if stored := s.workers[old.ID]; stored.Revision != old.Revision || stored.Owner != old.Owner {
		return 0, dao.ErrConflict
	}
	s.revision++
	next.ID, next.Revision, next.Live = old.ID, s.revision, false
	s.workers[old.ID] = next
	return s.revision, nil
}

// HoldLease implements dao.Registry.
func (s *Store) HoldLease(_ context.Context, w dao.Worker, ttl time.Duration) error {
	defer s.lock()()
	s.leases[w.Owner] = time.Now().Add(ttl)
	return nil
}

// DropLease implements dao.Registry.
func (s *Store) DropLease(_ context.Context, w dao.Worker) error {
	defer s.lock()()
	delete(s.leases, w.Owner)
	return nil
}

// RevokeLeases ends every lease early.
func (s *Store) RevokeLeases() {
	defer s.lock()()
	clear(s.leases)
}
