"""A lower bound on k-means from its semidefinite relaxation, strengthened by cuts.

Let s be the roots of the weights, and W the Gram matrix of the centred points times s. A partition
is the matrix Z with s_i s_j / M for two points in a cluster of mass M, and costs tr W - <W, Z>. It
projects on K directions, s among them. It also satisfies linear inequalities: no entry is negative,
and the cuts of `eesp.kmeans.cuts` hold for Y = Z / s s'.

Let P be any sum of those inequalities, so that <P, Z> ≥ 0. Then no partition costs less than tr W
less the largest <W + P, Z> over all such projections, which takes one eigendecomposition. So the
bound holds at every iterate, and ADMM only has to find a good P. With a penalty for each cluster,
K is free and each direction of the projection pays the penalty.

ADMM is the alternating direction method of multipliers. Each step projects a matrix on the convex
hull of the projections, and then on the inequalities. The second is done by Hildreth's method,
which corrects for one inequality at a time and keeps a multiplier for each. P is the sum of the
inequalities times those multipliers.

Peng and Wei (2007), SIAM Journal on Optimization 18.
"""

import copy
import math
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator
from scipy.linalg import qr
from scipy.linalg.blas import dsymm, dsymv, dsyr2, dsyrk
from scipy.linalg.lapack import ssyevd
from scipy.sparse import csr_array, vstack

from eesp._core.jit import Flags, Floats, Ints, kernel
from eesp._core.search import ROUNDOFF, Deadline
from eesp.kmeans import cuts

_SPARE_VECTORS = 4  # eigenvectors that are followed beyond those that the projection uses
_FIRST_STEP = 10.0  # ADMM's first step size, as a multiple of the mean cost of a cluster
_OVER_RELAXATION = 1.6
_SWEEPS = 2  # of Hildreth's method in a step; after one alone, the bound wavers


class _ScaledCuts(NamedTuple):
    """Cuts on Z, in compressed rows over the entries of its upper triangle."""

    starts: Ints
    entries: Ints
    coefficients: Floats
    normals: Floats  # as a symmetric matrix, which has half of a coefficient on each side
    lengths: Floats  # of the normals, squared


@kernel
def _project_on_cuts(Z: Floats, scaled: _ScaledCuts, duals: Floats) -> None:
    """One sweep of Hildreth's method, which changes a flattened ``Z`` and ``duals`` in place."""
    for cut in range(len(duals)):
        terms = range(scaled.starts[cut], scaled.starts[cut + 1])
        slack = 0.0
        for term in terms:
            slack += scaled.coefficients[term] * Z[scaled.entries[term]]
        change = max(-slack / scaled.lengths[cut], -duals[cut])
        if change != 0.0:
            duals[cut] += change
            for term in terms:
                Z[scaled.entries[term]] += change * scaled.normals[term]


@kernel
def _project_on_signs(Z: Floats, sign_duals: Floats, apart: Flags) -> None:
    """The same sweep for the constraints Z ≥ 0, and Z = 0 where two groups must be apart."""
    for i in range(len(Z)):
        row = Z[i, i:]
        duals = sign_duals[i, i:]
        is_zero = apart[i, i:]
        for j in range(len(row)):
            free = row[j] - duals[j]
            allowed = 0.0 if is_zero[j] else max(free, 0.0)
            row[j] = allowed
            duals[j] = allowed - free


@kernel
def _add_cuts(matrix: Floats, scaled: _ScaledCuts, duals: Floats) -> None:
    """Add each cut's normal times its multiplier to a flattened matrix."""
    for cut in range(len(duals)):
        if duals[cut] > 0.0:
            for term in range(scaled.starts[cut], scaled.starts[cut + 1]):
                matrix[scaled.entries[term]] += duals[cut] * scaled.normals[term]


@kernel
def _sum_triangles(first: Floats, second: Floats, third: Floats, out: Floats) -> None:
    """Put the sum of three upper triangles in ``out``.

    It takes one pass over memory, which is most of the cost of a step when there are many points.
    """
    for i in range(len(out)):
        a = first[i, i:]
        b = second[i, i:]
        c = third[i, i:]
        total = out[i, i:]
        for j in range(len(total)):
            total[j] = a[j] + b[j] + c[j]


def _symmetric(upper: Floats) -> Floats:
    """The symmetric matrix that has this upper triangle."""
    return np.triu(upper) + np.triu(upper, 1).T


def _capped_simplex(values: Floats, total: int) -> Floats:
    """The nearest numbers to ``values`` that lie in [0, 1] and add up to ``total``.

    They are the values less a common shift, clipped. Their sum is piecewise linear in the shift, so
    the right shift is found by interpolating between the knots.
    """
    knots = np.sort(np.append(values, values - 1))[::-1]
    sums = (values - knots[:, None]).clip(0, 1).sum(axis=1)
    return (values - np.interp(total, sums, knots)).clip(0, 1)


