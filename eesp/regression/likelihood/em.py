"""Generalised EM for the penalised likelihood.

The penalty is a Dirichlet prior on the groups' shares and on their shares of the summed variances,
which says weakly that groups are alike in size and scale; and a normal prior on the logits' slopes.

Lines, scales and constant shares have closed-form M steps. Logits and the noise factor take one
scoring step, a weighted least squares. Steps are lengthened while that gains, and one that would
lower the objective is shortened and tried again, so the objective never falls.
"""

import math
from typing import NamedTuple

import numpy as np

from eesp._core.jit import Floats, Ints, inlined, inner, kernel, variable
from eesp._core.least_squares import add_rows, clear, solve
from eesp.regression.likelihood.density import (
    BACKGROUND,
    NO_OUTLIERS,
    Reference,
    Rows,
    Variant,
    Work,
    expect,
)

STRAY, BANDED = -1, -2  # labels of rows that start as background, or in the bands
_OUTLIER_PRIOR = 0.5  # rows of each kind: Jeffreys' prior, so that no kind vanishes for good
_SLOPE_PRECISION = 0.1  # a logit changes by about 3 over a covariate's typical deviation
_BAND_PRIOR = 0.1  # of the spread: bands on one row are this wide, and may narrow with more
_DAMPING = 1e-9  # a coefficient that the rows say nothing of stays where it is
_SHORTEST_STEP = 0.02
_SIZE, _SQUARES, _HIDDEN, _POSTERIOR, _PRIOR, _LAST_PRIOR, _IMAGINED = range(
    7
)  # columns of the sums


class Prior(NamedTuple):
    """In rows for each group. With zeros, and no lengthening, this is plain EM."""

    sizes: float
    scales: float
    lengthening: float = 1.6


class _Sums(NamedTuple):
    factors: Floats  # a least-squares factor for each row of the parameters
    totals: Floats  # likewise
    roots: Floats


@inner
def _add(factor: Floats, size: int, work: Work, sums: _Sums) -> None:
    """Add the block, whose last row has been made a working response, weighted by ``roots``²."""
    add_rows(factor, work.block, sums.roots[:size], work.spare[1:], work.spare[0, : len(factor)])


@inner
def _add_lines(masses: Floats, work: Work, sums: _Sums) -> None:
    response, inlying, roots = work.block[-1], work.kinds[0], sums.roots
    for k in range(len(work.priors)):
        memberships, pulls, size, hidden = work.memberships[k], work.pulls[k], 0.0, 0.0
        for i in range(len(masses)):
            weight = masses[i] * inlying[i] * memberships[i]
            size, hidden = size + weight, hidden + weight * pulls[i] * work.rounding[i]
            roots[i] = math.sqrt(weight * pulls[i])
        for i in range(len(masses)):
            response[i] = work.residuals[k, i]
        sums.totals[k, _SIZE] += size
        sums.totals[k, _HIDDEN] += hidden
        _add(sums.factors[k], len(masses), work, sums)


@inner
def _add_shares(
    masses: Floats,
    priors: Floats,
    posteriors: Floats,
    first: int,
    by_x: bool,
    work: Work,
    sums: _Sums,
) -> None:
    """For the logits in the rows of the parameters from ``first`` on."""
    count, response, size = len(priors), work.block[-1], len(masses)
    totals, imagined = sums.totals[first : first + count], work.linear
    for k in range(count):
        posterior = prior = 0.0
        for i in range(size):
            posterior += masses[i] * posteriors[k, i]
            prior += masses[i] * priors[k, i]
        totals[k, _POSTERIOR] += posterior
        totals[k, _PRIOR] += prior
    if not by_x:
        return
    for i in range(size):
        imagined[i] = 0.0
    for k in range(count):  # the prior's rows lie where their group does
        density = totals[k, _IMAGINED] / totals[k, _LAST_PRIOR]
        for i in range(size):
            imagined[i] += density * priors[k, i]
    for k in range(count):
        density = totals[k, _IMAGINED] / totals[k, _LAST_PRIOR]
        for i in range(size):
            prior = priors[k, i]
            slope = posteriors[k, i] - prior * (1.0 + imagined[i] - density)
            # Twice the diagonal bounds the curvature. Where that vanishes, the step is capped.
            curvature = max(2 * prior * (1.0 - prior), abs(slope) / 2, 1e-100)
            sums.roots[i], response[i] = math.sqrt(masses[i] * curvature), slope / curvature
        _add(sums.factors[first + k], size, work, sums)


