package cluster

import (
	"slices"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/access"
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

// Outlook takes a row that has just been read, perhaps with another ceiling. A node that does not report
// the biz is taken to serve it at this node's rate.
func (c *Cluster) Outlook(row dao.Biz) Outlook {
	u := c.node.Catalog.Usage(row)
	rate := 0.0
	for _, n := range c.nodes(c.lastReading(), true, access.Principal{}) {
		if i := slices.IndexFunc(n.Bizs, func(b Biz) bool { return b.Code == row.Code }); i >= 0 {
			rate += n.Bizs[i].Rate
		} else if n.Segment != nil {
			rate += u.Rate
		}
	}
	if u.Ceiling == 0 || u.Series { // it has series; or a pattern, and this node has not counted in its period
		return Outlook{Left: row.Ceiling, Rate: rate}
	}
	ceiling := Ceiling{Unreserved: u.Unreserved(), Renews: u.Renews.Seconds()}.at(rate)
	o := Outlook{Left: u.Headroom, Rate: *finite(rate), Seconds: ceiling.Seconds}
	o.Soon = orNever(o.Seconds) < soon.Seconds() || (u.Renews == 0 && u.IsNearCeiling())
	return o
}
