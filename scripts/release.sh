#!/usr/bin/env bash
# Builds a release and its checksums. The same commit and Go version give the same archives of the server.
#
#   scripts/release.sh [VERSION] [TARGET...]
#
# A target is OS/ARCH, wheel, npm, jars or chart. The default is all of those four, and Linux, macOS and Windows on
# amd64 and arm64. A VERSION such as v1.2.3 replaces that of cli/version.txt, for the server alone. RELEASE_DIR replaces dist.
# RELEASE_PGO=off saves compiling every library again with the profile in scripts/cpu.pgo.
set -euo pipefail
[[ ${RELEASE_DIR:-/} == /* ]] || RELEASE_DIR=$PWD/$RELEASE_DIR
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

own=$(<cli/version.txt)
version=v$own
declare -a targets=({linux,darwin,windows}/{amd64,arm64})
if [[ ${1:-} == v* ]]; then
  version=$1
  shift
fi
[[ $version =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]] || die "give a version such as v1.2.3"
[[ $version != "v$own" ]] || targets+=(wheel npm jars chart)
(($# == 0)) || targets=("$@")
declare -r out=${RELEASE_DIR:-$PWD/dist}
for target in "${targets[@]}"; do
  { go tool dist list && printf '%s\n' wheel npm jars chart; } | grep -xF -- "$target" >/dev/null ||
    die "there is no target $target; give one such as linux/amd64, wheel, npm, jars or chart"
done
scripts/version.sh --check
[[ ${targets[*]} != *windows* ]] || need zip:zip
use_scratch
mkdir -p "$out"
stamp=$(git log -1 --format=%ct 2>/dev/null || date +%s)

# pack OS ARCH builds one archive, and adds its name to archives.
pack() {
  local -r name=idmint_${version}_$1_$2
  local binary=idmint archive=$name.tar.gz
  [[ $1 != windows ]] || binary=idmint.exe archive=$name.zip
  step "$archive"
  CGO_ENABLED=0 GOOS=$1 GOARCH=$2 go build -trimpath -buildvcs=false -o "$TMPDIR/$name/$binary" \
    -tags nomsgpack -pgo "${RELEASE_PGO:-scripts/cpu.pgo}" \
    -ldflags "-s -w -X github.com/idmint/idmint/cli.release=$version" .
  cp -R LICENSE README*.md docs deploy examples "$TMPDIR/$name"
  install -D -m 644 conf/idmint.example.yaml "$TMPDIR/$name/conf/idmint.example.yaml"
  find "$TMPDIR/$name" -exec touch -d "@$stamp" {} +
  rm -f "$out/$archive"
  if [[ $1 == windows ]]; then
    (cd "$TMPDIR" && find "$name" | LC_ALL=C sort | TZ=UTC zip -qX "$out/$archive" -@)
  else
    tar -C "$TMPDIR" --sort=name --owner=0 --group=0 --numeric-owner -c "$name" | gzip -n >"$out/$archive"
  fi
  archives+=("$archive")
}

# Each package is built from a copy, which leaves the checkout as it is.
pack_wheel() {
  need_python
  cp -R python "$TMPDIR"
  python3 -m venv "$TMPDIR/venv"
  SOURCE_DATE_EPOCH=$stamp "$TMPDIR/venv/bin/pip" wheel --quiet --no-deps --wheel-dir "$out" "$TMPDIR/python"
  archives+=("idmint-$own-py3-none-any.whl")
}

pack_npm() {
  need npm:npm
  tar --exclude=node_modules -c node | tar -C "$TMPDIR" -x
  (cd "$TMPDIR/node" && npm pack --silent)
  mv "$TMPDIR/node/idmint-$own.tgz" "$out/idmint-npm-$own.tgz"
  archives+=("idmint-npm-$own.tgz")
}

pack_jars() {
  need javac:default-jdk-headless mvn:maven
  tar --exclude=target -c java | tar -C "$TMPDIR" -x
  mvn --batch-mode --quiet --file "$TMPDIR/java" -Dmaven.test.skip=true package
  local name
  for name in idmint-client idmint-spring-boot-starter; do
    cp "$TMPDIR/java/$name/target/$name-$own.jar" "$out"
    cp "$TMPDIR/java/$name/target/pom.xml" "$out/$name-$own.pom"
    archives+=("$name-$own.jar" "$name-$own.pom")
  done
  cp "$TMPDIR/java/target/pom.xml" "$out/idmint-parent-$own.pom"
  archives+=("idmint-parent-$own.pom")
}

pack_chart() {
  tar -C deploy --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$stamp" --transform 's/^helm/idmint/' -c helm | gzip -n >"$out/idmint-chart-$own.tgz"
  archives+=("idmint-chart-$own.tgz")
}

declare -a archives=()
for target in "${targets[@]}"; do
  if [[ $target == */* ]]; then
    pack "${target%/*}" "${target#*/}"
  else
    step "$target"
    "pack_$target"
  fi
done
step "$out/SHA256SUMS"
(cd "$out" && sha256sum "${archives[@]}" | tee SHA256SUMS)
