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

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

from eesp._core.geometry import nearest_centres
from eesp._core.jit import Flags, Floats, Ints
from eesp._core.search import ROUNDOFF, SEARCH_TOLERANCE
from eesp.kmeans.incumbent import Incumbent
from eesp.kmeans.pricing import best_column, costs_of, enumerate_columns

_FIRST_MARGIN, _LEAST_MARGIN = 0.02, 1e-4
_INERTIA, _STIFFNESS = 1e-4, 1e3  # of the duals, and of the incumbent's equal profits
_CLIMBS, _MOST_STARTS, _MOST_NEW = 8, 200, 300


class _RestrictedMaster:
    """Duals for one partition. That of point i is ``floor[i] + span[i] * shares[i]``.

    A share of 0 is what its own cluster would save without it, and 1 is what the cheapest other
    would pay for it. Each column is a linear constraint, ``rows @ shares <= limits``.
    """

    def __init__(self, points: Floats, incumbent: Incumbent) -> None:
        self.points, self.weights, labels = points, incumbent.weights, incumbent.labels
        self.members = labels == np.arange(incumbent.n_clusters)[:, None]
        self.costs, self.centres, squares = costs_of(self.members, points, self.weights)
        masses = self.members @ self.weights
        after = masses[:, None] + np.where(self.members, -self.weights, self.weights)
        changes = squares * masses[:, None] / np.where(after > 0, after, np.inf)
        self.floor = (changes * self.members).sum(axis=0)
        span = np.where(self.members, np.inf, changes).min(axis=0) - self.floor
        self.span = span.clip(1e-9 * span.mean(), self.costs.sum())
        self.shares, self.margin = np.full(len(points), 0.2), _FIRST_MARGIN
        self.rows, self.limits, self._norms = np.empty((0, len(points))), np.empty(0), np.empty(0)
        self.column_centres, self._seen = (
            np.empty((0, points.shape[1])),
            {r.tobytes() for r in self.members},
        )
        # Equalities: every cluster of the partition makes the same profit as the first.
        self._level = self._constraints(
            self.members[1:], self.costs[1:], np.zeros(len(masses) - 1, int)
        )

    @property
    def duals(self) -> Floats:
        return self.floor + self.span * self.shares

    @property
    def own_profit(self) -> float:
        return float((self.members @ self.duals - self.costs).max())

    def _constraints(
        self, clusters: Flags, costs: Floats, peers: Ints
    ) -> tuple[Floats, Floats, Floats]:
        difference = clusters.astype(float) - self.members[peers]
        rows, limits = difference * self.span, costs - self.costs[peers] - difference @ self.floor
        norms = np.linalg.norm(rows, axis=1)
        norms[norms == 0] = 1.0  # the clusters differ only in points whose prices are fixed
        return rows / norms[:, None], limits / norms, norms

    def price_heuristically(self, centres: Floats, slack: float) -> bool:
        """Climb from some centres, and add the new clusters that make too much. False if none."""
        slack = max(slack, (self.violations * self._norms).max(initial=0))
        duals, own, found = self.duals, self.own_profit, []
        squares = cdist(centres, self.points, "sqeuclidean") * self.weights
        for _ in range(_CLIMBS):
            fresh = {row.tobytes(): row for row in squares < duals if row.any()}
            if not (
                clusters := np.array([r for key, r in fresh.items() if key not in self._seen])
            ).size:
                break
            costs, centres, squares = costs_of(clusters, self.points, self.weights)
            excess = clusters @ duals - costs - own
            found += [
                (excess[j], clusters[j], costs[j], centres[j])
                for j in np.flatnonzero(excess > slack)
            ]
        unique = {item[1].tobytes(): item for item in found}
        best = sorted(unique.values(), key=lambda item: -item[0])[:_MOST_NEW]
        if not best:
            return False
        _, clusters, costs, centres = map(np.array, zip(*best, strict=True))
        self._seen.update(row.tobytes() for row in clusters)
        peers = (clusters.astype(float) @ self.members.T - self.members.sum(axis=1) / 2).argmax(
            axis=1
        )
        rows, limits, norms = self._constraints(clusters, costs, peers)
        self.rows, self.limits = np.vstack([self.rows, rows]), np.append(self.limits, limits)
        self.column_centres, self._norms = (
            np.vstack([self.column_centres, centres]),
            np.append(self._norms, norms),
        )
        return True

    def _overshoots(self, shares: Floats) -> tuple[Floats, Floats]:
        """By how much the columns, and the shares' own bounds, come within the margin."""
        outside = shares - shares.clip(self.margin, 1 - self.margin)
        return np.maximum(self.rows @ shares - self.limits + self.margin, 0), outside

    def reoptimise(self) -> Iterator[None]:
        """Move the shares a little, to clear every constraint by the margin: Newton's method."""
        start, (level, targets, _) = self.shares, self._level

        def loss(shares: Floats) -> float:
            parts = *self._overshoots(shares), shares - start, level @ shares - targets
            return float(np.dot((1, 1, _INERTIA, _STIFFNESS), [part @ part for part in parts]))

        for _ in range(30):
            over, outside = self._overshoots(self.shares)
            active = self.rows[over > 0]
            slope = over[over > 0] @ active + outside + _INERTIA * (self.shares - start)
            slope += _STIFFNESS * (level @ self.shares - targets) @ level
            curvature = active.T @ active + _STIFFNESS * level.T @ level
            curvature[np.diag_indices_from(curvature)] += _INERTIA + (outside != 0)
            step = cho_solve(cho_factor(curvature, check_finite=False), slope, check_finite=False)
            before, length = loss(self.shares), 1.0
            while (now := loss(self.shares - length * step)) > before and length > 1e-6:
                length /= 2
            self.shares = self.shares - length * step
            if len(active) * len(step) ** 2 > 1e7:
                yield
            if now > 0.98 * before:
                break
        self.shares -= np.linalg.lstsq(level, level @ self.shares - targets)[0]

    @property
    def violations(self) -> Floats:
        return self.rows @ self.shares - self.limits


