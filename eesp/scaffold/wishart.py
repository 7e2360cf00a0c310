"""Gaussian clusters whose mean and covariance are integrated out under a conjugate prior.

Kernels work on whitened points, for which the prior has mean zero and the identity as its scale. A
*cluster* is one (d + 1, d + 1) array, so that it is cheap to copy. The lower triangle of
``cluster[:d, :d]`` is the Cholesky factor of the posterior scale, and ``cluster[0, d]`` is the
factor's log determinant. ``cluster[d, :d]`` is the posterior mean, and ``cluster[d, d]`` is the
number of points. The kernels' argument ``row`` is scratch space of shape (d,).
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import gammaln

from eesp._core.jit import Floats, inlined, kernel
from eesp._core.validation import require_between

# If taking a point out shrinks a squared pivot by more than this factor, too few digits are left.
_LEAST_SHRINKAGE = 1e-4
_LEAST_EIGENVALUE = 1e-14  # of a scale matrix with a unit diagonal


class Whitened(NamedTuple):
    """The points, shape (n, d), in the coordinates that make the prior standard, and that prior."""

    points: Floats
    kappa: float
    dof: float
    constants: Floats  # [m]: the log normaliser of the predictive density after m points


@dataclass(frozen=True, eq=False)
class NormalInverseWishart:
    """The prior on a cluster: covariance ~ IW(``dof``, ``scale``), and a mean that is normal
    about ``mean`` with that covariance over ``kappa``.

    Parameters
    ----------
    mean : float, (d,) floats or None
        Where a cluster's mean is expected. By default, at the mean of the data.
    kappa : float
        How many rows that expectation is worth, above 0. Smaller values let the means lie further
        apart.
    dof : float or None
        The inverse Wishart's degrees of freedom, above d − 1; by default d + 2. Larger values make
        the clusters' covariances more alike.
    scale : float, (d, d) floats or None
        The inverse Wishart's scale matrix; a number stands for that multiple of the identity. By
        default it is diagonal, such that a cluster is expected to have half of each column's
        variance.
    """

    mean: Any = None
    kappa: float = 0.05
    dof: float | None = None
    scale: Any = None

    def filled_in(self, X: Floats) -> "NormalInverseWishart":
        """A copy in which every ``None`` is replaced by its default.

        Parameters
        ----------
        X : (n, d) array
            The data from which the defaults are set.
        """
        d = X.shape[1]
        dof = d + 2.0 if self.dof is None else self.dof
        require_between("kappa", self.kappa, 0, np.inf)
        require_between("dof", dof, d - 1, np.inf)
        mean = X.mean(axis=0) if self.mean is None else np.asarray(self.mean, dtype=float)
        if mean.shape not in ((), (d,)) or not np.isfinite(mean).all():
            raise ValueError(f"mean must hold {d} finite numbers, one for each column.")
        root = self._root(X, dof)
        return NormalInverseWishart(mean, self.kappa, dof, root @ root.T)

    def whiten(self, X: Floats) -> Whitened:
        """The rows of ``X`` and this prior, in the form that the kernels take."""
        n, d = X.shape
        base = self.filled_in(X)
        assert base.dof is not None
        dof = float(base.dof)
        root = self._root(X, dof)
        points = np.ascontiguousarray(solve_triangular(root, (X - base.mean).T, lower=True).T)
        kappas = self.kappa + np.arange(n + 1)
        dofs = dof + np.arange(n + 1)
        constants = gammaln((dofs + 1) / 2) - gammaln((dofs + 1 - d) / 2)
        constants += d / 2 * np.log(kappas / (kappas + 1) / np.pi) - np.log(np.diag(root)).sum()
        return Whitened(points, float(self.kappa), dof, constants)

    def _root(self, X: Floats, dof: float) -> Floats:
        """The lower Cholesky factor of the scale matrix, or of its default for ``X``."""
        d = X.shape[1]
        if self.scale is None:
            spreads = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1.0)
            return np.diag(spreads / math.sqrt(2) * math.sqrt(max(dof - d - 1, 1)))
        scale = np.asarray(self.scale, dtype=float)
        scale = scale * np.eye(d) if scale.ndim == 0 else scale
        if scale.shape != (d, d) or not _is_positive_definite(scale):
            raise ValueError(f"scale must be a symmetric, positive definite {d} by {d} matrix.")
        return np.linalg.cholesky(scale)


def _is_positive_definite(matrix: Floats) -> bool:
    """Whether a square matrix is symmetric and positive definite, in any units of its columns."""
    diagonal = np.diag(matrix)
    if not (np.isfinite(matrix).all() and (diagonal > 0).all()):
        return False
    unit = matrix / np.sqrt(np.outer(diagonal, diagonal))
    return bool(np.allclose(unit, unit.T) and np.linalg.eigvalsh(unit)[0] > _LEAST_EIGENVALUE)


@inlined
def empty(cluster: Floats) -> None:
    """Reset a cluster, in place, to the prior."""
    d = len(cluster) - 1
    for j in range(d + 1):
        for k in range(d + 1):
            cluster[j, k] = 1.0 if j == k < d else 0.0


@inlined
def move(model: Whitened, cluster: Floats, i: int, sign: float, row: Floats) -> bool:
    """Add point ``i`` to the cluster (sign 1) or take it out (sign -1), in place.

    The scale changes by a matrix of rank one, so its Cholesky factor is updated by one rotation for
    each column. False means that precision was lost, and the cluster must be built again from its
    points.
    """
    d = len(row)
    kappa = model.kappa + cluster[d, d]
    weight = math.sqrt(kappa / (kappa + sign))
    for j in range(d):
        offset = model.points[i, j] - cluster[d, j]
        cluster[d, j] += sign * offset / (kappa + sign)
        row[j] = weight * offset
    cluster[d, d] += sign
    growth = 1.0
    for j in range(d):
        sine = row[j] / cluster[j, j]
        square = 1.0 + sign * sine * sine
        if square < _LEAST_SHRINKAGE:
            return False
        cosine = math.sqrt(square)
        cluster[j, j] *= cosine
        growth *= cosine
        for k in range(j + 1, d):
            cluster[k, j] = (cluster[k, j] + sign * sine * row[k]) / cosine
            row[k] = cosine * row[k] - sine * cluster[k, j]
    cluster[0, d] += math.log(growth)
    return True


@inlined
def log_predictive(model: Whitened, cluster: Floats, i: int, row: Floats) -> float:
    """The log density of point ``i`` given the cluster's points: a Student t."""
    d = len(row)
    size = cluster[d, d]
    square = 0.0  # the squared Mahalanobis distance, by forward substitution
    for j in range(d):
        value = model.points[i, j] - cluster[d, j]
        for k in range(j):
            value -= cluster[j, k] * row[k]
        row[j] = value / cluster[j, j]
        square += row[j] * row[j]
    kappa = model.kappa + size
    tail = (model.dof + size + 1) / 2 * math.log(1.0 + kappa / (kappa + 1) * square)
    return model.constants[int(size)] - cluster[0, d] - tail


@kernel
def absorb(model: Whitened, cluster: Floats, i: int, row: Floats) -> float:
    """Add point ``i``; return the rise in the cluster's log marginal likelihood."""
    rise = log_predictive(model, cluster, i, row)
    move(model, cluster, i, 1.0, row)
    return rise
