package handler

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/idmint/idmint/handler/dashboard"
	"github.com/idmint/idmint/service"
)

// route is one that any HTTP server can serve. Its path may end in one :parameter.
type route struct {
	methods []string
	path    string
	serve   func(Exchange)
}

type routeList struct {
	api    *API
	routes []route
}

func (l *routeList) add(methods []string, path string, serve endpoint) {
	l.routes = append(l.routes, route{methods, path, l.api.wrap(path, serve)})
}

func methods() (read, draw, every []string) {
	every = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions}
	return every[:2:2], every[:3:3], every
}

// sharedRoutes are on every listener.
func (api *API) sharedRoutes() []route {
	l := routeList{api: api}
	read, draw, _ := methods()
	l.add(read, "/healthz", healthz)
	l.add(read, "/readyz", api.readyz(""))
	if api.cfg.Catalog != nil {
		l.add(read, "/readyz/segment", api.readyz("segment"))
	}
	if api.cfg.Keeper != nil {
		l.add(read, "/readyz/snowflake", api.readyz("snowflake"))
		l.add(draw, "/snowflake/decode/:id", api.snowflakeDecode)
	}
	return l.routes
}

func (api *API) idRoutes() []route {
	l := routeList{api: api}
	_, draw, every := methods()
	if api.cfg.Catalog != nil {
		l.add(draw, "/segment/get/:biz", api.ids(api.fromBiz))
		l.add(draw, "/segment/range/:biz", api.segmentRange)
		l.add(every, "/api/segment/get/:biz", api.leaf(api.fromBiz))
		l.add(draw, "/tinyid/id/nextId", api.tinyid(api.nextIDs, true))
		l.add(draw, "/tinyid/id/nextIdSimple", api.tinyid(api.nextIDs, false))
		l.add(draw, "/tinyid/id/nextSegmentId", api.tinyid(api.nextSegment, true))
		l.add(draw, "/tinyid/id/nextSegmentIdSimple", api.tinyid(api.nextSegment, false))
	}
	if api.cfg.Keeper != nil {
		l.add(draw, "/snowflake/get", api.ids(api.fromSnowflake))
		l.add(every, "/api/snowflake/get/:key", api.leaf(api.fromSnowflake))
		l.add(every, "/decodeSnowflakeId", api.leafDecode)
	}
	l.add(draw, "/uuid/get", api.ids(api.fromUUIDs))
	l.add(draw, "/objectid/get", api.ids(api.fromObjectIDs))
	return l.routes
}

// operatorRoutes are the admin API, the dashboard and the metrics, which only Gin serves.
func (api *API) operatorRoutes() []route {
	l := routeList{api: api}
	read, _, every := methods()
	admin := func(method, path string, serve func(*gin.Context) error) {
		l.add([]string{method}, "/admin"+path, api.admin(serve))
	}
	l.add(read, "/metrics", mount(api.cfg.Metrics.Handler(api.servingGenerators)))
	l.add(read, "/ui", mount(dashboard.Handler()))
	l.add(read, "/ui/*file", mount(dashboard.Handler()))
	l.add(every, "/cache", mount(http.RedirectHandler("/ui", http.StatusFound))) // Leaf's two pages
	l.add(every, "/db", mount(http.RedirectHandler("/ui", http.StatusFound)))
	admin(http.MethodGet, "/status", api.status)
	admin(http.MethodGet, "/pprof/:profile", profile)
	if api.cfg.Catalog != nil {
		admin(http.MethodPost, "/biz", api.createBiz)
		admin(http.MethodGet, "/biz", api.listBizs)
		admin(http.MethodGet, "/biz/:biz", api.getBiz)
		admin(http.MethodPatch, "/biz/:biz", api.updateBiz)
		admin(http.MethodDelete, "/biz/:biz", api.deleteBiz)
		admin(http.MethodGet, "/biz/:biz/decode/:id", api.decodeOpaque)
		admin(http.MethodPost, "/import", api.alone(api.importBizs))
		admin(http.MethodGet, "/export", api.exportBizs)
		admin(http.MethodPost, "/lift", api.alone(api.liftAll))
	}
	if api.cfg.Keeper != nil {
		admin(http.MethodGet, "/workers", api.workers)
		admin(http.MethodPost, "/clock/accept", api.acceptClock)
	}
	return l.routes
}

func mount(h http.Handler) endpoint {
	return func(x Exchange) error {
		c := x.(ginExchange).c
		h.ServeHTTP(c.Writer, c.Request)
		return nil
	}
}

// Router serves on Gin: the ID routes, the operator's, or both.
func (api *API) Router(ids, operator bool) *gin.Engine {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.RedirectTrailingSlash, router.HandleMethodNotAllowed = false, true
	_ = router.SetTrustedProxies(nil) // cannot fail with no list
	noRoute := func(c *gin.Context) { api.unrouted(ginExchange{c}, c.Writer.Header().Get("Allow")) }
	router.NoRoute(noRoute)
	router.NoMethod(noRoute)

	l := routeList{api, api.sharedRoutes()}
	read, _, _ := methods()
	l.add(read, "/openapi.json", openAPI(api.cfg.Version))
	if ids {
		l.routes = append(l.routes, api.idRoutes()...)
	}
	if operator {
		l.routes = append(l.routes, api.operatorRoutes()...)
	}
	var date dateHeader
	for _, r := range l.routes {
		router.Match(r.methods, r.path, func(c *gin.Context) {
			c.Writer.Header()["Date"] = date.now()
			r.serve(ginExchange{c})
		})
	}
	return router
}

// unrouted refuses a request that has no route. allowed is the methods that its path does take, if any.
func (api *API) unrouted(x Exchange, allowed string) {
	err := service.Fail(errNoRoute, "there is no route %.200q on this address; IDs come from /segment/get/<biz> and /snowflake/get, where enabled", x.Path())
	if allowed != "" {
		x.SetHeader("Allow", []string{allowed})
		err = service.Fail(errMethod, "this route takes %s", allowed)
	}
	api.refuse(x, err)
}

// refuse answers a request that reached no route.
func (api *API) refuse(x Exchange, err error) {
	api.wrap("none", func(Exchange) error { return err })(x)
}
