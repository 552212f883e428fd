//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/idmint/idmint/test/testbed"
)

func TestCompatFlagsAreKept(t *testing.T) {
	eachVersion(t, func(t *testing.T, release testbed.Release) {
		must(t, compareFlags(t, release, faultBinary(), changesSince(t, release)))
	})
}

func TestCompatConfigKeysAreKept(t *testing.T) {
	eachVersion(t, func(t *testing.T, release testbed.Release) {
		must(t, compareConfigKeys(t, release, faultBinary()))
	})
}

func TestCompatMetricsAndAlarmKindsAreKept(t *testing.T) {
	eachVersion(t, func(t *testing.T, release testbed.Release) {
		must(t, compareMetrics(t, release, faultBinary(), changesSince(t, release)))
	})
}

func TestCompatFindsChangedFlags(t *testing.T) {
	release := oldestVersion(t)
	finds(t, compareFlags(t, release, brokenBinary(), ""),
		"idmint workers is gone",
		"idmint biz lift --nodes is gone",
		"idmint biz lift -y is gone",
		"idmint serve --segment-cover changed from duration (default 10m) to duration (default 5m)",
		"idmint serve --node changed from text to path")
}

func TestCompatAcceptsOnlyTheBreaksThatTheChangelogNames(t *testing.T) {
	err := compareFlags(t, oldestVersion(t), brokenBinary(), "`--segment-cover` is shorter. `idmint biz lift -y` is gone, and so is `--nodes`, of some command.")
	finds(t, err, "idmint biz lift --nodes is gone", "idmint serve --node changed")
	is(t, "whether a break that it names is left", strings.Contains(err.Error(), "--segment-cover") || strings.Contains(err.Error(), " -y "), false)
}

func TestCompatFindsARemovedConfigKey(t *testing.T) {
	release := oldestVersion(t)
	finds(t, compareConfigKeys(t, release, brokenBinary()), `"log.access" is not a key`, "IDMINT_LOG_ACCESS is gone")
}

func TestCompatFindsChangedMetricsAndAlarmKinds(t *testing.T) {
	release := oldestVersion(t)
	finds(t, compareMetrics(t, release, brokenBinary(), ""),
		"metric idmint_bizs is gone",
		"metric idmint_reservations_total changed from counter to gauge",
		"series idmint_clock_events_total{tier=",
		`series idmint_alarms{kind="no_worker"} is gone`)
}

var (
	commandLine = regexp.MustCompile(`(?m)^  ([a-z][\w-]*) +[A-Z]`) // under any heading
	flagLine    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)(?: (\S+))?  +.*?( \(default [^:].*\))?$`)
)

// compareFlags compares the help of every command of a release. Each config key has a flag, so this
// compares their types and defaults too.
func compareFlags(t *testing.T, release testbed.Release, binary, changelog string) error {
	released, built := facts{}, facts{}
	for commands := []string{"idmint"}; len(commands) > 0; commands = commands[1:] {
		command := commands[0]
		help := released.addCommand(t, release.Binary(), command)
		built.addCommand(t, binary, command)
		for _, match := range commandLine.FindAllStringSubmatch(help, -1) {
			commands = append(commands, command+" "+match[1])
		}
	}
	is(t, "a flag as read from the release's help", released["idmint biz lift --nodes"], "int (default 3)")
	return released.unnamedIn(changelog).keptIn(built)
}

// addCommand adds a command and its flags, if the binary has it, and returns its help.
func (f facts) addCommand(t *testing.T, binary, command string) string {
	args := append(strings.Fields(command)[1:], "--help")
	help, err := runToEnd(t, nil, binary, args...)
	// An unknown subcommand gets the help of its parent.
	if err != nil || !strings.Contains(help, "Usage:\n  "+command) {
		return ""
	}
	f[command] = "a command"
	if command == "idmint" { // whose help leaves most flags to that of serve
		help += "\n" + serveFlags(t, binary)
	}
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		short, long, kind, byDefault := match[1], match[2], match[3], match[4]
		if kind == "" {
			kind = "bool"
		}
		f[command+" "+long] = kind + byDefault
		if short != "" {
			f[command+" "+short] = long
		}
	}
	return help
}

// serveFlags gives the lines of flags in the help of serve.
func serveFlags(t *testing.T, binary string) string {
	help, err := runToEnd(t, nil, binary, "serve", "--help")
	must(t, err)
	return strings.Join(flagLine.FindAllString(help, -1), "\n")
}

// compareConfigKeys gives a binary every key of a release, in a file and as a variable. The command
// decode reads the whole configuration, and talks to nothing.
func compareConfigKeys(t *testing.T, release testbed.Release, binary string) error {
	example := filepath.Join(release.Source(), "conf", "idmint.example.yaml")
	_, err := runToEnd(t, nil, binary, "decode", "--config", example, "1")
	problems := []error{err}

	content, err := os.ReadFile(example)
	must(t, err)
	var tree map[string]any
	must(t, yaml.Unmarshal(content, &tree))
	keys := facts{}
	keys.addTree("", tree)
	variables := environment("no_such_key=x")
	for key := range keys {
		variables = append(variables, environment(key+"=x")...)
	}
	// The values are refused, but only after a warning for each unknown variable.
	output, _ := runToEnd(t, variables, binary, "decode", "1")
	const warning = " is not a setting"
	is(t, "whether an unknown variable gets the warning", strings.Contains(output, "IDMINT_NO_SUCH_KEY"+warning), true)
	for _, variable := range variables[1:] {
		name, _, _ := strings.Cut(variable, "=")
		problems = append(problems, expect(!strings.Contains(output, name+warning), "%s is gone", name))
	}
	return errors.Join(problems...)
}

var (
	metricType     = regexp.MustCompile(`(?m)^# TYPE (idmint_\w+) (\w+)$`)
	metricSeries   = regexp.MustCompile(`(?m)^(idmint_\w+(?:\{.*\})?) \S+$`)
	versionLabel   = regexp.MustCompile(`version="[^"]*"`)
	documentedName = regexp.MustCompile("(?m)^\\| `(\\w+)`")
)

