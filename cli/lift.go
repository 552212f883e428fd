package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/idmint/idmint/handler/admin"
	"github.com/idmint/idmint/service/biz"
)

// lostStripesFlag returns a function that adds the flag to a query.
func lostStripesFlag(cmd *cobra.Command) func(url.Values) url.Values {
	lost := cmd.Flags().Bool("lost-stripes", false, "go on without the stripes that the node cannot read, and so without what they issued")
	return func(query url.Values) url.Values {
		if *lost {
			query.Set("lost_stripes", "true")
		}
		return query
	}
}

func (r *remote) liftCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lift CODE (--to N | --at-least N | --by N | --end-floor | --resume)",
		Short: "Raise the max_id of a biz",
		Long:  "Raise the max_id of a biz. A lift cannot be undone. After a restore, use `idmint recover`.",

		ValidArgsFunction: r.completeCodes,
	}
	var to, atLeast, by numberFlag
	flags := cmd.Flags()
	flags.Var(&to, "to", "the new max_id")
	flags.Var(&atLeast, "at-least", "issue nothing at or below this from now on, though max_id may be higher already")
	flags.Var(&by, "by", "how much to add")
	endFloor := flags.Bool("end-floor", false, "for a biz with series: let new names start from 1 again; only if no lost name will be used again")
	resume := flags.Bool("resume", false, "for a biz with series: end a recovery's halt, once you have lifted each series; the others stay halted")
	lostStripes := lostStripesFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("to", "at-least", "by", "end-floor", "resume")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) != 1:
		case *endFloor:
			return r.liftOne(cmd.Context(), url.Values{"biz": {args[0]}, "end_floor": {"true"}})
		case *resume:
			return r.liftOne(cmd.Context(), url.Values{"biz": {args[0]}, "resume": {"true"}})
		case flags.Changed("to"):
			return r.showRow(cmd.Context(), http.MethodPatch, bizPath(args[0]), fmt.Appendf(nil, `{"max_id":%d}`, to))
		case flags.Changed("at-least"):
			return r.liftOne(cmd.Context(), url.Values{"biz": {args[0]}, "at_least": {atLeast.String()}})
		case by != 0: // only the node knows how far the other stripes have counted
			return r.liftOne(cmd.Context(), lostStripes(url.Values{"biz": {args[0]}, "by": {by.String()}}))
		}
		return errors.New("give a biz code with --at-least, --to or --by")
	}
	return cmd
}

func (r *remote) liftOne(ctx context.Context, query url.Values) error {
	report, err := fetch[admin.LiftReport](ctx, r, http.MethodPost, "/lift?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	for _, warning := range report.Warnings {
		r.p.warn(warning)
	}
	for _, lift := range report.Items {
		if !lift.Fits {
			return fmt.Errorf("max_id is %d, and cannot grow by %d without passing the ceiling", lift.MaxID, lift.Margin)
		}
		if lift.HaltedSeries > 0 {
			r.p.warn(fmt.Sprintf("series that were not lifted stay halted: %d, such as %s. Resume each with `%s`",
				lift.HaltedSeries, strings.Join(lift.Halted[:min(len(lift.Halted), 10)], ", "), biz.ResumeCommand("CODE")))
		}
	}
	return r.showRow(ctx, http.MethodGet, bizPath(query.Get("biz")), nil)
}
