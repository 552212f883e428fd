package memnode

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service/alarm"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/counter"
	"github.com/idmint/idmint/service/heal"
	"github.com/idmint/idmint/service/source"
)

// Code is that of a Biz.
const Code = "x"

// Biz is one row in a store, for a test of a counter without the rest of a node.
type Biz struct {
	*memstore.Store
	tb testing.TB
}

// NewBiz makes a plain biz with a fixed step.
func NewBiz(tb testing.TB, mode string, step int64) Biz {
	b := Biz{memstore.New(), tb}
	b.Edit(func(row *dao.Biz) { row.Mode, row.Step, row.MaxStep, row.Ceiling = mode, step, step, math.MaxInt64 })
	return b
}

// Row is the row as stored.
func (b Biz) Row() dao.Biz {
	rows, _ := b.Bizs(b.tb.Context(), Code)
	return rows[0]
}

// Edit changes the row, past all rules.
func (b Biz) Edit(edit func(*dao.Biz)) dao.Biz {
	row, _ := b.Change(b.tb.Context(), Code, func(row dao.Biz, _ bool) (dao.Biz, error) {
		edit(&row)
		return row, nil
	})
	return row
}

// NewCounter is the biz's counter on a new node.
func (b Biz) NewCounter() *source.Counter {
	healer := heal.New(HealConfig(counter.Config{Stripes: []dao.Sequences{b.Store}, Stride: 1}))
	return &source.Counter{Counter: healer.NewCounter(biz.NewCurrent(b.Row(), biz.NewOutput(dao.Output{})), ""), Reporter: Deaf{}}
}

// Deaf is a source.Reporter that ignores all.
type Deaf struct{}

// Report implements source.Reporter.
func (Deaf) Report(source.Outcome) {}

// HealConfig is for a node whose stores have no settings yet.
func HealConfig(cfg counter.Config) heal.Config {
	cfg.Gate, cfg.Random = openGate{cfg.Witness != nil}, rand.Int64N
	return heal.Config{Config: cfg, EarlierNow: func() int64 { return time.Now().UnixMilli() }, Alarms: alarm.NewBoard("a", zap.NewNop(), time.Now, func(alarm.Alarm) {})}
}

// openGate goes with a store that has no settings yet.
type openGate struct{ witnessed bool }

func (g openGate) Vouches() bool                                  { return g.witnessed }
func (openGate) StripeFence(context.Context, int) (string, error) { return "", nil }
func (openGate) Outage() error                                    { return nil }
func (openGate) Identity(context.Context) (string, error)         { return "", nil }
