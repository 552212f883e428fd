#!/usr/bin/env bash
# The version is set in cli/version.txt. This copies it into the files in which a package tool needs it spelled out.
#
#   scripts/version.sh            copies it
#   scripts/version.sh --check    fails if a copy differs
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

version=$(<cli/version.txt)
declare -r number='[0-9]+\.[0-9]+\.[0-9]+' mode=${1:-}
[[ $version =~ ^$number$ ]] || die "cli/version.txt must hold a version such as 1.2.3"

# copy BEFORE FILE... replaces the first version that follows a pattern in each file.
copy() {
  local -r pattern="($1)$number"
  local file text
  for file in "${@:2}"; do
    grep -qzE "$pattern" "$file" || die "$file has no version after $1"
    text=$(sed -zE "s#$pattern#\\1$version#" "$file")
    [[ $text != "$(<"$file")" ]] || continue
    [[ $mode != --check ]] || die "$file does not have version $version; run scripts/version.sh"
    printf '%s\n' "$text" >"$file"
  done
}

copy 'version = "' python/pyproject.toml
copy '"version": "' node/package.json
copy '<revision>' java/pom.xml
copy 'idmint[a-z-]*</artifactId>\s*<version>' docs/guides/java.md
copy 'idmint/client v' client/gormids/go.mod
copy 'version: ' deploy/helm/Chart.yaml
copy 'idmint-spring-boot-starter:' README.md README.zh.md
