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
# Searches close their gap to this share. The rest of the tolerance is left for rounding.
SEARCH_TOLERANCE = 4e-11
# The relative error allowed in a sum of positive terms. Each solver bounds its own cancellation.
SUM_ERROR = 1e-11
ROUNDOFF = 2.0**-53  # the greatest relative error of one floating-point operation
_REPORT_EVERY = 2.0  # seconds


class Solution(NamedTuple):
    """The best partition that a search found, and what it proved."""

    labels: Ints
    value: float
    lower_bound: float
    complete: bool  # whether the bound certifies the partition


def rounded(value: Fraction) -> float:
    """The nearest float, or infinity if the value is too large for one."""
    return float(value) if value <= sys.float_info.max else math.inf


def conclusion(labels: Ints, value: Fraction, bound: Fraction) -> Solution:
    """Decide whether a bound certifies a partition, and round the bound down to a float.

    The value and the bound are fractions, because a sum of squares of floats may itself be too
    large or too small for a float.
    """
    complete = bound >= value * (1 - Fraction(RELATIVE_TOLERANCE))
    floor = min(bound, value) * (1 - Fraction(SUM_ERROR))
    return Solution(labels, rounded(value), math.nextafter(rounded(floor), 0), complete)


def within_gap(value: float, gap: float) -> float:
    """The lower bound that would prove ``value`` to be within the share ``gap`` of the optimum.

    It is a little higher than ``value * (1 - gap)``, to leave room for rounding.
    """
    return value * min(1 - gap + 2 * RELATIVE_TOLERANCE, 1)


class Deadline:
    """A time limit in seconds, counted from now; ``None`` is no limit.

    It also prints the progress reports of a search, if ``verbose`` is set.
    """

    def __init__(self, seconds: float | None, verbose: bool = False) -> None:
        self._start = time.monotonic()
        self._end = math.inf if seconds is None else self._start + seconds
        self._next_report = self._start + _REPORT_EVERY if verbose else math.inf

    def part(self, share: float) -> "Deadline":
        """A limit that takes a share of the time that is left."""
        earlier = copy.copy(self)
        earlier._end = time.monotonic() + share * self.remaining
        return earlier

    def report(self, progress: str) -> None:
        """Print a line to standard error, if a report is due."""
        now = time.monotonic()
        if now >= self._next_report:
            self._next_report = now + _REPORT_EVERY
            print(f"eesp: {now - self._start:.0f} s, {progress}", file=sys.stderr)

    @property
    def remaining(self) -> float:
        """The seconds that are left."""
        return max(self._end - time.monotonic(), 0.0)

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self._end
