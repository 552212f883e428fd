package biz

import (
	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// Create defines a biz. Over a tombstone, it resumes above all that the old one issued.
type Create struct {
	Fields
	Pinned     string   // the hash of the output that the witness knows this code by, if any
	MayBeKnown bool     // the stores have not been asked yet
	Parent     *dao.Biz // unless nil, the biz that a new row with this code is a series of
	LostFrom   string   // unless empty, the biz that this code was a series of before a restore
	Within     string   // unless empty, the biz that would serve this code as a series if a restore lost its row
	fromFile   bool     // it may have issued IDs where the file comes from
}

func (c Create) edit(tombstone dao.Biz, found bool, in Inputs) (proposal, error) {
	if found && !tombstone.Deleted {
		return proposal{}, service.Fail(service.ErrExists, "biz %q already exists; change it with PATCH", tombstone.Code)
	}
	if found && Unsupported(tombstone) != nil {
		return proposal{}, Unsupported(tombstone)
	}
	if c.Parent != nil && (!found || UnknownOutput(tombstone)) {
		return c.series(tombstone, found, in)
	}
	row := defaults()
	// A stride stays, since another database may issue the other residues. Gaining one is safe.
	row.Stride, row.Residue = tombstone.Stride, tombstone.Residue
	if row.Stride <= 1 {
		row.Stride, row.Residue = c.stride(row)
	}
	if c.OpaqueDigits != nil {
		row.OpaqueKey = tombstone.OpaqueKey
	}
	row.Code, row.Output = tombstone.Code, c.output(row, in)
	row, err := c.set(row)
	if err != nil {
		return proposal{}, err
	}
	if err := c.checkOutput(tombstone, found, row.Output); err != nil {
		return proposal{}, err
	}
	if err := c.checkOpaqueStride(tombstone, row); err != nil {
		return proposal{}, err
	}
	// A code that has issued IDs somewhere must keep its pattern, slip and all.
	if p := NewOutput(row.Output).Pattern; p != nil && p.Slip() != nil && !found && c.Pinned == "" && !c.fromFile && !c.MayBeKnown {
		return proposal{}, service.Invalid("%v", p.Slip())
	}

	return proposal{Biz: c.start(row, tombstone, found, in)}, nil
}

// start gives a new row its max_id and floor.
func (c Create) start(row, tombstone dao.Biz, found bool, in Inputs) dao.Biz {
	var given int64
	assign(&given, c.MaxID)
	given = max(given, tombstone.RewoundFrom)
	row.MaxID, row.Floor, row.FloorTime = tombstone.MaxID, tombstone.Floor, tombstone.FloorTime
	if !found {
		row.FloorTime = in.StoreNow
	}
	unlifted := has(tombstone.Features, featureUnlifted)
	if row.Pattern != "" && !unlifted { // a number that is given is for the present period (rule R6)
		return in.liftPeriod(row, given, tombstone.RewoundFrom > 0)
	}
	row.MaxID = max(row.MaxID, given)
	if unlifted {
		row = finishLift(row, tombstone)
	}
	switch {
	case row.Pattern != "":
		return in.liftPeriod(row, row.MaxID, true)
	case !found || row.MaxID > max(tombstone.MaxID, row.Floor):
		row.Floor = row.MaxID
	}
	return row
}

// checkOutput guards a code whose output the table does not know (rule R6). Apply guards the others.
func (c Create) checkOutput(tombstone dao.Biz, found bool, output dao.Output) error {
	switch {
	case found && !UnknownOutput(tombstone) && output != tombstone.Output:
	case c.Pinned != "" && c.Pinned != Hash(output):
		return OtherOutput(service.ErrInvalid, tombstone.Code)
	case c.LostFrom != "":
		return service.Invalid("a restore has lost %q, which may have been a series of biz %q, and as anything else its IDs could repeat; "+
			"import it from this deployment's own export, or use another biz_code", tombstone.Code, c.LostFrom)
	case c.Within != "" && c.Pinned == "":
		return service.Invalid("%q is a code for a series of biz %q. As a biz of its own, its IDs could repeat after a restore; use another biz_code",
			tombstone.Code, c.Within)
	case UnknownOutput(tombstone) && output.OpaqueDigits != 0 && c.OpaqueKey == nil:
		return service.Invalid("biz %q issued IDs before a restore lost its definition, and under a new opaque key they could repeat; "+
			"import it from an export with its secrets, or use another biz_code", tombstone.Code)
	}
	return nil
}

// checkOpaqueStride refuses a stride for an opaque biz that has counted without one, here or in another data centre.
// The IDs of its old key lie in every residue, so neither a stride nor a max_id keeps a new key's IDs off them.
func (c Create) checkOpaqueStride(tombstone, row dao.Biz) error {
	if row.OpaqueDigits == 0 || row.Stride <= 1 {
		return nil
	}
	if tombstone.OpaqueKey != "" && tombstone.Stride <= 1 {
		return service.Invalid("opaque biz %q cannot gain a stride: its key spreads its IDs over all residues, "+
			"so they would collide with another data centre's; use another biz_code", row.Code)
	}
	keyIsNew := tombstone.OpaqueKey == "" && c.OpaqueKey == nil && !c.MayBeKnown
	if keyIsNew && c.MaxID != nil && *c.MaxID > 0 {
		return service.Invalid("opaque biz %q would get a new key, so a max_id cannot keep its IDs apart from those issued elsewhere; "+
			"use another biz_code in every data centre, with no max_id. To move a biz here, export it with its secrets", row.Code)
	}
	return nil
}

// finishLift carries out a recovery's lift, now that the room for it is known. Without room, or with series, it halts
// the biz, whatever max_id it is given: that may be the one that it began with (rule R3).
func finishLift(row, tombstone dao.Biz) dao.Biz {
	if !row.Series && tombstone.Floor-tombstone.MaxID <= Room(row, tombstone.MaxID)/roomShare {
		row.MaxID = max(row.MaxID, tombstone.Floor)
		return row
	}
	row.Floor, row.FloorTime = 0, 0
	return haltUnrecovered(row, row.MaxID)
}
