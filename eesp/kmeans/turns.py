"""Several searches share one incumbent, and take turns.

A search is an iterator. After each slice of work it yields the seconds that such a slice is
reckoned to take. Turns follow that reckoning and not the clock, so they repeat from run to run.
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
    """For a search that pauses after a fixed amount of work."""
    return (_SECONDS_PER_SLICE for _ in search)


def take_turns(
    turns: Sequence[Turn], incumbent: Incumbent, deadline: Deadline, floor: float = 0.0
) -> None:
    """Until there is a certificate or a cost below ``floor``, time is up, or all searches end."""
    queue = sorted((turn.delay, place) for place, turn in enumerate(turns))
    while queue and not (incumbent.is_certified or incumbent.value < floor or deadline.passed):
        deadline.report(f"gap {1 - incumbent.lower_bound / incumbent.value:.3%}")
        due, place = heapq.heappop(queue)
        seconds = next(turns[place].search, None)
        if seconds is not None:
            heapq.heappush(queue, (due + seconds / turns[place].share, place))
