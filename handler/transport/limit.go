package transport

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/idmint/idmint/handler/metrics"
	"github.com/idmint/idmint/service"
)

const (
	// A refusal stays open for a moment, since closing on an unread request would reset it before it is read.
	// Each takes a file descriptor, so only a few do.
	lingeringRefusals = 32
	refusalLingers    = 100 * time.Millisecond

	// Beyond max_connections, an HTTP listener has spare places, on which it serves only health checks and admins.
	sparePlaces = 32
	// A connection makes room for a new one only once it has been idle for so long.
	callerIdle = time.Second
	spareIdle  = 50 * time.Millisecond
)

// Limit bounds the connections of several listeners together. The one that has been idle longest makes room for a new one.
// If none is idle, the new one is refused at once, so that its caller tries another node.
type Limit struct {
	callers   *places
	lingering *semaphore.Weighted
	metrics   *metrics.Metrics
	log       *zap.Logger
	warning   rate.Sometimes
}

// NewLimit makes a limit.
func NewLimit(most int64, m *metrics.Metrics, log *zap.Logger) *Limit {
	return &Limit{
		callers: newPlaces(most, callerIdle, m), lingering: semaphore.NewWeighted(lingeringRefusals), metrics: m, log: log,
		warning: rate.Sometimes{Interval: time.Minute},
	}
}

// Apply puts a listener under the limit. refusal is the answer in its protocol. One that speaks HTTP gets spare places of its own.
func (l *Limit) Apply(to net.Listener, refusal string, speaksHTTP bool) net.Listener {
	spare := newPlaces(0, spareIdle, l.metrics)
	if speaksHTTP {
		spare.most, spare.spare = sparePlaces, true
	}
	return limited{to, l, spare, refusal}
}

// TooManyConnections is the refusal in HTTP.
func TooManyConnections() string {
	body, _ := json.Marshal(ToProblem(service.Fail(ErrNotReady, "this node has max_connections open; try another node")))
	return fmt.Sprintf("HTTP/1.1 %d %s\r\nContent-Type: application/problem+json\r\nRetry-After: 1\r\nCache-Control: no-store\r\n"+
		"Connection: close\r\nContent-Length: %d\r\n\r\n%s", http.StatusServiceUnavailable, http.StatusText(http.StatusServiceUnavailable), len(body), body)
}

type limited struct {
	net.Listener
	*Limit
	spare   *places
	refusal string
}

func (l limited) Accept() (net.Conn, error) {
	for {
		raw, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		c := &counted{TCPConn: raw.(*net.TCPConn)}
		if l.callers.take(c) {
			return c, nil
		}
		l.warning.Do(func() {
			l.log.Warn("max_connections are open; idle ones are closed to make room, and if none is idle, new callers are refused",
				zap.Int64("max_connections", l.callers.most))
		})
		if l.callers.takeFromIdle(c) || l.spare.take(c) || l.spare.takeFromIdle(c) {
			return c, nil
		}
		l.metrics.ConnectionsRefused.Add(1)
		l.turnAway(raw)
	}
}

func (l limited) turnAway(c net.Conn) {
	_, _ = c.Write([]byte(l.refusal)) // a new connection has room for it
	if !l.lingering.TryAcquire(1) {
		_ = c.Close()
		return
	}
	time.AfterFunc(refusalLingers, func() {
		_ = c.Close()
		l.lingering.Release(1)
	})
}

// places holds a bounded number of connections.
type places struct {
	most    int64
	idleFor time.Duration
	spare   bool
	began   time.Time
	metrics *metrics.Metrics

	mu       sync.Mutex
	open     map[*counted]struct{}
	idle     []idleConn // as the last search found them, the longest idle first
	searched time.Time
}

type idleConn struct {
	*counted
	since int64
}

func newPlaces(most int64, idleFor time.Duration, m *metrics.Metrics) *places {
	return &places{most: most, idleFor: idleFor, began: time.Now().Add(-time.Second), metrics: m, open: map[*counted]struct{}{}}
}

func (p *places) now() int64 { return int64(time.Since(p.began)) }

func (p *places) take(c *counted) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if int64(len(p.open)) >= p.most {
		return false
	}
	c.places = p
	c.idleSince.Store(p.now())
	p.open[c] = struct{}{}
	p.metrics.Connections.Add(1)
	return true
}

func (p *places) takeFromIdle(c *counted) bool {
	for idle := p.longestIdle(); idle != nil; idle = p.longestIdle() {
		_ = idle.Close()
		if p.take(c) { // unless another listener was quicker
			return true
		}
	}
	return false
}

// longestIdle searches all connections only now and then, so that a flood does not make each new one pay for that.
func (p *places) longestIdle() *counted {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		if len(p.idle) == 0 && time.Since(p.searched) >= p.idleFor/10 {
			p.search()
		}
		if len(p.idle) == 0 {
			return nil
		}
		next := p.idle[0]
		p.idle = p.idle[1:]
		if _, isOpen := p.open[next.counted]; isOpen && next.idleSince.Load() == next.since {
			return next.counted
		}
	}
}

func (p *places) search() {
	p.idle, p.searched = nil, time.Now()
	latest := p.now() - int64(p.idleFor)
	for c := range p.open {
		if since := c.idleSince.Load(); since != 0 && since <= latest {
			p.idle = append(p.idle, idleConn{c, since})
		}
	}
	slices.SortFunc(p.idle, func(a, b idleConn) int { return cmp.Compare(a.since, b.since) })
}

// counted is a connection that has a place.
type counted struct {
	*net.TCPConn
	places    *places
	idleSince atomic.Int64 // when it was opened, or last answered; 0 once the caller has sent more
}

func (c *counted) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	if n > 0 {
		c.idleSince.Store(0)
	}
	return n, err
}

func (c *counted) Write(p []byte) (int, error) {
	c.idleSince.Store(0)
	defer func() { c.idleSince.Store(c.places.now()) }()
	return c.TCPConn.Write(p)
}

func (c *counted) Close() error {
	p := c.places
	p.mu.Lock()
	if _, isOpen := p.open[c]; isOpen {
		delete(p.open, c)
		p.metrics.Connections.Add(-1)
	}
	p.mu.Unlock()
	return c.TCPConn.Close()
}
