"""What is read off the data once, and is the same in every model that is compared."""

import math
from typing import NamedTuple

import numpy as np

from eesp._core.jit import Floats, Ints

# In a response of order one, a smaller variance is the rounding error of floats.
LEAST_VARIANCE = 1e-18
TRIMMED = 0.35  # robust fits leave out this share of the rows
_CONCENTRATION_STEPS = 8
_HEAPED = 3  # times as many rows as the typical value has
_MOST_HEAPS = 30
_FEWEST_VALUES = 10  # of a covariate that is taken to be continuous
_POWERS = np.linspace(-1.25, 3.25, 10)  # tried for the Yeo-Johnson transform; none is 0 or 2
_FARTHEST = 8.0  # standard deviations, so that no one row can decide a covariance


def least_squares(design: Floats, response: Floats, weights: Floats) -> Floats:
    """Coefficients, shape (..., d), for weights of shape (..., n)."""
    weighted = weights[..., None, :] * design
    return solve_damped(weighted @ design.T, weighted @ response)


def solve_damped(gram: Floats, scores: Floats) -> Floats:
    """Solve normal equations. What the rows say nothing about comes out as zero."""
    damping = 1e-10 * np.einsum("...jj->...j", gram) + 1e-100
    damped = gram + damping[..., None] * np.eye(gram.shape[-1])
    return np.linalg.solve(damped, scores[..., None])[..., 0]


def robust_trend(design: Floats, response: Floats) -> Floats:
    """One surface through the bulk of the rows, by concentration steps from the median."""
    n_kept = max(int((1 - TRIMMED) * len(response)), min(len(response), len(design) + 1))
    trend = np.zeros(len(design))
    for _ in range(_CONCENTRATION_STEPS):
        distances = np.abs(response - trend @ design)
        is_kept = distances <= np.partition(distances, n_kept - 1)[n_kept - 1] + 1e-9
        trend = least_squares(design, response, is_kept * 1.0)
    return trend


def _yeo_johnson(values: Floats, powers: Floats) -> Floats:
    signs = np.where(values < 0, -1.0, 1.0)
    exponents = 1 + signs * (powers - 1)
    return signs * np.expm1(exponents * np.log1p(np.abs(values))) / exponents


class Transform(NamedTuple):
    """Takes the continuous covariates to near-normal coordinates with unit covariance."""

    columns: Ints = np.empty(0, np.int64)  # of the design
    medians: Floats = np.empty((0, 1))
    deviations: Floats = np.empty((0, 1))
    powers: Floats = np.empty((0, 1))
    means: Floats = np.empty((0, 1))
    whitening: Floats = np.empty((0, 0))

    def __call__(self, design: Floats) -> Floats:
        standard = ((design[self.columns] - self.medians) / self.deviations).clip(-1e6, 1e6)
        centred = _yeo_johnson(standard, self.powers) - self.means
        return (self.whitening @ centred).clip(-_FARTHEST, _FARTHEST)


def _count_values(design: Floats) -> Ints:
    return 1 + np.count_nonzero(np.diff(np.sort(design)), axis=1)


def _fit_transform(design: Floats) -> Transform:
    columns = np.flatnonzero(_count_values(design) >= _FEWEST_VALUES)
    if not len(columns):
        return Transform()
    values = design[columns]
    low, medians, high = np.quantile(values, [0.1, 0.5, 0.9], axis=1, keepdims=True)
    deviations = np.where(high > low, (high - low) / 4, values.std(axis=1, keepdims=True))
    standard = ((values - medians) / deviations).clip(-1e6, 1e6)
    # The profile log likelihood of each power, for each row.
    trials = _yeo_johnson(standard, _POWERS[:, None, None])
    mean_log_slopes = (np.sign(standard) * np.log1p(np.abs(standard))).mean(axis=1)
    likelihoods = (_POWERS[:, None] - 1) * mean_log_slopes - np.log(trials.std(axis=2))
    best = likelihoods.round(9).argmax(axis=0)
    chosen = trials[best, np.arange(len(columns))]
    spreads = chosen.std(axis=1)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.corrcoef(chosen)))
    # The symmetric root, which does not depend on the axes' signs. Collinear directions are damped.
    whitening = (axes / np.sqrt(variances + 1e-6)) @ axes.T / spreads
    means = chosen.mean(axis=1, keepdims=True)
    return Transform(columns, medians, deviations, _POWERS[best, None], means, whitening)


class Reference(NamedTuple):
    """The default values suit plain maximum likelihood, with no outliers and no prior."""

    trend: Floats  # one robust surface, about which the outliers lie
    spread: float = 3.0  # of the rows about the trend
    least_variance: float = LEAST_VARIANCE  # of a group; more where the response is rounded
    heaps: Floats = np.empty(0)  # responses that many rows share ...
    heap_variances: Floats = np.empty(0)  # ... and the least variance there
    transform: Transform = Transform()
    indicators: tuple[int, ...] = ()  # the columns with two values, such as a factor's
    prior_rows: float = 0.0  # the weight of the priors that say that groups are alike


def _least_variance(width: Floats | float) -> Floats:
    """That of a value which lies between two steps of this width, and is rounded to either."""
    return np.square(width) / 4 + LEAST_VARIANCE


def _heaps(response: Floats, values: Floats, counts: Ints) -> tuple[Floats, Floats]:
    """The values that many rows share, and the width of the interval that each stands for.

    People round to such values. The interval reaches as far as it takes to find as many rows again.
    """
    heaps = counts.argsort(kind="stable")[-_MOST_HEAPS:]
    heaps = heaps[counts[heaps] >= _HEAPED * np.sort(counts)[(len(counts) - 1) // 2]]
    ranks = counts[heaps] + np.minimum(counts[heaps], (len(response) - counts[heaps]) // 2)
    distances = np.sort(np.abs(response - values[heaps, None]))
    return values[heaps], 2 * distances[np.arange(len(heaps)), ranks]


def _spread(residuals: Floats, step: float) -> float:
    """Twice the upper quartile of the residuals' sizes, and never less than the rounding."""
    quartile = np.sort(np.abs(residuals))[3 * len(residuals) // 4]
    return math.hypot(2 * quartile, step, math.sqrt(LEAST_VARIANCE))


def _spread_beside(heaps: Floats, design: Floats, response: Floats, step: float) -> float:
    """That of the rows in no heap, about their own trend, which a large heap cannot inflate."""
    is_other = ~np.isin(response, heaps)
    design = design[:, is_other]
    response = response[is_other]
    return _spread(response - robust_trend(design, response) @ design, step)


def read(design: Floats, response: Floats, unit_design: Floats) -> Reference:
    """The default fit's reference. ``unit_design`` has the covariates that may tell of a group."""
    trend = robust_trend(design, response)
    values, counts = np.unique(response, return_counts=True)
    step = np.diff(values).min(initial=np.ptp(values))
    heaps, widths = _heaps(response, values, counts)
    if len(heaps):
        widths = widths.clip(step, _spread_beside(heaps, design, response, step))
    return Reference(
        trend=trend,
        spread=_spread(response - trend @ design, step),
        least_variance=float(_least_variance(step)),
        heaps=heaps,
        heap_variances=_least_variance(widths),
        transform=_fit_transform(unit_design),
        indicators=tuple(np.flatnonzero(_count_values(design) == 2).tolist()),
        # A scale is believed once its group has more rows than any surface could fit by chance.
        prior_rows=len(design) + 2.0,
    )
