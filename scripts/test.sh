#!/usr/bin/env bash
# Installs what is missing, then lints and runs every test. The tests start private MariaDB, etcd, Redis and
# nginx instances on free loopback ports, and stop them.
#
#   scripts/test.sh            everything
#   scripts/test.sh --lint     only the linters
#   scripts/test.sh --mysql    the store suite on Oracle's MySQL, from conda-forge, instead of MariaDB
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

declare -r lint_version=v2.15.0

command -v go >/dev/null || die "install Go 1.26 or later"

# As a release is built. With the same flags everywhere, the dependencies are compiled once, and once more
# for the race detector.
GOFLAGS="$(go env GOFLAGS) -trimpath"
export CGO_ENABLED=0 GOFLAGS

# lint PROGRAM:PACKAGE... installs those too.
lint() {
  local -r bin=$tools/golangci-lint-$lint_version
  [[ -x $bin/golangci-lint ]] || step "Building golangci-lint $lint_version"
  # While packages are installed, which mostly waits.
  [[ -x $bin/golangci-lint ]] || GOBIN=$bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$lint_version" &
  local -r building=$!
  need shellcheck:shellcheck tsc:node-typescript promtool:prometheus "$@"
  wait "$building"
  step Lint
  go mod tidy -diff
  go vet ./...
  go vet -tags faultclock ./service/clock
  "$bin/golangci-lint" run ./...
  "$bin/golangci-lint" run --build-tags faultclock ./service/clock
  shellcheck -x .ci/run scripts/*.sh examples/*.sh
  tsc -p handler/dashboard
  promtool check rules deploy/alerts.yaml
  promtool test rules deploy/alerts_test.yaml
}

# race runs tests one package at a time, since several load real servers. A fixed seed keeps the property tests repeatable.
race() { CGO_ENABLED=1 RAPID_SEED=1 go test -race -vet=off -count=1 -p 1 -parallel 4 -timeout 15m "$@"; }

tests() {
  step "Tests, with the race detector"
  CGO_ENABLED=1 go list -race -export -deps -test ./... >/dev/null # compiles on every core
  local -a packages
  mapfile -t packages < <(go list ./... | grep -v '/sim$')
  # The simulation runs in virtual time, so it can make do with the cores that the others leave idle.
  (
    renice -n 19 -p "$BASHPID" >/dev/null
    race ./sim
    go test -vet=off -count=1 ./sim -run TestSimulation -seeds 400
  ) >"$TMPDIR/simulation" 2>&1 &
  local -r simulation=$!
  local failed=0
  race "${packages[@]}" || failed=1
  step Simulation
  wait "$simulation" || failed=1
  cat "$TMPDIR/simulation"
  ((failed == 0)) || die "tests failed"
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
}

use_scratch
case ${1:-} in
"")
  # Python, Node and Java run the examples, and gcc is for the race detector.
  lint "${servers[@]}" redis-server:redis-server redis-cli:redis-tools chromium:chromium git:git \
    python3:python3 node:nodejs javac:default-jdk-headless gcc:build-essential
  tests
  ;;
--lint) lint ;;
--mysql) oracle ;;
*) die "unknown option $1; there are --lint and --mysql" ;;
esac
step Passed
