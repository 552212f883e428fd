#!/usr/bin/env bash
# Lints, type-checks and tests the Node client. With the argument "bench", runs its benchmark instead.
# IDMINT_BINARY names the server's binary.
set -euo pipefail

if [[ $# -gt 1 || ${1:-bench} != bench ]]; then
  echo "usage: $0 [bench]" >&2
  exit 2
fi
: "${IDMINT_BINARY:?must name the binary that go build made}"
[[ $IDMINT_BINARY == /* ]] || export IDMINT_BINARY=$PWD/$IDMINT_BINARY
cd "$(dirname "${BASH_SOURCE[0]}")"

if [[ ${1:-} == bench ]]; then
  exec node test/bench.mjs
fi

# The tools stay outside the checkout, behind a link, since they hold pages and Go files that the repository's own
# tests would read.
tools=${XDG_CACHE_HOME:-$HOME/.cache}/idmint/node-$(cksum <package.json | cut -d ' ' -f 1)
if [[ ! -e $tools/installed ]]; then
  mkdir -p "$tools"
  cp package.json "$tools"
  (cd "$tools" && npm install --include=dev --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error)
  touch "$tools/installed"
fi
rm -rf node_modules
ln -s "$tools/node_modules" node_modules

node_modules/.bin/eslint --max-warnings 0 .
node_modules/.bin/tsc
node --test test/*.test.mjs
