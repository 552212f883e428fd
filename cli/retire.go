package cli

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/idmint/idmint/service/admin"
)

func (r *remote) retireCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retire CODE (NAME | --match PATTERN)",
		Short: "Stop some series from counting towards max_series",
		Long: "Stop some series from counting towards max_series. Each keeps its count: if a caller names it again, it goes on from there.\n" +
			"With --match, it lists them, and changes nothing without --yes.",
		Args: cobra.RangeArgs(1, 2),

		ValidArgsFunction: r.completeCodes,
	}
	match, yes := cmd.Flags().String("match", "", "a pattern of names, such as 'test-*' or '2025????'"), yesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query := url.Values{"match": {*match}, "dry_run": {fmt.Sprint(!*yes)}}
		if (len(args) == 2) == (*match != "") {
			return errors.New("give either the name of a series, or --match")
		}
		if len(args) == 2 {
			query = url.Values{"name": {args[1]}}
		}
		retired, err := fetch[admin.Retired](cmd.Context(), r, http.MethodPost, bizPath(args[0])+"/retire?"+query.Encode(), nil)
		if err != nil {
			return err
		}
		names := printable(strings.Join(retired.Names, ", "))
		if retired.Count > len(retired.Names) {
			names += fmt.Sprintf(", and %d more", retired.Count-len(retired.Names))
		}
		switch {
		case retired.Count == 0:
			r.p.say("No series matches.")
		case retired.DryRun:
			r.p.say("It would retire %s.\nNothing has changed. Add --yes to retire them.", names)
		default:
			r.p.say("Retired %s.", names)
		}
		return nil
	}
	return cmd
}