def _swap_columns_in(incumbent: Incumbent, master: _RestrictedMaster) -> Iterator[None]:
    """Duals that cannot be found may mean a better partition: try the most violated columns."""
    for centre in master.column_centres[master.violations.argsort()[::-1][:20]]:
        for k in range(incumbent.n_clusters):
            centres = master.centres.copy()
            centres[k] = centre
            incumbent.offer(nearest_centres(master.points, centres))
        yield


def _close_gap(incumbent: Incumbent, master: _RestrictedMaster, top: float) -> Iterator[None]:
    """Try every partition whose clusters fall short of the top profit by less than the gap."""
    duals, n, K = master.duals, len(master.points), incumbent.n_clusters
    bound = duals.sum() - K * top
    least = top - (incumbent.cutoff - bound)
    profits = yield from enumerate_columns(master.points, master.weights, duals, least)
    if profits is None:
        return
    clusters = np.array([np.frombuffer(key, bool) for key in profits]).reshape(-1, n)
    shortfalls, overlaps = top - np.array([*profits.values()]), clusters.astype(np.float32)
    waiting: list[tuple[list[int], Ints]] = [([], shortfalls.argsort())]
    for step in itertools.count(1):
        if not waiting:
            break
        chosen, open_ = waiting.pop()
        left, spare = (
            ~clusters[chosen].any(axis=0),
            incumbent.cutoff - bound - shortfalls[chosen].sum(),
        )
        if not left.any():
            incumbent.offer(clusters[chosen].argmax(axis=0))
        elif len(chosen) < K:
            open_ = open_[(shortfalls[open_] < spare) & (overlaps[open_] @ ~left == 0)]
            scarcest = np.where(left, clusters[open_].sum(axis=0), np.inf).argmin()
            waiting += [([*chosen, j], open_) for j in open_[clusters[open_, scarcest]][::-1]]
        if step % 200 == 0:
            yield
    incumbent.raise_bound(incumbent.cutoff)


def search(incumbent: Incumbent) -> Iterator[None]:
    """Pauses after each slice of work. Ends with a certificate, or with the best bound it can
    give."""
    points, K = incumbent.points, incumbent.n_clusters
    rng, value = np.random.default_rng(0), np.inf
    while not incumbent.is_certified:
        if incumbent.value < value:
            master, value = _RestrictedMaster(points, incumbent), incumbent.value
            slack = SEARCH_TOLERANCE * value / (4 * K)
        yield from master.reoptimise()
        if master.margin > _LEAST_MARGIN and master.violations.max(initial=0) > 0:
            master.margin /= 4
            if master.margin <= _LEAST_MARGIN:
                yield from _swap_columns_in(incumbent, master)
            continue
        yield
        pairs = points[rng.integers(len(points), size=(2, _MOST_STARTS))]
        near = master.centres[rng.integers(K, size=_MOST_STARTS)]
        blends = near + rng.random((_MOST_STARTS, 1)) ** 2 * (pairs[1] - near)
        if master.price_heuristically(np.vstack([pairs[0], blends]), slack):
            continue
        duals, own = master.duals, master.own_profit
        top, centre = yield from best_column(points, incumbent.weights, duals, own, slack)
        top += slack + 4 * ROUNDOFF * math.sqrt(len(duals)) * np.abs(duals).sum()  # its rounding
        incumbent.raise_bound(duals.sum() - K * top)
        if incumbent.is_certified or master.price_heuristically(centre[None], slack):
            continue
        yield from _swap_columns_in(incumbent, master)
        if incumbent.value == value:
            yield from _close_gap(incumbent, master, top)
            return
