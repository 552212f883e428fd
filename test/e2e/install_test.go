//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/idmint/idmint/test/testbed"
)

func shell(t *testing.T, script string, args ...string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), "bash", append([]string{"-ec", script, "bash"}, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func doesTheMainJob(t *testing.T, binary, version string) {
	t.Helper()
	must(t, expect(strings.HasPrefix(testbed.Run(t, binary, "version"), "idmint "+version+" "), "it does not call itself %s", version))
	c := clusterOn(t, nil, nil)
	c.binary = binary
	n := c.start()
	is(t, "the first ID", n.draw("/segment/get/demo", 1), 1)
	n.draw(flakes, 1)
	is(t, "the dashboard", n.Get("/ui/main.js").Status, 200)
	is(t, "the version in the status", n.Get("/admin/status").Field("version"), version)
}

func TestAnUnpackedReleaseServes(t *testing.T) {
	testbed.SkipIfShort(t)
	dir := t.TempDir()
	shell(t, `RELEASE_PGO=off RELEASE_DIR=$1 ../../scripts/release.sh "linux/$2"; cd "$1"; sha256sum -c SHA256SUMS; tar xzf ./*.tar.gz`, dir, runtime.GOARCH)
	doesTheMainJob(t, filepath.Join(dir, "idmint_"+ownVersion(t)+"_linux_"+runtime.GOARCH, "idmint"), ownVersion(t))
}

func ownVersion(t *testing.T) string {
	text, err := os.ReadFile(testbed.SourceFile("cli/version.txt"))
	must(t, err)
	return "v" + strings.TrimSpace(string(text))
}

// origin is a repository that is made from the working tree, so that a test sees changes that are not yet committed.
func origin(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "origin")
	shell(t, `
		mkdir "$1"; cd ../..
		tar --exclude=node_modules --exclude=.venv -c .gitignore LICENSE go.* main.go cli client conf dao handler python service text | tar -C "$1" -x; cd "$1"
		export GIT_CONFIG_GLOBAL=/dev/null
		git init -q; git add .; git -c user.name=test -c user.email=test@example.com commit -qm release; git tag "client/$2"`, dir, ownVersion(t))
	return dir
}

func TestGoInstallFromACloneServes(t *testing.T) {
	testbed.SkipIfShort(t)
	dir := t.TempDir()
	shell(t, `git clone -q "file://$2" "$1/clone"; cd "$1/clone"; CGO_ENABLED=0 GOBIN=$1 go install .`, dir, origin(t))
	doesTheMainJob(t, filepath.Join(dir, "idmint"), ownVersion(t))
}

// Each script installs a client in an empty directory, and prints an ID. $1 has the packages, $2 is the repository, $3 the node and $4 the version.
var installs = map[string]string{
	"the wheel": `python3 -m venv venv; venv/bin/pip install -q "$1"/*.whl
		venv/bin/python -c "import idmint; print(idmint.Client(['$3']).next('demo'))"`,
	"Python from git": `python3 -m venv venv; venv/bin/pip install -q "git+file://$2#subdirectory=python"
		venv/bin/python -c "import idmint; print(idmint.Client(['$3']).next('demo'))"`,
	"the npm tarball": `echo {} >package.json; npm install --silent "$1"/idmint-npm-*.tgz
		node --input-type=module -e "import {Client} from 'idmint'; await new Client({servers: ['$3']}).next('demo')"
		node -e "new (require('idmint').Client)({servers: ['$3']}).next('demo').then(id => console.log(String(id)))"`,
	"the jar": `echo 'class First { public static void main(String[] a) { try (var ids = io.github.idmint.IdmintClient.builder(a[0]).build()) {
		System.out.println(ids.next("demo")); } } }' >First.java; java -cp "$1/idmint-client-${4#v}.jar" First.java "$3"`,
	// Maven's own repository lends the libraries, through links, but not the starter that another test has built from source.
	"the starter's jar": `cp -Rs ~/.m2/repository . || mkdir -p repository; ours=repository/io/github/idmint; rm -rf $ours
		for pom in "$1"/*.pom; do name=$(basename "$pom" "-${4#v}.pom"); install -D -t "$ours/$name/${4#v}" "${pom%pom}"*; done
		echo "<project><modelVersion>4.0.0</modelVersion><groupId>outside</groupId><artifactId>app</artifactId><version>1</version><dependencies><dependency>
		<groupId>io.github.idmint</groupId><artifactId>idmint-spring-boot-starter</artifactId><version>${4#v}</version></dependency></dependencies></project>" >pom.xml
		MAVEN_OPTS=` + quickJVM + ` mvn --batch-mode --quiet -Dmaven.repo.local=repository -Dmdep.outputFile=classpath \
		org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath >&2
		echo '@org.springframework.boot.autoconfigure.EnableAutoConfiguration class App { public static void main(String[] a) {
		try (var app = org.springframework.boot.SpringApplication.run(App.class, a)) {
		System.out.println(app.getBean(io.github.idmint.IdmintClient.class).next("demo")); } } }' >App.java
		java ` + quickJVM + ` -cp "$(<classpath)" App.java --idmint.servers="$3" --spring.main.banner-mode=off --logging.level.root=error`,
	"Go from git": `export GOPRIVATE=github.com/idmint GOFLAGS=-modcacherw GOMODCACHE=$PWD/cache GIT_CONFIG_GLOBAL=$PWD/gitconfig; mkdir app; cd app
		git config --global "url.file://$2.insteadOf" https://github.com/idmint/idmint
		printf 'module app\n\ngo 1.23\n\nrequire github.com/idmint/idmint/client %s\n' "$4" >go.mod; go mod download github.com/idmint/idmint/client
		cp "$2/client/internal/driver/main.go" .; test "$(go list -m all | wc -l)" = 2; echo next demo 1 | go run . "$3"`,
}

func TestEachClientInstallsOutsideTheCheckout(t *testing.T) {
	testbed.SkipIfShort(t)
	t.Parallel()
	packages, repository, n := t.TempDir(), origin(t), clusterOn(t, nil, nil).start()
	shell(t, `RELEASE_DIR=$1 ../../scripts/release.sh wheel npm jars chart; cd "$1"; sha256sum -c SHA256SUMS
		tar xzOf idmint-chart-*.tgz idmint/Chart.yaml | grep -x "version: ${2#v}"`, packages, ownVersion(t))
	for name, script := range installs {
		t.Run(name, func(t *testing.T) {
			before := n.draw(bizRoute("demo"), 1)
			shell(t, `cd "$5"; id=$(set -e; `+script+`); test "$id" -gt "$6"`, packages, repository, "http://"+n.Address, ownVersion(t), t.TempDir(), fmt.Sprint(before))
		})
	}
}
