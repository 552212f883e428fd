package counter

import (
	"fmt"

	"github.com/idmint/idmint/dao"
)

// Behind is the error for a counter that is below a number which was acknowledged before it was read (rule S5).
type Behind struct {
	Key          dao.Key
	Found, Known int64
	Row          dao.Biz
	Vouched      bool // the witness has every range of it
	LostLift     bool // the witness has a floor that the row lacks
	Written      bool // a write showed it, so it is no replica's answer
}

func (b *Behind) Error() string {
	return fmt.Sprintf("the database went back in time: %q has max_id %d, but %d was reserved before", b.Key, b.Found, b.Known)
}

// behind is nil unless what was read lies below what the node, or the witness, knew before.
func (f facts) behind() *Behind {
	b := &Behind{Key: f.key, Row: f.row, Vouched: f.vouched && !f.foreign}
	b.Found = max(f.counter.MaxID, f.row.Floor, 0)
	b.Known = max(f.reserved, f.known.MaxID, f.lifted())
	b.LostLift = b.Vouched && f.lifted() > f.row.Floor && !f.row.Deleted
	if b.LostLift { // even if it lay below max_id
		b.Found = min(b.Found, f.row.Floor)
	}
	if b.Found >= b.Known {
		return nil
	}
	return b
}

// repeated is the error for an increment that gave numbers which this node has had before.
func (f facts) repeated(got dao.Range) *Behind {
	return &Behind{Key: f.key, Found: got.First - got.Stride, Known: f.reserved, Row: f.row, Written: true}
}
