// Package memstore keeps every storage contract in memory, for the simulation. It passes the same
// conformance suite as the real stores, and is not part of the binary.
package memstore

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/idmint/idmint/dao"
)

// Store is a database, a registry and a witness.
type Store struct {
	mu     sync.Mutex
	tables Dump
	life   dao.Life
	tokens int // never restored, so that no change token repeats

	header   dao.Header
	revision int64
	workers  map[int64]dao.Worker
	leases   map[string]time.Time
	entries  map[string]dao.Entry

	isFile, original bool
}

// Dump is a backup of what the SQL database holds, when the registry is elsewhere.
type Dump struct {
	settings dao.Settings
	notes    dao.Notes
	bizs     map[string]dao.Biz
	periods  map[[2]string]dao.Counter
	changes  []change

	roll         []byte // in JSON, so that no caller shares its slices
	rollRevision int64
}

type change struct {
	mark dao.Mark
	code string
}

// New makes an empty store.
func New() *Store {
	return &Store{
		tables:  Dump{bizs: map[string]dao.Biz{}, periods: map[[2]string]dao.Counter{}, changes: []change{{}}},
		life:    dao.Life{Durable: true},
		workers: map[int64]dao.Worker{}, leases: map[string]time.Time{}, entries: map[string]dao.Entry{},
	}
}

func (s *Store) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

func (d Dump) clone() Dump {
	d.bizs, d.periods, d.changes = maps.Clone(d.bizs), maps.Clone(d.periods), slices.Clone(d.changes)
	return d
}

// Dump takes a backup.
func (s *Store) Dump() Dump {
	defer s.lock()()
	return s.tables.clone()
}

// Restore goes back to a backup.
func (s *Store) Restore(d Dump) {
	defer s.lock()()
	s.tables, s.life.Tables = d.clone(), s.newMark()
}

// Clone copies the whole store, the registry too. Leases are not copied.
func (s *Store) Clone() *Store {
	clone := New()
	clone.Become(s)
	return clone
}

// Become replaces the whole store with a copy of another, as a restore of a backup does.
func (s *Store) Become(other *Store) {
	defer s.lock()()
	s.become(other)
	s.life.Tables = s.newMark()
}

func (s *Store) become(other *Store) {
	defer other.lock()()
	s.tables, s.header, s.revision, s.tokens = other.tables.clone(), other.header, other.revision, max(s.tokens, other.tokens)
	s.workers, s.entries, s.original = maps.Clone(other.workers), maps.Clone(other.entries), false
	clear(s.leases)
}

// Settings implements dao.SettingsStore.
func (s *Store) Settings(context.Context) (dao.Settings, error) {
	defer s.lock()()
	return s.tables.settings, nil
}

// SwapSettings implements dao.SettingsStore.
func (s *Store) SwapSettings(_ context.Context, next dao.Settings) error {
	defer s.lock()()
	if next.Revision != s.tables.settings.Revision {
		return dao.ErrConflict
	}
	next.Revision++
	s.tables.settings = next
	return nil
}

// Notes implements dao.SettingsStore.
func (s *Store) Notes(context.Context) (dao.Notes, error) {
	defer s.lock()()
	notes := s.tables.notes
	notes.Windows = maps.Clone(notes.Windows)
	return notes, nil
}

// SwapNotes implements dao.SettingsStore.
func (s *Store) SwapNotes(_ context.Context, next dao.Notes) error {
	defer s.lock()()
	if next.Revision != s.tables.notes.Revision {
		return dao.ErrConflict
	}
	next.Revision, next.Windows = next.Revision+1, maps.Clone(next.Windows)
	s.tables.notes = next
	return nil
}

// Now implements dao.SettingsStore.
func (s *Store) Now(context.Context) (int64, error) { return time.Now().UnixMilli(), nil }

