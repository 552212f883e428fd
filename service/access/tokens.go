package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/deployment"
)

const (
	poll = 2 * time.Second // how soon a token that another node has revoked is refused here
	// A token that is not known may be new, so the list is read again: at most this often, and with this patience.
	rereadPause    = 50 * time.Millisecond
	rereadPatience = 500 * time.Millisecond
)

// byHash finds tokens by their hashes, so the time that this takes says nothing of a token.
type byHash map[string]Principal

// Tokens checks tokens from memory, so that they keep working while the database is down.
type Tokens struct {
	store dao.Tokens
	guard *deployment.Guard
	table dao.Table

	configured atomic.Pointer[byHash]
	named      atomic.Pointer[byHash] // nil until they have been read once
	reading    chan struct{}          // held across a read, so that an older list cannot replace a newer one
	readAt     time.Time              // when the last read began; guarded by reading
}

// New makes a checker, which knows the configured tokens at once and the named ones while Run runs.
func New(store dao.Tokens, guard *deployment.Guard, table dao.Table, configured []string) *Tokens {
	t := &Tokens{store: store, guard: guard, table: table, reading: make(chan struct{}, 1)}
	t.Configure(configured)
	return t
}

// Configure replaces the tokens that have every right. With none, the admin API is off.
func (t *Tokens) Configure(tokens []string) {
	all := byHash{}
	for _, token := range tokens {
		all[dao.HashToken(token)] = Principal{Name: configured, Role: Admin}
	}
	t.configured.Store(&all)
}

func (t *Tokens) off() bool { return len(*t.configured.Load()) == 0 }

// Identify says whose a token is.
func (t *Tokens) Identify(ctx context.Context, token string) (Principal, error) {
	if t.off() {
		return Principal{}, service.Fail(service.ErrUnauthorized, "the admin API is off on this node, because admin.token (IDMINT_ADMIN_TOKEN) is not set")
	}
	if token == "" {
		return Principal{}, service.Fail(service.ErrUnauthorized, "send the admin token in the header `Authorization: Bearer <token>`")
	}
	hash := dao.HashToken(token)
	if p, found := (*t.configured.Load())[hash]; found {
		return p, nil
	}
	if strings.HasPrefix(token, namedPrefix) && t.named.Load() == nil {
		if err := t.refresh(ctx); err != nil {
			return Principal{}, &service.Failure{Kind: service.ErrStoreUnavailable, Cause: err,
				Detail: "this node has not been able to read the named tokens since it started; try another node, or use admin.token"}
		}
	}
	if _, found := t.find(hash); !found && strings.HasPrefix(token, namedPrefix) {
		t.reread(ctx)
	}
	if p, found := t.find(hash); found {
		return p, nil
	}
	return Principal{}, service.Fail(service.ErrUnauthorized, "the token is not this node's admin.token, nor a named token")
}

func (t *Tokens) find(hash string) (Principal, bool) {
	p, found := (*cmp.Or(t.named.Load(), new(byHash)))[hash]
	return p, found
}

// reread waits for a read that begins after the call, which those who wait together share. If it fails, the last list stands.
func (t *Tokens) reread(ctx context.Context) {
	asked := time.Now()
	ctx, cancel := context.WithTimeout(ctx, rereadPatience)
	defer cancel()
	_ = t.inTurn(ctx, func() error {
		if t.readAt.After(asked) {
			return nil
		}
		if err := service.Sleep(ctx, rereadPause-time.Since(t.readAt)); err != nil {
			return err
		}
		return t.read(ctx)
	})
}

// Run follows the named tokens until ctx ends. While the database is down, the last list stands.
func (t *Tokens) Run(ctx context.Context) {
	for {
		if !t.off() {
			_ = t.refresh(ctx)
		}
		if service.Sleep(ctx, poll) != nil {
			return
		}
	}
}

func (t *Tokens) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, service.StoreTimeout)
	defer cancel()
	return t.inTurn(ctx, func() error { return t.read(ctx) })
}

