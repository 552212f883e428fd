// Package transport lets a route be written once and served on Gin and on fasthttp. A route sees only
// an Exchange and returns an error, and problem.go is the one table from errors to statuses.
package transport

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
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

	// SetHeader takes a name in canonical form, and one value, in a slice that it may keep, so that a constant costs no allocation.
	SetHeader(name string, value []string)
	// Send writes the whole answer. It does not keep the body.
	Send(status int, body []byte)
	// Stream writes a 200 whose body is too large to hold, and closes the body.
	Stream(length int64, body io.ReadCloser)
}

// SendJSON answers 200 with a view.
func SendJSON[T any](x Exchange, view T) error {
	body, err := json.Marshal(view)
	if err == nil {
		x.SetHeader("Content-Type", []string{"application/json"})
		x.Send(http.StatusOK, body)
	}
	return err
}

// Endpoint writes an answer, or returns an error. Unless that is Answered, it has written nothing.
type Endpoint func(Exchange) error

// Methods lists HTTP methods, as the Allow header does.
type Methods string

// The methods that routes take.
const (
	Read  Methods = "GET, HEAD"
	Draw  Methods = Read + ", POST"
	Every Methods = Draw + ", PUT, PATCH, DELETE, OPTIONS"
)

func (m Methods) list() []string { return strings.Split(string(m), ", ") }

// Router takes routes for either server. A path may end in one :parameter.
type Router interface {
	Handle(methods Methods, path string, serve Endpoint)
}

// WithSlashes adds each route twice: the second time with a slash at its end.
type WithSlashes struct{ Router }

// Handle implements Router.
func (r WithSlashes) Handle(methods Methods, path string, serve Endpoint) {
	r.Router.Handle(methods, path, serve)
	r.Router.Handle(methods, path+"/", serve)
}
