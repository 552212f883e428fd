package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// addCommands groups the commands by task.
func (p process) addCommands(root *cobra.Command) {
	addGroup(root, "Run a node:", p.serveCommand(), p.doctorCommand(), p.healthCommand())
	addGroup(root, "Manage counters and access:", p.bizCommand(), p.tokenCommand(), p.auditCommand())
	addGroup(root, "Look at a cluster, or at an ID:", p.nodesCommand(), p.workersCommand(), p.decodeCommand())
	addGroup(root, "After a restore or a copy of the database:", p.recoverCommand(), p.cloneCommand())
	addGroup(root, "Set up or change the stores:", p.schemaCommand(), p.migrateCommand(), p.moveCommand(), p.adoptCommand(), p.copyCommand())
	root.AddCommand(p.versionCommand()) // listed beside cobra's own help and completion
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// commonFlags are all that a first cluster needs.
var commonFlags = []string{"config", "listen", "mysql-dsn", "postgres-dsn", "etcd-endpoints", "admin-token"}

// arrangeHelp makes the help of serve begin with the common flags. The root takes serve's flags too, but shows
// only the common ones, so that its commands stay on the screen.
func arrangeHelp(root *cobra.Command) {
	standard := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		if cmd != root && cmd.Name() != "serve" {
			return standard(cmd)
		}
		common, others := splitFlags(cmd.Flags())
		if cmd != root {
			_, err := fmt.Fprintf(cmd.OutOrStderr(), serveUsage, common.FlagUsages(), others.FlagUsages())
			return err
		}
		others.VisitAll(func(flag *pflag.Flag) {
			flag.Hidden = flag.Name != "help" && flag.Name != "version"
		})
		if err := standard(cmd); err != nil {
			return err
		}
		_, err := fmt.Fprintln(cmd.OutOrStderr(), `Use "idmint serve --help" for all the flags of a node.`)
		return err
	})
}

const serveUsage = `Usage:
  idmint serve [flags]

With no flag, a node serves this machine from an embedded store.
Each flag is also a variable and a key of the YAML file: --mysql-dsn is IDMINT_MYSQL_DSN, and mysql.dsn.

Common flags:
%s
Other flags:
%s`

func splitFlags(all *pflag.FlagSet) (common, others *pflag.FlagSet) {
	common = pflag.NewFlagSet("common", pflag.ContinueOnError)
	others = pflag.NewFlagSet("others", pflag.ContinueOnError)
	common.SortFlags, others.SortFlags = false, false
	for _, name := range commonFlags {
		common.AddFlag(all.Lookup(name))
	}
	all.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(commonFlags, flag.Name) {
			others.AddFlag(flag)
		}
	})
	return common, others
}
