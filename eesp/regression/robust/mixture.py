"""A mixture of regressions with Student t errors and a wide background, and its EM algorithm.

Each stratum of the covariates may have mixing weights of its own, if it earns them.
"""

import math
from typing import NamedTuple

import numpy as np

from eesp._core.jit import Floats, Ints, inlined, kernel, variable, vectorised
from eesp._core.least_squares import BLOCK, add_rows, clear, solve
from eesp.regression.groups import block_residuals

# A tail of j has 2^(j+1) - 1 degrees of freedom, so that its density takes j squarings and no exp.
HEAVY, MODERATE, NORMAL = 1, 2, 5
PEAK_WIDTHS = {
    HEAVY: 0.83,
    MODERATE: 0.91,
    NORMAL: 0.99,
}  # the scale that matches a standard normal
_BACKGROUND_SCALE, _MOST_BACKGROUND = 3.0, 0.4
# Scales whose logs are within about this of the common one are pooled with it.
_ALIKE = 0.15
# The prior for equal weights counts as this many rows; it and the one on scales cost at most so
# much.
_EVEN_ROWS, _MOST_PENALTY = 480.0, 3.0
_DAMPING = 1e-3


class Rows(NamedTuple):
    """Kernel data with a weight for each row, in order of stratum."""

    data: Floats
    masses: Floats
    starts: Ints
    floor: float  # the least scale: that of the response's rounding
    spread: float  # the scale about one surface for all the rows


class Mixture(NamedTuple):
    theta: Floats
    scales: Floats
    weights: Floats  # (strata, M + 1); the background is last
    tail: int
    common: float = math.nan  # the log scale that the components are drawn towards
    value: float = -math.inf  # the log likelihood, less the penalties on scales and strata
    sizes: Floats = np.empty(0)  # (M + 1,)


@vectorised
def expect(block: Floats, size: int, model: Mixture, stratum: int, work: Floats) -> None:
    """Fill ``work``, shape (3, M + 1, rows), with residuals, densities and the t weights.

    The last row of t weights takes the total density.
    """
    M, dof = len(model.scales), 2.0 ** (model.tail + 1) - 1
    peak = math.exp(math.lgamma((dof + 1) / 2) - math.lgamma(dof / 2)) / math.sqrt(dof * math.pi)
    y, background, total = block[-1], work[1, M], work[2, M]
    height = model.weights[stratum, M] * _BACKGROUND_SCALE / math.pi
    for i in range(size):
        total[i] = background[i] = height / (_BACKGROUND_SCALE**2 + y[i] * y[i]) + 1e-300
    for k in range(M):
        residuals, density, pull = work[0, k], work[1, k], work[2, k]
        block_residuals(block, model.theta[k], variable(0), residuals[:size])
        spread, height = (
            dof * model.scales[k] ** 2,
            peak * model.weights[stratum, k] / model.scales[k],
        )
        least = 2.0 ** (-400.0 / 2**model.tail)  # keeps the powers clear of denormal numbers
        for i in range(size):
            pull[i] = spread / (spread + residuals[i] * residuals[i])
            density[i] = max(pull[i], least)
        for _ in range(model.tail):
            for i in range(size):
                density[i] *= density[i]
        for i in range(size):
            density[i] *= height
            total[i] += density[i]


@vectorised
def _sum_of_logs(values: Floats, masses: Floats) -> float:
    """A logarithm to 1e-9 from the exponent and a short series, since the library's is not SIMD."""
    total = 0.0
    for i in range(len(masses)):
        bits = np.float64(values[i]).view(np.int64)
        exponent = (bits - 0x3FE6A09E667F3BCD) >> 52
        mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
        s = (mantissa - 1.0) / (mantissa + 1.0)
        z = s * s
        series = s * (2.0 + z * (2 / 3 + z * (2 / 5 + z * (2 / 7 + z * 2 / 9))))
        total += masses[i] * (series + exponent * math.log(2.0))
    return total


