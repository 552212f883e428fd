package cli

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/spf13/cobra"

	"github.com/idmint/idmint/conf"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/clock"
	"github.com/idmint/idmint/service/deployment"
)

func yesFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().BoolP("yes", "y", false, "carry out the plan, rather than only print it")
}

type recovery interface {
	Plan(context.Context) (deployment.RecoveryPlan, error)
	Run(context.Context) (deployment.RecoveryPlan, error)
}

func (p process) recoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover --stores database,etcd,stripe1",
		Short: "Make stores that were restored or lost safe to serve from",
		Long: "Make stores that were restored or lost safe to serve from. Give the nodes' configuration, and stop all but those that are unverified.\n" +
			"It prints its plan, and changes nothing without --yes. It is safe to repeat and to interrupt.",
		Args: cobra.NoArgs,
	}
	var rate numberFlag
	flags := cmd.Flags()
	named := flags.StringArray("stores", nil, "those that were restored or lost: database (the embedded store, MySQL, PostgreSQL, or stripe 0), etcd, stripe1, stripe2…")
	flags.Var(&rate, "rate", "the most numbers that one biz reserves in a second, over all nodes (default 10,000,000)")
	lost := flags.Duration("lost", 0, "the time from the backup to the last ID; with it, a biz with little room gets an estimate, and not a halt")
	nodes := flags.Int64("nodes", 3, "with --lost: how many nodes were serving")
	afterwards := flags.Bool("failed-afterwards", false, "these stores failed after the last recovery, which relied on one of them")
	whole := flags.Bool("nothing-lost", false, "the database was moved or upgraded with every write, so lift nothing; nodes may run")
	cmd.MarkFlagsMutuallyExclusive("nothing-lost", "lost")
	cmd.MarkFlagsMutuallyExclusive("nothing-lost", "rate")
	yes, asJSON := yesFlag(cmd), jsonFlag(cmd)
	cmd.RunE = p.withConfig(p.configFlags(cmd, "data_dir", "mysql", "etcd", "segment", "snowflake"), func(ctx context.Context, cfg *conf.Config, _ []string) error {
		names, err := deployment.ParseStores(*named...)
		if err != nil {
			return err
		}
		if (flags.Changed("rate") && rate < 1) || (flags.Changed("lost") && *lost < time.Second) || *nodes < 1 {
			return errors.New("--rate and --nodes must be 1 or more, and --lost a second or more")
		}
		s, err := openForPlan(ctx, cfg, *yes)
		if err != nil {
			return err
		}
		defer s.close()
		adoption := s.adoption(func(string, ...any) {})
		var recovery recovery = &deployment.Recovery{
			Adoption: adoption, Named: names, Afterwards: *afterwards,
			Loss: biz.Loss{Rate: int64(rate), Span: lost.Seconds(), Cover: cfg.Segment.Cover.Seconds(), Nodes: *nodes},
		}
		show := func(plan deployment.RecoveryPlan) { p.showRecovery(plan, cfg.Snowflake.Enabled) }
		if *whole {
			recovery, show = &deployment.NothingLost{Adoption: adoption, Named: names}, p.showNothingLost
		}
		act := recovery.Plan
		if *yes {
			act = recovery.Run
		}
		plan, err := act(ctx)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(p, plan)
		}
		show(plan)
		return nil
	})
	return cmd
}

func (s *stores) adoption(say func(format string, args ...any)) deployment.Adoption {
	return deployment.Adoption{
		Wanted: wanted(s.cfg), Horizon: s.cfg.Snowflake.Horizon, Stores: s.Stores, Open: s.openRegistry, OpenTable: s.openTable,
		Clock: clock.System(), Random: rand.Int64N, Say: say,
	}
}

func (p process) showRecovery(plan deployment.RecoveryPlan, snowflake bool) {
	rows := [][]string{{"BIZ_CODE", "MAX_ID", "NEW MAX_ID", "RESULT"}}
	for _, item := range plan.Items {
		rows = append(rows, []string{item.Code, fmt.Sprint(item.Before), fmt.Sprint(item.After), describeOutcome(item)})
	}
	if len(rows) > 1 {
		p.table(rows)
		p.say("")
	}
	p.say("Bizs: %d exact, %d lifted by rate, %d lifted by estimate, %d halted.",
		plan.Count(biz.Exact), plan.Count(biz.ByRate), plan.Count(biz.ByEstimate), plan.Count(biz.Halt))
	if plan.Count(biz.Halt) > 0 {
		p.say("A halted biz has too little room for a safe lift. Resume it once the nodes run, with N above the highest count in your own data.")
	}
	if plan.SnowflakeResumes != "" {
		p.say("Snowflake IDs resume at %s.", plan.SnowflakeResumes)
	} else if snowflake {
		p.say("Snowflake IDs resume as soon as the nodes start.")
	}
	p.showList("It assumes:", plan.Assumptions)
	p.showList("Warnings:", plan.Warnings)
	if plan.Done {
		p.say("\nRecovered. Start the nodes, unless they are waiting already, and take a new backup.")
	} else {
		p.say("\nNothing has changed. Add --yes to recover.")
	}
}

func (p process) showNothingLost(plan deployment.RecoveryPlan) {
	p.say("No biz is lifted. Halts that it ends: %d.", len(plan.Items))
	for _, item := range plan.Items {
		p.say("- %s", printable(item.Code))
	}
	p.showList("It assumes:", plan.Assumptions)
	if plan.Done {
		p.say("\nRecorded. The nodes serve within seconds.")
	} else {
		p.say("\nNothing has changed. Add --yes to record that nothing was lost.")
	}
}

func describeOutcome(item deployment.Outcome) string {
	text := "exact"
	switch item.Basis {
	case biz.ByRate:
		text = fmt.Sprintf("rests on a rate of %d a second", item.Rate)
	case biz.ByEstimate:
		text = "rests on the estimate from --lost"
	case biz.Halt:
		text = "halted; resume with: " + item.Resume
	}
	if item.Passes != "" {
		text += "; passes " + item.Passes
	}
	if item.Deleted {
		text = "(deleted) " + text
	}
	return text
}

func (p process) showList(title string, lines []string) {
	if len(lines) > 0 {
		p.say("\n%s", title)
	}
	for _, line := range lines {
		p.say("- %s", printable(line))
	}
}
