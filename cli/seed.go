package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/sqlstore/mysql"
	"github.com/idmint/idmint/dao/sqlstore/postgres"
	handler "github.com/idmint/idmint/handler/admin"
	"github.com/idmint/idmint/service/biz"
	"github.com/idmint/idmint/service/seed"
)

const (
	switchTogether = "The margin covers only inserts made before idmint's first key, since AUTO_INCREMENT then jumps past that key.\n" +
		"So all writers of a table must switch to idmint together, five seconds or more after the seed."
	moveFirst   = "No writer may switch to idmint until the counters are moved. Then run this command again, to check that."
	switchAtAll = "Every counter is above its biz's ceiling. Five seconds after the seed, writers can switch to idmint one at a time."
)

// seedReport is what `biz seed --json` prints.
type seedReport struct {
	Done  bool        `json:"done"`
	Items []seed.Seed `json:"items"`
	Notes []string    `json:"notes"`
}

func (r *remote) seedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "seed --from DSN", Short: "Give each table of an application's database a biz, above its keys", Args: cobra.NoArgs,
		Long: "Give each table of an application's database a biz, above its keys. It only reads that database.\n" +
			"It prints its plan, and changes nothing without --yes.",
	}
	var margin numberFlag
	var request seed.Request
	flags := cmd.Flags()
	from := flags.StringArray("from", nil, "the application's database, as mysql.dsn or postgres.dsn would have it; repeat it for each shard")
	tables := flags.StringSlice("tables", nil, "only these tables, and those of --merge (default: all)")
	merges := flags.StringArray("merge", nil, "one biz for several tables, such as 't_order=t_order_*'")
	lacks := flags.StringArray("lacks", nil, "tables that a --from does not have, such as 2=users for the second")
	flags.BoolVar(&request.Apart, "apart", false, "give tables such as log_1 and log_2 a biz each")
	flags.StringVar(&request.Prefix, "prefix", "", "put this before each biz's code, such as shop.")
	flags.BoolVar(&request.Rolling, "rolling", false, "let old and new writers run together: give each biz a ceiling, and print the SQL that moves each table's counter above it")
	flags.BoolVar(&request.EndRolling, "end-rolling", false, "once no table has its own counter: lift each biz above all keys, and raise its ceiling to the column's limit")
	flags.Var(&margin, "margin", "how many keys to skip, for inserts until the switch (default 1,000,000, or a hundredth of what the column has left)")
	cmd.MarkFlagsMutuallyExclusive("rolling", "end-rolling")
	yes := yesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(*from) == 0 || margin < 0 {
			return errors.New("give the application's database with --from, and a --margin of 0 or more")
		}
		request.Margin = int64(margin)
		if !flags.Changed("margin") {
			request.Margin = -1
		}
		var errs [4]error
		request.Tables, errs[0] = seed.ParseNames(*tables...)
		request.Merges, errs[1] = seed.ParseMerges(*merges)
		request.Lacks, errs[2] = seed.ParseLacks(*lacks, len(*from))
		if _, err := biz.ParseCode(request.Prefix + "t"); err != nil {
			errs[3] = fmt.Errorf("--prefix: %w", err)
		}
		if err := errors.Join(errs[:]...); err != nil {
			return err
		}
		request.Read = func(query dao.KeyQuery) ([]dao.Shard, error) { return readShards(cmd.Context(), *from, query) }
		request.FindBiz = func(code string) (dao.Biz, bool, error) { return r.findBiz(cmd.Context(), code) }
		seeds, err := request.Plan()
		if err != nil {
			return err
		}
		return r.seed(cmd.Context(), seeds, nextStep(request, seeds), *yes)
	}
	return cmd
}

func nextStep(request seed.Request, seeds []seed.Seed) []string {
	switch {
	case request.EndRolling || slices.ContainsFunc(seeds, func(s seed.Seed) bool { return s.Action == seed.Refuse }):
		return nil
	case !request.Rolling:
		return []string{switchTogether}
	case slices.ContainsFunc(seeds, func(s seed.Seed) bool { return len(s.Before) > 0 }):
		return []string{moveFirst}
	}
	return []string{switchAtAll}
}

func readShards(ctx context.Context, dsns []string, query dao.KeyQuery) ([]dao.Shard, error) {
	shards := make([]dao.Shard, len(dsns))
	for i, dsn := range dsns {
		var err error
		shards[i], err = readShard(ctx, strings.TrimSpace(dsn), query)
		if err != nil {
			return nil, fmt.Errorf("--from, number %d: %w", i+1, err)
		}
	}
	return shards, nil
}