// Bizs implements dao.Sequences.
func (s *Store) Bizs(_ context.Context, codes ...string) ([]dao.Biz, error) {
	defer s.lock()()
	var rows []dao.Biz
	for _, code := range codes {
		if row, ok := s.tables.bizs[code]; ok {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// List implements dao.Sequences.
func (s *Store) List(_ context.Context, page dao.Page) ([]dao.Biz, error) {
	defer s.lock()()
	var rows []dao.Biz
	for _, code := range slices.Sorted(maps.Keys(s.tables.bizs)) {
		row := s.tables.bizs[code]
		matches := strings.HasPrefix(code, page.Prefix) && strings.Contains(strings.ToLower(code+"\x00"+row.Description), strings.ToLower(page.Search))
		matches = matches && (page.WithSeries || row.Parent == page.Parent)
		if code > page.After && matches && (page.Tombstones || !row.Deleted) && (row.Preload || !page.Preloaded) && len(rows) < page.Limit {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// Recent implements dao.Sequences.
func (s *Store) Recent(_ context.Context, limit int) ([]dao.Biz, error) {
	defer s.lock()()
	rows := slices.DeleteFunc(slices.Collect(maps.Values(s.tables.bizs)), func(row dao.Biz) bool { return row.HintTime == 0 || row.Deleted })
	slices.SortFunc(rows, func(a, b dao.Biz) int {
		return cmp.Or(cmp.Compare(b.HintTime, a.HintTime), cmp.Compare(a.Code, b.Code))
	})
	bizs := slices.DeleteFunc(slices.Clone(rows), func(row dao.Biz) bool { return row.Parent != "" })
	series := slices.DeleteFunc(rows, func(row dao.Biz) bool { return row.Parent == "" })
	return slices.Concat(bizs[:min(limit, len(bizs))], series[:min(limit, len(series))]), nil
}

// Change implements dao.Sequences.
func (s *Store) Change(_ context.Context, code string, edit dao.Edit) (dao.Biz, error) {
	defer s.lock()()
	return s.change(code, edit)
}

// ChangeAll implements dao.Sequences.
func (s *Store) ChangeAll(_ context.Context, codes []string, edit dao.Edit, periods []dao.Counter) error {
	defer s.lock()()
	before := s.tables.clone()
	for _, code := range codes {
		if _, err := s.change(code, edit); err != nil {
			s.tables = before
			return err
		}
	}
	for _, p := range periods {
		old := s.counter(p.Code, p.Period)
		s.write(old, max(old.MaxID, p.MaxID), dao.Hint{})
	}
	return nil
}

func (s *Store) change(code string, edit dao.Edit) (dao.Biz, error) {
	if s.tables.settings.Fence == dao.MovedFence {
		return dao.Biz{}, dao.ErrMoved
	}
	old, found := s.tables.bizs[code]
	old.Code = code
	row, err := edit(old, found)
	if err != nil {
		return dao.Biz{}, err
	}
	row.Code, row.Version, row.Generation, row.UpdateTime = code, old.Version+1, old.Generation+1, time.Now().UTC()
	row.SeriesCount, row.ParentGeneration = old.SeriesCount, 0
	s.tables.bizs[code] = row
	if row.Parent != old.Parent {
		s.countSeries(row.Parent, 1)
		s.countSeries(old.Parent, -1)
	}
	s.tables.changes = append(s.tables.changes, change{dao.Mark{Number: int64(len(s.tables.changes)), Token: s.newMark()}, code})
	return row, nil
}

// Changes implements dao.Sequences.
func (s *Store) Changes(_ context.Context, since dao.Mark) (dao.Changes, error) {
	defer s.lock()()
	log := s.tables.changes
	changes := dao.Changes{Mark: log[len(log)-1].mark}
	changes.All = since.Number >= int64(len(log)) || log[since.Number].mark != since
	if !changes.All {
		for _, c := range log[since.Number+1:] {
			changes.Codes = append(changes.Codes, c.code)
		}
	}
	return changes, nil
}
