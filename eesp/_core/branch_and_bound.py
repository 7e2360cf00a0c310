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
from eesp._core.least_squares import add_row, rise
from eesp._core.search import ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE

_WORK_PER_CALL = 10_000_000


class Tree(NamedTuple):
    """The state of a depth-first search in which depth j decides the group of unit j."""

    factors: Floats  # [j]: the group that unit j - 1 joined, with it; [0] is the empty group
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
def _descend(
    units: Floats,
    weights: Floats,
    tree: Tree,
    depth: int,
    best: float,
    budget: int,
    d: int,
    width: int,
) -> tuple[int, float, int]:
    factors, latest, costs, labels, best_labels, suffixes, row = tree
    n_groups, slack, so_far = costs.shape[1], 0.0, 0.0
    for i in range(len(units) * (d > 1)):
        slack += ABSOLUTE_TOLERANCE * units[i, d] * units[i, d]
    for k in range(n_groups):
        so_far += factors[latest[depth, k], d, d]
    cutoff = best * (1.0 - RELATIVE_TOLERANCE) - slack
    for spent in range(budget):
        for k in range(n_groups):
            # Groups open in order, so that each partition is met under one labelling only.
            if k == 0 or latest[depth, k - 1] > 0:
                factor = factors[latest[depth, k]]
                costs[depth, k] = so_far + rise(factor, units, depth, weights[depth], row, d, width)
            else:
                costs[depth, k] = np.inf
        while True:
            choice, so_far = _cheapest(costs[depth])
            if so_far + suffixes[depth + 1] >= cutoff:
                depth -= 1
                if depth < 0:
                    return -1, best, spent
                continue
            costs[depth, choice] = np.inf
            labels[depth] = choice
            if depth + 1 < len(units):
                break
            best, cutoff = so_far, so_far * (1.0 - RELATIVE_TOLERANCE) - slack
            for i in range(len(units)):
                best_labels[i] = labels[i]
        for j in range(width):
            row[j] = units[depth, j]
        add_row(factors[latest[depth, choice]], factors[depth + 1], row, weights[depth], d, width)
        for k in range(n_groups):
            latest[depth + 1, k] = depth + 1 if k == choice else latest[depth, k]
        depth += 1
    return depth, best, budget


@inner
def descend(
    units: Floats, weights: Floats, tree: Tree, depth: int, best: float, budget: int
) -> tuple[int, float, int]:
    """Search ``units``, rows of design and response, for at most ``budget`` nodes from ``depth``.

    Returns the depth to resume from (-1 when finished), the best value and the nodes spent.
    """
    d, width = tree.factors.shape[1] - 1, units.shape[1]
    if d == 2 and width == 3:  # constant sizes unroll the commonest case
        return _descend(units, weights, tree, depth, best, budget, variable(2), variable(3))
    if d == 1:
        return _descend(units, weights, tree, depth, best, budget, variable(1), width)
    return _descend(units, weights, tree, depth, best, budget, d, width)


class Suffix(NamedTuple):
    """The optimum of the last ``len(labels)`` units."""

    value: float
    labels: Ints


def repetitive(
    units: Floats,
    weights: Floats,
    n_groups: int,
    d: int,
    guess: Callable[[Ints], Suffix],
) -> Iterator[Suffix]:
    """Solve ever longer suffixes, and yield the latest after each slice of work and at the end.

    ``guess`` turns one suffix's optimal labels into a partition, with its cost, of one unit more.
    """
    n, width = units.shape
    whole, solved = make_tree(n, n_groups, d, width), Suffix(0.0, np.zeros(0, np.int64))
    node_cost, work = n_groups * (d * width + 4), 0
    for first in range(n - 1, -1, -1):
        tree, size = whole._replace(suffixes=whole.suffixes[first:]), n - first
        best, tree.best_labels[:size] = guess(solved.labels)
        depth = 0
        while depth >= 0:
            budget = 1 + _WORK_PER_CALL // node_cost
            depth, best, spent = descend(units[first:], weights[first:], tree, depth, best, budget)
            if (work := work + (spent + 5 * size + 500) * node_cost) >= _WORK_PER_CALL:
                work = 0
                yield solved
        whole.suffixes[first] = best * (1 - RELATIVE_TOLERANCE)
        solved = Suffix(best, tree.best_labels[:size].copy())
    yield solved
