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
	phases
)

// timeouts is how long each phase may last.
type timeouts [phases]time.Duration

const (
	watchEvery = time.Second
	wholeSize  = 65 << 10 // an answer up to this size leaves in one write
)

// conn is a connection that times itself out, and can gather writes.
//
// net/http's own timeouts read the clock and move a timer four times in each request, which costs a
// fifteenth of a node's speed. Here a request only counts, and a timer looks at the count.
type conn struct {
	net.Conn
	timeouts *timeouts
	step     atomic.Uint64 // grows with each change of phase. Modulo phases, it is the phase

	mu    sync.Mutex
	timer *time.Timer // nil once closed
	seen  uint64
	stuck time.Duration

	gathered *[]byte // nil unless gathering
}

type connKey struct{}

func newConn(raw net.Conn, t *timeouts) *conn {
	c := &conn{Conn: raw, timeouts: t}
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

// gather runs write with its output collected in buffer, and then sent. net/http sends an answer over
// 4 KiB in pieces. If the node is killed between two, nginx has begun to pass the answer on, and
// cannot ask another node.
func gather(r *http.Request, buffer *[]byte, write func()) {
	c := r.Context().Value(connKey{}).(*conn)
	c.gathered = buffer
	write()
	_ = c.flush() // the caller has gone, which net/http will notice
	c.gathered = nil
}

func (c *conn) Write(p []byte) (int, error) {
	if c.gathered == nil {
		return c.Conn.Write(p)
	}
	if *c.gathered = append(*c.gathered, p...); len(*c.gathered) < wholeSize {
		return len(p), nil
	}
	return len(p), c.flush()
}

func (c *conn) flush() error {
	_, err := c.Conn.Write(*c.gathered)
	*c.gathered = (*c.gathered)[:0]
	return err
}
