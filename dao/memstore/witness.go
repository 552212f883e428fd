package memstore

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/idmint/idmint/dao"
)

// Entries implements dao.Witness.
func (s *Store) Entries(_ context.Context, keys ...string) ([]dao.Entry, error) {
	defer s.lock()()
	entries := make([]dao.Entry, len(keys))
	for i, key := range keys {
		entries[i] = s.entries[key]
		entries[i].Key = key
	}
	return entries, nil
}

// Scan implements dao.Witness.
func (s *Store) Scan(_ context.Context, prefix, after string, limit int) ([]dao.Entry, error) {
	defer s.lock()()
	var entries []dao.Entry
	for _, key := range slices.Sorted(maps.Keys(s.entries)) {
		if strings.HasPrefix(key, prefix) && key > prefix+after && len(entries) < limit {
			entries = append(entries, s.entries[key])
		}
	}
	return entries, nil
}

// Apply implements dao.Witness.
func (s *Store) Apply(_ context.Context, identity string, w dao.Write) (int64, error) {
	defer s.lock()()
	if !s.isFile && s.header.Fence() != identity {
		return 0, dao.ErrRegistryChanged
	}
	for _, c := range w.If {
		if !c.Holds(s.entries[c.Key]) {
			return 0, dao.ErrConflict
		}
	}
	s.revision++
	for _, e := range w.Put {
		e.Revision = s.revision
		s.entries[e.Key] = e
	}
	for _, key := range w.Delete {
		delete(s.entries, key)
	}
	return s.revision, nil
}

// NewFile makes an empty store that stands for the embedded store's witness, which is no registry.
func NewFile() *Store {
	s := New()
	s.isFile = true
	return s
}

// IsOriginal implements dao.WitnessFile. A store that has Become another is a copy.
func (s *Store) IsOriginal(context.Context) (bool, error) {
	defer s.lock()()
	return s.original, nil
}

// Claim implements dao.WitnessFile.
func (s *Store) Claim(context.Context) error {
	defer s.lock()()
	s.original = true
	return nil
}
