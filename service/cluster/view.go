package cluster

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/idmint/idmint/service/access"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/status"
)

// State is how a node stands.
type State string

// The states.
const (
	Serving  State = "serving"
	Degraded State = "degraded"
	Offline  State = "offline" // for its clock
	Down     State = "down"    // silent for snowflake.lease_ttl
	Stopped  State = "stopped" // on purpose
	Unknown  State = "unknown"
)

// View is the whole cluster, as one node sees it.
type View struct {
	Node string `json:"node"` // whose view it is
	Time string `json:"time"`
	// Callers is failing if some are refused for a fault, at_risk if they will be unless a store returns, or else
	// served; or unknown, if there is a node that cannot be seen.
	Callers  string    `json:"callers"`
	Seconds  *float64  `json:"seconds_left"` // until the first node runs out of some IDs: in this outage, or if one began now
	Findings []Finding `json:"findings"`     // what refuses callers first, and then the gravest
	Stores   []Store   `json:"stores"`
	Nodes    []Node    `json:"nodes"`
	Bizs     []Biz     `json:"bizs"` // the worst first
	// MoreBizs is how many that are not simply served are left out of Bizs, at least.
	MoreBizs int `json:"more_bizs,omitempty"`
}

// Node is one node. Of one that is down, stopped or unknown, only the first fields are known.
type Node struct {
	Name     string `json:"node"`
	State    State  `json:"state"`
	Version  string `json:"version,omitempty"` // empty for a node that is too old to report
	LastSeen string `json:"last_seen,omitempty"`

	Segment   *Generator `json:"segment,omitempty"`
	Snowflake *Generator `json:"snowflake,omitempty"`
	Clock     *Clock     `json:"clock,omitempty"`
	Alarms    []Alarm    `json:"alarms"`
	Bizs      []Biz      `json:"bizs"`

	// MoreBizs is how many that are not simply served its report leaves out, at least.
	MoreBizs int `json:"more_bizs,omitempty"`

	redis      bool
	among      int
	moreAlarms map[alarm.Kind]int
}

func (n Node) visible() bool { return n.Clock != nil }

func (r report) state() State {
	switch {
	case r.has(alarm.ClockOffline):
		return Offline
	case r.Segment != nil && !r.Segment.Serving, r.Snowflake != nil && !r.Snowflake.Serving:
		return Degraded
	case slices.ContainsFunc(r.Alarms, func(a Alarm) bool { return degrades(a.Kind) }):
		return Degraded
	}
	return Serving
}

// degrades is false for a condition that any other node would have too.
func degrades(kind alarm.Kind) bool {
	return kind != alarm.Exhausted && !kind.Warns()
}

// freshAt is false for a report from the future too, which would otherwise never grow old.
func (r report) freshAt(now int64) bool {
	return now <= r.Overdue && r.Time-now <= grace.Milliseconds()
}

// View reads the registry. If that fails, the nodes that it last showed are unknown.
func (c *Cluster) View(ctx context.Context, to access.Principal) View {
	got, err := c.readOrRecall(ctx)
	view := View{Node: c.cfg.Name, Time: clock.Format(c.Now()), Nodes: c.nodes(got, err == nil, to)}
	view.Bizs, view.Stores = gather(view.Nodes), c.stores(view.Nodes, err)
	view.MoreBizs = view.bizsLeftOut()
	view.judge(unreadable(err), c.cfg.Registry == c.cfg.Database)
	return view
}

// bizsLeftOut goes by the node that has most, since the others may leave out the same ones.
func (v *View) bizsLeftOut() int {
	count := func(bizs []Biz) (troubled int) {
		for _, b := range bizs {
			if isTroubled(b.State, b.Refused) {
				troubled++
			}
		}
		return troubled
	}
	most := 0
	for _, n := range v.Nodes {
		most = max(most, count(n.Bizs)+n.MoreBizs)
	}
	return max(most-count(v.Bizs), 0)
}

// readOrRecall gives the last reading if the registry does not answer soon.
func (c *Cluster) readOrRecall(ctx context.Context) (reading, error) {
	ctx, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	got, err := c.read(ctx)
	if err == nil {
		return got, nil
	}
	last := c.lastReading()
	maps.Copy(last.workers, got.workers)
	return last, err
}

func (c *Cluster) lastReading() reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := reading{reports: c.last.reports, workers: map[string]bool{}, at: c.last.at}
	maps.Copy(last.workers, c.last.workers)
	return last
}

// Bizs is that of the View, by the reports that this node last read.
func (c *Cluster) Bizs() []Biz { return gather(c.nodes(c.lastReading(), true, access.Principal{})) }

