package biz

import (
	"github.com/idmint/idmint/dao"
)

// Guess is what nodes do by themselves about a loss that an absent node cannot tell them the size of (rule V8). It is
// the estimate alone.
func (l Loss) Guess(row dao.Biz, reach Reach) Remedy {
	remedy := Remedy{Basis: Halt, From: reach.Known, To: reach.Known, At: l.Now}
	estimate := l.Estimate(row, reach)
	if row.Series || estimate > float64(Room(row, reach.Known))/2 {
		return remedy
	}
	remedy.Basis, remedy.To, remedy.Ahead = ByEstimate, max(reach.Known, row.Floor)+int64(estimate), l.periodAhead(row)
	return remedy
}

// Guess carries out such a remedy, at most once. It leaves its Token as the DropGeneration.
type Guess struct {
	Remedy
	Token int64 // a multiple of 4
	// Relifts is true of a halted biz that has series which were lifted for its resume. They may have counted on since.
	Relifts bool
}

// These are added to the Token of a row that was halted before.
const (
	haltedByLoss  = 1 // so that the row does not bear it, and EndGuess leaves the earlier halt alone
	haltedByAdmin = 2 // it must stay so when the guess's halt ends
)

func bearsToken(row dao.Biz, token int64) bool { return row.DropGeneration&^haltedByAdmin == token }

// IsDone is also true of a biz that waits for an operator's lift already.
func (g Guess) IsDone(row dao.Biz) bool {
	if row.RewoundFrom > 0 && !g.Relifts {
		return true
	}
	return bearsToken(row, g.Token) || row.DropGeneration == g.Token+haltedByLoss
}

func (g Guess) edit(row dao.Biz, found bool, in Inputs) (proposal, error) {
	if g.IsDone(row) {
		return proposal{Biz: row}, nil
	}
	next, err := Recover{g.Remedy}.edit(row, found, in)
	next.dropToken = &g.Token
	switch {
	case row.RewoundFrom > 0:
		next.dropToken = new(g.Token + haltedByLoss)
	case row.Halted:
		next.dropToken = new(g.Token + haltedByAdmin)
	}
	return next, err
}

// EndGuess ends the halt that a Guess left, once it is known that the counter has lost nothing after all.
type EndGuess struct{ Token int64 }

// Ends reports whether a row has that halt.
func (e EndGuess) Ends(row dao.Biz) bool { return bearsToken(row, e.Token) && Unrecovered(row) }

func (e EndGuess) edit(row dao.Biz, _ bool, _ Inputs) (proposal, error) {
	if !e.Ends(row) {
		return proposal{Biz: row}, nil
	}
	row.Halted, row.RewoundFrom, row.Features = row.DropGeneration != e.Token, 0, without(row.Features, featureUnrecovered)
	return proposal{Biz: row, drop: true, resumes: true}, nil
}
