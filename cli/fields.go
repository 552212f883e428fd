package cli

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/idmint/idmint/handler/sheet"
)

// numberFlag takes a number as people type it.
type numberFlag int64

func (n *numberFlag) String() string { return strconv.FormatInt(int64(*n), 10) }

func (n *numberFlag) Type() string { return "number" }

func (n *numberFlag) Set(text string) error {
	value, err := sheet.ParseTyped(text)
	*n = numberFlag(value)
	return err
}

// fieldFlags gives a command a flag for each field of a biz, and returns the fields that were given.
func fieldFlags(cmd *cobra.Command, creating bool) (given func() object) {
	fields := pflag.NewFlagSet("", pflag.ContinueOnError)
	fields.Var(new(numberFlag), "max-id", "the highest number already used, so the next ID is one more")
	fields.Var(new(numberFlag), "step", "the smallest reservation (1000 for a new biz)")
	fields.Var(new(numberFlag), "max-step", "the largest reservation; giving it turns --auto-step off")
	fields.Bool("auto-step", false, "size reservations by the rate alone (on for a new biz with no --max-step)")
	fields.String("max-age", "", "keep IDs that are issued further apart than this in order, such as 2s; 0s for none")
	fields.Var(new(numberFlag), "ceiling", "the last ID")
	fields.Var(new(numberFlag), "max-count", "the most IDs in one request; 0 for no limit")
	fields.Var(new(numberFlag), "max-rate", "the most IDs a second that each node gives out; 0 for no limit")
	fields.Var(new(numberFlag), "max-series", "the most series that callers can create (1,000,000 for a new biz with --series)")
	fields.Var(new(numberFlag), "backdate-days", "how many days back the date of a request may go")
	fields.String("description", "", "up to 256 characters")
	fields.String("mode", "", "segment, strict or redis")
	fields.Bool("halted", false, "stop the biz on all nodes; --halted=false resumes it")
	fields.Bool("preload", false, "reserve before the first request")
	tokens := fields.StringSlice("tokens", nil, "caller tokens, which replace the present ones; --tokens= opens the biz")
	if creating {
		fields.String("pattern", "", "such as 'ORD{yyyyMMdd}-{seq:6}'")
		fields.Bool("series", false, "callers name its counters, as in CODE:20261225")
		fields.String("timezone", "", "of the pattern, such as Asia/Shanghai")
		fields.Var(new(numberFlag), "opaque", "hide the count in a code of this many characters")
		fields.String("alphabet", "digits", "of an opaque code: digits, base32 or base62")
		fields.Bool("check", false, "end an opaque code with a check character")
		fields.String("prefix", "", "begin an opaque code with this, such as cus_")
		fields.String("year-starts", "", "the first day of the fiscal year, such as 04-01")
		fields.Bool("ledger", false, "give each key the same number again, and record every number")
		fields.Var(new(numberFlag), "stride", "issue only the numbers that leave --residue when divided by this")
		fields.Var(new(numberFlag), "residue", "see --stride")
	}
	cmd.Flags().AddFlagSet(fields)
	_ = cmd.RegisterFlagCompletionFunc("mode", cobra.FixedCompletions([]string{"segment", "strict", "redis"}, cobra.ShellCompDirectiveNoFileComp))
	return func() object {
		body := object{}
		fields.VisitAll(func(f *pflag.Flag) {
			switch name, value := strings.ReplaceAll(f.Name, "-", "_"), f.Value.String(); {
			case !f.Changed:
			case name == "tokens":
				body[name] = asJSON(append([]string{}, *tokens...))
			case name == "opaque" || name == "alphabet" || name == "check" || name == "prefix":
				body["opaque"] = opaqueField(fields)
			case f.Value.Type() == "bool":
				body[name] = json.RawMessage(value)
			default:
				body[name] = asJSON(value)
			}
		})
		return body
	}
}

func opaqueField(fields *pflag.FlagSet) json.RawMessage {
	text := func(name string) string { return fields.Lookup(name).Value.String() }
	return asJSON(object{"length": asJSON(text("opaque")), "alphabet": asJSON(text("alphabet")), "check": json.RawMessage(text("check")), "prefix": asJSON(text("prefix"))})
}
