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
from eesp.regression.alternation import converge, lowest_run, multistart
from eesp.regression.exact import two_lines
from eesp.regression.exact.best_partition import BestPartition, Source
from eesp.regression.groups import Fit, fit_partition, nearest
from eesp.regression.stream import Stream

_ROWS_FOR_STARTS = 2000
# Random starts for the first partition. The search for two lines soon improves on a poor one.
_STARTS = 200
_STARTS_FOR_TWO_LINES = 20
_STARTS_ON_A_SAMPLE = 20
_STARTS_AT_ONCE = 5  # between two looks at the clock
_NOT_QUITE_ZERO = 1e-300
_LEAST_COVARIATE = 1e-100  # whose square, and whose ratio's square, are still floats
# Perfect fits differ only by rounding and can be countless, so they are compared only among so few.
_FEW_PARTITIONS = 10_000


def on_a_line(best: BestPartition, roots: Floats) -> None:
    """Solve a problem with one coefficient, and tell ``best`` the partition and the bound.

    Since (y - b x)² is x² (y/x - b)², this is k-means on the ratios y/x with the weights x². A row
    with x = 0 costs y² in any group. Nothing is done if an x is too small to square.
    """
    x, y = best.data * roots
    has_ratio = best.data[0] != 0
    if not (has_ratio.any() and np.abs(x[has_ratio]).min() > _LEAST_COVARIATE):
        return
    found = segment(y[has_ratio] / x[has_ratio], best.n_groups, x[has_ratio] ** 2)
    labels = np.zeros(len(y), dtype=np.int64)
    labels[has_ratio] = found.labels
    best.offer(labels)
    value = found.value + y[~has_ratio] @ y[~has_ratio]
    error = 8 * ROUNDOFF * math.sqrt(y @ y) + _LEAST_COVARIATE
    best.raise_bound(at_least(value * (1 - SUM_ERROR), error))


def _search_order(labels: Ints) -> Ints:
    """An order that spreads each group evenly, so that every stretch of units holds all groups."""
    turn = np.empty(len(labels))
    for k in range(labels.max() + 1):
        members = np.flatnonzero(labels == k)
        turn[members] = (np.arange(len(members)) + 0.5) / max(len(members), 1)
    return np.argsort(turn, kind="stable")


def _ordered_units(data: Floats, roots: Floats, order: Ints) -> Floats:
    """The weighted units in the order of the search, shape (n, d + 1)."""
    units = np.empty((len(order), len(data)))
    for j, values in enumerate(data):
        scaled = values * roots
        # The bounds take a zero to be exact, so a product that underflowed must not become one.
        has_underflowed = (scaled == 0) & (values != 0)
        units[:, j] = np.where(has_underflowed, _NOT_QUITE_ZERO, scaled)[order]
    return units


def search_repetitively(best: BestPartition, roots: Floats) -> Iterator[None]:
    """Repetitive branch and bound, for any number of groups and covariates.

    It solves the last unit, then the last two, and so on. The minimum of each such suffix bounds
    what those units add to the longer ones. It pauses after each slice of work.
    """
    K = best.n_groups
    d = len(best.data) - 1
    order = _search_order(best.labels)
    back = order.argsort()
    units = _ordered_units(best.data, roots, order)
    last_units = units[-_ROWS_FOR_STARTS:].T.copy()
    first_theta = fit_partition(last_units, best.labels[order[-_ROWS_FOR_STARTS:]], K).theta

    def guess(labels: Ints) -> Suffix:
        """A good partition of the suffix that has one unit more than ``labels``."""
        size = len(labels) + 1
        suffix = np.ascontiguousarray(units[-size:].T)
        previous_theta = fit_partition(suffix, np.append(-1, labels), K).theta
        runs = [converge(suffix, start, size) for start in (previous_theta, first_theta)]
        theta, value = lowest_run(runs)
        guessed, _ = nearest(suffix, theta)
        return Suffix(value if value < math.inf else 0.0, guessed)

    def offer(labels: Ints) -> float:
        return best.offer(labels[back])

    for bound in repetitive(units, np.ones(len(units)), K, d, guess, offer, wary=True):
        best.raise_bound(bound)
        yield


def _first_partition(
    best: BestPartition, roots: Floats, n_starts: int, rng: Generator, deadline: Deadline
) -> Ints:
    """A good partition to prune against, by alternation. Large data are sampled for it."""
    data = best.data
    K = best.n_groups
    rows = rng.permutation(len(roots))[: max(_ROWS_FOR_STARTS, 2 * K * len(data))]
    if len(rows) < len(roots):
        n_starts = _STARTS_ON_A_SAMPLE
    some = data.take(rows, axis=1) * roots[rows]
    runs = [(np.zeros((K, len(data) - 1)), math.inf)]  # in case every criterion overflows
    for _ in range(n_starts // _STARTS_AT_ONCE):
        theta = multistart(some, K, _STARTS_AT_ONCE, Stream(rng)).theta
        _, squares = nearest(some, theta)
        runs.append((theta, squares.sum()))
        if deadline.passed:
            break
    theta, _ = lowest_run(runs)
    labels, _ = nearest(data, theta)
    return labels


def _needs_search(best: BestPartition) -> bool:
    """Whether the partition is neither certified, nor one of very many perfect fits."""
    if best.is_certified:
        return False
    log_partitions = (len(best.labels) - 1) * math.log(best.n_groups)
    return log_partitions <= math.log(_FEW_PARTITIONS) or not best.is_perfect()


def solve_exactly(
    data: Floats,
    n_groups: int,
    rng: Generator,
    deadline: Deadline | None = None,
    weights: Floats | None = None,
    source: Source | None = None,
) -> tuple[Fit, Solution]:
    """Minimise the criterion, in the units of ``source``. ``rng`` affects only the time."""
    deadline = deadline or Deadline(None)
    best = BestPartition(data, weights, n_groups, source)
    roots = best.roots()
    d = len(data) - 1
    is_two_lines = n_groups == 2 and d == 2 and (data[0] == 1).all()
    if n_groups == 1:  # there is only one partition
        best.raise_bound(best.offer(best.labels))
    elif d == 1:
        on_a_line(best, roots)
    if not best.is_certified:
        n_starts = _STARTS_FOR_TWO_LINES if is_two_lines else _STARTS
        best.offer(_first_partition(best, roots, n_starts, rng, deadline))
    if _needs_search(best) and not deadline.passed:
        search = two_lines.search if is_two_lines else search_repetitively
        for _ in search(best, roots):
            deadline.report(f"gap {1 - best.lower_bound / (best.value or 1):.3%}")
            if best.is_certified or deadline.passed:
                break
    solution = best.solution()
    solution = solution._replace(complete=solution.complete or best.is_perfect())
    return Fit(best.labels, best.theta()), solution
