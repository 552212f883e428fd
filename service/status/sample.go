package status

// A rate is steady once it rests on this much.
const (
	steadyIDs       = 10
	steadyIntervals = 3
)

// burstShare is the part of what is left that a burst must take to count.
const burstShare = 0.1

// Sample is what a rate rests on: the draws of about a minute.
type Sample struct {
	IDs       float64 `json:"ids"`
	Intervals int     `json:"intervals"` // of five seconds, in which any were drawn
}

// With adds another node's.
func (s Sample) With(other Sample) Sample {
	return Sample{IDs: s.IDs + other.IDs, Intervals: max(s.Intervals, other.Intervals)}
}

// Foretells reports whether the rate says when a number of IDs will be used up. One request says nothing of the next
// hours, unless ten more like it would take all. An empty sample is that of an older node, whose rate is believed.
func (s Sample) Foretells(left float64) bool {
	isSteady := s.IDs >= steadyIDs && s.Intervals >= steadyIntervals
	return isSteady || s.IDs >= burstShare*left || s == Sample{}
}
