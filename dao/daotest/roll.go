package daotest

import (
	"context"
	"testing"

	"github.com/idmint/idmint/dao"
)

func rollSwaps(t *testing.T, db Database) {
	for _, revision := range []int64{1 << 40, 1 << 41} { // the first write, then a later one
		seen, err := db.Roll(t.Context())
		ok(t, err)
		next := dao.Roll{Revision: revision, Term: "term", Life: seen.Life, Members: []dao.Member{{ID: "a", Node: "a'\\é", Beat: revision}}}

		elsewhere := seen
		elsewhere.Life.Server += "another"
		fails(t, "a write that was meant for another life", db.SwapRoll(t.Context(), elsewhere, next), dao.ErrConflict)

		oneWins(t, func(int64) error { return db.SwapRoll(t.Context(), seen, next) })
		got, err := db.Roll(t.Context())
		ok(t, err)
		same(t, "the roll", got.Roll, next)
		same(t, "the life", got.Life, seen.Life)
	}
}

func callsShareAConnection(t *testing.T, db Database) {
	row := put(t, db, "a", dao.Biz{Mode: dao.ModeStrict, Step: 1, MaxStep: 1, Ceiling: 100})
	ok(t, db.OnOneConnection(t.Context(), func(ctx context.Context) error {
		ok(t, db.SwapMaxID(ctx, fence, row.Counter, 5, dao.Hint{}))
		top, err := db.Increment(ctx, fence, dao.Increment{Counter: row.Counter, N: 2, Stride: 1, Ceiling: 100})
		ok(t, err)
		same(t, "the top", top, 7)
		_, err = db.Roll(ctx)
		return err
	}))
}
