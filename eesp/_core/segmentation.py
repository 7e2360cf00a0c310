"""Exact k-means on a line: the best split of sorted values into contiguous runs.

Optimal clusters on a line are intervals, so the best cost of a prefix in k runs is the least, over
the last run's start, of that run's cost plus the best in k - 1 runs before it. With a penalty for
each run, k drops out and one pass is enough.

A run's cost is merged from those of its parts, in a segment tree, about one of its own values.
Nothing is subtracted from a total, so each cost is right to a few roundoffs of itself, whatever
lies outside the run.

Wang and Song (2011), The R Journal 3; Raykov and Little, appendix H.1.
"""

from collections.abc import Iterator

import numpy as np

from eesp._core.jit import Floats, Ints, inlined, inner, kernel
from eesp._core.search import Solution

_FEWEST_TO_BIN = 2000
_LEAF = 8  # values in each leaf of the tree
Run = tuple[float, float, float, float]  # its weight, an anchor, its mean less that, and its cost
Line = tuple[Floats, Floats, Floats]  # values, weights, and the tree of runs


@inlined
def _merge(one: Run, other: Run) -> Run:
    heavy, light = (one, other) if one[0] >= other[0] else (other, one)
    gap, weight = (light[1] - heavy[1]) + (light[2] - heavy[2]), heavy[0] + light[0]
    shift = gap * (light[0] / weight)
    return (
        weight,
        heavy[1],
        heavy[2] + shift,
        heavy[3] + light[3] + (gap * light[0]) * (gap - shift),
    )


@inlined
def _single(line: Line, i: int) -> Run:
    return line[1][i], line[0][i], 0.0, 0.0


@inlined
def _node(tree: Floats, j: int) -> Run:
    return tree[j, 0], tree[j, 1], tree[j, 2], tree[j, 3]


@kernel
def _make_line(values: Floats, weights: Floats) -> Line:
    count = len(values) // _LEAF
    line = values, weights, np.empty((2 * count, 4))
    tree = line[2]
    for j in range(2 * count - 1, 0, -1):
        if j < count:
            run = _merge(_node(tree, 2 * j), _node(tree, 2 * j + 1))
        else:
            run = _single(line, (j - count) * _LEAF)
            for i in range(1, _LEAF):
                run = _merge(run, _single(line, (j - count) * _LEAF + i))
        tree[j, 0], tree[j, 1], tree[j, 2], tree[j, 3] = run
    return line


@inner
def _run(line: Line, start: int, stop: int) -> Run:
    run, start, tree = _single(line, start), start + 1, line[2]
    while start < stop and start % _LEAF:
        run, start = _merge(run, _single(line, start)), start + 1
    while start < stop and stop % _LEAF:
        run, stop = _merge(run, _single(line, stop - 1)), stop - 1
    low, high = start // _LEAF + len(tree) // 2, stop // _LEAF + len(tree) // 2
    while low < high:
        if low & 1:
            run = _merge(run, _node(tree, low))
        if high & 1:
            run = _merge(run, _node(tree, high - 1))
        low, high = (low + 1) // 2, high // 2
    return run


@inner
def _best_start(line: Line, before: Floats, stop: int, low: int, high: int) -> tuple[float, int]:
    """The best place in low..high for the last run of values[:stop] to start."""
    values, weights, run = line[0], line[1], _run(line, high, stop)
    best, where, added, first, second = before[high] + run[3], high, 0.0, 0.0, 0.0
    for start in range(high - 1, low - 1, -1):
        # Plain sums about the run's mean are quicker, and cannot cancel while they are the lighter.
        if added + weights[start] > run[0]:
            weight = run[0] + added
            run = (
                weight,
                run[1],
                run[2] + first / weight,
                run[3] + second - first * (first / weight),
            )
            run, added, first, second = _merge(run, _single(line, start)), 0.0, 0.0, 0.0
        else:
            offset = values[start] - run[1] - run[2]
            added, first = added + weights[start], first + weights[start] * offset
            second += weights[start] * offset * offset
        cost = before[start] + run[3] + (second - first * (first / (run[0] + added)))
        if cost <= best:
            best, where = cost, start
    return best, where


