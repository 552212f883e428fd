package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"

	"go.uber.org/zap"

	"github.com/idmint/idmint/conf"
	"github.com/idmint/idmint/handler/resp"
	"github.com/idmint/idmint/handler/transport"
	"github.com/idmint/idmint/service"
)

// listeners are a node's open addresses, by their keys in the configuration.
type listeners map[string]net.Listener

func listen(ctx context.Context, addresses map[string]string) (listeners, error) {
	open := listeners{}
	for _, key := range slices.Sorted(maps.Keys(addresses)) {
		if addresses[key] == "" {
			continue
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addresses[key])
		if err != nil {
			return open, fmt.Errorf("%w; choose another address with --%s", err, conf.Key{Name: key}.Flag())
		}
		open[key] = listener
	}
	return open, nil
}

func (l listeners) close() {
	for _, listener := range l {
		_ = listener.Close()
	}
}

// server is one way in.
type server interface {
	Serve(net.Listener) error
	// Stop lets requests finish until ctx ends.
	Stop(ctx context.Context)
}

func (n *instance) servers(l listeners) map[net.Listener]server {
	servers := map[net.Listener]server{}
	limit := transport.NewLimit(n.maxConnections(), n.metrics, n.log)
	for key, listener := range l {
		listener = n.guard(listener, limit, key != "resp.listen")
		switch key {
		case "listen":
			servers[listener] = n.api.GinServer(true, l["admin.listen"] == nil)
		case "admin.listen":
			servers[listener] = n.api.GinServer(false, true)
		case "fast.listen":
			servers[listener] = n.api.FastServer()
		case "resp.listen":
			servers[listener] = resp.NewServer(n.Catalog, n.metrics, version(), n.cfg.RequestTimeout)
		}
	}
	return servers
}

// guard puts a listener under the limit, and under TLS if that is on.
func (n *instance) guard(listener net.Listener, limit *transport.Limit, speaksHTTP bool) net.Listener {
	refusal := resp.TooManyConnections
	if speaksHTTP {
		refusal = transport.TooManyConnections()
	}
	if n.cfg.TLS.Config == nil {
		return limit.Apply(listener, refusal, speaksHTTP)
	}
	latest := &tls.Config{MinVersion: tls.VersionTLS12, GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return n.tls.Load(), nil }}
	return tls.NewListener(limit.Apply(listener, "", speaksHTTP), latest) // to tell a caller why would take a handshake
}

// maxConnections leaves enough file descriptors for the stores, whatever callers do.
func (n *instance) maxConnections() int64 {
	files := openFileLimit()
	spared := min(files/2, int64(200+databaseOf(n.cfg).Connections*len(n.cfg.Database().Stripes)))
	if n.cfg.MaxConnections == nil {
		return files - spared
	}
	if given := int64(*n.cfg.MaxConnections); given > files-spared {
		n.log.Warn("max_connections leaves too few file descriptors for the stores; lower it, or raise the limit of open files", zap.Int64("open_files", files))
	}
	return int64(*n.cfg.MaxConnections)
}

// greet prints what to try, unless the node turns out to be unable to start.
func (p process) greet(ctx context.Context, n *instance, l listeners) {
	if !n.Guard.Started(ctx) {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(l)) {
		n.log.Info("listening", zap.String("key", key), zap.Stringer("address", l[key].Addr()))
	}
	if err := n.Guard.Outage(); errors.Is(err, service.ErrUnverified) {
		p.say("idmint is up, and issues no ID yet: %s.", err)
		return
	}
	p.say("idmint is serving. Try:")
	if n.Catalog != nil {
		code := "<biz>"
		if databaseOf(n.cfg).Local {
			code = demoBiz
		}
		p.say("  curl %s/segment/get/%s", n.baseURL(l["listen"]), code)
	}
	if n.Keeper != nil {
		p.say("  curl %s/snowflake/get", n.baseURL(l["listen"]))
	}
	p.say("The dashboard is at %s/ui", n.baseURL(cmp.Or(l["admin.listen"], l["listen"])))
}

func (n *instance) baseURL(l net.Listener) string {
	address := l.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		return scheme(n.cfg.TLS.Config) + "://localhost:" + strconv.Itoa(address.Port)
	}
	return scheme(n.cfg.TLS.Config) + "://" + address.String()
}

func scheme(secured *tls.Config) string {
	if secured == nil {
		return "http"
	}
	return "https"
}
