// Package handler is the HTTP API. It holds the ID and health routes, each written once for both
// servers, and puts the routes of the packages below it on a listener. A route parses, calls the
// service, and encodes.
package handler

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/idmint/idmint/handler/admin"
	"github.com/idmint/idmint/handler/dashboard"
	"github.com/idmint/idmint/handler/issue"
	"github.com/idmint/idmint/handler/leaf"
	"github.com/idmint/idmint/handler/tinyid"
	"github.com/idmint/idmint/handler/transport"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/access"
	"github.com/idmint/idmint/service/format/objectid"
	"github.com/idmint/idmint/service/format/uuid"
)

// Config is all that the API needs.
type Config struct {
	admin.Config // the parts of the node, all of which the admin API shows
	ObjectIDs    *objectid.Generator
	UUIDs        *uuid.Generator
	Middleware   *transport.Middleware

	RequestTimeout time.Duration
}

// API serves the routes.
type API struct {
	cfg      Config
	issuer   *issue.Issuer
	draining atomic.Bool
}

// New makes the API.
func New(cfg Config) *API {
	return &API{cfg: cfg, issuer: &issue.Issuer{Catalog: cfg.Catalog, Keeper: cfg.Keeper, Guard: cfg.Guard, Metrics: cfg.Middleware.Metrics}}
}

// Drain makes the readiness checks fail. Everything else keeps working.
func (api *API) Drain() { api.draining.Store(true) }

// GinServer serves the ID routes, the operator's, or both.
func (api *API) GinServer(ids, operator bool) *transport.GinServer {
	s := transport.NewGinServer(api.cfg.Middleware, api.cfg.RequestTimeout)
	api.addShared(s)
	s.Handle(transport.Read, "/openapi.json", openAPI(api.cfg.Version))
	if ids {
		api.addIDs(s)
	}
	if operator {
		api.addOperator(s, ids)
	}
	return s
}

// FastServer serves the ID routes.
func (api *API) FastServer() *transport.FastServer {
	s := transport.NewFastServer(api.cfg.Middleware, api.cfg.RequestTimeout)
	api.addShared(s)
	api.addIDs(s)
	return s
}

// addShared adds the routes that are on every listener.
func (api *API) addShared(r transport.Router) {
	r.Handle(transport.Read, "/healthz", healthz)
	r.Handle(transport.Read, "/readyz", api.readyz(""))
	if api.cfg.Catalog != nil {
		r.Handle(transport.Read, "/readyz/segment", api.readyz("segment"))
	}
	if api.cfg.Keeper != nil {
		r.Handle(transport.Read, "/readyz/snowflake", api.readyz("snowflake"))
		r.Handle(transport.Draw, "/snowflake/decode/:id", api.snowflakeDecode)
		r.Handle(transport.Read, "/snowflake/first", api.snowflakeFirst)
	}
}

func (api *API) addIDs(r transport.Router) {
	if api.cfg.Catalog != nil {
		r.Handle(transport.Draw, "/segment/get/:biz", api.ids(api.fromBiz))
		r.Handle(transport.Draw, "/segment/range/:biz", api.segmentRange)
		tinyid.Add(transport.WithSlashes{Router: r}, api.issuer)
	}
	if api.cfg.Keeper != nil {
		r.Handle(transport.Draw, "/snowflake/get", api.ids(api.fromSnowflake))
	}
	r.Handle(transport.Draw, "/uuid/get", api.ids(api.fromUUIDs))
	r.Handle(transport.Draw, "/ulid/get", api.ids(api.fromULIDs))
	r.Handle(transport.Draw, "/typeid/get", api.ids(api.fromTypeIDs))
	r.Handle(transport.Draw, "/objectid/get", api.ids(api.fromObjectIDs))
	leaf.Add(transport.WithSlashes{Router: r}, api.issuer) // as Spring takes them
}

// addOperator adds the metrics, the dashboard and the admin API.
func (api *API) addOperator(s *transport.GinServer, public bool) {
	mount := func(methods transport.Methods, path string, h http.Handler) {
		s.HandleGin(methods, path, func(c *gin.Context) error {
			h.ServeHTTP(c.Writer, c.Request)
			return nil
		})
	}
	s.HandleGin(transport.Read, "/metrics", api.metrics(public))
	mount(transport.Read, "/ui", dashboard.Handler())
	mount(transport.Read, "/ui/*file", dashboard.Handler())
	mount(transport.Read, "/", http.RedirectHandler("/ui", http.StatusFound))
	mount(transport.Every, "/cache", http.RedirectHandler("/ui", http.StatusFound)) // Leaf's two pages
	mount(transport.Every, "/db", http.RedirectHandler("/ui", http.StatusFound))
	admin.Add(s, api.cfg.Config, func() admin.Readiness { return api.readiness("") })
}

// metrics keeps the figures of opaque bizs from whoever can also ask for their IDs, unless their token is for all bizs.
func (api *API) metrics(public bool) func(*gin.Context) error {
	healths := func() map[string]service.Health { return api.healths("") }
	all, open := api.issuer.Metrics.Handler(healths, true), api.issuer.Metrics.Handler(healths, false)
	return func(c *gin.Context) error {
		shown := all
		if public && !api.seesAllBizs(c) {
			shown = open
		}
		shown.ServeHTTP(c.Writer, c.Request)
		return nil
	}
}

func (api *API) seesAllBizs(c *gin.Context) bool {
	p, err := api.cfg.Identify(c)
	return err == nil && p.Prefix == "" && p.Is(access.Viewer)
}
