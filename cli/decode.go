package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/idmint/idmint/conf"
	"github.com/idmint/idmint/service/decode"
	"github.com/idmint/idmint/service/format/uuid"
	"github.com/idmint/idmint/service/snowflake"
)

func (p process) decodeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "decode TEXT...", Short: "Take apart the snowflake IDs, UUIDs, ULIDs, TypeIDs and ObjectIds in any text", Args: cobra.MinimumNArgs(1)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = p.withConfig(p.configFlags(cmd, "snowflake"), func(_ context.Context, cfg *conf.Config, texts []string) error {
		ids, err := p.findIDs(cfg.Snowflake.Layout, texts)
		if err != nil {
			return err
		}
		for i, id := range ids {
			if i > 0 && !*asJSON {
				p.say("")
			}
			if err := p.decode(cfg.Snowflake.Layout, id, *asJSON); err != nil {
				return err
			}
		}
		return nil
	})
	return cmd
}

// findIDs searches the arguments as one text, unless each is an ID.
func (p process) findIDs(layout snowflake.Layout, texts []string) (ids []string, err error) {
	needsSearch := func(text string) bool {
		_, isText := uuid.Decode(text)
		_, err := layout.Decode(text)
		return !isText && err != nil
	}
	first := slices.IndexFunc(texts, needsSearch)
	if first < 0 {
		return texts, nil
	}
	found, more := decode.Find(strings.Join(texts, "\n"), &layout)
	for _, one := range found {
		if one.Snowflake != nil || one.Text != nil {
			ids = append(ids, one.ID)
		}
	}
	if more > 0 {
		p.warn(fmt.Sprintf("only the first %d IDs are decoded; there are %d more", decode.MaxFound, more))
	}
	if len(ids) == 0 {
		_, err = layout.Decode(texts[first])
	}
	return ids, err
}

func (p process) decode(layout snowflake.Layout, id string, asJSON bool) error {
	if parts, isText := uuid.Decode(id); isText && asJSON {
		return printJSON(p, parts)
	} else if isText {
		p.showFields("id", parts.ID, "kind", parts.Kind, "version", unlessZero(int64(parts.Version)), "prefix", parts.Prefix,
			"time", parts.Time, "unix_ms", unlessZero(parts.UnixMS), "uuid", parts.UUID)
		return nil
	}
	parts, err := layout.Decode(id)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(p, parts)
	}
	p.say("id          %d\ntime        %s\nunix_ms     %d\nworker      %d", parts.ID, parts.Time, parts.UnixMS, parts.Worker)
	if parts.Datacenter != nil {
		p.say("datacenter  %d\nmachine     %d", *parts.Datacenter, *parts.Machine)
	}
	p.say("sequence    %d", parts.Sequence)
	if parts.Tag != nil {
		p.say("tag         %d", *parts.Tag)
	}
	return nil
}

// showFields takes each name and then its value, and leaves out those that are empty.
func (p process) showFields(pairs ...string) {
	for ; len(pairs) > 1; pairs = pairs[2:] {
		if pairs[1] != "" {
			p.say("%-11s %s", pairs[0], pairs[1])
		}
	}
}

func unlessZero(n int64) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n)
}
