package handler

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"
)

// Exchange is one request and its answer, on any HTTP server. The ID routes and the health checks know
// nothing else of their server.
type Exchange interface {
	Method() string
	Path() string
	Peer() string
	// Param is the route's one path parameter, unescaped.
	Param() string
	// Query is the URL's raw query.
	Query() string
	// Header is the request's values for a name in canonical form, joined by commas.
	Header(name string) string
	// Body is nil if the request has none.
	Body() io.Reader

	// SetHeader takes one value, in a slice that it may keep, so that a constant costs no allocation.
	SetHeader(name string, value []string)
	// Send writes the whole answer. It does not keep the body.
	Send(status int, body []byte)
	// Stream writes a 200 whose body is too large to hold, and closes the body.
	Stream(length int64, body io.ReadCloser)
}

func sendOK[T any](x Exchange, view T) error {
	body, err := json.Marshal(view)
	if err == nil {
		x.SetHeader("Content-Type", []string{"application/json"})
		x.Send(http.StatusOK, body)
	}
	return err
}

// ginExchange is an Exchange on Gin.
type ginExchange struct{ c *gin.Context }

func (x ginExchange) Method() string { return x.c.Request.Method }
func (x ginExchange) Path() string   { return x.c.Request.URL.Path }
func (x ginExchange) Peer() string   { return x.c.Request.RemoteAddr }
func (x ginExchange) Param() string  { return x.c.Params[0].Value }
func (x ginExchange) Query() string  { return x.c.Request.URL.RawQuery }

func (x ginExchange) Header(name string) string { return strings.Join(x.c.Request.Header[name], ",") }

func (x ginExchange) Body() io.Reader {
	if x.c.Request.ContentLength == 0 {
		return nil
	}
	return x.c.Request.Body
}

func (x ginExchange) SetHeader(name string, value []string) { x.c.Writer.Header()[name] = value }

// dateHeader is formatted once a second. net/http would do it for every answer.
type dateHeader struct{ last atomic.Pointer[dated] }

type dated struct {
	second int64
	value  []string
}

func (h *dateHeader) now() []string {
	now, d := time.Now(), h.last.Load()
	if d == nil || d.second != now.Unix() {
		d = &dated{now.Unix(), []string{now.UTC().Format(http.TimeFormat)}}
		h.last.Store(d)
	}
	return d.value
}

// sizedFrom is the size from which net/http no longer works out the length itself.
const sizedFrom = 2 << 10

func (x ginExchange) Send(status int, body []byte) {
	w := x.c.Writer
	w.WriteHeader(status)
	if len(body) < sizedFrom {
		_, _ = w.Write(body) // if the caller has gone, its IDs are a gap
		return
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	gather(x.c.Request, func() {
		_, _ = w.Write(body)
		w.Flush()
	})
}

func (x ginExchange) Stream(length int64, body io.ReadCloser) {
	defer body.Close()
	x.c.Header("Content-Length", strconv.FormatInt(length, 10))
	_, _ = io.Copy(x.c.Writer, body)
}
