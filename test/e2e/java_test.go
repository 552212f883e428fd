//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testbed"
)

// The tests here share the build directories under java, so they run one at a time.

// quickJVM starts sooner, which is most of what these short runs take.
const quickJVM = "-XX:TieredStopAtLevel=1"

func maven(t testing.TB, args ...string) {
	t.Helper()
	run := exec.CommandContext(t.Context(), testbed.Find(t, "mvn"), append([]string{"--batch-mode", "--quiet", "-Pall"}, args...)...)
	run.Dir, run.Env = "../../java", append(os.Environ(), "MAVEN_OPTS="+quickJVM)
	output, err := run.CombinedOutput()
	must(t, expect(err == nil, "mvn %v: %v\n%s", args, err, output))
}

// classPath is that of a module that has been packaged.
func classPath(t testing.TB, target string) string {
	dir, err := filepath.Abs("../../java/" + target)
	must(t, err)
	return dir + "/classes:" + readFile(t, dir+"/classpath")
}

// TestJavaClients runs the tests of every module, some of which need this node. The starter's run in three versions of Boot.
func TestJavaClients(t *testing.T) {
	testbed.SkipIfShort(t)
	resp := testbed.FreeAddress(t)
	n := clusterOn(t, sharedMySQL(), nil).start("resp.listen=" + resp)
	for _, body := range []string{
		`"demo"`, `"发票","pattern":"INV-{seq:6}"`, `"held","series":true`, `"day","series":true,"mode":"strict"`, `"halted","halted":true`, `"aging","max_age":"100ms"`,
		`"last","max_id":"9223372036854775030","max_count":70,"tokens":["caller-secret"]`,
		`"payment"`, `"line"`, `"parcel"`, `"ticket","mode":"strict"`, `"receipt","pattern":"R-{seq:6}"`, `"shop:order","tokens":["caller-secret"]`,
	} {
		n.Create(`{"biz_code":` + body + "}")
	}
	maven(t, "package", "-Dnode.url=http://"+n.Address, "-Dnode.resp="+resp)
	is(t, "the series that the tests drew from", n.Get("/admin/biz/day").Field("series_count"), "6")
	for _, profile := range []string{"oldest-boot", "boot4"} {
		maven(t, "test", "-P"+profile, "-pl", "spring-tests", "-am", "-Dnode.url=http://"+n.Address,
			"-Dtest=StarterTest,IdClassTest", "-Dsurefire.failIfNoSpecifiedTests=false")
	}
}

// TestTheJavaGuide installs the starter, and builds a project outside the clone from the guide's own snippets.
func TestTheJavaGuide(t *testing.T) {
	testbed.SkipIfShort(t)
	n, dir, code := clusterOn(t, nil, nil).start(), t.TempDir(), codeOf(t, "guides/java.md")
	boot := regexp.MustCompile(`<boot3.version>(.*)</`).FindStringSubmatch(readFile(t, "../../java/pom.xml"))[1]
	for name, text := range map[string]string{
		"pom.xml": `<project><modelVersion>4.0.0</modelVersion><artifactId>outside</artifactId>
			<parent><groupId>org.springframework.boot</groupId><artifactId>spring-boot-starter-parent</artifactId><version>` + boot + `</version></parent>
			<dependencies>` + code["xml"][0] + `
			<dependency><groupId>org.hibernate.orm</groupId><artifactId>hibernate-core</artifactId></dependency></dependencies>
			<properties><start-class>outside.App</start-class></properties></project>`,
		"src/main/resources/application.properties": strings.Replace(code["properties"][0], "127.0.0.1:8080", n.Address, 1),
		"src/main/java/outside/App.java":            "package outside;\n" + code["java"][0],
		"src/main/java/outside/Customer.java":       "package outside;\n" + code["java"][1],
		"src/main/java/outside/Plain.java":          "package outside;\n" + code["java"][2],
	} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	script := exec.CommandContext(t.Context(), "bash", "-ec", code["sh"][0]+`mvn --batch-mode --quiet --file "$0" spring-boot:run`, dir)
	script.Dir, script.Env = testbed.Root(t), append(os.Environ(), "MAVEN_OPTS="+quickJVM)
	output, err := script.CombinedOutput()
	must(t, expect(err == nil, "%v\n%s", err, output))
	says(t, string(output), "The first ID is 1")
}

func TestTheShopSellsWhileNodesAreKilled(t *testing.T) {
	testbed.SkipIfShort(t)
	maven(t, "package", "-DskipTests", "-pl", "shop", "-am")
	maven(t, "package", "-DskipTests", "-pl", "shop", "-am", "-Pboot4")
	for _, boot := range []string{"3", "4"} {
		t.Run("Boot "+boot, func(t *testing.T) { shopSells(t, boot) })
	}
}

