package seed

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
)

// Names is some tables. Each name may hold * and ?.
type Names []string

func (n Names) has(table string) bool {
	return slices.ContainsFunc(n, func(name string) bool {
		matches, _ := path.Match(name, table) // ParseNames has checked it
		return matches || name == table
	})
}

// ParseNames reads a list as people type it.
func ParseNames(texts ...string) (names Names, _ error) {
	for _, name := range strings.FieldsFunc(strings.Join(texts, ","), func(r rune) bool { return r == ',' || r == '，' }) {
		name = strings.Trim(name, " `\"")
		if _, err := path.Match(name, ""); err != nil || name == "" {
			return nil, service.Invalid("%.80q names no table; write names such as orders, or t_order_*", name)
		}
		names = append(names, name)
	}
	return names, nil
}

// ParseMerges reads texts such as t_order=t_order_*.
func ParseMerges(texts []string) (map[string]Names, error) {
	merges := map[string]Names{}
	for _, text := range texts {
		code, list, _ := strings.Cut(text, "=")
		code = strings.TrimSpace(code)
		names, err := ParseNames(list)
		if err != nil || code == "" || len(names) == 0 {
			return nil, cmp.Or(err, service.Invalid("--merge takes a biz and its tables, such as 't_order=t_order_*', not %.80q", text))
		}
		merges[code] = append(merges[code], names...)
	}
	return merges, nil
}

// ParseLacks reads texts such as 2=users, for some number of shards.
func ParseLacks(texts []string, shards int) (map[int]Names, error) {
	lacks := map[int]Names{}
	for _, text := range texts {
		number, list, _ := strings.Cut(text, "=")
		shard, _ := strconv.Atoi(strings.TrimSpace(number))
		names, err := ParseNames(list)
		if err != nil || shard < 1 || shard > shards || len(names) == 0 {
			return nil, cmp.Or(err, service.Invalid("--lacks takes the number of a --from, 1 to %d, and tables, such as 1=users, not %.80q", shards, text))
		}
		lacks[shard] = append(lacks[shard], names...)
	}
	return lacks, nil
}

// nameOf is that of a table's biz, without the prefix. It is the first that applies, and Plan refuses a second.
func (r Request) nameOf(table string) string {
	for _, name := range slices.Sorted(maps.Keys(r.Merges)) {
		if r.Merges[name].has(table) {
			return name
		}
	}
	return table
}

func (r Request) wants(table string) bool {
	return len(r.Tables) == 0 || r.Tables.has(table) || r.Merges[r.nameOf(table)] != nil
}

// member is a table in a shard, which are numbered from 1.
type member struct {
	dao.Keyed
	shard int
}

// group is the tables that get their keys from one biz.
type group []member

func (r Request) groups(shards []dao.Shard) map[string]group {
	groups := map[string]group{}
	for i, shard := range shards {
		for _, table := range slices.SortedFunc(slices.Values(shard.Tables), func(a, b dao.Keyed) int { return cmp.Compare(a.Name, b.Name) }) {
			name := r.nameOf(table.Name)
			groups[name] = append(groups[name], member{table, i + 1})
		}
	}
	return groups
}

func (g group) tables() (names []string) {
	for _, m := range g {
		names = append(names, m.Name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// limit is that of the narrowest key column.
func (g group) limit() int64 {
	limit := int64(math.MaxInt64)
	for _, m := range g {
		limit = min(limit, m.Limit)
	}
	return limit
}

// highest is the highest key, or next value of a counter, up to a ceiling.
func (g group) highest(upTo int64) (highest int64) {
	for _, m := range g {
		highest = max(highest, m.Highest)
		if m.Counter != nil && m.Counter.Next <= upTo {
			highest = max(highest, m.Counter.Next)
		}
	}
	return highest
}

func (g group) skip() string {
	for _, m := range g {
		if m.Skip != "" && len(g.tables()) > 1 {
			return fmt.Sprintf("%s: %s", m.Name, m.Skip)
		}
		if m.Skip != "" {
			return m.Skip
		}
	}
	return ""
}

// checkNames refuses a name that no table has, and a table that two merges claim.
func (r Request) checkNames(groups map[string]group) error {
	var tables []string
	for _, g := range groups {
		tables = append(tables, g.tables()...)
	}
	slices.Sort(tables)
	named := slices.DeleteFunc(slices.Clone(r.Tables), func(name string) bool { return r.Merges[name] != nil })
	for _, code := range slices.Sorted(maps.Keys(r.Merges)) {
		named = append(named, r.Merges[code]...)
		if i := slices.IndexFunc(tables, func(table string) bool { return r.Merges[code].has(table) && r.nameOf(table) != code }); i >= 0 {
			return service.Invalid("table %q is in two merges, %s and %s", tables[i], r.nameOf(tables[i]), code)
		}
	}
	for _, name := range named {
		if !slices.ContainsFunc(tables, Names{name}.has) {
			return service.Invalid("no database has a table %q that this account may read", name)
		}
	}
	if len(tables) == 0 {
		return service.Invalid("the database has no table that this account may read")
	}
	return nil
}

// unseen says why a shard may hold keys of a group that were not read, or is empty. The tables of a merge are often
// spread over the shards, so there it is enough that each shows some, if its account sees all that it has.
func (r Request) unseen(name string, g group, shards []dao.Shard) string {
	for i, shard := range shards {
		own := slices.DeleteFunc(slices.Clone(g), func(m member) bool { return m.shard != i+1 })
		lacks := r.Lacks[i+1]
		switch {
		case lacks.has(name) && len(own) == 0:
			continue
		case shard.Partial && strings.ContainsAny(strings.Join(r.Merges[name], ""), "*?["):
			return fmt.Sprintf("the account of --from number %d sees only some tables; grant it SELECT on the whole database, or list each table in --merge", i+1)
		case !shard.Partial && len(own) > 0:
			continue
		}
		for _, table := range g.tables() {
			if !slices.Contains(own.tables(), table) && !lacks.has(table) {
				return fmt.Sprintf("--from number %d does not show %s; grant its account SELECT, or if it has no such table, add --lacks %[1]d=%[3]s",
					i+1, table, map[bool]string{true: name, false: table}[len(own) == 0])
			}
		}
	}
	return ""
}

// stem is a name without the numbers at its end, such as t_order for t_order_0.
func stem(name string) string {
	if trimmed := strings.TrimRight(name, "0123456789"); trimmed == name {
		return ""
	}
	return strings.TrimRight(name, "0123456789_")
}

// refuseFamilies stops tables that seem to be shards of one from getting bizs which issue the same numbers.
func (r Request) refuseFamilies(seeds []Seed) {
	families := map[string][]*Seed{}
	for i, seed := range seeds {
		name := strings.TrimPrefix(seed.Code, r.Prefix)
		if seed.Action != Skip && r.Merges[name] == nil && stem(name) != "" {
			families[stem(name)] = append(families[stem(name)], &seeds[i])
		}
	}
	for name, family := range families {
		for _, seed := range family {
			if len(family) > 1 && !r.Apart {
				pattern := name + map[bool]string{true: "_*", false: "*"}[strings.HasPrefix(seed.Code, r.Prefix+name+"_")]
				*seed = seed.refused("it seems to be a shard of %s; add --merge '%[1]s=%s', or --apart for a biz each", name, pattern)
			}
		}
	}
}
