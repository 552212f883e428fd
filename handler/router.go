// Package handler is the HTTP API, on Gin. It parses, calls the service, and encodes. problem.go is
// the one table from errors to statuses.
package handler

import (
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/gin-gonic/gin"
	"go.uber.org/zap"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/objectid"
	"github.com/idmint/idmint/service/settings"
	"github.com/idmint/idmint/service/worker"
)

// Config is all that the API needs.
type Config struct {
	Catalog   *biz.Catalog   // nil if segments are off
	Keeper    *worker.Keeper // nil if snowflake is off
	ObjectIDs *objectid.Generator
	Guard     *settings.Guard
	Alarms    *alarm.Board
	Log       *zap.Logger

	Node, Version      string
	Database, Registry string // the kinds of store
	AdminTokens        []string
	// WarnIfProxied is for a node on the embedded store that has not been declared standalone.
	WarnIfProxied bool
}

// API serves the routes.
type API struct {
	cfg      Config
	shapes   shapes
	scratch  sync.Pool
	draining atomic.Bool
	warned   atomic.Bool
}

// New makes the API.
func New(cfg Config) *API {
	api := &API{cfg: cfg, shapes: newShapes()}
	api.scratch.New = func() any { return new(scratch) }
	api.warned.Store(!cfg.WarnIfProxied)
	return api
}

// Drain makes the readiness checks fail. Everything else keeps working.
func (api *API) Drain() { api.draining.Store(true) }

// Router is the HTTP handler.
func (api *API) Router() http.Handler {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.RedirectTrailingSlash, router.HandleMethodNotAllowed = false, true
	_ = router.SetTrustedProxies(nil) // cannot fail with no list
	router.NoRoute(api.route(func(c *gin.Context) error {
		return service.Fail(errNoRoute, "there is no route %.200q; IDs come from /segment/get/<biz> and /snowflake/get, where enabled", c.Request.URL.Path)
	}))
	router.NoMethod(api.route(func(c *gin.Context) error {
		return service.Fail(errMethod, "this route takes %s", c.Writer.Header().Get("Allow"))
	}))

	read := []string{http.MethodGet, http.MethodHead}
	draw := []string{http.MethodGet, http.MethodHead, http.MethodPost}
	router.Match(read, "/healthz", api.route(healthz))
	router.Match(read, "/readyz", api.route(api.readyz("")))
	router.Match(draw, "/uuid/get", api.ids(fromUUIDs))
	router.Match(draw, "/objectid/get", api.ids(api.fromObjectIDs))
	router.Any("/cache", api.route(toDashboard))
	router.Any("/db", api.route(toDashboard))
	router.GET("/admin/status", api.admin(api.status))
	if api.cfg.Catalog != nil {
		router.Match(draw, "/segment/get/:biz", api.ids(api.fromBiz))
		router.Match(draw, "/segment/range/:biz", api.route(api.segmentRange))
		router.Any("/api/segment/get/:biz", api.leaf(api.fromBiz))
		router.Match(draw, "/tinyid/id/nextId", api.tinyid(api.nextIDs, true))
		router.Match(draw, "/tinyid/id/nextIdSimple", api.tinyid(api.nextIDs, false))
		router.Match(draw, "/tinyid/id/nextSegmentId", api.tinyid(api.nextSegment, true))
		router.Match(draw, "/tinyid/id/nextSegmentIdSimple", api.tinyid(api.nextSegment, false))
		router.Match(read, "/readyz/segment", api.route(api.readyz("segment")))
		router.POST("/admin/biz", api.admin(api.createBiz))
		router.GET("/admin/biz", api.admin(api.listBizs))
		router.GET("/admin/biz/:biz", api.admin(api.getBiz))
		router.GET("/admin/biz/:biz/decode/:id", api.admin(api.decodeOpaque))
		router.PATCH("/admin/biz/:biz", api.admin(api.updateBiz))
		router.DELETE("/admin/biz/:biz", api.admin(api.deleteBiz))
	}
	if api.cfg.Keeper != nil {
		router.Match(draw, "/snowflake/get", api.ids(api.fromSnowflake))
		router.Any("/api/snowflake/get/:key", api.leaf(api.fromSnowflake))
		router.Any("/decodeSnowflakeId", api.route(api.leafDecode))
		router.Match(draw, "/snowflake/decode/:id", api.route(api.snowflakeDecode))
		router.Match(read, "/readyz/snowflake", api.route(api.readyz("snowflake")))
		router.GET("/admin/workers", api.admin(api.workers))
		router.POST("/admin/clock/accept", api.admin(api.acceptClock))
	}
	return router
}

// endpoint writes an answer, or returns an error having written nothing.
type endpoint func(*gin.Context) error

func (api *API) route(serve endpoint) gin.HandlerFunc {
	noStore := []string{"no-store"} // a cached ID would be a repeated ID
	return func(c *gin.Context) {
		c.Writer.Header()["Cache-Control"] = noStore
		if !api.warned.Load() {
			api.warnIfProxied(c.Request.Header)
		}
		if err := serve(c); err != nil {
			api.writeProblem(c, err)
		}
	}
}

func (api *API) warnIfProxied(h http.Header) {
	proxied := h["X-Forwarded-For"] != nil || h["X-Real-Ip"] != nil || h["Forwarded"] != nil || h["Via"] != nil
	if proxied && !api.warned.Swap(true) {
		api.cfg.Log.Warn("a request came through a proxy, but this node uses the embedded store: a second such node would repeat its IDs. " +
			"Set mysql.dsn for a cluster, or standalone: true if this is the only node")
	}
}
