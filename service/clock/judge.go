package clock

import (
	"fmt"
	"time"
)

// Peer is a live node under another name.
type Peer struct {
	Node     string
	LastSeen int64
}

// Evidence is what the registry has just said. An unreachable registry gives no Evidence at all,
// since it does not mean that there is no peer.
type Evidence struct {
	Peers    []Peer
	LeaseTTL time.Duration
	LastSeen int64 // the highest reading from before this process, which counts at start only
}

// dispute is a stretch in which live peers have contradicted this clock.
type dispute struct {
	began, latest time.Duration // monotonic
	peer          Peer          // as seen at latest
}

// Judge accepts the present reading if it agrees with a live peer, or if there is none. Otherwise it
// says who contradicts it.
func (c *Clock) Judge(e Evidence) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	wall, monotonic := c.source()

	peers := e.Peers
	if d := c.dispute; len(peers) == 0 && d != nil && d.latest-d.began >= 2*e.LeaseTTL {
		// That peer outlived two leases, so it kept beating. It may only be restarting now, and a bad
		// clock must not win meanwhile: let its last word stand, moved on by the time since.
		peers = []Peer{{d.peer.Node, d.peer.LastSeen + (monotonic - d.latest).Milliseconds()}}
	}
	agreed := len(peers) == 0
	for _, p := range peers {
		lead := wall - p.LastSeen
		agreed = agreed || (lead >= -offlineAfter && lead <= jumpAfter+e.LeaseTTL.Milliseconds())
	}
	if agreed {
		if !c.accepted {
			c.highest = e.LastSeen
		}
		c.accept(wall, monotonic)
		return nil
	}

	if len(e.Peers) > 0 {
		if c.dispute == nil {
			c.dispute = &dispute{began: monotonic}
		}
		c.dispute.latest, c.dispute.peer = monotonic, peers[0]
	}
	return fmt.Errorf("the clock reads %s, but node %q has %s", Format(wall), peers[0].Node, Format(peers[0].LastSeen))
}

// Format writes Unix milliseconds in RFC 3339 form, in UTC.
func Format(ms int64) string {
	return time.UnixMilli(ms).UTC().Format("2006-01-02T15:04:05.000Z")
}
