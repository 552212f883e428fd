"""Failover, rate limits, and keeping to one deployment."""

import random
import threading
import time
from collections.abc import Callable
from http.client import HTTPException
from typing import TypeVar

from ._errors import ClosedError, IdmintError, RateLimitedError, UnavailableError
from ._protocol import describe, read_refusal
from ._server import Reply, Request, Server
from ._settings import Settings

PATIENCE = 3  # failed rounds of all servers before a caller is told
FIRST_BACKOFF = 0.1
MAX_BACKOFF = 2.0

T = TypeVar("T")


class Pool:
    """The servers, as one process sees them."""

    def __init__(self, settings: Settings, deployment: str = "") -> None:
        self.deployment = deployment  # of the first answer with IDs
        self._settings = settings
        self._closed = threading.Event()
        self._lock = threading.Lock()
        # In the order to try them. The list is replaced, never changed, since rounds are reading it.
        self._servers = [Server(base, settings.timeout, settings.ssl_context) for base in settings.servers]
        self._limited_until: dict[str, float] = {}

    def close(self) -> None:
        self._closed.set()
        self.close_connections()

    def close_connections(self) -> None:
        """Takes no lock, so a forked child may call it."""
        for server in self._servers:
            server.close()

    def call(self, request: Request, read: Callable[[Reply], T]) -> T:
        """Makes rounds until one is answered, or patience runs out."""
        for failures in range(1, PATIENCE):
            try:
                return self.round(request, read)
            except RateLimitedError:
                pass  # the next round waits for Retry-After, or fails at once
            except UnavailableError:
                self.back_off(failures)
        return self.round(request, read)

    def round(self, request: Request, read: Callable[[Reply], T], notice: Callable[[Reply], None] | None = None) -> T:
        """Tries each server at most once. ``notice`` sees each usable reply, errors too, before this returns."""
        if request.method == "GET":
            self._wait_for_limit(request.biz)
        refusal: IdmintError | None = None
        reasons = []
        store_down = False
        for server in self._servers:
            if self._closed.is_set():
                raise ClosedError
            try:
                reply = server.send(request, self._settings.token_of(request.biz))
                results = [read(reply)] if reply.status == 200 else []
                ours = self._admit(server, request, reply)
            except (OSError, HTTPException, ValueError, RecursionError) as error:
                self._move(server, first=False)
                reasons.append(f"{server.base}: {error}")
                continue
            if notice is not None:
                notice(reply)
            if results:
                self._move(server, first=True)
                return results[0]
            if reply.status == 429:
                raise self._note_limit(request.biz, reply)
            refused = read_refusal(reply)
            if refused is None:
                self._move(server, first=False)
                reasons.append(f"{server.base}: {describe(reply)}")
                store_down = store_down or reply.header("Idmint-Code") == "store_unavailable"
            elif ours:
                raise refused
            elif refusal is None:
                refusal = refused  # this server may be of another deployment, where the biz does not exist
        if refusal is not None:
            raise refusal
        unavailable = UnavailableError("no server is available: " + "; ".join(reasons))
        unavailable.store_down = store_down
        raise unavailable

    def back_off(self, failures: int) -> None:
        """Waits after a number of failed rounds. The jitter keeps clients from returning all at once."""
        longest = min(FIRST_BACKOFF * 2 ** min(failures - 1, 10), MAX_BACKOFF)
        self._closed.wait(random.SystemRandom().uniform(longest / 2, longest))

    def _admit(self, server: Server, request: Request, reply: Reply) -> bool:
        """Whether the server is known to be of our deployment. Raises ValueError if it is of another."""
        named = reply.header("Idmint-Store")
        has_ids = reply.status == 200 and request.method == "GET"
        if has_ids and not named:
            raise ValueError("the answer names no deployment")
        with self._lock:
            server.deployment = named or server.deployment
            if has_ids and not self.deployment:
                self.deployment = named
            if not self.deployment or not server.deployment:
                return False
            if server.deployment != self.deployment:
                raise ValueError(f"it is of another deployment, {server.deployment:.80}, not {self.deployment:.80}")
            return True

    def _move(self, server: Server, *, first: bool) -> None:
        with self._lock:
            others = [other for other in self._servers if other is not server]
            self._servers = [server, *others] if first else [*others, server]

    def _note_limit(self, biz: str, reply: Reply) -> RateLimitedError:
        error = RateLimitedError(describe(reply))
        error.status = reply.status
        error.retry_after = reply.number("Retry-After") or 1
        now = time.monotonic()
        with self._lock:
            limits = {name: until for name, until in self._limited_until.items() if until > now}
            limits[biz] = max(limits.get(biz, now), now + error.retry_after)
            self._limited_until = limits
        return error

    def _wait_for_limit(self, biz: str) -> None:
        wait = self._limited_until.get(biz, 0.0) - time.monotonic()
        if wait > self._settings.timeout:
            error = RateLimitedError(f"biz {biz!r} is over its max_rate; try again in {wait:.1f} s")
            error.retry_after = wait
            raise error
        if wait > 0:
            self._closed.wait(wait)
