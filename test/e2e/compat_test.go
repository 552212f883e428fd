//go:build linux

// The compat files are the compatibility gate, which docs/development/testing.md describes.
// They know a build only by its binary, and by what it does to its stores.

package e2e

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/idmint/idmint/test/testbed"
)

var (
	sharedReleases = sync.OnceValue(func() []testbed.Release { return testbed.Releases(&suite) })
	brokenBinary   = sync.OnceValue(buildBroken)
)

// releases is the way to a release's binary for any test. It skips the test where none can be built.
func releases(t testing.TB) []testbed.Release {
	t.Helper()
	testbed.SkipIfShort(t)
	if !testbed.HasHistory(t) {
		t.Skip("there is no git history to build a release from")
	}
	return sharedReleases()
}

// versioned leaves out the releases with no version, of which only the stores are supported.
func versioned(all []testbed.Release) []testbed.Release {
	return slices.DeleteFunc(slices.Clone(all), func(r testbed.Release) bool { return r.Version == "" })
}

func eachVersion(t *testing.T, test func(*testing.T, testbed.Release)) {
	eachOf(t, versioned(releases(t)), test)
}

func eachOf(t *testing.T, some []testbed.Release, test func(*testing.T, testbed.Release)) {
	t.Parallel()
	for _, release := range some {
		t.Run(fmt.Sprintf("%.7s", release.Commit), func(t *testing.T) { test(t, release) })
	}
}

// oldestVersion is what the tests of the checks themselves break, since its source never changes.
func oldestVersion(t *testing.T) testbed.Release {
	t.Parallel()
	return versioned(releases(t))[0]
}

func lastRelease(t testing.TB) testbed.Release {
	all := releases(t)
	return all[len(all)-1]
}

// changesSince is the part of the changelog that is newer than a release.
func changesSince(t *testing.T, release testbed.Release) string {
	changelog, err := os.ReadFile(testbed.SourceFile("CHANGELOG.md"))
	must(t, err)
	newer, _, _ := strings.Cut(string(changelog), "\n## "+release.Version+"\n")
	return newer
}

// unnamedIn leaves out the facts that a changelog names in backquotes. A flag that is a config key goes by its own name,
// since many commands have it.
func (f facts) unnamedIn(changelog string) facts {
	left := maps.Clone(f)
	maps.DeleteFunc(left, func(name, _ string) bool {
		words := strings.Fields(name)
		last := words[len(words)-1]
		if _, isKey := f["idmint serve "+last]; isKey || words[0] != "idmint" {
			name = last
		}
		return strings.Contains(changelog, "`"+name+"`")
	})
	return left
}

// buildBroken builds the oldest version with a fault for each check of the binary to find.
func buildBroken() string {
	dir := testbed.Unpack(&suite, versioned(sharedReleases())[0].Commit)
	for _, fault := range []struct{ file, from, to string }{
		{"cli/cli.go", " p.workersCommand(),", ""},
		{"cli/lift.go", `flags.Int("nodes"`, `flags.Int("servers"`},
		{"cli/lift.go", `"yes", "y"`, `"yes", ""`},
		{"conf/keys.go", `"log.access"`, `"log.requests"`},
		{"conf/keys.go", `"segment.cover", "10m"`, `"segment.cover", "5m"`},
		{"conf/keys.go", `name(&c.Node)`, `path(&c.Node)`},
		{"handler/metrics/node.go", `s.gauge("bizs"`, `s.gauge("biz_count"`},
		{"handler/metrics/node.go", `"tier", tier`, `"level", tier`},
		{"handler/metrics/node.go", `s.put(prometheus.CounterValue`, `s.put(prometheus.GaugeValue`},
		{"service/alarm/board.go", `"no_worker"`, `"workers_taken"`},
		{"service/reserve/decide.go", "first := from + 1 + skipped", "first := max(from, 1) + skipped"},
	} {
		replaceInFile(&suite, filepath.Join(dir, fault.file), fault.from, fault.to)
	}
	return testbed.BuildSource(&suite, dir)
}

func replaceInFile(t testbed.T, path, from, to string) {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	if !strings.Contains(string(content), from) {
		t.Fatalf("%s does not hold %s", path, from)
	}
	must(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(content), from, to)), 0o600))
}

// facts are what a build shows, each under a name, such as a flag with its type and default.
type facts map[string]string

// keptIn fails for each fact that is gone from later, or differs there. later may have more.
func (f facts) keptIn(later facts) error {
	if len(f) == 0 {
		return errors.New("there is nothing to compare")
	}
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(f)) {
		value, found := later[name]
		if !found {
			problems = append(problems, fmt.Errorf("%s is gone", name))
		} else if value != f[name] {
			problems = append(problems, fmt.Errorf("%s changed from %s to %s", name, f[name], value))
		}
	}
	return errors.Join(problems...)
}

// addTree adds each leaf of decoded JSON or YAML, under its path with dots.
func (f facts) addTree(path string, tree any) {
	object, isObject := tree.(map[string]any)
	if !isObject {
		f[path] = fmt.Sprintf("%#v", tree)
		return
	}
	for name, branch := range object {
		f.addTree(strings.TrimPrefix(path+"."+name, "."), branch)
	}
}

// finds requires that a check has failed, and has named each fault.
func finds(t *testing.T, err error, faults ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("the check passed, but should have found %q", faults)
	}
	for _, fault := range faults {
		if !strings.Contains(err.Error(), fault) {
			t.Errorf("the check did not find %q, only:\n%v", fault, err)
		}
	}
}

// runToEnd runs a program, and fails with what it printed unless its status is 0.
func runToEnd(t testing.TB, env []string, path string, args ...string) (output string, err error) {
	p := testbed.NewProcess(t, path, args...)
	p.Env = env
	p.Start()
	status := p.Wait()
	output = p.Log()
	return output, expect(status == 0, "%s ended with status %d:\n%s", filepath.Base(path), status, output)
}

// startBuild starts a node of one build. Its requests wait long, so that a busy machine fails none.
func (c *cluster) startBuild(binary string, keys ...string) *node {
	c.t.Helper()
	n := c.node(append([]string{"request_timeout=30s"}, keys...)...)
	n.Path = binary
	n.restart()
	return n
}
