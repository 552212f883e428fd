// Package conf reads and checks the configuration. Flags beat the environment, which beats the YAML
// file. keys.go is the one list of keys; idmint.example.yaml shows them all.
package conf

import (
	"time"

	"go.uber.org/zap/zapcore"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/snowflake"
)

// Config is a checked configuration.
type Config struct {
	Listen               string
	FastListen           string // empty if there is no fasthttp listener
	RESPListen           string // empty if the Redis protocol is off
	AdminListen          string // empty to use Listen
	DataDir              string
	Standalone           bool
	Node                 string // empty for the host name and port
	RequestTimeout       time.Duration
	ShutdownDelay        time.Duration
	MaxConnections       *int // nil to follow the limit of open files
	AdminTokens          []string
	Webhook, AlarmFormat string
	TLS                  TLS // of the listeners

	Log struct {
		Level  zapcore.Level
		Format string
		Access bool
	}
	MySQL, Postgres SQL
	Redis           struct {
		Addresses                        []string
		Prefix, MasterName               string
		User, Password, SentinelPassword string
		TLS                              TLS
	}
	Etcd struct {
		dao.Location
		User, Password string
		TLS            TLS
	}
	Segment struct {
		Enabled    bool
		Cover      time.Duration
		Warm       int
		KeptSeries int
		Witness    bool
		witness    *bool // what the key said; nil if not set
		Table      dao.Table
	}
	Snowflake Snowflake
}

// Snowflake is the snowflake section.
type Snowflake struct {
	Enabled                               bool
	Layout                                snowflake.Layout
	Workers                               dao.Range
	Heartbeat, LeaseTTL, Horizon, MaxLead time.Duration

	// What the keys said, before Layout and Workers are worked out. nil means not set.
	preset                                      string
	epoch                                       *int64
	bareEpoch                                   bool // it is a date with no zone
	tick                                        *time.Duration
	timeBits, workerBits, sequenceBits, tagBits *int
	workers                                     *dao.Range
	datacenter                                  *int
}

// SQL is the section of one kind of database.
type SQL struct {
	Section string // its name, which begins its keys
	DSN     string
	Migrate bool
	TLS     TLS
	Stripes []string // the DSNs of stripes 1 and up
	stride  *int
}

// Database is the section in use. Its DSN is empty for the embedded store.
func (c *Config) Database() *SQL {
	if c.Postgres.DSN != "" {
		return &c.Postgres
	}
	return &c.MySQL
}

// Stride is 0 without striping.
func (c *Config) Stride() int64 {
	if len(c.Database().Stripes) == 0 {
		return 0
	}
	return int64(*c.Database().stride)
}
