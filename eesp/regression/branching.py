"""Branch and bound over label vectors, for any number of groups and covariates."""

from typing import NamedTuple

import numpy as np

from eesp.jit import Floats, Ints, inlined, inner, kernel, variable
from eesp.regression.leastsquares import add_row
from eesp.search import ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE, cheapest


class Tree(NamedTuple):
    """The state of a depth-first search in which depth j decides the group of unit j."""

    factors: Floats  # [j, k]: group k with unit j - 1 added; [0] is the empty group
    latest: Ints  # [j, k]: the depth at which group k last grew
    costs: Floats  # [j, k]: total RSS if unit j joins group k; infinite once tried
    labels: Ints
    best_labels: Ints
    tails: Floats  # [j]: a lower bound on what units j, j + 1, ... cost among themselves
    row: Floats


@kernel
def make_tree(n_units: int, n_groups: int, d: int) -> Tree:
    return Tree(
        np.zeros((n_units + 1, n_groups, d + 1, d + 1)),
        np.zeros((n_units + 1, n_groups), np.int64),
        np.zeros((n_units, n_groups)),
        np.zeros(n_units, np.int64),
        np.zeros(n_units, np.int64),
        np.zeros(n_units + 1),
        np.zeros(d + 1),
    )


@inlined
def _descend(
    units: Floats, tree: Tree, depth: int, best: float, budget: int, n_groups: int, d: int
) -> tuple[int, float, int]:
    factors, latest, costs, labels, best_labels, tails, row = tree
    slack, so_far = 0.0, 0.0
    for i in range(len(units)):
        slack += ABSOLUTE_TOLERANCE * units[i, d] * units[i, d]
    for k in range(n_groups):
        so_far += factors[latest[depth, k], k, d, d]
    cutoff = best * (1.0 - RELATIVE_TOLERANCE) - slack
    for spent in range(budget):
        for k in range(n_groups):
            # Groups open in order, so that each partition is met under one labelling only.
            if k == 0 or latest[depth, k - 1] > 0:
                for j in range(d + 1):
                    row[j] = units[depth, j]
                grown = factors[depth + 1, k]
                costs[depth, k] = so_far + add_row(factors[latest[depth, k], k], grown, row, 1.0, d)
            else:
                costs[depth, k] = np.inf
        while True:
            choice, so_far = cheapest(costs[depth])
            if so_far + tails[depth + 1] >= cutoff:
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
        for k in range(n_groups):
            latest[depth + 1, k] = depth + 1 if k == choice else latest[depth, k]
        depth += 1
    return depth, best, budget


@inner
def descend(
    units: Floats, tree: Tree, depth: int, best: float, budget: int
) -> tuple[int, float, int]:
    """Search ``units``, shape (m, d + 1), for at most ``budget`` nodes, starting at depth 0.

    Returns the depth to resume from (-1 when finished), the best value and the nodes spent.
    """
    n_groups, d = tree.costs.shape[1], units.shape[1] - 1
    if d == 2:  # a constant size unrolls the commonest case
        return _descend(units, tree, depth, best, budget, n_groups, variable(2))
    return _descend(units, tree, depth, best, budget, n_groups, d)
