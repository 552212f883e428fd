package memstore

import (
	"context"
	"maps"
	"strconv"
	"sync"

	"github.com/idmint/idmint/dao"
)

// Shared implements dao.Shared.
type Shared struct {
	mu       sync.Mutex
	life     int
	nonces   int
	draws    int
	ranges   map[string]sharedRange
	snapshot map[string]sharedRange
}

type sharedRange struct {
	dao.Range
	used, refill      int64
	generation, nonce string
	life, nonceLife   int
}

// NewShared makes an empty one.
func NewShared() *Shared {
	return &Shared{life: 1, ranges: map[string]sharedRange{}, snapshot: map[string]sharedRange{}}
}

// drawsPerSnapshot is how stale a snapshot can be.
const drawsPerSnapshot = 16

// Rewind begins a new life from the last snapshot.
func (s *Shared) Rewind() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.life, s.ranges = s.life+1, maps.Clone(s.snapshot)
}

// Draw implements dao.Shared.
func (s *Shared) Draw(_ context.Context, key, generation string, n int64, _ string) (drawn dao.Drawn, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.draws++
	if s.draws%drawsPerSnapshot == 0 {
		s.snapshot = maps.Clone(s.ranges)
	}
	r, due := s.ranges[key], true
	if r.life == s.life && r.generation == generation && r.used+n <= r.Len() {
		drawn.Range, due = r.Skip(r.used).Head(n), r.used < r.refill && r.used+n >= r.refill
		r.used += n
		drawn.Left = r.Len() - r.used
	}
	if due {
		s.nonces++
		if r.nonce == "" || r.nonceLife != s.life {
			r.nonce, r.nonceLife = strconv.Itoa(s.nonces), s.life
		}
		drawn.Nonce = r.nonce
	}
	s.ranges[key] = r
	return drawn, nil
}

// Install implements dao.Shared.
func (s *Shared) Install(_ context.Context, key, generation, nonce string, next dao.Range) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.ranges[key]
	if r.nonce != nonce || r.nonceLife != s.life {
		return dao.ErrConflict
	}
	if r.life != s.life || r.generation != generation || r.Stride != next.Stride || r.Last != next.First-next.Stride {
		r = sharedRange{Range: next, generation: generation, life: s.life}
	}
	r.Last, r.nonce = next.Last, ""
	r.refill = r.Len() - next.Len() + (next.Len()+9)/10
	s.ranges[key] = r
	return nil
}
