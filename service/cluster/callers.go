package cluster

import (
	"slices"

	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/status"
)

// This file says what callers get, and which causes are to blame if they are refused.

// blamed has every cause that may be why callers are refused now. It is empty if none are.
func (v *View) blamed(blind bool) (causes []Cause) {
	var wantsSnowflake, hasSnowflake bool
	for _, n := range v.Nodes {
		if n.Snowflake != nil {
			wantsSnowflake, hasSnowflake = true, hasSnowflake || n.Snowflake.Serving
		}
		if n.has(alarm.Rewound, alarm.Unverified) {
			causes = append(causes, causesOf(alarm.Rewound, alarm.Unverified)...)
		}
		for _, b := range n.Bizs {
			causes = append(causes, n.blamedFor(b)...)
		}
	}
	if wantsSnowflake && !hasSnowflake && !blind {
		causes = append(causes, causesOf(alarm.SettingsChanged, alarm.Unverified, alarm.DatabaseDown,
			alarm.RegistryChanged, alarm.RegistryDown, alarm.ClockOffline, alarm.NoWorker)...)
	}
	return causes
}

// blamedFor includes what a refusal may follow from. After an estimate, "resume it" alone would be harmful advice.
func (n Node) blamedFor(b Biz) []Cause {
	switch {
	case b.Refused == 0:
		return nil
	case b.State == status.Halted:
		return append(causesOf(alarm.Estimated), BizHalted)
	case b.State == status.Exhausted:
		return causesOf(alarm.Exhausted)
	case b.State == status.Failing && n.has(storeFaults()...):
		return causesOf(storeFaults()...)
	case b.State == status.Failing:
		return append(causesOf(alarm.RegistryChanged, alarm.RegistryDown, alarm.BizLost, alarm.StripeDown, alarm.ReserveFailing), BizRefused)
	case b.State.Refuses():
		return []Cause{BizRefused}
	}
	return nil
}

// storeFaults are the alarms that explain any failing biz of their node.
func storeFaults() []alarm.Kind {
	return []alarm.Kind{alarm.DatabaseDown, alarm.RedisDown, alarm.SettingsChanged, alarm.Unverified, alarm.Rewound}
}

func causesOf(kinds ...alarm.Kind) (causes []Cause) {
	for _, kind := range kinds {
		causes = append(causes, Cause(kind))
	}
	return causes
}

func (v *View) callers(failing, blind bool) string {
	atRisk := slices.ContainsFunc(v.Nodes, func(n Node) bool {
		return n.has(alarm.DatabaseDown, alarm.RegistryDown, alarm.RegistryChanged, alarm.SettingsChanged, alarm.ReserveFailing) ||
			slices.ContainsFunc(n.Bizs, func(b Biz) bool { return b.State.Refuses() })
	})
	switch {
	case failing:
		return "failing"
	case atRisk:
		return "at_risk"
	case blind:
		return "unknown"
	}
	return "served"
}
