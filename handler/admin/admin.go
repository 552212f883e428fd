// Package admin is the admin API, which only Gin serves. Every route needs a token, on loopback
// too: behind nginx, every caller is loopback.
package admin

import (
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/handler/transport"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/access"
	"github.com/idmint/idmint/service/admin"
	"github.com/idmint/idmint/service/audit"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/cluster"
	"github.com/idmint/idmint/service/node"
)

// Config is the node that the API shows and changes.
type Config struct {
	*node.Node
	Tokens  *access.Tokens
	Trail   audit.Trail
	Cluster *cluster.Cluster
	Log     *zap.Logger

	Name, Version      string
	Database, Registry string // the kinds of store
	Heartbeat          time.Duration
}

type routes struct {
	Config
	readiness func() Readiness
	bulkTurn  chan struct{} // holds the one import or lift that may run
}

// Add adds the routes of the generators that are on, each with the least role that may call it. A route with :biz in
// its path is kept to the caller's prefix here. Any other that deals in bizs sees to that itself.
func Add(s *transport.GinServer, cfg Config, readiness func() Readiness) {
	a := &routes{cfg, readiness, make(chan struct{}, 1)}
	add := func(role access.Role, method transport.Methods, path string, serve func(*gin.Context) error) {
		s.HandleGin(method, "/admin"+path, func(c *gin.Context) error {
			if err := a.admit(c, role); err != nil {
				return err
			}
			return serve(c)
		})
	}
	add(access.Viewer, http.MethodGet, "/status", a.status)
	add(access.Viewer, http.MethodGet, "/cluster", a.cluster)
	add(access.Admin, http.MethodDelete, "/cluster", a.forgetNode)
	add(access.Viewer, http.MethodGet, "/audit", a.audit)
	add(access.Viewer, http.MethodPost, "/decode", a.decode)
	add(access.Admin, http.MethodGet, "/tokens", a.listTokens)
	add(access.Admin, http.MethodPost, "/tokens", a.addToken)
	add(access.Admin, http.MethodDelete, "/tokens/:name", a.deleteToken)
	add(access.Admin, http.MethodGet, "/pprof/:profile", profile)
	if cfg.Catalog != nil {
		add(access.Editor, http.MethodPost, "/biz", a.createBiz)
		add(access.Viewer, http.MethodGet, "/biz", a.listBizs)
		add(access.Viewer, http.MethodGet, "/biz/:biz", a.getBiz)
		add(access.Editor, http.MethodPatch, "/biz/:biz", a.updateBiz)
		add(access.Editor, http.MethodDelete, "/biz/:biz", a.deleteBiz)
		add(access.Viewer, http.MethodGet, "/biz/:biz/decode/:id", a.decodeOpaque)
		add(access.Viewer, http.MethodGet, "/biz/:biz/ledger", a.ledger)
		add(access.Viewer, http.MethodGet, "/biz/:biz/outlook", a.outlook)
		add(access.Admin, http.MethodPost, "/biz/:biz/retire", a.oneAtATime(a.retireSeries))
		add(access.Viewer, http.MethodGet, "/pattern", previewPattern)
		add(access.Editor, http.MethodPost, "/import", a.oneAtATime(a.importBizs))
		add(access.Viewer, http.MethodGet, "/export", a.exportBizs)
		add(access.Editor, http.MethodPost, "/lift", a.oneAtATime(a.lift))
	}
	if cfg.Keeper != nil {
		add(access.Viewer, http.MethodGet, "/workers", a.workers)
		add(access.Admin, http.MethodPost, "/clock/accept", a.acceptClock)
	}
}

// Identify says whose token a request has.
func (cfg Config) Identify(c *gin.Context) (access.Principal, error) {
	return cfg.Tokens.Identify(c.Request.Context(), transport.Bearer(transport.OnGin(c)))
}

type callerKey struct{}

// admit checks a request's token, and names its holder for the route and for the audit trail.
func (a *routes) admit(c *gin.Context, role access.Role) error {
	p, err := a.Identify(c)
	if err != nil {
		return err
	}
	if err := p.Needs(role, "this request"); err != nil {
		return err
	}
	c.Set(callerKey{}, p)
	ctx := dao.WithActor(c.Request.Context(), p.Name)
	if !p.Is(access.Admin) {
		ctx = admin.ByTeam(ctx)
	}
	c.Request = c.Request.WithContext(ctx)
	if code, named := c.Params.Get("biz"); named {
		return a.reach(c, code)
	}
	return nil
}

func caller(c *gin.Context) access.Principal { return c.MustGet(callerKey{}).(access.Principal) }

// reach refuses a biz outside the caller's prefix. It checks the code in the form in which it is stored.
func (a *routes) reach(c *gin.Context, code string) error {
	if parsed, err := biz.ParseCodeIn(a.table(), code); err == nil {
		code = parsed
	}
	return caller(c).Reaches(code)
}

func (a *routes) table() dao.Table {
	if a.Catalog == nil {
		return dao.Table{}
	}
	return a.Catalog.Table()
}

// oneAtATime lets one long change run at a time, which bounds their memory.
func (a *routes) oneAtATime(serve func(*gin.Context) error) func(*gin.Context) error {
	return func(c *gin.Context) error {
		transport.AllowTime(c.Request)
		select {
		case a.bulkTurn <- struct{}{}:
			defer func() { <-a.bulkTurn }()
			return serve(c)
		case <-c.Request.Context().Done():
			return service.Fail(service.ErrStoreUnavailable, "another import or lift is running; try again")
		}
	}
}
