//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/idmint/idmint/test/testbed"
)

var update = flag.Bool("update", false, "write the real output into the guides, where TestGuides finds another")

// reader follows a guide, and types each command that has a "$ " before it.
type reader struct {
	*terminal
	node  *node
	resp  string
	swaps []string // pairs: what the page says, and what it is here
}

// guides sets up what a page takes for granted. One that is not here gets a node on the embedded store.
var guides = map[string]func(*reader){
	"README.md": func(*reader) {}, "README.zh.md": func(*reader) {}, "first-ids.md": func(*reader) {},
	"from-leaf.md": func(r *reader) {
		r.hasDatabase("idmint:password@tcp(db:3306)/leaf", leaf.schema+"; UPDATE leaf_alloc SET max_id = 41001")
	},
	"from-tinyid.md": func(r *reader) {
		r.hasDatabase("idmint:password@tcp(db:3306)/tinyid", tinyid.schema+
			"; UPDATE tiny_id_info SET max_id = 41000; INSERT INTO tiny_id_token (token, biz_type) VALUES ('your-token', 'order')")
	},
	"from-redis.md": func(r *reader) {
		redis := testbed.StartRedis(r.t, "single").Master
		redis.Do("SET order 41000")
		r.swaps = append(r.swaps, "-p 6379", "-p "+portOf(redis.Address)+" --no-auth-warning -a "+testbed.RedisPassword)
	},
	"from-auto-increment.md": func(r *reader) {
		for i, rows := range []string{"(9000)", "(7000)"} {
			db := r.hasDatabase(fmt.Sprintf("seeder:password@tcp(db-%d:3306)/shop", i), `CREATE TABLE orders (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY);
				CREATE TABLE users (id INT AUTO_INCREMENT PRIMARY KEY); CREATE TABLE order_items (order_id BIGINT, line INT, PRIMARY KEY (order_id, line));
				INSERT INTO users VALUES (40); INSERT INTO orders VALUES `+rows)
			r.swaps = append(r.swaps, fmt.Sprintf("mysql -h db-%d shop", i), db.Server.Client(r.t)+" "+db.Name)
		}
		r.serve("idmint")
	},
	"go.md": func(r *reader) {
		r.write("first.go", r.here(codeOf(r.t, "guides/go.md")["go"][0]))
		r.swaps = append(r.swaps, "path/to/idmint", testbed.Root(r.t))
		r.serve("idmint")
	},
	"python.md": func(r *reader) {
		r.write("first.py", r.here(codeOf(r.t, "guides/python.md")["python"][0]))
		python := fmt.Sprintf("PYTHONPATH=%s %s -B", testbed.SourceFile("python/src"), testbed.Find(r.t, "python3"))
		r.swaps = append(r.swaps, "python first.py", "env "+python+" first.py")
		r.serve("idmint")
	},
	"node.md": func(r *reader) {
		r.write("first.mjs", r.here(codeOf(r.t, "guides/node.md")["js"][0]))
		r.run("mkdir node_modules; ln -s " + testbed.SourceFile("node") + " node_modules/idmint")
		r.serve("idmint")
	},
	"http.md": func(r *reader) {
		r.swaps = append(r.swaps, "examples/", testbed.SourceFile("examples")+"/")
		r.serve("idmint")
	},
}

// runElsewhere has the guides whose commands need more than one deployment, or Maven.
var runElsewhere = map[string]func(*testing.T){
	"move.md": TestAMoveUnderLoadTakesEverythingAlong, "two-data-centres.md": TestTwoDataCentresShareNoID, "java.md": TestTheJavaGuide,
}

func TestGuides(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	for _, pattern := range []string{"README*.md", "docs/start/*.md", "docs/guides/*.md"} {
		paths, err := filepath.Glob(testbed.SourceFile(pattern))
		must(t, expect(len(paths) > 0, "no page is called %s: %v", pattern, err))
		for _, path := range paths {
			page := readFile(t, path)
			if runElsewhere[filepath.Base(path)] == nil && strings.Contains(page, "```sh") {
				t.Errorf("%s has commands that no test runs; write them as a console block", path)
			}
			if strings.Contains(page, "```console") {
				t.Run(filepath.Base(path), func(t *testing.T) { follow(t, path) })
			}
		}
	}
}

// typed is a command, and the lines of output below it.
var typed = regexp.MustCompile("(?m)^( *)\\$ (.*)\n((?: *[^ $`\n].*\n|\n)*)")