@vectorised
def _accumulate(
    block: Floats, masses: Floats, work: Floats, factors: Floats, counts: Floats, spare: Floats
) -> None:
    """Add a block to each component's size, and to its least squares on its own residuals."""
    M, size, d = len(factors), len(masses), len(block) - 1
    total, roots = work[2, M], work[0, M]
    for i in range(size):
        total[i] = masses[i] / total[i]
    for k in range(M + 1):
        density, pull, count = work[1, k], work[2, k], 0.0
        for i in range(size):
            count += density[i] * total[i]
        counts[k] += count
        if k < M:
            residuals, response = work[0, k], block[d]
            for i in range(size):
                roots[i], response[i] = math.sqrt(density[i] * total[i] * pull[i]), residuals[i]
            add_rows(factors[k], block, roots[:size], spare[1:], spare[0, : d + 1])


@inlined
def _update_weights(counts: Floats, weights: Floats, sizes: Floats, pooled: Floats) -> float:
    """Strata share their weights unless the evidence is strong. Returns the price of the others."""
    n_strata, width = counts.shape
    for k in range(width):
        sizes[k] = 0.0
        for s in range(n_strata):
            sizes[k] += counts[s, k]
        pooled[k] = sizes[k] + 0.2
    price, threshold, is_own = 0.0, width + 4.0, 0
    for _ in range(n_strata):
        whole, worst, strongest = 0.0, -1, threshold
        for k in range(width):
            whole += pooled[k]
        for s in range(n_strata):
            if is_own >> s & 1:
                continue
            mass = evidence = 0.0
            for k in range(width):
                mass += counts[s, k]
                weights[s, k] = pooled[k] / whole
            for k in range(width):
                inside, outside = counts[s, k] + 1e-9, pooled[k] - counts[s, k]
                evidence += inside * math.log(inside / (mass + 1e-8) / weights[s, k])
                evidence += outside * math.log(outside / (whole - mass) / weights[s, k])
            if evidence > strongest:
                worst, strongest = s, evidence
        if worst < 0:
            break
        is_own, price, mass = is_own | 1 << worst, price + threshold, 0.05 * width
        for k in range(width):
            mass += counts[worst, k]
        for k in range(width):
            weights[worst, k] = (counts[worst, k] + 0.05) / mass
            pooled[k] -= counts[worst, k]
    return price


@inlined
def _even_out(model: Mixture, evened: Floats) -> float:
    """Draw together the weights of components of nearly one size. Returns the penalty on the
    rest."""
    M, penalty = len(model.scales), 0.0
    for k in range(M):
        evened[k] = model.sizes[k]
        for j in range(M):
            one, other = model.sizes[k] + 1.0, model.sizes[j] + 1.0
            closeness = 1.0 / (1.0 + (4 * (other - one) / (other + one)) ** 2)
            grip = _EVEN_ROWS * closeness**2 / max(M - 1, 2)
            evened[k] += (other - one) / 2 * grip / (grip + one + other) / max(M - 1, 1)
            penalty += _MOST_PENALTY * (1 - closeness) / M
    for s in range(len(model.weights)):
        total = model.weights[s, M]
        for k in range(M):
            model.weights[s, k] *= (evened[k] + 1e-3) / (model.sizes[k] + 1e-3)
            total += model.weights[s, k]
        for k in range(M + 1):
            model.weights[s, k] /= total
    return penalty


