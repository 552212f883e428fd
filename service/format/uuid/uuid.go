// Package uuid issues the UUIDs of RFC 9562, and ULIDs and TypeIDs, which have 128 bits too. They are unique by chance, and need no store.
package uuid

import (
	"encoding/binary"
	"encoding/hex"
	"sync"

	"github.com/google/uuid"
	"github.com/oklog/ulid/v2"
	"go.jetify.com/typeid"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/clock"
)

const counterBits = 12

// Generator keeps a process's IDs in order. The libraries would, but after a clock that was far ahead they never come back.
type Generator struct {
	clock clock.Source

	mu   sync.Mutex
	last int64 // the milliseconds, then a counter
}

// New makes a generator.
func New(clock clock.Source) *Generator { return &Generator{clock: clock} }

// Draw fills an empty batch with n IDs in one of this package's formats. Each adds its random bits as it is written, so that a
// large batch is never in memory.
func (g *Generator) Draw(format service.Format, n int64, batch *service.Batch) {
	wall, _ := g.clock()
	g.mu.Lock()
	defer g.mu.Unlock()
	if latest := g.last >> counterBits; wall > latest || wall < latest-service.FollowsClockBack.Milliseconds() {
		g.last = wall<<counterBits - 1
	}
	batch.Format = format
	batch.Add(dao.Range{First: g.last + 1, Last: g.last + n, Stride: 1})
	g.last += n
}

// version7 has the time and the counter of a drawn number.
func version7(n int64) uuid.UUID {
	const version = 7 << counterBits
	id := uuid.New()
	binary.BigEndian.PutUint64(id[:], uint64(n>>counterBits<<16|version|n&(1<<counterBits-1)))
	return id
}

// Style is a kind of UUID. It is a service.Format.
type Style struct {
	Random  bool // version 4, and not 7
	Compact bool // no hyphens
}

// Width implements service.Format.
func (s Style) Width() int {
	if s.Compact {
		return 32
	}
	return 36
}

// Append implements service.Format.
func (s Style) Append(dst []byte, n int64) []byte {
	var id uuid.UUID
	if s.Random {
		id = uuid.New()
	} else {
		id = version7(n)
	}
	if s.Compact {
		return hex.AppendEncode(dst, id[:])
	}
	return append(dst, id.String()...)
}

// ULID is a service.Format. Its bits are those of a UUID of version 7, whose time is in the same place.
type ULID struct{}

// Width implements service.Format.
func (ULID) Width() int { return ulid.EncodedSize }

// Append implements service.Format.
func (ULID) Append(dst []byte, n int64) []byte {
	return append(dst, ulid.ULID(version7(n)).String()...)
}

// TypeID is a service.Format.
type TypeID struct {
	prefix string
	width  int
}

// NewTypeID says what is wrong with a prefix, which may be empty.
func NewTypeID(prefix string) (TypeID, error) {
	example, err := typeid.FromUUIDWithPrefix(prefix, uuid.Nil.String())
	if err != nil {
		return TypeID{}, service.Invalid("prefix must be up to 63 small letters, with _ only between them, such as cus; not %.70q", prefix)
	}
	return TypeID{prefix, len(example.String())}, nil
}

// Width implements service.Format.
func (t TypeID) Width() int { return t.width }

// Append implements service.Format.
func (t TypeID) Append(dst []byte, n int64) []byte {
	id := version7(n)
	return append(dst, typeid.Must(typeid.FromUUIDBytesWithPrefix(t.prefix, id[:])).String()...)
}
