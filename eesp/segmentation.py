"""Exact k-means on a line: the best split of sorted values into contiguous runs."""

import numpy as np

from eesp.jit import Floats, Ints, inlined, inner, kernel
from eesp.search import Solution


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
    values: Floats, weights: Floats, sums: Floats, before: Floats, n_before: int, only_whole: bool
) -> tuple[Floats, Ints]:
    """From the best cost of each prefix in n_before runs, that in one more, and where it starts.

    The last run's start never moves left as the prefix grows, so each prefix is solved
    between two that are solved already.
    """
    n = len(values)
    cost = np.full(n + 1, np.inf)
    starts = np.full(n + 1, n_before, np.int64)
    latest = n - 1 if n_before else 0
    cost[n], starts[n] = _best_start(values, weights, sums, before, n, n_before, latest)
    step = 0 if only_whole else 1
    while 0 < 2 * step < n - n_before:
        step *= 2
    while step:
        for stop in range(n_before + step, n, 2 * step):
            high = min(starts[min(stop + step, n)], stop - 1)
            low = min(starts[stop - step], high)
            cost[stop], starts[stop] = _best_start(values, weights, sums, before, stop, low, high)
        step //= 2
    return cost, starts


def segment(values: Floats, n_runs: int, weights: Floats | None = None) -> Solution:
    """The partition of numbers into ``n_runs`` groups with the least sum of squares.

    Takes O(K n log n) time. Groups are numbered from left to right.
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
    sums = _prefix_sums(centred, weights)
    cost = np.zeros(len(distinct) + 1)
    starts = []
    for run in range(n_runs):
        cost, start = _add_run(centred, weights, sums, cost, run, run == n_runs - 1)
        starts.append(start)
    cuts = [len(distinct)]
    for start in starts[:0:-1]:
        cuts.append(start[cuts[-1]])
    labels = np.searchsorted(distinct[cuts[:0:-1]], values, side="right")
    value = max(float(cost[-1]), 0.0)
    return Solution(labels, value, value, True)