func follow(t *testing.T, path string) {
	t.Parallel()
	c := clusterOn(t, nil, nil)
	c.binary = binary()
	r := &reader{terminal: c.terminal(), node: c.node(), resp: testbed.FreeAddress(t)}
	c.env = []string{"listen=" + r.node.Address}
	r.setUp = "curl() { command curl --silent --show-error \"$@\"; }\n"
	r.swaps = []string{
		"127.0.0.1:8080", r.node.Address, "localhost:8080", r.node.Address, " :8080", " " + r.node.Address,
		"127.0.0.1:6380", r.resp, "-p 6380", "-p " + portOf(r.resp), "go run .", "idmint",
	}
	if prepare, special := guides[filepath.Base(path)]; special {
		prepare(r)
	} else {
		r.serve("idmint")
	}
	updated := typed.ReplaceAllStringFunc(readFile(t, path), func(text string) string {
		parts := typed.FindStringSubmatch(text)
		indent, command, shown := parts[1], parts[2], parts[3]
		output := r.enter(r.here(command))
		if matches(r.here(shown), output) {
			return text
		}
		if !*update {
			t.Errorf("%s\nprints\n%s\nbut the page shows\n%s", command, output, shown)
		}
		return regexp.MustCompile(`(?m)^(.)`).ReplaceAllString("$ "+command+"\n"+strings.TrimSpace(strings.TrimSuffix(output, failed))+"\n", indent+"$1")
	})
	if *update {
		must(t, os.WriteFile(path, []byte(updated), 0o600))
	}
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

func (r *reader) here(text string) string { return strings.NewReplacer(r.swaps...).Replace(text) }

func (r *reader) hasDatabase(dsn, tables string) *testbed.Database {
	db := sharedMySQL().NewDatabase(r.t)
	testbed.Exec(r.t, db.Root, tables)
	r.swaps = append(r.swaps, dsn, db.DSN())
	return db
}

var (
	startsANode = regexp.MustCompile(`^idmint( --.*)?$`)
	assigns     = regexp.MustCompile(`^(export )?[A-Z_0-9]+=`)
)

func (r *reader) enter(command string) (output string) {
	switch {
	case startsANode.MatchString(command):
		return r.serve(command)
	case assigns.MatchString(command):
		r.setUp += r.run(command+"\ndeclare -p "+strings.Trim(strings.TrimPrefix(assigns.FindString(command), "export"), " =")) + "\n"
		return ""
	case strings.HasPrefix(command, "idmint copy"): // the page says to stop the nodes first
		r.node.stop()
	}
	output, status := r.try(command)
	if status != 0 { // which the page must show, and cannot leave out
		return fmt.Sprintf("%s\n%s", output, failed)
	}
	return output
}

// serve starts the node, and gives what it prints besides its log.
func (r *reader) serve(command string) string {
	n := r.node
	n.Path, n.Dir, n.Env = testbed.Find(r.t, "bash"), r.dir, environment(r.env...)
	n.Args = []string{"-c", r.setUp + "exec " + r.binary + strings.TrimPrefix(command, "idmint") + " 2>log"}
	n.restart()
	n.Await(func() error { return expect(strings.Contains(n.Log(), "dashboard"), "it has not greeted") })
	return n.Log()
}

const failed = "(it fails)"

// varying is what differs from run to run: times, dates, and IDs that are not counted.
var varying = regexp.MustCompile(`20\d\d-\d\d-\d\d[T ][\d:.]+Z?|\b[2-9]\d{18}\b|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{24}\b|20\d{6}-|[-B]20\d\d-`)

// matches compares words. An ellipsis on the page stands for any text.
func matches(shown, output string) bool {
	plain := func(text string) string {
		return strings.Join(strings.Fields(varying.ReplaceAllString(text, "#")), " ")
	}
	if refusal, fails := strings.CutSuffix(output, failed); fails {
		return plain(shown) != "" && plain(shown) == plain(refusal)
	}
	pattern := regexp.MustCompile(` ?… ?`).ReplaceAllString(regexp.QuoteMeta(plain(shown)), ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(plain(output))
}

func TestAGuideMustShowTheRealOutput(t *testing.T) {
	for _, c := range []struct {
		shown, output string
		same          bool
	}{
		{`{"id":"1"}`, `{"id":"2"}`, false},
		{"", "unexpected", false},
		{"…", "no such biz\n" + failed, false},
		{"no such biz", "no such biz\n" + failed, true},
		{"ORD20261225-000001", "ORD20310101-000002", false},
		{"ORD20261225-000001\n…", "ORD20310101-000001 and more", true},
	} {
		is(t, fmt.Sprintf("whether %q matches %q", c.shown, c.output), matches(c.shown, c.output), c.same)
	}
}
