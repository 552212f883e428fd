// Package resp serves bizs over the Redis protocol, so that a caller of INCR need only change its address.
//
// redcon parses and encodes. The connection loop is here, since redcon's own buffers a command, and the
// answers to a pipeline, without a limit.
package resp

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/tidwall/redcon"

	"github.com/idmint/idmint/handler/metrics"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// Limits.
const (
	maxConnections = 10_000
	maxBuffer      = 16 << 10 // for one command, and for answers before they are sent
	stallTimeout   = 10 * time.Second
	idleTimeout    = time.Hour // pools keep idle connections, and some fail on a closed one
)

// Catalog is where IDs come from.
type Catalog interface {
	Draw(context.Context, biz.Request, *service.Batch) error
}

// Server serves connections.
type Server struct {
	catalog Catalog
	meter   *metrics.Route
	version string
	ctx     context.Context // ends when Stop runs out of time
	abort   context.CancelFunc
	served  sync.WaitGroup

	mu       sync.RWMutex
	listener net.Listener
	conns    map[net.Conn]struct{}
	stopping bool
}

// NewServer makes a server.
func NewServer(catalog Catalog, m *metrics.Metrics, version string) *Server {
	s := &Server{catalog: catalog, meter: m.Route("resp"), version: version, conns: map[net.Conn]struct{}{}}
	s.ctx, s.abort = context.WithCancel(context.Background())
	return s
}

// Serve serves until Stop.
func (s *Server) Serve(l net.Listener) error {
	s.mu.Lock()
	if s.listener = l; s.stopping {
		_ = l.Close()
	}
	s.mu.Unlock()
	for {
		conn, err := l.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return err
		case err != nil: // out of file descriptors, most likely
			_ = service.Sleep(s.ctx, 50*time.Millisecond)
		case !s.admit(conn):
			_, _ = conn.Write(redcon.AppendError(nil, "ERR max number of clients reached"))
			_ = conn.Close()
		}
	}
}

func (s *Server) admit(conn net.Conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping || len(s.conns) == maxConnections {
		return false
	}
	s.conns[conn] = struct{}{}
	s.served.Go(func() {
		s.serve(conn)
		_ = conn.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, conn)
	})
	return true
}

// Stop closes the listener, and answers the commands that have been read, until ctx ends.
func (s *Server) Stop(ctx context.Context) {
	s.each(func(conn net.Conn) error { return conn.SetReadDeadline(time.Unix(1, 0)) })
	defer s.abort()
	defer context.AfterFunc(ctx, func() {
		s.abort()
		s.each(net.Conn.Close)
	})()
	s.served.Wait()
}

func (s *Server) each(end func(net.Conn) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping = true; s.listener != nil {
		_ = s.listener.Close()
	}
	for conn := range s.conns {
		_ = end(conn)
	}
}

// await sets how long the next read may wait, unless the server is stopping.
func (s *Server) await(conn net.Conn, deadline time.Time) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return !s.stopping && conn.SetReadDeadline(deadline) == nil
}

func (s *Server) serve(conn net.Conn) {
	session := session{server: s, protocol: 2}
	in := make([]byte, 0, 1<<10)
	for deadline := time.Now().Add(idleTimeout); s.await(conn, deadline); {
		n, err := conn.Read(in[len(in):cap(in)])
		if err != nil {
			return
		}
		began, wasWhole := s.meter.Begin(), len(in) == 0
		in = in[:len(in)+n]
		rest, open := session.answer(in, func() bool { return send(conn, &session.out) })
		s.meter.Time(began)
		switch {
		case !send(conn, &session.out) || !open:
			return
		case len(rest) == 0:
			deadline = time.Now().Add(idleTimeout)
		case wasWhole || len(rest) < len(in): // a command has begun
			deadline = time.Now().Add(stallTimeout)
		}
		if in = append(in[:0], rest...); len(in) == cap(in) {
			in = append(make([]byte, 0, 2*len(in)), in...)
		}
	}
}

func send(conn net.Conn, out *[]byte) bool {
	if len(*out) == 0 {
		return true
	}
	_ = conn.SetWriteDeadline(time.Now().Add(stallTimeout))
	_, err := conn.Write(*out)
	*out = (*out)[:0]
	return err == nil
}
