"""What a block costs: its sum of squares, or its negative collapsed log posterior."""

import math
from typing import NamedTuple

import numpy as np

from eesp._core.jit import Floats, Ints, kernel
from eesp.scaffold import wishart
from eesp.scaffold.wishart import NormalInverseWishart, Whitened


class Cost(NamedTuple):
    """The cost of a block, in the one form that the kernels take for both kinds."""

    model: Whitened  # a sum of squares uses only its points
    weights: Floats  # (n,) sample weights, for a sum of squares
    per_block: float  # the penalty that each block adds
    collapsed: bool  # whether this is the collapsed score
    levels: Floats  # (n, n): the first graph of a nested family that has each edge; or empty
    # The rest is scratch space.
    cluster: Floats  # (d + 1, d + 1), as the module wishart lays it out
    row: Floats  # (d,)
    reach: Floats  # (n,): the level of each point's lowest edge into a growing spanning tree


def _cost(model: Whitened, weights: Floats, per_block: float, collapsed: bool) -> Cost:
    n, d = model.points.shape
    return Cost(
        model=model,
        weights=weights,
        per_block=float(per_block),
        collapsed=collapsed,
        levels=np.empty((0, 0)),
        cluster=np.empty((d + 1, d + 1)),
        row=np.empty(d),
        reach=np.empty(n),
    )


def squared_error(X: Floats, penalty: float = 0.0, weights: Floats | None = None) -> Cost:
    """The k-means cost: a block's weighted sum of squares about its mean, plus ``penalty``."""
    points = np.array(X, dtype=float, order="C")
    model = Whitened(points, kappa=0.0, dof=0.0, constants=np.empty(0))
    weights = np.ones(len(X)) if weights is None else np.array(weights)
    return _cost(model, weights, per_block=penalty, collapsed=False)


def collapsed_score(X: Floats, base: NormalInverseWishart, alpha: float) -> Cost:
    """Minus the log joint density under a Chinese restaurant process, up to a constant."""
    return _cost(base.whiten(X), np.ones(len(X)), per_block=-math.log(alpha), collapsed=True)


@kernel
def sum_of_squares(points: Floats, weights: Floats, members: Ints) -> float:
    """The weighted sum of squares of the rows ``members`` about their mean.

    They are measured from the heaviest of them, so that a large offset costs no precision.
    """
    weight = 0.0
    heaviest = members[0]
    for i in members:
        weight += weights[i]
        if weights[i] > weights[heaviest]:
            heaviest = i
    total = 0.0
    for axis in range(points.shape[1]):
        origin = points[heaviest, axis]
        mean = 0.0
        for i in members:
            mean += weights[i] * (points[i, axis] - origin)
        mean /= weight
        for i in members:
            total += weights[i] * (points[i, axis] - origin - mean) ** 2
    return total


@kernel
def block_cost(cost: Cost, members: Ints) -> float:
    """The cost of the block of rows ``members``, with its penalty."""
    if not cost.collapsed:
        return cost.per_block + sum_of_squares(cost.model.points, cost.weights, members)
    total = cost.per_block - math.lgamma(len(members))
    wishart.empty(cost.cluster)
    for i in members:
        total -= wishart.absorb(cost.model, cost.cluster, i, cost.row)
    return total


@kernel
def block_level(cost: Cost, members: Ints) -> float:
    """The first level at which a block is connected, or 0 if the cost has no levels.

    That is the highest edge of the block's minimum spanning tree, which Prim's algorithm finds. It
    reorders ``members`` in place.
    """
    highest = 0.0
    reach = cost.reach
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
    """The sum of the costs of a partition's blocks."""
    order = labels.argsort(kind="stable")
    blocks = np.split(order, 1 + np.flatnonzero(np.diff(labels[order])))
    return sum(block_cost(cost, block) for block in blocks)
