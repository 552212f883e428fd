package admin

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/idmint/idmint/handler/issue"
	"github.com/idmint/idmint/service/access"
	"github.com/idmint/idmint/service/cluster"
	"github.com/idmint/idmint/service/status"
)

// maxBuffers bounds the buffers in a status.
const maxBuffers = 100

// usageView is how a biz stands on this node, or on all.
type usageView struct {
	Code          string            `json:"biz_code"`
	Mode          string            `json:"mode"`
	State         status.State      `json:"state,omitempty"`
	Refused       int64             `json:"refused,omitempty"`
	Issued        int64             `json:"issued,string"`
	Rate          float64           `json:"rate"`
	History       []float32         `json:"history"`
	Left          int64             `json:"left,string"`
	SecondsLeft   *float64          `json:"seconds_left"`
	Ranges        []issue.RangeView `json:"ranges"`
	Current       levelView         `json:"current"`
	Next          levelView         `json:"next"`
	Headroom      *int64            `json:"headroom,string"`
	HeadroomRatio *float64          `json:"headroom_ratio"`
	MissingNodes  int               `json:"missing_nodes,omitempty"`
}

type levelView struct {
	Left int64 `json:"left,string"`
	Size int64 `json:"size,string"`
}

// peers has the other nodes only if a request asks for scope=cluster.
func (a *routes) peers(c *gin.Context) cluster.Peers {
	if strings.EqualFold(c.Query("scope"), "cluster") {
		return a.Cluster.Peers(c.Request.Context())
	}
	return cluster.Peers{}
}

// scope checks the parameter that peers reads.
func scope() func(name, text string) error { return either(new(bool), "node", "cluster") }

// viewUsage takes one that the peers are part of already. Its ranges are only this node's.
func (a *routes) viewUsage(u status.Usage, peers cluster.Peers) *usageView {
	view := &usageView{
		MissingNodes: peers.Missing(u.Code),
		Code:         u.Code, Mode: u.Mode, State: u.State, Refused: u.Refused, Issued: u.Issued, Rate: math.Round(u.Rate*1000) / 1000, History: u.History[:], Left: u.Left(),
		Ranges: []issue.RangeView{}, Current: levelView(u.Current), Next: levelView(u.Next),
	}
	if seconds := u.SecondsLeft(); !math.IsInf(seconds, 1) {
		view.SecondsLeft = new(math.Round(seconds*10) / 10)
	}
	if u.Ceiling > 0 {
		view.Headroom, view.HeadroomRatio = &u.Headroom, new(u.HeadroomRatio())
	}
	for _, r := range a.Catalog.Held(u.Code) {
		view.Ranges = append(view.Ranges, issue.RangeView(r))
	}
	return view
}

type segmentView struct {
	Bizs    int64        `json:"bizs"` // of which this node holds numbers
	Buffers []*usageView `json:"buffers"`
	More    int          `json:"more_buffers,omitempty"` // how many are left out, at least
}

// viewSegment lists the bizs that refuse callers or would run dry first, or only one.
func (a *routes) viewSegment(to access.Principal, only string, peers cluster.Peers) *segmentView {
	survey := a.Status.Survey()
	view, usages := &segmentView{Bizs: survey.Holding, Buffers: []*usageView{}}, survey.Usages
	if to.Prefix != "" { // it counts those that it is shown
		usages = slices.DeleteFunc(usages, func(u status.Usage) bool { return !to.Sees(u.Code) })
		view.Bizs = int64(len(slices.DeleteFunc(slices.Clone(usages), func(u status.Usage) bool { return u.Left() == 0 })))
	}
	usages = peers.AddAll(usages)
	if only != "" {
		u, _ := a.Catalog.Served(only)
		u.Code = only
		usages = []status.Usage{peers.Add(u)}
	}
	usages = slices.DeleteFunc(usages, func(u status.Usage) bool {
		return !to.Sees(u.Code) || (u.Left() == 0 && u.Rate == 0 && !u.State.Refuses())
	})
	slices.SortFunc(usages, func(x, y status.Usage) int {
		return cmp.Or(cmp.Compare(x.SecondsLeft(), y.SecondsLeft()), cmp.Compare(y.Refused, x.Refused), cmp.Compare(x.Code, y.Code))
	})
	for _, u := range usages[:min(len(usages), maxBuffers)] {
		view.Buffers = append(view.Buffers, a.viewUsage(u, peers))
	}
	view.More = len(usages) - len(view.Buffers)
	return view
}