// compareMetrics compares names, types, labels and buckets. Each alarm kind is a series of idmint_alarms.
func compareMetrics(t *testing.T, release testbed.Release, binary, changelog string) error {
	released := scrape(t, release.Binary())
	// What the scrape does not show, the comparison cannot miss.
	for page, fact := range map[string]string{"metrics.md": "metric idmint_%s", "alarms.md": `series idmint_alarms{kind="%s"}`} {
		content, err := os.ReadFile(filepath.Join(release.Source(), "docs", "reference", page))
		must(t, err)
		_, table, _ := strings.Cut(string(content), "|---|")
		table, _, _ = strings.Cut(table, "\n\n") // only the first table has names
		rows := documentedName.FindAllStringSubmatch(table, -1)
		is(t, "whether "+page+" has a table of names", len(rows) > 0, true)
		for _, row := range rows {
			name := fmt.Sprintf(fact, row[1])
			must(t, expect(released[name] != "", "the release's scrape lacks %s; it has %q", name, slices.Sorted(maps.Keys(released))))
		}
	}
	return released.unnamedIn(changelog).keptIn(scrape(t, binary))
}

// scrape reads the metrics of a node that has served each generator, and refused a request.
func scrape(t *testing.T, binary string) facts {
	n := clusterOn(t, nil, nil).startBuild(binary, brisk...)
	n.Create(`{"biz_code":"order","ceiling":1000000}`)
	testbed.Eventually(t, "the node to measure a rate", func() error {
		n.Expect(200, "GET", order, "")
		return expect(strings.Contains(n.Get("/metrics").Body, "idmint_biz_headroom_seconds"), "no biz has a time left")
	})
	for _, path := range []string{order, "/segment/range/order", "/api/segment/get/order", flakes, "/uuid/get", "/objectid/get"} {
		n.Expect(200, "GET", path, "")
	}
	n.Expect(404, "GET", "/segment/get/nothing", "")
	// A request is counted after its answer, and a connection's requests are served in turn.
	page := n.Expect(200, "GET", "/metrics", "").Body
	page = versionLabel.ReplaceAllString(page, "version")

	f := facts{}
	for _, match := range metricType.FindAllStringSubmatch(page, -1) {
		f["metric "+match[1]] = match[2]
	}
	for _, match := range metricSeries.FindAllStringSubmatch(page, -1) {
		if !strings.Contains(match[1], "not_ready") { // there only if a check came while the node was starting
			f["series "+match[1]] = "there"
		}
	}
	return f
}
