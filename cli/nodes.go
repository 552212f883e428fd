package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/idmint/idmint/service/cluster"
	"github.com/idmint/idmint/service/status"
)

func (p process) nodesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "nodes", Short: "Show every node, what is wrong, and what to do about it", Args: cobra.NoArgs}
	r := p.remoteFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		raw, err := fetch[json.RawMessage](cmd.Context(), r, http.MethodGet, "/cluster", nil)
		if err != nil {
			return err
		}
		if r.asJSON {
			return printJSON(p, raw)
		}
		var view cluster.View
		if err := json.Unmarshal(raw, &view); err != nil {
			return err
		}
		p.showCluster(view)
		return nil
	}
	forget := &cobra.Command{Use: "forget NODE", Short: "Take a node that is gone for good off the list", Args: oneName}
	forget.RunE = func(cmd *cobra.Command, args []string) error {
		return r.act(cmd.Context(), http.MethodDelete, "/cluster?node="+url.QueryEscape(args[0]), "forgotten", args[0], "Forgot %s.")
	}
	accept := &cobra.Command{Use: "accept-clock NODE", Short: "Tell a node that is offline for its clock that the clock is right", Args: oneName}
	yes := accept.Flags().BoolP("yes", "y", false, "on a terminal, do not ask first")
	accept.RunE = func(cmd *cobra.Command, args []string) error {
		if !*yes && !p.confirm(fmt.Sprintf("Is the clock of %q right? If it is not, its IDs will be out of order, though never repeated.", args[0])) {
			return errors.New("nothing was accepted")
		}
		return r.act(cmd.Context(), http.MethodPost, "/clock/accept?node="+url.QueryEscape(args[0]), "accepted", args[0], "Told %s, which obeys within a few seconds.")
	}
	cmd.AddCommand(forget, accept)
	return cmd
}

func (p process) showCluster(view cluster.View) {
	p.say("%s", cmp.Or(map[string]string{
		"served": "Callers are served.", "at_risk": "Callers are served, for now.", "failing": "Callers are failing.",
	}[view.Callers], "Whether all callers are served is unknown."))
	if view.Seconds != nil && view.Callers == "served" {
		p.say("Without the database, IDs would last %s.", lasting(view.Seconds))
	} else if view.Seconds != nil {
		p.say("The first node runs out of some IDs in %s.", lasting(view.Seconds))
	}
	for _, f := range view.Findings {
		p.say("\n%s: %s", printable(string(f.Cause)), printable(f.Summary))
		lines := [][]string{{"  Nodes", strings.Join(f.Nodes, " ")}, {"  Bizs", strings.Join(f.Bizs, " ")}, {"  Cause", f.Detail}, {"  To do", f.Advice}}
		p.table(slices.DeleteFunc(lines, func(line []string) bool { return line[1] == "" }))
	}
	rows := [][]string{{"NODE", "STATE", "VERSION", "WORKER", "CLOCK", "SEGMENT/S", "SNOWFLAKE/S", "LAST_SEEN"}}
	for _, n := range view.Nodes {
		worker, clock := "", ""
		if n.Snowflake != nil && n.Snowflake.Worker != nil {
			worker = fmt.Sprint(*n.Snowflake.Worker)
		}
		if n.Clock != nil {
			clock = fmt.Sprintf("%+.1fs", float64(n.Clock.DifferenceMS)/1000)
		}
		rows = append(rows, []string{n.Name, string(n.State), n.Version, worker, clock, rateOf(n.Segment), rateOf(n.Snowflake), n.LastSeen})
	}
	p.say("")
	p.table(rows)
	p.showWorstBizs(view.Bizs)
}

func (p process) showWorstBizs(bizs []cluster.Biz) {
	rows := [][]string{{"BIZ_CODE", "STATE", "IDS/S", "REFUSED", "LASTS", "CEILING_IN", "ON"}}
	for _, b := range bizs[:min(len(bizs), 20)] {
		on := strings.Join(b.Nodes, " ")
		if b.State == status.Serving {
			on = ""
		}
		ceiling := cmp.Or(b.Ceiling, new(cluster.Ceiling)).Seconds
		rows = append(rows, []string{b.Code, string(b.State), strconv.FormatFloat(b.Rate, 'f', -1, 64), fmt.Sprint(b.Refused), lasting(b.Seconds), lasting(ceiling), on})
	}
	if len(bizs) > 0 {
		p.say("")
		p.table(rows)
	}
}

func rateOf(g *cluster.Generator) string {
	if g == nil || g.Rate == nil {
		return ""
	}
	return strconv.FormatFloat(*g.Rate, 'f', -1, 64)
}

// lasting is a number of seconds as people read it.
func lasting(seconds *float64) string {
	const day = 24 * 60 * 60
	switch {
	case seconds == nil:
		return ""
	case *seconds >= 2*day:
		return fmt.Sprintf("%.0f days", *seconds/day)
	}
	return (time.Duration(*seconds) * time.Second).String()
}

func (p process) workersCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "workers", Short: "List the worker IDs, and the nodes that hold them", Args: cobra.NoArgs}
	r := p.remoteFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		workers, err := fetch[page](cmd.Context(), r, http.MethodGet, "/workers", nil)
		if err != nil {
			return err
		}
		return r.list(workers.Items, "worker", "node", "live", "last_seen", "reserved_until", "clock_difference_ms")
	}
	return cmd
}
