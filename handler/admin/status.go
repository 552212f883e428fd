package admin

import (
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/access"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/worker"
)

// Readiness is the body of a health check, and a part of the status.
type Readiness struct {
	Status string `json:"status"`
	Detail string `json:"detail,omitempty"`
}

type statusView struct {
	Node    string `json:"node"`
	Version string `json:"version"`
	Readiness
	Database  storeView        `json:"database"`
	Registry  storeView        `json:"registry"`
	Segment   *segmentView     `json:"segment,omitempty"`
	Snowflake *snowflakeView   `json:"snowflake,omitempty"`
	Alarms    []alarm.Alarm    `json:"alarms"`
	Token     access.Principal `json:"token"`
}

type storeView struct {
	Kind     string `json:"kind"`
	Identity string `json:"identity"`
	Problem  string `json:"problem,omitempty"`
}

type snowflakeView struct {
	Worker        *int64     `json:"worker"`
	ReservedUntil string     `json:"reserved_until,omitempty"`
	Layout        dao.Layout `json:"layout"`
	Clock         clockView  `json:"clock"`
}

type clockView struct {
	Time     string `json:"time"`
	Tier     string `json:"tier"`
	BehindMS int64  `json:"behind_ms"`
}

func (a *routes) status(c *gin.Context) error {
	guard := a.Guard.Status()
	view := statusView{
		Node: a.Name, Version: a.Version, Readiness: a.readiness(), Token: caller(c),
		Alarms:   slices.DeleteFunc(a.Alarms.Active(), func(a alarm.Alarm) bool { return a.Biz != "" && !caller(c).Sees(a.Biz) }),
		Database: storeView{a.Database, guard.Store, describe(guard.Problem)},
		Registry: storeView{Kind: a.Registry, Identity: guard.Registry},
	}
	if a.Catalog != nil {
		view.Segment = a.viewSegment(caller(c), c.Query("biz"), a.peers(c))
	}
	if keeper := a.Keeper; keeper != nil {
		s := keeper.Status()
		view.Registry.Problem = describe(s.Problem)
		view.Snowflake = &snowflakeView{
			Layout: dao.Layout(keeper.Layout()),
			Clock:  clockView{clock.Format(s.Reading.Wall), s.Reading.Tier.String(), s.Reading.Behind().Milliseconds()},
		}
		if s.Worker >= 0 {
			view.Snowflake.Worker, view.Snowflake.ReservedUntil = &s.Worker, clock.Format(s.ReservedUntil)
		}
	}
	c.JSON(http.StatusOK, view)
	return nil
}

func describe(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

type workerView struct {
	Worker            int64  `json:"worker"`
	Node              string `json:"node"`
	Live              bool   `json:"live"`
	Owner             string `json:"owner"`
	LastSeen          string `json:"last_seen"`
	ReservedUntil     string `json:"reserved_until"`
	ClockDifferenceMS *int64 `json:"clock_difference_ms"`
}

func (a *routes) workers(c *gin.Context) error {
	workers, err := a.Keeper.Workers(c.Request.Context())
	if err != nil {
		return err
	}
	list := struct {
		Items []workerView `json:"items"`
	}{make([]workerView, len(workers))}
	now := a.Keeper.Status().Reading.Wall
	for i, w := range workers {
		list.Items[i] = workerView{w.ID, w.Node, w.Live, w.Owner, clock.Format(w.LastSeen), clock.Format(w.ReservedUntil), nil}
		if w.Live {
			list.Items[i].ClockDifferenceMS = new(worker.ClockDifference(w, now, a.Heartbeat).Milliseconds())
		}
	}
	c.JSON(http.StatusOK, list)
	return nil
}
