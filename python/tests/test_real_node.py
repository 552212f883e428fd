import asyncio
import ctypes
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from real_node import free_port, send, wait_until_serving

import idmint

TESTS = Path(__file__).parent


def test_threads_never_share_an_id(node, ids):
    node.add_biz("threads", stride=3, residue=1)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            parts = list(pool.map(lambda _: [ids.next("threads") for _ in range(10_000)], range(8)))
    finally:
        sys.setswitchinterval(interval)
    assert sorted(number for part in parts for number in part) == list(range(1, 240_000, 3))


def test_the_last_ids_below_the_highest_ceiling_are_exact(node, ids):
    node.add_biz("last", max_id=str(2**63 - 4))
    assert [ids.next("last") for _ in range(3)] == [2**63 - 3, 2**63 - 2, 2**63 - 1]
    with pytest.raises(idmint.ExhaustedError):
        ids.next("last")


def test_other_kinds_of_id(node, ids):
    node.add_biz("receipt", series=True, mode="strict", pattern="{series}-{seq:3}")
    assert ids.batch("receipt", 2, series="paris") == ["paris-001", "paris-002"]
    assert asyncio.run(ids.aissue("receipt", series="paris")) == "paris-003"
    with pytest.raises(idmint.InvalidError):
        ids.next("receipt", "paris")
    snowflakes = [ids.next_snowflake() for _ in range(500)] + ids.snowflakes(500)
    assert len(set(snowflakes)) == 1000


def test_a_biz_gets_its_own_token(node):
    token = "a-long-caller-token-for-the-test"
    node.add_biz("guarded", tokens=[token])
    with idmint.Client([node.url], token="another") as ids, pytest.raises(idmint.UnauthorizedError):
        ids.next("guarded")
    with idmint.Client([node.url], token="another", tokens={"guarded": token}) as ids:
        assert ids.next("guarded") == 1


@pytest.mark.parametrize("fork", [os.fork, ctypes.PyDLL(None).fork], ids=["with hooks", "in C"])
def test_a_forked_child_drops_its_parents_ranges(node, ids, fork):
    first = ids.next("demo")
    reader, writer = os.pipe()
    with ids._holder._lock:  # as if another thread held it
        child = fork()
        if child == 0:
            try:
                os.write(writer, str(ids.next("demo")).encode())
            finally:
                os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        childs = int(pipe.read())
    os.waitpid(child, 0)
    parents = [ids.next("demo") for _ in range(500)]
    assert parents[0] == first + 1
    assert childs not in [first, *parents]


def test_gunicorn_workers_share_no_id_after_preload(node):
    port = free_port()
    env = {**os.environ, "PYTHONPATH": str(TESTS.parent / "src"), "NODE_URL": node.url}
    # A worker ends after a few requests, so several are forked whichever of them wins the connections.
    options = ["--preload", "--workers=2", "--max-requests=10", f"--bind=127.0.0.1:{port}", "--no-control-socket"]
    with subprocess.Popen([sys.executable, "-m", "gunicorn", *options, "preloaded:app"], cwd=TESTS, env=env) as server:
        try:
            wait_until_serving(server, port, "/")
            answers = [json.loads(send(port, "GET", "/")[1]) for _ in range(40)]
        finally:
            server.terminate()
    assert len({answer["pid"] for answer in answers}) >= 4
    assert len({answer["id"] for answer in answers}) == 40
