package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/idmint/idmint/handler/admin"
	"github.com/idmint/idmint/handler/sheet"
	imports "github.com/idmint/idmint/service/admin"
)

// progressFrom is the size of an import, in rows, from which its progress is shown.
const progressFrom = 5000

// errDiffers ends a command with status 2, and no message.
var errDiffers = errors.New("the file differs from the deployment")

func (r *remote) importCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "import FILE", Short: "Add and change bizs from a CSV or JSON file, all or none; - reads standard input", Args: cobra.ExactArgs(1)}
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would happen, and change nothing")
	exitCode := cmd.Flags().Bool("exit-code", false, "with --dry-run, exit with 2 if the file would change anything")
	encoding := cmd.Flags().String("encoding", "", "the file's encoding, such as gbk, euc-kr or windows-1251 (default: UTF-8, or UTF-16 with a byte order mark)")
	preview := cmd.Flags().String("preview", "", "import only if that does exactly what the dry run showed which printed this")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "preview")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *exitCode && !*dryRun {
			return errors.New("--exit-code needs --dry-run")
		}
		if *encoding != "" {
			named, err := htmlindex.Get(*encoding)
			if err != nil {
				return fmt.Errorf("--encoding must be a name such as gbk, euc-kr or windows-1251, not %q", *encoding)
			}
			// A node ignores the charset iso-8859-1, but not its standard name, windows-1252.
			charset, _ := htmlindex.Name(named)
			r.contentType = "application/octet-stream; charset=" + charset
		}
		content, err := r.p.readFile(args[0])
		if err != nil {
			return err
		}
		parts, err := sheet.Split(content)
		query := url.Values{"dry_run": {strconv.FormatBool(*dryRun)}}
		if cmd.Flags().Changed("preview") {
			query.Set("preview", *preview)
		}
		switch {
		case err != nil || len(parts) == 1 || *dryRun:
		case query.Has("preview"):
			err = errors.New("--preview cannot hold an export that is imported in parts")
		default: // so that an error in a late part changes nothing
			_, err = r.importParts(cmd.Context(), parts, url.Values{"dry_run": {"true"}})
		}
		if err != nil {
			return err
		}
		report, err := r.importParts(cmd.Context(), parts, query)
		if err != nil {
			return err
		}
		if err := r.showImport(report); err != nil || !*exitCode || report.Created+report.Updated == report.Skipping {
			return err
		}
		return errDiffers
	}
	return cmd
}

// importParts adds up their reports.
func (r *remote) importParts(ctx context.Context, parts [][]byte, query url.Values) (all admin.ImportReport, err error) {
	for i, part := range parts {
		var report admin.ImportReport
		err := r.do(ctx, http.MethodPost, "/import?progress=true&"+query.Encode(), part, func(body io.Reader) (err error) {
			report, err = r.followImport(body)
			return err
		})
		switch {
		case err != nil && len(parts) > 1:
			return all, fmt.Errorf("part %d of %d, whose lines count from its own start: %w", i+1, len(parts), err)
		case err != nil:
			return all, err
		case i == 0:
			all = report
		default:
			all.Rows, all.Created, all.Updated = all.Rows+report.Rows, all.Created+report.Created, all.Updated+report.Updated
			all.Unchanged, all.Kept = all.Unchanged+report.Unchanged, all.Kept+report.Kept
			all.Skipping, all.Stopping, all.Preview = all.Skipping+report.Skipping, all.Stopping+report.Stopping, ""
			all.Changes = append(all.Changes, report.Changes...)
		}
	}
	if len(parts) > 1 {
		all.Notes = append(all.Notes, fmt.Sprintf("The export was imported in %d parts. A biz with many periods is counted in each part that has some.", len(parts)))
	}
	return all, nil
}

func (p process) readFile(name string) ([]byte, error) {
	from := p.stdin
	if name != "-" {
		file, err := os.Open(name) //nolint:gosec // the operator names the file
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		from = file
	}
	start, err := io.ReadAll(io.LimitReader(from, sheet.MaxBytes+1))
	if err != nil || !sheet.IsExport(start) {
		return start, err
	}
	rest, err := io.ReadAll(from)
	return append(start, rest...), err
}

