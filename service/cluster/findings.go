package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/status"
)

// Cause is a kind of alarm, or one of those below, which only the view of all nodes can show.
type Cause string

// The causes that are no alarms.
const (
	NodeDown    Cause = "node_down"
	BizRefused  Cause = "biz_refused"
	NodeUnknown Cause = "node_unknown"
	Unreadable  Cause = "cluster_unknown"
	CeilingSoon Cause = "ceiling_soon"
	CeilingNow  Cause = "ceiling_now"
)

// Explanation is a cause in words.
type Explanation struct {
	Cause           Cause
	Summary, Advice string
}

// Explanations has every cause, each before those that may follow from it.
func Explanations() []Explanation {
	return []Explanation{
		{Cause(alarm.SettingsChanged), "the deployment's settings have changed", "restart the nodes with the new configuration"},
		{Cause(alarm.Unverified), "the database may be a backup or a copy",
			"after a restore or a failover, run `idmint recover --stores database`; after a move that lost nothing, add --nothing-lost; for a copy, run `idmint clone`"},
		{Cause(alarm.DatabaseDown), "the database cannot be reached", "bring it back, and restart no node meanwhile: each would lose the IDs that it holds"},
		{Cause(alarm.RegistryChanged), "the registry was wiped or replaced", "stop all nodes, and run `idmint recover`"},
		{Cause(alarm.RegistryDown), "the registry cannot be reached", "bring it back, and restart no node meanwhile: each would lose its worker ID"},
		{Cause(alarm.RedisDown), "Redis cannot be reached", "bring it back, or set its bizs to mode strict"},
		{Cause(alarm.Rewound), "the database went back in time", "the nodes heal it, unless it is Leaf's or Tinyid's table; then stop them all, and run `idmint recover`"},
		{Cause(alarm.Estimated), "the counters rest on an estimate", "read the cause, lift each halted biz above your own data, and take a new backup"},
		{Cause(alarm.BizLost), "the database has lost a biz", "create or import it again as it was, or delete it"},
		{Cause(alarm.StripeDown), "a stripe cannot be reached", "bring it back; the other stripes serve meanwhile"},
		{NodeDown, "a node is down", "start it again; if it is gone for good, run `idmint nodes forget NODE`"},
		{Cause(alarm.ClockOffline), "a node is offline for its clock", "correct the clock; if it is right, run `idmint nodes accept-clock NODE`"},
		{Cause(alarm.NoWorker), "a node has no worker ID", "widen snowflake.workers, or stop a node"},
		{Cause(alarm.Exhausted), "a biz has no IDs left", "raise its ceiling, if its callers' column has room; if it has its max_series, run `idmint biz retire`"},
		{CeilingNow, "a biz reaches its ceiling within an hour", "find the caller, and set max_rate; or widen the column, and raise the ceiling"},
		{Cause(alarm.ReserveFailing), "reservations fail", "read the cause: the database may be read-only, or a row locked"},
		{BizRefused, "a biz refuses its callers", "ask the node for an ID of it, and read the answer"},
		{Unreadable, "the other nodes cannot be seen", "read the cause, and ask each node meanwhile"},
		{NodeUnknown, "a node does not report", "see whether it runs; it may be cut off from the registry, or too old to report"},
		{Cause(alarm.EtcdFilling), "etcd is filling up", "read the cause: compact etcd, or move some bizs to another deployment"},
		{CeilingSoon, "a biz reaches its ceiling within 30 days", "widen its callers' column, and raise the ceiling"},
		{Cause(alarm.NearCeiling), "a biz has used most of its numbers", "widen its callers' column, and raise the ceiling"},
		{Cause(alarm.LayoutEnding), "the snowflake layout ends within a year", "move to another with `idmint adopt`"},
		{Cause(alarm.CoverShort), "a biz would not last long without the database", "run `idmint biz set CODE --auto-step`"},
	}
}

// gravity is lowest for the gravest. The alarms of a later version come first, since nothing says that they are harmless.
func gravity(cause Cause) int {
	return slices.IndexFunc(Explanations(), func(e Explanation) bool { return e.Cause == cause })
}

// Finding is one thing that is wrong, on however many nodes.
type Finding struct {
	Cause   Cause    `json:"cause"`
	Urgent  bool     `json:"urgent"` // it cannot wait for the morning
	Summary string   `json:"summary"`
	Advice  string   `json:"advice"`
	Nodes   []string `json:"nodes"`
	Bizs    []string `json:"bizs"`
	Detail  string   `json:"detail,omitempty"` // one node's own words
}

func (v *View) note(cause Cause, node, biz, detail string) {
	i := slices.IndexFunc(v.Findings, func(f Finding) bool { return f.Cause == cause })
	if i < 0 {
		f := Finding{Cause: cause, Urgent: gravity(cause) < gravity(Unreadable), Summary: string(cause), Nodes: []string{}, Bizs: []string{}, Detail: detail}
		if known := gravity(cause); known >= 0 {
			f.Summary, f.Advice = Explanations()[known].Summary, Explanations()[known].Advice
		}
		i, v.Findings = len(v.Findings), append(v.Findings, f)
	}
	v.Findings[i].Nodes, v.Findings[i].Bizs = with(v.Findings[i].Nodes, node), with(v.Findings[i].Bizs, biz)
}

