"""EM for a Gaussian mixture of regressions, with the emEM strategy for starts.

It is the default's EM with every option and prior off. Short runs start from random partitions, and
the best goes on to convergence.

DeSarbo and Cron (1988), Journal of Classification 5; Biernacki, Celeux and Govaert (2003),
Computational Statistics & Data Analysis 41.
"""

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats
from eesp.regression.groups import Fit, criterion
from eesp.regression.likelihood.density import Rows
from eesp.regression.likelihood.model import Model, as_rows, plain
from eesp.regression.trimming import SMALLEST_SCALE

_SHORT_RUN, _LONG_RUN = 9, 500  # after the step that fits the start
_TOLERANCE = 1e-8  # for each row
_VARIANCE_FLOOR = 1e-6  # of the pooled residual variance


def fit_mixture(
    rows: Rows, n_groups: int, has_intercept: bool, rng: Generator, n_starts: int
) -> Model:
    n = len(rows.masses)
    pooled = criterion(rows.data, np.zeros(n, dtype=np.int64)) / n
    floor = max(_VARIANCE_FLOOR * pooled, SMALLEST_SCALE**2)
    blank, tolerance = plain(n_groups, rows.data, has_intercept, floor), _TOLERANCE * n
    starts = (rng.integers(n_groups, size=n) for _ in range(n_starts))
    runs = (blank.improved(rows, _SHORT_RUN, tolerance, labels) for labels in starts)
    return max(runs, key=lambda run: run.log_likelihood).improved(rows, _LONG_RUN, tolerance)


def em_em(data: Floats, n_groups: int, rng: Generator, n_starts: int = 10) -> Fit:
    """The partition of greatest posterior, for ``data`` with an intercept."""
    model = fit_mixture(rows := as_rows(data), n_groups, True, rng, n_starts)
    return Fit(model.classify(rows).labels, model.theta.copy())
