package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// The kinds of failure, for [errors.Is].
var (
	// ErrInvalid is a wrong argument or configuration, or Next on a biz that has no ranges to give.
	ErrInvalid = errors.New("idmint: invalid request")
	// ErrUnauthorized means that the biz needs a caller token, or another one.
	ErrUnauthorized = errors.New("idmint: unauthorized")
	// ErrUnknownBiz means that there is no such biz.
	ErrUnknownBiz = errors.New("idmint: unknown biz")
	// ErrExhausted means that the biz has reached its ceiling, or the snowflake layout its end.
	ErrExhausted = errors.New("idmint: no IDs left")
	// ErrHalted means that the biz has been stopped.
	ErrHalted = errors.New("idmint: the biz is halted")
	// ErrRateLimited means that the biz is over its max_rate, and that the wait would be longer than the Timeout.
	ErrRateLimited = errors.New("idmint: over the biz's rate")
	// ErrUnavailable means that no server gave a usable answer. A later call may succeed.
	ErrUnavailable = errors.New("idmint: no server is available")
	// ErrWrongStore comes with ErrUnavailable if a server did answer, but from another store than the one
	// that the client's first IDs came from.
	ErrWrongStore = errors.New("idmint: the server uses another store")
	// ErrClosed means that Close has been called.
	ErrClosed = errors.New("idmint: the client is closed")
)

// Error is an error answer of a server, for [errors.As].
type Error struct {
	Status int    // the HTTP status
	Code   string // stable, such as "unknown_biz"; empty if the answer was not idmint's, but a proxy's
	Detail string // what to do

	maxCount   int64 // the biz's limit, if that is why the request was refused
	retryAfter time.Duration
	epoch      string
}

func (e *Error) Error() string {
	if e.Code == "" {
		return fmt.Sprintf("idmint: %d %s", e.Status, e.Detail)
	}
	return fmt.Sprintf("idmint: %d %s: %s", e.Status, e.Code, e.Detail)
}

// Is matches the sentinel of the error's kind.
func (e *Error) Is(target error) bool {
	switch e.Code {
	case "invalid":
		return target == ErrInvalid
	case "unauthorized":
		return target == ErrUnauthorized
	case "unknown_biz":
		return target == ErrUnknownBiz
	case "exhausted":
		return target == ErrExhausted
	case "halted":
		return target == ErrHalted
	case "rate_limited":
		return target == ErrRateLimited
	}
	return target == ErrUnavailable && !e.refusal()
}

// refusal reports whether the fault is the request's, so that repeating it would not help.
func (e *Error) refusal() bool {
	return e.Code != "" && e.Status/100 == 4 && (e.Status != http.StatusTooManyRequests || e.Code == "rate_limited")
}

// parseProblem reads an error's body, or for HEAD its headers.
func parseProblem(response *http.Response, body []byte) *Error {
	var problem struct {
		Code     string      `json:"code"`
		Detail   string      `json:"detail"`
		MaxCount json.Number `json:"max_count"`
	}
	if json.Unmarshal(body, &problem) != nil {
		problem.Code = response.Header.Get("Idmint-Code")
	}
	if problem.Code == "" {
		return &Error{Status: response.StatusCode, Detail: http.StatusText(response.StatusCode)}
	}
	limit, _ := problem.MaxCount.Int64()
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 12)
	return &Error{
		Status: response.StatusCode, Code: problem.Code, Detail: problem.Detail,
		maxCount: max(0, min(limit, maxSize)), retryAfter: time.Duration(max(seconds, 1)) * time.Second, epoch: response.Header.Get("Idmint-Epoch"),
	}
}

// problemOf is the server's answer within an error, or else the zero Error.
func problemOf(err error) *Error {
	problem := new(Error)
	errors.As(err, &problem)
	return problem
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}
