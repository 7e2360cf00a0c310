"""Exact k-means on a line: the best split of sorted values into contiguous runs.

Optimal clusters on a line are intervals, so the best cost of a prefix in k runs is the least, over
the last run's start, of that run's cost plus the best in k - 1 runs before it.

Wang and Song (2011), The R Journal 3; Raykov and Little, appendix H.1.
"""

from collections.abc import Iterator

import numpy as np

from eesp._core.jit import Floats, Ints, inlined, inner, kernel
from eesp._core.search import Solution

_FEWEST_TO_BIN = 2000


@inlined
def _add(high: float, low: float, other_high: float, other_low: float) -> tuple[float, float]:
    """Add two numbers that are each held as a rounded value and its rounding error."""
    total = high + other_high
    moved = total - high
    error = (high - (total - moved)) + (other_high - moved) + low + other_low
    rounded = total + error
    return rounded, error - (rounded - total)


@inlined
def _multiply(a: float, b: float) -> tuple[float, float]:
    """A product and its rounding error (Dekker)."""
    a_wide, b_wide = 134217729.0 * a, 134217729.0 * b
    a_high, b_high = a_wide - (a_wide - a), b_wide - (b_wide - b)
    a_low, b_low = a - a_high, b - b_high
    product = a * b
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


@kernel
def _prefix_sums(values: Floats, weights: Floats) -> Floats:
    """Running sums of w, w x and w x², to twice the usual precision."""
    sums = np.zeros((len(values) + 1, 6))
    for i in range(len(values)):
        first, first_error = _multiply(weights[i], values[i])
        second, second_error = _multiply(first, values[i])
        second_error += first_error * values[i]
        sums[i + 1, 0], sums[i + 1, 5] = _add(sums[i, 0], sums[i, 5], weights[i], 0.0)
        sums[i + 1, 1], sums[i + 1, 2] = _add(sums[i, 1], sums[i, 2], first, first_error)
        sums[i + 1, 3], sums[i + 1, 4] = _add(sums[i, 3], sums[i, 4], second, second_error)
    return sums


@inlined
def _moments(sums: Floats, start: int, stop: int, origin: float) -> tuple[float, float, float]:
    """Weight, sum and sum of squares of a run about a nearby origin, free of cancellation."""
    weight, weight_low = _add(sums[stop, 0], sums[stop, 5], -sums[start, 0], -sums[start, 5])
    first, first_low = _add(sums[stop, 1], sums[stop, 2], -sums[start, 1], -sums[start, 2])
    second, second_low = _add(sums[stop, 3], sums[stop, 4], -sums[start, 3], -sums[start, 4])
    shift, shift_low = _multiply(weight, origin)
    centred, centred_low = _add(first, first_low, -shift, -shift_low - weight_low * origin)
    both, both_low = _add(first, first_low, centred, centred_low)
    cross, cross_low = _multiply(both, origin)
    return weight, centred, (second - cross) + (second_low - cross_low - both_low * origin)


@inner
def _best_start(
    values: Floats, weights: Floats, sums: Floats, before: Floats, stop: int, low: int, high: int
) -> tuple[float, int]:
    """The best place in low..high for the last run of values[:stop] to start."""
    origin = values[high]
    weight, first, second = _moments(sums, high, stop, origin)
    best, where = before[high] + second - first * first / weight, high
    for start in range(high - 1, low - 1, -1):
        offset = values[start] - origin
        weight += weights[start]
        first += weights[start] * offset
        second += weights[start] * offset * offset
        cost = before[start] + second - first * first / weight
        if cost <= best:
            best, where = cost, start
    return best, where


@kernel
def _add_run(
    values: Floats, weights: Floats, sums: Floats, before: Floats, places: Ints
) -> tuple[Floats, Ints]:
    """From the best cost of some prefixes, that of others in one run more, and where it starts.

    ``places`` holds the first and last start, and the first and last stop. The last run's start
    never moves left as the prefix grows, so each prefix is solved between two that are solved.
    """
    earliest, latest, first, last = places[0], places[1], places[2], places[3]
    count, step = last - first + 1, 1
    cost, starts = np.empty(len(before)), np.empty(count, np.int64)
    while 2 * step <= count:
        step *= 2
    while step:
        for j in range(step - 1, count, 2 * step):
            high = min(starts[j + step] if j + step < count else latest, first + j - 1)
            low = min(starts[j - step] if j >= step else earliest, high)
            cost[first + j], starts[j] = _best_start(
                values, weights, sums, before, first + j, low, high
            )
        step //= 2
    return cost, starts


