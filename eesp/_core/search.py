"""What every exact search shares: its tolerance, its clock and its result."""

import copy
import math
import sys
import time
from fractions import Fraction
from typing import NamedTuple

from eesp._core.jit import Ints

# A certificate says that no partition is better by more than this share of the value.
RELATIVE_TOLERANCE = 1e-10
# Searches close their gap to this share, which leaves the rest for rounding ...
SEARCH_TOLERANCE = 4e-11
# ... of which this much is for sums of positive terms. Each solver bounds what cancels.
SUM_ERROR = 1e-11
ROUNDOFF = 2.0**-53
_REPORT_EVERY = 2.0


class Solution(NamedTuple):
    """The best partition that a search found, and what it proved."""

    labels: Ints
    value: float
    lower_bound: float
    complete: bool


def rounded(value: Fraction) -> float:
    return float(value) if value <= sys.float_info.max else math.inf


def conclusion(labels: Ints, value: Fraction, bound: Fraction) -> Solution:
    """Fractions, since the cost of ordinary floats need not be within the range of one."""
    complete = bound >= value * (1 - Fraction(RELATIVE_TOLERANCE))
    floor = min(bound, value) * (1 - Fraction(SUM_ERROR))
    return Solution(labels, rounded(value), math.nextafter(rounded(floor), 0), complete)


def within_gap(value: float, gap: float) -> float:
    """The bound that shows ``value`` to be within this share of the optimum, after rounding."""
    return value * min(1 - gap + 2 * RELATIVE_TOLERANCE, 1)


class Deadline:
    """A time limit in seconds, counted from now; ``None`` is no limit."""

    def __init__(self, seconds: float | None, verbose: bool = False) -> None:
        self._start = time.monotonic()
        self._end = math.inf if seconds is None else self._start + seconds
        self._next_report = self._start + _REPORT_EVERY if verbose else math.inf

    def part(self, share: float) -> "Deadline":
        """A limit that takes a share of the time that is left."""
        earlier, now = copy.copy(self), time.monotonic()
        earlier._end = now + share * self.remaining
        return earlier

    def report(self, progress: str) -> None:
        if (now := time.monotonic()) >= self._next_report:
            self._next_report = now + _REPORT_EVERY
            print(f"eesp: {now - self._start:.0f} s, {progress}", file=sys.stderr)

    @property
    def remaining(self) -> float:
        return max(self._end - time.monotonic(), 0.0)

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self._end