@kernel
def _add_run(line: Line, before: Floats, places: Ints) -> tuple[Floats, Ints]:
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
            cost[first + j], starts[j] = _best_start(line, before, first + j, low, high)
        step //= 2
    return cost, starts


@inlined
def _beats(line: Line, cost: Floats, later: int, earlier: int, stop: int) -> bool:
    return cost[later] + _run(line, later, stop)[3] <= cost[earlier] + _run(line, earlier, stop)[3]


@kernel
def _penalised(line: Line, penalty: float) -> tuple[float, Ints]:
    """The least cost, and for each prefix where its last run starts.

    Once a later start beats an earlier one it always will, so the starts that are still to have
    their turn wait in a queue, each with the stop at which it takes over.
    """
    n = len(line[0])
    cost, starts = np.zeros(n + 1), np.zeros(n + 1, np.int64)
    queue, turns, head, tail = np.zeros(n + 1, np.int64), np.zeros(n + 1, np.int64), 0, 0
    for stop in range(1, n + 1):
        while head < tail and turns[head + 1] <= stop:
            head += 1
        starts[stop] = queue[head]
        cost[stop] = cost[queue[head]] + _run(line, queue[head], stop)[3] + penalty
        while tail > head and _beats(line, cost, stop, queue[tail], turns[tail]):
            tail -= 1
        low, step = max(turns[tail], stop), 1
        while low + step <= n and not _beats(line, cost, stop, queue[tail], low + step):
            low, step = low + step, 2 * step
        while step > 1:
            step //= 2
            if low + step <= n and not _beats(line, cost, stop, queue[tail], low + step):
                low += step
        if low < n:
            tail += 1
            queue[tail], turns[tail] = stop, low + 1
    return cost[n], starts


def _runs(values: Floats, weights: Floats, windows: Ints) -> Iterator[tuple[Floats, Ints]]:
    """For each run in turn, the best costs and starts for the stops in its window."""
    line, cost = _make_line(values, weights), np.zeros(len(values) + 1)
    for run in range(len(windows) - 1):
        cost, starts = _add_run(line, cost, windows[run : run + 2].ravel())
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


def _distinct(values: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    if weights is None or not np.ptp(weights):
        distinct, counts = np.unique(values, return_counts=True)
        return distinct, counts * (1.0 if weights is None else weights[0])
    distinct, inverse = np.unique(values, return_inverse=True)
    return distinct, np.bincount(inverse, weights).astype(np.float64)


def segment(values: Floats, n_runs: int, weights: Floats | None = None) -> Solution:
    """The partition of numbers into at most ``n_runs`` groups with the least sum of squares.

    Takes O(K n log n) time at worst. Groups are numbered from left to right.
    """
    distinct, weights = _distinct(values, weights)
    n_runs = min(n_runs, len(distinct))
    windows = _all_windows(len(distinct), n_runs)
    if n_runs > 1 and len(distinct) >= max(_FEWEST_TO_BIN, n_runs**2):
        windows = _narrowed(distinct - distinct[len(distinct) // 2], weights, windows)
    layers = [(cost[-1], starts) for cost, starts in _runs(distinct, weights, windows)]
    cuts = [len(distinct)]
    for run in range(n_runs - 1, 0, -1):
        cuts.append(layers[run][1][cuts[-1] - windows[run + 1, 0]])
    value = float(layers[-1][0])
    return Solution(_rank_among(values, distinct[cuts[:0:-1]]), value, value, True)


def segment_penalised(values: Floats, penalty: float, weights: Floats | None = None) -> Solution:
    """The least sum of squares plus ``penalty`` for each group, in O(n log² n) time."""
    distinct, weights = _distinct(values, weights)
    value, starts = _penalised(_make_line(distinct, weights), float(penalty))
    cuts = [len(distinct)]
    while start := starts[cuts[-1]]:
        cuts.append(start)
    return Solution(_rank_among(values, distinct[cuts[:0:-1]]), value, value, True)
