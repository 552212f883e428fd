// Package resp serves bizs over the Redis protocol, so that a caller of INCR need only change its address.
//
// redcon parses and encodes. The connection loop is here, since redcon's own buffers a command, and the
// answers to a pipeline, without a limit.
package resp

import (
	"context"
	"math"
	"net"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/handler/metrics"
	"github.com/idmint/idmint/handler/transport"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// Limits.
const (
	maxConnections = math.MaxInt32 // max_connections is what bounds them
	maxBuffer      = 16 << 10      // for one command, and for answers before they are sent
	stallTimeout   = 10 * time.Second
	idleTimeout    = time.Hour // pools keep idle connections, and some fail on a closed one
)

// TooManyConnections is Redis's own refusal.
const TooManyConnections = "-ERR max number of clients reached\r\n"

// Catalog is where IDs come from.
type Catalog interface {
	TryDraw(biz.Request, *service.Batch) bool
	Draw(context.Context, biz.Request, *service.Batch) error
	Peek(context.Context, biz.Request) (dao.Biz, error)
	Definition(context.Context, biz.Request) (dao.Biz, error)
}

// Server serves connections.
type Server struct {
	catalog        Catalog
	meter          *metrics.Route
	version        string
	requestTimeout time.Duration
	slots          *semaphore.Weighted // one for each open connection

	stopping, aborted context.Context // end when Stop begins, and when it runs out of time
	stop, abort       context.CancelFunc
}

// NewServer makes a server.
func NewServer(catalog Catalog, m *metrics.Metrics, version string, requestTimeout time.Duration) *Server {
	s := &Server{catalog: catalog, meter: m.Route("resp"), version: version, requestTimeout: requestTimeout, slots: semaphore.NewWeighted(maxConnections)}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.aborted, s.abort = context.WithCancel(context.Background())
	return s
}

// Serve serves until Stop.
func (s *Server) Serve(l net.Listener) error {
	context.AfterFunc(s.stopping, func() { _ = l.Close() })
	for {
		conn, err := transport.Accept(l)
		if err != nil {
			return err
		}
		if s.stopping.Err() == nil && s.slots.TryAcquire(1) {
			go s.hold(conn)
			continue
		}
		_, _ = conn.Write([]byte(TooManyConnections))
		_ = conn.Close()
	}
}

// hold serves a connection in its slot. A stop ends its read, and an abort closes it.
func (s *Server) hold(conn net.Conn) {
	defer s.slots.Release(1)
	defer conn.Close()
	defer context.AfterFunc(s.stopping, func() { _ = conn.SetReadDeadline(time.Unix(1, 0)) })()
	defer context.AfterFunc(s.aborted, func() { _ = conn.Close() })()
	s.serve(conn)
}

// Stop closes the listener, and answers the commands that have been read, until ctx ends.
func (s *Server) Stop(ctx context.Context) {
	s.stop()
	defer s.abort()
	defer context.AfterFunc(ctx, s.abort)()
	_ = s.slots.Acquire(context.Background(), maxConnections) // which waits for every connection
	s.slots.Release(maxConnections)
}

// await sets how long the next read may wait. It looks for a stop afterwards, since it may have just
// replaced the stop's deadline.
func (s *Server) await(conn net.Conn, deadline time.Time) bool {
	return conn.SetReadDeadline(deadline) == nil && s.stopping.Err() == nil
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
		if len(in) == cap(in) && cap(in) < maxBuffer { // a long command, or a pipeline
			in = make([]byte, 0, 2*cap(in))
		}
		in = append(in[:0], rest...)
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
