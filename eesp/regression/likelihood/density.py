"""The density of a response given its covariates, and with it the E step.

    f(y | x) = ε₀(x) Σₖ πₖ(x) g((y - x'βₖ) / σₖ s(x)) / σₖ s(x) + ε₁(x) c(y | x) + ε₂(x) b(y | x)

g is normal or Student's t. The groups' shares π, and the outliers' ε, are constant or multinomial
logits. The noise factor s is 1, or close to a linear function of x. The background c is a wide
Cauchy density about the data's trend, or is flat about the median, out to the last row. The bands b
are two normals, at ±δ from that trend or from the median: gross errors fall on either side, so a
cluster on one side is likelier as a group.

The rows of one subject share a group, and each may be an outlier by itself.

DeSarbo and Cron (1988), Journal of Classification 5; Leisch (2004), Journal of Statistical Software
11; for t errors, Yao, Wei and Yu (2014), Computational Statistics & Data Analysis 71.
"""

import math
from typing import NamedTuple

import numpy as np

from eesp._core.elementary import exp, log
from eesp._core.jit import Floats, Ints, inlined, inner

NO_OUTLIERS, BACKGROUND, BANDS_ABOUT_TREND, BANDS_ABOUT_MEDIAN = range(4)
FREEDOM = 4.0  # of t errors: the heaviest tails whose variance a sample still pins down
LEAST_FACTOR = 0.1  # of the noise, where its linear function crosses zero
_LOG_NORMAL_PEAK = -math.log(2 * math.pi) / 2
_LOG_T_PEAK = math.lgamma((FREEDOM + 1) / 2) - math.lgamma(FREEDOM / 2)
_LOG_T_PEAK -= math.log(FREEDOM * math.pi) / 2
_FLAT_SHARE = 0.99  # the rest keeps a density for new rows beyond the limits
_FARTHEST = 1e50  # in standard units; beyond it, products of squares would overflow


class Variant(NamedTuple):
    """Which parts of the model are in use."""

    outliers: int = BACKGROUND
    own_scales: bool = False
    t_errors: bool = False
    growing_noise: bool = False
    groups_by_x: bool = False
    outliers_by_x: bool = False
    flat_background: bool = False


class Reference(NamedTuple):
    """What is read off the data once, and is the same in every model that is compared."""

    centres: Floats  # (2, d): the trend, and the median as a flat surface
    spread: float  # about the trend
    reach: float  # of the farthest response from the median
    rounding: float  # the variance that rounding hides in every response ...
    heaps: Floats  # ... but in these values, which many rows share ...
    heap_rounding: Floats  # ... where it is this


class Rows(NamedTuple):
    data: Floats
    masses: Floats
    subjects: Ints  # where each subject's rows start, and last n; empty if each row is its own


class Parameters(NamedTuple):
    """Views of one (2 K + 5, d + 1) array. The d coefficients always begin with an intercept."""

    lines: Floats  # a row is β, then log σ
    logits: Floats
    outlier_logits: Floats  # of ε₀, ε₁ and ε₂
    growth: Floats
    bands: Floats  # δ and log τ


class Work(NamedTuple):
    """What the E step leaves, for a block of rows. The last axis is the row."""

    block: Floats  # 1, the covariates and the response
    rounding: Floats
    linear: Floats  # the linear function behind the noise factor
    precision: Floats  # 1 / s²
    residuals: Floats  # (K, rows)
    pulls: Floats  # weights for least squares: the precision, times the t weight
    priors: Floats  # π
    expected: Floats  # π, once the subject's other rows are seen
    memberships: Floats  # supposing that the row is no outlier
    outlier_priors: Floats  # ε
    kinds: Floats  # (3, rows): the posterior of ε's three kinds
    offsets: Floats  # from the centre of the bands
    sides: Floats  # the expected sign of a row's band
    portions: Floats  # times a row's mass, its equal part of its subject's
    log_densities: Floats
    logs: Floats  # (2, K, rows); the rest is scratch
    spare: Floats


def make_work(n_groups: int, d: int, size: int) -> Work:
    heights = [d + 1, 0, 0, 0, *[n_groups] * 5, 3, 3, 0, 0, 0, 0]
    arrays = (np.empty((height, size) if height else size) for height in heights)
    return Work(*arrays, np.empty((2, max(n_groups, 3), size)), np.empty((d + 2, max(size, d + 1))))  # type: ignore[call-arg]


@inner
def unpack(array: Floats) -> Parameters:
    K = (len(array) - 5) // 2
    return Parameters(array[:K], array[K : 2 * K], array[2 * K : -2], array[-2], array[-1])


@inner
def _combine(block: Floats, coefficients: Floats, size: int, out: Floats) -> None:
    for i in range(size):
        out[i] = coefficients[0]
    for j in range(1, len(block) - 1):
        column, coefficient = block[j], coefficients[j]
        for i in range(size):
            out[i] += coefficient * column[i]


