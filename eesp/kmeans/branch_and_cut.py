"""k-means by branch and cut on the semidefinite relaxation, with or without a scaffold.

Two points are either together or apart. Where the relaxation is unsure of a pair, the search
branches on it: one child merges the two, and the other sets their entry of Z to zero. The least
bound of the open nodes holds for every partition, and the node that has it is worked on next.

Piccialli, Sudoso and Wiegele (2022), SOS-SDP, INFORMS Journal on Computing 34.
"""

import heapq
import itertools
import math
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from eesp._core.geometry import sse
from eesp._core.jit import Flags, Floats, Ints
from eesp._core.search import SEARCH_TOLERANCE, Deadline
from eesp.kmeans import cuts
from eesp.kmeans.incumbent import Incumbent
from eesp.kmeans.semidefinite import Relaxation

MOST_POINTS = 1200  # in one relaxation, whose time and memory grow with their square
_STEPS_IN_A_ROUND = 40
# A node is branched on once a round closes less than this share of its gap, on average.
_LEAST_PROGRESS = 0.02
_ROUNDS_AVERAGED = 2
_ROOT_PATIENCE = 5  # times as many rounds are averaged at the root, whose cuts serve every node
_MOST_BYTES = 5e8  # for the relaxations that open nodes keep as their starting points
# Roughly what a step takes: once, and for each entry of Z.
_SECONDS_PER_STEP = 1e-4
_SECONDS_PER_ENTRY = 4e-8
_STEPS_WORTH_TAKING = 100  # parts are made small enough for each to get so many
# A part has stalled if, after so many rounds, the later half of them closed under 1% of its gap.
_LEAST_ROUNDS_OF_A_PART = 20


class _Node(NamedTuple):
    """The partitions that keep some points together and others apart, and a bound on them."""

    bound: float
    number: int  # in order of creation, with 0 for the root; it settles ties between bounds
    groups: Ints  # each point's group; the points of a group must share a cluster
    apart: Flags  # [a, b]: whether groups a and b must be in different clusters
    start: Relaxation  # an ancestor's relaxation, from which this node's is started


def _rising_bounds(
    relaxation: Relaxation,
    rng: np.random.Generator,
    deadline: Deadline,
    network: cuts.Network | None = None,
) -> Iterator[tuple[float, float]]:
    """Run rounds of ADMM without end, and renew the cuts between them.

    After each round it yields the best bound so far, and the round's estimated seconds.
    """
    bound = 0.0
    while True:
        relaxation.run(_STEPS_IN_A_ROUND, deadline)
        bound = max(bound, relaxation.bound())
        seconds = _SECONDS_PER_STEP + _SECONDS_PER_ENTRY * relaxation.apart.size
        yield bound, _STEPS_IN_A_ROUND * seconds
        relaxation.rebalance()
        relaxation.renew_cuts(rng, network)


def _togetherness(relaxation: Relaxation) -> Floats:
    """Y scaled like a correlation matrix: for a partition, 1 within a cluster and 0 otherwise."""
    Y = relaxation.Y
    roots = np.sqrt(Y.diagonal().clip(0))
    return Y / np.maximum(np.outer(roots, roots), np.abs(Y) + 1e-300)


def _branching_pair(relaxation: Relaxation) -> tuple[int, int]:
    """An undecided pair of groups that the relaxation is unsure of, and that weighs on the cost."""
    together = _togetherness(relaxation).clip(0, 1)
    scores = together * (1 - together) * np.outer(relaxation.leverages, relaxation.leverages)
    is_open = np.triu(~relaxation.apart, 1)
    first, second = np.divmod(np.where(is_open, scores, -1).argmax(), len(scores))
    return int(first), int(second)


def _children(groups: Ints, apart: Flags, first: int, second: int) -> list[tuple[Ints, Flags]]:
    """The groups and the pairs apart, when the two are merged and when they are parted."""
    # Group ``second`` joins ``first``, which is lower, and the groups after it move down by one.
    moved_to = np.arange(len(apart))
    moved_to[second + 1 :] -= 1
    moved_to[second] = first
    merged = np.zeros((len(apart) - 1, len(apart) - 1), bool)
    rows, columns = apart.nonzero()
    merged[moved_to[rows], moved_to[columns]] = True
    parted = apart.copy()
    parted[first, second] = True
    parted[second, first] = True
    return [(moved_to[groups], merged), (groups, parted)]


def _allows(node: _Node, labels: Ints) -> bool:
    """Whether a partition keeps to the node's decisions."""
    by_group = np.empty(len(node.apart), np.int64)
    by_group[node.groups] = labels
    rows, columns = node.apart.nonzero()
    return bool(
        (by_group[node.groups] == labels).all() and (by_group[rows] != by_group[columns]).all()
    )


