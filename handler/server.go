package handler

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"
)

const maxHeaderBytes = 16 << 10

// Server is an HTTP server with the limits that every listener has.
type Server struct {
	http     *http.Server
	timeouts timeouts
}

// NewServer makes a server.
func NewServer(h http.Handler, requestTimeout time.Duration, log *zap.Logger) Server {
	return Server{
		http: &http.Server{ //nolint:gosec // conn keeps the timeouts
			Handler:        h,
			MaxHeaderBytes: maxHeaderBytes - 4096, // net/http allows 4 KiB more than it is told
			ErrorLog:       zap.NewStdLog(log),
			ConnContext:    func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) },
			ConnState: func(c net.Conn, state http.ConnState) {
				switch state {
				case http.StateActive:
					c.(*conn).enter(serving)
				case http.StateIdle:
					c.(*conn).enter(idle)
				}
			},
		},
		timeouts: timeouts{
			reading: 10 * time.Second,
			serving: 30*time.Second + requestTimeout,
			lengthy: 10 * time.Minute,
			idle:    75 * time.Second, // longer than nginx keeps an upstream connection
		},
	}
}

// Serve serves until Stop.
func (s Server) Serve(l net.Listener) error {
	return s.http.Serve(listener{l, &s.timeouts, &sync.Pool{New: func() any { return new([]byte) }}})
}

// Stop closes the listener, and lets requests finish until ctx ends.
func (s Server) Stop(ctx context.Context) {
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close()
	}
}

type listener struct {
	net.Listener
	timeouts *timeouts
	buffers  *sync.Pool
}

func (l listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return newConn(c, l.timeouts, l.buffers), nil
}
