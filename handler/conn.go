package handler

import (
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// The phases of a connection.
const (
	reading = iota // a request's headers
	serving        // its body, its work and its answer
	idle
	lengthy // an import, an export or a profile
	phases
)

// timeouts is how long each phase may last.
type timeouts [phases]time.Duration

const watchEvery = time.Second

// conn is a connection that times itself out, and can gather writes.
//
// net/http's own timeouts read the clock and move a timer four times in each request, which costs a
// fifteenth of a node's speed. Here a request only counts, and a timer looks at the count.
type conn struct {
	net.Conn
	timeouts *timeouts
	buffers  *sync.Pool    // of *[]byte
	step     atomic.Uint64 // grows with each change of phase. Modulo phases, it is the phase

	mu    sync.Mutex
	timer *time.Timer // nil once closed
	seen  uint64
	stuck time.Duration

	gathered *[]byte // nil unless gathering
}

type connKey struct{}

func newConn(raw net.Conn, t *timeouts, buffers *sync.Pool) *conn {
	c := &conn{Conn: raw, timeouts: t, buffers: buffers}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = time.AfterFunc(watchEvery, c.watch)
	return c
}

func (c *conn) enter(phase uint64) {
	c.step.Store((c.step.Load()/phases+1)*phases + phase)
}

func (c *conn) watch() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if step := c.step.Load(); step != c.seen {
		c.seen, c.stuck = step, 0
	}
	if c.stuck += watchEvery; c.stuck >= c.timeouts[c.seen%phases] {
		_ = c.Conn.Close()
	} else if c.timer != nil {
		c.timer.Reset(watchEvery)
	}
}

func (c *conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil {
		c.timer.Stop()
		c.timer = nil
	}
	return c.Conn.Close()
}

// CloseWrite lets net/http deliver an error to a caller that is still sending.
func (c *conn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 && c.step.Load()%phases == idle {
		c.enter(reading)
	}
	return n, err
}

func connOf(r *http.Request) *conn { return r.Context().Value(connKey{}).(*conn) }

// allowTime gives a request, which must be an admin's, longer than others get.
func allowTime(r *http.Request) { connOf(r).enter(lengthy) }

// gather runs write with its output collected, and then sent. net/http sends an answer over 4 KiB in
// pieces. If the node is killed between two, nginx has begun to pass the answer on, and cannot ask
// another node.
func gather(r *http.Request, write func()) {
	c := connOf(r)
	c.gathered = c.buffers.Get().(*[]byte)
	write()
	_, _ = c.Conn.Write(*c.gathered) // if the caller has gone, net/http will notice
	*c.gathered = (*c.gathered)[:0]
	c.buffers.Put(c.gathered)
	c.gathered = nil
}

func (c *conn) Write(p []byte) (int, error) {
	if c.gathered == nil {
		return c.Conn.Write(p)
	}
	*c.gathered = append(*c.gathered, p...)
	return len(p), nil
}