func (c *Cluster) nodes(got reading, current bool, to access.Principal) []Node {
	now := c.Now()
	nodes := map[string]Node{}
	for name := range got.workers {
		nodes[name] = Node{Name: name, State: Unknown}
	}
	for name, r := range got.reports {
		n := Node{Name: name, State: Unknown, Version: r.Version, LastSeen: clock.Format(r.Time)}
		switch silent := r.Stopped || now > r.Expires; {
		case r.forgotten(now):
			continue
		case silent && got.workers[name] && (r.Stopped || now > r.Expires+grace.Milliseconds()): // an older version runs there now
			n.Version = ""
		case r.Stopped:
			n.State, n.among = Stopped, r.Among
		case !current:
		case silent:
			n.State = Down
		case r.freshAt(now):
			n = r.node(name, now, to)
		}
		nodes[name] = n
	}
	nodes[c.cfg.Name] = c.describe().node(c.cfg.Name, now, to)
	var all []Node
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		n := nodes[name]
		n.Alarms, n.Bizs = append([]Alarm{}, n.Alarms...), append([]Biz{}, n.Bizs...)
		all = append(all, n)
	}
	return all
}

// node is what someone may see of a report, with the time that has passed since taken off.
func (r report) node(name string, now int64, to access.Principal) Node {
	n := Node{Name: name, State: r.state(), Version: r.Version, LastSeen: clock.Format(r.Time), Clock: &r.Clock, redis: r.Redis}
	aged := func(seconds *float64, running bool) *float64 {
		if seconds == nil || !running {
			return seconds
		}
		return finite(max(*seconds-(time.Duration(max(now-r.Time, 0))*time.Millisecond).Seconds(), 0))
	}
	shown := func(g *Generator) *Generator {
		if g == nil {
			return nil
		}
		copied := Generator{Serving: g.Serving, Worker: g.Worker, Seconds: aged(g.Seconds, r.has(alarm.RegistryDown))}
		if to.Prefix == "" { // the rates are those of all teams
			copied.Rate = g.Rate
		}
		return &copied
	}
	n.Segment, n.Snowflake = shown(r.Segment), shown(r.Snowflake)
	if to.Prefix == "" { // and so are these counts
		n.MoreBizs, n.moreAlarms = r.MoreBizs, r.MoreAlarms
	}
	for _, a := range r.Alarms {
		if a.Biz == "" || to.Sees(a.Biz) {
			n.Alarms = append(n.Alarms, a)
		}
	}
	for _, b := range r.Bizs {
		if to.Sees(b.Code) {
			b.Seconds = aged(b.Seconds, b.State == status.Buffered)
			n.Bizs = append(n.Bizs, b)
		}
	}
	return n
}

func orNever(seconds *float64) float64 { return *cmp.Or(seconds, new(math.Inf(1))) }

// gather adds up what the nodes say of each biz.
func gather(nodes []Node) []Biz {
	byCode := map[string]Biz{}
	for _, n := range nodes {
		for _, b := range n.Bizs {
			b.Nodes = []string{n.Name}
			if sum, found := byCode[b.Code]; found {
				b = add(sum, b)
			}
			byCode[b.Code] = b
		}
	}
	bizs := []Biz{}
	for _, b := range byCode {
		if b.Ceiling != nil {
			b.Ceiling = new(b.Ceiling.at(b.Rate))
		}
		bizs = append(bizs, b)
	}
	slices.SortFunc(bizs, func(a, b Biz) int {
		return cmp.Or(cmp.Compare(a.State.Rank(), b.State.Rank()), cmp.Compare(refusals(b.State, b.Refused), refusals(a.State, a.Refused)),
			cmp.Compare(orNever(a.Seconds), orNever(b.Seconds)), cmp.Compare(a.Code, b.Code))
	})
	return bizs
}

func add(a, b Biz) Biz {
	if b.State.Rank() < a.State.Rank() {
		a, b = b, a
	}
	if a.State == b.State {
		a.Nodes = append(a.Nodes, b.Nodes...)
	}
	a.Rate = *finite(a.Rate + b.Rate)
	a.Sample = a.Sample.With(b.Sample)
	a.Refused = a.State.AddRefusals(a.Refused, b.Refused)
	a.Seconds = finite(min(orNever(a.Seconds), orNever(b.Seconds)))
	if a.Ceiling != nil && b.Ceiling != nil { // the node that reserved last knows best what is left
		b.Ceiling = &Ceiling{Unreserved: min(a.Ceiling.Unreserved, b.Ceiling.Unreserved), Held: a.Ceiling.Held + b.Ceiling.Held, Renews: a.Ceiling.Renews}
	}
	a.Ceiling = cmp.Or(b.Ceiling, a.Ceiling)
	return a
}

// at works out the time that is left at a rate.
func (c Ceiling) at(rate float64) Ceiling {
	c.Seconds = new(0.0)
	if left := c.Unreserved + c.Held; left > 0 {
		c.Seconds = finite(left / rate)
	}
	if c.Renews > 0 && orNever(c.Seconds) > c.Renews {
		c.Seconds = nil
	}
	return c
}
