"""k-means by repetitive branch and bound, in any dimension.

A cluster's sum of squares is the residual sum of squares of its points on a constant, so the search
of ``eesp._core.branch_and_bound`` applies as it stands. The optimum of any suffix of the points is
a lower bound for all of them.

Carbonneau, Caporossi and Hansen (2012), Computers & Operations Research 39.
"""

from collections.abc import Iterator

import numpy as np

from eesp._core.branch_and_bound import Suffix, repetitive
from eesp._core.jit import Floats, Ints
from eesp.kmeans.incumbent import Incumbent, improve


def _farthest_first(points: Floats) -> Ints:
    """An order of the rows in which each is the farthest from all those before it.

    The first is the farthest from the mean. Wrong labels for spread-out points cost the most, so
    this order lets the search prune early.
    """
    order = [((points - points.mean(axis=0)) ** 2).sum(axis=1).argmax()]
    squares = np.full(len(points), np.inf)  # of the distance to the nearest row that is taken
    for _ in range(len(points) - 1):
        squares = np.minimum(squares, ((points - points[order[-1]]) ** 2).sum(axis=1))
        squares[order[-1]] = -1.0
        order.append(squares.argmax())
    return np.array(order)


def search(incumbent: Incumbent) -> Iterator[None]:
    """Work until the incumbent is certified, pausing after each slice of work."""
    K = incumbent.n_clusters
    order = _farthest_first(incumbent.points)
    original_order = order.argsort()
    points = incumbent.points[order]
    weights = incumbent.weights[order]

    def guess(labels: Ints) -> Suffix:
        """Partition one more point, by local search from these labels and from the incumbent."""
        size = len(labels) + 1
        if size <= K:
            return Suffix(0.0, np.arange(size))
        starts = [np.append(0, labels), incumbent.labels[order[-size:]]]
        optima = [Suffix(*improve(points[-size:], weights[-size:], K, start)) for start in starts]
        best = min(optima, key=lambda optimum: optimum.value)
        return Suffix(min(best.value, incumbent.cutoff), best.labels)

    def offer(labels: Ints) -> float:
        return incumbent.offer(labels[original_order])

    units = np.column_stack([np.ones(len(points)), points])
    for bound in repetitive(units, weights, K, d=1, guess=guess, offer=offer):
        incumbent.raise_bound(bound)
        yield
