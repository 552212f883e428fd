package cluster

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/status"
)

// Finding is one thing that is wrong, on however many nodes.
type Finding struct {
	Cause   Cause    `json:"cause"`
	Urgent  bool     `json:"urgent"` // it cannot wait for the morning
	Summary string   `json:"summary"`
	Advice  string   `json:"advice"`
	Nodes   []string `json:"nodes"`
	Bizs    []string `json:"bizs"`
	Detail  string   `json:"detail,omitempty"` // one node's own words
	// MoreBizs is how many are left out of Bizs, at least.
	MoreBizs int `json:"more_bizs,omitempty"`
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

// judge fills in the findings, and what callers get.
func (v *View) judge(unreadable error, registryInDatabase bool) {
	v.Findings = []Finding{}
	for _, n := range v.Nodes {
		v.noteAlarms(n, registryInDatabase)
		v.noteBizs(n)
		switch {
		case n.State == Down:
			v.note(NodeDown, n.Name, "", "it last reported at "+n.LastSeen)
		case n.State == Unknown && unreadable == nil:
			v.note(NodeUnknown, n.Name, "", "")
		case n.visible() && n.State != Offline && n.Clock.isWrong():
			v.note(ClockWrong, n.Name, "", fmt.Sprintf("the clock of %s differs by %+.0f seconds", n.Name, float64(n.Clock.DifferenceMS)/1000))
		}
	}
	v.noteStopped()
	v.countLeftOut()
	if unreadable != nil {
		v.note(Unreadable, "", "", unreadable.Error())
		v.blameNoNode(registryInDatabase)
	}
	for _, b := range v.Bizs {
		v.noteCeiling(b)
	}
	blind := unreadable != nil || slices.ContainsFunc(v.Nodes, func(n Node) bool { return n.State == Unknown })
	blamed := v.blamed(blind)
	v.sortFindings(blamed)
	v.Callers, v.Seconds = v.callers(len(blamed) > 0, blind), v.shortest()
}

// sortFindings puts first what refuses callers, and otherwise goes by gravity. A cause of a later version may refuse them.
func (v *View) sortFindings(blamed []Cause) {
	rank := func(f Finding) int {
		if gravity(f.Cause) < 0 || slices.Contains(blamed, f.Cause) {
			return gravity(f.Cause)
		}
		return len(Explanations()) + gravity(f.Cause)
	}
	slices.SortStableFunc(v.Findings, func(a, b Finding) int { return cmp.Compare(rank(a), rank(b)) })
}

// noteCeiling warns of a biz that the cluster's rate will use up, if that rate rests on enough draws.
func (v *View) noteCeiling(b Biz) {
	if b.Ceiling == nil || b.State == status.Exhausted || !b.Sample.Foretells(b.Ceiling.Unreserved+b.Ceiling.Held) {
		return
	}
	seconds := orNever(b.Ceiling.Seconds)
	detail := fmt.Sprintf("biz %q lasts %s more at %v IDs a second", b.Code, inWords(seconds), b.Rate)
	switch {
	case seconds >= soon.Seconds():
	case seconds < time.Hour.Seconds():
		v.note(CeilingNow, "", b.Code, detail)
	case b.Ceiling.Renews > 0:
		v.note(CeilingInPeriod, "", b.Code, detail+", and its next period begins in "+inWords(b.Ceiling.Renews))
	default:
		v.note(CeilingSoon, "", b.Code, detail)
	}
}

// noteAlarms leaves out one that only repeats a graver one of its node.
func (v *View) noteAlarms(n Node, registryInDatabase bool) {
	storeDown := n.has(alarm.DatabaseDown, alarm.RedisDown, alarm.SettingsChanged)
	for _, a := range n.Alarms {
		follows := (a.Kind == alarm.ReserveFailing && storeDown) || (a.Kind == alarm.RegistryDown && registryInDatabase && n.has(alarm.DatabaseDown))
		if !follows {
			v.note(Cause(a.Kind), n.Name, a.Biz, a.Message)
		}
	}
}

// noteBizs sees to it that no refusal is without a finding.
func (v *View) noteBizs(n Node) {
	explained := n.has(storeFaults()...)
	for _, b := range n.Bizs {
		switch {
		case b.State == status.Exhausted:
			v.note(Cause(alarm.Exhausted), n.Name, b.Code, "")
		case b.State == status.Halted && b.Refused > 0:
			v.note(BizHalted, n.Name, b.Code, "")
		case b.State == status.Failing && explained:
		case b.State == status.Failing && n.has(alarm.ReserveFailing):
			v.note(Cause(alarm.ReserveFailing), n.Name, b.Code, "")
		case b.State.Refuses():
			v.note(BizRefused, n.Name, b.Code, "")
		}
	}
}

// noteStopped compares the nodes that run with those that ran together, so that a deploy which replaces each is no finding.
func (v *View) noteStopped() {
	running, ran := 0, 0
	for _, n := range v.Nodes {
		ran = max(ran, n.among)
		if n.State != Stopped && n.State != Down {
			running++
		}
	}
	for _, n := range v.Nodes {
		if n.State == Stopped && 2*running < ran {
			v.note(NodesStopped, n.Name, "", fmt.Sprintf("%d of %d nodes still run", running, ran))
		}
	}
}

// countLeftOut goes by the node that has most alarms of a kind, since the others may leave out the same ones.
func (v *View) countLeftOut() {
	for i, f := range v.Findings {
		for _, n := range v.Nodes {
			all := n.moreAlarms[alarm.Kind(f.Cause)]
			for _, a := range n.Alarms {
				if Cause(a.Kind) == f.Cause && a.Biz != "" {
					all++
				}
			}
			v.Findings[i].MoreBizs = max(v.Findings[i].MoreBizs, all-len(f.Bizs))
		}
	}
}

// blameNoNode is for a view without the other nodes' reports. The store that holds those may be down for all.
func (v *View) blameNoNode(registryInDatabase bool) {
	if !slices.ContainsFunc(v.Nodes, func(n Node) bool { return n.State == Unknown }) {
		return
	}
	for i, f := range v.Findings {
		if f.Cause == Cause(alarm.RegistryDown) || (f.Cause == Cause(alarm.DatabaseDown) && registryInDatabase) {
			v.Findings[i].Nodes = []string{}
		}
	}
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
