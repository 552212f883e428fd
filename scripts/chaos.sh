#!/usr/bin/env bash
# Runs three nodes behind nginx under load, random faults, an upgrade, recoveries and a move, and checks that no ID repeats.
# A second, shorter run has no etcd.
#
#   scripts/chaos.sh [DURATION [SEED [DATABASE]]]     such as: scripts/chaos.sh 20m 7 postgres
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

declare -r duration=${1:-1m} seed=${2:-$RANDOM} database=${3:-mysql}
[[ $duration =~ ^([0-9]+[hms])+$ ]] || die "the duration must be like 90s, 20m or 1h30m, not '$duration'"
[[ $seed =~ ^[0-9]+$ ]] || die "the seed must be a whole number, not '$seed'"
[[ $database =~ ^(mysql|postgres|pgbouncer)$ ]] || die "the database must be mysql, postgres or pgbouncer, not '$database'"
need "${servers[@]}" redis-server:redis-server
[[ $database == mysql ]] || need pg_lsclusters:postgresql pgbouncer:pgbouncer
use_scratch
step "Chaos for $duration, on $database, with seed $seed"
cd test/e2e # given no package, go test shows progress as it comes
go test -count=1 -timeout 0 -run '^TestChaos' -chaos "$duration" -seed "$seed" -sql "$database" -batch 50000
