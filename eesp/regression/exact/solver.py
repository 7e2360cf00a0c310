"""The certified minimiser of the clusterwise least-squares criterion.

With one coefficient it is k-means on a line, and with two lines a geometric search. Anything else
goes to repetitive branch and bound.

Orujov, section 3.1.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from eesp._core.branch_and_bound import Suffix, repetitive
from eesp._core.jit import Floats, Ints
from eesp._core.least_squares import at_least
from eesp._core.search import ROUNDOFF, SUM_ERROR, Deadline, Solution
from eesp._core.segmentation import segment
from eesp.regression.alternation import converge, multistart
from eesp.regression.exact import two_lines
from eesp.regression.exact.incumbent import Incumbent, Source
from eesp.regression.groups import Fit, fit_partition, nearest
from eesp.regression.stream import Stream

_ROWS_FOR_STARTS = 2000
_LEAST_COVARIATE = 1e-100  # whose square, and whose ratio's square, are still floats
# Perfect fits differ only by rounding and can be countless, so they are compared only among so few.
_FEW_PARTITIONS = 10_000


def on_a_line(incumbent: Incumbent, roots: Floats) -> None:
    """(y - b x)² is x² (y/x - b)², so this is weighted k-means on a line; x = 1 is location."""
    x, y = incumbent.data * roots
    moving, labels = incumbent.data[0] != 0, np.zeros(len(y), dtype=np.int64)
    if moving.any() and np.abs(x[moving]).min() > _LEAST_COVARIATE:
        found = segment(y[moving] / x[moving], incumbent.n_groups, x[moving] ** 2)
        labels[moving], value = found.labels, found.value + y[~moving] @ y[~moving]
        incumbent.offer(labels)
        error = 8 * ROUNDOFF * math.sqrt(y @ y) + _LEAST_COVARIATE
        incumbent.raise_bound(at_least.py_func(value * (1 - SUM_ERROR), error))  # type: ignore[attr-defined]


def _search_order(labels: Ints) -> Ints:
    """Deal from the groups in turn, so that every stretch of units holds all of them."""
    turn = np.empty(len(labels))
    for k in range(labels.max() + 1):
        members = np.flatnonzero(labels == k)
        turn[members] = (np.arange(len(members)) + 0.5) / max(len(members), 1)
    return np.argsort(turn, kind="stable")


def search_repetitively(incumbent: Incumbent, roots: Floats) -> Iterator[None]:
    """For any number of groups and covariates."""
    K, order, start = incumbent.n_groups, _search_order(incumbent.labels), incumbent.labels
    units, back = np.empty(incumbent.data.shape[::-1]), order.argsort()
    for column, values in zip(units.T, incumbent.data, strict=True):
        scaled = values * roots
        column[:] = np.where((scaled == 0) & (values != 0), 1e-300, scaled)[
            order
        ]  # not a true zero
    lines = fit_partition(
        units[-_ROWS_FOR_STARTS:].T.copy(), start[order[-_ROWS_FOR_STARTS:]], K
    ).theta

    def guess(labels: Ints) -> Suffix:
        suffix = np.ascontiguousarray(units[-len(labels) - 1 :].T)
        previous = fit_partition(suffix, np.append(-1, labels), K).theta
        runs = (converge(suffix, theta, len(labels) + 1) for theta in (previous, lines))
        theta, value = min(runs, key=lambda run: run[1])
        return Suffix(value if value < math.inf else 0.0, nearest(suffix, theta)[0])

    def offer(labels: Ints) -> float:
        return incumbent.offer(labels[back])

    d = len(incumbent.data) - 1
    for bound in repetitive(units, np.ones(len(units)), K, d, guess, offer, wary=True):
        incumbent.raise_bound(bound)
        yield


def _first_partition(
    incumbent: Incumbent, roots: Floats, n_starts: int, rng: Generator, deadline: Deadline
) -> Ints:
    data, K = incumbent.data, incumbent.n_groups
    rows = rng.permutation(len(roots))[: max(_ROWS_FOR_STARTS, 2 * K * len(data))]
    some, best = data.take(rows, axis=1) * roots[rows], (math.inf, np.zeros((K, len(data) - 1)))
    for _ in range(n_starts // 5 if len(rows) == len(roots) else 4):
        theta = multistart(some, K, 5, Stream(rng)).theta
        best = min(best, (nearest(some, theta)[1].sum(), theta), key=lambda run: run[0])
        if deadline.passed:
            break
    return nearest(data, best[1])[0]


def solve_exactly(
    data: Floats,
    n_groups: int,
    rng: Generator,
    deadline: Deadline | None = None,
    weights: Floats | None = None,
    source: Source | None = None,
) -> tuple[Fit, Solution]:
    """Minimise the criterion, in the units of ``source``. ``rng`` affects only the time."""
    incumbent, deadline = Incumbent(data, weights, n_groups, source), deadline or Deadline(None)
    roots, is_planar = incumbent.roots(), n_groups == len(data) - 1 == 2 and (data[0] == 1).all()
    if n_groups == 1:
        incumbent.raise_bound(incumbent.offer(incumbent.labels))
    elif len(data) == 2:
        on_a_line(incumbent, roots)
    if not incumbent.is_certified:
        incumbent.offer(_first_partition(incumbent, roots, 20 if is_planar else 200, rng, deadline))
    is_perfect = not incumbent.is_certified and incumbent.is_perfect()
    is_small = (len(roots) - 1) * math.log(n_groups) <= math.log(_FEW_PARTITIONS)
    if not incumbent.is_certified and (is_small or not is_perfect) and not deadline.passed:
        for _ in (two_lines.search if is_planar else search_repetitively)(incumbent, roots):
            deadline.report(f"gap {1 - incumbent.lower_bound / (incumbent.value or 1):.3%}")
            if incumbent.is_certified or deadline.passed:
                break
    solution = incumbent.solution()
    solution = solution._replace(complete=solution.complete or incumbent.is_perfect())
    return Fit(incumbent.labels, incumbent.theta()), solution
