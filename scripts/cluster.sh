#!/usr/bin/env bash
# Runs MariaDB, etcd, three nodes and nginx on this Linux machine's loopback, without Docker.
#
#   scripts/cluster.sh [up]    start whatever is not running, and return once it is ready
#   scripts/cluster.sh status  list the processes; fails unless all of them run
#   scripts/cluster.sh down    stop them, and keep the data
#
#   CLUSTER_DIR         data, logs and secrets (.cache/cluster)
#   CLUSTER_PORT        nginx's port (8080)
#   CLUSTER_BACK_PORTS  those of the three nodes, MariaDB, etcd and etcd's peer listener
#   CLUSTER_BINARY      an idmint to run, instead of building one
set -euo pipefail
declare -r caller=$PWD
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

absolute() { (cd "$caller" && realpath -m -- "$1"); }

declare state
state=$(absolute "${CLUSTER_DIR:-$PWD/.cache/cluster}")
declare -r state patience=60
declare -ra nodes=(node1 node2 node3)
declare -ra members=(mariadb etcd "${nodes[@]}" nginx)
declare -ra listeners=(nginx "${nodes[@]}" mariadb etcd etcd-peer)
declare -A port=()
declare -a started=()

# identity PID names a live process in a way that a later one with the same pid cannot share.
identity() {
  local stat
  local -a fields
  { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
  read -ra fields <<<"${stat##*) }"
  [[ ${fields[0]} != [ZX] ]] && echo "$1 ${fields[19]} $(</proc/sys/kernel/random/boot_id)"
}

# pid_of MEMBER fails unless the very process that was started still runs.
pid_of() {
  local record
  { read -r record <"$state/run/$1"; } 2>/dev/null || return 1
  [[ $(identity "${record%% *}") == "$record" ]] && echo "${record%% *}"
}

running() { pid_of "$1" >/dev/null; }

any_running() {
  local member
  for member in "${members[@]}"; do
    if running "$member"; then return 0; fi
  done
  return 1
}

# start MEMBER COMMAND... runs it in a session of its own, and without this script's lock.
start() {
  local -r member=$1
  shift
  if running "$member"; then return; fi
  started+=("$member")
  mkdir -p "$state/$member"
  (cd "$state/$member" && exec setsid "$@") </dev/null >>"$state/log/$member.log" 2>&1 9>&- &
  identity $! >"$state/run/$member" || true
  disown -a # plain disown fails if the member has already ended
}

# stop MEMBER... goes from last to first, so that the nodes still have their stores as they end.
stop() {
  local -i i deadline
  local member pid
  for ((i = $#; i > 0; i--)); do
    member=${!i}
    if pid=$(pid_of "$member"); then
      kill -TERM "$pid" 2>/dev/null || true
      kill -CONT "$pid" 2>/dev/null || true
      deadline=$((SECONDS + 30))
      while running "$member"; do
        if ((SECONDS > deadline)); then kill -KILL -- "-$pid" || die "cannot stop $member, pid $pid"; fi
        sleep 0.05
      done
    fi
    rm -f "$state/run/$member"
  done
}

# fail MEMBER WHAT ends the script with the last of a member's log.
fail() {
  tail -n 15 "$state/log/$1.log" >&2
  die "$1 $2; see $state/log/$1.log"
}

# await MEMBER CHECK...
await() {
  local -r member=$1 deadline=$((SECONDS + patience))
  shift
  until "$@"; do
    running "$member" || fail "$member" "has ended"
    ((SECONDS < deadline)) || fail "$member" "is not ready after $patience seconds"
    sleep 0.1
  done
}

listening() { (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

# call MEMBER PATH CURL_OPTION...
call() { curl -q -s --noproxy '*' --max-time 5 "${@:3}" "http://127.0.0.1:${port[$1]}$2"; }

# answers MEMBER PATH TEXT
answers() { [[ $(call "$1" "$2") == *"$3"* ]]; }

# A cluster that runs, even in part, keeps the ports that it was started with.
choose_ports() {
  local -a numbers
  local -i i
  if any_running; then
    read -ra numbers <"$state/run/ports"
  else
    read -ra numbers <<<"${CLUSTER_PORT:-8080} ${CLUSTER_BACK_PORTS:-18081 18082 18083 13306 12379 12380}"
  fi
  ((${#numbers[@]} == ${#listeners[@]})) || die "CLUSTER_PORT takes one port, and CLUSTER_BACK_PORTS six: ${listeners[*]:1}"
  for i in "${!listeners[@]}"; do
    [[ ${numbers[i]} =~ ^[1-9][0-9]{0,4}$ && ${numbers[i]} -le 65535 ]] || die "${numbers[i]} is not a port"
    [[ " ${port[*]} " != *" ${numbers[i]} "* ]] || die "port ${numbers[i]} is given twice"
    port[${listeners[i]}]=${numbers[i]}
  done
}

claim_ports() {
  local listener variable
  local -a numbers=()
  for listener in "${listeners[@]}"; do
    variable=CLUSTER_BACK_PORTS
    [[ $listener != nginx ]] || variable=CLUSTER_PORT
    if ! running "${listener%-peer}" && listening "${port[$listener]}"; then
      die "port ${port[$listener]}, for $listener, is taken; free it, or set $variable"
    fi
    numbers+=("${port[$listener]}")
  done
  echo "${numbers[*]}" >"$state/run/ports"
}

# secret NAME prints a secret, which is made once.
secret() {
  [[ -s $state/$1 ]] || od -An -N16 -tx1 /dev/urandom | tr -d ' ' >"$state/$1"
  cat "$state/$1"
}

start_mariadb() {
  local -r dir=$state/mariadb
  local -a options=(--no-defaults --innodb-buffer-pool-size=64M --innodb-log-file-size=16M)
  ((EUID)) || options+=(--user=root)
  if [[ ! -d $dir/data ]]; then
    # Made under another name, so that an interrupted attempt is not taken for a database.
    rm -rf "$dir/new"
    mkdir -p "$dir/new"
    (cd "$dir/new" && mariadb-install-db "${options[@]}" --datadir=./ --skip-test-db) >>"$state/log/mariadb.log" 2>&1 ||
      fail mariadb "could not make its data directory"
    mv "$dir/new" "$dir/data"
  fi
  cat >"$dir/init.sql" <<SQL
CREATE DATABASE IF NOT EXISTS idmint;
CREATE OR REPLACE USER 'idmint'@'127.0.0.1' IDENTIFIED BY '$(secret mysql.password)';
GRANT ALL ON idmint.* TO 'idmint'@'127.0.0.1';
SQL
  # The socket is named relative to the data directory, since its path may not exceed 107 bytes.
  start mariadb mariadbd "${options[@]}" --datadir="$dir/data" --socket=mariadb.sock --init-file="$dir/init.sql" \
    --bind-address=127.0.0.1 --port="${port[mariadb]}" --skip-name-resolve
}

start_etcd() {
  local -r client=http://127.0.0.1:${port[etcd]} peer=http://127.0.0.1:${port["etcd-peer"]}
  # Heartbeats add revisions for ever, and etcd does not compact by default.
  start etcd etcd --name=etcd --data-dir=data --auto-compaction-mode=periodic --auto-compaction-retention=1h \
    --listen-client-urls="$client" --advertise-client-urls="$client" \
    --listen-peer-urls="$peer" --initial-advertise-peer-urls="$peer" --initial-cluster="etcd=$peer"
}

# start_nodes BINARY gives fast.listen the same port on another loopback address.
start_nodes() {
  local node
  echo "idmint:$(secret mysql.password)@tcp(127.0.0.1:${port[mariadb]})/idmint" >"$state/mysql.dsn"
  secret admin.token >/dev/null
  for node in "${nodes[@]}"; do
    start "$node" "$1" --node "$node" --listen "127.0.0.1:${port[$node]}" --fast-listen "127.0.0.2:${port[$node]}" \
      --mysql-dsn-file "$state/mysql.dsn" --etcd-endpoints "127.0.0.1:${port[etcd]}" --admin-token-file "$state/admin.token"
  done
}

start_nginx() {
  # Under root the workers run as nobody, who may not enter the state directory. A relative prefix
  # gets them to their own all the same.
  mkdir -p "$state/nginx"
  chmod 755 "$state/nginx"
  local -a edits=(-e "s/listen 127.0.0.1:8080;/listen 127.0.0.1:${port[nginx]};/;t")
  local -i i
  for i in 1 2 3; do
    edits+=(-e "s/server 127.0.0.1:808$i /server 127.0.0.1:${port[node$i]} /;t" -e "s/server 127.0.0.1:809$i /server 127.0.0.2:${port[node$i]} /;t")
  done
  sed "${edits[@]}" deploy/nginx.conf >"$state/nginx/nginx.conf"
  start nginx nginx -p ./ -e stderr -c nginx.conf -g 'daemon off;'
}

create_demo() {
  local answer
  answer=$(call nginx /admin/biz -H @- -d '{"biz_code":"demo"}' -w ' %{http_code}' <<<"Authorization: Bearer $(secret admin.token)") || true
  [[ $answer == *\ 201 || $answer == *\ 409 ]] || die "could not create the biz demo: $answer"
}

up() {
  local binary=$state/idmint node
  choose_ports
  claim_ports
  need_servers
  need curl:curl
  if [[ -n ${CLUSTER_BINARY:-} ]]; then
    binary=$(absolute "$CLUSTER_BINARY")
  elif ! any_running || [[ ! -x $binary ]]; then
    command -v go >/dev/null || die "install Go 1.26 or later"
    step "Building idmint"
    go build -o "$binary" .
  fi

  step "Starting the cluster"
  umask 077
  unset "${!IDMINT_@}" "${!ETCD_@}" # they are meant for some other deployment
  trap 'stop "${started[@]}"' EXIT
  trap 'exit 1' INT TERM HUP
  start_etcd
  start_mariadb
  await etcd answers etcd /health '"health":"true"'
  await mariadb listening "${port[mariadb]}"
  start_nodes "$binary"
  for node in "${nodes[@]}"; do
    await "$node" answers "$node" /readyz '"status":"ready"'
  done
  start_nginx
  await nginx answers nginx /readyz '"status":"ready"'
  create_demo
  trap - EXIT
  report
}

report() {
  local member pid
  local -i absent=0
  for member in "${members[@]}"; do
    if pid=$(pid_of "$member"); then
      printf '%-8s 127.0.0.1:%-5s  pid %s\n' "$member" "${port[$member]}" "$pid"
    else
      printf '%-8s not running\n' "$member"
      absent+=1
    fi
  done
  printf '\nLogs:        %s\n' "$state/log"
  ((absent == 0)) || die "part of the cluster is not running; scripts/cluster.sh up starts it"
  cat <<TEXT
Admin token: $(secret admin.token)

Try:
  curl http://127.0.0.1:${port[nginx]}/segment/get/demo
  curl http://127.0.0.1:${port[nginx]}/snowflake/get
  curl http://127.0.0.1:${port[nginx]}/admin/workers -H 'Authorization: Bearer $(secret admin.token)'

Stop it with: ${CLUSTER_DIR:+CLUSTER_DIR=${state@Q} }scripts/cluster.sh down
TEXT
}

lock() {
  exec 9>"$state/run/lock"
  flock -n 9 || die "another scripts/cluster.sh is at work in $state"
}

(($# <= 1)) || die "give one of up, status and down"
[[ -r /proc/self/stat ]] || die "this needs Linux; elsewhere, use deploy/compose.yaml"
case ${1:-up} in
up)
  mkdir -p "$state/run" "$state/log"
  lock
  up
  ;;
status)
  any_running || die "no cluster is running in $state"
  choose_ports
  report
  ;;
down)
  [[ -d $state/run ]] || {
    echo "There is no cluster in $state"
    exit
  }
  lock
  stop "${members[@]}"
  echo "The cluster is down. Its data stays in $state"
  ;;
*) die "unknown command $1; there are up, status and down" ;;
esac
