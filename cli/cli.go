// Package cli is the commands. serve.go wires stores, service and handler into a node.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/idmint/idmint/conf"
	"github.com/idmint/idmint/dao"
)

// process is what a command may use of its surroundings.
type process struct {
	env            []string
	stdin          io.Reader
	stdout, stderr io.Writer
}

// Run runs a command line, and returns the exit status.
func Run(ctx context.Context, args, env []string, stdin io.Reader, stdout, stderr io.Writer) int {
	p := process{env, stdin, stdout, stderr}
	root := p.serveCommand()
	root.Use = "idmint"
	root.Short = "idmint issues unique IDs over HTTP. With no command, it serves."
	root.Args = nil // so that cobra suggests the nearest command
	root.Version = version()
	root.SilenceUsage, root.SilenceErrors = true, true
	p.addCommands(root)
	arrangeHelp(root)
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(conf.Key{Name: name}.Flag())
	})
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.SetArgs(append([]string{}, args...)) // given nil, cobra reads os.Args
	root.SetOut(stdout)
	root.SetErr(stderr)
	switch err := root.ExecuteContext(ctx); {
	case errors.Is(err, errDiffers):
		return 2
	case err != nil:
		_, _ = fmt.Fprintln(stderr, "idmint:", strings.TrimSpace(err.Error()))
		return 1
	}
	return 0
}

// keyFlag is a configuration key on the command line. Its text is checked with the other sources'.
type keyFlag struct {
	key   conf.Key
	given map[string]string
}

func (f keyFlag) String() string { return f.key.Default }
func (f keyFlag) Type() string   { return f.key.Kind }
func (f keyFlag) Set(text string) error {
	if earlier := f.given[f.key.Name]; earlier != "" && f.key.Kind == "list" {
		text = earlier + "," + text
	}
	f.given[f.key.Name] = text
	return nil
}

// loader reads the configuration, and returns it with its warnings.
type loader func() (*conf.Config, []string, error)

// configFlags gives a command a flag for every key. Its help shows only those in some sections, if
// any are named.
func (p process) configFlags(cmd *cobra.Command, sections ...string) loader {
	from := conf.Sources{Env: p.env, Flags: map[string]string{}}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&from.File, "config", "c", "", "YAML file; or set "+conf.FileEnv)
	for _, key := range conf.Keys() {
		flag := flags.VarPF(keyFlag{key, from.Flags}, key.Flag(), "", key.Help)
		if key.Kind == "bool" {
			flag.NoOptDefVal = "true"
		}
		section, _, _ := strings.Cut(key.Name, ".")
		if section == "postgres" { // which goes wherever MySQL does
			section = "mysql"
		}
		flag.Hidden = len(sections) > 0 && !slices.Contains(sections, section)
	}
	return func() (*conf.Config, []string, error) { return loadConfig(from) }
}

func loadConfig(from conf.Sources) (*conf.Config, []string, error) {
	cfg, warnings, err := conf.Load(from)
	if err == nil {
		warnings = append(warnings, databaseOf(cfg).notes...)
	}
	return cfg, warnings, err
}

// withConfig is the body of a command, other than serve, that needs the configuration.
func (p process) withConfig(load loader, run func(context.Context, *conf.Config, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, warnings, err := load()
		for _, warning := range warnings {
			p.warn(warning)
		}
		if err != nil {
			return err
		}
		return run(dao.WithActor(cmd.Context(), cmd.CommandPath()), cfg, args)
	}
}

// say prints a line.
func (p process) say(format string, args ...any) {
	_, _ = fmt.Fprintf(p.stdout, format+"\n", args...)
}

func (p process) warn(warning string) { _, _ = fmt.Fprintln(p.stderr, "idmint: warning:", warning) }

// confirm asks, if there is a person to ask.
func (p process) confirm(question string) bool {
	if !isTerminal(p.stdin) {
		return true
	}
	_, _ = fmt.Fprint(p.stderr, question, " [y/N] ")
	var answer string
	_, _ = fmt.Fscanln(p.stdin, &answer)
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}

func jsonFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print JSON")
}

func printJSON[T any](p process, value T) error {
	return json.NewEncoder(p.stdout).Encode(value)
}