def _runs(values: Floats, weights: Floats, windows: Ints) -> Iterator[tuple[Floats, Ints]]:
    """For each run in turn, the best costs and starts for the stops in its window."""
    sums, cost = _prefix_sums(values, weights), np.zeros(len(values) + 1)
    for run in range(len(windows) - 1):
        cost, starts = _add_run(values, weights, sums, cost, windows[run : run + 2].ravel())
        yield cost, starts


def _all_windows(n: int, n_runs: int) -> Ints:
    """Row k holds the first and last place at which k runs can end."""
    windows = np.arange(n_runs + 1)[:, None] + np.array([0, n - n_runs])
    windows[0, 1], windows[-1, 0] = 0, n
    return windows


def _narrowed(values: Floats, weights: Floats, windows: Ints) -> Ints:
    """Rule most places out, by solving the problem on bins.

    An optimal cut lies midway between two means. Moving it to the edge of its bin costs at most
    twice their distance times the bin's width and weight. So only edges that are within that much
    of the best binned partition can be next to an optimal cut.
    """
    n, n_runs, half = len(values), len(windows) - 1, int(4 * np.sqrt(len(values)))
    even = values.searchsorted(np.linspace(values[0], values[-1], half, endpoint=False))
    edges = np.union1d(even, np.linspace(0, n, half).astype(np.int64))
    masses, m = np.add.reduceat(weights, edges[:-1]), len(edges) - 1
    means = np.add.reduceat(weights * values, edges[:-1]) / masses
    slack = (
        2 * (values[-1] - values[0]) * (masses * (values[edges[1:] - 1] - values[edges[:-1]])).max()
    )
    every_stop = np.array([[0, 0], *([k, m] for k in range(1, n_runs + 1))])

    def prefix_costs(means: Floats, masses: Floats) -> Floats:
        costs = np.array([cost for cost, _ in _runs(means, masses, every_stop)])
        return np.where(np.arange(m + 1) > np.arange(1, n_runs + 1)[:, None], costs, 0.0)

    ahead, behind = prefix_costs(means, masses), prefix_costs(-means[::-1], masses[::-1].copy())
    possible = ahead[:-1] + behind[-2::-1, ::-1] <= (ahead[-1, -1] + slack) * (1 + 1e-9)
    firsts, lasts = possible.argmax(axis=1), m - possible[:, ::-1].argmax(axis=1)
    narrow, ranks = windows.copy(), np.arange(n_runs + 1)
    narrow[1:-1] = np.column_stack([edges[firsts], edges[np.minimum(lasts + 1, m)]])
    narrow = narrow.clip(windows[:, :1], windows[:, 1:])
    narrow[:, 0] = np.maximum.accumulate(narrow[:, 0] - ranks) + ranks  # no run is empty
    return narrow


def _rank_among(values: Floats, thresholds: Floats) -> Ints:
    if len(thresholds) > 50:
        return thresholds.searchsorted(values, side="right")
    # On unsorted values, a few comparisons are far faster than bisection.
    return sum((values >= t for t in thresholds), np.zeros(len(values), np.uint8)).astype(np.int64)


def segment(values: Floats, n_runs: int, weights: Floats | None = None) -> Solution:
    """The partition of numbers into ``n_runs`` groups with the least sum of squares.

    Takes O(K n log n) time at worst. Groups are numbered from left to right.
    """
    if weights is None:
        distinct, counts = np.unique(values, return_counts=True)
        weights = counts.astype(np.float64)
    else:
        distinct, inverse = np.unique(values, return_inverse=True)
        weights = np.bincount(inverse, weights).astype(np.float64)
    if len(distinct) < n_runs:
        raise ValueError(f"{len(distinct)} distinct values cannot form {n_runs} groups.")
    centred = distinct - np.clip(0.0, distinct[0], distinct[-1])
    windows = _all_windows(len(distinct), n_runs)
    if n_runs > 1 and len(distinct) >= max(_FEWEST_TO_BIN, n_runs**2):
        windows = _narrowed(centred, weights, windows)
    layers = [(cost[-1], starts) for cost, starts in _runs(centred, weights, windows)]
    cuts = [len(distinct)]
    for run in range(n_runs - 1, 0, -1):
        cuts.append(layers[run][1][cuts[-1] - windows[run + 1, 0]])
    value = max(float(layers[-1][0]), 0.0)
    return Solution(_rank_among(values, distinct[cuts[:0:-1]]), value, value, True)
