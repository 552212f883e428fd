//go:build linux

package sqlstore_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/sqlstore"
	"github.com/idmint/idmint/test/check"
)

func withTrail(t *testing.T, p place) *sqlstore.Store {
	store := p.migrated(t)
	store.KeepTrail()
	return store
}

func withStep(code string, step int64) func(dao.Biz, bool) (dao.Biz, error) {
	return func(row dao.Biz, _ bool) (dao.Biz, error) {
		row.Code, row.Mode, row.Step = code, dao.ModeSegment, step
		return row, nil
	}
}

func trailOf(t *testing.T, store *sqlstore.Store, page dao.EventPage) string {
	t.Helper()
	page.Limit = 100
	events, _, err := store.Events(t.Context(), page)
	must(t, err)
	var lines []string
	for _, e := range events {
		lines = append(lines, fmt.Sprintf("%d %s %s %s%s %s>%s", e.Number, e.Actor, e.Action, e.Biz, e.Token, e.Before["step"], e.After["step"]))
	}
	return strings.ReplaceAll(strings.Join(lines, "; "), `"`, "")
}

func TestTheTrailHasEachChangeThatTookEffect(t *testing.T) {
	eachEngine(t, func(t *testing.T, newPlace func(*testing.T) place) {
		store, ctx := withTrail(t, newPlace(t)), dao.WithActor(t.Context(), "ann")
		for _, change := range []struct {
			code string
			step int64
		}{{"a_1", 1}, {"ab1", 1}, {"a_1", 2}} {
			_, err := store.Change(ctx, change.code, withStep(change.code, change.step))
			must(t, err)
		}
		refusal := errors.New("no")
		check.Fails(t, "a change of many", store.ChangeAll(ctx, []string{"a_1", "ab1"}, func(row dao.Biz, _ bool) (dao.Biz, error) {
			row.Step = 9
			return row, map[string]error{"ab1": refusal}[row.Code]
		}, nil), refusal)
		_, err := store.AddToken(t.Context(), dao.Token{Name: "t", Hash: dao.HashToken("x"), Role: "viewer"})
		must(t, err)

		const ofA, ofB = "3 ann update a_1 1>2; 1 ann create a_1 >1", "2 ann create ab1 >1"
		check.Is(t, "under a prefix", trailOf(t, store, dao.EventPage{Prefix: "a_"}), ofA)
		check.Is(t, "one biz", trailOf(t, store, dao.EventPage{Biz: "ab1"}), ofB)
		check.Is(t, "a later page", trailOf(t, store, dao.EventPage{Before: 2}), "1 ann create a_1 >1")
		check.Has(t, trailOf(t, store, dao.EventPage{Tokens: true}), "4 idmint token_create t >; 3 ann")

		for _, prune := range []struct{ before, keep, want int64 }{{0, 4, 0}, {0, 3, 1}, {math.MaxInt64, 4, 2}, {math.MaxInt64, 0, 0}} {
			deleted, err := store.Prune(ctx, prune.before, prune.keep, 10)
			must(t, err)
			check.Is(t, fmt.Sprint("the events deleted by ", prune), deleted, prune.want)
		}
	})
}

func TestAChangeIsUndoneIfItsEventCannotBeWritten(t *testing.T) {
	eachEngine(t, func(t *testing.T, newPlace func(*testing.T) place) {
		store := withTrail(t, newPlace(t))
		must(t, store.DB(t.Context()).Exec("ALTER TABLE idmint_audit ADD COLUMN never integer DEFAULT 0 CHECK (never > 0)").Error)
		_, err := store.Change(t.Context(), "a", withStep("a", 1))
		check.Is(t, "the change failed", err != nil, true)
		_, err = store.AddToken(t.Context(), dao.Token{Name: "t"})
		check.Is(t, "the token failed", err != nil, true)
		var rows int64
		must(t, store.DB(t.Context()).Raw("SELECT (SELECT COUNT(*) FROM idmint_sequence) + (SELECT COUNT(*) FROM idmint_token)").Scan(&rows).Error)
		check.Is(t, "the rows", rows, 0)
	})
}

func TestTokensAndTheTrailAreHandedOver(t *testing.T) {
	eachEngine(t, func(t *testing.T, newPlace func(*testing.T) place) {
		source, target := withTrail(t, newPlace(t)), withTrail(t, newPlace(t))
		add := func(name string) (dao.Token, error) {
			return source.AddToken(t.Context(), dao.Token{Name: name, Hash: dao.HashToken(name), Role: "editor", Prefix: "支付."})
		}
		kept, err := add("kept")
		must(t, err)
		_, err = add("gone")
		must(t, err)
		_, err = add("gone")
		check.Fails(t, "a name that is taken", err, dao.ErrConflict)
		must(t, source.HandOver(t.Context(), target))
		must(t, source.DeleteToken(t.Context(), "gone"))
		check.Fails(t, "a name that is free", source.DeleteToken(t.Context(), "gone"), dao.ErrConflict)
		must(t, source.HandOver(t.Context(), target))

		tokens, err := target.Tokens(t.Context())
		must(t, err)
		check.Is(t, "the tokens", fmt.Sprint(tokens), fmt.Sprint([]dao.Token{kept}))
		check.Is(t, "the trail", trailOf(t, target, dao.EventPage{Tokens: true}), "3 idmint token_delete gone >; 2 idmint token_create gone >; 1 idmint token_create kept >")
	})
}

func TestAPageOfAPrefixSearchesABoundedStretch(t *testing.T) {
	eachEngine(t, func(t *testing.T, newPlace func(*testing.T) place) {
		store := withTrail(t, newPlace(t))
		var events []dao.Event
		for i := range 12_000 {
			events = append(events, dao.Event{Biz: map[bool]string{true: "old.a", false: "new.a"}[i < 6000], Before: dao.Values{}, After: dao.Values{}})
		}
		events[0].Biz = "rare.a"
		must(t, store.Record(store.DB(t.Context()), events...))
		for prefix, want := range map[string]string{"rare.": "[1] at once", "new.": "[12000 11999] at once", "old.": "[6000 5999] later"} {
			page, when := dao.EventPage{Prefix: prefix, Limit: 2}, "at once"
			found, searchedTo, err := store.Events(t.Context(), page)
			must(t, err)
			if len(found) == 0 {
				page.Before, when = searchedTo, "later"
				found, _, err = store.Events(t.Context(), page)
				must(t, err)
			}
			var numbers []int64
			for _, e := range found {
				numbers = append(numbers, e.Number)
			}
			if got := fmt.Sprint(numbers, " ", when); got != want {
				t.Errorf("the events of %s are %s, want %s", prefix, got, want)
			}
		}
	})
}
