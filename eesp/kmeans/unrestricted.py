"""The k-means optimum over all partitions, by whichever exact search suits the data."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from eesp._core.geometry import principal_axes, sse
from eesp._core.jit import Floats, Ints
from eesp._core.search import ROUNDOFF, Deadline, Solution, within_gap
from eesp._core.segmentation import segment, segment_penalised
from eesp._core.validation import count_distinct
from eesp.kmeans import (
    branch_and_cut,
    column_generation,
    repetitive_branch_and_bound,
    semidefinite,
    spatial_branch_and_bound,
)
from eesp.kmeans.conditioning import Frame, solve_in_frames
from eesp.kmeans.incumbent import Incumbent, best_of_starts
from eesp.kmeans.turns import Turn, in_equal_slices, take_turns

_N_STARTS = 10
_MORE_STARTS = 1000
_SECONDS_PER_START = 1e-8  # roughly, for each point, cluster and coordinate
_HEAD_START = 0.5  # reckoned seconds, in which most problems are certified
_RARE = 0.03  # the share of a search that is unlikely to finish first
_FEW_POINTS = 20  # the repetitive search is quick on these, whatever they are
_MANY_POINTS = 2500  # only the spatial search can finish on more
# Coordinates of all the centres, for which the spatial search is quick, has hope, and has none.
_FEW_COORDINATES = 6
_SOME_COORDINATES = 16
_MOST_COORDINATES = 60
# Pricing is quick in few dimensions, and for small clusters in any.
_FEW_DIMENSIONS = 5
_MANY_CLUSTERS = 12
_WIDEST_WEIGHTS = 1e20  # beyond this ratio, only the repetitive search keeps its digits
_SETUP_SECONDS = 2e-7  # for each number in the data: sorting, turning, and the k-d tree


def _more_starts(incumbent: Incumbent, rng: Generator) -> Iterator[float]:
    points = incumbent.points
    K = incumbent.n_clusters
    for _ in range(_MORE_STARTS // _N_STARTS):
        starts = best_of_starts(points, incumbent.weights, K, _N_STARTS, rng, incumbent.deadline)
        incumbent.offer(starts)
        yield _N_STARTS * _SECONDS_PER_START * K * points.size


def _column_generation(incumbent: Incumbent) -> Iterator[float]:
    """Its duals belong to one partition, so it begins again if a better one turns up soon."""
    yield from in_equal_slices(column_generation.search(incumbent))
    value = incumbent.value
    yield 4 * _HEAD_START
    if incumbent.value < value:
        yield from _column_generation(incumbent)


def _turns(incumbent: Incumbent, rng: Generator) -> list[Turn]:
    """The searches that may suit up to some thousands of points.

    The spatial search is exponential in the centres' coordinates, pricing in those of one centre,
    and the repetitive search in the points that lie between clusters.
    """
    n, d = incumbent.points.shape
    K = incumbent.n_clusters
    repetitive = in_equal_slices(repetitive_branch_and_bound.search(incumbent))
    if n <= _FEW_POINTS or incumbent.weights.max() > _WIDEST_WEIGHTS * incumbent.weights.min():
        return [Turn(repetitive)]
    spatial = in_equal_slices(spatial_branch_and_bound.search(incumbent))
    prices_quickly = d <= _FEW_DIMENSIONS or K >= _MANY_CLUSTERS
    is_one_relaxation = n <= branch_and_cut.MOST_POINTS
    relaxation = branch_and_cut.search if is_one_relaxation else branch_and_cut.search_in_parts
    return [
        Turn(_column_generation(incumbent)),
        Turn(spatial) if K * d <= _FEW_COORDINATES else Turn(spatial, _RARE, _HEAD_START),
        Turn(repetitive, _RARE, _HEAD_START),
        Turn(_more_starts(incumbent, rng), delay=_HEAD_START),
        Turn(relaxation(incumbent, rng), 0.2 if prices_quickly else 10, _HEAD_START),
    ]


def _certify(incumbent: Incumbent, rng: Generator, floor: float) -> None:
    """Many points get the spatial search; then more starts and the relaxation; then it again."""
    n, d = incumbent.points.shape
    deadline = incumbent.deadline
    if n <= _MANY_POINTS:
        take_turns(_turns(incumbent, rng), incumbent, deadline, floor)
        return
    n_coordinates = incumbent.n_clusters * d
    share = 0.7 if n_coordinates <= _SOME_COORDINATES else 0.1
    spatial = []
    if n_coordinates <= _MOST_COORDINATES and share * deadline.remaining > 30 * _SETUP_SECONDS * n:
        spatial.append(Turn(in_equal_slices(spatial_branch_and_bound.search(incumbent))))
    take_turns(spatial, incumbent, deadline.part(share), floor)
    take_turns([Turn(_more_starts(incumbent, rng))], incumbent, deadline.part(0.05), floor)
    take_turns([Turn(branch_and_cut.search_in_parts(incumbent, rng))], incumbent, deadline, floor)
    take_turns(spatial, incumbent, deadline, floor)


def _distinct(points: Floats, weights: Floats) -> tuple[Floats, Floats, Ints]:
    """Equal points merged, found as neighbours along one oblique direction; and where each went."""
    direction = np.random.default_rng(0).uniform(1, 2, points.shape[1])
    order = np.einsum("ij,j->i", points, direction).argsort(kind="stable")
    points, inverse = points[order], np.empty(len(points), np.int64)
    is_new = np.append(True, (points[1:] != points[:-1]).any(axis=1))
    inverse[order] = is_new.cumsum() - 1
    return (
        points if is_new.all() else points[is_new],
        np.bincount(inverse, weights).astype(float),
        inverse,
    )


def _solve_frame(
    frame: Frame, K: int, gap: float, rng: Generator, deadline: Deadline, ceiling: float = math.inf
) -> Solution:
    """With a ``ceiling``, the bound may show only that the optimum is not below it."""
    points, weights = frame.points, frame.weights
    if K == 1:
        value = sse(points, labels := np.zeros(len(points), np.int64), weights)
        return Solution(labels, value, value, True)
    inverse: Any = slice(None)
    may_search = deadline.remaining > _SETUP_SECONDS * points.size and 2 * K <= _MOST_COORDINATES
    if may_search or count_distinct(points, _MANY_POINTS) < _MANY_POINTS:
        points, weights, inverse = _distinct(points, weights)
        points = principal_axes(points, 8 * ROUNDOFF * float(np.linalg.norm(points)))
    if len(points) <= K:
        return Solution(np.arange(len(points))[inverse], 0.0, 0.0, True)
    if points.shape[1] == 1:
        found = segment(points[:, 0], K, weights)
        return found._replace(labels=found.labels[inverse])
    incumbent = Incumbent(points, weights, K, ceiling, gap, deadline)
    count = min(_N_STARTS, len(points) // 8 + 1)
    if K <= points.shape[1] <= 100:
        incumbent.raise_bound(semidefinite.spectral_bound(points, weights, K))
    incumbent.offer(best_of_starts(points, weights, K, count, rng, deadline.part(0.3)))
    _certify(incumbent, rng, frame.floor)
    return incumbent.solution()._replace(labels=incumbent.labels[inverse])


def _solve_penalised(frame: Frame, gap: float, rng: Generator, deadline: Deadline) -> Solution:
    inverse, penalty = _distinct(frame.points, frame.weights)[2], frame.penalty
    best = Solution(inverse, penalty * (inverse.max() + 1), 0.0, True)
    # A quick pass over K first, so that the exact searches have only to rule rivals out.
    for limit in (Deadline(0), deadline):
        bound = math.inf
        for K in range(1, inverse.max() + 1):
            if penalty * K >= best.value or (deadline.passed and K > 1):
                bound = min(bound, penalty * K)
                break
            ceiling = within_gap(best.value, gap) - penalty * K
            found = _solve_frame(frame._replace(floor=0.0), K, gap, rng, limit, ceiling)
            bound = min(bound, found.lower_bound + penalty * K)
            if found.value + penalty * K < best.value:
                best = found._replace(value=found.value + penalty * K)
    return best._replace(lower_bound=min(bound, best.value))


def solve(
    X: Floats,
    weights: Floats,
    n_clusters: int,
    rng: Generator,
    deadline: Deadline,
    penalty: float = 0.0,
    gap: float = 0.0,
) -> Solution:
    """With a ``penalty`` for each cluster, ``n_clusters`` is 0 and their number is chosen too."""
    varying = np.flatnonzero([column.min() < column.max() for column in X.T])
    X = X if len(varying) == X.shape[1] else X[:, varying if len(varying) else [0]]

    def on_a_line(frame: Frame) -> Solution:
        if penalty:
            return segment_penalised(frame.points[:, 0], frame.penalty, frame.weights)
        return segment(frame.points[:, 0], n_clusters, frame.weights)

    def in_space(frame: Frame) -> Solution:
        if penalty:
            return _solve_penalised(frame, gap, rng, deadline)
        return _solve_frame(frame, n_clusters, gap, rng, deadline)

    # A line's points are only moved. Others are also turned, and their means are kept as they are.
    solver, roundoffs = (
        (on_a_line, 2) if X.shape[1] == 1 else (in_space, 32 + 4 * math.sqrt(X.shape[1]))
    )
    return solve_in_frames(X, weights, n_clusters, penalty, solver, roundoffs, deadline, gap)
