package cli

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/idmint/idmint/conf"
)

func helpOf(t *testing.T, args ...string) string {
	t.Helper()
	var output strings.Builder
	if status := Run(t.Context(), append(args, "--help"), nil, nil, &output, &output); status != 0 {
		t.Fatalf("status %d: %s", status, &output)
	}
	return output.String()
}

// listedUnder gives the names of the commands, or of the flags, under a heading.
func listedUnder(help, heading string) (names []string) {
	_, list, _ := strings.Cut(help, "\n"+heading+"\n")
	list, _, _ = strings.Cut(list, "\n\n")
	for _, match := range regexp.MustCompile(`(?m)^ +(?:-\w, )?(?:--)?([\w-]+)`).FindAllStringSubmatch(list, -1) {
		names = append(names, match[1])
	}
	return names
}

func TestHelpGroupsTheCommandsByTask(t *testing.T) {
	help := helpOf(t)
	for heading, want := range map[string][]string{
		"Run a node:": {"doctor", "health", "serve"},
		"After a restore or a copy of the database:": {"clone", "recover"},
		"Additional Commands:":                       {"completion", "help", "version"}, // where a command with no group would be
	} {
		if got := listedUnder(help, heading); !slices.Equal(got, want) {
			t.Errorf("%s %v, want %v", heading, got, want)
		}
	}
	if got := listedUnder(help, "Flags:"); len(got) != len(commonFlags)+2 || !strings.Contains(help, "idmint serve --help") {
		t.Errorf("want the common flags, --help, --version, and the way to the others:\n%s", help)
	}
}

func TestHelpOfServeBeginsWithTheCommonFlagsAndHasEachOnce(t *testing.T) {
	help := helpOf(t, "serve")
	before, _, _ := strings.Cut(help, "Other flags:")
	common := listedUnder(before, "Common flags:")
	if !slices.Equal(common, commonFlags) {
		t.Errorf("the first flags are %v", common)
	}
	want := []string{"config", "help"}
	for _, key := range conf.Keys() {
		want = append(want, key.Flag())
	}
	got := slices.Concat(common, listedUnder(help, "Other flags:"))
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("the flags are %v, want %v", got, want)
	}
}