func shopSells(t *testing.T, boot string) {
	c := clusterOn(t, sharedMySQL(), nil)
	nodes, web := []*node{c.start(), c.start()}, testbed.NewClient(t, testbed.FreeAddress(t))
	for _, code := range []string{"customer", "product", "order"} {
		nodes[0].Create(`{"biz_code":"` + code + `"}`)
	}
	// The shop stops once it has input, which is a file here.
	input := filepath.Join(t.TempDir(), "input")
	must(t, os.WriteFile(input, nil, 0o600))
	shop := testbed.NewProcess(t, "/bin/sh", "-c", `exec "$@" <"$0"`, input, testbed.Find(t, "java"), quickJVM, "-cp", classPath(t, "shop/target/boot"+boot),
		"io.github.idmint.shop.Shop", "--idmint.servers=http://"+nodes[0].Address+",http://"+nodes[1].Address, "--idmint.cover=100ms",
		"--server.port="+portOf(web.Address))
	shop.Env = []string{"SHOP_USER=idmint", "SHOP_PASSWORD=db-secret"}
	var dbs []*testbed.Database
	for _, name := range []string{"DATABASE", "SHARD_0", "SHARD_1"} {
		db := sharedMySQL().NewDatabase(t)
		testbed.Exec(t, db.Root, readFile(t, "../../java/shop/tables.sql"))
		dbs, shop.Env = append(dbs, db), append(shop.Env, fmt.Sprintf("SHOP_%s=jdbc:mariadb://%s/%s", name, db.Server.Address, db.Name))
	}
	rows := func(db int, table string) int64 {
		return testbed.Number(t, dbs[db].Root, "SELECT COUNT(*) FROM "+table)
	}
	sell := func() { // more than the shop holds
		want := rows(0, "customer") + 300
		shop.Await(func() error { return expect(rows(0, "customer") >= want, "too few sales") })
	}

	shop.Start()
	sell()
	for _, n := range nodes {
		n.Kill()
		sell()
		n.restart()
	}
	check.Has(t, web.Get("/actuator/health").Field("components", "idmint"), `"reachable":true`)
	must(t, os.WriteFile(input, []byte("\n"), 0o600))
	must(t, expect(shop.Wait() == 0, "the shop failed:\n%s", shop.Log()))
	sales := rows(0, "customer")
	is(t, "the products", rows(0, "product"), sales)
	is(t, "the orders", rows(1, "t_order")+rows(2, "t_order"), sales)
	must(t, expect(min(rows(1, "t_order"), rows(2, "t_order")) > sales/4, "one shard has too few of the orders"))
	summary := regexp.MustCompile(fmt.Sprintf(`Spring Boot %s\.\S+: %d sales, %d IDs`, boot, sales, 3*sales))
	must(t, expect(summary.MatchString(shop.Log()), "no %s in:\n%s", summary, shop.Log()))
}

// BenchmarkJava runs JMH, a fork for each round, and prints each rate against CosId's in the same run.
func BenchmarkJava(b *testing.B) {
	n := clusterOn(b, sharedMySQL(), nil).start()
	n.Create(`{"biz_code":"order"}`)
	maven(b, "package", "-DskipTests", "-pl", "benchmarks", "-am")
	ratios := map[string][]float64{}
	for b.Loop() {
		for _, threads := range []string{"1", "2"} {
			file := filepath.Join(b.TempDir(), "jmh.json")
			jmh := exec.CommandContext(b.Context(), testbed.Find(b, "java"), "-Dnode.url=http://"+n.Address, "-cp", classPath(b, "benchmarks/target"),
				"org.openjdk.jmh.Main", "-t", threads, "-f", "1", "-wi", "3", "-w", "1s", "-i", "3", "-r", "1s", "-prof", "gc", "-foe", "true", "-rf", "json", "-rff", file)
			output, err := jmh.CombinedOutput()
			must(b, expect(err == nil, "JMH: %v\n%s", err, output))
			type metric struct{ Score float64 }
			var results []struct { // CosId's is first
				Benchmark        string
				PrimaryMetric    metric
				SecondaryMetrics map[string]metric
			}
			must(b, json.Unmarshal([]byte(readFile(b, file)), &results))
			for _, r := range results {
				name := threads + "-thread" + filepath.Ext(r.Benchmark)
				ratios[name] = append(ratios[name], r.PrimaryMetric.Score/results[0].PrimaryMetric.Score)
				fmt.Printf("%-24s %6.1f million a second, %.3f bytes an ID\n", name, r.PrimaryMetric.Score/1e6, r.SecondaryMetrics["gc.alloc.rate.norm"].Score)
			}
		}
	}
	for name, all := range ratios {
		slices.Sort(all)
		b.ReportMetric(all[len(all)/2], name)
	}
}
