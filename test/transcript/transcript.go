// Package transcript plays the scenarios in a package's testdata, on stores in memory and in virtual time. Each command is
// followed by every write that it made, and by its result. `go test -rewrite` fills those in.
//
//	deployment [witness] [stripes=2] [leaf]   the first command; by default there is one database and no witness
//	create x [strict] [series] [pattern=P]    a biz with a step of 10
//	lift x to=N, delete x                     admin changes, which only a lift tells the witness of
//	reserve a x [n=N] [stripe=K] [period=P]   node a takes a range; rival=b lets b write first, and lose-reply drops the answer
//	give-back a x to=N                        the end of its last range
//	backup, restore                           of the database
//	run a                                     the node's healer runs for three seconds
//	show x, alarms a
package transcript

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/counter"
	"github.com/idmint/idmint/service/heal"
	"github.com/idmint/idmint/service/pace"
	"github.com/idmint/idmint/service/witness"
	"github.com/idmint/idmint/test/memnode"
)

// Play runs every file in testdata. Without healing, nodes use package counter alone.
func Play(t *testing.T, healing bool) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		synctest.Test(t, func(t *testing.T) {
			s := &scene{t: t, healing: healing, nodes: map[string]*node{}}
			datadriven.RunTest(t, path, func(_ *testing.T, d *datadriven.TestData) string {
				s.lines.Reset()
				if err := s.play(command{d, t}); err != nil {
					s.note(nil, "error: %v", err)
				}
				return cmp.Or(s.lines.String(), "ok")
			})
		})
	})
}

// scene is one file's deployment.
type scene struct {
	t       *testing.T
	healing bool
	stores  []*memstore.Store
	cfg     counter.Config
	nodes   map[string]*node
	restore func()

	losesReply bool
	rival      func()

	mu    sync.Mutex
	lines strings.Builder
}

type node struct {
	cfg      heal.Config
	healer   *heal.Healer
	counters map[dao.Key]*heal.Counter
	last     counter.Receipt
}

func (s *scene) note(err error, format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	line := fmt.Sprintf(format, args...)
	if err != nil {
		line += " (" + err.Error() + ")"
	}
	s.lines.WriteString(line + "\n")
}

type command struct {
	*datadriven.TestData
	t *testing.T
}

func (c command) word(i int) string { return c.CmdArgs[i].Key }

func (c command) text(name string) (value string) {
	c.MaybeScanArgs(c.t, name, &value)
	return value
}

func (c command) number(name string) (value int64) {
	c.MaybeScanArgs(c.t, name, &value)
	return value
}

func (s *scene) play(c command) error {
	switch c.Cmd {
	case "deployment":
		s.deploy(c)
	case "create":
		return s.create(c)
	case "lift":
		return s.change(c.word(0), biz.AtLeast{N: c.number("to")})
	case "delete":
		return s.change(c.word(0), biz.Delete{})
	case "reserve":
		s.losesReply = c.HasArg("lose-reply")
		if rival := c.text("rival"); rival != "" {
			s.rival = func() { _ = s.reserve(rival, c) } // which shows in the transcript
		}
		return s.reserve(c.word(0), c)
	case "give-back":
		n := s.node(c.word(0))
		return s.counter(n, c).GiveBack(s.t.Context(), n.last, c.number("to"))
	case "backup":
		dump := s.stores[0].Dump()
		s.restore = func() { s.stores[0].Restore(dump) }
	case "restore":
		s.restore()
	case "run":
		ctx, cancel := context.WithTimeout(s.t.Context(), 3500*time.Millisecond)
		defer cancel()
		s.node(c.word(0)).healer.Run(ctx)
	case "show":
		s.note(nil, "%s", describe(s.rows(c.word(0))[c.word(0)]))
	case "alarms":
		for _, a := range s.node(c.word(0)).cfg.Alarms.Active() {
			s.note(nil, "%s: %s", a.Kind, a.Message)
		}
	default:
		c.Fatalf(s.t, "there is no command %q", c.Cmd)
	}
	return nil
}

