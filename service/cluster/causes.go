package cluster

import (
	"slices"

	"github.com/idmint/idmint/service/alarm"
)

// Cause is a kind of alarm, or one of those below, which only the view of all nodes can show.
type Cause string

// The causes that are no alarms.
const (
	NodeDown        Cause = "node_down"
	BizRefused      Cause = "biz_refused"
	BizHalted       Cause = "biz_halted"
	NodesStopped    Cause = "nodes_stopped"
	ClockWrong      Cause = "clock_wrong"
	NodeUnknown     Cause = "node_unknown"
	Unreadable      Cause = "cluster_unknown"
	CeilingSoon     Cause = "ceiling_soon"
	CeilingNow      Cause = "ceiling_now"
	CeilingInPeriod Cause = "ceiling_in_period"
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
		{BizHalted, "a halted biz refuses its callers", "resume it, or stop its callers"},
		{Unreadable, "the other nodes cannot be seen", "read the cause, and ask each node meanwhile"},
		{NodeUnknown, "a node does not report", "see whether it runs; it may be cut off from the registry, or too old to report"},
		{NodesStopped, "most nodes are stopped", "start them again; if they are gone for good, run `idmint nodes forget NODE`"},
		{ClockWrong, "a node's clock differs from the database's", "correct the one that is wrong: dates in IDs, and their order, depend on it"},
		{Cause(alarm.EtcdFilling), "etcd is filling up", "read the cause: compact etcd, or move some bizs to another deployment"},
		{CeilingInPeriod, "a biz uses up its numbers before its next period", "raise its ceiling; if its pattern has no room, move its callers to a biz with more digits"},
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
