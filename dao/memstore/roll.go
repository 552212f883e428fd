package memstore

import (
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/idmint/idmint/dao"
)

// Roll implements dao.Rolls.
func (s *Store) Roll(context.Context) (dao.Sighting, error) {
	defer s.lock()()
	seen := dao.Sighting{Roll: dao.Roll{Revision: s.tables.rollRevision}, Life: s.life, Now: time.Now().UnixMilli()}
	if seen.Roll.Revision == 0 {
		return seen, nil
	}
	return seen, json.Unmarshal(s.tables.roll, &seen.Roll)
}

// SwapRoll implements dao.Rolls.
func (s *Store) SwapRoll(_ context.Context, seen dao.Sighting, next dao.Roll) (err error) {
	defer s.lock()()
	if seen.Roll.Revision != s.tables.rollRevision || !seen.Life.Is(s.life) {
		return dao.ErrConflict
	}
	s.tables.rollRevision = next.Revision
	s.tables.roll, err = json.Marshal(next)
	return err
}

// OnOneConnection implements dao.Rolls.
func (s *Store) OnOneConnection(ctx context.Context, run func(context.Context) error) error {
	return run(ctx)
}

func (s *Store) newMark() string {
	s.tokens++
	return strconv.Itoa(s.tokens)
}

// SetDurable says whether the server claims to flush every commit, as it does at first.
func (s *Store) SetDurable(durable bool) {
	defer s.lock()()
	s.life.Durable = durable
}

// Restart begins another life of the same server.
func (s *Store) Restart() {
	defer s.lock()()
	s.life.Run = s.newMark()
}

// Rebuild makes the tables again, with the same rows, as OPTIMIZE does.
func (s *Store) Rebuild() {
	defer s.lock()()
	s.life.Tables = s.newMark()
}

// FailOver goes on as another server, which has only what a clone has.
func (s *Store) FailOver(replica *Store) {
	defer s.lock()()
	s.become(replica)
	s.life.Server = s.newMark()
}

// Crash restarts the server, with only what a clone has.
func (s *Store) Crash(flushed *Store) {
	defer s.lock()()
	s.become(flushed)
	s.life.Run = s.newMark()
}

// Reload puts a clone's rows into the tables that are there, or takes the disk back to a snapshot. Neither leaves a mark.
func (s *Store) Reload(backup *Store) {
	defer s.lock()()
	original := s.original
	s.become(backup)
	s.original = original
}
