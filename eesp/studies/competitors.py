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

_SHORT_RUN, _LONG_RUN, _MOST_REWEIGHTINGS = 3, 15, 100
_TINY = 1e-10  # lets a group be empty, or fit its rows exactly
# The variance of a standard normal within the cutoff.
_TRUNCATED = 1 - CUTOFF * math.sqrt(2 / math.pi / math.exp(CUTOFF**2)) / math.erf(CUTOFF / 2**0.5)


class Trimmed(NamedTuple):
    labels: Ints  # of every row, outliers included
    outliers: Flags
    theta: Floats  # a row is an intercept, then the slopes
    scales: Floats


def bounded(variances: Floats, sizes: Floats, ratio: float) -> Floats:
    """The likeliest variances of which none exceeds ``ratio`` times another, for each start.

    They are clipped to [m, ratio m]. Between the values of m at which a clip begins or ends, the
    best m is a weighted mean, so all of those are tried.
    """
    ends = np.sort(np.hstack([variances, variances / ratio]))
    trials = ((ends[:, 1:] + ends[:, :-1]) / 2)[..., None]
    own, sizes = variances[:, None], sizes[:, None] + _TINY
    low, high = sizes * (own < trials), sizes * (own > ratio * trials)
    total = (low + high).sum(axis=2, keepdims=True)
    mean = ((low + high / ratio) * own).sum(axis=2, keepdims=True) / total.clip(_TINY)
    least = np.where(total > 0, mean, trials)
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
    """Concentration steps from elemental starts, all at once. The first axis is the start."""
    design = np.column_stack([np.ones(len(y)), X])
    (n, d), groups = design.shape, np.arange(n_groups)[:, None]
    products = (design[:, :, None] * design[:, None]).reshape(n, -1)

    def refit(members: Floats, equal_shares: bool) -> tuple[Floats, Floats, Floats, Floats]:
        """Lines, variances, squared residuals and log densities, from 0 or 1 for each row."""
        gram = (members @ products).reshape(-1, n_groups, d, d) + _TINY * np.eye(d)
        theta = np.linalg.solve(gram, (members @ (design * y[:, None]))[..., None])[..., 0]
        squares, sizes = (y - theta @ design.T) ** 2, members.sum(axis=2) + _TINY
        own = np.einsum("skn,skn->sk", members, squares) / sizes + _TINY * y.var()
        variances = bounded(own, sizes, ratio)
        shares = 1 / n_groups if equal_shares else sizes / sizes.sum(axis=1, keepdims=True)
        peaks = np.log(shares / np.sqrt(variances))
        return theta, variances, squares, peaks[..., None] - squares / (2 * variances[..., None])

    def concentrate(logs: Floats, n_steps: int, n_best: int, equal_shares: bool) -> Floats:
        for _ in range(n_steps):
            top = logs.max(axis=1, keepdims=True)
            kept = top >= np.sort(top)[..., int(trim * n), None]
            logs = refit(((logs == top) & kept).astype(float), equal_shares)[-1]
        objectives = np.sort(logs.max(axis=1))[:, int(trim * n) :].sum(axis=1)
        return logs[np.argsort(-objectives)[:n_best]]

    picked = rng.integers(n, size=(n_starts, n_groups, d))
    lines = (np.linalg.pinv(design[picked]) @ y[picked][..., None])[..., 0]
    logs = -((y - lines @ design.T) ** 2)
    # With estimated shares, a group that starts small is emptied before it can find a line.
    logs = concentrate(logs, _SHORT_RUN, 1 + n_starts // 10, equal_shares=True)
    logs = concentrate(logs, _LONG_RUN, 1, equal_shares=False)
    top = logs[0].max(axis=0)
    labels, kept = logs[0].argmax(axis=0), top >= np.sort(top)[int(trim * n)]
    for _ in range(_MOST_REWEIGHTINGS):
        members = (labels == groups) & kept
        theta, variances, squares, logs = refit(members[None].astype(float), equal_shares=False)
        labels, scales = logs[0].argmax(axis=0), np.sqrt(variances[0] / _TRUNCATED)
        kept = squares[0, labels, np.arange(n)] <= (CUTOFF * scales[labels]) ** 2
        if np.array_equal(members, (labels == groups) & kept):
            break
    return Trimmed(labels, ~kept, theta[0], scales)
