// Package cluster shows all nodes from any one. Each leaves a short report where the registry is, and reads the
// others'. Nothing here is trusted for safety: a wrong or lost report can only mislead a person.
//
// The keys are node/<name> for a report, and accept/<name> for an operator's word that a node's clock is right.
package cluster

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/status"
)

// format is that of a report. Later ones only add fields, and a reader ignores a report whose min_reader is higher (rule A3).
const format = 1

// These bound a report. Each biz that is in use adds about 200 bytes.
const (
	maxBytes    = 50_000
	maxAlarms   = 20
	maxMessage  = 300 // characters
	maxTroubled = 100
	maxShortest = 5
	maxCeilings = 10
	maxUsages   = 50
	// One of up to a hundred nodes reports a ceiling that all of them together would reach within a year.
	farCeiling = 100 * 365 * 24 * time.Hour
)

// report is what a node says of itself. Times are Unix milliseconds, by the database's clock, which all nodes share.
type report struct {
	Format    int    `json:"format"`
	MinReader int    `json:"min_reader"`
	Version   string `json:"version"`
	Time      int64  `json:"time"`
	Overdue   int64  `json:"overdue"` // when the next one should have come
	Expires   int64  `json:"expires"` // when the node counts as down
	Stopped   bool   `json:"stopped,omitempty"`
	Among     int    `json:"among,omitempty"`   // how many nodes ran when it stopped, with itself
	Witness   bool   `json:"witness,omitempty"` // it writes one
	// Episode names one spell of a clock that is not trusted, so that an order to accept it cannot apply to a later one.
	Episode string `json:"episode,omitempty"`

	Segment   *Generator `json:"segment,omitempty"`
	Snowflake *Generator `json:"snowflake,omitempty"`
	Clock     Clock      `json:"clock"`
	Redis     bool       `json:"redis,omitempty"` // it uses one
	Alarms    []Alarm    `json:"alarms,omitempty"`
	Bizs      []Biz      `json:"bizs,omitempty"`
	// Usages is those of the busiest bizs. It is nil in a report of version 1.0.0.
	Usages []status.Summary `json:"usages"`

	// What the lists leave out. MoreBizs counts only those that are not simply served.
	MoreAlarms map[alarm.Kind]int `json:"more_alarms,omitempty"`
	MoreBizs   int                `json:"more_bizs,omitempty"`
	MoreUsages bool               `json:"more_usages,omitempty"`
}

// Generator is how segments, or snowflake, stand on a node.
type Generator struct {
	Serving bool     `json:"serving"`
	Rate    *float64 `json:"rate,omitempty"`         // IDs a second
	Worker  *int64   `json:"worker,omitempty"`       // of snowflake
	Seconds *float64 `json:"seconds_left,omitempty"` // for which snowflake can go on without the registry
}

// Clock is how a node's clock stands.
type Clock struct {
	Tier         string `json:"tier,omitempty"` // empty if snowflake is off
	DifferenceMS int64  `json:"difference_ms"`  // ahead of the database's
}

// wrongClock is the difference from which a clock is a finding. A node's own checks compare it only with its past and its peers.
const wrongClock = 5 * time.Second

func (c Clock) isWrong() bool {
	return max(c.DifferenceMS, -c.DifferenceMS) > wrongClock.Milliseconds()
}

// Alarm is an alarm.Alarm, without what its place says.
type Alarm struct {
	Kind    alarm.Kind `json:"kind"`
	Biz     string     `json:"biz,omitempty"`
	Message string     `json:"message"`
	Time    time.Time  `json:"time"`
}

// Biz is how a biz stands on a node, or on all of them.
type Biz struct {
	Code    string        `json:"biz_code"`
	State   status.State  `json:"state"`
	Rate    float64       `json:"rate"`
	Sample  status.Sample `json:"sample,omitzero"`
	Refused int64         `json:"refused,omitempty"`
	Seconds *float64      `json:"seconds_left,omitempty"` // until a node runs dry, if the database is down
	Ceiling *Ceiling      `json:"ceiling,omitempty"`      // only if it is not far
	Opaque  bool          `json:"opaque,omitempty"`
	Nodes   []string      `json:"nodes,omitempty"` // that are in this state
}

