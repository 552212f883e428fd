//go:build go1.26

package client

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
)

// fake is a deployment behind a RoundTripper. Its hosts share one counter, unless a test overrides one.
type fake struct {
	*Client
	t *testing.T

	mu                             sync.Mutex
	top, ceiling, stride, maxCount int64
	piece                          int64  // the most numbers in one range
	life                           string // more fields for an answer with ranges
	hosts                          map[string]behaviour
	requests                       []*http.Request
}

type behaviour func(*http.Request) (*http.Response, error)

// with runs a test in a bubble, which also fails it if Close leaves a goroutine behind.
func with(t *testing.T, cfg Config, test func(*testing.T, *fake)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{t: t, ceiling: math.MaxInt64, stride: 1, maxCount: maxSize, piece: maxSize, hosts: map[string]behaviour{}}
		if cfg.Transport = f; cfg.Servers == nil {
			cfg.Servers = []string{"http://a"}
		}
		var err error
		if f.Client, err = New(cfg); err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		test(t, f)
	})
}

func (f *fake) RoundTrip(r *http.Request) (*http.Response, error) {
	f.mu.Lock()
	if r.Method != http.MethodHead { // the scenarios in test/e2e cover those
		f.requests = append(f.requests, r)
	}
	override := f.hosts[r.URL.Host]
	f.mu.Unlock()
	if override != nil {
		return override(r)
	}
	return f.serve(r, "home")
}

func (f *fake) serve(r *http.Request, store string) (*http.Response, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if r.Method == http.MethodHead {
		return answers(200, "")(r)
	}
	count, _ := strconv.ParseInt(r.URL.Query().Get("count"), 10, 64)
	if count > f.maxCount {
		return answers(400, fmt.Sprintf(`{"code":"invalid","max_count":%d}`, f.maxCount))(r)
	}
	if count > (f.ceiling-f.top)/f.stride {
		return refuses(409, "exhausted")(r)
	}
	var items []string
	if strings.Contains(r.URL.Path, "/range/") {
		for ; count > 0; count -= f.piece {
			first := f.top + f.stride
			f.top += min(count, f.piece) * f.stride
			items = append(items, fmt.Sprintf(`{"first":"%d","last":"%d","stride":%d}`, first, f.top, f.stride))
		}
		response, err := answers(200, fmt.Sprintf(`{"ranges":[%s],"store":%q%s}`, strings.Join(items, ","), store, f.life))(r)
		response.Header.Set("Idmint-Room", fmt.Sprint((f.ceiling-f.top)/f.stride))
		return response, err
	}
	for range count {
		f.top++
		items = append(items, fmt.Sprintf(`"%d"`, f.top))
	}
	response, err := answers(200, `{"ids":[`+strings.Join(items, ",")+`]}`)(r)
	if strings.HasPrefix(r.URL.Path, "/segment") || strings.HasPrefix(r.URL.Path, "/snowflake") {
		response.Header.Set("Idmint-Store", store)
	}
	return response, err
}

func (f *fake) foreign(r *http.Request) (*http.Response, error) { return f.serve(r, "abroad") }

func answers(status int, body string) behaviour {
	return func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
}

func refuses(status int, code string) behaviour {
	return answers(status, fmt.Sprintf(`{"code":%q,"detail":"because"}`, code))
}

func down(*http.Request) (*http.Response, error) { return nil, errors.New("connection refused") }

func hangs(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func (f *fake) set(host string, b behaviour) {
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hosts[host] = b
}

// seen describes the requests since it was last called.
func (f *fake) seen(describe func(*http.Request) string) string {
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	var all []string
	for _, r := range f.requests {
		all = append(all, describe(r))
	}
	f.requests = nil
	return strings.Join(all, " ")
}

func byCount(r *http.Request) string { return r.URL.Query().Get("count") }
func byHost(r *http.Request) string  { return r.URL.Host }

// draw takes n numbers, and returns the last.
func (f *fake) draw(n int) (id int64) {
	f.t.Helper()
	for range n {
		var err error
		if id, err = f.Next(f.t.Context(), "order"); err != nil {
			f.t.Fatal(err)
		}
	}
	return id
}

func is[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func failure[T any](_ T, err error) error { return err }

func fails(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}