@inlined
def _update_scales(
    rows: Rows, model: Mixture, factors: Floats, common: float
) -> tuple[float, float]:
    """Draw the log scales towards a common one, under a prior that lets go of a clear exception.

    Returns that, and the penalty on the scales.
    """
    (M, d), dof = model.theta.shape, 2.0 ** (model.tail + 1) - 1
    centre = total = 0.0
    for k in range(M):
        freedom = max(model.sizes[k] - d, 0.5)
        # A handful of rows can line up by chance, so a tiny scale takes more than a handful.
        doubt = (0.3 * rows.spread) ** 2 * 10.0 ** max(2 + d // 2 - freedom, -30.0)
        square = (factors[k, d, d] * (dof + 1) / dof + min(doubt, rows.spread**2 / 8)) / freedom
        own = math.log(max(square, rows.floor**2)) / 2
        apart = 0.5 if math.isnan(common) else math.log(model.scales[k]) - common
        grip = 1.0 / (_ALIKE**2 + apart * apart)
        share = grip / (grip + freedom)
        factors[k, d, d], model.scales[k] = own, share
        centre, total = centre + freedom * share * own, total + freedom * share
    common, penalty, tallest = centre / total, 0.0, 0.0
    for k in range(M):
        tallest = max(tallest, model.sizes[k] * math.exp(-factors[k, d, d]))
    for k in range(M):
        apart = (1.0 - model.scales[k]) * (factors[k, d, d] - common)
        model.scales[k] = math.exp(common + apart)
        height = min(2 * model.sizes[k] / model.scales[k] / tallest, 1.0)
        penalty += height * min(math.log1p((apart / _ALIKE) ** 2), _MOST_PENALTY)
        # A narrow component gets no credit for the d rows that any surface fits exactly.
        penalty += d * max(math.log(0.3 * rows.spread / model.scales[k]), 0.0)
    return common, penalty


@kernel
def _iterate(rows: Rows, model: Mixture, n_steps: int, tolerance: float) -> tuple[float, float]:
    (M, d), n_strata = model.theta.shape, len(rows.starts) - 1
    width = max(min(BLOCK, len(rows.masses)), d + 1, M + 1)
    block, work, spare = (
        np.empty((d + 1, width)),
        np.empty((3, M + 1, width)),
        np.empty((d + 2, width)),
    )
    factors, counts = np.empty((M, d + 1, d + 1)), np.empty((n_strata, M + 1))
    common, value = model.common, -np.inf
    for step in range(n_steps):
        previous, value = value, 0.0
        for k in range(M):
            clear(factors[k])
            for j in range(d):  # a coefficient that a component's rows say nothing of stays put
                factors[k, j, j] = _DAMPING * min(model.scales[k] ** 2, 1.0)
        for s in range(n_strata):
            for k in range(M + 1):
                counts[s, k] = 0.0
            for start in range(rows.starts[s], rows.starts[s + 1], BLOCK):
                masses = rows.masses[start : min(start + BLOCK, rows.starts[s + 1])]
                for j in range(d + 1):
                    source, target = rows.data[j, start:], block[j]
                    for i in range(len(masses)):
                        target[i] = source[i]
                expect(block, len(masses), model, s, work)
                value += _sum_of_logs(work[2, M], masses)
                _accumulate(block, masses, work, factors, counts[s], spare)
        for k in range(M):
            solve(factors[k], spare[0, :d])
            for j in range(d):
                model.theta[k, j] += spare[0, j]
        value -= _update_weights(counts, model.weights, model.sizes, spare[0])
        value -= _even_out(model, spare[0])
        common, penalty = _update_scales(rows, model, factors, common)
        value -= penalty
        if step > 1 and abs(value - previous) < tolerance:
            break
    return common, value


def improve(rows: Rows, model: Mixture, n_steps: int, tolerance: float = 0.02) -> Mixture:
    """Up to ``n_steps`` of EM, until a step gains less than ``tolerance``."""
    arrays = model.theta.copy(), model.scales.copy(), model.weights.copy()
    sizes = np.empty(len(model.scales) + 1)
    fresh = Mixture(*arrays, model.tail, model.common, 0.0, sizes)
    common, value = _iterate(rows, fresh, n_steps, tolerance)
    value -= max(sizes[-1] - _MOST_BACKGROUND * sizes.sum(), 0.0)
    return Mixture(*arrays, model.tail, common, value, sizes)


def densities(data: Floats, strata: Ints | None, model: Mixture) -> tuple[Floats, Floats]:
    """Residuals, (M, n), and weighted densities with the background's last, (M + 1, n)."""
    work = np.empty((3, len(model.scales) + 1, data.shape[1]))
    if strata is None:
        expect(data, data.shape[1], model, 0, work)
    else:
        expect(data, data.shape[1], model._replace(weights=np.ones_like(model.weights)), 0, work)
        work[1] *= model.weights.T[:, strata]
    return work[0, :-1], work[1]
