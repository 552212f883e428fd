package deployment

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/heal"
	"github.com/idmint/idmint/service/witness"
)

// bulkTimeout bounds one write of all bizs.
const bulkTimeout = 30 * time.Minute

// sources is every table that the deployment has used, and the witness of the recorded registry.
func (a *Adoption) sources(s survey) heal.Sources {
	from := heal.Sources{Main: a.Databases[0]}
	if s.stored.Table != a.Table && s.stored.Revision != 0 {
		from.Others = append(from.Others, a.OpenTable(s.stored.Table))
	}
	for _, stripe := range s.stripes {
		from.Others = append(from.Others, stripe.Sequences)
	}
	from.Witnesses = witnessIn(s.old)
	return from
}

// witnessIn is the witness that goes with a registry, if it has one.
func witnessIn(registry dao.Registry) []*witness.Witness {
	if store, is := registry.(dao.Witness); is {
		return []*witness.Witness{witness.New(store)}
	}
	return nil
}

// carryCounters gathers in stripe 0 all that any stripe, the old table or the old witness, knows to have been
// issued. Every stripe reserves above stripe 0's max_id, so any stride is safe afterwards.
func (a *Adoption) carryCounters(ctx context.Context, s survey) ([]*heal.Entry, error) {
	from := a.sources(s)
	if s.stored.Witness && len(from.Witnesses) == 0 {
		a.Say("The old witness could not be read.")
	}
	entries, err := heal.TakeCensus(ctx, from)
	if err != nil {
		return nil, err
	}
	changes := map[string]biz.Change{}
	for _, e := range entries {
		switch {
		case !e.Found && a.Table.Foreign():
			a.Say("%s", lacks(a.Table, e))
		case !e.Found || e.Lags():
			changes[e.Row.Code] = e.Raise()
		}
	}
	return entries, a.write(ctx, entries, changes)
}

func lacks(table dao.Table, e *heal.Entry) string {
	return fmt.Sprintf("%s has no biz %q, which has issued up to %d. If you add it, start it above that.", table, e.Row.Code, e.Top)
}

// write makes some changes in stripe 0, and lifts the periods that are behind.
func (a *Adoption) write(ctx context.Context, entries []*heal.Entry, changes map[string]biz.Change) error {
	var periods []dao.Counter
	for _, e := range entries {
		raised := slices.Clone(e.Behind)
		if lift, is := changes[e.Row.Code].(biz.Recover); is && lift.Ahead != "" {
			raised = slices.DeleteFunc(raised, func(c dao.Counter) bool { return c.Period == lift.Ahead })
			raised = append(raised, dao.Counter{Code: e.Row.Code, Period: lift.Ahead, MaxID: lift.To})
		}
		periods = append(periods, raised...)
	}
	in := biz.Inputs{DropToken: a.Random.Number()}
	return changeAll(ctx, a.Databases[0], slices.Sorted(maps.Keys(changes)), periods, func(old dao.Biz, found bool) (dao.Biz, error) {
		return biz.Apply(old, found, changes[old.Code], in)
	})
}

func changeAll(ctx context.Context, table dao.Sequences, codes []string, periods []dao.Counter, edit dao.Edit) error {
	if len(codes) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, bulkTimeout)
	defer cancel()
	return table.ChangeAll(ctx, codes, edit, periods)
}

// exactFor is a header's ExactFor once its witness has every top of a table. A row that awaits a lift shows missed ranges too.
func exactFor(ctx context.Context, header dao.Header, table dao.Sequences, blind bool) (identity string, _ error) {
	if blind || header.ExactFor != "" {
		return header.Identity, nil
	}
	err := service.EachBiz(ctx, table, func(row dao.Biz) error {
		if biz.LiftIsDue(row) {
			identity = header.Identity
		}
		return nil
	})
	return identity, err
}

// recordTops shows the witness every counter and output, those of tombstones too (rule S6). What an earlier witness
// knew comes first, since a row may have been made again with another output. No node may be able to write.
func recordTops(ctx context.Context, stores Stores, identity string, known []*heal.Entry, now int64) error {
	var earlier []witness.Biz
	for _, e := range known {
		carried := witness.Biz{Code: e.Row.Code, Marks: e.Marks}
		if e.Row.Parent == "" {
			carried.Output = e.Pinned
		}
		earlier = append(earlier, carried)
	}
	records := heal.Records{Stripes: stores.Sequences(), Witness: witness.New(stores.Tops), Identity: identity, Now: now}
	if err := records.Witness.Record(ctx, identity, earlier, nil); err != nil {
		return err
	}
	return records.FillWitness(ctx)
}
