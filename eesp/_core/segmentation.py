"""Exact k-means on a line: the best split of sorted values into contiguous runs.

Optimal clusters on a line are intervals, so the best cost of a prefix in k runs is the least, over
the last run's start, of that run's cost plus the best in k - 1 runs before it. With a penalty for
each run, k drops out and one pass is enough.

A run's cost is merged from those of its parts, in a segment tree, about one of its own values.
Nothing is subtracted from a total, so each cost is right to a few roundoffs of itself, whatever
lies outside the run.

The run ``values[start:stop]`` is named by its *start* and its *stop*, as a slice is.

Wang and Song (2011), The R Journal 3; Raykov and Little, appendix H.1.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eesp._core.jit import Floats, Ints, inlined, kernel
from eesp._core.search import Solution

_FEWEST_TO_BIN = 2000  # distinct values; with fewer, solving on bins first saves no time
_MOST_TO_COMPARE = 50  # thresholds; with more, bisection is quicker than trying each one
_LEAF = 8  # values in each leaf of the tree
_WEIGHT, _ANCHOR, _OFFSET, _COST = range(4)  # columns of the tree, which are the fields of a run
_FIRST, _LAST = range(2)  # columns of the windows


class Run(NamedTuple):
    """A summary of some weighted values. Their mean is ``anchor + offset``."""

    weight: float
    anchor: float  # one of the values
    offset: float
    cost: float  # the sum of squares about the mean


class Line(NamedTuple):
    """Sorted, distinct values with their weights, and a segment tree of their runs.

    Row j of the tree merges rows 2 j and 2 j + 1. Its second half holds the leaves, in order.
    """

    values: Floats
    weights: Floats
    tree: Floats


@inlined
def _merge(one: Run, other: Run) -> Run:
    """The summary of two runs together, about the anchor of the heavier."""
    heavy, light = (one, other) if one.weight >= other.weight else (other, one)
    weight = heavy.weight + light.weight
    gap = (light.anchor - heavy.anchor) + (light.offset - heavy.offset)  # between the means
    shift = gap * (light.weight / weight)
    between = (gap * light.weight) * (gap - shift)
    return Run(weight, heavy.anchor, heavy.offset + shift, heavy.cost + light.cost + between)


@inlined
def _single(line: Line, i: int) -> Run:
    """The run of value i alone."""
    return Run(line.weights[i], line.values[i], 0.0, 0.0)


@inlined
def _node(tree: Floats, j: int) -> Run:
    """The run that row j of the tree holds."""
    return Run(tree[j, _WEIGHT], tree[j, _ANCHOR], tree[j, _OFFSET], tree[j, _COST])


@kernel
def _make_line(values: Floats, weights: Floats) -> Line:
    """Build the tree from its leaves up. Values beyond the last whole leaf are left out of it."""
    n_leaves = len(values) // _LEAF
    tree = np.empty((2 * n_leaves, 4))
    line = Line(values, weights, tree)
    for j in range(2 * n_leaves - 1, 0, -1):
        if j < n_leaves:
            run = _merge(_node(tree, 2 * j), _node(tree, 2 * j + 1))
        else:
            start = (j - n_leaves) * _LEAF
            run = _single(line, start)
            for i in range(1, _LEAF):
                run = _merge(run, _single(line, start + i))
        tree[j, _WEIGHT] = run.weight
        tree[j, _ANCHOR] = run.anchor
        tree[j, _OFFSET] = run.offset
        tree[j, _COST] = run.cost
    return line


@kernel
def _run(line: Line, start: int, stop: int) -> Run:
    """The summary of ``values[start:stop]``, which must not be empty, in O(log n) time."""
    tree = line.tree
    run = _single(line, start)
    start += 1
    # Take single values from both ends, until only whole leaves are left.
    while start < stop and start % _LEAF:
        run = _merge(run, _single(line, start))
        start += 1
    while start < stop and stop % _LEAF:
        run = _merge(run, _single(line, stop - 1))
        stop -= 1
    # Climb the tree. A node at either end is taken if its sibling lies outside the run.
    low = start // _LEAF + len(tree) // 2
    high = stop // _LEAF + len(tree) // 2
    while low < high:
        if low & 1:
            run = _merge(run, _node(tree, low))
        if high & 1:
            run = _merge(run, _node(tree, high - 1))
        low = (low + 1) // 2
        high //= 2
    return run


@kernel
def _best_start(line: Line, before: Floats, stop: int, low: int, high: int) -> tuple[float, int]:
    """The least cost of ``values[:stop]``, and the start of its last run, from low to high.

    ``before[start]`` is the cost of the values ahead of that run. The run is extended to the left
    one value at a time. The new values are kept as plain sums about the run's mean, which is
    quicker than merging each one. Those sums cannot cancel while the new values weigh less than
    the run, so they are merged into it before they would weigh more.
    """
    values = line.values
    weights = line.weights
    run = _run(line, high, stop)
    least = before[high] + run.cost
    best_start = high
    added_weight = 0.0
    added_sum = 0.0
    added_squares = 0.0
    for start in range(high - 1, low - 1, -1):
        if added_weight + weights[start] > run.weight:
            weight = run.weight + added_weight
            shift = added_sum / weight
            run_cost = run.cost + added_squares - added_sum * shift
            run = Run(weight, run.anchor, run.offset + shift, run_cost)
            run = _merge(run, _single(line, start))
            added_weight = 0.0
            added_sum = 0.0
            added_squares = 0.0
        else:
            deviation = values[start] - run.anchor - run.offset
            added_weight += weights[start]
            added_sum += weights[start] * deviation
            added_squares += weights[start] * deviation * deviation
        added_cost = added_squares - added_sum * (added_sum / (run.weight + added_weight))
        cost = before[start] + run.cost + added_cost
        if cost <= least:
            least = cost
            best_start = start
    return least, best_start


@kernel
def _add_run(
    line: Line, before: Floats, start_window: Ints, stop_window: Ints
) -> tuple[Floats, Ints]:
    """One step of the recurrence: from the best costs in k - 1 runs to those in k runs.

    The windows give the first and last place at which run k may start, and may stop. The costs that
    are returned are indexed by the stop, like ``before``, and are set only inside the window. The
    best starts are returned for the stops of the window alone.

    The best start never moves left as the stop moves right. So the middle stop is solved first,
    then those at the quarters, and so on, each between the starts of two that are already solved.
    """
    earliest = start_window[_FIRST]
    latest = start_window[_LAST]
    first = stop_window[_FIRST]
    count = stop_window[_LAST] - first + 1
    cost = np.empty(len(before))
    starts = np.empty(count, np.int64)
    step = 1
    while 2 * step <= count:
        step *= 2
    while step:
        for j in range(step - 1, count, 2 * step):
            stop = first + j
            high = min(starts[j + step] if j + step < count else latest, stop - 1)
            low = min(starts[j - step] if j >= step else earliest, high)
            cost[stop], starts[j] = _best_start(line, before, stop, low, high)
        step //= 2
    return cost, starts


@inlined
def _beats(line: Line, cost: Floats, later: int, earlier: int, stop: int) -> bool:
    """Whether the later of two starts is at least as good for a last run that ends at ``stop``."""
    from_later = cost[later] + _run(line, later, stop).cost
    return from_later <= cost[earlier] + _run(line, earlier, stop).cost


@inlined
def _takeover(line: Line, cost: Floats, later: int, earlier: int, low: int) -> int:
    """The first stop after ``low`` at which the later start beats the earlier, or n + 1 if none.

    The step is doubled until it overshoots, and then halved.
    """
    n = len(line.values)
    step = 1
    while low + step <= n and not _beats(line, cost, later, earlier, low + step):
        low += step
        step *= 2
    while step > 1:
        step //= 2
        if low + step <= n and not _beats(line, cost, later, earlier, low + step):
            low += step
    return low + 1


@kernel
def _penalised(line: Line, penalty: float) -> tuple[float, Ints]:
    """The least cost with a penalty for each run, and where each prefix's last run starts.

    Once a later start beats an earlier one, it does so at every later stop. So the starts that may
    yet be the best wait in a queue, each with the stop at which it takes over from the one before.
    """
    n = len(line.values)
    cost = np.zeros(n + 1)
    starts = np.zeros(n + 1, np.int64)
    queue = np.zeros(n + 1, np.int64)
    takeovers = np.zeros(n + 1, np.int64)
    head = 0
    tail = 0
    for stop in range(1, n + 1):
        while head < tail and takeovers[head + 1] <= stop:
            head += 1
        starts[stop] = queue[head]
        cost[stop] = cost[queue[head]] + _run(line, queue[head], stop).cost + penalty
        # This stop is a new start. It displaces those that it beats as soon as they take over.
        while tail > head and _beats(line, cost, stop, queue[tail], takeovers[tail]):
            tail -= 1
        takeover = _takeover(line, cost, stop, queue[tail], max(takeovers[tail], stop))
        if takeover <= n:
            tail += 1
            queue[tail] = stop
            takeovers[tail] = takeover
    return cost[n], starts


def _runs(values: Floats, weights: Floats, windows: Ints) -> Iterator[tuple[Floats, Ints]]:
    """Yield the result of `_add_run` for one run, then for two, and so on."""
    line = _make_line(values, weights)
    cost = np.zeros(len(values) + 1)
    for start_window, stop_window in itertools.pairwise(windows):
        cost, starts = _add_run(line, cost, start_window, stop_window)
        yield cost, starts


def _all_windows(n: int, n_runs: int) -> Ints:
    """The *windows*, shape (n_runs + 1, 2): row k has the first and last stop that run k can have.

    No run is empty, the first starts at 0, and the last stops at n.
    """
    windows = np.arange(n_runs + 1)[:, None] + np.array([0, n - n_runs])
    windows[0, _LAST] = 0
    windows[-1, _FIRST] = n
    return windows


def _prefix_costs(values: Floats, weights: Floats, n_runs: int) -> Floats:
    """Entry [k - 1, stop] is the least cost of ``values[:stop]`` in at most k runs."""
    n = len(values)
    windows = np.array([[0, 0], *([k, n] for k in range(1, n_runs + 1))])
    costs = np.array([cost for cost, _ in _runs(values, weights, windows)])
    has_more_values_than_runs = np.arange(n + 1) > np.arange(1, n_runs + 1)[:, None]
    return np.where(has_more_values_than_runs, costs, 0.0)


def _bin_edges(values: Floats) -> Ints:
    """The places from 0 to n that cut sorted values into bins, none of them wide or full."""
    n = len(values)
    count = int(4 * np.sqrt(n))
    equal_widths = values.searchsorted(np.linspace(values[0], values[-1], count, endpoint=False))
    equal_counts = np.linspace(0, n, count).astype(np.int64)
    return np.union1d(equal_widths, equal_counts)


def _narrowed(values: Floats, weights: Floats, windows: Ints) -> Ints:
    """Narrower windows that still hold the optimum, found by solving the problem on bins.

    An optimal cut lies midway between two means. Moving it to the edge of its bin costs at most
    twice their distance times the bin's width and weight. So only edges that are within that much
    of the best binned partition can be next to an optimal cut.
    """
    n_runs = len(windows) - 1
    edges = _bin_edges(values)
    n_bins = len(edges) - 1
    masses = np.add.reduceat(weights, edges[:-1])
    means = np.add.reduceat(weights * values, edges[:-1]) / masses
    widths = values[edges[1:] - 1] - values[edges[:-1]]
    slack = 2 * (values[-1] - values[0]) * (masses * widths).max()

    ahead = _prefix_costs(means, masses, n_runs)
    behind = _prefix_costs(-means[::-1], masses[::-1].copy(), n_runs)
    # Entry [k - 1, edge] is the least cost of all the bins, if run k stops at that edge.
    through = ahead[:-1] + behind[-2::-1, ::-1]
    is_possible = through <= (ahead[-1, -1] + slack) * (1 + 1e-9)
    firsts = is_possible.argmax(axis=1)
    lasts = n_bins - is_possible[:, ::-1].argmax(axis=1)

    narrow = windows.copy()
    narrow[1:-1, _FIRST] = edges[firsts]
    narrow[1:-1, _LAST] = edges[np.minimum(lasts + 1, n_bins)]
    narrow = narrow.clip(windows[:, [_FIRST]], windows[:, [_LAST]])
    # No run is empty, so each window must begin after the one before it.
    ranks = np.arange(n_runs + 1)
    narrow[:, _FIRST] = np.maximum.accumulate(narrow[:, _FIRST] - ranks) + ranks
    return narrow


def _rank_among(values: Floats, thresholds: Floats) -> Ints:
    """For each value, how many of the sorted thresholds it reaches."""
    if len(thresholds) > _MOST_TO_COMPARE:
        return thresholds.searchsorted(values, side="right")
    # On unsorted values, a few comparisons are far faster than bisection.
    ranks = np.zeros(len(values), np.uint8)
    for threshold in thresholds:
        ranks += values >= threshold
    return ranks.astype(np.int64)


def _distinct(values: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """The distinct values in order, and the total weight of each."""
    values = np.asarray(values, float)
    if weights is None or not np.ptp(weights):  # equal weights need only the quicker count
        distinct, counts = np.unique(values, return_counts=True)
        return distinct, counts.astype(np.float64) * (1.0 if weights is None else weights[0])
    distinct, inverse = np.unique(values, return_inverse=True)
    return distinct, np.bincount(inverse, weights).astype(np.float64)


def segment(values: Floats, n_runs: int, weights: Floats | None = None) -> Solution:
    """The partition of numbers into at most ``n_runs`` groups with the least sum of squares.

    The values need not be sorted. Groups are numbered from left to right. For K groups it takes
    O(K n log n) time at worst.
    """
    distinct, weights = _distinct(values, weights)
    n = len(distinct)
    n_runs = min(n_runs, n)
    windows = _all_windows(n, n_runs)
    if n_runs > 1 and n >= max(_FEWEST_TO_BIN, n_runs**2):
        windows = _narrowed(distinct - distinct[n // 2], weights, windows)
    best_starts = {}
    for k, (cost, starts) in enumerate(_runs(distinct, weights, windows), 1):
        best_starts[k] = starts
        value = float(cost[n])
    # Trace the runs back from the last: each one stops where the next starts.
    cuts = []
    stop = n
    for k in range(n_runs, 1, -1):
        stop = best_starts[k][stop - windows[k, _FIRST]]
        cuts.append(stop)
    labels = _rank_among(values, distinct[cuts[::-1]])
    return Solution(labels, value, lower_bound=value, complete=True)


def segment_penalised(values: Floats, penalty: float, weights: Floats | None = None) -> Solution:
    """The partition with the least sum of squares plus ``penalty`` for each group.

    It takes O(n log² n) time.
    """
    distinct, weights = _distinct(values, weights)
    value, starts = _penalised(_make_line(distinct, weights), float(penalty))
    cuts = []
    start = starts[-1]
    while start > 0:
        cuts.append(start)
        start = starts[start]
    labels = _rank_among(values, distinct[cuts[::-1]])
    return Solution(labels, value, lower_bound=value, complete=True)
