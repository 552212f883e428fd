package daotest

import (
	"math"
	"testing"

	"github.com/idmint/idmint/dao"
)

// CheckShared checks dao.Shared. rewind takes the store back to an older state, in a new life.
func CheckShared(t *testing.T, store dao.Shared, rewind func()) {
	const top = math.MaxInt64 - 1000 // far above what Lua can count
	ctx := t.Context()
	span := func(first, last int64) dao.Range { return dao.Range{First: top + first, Last: top + last, Stride: 2} }
	draw := func(what, generation string, n int64, want dao.Range, wantNonce bool) string {
		t.Helper()
		drawn, err := store.Draw(ctx, "a", generation, n, "the same entropy")
		ok(t, err)
		same(t, what, drawn.Range, want)
		same(t, "a nonce with "+what, drawn.Nonce != "", wantNonce)
		return drawn.Nonce
	}
	install := func(generation, nonce string, r dao.Range) error {
		return store.Install(ctx, "a", generation, nonce, r)
	}

	fails(t, "an install with no nonce planted", install("1", "x", span(0, 38)), dao.ErrConflict)
	first := draw("an empty draw", "1", 1, dao.Range{}, true)
	same(t, "the nonce of a second empty draw", draw("an empty draw", "1", 1, dao.Range{}, true), first)
	oneWins(t, func(int64) error { return install("1", first, span(0, 38)) })
	draw("the first number", "1", 1, span(0, 0), false)
	ahead := draw("the draw that uses a tenth", "1", 2, span(2, 4), true)
	fails(t, "a consumed nonce", install("1", first, span(0, 38)), dao.ErrConflict)
	ok(t, install("1", ahead, span(40, 78)))
	draw("a draw from an extended range", "1", 18, span(6, 40), false)

	next := draw("too large a draw", "1", 20, dao.Range{}, true)
	draw("what is left", "1", 19, span(42, 78), true)
	ok(t, install("1", next, span(100, 198)))
	draw("a draw from a new range", "1", 1, span(100, 100), false)
	next = draw("another generation", "2", 1, dao.Range{}, true)
	ok(t, install("2", next, span(200, 298)))
	draw("a range that only looks continued", "2", 1, span(200, 200), false)

	planted := draw("the old generation", "1", 1, dao.Range{}, true)
	rewind()
	fails(t, "a nonce of another life", install("2", planted, span(300, 398)), dao.ErrConflict)
	ok(t, install("2", draw("another life", "2", 1, dao.Range{}, true), span(300, 1000)))
	draw("the largest numbers", "2", 351, span(300, 1000), true)
}
