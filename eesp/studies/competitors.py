"""A trimmed classification likelihood in the style of TCLUST-REG, as a rival to the default.

It bounds the ratio of the groups' variances, and is followed by reweighting. It trims by residuals
alone: the published method's second trimming, in the covariates, is left out.

García-Escudero, Gordaliza, Mayo-Iscar and San Martín (2010), Computational Statistics & Data
Analysis 54.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Flags, Floats, Ints
from eesp.regression.trimming import CUTOFF

_SHORT_RUN = 3  # concentration steps from every start
_LONG_RUN = 15  # further steps from the best tenth of them
_MOST_REWEIGHTINGS = 100
_TINY = 1e-10  # lets a group be empty, or fit its rows exactly
# The variance of a standard normal within the cutoff.
_TRUNCATED = 1 - CUTOFF * math.sqrt(2 / math.pi / math.exp(CUTOFF**2)) / math.erf(CUTOFF / 2**0.5)


class Trimmed(NamedTuple):
    """A fit of the trimmed likelihood."""

    labels: Ints  # of every row, outliers included
    outliers: Flags
    theta: Floats  # a row is an intercept, then the slopes
    scales: Floats


class _Refit(NamedTuple):
    """The K groups of each of s starts, fitted to their members."""

    theta: Floats  # (s, K, d)
    variances: Floats  # (s, K)
    squares: Floats  # (s, K, n) squared residuals
    log_densities: Floats  # (s, K, n), with the mixing weights and up to a constant


def bounded(variances: Floats, sizes: Floats, ratio: float) -> Floats:
    """The likeliest variances of which none exceeds ``ratio`` times another, for each start.

    ``variances`` and ``sizes`` have shape (starts, groups). The variances are clipped to
    [m, ratio m]. Between the values of m at which a clip begins or ends, the best m is a weighted
    mean, so all of those are tried.
    """
    ends = np.sort(np.hstack([variances, variances / ratio]))
    # From here on the axes are the start, the interval between two ends, and the group.
    midpoints = ((ends[:, 1:] + ends[:, :-1]) / 2)[..., None]
    own = variances[:, None]
    sizes = sizes[:, None] + _TINY
    raised = np.where(own < midpoints, sizes, 0.0)
    lowered = np.where(own > ratio * midpoints, sizes, 0.0)
    total = (raised + lowered).sum(axis=2, keepdims=True)
    mean = ((raised + lowered / ratio) * own).sum(axis=2, keepdims=True) / total.clip(_TINY)
    least = np.where(total > 0, mean, midpoints)
    clipped = own.clip(least, ratio * least)
    costs = (sizes * (np.log(clipped) + own / clipped)).sum(axis=2)
    return clipped[np.arange(len(variances)), costs.argmin(axis=1)]


def tclust(
    X: Floats,
    y: Floats,
    n_groups: int,
    rng: Generator,
    trim: float = 0.4,
    ratio: float = 12.0,
    n_starts: int = 100,
) -> Trimmed:
    """Maximise the trimmed likelihood from random starts, and then reweight the best fit.

    A start fits each line exactly to a few random rows. A concentration step gives each row to its
    likeliest group, drops the share ``trim`` of least likely rows, and fits the groups again. All
    starts take their steps at once, along the first axis. Reweighting then keeps every row within
    the cutoff of its line, until those rows no longer change.
    """
    design = np.column_stack([np.ones(len(y)), X])
    n, d = design.shape
    n_trimmed = int(trim * n)
    products = (design[:, :, None] * design[:, None]).reshape(n, -1)

    def refit(members: Flags, equal_shares: bool) -> _Refit:
        """Least squares for each group, whose rows ``members`` marks: shape (s, K, n)."""
        weights = members.astype(float)
        gram = (weights @ products).reshape(-1, n_groups, d, d) + _TINY * np.eye(d)
        theta = np.linalg.solve(gram, (weights @ (design * y[:, None]))[..., None])[..., 0]
        squares = (y - theta @ design.T) ** 2
        sizes = weights.sum(axis=2) + _TINY
        own = np.einsum("skn,skn->sk", weights, squares) / sizes + _TINY * y.var()
        variances = bounded(own, sizes, ratio)
        shares = 1 / n_groups if equal_shares else sizes / sizes.sum(axis=1, keepdims=True)
        peaks = np.log(shares / np.sqrt(variances))
        log_densities = peaks[..., None] - squares / (2 * variances[..., None])
        return _Refit(theta, variances, squares, log_densities)

    def concentrate(logs: Floats, n_steps: int, n_best: int, equal_shares: bool) -> Floats:
        """Take steps from these log densities, and return those of the ``n_best`` best starts."""
        for _ in range(n_steps):
            top = logs.max(axis=1, keepdims=True)
            kept = top >= np.sort(top)[..., n_trimmed, None]
            logs = refit((logs == top) & kept, equal_shares).log_densities
        objectives = np.sort(logs.max(axis=1))[:, n_trimmed:].sum(axis=1)
        return logs[np.argsort(-objectives)[:n_best]]

    picked = rng.integers(n, size=(n_starts, n_groups, d))
    lines = (np.linalg.pinv(design[picked]) @ y[picked][..., None])[..., 0]
    logs = -((y - lines @ design.T) ** 2)
    # With estimated shares, a group that starts small is emptied before it can find a line.
    logs = concentrate(logs, _SHORT_RUN, n_best=1 + n_starts // 10, equal_shares=True)
    best = concentrate(logs, _LONG_RUN, n_best=1, equal_shares=False)[0]

    groups = np.arange(n_groups)[:, None]
    labels = best.argmax(axis=0)
    top = best.max(axis=0)
    kept = top >= np.sort(top)[n_trimmed]
    for _ in range(_MOST_REWEIGHTINGS):
        members = (labels == groups) & kept
        fit = refit(members[None], equal_shares=False)
        labels = fit.log_densities[0].argmax(axis=0)
        scales = np.sqrt(fit.variances[0] / _TRUNCATED)
        kept = fit.squares[0, labels, np.arange(n)] <= (CUTOFF * scales[labels]) ** 2
        if np.array_equal(members, (labels == groups) & kept):
            break
    return Trimmed(labels, ~kept, fit.theta[0], scales)
