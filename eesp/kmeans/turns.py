"""Several searches share one incumbent, and take turns.

A search is an iterator. After each slice of work it yields an estimate of the seconds that the
slice took, worked out from the size of the problem. The turns follow those estimates and not the
clock, so they are the same in every run.
"""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from eesp._core.search import Deadline
from eesp.kmeans.incumbent import Incumbent

_SECONDS_PER_SLICE = 0.008


class Turn(NamedTuple):
    """A search begins after ``delay`` seconds, and then gets time in proportion to ``share``."""

    search: Iterator[float]
    share: float = 1.0
    delay: float = 0.0


def in_equal_slices(search: Iterator[object]) -> Iterator[float]:
    """Give the estimates for a search that only pauses, each time after about the same work."""
    return (_SECONDS_PER_SLICE for _ in search)


def take_turns(
    turns: Sequence[Turn], incumbent: Incumbent, deadline: Deadline, floor: float = 0.0
) -> None:
    """Run the searches in turns, always choosing the one that has had least of its share of time.

    It stops when the incumbent is certified or costs less than ``floor``, when time is up, or when
    every search has ended.
    """
    queue = sorted((turn.delay, place) for place, turn in enumerate(turns))
    while queue and not (incumbent.is_certified or incumbent.value < floor or deadline.passed):
        deadline.report(f"gap {1 - incumbent.lower_bound / incumbent.value:.3%}")
        due, place = heapq.heappop(queue)
        seconds = next(turns[place].search, None)
        if seconds is not None:
            heapq.heappush(queue, (due + seconds / turns[place].share, place))