@inner
def _softmax(logs: Floats, count: int, size: int, shares: Floats, spare: Floats) -> None:
    """Normalise the first ``count`` rows of ``logs``. Leaves their log sum in ``spare[0]``."""
    top, total = spare[0], spare[1]
    for i in range(size):
        top[i], total[i] = -np.inf, 0.0
    for k in range(count):
        for i in range(size):
            top[i] = logs[k, i] if logs[k, i] > top[i] else top[i]
    for k in range(count):
        for i in range(size):
            shares[k, i] = exp(logs[k, i] - top[i])
            total[i] += shares[k, i]
    for i in range(size):
        top[i], total[i] = top[i] + log(total[i]), 1.0 / total[i]
    for k in range(count):
        for i in range(size):
            logs[k, i] -= top[i]
            shares[k, i] *= total[i]


@inner
def _fill_shares(logits: Floats, by_x: bool, size: int, work: Work, shares: Floats) -> None:
    """Leaves their logarithms in ``work.logs[0]``."""
    logs, distinct = work.logs[0], size if by_x else 1
    for k in range(len(logits)):
        _combine(work.block, logits[k], distinct, logs[k])
    _softmax(logs, len(logits), distinct, shares, work.spare)
    for k in range(0 if by_x else len(logits)):
        log_share, share = logs[k, 0], shares[k, 0]
        for i in range(size):
            logs[k, i], shares[k, i] = log_share, share


@inner
def _load(data: Floats, reference: Reference, start: int, size: int, work: Work) -> None:
    block, heaps = work.block, reference.heaps
    for i in range(size):
        block[0, i], work.portions[i], work.rounding[i] = 1.0, 1.0, reference.rounding
    for j in range(1, len(block)):
        source, target = data[j - len(block), start:], block[j]
        for i in range(size):
            target[i] = min(max(source[i], -_FARTHEST), _FARTHEST)
    response = block[-1]
    for h in range(len(heaps)):
        value, variance = heaps[h], reference.heap_rounding[h]
        for i in range(size):
            work.rounding[i] = variance if response[i] == value else work.rounding[i]


@inner
def _group_densities(parameters: Parameters, variant: Variant, size: int, work: Work) -> None:
    """Leaves their logarithms in ``work.logs[1]``."""
    precision, log_root, response = work.precision, work.spare[0], work.block[-1]
    if variant.growing_noise:
        _combine(work.block, parameters.growth, size, work.linear)
        for i in range(size):
            precision[i] = 1.0 / (LEAST_FACTOR**2 + work.linear[i] * work.linear[i])
            log_root[i] = log(precision[i]) / 2
    else:
        for i in range(size):
            precision[i], log_root[i] = 1.0, 0.0
    for k in range(len(parameters.lines)):
        residuals, pulls, logs = work.residuals[k], work.pulls[k], work.logs[1, k]
        log_scale = parameters.lines[k, -1]
        inverse = math.exp(-2 * log_scale)
        _combine(work.block, parameters.lines[k], size, residuals)
        for i in range(size):
            residuals[i] = response[i] - residuals[i]
            logs[i] = (residuals[i] * residuals[i] + work.rounding[i]) * precision[i] * inverse
        if variant.t_errors:
            for i in range(size):
                pulls[i] = precision[i] * (FREEDOM + 1) / (FREEDOM + logs[i])
                tail = (FREEDOM + 1) / 2 * log(1.0 + logs[i] / FREEDOM)
                logs[i] = _LOG_T_PEAK - log_scale + log_root[i] - tail
        else:
            for i in range(size):
                pulls[i] = precision[i]
                logs[i] = _LOG_NORMAL_PEAK - log_scale + log_root[i] - logs[i] / 2


@inner
def _outlier_densities(
    parameters: Parameters, variant: Variant, reference: Reference, size: int, work: Work
) -> None:
    """Leaves ε₁ c and ε₂ b in ``work.kinds``."""
    offsets, response, priors = work.offsets, work.block[-1], work.outlier_priors
    background, bands, spread = work.kinds[1], work.kinds[2], reference.spread
    middle, reach = reference.centres[1, 0], reference.reach
    flat_share = _FLAT_SHARE if variant.flat_background else 0.0
    peak, height = (1.0 - flat_share) * spread / math.pi, flat_share / (2 * reach)
    has_bands = variant.outliers > BACKGROUND
    _fill_shares(
        parameters.outlier_logits[: 2 + has_bands], variant.outliers_by_x, size, work, priors
    )
    _combine(work.block, reference.centres[0], size, offsets)
    for i in range(size):
        offsets[i], bands[i] = response[i] - offsets[i], 0.0
        square = spread * spread + offsets[i] * offsets[i] + work.rounding[i]
        flat = height if abs(response[i] - middle) <= reach else 0.0
        background[i] = (priors[1, i] + 1e-100) * (peak / square + flat)
    if variant.outliers == BANDS_ABOUT_MEDIAN:
        for i in range(size):
            offsets[i] = response[i] - reference.centres[1, 0]
    if has_bands:
        shift, half_precision = parameters.bands[0], math.exp(-2 * parameters.bands[1]) / 2
        peak = math.exp(_LOG_NORMAL_PEAK - parameters.bands[1]) / 2
        for i in range(size):
            above = exp(-half_precision * ((offsets[i] - shift) ** 2 + work.rounding[i]))
            below = exp(-half_precision * ((offsets[i] + shift) ** 2 + work.rounding[i]))
            bands[i] = priors[2, i] * peak * (above + below)
            work.sides[i] = (above - below) / (above + below + 1e-300)


