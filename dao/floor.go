package dao

// Floor is the number that a biz issues only above, since an admin or a recovery lifted it.
//
// With a dated pattern, each period counts by itself, so N holds only for the periods From to Through. Later ones
// start from 1. Earlier ones, which only a wrong clock returns to, keep the highest floor that the biz ever had.
// Periods are written so that they sort by time, as in 20261225.
type Floor struct {
	N       int64  `json:"floor,omitempty"`
	Time    int64  `json:"floor_time,omitempty"` // in Unix milliseconds
	From    string `json:"from,omitempty"`
	Through string `json:"through,omitempty"` // empty if N holds for ever
	Earlier int64  `json:"earlier,omitempty"`
}

// In is the floor of one period.
func (f Floor) In(period string) int64 {
	switch {
	case f.Through == "":
		return f.N
	case period > f.Through:
		return 0
	case period < f.From:
		return f.Earlier
	}
	return f.N
}

// Join is a floor that is as high as two others in every period.
func (f Floor) Join(other Floor) Floor {
	older, newer := f, other
	if older.Time > newer.Time {
		older, newer = newer, older
	}
	switch {
	case older.Highest() == 0:
		return newer
	case newer.Highest() == 0:
		return older
	case older.Through == "" || newer.Through == "":
		return Floor{N: max(older.N, newer.N), Time: newer.Time, Earlier: max(older.Earlier, newer.Earlier)}
	}
	newer.N = max(newer.N, older.In(newer.From))
	newer.Earlier = max(newer.Highest(), older.Highest())
	return newer
}

// Highest is the floor of the period that has the highest.
func (f Floor) Highest() int64 { return max(f.N, f.Earlier, 0) }
