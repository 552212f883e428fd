package memnode

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service/reserve"
	"github.com/idmint/idmint/service/witness"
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

// NewCounter is the biz's counter on a new node. Each of options can change the node first.
func (b Biz) NewCounter(options ...func(*reserve.Config)) (*reserve.Counter, *View) {
	cfg := reserve.Config{Stripes: []dao.Sequences{b.Store}, Stride: 1, Random: rand.Int64N}
	for _, option := range options {
		option(&cfg)
	}
	cfg.Gate = openGate{cfg.Witness != nil}
	view := &View{row: b.Row()}
	return reserve.NewDatabase(cfg).NewCounter(Code, "", view), view
}

// openGate goes with a store that has no settings yet.
type openGate struct{ witnessed bool }

func (g openGate) Vouches() bool                                  { return g.witnessed }
func (openGate) StripeFence(context.Context, int) (string, error) { return "", nil }
func (openGate) Outage() error                                    { return nil }
func (openGate) Identity(context.Context) (string, error)         { return "", nil }

// View implements reserve.View.
type View struct {
	mu     sync.Mutex
	row    dao.Biz
	Rewind error
}

// Row implements reserve.View.
func (v *View) Row() dao.Biz {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.row
}

// Observe implements reserve.View.
func (v *View) Observe(row dao.Biz) dao.Biz {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.row = row
	return row
}

// Under implements reserve.View.
func (v *View) Under(marks witness.Marks) (floor int64, closed bool) { return marks.N, false }

// Rewound implements reserve.View.
func (v *View) Rewound(problem error) { v.Rewind = problem }
