// Package seed plans how an application's tables get bizs that start above their keys. group.go says which tables share
// a biz, and rolling.go lets old and new writers run together. A plan is carried out as an import, which ends no recovery's halt.
package seed

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/biz"
)

// defaultMargin gives way to a hundredth of the room in a narrow column.
const defaultMargin = 1_000_000

// The actions of a seed. The last two have a reason.
const (
	Create = "create"
	Lift   = "lift"
	Skip   = "skip"
	Refuse = "refuse"
)

// Request is what an operator asks for.
type Request struct {
	Tables Names            // all, if there are none
	Merges map[string]Names // the tables of each biz that has several
	Lacks  map[int]Names    // the tables that each shard is known not to have
	Apart  bool             // tables that seem to be shards of one get a biz each
	Prefix string
	Margin int64 // negative for the default

	Rolling, EndRolling bool

	// Read reads every shard. FindBiz finds the biz of a code, if there is one.
	Read    func(dao.KeyQuery) ([]dao.Shard, error)
	FindBiz func(code string) (dao.Biz, bool, error)
}

// Seed is what seeding does about one biz.
type Seed struct {
	Code    string   `json:"biz_code"`
	Tables  []string `json:"tables"`
	Action  string   `json:"action"`
	Reason  string   `json:"reason,omitempty"`
	Highest int64    `json:"highest,string"` // key or auto-increment value, in any shard
	MaxID   int64    `json:"max_id,string"`  // no ID at or below it is issued afterwards
	Ceiling int64    `json:"ceiling,string"`
	Step    int64    `json:"step,string,omitempty"` // for a new biz in a narrow column
	// For the operator to run: before the first writer switches to idmint, and after the last has.
	Before []Statement `json:"before,omitempty"`
	After  []Statement `json:"after,omitempty"`
}

// Statement is SQL for one shard. They are numbered from 1.
type Statement struct {
	Shard int    `json:"shard"`
	SQL   string `json:"sql"`
}

// Plan gives each table, over all shards, a biz above its keys.
func (r Request) Plan() ([]Seed, error) {
	shards, groups, err := r.read(nil)
	if err != nil {
		return nil, err
	}
	rows, ceilings := map[string]dao.Biz{}, map[string]int64{}
	for name, g := range groups {
		if r.whySkip(name, g) != "" {
			continue
		}
		row, found, err := r.FindBiz(r.Prefix + name)
		if err != nil {
			return nil, err
		}
		if found {
			rows[name] = row
		}
		if ceiling, begun := g.rollingCeiling(row); found && begun && r.Rolling {
			ceilings[name] = ceiling
		}
	}
	if len(ceilings) > 0 { // the old writers' keys must not lift the biz
		shards, groups, err = r.read(ceilings)
	}
	if err != nil {
		return nil, err
	}
	seeds := []Seed{}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		row, found := rows[name]
		seeds = append(seeds, r.plan(name, groups[name], shards, row, found))
	}
	r.refuseFamilies(seeds)
	return seeds, nil
}

// read leaves out the keys above the ceilings of some groups.
func (r Request) read(ceilings map[string]int64) ([]dao.Shard, map[string]group, error) {
	shards, err := r.Read(func(table string) int64 {
		if !r.wants(table) {
			return 0
		}
		if ceiling, has := ceilings[r.nameOf(table)]; has {
			return ceiling
		}
		return math.MaxInt64
	})
	if err != nil {
		return nil, nil, err
	}
	groups := r.groups(shards)
	return shards, groups, r.checkNames(groups)
}

func (r Request) whySkip(name string, g group) string {
	if code, err := biz.ParseCode(r.Prefix + name); g.skip() == "" && (err != nil || code != r.Prefix+name) {
		return "its name cannot be a biz code"
	}
	return g.skip()
}

func (r Request) plan(name string, g group, shards []dao.Shard, row dao.Biz, found bool) Seed {
	s := Seed{Code: r.Prefix + name, Tables: g.tables(), Action: Skip, Reason: r.whySkip(name, g)}
	if s.Reason != "" && r.Merges[name] != nil { // which the operator has asked for by name
		return s.refused("%s", s.Reason)
	}
	if s.Reason != "" {
		return s
	}
	if why := r.unseen(name, g, shards); why != "" {
		return s.refused("%s", why)
	}
	for _, m := range g {
		if m.Counter != nil && m.Counter.Allow != "" {
			s.Before = append(s.Before, Statement{m.shard, m.Counter.Allow})
		}
		if m.Counter != nil {
			s.After = append(s.After, Statement{m.shard, m.Counter.Drop})
		}
	}
	switch {
	case r.Rolling:
		s = r.roll(s, g, row, found)
	case r.EndRolling:
		s = endRolling(s, g, row, found)
		row.Ceiling = math.MaxInt64
	default:
		s.Highest, s.Ceiling = g.highest(math.MaxInt64), g.limit()
		s = s.withMargin(r.Margin)
	}
	if found && s.Action == Create {
		return s.over(row)
	}
	return s
}

// withMargin makes a new biz, between the highest key and the ceiling.
func (s Seed) withMargin(margin int64) Seed {
	room := s.Ceiling - s.Highest
	if margin < 0 {
		margin = min(defaultMargin, room/100)
	}
	if room <= 0 {
		s.Reason, s.Before, s.After = "its key column is full", nil, nil
		return s
	}
	if margin >= room {
		return s.refused("the margin leaves no room below the column's limit, %d; give a smaller --margin", s.Ceiling)
	}
	s.Action, s.MaxID = Create, s.Highest+margin
	if room < 100_000 { // one node must not take, or lose in a crash, much of it
		s.Step = max(room/100, 1)
	}
	return s
}

// over makes a seed a lift of a biz that exists.
func (s Seed) over(row dao.Biz) Seed {
	s.Action, s.Step, s.Ceiling = Lift, 0, min(s.Ceiling, row.Ceiling)
	switch {
	case row.Output != dao.Output{}:
		return s.refused("a biz with this code has a pattern or is opaque, or counts by series, so its IDs cannot be kept above the keys")
	case s.Highest > row.Ceiling:
		return s.refused("its keys reach %d, above the ceiling of the biz with this code; if that is from a rolling adoption, give --rolling or --end-rolling", s.Highest)
	case max(s.MaxID, row.MaxID) >= s.Ceiling:
		return s.refused("a biz with this code would have no ID left between %d and the ceiling, %d", max(s.MaxID, row.MaxID), s.Ceiling)
	}
	return s
}

func (s Seed) refused(format string, args ...any) Seed {
	s.Action, s.Reason = Refuse, fmt.Sprintf(format, args...)
	return s
}
