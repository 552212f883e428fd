"""How many numbers to hold.

A fetch is 16 times what was issued in the last 8% of a cover, and the next is due when nine tenths of that is left.
So at a steady rate a client holds from 1.15 to 2.43 covers.
"""

from typing import NamedTuple

FACTOR = 16
FIRST_SIZE = 100
UNLIMITED = 2**62
MAX_PORTION = 1024
INSTANT = 1e-9  # keeps a division from being by zero


class Tally(NamedTuple):
    """How many numbers had been issued by some time."""

    at: float
    issued: int


class Pace:
    def __init__(self, cover: float, now: float) -> None:
        self.most = UNLIMITED  # in one fetch
        self.life: float | None = None  # of the last range, if it ages
        self._window = cover * 0.08
        self._issued = 0
        self._older = Tally(now, 0)
        self._newer = Tally(now, 0)  # less than a window old
        self._drawn = 0.0  # in the last window
        self._span = INSTANT  # the part of the window that was measured

    def count(self, issued: int, now: float) -> None:
        self._issued += issued
        if now - self._newer.at >= self._window:
            self._older = self._newer
            self._newer = Tally(now, self._issued)
        elapsed = max(now - self._older.at, INSTANT)
        self._span = min(elapsed, self._window)
        self._drawn = (self._issued - self._older.issued) * self._span / elapsed
        lately = self._issued - self._newer.issued
        if lately > self._drawn:  # after a quiet time
            self._drawn = lately
            self._span = max(now - self._newer.at, INSTANT)

    def size(self) -> int:
        """Of the next fetch. If ranges age, it is what would be issued in the life of one."""
        times = FACTOR if self.life is None else min(FACTOR, self.life / self._span)
        return min(max(int(times * self._drawn), FIRST_SIZE), self.most)

    def due(self) -> int:
        """How many numbers are left when the next fetch begins."""
        size = self.size()
        return size - size // 10

    def portion(self) -> int:
        """How many numbers to issue before the rate is measured again."""
        by_rate = min(int(self._drawn) // 16, self.size() // 10, MAX_PORTION)
        return max(by_rate, min(10, self.most // 10 + 1))
