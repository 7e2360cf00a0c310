"""The law g of the continuous covariates in each group and among the outliers.

It is normal in the transformed coordinates, in which all the rows together have a standard normal
law. Densities are given over that common law, so a variant that uses no other adds nothing.
"""

import numpy as np

from eesp._core.jit import Floats
from eesp.regression.likelihood.parameters import TINY, Parameters, Posterior, Sums, Variant
from eesp.regression.likelihood.rows import Rows

_PRIOR_ROWS = 3  # beyond q, by which a group's covariance is drawn towards the pooled one


def is_used(variant: Variant) -> bool:
    return variant.mixing != "constant" or variant.outliers_by_x


def log_densities(rows: Rows, parameters: Parameters) -> Floats:
    """Shape (B, K + 1, units). The last is for the outliers."""
    points = rows.transformed
    precisions = np.linalg.inv(parameters.covariances)
    slopes = (precisions @ parameters.means[..., None])[..., 0]
    constants = np.vecdot(slopes, parameters.means) + np.linalg.slogdet(parameters.covariances)[1]
    excess = (precisions - np.eye(len(points))).reshape(-1, len(points)) @ points
    squares = np.einsum("bkqn,qn->bkn", excess.reshape(*slopes.shape, -1), points)
    return slopes @ points - (squares + constants[..., None]) / 2


def sums(rows: Rows, variant: Variant, posterior: Posterior) -> Sums:
    if not is_used(variant):
        return {}
    points = rows.transformed
    outlying = rows.of_units(posterior.outliers.sum(axis=1, keepdims=True))
    weights = np.concatenate([posterior.units, outlying], axis=1)
    weighted = weights[:, :, None] * points
    return {
        "law_sizes": weights.sum(axis=2),
        "law_totals": weighted.sum(axis=3),
        "law_products": weighted @ points.T,
    }


def maximise(found: Sums, parameters: Parameters, variant: Variant) -> Parameters:
    if not is_used(variant):
        return parameters
    q = parameters.means.shape[2]
    identity = np.eye(q)
    sizes = found["law_sizes"][..., None] + TINY
    means = found["law_totals"] / sizes
    scatters = found["law_products"] - found["law_totals"][..., None] * means[:, :, None]
    sizes = sizes[..., None]
    n_inliers = sizes[:, :-1].sum(axis=1, keepdims=True)
    # One row from the common law keeps the pooled covariance from being singular.
    pooled = (scatters[:, :-1].sum(axis=1, keepdims=True) + identity) / (n_inliers + 1)
    covariances = (scatters + (q + _PRIOR_ROWS) * pooled) / (sizes + q + _PRIOR_ROWS)
    if variant.mixing == "constant":  # the groups have one law, which differs from the outliers'
        centre = found["law_totals"][:, :-1].sum(axis=1, keepdims=True) / n_inliers[..., 0]
        offsets = means[:, :-1] - centre
        pooled = pooled + ((sizes[:, :-1, 0] * offsets).mT @ offsets)[:, None] / (n_inliers + 1)
        means[:, :-1] = centre
    if variant.mixing != "covariances":
        covariances[:, :-1] = pooled
    if not variant.outliers_by_x:
        means[:, -1] = 0.0
    covariances[:, -1] = identity  # outliers are diffuse
    return parameters._replace(means=means, covariances=covariances)


def n_parameters(parameters: Parameters, variant: Variant) -> int:
    """Beyond those of the common law."""
    _, n_laws, q = parameters.means.shape
    whole_law = q * (q + 3) // 2
    for_each_group = {"constant": 0, "means": q, "covariances": whole_law}[variant.mixing]
    return (n_laws - 2) * for_each_group + q * variant.outliers_by_x
