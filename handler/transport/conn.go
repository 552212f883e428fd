package transport

import (
	"errors"
	"math"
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

func newTimeouts(requestTimeout time.Duration) *timeouts {
	return &timeouts{
		reading: 10 * time.Second,
		serving: 30*time.Second + requestTimeout,
		lengthy: 10 * time.Minute,
		idle:    75 * time.Second, // longer than nginx keeps an upstream connection
	}
}

const (
	watchEvery = time.Second
	lingerFor  = 500 * time.Millisecond
)

// listener accepts conns.
type listener struct {
	net.Listener
	timeouts *atomic.Pointer[timeouts]
	buffers  *sync.Pool
}

func newListener(l net.Listener, t *atomic.Pointer[timeouts]) listener {
	return listener{l, t, &sync.Pool{New: func() any { return new([]byte) }}}
}

func (l listener) Accept() (net.Conn, error) {
	raw, err := Accept(l.Listener)
	if err != nil {
		return nil, err
	}
	return newConn(raw, l.timeouts, l.buffers), nil
}

// Accept fails only once the listener is closed, so that the lack of a file descriptor stops no server.
func Accept(l net.Listener) (net.Conn, error) {
	for ; ; time.Sleep(50 * time.Millisecond) {
		if c, err := l.Accept(); err == nil || errors.Is(err, net.ErrClosed) {
			return c, err
		}
	}
}

// conn is a connection that times itself out, and can gather writes.
//
// A server's own timeouts read the clock and move a timer four times in each request, which costs a
// fifteenth of a node's speed. Here a request only counts, and a timer looks at the count.
type conn struct {
	net.Conn
	timeouts *atomic.Pointer[timeouts]
	buffers  *sync.Pool    // of *[]byte
	step     atomic.Uint64 // grows with each change of phase. Modulo phases, it is the phase

	spare    *places // nil unless it has a spare place
	screened bool    // its first request has been looked at

	mu    sync.Mutex
	timer *time.Timer // nil once closed
	seen  uint64
	stuck time.Duration

	lingers  atomic.Bool // the caller may still be sending, and a reset could destroy its answer
	gathered *[]byte     // nil unless gathering
	awaited  int         // the size at which that ends
}

type connKey struct{}

func newConn(raw net.Conn, t *atomic.Pointer[timeouts], buffers *sync.Pool) *conn {
	c := &conn{Conn: raw, timeouts: t, buffers: buffers, spare: sparePlaceOf(raw)}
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
	c.stuck += watchEvery
	if c.stuck >= c.timeouts.Load()[c.seen%phases] {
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
	if c.lingers.Swap(false) {
		time.AfterFunc(lingerFor, func() { _ = c.Conn.Close() })
		return c.CloseWrite()
	}
	return c.Conn.Close()
}

// CloseWrite lets a server deliver an error to a caller that is still sending.
func (c *conn) CloseWrite() error {
	if tcp, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return tcp.CloseWrite()
	}
	return nil
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	begins := n > 0 && c.step.Load()%phases == idle
	if begins {
		c.enter(reading)
	}
	if c.spare != nil && n > 0 && (begins || !c.screened) {
		c.screened = true
		if err := c.screen(p[:n]); err != nil {
			return 0, err
		}
	}
	return n, err
}

func connOf(r *http.Request) *conn { return r.Context().Value(connKey{}).(*conn) }

// AllowTime gives a request, which must be an admin's, longer than others get.
func AllowTime(r *http.Request) { connOf(r).enter(lengthy) }

// gatherUntil holds back writes until they reach a size. Both servers send an answer that is larger
// than their buffer in pieces. If the node is killed between two, nginx has begun to pass the answer
// on, and cannot ask another node.
func (c *conn) gatherUntil(size int) {
	c.awaited = size
	if c.gathered == nil {
		c.gathered = c.buffers.Get().(*[]byte)
	}
}

// gather is gatherUntil for net/http, which does not tell an answer's size.
func gather(r *http.Request, write func()) {
	c := connOf(r)
	c.gatherUntil(math.MaxInt)
	write()
	_ = c.sendGathered() // if the caller has gone, net/http will notice
}

func (c *conn) sendGathered() error {
	_, err := c.Conn.Write(*c.gathered)
	*c.gathered = (*c.gathered)[:0]
	c.buffers.Put(c.gathered)
	c.gathered = nil
	return err
}

func (c *conn) Write(p []byte) (int, error) {
	if c.gathered == nil {
		return c.Conn.Write(p)
	}
	*c.gathered = append(*c.gathered, p...)
	if len(*c.gathered) < c.awaited {
		return len(p), nil
	}
	return len(p), c.sendGathered()
}
