package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/idmint/idmint/service/status"
)

// Peers is what the other nodes have said of their bizs. The zero value has no node.
type Peers struct {
	usages map[string][]peerUsage // by code
	silent int                    // nodes that may run, and whose bizs cannot be seen
	cut    int                    // nodes that list only their busiest
}

type peerUsage struct {
	status.Summary
	age       time.Duration
	ofCutList bool
}

// Peers reads the registry, unless this node has just done so.
func (c *Cluster) Peers(ctx context.Context) Peers {
	got, now := c.lastReading(), c.Now()
	var err error
	if now-got.at > time.Second.Milliseconds() {
		got, err = c.readOrRecall(ctx)
	}
	peers := Peers{usages: map[string][]peerUsage{}}
	for name := range got.workers {
		if _, reports := got.reports[name]; !reports && name != c.cfg.Name {
			peers.silent++
		}
	}
	for name, r := range got.reports {
		switch {
		case name == c.cfg.Name || r.Stopped || r.Segment == nil || got.at > r.Expires:
		case err != nil || !r.freshAt(now) || r.Usages == nil:
			peers.silent++
		default:
			peers.take(r, time.Duration(now-r.Time)*time.Millisecond)
		}
	}
	return peers
}

func (p *Peers) take(r report, age time.Duration) {
	if r.MoreUsages {
		p.cut++
	}
	for _, summary := range r.Usages {
		p.usages[summary.Code] = append(p.usages[summary.Code], peerUsage{summary, age, r.MoreUsages})
	}
}

// Add makes this node's usage of a biz that of the cluster.
func (p Peers) Add(u status.Usage) status.Usage {
	for _, other := range p.usages[u.Code] {
		u = u.With(other.Summary, other.age)
	}
	return u
}

// AddAll is Add for a list, which gains the bizs that only other nodes serve.
func (p Peers) AddAll(own []status.Usage) (all []status.Usage) {
	others := maps.Clone(p.usages)
	for _, u := range own {
		all = append(all, p.Add(u))
		delete(others, u.Code)
	}
	for _, code := range slices.Sorted(maps.Keys(others)) {
		all = append(all, p.Add(status.Usage{Code: code, Mode: others[code][0].Mode}))
	}
	return all
}

// Missing is how many nodes may serve a biz, and are not in what Add gives.
func (p Peers) Missing(code string) int {
	missing := p.silent + p.cut
	for _, other := range p.usages[code] {
		if other.ofCutList {
			missing--
		}
	}
	return missing
}
