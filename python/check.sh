#!/usr/bin/env bash
# Lints, type-checks and tests the Python client. With the argument "bench", runs its benchmark instead.
# IDMINT_BINARY names the server's binary. PYTHON names the interpreter, python3 by default.
set -euo pipefail

if [[ $# -gt 1 || ${1:-bench} != bench ]]; then
  echo "usage: $0 [bench]" >&2
  exit 2
fi
: "${IDMINT_BINARY:?must name the binary that go build made}"
[[ $IDMINT_BINARY == /* ]] || export IDMINT_BINARY=$PWD/$IDMINT_BINARY
cd "$(dirname "${BASH_SOURCE[0]}")"
python=${PYTHON:-python3}
export PYTHONDONTWRITEBYTECODE=1

if [[ ${1:-} == bench ]]; then
  PYTHONPATH=src exec "$python" tests/bench.py
fi

# The tools and their caches stay outside the checkout, since the repository's own tests read every page in it.
fingerprint=$({ "$python" -VV && cat requirements-dev.txt; } | cksum | cut -d ' ' -f 1)
tools=${XDG_CACHE_HOME:-$HOME/.cache}/idmint/python-$fingerprint
if [[ ! -e $tools/installed ]]; then
  "$python" -m venv --clear "$tools"
  "$tools/bin/pip" install --quiet --requirement requirements-dev.txt
  touch "$tools/installed"
fi

"$tools/bin/ruff" check --no-cache .
"$tools/bin/ruff" format --no-cache --check .
"$tools/bin/mypy" --cache-dir "$tools/mypy-cache"
"$tools/bin/pytest" --quiet -p no:cacheprovider
