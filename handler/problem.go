package handler

import (
	"errors"
	"net/http"

	"github.com/gin-gonic/gin"
	"go.uber.org/zap"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// Failures that exist only in HTTP.
var (
	errNoRoute  = errors.New("no such route")
	errMethod   = errors.New("wrong method")
	errTooLarge = errors.New("body too large")
	errNotReady = errors.New("not ready")
)

// problem is an error in the form of RFC 9457.
type problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
	// MaxCount is there when a count was above a biz's own limit, so that a client can ask for that.
	MaxCount biz.MaxCountError `json:"max_count,omitempty"`
}

// toProblem is the one table from errors to statuses. 503 always means that another node, or a
// later try, may succeed.
func toProblem(err error) problem {
	p := problem{Status: http.StatusInternalServerError, Code: "internal", Detail: service.Detail(err)}
	for _, row := range []struct {
		kind   error
		status int
		code   string
	}{
		{service.ErrInvalid, http.StatusBadRequest, "invalid"},
		{service.ErrUnauthorized, http.StatusUnauthorized, "unauthorized"},
		{service.ErrUnknownBiz, http.StatusNotFound, "unknown_biz"},
		{errNoRoute, http.StatusNotFound, "not_found"},
		{errMethod, http.StatusMethodNotAllowed, "method_not_allowed"},
		{service.ErrExists, http.StatusConflict, "exists"},
		{service.ErrExhausted, http.StatusConflict, "exhausted"},
		{service.ErrHalted, http.StatusConflict, "halted"},
		{errTooLarge, http.StatusRequestEntityTooLarge, "too_large"},
		{service.ErrNoWorker, http.StatusServiceUnavailable, "no_worker"},
		{service.ErrClockBehind, http.StatusServiceUnavailable, "clock_behind"},
		{service.ErrClockOffline, http.StatusServiceUnavailable, "clock_offline"},
		{service.ErrStoreUnavailable, http.StatusServiceUnavailable, "store_unavailable"},
		{service.ErrUnsupported, http.StatusServiceUnavailable, "unsupported"},
		{errNotReady, http.StatusServiceUnavailable, "not_ready"},
	} {
		if errors.Is(err, row.kind) {
			p.Status, p.Code = row.status, row.code
			break
		}
	}
	p.MaxCount, _ = errors.AsType[biz.MaxCountError](err)
	p.Title = http.StatusText(p.Status)
	return p
}

// Code is the stable name of an error.
func Code(err error) string { return toProblem(err).Code }

func (api *API) writeProblem(c *gin.Context, err error) {
	p := toProblem(err)
	switch p.Status {
	case http.StatusServiceUnavailable:
		c.Header("Retry-After", "1")
	case http.StatusUnauthorized:
		c.Header("WWW-Authenticate", "Bearer")
	case http.StatusInternalServerError:
		api.cfg.Log.Error("a request failed", zap.String("route", c.FullPath()), zap.Error(err))
	}
	c.Header("Content-Type", "application/problem+json")
	c.PureJSON(p.Status, p)
}

func invalid(format string, args ...any) error {
	return service.Fail(service.ErrInvalid, format, args...)
}
