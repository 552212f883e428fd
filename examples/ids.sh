#!/usr/bin/env bash
# Prints one ID of a biz, then a batch of three.
# Usage: ids.sh [URL [BIZ]]. IDMINT_URL is the default URL, and IDMINT_TOKEN the biz's caller token.
set -euo pipefail

url=${1:-${IDMINT_URL:-http://127.0.0.1:8080}}
biz=${2:-demo}

# fetch COUNT prints one ID a line. IDs stay text, since awk and older jq round large numbers.
fetch() {
  local try answer status body
  local -r detail='"detail":"(([^"\\]|\\.)*)"'
  for try in 1 2 3 4 5; do
    # The token goes through standard input, where ps does not show it.
    answer=$(curl -sSg --max-time 5 -w '%{http_code}' -H @- "${url%/}/segment/get/$biz?format=text&count=$1" \
      <<<"${IDMINT_TOKEN:+Authorization: Bearer $IDMINT_TOKEN}") || answer=000
    status=${answer: -3} body=${answer%???}
    if [[ $status == 200 ]]; then
      printf '%s' "$body"
      return
    fi
    [[ $status =~ ^(000|429|50[234])$ && $try -lt 5 ]] || break # 000 is a broken connection
    sleep 1
  done
  if [[ $body =~ $detail ]]; then
    printf 'idmint: %s\n' "${BASH_REMATCH[1]//\\\"/\"}" >&2
  else
    printf 'idmint: HTTP %s\n' "$status" >&2
  fi
  return 1
}

fetch 1
fetch 3
