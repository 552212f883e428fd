package cli

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/idmint/idmint/conf"
	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/service/cluster"
	"github.com/idmint/idmint/service/deployment"
	"github.com/idmint/idmint/service/format/opaque"
)

func (p process) cloneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "clone",
		Short: "Make a copy of the database a deployment of its own",
		Long: "Make a copy of the database a deployment of its own, such as for staging. Give the copy's configuration.\n" +
			"It prints its plan, and changes nothing without --yes. If it is interrupted, run it again.",
		Args: cobra.NoArgs,
	}
	identity := cmd.Flags().String("identity", "", "for a copy that is not unverified: the identity that the plan shows, to say that you are sure")
	yes, asJSON := yesFlag(cmd), jsonFlag(cmd)
	cmd.RunE = p.withConfig(p.configFlags(cmd, "data_dir", "mysql", "etcd", "segment"), func(ctx context.Context, cfg *conf.Config, _ []string) error {
		s, err := openForPlan(ctx, cfg, false)
		if err != nil {
			return err
		}
		defer s.close()
		clone := deployment.Clone{
			Wanted: wanted(cfg), Stores: s.Stores, Identity: strings.TrimSpace(*identity),
			LiveNode: s.liveNode, Forget: s.forgetDeployment, NewKey: opaque.NewKey, Random: rand.Int64N,
		}
		act := clone.Plan
		if *yes {
			act = clone.Run
		}
		plan, err := act(ctx)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(p, plan)
		}
		p.showClone(plan, databaseOf(cfg).places())
		return nil
	})
	return cmd
}

// liveNode goes by the leases and the reports that are in the database.
func (s *stores) liveNode(ctx context.Context) (string, error) {
	roster, err := s.sql.Roster(ctx)
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(roster.Workers, func(w dao.Worker) bool { return w.Live }); i >= 0 {
		return roster.Workers[i].Node, nil
	}
	now, err := s.sql.Now(ctx)
	if err != nil {
		return "", err
	}
	return cluster.LiveNode(ctx, s.sql, now)
}

func (s *stores) forgetDeployment(ctx context.Context) error {
	if err := s.sql.ForgetDeployment(ctx); err != nil || s.file == nil {
		return err
	}
	return s.file.Clear(ctx)
}

func (p process) showClone(plan deployment.ClonePlan, places []string) {
	p.table([][]string{
		{"The copy", strings.Join(places, "; ")}, {"Identity", plan.Store}, {"Bizs", fmt.Sprint(plan.Bizs)},
		{"Opaque bizs, which get a new key", fmt.Sprint(plan.OpaqueBizs)}, {"Bizs that lose their tokens, and are then open", fmt.Sprint(plan.WithTokens)},
	})
	if plan.Done {
		p.say("\nCloned, with the new identity %s. Its nodes can serve now; give them an admin token of their own.", plan.NewStore)
		return
	}
	flags := "--yes"
	if plan.NeedsIdentity {
		flags += " --identity " + plan.Store
	}
	p.say("\nIt also deletes the named tokens, the nodes' reports and the worker IDs. Run on the original, it would destroy the opaque keys.\n"+
		"Nothing has changed. If this is the copy, add %s", flags)
}
