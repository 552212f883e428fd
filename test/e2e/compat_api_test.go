//go:build linux

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/idmint/idmint/test/testbed"
)

func TestCompatTheHTTPAPIIsKept(t *testing.T) {
	eachVersion(t, func(t *testing.T, release testbed.Release) {
		must(t, oasdiff(t, servedOpenAPI(t, release.Binary()), servedOpenAPI(t, faultBinary()), changesSince(t, release)))
	})
}

func TestCompatTheGoClientIsKept(t *testing.T) {
	eachVersion(t, func(t *testing.T, release testbed.Release) {
		must(t, apidiff(t, release.Source(), testbed.Root(t)))
	})
}

func TestCompatFindsChangesToTheHTTPAPI(t *testing.T) {
	released := servedOpenAPI(t, oldestVersion(t).Binary())
	api, err := openapi3.NewLoader().LoadFromData(released)
	must(t, err)
	compare := func() error {
		changed, err := api.MarshalJSON()
		must(t, err)
		return oasdiff(t, released, changed, "")
	}
	schemas := api.Components.Schemas

	api.Paths.Set("/another", &openapi3.PathItem{Get: &openapi3.Operation{Responses: api.Paths.Value("/healthz").Get.Responses}})
	schemas["Biz"].Value.WithProperty("another", openapi3.NewStringSchema())
	schemas["BizFields"].Value.WithProperty("another", openapi3.NewStringSchema())
	codes := schemas["Problem"].Value.Properties["code"].Value
	codes.Enum = append(codes.Enum, "another")
	must(t, compare())

	api.Paths.Delete("/uuid/get")
	delete(schemas["Worker"].Value.Properties, "owner")
	delete(schemas["Biz"].Value.Properties, "token_count")
	delete(schemas["BizFields"].Value.Properties, "preload")
	delete(api.Components.Responses["IDs"].Value.Headers, "Idmint-Store")
	schemas["IDs"].Value.WithProperty("id", openapi3.NewInt64Schema())
	api.Components.Parameters["format"].Value.Schema.Value.Default = "text"
	api.Paths.Value("/snowflake/get").Parameters = api.Paths.Value("/objectid/get").Parameters // which lack tag
	finds(t, compare(),
		"api-path-removed-without-deprecation",
		"response-required-property-removed",
		"response-optional-property-removed",
		"request-property-removed",
		"optional-response-header-removed",
		"response-property-type-changed",
		"request-parameter-default-value-changed",
		"request-parameter-removed")
}

func TestCompatAcceptsOnlyTheHTTPBreaksThatTheChangelogNames(t *testing.T) {
	released := servedOpenAPI(t, oldestVersion(t).Binary())
	api, err := openapi3.NewLoader().LoadFromData(released)
	must(t, err)
	api.Paths.Value("/admin/export").Get.Parameters = nil
	delete(api.Components.Schemas["Worker"].Value.Properties, "owner")
	delete(api.Components.Schemas["Worker"].Value.Properties, "live")
	changed, err := api.MarshalJSON()
	must(t, err)

	const changelog = "`GET /admin/export?secrets` and `GET /admin/workers: owner` are gone. `GET /admin/export`, `format`, `GET /uuid/get?format`."
	err = oasdiff(t, released, changed, changelog)
	finds(t, err, "GET /admin/export?format", "GET /admin/workers: live")
	is(t, "whether a break that it names is left", strings.Contains(err.Error(), "secrets") || strings.Contains(err.Error(), "owner"), false)
}

func TestCompatFindsChangesToTheGoClient(t *testing.T) {
	release := oldestVersion(t)
	changed := testbed.Unpack(t, release.Commit)
	batch := filepath.Join(changed, "client", "batch.go")

	must(t, os.WriteFile(filepath.Join(changed, "client", "another.go"), []byte("package client\n\nfunc Another() {}\n"), 0o600))
	must(t, apidiff(t, release.Source(), changed))

	replaceInFile(t, batch, ") UUIDs(", ") uuids(")
	replaceInFile(t, batch, "ObjectIDs(ctx context.Context,", "ObjectIDs(ctx context.Context, _ bool,")
	finds(t, apidiff(t, release.Source(), changed), "UUIDs: removed", "ObjectIDs: changed")
}