func readShard(ctx context.Context, dsn string, query dao.KeyQuery) (dao.Shard, error) {
	open, readKeys := mysql.Open, mysql.ReadKeys
	if postgres.IsDSN(dsn) {
		open, readKeys = postgres.Open, postgres.ReadKeys
	}
	store, err := open(dsn, nil)
	if err != nil {
		return dao.Shard{}, err
	}
	defer func() { _ = store.Close() }()
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	return readKeys(ctx, store, query)
}

// findBiz reads what a seed must know of a biz.
func (r *remote) findBiz(ctx context.Context, code string) (row dao.Biz, found bool, err error) {
	view, err := fetch[struct {
		MaxID   int64  `json:"max_id,string"`
		Ceiling int64  `json:"ceiling,string"`
		Pattern string `json:"pattern"`
		Series  bool   `json:"series"`
		Opaque  struct {
			Digits int `json:"digits"`
		} `json:"opaque"`
	}](ctx, r, http.MethodGet, bizPath(code), nil)
	if refusal, is := errors.AsType[problemError](err); is && refusal.Code == "unknown_biz" {
		return row, false, nil
	}
	row.MaxID, row.Ceiling, row.Pattern, row.OpaqueDigits = view.MaxID, view.Ceiling, view.Pattern, view.Opaque.Digits
	row.Series = view.Series
	return row, err == nil, err
}

// seed has the node check the plan, and with yes carry it out, as one import.
func (r *remote) seed(ctx context.Context, seeds []seed.Seed, notes []string, yes bool) error {
	var file []object
	refused := 0
	for _, s := range seeds {
		row := object{"biz_code": asJSON(s.Code), "max_id": asJSON(strconv.FormatInt(s.MaxID, 10)), "ceiling": asJSON(strconv.FormatInt(s.Ceiling, 10))}
		if s.Step != 0 {
			row["step"], row["max_step"] = asJSON(strconv.FormatInt(s.Step, 10)), asJSON(strconv.FormatInt(s.Step, 10))
		}
		switch s.Action {
		case seed.Refuse:
			refused++
		case seed.Create, seed.Lift:
			file = append(file, row)
		}
	}
	report := seedReport{Done: yes && refused == 0, Items: seeds, Notes: []string{}}
	if len(file) > 0 && refused == 0 {
		body, _ := json.Marshal(file) // objects cannot fail
		imported, err := fetch[handler.ImportReport](ctx, r, http.MethodPost, fmt.Sprint("/import?dry_run=", !yes), body)
		if refusal, is := errors.AsType[problemError](err); is && len(refusal.Errors) > 0 {
			return fmt.Errorf("nothing was seeded: %s", printable(refusal.Errors[0].Detail))
		}
		if err != nil {
			return err
		}
		report.Notes = imported.Notes
	}
	report.Notes = append(report.Notes, notes...)
	if err := r.showSeeds(report); err != nil || refused == 0 {
		return err
	}
	return fmt.Errorf("nothing was seeded, since tables are refused: %d. Mend them, or name the others with --tables", refused)
}

func (r *remote) showSeeds(report seedReport) error {
	if r.asJSON {
		return printJSON(r.p, report)
	}
	rows := [][]string{{"BIZ_CODE", "HIGHEST KEY", "MAX_ID", "CEILING", "ACTION"}}
	for _, s := range report.Items {
		row := []string{s.Code, fmt.Sprint(s.Highest), fmt.Sprint(s.MaxID), fmt.Sprint(s.Ceiling), s.Action}
		if s.Reason != "" {
			row = []string{s.Code, "", "", "", map[string]string{seed.Skip: "skipped: ", seed.Refuse: "refused: "}[s.Action] + s.Reason}
		}
		rows = append(rows, row)
	}
	r.p.table(rows)
	r.showStatements("Before the first writer switches, run:", report.Items, func(s seed.Seed) []seed.Statement { return s.Before })
	r.showStatements("After the last writer has switched, run:", report.Items, func(s seed.Seed) []seed.Statement { return s.After })
	r.p.say("")
	for _, note := range report.Notes {
		r.p.say("%s", note)
	}
	if report.Done {
		r.p.say("Seeded.")
	} else {
		r.p.say("Nothing has changed. Add --yes to seed.")
	}
	return nil
}

// showStatements prints them by shard, so that each shard's can be pasted at once.
func (r *remote) showStatements(title string, seeds []seed.Seed, of func(seed.Seed) []seed.Statement) {
	var all []seed.Statement
	for _, s := range seeds {
		all = append(all, of(s)...)
	}
	slices.SortStableFunc(all, func(a, b seed.Statement) int { return cmp.Compare(a.Shard, b.Shard) })
	for i, statement := range all {
		if i == 0 {
			r.p.say("\n%s", title)
		}
		if i == 0 || statement.Shard != all[i-1].Shard {
			r.p.say("-- on --from number %d", statement.Shard)
		}
		r.p.say("%s", printable(statement.SQL))
	}
}
