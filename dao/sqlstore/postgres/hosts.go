package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// hostsConnector tries the hosts of a DSN in turn. pgx would do that too, but always from the first, and it lets a host
// that is silent use up the whole of the caller's time.
type hostsConnector struct {
	hosts []driver.Connector
	first atomic.Int64 // the one that answered last, or the one after the last that failed
}

func connectorFor(cfg *pgx.ConnConfig) driver.Connector {
	var hosts []*pgx.ConnConfig
	for _, way := range slices.Concat([]*pgconn.FallbackConfig{{Host: cfg.Host, Port: cfg.Port, TLSConfig: cfg.TLSConfig}}, cfg.Fallbacks) {
		if last := len(hosts) - 1; last >= 0 && hosts[last].Host == way.Host && hosts[last].Port == way.Port {
			hosts[last].Fallbacks = append(hosts[last].Fallbacks, way) // such as without TLS
			continue
		}
		host := cfg.Copy()
		host.Host, host.Port, host.TLSConfig, host.Fallbacks = way.Host, way.Port, way.TLSConfig, nil
		hosts = append(hosts, host)
	}
	c := new(hostsConnector)
	for _, host := range hosts {
		c.hosts = append(c.hosts, stdlib.GetConnector(*host))
	}
	return c
}

// Connect implements driver.Connector. Each host but the last gets half of the time that is left.
func (c *hostsConnector) Connect(ctx context.Context) (driver.Conn, error) {
	var failures []error
	first, count := c.first.Load(), int64(len(c.hosts))
	for tried := range count {
		k := (first + tried) % count
		conn, err := connectWithin(ctx, c.hosts[k], tried < count-1)
		if err == nil {
			c.first.Store(k)
			return conn, nil
		}
		failures = append(failures, err)
		if ctx.Err() != nil {
			break
		}
		c.first.CompareAndSwap(k, (k+1)%count)
	}
	return nil, errors.Join(failures...)
}

func connectWithin(ctx context.Context, host driver.Connector, half bool) (driver.Conn, error) {
	if deadline, has := ctx.Deadline(); has && half {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	return host.Connect(ctx)
}

// Driver implements driver.Connector.
func (c *hostsConnector) Driver() driver.Driver { return c.hosts[0].Driver() }
