"""The buffers of one client in one process, and the threads that fill and check them."""

import asyncio
import math
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from ._buffer import CHECK_AFTER, MAX_SPANS, TRUST_FOR, Buffer, Key, Outcome
from ._errors import ClosedError, IdmintError, RateLimitedError, UnavailableError
from ._fetch import Fetch
from ._pool import PATIENCE, Pool
from ._protocol import Grant, check_request
from ._server import Reply
from ._settings import Settings

KEPT_SERIES = 10_000  # beyond so many, the series that was used longest ago loses its ranges
PROMPTLY = 1.0  # seconds that a caller waits for a node, if the numbers that are held could serve it
MAX_THREADS = 64  # beyond so many, a series starts only the work that a caller waits for
REST = 1.0  # seconds between a fetch that failed and the next fetch ahead


@dataclass(frozen=True)
class Wait:
    """What a caller must wait for, before it tries again."""

    outcome: Outcome
    deadline: float | None  # set if there are numbers to fall back on

    def block(self) -> None:
        with suppress(futures.TimeoutError):
            self.outcome.result(self._seconds())
        self._raise_failure()

    async def suspend(self) -> None:
        loop = asyncio.get_running_loop()
        done = loop.create_future()

        def wake(_: Outcome) -> None:
            with suppress(RuntimeError):  # the loop may have closed meanwhile
                loop.call_soon_threadsafe(done.set_result, None)

        self.outcome.add_done_callback(wake)
        await asyncio.wait([done], timeout=self._seconds())
        self._raise_failure()

    def _seconds(self) -> float | None:
        return None if self.deadline is None else max(self.deadline - time.monotonic(), 0.0)

    def _raise_failure(self) -> None:
        error = self.outcome.result() if self.deadline is None else None
        if error is not None:
            # Each caller raises a copy, or their tracebacks would be mixed.
            copy = type(error)(*error.args)
            copy.__dict__.update(error.__dict__)
            raise copy from error.__cause__


