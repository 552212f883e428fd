// Package segment is segment mode: each node hands out numbers from ranges of its own. buffer.go hands
// out, and keeps rule S4 and its half of S7. refill.go keeps the next range ready, size.go says what it is
// for, stripes.go chooses the database for it, and age.go keeps max_age.
package segment

import (
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/source"
	"github.com/idmint/idmint/service/source/refill"
)

// Config is what all buffers of a node share.
type Config struct {
	Cover          time.Duration // how long a buffer should last without the database
	RequestTimeout time.Duration
	StoreNow       func() int64 // the database's time, in Unix milliseconds
	Stripes        []dao.Sequences
	Pool           *refill.Pool
	Tasks          *service.Tasks
	Random         service.Random
	Alarms         *alarm.Board

	health *stripeHealth
}

// Mode is segment mode on one node.
func Mode(cfg Config) source.Mode {
	cfg.health = &stripeHealth{alarms: cfg.Alarms, failures: make([]error, len(cfg.Stripes)), failedAt: make([]time.Time, len(cfg.Stripes))}
	return source.Mode{New: func(c *source.Counter) source.Source { return &buffer{cfg: &cfg, counter: c} }, Run: cfg.probeStripes}
}
