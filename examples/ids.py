#!/usr/bin/env python3
"""Prints one ID of a biz, then a batch of three.

Usage: ids.py [URL [BIZ]]. IDMINT_URL is the default URL, and IDMINT_TOKEN the biz's caller token.
"""

import json
import os
import sys
import time
import urllib.error
import urllib.parse
import urllib.request

TRIES = 5


class IdmintError(Exception):
    """An error answer of the server."""


def fetch(url: str, biz: str, count: int) -> list[str]:
    """Returns count IDs. int() is exact for those of a plain biz."""
    request = urllib.request.Request(f"{url.rstrip('/')}/segment/get/{urllib.parse.quote(biz, safe='')}?count={count}")
    if token := os.environ.get("IDMINT_TOKEN"):
        request.add_unredirected_header("Authorization", f"Bearer {token}")
    tries = 0
    while True:
        tries += 1
        try:
            with urllib.request.urlopen(request, timeout=5) as response:
                ids: list[str] = json.load(response)["ids"]
                return ids
        except urllib.error.HTTPError as error:
            with error:
                if error.code != 503 or tries == TRIES:
                    raise IdmintError(detail(error)) from None
        time.sleep(1)  # 503 means that a later try may succeed


def detail(error: urllib.error.HTTPError) -> str:
    try:
        return str(json.load(error)["detail"])
    except (ValueError, KeyError):  # a proxy's page
        return f"HTTP {error.code}"


def main() -> None:
    url = sys.argv[1] if len(sys.argv) > 1 else os.environ.get("IDMINT_URL", "http://127.0.0.1:8080")
    biz = sys.argv[2] if len(sys.argv) > 2 else "demo"
    try:
        print(fetch(url, biz, 1)[0])
        print(*fetch(url, biz, 3), sep="\n")
    except (IdmintError, OSError) as error:
        sys.exit(f"idmint: {error}")


if __name__ == "__main__":
    main()
