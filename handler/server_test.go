package handler

import (
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
)

// pipes is a listener in memory, so that its timeouts pass in virtual time.
type pipes struct {
	net.Listener
	accepted chan net.Conn
}

func (p pipes) Close() error { close(p.accepted); return nil }

func (p pipes) Accept() (net.Conn, error) {
	if c, open := <-p.accepted; open {
		return c, nil
	}
	return nil, net.ErrClosed
}

func dial(t *testing.T, h http.HandlerFunc) net.Conn {
	server, l := NewServer(h, 2*time.Second, zap.NewNop()), pipes{accepted: make(chan net.Conn)}
	go func() { _ = server.Serve(l) }()
	client, accepted := net.Pipe()
	l.accepted <- accepted
	t.Cleanup(func() {
		_ = client.Close()
		server.Stop(t.Context())
	})
	return client
}

const get = "GET / HTTP/1.1\r\nHost: x\r\n\r\n"

func TestSlowAndIdleConnectionsAreClosed(t *testing.T) {
	for _, c := range []struct {
		sent  string
		drips bool
		limit time.Duration
	}{
		{"", false, 10 * time.Second},
		{"GET / HTTP/1.1\r\nX: ", true, 10 * time.Second},
		{get, false, 75 * time.Second},
		{get, true, 10 * time.Second},
		{"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 999\r\n\r\n", true, 32 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, began := dial(t, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }), time.Now()
			go func() {
				for _, err := io.WriteString(client, c.sent); err == nil && c.drips; _, err = io.WriteString(client, "x") {
					time.Sleep(300 * time.Millisecond)
				}
			}()
			_, _ = io.Copy(io.Discard, client)
			if took := time.Since(began); took != c.limit {
				t.Errorf("after %q, it was closed in %s, want %s", c.sent, took, c.limit)
			}
			time.Sleep(time.Second)
		})
	}
}

func TestABusyConnectionStaysOpenAndGetsAnswersWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		body := strings.Repeat("x", 64<<10)
		client := dial(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "65536")
			gather(r, func() {
				_, _ = io.WriteString(w, body)
				w.(http.Flusher).Flush()
			})
		})
		for buffer := make([]byte, 1<<20); time.Now().Minute() < 5; time.Sleep(time.Minute) {
			_, _ = io.WriteString(client, get)
			if n, err := client.Read(buffer); err != nil || !strings.HasSuffix(string(buffer[:n]), body) {
				t.Fatalf("one read gave %d bytes, %v", n, err)
			}
		}
	})
}