@inner
def _add_growth(masses: Floats, lines: Floats, work: Work, sums: _Sums) -> None:
    response, inlying = work.block[-1], work.kinds[0]
    for i in range(len(masses)):
        response[i] = -1.0
    for k in range(len(lines)):
        residuals, inverse = work.residuals[k], math.exp(-2 * lines[k, -1])
        for i in range(len(masses)):
            square = residuals[i] * residuals[i] + work.rounding[i]
            response[i] += work.memberships[k, i] * work.pulls[k, i] * square * inverse
    for i in range(len(masses)):
        precision = work.precision[i]
        sums.roots[i] = math.sqrt(masses[i] * inlying[i] * precision)
        response[i] *= work.linear[i] / 2
    _add(sums.factors[-2], len(masses), work, sums)


@inner
def _add_bands(masses: Floats, work: Work, totals: Floats) -> None:
    size = distance = squares = 0.0
    for i in range(len(masses)):
        weight, offset = masses[i] * work.kinds[2, i], work.offsets[i]
        size, distance = size + weight, distance + weight * work.sides[i] * offset
        squares += weight * (offset * offset + work.rounding[i])
    totals[_SIZE] += size
    totals[_POSTERIOR] += distance
    totals[_SQUARES] += squares


@inner
def _impose(labels: Ints, work: Work) -> None:
    """Put a partition in place of the E step."""
    for k in range(len(work.priors)):
        for i in range(len(labels)):
            work.memberships[k, i], work.pulls[k, i] = labels[i] == k, work.precision[i]
    for i in range(len(labels)):
        label, work.sides[i] = labels[i], math.copysign(1.0, work.offsets[i])
        work.kinds[0, i], work.kinds[1, i], work.kinds[2, i] = (
            label >= 0,
            label == STRAY,
            label == BANDED,
        )


@inner
def _add_block(masses: Floats, array: Floats, variant: Variant, work: Work, sums: _Sums) -> float:
    """Returns the block's log likelihood."""
    K, size, total = len(work.priors), len(masses), 0.0
    for i in range(size):
        total += masses[i] * work.log_densities[i]
    _add_lines(masses, work, sums)
    if variant.growing_noise:
        _add_growth(masses, array[:K], work, sums)
    if variant.outliers > BACKGROUND:
        _add_bands(masses, work, sums.totals[-1])
    if variant.outliers != NO_OUTLIERS:
        priors, by_x = (
            work.outlier_priors[: 2 + (variant.outliers > BACKGROUND)],
            variant.outliers_by_x,
        )
        _add_shares(masses, priors, work.kinds, 2 * K, by_x, work, sums)
    for k in range(K):  # an outlier says nothing of its group
        expected, memberships = work.expected[k], work.memberships[k]
        for i in range(size):
            expected[i] += work.kinds[0, i] * (memberships[i] - expected[i])
    for i in range(size):
        work.portions[i] *= masses[i]
    by_x = variant.groups_by_x
    _add_shares(work.portions[:size], work.priors, work.expected, K, by_x, work, sums)
    return total


