package metrics

import (
	"math"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/status"
)

// The first status.NamedBizs bizs that a node serves have series of their own. The rest share those of
// otherBizs, with their sums and their worst values, so that alerts cover them too.
const otherBizs = "*"

// node collects the state of the service.
type node struct {
	*Metrics
	healths func() map[string]service.Health
	opaque  bool // show the figures of opaque bizs, whose IDs hide their volume
}

// Describe sends nothing, so the registry checks each scrape instead.
func (node) Describe(chan<- *prometheus.Desc) {}

// sink takes the samples of one scrape. Each has no label, or one name and value.
type sink chan<- prometheus.Metric

func (s sink) put(kind prometheus.ValueType, name, help string, value float64, label []string) {
	half := len(label) / 2
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc("idmint_"+name, help, label[:half], nil), kind, value, label[half:]...)
}

func (s sink) gauge(name, help string, value float64, label ...string) {
	s.put(prometheus.GaugeValue, name, help, value, label)
}

func (s sink) counter(name, help string, value int64, label ...string) {
	s.put(prometheus.CounterValue, name+"_total", help, float64(value), label)
}

func (s sink) issued(generator string, n int64) {
	s.counter("ids_issued", "IDs issued.", n, "generator", generator)
}

func (n node) Collect(to chan<- prometheus.Metric) {
	s := sink(to)
	s.gauge("build_info", "Always 1.", 1, "version", n.cfg.Version)
	for generator, health := range n.healths() {
		var value float64
		if health.Serving {
			value = 1
		}
		s.gauge("serving", "1 if the generator can issue IDs now.", value, "generator", generator)
	}
	alarms := map[alarm.Kind]float64{}
	for _, a := range n.cfg.Alarms.Active() {
		alarms[a.Kind]++
	}
	for _, kind := range alarm.Kinds() {
		s.gauge("alarms", "Alarms that are on.", alarms[kind], "kind", string(kind))
	}
	s.gauge("connections", "Open connections, on all listeners.", float64(n.Connections.Load()))
	s.counter("connections_refused", "Connections that were turned away at max_connections.", n.ConnectionsRefused.Load())
	s.counter("log_lines_dropped", "Lines that the log's reader did not take in time.", n.cfg.LogDropped())
	s.counter("alarm_deliveries_failed", "Alarms that alarm.webhook refused, or did not answer.", n.cfg.AlarmsLost())
	s.counter("reloads_failed", "Times that SIGHUP kept an old value.", n.ReloadsFailed.Load())
	s.issued("uuid", n.UUIDs.Load())
	s.issued("objectid", n.ObjectIDs.Load())
	if n.cfg.Status != nil {
		n.segments(s)
	}
	if n.cfg.Keeper != nil {
		n.snowflake(s)
	}
}

// bizFigures are those of one biz, or of all the others.
type bizFigures struct {
	issued, left                     int64
	seconds, headroom, headroomRatio float64
}

func (n node) segments(s sink) {
	tally := n.cfg.Tally()
	s.counter("reservations", "Ranges reserved, and writes in strict mode.", tally.Reserved)
	s.counter("reservation_conflicts", "Tries that another writer beat.", tally.Conflicts)
	s.counter("reservation_failures", "Tries that a store failed.", tally.Failures)

	survey := n.cfg.Status.Survey()
	s.issued("segment", survey.Issued)
	s.gauge("bizs", "Bizs that this node has served.", float64(survey.Bizs))
	for code, f := range n.bizFigures(survey) {
		s.counter("biz_ids_issued", "IDs issued.", f.issued, "biz", code)
		s.gauge("biz_buffer_ids", "IDs in memory.", float64(f.left), "biz", code)
		s.gauge("biz_buffer_seconds", "How long those would last at the last minute's rate.", f.seconds, "biz", code)
		s.gauge("biz_headroom_ids", "Numbers below the ceiling that are not yet reserved.", f.headroom, "biz", code)
		s.gauge("biz_headroom_ratio", "The same, as a part of the ceiling.", f.headroomRatio, "biz", code)
	}
	for _, b := range n.cfg.Cluster() {
		if b.Ceiling != nil && b.Ceiling.Seconds != nil && (n.opaque || !b.Opaque) {
			s.gauge("biz_headroom_seconds", "How long a biz lasts until its ceiling, at the rate of all nodes. Only the nearest have it.", *b.Ceiling.Seconds, "biz", b.Code)
		}
	}
}

func (n node) bizFigures(survey status.Survey) map[string]*bizFigures {
	figures := map[string]*bizFigures{}
	begin := func(code string, issued, left int64) {
		figures[code] = &bizFigures{issued, left, math.Inf(1), math.Inf(1), 1}
	}
	others, hidden := survey.Others, survey.OpaqueOthers
	if n.opaque {
		others = status.Sums{Bizs: others.Bizs + hidden.Bizs, Issued: others.Issued + hidden.Issued, Left: others.Left + hidden.Left}
	}
	if others.Bizs > 0 {
		begin(otherBizs, others.Issued, others.Left)
	}
	for _, u := range survey.Usages {
		if u.Opaque && !n.opaque {
			continue
		}
		f := figures[otherBizs]
		if u.Rank <= status.NamedBizs {
			begin(u.Code, u.Issued, u.Left())
			f = figures[u.Code]
		}
		if f == nil { // it came after the sums were taken
			continue
		}
		if u.Buffers {
			f.seconds = min(f.seconds, u.SecondsLeft())
		}
		if u.Ceiling > 0 {
			f.headroom, f.headroomRatio = min(f.headroom, float64(u.Headroom)), min(f.headroomRatio, u.HeadroomRatio())
		}
	}
	return figures
}

func (n node) snowflake(s sink) {
	keeper := n.cfg.Keeper.Status()
	s.issued("snowflake", n.Snowflakes.Load())
	s.gauge("worker_id", "This node's worker ID, or -1.", float64(keeper.Worker))
	s.gauge("worker_window_seconds", "How long this node could stamp IDs without the registry.", float64(max(keeper.ReservedUntil-keeper.Reading.Wall, 0))/1000)
	s.gauge("clock_behind_seconds", "How far the clock is behind its highest reading.", keeper.Reading.Behind().Seconds())
	for tier := clock.Wait; tier <= clock.Unaccepted; tier++ {
		s.counter("clock_events", "How often the clock has entered each tier.", keeper.Events[tier], "tier", tier.String())
	}
}
