package deployment

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/biz"
)

// Clone makes a copy of a database a deployment of its own (rule V10). It keeps the bizs and their counts, and replaces or
// deletes all that would let the copy pass for the original. It writes to no etcd, and no Redis.
//
// One that is cut short leaves nodes unable to start, and is safe to run again.
type Clone struct {
	Wanted
	Stores
	Identity string // as the operator has typed it, where nothing else tells a copy from the original
	// LiveNode names a node that has used this very database lately, or is empty.
	LiveNode func(context.Context) (string, error)
	// Forget deletes the named tokens, the reports, the notes, and any registry or witness that goes with the database.
	Forget func(context.Context) error
	NewKey func(stride, residue int64) string
	Random service.Random
}

// ClonePlan is what a clone would do, or has done.
type ClonePlan struct {
	Done       bool   `json:"done"`
	Store      string `json:"store"`               // the identity that the copy shares with the original
	NewStore   string `json:"new_store,omitempty"` // once it is done
	Bizs       int    `json:"bizs"`
	OpaqueBizs int    `json:"opaque_bizs"`      // which get a new key
	WithTokens int    `json:"bizs_with_tokens"` // which lose those, and so are open to any caller
	// NeedsIdentity is true unless the database is unverified, or a clone of it has begun.
	NeedsIdentity bool `json:"needs_identity"`

	settings dao.Settings
	stripes  []stripe
	changed  []string
}

// Plan says what Run would do, or why it would refuse. It writes nothing.
func (c *Clone) Plan(ctx context.Context) (plan ClonePlan, err error) {
	plan.settings, err = service.Bounded(ctx, c.Databases[0].Settings)
	if err != nil {
		return plan, err
	}
	plan.Store = plan.settings.Store
	plan.stripes, err = readStripes(ctx, c.Databases[1:])
	if err != nil {
		return plan, err
	}
	if err := c.checkCopy(plan); err != nil {
		return plan, err
	}
	err = service.Do(ctx, func(ctx context.Context) error { return c.Verify(ctx, c.Stores, plan.settings) })
	if err != nil && !errors.Is(err, service.ErrUnverified) {
		return plan, err
	}
	plan.NeedsIdentity = err == nil && plan.settings.Cloning == ""
	if err := c.checkUnused(ctx, plan); err != nil {
		return plan, err
	}
	return plan, service.EachBiz(ctx, c.Databases[0], func(row dao.Biz) error {
		if row.OpaqueKey != "" || row.Tokens != "" {
			plan.changed = append(plan.changed, row.Code)
		}
		if !row.Deleted && row.Parent == "" {
			plan.Bizs++
			plan.OpaqueBizs += min(len(row.OpaqueKey), 1)
			plan.WithTokens += min(len(row.Tokens), 1)
		}
		return nil
	})
}

func (c *Clone) checkCopy(plan ClonePlan) error {
	stored := plan.settings
	switch {
	case stored.Revision == 0:
		return errors.New("this database has no deployment, so it needs no clone; start a node on it")
	case c.Identity != "" && c.Identity != stored.Store:
		return fmt.Errorf("this database has the identity %s, not %.40q; if it has been cloned already, start its nodes", stored.Store, c.Identity)
	case len(plan.stripes) != len(stored.Stripes):
		return fmt.Errorf("the deployment has %d further stripes, and the configuration %d; give it a copy of each", len(stored.Stripes), len(plan.stripes))
	case c.Table.Foreign():
		return fmt.Errorf("the bizs are in %s, whose tokens are not idmint's to delete; drop the idmint_ tables of the copy instead", c.Table)
	}
	for i, stripe := range plan.stripes {
		ours := stripe.own.StripeOf == stored.Store || stripe.own.StripeOf == stored.Cloning
		if !ours || stripe.own.Store != stored.Stripes[i] {
			return fmt.Errorf("stripe %d is no copy of this deployment's", i+1)
		}
	}
	stored.Cloning, stored.Witness, stored.Registry = "", false, "" // which a clone is there to change
	return c.compare(stored)
}

func (c *Clone) checkUnused(ctx context.Context, plan ClonePlan) error {
	if c.Location.InEtcd() {
		roster, err := service.Bounded(ctx, c.Registry.Roster)
		if err != nil {
			return err
		}
		if roster.Header.Identity != "" || roster.Header.Store != "" {
			return fmt.Errorf("the registry %s is in use, perhaps by the original; give the copy an etcd.prefix of its own", describe(c.Location))
		}
	}
	if !plan.NeedsIdentity { // no node serves it, whatever leases it was copied with
		return nil
	}
	node, err := service.Bounded(ctx, c.LiveNode)
	if err == nil && node != "" {
		return fmt.Errorf("node %q is live on this database, so it may be the original; in a fresh copy, that lapses after snowflake.lease_ttl", node)
	}
	return err
}

// Run clones.
func (c *Clone) Run(ctx context.Context) (ClonePlan, error) {
	plan, err := c.Plan(ctx)
	if err != nil {
		return plan, err
	}
	if plan.NeedsIdentity && c.Identity == "" {
		return plan, fmt.Errorf("nothing shows that this is a copy, and the original would lose its opaque keys for good. If it is one, add --identity %s", plan.Store)
	}
	plan.NewStore, err = c.run(ctx, plan)
	if err != nil {
		return plan, fmt.Errorf("%w. The clone did not finish; run it again", err)
	}
	plan.Done = true
	return plan, nil
}

func (c *Clone) run(ctx context.Context, plan ClonePlan) (identity string, err error) {
	closed := plan.settings
	closed.Cloning, closed.Fence = cmp.Or(closed.Cloning, c.Random.Token()), c.Random.Token()
	closed, err = recordSettings(ctx, c.Databases[0], closed)
	if err != nil {
		return "", err
	}
	in := biz.Inputs{DropToken: c.Random.Number(), NewKey: c.NewKey}
	if err := changeAll(ctx, c.Databases[0], plan.changed, nil, biz.Edit(biz.Cloned{}, in)); err != nil {
		return "", err
	}
	if err := service.Do(ctx, c.Forget); err != nil {
		return "", err
	}
	if err := recordLives(ctx, c.Databases, c.Random); err != nil {
		return "", err
	}
	// With no registry and no witness, it is like a deployment that has not used either. Its first node adds them (rule V1).
	next := dao.Settings{Revision: closed.Revision, Fence: c.Random.Token(), Store: closed.Cloning, Stride: closed.Stride, Stripes: closed.Stripes}
	for i := range plan.stripes {
		plan.stripes[i].own.StripeOf = next.Store
	}
	if _, err := fenceStripes(ctx, plan.stripes, len(c.Databases), next, c.Random); err != nil {
		return "", err
	}
	_, err = recordSettings(ctx, c.Databases[0], next)
	return next.Store, err
}
