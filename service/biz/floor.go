package biz

import (
	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// A row with a pattern counts nothing itself. Its Floor is that of the period of FloorTime, and its MaxID is the
// highest floor that it ever had.

// FloorOf is what a row says of its floor.
func FloorOf(row dao.Biz) dao.Floor {
	if row.Pattern == "" || max(row.Floor, row.MaxID) <= 0 { // which spares parsing it
		return new(Output).FloorOf(row)
	}
	return NewOutput(row.Output).FloorOf(row)
}

// FloorOf is for a row that has this output.
func (o *Output) FloorOf(row dao.Biz) dao.Floor {
	floor := dao.Floor{N: max(row.Floor, 0), Time: row.FloorTime}
	if o.Pattern != nil && !o.Pattern.Recurs() && max(row.Floor, row.MaxID) > 0 {
		floor.From, floor.Through = o.Pattern.Reach(row.FloorTime)
		floor.Earlier = max(row.Floor, row.MaxID)
	}
	if floor.Highest() == 0 {
		return dao.Floor{}
	}
	return floor
}

// Order writes the key of one of the output's periods as a dao.Floor does. With no pattern, it is empty.
func (o *Output) Order(period string) string {
	if o.Pattern == nil {
		return ""
	}
	return o.Pattern.Order(period)
}

// PeriodAt is the key of the period of a time. With no pattern, it is empty.
func (o *Output) PeriodAt(ms int64) string {
	if o.Pattern == nil {
		return ""
	}
	return o.Pattern.At(ms).Key
}

// AsOf is a row as people are shown it at a time. With a pattern, its max_id is the floor of that time's period, so
// that no copy of it starts one period where another did.
func AsOf(row dao.Biz, ms int64) dao.Biz {
	if max(row.Floor, row.MaxID) <= 0 {
		return row
	}
	if row.Pattern == "" {
		row.MaxID = max(row.MaxID, row.Floor)
		return row
	}
	output := NewOutput(row.Output)
	row.MaxID = output.FloorOf(row).In(output.Order(output.PeriodAt(ms)))
	return row
}

// withFloor is a row that has one more floor.
func withFloor(row dao.Biz, floor dao.Floor) dao.Biz {
	if floor.Highest() == 0 {
		return row
	}
	joined := FloorOf(row).Join(floor)
	row.Floor = joined.N
	row.MaxID = max(row.MaxID, floor.Highest()) // not by its own floor, which in a tombstone may still wait (rule R6)

	if row.Pattern != "" || UnknownOutput(row) { // any other's is what a recovery counts from (rule R2)
		row.FloorTime = joined.Time
	}
	return row
}

// LacksFloor reports whether a row has lost a lift: its floor is lower, or reaches fewer periods.
func LacksFloor(row dao.Biz, floor dao.Floor) bool {
	next := withFloor(row, floor)
	return next.Floor != row.Floor || (row.Pattern != "" && (next.FloorTime != row.FloorTime || next.MaxID != row.MaxID))
}

// presentFloor is that of the period which a lift would be for.
func (in Inputs) presentFloor(row dao.Biz) int64 { return AsOf(row, in.floorTime(row)).MaxID }

// floorTime is that of a row after a lift. With a pattern, it must reach the period that this node counts in.
// Otherwise it stays: a recovery counts from it, so a lift between a restore and its recovery must not move it (rule R2).
func (in Inputs) floorTime(row dao.Biz) int64 {
	if row.Pattern == "" {
		return row.FloorTime
	}
	return max(row.FloorTime, in.Now, in.StoreNow)
}

// liftPeriod gives the present period of a pattern a floor. A cure for lost counts also covers the next period, if
// nodes may have reserved for that already (rule B7).
func (in Inputs) liftPeriod(row dao.Biz, n int64, cure bool) dao.Biz {
	cure = cure || in.cure
	if !cure && n <= in.presentFloor(row) {
		return row
	}
	lifted := row
	lifted.MaxID, lifted.Floor, lifted.FloorTime = n, n, in.floorTime(row)
	if begins, soon := reservedAhead(row, max(in.Now, in.StoreNow), in.CoverMS); cure && soon {
		lifted.FloorTime = max(lifted.FloorTime, begins)
	}
	return withFloor(row, FloorOf(lifted))
}

// reservedAhead is when the next period of a biz begins, if a node may hold numbers of it that no floor of now would reach.
// Only segment mode reserves ahead, but a restore may have lost a change of mode. A ledger is strict for life.
func reservedAhead(row dao.Biz, now, coverMS int64) (begins int64, soon bool) {
	output := NewOutput(row.Output)
	if output.Pattern == nil || output.Pattern.Recurs() || row.Ledger {
		return 0, false
	}
	begins, _ = output.Pattern.Renews(now)
	_, through := output.Pattern.Reach(now)
	return begins, begins-now <= coverMS+clockSlack && output.Order(output.PeriodAt(begins)) > through
}

func onlyRaised(now int64) error {
	return service.Invalid("max_id can only be raised, and is already %d; a lower one would repeat IDs", now)
}
