package daotest

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/idmint/idmint/dao"
)

const identity = "identity"

// CheckRegistry checks dao.Registry.
func CheckRegistry(t *testing.T, open func(*testing.T) dao.Registry) {
	t.Run("the header is written by compare-and-set", func(t *testing.T) { headerSwap(t, open(t)) })
	for name, check := range map[string]func(*testing.T, dao.Registry){
		"records read back whole and in order":          recordsReadBack,
		"a write compares revision, owner and identity": workerSwapCompares,
		"one of many claims wins":                       claimsRace,
		"a lease belongs to one owner":                  leasesFollowOwners,
		"a lease lapses, and its record stays":          leasesLapse,
	} {
		t.Run(name, func(t *testing.T) {
			registry := open(t)
			ok(t, registry.SwapHeader(t.Context(), dao.Header{Identity: identity}))
			check(t, registry)
		})
	}
}

func roster(t *testing.T, registry dao.Registry) dao.Roster {
	t.Helper()
	r, err := registry.Roster(t.Context())
	ok(t, err)
	return r
}

func write(t *testing.T, registry dao.Registry, old, next dao.Worker) dao.Worker {
	t.Helper()
	var err error
	next.ID = old.ID
	next.Revision, err = registry.SwapWorker(t.Context(), identity, old, next)
	ok(t, err)
	return next
}

func headerSwap(t *testing.T, registry dao.Registry) {
	same(t, "an empty registry", roster(t, registry).Header, dao.Header{})
	_, err := registry.SwapWorker(t.Context(), identity, dao.Worker{}, dao.Worker{Owner: "a"})
	fails(t, "a claim in an empty registry", err, dao.ErrRegistryChanged)
	for floor := range int64(2) {
		next := dao.Header{Revision: roster(t, registry).Header.Revision, Identity: identity, Floor: floor, Layout: dao.Layout{EpochMS: 5, TagBits: 2}}
		oneWins(t, func(int64) error { return registry.SwapHeader(t.Context(), next) })
		got := roster(t, registry).Header
		next.Revision = got.Revision
		same(t, "header", got, next)
	}
}

func recordsReadBack(t *testing.T, registry dao.Registry) {
	ten := write(t, registry, dao.Worker{ID: 10}, dao.Worker{Owner: "a", Node: `节点 "1"`, ClaimOrder: 3, LastSeen: 4, ReservedUntil: math.MaxInt64})
	nine := write(t, registry, dao.Worker{ID: 9}, dao.Worker{Owner: "b"})
	zero := write(t, registry, dao.Worker{ID: 0}, dao.Worker{Owner: "c"})
	same(t, "roster", roster(t, registry).Workers, []dao.Worker{zero, nine, ten})
	same(t, "revisions follow the order of writes", ten.Revision < nine.Revision && nine.Revision < zero.Revision, true)
	for _, want := range []dao.Worker{zero, ten, {ID: 1}} {
		got, err := registry.Worker(t.Context(), want.ID)
		ok(t, err)
		same(t, "record", got, want)
	}
}

func workerSwapCompares(t *testing.T, registry dao.Registry) {
	claimed := write(t, registry, dao.Worker{ID: 1}, dao.Worker{Owner: "a"})
	renewed := write(t, registry, claimed, claimed)
	swap := func(identity string, old dao.Worker) error {
		_, err := registry.SwapWorker(t.Context(), identity, old, dao.Worker{Owner: "x"})
		return err
	}
	fails(t, "an old revision", swap(identity, claimed), dao.ErrConflict)
	fails(t, "a second creation", swap(identity, dao.Worker{ID: 1}), dao.ErrConflict)
	fails(t, "another owner", swap(identity, dao.Worker{ID: 1, Revision: renewed.Revision, Owner: "b"}), dao.ErrConflict)
	fails(t, "a missing record", swap(identity, dao.Worker{ID: 2, Revision: renewed.Revision, Owner: "a"}), dao.ErrConflict)
	fails(t, "another identity", swap("other", renewed), dao.ErrRegistryChanged)

	header := roster(t, registry).Header
	header.Retired = true
	ok(t, registry.SwapHeader(t.Context(), header))
	fails(t, "a renewal once retired", swap(identity, renewed), dao.ErrRegistryChanged)
	fails(t, "a claim once retired", swap(identity, dao.Worker{ID: 2}), dao.ErrRegistryChanged)
	same(t, "records", roster(t, registry).Workers, []dao.Worker{renewed})
}

func claimsRace(t *testing.T, registry dao.Registry) {
	for round := range 10 {
		old, err := registry.Worker(t.Context(), int64(round/2))
		ok(t, err)
		oneWins(t, func(i int64) error {
			_, err := registry.SwapWorker(t.Context(), identity, old, dao.Worker{Owner: fmt.Sprint(round, "-", i)})
			return err
		})
	}
}

func leasesFollowOwners(t *testing.T, registry dao.Registry) {
	live := func(what string, err error, want bool) {
		t.Helper()
		ok(t, err)
		same(t, "live "+what, roster(t, registry).Workers[0].Live, want)
	}
	ctx := t.Context()
	first := write(t, registry, dao.Worker{}, dao.Worker{Owner: "a"})
	live("with no lease", registry.DropLease(ctx, first), false)
	live("once held", registry.HoldLease(ctx, first, time.Hour), true)
	live("once refreshed", registry.HoldLease(ctx, first, time.Hour), true)
	live("once dropped", registry.DropLease(ctx, first), false)
	live("once held again", registry.HoldLease(ctx, first, time.Hour), true)

	second := write(t, registry, first, dao.Worker{Owner: "b"}) // a lease leaves the revision alone
	live("by the old owner's lease", registry.HoldLease(ctx, first, time.Hour), false)
	live("by the new owner's", registry.HoldLease(ctx, second, time.Hour), true)
	live("after the old owner drops its own", registry.DropLease(ctx, first), true)
}

func leasesLapse(t *testing.T, registry dao.Registry) {
	w := write(t, registry, dao.Worker{}, dao.Worker{Owner: "a", ReservedUntil: 7})
	ok(t, registry.HoldLease(t.Context(), w, 200*time.Millisecond))
	for deadline := time.Now().Add(time.Minute); roster(t, registry).Workers[0].Live; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the lease never lapsed")
		}
	}
	same(t, "records", roster(t, registry).Workers, []dao.Worker{w})
	write(t, registry, w, w) // a renewal needs no lease
}
