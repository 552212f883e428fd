#!/usr/bin/env bash
# Installs what is missing, then lints and runs every test. The tests start private MariaDB, PostgreSQL, etcd,
# Redis and nginx instances on free loopback ports, and stop them.
#
#   scripts/test.sh                all that fits in about twenty minutes on two cores, once Go's cache is warm
#   scripts/test.sh --quick        vet, and the tests that need no server
#   scripts/test.sh --thorough     the rest: the race detector on every package, every broken variant, and Firefox
#   scripts/test.sh --lint         only the linters
#   scripts/test.sh --compat       only the compatibility gate, which holds the checkout against each release
#   scripts/test.sh --mysql        the store suite and the roll call on Oracle's MySQL, from conda-forge, instead of MariaDB
#   scripts/test.sh --stores       the slow servers: Galera, and every fault on PostgreSQL, directly and behind PgBouncer
#   scripts/test.sh --kubernetes   the Helm chart, against a kube-apiserver from conda-forge
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

declare -r lint_version=v2.15.0
declare -r oasdiff_version=v1.39.0
declare -r apidiff_version=v0.8.3
declare -r puppeteer_version=24.43.1

declare -ra stores=(redis-server:redis-server redis-cli:redis-tools nutcracker:nutcracker pg_lsclusters:postgresql pgbouncer:pgbouncer
  sqlite3:sqlite3 etcdctl:etcd-client)
# Node and Java are for the clients, and gcc is for the race detector.
declare -ra everything=("${servers[@]}" "${stores[@]}" chromium:chromium git:git prometheus-alertmanager:prometheus-alertmanager promtool:prometheus
  node:nodejs npm:npm javac:default-jdk-headless mvn:maven gcc:build-essential)

command -v go >/dev/null || die "install Go 1.26 or later"

# As a release is built. With the same flags everywhere, the dependencies are compiled once.
GOFLAGS="$(go env GOFLAGS) -trimpath"
export CGO_ENABLED=0 GOFLAGS

# lint PROGRAM:PACKAGE... installs those too.
lint() {
  local -r bin=$tools/golangci-lint-$lint_version
  [[ -x $bin/golangci-lint ]] || step "Building golangci-lint $lint_version"
  # While packages are installed, which mostly waits.
  [[ -x $bin/golangci-lint ]] || GOBIN=$bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$lint_version" &
  local -r building=$!
  need shellcheck:shellcheck tsc:node-typescript promtool:prometheus javac:default-jdk-headless mvn:maven "$@"
  wait "$building"
  step Lint
  go mod tidy -diff
  go vet ./... ./client/...
  go vet -tags faultclock ./service/clock
  "$bin/golangci-lint" run ./... ./client/...
  (cd client/gormids && export GOWORK=off && go mod tidy -diff && "$bin/golangci-lint" run)
  scripts/version.sh --check
  "$bin/golangci-lint" run --build-tags faultclock ./service/clock
  shellcheck -x .ci/run scripts/*.sh examples/*.sh python/check.sh node/check.sh
  tsc -p handler/dashboard
  mvn --batch-mode --quiet --file java -Pall checkstyle:check
  promtool check rules deploy/alerts.yaml
  promtool test rules deploy/alerts_test.yaml
}

# pin PACKAGE VERSION builds a Go program unless it is there, and links it into $tools/bin, where the tests look.
pin() {
  local -r name=${1##*/}
  local -r bin=$tools/$name-$2
  if [[ ! -x $bin/$name ]]; then
    step "Building $name $2"
    GOBIN=$bin go install "$1@$2"
  fi
  mkdir -p "$tools/bin"
  ln -sf "$bin/$name" "$tools/bin/$name"
}

# compat builds each release from git history. The tests decide whether there is any in the same way.
compat() {
  step "Compatibility gate"
  local shallow=true
  if [[ -e .git ]]; then
    need git:git
    shallow=$(git rev-parse --is-shallow-repository)
  fi
  if [[ $shallow == true ]]; then
    echo "The compatibility gate did not run: it builds each release from git history, which a source archive or a shallow clone lacks."
    verdict="No failure, but the compatibility gate did not run"
    return
  fi
  need "${servers[@]}" redis-server:redis-server sqlite3:sqlite3
  pin github.com/oasdiff/oasdiff "$oasdiff_version"
  pin github.com/joelanford/go-apidiff "$apidiff_version"
  go test -vet=off -count=1 -parallel 4 -timeout 15m -run '^TestCompat' -v ./test/e2e | grep --line-buffered -v '^=== ' | tee "$TMPDIR/compat"
  grep -q '^--- PASS' "$TMPDIR/compat" || die "the compatibility gate ran no test"
  ! grep -q -e '--- SKIP' "$TMPDIR/compat" || die "the compatibility gate skipped a test"
}

