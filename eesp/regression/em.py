"""EM for a Gaussian mixture of regressions, with the emEM strategy for starts.

It is the default's EM with every option and prior off. Short runs start from random partitions, and
the best goes on to convergence.

DeSarbo and Cron (1988), Journal of Classification 5; Biernacki, Celeux and Govaert (2003),
Computational Statistics & Data Analysis 41.
"""

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats
from eesp.regression.groups import Fit, criterion, fit_partition
from eesp.regression.likelihood.density import Rows
from eesp.regression.likelihood.model import Model, as_rows, plain
from eesp.regression.trimming import SMALLEST_SCALE

_SHORT_RUN, _LONG_RUN = 9, 1000  # after the step that fits the start
_TOLERANCE = 1e-9  # of the log likelihood
_VARIANCE_FLOOR = 1e-6  # of the pooled residual variance


def fit_mixture(
    rows: Rows, n_groups: int, has_intercept: bool, rng: Generator, n_starts: int
) -> Model:
    n = len(rows.masses)
    pooled = criterion(rows.data, np.zeros(n, dtype=np.int64)) / n
    floor = max(_VARIANCE_FLOOR * pooled, SMALLEST_SCALE**2)
    blank = plain(n_groups, rows.data, has_intercept, floor)

    def merit(run: Model) -> tuple[bool, float]:
        """A group with fewer rows than coefficients fits them exactly, whatever the data."""
        return run.sizes.min() >= run.theta.shape[1], run.log_likelihood

    starts = (rng.integers(n_groups, size=n) for _ in range(n_starts))
    best = max((blank.improved(rows, _SHORT_RUN, 0.0, labels) for labels in starts), key=merit)
    tolerance = _TOLERANCE * (1 + abs(best.log_likelihood))
    return max(best.improved(rows, _LONG_RUN, tolerance), best, key=merit)


def em_em(data: Floats, n_groups: int, rng: Generator, n_starts: int = 10) -> Fit:
    """Least squares on the groups of greatest posterior, for ``data`` with an intercept."""
    model = fit_mixture(rows := as_rows(data), n_groups, True, rng, n_starts)
    return fit_partition(data, model.classify(rows).labels, n_groups)
