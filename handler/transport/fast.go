package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"
)

const fastWriteBuffer = 2 << 10

var parameterName = regexp.MustCompile(`:\w+`)

// FastServer is fasthttp. It only routes: parsing, checks and encoding are those of the Gin listener,
// behind Exchange.
type FastServer struct {
	middleware *Middleware
	server     *fasthttp.Server
	timeouts   atomic.Pointer[timeouts]
	routes     map[string]*route // by path, without the name of a parameter
	exchanges  sync.Pool
	stopped    context.Context
	stop       context.CancelFunc
}

// NewFastServer makes a server with no routes.
func NewFastServer(m *Middleware, requestTimeout time.Duration) *FastServer {
	s := &FastServer{middleware: m, routes: map[string]*route{}}
	s.stopped, s.stop = context.WithCancel(context.Background())
	s.timeouts.Store(newTimeouts(requestTimeout))
	s.exchanges.New = func() any { return new(fastExchange) }
	debug, _ := zap.NewStdLogAt(m.Log, zap.DebugLevel) // it logs only what callers did wrong
	s.server = &fasthttp.Server{
		Handler: s.serve, ErrorHandler: s.refuse, Logger: debug, SecureErrorLogMessage: true,
		ReadBufferSize: maxHeaderBytes, WriteBufferSize: fastWriteBuffer, MaxRequestBodySize: maxFormBytes, DisablePreParseMultipartForm: true,
		NoDefaultServerHeader: true, NoDefaultContentType: true, LazyRequestTime: true, CloseOnShutdown: true,
		ConnState: func(c net.Conn, state fasthttp.ConnState) {
			switch state {
			case fasthttp.StateActive: // which comes with a request's first byte, even one that a pipeline brought earlier
				c.(*conn).enter(reading)
			case fasthttp.StateIdle:
				c.(*conn).enter(idle)
			}
		},
	}
	return s
}

type route struct {
	methods []string
	run     func(Exchange, Endpoint)
	serve   Endpoint
}

// Handle implements Router.
func (s *FastServer) Handle(methods Methods, path string, serve Endpoint) {
	s.routes[parameterName.ReplaceAllString(path, ":")] = &route{methods.list(), s.middleware.wrap(path), serve}
}

// Serve serves until Stop.
func (s *FastServer) Serve(l net.Listener) error {
	context.AfterFunc(s.stopped, func() { _ = l.Close() }) // in case Stop came first
	return s.server.Serve(newListener(l, &s.timeouts))
}

// Stop closes the listener, and lets requests finish until ctx ends. fasthttp closes only idle
// connections, so the others are left to time out.
func (s *FastServer) Stop(ctx context.Context) {
	s.timeouts.Store(&timeouts{serving: s.timeouts.Load()[serving]})
	_ = s.server.ShutdownWithContext(ctx)
	s.timeouts.Store(new(timeouts))
	s.stop()
}

func (s *FastServer) serve(c *fasthttp.RequestCtx) {
	x := s.exchanges.Get().(*fastExchange)
	defer s.finish(x)
	x.c = c
	c.Conn().(*conn).enter(serving)
	if raw := c.URI().PathOriginal(); x.rawPath != string(raw) {
		s.locate(x, string(raw))
	}
	switch {
	case x.route == nil:
		s.middleware.unrouted(x, "")
	case !slices.Contains(x.route.methods, x.Method()):
		s.middleware.unrouted(x, strings.Join(x.route.methods, ", "))
	default:
		x.route.run(x, x.route.serve)
	}
}

// finish keeps a panic to its request, as net/http does.
func (s *FastServer) finish(x *fastExchange) {
	if cause := recover(); cause != nil {
		s.middleware.writeProblem(x, "none", fmt.Errorf("panic: %v", cause))
	}
	x.c = nil
	s.exchanges.Put(x)
}

func (s *FastServer) locate(x *fastExchange, rawPath string) {
	x.rawPath, x.path = rawPath, rawPath
	if path, err := url.PathUnescape(rawPath); err == nil {
		x.path = path
	}
	end := len(strings.TrimSuffix(x.path, "/"))
	last := strings.LastIndexByte(x.path[:end], '/') + 1
	x.route, x.param = s.routes[x.path[:last]+":"+x.path[end:]], x.path[last:end]
	if x.route == nil || x.param == "" {
		x.route = s.routes[x.path]
	}
}

// refuse answers a request that could not be read.
func (s *FastServer) refuse(c *fasthttp.RequestCtx, err error) {
	c.Conn().(*conn).lingers.Store(true)
	status := http.StatusBadRequest
	if _, tooLong := errors.AsType[*fasthttp.ErrSmallBuffer](err); tooLong {
		status = http.StatusRequestHeaderFieldsTooLarge
	}
	if errors.Is(err, fasthttp.ErrBodyTooLarge) {
		s.middleware.refuse(&fastExchange{c: c}, tooLarge(maxFormBytes))
	} else {
		c.Error(http.StatusText(status), status)
	}
}

// fastExchange is an Exchange on fasthttp. That reuses its bytes, so every string here is a copy. A path
// or query is copied only if it differs from that of the exchange's last request.
type fastExchange struct {
	c *fasthttp.RequestCtx

	route                               *route
	rawPath, path, param, method, query string
}

func remember(last *string, now []byte) string {
	if *last != string(now) {
		*last = string(now)
	}
	return *last
}

func (x *fastExchange) Method() string { return remember(&x.method, x.c.Method()) }
func (x *fastExchange) Path() string   { return x.path }
func (x *fastExchange) Peer() string   { return x.c.RemoteAddr().String() }
func (x *fastExchange) Param() string  { return x.param }
func (x *fastExchange) Query() string  { return remember(&x.query, x.c.URI().QueryString()) }

func (x *fastExchange) Header(name string) string {
	values := x.c.Request.Header.PeekAll(name)
	if len(values) == 0 {
		return ""
	}
	return string(bytes.Join(values, []byte{','}))
}

func (x *fastExchange) Body() io.Reader {
	if body := x.c.PostBody(); len(body) > 0 {
		return bytes.NewReader(body)
	}
	return nil
}

func (x *fastExchange) SetHeader(name string, value []string) {
	if name == "Content-Type" { // which has a field of its own
		x.c.SetContentType(value[0])
	} else {
		x.c.Response.Header.SetCanonical([]byte(name), []byte(value[0]))
	}
}

func (x *fastExchange) Send(status int, body []byte) {
	x.c.SetStatusCode(status)
	x.c.SetBody(body)
	if len(body) > fastWriteBuffer/2 && !x.c.IsHead() {
		x.c.Response.Header.SetContentLength(len(body))
		x.c.Conn().(*conn).gatherUntil(len(x.c.Response.Header.Header()) + len(body))
	}
}

func (x *fastExchange) Stream(length int64, body io.ReadCloser) { x.c.SetBodyStream(body, int(length)) }