class Relaxation:
    """ADMM between the projections and the inequalities, from a partition with this ``cost``.

    Points that must share a cluster form a group, and ``groups`` gives each point's. The matrices
    have a row for each group, and only their upper triangles count. W and P are in units of the
    step size. With a ``penalty``, ``K`` is ignored.
    """

    def __init__(
        self, points: Floats, weights: Floats, labels: Ints, K: int, cost: float, penalty: float = 0
    ) -> None:
        n = len(points)
        self._K = K
        self._unit = _FIRST_STEP * cost / (labels.max() + 1)
        self._penalty = penalty / self._unit
        centred = points - weights @ points / weights.sum()
        scaled = centred * np.sqrt(weights / self._unit)[:, None]
        self._gram = scaled @ scaled.T
        self._trace = self._gram.trace()
        self._roots = np.sqrt(weights / weights.mean())
        self.groups = np.arange(n)
        self.apart = np.zeros((n, n), bool)
        members = (labels == np.unique(labels)[:, None]) * self._roots
        members /= np.linalg.norm(members, axis=1, keepdims=True)
        self._Z = members.T @ members
        self._sign_duals = np.zeros((n, n))
        self._use_cuts(csr_array((0, n * n)), np.empty(0))
        vectors = np.linalg.eigh(self._across_mean(self._Z + self._gram), "U")[1]
        self._basis = vectors[:, 1:][:, -(len(members) + _SPARE_VECTORS) :]

    @property
    def _mean(self) -> Floats:
        """The direction s, which every projection keeps."""
        return self._roots / math.sqrt(len(self.groups))

    @property
    def Y(self) -> Floats:
        """The current Z / s s', which is the matrix that the cuts are written for."""
        return _symmetric(self._Z) / np.outer(self._roots, self._roots)

    @property
    def leverages(self) -> Floats:
        """Each group's distance from the centre of all, times the root of its mass."""
        return np.sqrt(self._gram.diagonal().clip(0))

    @property
    def n_bytes(self) -> int:
        """Roughly how much memory it holds."""
        return 3 * self._Z.nbytes + 32 * self._cuts.nnz

    def _use_cuts(self, matrix: csr_array, duals: Floats) -> None:
        """Replace the cuts and their multipliers. Cuts that have no terms are dropped."""
        matrix.eliminate_zeros()
        has_terms = np.diff(matrix.indptr) > 0
        if not has_terms.all():
            matrix = matrix[has_terms]
        self._cuts = matrix
        self._duals = duals[has_terms]
        rows, columns = np.divmod(matrix.indices, len(self._roots))
        coefficients = matrix.data / (self._roots[rows] * self._roots[columns])
        normals = np.where(rows == columns, coefficients, coefficients / 2)
        self._scaled = _ScaledCuts(
            starts=matrix.indptr.astype(np.uint32),
            entries=matrix.indices.astype(np.uint32),
            coefficients=coefficients,
            normals=normals,
            lengths=np.add.reduceat(coefficients * normals, matrix.indptr[:-1]),
        )

    def _across_mean(self, upper: Floats) -> Floats:
        """The matrix with s made its lowest eigenvector, and unchanged at right angles to s."""
        mean = self._mean
        image = dsymv(1.0, upper.T, mean, lower=True)
        image -= (image @ mean - 3 * np.linalg.norm(upper)) / 2 * mean
        return dsyr2(-1.0, image, mean, a=upper.T, lower=True).T

    def run(self, n_steps: int, deadline: Deadline) -> None:
        """Take some steps of ADMM, or as many as there is time for."""
        target = np.zeros_like(self._Z)
        for _ in range(n_steps):
            if deadline.passed:
                break
            _sum_triangles(self._Z, self._gram, self._sign_duals, target)
            _add_cuts(target.ravel(), self._scaled, self._duals)
            factor = self._nearest_projection(target)
            # Z becomes a F F' + (1 - a) Z in place, where a is the over-relaxation. BLAS wants
            # Fortran's order, in which the upper triangle is the lower one of the transpose.
            self._Z = dsyrk(
                _OVER_RELAXATION,
                factor,
                beta=1 - _OVER_RELAXATION,
                c=self._Z.T,
                lower=True,
                overwrite_c=True,
            ).T
            # Hildreth's method goes on from the multipliers of the last step.
            for _ in range(_SWEEPS):
                _project_on_cuts(self._Z.ravel(), self._scaled, self._duals)
                _project_on_signs(self._Z, self._sign_duals, self.apart)

    def _nearest_projection(self, target: Floats) -> Floats:
        """F, such that F F' is the mixture of projections that lies nearest to ``target``."""
        values, vectors = self._leading_eigenpairs(target)
        if self._penalty:
            shares = (values - self._penalty).clip(0, 1)
        else:
            shares = _capped_simplex(values, self._K - 1)
        rank = np.count_nonzero(shares)
        self._basis = vectors[:, : rank + _SPARE_VECTORS]
        return np.column_stack([self._mean, vectors[:, :rank] * np.sqrt(shares[:rank])])

    def _leading_eigenpairs(self, target: Floats) -> tuple[Floats, Floats]:
        """The eigenvalues and eigenvectors of ``target`` at right angles to s, the largest first.

        If few are needed, they are followed from step to step by one Rayleigh-Ritz update.
        """
        if 3 * self._basis.shape[1] > len(target):
            # Single precision is quicker, and enough: the bound does not rely on the steps.
            across = self._across_mean(target).astype(np.float32)
            values, vectors, _ = ssyevd(across.T, lower=True, overwrite_a=True)
            return values[:0:-1].astype(float), vectors[:, :0:-1].astype(float)
        images = dsymm(1.0, target.T, self._basis, lower=True)
        span = np.column_stack([self._mean, self._basis, images])
        span = qr(span, mode="economic", check_finite=False)[0][:, 1:]
        values, vectors = np.linalg.eigh(span.T @ dsymm(1.0, target.T, span, lower=True))
        return values[::-1], span @ vectors[:, ::-1]

    def bound(self) -> float:
        """A cost that no partition is below, with an allowance for rounding taken off."""
        matrix = self._gram + self._sign_duals
        _add_cuts(matrix.ravel(), self._scaled, self._duals)
        matrix = _symmetric(matrix)
        # All eigenvalues are computed: LAPACK's drivers for a subset can lose some that are tied.
        values = np.linalg.eigvalsh(self._across_mean(matrix), "U")[:0:-1]
        if self._penalty:
            n_directions = len(matrix)
            gain = (values - self._penalty).clip(0).sum() - self._penalty
        else:
            n_directions = self._K
            gain = values[: self._K - 1].sum()
        gain += self._mean @ matrix @ self._mean
        size = np.linalg.norm(matrix) + np.linalg.norm(self._sign_duals) + self._trace
        size += self._duals @ np.sqrt(self._scaled.lengths) + self._penalty
        error = 16 * ROUNDOFF * n_directions * math.sqrt(len(self.groups)) * size
        return self._unit * (self._trace - gain - error)

    def rebalance(self) -> None:
        """Set the step size so that P is about as large as Z, at which ADMM converges fastest."""
        multipliers = self._sign_duals.copy()
        _add_cuts(multipliers.ravel(), self._scaled, self._duals)
        ratio = np.linalg.norm(np.triu(multipliers)) / np.linalg.norm(np.triu(self._Z))
        factor = np.clip(ratio, 1 / 2, 2)
        self._unit *= factor
        self._penalty /= factor
        self._trace /= factor
        self._gram = self._gram / factor
        self._sign_duals /= factor
        self._duals = self._duals / factor

    def renew_cuts(self, rng: Generator, network: cuts.Network | None = None) -> None:
        """Drop the cuts whose multipliers are zero, and add some that are now violated."""
        Y = self.Y
        is_active = self._duals > 0
        parts = [self._cuts[is_active], cuts.violated_triangles(Y, rng)]
        if network is not None:
            parts.append(cuts.violated_separators(Y, self.groups, network, rng))
        matrix = vstack(parts, format="csr")
        duals = np.zeros(matrix.shape[0])
        duals[: is_active.sum()] = self._duals[is_active]
        self._use_cuts(matrix, duals)

    def narrowed(self, groups: Ints, apart: Flags) -> Self:
        """The relaxation of a descendant node, started from the state of this one.

        Its ``groups`` must be unions of this one's, and it may keep more pairs of them ``apart``.
        """
        n = len(apart)
        moved_to = np.empty(len(self.apart), np.int64)
        moved_to[self.groups] = groups
        child = copy.copy(self)
        child.groups = groups
        child.apart = apart
        child._roots = np.sqrt(np.bincount(moved_to, self._roots**2))
        # This has orthonormal rows, and takes each partition's Z to its Z for the new groups.
        merge = csr_array((self._roots / child._roots[moved_to], (moved_to, range(len(moved_to)))))

        def merged(upper: Floats) -> Floats:
            return np.ascontiguousarray(merge @ (merge @ _symmetric(upper)).T)

        child._gram = merged(self._gram)
        child._Z = merged(self._Z)
        child._sign_duals = merged(self._sign_duals)
        # A negative multiplier is valid only where the entry must be zero.
        np.maximum(child._sign_duals, 0, out=child._sign_duals, where=~apart)
        child._basis = merge @ self._basis
        is_active = self._duals > 0
        terms = self._cuts[is_active].tocoo()
        rows, columns = np.divmod(terms.col, len(moved_to))
        matrix = cuts.from_terms(terms.row, moved_to[rows], moved_to[columns], terms.data, n)
        child._use_cuts(matrix, self._duals[is_active])
        return child


def spectral_bound(points: Floats, weights: Floats, K: int) -> float:
    """The bound for P = 0: the scatter that the first K - 1 principal axes leave."""
    mean = weights @ points / weights.sum()
    scatter = np.zeros((points.shape[1], points.shape[1]))
    for rows in np.array_split(np.arange(len(points)), 1 + points.size // 1_000_000):
        centred = (points[rows] - mean) * np.sqrt(weights[rows, None])
        scatter += centred.T @ centred
    error = 16 * ROUNDOFF * K * math.sqrt(len(points)) * scatter.trace()
    return scatter.trace() - np.linalg.eigvalsh(scatter)[::-1][: K - 1].sum() - error
