"""The default prior, which is set from the best of a list of partitions.

1. The starts are Ward's clusterings and Gaussian mixtures, with each number of clusters.
2. Each start suggests a prior, under which clusters have about its pooled covariance.
3. The start of greatest marginal posterior under its own prior wins, and that prior is kept.

The prior is set once, so the draws do not carry its uncertainty.
"""

import math
import warnings
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.cluster.hierarchy import fcluster, ward
from scipy.linalg import solve_triangular
from scipy.special import gammaln, multigammaln
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from eesp._core.geometry import centroids
from eesp._core.jit import Floats, Ints
from eesp.mixture import coordinates
from eesp.mixture.coordinates import Coordinates
from eesp.mixture.posterior import most_probable
from eesp.scaffold.wishart import NormalInverseWishart

ALPHA = 0.3  # the Dirichlet process's concentration: about three clusters in a few hundred rows
_MOST_KAPPA = 0.01  # so a cluster's mean is expected at least ten deviations from the centre
_FACTORS = (1.0, 1e-3)  # of the pooled covariance, which one very wide cluster can swamp
_MOST_ROWS = 1000  # from which the prior is set
_MOST_WARD_CLUSTERS = 40
_MOST_COMPONENTS = 8


class Default(NamedTuple):
    """The default model of a table, and the partition from which it was set."""

    coordinates: Coordinates
    points: Floats  # every row, unrounded and in those coordinates
    base: NormalInverseWishart
    labels: Ints


def _has_rows_for_correlations(points: Floats) -> bool:
    """With fewer rows, some linear combination of the columns parts almost any two groups."""
    n, d = points.shape
    return n > 3 * d


def _covariance(residuals: Floats, n_means: int) -> Floats:
    """The covariance of rows about so many fitted means; diagonal if the rows are few."""
    covariance = residuals.T @ residuals / (len(residuals) - n_means)
    variances = np.diag(np.diag(covariance))
    if _has_rows_for_correlations(residuals):
        return covariance + 1e-12 * variances  # so that it has a Cholesky factor
    return variances


def _whitened(rows: Floats, covariance: Floats) -> Floats:
    """By the Cholesky factor, which unlike a set of eigenvectors is unique."""
    return solve_triangular(np.linalg.cholesky(covariance), rows.T, lower=True).T


def _spread_within_clumps(column: Floats, most: int) -> float:
    """A column's standard deviation within its own clumps; if it has none, the usual one."""
    n = len(column)
    rises = ward(column[:, None])[:, 2] ** 2 / 2  # in the sum of squares, at each merge
    K = np.arange(1, most + 1)
    spreads = np.sqrt(np.cumsum(rises)[-K] / (n - K))
    # BIC over 2n, for K equally likely normal clumps with one variance.
    criteria = np.log(K * spreads) + K * math.log(n) / n
    return float(spreads[criteria.argmin()])


def _ward_cuts(scaled: Floats, most: int) -> list[Ints]:
    """Ward's clusterings into 2 to ``most`` clusters."""
    tree = ward(scaled)
    return [fcluster(tree, K, "maxclust") - 1 for K in range(2, most + 1)]


def _gaussian_mixtures(scaled: Floats, most: int, rng: Generator) -> list[Ints]:
    """The partitions of mixtures with one covariance for all components, and with one for each."""
    partitions = []
    for kind in ("tied", "full"):
        for K in range(2, min(most, _MOST_COMPONENTS) + 1):
            seed = int(rng.integers(2**31))
            mixture = GaussianMixture(K, covariance_type=kind, max_iter=30, random_state=seed)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                labels = mixture.fit_predict(scaled)
            partitions.append(np.unique_inverse(labels).inverse_indices)  # some may be empty
    return partitions


def suggested_base(points: Floats, labels: Ints, factor: float) -> NormalInverseWishart:
    """The prior on a cluster that a partition suggests.

    A typical cluster's covariance is ``factor`` times the pooled covariance within the clusters.
    """
    n, d = points.shape
    centre = points.mean(axis=0)
    means = centroids(points, labels, np.ones(n))
    typical = factor * _covariance(points - means[labels], len(means))
    # The fewer rows there are to estimate covariances, the more alike they are taken to be.
    dof = d + 2 + 10 * d**2 / n
    # Under the prior, each whitened coordinate of a mean has variance 1 / kappa.
    variance_of_means = np.mean(_whitened(means - centre, typical) ** 2)
    kappa = 1 / max(float(variance_of_means), 1 / _MOST_KAPPA)
    return NormalInverseWishart(centre, kappa, dof, dof * typical)


