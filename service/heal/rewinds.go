package heal

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/idmint/idmint/service/alarm"
)

// rewind is a counter that was behind when it was last read.
type rewind struct {
	problem error
	heals   bool // a sweep will lift it, with no admin change to tell of that
}

// rewinds keeps the alarm of a biz on while any of its counters is behind. The counters of a node bound it.
type rewinds struct {
	alarms *alarm.Board

	mu     sync.Mutex
	byBiz  map[string]map[*Counter]rewind
	spells int // how often there has been a first one
	told   int // as many of those as Spells has told of
}

func (r *rewinds) add(c *Counter, found rewind) {
	r.mu.Lock()
	defer r.mu.Unlock()
	code := c.whole().Code()
	if len(r.byBiz) == 0 {
		r.spells++
	}
	if r.byBiz[code] == nil {
		r.byBiz[code] = map[*Counter]rewind{}
	}
	r.byBiz[code][c] = found
	r.alarms.Set(alarm.Rewound, code, found.problem)
}

func (r *rewinds) remove(c *Counter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	code := c.whole().Code()
	delete(r.byBiz[code], c)
	for _, other := range r.byBiz[code] {
		r.alarms.Set(alarm.Rewound, code, other.problem)
		return
	}
	delete(r.byBiz, code)
	r.alarms.Set(alarm.Rewound, code, nil)
}

// of lists the counters of a biz, and of its series.
func (r *rewinds) of(code string) []*Counter {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.byBiz[code]))
}

func (r *rewinds) thatHeal() (counters []*Counter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, ofBiz := range r.byBiz {
		for c, found := range ofBiz {
			if found.heals {
				counters = append(counters, c)
			}
		}
	}
	return counters
}

// Spells counts the times that this node has gone from no rewind to one. A restore rewinds many counters, so after each
// the node should read every biz, and show it to Saw. It stands still during a sweep, in which requests keep finding more.
func (h *Healer) Spells() int {
	h.rewinds.mu.Lock()
	defer h.rewinds.mu.Unlock()
	if !h.sweeping.Load() {
		h.rewinds.told = h.rewinds.spells
	}
	return h.rewinds.told
}

func byKey(a, b *Counter) int {
	return cmp.Or(cmp.Compare(a.Biz().Code(), b.Biz().Code()), cmp.Compare(a.Period(), b.Period()))
}
