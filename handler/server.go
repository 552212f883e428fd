package handler

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

const maxHeaderBytes = 16 << 10

// Server is net/http, with the limits that every listener has.
type Server struct {
	http     *http.Server
	timeouts *atomic.Pointer[timeouts]
}

// NewServer makes a server.
func NewServer(h http.Handler, requestTimeout time.Duration, log *zap.Logger) Server {
	s := Server{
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
		timeouts: new(atomic.Pointer[timeouts]),
	}
	s.timeouts.Store(newTimeouts(requestTimeout))
	return s
}

// Serve serves until Stop.
func (s Server) Serve(l net.Listener) error {
	return s.http.Serve(newListener(l, s.timeouts))
}

// Stop closes the listener, and lets requests finish until ctx ends.
func (s Server) Stop(ctx context.Context) {
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close()
	}
}
