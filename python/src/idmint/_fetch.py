"""The requests that fill one buffer."""

from collections.abc import Callable

from ._buffer import Buffer
from ._errors import ExhaustedError, InvalidError, RateLimitedError, UnavailableError
from ._pace import FIRST_SIZE, UNLIMITED
from ._pool import Pool
from ._protocol import Grant, range_request, read_numbers, read_ranges, snowflake_request
from ._server import Reply

MAX_REQUEST = 1_000_000
MAX_SNOWFLAKES = 10_000
ROOM_SHARE = 1000  # a fetch takes at most a thousandth of what is left below the ceiling


class Fetch:
    """One fetch, which may take many requests. A buffer has one at a time, which owns its max_count and throttle."""

    def __init__(self, pool: Pool, buffer: Buffer, snowflake_age: float, notice: Callable[[Reply], None]) -> None:
        self.wanted = min(buffer.pace.size(), buffer.throttle)  # still to fetch
        self.most = UNLIMITED  # that a later fetch should take
        self._pool = pool
        self._buffer = buffer
        self._snowflake_age = snowflake_age
        self._notice = notice
        self._limited = False

    def step(self) -> Grant:
        """Makes a round, and further ones for as long as asking for fewer may help at once."""
        while True:
            count = min(self.wanted, MAX_REQUEST)
            try:
                grant = self._round(count)
            except InvalidError as error:
                if not error.max_count or error.max_count >= count:
                    raise
                self._buffer.max_count = error.max_count
                self.wanted = error.max_count
            except ExhaustedError:
                if count == 1:
                    raise
                self.wanted = count // 2
            except RateLimitedError as error:
                if error.status is not None:  # a server's answer, and not the wait that follows one
                    self.wanted = max(count // 2, 1)
                    self._buffer.throttle = self.wanted
                self._limited = True
                raise
            except UnavailableError as error:
                if error.store_down:  # the node may still hold enough for a smaller request
                    self.wanted = max(count // 2, min(count, FIRST_SIZE))
                raise
            else:
                self._count(grant, count)
                return grant

    def _count(self, grant: Grant, count: int) -> None:
        self.most = self._buffer.max_count
        if grant.room is not None:
            self.most = min(self.most, max(grant.room // ROOM_SHARE, FIRST_SIZE))
        if self._buffer.key is None:
            self.most = MAX_SNOWFLAKES
        self.wanted = min(self.wanted, self.most) - count
        if not self._limited:
            self._buffer.throttle = min(self._buffer.throttle * 2, UNLIMITED)

    def _round(self, count: int) -> Grant:
        if self._buffer.key is None:
            return self._pool.round(snowflake_request(count), lambda reply: self._read_snowflakes(reply, count))
        request = range_request(*self._buffer.names, count)
        return self._pool.round(request, lambda reply: read_ranges(reply, count), self._notice)

    def _read_snowflakes(self, reply: Reply, count: int) -> Grant:
        ranges = [range(number, number + 1) for number in read_numbers(reply, count)]
        return Grant(ranges, reply.sent, self._snowflake_age)
