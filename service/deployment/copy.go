package deployment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/witness"
)

// Copy copies bizs between idmint's table and Leaf's or Tinyid's. It only ever raises a counter, so a
// copy that is cut short, or run twice, does no harm. The stores convert max_id.
type Copy struct {
	From    []dao.Sequences  // the table, and any stripes of it
	Witness *witness.Witness // of From, or nil
	To      dao.Sequences
	Foreign bool          // To is the other service's
	Gap     int64         // added to every counter, for a server that was missed and reserves once more
	Watch   time.Duration // how long the source must stand still first
	Random  service.Random
}

// Step is what happens to one biz.
type Step struct {
	Code   string `json:"biz_code"`
	Action string `json:"action"` // create, lift, keep, or skip with a reason
	Source int64  `json:"source,string"`
	Before int64  `json:"before,string"`
	After  int64  `json:"after,string"`

	row dao.Biz
}

// Plan reads both tables, and writes nothing. It refuses if any row cannot be copied.
func (c *Copy) Plan(ctx context.Context) ([]Step, error) {
	source, err := c.source(ctx)
	if err != nil {
		return nil, err
	}
	target, err := readTables(ctx, c.To)
	if err != nil {
		return nil, err
	}
	var steps []Step
	var problems []error
	for _, code := range slices.Sorted(maps.Keys(source)) {
		old, found := target[code]
		step, err := c.plan(source[code], old, found)
		steps = append(steps, step)
		if err != nil && len(problems) < 20 {
			problems = append(problems, fmt.Errorf("biz %q: %w", code, err))
		}
	}
	return steps, errors.Join(problems...)
}

const (
	create = "create"
	lift   = "lift"
	keep   = "keep"
)

func (c *Copy) plan(row, old dao.Biz, found bool) (Step, error) {
	step := Step{Code: row.Code, Source: row.MaxID, Before: old.MaxID, After: old.MaxID, row: row}
	if code, err := biz.ParseCode(row.Code); !c.Foreign && (err != nil || code != row.Code) {
		return step, fmt.Errorf("the native table cannot take its code (%s); rename it, or serve the table in place", service.Detail(cmp.Or(err, errNotNFC)))
	}
	switch {
	case row.Features == dao.FeatureNullMaxID:
		return step, errors.New("its max_id is NULL; set that above all that it has issued")
	case row.Series && !found:
		step.Action = "skip: it has series, or is one"
		return step, nil
	case row.Output != dao.Output{} && !found:
		step.Action = "skip: it has a pattern, or is opaque"
		return step, nil
	case row.Deleted && !found:
		step.Action = "skip: it is deleted"
		return step, nil
	case found && row.Output != old.Output && !biz.UnknownOutput(row):
		return step, errors.New("one table has it with a pattern, with series or as opaque, and the other as plain, so their IDs could collide")
	case found && !row.Deleted && !old.Deleted && (max(row.Stride, 1) != max(old.Stride, 1) || row.Residue != old.Residue):
		return step, errors.New("its delta and remainder differ between the tables")
	case len(row.TokenHashes()) > 32 && !c.Foreign:
		return step, errors.New("it has over 32 tokens")
	}
	const top = math.MaxInt64 - 1 // the most that Leaf's table can say
	step.After = max(old.MaxID, row.MaxID+min(c.Gap, top-max(row.MaxID, 0)), 0)
	step.Action = keep
	newTokens := !c.Foreign && row.Tokens != "" && row.Tokens != old.Tokens
	switch {
	case row.MaxID > top:
		return step, errors.New("it has issued every number")
	case !found || (old.Deleted && !row.Deleted):
		step.Action = create
	case step.After > old.MaxID || newTokens:
		step.Action = lift
	}
	return step, nil
}

var errNotNFC = service.Invalid("it is not in NFC")

// Run carries out a plan. It refuses if the source has moved since the plan, before or after writing.
func (c *Copy) Run(ctx context.Context, steps []Step) error {
	if err := service.Sleep(ctx, c.Watch); err != nil {
		return err
	}
	if err := c.standsStill(ctx, steps); err != nil {
		return fmt.Errorf("%w. Nothing was copied", err)
	}
	for _, step := range steps {
		if step.Action != create && step.Action != lift {
			continue
		}
		err := service.Do(ctx, func(ctx context.Context) error {
			_, err := c.To.Change(ctx, step.Code, biz.Edit(biz.Copy{From: step.row, To: step.After, Foreign: c.Foreign}, biz.Inputs{DropToken: c.Random.Number()}))
			return err
		})
		if err != nil {
			return fmt.Errorf("biz %q: %w. The copy is incomplete; run it again", step.Code, err)
		}
	}
	if err := c.standsStill(ctx, steps); err != nil {
		return fmt.Errorf("%w. The copy is already out of date; run it again", err)
	}
	return nil
}

// source reads the rows to copy. After a restore, only the witness knows the top of a biz that no one has
// asked for since.
func (c *Copy) source(ctx context.Context) (map[string]dao.Biz, error) {
	rows, err := readTables(ctx, c.From...)
	if err != nil || c.Witness == nil {
		return rows, err
	}
	raise := func(code string, to int64) {
		row, found := rows[code]
		row.Code, row.MaxID, row.Deleted = code, max(row.MaxID, to), row.Deleted || !found
		rows[code] = row
	}
	err = service.Walk(ctx, c.Witness.Tops, func(top witness.Top) error {
		if top.Period == "" {
			raise(top.Code, top.MaxID)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return rows, service.Walk(ctx, c.Witness.Marks, func(known witness.Biz) error {
		raise(known.Code, known.Highest())
		return nil
	})
}

func (c *Copy) standsStill(ctx context.Context, steps []Step) error {
	source, err := c.source(ctx)
	if err != nil {
		return err
	}
	for _, step := range steps {
		if now := source[step.Code].MaxID; now != step.Source {
			return fmt.Errorf("the source still moves: biz %q went from %d to %d. Stop every server that uses it", step.Code, step.Source, now)
		}
	}
	if len(source) != len(steps) {
		return errors.New("the source still moves: it has gained a biz. Stop every server that uses it")
	}
	return nil
}

// readTables gives the first table's rows, each with the highest max_id that any of the tables knows.
func readTables(ctx context.Context, tables ...dao.Sequences) (map[string]dao.Biz, error) {
	rows := map[string]dao.Biz{}
	for i, table := range tables {
		err := service.EachBiz(ctx, table, func(row dao.Biz) error {
			top := max(row.MaxID, rows[row.Code].MaxID)
			if row.RewoundFrom > 0 {
				return fmt.Errorf("biz %q is halted because the database went back in time; lift it first", row.Code)
			}
			if first, found := rows[row.Code]; found {
				row = first
			} else if i > 0 {
				row.Deleted = true
			}
			row.MaxID = top
			rows[row.Code] = row
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}
