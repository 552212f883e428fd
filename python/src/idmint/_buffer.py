"""The numbers that a client holds for one biz or series, or a few snowflake IDs. It does no I/O."""

import math
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass

from ._errors import IdmintError
from ._pace import UNLIMITED, Pace
from ._protocol import Grant
from ._server import Reply

MAX_SPANS = 100_000  # of one buffer, but for those of one answer
CHECK_AFTER = 5.0  # seconds after which a node is asked about the ranges, in the background
TRUST_FOR = 10.0  # seconds after which a caller waits for that
DROPPING_CODES = ("halted", "unknown_biz", "unauthorized", "invalid")

Key = str | tuple[str, str] | None  # a biz, a biz and one of its series, or snowflake IDs
Outcome = Future[IdmintError | None]  # of work in the background, for threads and event loops to wait on


@dataclass(slots=True)
class Span:
    numbers: range
    renew: float  # when to ask for a newer one; infinite unless it ages
    expires: float  # when it is too old


class Buffer:
    """Everything here needs the holder's lock, but for popping from ``portion`` before the time ``until``.

    Each number goes from a span into the portion once, and leaves the portion by one atomic pop.
    """

    def __init__(self, key: Key, cover: float, now: float) -> None:
        self.key = key
        self.portion: deque[int] = deque()
        self.until = 0.0
        self.pace = Pace(cover, now)
        self.spans: deque[Span] = deque()
        self.left = 0  # in spans
        self.worked = False  # a fetch has succeeded
        self.late = False  # no newer range could be had promptly, so aged ones serve
        self.forgotten = False

        self.fetching: Outcome | None = None
        self.fetch_after = 0.0  # no fetch ahead before then, since the last one failed
        self.max_count = UNLIMITED  # the biz's, once a server has named it
        self.throttle = UNLIMITED  # the most to fetch since a 429

        self.checking: Outcome | None = None
        self.checked = now  # when a node last vouched for the ranges, or could not be reached
        self.epoch = ""

        self._portion_size = 0
        self._portion_span: Span | None = None

    @property
    def names(self) -> tuple[str, str | None]:
        """The biz and the series."""
        return self.key if isinstance(self.key, tuple) else (self.key or "", None)

    def begin_portion(self, now: float) -> int:
        """Returns the portion's first number. The buffer must hold some, and the last portion must have ended."""
        span = self.spans[0]
        numbers = span.numbers[: self.pace.portion()]
        span.numbers = span.numbers[len(numbers) :]
        if not span.numbers:
            self.spans.popleft()
        self.left -= len(numbers)
        self._portion_size = len(numbers)
        self._portion_span = span

        self.until = math.inf if self.late else _first_after(now, span.renew, span.expires)
        if self.key is not None:
            self.until = min(self.until, _first_after(now, self.checked + CHECK_AFTER, self.checked + TRUST_FOR))
        self.portion.extend(numbers[1:])
        return numbers[0]

    def end_portion(self, now: float) -> None:
        """Takes back what is left of the portion, and measures the rate."""
        self.until = 0.0
        unused = []
        try:
            while True:
                unused.append(self.portion.pop())  # callers pop at the other end, so these are consecutive
        except IndexError:
            pass
        span = self._portion_span
        if unused and span is not None:
            step = span.numbers.step
            self.spans.appendleft(Span(range(unused[-1], unused[0] + step, step), span.renew, span.expires))
            self.left += len(unused)
        self.pace.count(self._portion_size - len(unused), now)
        self._portion_size = 0

    def drop(self, now: float) -> None:
        self.end_portion(now)
        self.spans.clear()
        self.left = 0

    def has_only_aged(self, since: float) -> bool:
        """Whether a biz's newest range was too old when a caller came. Old snowflake IDs are of no use at all."""
        return self.key is not None and bool(self.spans) and self.spans[-1].expires < since

    def drop_aged(self, since: float) -> bool:
        """Drops the spans that were too old when a caller came, and says whether one is left that can serve it.

        Those of a biz are kept until a newer one arrives.
        """
        if self.has_only_aged(since):
            return self.late
        while self.spans and self.spans[0].expires < since:
            self.left -= len(self.spans.popleft().numbers)
        return self.left > 0

    def needs_refill(self, now: float) -> bool:
        """For a buffer that holds some numbers."""
        if now < self.fetch_after or len(self.spans) >= MAX_SPANS:
            return False
        return self.left <= self.pace.due() or now >= self.spans[-1].renew

    def notice(self, reply: Reply, now: float) -> None:
        """Keeps rule V11: ranges are dropped when a node says that their biz has changed."""
        code = reply.header("Idmint-Code")
        epoch = reply.header("Idmint-Epoch")
        only_too_many = code == "invalid" and reply.number("Idmint-Max-Count") is not None
        if code in DROPPING_CODES and not only_too_many:
            self.drop(now)
        elif epoch or reply.status == 200:
            if epoch != self.epoch:
                self.drop(now)
            self.epoch = epoch
            self.checked = max(self.checked, reply.sent)

    def add(self, grant: Grant, now: float) -> None:
        self.end_portion(now)
        held_never_age = bool(self.spans) and self.spans[-1].expires == math.inf
        if grant.epoch != self.epoch or (grant.life is not None and (self.late or held_never_age)):
            self.drop(now)
        # Later news was of ranges that are gone. These may have been drawn just before a halt.
        if not self.spans:
            self.checked = grant.sent
        self.epoch = grant.epoch
        self.pace.life = grant.life
        life = math.inf if grant.life is None else grant.life
        for numbers in grant.ranges:
            self._append(Span(numbers, grant.sent + life * 0.75, grant.sent + life))
        self.worked = True
        self.late = False

    def _append(self, span: Span) -> None:
        self.left += len(span.numbers)
        if self.spans:
            last = self.spans[-1]
            step = last.numbers.step
            continues = step == span.numbers.step and last.numbers[-1] + step == span.numbers[0]
            if continues and last.expires == span.expires:
                last.numbers = range(last.numbers.start, span.numbers.stop, step)
                return
        self.spans.append(span)


def _first_after(now: float, sooner: float, later: float) -> float:
    return sooner if now < sooner else later