@inner
def _begin(array: Floats, has_intercept: bool, sums: _Sums) -> None:
    K, d = (len(array) - 5) // 2, array.shape[1] - 1
    for row in range(len(array)):
        factor, is_logit = sums.factors[row], K <= row < 2 * K + 3
        clear(factor)
        for j in range(d):
            factor[j, j] = _SLOPE_PRECISION if is_logit and j else _DAMPING
            factor[j, d] = -array[row, j] if is_logit and j else 0.0
        if not is_logit and not (row < K and has_intercept):
            factor[0, 0] = 1e100  # holds the intercept still
        for column in range(_LAST_PRIOR):
            sums.totals[row, column] = 0.0


@inner
def _step_shares(logits: Floats, by_x: bool, totals: Floats, steps: Floats) -> float:
    """Returns the log prior."""
    whole, imagined, log_prior = 0.0, 1e-100, 0.0
    for k in range(len(logits)):
        totals[k, _LAST_PRIOR] = totals[k, _PRIOR] + 1e-100
        whole, imagined = whole + totals[k, _LAST_PRIOR], imagined + totals[k, _IMAGINED]
    for k in range(len(logits)):
        strength = totals[k, _IMAGINED]
        log_prior += strength * math.log(
            totals[k, _LAST_PRIOR] / whole * imagined / (strength + 1e-100)
        )
        for j in range(1, logits.shape[1] - 1):
            log_prior -= _SLOPE_PRECISION * logits[k, j] ** 2 / 2
        if not by_x:
            steps[k, 0] = math.log(
                (totals[k, _POSTERIOR] + strength + 1e-100) / totals[k, _LAST_PRIOR]
            )
    return log_prior


@inner
def _step_scales(
    lines: Floats, own: bool, strength: float, fresh: bool, totals: Floats, steps: Floats
) -> float:
    """Returns the log prior. A ``fresh`` step has no earlier scales to lean on."""
    K, size, squares, variances, log_prior = len(lines), 1e-100, 1e-100, 0.0, 0.0
    for k in range(K):
        size, squares = size + totals[k, _SIZE], squares + totals[k, _SQUARES] + totals[k, _HIDDEN]
        variances += math.exp(2 * lines[k, -1])
    for k in range(K):
        variance, old = squares / size, math.exp(2 * lines[k, -1])
        excess = K * old / variances
        log_prior += strength / 2 * math.log(excess)
        if own:
            old, excess = (variance, 1.0) if fresh else (old, excess)
            variance = totals[k, _SQUARES] + totals[k, _HIDDEN] + (strength + 1e-100) * old
            variance /= totals[k, _SIZE] + (strength + 1e-100) * excess
        steps[k, -1] = math.log(variance) / 2 - lines[k, -1]
    return log_prior


@inlined
def _step_bands(bands: Floats, spread: float, totals: Floats, steps: Floats) -> float:
    """Returns the log prior."""
    size, least = totals[_SIZE] + 1e-9, (_BAND_PRIOR * spread) ** 2
    shift = totals[_POSTERIOR] / size
    variance = (max(totals[_SQUARES] - size * shift * shift, 0.0) + least) / size
    steps[0], steps[1] = shift - bands[0], math.log(variance) / 2 - bands[1]
    return -least * math.exp(-2 * bands[1]) / 2


