"""What every exact search shares: its tolerance, its clock and its result."""

import math
import time
from typing import NamedTuple

from eesp.jit import Ints

# A certificate says that no partition is better by more than this share of the value ...
RELATIVE_TOLERANCE = 1e-10
# ... plus this share of the total sum of squares, which matters only for a perfect fit.
ABSOLUTE_TOLERANCE = 1e-24


class Solution(NamedTuple):
    """The best partition that a search found, and what it proved."""

    labels: Ints
    value: float
    lower_bound: float
    complete: bool


class Deadline:
    """A time limit in seconds, counted from now; ``None`` is no limit."""

    def __init__(self, seconds: float | None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self._end
