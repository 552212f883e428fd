//go:build linux

package testbed

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Root is the top directory of the checkout, wherever in it a test runs.
func Root(t T) string {
	t.Helper()
	dir, err := os.Getwd()
	Must(t, err)
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			t.Fatalf("no go.mod is above the test's directory")
		}
		dir = parent
	}
}

// HasHistory is false in a source archive, and in a shallow clone. scripts/test.sh decides in the same way.
func HasHistory(t T) bool {
	t.Helper()
	root := Root(t)
	if _, err := os.Stat(filepath.Join(root, ".git")); err != nil {
		return false
	}
	shallow := Run(t, Find(t, "git"), "-C", root, "rev-parse", "--is-shallow-repository")
	return strings.TrimSpace(shallow) != "true"
}

// Release is a released version of idmint. It is unpacked and built on first use, and only once.
type Release struct {
	Commit  string
	Version string        // empty if it had none
	Source  func() string // the directory of its files, which a test must not change
	Binary  func() string // built with -tags faultclock
}

// Releases lists those of scripts/releases.txt, oldest first. Their files last as long as t.
func Releases(t T) []Release {
	t.Helper()
	list, err := os.ReadFile(filepath.Join(Root(t), "scripts", "releases.txt"))
	Must(t, err)
	var releases []Release
	for line := range strings.Lines(string(list)) {
		commit, _, _ := strings.Cut(line, "#")
		commit, version, _ := strings.Cut(strings.TrimSpace(commit), " ")
		if commit == "" {
			continue
		}
		source := sync.OnceValue(func() string { return Unpack(t, commit) })
		binary := sync.OnceValue(func() string { return BuildSource(t, source()) })
		releases = append(releases, Release{Commit: commit, Version: version, Source: source, Binary: binary})
	}
	if len(releases) == 0 {
		t.Fatalf("scripts/releases.txt names no release")
	}
	return releases
}

// Unpack writes the files of a commit to a new directory.
func Unpack(t T, commit string) string {
	t.Helper()
	archive := filepath.Join(t.TempDir(), "source.tar")
	Run(t, Find(t, "git"), "-C", Root(t), "archive", "--output", archive, commit)
	dir := t.TempDir()
	Run(t, Find(t, "tar"), "-xf", archive, "-C", dir)
	return dir
}

// BuildSource builds the idmint in a directory, with -tags faultclock, and returns the binary's path.
// With -trimpath, Go's cache serves every directory that holds the same files.
func BuildSource(t T, dir string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "idmint")
	cmd := exec.CommandContext(context.Background(), "go", "build", "-trimpath", "-buildvcs=false", "-tags=faultclock", "-o", path)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go build in %s: %v\n%s", dir, err, output)
	}
	return path
}
