"""A model for the methods that have no likelihood, so that they too can score new rows."""

import numpy as np

from eesp.regression.groups import Fit
from eesp.regression.likelihood.model import Model
from eesp.regression.likelihood.parameters import TINY, Variant, neutral
from eesp.regression.likelihood.reference import LEAST_VARIANCE
from eesp.regression.likelihood.rows import Rows


def describe(rows: Rows, fit: Fit) -> Model:
    """Normal groups with the surfaces, sizes and residual scales of a partition."""
    K = len(fit.theta)
    codes = fit.labels if fit.flagged is None else np.where(fit.flagged, K, fit.labels)
    residuals = rows.response.copy()
    for coefficients, column in zip(fit.theta.T, rows.design, strict=True):
        residuals -= coefficients[fit.labels] * column
    weights = rows.counted(np.ones(len(rows)) if rows.weights is None else rows.weights)
    sizes = np.bincount(codes, weights, K + 1).astype(float)
    squares = np.bincount(codes, weights * residuals.clip(-1e100, 1e100) ** 2, K + 1).astype(float)
    sums = {"sizes": sizes[None, :K], "units": sizes[None, :K], "squares": squares[None, :K]}
    variant = Variant(own_scales=True, outliers="scattered")
    model = Model(neutral(rows, 1, K), variant, rows.reference, sums)
    parameters = model.parameters._replace(
        coefficients=fit.theta[None].copy(),
        variances=np.maximum(model.scales[None] ** 2, LEAST_VARIANCE),
        logits=np.log((sizes[:K] + TINY) / sizes[:K].sum())[None, :, None],
        # Even with no outlier among these rows, a new one may be one.
        outlier_share=np.array([(sizes[K] + 1e-3) / (sizes.sum() + 1e-3)]),
    )
    return model._replace(parameters=parameters)
