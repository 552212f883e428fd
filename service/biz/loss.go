package biz

import (
	"cmp"
	"math"

	"github.com/idmint/idmint/dao"
)

const (
	// DefaultRate bounds the numbers that all nodes reserve of one biz in a second, before any stride.
	DefaultRate = 10_000_000
	// roomShare keeps a lift by rate within a hundredth of what is left below the ceiling.
	roomShare = 100
	// A biz is allowed so many times the rate that the backup shows.
	rateFactor = 10
	// firstStore is 2026-12-01, in Unix milliseconds. No store is older.
	firstStore = 1_796_083_200_000
	// clockSlack is how far, in milliseconds, a node's clock may be ahead of the database's.
	clockSlack = 60_000
)

// Loss says that counters have gone back in time, and that no witness knows how far (rule R2).
type Loss struct {
	Now     int64 // by the database's clock, in Unix milliseconds
	Rate    int64 // unless 0, it replaces DefaultRate
	Stride  int64 // of the deployment
	Foreign bool  // the table is Leaf's or Tinyid's, and has no floor_time

	// For the estimate. Without Span there is none.
	Span  float64 // the seconds from the backup to the last ID
	Cover float64 // segment.cover, in seconds
	Nodes int64
}

// Basis is what the result of a recovery rests on.
type Basis string

// The bases, from the surest.
const (
	Exact      Basis = "exact"
	ByRate     Basis = "rate"
	ByEstimate Basis = "estimate"
	Halt       Basis = "halt"
)

// Reach is how far a biz is known to have counted, in any of its counters.
type Reach struct {
	Own   int64 // by stripe 0 alone
	Known int64 // by any store
}

// Remedy is what a recovery does about one biz.
type Remedy struct {
	Basis    Basis
	From, To int64 // the count that the biz is known to have reached, and its new max_id
	Rate     int64 // for ByRate, in numbers a second
	At       int64 // the database's time
	// Ahead is the next period of a pattern, if nodes may have reserved for that (rule B7). It is lifted to To as well.
	Ahead string
}

// Remedy lifts a biz by rate × (now − floor_time). No reservation writes floor_time, so the backup's age
// does not matter, and a second recovery lands above the first by rate × the time between them.
func (l Loss) Remedy(row dao.Biz, reach Reach) Remedy {
	remedy := Remedy{Basis: Halt, From: reach.Known, To: reach.Known, At: l.Now}
	free := float64(Room(row, reach.Known))
	estimate := l.Estimate(row, reach)
	rate, seconds := l.rate(row, reach), float64(l.Now-floorTime(row))/1000
	term := rate * seconds
	switch {
	case Unrecovered(row) || estimate > free/2:
	case row.Series: // the backup lacks its newest series, and a floor for them would hold for every future one too
	case !l.Foreign && seconds >= 0 && term <= free/roomShare:
		// Counting from above the floor, and not from max_id, gives the same result from every backup that
		// has this floor. So a second recovery may use an older backup than the first.
		to := max(reach.Own, row.Floor+int64(term/rateFactor)) + int64(math.Ceil(term))
		if reach.Known > to { // the backup lacks a lift, of which another store knows
			to = reach.Known + int64(math.Ceil(term))
		}
		remedy.Basis, remedy.To, remedy.Rate = ByRate, to+int64(estimate), int64(min(rate, 1<<62))
	case l.Span > 0:
		remedy.Basis, remedy.To = ByEstimate, max(reach.Known, row.Floor)+int64(estimate)
	}
	if remedy.Basis != Halt {
		remedy.Ahead = l.periodAhead(row)
	}
	return remedy
}

func (l Loss) periodAhead(row dao.Biz) string {
	begins, soon := reservedAhead(row, l.Now, int64(l.Cover*1000))
	if !soon {
		return ""
	}
	return NewOutput(row.Output).PeriodAt(begins)
}

