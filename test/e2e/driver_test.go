//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/idmint/idmint/test/testbed"
)

// Each client has a driver: a program that takes the servers and a token, and answers each line of its input with a line.
//
//	next BIZ COUNT [SERIES]   COUNT calls for one ID from memory
//	batch BIZ COUNT, snowflakes COUNT, issue BIZ KEY
//	fork BIZ COUNT            next, in a forked child; or the word unsupported
//
// An answer is the IDs, and after a failure the word error and its kind.
var drivers = map[string]func() []string{
	"go": sync.OnceValue(func() []string { return []string{build("../../client/internal/driver")} }),
	"java": sync.OnceValue(func() []string {
		classes := suite.TempDir()
		sources, _ := filepath.Glob(testbed.SourceFile("java/idmint-client/src/main/java/io/github/idmint/*.java"))
		testbed.Run(&suite, testbed.Find(&suite, "javac"), append(sources, "-encoding", "UTF-8", "-d", classes, testbed.SourceFile("java/driver/Driver.java"))...)
		return []string{testbed.Find(&suite, "java"), "-XX:TieredStopAtLevel=1", "-cp", classes, "Driver"}
	}),
	"python": func() []string {
		return []string{testbed.Find(&suite, "python3"), "-B", testbed.SourceFile("python/tests/driver.py")}
	},
	"node": func() []string {
		return []string{testbed.Find(&suite, "node"), testbed.SourceFile("node/test/driver.mjs")}
	},
}

// app is a program that uses a client.
type app struct {
	language string
	cluster  *cluster
	in       io.Writer
	out      *bufio.Reader
}

func (c *cluster) app(language, token string, nodes ...*node) *app {
	var servers []string
	for _, n := range nodes {
		servers = append(servers, "http://"+n.Address)
	}
	args := append(drivers[language](), strings.Join(servers, ","))
	cmd := exec.CommandContext(c.t.Context(), args[0], append(args[1:len(args):len(args)], strings.Fields(token)...)...)
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	must(c.t, err)
	out, err := cmd.StdoutPipe()
	must(c.t, err)
	must(c.t, cmd.Start())
	c.t.Cleanup(func() { _ = cmd.Wait() })
	time.AfterFunc(5*time.Minute, func() { _ = cmd.Process.Kill() }) // so that a client that hangs fails its test
	return &app{language, c, in, bufio.NewReader(out)}
}

// ask returns the IDs of an answer, and the kind of its failure, if any.
func (a *app) ask(words ...any) (ids []string, failure string) {
	fmt.Fprintln(a.in, words...)
	line, err := a.out.ReadString('\n')
	if err != nil {
		return nil, "the driver ended"
	}
	got, failure, _ := strings.Cut(strings.TrimSpace(line), "error ")
	return strings.Fields(got), failure
}

// draw enters the IDs in the ledger.
func (a *app) draw(route string, words ...any) (numbers []int64, failure string) {
	ids, failure := a.ask(words...)
	for _, id := range ids {
		n, err := strconv.ParseInt(id, 10, 64)
		if err != nil {
			return numbers, id
		}
		numbers = append(numbers, n)
	}
	a.cluster.ledger.add(route, numbers)
	return numbers, failure
}

func (a *app) next(code string, count int) ([]int64, string) {
	return a.draw(bizRoute(code), "next", code, count)
}

// check fails the test, from any goroutine, unless something has a value.
func (a *app) check(what string, got, want any) {
	a.cluster.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		a.cluster.t.Errorf("%s: %s is %v, want %v", a.language, what, got, want)
	}
}

// gets must succeed, and returns the last ID.
func (a *app) gets(code string, count int) (last int64) {
	a.cluster.t.Helper()
	ids, failure := a.next(code, count)
	a.check(fmt.Sprint("the failure in ", count, " of ", code), failure, "")
	if len(ids) > 0 {
		last = ids[len(ids)-1]
	}
	return last
}

// comesTo draws slowly, so that no range runs out, until the client has noticed something.
func (a *app) comesTo(what, code string, noticed func(ids []int64, failure string) bool) {
	a.cluster.t.Helper()
	for range 40 {
		if noticed(a.next(code, 1)) {
			return
		}
		time.Sleep(500 * time.Millisecond)
	}
	a.check("what it noticed", "nothing", what)
}

// apps is one program in each language, which all do each step at once.
type apps []*app

func (c *cluster) apps(token string, nodes ...*node) (all apps) {
	for language := range drivers {
		all = append(all, c.app(language, token, nodes...))
	}
	return all
}

func (all apps) do(step func(*app)) { together(len(all), func(i int) { step(all[i]) }) }
