"""Preparing a table for the default prior: its far rows, its idle columns and its rounding."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.stats import truncnorm

from eesp._core.jit import Floats, Ints

_FENCE = 4.0  # from the median, in widths of the middle 90% of a column
_COLLINEAR = 1e-8  # what the earlier columns leave of a column, as a share of its range


class Coordinates(NamedTuple):
    """The affine map ``(X - centre) @ forward``. Multiplying by ``back`` undoes its linear part."""

    centre: Floats
    forward: Floats
    back: Floats

    def __call__(self, X: Floats) -> Floats:
        # The kernels square these, which must not overflow.
        return ((X - self.centre) @ self.forward).clip(-1e100, 1e100)


def bulk(X: Floats) -> Ints:
    """The rows that are not far out in any column, and at least the nearest half of all rows."""
    low = np.quantile(X, 0.05, axis=0, method="higher")
    high = np.quantile(X, 0.95, axis=0, method="lower")
    widths = np.where(high > low, high - low, np.inf)
    distances = (np.abs(X - np.median(X, axis=0)) / widths).max(axis=1)
    return np.flatnonzero(distances <= max(_FENCE, np.median(distances)))


def informative_columns(X: Floats) -> Coordinates:
    """Coordinates that centre the columns and give them a range of 1.

    They leave out a column that is constant, or is a linear function of earlier ones.
    """
    n, d = X.shape
    centre = X.mean(axis=0)
    ranges = np.ptp(X, axis=0)
    varying = np.flatnonzero(ranges)
    if not len(varying):  # every row is the same, but the sampler needs a column
        return Coordinates(centre, np.zeros((d, 1)), np.zeros((1, d)))

    scaled = (X - centre)[:, varying] / ranges[varying]
    # Any n - 1 columns determine the rest, so beyond them collinearity says nothing.
    triangle = np.linalg.qr(scaled[:, : n - 1], mode="r")
    is_repeated = np.abs(np.diag(triangle)) < _COLLINEAR * math.sqrt(n)
    kept = np.delete(varying, np.flatnonzero(is_repeated))

    forward = np.eye(d)[:, kept] / ranges[kept]
    back = np.linalg.lstsq((X - centre) @ forward, X - centre)[0]
    back[:, kept] = np.diag(ranges[kept])  # least squares is not unique in a wide table
    return Coordinates(centre, forward, back)


def rounding_step(column: Floats) -> float:
    """The step to which a column was rounded, or 0.

    A column counts as rounded if most of its rows share their value with another row. Its step is
    the median gap between neighbouring values, which a few imputed cells do not change.
    """
    values, counts = np.unique(column, return_counts=True)
    if len(values) == 1 or counts[counts > 1].sum() <= len(column) / 2:
        return 0.0
    return float(np.quantile(np.diff(values), 0.5, method="lower"))


def unrounded(points: Floats, rows: Ints, rng: Generator) -> Floats:
    """Each rounded value replaced by a draw from the interval that rounds to it.

    Tied values would be a cluster of no variance, which a Gaussian mixture prefers to any true
    cluster. The draw is from a normal law with the column's mean and variance in ``rows``. A
    uniform draw would turn a coarse column into a staircase, whose edges look like clusters too.
    """
    points = points.copy()
    for column in points.T:
        if step := rounding_step(column[rows]):
            spread = column[rows].std()
            scores = (column - column[rows].mean()) / spread
            scores = scores.clip(-100, 100)  # or a far row's interval would be lost to rounding
            half = step / spread / 2
            draws = truncnorm.rvs(scores - half, scores + half, random_state=rng)
            column += spread * (draws - scores)
    return points
