"""Drives one client for the scenario suite: driver.py SERVERS [TOKEN]. Each line of input gets one line of output."""

import os
import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "src"))

import idmint  # noqa: E402


def draw(client, words):
    match words:
        case ["next" | "fork", biz, count, *series]:
            for _ in range(int(count)):
                yield client.next(biz, *series)
        case ["batch", biz, count]:
            yield from client.batch(biz, int(count))
        case ["snowflakes", count]:
            yield from client.snowflakes(int(count))
        case ["issue", biz, key]:
            yield client.issue(biz, key=key)
        case _:
            yield "unsupported"


def answer(client, words):
    line = []
    try:
        for drawn in draw(client, words):
            line.append(drawn)
    except idmint.IdmintError as error:
        print(error, file=sys.stderr)
        line += ["error", error.code]
    print(*line, flush=True)


def answer_in_child(client, words):
    child = os.fork()
    if child == 0:
        status = 1
        try:
            answer(client, words)
            status = 0
        finally:
            os._exit(status)
    _, status = os.waitpid(child, 0)
    if status != 0:
        sys.exit(f"the child ended with status {status}")


def main(servers, token=None):
    with idmint.Client(servers.split(","), token=token) as client:
        for line in sys.stdin:
            words = line.split()
            if words[:1] == ["fork"]:
                answer_in_child(client, words)
            else:
                answer(client, words)


if __name__ == "__main__":
    main(*sys.argv[1:])