func (t *Tokens) inTurn(ctx context.Context, do func() error) error {
	select {
	case t.reading <- struct{}{}:
		defer func() { <-t.reading }()
		return do()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *Tokens) read(ctx context.Context) error {
	t.readAt = time.Now()
	if err := cmp.Or(t.guard.Readable(ctx), t.guard.Outage()); err != nil {
		return err
	}
	tokens, err := t.store.Tokens(ctx)
	if err != nil {
		return err
	}
	all := make(byHash, len(tokens))
	for _, token := range tokens {
		all[token.Hash] = Principal{token.Name, Role(token.Role), token.Prefix}
	}
	t.named.Store(&all)
	return nil
}

// namedPrefix begins every named token, so that a scanner for leaked secrets can find one.
const namedPrefix = "idm_"

// Add makes a token. Only its hash is stored, so this is the one time that it can be shown.
func (t *Tokens) Add(ctx context.Context, p Principal) (stored dao.Token, secret string, err error) {
	p, err = t.check(p)
	if err != nil {
		return stored, "", err
	}
	secret = namedPrefix + rand.Text()
	err = t.change(ctx, func(ctx context.Context) (err error) {
		stored, err = t.store.AddToken(ctx, dao.Token{Name: p.Name, Hash: dao.HashToken(secret), Role: string(p.Role), Prefix: p.Prefix})
		return err
	})
	switch {
	case errors.Is(err, dao.ErrConflict):
		err = service.Fail(service.ErrExists, "a token is named %q already; delete it, or choose another name", p.Name)
	case errors.Is(err, dao.ErrFull):
		err = service.Invalid("there are %d named tokens, which is the most; delete one first", dao.MaxTokens)
	}
	return stored, secret, deployment.Explain(err)
}

// check returns the name and the prefix in the form in which codes are compared.
func (t *Tokens) check(p Principal) (Principal, error) {
	name, err := biz.ParseCode(strings.TrimSpace(p.Name))
	prefix := strings.TrimSpace(p.Prefix)
	switch {
	case err != nil:
		return p, service.Invalid("%s", strings.Replace(service.Detail(err), "biz_code", "name", 1))
	case name == configured || name == dao.OwnActor:
		return p, service.Invalid("the audit trail has its own use for the name %q; choose another", name)
	case p.Role.rank() < 0:
		return p, service.Invalid("role must be viewer, editor or admin, not %.40q", p.Role)
	case p.Role == Admin && prefix != "":
		return p, service.Invalid("an admin can make any token, so a prefix would not hold it; use the role editor")
	case strings.HasSuffix(prefix, "*"):
		return p, service.Invalid("prefix is plain text, such as pay. and takes no *")
	case prefix != "":
		prefix, err = biz.ParseCodeIn(t.table, prefix)
	}
	if err != nil {
		return p, service.Invalid("%s", strings.Replace(service.Detail(err), "biz_code", "prefix", 1))
	}
	return Principal{name, p.Role, prefix}, nil
}

// Delete revokes a token.
func (t *Tokens) Delete(ctx context.Context, name string) error {
	if parsed, err := biz.ParseCode(name); err == nil {
		name = parsed
	}
	err := t.change(ctx, func(ctx context.Context) error { return t.store.DeleteToken(ctx, name) })
	if errors.Is(err, dao.ErrConflict) {
		return service.Fail(service.ErrNotFound, "no token is named %.200q", name)
	}
	return deployment.Explain(err)
}

func (t *Tokens) change(ctx context.Context, write func(context.Context) error) error {
	if _, err := service.Bounded(ctx, t.guard.Fence); err != nil {
		return err
	}
	if err := service.Do(ctx, write); err != nil {
		return err
	}
	_ = t.refresh(ctx) // this node follows at once, or else at its next poll
	return nil
}

// List reads the named tokens.
func (t *Tokens) List(ctx context.Context) ([]dao.Token, error) {
	if err := service.Do(ctx, t.guard.Readable); err != nil {
		return nil, err
	}
	tokens, err := service.Bounded(ctx, t.store.Tokens)
	return tokens, deployment.Explain(err)
}