func (r *remote) followImport(body io.Reader) (none admin.ImportReport, _ error) {
	for decoder, shown := json.NewDecoder(body), ""; ; {
		var event admin.ImportEvent
		switch err := decoder.Decode(&event); {
		case err != nil:
			return none, fmt.Errorf("the answer was cut off (%w), so all of the file was imported, or none; it is safe to run this again", err)
		case event.Problem != nil:
			return none, problemError(*event.Problem)
		case event.Report != nil:
			return *event.Report, nil
		case event.Total >= progressFrom:
			if line := fmt.Sprintf("%s: %d%% of %d rows", event.Phase, event.Done*10/event.Total*10, event.Total); line != shown {
				shown = line
				_, _ = fmt.Fprintln(r.p.stderr, line)
			}
		}
	}
}

func (r *remote) showImport(report admin.ImportReport) error {
	if r.asJSON {
		return printJSON(r.p, report)
	}
	rows := [][]string{{"LINE", "BIZ_CODE", "ACTION", "MAX_ID", "CHANGES"}}
	for _, change := range report.Changes {
		rows = append(rows, []string{fmt.Sprint(change.Line), change.Code, change.Action, fmt.Sprint(change.MaxID), describeChange(change)})
	}
	if len(rows) > 1 {
		r.p.table(rows)
	}
	if more := report.Created + report.Updated - len(report.Changes); more > 0 {
		r.p.say("and %d more", more)
	}
	for _, note := range report.Notes {
		r.p.say("%s", printable(note))
	}
	if report.Kept > 0 {
		r.p.say("Bizs that keep their max_id, since the file's is lower: %d.", report.Kept)
	}
	if report.Stopping > 0 {
		r.p.warn(fmt.Sprintf("bizs or series that this import stops, by a halt or at their ceiling: %d", report.Stopping))
	}
	if report.Preview != "" && len(report.Changes) > 0 {
		r.p.say("To import exactly this, use --preview %s.", report.Preview)
	}
	outcome := "Imported"
	if report.DryRun {
		outcome = "A dry run, so nothing changed"
	}
	r.p.say("%s: %d created, %d updated, %d unchanged.", outcome, report.Created, report.Updated, report.Unchanged)
	return nil
}

func describeChange(change imports.Change) string {
	parts := []string{difference(change.Before, change.After)}
	for _, p := range change.Periods {
		if p.To > p.From {
			parts = append(parts, fmt.Sprintf("period %s: %d -> %d", p.Period, p.From, p.To))
		} else {
			parts = append(parts, fmt.Sprintf("period %s: stays at %d", p.Period, p.From))
		}
	}
	if change.MorePeriods > 0 {
		parts = append(parts, fmt.Sprintf("and %d more periods", change.MorePeriods))
	}
	if change.Skips {
		parts = append(parts, "skips the numbers that nodes hold")
	}
	if change.Stops != "" {
		parts = append(parts, "STOPS: "+change.Stops)
	}
	return strings.Join(parts, "; ")
}

func (r *remote) exportCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "export [FILE]", Short: "Write every biz as CSV or JSON, to a file or to standard output", Args: cobra.MaximumNArgs(1)}
	format := cmd.Flags().String("format", "", "csv or json (default: by the file's name, or else csv)")
	secrets := cmd.Flags().Bool("secrets", false, "include the opaque keys and the hashes of caller tokens")
	lostStripes := lostStripesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := strings.Join(args, "")
		*format = strings.ToLower(*format)
		switch {
		case *format == "" && (r.asJSON || strings.EqualFold(filepath.Ext(name), ".json")):
			*format = "json"
		case *format == "":
			*format = "csv"
		case *format != "csv" && *format != "json":
			return errors.New("--format must be csv or json")
		}
		query := url.Values{"format": {*format}, "secrets": {strconv.FormatBool(*secrets)}}
		return r.do(cmd.Context(), http.MethodGet, "/export?"+lostStripes(query).Encode(), nil, func(body io.Reader) error {
			content, err := io.ReadAll(body)
			switch {
			case err != nil:
				return fmt.Errorf("the export was cut off, and nothing was written: %w", err)
			case name == "" || name == "-":
				_, err = r.p.stdout.Write(content)
				return err
			}
			return os.WriteFile(name, content, 0o600)
		})
	}
	return cmd
}
