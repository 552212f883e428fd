package access_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/access"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/memnode"
)

// tokenStore implements dao.Tokens.
type tokenStore struct {
	mu     sync.Mutex
	byName map[string]dao.Token
	err    error
}

func (s *tokenStore) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = err
}

func (s *tokenStore) Tokens(context.Context) ([]dao.Token, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return nil, s.err
	}
	return slices.Collect(maps.Values(s.byName)), nil
}

func (s *tokenStore) AddToken(_ context.Context, token dao.Token) (dao.Token, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return dao.Token{}, s.err
	}
	if _, taken := s.byName[token.Name]; taken {
		return dao.Token{}, dao.ErrConflict
	}
	s.byName[token.Name] = token
	return token, nil
}

func (s *tokenStore) DeleteToken(_ context.Context, name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, found := s.byName[name]; !found {
		return dao.ErrConflict
	}
	delete(s.byName, name)
	return nil
}

// withTokens gives a test a store, and a way to start checkers on it. Their admin.token is "root".
func withTokens(t *testing.T, test func(t *testing.T, store *tokenStore, start func() *access.Tokens)) {
	synctest.Test(t, func(t *testing.T) {
		n, _ := memnode.Start(t, memnode.Config(memstore.New()))
		store := &tokenStore{byName: map[string]dao.Token{}}
		test(t, store, func() *access.Tokens {
			tokens := access.New(store, n.Guard, dao.Table{}, []string{"root"})
			go tokens.Run(t.Context())
			synctest.Wait()
			return tokens
		})
	})
}

// awaitPoll moves the bubble's clock past the next reading of the store.
func awaitPoll() { time.Sleep(3 * time.Second) }

func payTeam() access.Principal {
	return access.Principal{Name: "pay", Role: access.Editor, Prefix: "pay."}
}

func add(t *testing.T, tokens *access.Tokens) (secret string) {
	t.Helper()
	_, secret, err := tokens.Add(t.Context(), payTeam())
	check.OK(t, err)
	return secret
}

func identify(t *testing.T, tokens *access.Tokens, token string) access.Principal {
	t.Helper()
	p, err := tokens.Identify(t.Context(), token)
	check.OK(t, err)
	return p
}

func refuses(t *testing.T, tokens *access.Tokens, token string, want error) {
	t.Helper()
	_, err := tokens.Identify(t.Context(), token)
	check.Fails(t, "the token "+token, err, want)
}

func TestOnlyThePresentConfiguredTokensAreAdmins(t *testing.T) {
	withTokens(t, func(t *testing.T, _ *tokenStore, start func() *access.Tokens) {
		tokens := start()
		check.Is(t, "the role", identify(t, tokens, "root").Role, access.Admin)
		refuses(t, tokens, "", service.ErrUnauthorized)
		refuses(t, tokens, "next", service.ErrUnauthorized)

		tokens.Configure([]string{"next"})
		check.Is(t, "the new token's role", identify(t, tokens, "next").Role, access.Admin)
		refuses(t, tokens, "root", service.ErrUnauthorized)
	})
}

func TestWithNoConfiguredTokenEvenNamedOnesAreRefused(t *testing.T) {
	withTokens(t, func(t *testing.T, _ *tokenStore, start func() *access.Tokens) {
		tokens := start()
		secret := add(t, tokens)
		tokens.Configure(nil)
		refuses(t, tokens, secret, service.ErrUnauthorized)
	})
}

func TestOnlyTheHashOfANamedTokenIsStored(t *testing.T) {
	withTokens(t, func(t *testing.T, _ *tokenStore, start func() *access.Tokens) {
		tokens := start()
		secret := add(t, tokens)
		listed, err := tokens.List(t.Context())
		check.OK(t, err)
		check.Is(t, "the stored token", listed[0], dao.Token{Name: "pay", Hash: dao.HashToken(secret), Role: "editor", Prefix: "pay."})
		refuses(t, tokens, listed[0].Hash, service.ErrUnauthorized)
	})
}

func TestAChangeOfTokensHoldsHereAtOnceAndElsewhereAfterAPoll(t *testing.T) {
	withTokens(t, func(t *testing.T, _ *tokenStore, start func() *access.Tokens) {
		here, there := start(), start()
		secret := add(t, here)
		check.Is(t, "the holder here", identify(t, here, secret), payTeam())
		awaitPoll()
		check.Is(t, "the holder there", identify(t, there, secret), payTeam())

		check.OK(t, here.Delete(t.Context(), "pay"))
		refuses(t, here, secret, service.ErrUnauthorized)
		awaitPoll()
		refuses(t, there, secret, service.ErrUnauthorized)
		check.Fails(t, "a second delete", here.Delete(t.Context(), "pay"), service.ErrNotFound)
	})
}

func TestKnownTokensOutlastAnOutage(t *testing.T) {
	withTokens(t, func(t *testing.T, store *tokenStore, start func() *access.Tokens) {
		running := start()
		secret := add(t, running)
		store.fail(errors.New("connection refused"))
		awaitPoll()
		check.Is(t, "the holder", identify(t, running, secret), payTeam())

		late := start()
		refuses(t, late, secret, service.ErrStoreUnavailable)
		check.Is(t, "the configured token's role", identify(t, late, "root").Role, access.Admin)
	})
}

func TestATokenThatWouldMisleadIsNotMade(t *testing.T) {
	withTokens(t, func(t *testing.T, store *tokenStore, start func() *access.Tokens) {
		tokens := start()
		for cause, p := range map[string]access.Principal{
			"name may hold only":   {Name: "a b", Role: access.Viewer},
			"its own use":          {Name: "admin.token", Role: access.Viewer},
			"role must be":         {Name: "a", Role: "owner"},
			"would not hold it":    {Name: "a", Role: access.Admin, Prefix: "pay."},
			"takes no *":           {Name: "a", Role: access.Viewer, Prefix: "pay.*"},
			"prefix may hold only": {Name: "a", Role: access.Viewer, Prefix: "a b"},
		} {
			_, _, err := tokens.Add(t.Context(), p)
			check.Fails(t, cause, err, service.ErrInvalid)
			check.Has(t, service.Detail(err), cause)
		}
		add(t, tokens)
		_, _, err := tokens.Add(t.Context(), payTeam())
		check.Fails(t, "a name that is taken", err, service.ErrExists)
		store.fail(dao.ErrFull)
		_, _, err = tokens.Add(t.Context(), access.Principal{Name: "a", Role: access.Viewer})
		check.Fails(t, "one too many", err, service.ErrInvalid)
	})
}

func TestARoleMayDoWhatLowerOnesMay(t *testing.T) {
	check.OK(t, payTeam().Needs(access.Viewer, "reading"))
	check.OK(t, payTeam().Needs(access.Editor, "editing"))
	check.Fails(t, "an editor as admin", payTeam().Needs(access.Admin, "a new token"), service.ErrForbidden)
	later := access.Principal{Role: "auditor"}
	check.Fails(t, "an unknown role", later.Needs(access.Viewer, "reading"), service.ErrForbidden)
}

func TestAPrefixKeepsATokenToItsBizs(t *testing.T) {
	check.OK(t, payTeam().Reaches("pay.order"))
	check.OK(t, access.Principal{}.Reaches("payroll"))
	for _, code := range []string{"payroll", "shop.pay.order"} {
		check.Fails(t, code, payTeam().Reaches(code), service.ErrForbidden)
	}
}
