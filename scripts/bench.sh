#!/usr/bin/env bash
# Measures idmint, on MariaDB and etcd, against its baselines. It needs two cores, and a quiet machine.
#
#   scripts/bench.sh [ROUNDS [NAME...]]     such as: scripts/bench.sh 7 OneID INCR
#   scripts/bench.sh 1 Outage               only by name, since it takes half an hour; so are MillionSeries and Healing
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

declare -ra known=(ThroughNginx OneID Batches INCR Strict Witness Postgres SlowDatabase Start ManyBizs ManyConnections RefillHerd Ledger Floods Java)
declare -r rounds=${1:-7}
declare -a names=("${@:2}")
((${#names[@]})) || names=("${known[@]}")
[[ $rounds =~ ^[1-9][0-9]*$ ]] || die "the rounds must be a number from 1, not '$rounds'"
for name in "${names[@]}"; do
  [[ " ${known[*]} Outage MillionSeries Healing " == *" $name "* ]] || die "there is no benchmark '$name'; there are ${known[*]} Outage MillionSeries Healing"
done
(($(nproc) >= 2)) || die "the server and the load need a core each"
ulimit -Sn 8192 || die "5,000 connections need a higher limit on open files"
need_servers
need pgbouncer:pgbouncer pg_lsclusters:postgresql redis-server:redis-server redis-benchmark:redis-tools wrk:wrk taskset:util-linux \
  javac:default-jdk-headless mvn:maven
use_scratch
step "$rounds rounds of ${names[*]}. Ratios are medians of each round's own."
pattern=$(IFS='|' && echo "${names[*]}")
cd test/e2e # given no package, go test shows each table as it comes
go test -timeout 0 -run '^$' -bench "^Benchmark($pattern)\$" -benchtime "${rounds}x"
