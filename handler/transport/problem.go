package transport

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"go.uber.org/zap"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// Failures that exist only in HTTP.
var (
	errMethod   = errors.New("wrong method")
	errTooLarge = errors.New("body too large")
	ErrNotReady = errors.New("not ready")
)

// Answered marks a failure that its route has reported in a form of its own.
func Answered(err error) error { return answered{err} }

type answered struct{ error }

func (a answered) Unwrap() error { return a.error }

// Problem is an error in the form of RFC 9457.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
	// MaxCount is there when a count was above a biz's own limit, so that a client can ask for that.
	MaxCount biz.MaxCountError `json:"max_count,omitempty"`
	// Errors is there when an import was refused.
	Errors biz.LineErrors `json:"errors,omitempty"`
}

// ToProblem is the one table from errors to statuses. 503 always means that another node, or a
// later try, may succeed.
func ToProblem(err error) Problem {
	p := Problem{Status: http.StatusInternalServerError, Code: "internal", Detail: service.Detail(err)}
	for _, row := range []struct {
		kind   error
		status int
		code   string
	}{
		{service.ErrInvalid, http.StatusBadRequest, "invalid"},
		{service.ErrUnauthorized, http.StatusUnauthorized, "unauthorized"},
		{service.ErrForbidden, http.StatusForbidden, "forbidden"},
		{service.ErrUnknownBiz, http.StatusNotFound, "unknown_biz"},
		{service.ErrNotFound, http.StatusNotFound, "not_found"},
		{errMethod, http.StatusMethodNotAllowed, "method_not_allowed"},
		{service.ErrExists, http.StatusConflict, "exists"},
		{service.ErrChanged, http.StatusConflict, "changed"},
		{service.ErrExhausted, http.StatusConflict, "exhausted"},
		{service.ErrHalted, http.StatusConflict, "halted"},
		{service.ErrRateLimited, http.StatusTooManyRequests, "rate_limited"},
		{errTooLarge, http.StatusRequestEntityTooLarge, "too_large"},
		{service.ErrNoWorker, http.StatusServiceUnavailable, "no_worker"},
		{service.ErrClockBehind, http.StatusServiceUnavailable, "clock_behind"},
		{service.ErrClockOffline, http.StatusServiceUnavailable, "clock_offline"},
		{service.ErrUnverified, http.StatusServiceUnavailable, "unverified"},
		{service.ErrStoreUnavailable, http.StatusServiceUnavailable, "store_unavailable"},
		{service.ErrUnsupported, http.StatusServiceUnavailable, "unsupported"},
		{ErrNotReady, http.StatusServiceUnavailable, "not_ready"},
	} {
		if errors.Is(err, row.kind) {
			p.Status, p.Code = row.status, row.code
			break
		}
	}
	p.MaxCount, _ = errors.AsType[biz.MaxCountError](err)
	p.Errors, _ = errors.AsType[biz.LineErrors](err)
	p.Title = http.StatusText(p.Status)
	return p
}

// Code is the stable name of an error.
func Code(err error) string { return ToProblem(err).Code }

func (m *Middleware) writeProblem(x Exchange, route string, err error) (code string) {
	p := ToProblem(err)
	if p.Status == http.StatusInternalServerError {
		m.Log.Error("a request failed", zap.String("route", route), zap.Error(err))
	}
	if _, done := errors.AsType[answered](err); done {
		return p.Code
	}
	switch p.Status {
	case http.StatusServiceUnavailable:
		x.SetHeader("Retry-After", []string{"1"})
	case http.StatusTooManyRequests:
		wait, _ := errors.AsType[service.RetryAfter](err)
		x.SetHeader("Retry-After", []string{fmt.Sprint(max(math.Ceil(time.Duration(wait).Seconds()), 1))})
	case http.StatusUnauthorized:
		x.SetHeader("Www-Authenticate", []string{"Bearer"})
	}
	x.SetHeader("Idmint-Code", []string{p.Code}) // for a client with no JSON parser
	x.SetHeader("Idmint-Detail", []string{url.QueryEscape(fmt.Sprintf("%.300s", p.Detail))})
	if p.MaxCount > 0 {
		x.SetHeader("Idmint-Max-Count", []string{strconv.FormatInt(int64(p.MaxCount), 10)})
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // people read details such as <biz> in a terminal
	_ = encoder.Encode(p)
	x.SetHeader("Content-Type", []string{"application/problem+json"})
	x.SetHeader("X-Content-Type-Options", []string{"nosniff"})
	x.Send(p.Status, body.Bytes())
	return p.Code
}
