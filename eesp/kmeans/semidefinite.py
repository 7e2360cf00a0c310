"""A lower bound on k-means from its semidefinite relaxation, with pair and triangle cuts.

Let s be the roots of the weights, and W the Gram matrix of the centred points times s. A partition
is the matrix Z with s_i s_j / M for two points in a cluster of mass M, and costs tr W - <W, Z>. It
projects on K directions, s among them, and satisfies linear inequalities: no entry is negative;
and, for Y = Z / s s', Y_ij ≤ Y_ii and Y_ij + Y_ik ≤ Y_ii + Y_jk.

Let P be any sum of those inequalities, so that <P, Z> ≥ 0. Then no partition costs less than tr W
less the largest <W + P, Z> over all such projections, which takes one eigendecomposition. So the
bound holds at every iterate, and ADMM only has to find a good P.

Peng and Wei (2007), SIAM Journal on Optimization 18. The cuts are those of Piccialli, Sudoso and
Wiegele's SOS-SDP.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy.linalg import eigh, qr
from scipy.linalg.blas import dsymm, dsyrk

from eesp._core.geometry import sse
from eesp._core.jit import Floats, Ints, inner
from eesp._core.search import ROUNDOFF, Deadline
from eesp.kmeans.incumbent import Incumbent

_SPARE_VECTORS = 4  # followed beyond those that the projection uses
_STEPS_IN_A_ROUND, _NEW_CUTS_A_POINT = 40, 15
_STEP, _OVER_RELAXATION = 3.0, 1.6  # a third or thrice that step converges, more slowly
_LARGEST_PART, _MOST_APEXES = 1000, 300
_SECONDS_A_PAIR = 3e-6  # roughly, for a useful number of steps: it sets the size of the parts


@inner
def _project_on_cuts(V: Floats, floors: Floats, inverse: Floats, cuts: Ints, duals: Floats) -> None:
    """One sweep of Hildreth's method. A pair cut has k = j, and ``floors`` are for Z ≥ 0."""
    for c in range(len(cuts)):
        i, j, k = cuts[c, 0], cuts[c, 1], cuts[c, 2]
        ii, ij = inverse[i] * inverse[i], inverse[i] * inverse[j]
        ik, jk = (0.0, 0.0) if k == j else (inverse[i] * inverse[k], inverse[j] * inverse[k])
        slack = ii * V[i, i] + jk * V[min(j, k), max(j, k)] - ij * V[min(i, j), max(i, j)]
        slack -= ik * V[min(i, k), max(i, k)]
        change = max(-slack / (ii * ii + (ij * ij + ik * ik + jk * jk) / 2), -duals[c])
        duals[c] += change
        V[i, i] += change * ii
        V[min(i, j), max(i, j)] -= change * ij / 2
        V[min(i, k), max(i, k)] -= change * ik / 2
        V[min(j, k), max(j, k)] += change * jk / 2
    for i in range(len(V)):
        row, floor = V[i, i:], floors[i, i:]
        for j in range(len(row)):
            free = row[j] - floor[j]
            row[j], floor[j] = max(free, 0.0), max(-free, 0.0)


@inner
def _add_multipliers(P: Floats, inverse: Floats, cuts: Ints, duals: Floats) -> None:
    for c in range(len(cuts)):
        i, j, k = cuts[c, 0], cuts[c, 1], cuts[c, 2]
        P[i, i] += duals[c] * inverse[i] * inverse[i]
        P[min(i, j), max(i, j)] -= duals[c] * inverse[i] * inverse[j] / 2
        if k != j:
            P[min(i, k), max(i, k)] -= duals[c] * inverse[i] * inverse[k] / 2
            P[min(j, k), max(j, k)] += duals[c] * inverse[j] * inverse[k] / 2


@inner
def _add_rest(target: Floats, V: Floats, gram: Floats, weight: float) -> None:
    for i in range(len(V)):
        row, own, data = target[i, i:], V[i, i:], gram[i, i:]
        for j in range(len(row)):
            row[j] += own[j] + weight * data[j]