func (s *scene) deploy(c command) {
	s.cfg.Stride = max(c.number("stripes"), 1)
	for k := range int(s.cfg.Stride) {
		s.stores = append(s.stores, memstore.New())
		s.cfg.Stripes = append(s.cfg.Stripes, database{s.stores[k], s, k})
	}
	if c.HasArg("witness") {
		s.cfg.Witness = witness.New(record{memstore.New(), s})
	}
	if c.HasArg("leaf") {
		s.cfg.Table.Dialect = dao.DialectLeaf
	}
}

func (s *scene) create(c command) error {
	fields := biz.Fields{Step: new(int64(10)), MaxStep: new(int64(10))}
	if c.HasArg("strict") {
		fields.Mode = new(dao.ModeStrict)
	}
	if c.HasArg("series") {
		fields.Series = new(true)
	}
	if c.HasArg("pattern") {
		fields.Pattern = new(c.text("pattern"))
	}
	return s.change(c.word(0), biz.Create{Fields: fields})
}

func (s *scene) change(code string, change biz.Change) error {
	row, err := s.stores[0].Change(s.t.Context(), code, biz.Edit(change, biz.Inputs{DropToken: rand.Int64()}))
	if _, lifts := change.(biz.AtLeast); !lifts || err != nil || s.cfg.Witness == nil {
		return err
	}
	return s.cfg.Witness.Record(s.t.Context(), "", []witness.Biz{heal.Known(row)}, nil)
}

func (s *scene) rows(code string) map[string]dao.Biz {
	rows, _ := service.ReadBizs(s.t.Context(), s.stores[0], biz.WithPrefixes(code))
	return rows
}

func (s *scene) node(name string) *node {
	if s.nodes[name] == nil {
		cfg := memnode.HealConfig(s.cfg)
		cfg.Mend = func(_ context.Context, key dao.Key, top int64) error {
			return service.Fail(service.ErrRollCall, "%s calls the roll, since %s is below %d", name, key, top)
		}
		s.nodes[name] = &node{cfg: cfg, healer: heal.New(cfg), counters: map[dao.Key]*heal.Counter{}}
	}
	return s.nodes[name]
}

func (s *scene) counter(n *node, c command) *heal.Counter {
	key := dao.Key{Code: c.word(1), Period: c.text("period")}
	if n.counters[key] == nil {
		rows, plain := s.rows(key.Code), biz.NewOutput(dao.Output{})
		row, _ := biz.Resolve(key.Code, rows) // the reservation will say what is wrong
		current := biz.NewCurrent(row, plain)
		if row.Parent != "" {
			current = biz.NewCurrent(rows[row.Parent], plain).NewSeries(row)
		}
		n.counters[key] = n.healer.NewCounter(current, key.Period)
	}
	return n.counters[key]
}

func (s *scene) reserve(name string, c command) error {
	n := s.node(name)
	healed := s.counter(n, c)
	req := counter.Request{Mode: healed.Biz().View().Row.Mode, Stripe: int(c.number("stripe"))}
	if size := cmp.Or(c.number("n"), 1); req.Mode == dao.ModeStrict {
		req.Exactly = size
	} else {
		req.Want.Waiting = []pace.Wait{{N: size}}
	}
	reserve := healed.Counter.Reserve
	if s.healing {
		reserve = healed.Reserve
	}
	got, err := reserve(s.t.Context(), req)
	if err == nil {
		n.last = got.Receipt
		s.note(nil, "%s gets %d numbers, %d to %d", name, got.Len(), got.First, got.Last)
	}
	return err
}

func describe(row dao.Biz) string {
	switch {
	case row.Deleted:
		return fmt.Sprintf("a tombstone at %d", row.MaxID)
	case row.RewoundFrom > 0:
		return fmt.Sprintf("at %d, and halted until a lift to %d", row.MaxID, row.RewoundFrom)
	}
	return fmt.Sprintf("at %d", row.MaxID)
}
