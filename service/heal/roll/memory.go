package roll

import (
	"cmp"
	"maps"
	"slices"

	"github.com/idmint/idmint/dao"
)

// maxForgotten bounds the bizs that a call names as forgotten. Past it, all count as such.
const maxForgotten = 16

// everyBiz stands for all codes in dao.Call's Forgotten.
const everyBiz = "*"

// top is what a process knows that the database must have of one counter.
type top struct {
	dao.Key           // with no stripe
	parent     string // of a series
	maxID      int64
	floor      dao.Floor // from a lift that the process made or saw
	generation int64     // that the lift left
	at         int64     // the roll had no higher revision when it was last written
}

func (t top) biz() string { return cmp.Or(t.parent, t.Code) }

// memory has one top for each biz. Callers can name any number of series, and periods never end, so those are
// kept in two generations. When the younger is full, the older is dropped.
type memory struct {
	kept           int
	bizs           map[dao.Key]top
	younger, older map[dao.Key]top
	forgotten      map[string]int64 // the highest at of the dropped tops of each biz
	workers        map[int64]claim
}

func newMemory(kept int) memory {
	return memory{kept: kept, bizs: map[dao.Key]top{}, younger: map[dao.Key]top{}, forgotten: map[string]int64{}, workers: map[int64]claim{}}
}

func (m *memory) topOf(key dao.Key) top {
	for _, tops := range []map[dao.Key]top{m.bizs, m.younger, m.older} {
		if known, found := tops[key]; found {
			return known
		}
	}
	return top{Key: key}
}

func (m *memory) keep(t top) {
	if _, isBiz := m.bizs[t.Key]; isBiz || (t.Period == "" && t.parent == "") {
		m.bizs[t.Key] = t
		return
	}
	delete(m.older, t.Key)
	m.younger[t.Key] = t
	if len(m.younger) < m.kept {
		return
	}
	for _, dropped := range m.older {
		m.forgotten[dropped.biz()] = max(m.forgotten[dropped.biz()], dropped.at)
	}
	m.younger, m.older = map[dao.Key]top{}, m.younger
}

func (m *memory) raise(c dao.Counter, maxID, at int64) {
	t := m.topOf(c.Key())
	if maxID > t.maxID {
		t.parent, t.maxID, t.at = cmp.Or(c.Parent, t.parent), maxID, max(t.at, at)
		m.keep(t)
	}
}

// tops lists all, in no order.
func (m *memory) tops() []top {
	all := slices.Collect(maps.Values(m.bizs))
	all = slices.AppendSeq(all, maps.Values(m.younger))
	return slices.AppendSeq(all, maps.Values(m.older))
}

func byKey(a, b top) int { return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Period, b.Period)) }

// forgottenSince lists the bizs with a dropped top that a roll of some revision does not vouch for.
func (m *memory) forgottenSince(revision int64) (codes []string) {
	for code, at := range m.forgotten {
		if at >= revision {
			codes = append(codes, code)
		}
	}
	return codes
}

func joinForgotten(a, b []string) []string {
	codes := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
	if len(codes) > maxForgotten || slices.Contains(codes, everyBiz) {
		return []string{everyBiz}
	}
	return codes
}
