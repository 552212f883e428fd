package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

func (p process) bizCommand() *cobra.Command {
	cmd := group("biz", "Add, list, change, import and export bizs, through a running node")
	r := p.remoteFlags(cmd)
	cmd.AddCommand(r.addCommand(), r.listCommand(), r.showCommand(), r.setCommand(), r.deleteCommand(), r.liftCommand(), r.importCommand(), r.exportCommand(),
		r.seedCommand(), r.retireCommand(), r.ledgerCommand())
	return cmd
}

func bizPath(code string) string { return "/biz/" + url.PathEscape(code) }

// onBiz is a command for one existing biz.
func (r *remote) onBiz(name, short string, run func(ctx context.Context, code string) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " CODE", Short: short, Args: oneCode, ValidArgsFunction: r.completeCodes,
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), args[0]) },
	}
}

func oneCode(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return fmt.Errorf("give one biz code; see `%s --help`", cmd.CommandPath())
	}
	return nil
}

func (r *remote) completeCodes(cmd *cobra.Command, args []string, typed string) (codes []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		found, _ := fetch[page](cmd.Context(), r, http.MethodGet, "/biz?search="+url.QueryEscape(typed), nil)
		for _, row := range found.Items {
			if code := row.text("biz_code"); strings.HasPrefix(code, typed) {
				codes = append(codes, code)
			}
		}
	}
	return codes, cobra.ShellCompDirectiveNoFileComp
}

func (r *remote) addCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "add CODE", Short: "Add a biz", Args: oneCode, ValidArgsFunction: cobra.NoFileCompletions}
	given := fieldFlags(cmd, true)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		body := given()
		body["biz_code"] = asJSON(args[0])
		return r.showRow(cmd.Context(), http.MethodPost, "/biz", asJSON(body))
	}
	return cmd
}

func (r *remote) setCommand() *cobra.Command {
	var given func() object
	cmd := r.onBiz("set", "Change a biz", func(ctx context.Context, code string) error {
		if len(given()) == 0 {
			return errors.New("give a flag for what to change; see `idmint biz set --help`")
		}
		return r.showRow(ctx, http.MethodPatch, bizPath(code), asJSON(given()))
	})
	given = fieldFlags(cmd, false)
	return cmd
}

func (r *remote) showCommand() *cobra.Command {
	return r.onBiz("show", "Show a biz", func(ctx context.Context, code string) error {
		return r.showRow(ctx, http.MethodGet, bizPath(code), nil)
	})
}

func (r *remote) showRow(ctx context.Context, method, path string, body []byte) error {
	row, err := fetch[object](ctx, r, method, path, body)
	if err != nil {
		return err
	}
	if r.asJSON {
		return printJSON(r.p, row)
	}
	var lines [][]string
	for field := range strings.FieldsSeq("biz_code description mode max_id step max_step auto_step max_age ceiling pattern timezone year_starts backdate_days period opaque ledger stride residue " +
		"series series_count max_series parent max_count max_rate token_count preload halted rewound_from unrecovered unreached_stripes update_time") {
		if text := row.text(field); text != "" {
			lines = append(lines, []string{field, text})
		}
	}
	r.p.table(lines)
	var warnings []string
	_ = json.Unmarshal(row["warnings"], &warnings) // most answers have none
	for _, warning := range warnings {
		r.p.warn(printable(warning))
	}
	return nil
}

func (r *remote) deleteCommand() *cobra.Command {
	var yes *bool
	cmd := r.onBiz("delete", "Delete a biz. If it is added again, it resumes above all that it issued", func(ctx context.Context, code string) error {
		if !*yes && !r.p.confirm(fmt.Sprintf("Delete biz %q? Its callers will get errors.", code)) {
			return errors.New("nothing was deleted")
		}
		return r.act(ctx, http.MethodDelete, bizPath(code), "deleted", code, "Deleted %s.")
	})
	yes = cmd.Flags().BoolP("yes", "y", false, "on a terminal, do not ask first")
	return cmd
}

func (r *remote) listCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the bizs", Args: cobra.NoArgs}
	search := cmd.Flags().String("search", "", "only those whose code or description has this text")
	parent := cmd.Flags().String("parent", "", "list the series of this biz instead")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var rows []object
		query := url.Values{"limit": {"1000"}, "search": {*search}}
		if *parent != "" {
			query.Set("parent", *parent)
		}
		for {
			found, err := fetch[page](cmd.Context(), r, http.MethodGet, "/biz?"+query.Encode(), nil)
			if err != nil {
				return err
			}
			rows = append(rows, found.Items...)
			if found.Next == "" {
				return r.list(r.withPresentCounts(rows), "biz_code", "mode", "max_id", "step", "halted", "description")
			}
			query.Set("after", found.Next)
		}
	}
	return cmd
}

// withPresentCounts makes a table show how far each biz with a pattern has counted in its present period.
func (r *remote) withPresentCounts(rows []object) []object {
	for _, row := range rows {
		var period struct {
			MaxID int64 `json:"max_id,string"`
		}
		start, _ := strconv.ParseInt(row.text("max_id"), 10, 64)
		if !r.asJSON && json.Unmarshal(row["period"], &period) == nil && period.MaxID > start {
			row["max_id"] = asJSON(strconv.FormatInt(period.MaxID, 10))
		}
	}
	return rows
}
