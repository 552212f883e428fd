// Package objectid issues MongoDB ObjectIds: 4 bytes of seconds, 5 that are random for each process,
// and 3 of a counter.
//
// Drivers let the counter wrap, and follow the clock back, so they can repeat. Here the seconds and
// the counter are one number that only grows. To follow a clock far back, it draws other random bytes.
package objectid

import (
	"encoding/binary"
	"encoding/hex"
	"sync"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/clock"
)

const counterBits = 24

// Generator issues a process's ObjectIds.
type Generator struct {
	clock  clock.Source
	random service.Random

	mu      sync.Mutex
	process *process
	last    int64 // the seconds, then the counter
}

// process is the random bytes. It is a service.Format.
type process uint64

// New makes a generator.
func New(clock clock.Source, random service.Random) *Generator {
	return &Generator{clock: clock, random: random, process: new(process(random(1 << 40)))}
}

// Draw fills an empty batch with n ObjectIds. A counter that runs over borrows the next second.
func (g *Generator) Draw(n int64, batch *service.Batch) {
	wall, _ := g.clock()
	g.mu.Lock()
	defer g.mu.Unlock()
	if wall < (g.last>>counterBits)*1000-service.FollowsClockBack.Milliseconds() {
		g.last, g.process = 0, new(process(g.random(1<<40)))
	}
	if second := wall / 1000; second > g.last>>counterBits {
		g.last = second<<counterBits | g.random(1<<(counterBits-1))
	}
	batch.Format = g.process
	batch.Add(dao.Range{First: g.last + 1, Last: g.last + n, Stride: 1})
	g.last += n
}

// Width implements service.Format.
func (*process) Width() int { return 24 }

// Append implements service.Format.
func (p *process) Append(dst []byte, n int64) []byte {
	var id [12]byte
	binary.BigEndian.PutUint32(id[:], uint32(n>>counterBits))
	binary.BigEndian.PutUint64(id[4:], uint64(*p)<<counterBits|uint64(n)&(1<<counterBits-1))
	return hex.AppendEncode(dst, id[:])
}
