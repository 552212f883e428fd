package sim

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/deployment"
)

// site is a set of stores, and the configuration that goes with it.
type site struct {
	db, etcd *memstore.Store // the same store, if the registry is in SQL
	file     *memstore.Store
	stripes  []*memstore.Store
	wanted   deployment.Wanted
}

func (w *world) use(s site) {
	w.db, w.etcd, w.file, w.stripes, w.wanted = s.db, s.etcd, s.file, s.stripes, s.wanted
}

// embeddedSite makes an empty embedded store, with its default settings.
func (w *world) embeddedSite() site {
	s := w.newSite(false, false, 0)
	s.file, s.wanted.Witness = memstore.NewFile(), true
	return s
}

// newEtcd makes an empty one at an address of its own.
func (w *world) newEtcd() (*memstore.Store, dao.Location) {
	address := fmt.Sprint("etcd:", len(w.etcds)+2)
	w.etcds[address] = memstore.New()
	return w.etcds[address], dao.Location{Endpoints: []string{address}}
}

// newSite makes empty stores.
func (w *world) newSite(etcd, witness bool, stripes int) site {
	s := site{db: memstore.New(), wanted: deployment.Wanted{Snowflake: true, Layout: w.wanted.Layout, Witness: etcd && witness}}
	s.etcd = s.db
	if etcd {
		s.etcd, s.wanted.Location = w.newEtcd()
	}
	for range stripes {
		s.stripes, s.wanted.Stride = append(s.stripes, memstore.New()), 4
	}
	return s
}

// The commands, as they run on a host.

func (n *node) openRegistry(at dao.Location) dao.Registry {
	if !at.InEtcd() {
		return storesOn(nil, n.db, n.file).Registry
	}
	return n.linksTo(cmp.Or(n.world.etcds[at.Endpoints[0]], n.world.etcd))[0]
}

// random differs from call to call, which the commands need for their tokens.
func (n *node) random() func(int64) int64 {
	calls := 0
	return func(limit int64) int64 {
		calls++
		return n.world.hash(limit, n.id, fmt.Sprint(calls))
	}
}

func (n *node) adoption() deployment.Adoption {
	return deployment.Adoption{
		Wanted: n.world.wanted, Horizon: n.world.worker.Horizon, Stores: n.stores(), Open: n.openRegistry,
		Clock:  func() (int64, time.Duration) { return time.Now().Add(time.Duration(n.offset.Load())).UnixMilli(), 0 },
		Random: n.random(), Say: func(string, ...any) {},
	}
}

func (n *node) recovery(stores ...string) *deployment.Recovery {
	names, err := deployment.ParseStores(stores...)
	n.world.must(err)
	return &deployment.Recovery{Adoption: n.adoption(), Named: names, Loss: biz.Loss{Cover: 600, Nodes: 3}}
}

func (n *node) move(to site) (deployment.MovePlan, error) {
	var file *link
	if to.file != nil {
		file = n.linksTo(to.file)[0]
	}
	move := deployment.Move{
		From: n.stores(), Open: n.openRegistry, Wanted: to.wanted, Horizon: n.world.worker.Horizon, Redis: true, Where: "the target", Random: n.random(),
		To: storesOn(n.linksTo(append([]*memstore.Store{to.db}, to.stripes...)...), n.linksTo(to.etcd)[0], file),
	}
	return move.Run(context.Background())
}

// recover must succeed.
func (w *world) recover(stores ...string) deployment.RecoveryPlan {
	w.t.Helper()
	plan, err := w.host("operator").recovery(stores...).Run(context.Background())
	w.must(err)
	return plan
}

// refusesRecovery must fail, and say why.
func (w *world) refusesRecovery(why string, stores ...string) {
	w.t.Helper()
	_, err := w.host("operator").recovery(stores...).Run(context.Background())
	w.says(err, why)
}

// export is what `biz export --secrets` keeps of each biz, ready for an import.
func (n *node) export() (rows []biz.Row, err error) {
	err = n.Admin.Export(context.Background(), "", false, func(row dao.Biz) error {
		fields := biz.Fields{MaxID: &row.MaxID, Step: &row.Step, MaxStep: &row.MaxStep, Ceiling: &row.Ceiling, Mode: &row.Mode, Halted: &row.Halted}
		if row.Pattern != "" {
			fields.Pattern = &row.Pattern
		}
		if biz.HasSeries(row) {
			fields.Series = &row.Series
		}
		if row.OpaqueKey != "" {
			fields.OpaqueDigits, fields.OpaqueKey = &row.OpaqueDigits, &row.OpaqueKey
		}
		line := biz.Row{Code: row.Code, Parent: row.Parent, Fields: fields, Deleted: row.Deleted, Lost: biz.UnknownOutput(row) && row.Parent == ""}
		if row.Pattern != "" && row.Floor > row.MaxID {
			line.EarlierFloor = dao.Floor{N: row.Floor, Time: row.FloorTime}
		}
		rows = append(rows, line)
		return nil
	}, func(period dao.Counter) error {
		rows = append(rows, biz.Row{Code: period.Code, Period: period.Period, Fields: biz.Fields{MaxID: &period.MaxID}})
		return nil
	})
	return rows, err
}

func (n *node) importRows(rows ...biz.Row) error {
	_, err := n.Admin.Import(context.Background(), rows, false, func(string, int, int) {})
	return err
}
