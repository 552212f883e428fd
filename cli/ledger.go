package cli

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"
)

func (r *remote) ledgerCommand() *cobra.Command {
	var series, period string
	var asCSV bool
	cmd := r.onBiz("ledger", "List every number of a biz with a ledger, as issued or skipped", func(ctx context.Context, code string) error {
		path, query := bizPath(code)+"/ledger?", url.Values{"series": {series}, "period": {period}, "limit": {"1000"}}
		if asCSV {
			return r.do(ctx, http.MethodGet, path+query.Encode()+"&format=csv", nil, func(body io.Reader) error {
				_, err := io.Copy(r.p.stdout, body)
				return err
			})
		}
		var rows []object
		for {
			found, err := fetch[page](ctx, r, http.MethodGet, path+query.Encode(), nil)
			if err != nil {
				return err
			}
			rows = append(rows, found.Items...)
			if found.Next == "" {
				return r.list(rows, "id", "key", "time", "first", "last", "skipped")
			}
			query.Set("after", found.Next)
		}
	})
	cmd.Flags().StringVar(&series, "series", "", "only this series")
	cmd.Flags().StringVar(&period, "period", "", "only this period, as its IDs have the date, such as 2026")
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print CSV, which streams however long the ledger is")
	return cmd
}
