"""Against fake nodes. Where time matters, the test moves the client's clock."""

import asyncio
import datetime
import threading
import time
from types import SimpleNamespace

import pytest

import idmint
from idmint import _client, _holder, _pool, _server


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    still = SimpleNamespace(now=time.monotonic())
    still.monotonic = lambda: still.now
    monkeypatch.setattr(_client, "monotonic", still.monotonic)
    for module in (_holder, _pool, _server):
        monkeypatch.setattr(module, "time", still)
    return still


def settle():
    for thread in threading.enumerate():
        if thread.name == "idmint":
            thread.join()


def refusal(status, code, **headers):
    return status, {"Idmint-Code": code, **{name.replace("_", "-"): value for name, value in headers.items()}}


@pytest.mark.parametrize(
    "spoiled",
    [
        {"ranges": [{"first": "1", "last": "99", "stride": 1}]},
        {"ranges": [{"first": "1", "last": "100", "stride": 0}]},
        {"ranges": [{"first": 1, "last": 100, "stride": 1}]},
        {"ranges": None},
        {"life_ms": "soon"},
    ],
)
def test_a_malformed_answer_is_discarded_for_the_next_server(fake, spoiled):
    bad, good = fake(), fake(issued=5000)
    bad.extra = spoiled
    with idmint.Client([bad.url, good.url]) as ids:
        assert ids.next("order") == 5001


def test_another_deployment_is_not_used(fake):
    ours, theirs = fake(), fake(store="theirs")
    with idmint.Client([ours.url, theirs.url]) as ids:
        ids.issue("order")
        ours.refuse = lambda _: refusal(503, "store_unavailable")
        with pytest.raises(idmint.UnavailableError, match="another deployment"):
            ids.next("order")


def test_after_a_pause_a_lift_or_a_halt_is_obeyed_at_once(fake, clock):
    node = fake()
    with idmint.Client([node.url]) as ids:
        assert ids.next("order") == 1
        settle()
        node.epoch, node.issued = "2", 9000
        assert ids.next("order") == 2
        clock.now += 10
        assert ids.next("order") == 9001
        settle()
        node.refuse = lambda _: refusal(409, "halted")
        clock.now += 10
        with pytest.raises(idmint.HaltedError):
            ids.next("order")


def test_a_biz_in_use_is_checked_in_the_background(fake, clock):
    node = fake()
    with idmint.Client([node.url]) as ids:
        ids.next("order")
        settle()
        node.refuse = lambda _: refusal(401, "unauthorized")
        clock.now += 5
        assert ids.next("order") == 2
        settle()
        with pytest.raises(idmint.UnauthorizedError):
            ids.next("order")


@pytest.mark.parametrize("store", ["ours", "theirs"])
def test_ranges_serve_on_with_no_node_of_the_deployment(fake, clock, store):
    node = fake()
    with idmint.Client([node.url]) as ids:
        ids.next("order")
        settle()
        node.store = store
        node.refuse = lambda _: refusal(503, "unverified") if store == "ours" else refusal(404, "unknown_biz")
        clock.now += 60
        assert ids.next("order") == 2


def test_an_aged_range_gives_way_to_a_newer_one(fake, clock):
    node = fake()
    node.extra = {"life_ms": 2000}
    with idmint.Client([node.url]) as ids:
        ids.next("order")
        settle()
        held = node.issued
        clock.now += 3
        assert ids.next("order") == held + 1


def test_fetches_keep_to_max_count(fake):
    node = fake()
    node.refuse = lambda count: count > 7 and refusal(400, "invalid", Idmint_Max_Count=7)
    with idmint.Client([node.url]) as ids:
        assert [ids.next("order") for _ in range(50)] == list(range(1, 51))
    assert node.counts()[0] == 100
    assert set(node.counts()[1:]) == {7}


def test_a_long_retry_after_fails_the_call_and_halves_the_fetch(fake, clock):
    node, other = fake(), fake()
    node.refuse = lambda count: count > 50 and refusal(429, "rate_limited", Retry_After=8)
    with idmint.Client([node.url, other.url]) as ids:
        for _ in range(2):
            with pytest.raises(idmint.RateLimitedError):
                ids.next("order")
        assert node.counts() + other.counts() == [100]
        clock.now += 8
        assert ids.next("order") == 1
        assert node.counts()[:2] == [100, 50]


def test_the_series_used_longest_ago_loses_its_ranges(fake, monkeypatch):
    monkeypatch.setattr(_holder, "KEPT_SERIES", 2)
    with idmint.Client([fake().url]) as ids:
        first = {name: ids.next("order", name) for name in "abc"}
        assert ids.next("order", "c") == first["c"] + 1
        assert ids.next("order", "a") > first["c"] + 1


def test_issue_sends_its_key_and_date(fake):
    node = fake()
    with idmint.Client([node.url]) as ids:
        assert ids.issue("invoice", key="a&b", series="paris", date=datetime.date(2026, 12, 24)) == "1"
    assert node.requests == [("GET", {"count": "1", "key": "a&b", "series": "paris", "date": "2026-12-24"})]


def test_the_event_loop_runs_while_calls_wait_and_one_may_be_cancelled(fake):
    node = fake()
    node.open.clear()

    async def draw():
        async with idmint.Client([node.url], timeout=60) as ids:
            cancelled, waiting = (asyncio.create_task(ids.anext("order")) for _ in range(2))
            await asyncio.sleep(0)
            assert not waiting.done()
            cancelled.cancel()
            node.open.set()
            return await waiting

    assert asyncio.run(draw()) == 1


def test_close_ends_a_call_that_waits(fake):
    node = fake()
    node.open.clear()

    async def draw():
        ids = idmint.Client([node.url], timeout=60)
        waiting = asyncio.create_task(ids.anext("order"))
        await asyncio.sleep(0)
        ids.close()
        await waiting

    with pytest.raises(idmint.ClosedError):
        asyncio.run(draw())


@pytest.mark.parametrize(
    "wrong",
    [
        lambda url: idmint.Client([]),
        lambda url: idmint.Client([url.removeprefix("http://")]),
        lambda url: idmint.Client([url], token="a\nb"),
        lambda url: idmint.Client([url], timeout=0),
        lambda url: idmint.Client([url]).next("../admin"),
        lambda url: idmint.Client([url]).next(None),
        lambda url: idmint.Client([url]).next("order", ""),
        lambda url: idmint.Client([url]).batch("order", 0),
        lambda url: idmint.Client([url]).issue("order", date="soon"),
    ],
)
def test_wrong_arguments_reach_no_server(fake, wrong):
    node = fake()
    with pytest.raises(idmint.InvalidError):
        wrong(node.url)
    assert node.requests == []