@inner
def _separate(Y: Floats, apexes: Ints, thirds: Ints, violations: Floats) -> None:
    """For each apex i and each j, the k whose cut is most violated."""
    for place in range(len(apexes)):
        i = apexes[place]
        own = Y[i]
        for j in range(len(Y)):
            violations[place, j], thirds[place, j], other, most = own[j] - own[i], j, Y[j], 0.0
            if j != i and own[j] > own[i] / 4:  # one of the two must be large
                for k in range(len(Y)):
                    if own[k] - other[k] > most and k != i and k != j:
                        most, thirds[place, j] = own[k] - other[k], k
                violations[place, j] += most


def _capped_simplex(values: Floats, total: int) -> Floats:
    """The nearest numbers in [0, 1] with this sum."""
    knots = np.sort(np.append(values, values - 1))[::-1]
    sums = (values - knots[:, None]).clip(0, 1).sum(axis=1)
    return (values - np.interp(total, sums, knots)).clip(0, 1)


class Relaxation:
    """ADMM between the projections and the inequalities. Matrices hold their upper triangle."""

    def __init__(self, points: Floats, weights: Floats, labels: Ints, K: int, cost: float) -> None:
        n, roots = len(points), np.sqrt(weights / weights.mean())
        scaled = (points - weights @ points / weights.sum()) * np.sqrt(weights)[:, None]
        self._gram, self._mean, self._inverse = scaled @ scaled.T, roots / math.sqrt(n), 1 / roots
        self._K, self._rho = K, _STEP * cost / K
        members = (labels == np.arange(K)[:, None]) * roots
        members /= np.maximum(np.linalg.norm(members, axis=1, keepdims=True), 1e-150)
        self._V, self._floors = members.T @ members, np.zeros((n, n))
        self._cuts, self._duals = np.empty((0, 3), np.int64), np.empty(0)
        self._basis = self._spectrum(self._V + self._gram / self._rho, K + _SPARE_VECTORS)[1]

    def _spectrum(self, upper: Floats, count: int) -> tuple[Floats, Floats]:
        """The leading eigenpairs across the direction of the mean."""
        n, mean = len(upper), self._mean
        matrix = np.triu(upper) + np.triu(upper, 1).T
        pull = matrix @ mean
        pull -= (
            (pull @ mean - 2 * np.linalg.norm(matrix)) / 2 * mean
        )  # sends the mean to the bottom
        matrix -= np.outer(pull, mean) + np.outer(mean, pull)
        return eigh(matrix, subset_by_index=(max(n - count, 1), n - 1), check_finite=False)

    def step(self) -> None:
        basis, mean, target = self._basis, self._mean[:, None], self._multipliers()
        _add_rest(target, self._V, self._gram, 1 / self._rho)
        # The leading eigenvectors are followed from step to step, by one Rayleigh-Ritz update.
        span = np.hstack([mean, basis, dsymm(1.0, target.T, basis, lower=True)])
        span = qr(span, mode="economic", check_finite=False)[0][:, 1:]
        values, vectors = np.linalg.eigh(span.T @ dsymm(1.0, target.T, span, lower=True))
        shares, vectors = _capped_simplex(values[::-1], self._K - 1), span @ vectors[:, ::-1]
        rank = np.count_nonzero(shares)
        self._basis = vectors[:, : rank + _SPARE_VECTORS]
        factor = np.hstack([mean, vectors[:, :rank] * np.sqrt(shares[:rank])])
        blend = {"beta": 1 - _OVER_RELAXATION, "c": self._V.T, "lower": True, "overwrite_c": True}
        self._V = dsyrk(_OVER_RELAXATION, factor, **blend).T
        # With the last multipliers added, as they are, this is where Hildreth's method left off.
        _project_on_cuts(self._V, self._floors, self._inverse, self._cuts, self._duals)

    def _multipliers(self) -> Floats:
        """P, over the step size."""
        P = self._floors.copy()
        _add_multipliers(P, self._inverse, self._cuts, self._duals)
        return P

    def bound(self) -> float:
        """Less the rounding of the sums and of the eigenvalues."""
        matrix, mean = np.triu(self._gram + self._rho * self._multipliers()), self._mean
        along = 2 * mean @ matrix @ mean - mean**2 @ matrix.diagonal()
        values = self._spectrum(matrix, self._K - 1)[0]
        size = np.linalg.norm(matrix) + self._rho * self._duals.sum() * self._inverse.max() ** 2
        error = 16 * ROUNDOFF * self._K * math.sqrt(len(matrix)) * (size + self._gram.trace())
        return self._gram.trace() - along - values.sum() - error

    def renew_cuts(self, rng: Generator) -> None:
        """Drop those that have no multiplier, and add the most violated."""
        n, Y = len(self._V), np.triu(self._V) * np.outer(self._inverse, self._inverse)
        apexes = rng.permutation(n)[:_MOST_APEXES]
        thirds, violations = np.empty((len(apexes), n), np.int64), np.empty((len(apexes), n))
        _separate(Y + np.triu(Y, 1).T, apexes, thirds, violations)
        count = min(_NEW_CUTS_A_POINT, n - 1)
        places, seconds = (
            np.arange(len(apexes))[:, None],
            violations.argpartition(-count)[:, -count:],
        )
        fresh = np.stack(np.broadcast_arrays(apexes[:, None], seconds, thirds[places, seconds]), -1)
        fresh, kept = fresh[violations[places, seconds] > 0], self._duals > 0
        self._cuts = np.vstack([self._cuts[kept], fresh])
        self._duals = np.append(self._duals[kept], np.zeros(len(fresh)))


