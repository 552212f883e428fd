package sqlstore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/idmint/idmint/dao"
)

// workers selects records in the shape of dao.Worker. A lease that began over a minute from now was
// taken while the database's clock was wrong, and does not count.
func (s *Store) workers(db *gorm.DB) *gorm.DB {
	return db.Table("idmint_worker").Select(fmt.Sprintf(
		`worker_id AS id, revision, owner, node, claim_order, last_seen, reserved_until,
		(lease_owner = owner AND lease_until > %[1]s AND lease_from < %[1]s + 60000) AS live`, s.engine.NowMS))
}

// Roster implements dao.Registry.
func (s *Store) Roster(ctx context.Context) (dao.Roster, error) {
	var roster dao.Roster
	d, err := s.document(ctx, registryRow)
	if err != nil {
		return roster, err
	}
	if d.Revision != 0 {
		roster.Header.Revision = d.Revision
		if err := json.Unmarshal([]byte(d.Body), &roster.Header); err != nil {
			return roster, fmt.Errorf("%w: the registry's header: %w", dao.ErrFormat, err)
		}
	}
	err = s.Read(ctx, func(db *gorm.DB) error { return s.workers(db).Order("worker_id").Scan(&roster.Workers).Error })
	return roster, s.Fail("read the workers", err)
}

// Worker implements dao.Registry.
func (s *Store) Worker(ctx context.Context, id int64) (dao.Worker, error) {
	var w dao.Worker
	err := s.Read(ctx, func(db *gorm.DB) error { return s.workers(db).Where("worker_id = ?", id).Scan(&w).Error })
	w.ID, w.Live = id, false
	return w, s.Fail("read a worker", err)
}

// SwapHeader implements dao.Registry.
func (s *Store) SwapHeader(ctx context.Context, next dao.Header) error {
	body, err := json.Marshal(next)
	if err != nil {
		return err
	}
	return s.swapDocument(ctx, registryRow, document{next.Revision, next.Fence(), string(body)})
}

// SwapWorker implements dao.Registry.
func (s *Store) SwapWorker(ctx context.Context, identity string, old, next dao.Worker) (int64, error) {
	db := s.DB(ctx)
	// Concurrent writes of two records may share a revision, which leaves their order open.
	var revision int64
	latest := func(db *gorm.DB) error {
		return db.Raw("SELECT COALESCE(MAX(revision), 0) FROM idmint_worker").Scan(&revision).Error
	}
	if err := s.Read(ctx, latest); err != nil {
		return 0, s.Fail("read the registry's revision", err)
	}
	revision = max(revision, old.Revision) + 1

	var result *gorm.DB
	if old.Revision == 0 {
		result = db.Exec(`INSERT INTO idmint_worker (worker_id, revision, owner, node, claim_order, last_seen, reserved_until)
			SELECT ?, ?, ?, ?, ?, ?, ? FROM idmint_settings WHERE name = ? AND stamp = ?`+s.engine.FenceLock(),
			old.ID, revision, next.Owner, next.Node, next.ClaimOrder, next.LastSeen, next.ReservedUntil, registryRow, identity)
	} else {
		q := s.fenced(Statement{`UPDATE idmint_worker SET revision = ?, owner = ?, node = ?, claim_order = ?, last_seen = ?, reserved_until = ?
			WHERE worker_id = ? AND revision = ? AND owner = ?`,
			[]any{revision, next.Owner, next.Node, next.ClaimOrder, next.LastSeen, next.ReservedUntil, old.ID, old.Revision, old.Owner},
		}, registryRow, identity)
		result = db.Exec(q.Text, q.Args...)
	}
	err := s.swapped("write a worker", result)
	if errors.Is(err, dao.ErrConflict) {
		if d, readErr := s.document(ctx, registryRow); readErr == nil && d.Fence != identity {
			return 0, dao.ErrRegistryChanged
		}
	}
	return revision, err
}

// HoldLease implements dao.Registry, by the database's clock.
func (s *Store) HoldLease(ctx context.Context, w dao.Worker, ttl time.Duration) error {
	return s.Fail("refresh a lease", s.DB(ctx).Exec(fmt.Sprintf(
		"UPDATE idmint_worker SET lease_owner = owner, lease_from = %[1]s, lease_until = %[1]s + ? WHERE worker_id = ? AND owner = ?",
		s.engine.NowMS), ttl.Milliseconds(), w.ID, w.Owner).Error)
}

// DropLease implements dao.Registry.
func (s *Store) DropLease(ctx context.Context, w dao.Worker) error {
	return s.Fail("drop a lease", s.DB(ctx).Exec(
		"UPDATE idmint_worker SET lease_until = 0 WHERE worker_id = ? AND lease_owner = ?", w.ID, w.Owner).Error)
}
