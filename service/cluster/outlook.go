package cluster

import (
	"slices"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/access"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/status"
)

// soon is how near a ceiling is worth a warning.
const soon = 30 * 24 * time.Hour

// Outlook is how long a biz lasts under a ceiling.
type Outlook struct {
	Left    int64    `json:"left,string"` // numbers that no node has reserved yet
	Rate    float64  `json:"rate"`        // of all nodes
	Seconds *float64 `json:"seconds_left"`
	Soon    bool     `json:"soon"`
}

// Outlook takes a row that has just been read, perhaps with another ceiling, and how far it has counted: with a pattern
// in the present period, and with series in the fullest. A node that does not report the biz is taken to serve it at this node's rate.
func (c *Cluster) Outlook(row dao.Biz, reserved int64) Outlook {
	u := c.node.Catalog.Usage(row)
	rate, sample := 0.0, status.Sample{}
	for _, n := range c.nodes(c.lastReading(), true, access.Principal{}) {
		if i := slices.IndexFunc(n.Bizs, func(b Biz) bool { return b.Code == row.Code }); i >= 0 {
			rate += n.Bizs[i].Rate
			sample = sample.With(n.Bizs[i].Sample)
		} else if n.Segment != nil {
			rate += u.Rate
			sample = sample.With(u.Sample)
		}
	}
	limit := min(row.Ceiling, biz.NewOutput(row.Output).Capacity)
	if u.Ceiling == limit && u.Headroom > 0 { // this node may have counted further on another stripe
		reserved = max(reserved, u.Ceiling-u.Headroom)
	}
	u.Ceiling, u.Headroom = limit, max(limit-reserved, 0)
	o := Outlook{Left: u.Headroom, Rate: *finite(rate)}
	if !u.Series && sample.Foretells(u.Unreserved()) { // the rate of a biz with series is not that of any one
		o.Seconds = Ceiling{Unreserved: u.Unreserved(), Renews: u.Renews.Seconds()}.at(rate).Seconds
	}
	o.Soon = o.Left == 0 || orNever(o.Seconds) < soon.Seconds() || (u.Renews == 0 && u.IsNearCeiling())
	return o
}
