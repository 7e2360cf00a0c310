"""The Gaussian family: y = x'βₖ + u + σₖ s e.

The error e is normal or Student's t. The noise factor s is 1, or linear in the covariates, or one
over the root of the row's weight. The random intercept u belongs to the row's subject.

An inverse gamma prior draws the groups' variances towards a common centre, so that no group can
shrink onto a few rows by itself. No variance may be less than what the response's rounding hides.

For t errors, Yao, Wei and Yu (2014), Computational Statistics & Data Analysis 71. For the noise
factor, Davidian and Carroll (1987), Journal of the American Statistical Association 82.
"""

import math

import numpy as np

from eesp._core.jit import Floats
from eesp.regression.likelihood import coefficients, random_intercept
from eesp.regression.likelihood.parameters import (
    TINY,
    Parameters,
    Posterior,
    Response,
    Sums,
    Variant,
)
from eesp.regression.likelihood.reference import LEAST_VARIANCE, solve_damped
from eesp.regression.likelihood.rows import Rows

FREEDOM = 4.0  # of t errors: the heaviest tails whose variance a sample still pins down
LEAST_FACTOR = 0.05  # of the noise, where its linear function falls to zero
_LOG_NORMAL_PEAK = -math.log(2 * math.pi) / 2
_LOG_T_PEAK = (
    math.lgamma(FREEDOM / 2 + 0.5) - math.lgamma(FREEDOM / 2) - math.log(FREEDOM * math.pi) / 2
)


def mean(predictors: Floats, rows: Rows) -> Floats:
    return predictors


def noise_factors(rows: Rows, parameters: Parameters, variant: Variant) -> Floats:
    """s, which broadcasts to (B, K, n)."""
    if variant.noise == "growing":
        linear = parameters.noise_slopes @ rows.noise_design
        # The factor must not take a variance below what the response's rounding hides.
        hidden = rows.reference.least_variance / parameters.variances.min(axis=1, keepdims=True)
        return np.maximum(linear, np.sqrt(hidden).clip(LEAST_FACTOR, 1))[:, None]
    if variant.noise == "weights" and rows.weights is not None:
        return rows.weights[None, None] ** -0.5
    return np.ones((1, 1, 1))


def first_response(rows: Rows, parameters: Parameters, variant: Variant) -> Response:
    """For the M step that fits a partition, when the coefficients are still zero."""
    return response(rows, parameters, variant._replace(t_errors=False, random_intercept=False))


def response(rows: Rows, parameters: Parameters, variant: Variant) -> Response:
    residuals = rows.response - coefficients.linear_predictors(rows, parameters)
    weights = noise_factors(rows, parameters, variant) ** -2
    precisions = weights / parameters.variances[..., None]
    squares = residuals**2 * precisions
    log_roots = np.log(weights) / 2 - np.log(parameters.variances)[..., None] / 2
    if variant.t_errors:
        inflation = 1 + squares / FREEDOM
        logs = _LOG_T_PEAK + log_roots - (FREEDOM + 1) / 2 * np.log(inflation)
        return Response(logs, residuals, weights * (1 + 1 / FREEDOM) / inflation)
    logs = _LOG_NORMAL_PEAK + log_roots - squares / 2
    plain = Response(logs, residuals, weights)
    return (
        random_intercept.integrated(rows, parameters, plain) if variant.random_intercept else plain
    )


def sums(rows: Rows, parameters: Parameters, variant: Variant, posterior: Posterior) -> Sums:
    residuals = posterior.response.residuals
    weights = posterior.rows * posterior.response.weights
    found = coefficients.normal_equations(rows.design, residuals, weights)
    found["squares"] = np.vecdot(weights * residuals, residuals)
    found["hidden"] = (posterior.rows @ rows.least_variances[..., None])[..., 0]
    if variant.noise == "growing":
        found |= _noise_sums(rows, parameters, variant, posterior)
    if variant.random_intercept:
        found = random_intercept.adjusted(found, rows, parameters, posterior)
    return found


def _noise_sums(rows: Rows, parameters: Parameters, variant: Variant, posterior: Posterior) -> Sums:
    """For the regression of the absolute residuals on the covariates, with weights 1 / s²."""
    response = posterior.response
    standard = np.abs(response.residuals) * np.sqrt(
        response.weights / parameters.variances[..., None]
    )
    sizes = posterior.rows.sum(axis=1)
    scaled = rows.noise_design / noise_factors(rows, parameters, variant)
    return {
        "noise_gram": (sizes[:, None] * scaled) @ scaled.mT,
        "noise_scores": np.vecdot(scaled, (posterior.rows * standard).sum(axis=1)[:, None]),
        "noise_total": sizes @ rows.noise_design.T,
    }


def _noise_slopes(found: Sums, parameters: Parameters, variant: Variant) -> Floats:
    if variant.noise != "growing":
        return np.eye(1, parameters.noise_slopes.shape[1]).repeat(len(found["sizes"]), axis=0)
    slopes = solve_damped(found["noise_gram"], found["noise_scores"])
    # The factor is 1 at the mean covariates, and σ follows the size of the errors.
    ratio = np.vecdot(slopes, found["noise_total"]) / (found["sizes"].sum(axis=1) + TINY)
    return np.where(
        ratio[:, None] > 1e-9, slopes / (ratio[:, None] + TINY), parameters.noise_slopes
    )


def maximise(found: Sums, rows: Rows, parameters: Parameters, variant: Variant) -> Parameters:
    step = coefficients.step(found, parameters, variant)
    explained = np.vecdot(step, 2 * found["scores"] - (found["gram"] @ step[..., None])[..., 0])
    squares = np.maximum(found["squares"] - explained, 1e-14 * found["squares"])
    sizes = found["sizes"] + TINY
    total = sizes.sum(axis=1, keepdims=True)
    variances = squares.sum(axis=1, keepdims=True) / total
    if variant.own_scales:
        # The harmonic mean is the centre under which the last variances are most probable. Unlike
        # the pooled variance, it lets a large group be far tighter than the others.
        harmonic = 1 / (1 / parameters.variances).mean(axis=1, keepdims=True)
        centre = np.minimum(variances, harmonic)
        prior_rows = rows.reference.prior_rows
        variances = (squares + prior_rows * centre) / (sizes + prior_rows)
    variances = np.maximum(variances, found["hidden"] / sizes + LEAST_VARIANCE)
    return parameters._replace(
        coefficients=parameters.coefficients + step,
        variances=variances,
        noise_slopes=_noise_slopes(found, parameters, variant),
        subject_variance=random_intercept.variance(found, parameters, variances, variant),
    )


def n_parameters(n_groups: int, n_covariates: int, variant: Variant) -> int:
    """Beside the coefficients. The choice of t errors counts as a parameter."""
    n_scales = n_groups if variant.own_scales else 1
    n_slopes = n_covariates if variant.noise == "growing" else 0
    return n_scales + n_slopes + variant.t_errors + variant.random_intercept