@inner
def _em_step(
    rows: Rows,
    array: Floats,
    variant: Variant,
    reference: Reference,
    prior: Prior,
    labels: Ints,
    work: Work,
    sums: _Sums,
    steps: Floats,
) -> tuple[float, float]:
    """The log likelihood and log prior at ``array``. Leaves the M step's change in ``steps``."""
    K, d, totals = len(work.priors), array.shape[1] - 1, sums.totals
    _begin(array, len(rows.data) == d + 1, sums)
    start, subject, likelihood = variable(0), variable(0), 0.0
    while start < len(rows.masses):
        stop, subject = expect(rows, array, variant, reference, start, subject, work)
        if len(labels):
            _impose(labels[start:stop], work)
        likelihood += _add_block(rows.masses[start:stop], array, variant, work, sums)
        start = stop
    for row in range(len(array)):
        solve(sums.factors[row], steps[row, :d])
        steps[row, d] = 0.0
    for k in range(K):
        totals[k, _SQUARES] = sums.factors[k, d, d]
    log_prior = _step_scales(
        array[:K], variant.own_scales, prior.scales, len(labels) > 0, totals, steps
    )
    log_prior += _step_shares(array[K : 2 * K], variant.groups_by_x, totals[K:], steps[K:])
    if variant.outliers != NO_OUTLIERS:
        logits, by_x = (
            array[2 * K : 2 * K + 2 + (variant.outliers > BACKGROUND)],
            variant.outliers_by_x,
        )
        log_prior += _step_shares(logits, by_x, totals[2 * K :], steps[2 * K :])
    if variant.outliers > BACKGROUND:
        log_prior += _step_bands(array[-1], reference.spread, totals[-1], steps[-1])
    return likelihood, log_prior


@inner
def _move(source: Floats, steps: Floats, length: float, target: Floats) -> None:
    for row in range(len(source)):
        for j in range(source.shape[1]):
            target[row, j] = source[row, j] + length * steps[row, j]


@kernel
def iterate(
    rows: Rows,
    array: Floats,
    variant: Variant,
    reference: Reference,
    prior: Prior,
    labels: Ints,
    n_steps: int,
    tolerance: float,
    work: Work,
) -> tuple[float, float, int, bool, Floats]:
    """Improve ``array`` in place, first fitting it to ``labels`` if there are any.

    Returns the log likelihood, the log prior, the steps taken, whether one gained less than
    ``tolerance``, and for each group its size and its sum of squares.
    """
    height, width = array.shape
    sums = _Sums(
        np.empty((height, width, width)), np.empty((height, 7)), np.empty(len(work.linear))
    )
    trial, steps, direction = np.empty_like(array), np.empty_like(array), np.empty_like(array)
    groups = np.empty((len(work.priors), 2))
    for row in range(height):
        sums.totals[row, _LAST_PRIOR] = np.inf
        sums.totals[row, _IMAGINED] = prior.sizes if row < height - 5 else _OUTLIER_PRIOR
    sums.totals[height - 5, _IMAGINED] += 2 * prior.sizes  # most rows are no outliers
    is_scored = variant.groups_by_x or variant.outliers_by_x or variant.growing_noise
    for step in range((4 if is_scored else 1) if len(labels) else 0):
        _em_step(rows, array, variant, reference, prior, labels, work, sums, steps)
        for j in range(0 if step else width):  # there are no residuals yet for noise to follow
            steps[-2, j] = 0.0
        _move(array, steps, 1.0, array)
    _move(array, array, 0.0, trial)
    likelihood, log_prior, length, stalled = -np.inf, 0.0, 1.0, np.nan
    for step in range(n_steps + 1):
        new = _em_step(rows, trial, variant, reference, prior, labels[:0], work, sums, steps)
        gain = (new[0] - likelihood) + (new[1] - log_prior)
        if gain >= 0.0:
            likelihood, log_prior = new
            _move(trial, steps, 0.0, array)
            _move(steps, steps, 0.0, direction)
            for k in range(len(groups)):
                groups[k, 0], groups[k, 1] = sums.totals[k, _SIZE], sums.totals[k, _SQUARES]
            done = gain < tolerance and length == 1.0
            length = (
                1.0
                if gain < tolerance or step == 0 or length == 0.0
                else length * prior.lengthening
            )
        else:
            length = 1.0 if length > 1.0 else length / 2
            done = -gain < tolerance / 100 or (length < _SHORTEST_STEP and likelihood == stalled)
            if length < _SHORTEST_STEP:  # the prior's pull lags by a step, so take its bearing anew
                length, stalled = 0.0, likelihood
        if done:
            return likelihood, log_prior, step, True, groups
        _move(array, direction, length, trial)
    return likelihood, log_prior, n_steps, False, groups
