"""The certified minimiser of the clusterwise least-squares criterion.

With one coefficient it is k-means on a line, and with two lines a geometric search. Anything else
goes to repetitive branch and bound.

Orujov, section 3.1.
"""

import numpy as np
from numpy.random import Generator

from eesp._core.branch_and_bound import Suffix, repetitive
from eesp._core.jit import Floats, Ints
from eesp._core.search import ABSOLUTE_TOLERANCE, Deadline, Solution
from eesp._core.segmentation import segment
from eesp.regression.alternation import converge, multistart
from eesp.regression.exact.two_lines import solve_two_lines
from eesp.regression.groups import Fit, criterion, fit_partition, nearest

_ROWS_FOR_STARTS = 2000


def _solve_one_coefficient(data: Floats, n_groups: int) -> Solution:
    """(y - b x)² is x² (y/x - b)², so this is weighted k-means on a line; x = 1 is location."""
    x, y = data
    moving = x != 0
    ratios = y[moving] / x[moving]
    labels = np.zeros(len(y), dtype=np.int64)
    n_runs = min(n_groups, len(np.unique(ratios)))
    labels[moving] = segment(ratios, n_runs, x[moving] ** 2).labels
    value = criterion(data, labels)
    return Solution(labels, value, value, True)


def _search_order(data: Floats, start: Fit) -> Ints:
    """Deal from the groups in turn, so that every stretch of units holds all of them."""
    turn = np.empty(len(start.labels))
    for k in range(len(start.theta)):
        members = np.flatnonzero(start.labels == k)
        turn[members] = (np.arange(len(members)) + 0.5) / max(len(members), 1)
    return np.argsort(turn, kind="stable")


def solve_repetitively(data: Floats, start: Fit, deadline: Deadline) -> Solution:
    """Repetitive branch and bound, for any number of groups and covariates."""
    (n_groups, d), n = start.theta.shape, data.shape[1]
    order = _search_order(data, start)
    units = np.ascontiguousarray(data.T[order])

    def guess(labels: Ints) -> Suffix:
        suffix = np.ascontiguousarray(units[-len(labels) - 1 :].T)
        previous = fit_partition(suffix, np.append(-1, labels), n_groups).theta
        runs = (converge(suffix, theta, len(labels) + 1) for theta in (previous, start.theta))
        theta, value = min(runs, key=lambda run: run[1])
        return Suffix(value, nearest(suffix, theta)[0])

    for solved in repetitive(units, np.ones(n), n_groups, d, guess):
        if len(solved.labels) < n and deadline.passed:
            value = criterion(data, start.labels)
            return Solution(start.labels, value, min(solved.value, value), False)
    labels = solved.labels[np.argsort(order)]
    value = criterion(data, labels)
    return Solution(labels, value, value, True)


def _first_partition(data: Floats, n_groups: int, n_starts: int, rng: Generator) -> Fit:
    if data.shape[1] <= (size := max(_ROWS_FOR_STARTS, 2 * n_groups * len(data))):
        return multistart(data, n_groups, n_starts, rng)
    some = data.take(rng.choice(data.shape[1], size, replace=False), axis=1)
    theta = multistart(some, n_groups, 20, rng).theta
    return fit_partition(data, nearest(data, theta)[0], n_groups)


def solve_exactly(
    data: Floats, n_groups: int, rng: Generator, time_limit: float | None = None
) -> Solution:
    """Minimise the criterion. ``rng`` finds a first partition, and affects only the time."""
    deadline = Deadline(time_limit)
    d = len(data) - 1
    if d == 1:
        return _solve_one_coefficient(data, n_groups)
    two_lines = n_groups == d == 2 and bool((data[0] > 0).all())
    start = _first_partition(data, n_groups, 20 if two_lines else 200, rng)
    value = criterion(data, start.labels)
    if n_groups == 1 or value <= ABSOLUTE_TOLERANCE * (data[-1] ** 2).sum():
        return Solution(start.labels, value, value, True)
    if two_lines:
        return solve_two_lines(data, start.labels, deadline)
    return solve_repetitively(data, start, deadline)
