"""k-means by column generation: for up to a few hundred points, and many clusters.

Choosing K clusters that partition the points is an integer programme with a column for every
cluster. Give each point a dual value, and call a cluster's total less its sum of squares its
profit. If no cluster makes more than μ, every partition costs at least the sum of the duals less
K μ. So duals under which the incumbent's clusters all make μ, and none makes more, certify it.
They usually exist. Pricing finds the columns that make too much, and the restricted master moves
the duals against them. Enumerating the columns of nearly top profit closes any gap left.

The method of du Merle, Hansen, Jaumard and Mladenović (2000) and of Aloise, Hansen and Liberti
(2012), with duals stabilised about the incumbent in place of a linear programme.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

from eesp._core.geometry import nearest_centres
from eesp._core.jit import Flags, Floats, Ints
from eesp._core.search import ROUNDOFF, SEARCH_TOLERANCE
from eesp.kmeans.incumbent import Incumbent
from eesp.kmeans.pricing import best_column, costs_of, enumerate_columns

# The master tries to satisfy each constraint with a margin, which shrinks whenever it cannot.
_FIRST_MARGIN = 0.02
_LEAST_MARGIN = 1e-4
_FIRST_SHARE = 0.2
# The weights, in the master's loss, of the distance that the shares move, and of unequal profits.
_PROXIMAL_WEIGHT = 1e-4
_EQUALITY_WEIGHT = 1e3
_MOST_NEWTON_STEPS = 30
_SHORTEST_STEP = 1e-6  # as a share of Newton's step
_STALLED = 0.98  # Newton's method ends at a step that leaves more than this share of the loss
_WORK_PER_SLICE = 1e7
# Heuristic pricing: its starts of each kind, the steps from each, and the columns that it may add.
_MOST_STARTS = 200
_CLIMBS = 8
_MOST_NEW = 300
_MOST_SWAPPED_IN = 20
_NODES_PER_SLICE = 200


class _Constraints(NamedTuple):
    """Linear constraints on the shares, which compare ``rows @ shares`` with ``limits``."""

    rows: Floats  # (m, n), each scaled to length 1
    limits: Floats
    norms: Floats  # the lengths before scaling, which turn a violation back into a profit


class _Column(NamedTuple):
    """A cluster that makes more profit than the incumbent's, by ``excess``."""

    excess: float
    members: Flags
    cost: float
    centre: Floats


