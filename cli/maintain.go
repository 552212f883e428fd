package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/idmint/idmint/conf"
	"github.com/idmint/idmint/dao/sqlstore"
	"github.com/idmint/idmint/service"
)

// withStores is the body of a command that works on the stores, with a node's configuration.
func (p process) withStores(load loader, open func(*conf.Config) (*stores, error), run func(context.Context, *stores) error) func(*cobra.Command, []string) error {
	return p.withConfig(load, func(ctx context.Context, cfg *conf.Config, _ []string) error {
		s, err := open(cfg)
		if err != nil {
			return err
		}
		defer s.close()
		if err := service.Do(ctx, s.sql.Ping); err != nil {
			return err
		}
		return run(ctx, s)
	})
}

func (p process) migrateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "migrate", Short: "Create or upgrade the tables, with an account that has DDL rights", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = p.withStores(p.configFlags(cmd, "data_dir", "mysql"), openStores, func(ctx context.Context, s *stores) error {
		from, err := s.migrate(ctx, s.sql)
		if err == nil {
			err = s.sql.PrepareLedger(ctx)
		}
		for _, stripe := range s.masters[1:] {
			if err == nil {
				_, err = s.migrate(ctx, stripe)
			}
		}
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(p, map[string]int{"from": from, "format": max(from, sqlstore.Format)})
		case from < sqlstore.Format:
			p.say("Migrated the database from format %d to %d.", from, sqlstore.Format)
			if from > 0 && !s.engine.Local {
				p.say("It has new tables. If the nodes' account has rights table by table, apply the grants that `idmint schema --account` prints.")
			}
		default:
			p.say("The database is up to date, at format %d.", from)
		}
		return nil
	})
	return cmd
}

func (p process) adoptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adopt",
		Short: "Make this configuration's registry, layout, table, stripes and witness switch the deployment's",
		Long: "Make this configuration's registry, layout, table, stripes and witness switch the deployment's.\n" +
			"Stop all nodes first, and give the configuration that they will start with.",
		Args: cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	leavingDSNs := cmd.Flags().StringArray("leaving", nil, "the DSN of a stripe that mysql.stripes no longer has; may be repeated")
	cmd.RunE = p.withStores(p.configFlags(cmd, "data_dir", "mysql", "etcd", "segment", "snowflake"), openForCommand, func(ctx context.Context, s *stores) error {
		if err := s.Databases[0].Prepare(ctx); err != nil {
			return err
		}
		leaving, err := s.openStripes("--leaving", *leavingDSNs)
		if err != nil {
			return err
		}
		var steps []string
		adoption := s.adoption(p.say)
		adoption.Leaving = s.asDatabases(leaving)
		if !*asJSON {
			return adoption.Run(ctx)
		}
		adoption.Say = func(format string, args ...any) { steps = append(steps, fmt.Sprintf(format, args...)) }
		if err := adoption.Run(ctx); err != nil {
			return err
		}
		return printJSON(p, map[string][]string{"steps": steps})
	})
	return cmd
}
