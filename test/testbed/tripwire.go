//go:build linux

package testbed

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync/atomic"
	"time"
)

// Tripwire is a proxy that can catch one particular write on its way to a server, which toxiproxy
// cannot. The test then decides whether, and when, the server gets it.
type Tripwire struct {
	Address string

	t        T
	upstream atomic.Pointer[string]
	pattern  atomic.Pointer[string]
	caught   chan *Caught
}

// Caught is a write that has left the client. No reply to it will ever arrive.
type Caught struct {
	client, server net.Conn
	bytes          []byte
}

// StartTripwire starts a tripwire that catches nothing yet.
func StartTripwire(t T, upstream string) *Tripwire {
	t.Helper()
	w := &Tripwire{Address: FreeAddress(t), t: t, caught: make(chan *Caught, 1)}
	w.Redirect(upstream)
	serve(t, w.Address, w.relay)
	return w
}

// serve handles each connection to an address, until the test ends.
func serve(t T, address string, handle func(net.Conn)) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go handle(client)
		}
	}()
}

// Redirect sends new connections to another server, and leaves the open ones alone.
func (w *Tripwire) Redirect(upstream string) { w.upstream.Store(&upstream) }

// Arm makes the next write that contains a text be caught.
func (w *Tripwire) Arm(pattern string) { w.pattern.Store(&pattern) }

// Await waits for that write.
func (w *Tripwire) Await() *Caught {
	w.t.Helper()
	select {
	case c := <-w.caught:
		w.t.Cleanup(func() { _, _ = c.client.Close(), c.server.Close() })
		return c
	case <-time.After(Patience):
		w.t.Fatalf("no write tripped the wire")
		return nil
	}
}

// Deliver lets the server have the write, and reports whether it could be sent.
func (c *Caught) Deliver() bool {
	_, err := c.server.Write(c.bytes)
	return err == nil
}

// Discard shows the server a broken connection, and never the write.
func (c *Caught) Discard() { _ = c.server.Close() }

// Cut shows the client a broken connection.
func (c *Caught) Cut() { _ = c.client.Close() }

func (w *Tripwire) relay(client net.Conn) {
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", *w.upstream.Load())
	if err != nil {
		_ = client.Close()
		return
	}
	var tripped atomic.Bool
	go func() {
		for buffer := make([]byte, 64<<10); ; {
			n, err := server.Read(buffer)
			if tripped.Load() {
				_, _ = io.Copy(io.Discard, server)
				return
			}
			if _, writeErr := client.Write(buffer[:n]); err != nil || writeErr != nil {
				_ = client.Close()
				return
			}
		}
	}()
	for buffer := make([]byte, 64<<10); ; {
		n, err := client.Read(buffer)
		if p := w.pattern.Load(); p != nil && bytes.Contains(buffer[:n], []byte(*p)) && w.pattern.CompareAndSwap(p, nil) {
			tripped.Store(true)
			w.caught <- &Caught{client, server, buffer[:n]}
			return
		}
		if _, writeErr := server.Write(buffer[:n]); err != nil || writeErr != nil {
			_ = server.Close()
			return
		}
	}
}
