#!/usr/bin/env bash
# Fuzzes everything that idmint parses.
#
#   scripts/fuzz.sh [DURATION]     for each target; 30s unless given
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

declare file target
grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z]*' . | while IFS=: read -r file target; do
  step "${target#func }"
  go test "${file%/*}" -run '^$' -fuzz "^${target#func }\$" -fuzztime "${1:-30s}" | tail -n 20
done
