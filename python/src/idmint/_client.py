"""The public methods, and what happens to a client in a forked child."""

import asyncio
import datetime
import os
import ssl
import weakref
from collections.abc import Iterable, Mapping
from os import getpid
from time import monotonic
from typing import TypeVar

from ._buffer import Key
from ._errors import InvalidError
from ._holder import Holder, Wait
from ._protocol import batch_request, check_count, check_names, read_ids, read_numbers, snowflake_request
from ._settings import Settings

C = TypeVar("C", bound="Client")


class Client:
    """Issues IDs. A program needs only one, for all its threads, event loops and forked children.

    Making one contacts no server. Each method that may wait has a twin for asyncio, whose name begins with ``a``.

    :param servers: base URLs, such as ``http://10.0.0.1:8080``. The client stays with one while it works.
    :param token: the caller token of every biz that is not in ``tokens``.
    :param tokens: caller tokens by biz.
    :param cover: seconds that the ranges of a biz should last with no server. More leaves larger gaps at exit.
    :param snowflake_age: how many seconds old an ID from ``next_snowflake`` may be.
    :param timeout: seconds to wait for one server. Keep it above the nodes' ``request_timeout``.
    :param ssl_context: for instance with private TLS roots.
    """

    def __init__(
        self,
        servers: Iterable[str],
        *,
        token: str | None = None,
        tokens: Mapping[str, str] | None = None,
        cover: float = 600.0,
        snowflake_age: float = 1.0,
        timeout: float = 3.0,
        ssl_context: ssl.SSLContext | None = None,
    ) -> None:
        bases = (servers,) if isinstance(servers, str) else tuple(servers)
        self._settings = Settings(bases, token, dict(tokens or {}), cover, snowflake_age, timeout, ssl_context)
        self._holder = Holder(self._settings)
        _clients.add(self)

    def next(self, biz: str, series: str | None = None) -> int:
        """Issues the next number of a plain biz in segment mode, from the ranges in memory.

        Numbers are unique among all callers of the deployment, but have gaps.
        """
        # Every ID passes here, so _pop is written out to save a call.
        holder = self._holder
        try:
            buffer = holder.buffers[biz if series is None else (biz, series)]
            if holder.pid == getpid() and monotonic() < buffer.until and biz is not None:
                return buffer.portion.popleft()
        except (LookupError, TypeError):
            pass
        return self._take(_key(biz, series))

    def next_snowflake(self) -> int:
        """Issues a snowflake ID from a small batch that was asked for at most ``snowflake_age`` ago."""
        return self._pop(None) or self._take(None)

    def batch(self, biz: str, count: int, *, series: str | None = None) -> list[str]:
        """Fetches 1 to 100,000 IDs of a biz of any kind. It does not use the ranges that ``next`` holds."""
        check_names(biz, series)
        check_count(count)
        return self._own_holder().pool.call(batch_request(biz, series, count), lambda reply: read_ids(reply, count))

    def issue(
        self, biz: str, *, key: str | None = None, series: str | None = None, date: datetime.date | str | None = None
    ) -> str:
        """Fetches one ID of a biz of any kind.

        A biz with a ledger gives the same ID for the same ``key``, so such a call is safe to repeat.
        ``date`` asks for a number of that day's period.
        """
        check_names(biz, series)
        if key is not None and (not isinstance(key, str) or not key):
            raise InvalidError("key must be a string that is not empty")
        request = batch_request(biz, series, 1, key, None if date is None else _day(date))
        return self._own_holder().pool.call(request, lambda reply: read_ids(reply, 1))[0]

    def snowflakes(self, count: int, *, tag: int | None = None) -> list[int]:
        """Fetches 1 to 100,000 snowflake IDs. ``tag`` fills the layout's tag field, if it has one."""
        check_count(count)
        return self._own_holder().pool.call(snowflake_request(count, tag), lambda reply: read_numbers(reply, count))

    async def anext(self, biz: str, series: str | None = None) -> int:
        """``next``, for asyncio. The two share their ranges."""
        key = _key(biz, series)
        return self._pop(key) or await self._atake(key)

    async def anext_snowflake(self) -> int:
        """``next_snowflake``, for asyncio."""
        return self._pop(None) or await self._atake(None)

    async def abatch(self, biz: str, count: int, *, series: str | None = None) -> list[str]:
        """``batch``, for asyncio."""
        return await asyncio.to_thread(self.batch, biz, count, series=series)

    async def aissue(
        self, biz: str, *, key: str | None = None, series: str | None = None, date: datetime.date | str | None = None
    ) -> str:
        """``issue``, for asyncio."""
        return await asyncio.to_thread(self.issue, biz, key=key, series=series, date=date)

    async def asnowflakes(self, count: int, *, tag: int | None = None) -> list[int]:
        """``snowflakes``, for asyncio."""
        return await asyncio.to_thread(self.snowflakes, count, tag=tag)

    def drop_ranges(self) -> None:
        """Drops all numbers in memory. Call it before a checkpoint, or every restored copy would issue them."""
        self._own_holder().drop()

    def close(self) -> None:
        """Drops the ranges and the connections, without waiting. Later calls raise ``ClosedError``."""
        self._own_holder().close()

    def __enter__(self: C) -> C:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self: C) -> C:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def _pop(self, key: Key) -> int | None:
        """A number that needs no lock, if there is one."""
        buffer = self._own_holder().buffers.get(key)
        if buffer is None or monotonic() >= buffer.until:
            return None
        try:
            return buffer.portion.popleft()
        except IndexError:
            return None

    def _take(self, key: Key) -> int:
        since = monotonic()
        while True:
            taken = self._own_holder().take(key, since)
            if not isinstance(taken, Wait):
                return taken
            taken.block()

    async def _atake(self, key: Key) -> int:
        since = monotonic()
        while True:
            taken = self._own_holder().take(key, since)
            if not isinstance(taken, Wait):
                return taken
            await taken.suspend()

    def _own_holder(self) -> Holder:
        """Comparing process IDs also catches a fork by C code that runs no Python hook, as uWSGI's does."""
        if self._holder.pid != getpid():
            self._leave_parent()
        return self._holder

    def _leave_parent(self) -> None:
        """Keeps only the deployment. It takes no lock, since the thread that held one is gone."""
        parents = self._holder
        self._holder = Holder(self._settings, parents.pool.deployment, closed=parents.closed)
        parents.pool.close_connections()


def _key(biz: str, series: str | None) -> Key:
    check_names(biz, series)
    return biz if series is None else (biz, series)


def _day(date: datetime.date | str) -> str:
    if isinstance(date, datetime.datetime):
        raise InvalidError("date must be a date, not a datetime, whose day depends on the time zone")
    try:
        return datetime.date.fromisoformat(str(date)).isoformat()
    except ValueError:
        raise InvalidError(f"date is {date!r:.40}, and must be like 2026-12-24") from None


# A child can have the process ID of an ancestor, so comparing them is not enough.
_clients: weakref.WeakSet[Client] = weakref.WeakSet()


def _after_fork() -> None:
    for client in list(_clients):
        client._leave_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
