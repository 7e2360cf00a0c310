"""The outliers: their share ε, and the density c of their response.

*Scattered* outliers have a Cauchy law about the data's trend. A variant with *bands* adds two
normal laws, at equal distances above and below the trend. Outliers are diffuse by definition: each
of these laws is at least three of the groups' scales wide, so a tighter cloud is a group.
"""

import math

import numpy as np

from eesp._core.jit import Floats
from eesp.regression.likelihood import gaussian
from eesp.regression.likelihood.parameters import TINY, Parameters, Posterior, Sums, Variant
from eesp.regression.likelihood.rows import Rows

LEAST_WIDTH = 3.0  # in the groups' scales
_PRIOR_ROWS = 0.5  # of each kind: Jeffreys' prior, so that no kind vanishes for good


def _noise_factors(rows: Rows, parameters: Parameters, variant: Variant) -> Floats:
    """Outliers spread as the noise does. The array broadcasts to (B, n)."""
    return gaussian.noise_factors(rows, parameters, variant)[:, 0]


def log_densities(rows: Rows, parameters: Parameters, variant: Variant) -> Floats:
    """log ε c for each kind of outlier, shape (B, kinds, n)."""
    if variant.outliers == "none":
        return np.empty((len(parameters.variances), 0, len(rows)))
    factors = _noise_factors(rows, parameters, variant)
    distances = np.abs(rows.trend_residuals) / factors
    share = parameters.outlier_share[:, None] / factors
    scale = parameters.outlier_scale[:, None]
    scattered = np.log(share * scale / math.pi / (scale**2 + distances**2))
    if variant.outliers == "scattered":
        return scattered[:, None]
    band_share = parameters.band_share[:, None]
    variance = parameters.band_variance[:, None]
    distance = parameters.band_distance[:, None]
    nearer = (distances - distance) ** 2 / (-2 * variance)
    farther = np.log1p(_odds_of_farther_band(distances, parameters))
    peak = np.log(share * band_share / 2 / np.sqrt(2 * math.pi * variance))
    return np.stack([scattered + np.log1p(-band_share), peak + nearer + farther], axis=1)


def _odds_of_farther_band(distances: Floats, parameters: Parameters) -> Floats:
    rate = 2 * parameters.band_distance / parameters.band_variance
    return np.exp(-np.minimum(rate[:, None] * distances, 300))


def sums(rows: Rows, parameters: Parameters, variant: Variant, posterior: Posterior) -> Sums:
    """Without bands, they are those of all the outliers, from which bands can later start."""
    if variant.outliers == "none":
        return {}
    banded = posterior.outliers[:, -1]
    distances = np.abs(rows.trend_residuals) / _noise_factors(rows, parameters, variant)
    if variant.outliers == "bands":
        odds = _odds_of_farther_band(distances, parameters)
        signed = np.vecdot(banded, distances * (1 - odds) / (1 + odds))
    else:
        signed = np.vecdot(banded, distances)
    return {
        "outliers": posterior.outliers.sum(axis=2),
        "band_distances": signed,
        "band_squares": np.vecdot(banded, distances**2),
    }


def maximise(found: Sums, rows: Rows, parameters: Parameters, variant: Variant) -> Parameters:
    """``parameters`` must have the groups' new variances."""
    if variant.outliers == "none":
        return parameters
    n_inliers = found["sizes"].sum(axis=1) + _PRIOR_ROWS
    kinds = found["outliers"] + _PRIOR_ROWS
    n_outliers = kinds.sum(axis=1)
    pooled = np.vecdot(found["sizes"], parameters.variances) / n_inliers
    least_variance = LEAST_WIDTH**2 * pooled + TINY
    n_banded = found["outliers"][:, -1] + TINY
    distance = found["band_distances"] / n_banded
    has_bands = variant.outliers == "bands"
    return parameters._replace(
        outlier_share=n_outliers / (n_outliers + n_inliers),
        outlier_scale=np.maximum(rows.reference.spread, np.sqrt(least_variance)),
        band_share=kinds[:, -1] / n_outliers if has_bands else np.full(len(kinds), 0.8),
        band_distance=distance,
        band_variance=np.maximum(found["band_squares"] / n_banded - distance**2, least_variance),
    )


def n_parameters(variant: Variant) -> int:
    return {"none": 0, "scattered": 1, "bands": 4}[variant.outliers]
