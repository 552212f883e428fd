package seed

import (
	"math"
	"slices"

	"github.com/idmint/idmint/dao"
)

// In a rolling adoption, each table's own counter is moved far up, and the biz gets a ceiling below all of them. So old and
// new writers take keys from ranges that never meet. Each table has a band of its own there, which keeps apart the keys of
// shards that had ranges of their own.

// lowestSplit leaves thousands of bands below 2^53, where JavaScript begins to round.
const lowestSplit = 1_000_000_000_000

// split is the first key of the tables' own counters, and the width of each one's band.
func split(highest int64) int64 {
	at := int64(lowestSplit)
	for at/100 < highest && at <= math.MaxInt64/10 {
		at *= 10
	}
	return at
}

// rollingCeiling is that of a biz that exists, if a rolling adoption has moved some table's counter above it.
func (g group) rollingCeiling(row dao.Biz) (int64, bool) {
	return row.Ceiling, slices.ContainsFunc(g, func(m member) bool { return m.Counter != nil && m.Counter.Next > row.Ceiling })
}

// apparentBand is the width of the bands, if a table counts near the start of one. Otherwise it is 0.
func (g group) apparentBand() int64 {
	for band := int64(lowestSplit); band <= math.MaxInt64/10; band *= 10 {
		inBand := func(m member) bool {
			return m.Counter.Next >= band && m.Counter.Next/band <= int64(len(g)) && m.Counter.Next%band < band/10
		}
		if slices.ContainsFunc(g, inBand) {
			return band
		}
	}
	return 0
}

// roll plans a rolling adoption, or goes on with one. The keys above the ceiling have been left out of the group.
func (r Request) roll(s Seed, g group, row dao.Biz, found bool) Seed {
	if slices.ContainsFunc(g, func(m member) bool { return m.Counter == nil }) {
		return s.refused("it has no AUTO_INCREMENT or sequence to move; seed it without --rolling")
	}
	if band := g.apparentBand(); band > 0 && !found {
		return s.refused("its counter looks as if a rolling adoption had moved it. If a restore has lost the biz, add that with --ceiling %d; "+
			"if not, add it with no ceiling. Then run this again", band-1)
	}
	ceiling, begun := g.rollingCeiling(row)
	begun = begun && found
	if !begun {
		ceiling = split(g.highest(math.MaxInt64)) - 1
	}
	if found {
		ceiling = min(ceiling, row.Ceiling)
	}
	band := ceiling + 1
	if ceiling >= g.limit() || (!begun && ceiling <= g.highest(math.MaxInt64)) || g.limit()/band <= int64(len(g)) {
		return s.refused("its key column has no room for --rolling; widen it to BIGINT, or seed it without")
	}
	free := g.freeBands(band)
	for _, m := range g {
		if m.Counter.Next <= ceiling {
			s.Before, free = append(s.Before, Statement{m.shard, m.Counter.Move(free[0])}), free[1:]
		}
	}
	s.Highest, s.Ceiling = g.highest(ceiling), ceiling
	if !slices.ContainsFunc(g, func(m member) bool { return m.Counter.Next <= ceiling }) {
		return s.withMargin(0) // no counter can take a key below the ceiling any more
	}
	return s.withMargin(r.Margin)
}

// freeBands lists where those begin that no table counts in yet. There is one for each table that has not been moved.
func (g group) freeBands(band int64) (free []int64) {
	for i := range int64(len(g)) {
		if !slices.ContainsFunc(g, func(m member) bool { return m.Counter.Next/band == i+1 }) {
			free = append(free, band*(i+1))
		}
	}
	return free
}

// endRolling lifts the biz above every band, since the old writers' last rows may have been deleted. It gives it the rest of the column.
func endRolling(s Seed, g group, row dao.Biz, found bool) Seed {
	highest := g.highest(math.MaxInt64)
	isSplit := row.Ceiling < math.MaxInt64 && split((row.Ceiling+1)/100) == row.Ceiling+1
	switch {
	case !found || (highest <= row.Ceiling && !isSplit):
		s.Reason, s.Before, s.After = "it has no rolling adoption to end", nil, nil
		return s
	case len(s.After) > 0:
		return s.refused("it still has its own counter, so an old writer may take a key; first run the statements below")
	}
	band := row.Ceiling + 1
	bands := min(max(int64(len(g)), highest/band)+1, g.limit()/band)
	s.Highest, s.Ceiling = highest, g.limit()
	return s.withMargin(max(bands*band-highest, 0))
}
