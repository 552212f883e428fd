package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/status"
)

// This file picks what goes into a report, and counts what does not.

// shortAlarms keeps the gravest.
func shortAlarms(all []alarm.Alarm) (kept []Alarm, leftOut map[alarm.Kind]int) {
	slices.SortStableFunc(all, func(a, b alarm.Alarm) int { return cmp.Compare(gravity(Cause(a.Kind)), gravity(Cause(b.Kind))) })
	ofKind, leftOut := map[alarm.Kind]int{}, map[alarm.Kind]int{}
	for _, a := range all {
		ofKind[a.Kind]++
		if len(kept) < maxAlarms && ofKind[a.Kind] <= maxAlarms/4 {
			kept = append(kept, Alarm{a.Kind, a.Biz, fmt.Sprintf("%.*s", maxMessage, a.Message), a.Time})
		} else {
			leftOut[a.Kind]++
		}
	}
	return kept, leftOut
}

// isTroubled is false of a halted biz that no one calls.
func isTroubled(state status.State, refused int64) bool {
	return state.Refuses() || state == status.Buffered || (state == status.Halted && refused > 0)
}

// refusals leaves out those of a biz that serves again, so that they do not put it before one that runs dry sooner.
func refusals(state status.State, refused int64) int64 {
	if state == status.Serving || state == status.Buffered {
		return 0
	}
	return refused
}

// worstFirst goes by the code among those that refuse callers, so that nodes which must cut their lists keep the same bizs.
func worstFirst(a, b status.Usage) int {
	refuses := func(u status.Usage) int64 { return min(refusals(u.State, u.Refused), 1) }
	return cmp.Or(cmp.Compare(refuses(b), refuses(a)), cmp.Compare(a.SecondsLeft(), b.SecondsLeft()), cmp.Compare(a.Code, b.Code))
}

// worstBizs picks those that are not simply served, those that would run dry first, and those nearest to their ceilings.
func worstBizs(usages []status.Usage) (bizs []Biz, leftOut int) {
	picked := map[string]bool{}
	pick := func(most int, wanted func(status.Usage) bool, order func(a, b status.Usage) int) {
		slices.SortStableFunc(usages, order)
		for _, u := range usages {
			if most == 0 || !wanted(u) {
				continue
			}
			most--
			if !picked[u.Code] {
				picked[u.Code] = true
				bizs = append(bizs, bizOf(u))
			}
		}
	}
	troubled := func(u status.Usage) bool { return isTroubled(u.State, u.Refused) }
	runsDry := func(u status.Usage) bool { return u.Buffers && !u.State.Refuses() && !math.IsInf(u.SecondsLeft(), 1) }
	nearsCeiling := func(u status.Usage) bool { return u.SecondsToCeiling() < farCeiling.Seconds() }
	pick(maxTroubled, troubled, worstFirst)
	pick(maxShortest, runsDry, func(a, b status.Usage) int { return cmp.Compare(a.SecondsLeft(), b.SecondsLeft()) })
	pick(maxCeilings, nearsCeiling, func(a, b status.Usage) int { return cmp.Compare(a.SecondsToCeiling(), b.SecondsToCeiling()) })
	for _, u := range usages {
		if troubled(u) && !picked[u.Code] {
			leftOut++
		}
	}
	return bizs, leftOut
}

func bizOf(u status.Usage) Biz {
	b := Biz{Code: u.Code, State: u.State, Rate: *finite(u.Rate), Sample: u.Sample, Refused: u.Refused, Opaque: u.Opaque}
	if u.Buffers {
		b.Seconds = finite(u.SecondsLeft())
	}
	if u.SecondsToCeiling() < farCeiling.Seconds() {
		b.Ceiling = &Ceiling{Unreserved: math.Floor(u.Unreserved()), Held: float64(u.Left()), Renews: math.Ceil(u.Renews.Seconds())}
	}
	return b
}

// busiest picks, of the bizs that are in use, those that refuse callers and those with the highest rates.
func busiest(usages []status.Usage) (kept []status.Summary, isCut bool) {
	slices.SortFunc(usages, func(a, b status.Usage) int {
		return cmp.Or(cmp.Compare(min(b.Refused, 1), min(a.Refused, 1)), cmp.Compare(b.Rate, a.Rate), cmp.Compare(a.Code, b.Code))
	})
	kept = []status.Summary{}
	for _, u := range usages {
		if !u.InUse() {
			continue
		}
		if len(kept) == maxUsages {
			return kept, true
		}
		kept = append(kept, u.Summary())
	}
	return kept, false
}

// encode halves the lists of bizs until the report fits maxBytes, as it may not if codes are long.
func (r report) encode() ([]byte, error) {
	for {
		text, err := json.Marshal(r)
		switch {
		case err != nil || len(text) <= maxBytes || len(r.Usages)+len(r.Bizs) == 0:
			return text, err
		case len(r.Usages) > 0:
			r.Usages, r.MoreUsages = r.Usages[:len(r.Usages)/2], true
		default:
			for _, b := range r.Bizs[len(r.Bizs)/2:] {
				if isTroubled(b.State, b.Refused) {
					r.MoreBizs++
				}
			}
			r.Bizs = r.Bizs[:len(r.Bizs)/2]
		}
	}
}