def spectral_bound(points: Floats, weights: Floats, K: int) -> float:
    """The bound for P = 0: the scatter that the first K - 1 principal axes leave."""
    mean, scatter = weights @ points / weights.sum(), np.zeros((points.shape[1],) * 2)
    for rows in np.array_split(np.arange(len(points)), 1 + points.size // 1_000_000):
        centred = (points[rows] - mean) * np.sqrt(weights[rows, None])
        scatter += centred.T @ centred
    error = 16 * ROUNDOFF * K * math.sqrt(len(points)) * scatter.trace()
    return scatter.trace() - np.linalg.eigvalsh(scatter)[::-1][: K - 1].sum() - error


def _bound_of(
    incumbent: Incumbent, rows: Ints, rng: Generator, share: Deadline, deadline: Deadline
) -> Iterator[float]:
    """Rising bounds for some of the points, until their share of time is up or they stall."""
    points, weights, labels = (
        incumbent.points[rows],
        incumbent.weights[rows],
        incumbent.labels[rows],
    )
    cost, bounds = sse(points, labels, weights), [0.0]
    if len(rows) <= incumbent.n_clusters + 1 or not cost > 1e-30 * weights.sum():
        return
    relaxation = Relaxation(points, weights, labels, incumbent.n_clusters, cost)
    while True:
        for _ in range(_STEPS_IN_A_ROUND):
            if not deadline.passed:
                relaxation.step()
        bounds.append(max(bounds[-1], relaxation.bound()))
        yield bounds[-1]
        earlier = bounds[len(bounds) // 2]
        if share.passed or (len(bounds) > 20 and bounds[-1] - earlier < (cost - earlier) / 100):
            return
        relaxation.renew_cuts(rng)


def search(incumbent: Incumbent, rng: Generator, deadline: Deadline) -> Iterator[None]:
    """Raise the bound. Many points are dealt into like parts, whose bounds add up."""
    n, K = len(incumbent.points), incumbent.n_clusters
    size = np.clip(deadline.remaining / n / _SECONDS_A_PAIR, 10 * K, max(_LARGEST_PART, 2 * K))
    n_parts, total = max(round(n / size), math.ceil(n / _LARGEST_PART / 1.2)), 0.0
    order = np.lexsort((incumbent.points[:, 0], incumbent.labels))
    for part in range(n_parts):
        bound, share = 0.0, deadline.part(1 / (n_parts - part))
        for bound in _bound_of(incumbent, order[part::n_parts], rng, share, deadline):
            incumbent.raise_bound(total + bound)
            yield
        total += bound
