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
    """Spread-out points first, since wrong labels for them cost most."""
    reach = ((points - points.mean(axis=0)) ** 2).sum(axis=1)
    order = [reach.argmax()]
    reach[:] = np.inf
    for _ in range(len(points) - 1):
        reach = np.minimum(reach, ((points - points[order[-1]]) ** 2).sum(axis=1))
        reach[order[-1]] = -1.0
        order.append(reach.argmax())
    return np.array(order)


def search(incumbent: Incumbent) -> Iterator[None]:
    """Pauses after each slice of work, and ends when the incumbent is certified."""
    K, order = incumbent.n_clusters, _farthest_first(incumbent.points)
    points, weights = incumbent.points[order], incumbent.weights[order]

    def guess(labels: Ints) -> Suffix:
        last = slice(-len(labels) - 1, None)
        if len(labels) < K:
            return Suffix(0.0, np.arange(len(labels) + 1))
        starts = np.append(0, labels), incumbent.labels[order[last]]
        runs = (improve(points[last], weights[last], K, start) for start in starts)
        value, labels = min(runs, key=lambda run: run[0])
        return Suffix(min(value, incumbent.cutoff), labels)

    units = np.column_stack([np.ones(len(points)), points])
    back = order.argsort()
    for bound in repetitive(
        units, weights, K, 1, guess, lambda labels: incumbent.offer(labels[back])
    ):
        incumbent.raise_bound(bound)
        yield