@inlined
def _log_row_density(work: Work, variant: Variant, k: int, i: int) -> float:
    """Of a row whose subject is in group ``k``."""
    if variant.outliers == NO_OUTLIERS:
        return work.logs[1, k, i]
    inlying = work.outlier_priors[0, i] * exp(work.logs[1, k, i])
    return log(inlying + work.kinds[1, i] + work.kinds[2, i])


@inner
def _pool_subjects(masses: Floats, edges: Ints, variant: Variant, work: Work) -> None:
    """Replace each row's prior by its subject's posterior given the other rows.

    A subject's logits are those of its mean covariates. Its log density is shared among its rows.
    """
    logs, K = work.logs[0], len(work.priors)
    for s in range(len(edges) - 1):
        first, last = edges[s] - edges[0], edges[s + 1] - edges[0]
        mass, portion, prior_total, total = 0.0, 1.0 / (last - first), -np.inf, -np.inf
        for i in range(first, last):
            mass += masses[i] * portion
        for k in range(K):
            log_prior = evidence = 0.0
            for i in range(first, last):
                log_prior += logs[k, i] * portion
                evidence += masses[i] / mass * _log_row_density(work, variant, k, i)
            prior_total = np.logaddexp(prior_total, log_prior)
            total = np.logaddexp(total, log_prior + evidence)
            for i in range(first, last):
                work.priors[k, i] = log_prior
                logs[k, i] = log_prior + evidence - _log_row_density(work, variant, k, i)
        for i in range(first, last):
            work.log_densities[i] = (total - prior_total) * portion
            work.portions[i] = portion * mass / masses[i]
            for k in range(K):
                work.priors[k, i] = exp(work.priors[k, i] - prior_total)
    _softmax(logs, K, len(masses), work.expected, work.spare)


@inlined
def _next_block(rows: Rows, start: int, subject: int, room: int) -> tuple[int, int]:
    """Where a block that keeps subjects whole ends, as a row and as a subject."""
    if len(rows.subjects) == 0:
        return min(start + room, len(rows.masses)), 0
    while subject + 1 < len(rows.subjects) and rows.subjects[subject + 1] <= start + room:
        subject += 1
    return rows.subjects[subject], subject


@inner
def expect(
    rows: Rows,
    array: Floats,
    variant: Variant,
    reference: Reference,
    start: int,
    subject: int,
    work: Work,
) -> tuple[int, int]:
    """Fill ``work`` for the block that starts at this row and subject; return those of the next."""
    parameters, K, kinds = unpack(array), len(work.priors), work.kinds
    stop, following = _next_block(rows, start, subject, len(work.linear))
    size, logs, pooled = stop - start, work.logs[0], len(rows.subjects) > 0
    _load(rows.data, reference, start, size, work)
    _group_densities(parameters, variant, size, work)
    if variant.outliers != NO_OUTLIERS:
        _outlier_densities(parameters, variant, reference, size, work)
    _fill_shares(parameters.logits, variant.groups_by_x, size, work, work.priors)
    if pooled:
        edges = rows.subjects[subject : following + 1]
        _pool_subjects(rows.masses[start:stop], edges, variant, work)
    for k in range(K):
        for i in range(0 if pooled else size):
            work.expected[k, i] = work.priors[k, i]
        for i in range(size):
            logs[k, i] += work.logs[1, k, i]
    _softmax(logs, K, size, work.memberships, work.spare)
    log_density = work.spare[0]
    if variant.outliers == NO_OUTLIERS:
        for i in range(size):
            kinds[0, i], kinds[1, i], kinds[2, i] = 1.0, 0.0, 0.0
    else:
        inlying, background, bands = kinds[0], kinds[1], kinds[2]
        for i in range(size):
            own = work.outlier_priors[0, i] * exp(log_density[i])
            total = own + background[i] + bands[i]
            log_density[i], inverse = log(total), 1.0 / total
            inlying[i], background[i], bands[i] = (
                own * inverse,
                background[i] * inverse,
                bands[i] * inverse,
            )
    for i in range(0 if pooled else size):
        work.log_densities[i] = log_density[i]
    return stop, following