// Ceiling is how far a biz is from its last ID.
type Ceiling struct {
	Unreserved float64  `json:"unreserved"` // IDs
	Held       float64  `json:"held"`
	Renews     float64  `json:"renews_in,omitempty"`    // seconds until its pattern begins a new count
	Seconds    *float64 `json:"seconds_left,omitempty"` // at the rate of all nodes; nil for never
}

func parseReport(text string) (r report, err error) {
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return r, err
	}
	if r.MinReader > format {
		return r, dao.ErrFormat
	}
	return r, nil
}

// finite is nil for an infinite number, which JSON lacks. It keeps a tenth, or three digits of what is less than 100.
func finite(x float64) *float64 {
	if math.IsInf(x, 0) {
		return nil
	}
	scale := math.Pow(10, max(1, min(3, 2-math.Floor(math.Log10(x)))))
	return new(math.Round(x*scale) / scale)
}

// describe is this node's report as of now.
func (c *Cluster) describe() report {
	now, wall := c.Now(), c.cfg.Clock.Now().UnixMilli()
	r := report{
		Format: format, MinReader: 1, Version: c.cfg.Version, Time: now, Witness: c.cfg.Witness, Redis: c.cfg.Redis, Clock: Clock{DifferenceMS: wall - now},
		Overdue: now + min(c.cfg.Heartbeat+grace, c.cfg.LeaseTTL).Milliseconds(), Expires: now + c.cfg.LeaseTTL.Milliseconds(),
	}
	r.Alarms, r.MoreAlarms = shortAlarms(c.node.Alarms.Active())
	var issued counts
	if c.node.Status != nil {
		survey := c.node.Status.Survey()
		issued.segment = survey.Issued
		r.Segment = &Generator{Serving: c.node.SegmentHealth().Serving}
		usages := slices.Concat(survey.Usages, survey.Unseen)
		r.Bizs, r.MoreBizs = worstBizs(usages)
		r.Usages, r.MoreUsages = busiest(usages)
		r.MoreUsages = r.MoreUsages || survey.Bizs > int64(len(survey.Usages))
	}
	if keeper := c.node.Keeper; keeper != nil {
		s := keeper.Status()
		issued.snowflake = c.cfg.Snowflakes()
		r.Snowflake, r.Clock.Tier = &Generator{Serving: s.Serving}, s.Reading.Tier.String()
		if s.Worker >= 0 && s.Serving {
			r.Snowflake.Worker, r.Snowflake.Seconds = &s.Worker, finite(float64(max(s.ReservedUntil-s.Reading.Wall, 0))/1000)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	segmentRate, snowflakeRate := c.meter.rates(issued)
	if r.Segment != nil {
		r.Segment.Rate = finite(segmentRate)
	}
	if r.Snowflake != nil {
		r.Snowflake.Rate = finite(snowflakeRate)
	}
	if !r.has(alarm.ClockOffline) {
		c.episode = ""
	} else if c.episode == "" {
		c.episode = c.cfg.Random.Token()
	}
	r.Episode = c.episode
	return r
}

func (r report) has(kind alarm.Kind) bool {
	return slices.ContainsFunc(r.Alarms, func(a Alarm) bool { return a.Kind == kind })
}

// gist is the part of a report whose change the other nodes should hear of at once.
func (r report) gist() string {
	gist := []string{string(r.state()), r.Episode, fmt.Sprint(len(r.Usages), r.Clock.isWrong())}
	for _, a := range r.Alarms {
		gist = append(gist, string(a.Kind)+" "+a.Biz)
	}
	for _, b := range r.Bizs {
		if b.State != status.Serving {
			gist = append(gist, fmt.Sprint(b.Code, " ", b.State, " ", b.Refused > 0))
		}
	}
	slices.Sort(gist)
	return fmt.Sprint(gist)
}
