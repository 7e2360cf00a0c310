"""What a block costs: its sum of squares, or its negative collapsed log posterior."""

import math
from typing import NamedTuple

import numpy as np

from eesp._core.jit import Floats, Ints, inner
from eesp.scaffold import wishart
from eesp.scaffold.wishart import NormalInverseWishart, Whitened


class Cost(NamedTuple):
    model: Whitened
    weights: Floats
    per_block: float
    collapsed: bool
    levels: Floats  # (n, n): the first graph of a nested family that has each edge; or empty
    cluster: Floats  # the rest is scratch
    row: Floats
    reach: Floats


def _cost(model: Whitened, weights: Floats, per_block: float, collapsed: bool) -> Cost:
    n, d = model.points.shape
    scratch = np.empty((d + 1, d + 1)), np.empty(d), np.empty(n)
    return Cost(model, weights, float(per_block), collapsed, np.empty((0, 0)), *scratch)


def squared_error(X: Floats, penalty: float = 0.0, weights: Floats | None = None) -> Cost:
    model = Whitened(np.array(X, dtype=float, order="C"), 0.0, 0.0, np.empty(0))
    return _cost(model, np.ones(len(X)) if weights is None else np.array(weights), penalty, False)


def collapsed_score(X: Floats, base: NormalInverseWishart, alpha: float) -> Cost:
    """Minus the log joint density under a Chinese restaurant process, bar its normaliser."""
    return _cost(base.whiten(X), np.ones(len(X)), -math.log(alpha), True)


@inner
def sum_of_squares(points: Floats, weights: Floats, members: Ints) -> float:
    total, weight, heaviest = 0.0, 0.0, members[0]
    for i in members:
        weight, heaviest = weight + weights[i], i if weights[i] > weights[heaviest] else heaviest
    for axis in range(points.shape[1]):
        origin, mean = points[heaviest, axis], 0.0
        for i in members:
            mean += weights[i] * (points[i, axis] - origin)
        mean /= weight
        for i in members:
            total += weights[i] * (points[i, axis] - origin - mean) ** 2
    return total


@inner
def block_cost(cost: Cost, members: Ints) -> float:
    if not cost.collapsed:
        return cost.per_block + sum_of_squares(cost.model.points, cost.weights, members)
    total = cost.per_block - math.lgamma(len(members))
    wishart.empty(cost.cluster)
    for i in members:
        total -= wishart.absorb(cost.model, cost.cluster, i, cost.row)
    return total


@inner
def block_level(cost: Cost, members: Ints) -> float:
    """The first level at which a block is connected: its spanning tree's highest. Reorders it."""
    highest, reach = 0.0, cost.reach
    if len(cost.levels) == 0:
        return highest
    for step in range(1, len(members)):
        nearest = step
        for place in range(step, len(members)):
            i = members[place]
            level = cost.levels[members[step - 1], i]
            reach[i] = level if step == 1 else min(level, reach[i])
            if reach[i] < reach[members[nearest]]:
                nearest = place
        members[step], members[nearest] = members[nearest], members[step]
        highest = max(highest, reach[members[step]])
    return highest


def partition_cost(cost: Cost, labels: Ints) -> float:
    order = labels.argsort(kind="stable")
    blocks = np.split(order, 1 + np.flatnonzero(np.diff(labels[order])))
    return sum(block_cost(cost, block) for block in blocks)
