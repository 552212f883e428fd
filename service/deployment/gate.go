package deployment

import (
	"cmp"
	"context"
	"errors"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// This file has what the rest of a node asks of its Guard. guard.go keeps the answers up to date.

// Started waits until the node has joined, or has found a store down. For a node that must not
// start, it waits until ctx ends, and is false.
func (g *Guard) Started(ctx context.Context) bool {
	return service.Await(ctx, g.registryTried) == nil
}

// Fence is what a reservation must compare. It fails while this node may not reserve.
func (g *Guard) Fence(ctx context.Context) (string, error) {
	if err := service.Await(ctx, g.databaseTried); err != nil {
		return "", service.Unavailable("the database", err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.joined.Fence, g.barred
}

// Readable fails while this node may not read the tables. It may once the deployment has moved away.
func (g *Guard) Readable(ctx context.Context) error {
	_, err := g.Fence(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.moved {
		return nil
	}
	return err
}

// Moved is the error for a write on a node whose deployment has moved. to says where, if that is known.
func Moved(to string) error {
	failure := &service.Failure{Kind: service.ErrStoreUnavailable,
		Detail: "the deployment has moved to other stores, so this node reserves and changes nothing more; restart it with the new configuration"}
	if to != "" {
		failure.Cause = errors.New("it is now in " + to)
	}
	return failure
}

// Explain turns the database's answer to an operator's request into a Failure.
func Explain(err error) error {
	switch {
	case errors.Is(err, dao.ErrMoved): // the write found that out before this node's next poll did
		return Moved("")
	case errors.Is(err, dao.ErrNoColumn):
		return service.Invalid("%v", err)
	}
	return service.Unavailable("the database", err)
}

// Identity is what a write to the registry must compare. It fails while this node may not renew.
// An outage of the database does not make it fail, once the node has joined.
func (g *Guard) Identity(ctx context.Context) (string, error) {
	g.mu.Lock()
	replaced := g.replaced
	g.mu.Unlock()
	if replaced {
		return "", &service.Failure{Kind: service.ErrNoWorker, Cause: dao.ErrReplaced,
			Detail: "the database was emptied, and another node may now have this node's worker ID; see `idmint recover`, then restart it"}
	}
	if _, err := g.Fence(ctx); err != nil {
		return "", err
	}
	if err := service.Await(ctx, g.registryTried); err != nil {
		return "", service.Unavailable("the registry", err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.identity == "" && g.registryErr == nil {
		return "", service.Fail(service.ErrStoreUnavailable, "this node has not joined the registry yet; try again")
	}
	return g.identity, g.registryErr
}

// Vouches reports whether the witness has every range that was issued (rule V1). It is false until Identity has succeeded.
func (g *Guard) Vouches() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.vouches
}

// Deployment is the identity of the database. It is empty until Fence has succeeded.
func (g *Guard) Deployment() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.joined.Store
}

// Outage says why the database is down, if the last poll found it so.
func (g *Guard) Outage() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.outage
}

// Status is what the guard last saw.
type Status struct {
	service.Health         // of the database: whether ranges can be reserved
	Store, Registry string // identities, once joined
}

// Status reports without waiting.
func (g *Guard) Status() Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := Status{Store: g.joined.Store, Registry: g.identity}
	s.Problem = cmp.Or(g.barred, g.outage)
	s.Starting = g.joined.Revision == 0 && s.Problem == nil
	if g.cfg.Witness && s.Problem == nil {
		s.Problem, s.Starting = g.registryErr, g.identity == "" && g.registryErr == nil
	}
	s.Serving = !s.Starting && s.Problem == nil
	return s
}
