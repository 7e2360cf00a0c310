"""Branch and bound over label vectors, plain and repetitive, for a sum of least-squares costs.

A block's residual sum of squares never falls when a unit joins it, so a labelling of the first
units is dropped once it costs as much as the best complete one. The repetitive form first solves
the last unit, then the last two, and so on. Two disjoint sets cost no more apart than together, so
the known optimum of the units still to come may be added to that bound.

Carbonneau, Caporossi and Hansen (2012), Computers & Operations Research 39; Orujov, appendix B.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from eesp._core.jit import Floats, Ints, inlined, inner, kernel, variable
from eesp._core.least_squares import NEGLIGIBLE, add_row, at_least, rise, rounding_error
from eesp._core.search import SEARCH_TOLERANCE

_WORK_PER_CALL = 10_000_000
# No column counts as smaller than the root of this, so that nothing that underflows is trusted.
LEAST_NORM = 1e-80
_PERFECT = 1e-24  # of the response's sum of squares: a subsample is not searched below it


class Tree(NamedTuple):
    """The state of a depth-first search in which depth j decides the group of unit j."""

    factors: Floats  # [j]: the group that unit j - 1 joined, with it; [0] is the empty group
    norms: Floats  # [j]: its columns' sums of squares
    floors: Floats  # [j]: what it costs at the least
    latest: Ints  # [j, k]: the depth at which group k last grew
    costs: Floats  # [j, k]: the total if unit j joins group k; infinite once tried
    labels: Ints
    best_labels: Ints
    suffixes: Floats  # [j]: a lower bound on what units j, j + 1, ... cost among themselves
    row: Floats


@kernel
def make_tree(n_units: int, n_groups: int, d: int, width: int) -> Tree:
    return Tree(
        np.zeros((n_units + 1, d + 1, width)),
        np.zeros((n_units + 1, d + 1)),
        np.zeros(n_units + 1),
        np.zeros((n_units + 1, n_groups), np.int64),
        np.zeros((n_units, n_groups)),
        np.zeros(n_units, np.int64),
        np.zeros(n_units, np.int64),
        np.zeros(n_units + 1),
        np.zeros(width),
    )


@inlined
def _cheapest(costs: Floats) -> tuple[int, float]:
    choice, least = 0, costs[0]
    for k in range(1, len(costs)):
        if costs[k] < least:
            choice, least = k, costs[k]
    return choice, least


@inlined
def _grow(
    units: Floats, weights: Floats, tree: Tree, depth: int, k: int, wary: bool, d: int, width: int
) -> float:
    """Put group ``k`` with this depth's unit at the next depth. Returns the rise in its floor."""
    factors, norms, floors, row, source = (
        tree.factors,
        tree.norms,
        tree.floors,
        tree.row,
        tree.latest[depth, k],
    )
    for j in range(width):
        row[j] = x = units[depth, j]
        if wary:
            norms[depth + 1, j] = norms[source, j] + (max(x * x, LEAST_NORM) if x else 0.0)
    grown = factors[depth + 1]
    add_row(factors[source], grown, row, weights[depth], d, width, 0.0 if wary else NEGLIGIBLE)
    floor = grown[d, d]
    if wary:
        error = rounding_error(grown, norms[depth + 1], len(units), d)
        floor = max(at_least(floor, error), floors[source])
    floors[depth + 1] = floor
    return floor - floors[source]


@inlined
def _descend(
    units: Floats,
    weights: Floats,
    tree: Tree,
    depth: int,
    cutoff: float,
    budget: int,
    wary: bool,
    d: int,
    width: int,
) -> tuple[int, float, int]:
    latest, costs, n, n_groups = tree.latest, tree.costs, len(units), tree.costs.shape[1]
    for spent in range(budget):
        so_far = 0.0
        for k in range(n_groups):
            so_far += tree.floors[latest[depth, k]]
        for k in range(n_groups if depth < n else 0):
            # Groups open in order, so that each partition is met under one labelling only.
            if k > 0 and latest[depth, k - 1] == 0:
                costs[depth, k] = np.inf
            elif wary:
                costs[depth, k] = so_far + _grow(units, weights, tree, depth, k, wary, d, width)
            else:
                factor = tree.factors[latest[depth, k]]
                costs[depth, k] = so_far + rise(
                    factor, units, depth, weights[depth], tree.row, d, width
                )
        depth = min(depth, n - 1)
        choice, so_far = _cheapest(costs[depth])
        while so_far + tree.suffixes[depth + 1] >= cutoff:
            depth -= 1
            if depth < 0:
                return -1, so_far, spent
            choice, so_far = _cheapest(costs[depth])
        costs[depth, choice], tree.labels[depth] = np.inf, choice
        if depth + 1 == n:
            return n, so_far, spent
        _grow(units, weights, tree, depth, choice, wary, d, width)
        for k in range(n_groups):
            latest[depth + 1, k] = depth + 1 if k == choice else latest[depth, k]
        depth += 1
    return depth, 0.0, budget


