package transport

import (
	"crypto/tls"
	"io"
	"net"
	"regexp"
)

// spared matches the requests that a node answers even while it has max_connections open.
var spared = regexp.MustCompile(`^[A-Z]+ /(healthz|readyz|metrics|admin/|ui\b)`)

// sparePlaceOf is nil unless a connection has a spare place.
func sparePlaceOf(c net.Conn) *places {
	if secured, is := c.(*tls.Conn); is {
		c = secured.NetConn()
	}
	if placed, is := c.(*counted); is && placed.places.spare {
		return placed.places
	}
	return nil
}

// screen refuses any other request on a spare place, by its first bytes.
func (c *conn) screen(first []byte) error {
	if spared.Match(first) {
		return nil
	}
	c.spare.metrics.ConnectionsRefused.Add(1)
	_, _ = c.Conn.Write([]byte(TooManyConnections()))
	c.lingers.Store(true)
	return io.EOF
}
