"""Plain maximum likelihood for a mixture of regressions, with the emEM strategy for starts.

It is the default's EM with no outliers and no prior. Short runs start from some partitions, and the
best go on to convergence.

DeSarbo and Cron (1988), Journal of Classification 5; Biernacki, Celeux and Govaert (2003),
Computational Statistics & Data Analysis 41.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats, Ints
from eesp.regression.groups import Fit, fit_partition
from eesp.regression.likelihood import em, reference, starts
from eesp.regression.likelihood.model import Model, from_run
from eesp.regression.likelihood.parameters import Variant
from eesp.regression.likelihood.rows import Rows, from_data

PLAIN = Variant(own_scales=True)
N_STARTS = 10  # in the paper
# Steps of EM in each kind of run.
SHORT_RUN = 9  # after the step that fits the start
_MIDDLE_RUN = 40
LONG_RUN = 1000
_TOLERANCE = 1e-9  # as a share of the log likelihood
_LARGEST_TOLERANCE = 0.01
_TOLERANCE_FOR_STARTS = 1e-6
_VARIANCE_FLOOR = 1e-6  # as a share of the pooled residual variance
_ROWS_FOR_STARTS = 5000


class _Merit(NamedTuple):
    """How good a model is. Merits compare as tuples, so the first field matters most."""

    # A group with fewer rows than coefficients fits them exactly, whatever the data.
    has_enough_rows: bool
    log_likelihood: float  # rounded, so that no last bit decides between two models


def _merit(model: Model) -> _Merit:
    n_own = model.theta.shape[1] - len(model.variant.shared)
    log_likelihood = np.nan_to_num(model.sums["log_likelihood"][0], nan=-np.inf)
    return _Merit(bool(model.sizes.min() >= n_own), round(float(log_likelihood), 8))


def with_floor(rows: Rows) -> Rows:
    """The rows with a least variance for a group, without which the likelihood is unbounded."""
    pooled = reference.least_squares(rows.design, rows.response, np.ones(len(rows)))
    floor = _VARIANCE_FLOOR * np.mean((rows.response - pooled @ rows.design) ** 2)
    return replace(rows, reference=reference.Reference(pooled, least_variance=floor))


def best_start(rows: Rows, labels: Ints, n_groups: int, variant: Variant, n_steps: int) -> Model:
    """The best model after ``n_steps`` of EM from each partition in ``labels``, shape (B, n)."""
    parameters = em.fit_partitions(rows, labels, n_groups, variant)
    run = em.run(rows, parameters, variant, n_steps, _TOLERANCE_FOR_STARTS)
    models = (from_run(run, b, variant, rows.reference) for b in range(len(labels)))
    return max(models, key=_merit)


def tolerance(log_likelihood: float) -> float:
    """The change in a log likelihood of this size below which a long run stops."""
    return min(_TOLERANCE * (1 + abs(log_likelihood)), _LARGEST_TOLERANCE)


def has_lost_a_group(before: Model, after: Model) -> bool:
    return _merit(before).has_enough_rows and not _merit(after).has_enough_rows


def _converged(model: Model, rows: Rows, log_likelihood: float) -> Model:
    """The model after a long run of EM, whose tolerance is a share of ``log_likelihood``.

    If a group loses nearly all its rows in that run, the parameters from before it are kept.
    """
    final = model.improved(rows, LONG_RUN, tolerance(log_likelihood))
    if has_lost_a_group(model, final):
        return model.improved(rows, 0, 0.0)  # no step, but the sums are now over these rows
    return final


def fit_mixture(
    rows: Rows, n_groups: int, variant: Variant, rng: Generator, n_starts: int
) -> Model:
    """The fit of ``method="em"``, from random starts and from the default's layered ones.

    If there are many rows, the starts are compared on a sample of them.
    """
    rows = with_floor(rows)
    some = rows.sample(_ROWS_FOR_STARTS, rng)
    response = starts.linear_response(some, variant.family)
    layers = starts.layers(some, response, n_groups)
    has_no_outlier = (layers >= 0).all(axis=1)
    partitions = [
        starts.at_random(some, n_groups, n_starts, rng),
        layers[has_no_outlier],
    ]
    labels = np.unique(np.concatenate(partitions), axis=0)
    best = best_start(some, labels, n_groups, variant, _MIDDLE_RUN)
    log_likelihood = _merit(best).log_likelihood
    if len(some) < len(rows):
        best = _converged(best, some, log_likelihood)
    return _converged(best, rows, log_likelihood * max(len(rows) / len(some), 1) ** 2)


def from_random_starts(rows: Rows, n_groups: int, rng: Generator) -> Model:
    """emEM as in Orujov's paper: short runs from random starts, and a long one from the best."""
    rows = with_floor(rows)
    labels = starts.at_random(rows, n_groups, N_STARTS, rng)
    best = best_start(rows, labels, n_groups, PLAIN, SHORT_RUN)
    return _converged(best, rows, _merit(best).log_likelihood)


def em_em(data: Floats, n_groups: int, rng: Generator) -> Fit:
    """Least squares on the groups of greatest posterior, for ``data`` with an intercept."""
    rows = from_data(data)
    labels = from_random_starts(rows, n_groups, rng).classify(rows).labels
    return fit_partition(data, labels, n_groups)
