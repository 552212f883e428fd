package biz

import (
	"cmp"

	"github.com/idmint/idmint/dao"
)

// Raise carries over a top, and a floor, that another store knows of. A biz that the table lacks gets a tombstone.
type Raise struct {
	To    int64
	Floor dao.Floor
}

func (r Raise) edit(row dao.Biz, found bool, _ Inputs) (proposal, error) {
	if !found {
		row = LostRow(row.Code)
	}
	row.Hint = dao.Hint{}
	return proposal{Biz: r.Of(row), drop: true}, nil
}

// Of is a row with the top and the floor.
func (r Raise) Of(row dao.Biz) dao.Biz {
	row = withFloor(row, r.Floor)
	row.MaxID = max(row.MaxID, r.To)
	return row
}

// HasReserved reports whether a node has reserved from a row. That raises only its version, and an admin change its generation too.
func HasReserved(row dao.Biz) bool { return row.Version > row.Generation }

// LiftIsDue reports whether a row may have issued more than its count shows: it is halted after a loss, or its lift waits for a definition.
func LiftIsDue(row dao.Biz) bool { return row.RewoundFrom > 0 || has(row.Features, featureUnlifted) }

// IsLost reports whether a row stands for a biz that the database has lost, and no admin has deleted since.
func IsLost(row dao.Biz) bool { return UnknownOutput(row) && row.Description == "" }

// LostRow is the tombstone for a biz that only other stores know of. Its output is unknown (rule R6).
func LostRow(code string) dao.Biz {
	return dao.Biz{Counter: dao.Counter{Code: code}, Mode: dao.ModeSegment, Deleted: true}
}

// Move puts a whole row into the stores that a deployment moves to (rule R8).
type Move struct{ Row dao.Biz }

func (m Move) edit(old dao.Biz, _ bool, _ Inputs) (proposal, error) {
	row := m.Row
	row.MaxID = max(row.MaxID, old.MaxID)
	return proposal{Biz: row, resumes: true}, nil // the source says whether it is halted
}

// Copy lifts a biz to the top that it has in another service's table, or the other way round. It takes
// over the definition only for a biz that is not there.
type Copy struct {
	From    dao.Biz
	To      int64
	Foreign bool // the row is in the other service's table, which takes no description or tokens
}

func (c Copy) edit(row dao.Biz, found bool, _ Inputs) (proposal, error) {
	top := max(row.MaxID, row.Floor, c.To)
	if !found || (row.Deleted && !c.From.Deleted) {
		row = defaults()
		row.Step, row.MaxStep, row.Stride, row.Residue = c.From.Step, max(c.From.Step, row.MaxStep), c.From.Stride, c.From.Residue
		if !c.Foreign {
			row.Description = c.From.Description
		}
	}
	if !c.Foreign { // the source's tokens replace ours, which may have been revoked since
		row.Tokens = cmp.Or(c.From.Tokens, row.Tokens)
	}
	if Unsupported(row) == nil {
		row.Features = features(row)
	}
	row.MaxID, row.Floor = top, top
	return proposal{Biz: row, drop: true}, nil
}

// Cloned takes from a row all that a copy of the database must not share with the original (rule V10).
type Cloned struct{}

func (Cloned) edit(row dao.Biz, _ bool, in Inputs) (proposal, error) {
	if err := Unsupported(row); err != nil {
		return proposal{}, err
	}
	if row.OpaqueKey != "" {
		row.OpaqueKey = in.NewKey(row.Stride, row.Residue)
	}
	row.Tokens = ""
	row.Features = features(row) // Apply puts back a recovery's halt
	return proposal{Biz: row, drop: true, newOutput: true}, nil
}
