package roll

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// This file keeps rule V9, for nodes that start and for commands: a database on another server, or in other tables,
// is served only if a node that lived through the change, or an operator, has vouched for it.

// IsUnverified reports whether nobody has.
func IsUnverified(seen dao.Sighting) bool {
	roll := seen.Roll
	vouched := roll.Call != nil && roll.Call.Vouched && seen.Life.Continues(roll.Call.Life)
	return roll.Revision != 0 && !seen.Life.Continues(roll.Life) && !vouched
}

// Unverified is the error for such a stripe.
func Unverified(stripe int, seen dao.Sighting) error {
	sign := nameOf(stripe) + " is on another server than before"
	if seen.Life.Server == seen.Roll.Life.Server {
		sign = "the tables of " + nameOf(stripe) + " have been made again"
	}
	return Cures(stripe, sign+", and no node lived through that")
}

// Cures is the error for a stripe that some sign shows to be unverified.
func Cures(stripe int, sign string) error {
	return service.Fail(service.ErrUnverified, "%s, so it may lack IDs that were issued. After a restore or a failover, run `idmint recover --stores %s`; "+
		"if it was moved with nothing lost, `%s`; if it is a copy, such as for staging, `idmint clone`", sign, StoreName(stripe), nothingLostCommand(stripe))
}

// StoreName is how `idmint recover` names a stripe.
func StoreName(stripe int) string {
	if stripe == 0 {
		return "database"
	}
	return "stripe" + strconv.Itoa(stripe)
}

func nothingLostCommand(stripe int) string {
	return "idmint recover --stores " + StoreName(stripe) + " --nothing-lost"
}

// Unsound says why a command must not take the counters of a stripe as they are, or is nil.
func Unsound(stripe int, seen dao.Sighting) error {
	switch roll := seen.Roll; {
	case roll.Revision == 0:
		return nil
	case IsUnverified(seen):
		return Unverified(stripe, seen)
	case roll.Call != nil && roll.Call.Proved:
	case seen.Life.Is(roll.Life), seen.Life.Continues(roll.Life) && (roll.Life.Durable || len(roll.Members) == 0):
		return nil
	}
	return fmt.Errorf("%s may have lost writes, and the nodes have not finished checking that; let a node run until it is ready, and try again", nameOf(stripe))
}

// Guesses lists the tokens of a roll's guesses that rest on no proof of a loss, whether they were carried out or only begun.
// An unverified database has none: an operator's word is then about its move, and not about an earlier failover.
func Guesses(seen dao.Sighting) (tokens []int64) {
	if IsUnverified(seen) {
		return nil
	}
	roll := seen.Roll
	if roll.Guess != nil && !roll.Guess.Proved {
		tokens = append(slices.Clone(roll.Guess.Earlier), roll.Guess.Token)
	}
	if roll.Call != nil && roll.Call.Guess != nil {
		tokens = append(tokens, roll.Call.Guess.Token)
	}
	return tokens
}

// RecordLife says that a database is sound as it is, once no earlier process can write to it.
func RecordLife(ctx context.Context, db dao.Rolls, random service.Random) error {
	return edit(ctx, db, func(seen dao.Sighting, _ int64) (dao.Roll, error) {
		departed := seen.Roll.Departed
		departed.Count, departed.Time = departed.Count+max(int64(len(seen.Roll.Members)), 1), seen.Now
		return dao.Roll{Term: random.Token(), Life: seen.Life, Departed: departed}, nil
	})
}

// CheckWhole refuses an operator's word that nothing was lost, if a node has proved otherwise.
func CheckWhole(seen dao.Sighting) error {
	roll := seen.Roll
	guessed := roll.Guess != nil && roll.Guess.Proved && !IsUnverified(seen) // or else the word is about a later move
	if guessed || (roll.Call != nil && roll.Call.Proved) {
		return errors.New("a node has found that the database lost writes. The nodes deal with that; if they halt a biz, resume it with `" + biz.ResumeCommand("CODE") + "`")
	}
	return nil
}

// Vouch takes an operator's word that a database has lost nothing. Nodes may be running, so it leaves them a call to
// close, in which they can still prove otherwise.
func Vouch(ctx context.Context, db dao.Rolls, random service.Random) error {
	return edit(ctx, db, func(seen dao.Sighting, revision int64) (dao.Roll, error) {
		next := edited(seen.Roll)
		if err := CheckWhole(seen); err != nil {
			return next, err
		}
		next.Guess = nil
		if next.Call != nil || !seen.Life.Is(next.Life) {
			next.Life = seen.Life
			reopen(&next, seen.Life, revision, random)
		}
		return next, nil
	})
}

// edit changes a roll that running nodes may be writing too.
func edit(ctx context.Context, db dao.Rolls, change func(seen dao.Sighting, revision int64) (dao.Roll, error)) error {
	return service.Do(ctx, func(ctx context.Context) error {
		for {
			seen, err := db.Roll(ctx)
			if err != nil {
				return err
			}
			revision := max(seen.Roll.Revision+1, seen.Now)
			next, err := change(seen, revision)
			if err != nil {
				return err
			}
			next.Revision, next.Time = revision, seen.Now
			if err := db.SwapRoll(ctx, seen, next); !errors.Is(err, dao.ErrConflict) {
				return err
			}
		}
	})
}