class Holder:
    """The lock is never held during I/O, so an event loop may call ``take``."""

    def __init__(self, settings: Settings, deployment: str = "", *, closed: bool = False) -> None:
        self.pid = os.getpid()
        self.pool = Pool(settings, deployment)
        self.buffers: dict[Key, Buffer] = {}
        self.closed = False
        self._settings = settings
        self._lock = threading.Lock()
        self._series: OrderedDict[Key, Buffer] = OrderedDict()  # the one that was used longest ago first
        self._threads = 0
        if closed:
            self.close()

    def close(self) -> None:
        with self._lock:
            self.closed = True
        self.drop()
        self.pool.close()

    def drop(self) -> None:
        with self._lock:
            for buffer in list(self.buffers.values()):
                self._forget(buffer)

    def take(self, key: Key, since: float) -> int | Wait:
        """Serves a caller that came at the time ``since``."""
        with self._lock:
            if self.closed:
                raise ClosedError
            now = time.monotonic()
            buffer = self._find(key, now)
            buffer.end_portion(now)
            deadline = since + PROMPTLY
            if now >= deadline and buffer.fetching is not None and buffer.has_only_aged(since):
                buffer.late = True
            if not buffer.drop_aged(since):
                return Wait(self._start_fetch(buffer), deadline if buffer.left > 0 else None)

            if key is not None and since >= buffer.checked + TRUST_FOR:
                if now < deadline or buffer.checking is None:
                    return Wait(self._start_check(buffer), deadline)
                buffer.checked = now  # counts as a failed try, so that later callers do not each wait

            if not isinstance(key, tuple) or self._threads < MAX_THREADS:
                if buffer.needs_refill(now):
                    self._start_fetch(buffer)
                if key is not None and now >= buffer.checked + CHECK_AFTER:
                    self._start_check(buffer)
            return buffer.begin_portion(now)

    def _find(self, key: Key, now: float) -> Buffer:
        buffer = self.buffers.get(key)
        if buffer is None:
            buffer = Buffer(key, self._settings.cover, now)
            self.buffers[key] = buffer
        if isinstance(key, tuple):
            self._series[key] = buffer
            self._series.move_to_end(key)
            if len(self._series) > KEPT_SERIES:
                self._forget(next(iter(self._series.values())))
        return buffer

    def _forget(self, buffer: Buffer) -> None:
        """Callers that wait for the buffer try again, and what is on its way to it becomes a gap."""
        buffer.forgotten = True
        buffer.drop(time.monotonic())
        del self.buffers[buffer.key]
        self._series.pop(buffer.key, None)
        for outcome in (buffer.fetching, buffer.checking):
            if outcome is not None:
                outcome.set_result(None)
        buffer.fetching = None
        buffer.checking = None

    def _start_fetch(self, buffer: Buffer) -> Outcome:
        if buffer.fetching is None:
            fetch = Fetch(self.pool, buffer, self._settings.snowflake_age, partial(self._notice, buffer))
            self._start_thread(partial(self._fetch, buffer, fetch))
            buffer.fetching = Outcome()
        return buffer.fetching

    def _start_check(self, buffer: Buffer) -> Outcome:
        if buffer.checking is None:
            self._start_thread(partial(self._check, buffer))
            buffer.checking = Outcome()
        return buffer.checking

    def _start_thread(self, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            finally:
                with self._lock:
                    self._threads -= 1

        threading.Thread(target=run, name="idmint", daemon=True).start()
        self._threads += 1

    def _notice(self, buffer: Buffer, reply: Reply) -> None:
        with self._lock:
            buffer.notice(reply, time.monotonic())

    def _check(self, buffer: Buffer) -> None:
        """Asks a node whether the ranges are still good. With none in reach, they serve on."""
        checked = -math.inf
        try:
            self.pool.round(check_request(*buffer.names), lambda _: None, partial(self._notice, buffer))
        except IdmintError:
            checked = time.monotonic()
        finally:
            with self._lock:
                buffer.checked = max(buffer.checked, checked)
                if buffer.checking is not None:
                    buffer.checking.set_result(None)
                buffer.checking = None

    def _fetch(self, buffer: Buffer, fetch: Fetch) -> None:
        """Goes on through an outage, so that the numbers are there before callers need them."""
        failures = 0
        going = True
        while going:
            try:
                grant = fetch.step()
            except IdmintError as error:
                failures += 1
                going = self._note_failure(buffer, error, failures)
                if going and isinstance(error, UnavailableError):
                    self.pool.back_off(failures)
            except Exception as cause:  # callers must never be left waiting
                unexpected = IdmintError(f"a fetch failed: {cause!r}")
                unexpected.__cause__ = cause
                going = self._note_failure(buffer, unexpected, failures)
            else:
                failures = 0
                going = self._note_grant(buffer, fetch, grant)

    def _note_grant(self, buffer: Buffer, fetch: Fetch, grant: Grant) -> bool:
        """Returns whether the fetch goes on."""
        with self._lock:
            if buffer.forgotten:
                return False
            buffer.add(grant, time.monotonic())
            buffer.pace.most = fetch.most
            again = fetch.wanted > 0 and len(buffer.spans) < MAX_SPANS
            _tell_callers(buffer, None, again=again)
            return again

    def _note_failure(self, buffer: Buffer, error: IdmintError, failures: int) -> bool:
        """Returns whether the fetch goes on."""
        with self._lock:
            if buffer.forgotten:
                return False
            now = time.monotonic()
            buffer.end_portion(now)
            buffer.late = buffer.key is not None
            patient = failures < PATIENCE
            if isinstance(error, UnavailableError):
                # A biz that has never worked may not exist. Series may be many, and snowflake IDs soon age.
                again = patient or (buffer.worked and isinstance(buffer.key, str))
            else:
                again = patient and isinstance(error, RateLimitedError)
            aged_can_serve = buffer.left > 0 and buffer.pace.life is not None
            if again and patient and not aged_can_serve:
                return True
            _tell_callers(buffer, error, again=again)
            buffer.fetch_after = now + (error.retry_after if isinstance(error, RateLimitedError) else REST)
            if not again and not buffer.worked and not isinstance(error, RateLimitedError):
                self._forget(buffer)  # or wrong codes would fill the memory
            return again


def _tell_callers(buffer: Buffer, error: IdmintError | None, *, again: bool) -> None:
    if buffer.fetching is not None:
        buffer.fetching.set_result(error)
    buffer.fetching = Outcome() if again else None
