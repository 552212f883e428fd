package deployment_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/memstore"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/deployment"
	"github.com/idmint/idmint/service/witness"
	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/memnode"
)

func TestEachDifferenceFromTheRecordIsNamed(t *testing.T) {
	wanted := memnode.Config(nil).Wanted
	for cause, change := range map[string]func(*dao.Settings, *dao.Header){
		"":                    func(*dao.Settings, *dao.Header) {},
		"has begun":           func(s *dao.Settings, _ *dao.Header) { s.Adopting = true },
		"leads to stripe 2":   func(s *dao.Settings, _ *dao.Header) { s.Stripe = 2 },
		"leaf_alloc":          func(s *dao.Settings, _ *dao.Header) { s.Table = dao.Table{Dialect: "leaf", Name: "leaf_alloc"} },
		"with stride 4":       func(s *dao.Settings, _ *dao.Header) { s.Stride = 4 },
		"segment.witness":     func(s *dao.Settings, _ *dao.Header) { s.Witness = true },
		"in etcd at e:1":      func(s *dao.Settings, _ *dao.Header) { s.Location.Endpoints = []string{"e:1"} },
		"11 worker":           func(_ *dao.Settings, h *dao.Header) { h.Layout.WorkerBits++ },
		"retired":             func(_ *dao.Settings, h *dao.Header) { h.Retired = true },
		"was wiped":           func(_ *dao.Settings, h *dao.Header) { h.Identity = "" },
		"is another, and the": func(_ *dao.Settings, h *dao.Header) { h.Identity = "another" },
	} {
		stored := dao.Settings{Revision: 1, Registry: "r", Layout: dao.Layout(wanted.Layout)}
		header := dao.Header{Identity: "r", Layout: stored.Layout}
		change(&stored, &header)
		err := wanted.Check(stored, header)
		if cause == "" {
			check.OK(t, err)
			continue
		}
		check.Fails(t, cause, err, deployment.ErrDisagrees)
		if err != nil {
			check.Has(t, err.Error(), cause)
		}
	}
}

func TestAnAdoptionFencesOutWritesUnderTheOldSettings(t *testing.T) {
	b := memnode.NewBiz(t, dao.ModeSegment, 10)
	b.Edit(func(row *dao.Biz) { row.MaxID = 70 })
	check.OK(t, b.SwapSettings(t.Context(), dao.Settings{Store: "s", Fence: "old"}))
	cfg := memnode.Config(b.Store)
	cfg.Witness = true
	adoption := deployment.Adoption{Wanted: cfg.Wanted, Stores: cfg.Stores, Horizon: time.Minute, Clock: clock.System(), Random: rand.Int64N, Say: t.Logf}
	check.OK(t, adoption.Run(t.Context()))

	check.Fails(t, "a write under the old fence", b.SwapMaxID(t.Context(), "old", b.Row().Counter, 80, dao.Hint{}), dao.ErrConflict)
	known, _ := witness.New(b).Read(t.Context(), dao.Key{Code: memnode.Code}, "")
	check.Is(t, "the witness's top", known.MaxID, 70)
	stored, _ := b.Settings(t.Context())
	roster, _ := b.Roster(t.Context())
	check.OK(t, cfg.Check(stored, roster.Header))
}

func TestACopyOnlyRaises(t *testing.T) {
	for source, want := range map[int64]int64{10: 500, 1000: 1005} {
		from, to := memnode.NewBiz(t, dao.ModeSegment, 10), memnode.NewBiz(t, dao.ModeSegment, 10)
		from.Edit(func(row *dao.Biz) { row.MaxID = source })
		to.Edit(func(row *dao.Biz) { row.MaxID = 500 })
		job := deployment.Copy{Random: rand.Int64N, From: []dao.Sequences{from, memstore.New()}, To: to, Gap: 5}
		steps, err := job.Plan(t.Context())
		check.OK(t, err)
		check.OK(t, job.Run(t.Context(), steps))
		check.Is(t, "max_id", to.Row().MaxID, want)
	}
}