class _RestrictedMaster:
    """The search for duals that certify one partition, given the columns that are known so far.

    The dual of point i is ``floor[i] + span[i] * shares[i]``. At a share of 0 it is what the
    point's own cluster would save without it, and at 1 it is what the cheapest other cluster would
    pay to take it. Duals that certify the partition must lie between the two.

    The partition's own clusters must all make the same profit: these are the *equalities*. No other
    column may make more: these are the *inequalities*, ``rows @ shares <= limits``.
    """

    def __init__(self, points: Floats, incumbent: Incumbent) -> None:
        n, d = points.shape
        K = incumbent.n_clusters
        self.points = points
        self.weights = incumbent.weights
        self.members = incumbent.labels == np.arange(K)[:, None]
        self.costs, self.centres, squares = costs_of(self.members, points, self.weights)

        # Entry [k, i] of the changes is what cluster k saves if i leaves it, or pays if i joins it.
        masses = self.members @ self.weights
        after = masses[:, None] + np.where(self.members, -self.weights, self.weights)
        changes = squares * masses[:, None] / np.where(after > 0, after, np.inf)
        self.floor = (changes * self.members).sum(axis=0)
        span = np.where(self.members, np.inf, changes).min(axis=0) - self.floor
        self.span = span.clip(1e-9 * span.mean(), self.costs.sum())
        self.shares = np.full(n, _FIRST_SHARE)
        self.margin = _FIRST_MARGIN

        first_cluster = np.zeros(K - 1, int)
        self._equalities = self._constraints(self.members[1:], self.costs[1:], first_cluster)
        self._inequalities = _Constraints(np.empty((0, n)), np.empty(0), np.empty(0))
        self.column_centres = np.empty((0, d))  # one for each inequality
        self._seen = {cluster.tobytes() for cluster in self.members}

    @property
    def duals(self) -> Floats:
        return self.floor + self.span * self.shares

    @property
    def own_profit(self) -> float:
        """The greatest profit among the partition's own clusters."""
        return float((self.members @ self.duals - self.costs).max())

    @property
    def violations(self) -> Floats:
        """For each known column, a number that is positive if it makes too much profit."""
        return self._inequalities.rows @ self.shares - self._inequalities.limits

    def _constraints(self, clusters: Flags, costs: Floats, peers: Ints) -> _Constraints:
        """Compare the profit of ``clusters[j]`` with that of the own cluster ``peers[j]``."""
        difference = clusters.astype(float) - self.members[peers]
        rows = difference * self.span
        limits = costs - self.costs[peers] - difference @ self.floor
        norms = np.linalg.norm(rows, axis=1)
        norms[norms == 0] = 1.0  # the clusters differ only in points whose duals are fixed
        return _Constraints(rows / norms[:, None], limits / norms, norms)

    def _climb(self, centres: Floats, slack: float) -> list[_Column]:
        """The new columns, met on the way up from these centres, whose excess is above ``slack``.

        Each step takes the most profitable cluster about a centre, and moves to its mean.
        """
        duals = self.duals
        own_profit = self.own_profit
        found = {}
        squares = cdist(centres, self.points, "sqeuclidean") * self.weights
        for _ in range(_CLIMBS):
            distinct = {cluster.tobytes(): cluster for cluster in squares < duals if cluster.any()}
            unseen = [cluster for key, cluster in distinct.items() if key not in self._seen]
            if not unseen:
                break
            clusters = np.array(unseen)
            costs, centres, squares = costs_of(clusters, self.points, self.weights)
            excess = clusters @ duals - costs - own_profit
            for j in np.flatnonzero(excess > slack):
                found[clusters[j].tobytes()] = _Column(excess[j], clusters[j], costs[j], centres[j])
        return list(found.values())

    def _add_columns(self, columns: list[_Column]) -> None:
        """Add an inequality for each column, against the own cluster that is most like it."""
        clusters = np.array([column.members for column in columns])
        costs = np.array([column.cost for column in columns])
        centres = np.array([column.centre for column in columns])
        likeness = clusters.astype(float) @ self.members.T - self.members.sum(axis=1) / 2
        new = self._constraints(clusters, costs, peers=likeness.argmax(axis=1))
        old = self._inequalities
        self._inequalities = _Constraints(
            rows=np.vstack([old.rows, new.rows]),
            limits=np.append(old.limits, new.limits),
            norms=np.append(old.norms, new.norms),
        )
        self.column_centres = np.vstack([self.column_centres, centres])
        self._seen.update(cluster.tobytes() for cluster in clusters)

    def price_heuristically(self, centres: Floats, slack: float) -> bool:
        """Look near some centres for columns that make too much, and return whether any was added.

        A new column must exceed the partition's profit by more than ``slack``, and by more than any
        known column does.
        """
        known_excess = (self.violations * self._inequalities.norms).max(initial=0)
        columns = self._climb(centres, max(slack, known_excess))
        if not columns:
            return False
        columns.sort(key=lambda column: -column.excess)
        self._add_columns(columns[:_MOST_NEW])
        return True

    def _overshoots(self, shares: Floats) -> tuple[Floats, Floats]:
        """How far each inequality, and each share's range of 0 to 1, is from having its margin."""
        over = self._inequalities.rows @ shares - self._inequalities.limits + self.margin
        outside = shares - shares.clip(self.margin, 1 - self.margin)
        return np.maximum(over, 0), outside

    def _imbalances(self, shares: Floats) -> Floats:
        """How far each equality is from holding."""
        return self._equalities.rows @ shares - self._equalities.limits

    def _loss(self, shares: Floats, start: Floats) -> float:
        """A weighted sum of squares of overshoots, imbalances and the move from ``start``."""
        over, outside = self._overshoots(shares)
        parts = [over, outside, shares - start, self._imbalances(shares)]
        weights = [1, 1, _PROXIMAL_WEIGHT, _EQUALITY_WEIGHT]
        return float(np.dot(weights, [part @ part for part in parts]))

    def _newton_step(self, start: Floats) -> tuple[Floats, int]:
        """Newton's step for the loss, to be subtracted, and the number of active inequalities."""
        equalities = self._equalities.rows
        over, outside = self._overshoots(self.shares)
        active = self._inequalities.rows[over > 0]
        gradient = over[over > 0] @ active + outside + _PROXIMAL_WEIGHT * (self.shares - start)
        gradient += _EQUALITY_WEIGHT * self._imbalances(self.shares) @ equalities
        hessian = active.T @ active + _EQUALITY_WEIGHT * equalities.T @ equalities
        hessian[np.diag_indices_from(hessian)] += _PROXIMAL_WEIGHT + np.where(outside, 1.0, 0.0)
        step = cho_solve(cho_factor(hessian, check_finite=False), gradient, check_finite=False)
        return step, len(active)

    def reoptimise(self) -> Iterator[None]:
        """Move the shares a little, so that every constraint holds with the margin if it can.

        The loss is minimised by Newton's method with step halving, which pauses after each costly
        step. The shares are then projected on the equalities.
        """
        start = self.shares
        for _ in range(_MOST_NEWTON_STEPS):
            step, n_active = self._newton_step(start)
            before = self._loss(self.shares, start)
            length = 1.0
            after = self._loss(self.shares - step, start)
            while after > before and length > _SHORTEST_STEP:
                length /= 2
                after = self._loss(self.shares - length * step, start)
            self.shares = self.shares - length * step
            if n_active * len(step) ** 2 > _WORK_PER_SLICE:
                yield
            if after > _STALLED * before:
                break
        self.shares -= np.linalg.lstsq(self._equalities.rows, self._imbalances(self.shares))[0]