func with(names []string, name string) []string {
	if name == "" || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

func (n Node) has(kinds ...alarm.Kind) bool {
	return slices.ContainsFunc(n.Alarms, func(a Alarm) bool { return slices.Contains(kinds, a.Kind) })
}

// judge fills in the findings, and what callers get. An alarm that only repeats a graver one of its node is left out.
func (v *View) judge(unreadable error, registryInDatabase bool) {
	v.Findings = []Finding{}
	for _, n := range v.Nodes {
		storeDown := n.has(alarm.DatabaseDown, alarm.RedisDown, alarm.SettingsChanged)
		for _, a := range n.Alarms {
			follows := (a.Kind == alarm.ReserveFailing && storeDown) || (a.Kind == alarm.RegistryDown && registryInDatabase && n.has(alarm.DatabaseDown))
			if !follows {
				v.note(Cause(a.Kind), n.Name, a.Biz, a.Message)
			}
		}
		for _, b := range n.Bizs {
			switch b.State {
			case status.Exhausted:
				v.note(Cause(alarm.Exhausted), n.Name, b.Code, "")
			case status.Unsupported:
				v.note(BizRefused, n.Name, b.Code, "")
			}
		}
		switch {
		case n.State == Down:
			v.note(NodeDown, n.Name, "", "it last reported at "+n.LastSeen)
		case n.State == Unknown && unreadable == nil:
			v.note(NodeUnknown, n.Name, "", "")
		}
	}
	if unreadable != nil {
		v.note(Unreadable, "", "", unreadable.Error())
	}
	for _, b := range v.Bizs {
		if b.Ceiling == nil || b.State == status.Exhausted || orNever(b.Ceiling.Seconds) >= soon.Seconds() {
			continue
		}
		cause := CeilingSoon
		if *b.Ceiling.Seconds < time.Hour.Seconds() {
			cause = CeilingNow
		}
		v.note(cause, "", b.Code, fmt.Sprintf("biz %q lasts %s more at %v IDs a second", b.Code, inWords(*b.Ceiling.Seconds), b.Rate))
	}
	slices.SortStableFunc(v.Findings, func(a, b Finding) int { return cmp.Compare(gravity(a.Cause), gravity(b.Cause)) })
	v.Callers, v.Seconds = v.callers(unreadable != nil), v.shortest()
}

func (v *View) callers(blind bool) string {
	var failing, atRisk, wantsSnowflake, hasSnowflake bool
	for _, n := range v.Nodes {
		blind = blind || n.State == Unknown
		atRisk = atRisk || n.has(alarm.DatabaseDown, alarm.RegistryDown, alarm.RegistryChanged, alarm.SettingsChanged, alarm.ReserveFailing)
		if n.Snowflake != nil {
			wantsSnowflake, hasSnowflake = true, hasSnowflake || n.Snowflake.Serving
		}
		failing = failing || n.has(alarm.Rewound, alarm.Unverified) || slices.ContainsFunc(n.Bizs, func(b Biz) bool { return b.State.Refuses() && b.Refused > 0 })
		atRisk = atRisk || slices.ContainsFunc(n.Bizs, func(b Biz) bool { return b.State.Refuses() })
	}
	switch {
	case failing || (wantsSnowflake && !hasSnowflake && !blind):
		return "failing"
	case atRisk:
		return "at_risk"
	case blind:
		return "unknown"
	}
	return "served"
}

// shortest counts, during an outage, only what is running out, and leaves out what has run out.
func (v *View) shortest() *float64 {
	running, otherwise, outage := math.Inf(1), math.Inf(1), false
	for _, n := range v.Nodes {
		outage = outage || n.has(alarm.DatabaseDown, alarm.RegistryDown, alarm.ReserveFailing)
		if n.Snowflake != nil && n.has(alarm.RegistryDown) {
			running = min(running, orNever(n.Snowflake.Seconds))
		}
		for _, b := range n.Bizs {
			switch b.State {
			case status.Buffered:
				running = min(running, orNever(b.Seconds))
			case status.Serving:
				otherwise = min(otherwise, orNever(b.Seconds))
			}
		}
	}
	if outage {
		return finite(running)
	}
	return finite(otherwise)
}

// Store is how the nodes that can be seen find a store.
type Store struct {
	Name  string   `json:"store"` // database, registry or redis
	Kind  string   `json:"kind"`
	State string   `json:"state"` // up, down, or partly_down if some nodes reach it
	Nodes []string `json:"nodes"` // that do not
}

func (c *Cluster) stores(nodes []Node, readErr error) []Store {
	var stores []Store
	judge := func(name, kind string, uses, fails func(Node) bool) {
		s, users := Store{Name: name, Kind: kind, State: "up", Nodes: []string{}}, 0
		for _, n := range nodes {
			if n.visible() && uses(n) {
				users++
				if fails(n) {
					s.State, s.Nodes = "partly_down", append(s.Nodes, n.Name)
				}
			}
		}
		if len(s.Nodes) == users {
			s.State = "down"
		}
		if users > 0 {
			stores = append(stores, s)
		}
	}
	every := func(Node) bool { return true }
	judge("database", c.cfg.Database, every, func(n Node) bool { return n.has(alarm.DatabaseDown) })
	judge("registry", c.cfg.Registry, every, func(n Node) bool {
		return n.has(alarm.RegistryDown, alarm.RegistryChanged) || errors.Is(unreadable(readErr), service.ErrStoreUnavailable)
	})
	judge("redis", "redis", func(n Node) bool { return n.redis }, func(n Node) bool { return n.has(alarm.RedisDown) })
	return stores
}

// inWords gives a time in the largest unit of which it has at least two.
func inWords(seconds float64) string {
	for _, unit := range []struct {
		name    string
		seconds float64
	}{{"days", 86400}, {"hours", 3600}, {"minutes", 60}} {
		if seconds >= 2*unit.seconds {
			return fmt.Sprintf("%.0f %s", seconds/unit.seconds, unit.name)
		}
	}
	return fmt.Sprintf("%.0f seconds", seconds)
}