class _Tree:
    """The open nodes, as a heap by their bounds."""

    def __init__(self, incumbent: Incumbent, rng: np.random.Generator) -> None:
        self._incumbent = incumbent
        self._rng = rng
        self._network = None if incumbent.graph is None else cuts.network_of(incumbent.graph)
        self._root = Relaxation(
            incumbent.points,
            incumbent.weights,
            incumbent.labels,
            incumbent.n_clusters,
            incumbent.value,
            incumbent.penalty,
        )
        self._numbers = itertools.count()
        self.open = [
            _Node(0.0, next(self._numbers), self._root.groups, self._root.apart, self._root)
        ]

    def _is_beaten(self, bound: float) -> bool:
        """Whether a node with this bound can be closed, since it holds no better partition."""
        return bound >= self._incumbent.cutoff * (1 - SEARCH_TOLERANCE)

    def report(self, bound: float = math.inf) -> None:
        """Pass on the least bound of the open nodes, and of the one that is being worked on."""
        least = self.open[0].bound if self.open else math.inf
        self._incumbent.raise_bound(min(bound, least, self._incumbent.cutoff))

    def _offer(self, labels: Ints) -> None:
        """Give the incumbent a partition, if it has an allowed number of clusters."""
        if self._incumbent.penalty or labels.max() + 1 == self._incumbent.n_clusters:
            self._incumbent.offer(labels.astype(np.int64))

    def _bound(self, node: _Node, relaxation: Relaxation) -> Generator[float, None, float]:
        """Raise a node's bound until the node can be closed or the bound stalls, and return it."""
        window = _ROUNDS_AVERAGED * (1 if node.number else _ROOT_PATIENCE)
        history = []
        for own, seconds in _rising_bounds(
            relaxation, self._rng, self._incumbent.deadline, self._network
        ):
            history.append(own)
            bound = max(node.bound, own)
            if _allows(node, self._incumbent.labels) and self._incumbent.refutes(bound):
                return node.bound
            self.report(bound)
            yield seconds
            least_gain = window * _LEAST_PROGRESS * (self._incumbent.cutoff - own)
            has_stalled = len(history) > window and own - history[-window - 1] < least_gain
            if has_stalled or self._is_beaten(bound):
                break
        return bound

    def work_on(self, node: _Node) -> Iterator[float]:
        """Close a node, or open its children."""
        n_groups = len(node.apart)
        if self._is_beaten(node.bound):
            return
        if n_groups <= self._incumbent.n_clusters or node.apart.sum() == n_groups * (n_groups - 1):
            self._offer(node.groups)  # no other partition is left here
            return
        relaxation = node.start.narrowed(node.groups, node.apart) if node.number else self._root
        bound = yield from self._bound(node, relaxation)
        if self._is_beaten(bound):
            return
        rounded = connected_components(_togetherness(relaxation) > 0.5, directed=False)[1]
        self._offer(rounded[node.groups])
        has_room = len(self.open) * relaxation.n_bytes < _MOST_BYTES
        start = relaxation if has_room else node.start
        for groups, apart in _children(node.groups, node.apart, *_branching_pair(relaxation)):
            heapq.heappush(self.open, _Node(bound, next(self._numbers), groups, apart, start))


def search(incumbent: Incumbent, rng: np.random.Generator) -> Iterator[float]:
    """Improve the incumbent and its bound until it is certified.

    It yields the estimated seconds of each slice of work.
    """
    tree = _Tree(incumbent, rng)
    while tree.open:
        yield from tree.work_on(heapq.heappop(tree.open))
        tree.report()


def search_in_parts(incumbent: Incumbent, rng: np.random.Generator) -> Iterator[float]:
    """Find a lower bound when the points are too many for one relaxation.

    The points are dealt into parts that each resemble the whole. A partition of the whole costs at
    least as much as it does on the parts separately, so the parts' bounds add up. The parts are as
    large as the time allows. Each is worked on for its share of the time, or until it stalls.
    """
    n = len(incumbent.points)
    K = incumbent.n_clusters
    deadline = incumbent.deadline
    affordable = deadline.remaining / (n * _SECONDS_PER_ENTRY * _STEPS_WORTH_TAKING)
    n_parts = max(round(n / max(affordable, 10 * K)), math.ceil(n / MOST_POINTS))
    order = np.lexsort((incumbent.points[:, 0], incumbent.labels))
    total = 0.0
    for part in range(n_parts):
        share = deadline.part(1 / (n_parts - part))
        rows = order[part::n_parts]
        points = incumbent.points[rows]
        weights = incumbent.weights[rows]
        cost = sse(points, incumbent.labels[rows], weights)
        if len(rows) <= K + 1 or not cost > 1e-30 * weights.sum():
            continue
        history = []
        relaxation = Relaxation(points, weights, incumbent.labels[rows], K, cost)
        for bound, seconds in _rising_bounds(relaxation, rng, deadline):
            history.append(bound)
            incumbent.raise_bound(total + bound)
            yield seconds
            earlier = history[len(history) // 2]
            is_slow = bound - earlier < (cost - earlier) / 100
            if share.passed or (len(history) > _LEAST_ROUNDS_OF_A_PART and is_slow):
                break
        total += bound
