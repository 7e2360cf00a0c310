"""The default prior, learned from the data so that no linear map of the columns changes it.

The rows are first given coordinates in which their bulk has unit covariance. There a cluster's
covariance is IW(ν, Ψ), and its mean is normal about 0 with that covariance over κ. Stochastic EM
alternates a few sweeps with setting ν, Ψ, κ and the Dirichlet process's α to their posterior mode
given the partition. α has a Gamma(2, 4) hyperprior. The others' are flat: on a range for κ, a grid
for ν, and above a floor for Ψ. The chains then run under the prior that results, and share it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.cluster.hierarchy import fcluster, ward
from scipy.special import gammaln, multigammaln
from sklearn.preprocessing import StandardScaler

from eesp._core.jit import Floats, Ints
from eesp.mixture import gibbs, split_merge, sweeps
from eesp.mixture.priors import DirichletProcess, Prior
from eesp.scaffold import graphs
from eesp.scaffold.wishart import NormalInverseWishart

_PILOT_ROWS, _N_ROUNDS, _SWEEPS_IN_A_ROUND, _N_MOVES = 1000, 15, 3, 3
_FIRST_COUNTS = (1, 5, 12)  # of clusters, one for each pilot
_EXCESSES = np.array([1.0, 3, 10, 30])  # of ν over d + 1: how alike the covariances are
_LEAST_VARIANCE = 1e-3  # of a cluster, in the bulk's: tied values would otherwise draw Ψ to 0
_KAPPAS = 0.01, 0.05  # its range: means are expected from 4 to 10 deviations out
_ALPHA_SHAPE, _ALPHA_RATE = 2.0, 4.0


class Coordinates(NamedTuple):
    """``(X - centre) @ forward``, and ``back`` to undo it."""

    centre: Floats
    forward: Floats
    back: Floats

    def __call__(self, X: Floats) -> Floats:
        return ((X - self.centre) @ self.forward).clip(-1e100, 1e100)


def _sphered(X: Floats) -> Coordinates:
    """Directions that hold only rounding are dropped, and so constant and repeated columns."""
    centre = X[0] + (X - X[0]).mean(axis=0)
    spreads, magnitudes = (X - centre).std(axis=0), np.abs(X).max(axis=0)
    scales = np.where(np.ptp(X, axis=0) > 0, np.maximum(spreads, 1e-7 * magnitudes), np.inf)
    _, lengths, axes = np.linalg.svd(np.linalg.qr((X - centre) / scales, "r"), full_matrices=False)
    kept = lengths > 1e-8 * math.sqrt(len(X))
    lengths, axes = lengths[kept, None] / math.sqrt(len(X)), axes[kept]
    return Coordinates(
        centre, (axes / lengths / scales).T, axes * lengths * np.nan_to_num(scales, posinf=0)
    )


def bulk(X: Floats) -> tuple[Ints, Coordinates]:
    """The rows that are not far from the rest, and coordinates in which they have unit covariance.

    A far row hides the rest in its direction, so far rows are peeled off until none is left.
    """
    rows = np.arange(len(X))
    while True:
        coordinates = _sphered(X[rows])
        squares, d = (coordinates(X[rows]) ** 2).sum(axis=1), len(coordinates.back)
        near = squares <= (limit := d + 7 * math.sqrt(2 * d))  # seven deviations of a χ²
        if near.all() or near.sum() < 0.9 * len(X):
            break
        rows = rows[near]
    # Peeling is keen, and takes the tails of real clusters too. Those come back.
    return np.flatnonzero(
        (coordinates(X) ** 2).sum(axis=1) <= max(9 * limit, squares.max())
    ), coordinates


def _log_evidence(
    sizes: Floats, posteriors: Floats, scale: Floats, kappa: float, dof: float
) -> float:
    d = len(scale)
    gammas = multigammaln((dof + sizes) / 2, d) - multigammaln(dof / 2, d)
    determinants = (
        dof * np.linalg.slogdet(scale)[1] - (dof + sizes) * np.linalg.slogdet(posteriors)[1]
    )
    return float((gammas + (determinants + d * np.log(kappa / (kappa + sizes))) / 2).sum())


def _mode(
    Z: Floats, labels: Ints, base: NormalInverseWishart, is_diagonal: bool
) -> tuple[float, NormalInverseWishart]:
    """A few EM steps from ``base`` for each ν; the best, with its log marginal likelihood."""
    d, members = Z.shape[1], [Z[labels == k] for k in np.unique(labels)]
    sizes, means = (
        np.array([len(z) for z in members], float),
        np.array([z.mean(axis=0) for z in members]),
    )
    scatters = np.array([(z - mean).T @ (z - mean) for z, mean in zip(members, means, strict=True)])
    offsets, fits = means[:, :, None] * means[:, None], []
    for dof in d + 1 + _EXCESSES:
        scale, kappa = base.scale * dof / base.dof, base.kappa
        for step in range(4):
            shrink = sizes / (sizes + kappa)
            posteriors = scale + scatters + (kappa * shrink)[:, None, None] * offsets
            if step == 3:
                break
            precisions = (dof + sizes)[:, None, None] * np.linalg.inv(posteriors)
            spread = d / (sizes + kappa) + shrink**2 * np.einsum("kij,kij->k", precisions, offsets)
            kappa, precision = np.clip(d / spread.mean(), *_KAPPAS), precisions.mean(axis=0)
            typical = np.linalg.inv(np.diag(np.diag(precision)) if is_diagonal else precision)
            scale = dof * ((typical + typical.T) / 2 + _LEAST_VARIANCE * np.eye(d))
        fit = NormalInverseWishart(0.0, float(kappa), dof, scale)
        fits.append((_log_evidence(sizes, posteriors, scale, kappa, dof), fit))
    return max(fits, key=lambda fit: fit[0])


def _concentration(n_clusters: int, n: int) -> tuple[float, DirichletProcess]:
    """The mode of α, and the log of its factor in the posterior."""
    alphas = np.geomspace(0.01, 100, 200)
    logs = (n_clusters + _ALPHA_SHAPE - 1) * np.log(alphas) - _ALPHA_RATE * alphas
    logs += gammaln(alphas) - gammaln(alphas + n)
    return float(logs.max()), DirichletProcess(float(alphas[logs.argmax()]))


def _ward_cuts(X: Floats, most: float) -> list[Ints]:
    """Starts from the columns as they are: sphering hides a few telling directions among many."""
    tree = ward(StandardScaler().fit_transform(X))
    return [fcluster(tree, k, "maxclust").astype(np.int64) - 1 for k in range(1, int(most) + 1)]


class Learned(NamedTuple):
    coordinates: Coordinates
    base: NormalInverseWishart
    prior: Prior
    rows: Ints  # on which the best pilot ran ...
    labels: Ints  # ... and where it ended


def learn(X: Floats, prior: Prior | None, rng: Generator) -> Learned:
    """A ``prior`` that is given is kept as it is."""
    rows, coordinates = bulk(X)
    # With so few rows, any two halves can be parted by some linear map. So trust the columns.
    if is_diagonal := len(rows) <= 2 * len(coordinates.back) + 2:
        varying = np.ptp(X, axis=0) > 0
        axes, spreads = np.eye(X.shape[1])[varying], X.std(axis=0)[varying, None]
        coordinates = Coordinates(X.mean(axis=0), (axes / spreads).T, axes * spreads)
    if not len(coordinates.back):  # every row is the same
        coordinates = Coordinates(X[0], np.zeros((X.shape[1], 1)), np.zeros((1, X.shape[1])))
    rows = rng.permutation(rows)[: max(_PILOT_ROWS, 10 * len(coordinates.back))]
    Z, pilots = coordinates(X[rows]), []
    (n, d), span = Z.shape, (0, _SWEEPS_IN_A_ROUND)
    guide = split_merge.make_guide(graphs.from_edges(np.empty((0, 2), np.int64), n), 0.0, 0.0, d)
    traces = np.empty(span[1], np.int64), np.empty(span[1])
    record = sweeps.Record(*traces, np.empty((0, n), np.int32), np.full(span[1], -1))
    for count in (*_FIRST_COUNTS, None):
        base, own = NormalInverseWishart(0.0, 0.1, d + 2.0, np.eye(d)), prior or DirichletProcess()
        if count:
            labels = sweeps.scattered_labels(Z, min(count, own.factors(n).most), rng)
        else:
            cuts = _ward_cuts(X[rows], min(max(_FIRST_COUNTS), own.factors(n).most))
            labels = max(cuts, key=lambda cut: _mode(Z, cut, base, is_diagonal)[0])
        base = _mode(Z, labels, base, is_diagonal)[1]
        for _ in range(_N_ROUNDS):
            model, factors = base.whiten(Z), own.factors(n)
            chain = gibbs.start(model, labels)
            labels = sweeps.advance(
                model, factors, chain, guide, _N_MOVES, span, record, rng
            ).labels
            evidence, base = _mode(Z, labels, base, is_diagonal)
            sizes = np.unique(labels, return_counts=True)[1]
            log_factor, fitted = _concentration(len(sizes), n)
            own = prior or fitted
        score = evidence + factors.log_sizes[sizes].sum() + (0 if prior else log_factor)
        # Scores wander by about √n in one mode, where a start that no map can change should win.
        score -= 0 if count else math.sqrt(n)
        pilots.append((score, Learned(coordinates, base, own, rows, labels)))
    return max(pilots, key=lambda pilot: pilot[0])[1]
