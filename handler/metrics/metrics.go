// Package metrics is the node's Prometheus metrics. Requests are counted here; node.go reads all the
// rest from the service at each scrape. No label comes from what a caller sent.
package metrics

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/cluster"
	"github.com/idmint/idmint/service/counter"
	"github.com/idmint/idmint/service/status"
	"github.com/idmint/idmint/service/worker"
)

// OK is the code of a request that succeeded. Any other is that of its problem.
const OK = "ok"

// Config is what the metrics describe.
type Config struct {
	Status                 *status.Tracker // nil if segments are off
	Tally                  func() counter.Tally
	Keeper                 *worker.Keeper // nil if snowflake is off
	Alarms                 *alarm.Board
	Cluster                func() []cluster.Biz // the bizs that are worst off, over all nodes
	Version                string
	LogDropped, AlarmsLost func() int64
}

// Metrics holds the counts that the service does not keep.
type Metrics struct {
	Snowflakes, UUIDs, ObjectIDs    atomic.Int64 // issued
	ReloadsFailed                   atomic.Int64
	Connections, ConnectionsRefused atomic.Int64

	cfg      Config
	origin   time.Time
	requests *prometheus.CounterVec
	latency  *prometheus.HistogramVec
}

// New makes the metrics.
func New(cfg Config) *Metrics {
	return &Metrics{
		cfg: cfg, origin: time.Now(),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "idmint_requests_total", Help: "Requests, by route and by the code of their problem, or ok.",
		}, []string{"route", "code"}),
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "idmint_request_duration_seconds", Help: "Time from reading a request to handing over its answer.",
			Buckets: []float64{.00001, .0001, .00025, .001, .0025, .01, .025, .1, .25, 1, 2.5, 10},
		}, []string{"route"}),
	}
}

// Handler serves the metrics. healths says how each generator is. Without opaque, bizs of that kind are only in the totals.
func (m *Metrics) Handler(healths func() map[string]service.Health, opaque bool) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.requests, m.latency, node{m, healths, opaque},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	// Compression would keep a megabyte for the sake of a few kilobytes.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true, MaxRequestsInFlight: 4})
}

// Route measures one route. Its series appear with its first request.
type Route struct {
	metrics *Metrics
	name    string
	ok      func() prometheus.Counter
	latency func() prometheus.Observer
}

// Route makes the meter of a route.
func (m *Metrics) Route(name string) *Route {
	return &Route{
		metrics: m, name: name,
		ok:      sync.OnceValue(func() prometheus.Counter { return m.requests.WithLabelValues(name, OK) }),
		latency: sync.OnceValue(func() prometheus.Observer { return m.latency.WithLabelValues(name) }),
	}
}

// Begin reads the monotonic clock alone, at half the cost of time.Now.
func (r *Route) Begin() time.Duration { return time.Since(r.metrics.origin) }

// Count records the outcome of a request.
func (r *Route) Count(code string) {
	if code == OK {
		r.ok().Inc()
	} else {
		r.metrics.requests.WithLabelValues(r.name, code).Inc()
	}
}

// Time records how long a request, or a pipeline of them, took.
func (r *Route) Time(began time.Duration) (took time.Duration) {
	took = r.Begin() - began
	r.latency().Observe(took.Seconds())
	return took
}