// Room is how many numbers lie between a count and the biz's ceiling.
func Room(row dao.Biz, count int64) int64 {
	ceiling := min(cmp.Or(row.Ceiling, math.MaxInt64), NewOutput(row.Output).Capacity)
	return ceiling - max(count, row.Floor, 0)
}

// floorTime is no later than the row's last write, and so than the backup. A row that was migrated from
// format 1 may have 0 there, or a time from the clock of a node.
func floorTime(row dao.Biz) int64 {
	written := row.UpdateTime.UnixMilli()
	if row.FloorTime == 0 || row.FloorTime > written+clockSlack {
		return firstStore
	}
	return min(row.FloorTime, written)
}

func (l Loss) stride(row dao.Biz) float64 { return float64(max(l.Stride, row.Stride, 1)) }

// rate is the given one, or more if the backup shows a busier biz.
func (l Loss) rate(row dao.Biz, reach Reach) float64 {
	until := row.UpdateTime.UnixMilli()
	if row.Pattern != "" { // its periods have rows of their own
		until = l.Now
	}
	shown := float64(reach.Own-row.Floor) / max(float64(until-floorTime(row))/1000, 1)
	given := cmp.Or(l.Rate, max(DefaultRate, row.Step))
	return max(float64(given)*l.stride(row), rateFactor*shown)
}

// Estimate is what the nodes may have reserved in the time that was lost. Until it reaches max_step, a node
// reserves about once in a cover. A small max_step, or little room, only makes it reserve more often, so neither lowers
// the estimate. With auto_step, a reservation may be as large as the backup suggests.
func (l Loss) Estimate(row dao.Biz, reach Reach) float64 {
	if l.Span == 0 {
		return 0
	}
	maxStep := max(NewOutput(row.Output).Limit(row, "").MaxStep, dao.DefaultMaxStep)
	if row.AutoStep {
		maxStep = max(maxStep, min(row.HintSize, Room(row, reach.Own)/1000))
	}
	reservations := 2 + l.Span/l.Cover
	return math.Ceil(float64(l.Nodes) * l.stride(row) * reservations * float64(maxStep))
}

// Recover carries out a remedy that is not exact. For one that is, there is Raise.
type Recover struct{ Remedy }

func (r Recover) edit(row dao.Biz, found bool, in Inputs) (proposal, error) {
	if !found {
		row = LostRow(row.Code)
	}
	row.Hint = dao.Hint{}
	resumes := false
	switch {
	case r.Basis == Halt:
		row = haltUnrecovered(row, r.From)
	case UnknownOutput(row): // it may turn out to have six digits, so the lift waits for its definition
		row.MaxID, row.Features = max(row.MaxID, r.From), with(row.Features, featureUnlifted)
		row.Floor, row.FloorTime = max(row.Floor, r.To), r.At
	default:
		row.MaxID = max(row.MaxID, r.To)
		if r.Basis == ByRate || row.Pattern != "" {
			row.FloorTime = r.At
		}
		row.Floor, row.FloorTime = row.MaxID, in.floorTime(row)
		if row.RewoundFrom > 0 && row.MaxID >= row.RewoundFrom {
			row.RewoundFrom, row.Halted, resumes = 0, false, !Unrecovered(row)
		}
	}
	return proposal{Biz: row, drop: true, resumes: resumes}, nil
}

// haltUnrecovered halts a biz until a lift names it and a number (rule R3).
func haltUnrecovered(row dao.Biz, reached int64) dao.Biz {
	row.Halted, row.RewoundFrom, row.Features = true, max(row.RewoundFrom, reached, 1), with(row.Features, featureUnrecovered)
	return row
}

// ResumeCommand is the command that ends a recovery's halt.
func ResumeCommand(code string) string { return "idmint biz lift " + code + " --at-least N" }

// Passes names the limit of a common type that a lift crosses, if any. A biz's ceiling may not show that its column is narrow.
func Passes(before, after int64) string {
	switch {
	case before <= math.MaxInt32 && after > math.MaxInt32:
		return "2^31"
	case before < 1<<53 && after >= 1<<53:
		return "2^53"
	}
	return ""
}
