package service

import (
	"errors"
	"fmt"
	"time"

	"github.com/idmint/idmint/dao"
)

// The kinds of failure that a caller can tell apart.
var (
	ErrInvalid          = errors.New("invalid request")
	ErrUnauthorized     = errors.New("unauthorized")
	ErrForbidden        = errors.New("the token may not do this")
	ErrNotFound         = errors.New("not found")
	ErrUnknownBiz       = errors.New("unknown biz")
	ErrExists           = errors.New("the biz exists")
	ErrChanged          = errors.New("changed since the preview")
	ErrExhausted        = errors.New("no IDs left")
	ErrRateLimited      = errors.New("over the rate")
	ErrHalted           = errors.New("the biz is halted")
	ErrUnsupported      = errors.New("the biz needs a newer build")
	ErrStoreUnavailable = errors.New("store unavailable")
	// ErrUnverified is the ErrStoreUnavailable of a database that may be a backup or a copy (rule V9).
	ErrUnverified = fmt.Errorf("%w: unverified", ErrStoreUnavailable)
	// ErrRollCall is that of a database which answers, and which the nodes have yet to check (rule V7).
	ErrRollCall     = fmt.Errorf("%w: roll call", ErrStoreUnavailable)
	ErrNoWorker     = errors.New("no worker ID")
	ErrClockBehind  = errors.New("the clock is behind")
	ErrClockOffline = errors.New("the clock is not trusted")
)

// Failure is an error of one of those kinds. Detail is fit for any caller and says what to do.
// Cause may name hosts and accounts, so it is for logs and admins only.
type Failure struct {
	Kind   error
	Detail string
	Cause  error
}

// Fail makes a Failure with no cause.
func Fail(kind error, format string, args ...any) error {
	return &Failure{Kind: kind, Detail: fmt.Sprintf(format, args...)}
}

// Unavailable is the Failure for a store that gave an error or no answer. A cause that is already a
// Failure, or nil, is returned as it is. A table that can never take a write is no outage.
func Unavailable(store string, cause error) error {
	if _, ok := errors.AsType[*Failure](cause); ok || cause == nil {
		return cause
	}
	if errors.Is(cause, dao.ErrNoColumn) { // which names no host or account
		return &Failure{ErrHalted, "an admin must mend this biz's table: " + cause.Error(), cause}
	}
	return &Failure{ErrStoreUnavailable, store + " is unavailable; try again or try another node", cause}
}

// Stopping is the Failure for a request that arrives after the node has stopped issuing.
func Stopping() error {
	return Fail(ErrStoreUnavailable, "this node is stopping; try another node")
}

func (f *Failure) Error() string {
	if f.Cause == nil {
		return f.Detail
	}
	return f.Detail + ": " + f.Cause.Error()
}

// Unwrap lets errors.Is see both the kind and the cause.
func (f *Failure) Unwrap() []error {
	if f.Cause == nil {
		return []error{f.Kind}
	}
	return []error{f.Kind, f.Cause}
}

// Detail is the part of an error's text that any caller may see.
func Detail(err error) string {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f.Detail
	}
	return "internal error; this node's log has the cause"
}

// Invalid is the Failure for a request that can never succeed as it is.
func Invalid(format string, args ...any) error { return Fail(ErrInvalid, format, args...) }

// RetryAfter is the cause of a failure that will pass, and how long that takes.
type RetryAfter time.Duration

func (r RetryAfter) Error() string { return "try again in " + time.Duration(r).String() }
