// Package client is the Go client of idmint. It needs only the standard library.
//
// [Client.Next] issues the numbers of a biz from ranges that it holds in memory, so it seldom waits for
// the network, and keeps working for a while when no server does. [Client.Biz] and [Client.Series] give a
// quicker way to the same ranges. The methods that take a count each fetch a batch.
//
// It keeps these rules:
//
//  1. A number of a range is issued at most once. What is left at exit is a gap.
//  2. All IDs come from one store, since two stores count through the same numbers.
//  3. An answer that is cut off, or is not what was asked for, is discarded whole.
//  4. Ranges that an admin has outdated are dropped, as soon as a node can be asked.
package client

import (
	"cmp"
	"container/list"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Config says how to reach a deployment. Only Servers is required.
type Config struct {
	// Servers are base URLs, such as "http://10.0.0.1:8080". The client begins with the first, and stays
	// with a server for as long as it works.
	Servers []string

	// Token is the caller token of every biz that is not in Tokens.
	Token string

	// Tokens holds caller tokens by biz.
	Tokens map[string]string

	// Cover is how long the ranges of a biz should last with no server, at the rate of late. A longer one
	// leaves larger gaps at exit. The default is ten minutes.
	Cover time.Duration

	// SnowflakeAge is the most time between the request for a snowflake ID and the call of
	// [Client.NextSnowflake] that gets it. The default is one second.
	SnowflakeAge time.Duration

	// Timeout bounds one request to one server. It should exceed the servers' request_timeout. The default
	// is three seconds.
	Timeout time.Duration

	// Transport makes the requests, for instance with private TLS roots. By default the client has
	// connections of its own.
	Transport http.RoundTripper
}

// Client issues IDs. It is safe for concurrent use, and a program needs only one. Make it with [New].
type Client struct {
	pool   *pool
	token  string
	tokens map[string]string
	cover  time.Duration
	began  time.Time // the origin of the client's times

	snowflakes   *Sequence
	snowflakeAge time.Duration

	life    context.Context // ends at Close
	end     context.CancelFunc
	flights sync.WaitGroup

	// snapshot has the buffers of bizs, for Next to read without the lock. It may lag.
	snapshot atomic.Pointer[map[string]*buffer]

	unheld sync.Map // the codes of the bizs that give no ranges, for Keys

	mu      sync.Mutex
	buffers map[key]*buffer
	series  list.List // of the buffers of series, the one that was used longest ago first
	misses  int       // of the snapshot, since it was made
}

// New checks the configuration and makes a client. It contacts no server.
func New(cfg Config) (*Client, error) {
	if len(cfg.Servers) == 0 {
		return nil, invalid("Servers is empty")
	}
	if cfg.Cover < 0 || cfg.Timeout < 0 || cfg.SnowflakeAge < 0 {
		return nil, invalid("Cover, Timeout and SnowflakeAge may not be negative")
	}
	if !fitsHeader(cfg.Token) {
		return nil, invalid("Token holds a control character")
	}
	for biz, token := range cfg.Tokens {
		if !fitsHeader(token) {
			return nil, invalid("Tokens[%q] holds a control character", biz)
		}
	}
	p := &pool{transport: cfg.Transport, timeout: cmp.Or(cfg.Timeout, 3*time.Second)}
	for i, base := range cfg.Servers {
		u, err := url.Parse(base)
		if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || u.User != nil || strings.ContainsAny(base, "?#") {
			return nil, invalid("Servers[%d] must be a URL like http://host:8080, with no user or query", i)
		}
		p.servers = append(p.servers, &server{base: strings.TrimRight(base, "/")})
	}
	if p.transport == nil {
		// The idle time is below the servers', so that it is the client that hangs up.
		p.own = &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute}
		p.transport = p.own
	}
	c := &Client{
		pool: p, token: cfg.Token, tokens: maps.Clone(cfg.Tokens), cover: cmp.Or(cfg.Cover, 10*time.Minute),
		began: time.Now(), snowflakeAge: cmp.Or(cfg.SnowflakeAge, time.Second), buffers: map[key]*buffer{},
	}
	c.snowflakes = c.sequence(key{kind: ofSnowflakes})
	c.life, c.end = context.WithCancel(context.Background())
	c.snapshot.Store(new(map[string]*buffer))
	return c, nil
}

// Close drops the ranges that the client holds, and stops its goroutines. Calls that are waiting, and
// later ones, fail with [ErrClosed]. It may be called more than once, and always returns nil.
func (c *Client) Close() error {
	c.mu.Lock()
	c.end()
	c.mu.Unlock()
	c.DropRanges()
	c.flights.Wait()
	if c.pool.own != nil {
		c.pool.own.CloseIdleConnections()
	}
	return nil
}

func (c *Client) now() time.Duration { return time.Since(c.began) }

type kind int

const (
	ofBiz kind = iota
	ofSeries
	ofSnowflakes
)

// key names where IDs come from.
type key struct {
	kind        kind
	biz, series string
}

// bizRequest asks a segment route for count IDs.
func (c *Client) bizRequest(route string, k key, count int64) request {
	token, ok := c.tokens[k.biz]
	if !ok {
		token = c.token
	}
	path := fmt.Sprintf("/segment/%s/%s?count=%d", route, url.PathEscape(k.biz), count)
	if k.kind == ofSeries {
		path += "&series=" + url.QueryEscape(k.series)
	}
	return request{path: path, token: token, stored: true}
}

// check refuses the codes that would change the route. The server judges the rest.
func (k key) check() error {
	if k.kind != ofSnowflakes && (k.biz == "" || k.biz[0] == '.' || len(k.biz) > 1024 || strings.Contains(k.biz, "/")) {
		return invalid("%.40q is not a biz code", k.biz)
	}
	if k.kind == ofSeries && (k.series == "" || len(k.series) > 1024) {
		return invalid("%.40q is not the name of a series", k.series)
	}
	return nil
}

func fitsHeader(token string) bool {
	return !strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r == 0x7f })
}