# A fixed seed keeps the property tests repeatable. Several packages load real servers, so only two run at once.
run() { RAPID_SEED=1 go test -vet=off -count=1 -p 2 -parallel 4 -timeout 40m "$@"; }
race() { CGO_ENABLED=1 run -race "$@"; }

# tests has the race detector on the packages that hand out IDs. The others would have it compile every dependency again.
tests() {
  local -a core others
  mapfile -t core < <(go list ./service/... ./client | grep -v /format/)
  mapfile -t others < <(go list ./... | grep -vxF "$(printf '%s\n' "${core[@]}")" | grep -v -e '/test/sim$' -e '/test/broken$' -e '/test/e2e$')
  # The simulation runs in virtual time, so it can make do with the cores that the others leave idle.
  (
    renice -n 19 -p "$BASHPID" >/dev/null
    run ./test/sim
    run ./test/sim -run TestSimulation -seeds 400
    run ./test/sim -run TestOperators -seeds 1000
    run ./test/sim -run 'TestCover$' -seeds 100
  ) >"$TMPDIR/simulation" 2>&1 &
  local -r simulation=$!
  local failed=0
  step "The core, with the race detector"
  race "${core[@]}" || failed=1
  step "Stores, handlers and commands"
  run "${others[@]}" || failed=1
  step "Broken variants"
  run ./test/broken || failed=1
  step "The built binary"
  run -skip '^TestCompat' ./test/e2e || failed=1
  step "Faults behind PgBouncer"
  run -run 'TestMySQLGoesAway|TestBusyBizs|TestLockedRows|TestEightNodes|TestAModeChanges' ./test/e2e -sql=pgbouncer || failed=1
  step Simulation
  wait "$simulation" || failed=1
  cat "$TMPDIR/simulation"
  ((failed == 0)) || die "tests failed"
}

quick() {
  step Vet
  go vet ./... ./client/...
  step "Unit tests"
  RAPID_SEED=1 go test -vet=off -short ./... ./client
}

thorough() {
  need "${everything[@]}"
  need_python
  step "Every test, with the race detector"
  race -p 1 -skip '^TestCompat|TestBrokenRules' ./... ./client
  step "Every broken variant"
  run ./test/broken -every
  in_firefox
}

in_firefox() {
  local -r driver=$tools/puppeteer-$puppeteer_version
  command -v firefox >/dev/null || need firefox-esr:firefox-esr
  step "The dashboard in Firefox"
  npm install --prefix "$driver" --prefer-offline --ignore-scripts --no-audit --no-fund --loglevel=error "puppeteer-core@$puppeteer_version"
  run -run TestFirefox ./handler/dashboard -firefox="$driver/node_modules"
}

oracle() {
  export TEST_MYSQL_BIN=${TEST_MYSQL_BIN:-$tools/mysql/bin}
  if [[ ! -x $TEST_MYSQL_BIN/mysqld ]]; then
    command -v micromamba >/dev/null || die "install micromamba, or set TEST_MYSQL_BIN to the directory of mysqld and mysqldump"
    step "Installing MySQL"
    micromamba create -y -q -p "$tools/mysql" -c conda-forge mysql-server mysql-client
  fi
  step "The store suite on $("$TEST_MYSQL_BIN/mysqld" --version)"
  CGO_ENABLED=1 go test -race -count=1 ./dao/sqlstore
  step "Restores and failovers with no etcd"
  go test -count=1 -timeout 20m ./test/e2e -run '^TestAlone/mysql'
}

kubernetes() {
  local -r bin=$tools/kubernetes/bin
  if [[ ! -x $bin/kube-apiserver ]]; then
    command -v micromamba >/dev/null || die "install micromamba"
    step "Installing Kubernetes and Helm"
    micromamba create -y -q -p "$tools/kubernetes" -c conda-forge kubernetes-helm kubernetes-server kubernetes-client
  fi
  need_servers
  step "The chart on $("$bin/kube-apiserver" --version)"
  go test -count=1 -run TestTheChart ./test/e2e -kubernetes="$bin"
}

slow_stores() {
  need "${servers[@]}" "${stores[@]}" git:git rsync:rsync lsof:lsof # Galera comes with MariaDB
  step Galera
  go test -count=1 -run Galera ./test/e2e -galera
  local kind
  for kind in postgres pgbouncer; do
    step "The faults on $kind"
    go test -count=1 -parallel 4 -timeout 40m -skip '^TestCompat|Example|Script|Install|Java|TheShop|Client|GORM|Packages' ./test/e2e -sql="$kind"
  done
}

use_scratch
verdict=Passed
case ${1:-} in
"")
  lint "${everything[@]}"
  need_python
  compat
  tests
  ;;
--quick) quick ;;
--thorough) thorough ;;
--lint) lint ;;
--compat) compat ;;
--mysql) oracle ;;
--stores) slow_stores ;;
--kubernetes) kubernetes ;;
*) die "unknown option $1; there are --quick, --thorough, --lint, --compat, --mysql, --stores and --kubernetes" ;;
esac
step "$verdict"