// installed is the path of a program whose version scripts/test.sh pins.
func installed(t *testing.T, name string) string {
	cache, err := os.UserCacheDir()
	must(t, err)
	return testbed.Find(t, filepath.Join(cache, "idmint", "bin", name))
}

func servedOpenAPI(t *testing.T, binary string) []byte {
	n := clusterOn(t, nil, nil).startBuild(binary)
	return []byte(n.Expect(200, "GET", "/openapi.json", "").Body)
}

// oasdiffLevels corrects oasdiff where its idea of a breaking change is not ours. An answer may gain
// a value, such as a new error code. It may not lose even an optional part, and defaults stay.
const oasdiffLevels = `response-property-enum-value-added info
response-property-enum-value-removed err
response-optional-property-removed err
response-non-success-status-removed err
optional-response-header-removed err
api-operation-id-removed err
api-path-removed-with-deprecation err
api-removed-with-deprecation err
request-parameter-removed-with-deprecation err
request-property-removed-with-deprecation err
response-required-property-removed-with-deprecation err
request-parameter-default-value-changed err
request-parameter-default-value-removed err
request-property-default-value-changed err
request-property-default-value-removed err
`

// apiBreak is a finding of oasdiff.
type apiBreak struct{ ID, Text, Operation, Path string }

var brokenPart = regexp.MustCompile("(parameter|property) ['`]([^'`]+)")

// name is what a changelog calls it: "GET /path?parameter", "GET /path: field", or else "GET /path: " and oasdiff's name for the change.
func (b apiBreak) name() string {
	route := b.Operation + " " + b.Path
	part := brokenPart.FindStringSubmatch(b.Text)
	switch {
	case part == nil:
		return route + ": " + b.ID
	case part[1] == "parameter":
		return route + "?" + part[2]
	}
	return route + ": " + path.Base(part[2])
}

// oasdiff fails if a program that was written against one OpenAPI description may break on another,
// unless the changelog names that break in backquotes.
func oasdiff(t *testing.T, released, built []byte, changelog string) error {
	dir := t.TempDir()
	write := func(name string, content []byte) string {
		path := filepath.Join(dir, name)
		must(t, os.WriteFile(path, content, 0o600))
		return path
	}
	output, err := runToEnd(t, nil, installed(t, "oasdiff"), "breaking", write("released.json", released), write("built.json", built),
		"--severity-levels", write("levels.txt", []byte(oasdiffLevels)),
		"--flatten-params", "--allow-external-refs=false", "--format=json")
	must(t, err)
	var breaks []apiBreak
	must(t, json.Unmarshal([]byte(output), &breaks))
	var problems []error
	for _, b := range breaks {
		if !strings.Contains(changelog, "`"+b.name()+"`") {
			problems = append(problems, fmt.Errorf("%s breaks: %s (%s)", b.name(), b.Text, b.ID))
		}
	}
	return errors.Join(problems...)
}

// apidiff compares the package client of two source trees. go-apidiff checks commits out and refuses
// uncommitted changes, so it gets a repository of its own.
func apidiff(t *testing.T, released, built string) error {
	repository := t.TempDir()
	// Neither the user's git settings, nor the variables that git gives to a hook, may reach it.
	run := func(args ...string) error {
		clean := []string{"-C", repository, "-u", "GIT_DIR", "-u", "GIT_WORK_TREE", "-u", "GIT_INDEX_FILE", "GIT_CONFIG_GLOBAL=/dev/null", "GOWORK=off"}
		_, err := runToEnd(t, nil, "env", append(clean, args...)...)
		return err
	}
	must(t, run("git", "init"))
	must(t, run("go", "mod", "init", "github.com/idmint/idmint"))
	client := filepath.Join(repository, "client")
	for _, source := range []string{released, built} {
		must(t, os.RemoveAll(client))
		must(t, os.CopyFS(client, os.DirFS(filepath.Join(source, "client"))))
		for _, apart := range []string{"go.mod", "gormids"} { // modules of their own
			must(t, os.RemoveAll(filepath.Join(client, apart)))
		}
		must(t, run("go", "build", "./client")) // go-apidiff passes over a package that does not compile
		must(t, run("git", "add", "--all"))
		must(t, run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "--message=client"))
	}
	return run(installed(t, "go-apidiff"), "HEAD~1")
}