def _swap_columns_in(incumbent: Incumbent, master: _RestrictedMaster) -> Iterator[None]:
    """Try the centres of the most violated columns in place of each of the incumbent's.

    If no duals can be found, the reason may be that a better partition has such a column.
    """
    most_violated = master.violations.argsort()[::-1][:_MOST_SWAPPED_IN]
    for centre in master.column_centres[most_violated]:
        for k in range(incumbent.n_clusters):
            centres = master.centres.copy()
            centres[k] = centre
            incumbent.offer(nearest_centres(master.points, centres))
        yield


def _close_gap(incumbent: Incumbent, master: _RestrictedMaster, top: float) -> Iterator[None]:
    """Certify the optimum by enumeration, given that no cluster's profit is above ``top``.

    A cluster's *shortfall* is ``top`` less its profit. A partition costs the lower bound plus its
    clusters' shortfalls, so in a better partition these add up to less than the gap. All clusters
    with so small a shortfall are listed, and a depth-first search tries every way to cover the
    points with them. Nothing is proved if they are too many to list.
    """
    duals = master.duals
    K = incumbent.n_clusters
    bound = duals.sum() - K * top
    least = top - (incumbent.cutoff - bound)
    profits = yield from enumerate_columns(master.points, master.weights, duals, least)
    if profits is None:
        return
    clusters = np.array([np.frombuffer(key, bool) for key in profits]).reshape(-1, len(duals))
    indicators = clusters.astype(np.float32)  # so that overlaps are counted by a quick product
    shortfalls = top - np.array(list(profits.values()))
    # A node holds the clusters that are chosen, and those that could still join them.
    waiting: list[tuple[list[int], Ints]] = [([], shortfalls.argsort())]
    for step in itertools.count(1):
        if not waiting:
            break
        chosen, candidates = waiting.pop()
        is_covered = clusters[chosen].any(axis=0)
        if is_covered.all():
            incumbent.offer(clusters[chosen].argmax(axis=0))
        elif len(chosen) < K:
            spare = incumbent.cutoff - bound - shortfalls[chosen].sum()
            is_disjoint = indicators[candidates] @ is_covered == 0
            candidates = candidates[(shortfalls[candidates] < spare) & is_disjoint]
            # Branch on the uncovered point that the fewest candidates hold.
            scarcest = np.where(is_covered, np.inf, clusters[candidates].sum(axis=0)).argmin()
            holders = candidates[clusters[candidates, scarcest]]
            waiting += [([*chosen, j], candidates) for j in holders[::-1]]
        if step % _NODES_PER_SLICE == 0:
            yield
    incumbent.raise_bound(incumbent.cutoff)


def _random_centres(master: _RestrictedMaster, rng: Generator) -> Floats:
    """Starts for heuristic pricing: random points, and places between a centre and a point."""
    starts, targets = master.points[rng.integers(len(master.points), size=(2, _MOST_STARTS))]
    centres = master.centres[rng.integers(len(master.centres), size=_MOST_STARTS)]
    between = centres + rng.random((_MOST_STARTS, 1)) ** 2 * (targets - centres)
    return np.vstack([starts, between])


def search(incumbent: Incumbent) -> Iterator[None]:
    """Work towards a certificate for the incumbent, pausing after each slice of work.

    Each round fits the duals to the known columns, and then looks for new columns: by a heuristic
    first, and exactly if that finds none. Only exact pricing gives a bound. The search ends without
    a certificate if a gap is left that is too wide to close by enumeration.
    """
    points = incumbent.points
    K = incumbent.n_clusters
    rng = np.random.default_rng(0)
    value = np.inf  # of the partition that the master was made for
    while not incumbent.is_certified:
        if incumbent.value < value:
            master = _RestrictedMaster(points, incumbent)
            value = incumbent.value
            slack = SEARCH_TOLERANCE * value / (4 * K)
        yield from master.reoptimise()
        if master.margin > _LEAST_MARGIN and master.violations.max(initial=0) > 0:
            master.margin /= 4
            if master.margin <= _LEAST_MARGIN:
                yield from _swap_columns_in(incumbent, master)
            continue
        yield
        if master.price_heuristically(_random_centres(master, rng), slack):
            continue
        duals = master.duals
        own = master.own_profit
        top, centre = yield from best_column(points, incumbent.weights, duals, own, slack)
        rounding = 4 * ROUNDOFF * math.sqrt(len(duals)) * np.abs(duals).sum()
        top += slack + rounding
        incumbent.raise_bound(duals.sum() - K * top)
        if incumbent.is_certified or master.price_heuristically(centre[None], slack):
            continue
        yield from _swap_columns_in(incumbent, master)
        if incumbent.value == value:
            yield from _close_gap(incumbent, master, top)
            return
