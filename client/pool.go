package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	patience     = 3 // failed rounds of all servers before a caller is told
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 2 * time.Second
	spareBytes   = 16 << 10 // for an error, or for what surrounds the IDs
)

type request struct {
	path   string
	head   bool
	token  string
	stored bool  // the answer must name its store
	limit  int64 // bytes that the IDs of the answer may take

	// parse keeps the IDs of a body, and returns the store that the body names, if any.
	parse func(header http.Header, body []byte) (store string, err error)
}

type server struct {
	base  string
	store string // as last seen; guarded by pool.mu
}

// pool chooses among the servers, and keeps to one store.
type pool struct {
	transport http.RoundTripper
	own       *http.Transport // nil if the transport is the caller's
	timeout   time.Duration

	mu      sync.Mutex
	servers []*server // in the order to try them
	store   string    // of the first answer
}

// round tries each server at most once. It returns nil, a refusal, ErrUnavailable or the context's error.
func (p *pool) round(ctx context.Context, r request) error {
	var refusal error
	var failures []error
	for _, s := range p.order() {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		store, err := p.try(ctx, s, r)
		known, foreign := p.admit(s, store, err == nil)
		if foreign != nil {
			err = foreign
		}
		if err == nil {
			p.move(s, true)
			return nil
		}
		if problemOf(err).refusal() {
			if known || errors.Is(err, ErrRateLimited) {
				return err
			}
			// This server may be of another store, where the biz does not exist.
			if refusal == nil {
				refusal = err
			}
			continue
		}
		// A caller's deadline counts too, or callers with short ones would never get past a server that hangs.
		if !errors.Is(ctx.Err(), context.Canceled) {
			p.move(s, false)
		}
		failures = append(failures, fmt.Errorf("%s: %w", s.base, err))
	}
	if refusal != nil {
		return refusal
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, errors.Join(failures...))
}

func (p *pool) order() []*server {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.servers
}

// move puts a server first or last. It replaces the list, since rounds are still reading the old one.
func (p *pool) move(s *server, first bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.servers, s)
	switch {
	case !first:
		p.servers = slices.Concat(p.servers[:i], p.servers[i+1:], []*server{s})
	case i > 0:
		p.servers = slices.Concat([]*server{s}, p.servers[:i], p.servers[i+1:])
	}
}

// admit notes the store that an answer named, and pins the first one that comes with IDs. It reports
// whether the server is known to use that store, and fails if it is known to use another.
func (p *pool) admit(s *server, store string, issued bool) (known bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if store != "" {
		s.store = store
		if issued && p.store == "" {
			p.store = store
		}
	}
	if p.store == "" || s.store == "" {
		return false, nil
	}
	if s.store != p.store {
		return false, fmt.Errorf("%w: %.80q, not %.80q", ErrWrongStore, s.store, p.store)
	}
	return true, nil
}

// try makes one request. It follows no redirect, which could take the token elsewhere.
func (p *pool) try(ctx context.Context, s *server, r request) (store string, err error) {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	defer func() {
		// Keeps DeadlineExceeded for the caller's own deadline.
		if errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("no answer within %s", p.timeout)
		}
	}()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.base+r.path, nil)
	if err != nil {
		return "", err
	}
	if r.head {
		req.Method = http.MethodHead
	}
	req.Header.Set("Accept", "application/json")
	if r.token != "" {
		req.Header.Set("Authorization", "Bearer "+r.token)
	}
	response, err := p.transport.RoundTrip(req)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	store = response.Header.Get("Idmint-Store")
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(response.Body, spareBytes)) // the status alone is an answer
		return store, parseProblem(response, body)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, r.limit+spareBytes))
	if err != nil {
		return "", err
	}
	named, err := r.parse(response.Header, body)
	if err != nil {
		return "", fmt.Errorf("malformed answer: %w", err)
	}
	if named != "" {
		store = named
	}
	if r.stored && store == "" {
		return "", errors.New("the answer names no store")
	}
	return store, nil
}

// backOff waits after a number of failed rounds. The jitter keeps clients from returning all at once.
func backOff(ctx context.Context, failures int) error {
	longest := min(firstBackoff<<min(failures-1, 10), maxBackoff)
	return sleep(ctx, longest/2+rand.N(longest/2))
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
