//go:build go1.26

package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

var three = Config{Servers: []string{"http://a", "http://b", "http://c"}}

func TestWrongConfigurationsAndArgumentsAreRefused(t *testing.T) {
	fails(t, failure(New(Config{})), ErrInvalid)
	for _, base := range []string{"", "a:8080", "ftp://a", "http://", "http://u:p@a", "http://a?", "http://a b"} {
		fails(t, failure(New(Config{Servers: []string{base}})), ErrInvalid)
	}
	for _, cfg := range []Config{{Cover: -1}, {Timeout: -1}, {Token: "t\n"}, {Tokens: map[string]string{"order": "t\n"}}} {
		cfg.Servers = three.Servers
		fails(t, failure(New(cfg)), ErrInvalid)
	}
	with(t, Config{}, func(t *testing.T, f *fake) {
		for _, biz := range []string{"", "..", "a/b"} {
			fails(t, failure(f.Next(t.Context(), biz)), ErrInvalid)
			fails(t, failure(f.Batch(t.Context(), biz, 1)), ErrInvalid)
		}
		fails(t, failure(f.Snowflakes(t.Context(), 0)), ErrInvalid)
		fails(t, failure(f.ObjectIDs(t.Context(), maxBatch+1)), ErrInvalid)
		is(t, f.seen(byHost), "")
	})
}

func TestEachCallAsksItsRouteWithItsToken(t *testing.T) {
	cfg := Config{Servers: []string{"http://a/ids/"}, Token: "all", Tokens: map[string]string{"order": "own"}}
	with(t, cfg, func(t *testing.T, f *fake) {
		f.set("a", func(r *http.Request) (*http.Response, error) {
			response, err := f.serve(r, "home")
			response.Header.Set("Idmint-Store", "home")
			return response, err
		})
		ctx := t.Context()
		check := func(got, want, request string) {
			t.Helper()
			is(t, got, want+" <nil>")
			is(t, f.seen(func(r *http.Request) string { return r.URL.RequestURI() + "|" + r.Header.Get("Authorization") }), request)
		}
		check(fmt.Sprint(f.Batch(ctx, "订?", 2)), "[1 2]", "/ids/segment/get/%E8%AE%A2%3F?count=2|Bearer all")
		check(fmt.Sprint(f.Snowflakes(ctx, 1)), "[3]", "/ids/snowflake/get?count=1|")
		check(fmt.Sprint(f.TaggedSnowflakes(ctx, 5, 1)), "[4]", "/ids/snowflake/get?count=1&tag=5|")
		check(fmt.Sprint(f.UUIDs(ctx, 7, 1)), "[5]", "/ids/uuid/get?count=1&version=7|")
		check(fmt.Sprint(f.ObjectIDs(ctx, 1)), "[6]", "/ids/objectid/get?count=1|")
		check(fmt.Sprint(f.Next(ctx, "order")), "7", "/ids/segment/range/order?count=100|Bearer own")
	})
}

func TestAFailingServerIsLeftForOneThatWorks(t *testing.T) {
	for name, trouble := range map[string]behaviour{
		"down": down, "hung": hangs, "503": refuses(503, "no_worker"), "500": refuses(500, "internal"),
		"proxy": answers(502, "<html>"), "not idmint": answers(404, "<html>"), "redirect": answers(302, ""),
		"cut off": answers(200, `{"ids":["1`), "too few": answers(200, `{"ids":[]}`), "no store": answers(200, `{"ids":["1"]}`),
	} {
		t.Run(name, func(t *testing.T) {
			with(t, three, func(t *testing.T, f *fake) {
				f.set("a", trouble)
				fails(t, failure(f.Snowflakes(t.Context(), 1)), nil)
				f.set("a", nil)
				f.draw(1)
				is(t, f.seen(byHost), "a b b")
			})
		})
	}
}

func TestShortDeadlinesGetPastAServerThatHangs(t *testing.T) {
	with(t, three, func(t *testing.T, f *fake) {
		f.set("a", hangs)
		for _, want := range []error{context.DeadlineExceeded, nil} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			fails(t, failure(f.Snowflakes(ctx, 1)), want)
			cancel()
		}
	})
}

func TestABatchGivesUpAfterThreeRounds(t *testing.T) {
	with(t, three, func(t *testing.T, f *fake) {
		f.set("a", hangs)
		f.set("b", down)
		f.set("c", refuses(503, "clock_behind"))
		_, err := f.Snowflakes(t.Context(), 1)
		fails(t, err, ErrUnavailable)
		is(t, errors.Is(err, context.DeadlineExceeded), false)
		problem, _ := errors.AsType[*Error](err)
		is(t, problem.Code, "clock_behind")
		is(t, f.seen(byHost), "a b c a b c a b c")
	})
}

func TestRefusalsAreTypedAndNotRetried(t *testing.T) {
	for code, want := range map[string]error{
		"invalid": ErrInvalid, "unauthorized": ErrUnauthorized, "unknown_biz": ErrUnknownBiz, "exhausted": ErrExhausted, "halted": ErrHalted,
	} {
		with(t, three, func(t *testing.T, f *fake) {
			f.draw(1)
			f.set("a", refuses(400, code))
			_, err := f.Batch(t.Context(), "order", 5)
			fails(t, err, want)
			is(t, errors.Is(err, ErrUnavailable), false)
			problem, _ := errors.AsType[*Error](err)
			is(t, *problem, Error{Status: 400, Code: code, Detail: "because", retryAfter: time.Second})
			is(t, f.seen(byHost), "a a")
		})
	}
}

func TestStoresAreNeverMixed(t *testing.T) {
	with(t, three, func(t *testing.T, f *fake) {
		f.draw(1)
		f.set("a", down)
		f.set("b", f.foreign)
		f.set("c", down)
		fails(t, failure(f.Next(t.Context(), "user")), ErrWrongStore)
		fails(t, failure(f.Batch(t.Context(), "order", 1)), ErrWrongStore)
		fails(t, failure(f.Snowflakes(t.Context(), 1)), ErrWrongStore)
		fails(t, failure(f.UUIDs(t.Context(), 4, 1)), ErrWrongStore)
		f.set("b", nil)
		fails(t, failure(f.Next(t.Context(), "user")), nil)
	})
}

func TestAStrangersRefusalDoesNotHideAServerThatWorks(t *testing.T) {
	with(t, three, func(t *testing.T, f *fake) {
		f.draw(1)
		f.set("a", down)
		f.set("b", refuses(404, "unknown_biz"))
		is(t, f.draw(100), 101)
		is(t, strings.HasPrefix(f.seen(byHost), "a a b c"), true)
	})
}

func TestCloseEndsWaitingAndLaterCalls(t *testing.T) {
	with(t, Config{}, func(t *testing.T, f *fake) {
		f.draw(1)
		f.set("a", hangs)
		var callers sync.WaitGroup
		var next, batch error
		callers.Go(func() { _, next = f.Next(t.Context(), "user") })
		callers.Go(func() { _, batch = f.Snowflakes(t.Context(), 1) })
		synctest.Wait()
		began := time.Now()
		fails(t, f.Close(), nil)
		callers.Wait()
		is(t, time.Since(began), 0)
		fails(t, next, ErrClosed)
		fails(t, batch, ErrClosed)
		fails(t, failure(f.Next(t.Context(), "order")), ErrClosed)
		fails(t, failure(f.ObjectIDs(t.Context(), 1)), ErrClosed)
	})
}
