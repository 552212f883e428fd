# shellcheck shell=bash
# Shared by the scripts, which source it. It moves to the project's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
PATH=$PATH:/usr/sbin:/sbin

# Tools that are built or unpacked for this user live here, outside the checkout.
# shellcheck disable=SC2034
declare -r tools=${XDG_CACHE_HOME:-$HOME/.cache}/idmint

minutes() { printf '%d:%02d' $(($1 / 60)) $(($1 % 60)); }

# step names what begins, and says how long the step before it took.
step() {
  [[ -z ${step_name:-} ]] || printf '%s took %s\n' "$step_name" "$(minutes $((SECONDS - step_began)))"
  printf '\n== %s (at %s)\n' "$*" "$(minutes $SECONDS)"
  step_name=$* step_began=$SECONDS
}

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# need PROGRAM:PACKAGE... installs the Debian package of each program that is missing.
need() {
  local pair
  local -a missing=()
  for pair in "$@"; do
    command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  ((${#missing[@]} == 0)) || install_packages "${missing[@]}"
}

# Debian's python3 cannot make a virtual environment without another package, which has no program.
need_python() { python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv; }

install_packages() {
  local -ra missing=("$@")
  local -a sudo=()
  command -v apt-get >/dev/null || die "install these, which go by their Debian names here, and run again: ${missing[*]}"
  if ((EUID)); then
    command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
    sudo=(sudo)
  fi
  step "Installing ${missing[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

declare -ra servers=(mariadbd:mariadb-server mariadb-install-db:mariadb-server mariadb-dump:mariadb-client etcd:etcd-server nginx:nginx-light curl:curl)

need_servers() { need "${servers[@]}"; }

# use_scratch gives what follows a temporary directory of its own, which is removed at the end.
use_scratch() {
  TMPDIR=$(mktemp -d)
  export TMPDIR
  trap 'rm -rf "$TMPDIR"' EXIT
}
