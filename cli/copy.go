package cli

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/spf13/cobra"

	"github.com/idmint/idmint/conf"
	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/sqlstore/mysql"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/deployment"
	"github.com/idmint/idmint/service/heal"
	"github.com/idmint/idmint/service/witness"
)

func (p process) copyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "copy (--from | --to) leaf|tinyid",
		Short: "Copy bizs from Leaf's or Tinyid's table into the native one, or write the counters back",
		Long: "Copy bizs from Leaf's or Tinyid's table into the native one, or write the counters back.\n" +
			"Stop every server that uses the source first. No counter is ever lowered.",
		Args: cobra.NoArgs,
	}
	job := deployment.Copy{Random: rand.Int64N}
	flags := cmd.Flags()
	from, to := flags.String("from", "", "copy this service's rows into the native table"), flags.String("to", "", "write the native table's counters back to this service's")
	name := flags.String("table", "", "that service's table, as table or database.table (default: leaf_alloc or tiny_id_info)")
	flags.Int64Var(&job.Gap, "gap", 1_000_000, "how many numbers to skip in every biz")
	flags.DurationVar(&job.Watch, "watch", 5*time.Second, "how long the source must stand still before the copy")
	dryRun, asJSON := flags.Bool("dry-run", false, "show what would happen, and copy nothing"), jsonFlag(cmd)
	cmd.MarkFlagsOneRequired("from", "to")
	cmd.MarkFlagsMutuallyExclusive("from", "to")
	cmd.RunE = p.withStores(p.configFlags(cmd, "mysql", "etcd"), openForCommand, func(ctx context.Context, s *stores) error {
		if configured := s.cfg.Segment.Table; *name == "" && configured.Dialect == *from+*to {
			*name = configured.Name
		}
		table, err := conf.ForeignTable(*from+*to, *name)
		if err != nil {
			return err
		}
		if s.cfg.MySQL.DSN == "" || job.Gap < 0 {
			return errors.New("copy needs mysql.dsn, and a --gap of 0 or more")
		}
		job.Foreign = *to != ""
		if job.Foreign {
			job.From, job.To = append([]dao.Sequences{s.sql}, s.Sequences()[1:]...), s.openTable(table)
		} else {
			job.From, job.To = []dao.Sequences{s.openTable(table)}, s.sql
		}
		recorded, err := s.prepareCopy(ctx, table)
		if err != nil {
			return err
		}
		if job.Foreign && recorded.Witness {
			job.Witness = witness.New(s.openRegistry(recorded.Location).(dao.Witness))
		}
		steps, err := job.Plan(ctx)
		if err == nil && !*dryRun {
			err = job.Run(ctx, steps)
		}
		if err == nil && !*dryRun && !job.Foreign && recorded.Witness && !recorded.Table.Foreign() {
			err = s.fillWitness(ctx, recorded)
		}
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(p, map[string][]deployment.Step{"items": steps})
		}
		p.showSteps(steps)
		var target dao.Table
		if job.Foreign {
			target = table
		}
		switch {
		case *dryRun:
			p.say("A dry run: nothing was copied.")
		case recorded.Revision != 0 && recorded.Table != target:
			p.say("Copied. Before idmint serves %s, run `idmint adopt` with that configuration.", target)
		default:
			p.say("Copied.")
		}
		return nil
	})
	return cmd
}

// fillWitness records the lifts that a copy has made (rule V3).
func (s *stores) fillWitness(ctx context.Context, recorded dao.Settings) error {
	now, err := service.Bounded(ctx, s.sql.Now)
	if err != nil {
		return err
	}
	records := heal.Records{
		Stripes: []dao.Sequences{s.sql}, Witness: witness.New(s.openRegistry(recorded.Location).(dao.Witness)),
		Identity: recorded.Registry, Now: min(now, time.Now().UnixMilli()), Live: true,
	}
	return records.FillWitness(ctx)
}

// prepareCopy checks both tables, and that no stripe would be left out.
func (s *stores) prepareCopy(ctx context.Context, table dao.Table) (dao.Settings, error) {
	if err := s.Databases[0].Prepare(ctx); err != nil {
		return dao.Settings{}, err
	}
	if err := service.Do(ctx, mysql.NewForeign(s.sql, table).Check); err != nil {
		return dao.Settings{}, err
	}
	recorded, err := service.Bounded(ctx, s.sql.Settings)
	if err == nil && len(recorded.Stripes) > len(s.cfg.MySQL.Stripes) {
		err = fmt.Errorf("the deployment has %d further stripes; give them in mysql.stripes", len(recorded.Stripes))
	}
	return recorded, err
}

func (p process) showSteps(steps []deployment.Step) {
	rows := [][]string{{"BIZ", "RESERVED IN SOURCE", "TARGET BEFORE", "TARGET AFTER", "ACTION"}}
	for _, step := range steps {
		rows = append(rows, []string{step.Code, fmt.Sprint(step.Source), fmt.Sprint(step.Before), fmt.Sprint(step.After), step.Action})
	}
	p.table(rows)
}
