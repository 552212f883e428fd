package cli

import (
	"cmp"
	_ "embed"
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/idmint/idmint/dao/etcdstore"
	"github.com/idmint/idmint/dao/sqlstore"
	"github.com/idmint/idmint/dao/sqlstore/mysql"
	"github.com/idmint/idmint/dao/sqlstore/postgres"
)

// release is set by the linker: -X github.com/idmint/idmint/cli.release=v1.2.3
var release string

// ownVersion is that of the server and of every client. scripts/version.sh copies it to their packages.
//
//go:embed version.txt
var ownVersion string

func version() string { return cmp.Or(release, "v"+strings.TrimSpace(ownVersion)) }

func (p process) versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version, and the store formats that it writes", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		v := struct {
			Version    string `json:"version"`
			Go         string `json:"go"`
			SQLFormat  int    `json:"sql_format"`
			EtcdFormat int    `json:"etcd_format"`
		}{version(), runtime.Version(), sqlstore.Format, etcdstore.Format}
		if *asJSON {
			return printJSON(p, v)
		}
		p.say("idmint %s (%s, SQL format %d, etcd format %d)", v.Version, v.Go, v.SQLFormat, v.EtcdFormat)
		return nil
	}
	return cmd
}

func (p process) schemaCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "schema", Short: "Print the tables, and the grants that a node needs", Args: cobra.NoArgs}
	from := cmd.Flags().Int("from", 0, "print only the upgrade from this format")
	account := cmd.Flags().String("account", "", "grant to this account, such as \"'idmint'@'%'\" (default: show the grants as comments)")
	forPostgres := cmd.Flags().Bool("postgres", false, "for PostgreSQL, and not MySQL (default: true if postgres.dsn is set)")
	load := p.configFlags(cmd, "none")
	cmd.RunE = func(*cobra.Command, []string) error {
		engine := mysql.Engine()
		if cfg, _, err := load(); *forPostgres || (err == nil && cfg.Postgres.DSN != "" && !cmd.Flags().Changed("postgres")) {
			engine = postgres.Engine()
		}
		if *from < 0 || *from > sqlstore.Format {
			return fmt.Errorf("--from must be from 0 to %d", sqlstore.Format)
		}
		p.say("-- idmint's tables. Run this in its database; running it again is harmless.\n\n%s-- All that a node needs:", sqlstore.Schema(engine, *from))
		grantee, comment := *account, ""
		if grantee == "" {
			grantee, comment = engine.Account, "-- "
		}
		for _, grant := range sqlstore.Grants(grantee) {
			p.say("%s%s;", comment, grant)
		}
		return nil
	}
	return cmd
}