@inner
def descend(
    units: Floats, weights: Floats, tree: Tree, depth: int, cutoff: float, budget: int
) -> tuple[int, float, int]:
    """Search ``units``, rows of design and response, for a labelling that costs under ``cutoff``.

    Returns the depth to resume from, a cost, and the nodes spent. That depth is -1 at the end, and
    the number of units if ``tree.labels`` is such a labelling.
    """
    d, width = tree.factors.shape[1] - 1, units.shape[1]
    if d == 2 and width == 3:  # constant sizes unroll the commonest case
        return _descend(
            units, weights, tree, depth, cutoff, budget, False, variable(2), variable(3)
        )
    if d == 1:
        return _descend(units, weights, tree, depth, cutoff, budget, False, variable(1), width)
    return _descend(units, weights, tree, depth, cutoff, budget, False, d, width)


@inner
def descend_warily(
    units: Floats, weights: Floats, tree: Tree, depth: int, cutoff: float, budget: int
) -> tuple[int, float, int]:
    """The same for one response and weights of 1, with each cost lowered by its rounding error."""
    d = units.shape[1] - 1
    if d == 2:
        return _descend(units, weights, tree, depth, cutoff, budget, True, variable(2), variable(3))
    return _descend(units, weights, tree, depth, cutoff, budget, True, d, d + 1)


@inner
def minimise(units: Floats, weights: Floats, tree: Tree, budget: int) -> int:
    """Leave the best labelling in ``tree.best_labels``, if the nodes returned are within budget."""
    depth, cutoff, nodes, slack = variable(0), np.inf, 0, 0.0
    for i in range(len(units)):
        slack += _PERFECT * units[i, -1] * units[i, -1]
    while depth >= 0 and nodes < budget:
        depth, cost, spent = descend(units, weights, tree, depth, cutoff, budget - nodes)
        nodes += spent
        if depth == len(units):
            cutoff = cost * (1.0 - SEARCH_TOLERANCE) - slack
            for i in range(len(units)):
                tree.best_labels[i] = tree.labels[i]
    return nodes


class Suffix(NamedTuple):
    """A partition of the last ``len(labels)`` units, and its cost."""

    value: float
    labels: Ints


def repetitive(
    units: Floats,
    weights: Floats,
    n_groups: int,
    d: int,
    guess: Callable[[Ints], Suffix],
    offer: Callable[[Ints], float],
    wary: bool = False,
) -> Iterator[float]:
    """Yield a lower bound after each slice of work. The last is that of a finished search.

    ``guess`` turns one suffix's best labels into a partition of one unit more. ``offer`` is given
    each partition of all the units that may be the best, and returns the cost to beat.
    """
    (n, width), kernel = units.shape, descend_warily if wary else descend
    bounds, labels, tree = np.zeros(n + 1), np.zeros(0, np.int64), make_tree(0, n_groups, d, width)
    node_cost, work = n_groups * (d * width + 4), 0
    for first in range(n - 1, -1, -1):
        if (size := n - first) > len(tree.labels):  # most searches end long before they need it all
            tree = make_tree(min(2 * size + 64, n), n_groups, d, width)
        tree, (best, labels), depth = tree._replace(suffixes=bounds[first:]), guess(labels), 0
        best = best if first else offer(labels)
        while depth >= 0:
            cutoff, budget = best * (1 - SEARCH_TOLERANCE), 1 + _WORK_PER_CALL // node_cost
            depth, cost, spent = kernel(units[first:], weights[first:], tree, depth, cutoff, budget)
            if depth == size:
                labels = tree.labels[:size].copy()
                best = cost if first else offer(labels)
            work += (spent + 5 * size + 500) * node_cost
            if work >= _WORK_PER_CALL or (depth == size == n):
                work = 0
                yield bounds[first + 1]
        bounds[first] = best * (1 - SEARCH_TOLERANCE)
    yield bounds[0]
