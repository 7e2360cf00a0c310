"""What every exact search shares: its tolerance, its clock and its result."""

import copy
import math
import sys
import time
from typing import NamedTuple

from eesp._core.jit import Ints

# A certificate says that no partition is better by more than this share of the value ...
RELATIVE_TOLERANCE = 1e-10
# ... plus this share of the total sum of squares, which matters only for a perfect fit.
ABSOLUTE_TOLERANCE = 1e-24
_REPORT_EVERY = 2.0


class Solution(NamedTuple):
    """The best partition that a search found, and what it proved."""

    labels: Ints
    value: float
    lower_bound: float
    complete: bool


class Deadline:
    """A time limit in seconds, counted from now; ``None`` is no limit."""

    def __init__(self, seconds: float | None, verbose: bool = False) -> None:
        self._start = time.monotonic()
        self._end = math.inf if seconds is None else self._start + seconds
        self._next_report = self._start + _REPORT_EVERY if verbose else math.inf

    def part(self, share: float) -> "Deadline":
        """A limit that takes a share of the time that is left."""
        earlier, now = copy.copy(self), time.monotonic()
        earlier._end = now + share * (self._end - now)
        return earlier

    def report(self, progress: str) -> None:
        if (now := time.monotonic()) >= self._next_report:
            self._next_report = now + _REPORT_EVERY
            print(f"eesp: {now - self._start:.0f} s, {progress}", file=sys.stderr)

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self._end
