package biz

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/test/check"
)

var inputs = Inputs{Now: 1000, StoreNow: 900, DropToken: 77, NewKey: func(_, _ int64) string { return strings.Repeat("ab", 16) }}

func maybe[T any](r *rand.Rand, values ...T) *T {
	if r.IntN(3) > 0 {
		return nil
	}
	return &values[r.IntN(len(values))]
}

func anyChange(r *rand.Rand, near int64) Change {
	number := near + r.Int64N(20) - 10
	fields := Fields{
		MaxID: maybe(r, number), Halted: maybe(r, true, false), Mode: maybe(r, dao.ModeSegment, dao.ModeStrict),
		Pattern: maybe(r, "{seq:9}", "a{seq:9}"), Step: maybe[int64](r, 1, 50),
	}
	changes := []Change{
		Create{Fields: fields}, Update{fields}, Merge{fields}, Import{Row: &Row{Fields: fields}}, Delete{},
		Guess{Remedy: Remedy{Basis: Halt, From: number}, Token: 4}, Raise{To: number}, Copy{From: defaults(), To: number}, AtLeast{number},
		Recover{Remedy: Remedy{Basis: Halt, From: number}}, Recover{Remedy: Remedy{Basis: ByRate, From: number, To: number + 5}},
	}
	return changes[r.IntN(len(changes))]
}

func namesANumber(change Change) bool {
	update, isUpdate := change.(Update)
	_, isLift := change.(AtLeast)
	return isLift || (isUpdate && update.MaxID != nil)
}

func TestNoChangeLowersACountOrLeavesAnOutdatedRange(t *testing.T) {
	applied := 0
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 1))
		var old dao.Biz
		for found, step := false, 0; step < 50; step++ {
			change := anyChange(r, old.MaxID)
			next, err := Apply(old, found, change, inputs)
			if err != nil {
				continue
			}
			outdated := next.MaxID > old.MaxID || next.Floor > old.Floor || next.Mode != old.Mode || (Refusal(next) == nil) != (Refusal(old) == nil)
			if next.MaxID < old.MaxID || (found && !UnknownOutput(old) && next.Output != old.Output) || (outdated && next.DropGeneration == old.DropGeneration && next.Floor != old.MaxID) {
				t.Fatalf("seed %d: %T makes %+v of %+v", seed, change, next, old)
			}
			if Unrecovered(old) && !Unrecovered(next) && !namesANumber(change) {
				t.Fatalf("seed %d: %T ends a recovery's halt", seed, change)
			}
			next.Generation = old.Generation + 1 // as a store does
			old, found, applied = next, true, applied+1
		}
	}
	check.Is(t, "enough changes were legal", applied > 5000, true)
}

func TestWhichChangesDropHeldRanges(t *testing.T) {
	old := defaults()
	old.MaxID, old.Generation, old.DropGeneration = 100, 7, 3
	for name, c := range map[string]struct {
		change Change
		drops  bool
	}{
		"a step":               {Update{Fields{Step: new(int64(5))}}, false},
		"the same max_id":      {Update{Fields{MaxID: new(int64(100))}}, false},
		"a lift":               {Update{Fields{MaxID: new(int64(101))}}, true},
		"a merged lower count": {Merge{Fields{MaxID: new(int64(50))}}, true},
		"a halt":               {Update{Fields{Halted: new(true)}}, true},
		"a mode":               {Update{Fields{Mode: new(dao.ModeRedis)}}, true},
		"a delete":             {Delete{}, true},
		"a guess":              {Guess{Remedy: Remedy{Basis: Halt, From: 200}, Token: 4}, true},
	} {
		next, err := Apply(old, true, c.change, inputs)
		check.OK(t, err)
		check.Is(t, "a drop by "+name, next.DropGeneration != old.DropGeneration, c.drops)
	}
}

func TestABizMadeAgainResumesAboveItsTombstone(t *testing.T) {
	tombstone := defaults()
	tombstone.Deleted, tombstone.MaxID, tombstone.RewoundFrom = true, 100, 300
	next, err := Apply(tombstone, true, Create{Fields: Fields{MaxID: new(int64(5))}}, inputs)
	check.OK(t, err)
	check.Is(t, "max_id", next.MaxID, 300)
	_, err = Apply(tombstone, true, Create{Fields: Fields{OpaqueDigits: new(8)}}, inputs)
	check.Fails(t, "another output", err, service.ErrInvalid)
}

func TestAFloorThatWaitsForADefinitionIsNoCount(t *testing.T) {
	lost, err := Apply(dao.Biz{}, false, Recover{Remedy{Basis: ByRate, From: 10, To: 1e14}}, inputs)
	check.OK(t, err)
	raised, err := Apply(lost, true, Raise{To: 20, Floor: dao.Floor{N: 15}}, inputs)
	check.OK(t, err)
	check.Is(t, "max_id and the floor", [2]int64{raised.MaxID, raised.Floor}, [2]int64{20, 1e14})
}