def log_posterior(points: Floats, labels: Ints, base: NormalInverseWishart) -> float:
    """A partition's log marginal posterior under the default prior, up to a constant."""
    d = points.shape[1]
    sizes = np.bincount(labels)
    posterior_scales = []
    for k, size in enumerate(sizes):
        members = points[labels == k]
        mean = members.mean(axis=0)
        scatter = (members - mean).T @ (members - mean)
        offset = np.outer(mean - base.mean, mean - base.mean)
        posterior_scales.append(base.scale + scatter + offset / (1 / base.kappa + 1 / size))

    dof = float(base.dof or 0)
    log_likelihoods = (
        multigammaln((dof + sizes) / 2, d)
        - multigammaln(dof / 2, d)
        + dof / 2 * np.linalg.slogdet(base.scale).logabsdet
        - (dof + sizes) / 2 * np.linalg.slogdet(np.array(posterior_scales)).logabsdet
        + d / 2 * np.log(base.kappa / (base.kappa + sizes))
    )
    log_priors = math.log(ALPHA) + gammaln(sizes)
    return float(np.sum(log_likelihoods + log_priors))


def _best_of(points: Floats, starts: list[Ints]) -> tuple[Ints, NormalInverseWishart]:
    """The start, and the prior suggested by it, that give the greatest marginal posterior."""
    candidates = [
        (labels, suggested_base(points, labels, factor)) for labels in starts for factor in _FACTORS
    ]
    scores = np.array([log_posterior(points, labels, base) for labels, base in candidates])
    # Of candidates that tie but for rounding errors, the first wins.
    shortfalls = np.round(scores.max() - scores, 4)
    return candidates[shortfalls.argmin()]


def best_start(
    points: Floats, most_clusters: float, rng: Generator
) -> tuple[Ints, NormalInverseWishart]:
    """The best start with at most so many clusters, and its prior.

    Ward's method depends on the columns' scales, and no one choice shows every kind of cluster.
    Standardising shrinks a column that holds wide gaps, so we also scale by the spread within a
    column's clumps. Sphering shows long, tilted clusters. The best of these starts then gives a
    better scale than any of them, its covariance within clusters, and so we search once more.
    """
    n = len(points)
    starts = [np.zeros(n, np.int64)]
    most = int(min(most_clusters, _MOST_WARD_CLUSTERS, n // 3))  # a covariance needs spare rows
    if most < 2:
        return _best_of(points, starts)

    # Equal distances are parted by this noise, and not by a processor's rounding errors.
    centred = points - points.mean(axis=0) + rng.normal(0, 1e-10, points.shape)
    standardised = centred / centred.std(axis=0)
    by_clumps = centred / [_spread_within_clumps(column, most) for column in centred.T]
    sphered = _whitened(centred, _covariance(centred, 1))
    for scaled in (standardised, by_clumps, sphered):
        starts += _ward_cuts(scaled, most)
    starts += _gaussian_mixtures(standardised, most, rng)
    labels, base = _best_of(points, starts)

    within = _whitened(centred, base.scale)
    starts = [labels, *_ward_cuts(within, most), *_gaussian_mixtures(within, most, rng)]
    return _best_of(points, starts)


def learn(X: Floats, most_clusters: float, rng: Generator) -> Default:
    """The default model of the rows of ``X``, from a start with at most so many clusters."""
    rows = coordinates.bulk(X)
    to_points = coordinates.informative_columns(X[rows])
    points = coordinates.unrounded(to_points(X), rows, rng)
    if not to_points.forward.any():  # the rows are all the same, so any scale will do
        base = NormalInverseWishart(0.0, _MOST_KAPPA, 3.0, np.eye(1))
        return Default(to_points, points, base, np.zeros(len(X), np.int64))

    sample = points[rng.permutation(rows)[:_MOST_ROWS]]
    labels, base = best_start(sample, most_clusters, rng)
    return Default(to_points, points, base, most_probable(base, sample, labels, points))
